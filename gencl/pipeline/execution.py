"""Executes one job: reads its inputs, runs its stage, and writes its outputs and manifest."""

import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from gencl.config.stage_config import flatten_config
from gencl.engine.threads import set_thread_count
from gencl.files import hash_path, write_atomically, write_text
from gencl.output_registry import OutputHashRegistry
from gencl.pipeline import manifests, storage
from gencl.pipeline.backups import OUTPUT_REGISTRY_PATH
from gencl.pipeline.job import STATE_DIRECTORY, Job
from gencl.pipeline.locks import acquire_lock
from gencl.pipeline.partitions import list_input_partitions
from gencl.pipeline.runner import merge_partitions, run_stage
from gencl.pipeline.stages import NAMES, PRODUCERS, STAGES
from gencl.pipeline.workspace import find_home_directory

LOG = logging.getLogger("gencl")


def execute_job(job: Job, thread_count: int) -> None:
    set_thread_count(thread_count)
    os.environ["POLARS_MAX_THREADS"] = str(thread_count)
    pl.Config.reload_env_vars()
    params = job.params
    # Checkpoints are not outputs, which Snakemake and DVC delete before a job runs.
    checkpoints = STATE_DIRECTORY / "checkpoints" / params.study / job.name

    def execute_key(key: Any, compute: Callable[[Any], Any]) -> Any:
        return storage.compute_with_checkpoint(checkpoints, [manifest, key], partial(compute, key))

    def log_progress(done_count: int, key_count: int) -> None:
        LOG.info(f"{job.title}: {done_count} of {key_count} done")

    # On a cluster, a job may outlive a killed workflow. The same job of the next run waits for it.
    # Concurrent DVC experiments take turns to assign pseudonyms.
    lock_directory = find_home_directory() if NAMES in job.definition.outputs else Path()
    with acquire_lock(lock_directory / STATE_DIRECTORY / f"{params.study}.{job.name}.lock"):
        LOG.info(job.title)
        start_s = time.time()
        write_text(job.timing_path, json.dumps([start_s]))
        manifest = manifests.start_manifest(job)
        inputs = {name: _read_input(job, name) for name in job.definition.inputs}
        provenance = {
            "study": params.study,
            "simulated": params.is_simulated,
            "job": job.name,
            "sources_sha256": list(manifest["inputs"].values()),
            **flatten_config(job.config),
        }
        outputs = run_stage(
            job.stage, params, job.partition, inputs, job.config, execute_key, log_progress
        )
        for name, value in outputs.items():
            _write_output(job, name, value, provenance)
        write_text(job.timing_path, json.dumps([start_s, time.time()]))
        manifests.write_manifest(job, manifest)
        shutil.rmtree(checkpoints, ignore_errors=True)


def _read_input(job: Job, name: str) -> Any:
    format = STAGES[PRODUCERS[name]].outputs[name].format
    if format == "pseudonyms":
        from gencl.pipeline.pseudonym_store import read_pseudonyms  # imports the file readers

        return read_pseudonyms(job.params.study)
    partitions = list_input_partitions(job.stage, job.partition, name, job.params)
    values = {key: storage.read_output(format, job.get_path(name, key)) for key in partitions}
    return merge_partitions(name, values)


def _write_output(job: Job, name: str, value: Any, provenance: dict[str, Any]) -> None:
    format, path = job.definition.outputs[name].format, job.get_path(name, job.partition)
    if format == "pseudonyms":
        from gencl.pipeline.pseudonym_store import write_pseudonyms

        write_pseudonyms(job.params.study, value)
        return
    if format == "runs":
        from gencl.pipeline.tracking import log_runs  # MLflow is slow to import

        value = log_runs(job, value)
    with write_atomically(path) as draft:
        storage.write_output(format, draft, value, provenance)
        if path.is_relative_to("reports"):
            # Registered before the rename, so that after a kill it is not taken for the user's.
            hashes = map(hash_path, (draft, *draft.glob("*")))
            OutputHashRegistry(OUTPUT_REGISTRY_PATH).add(hashes)
