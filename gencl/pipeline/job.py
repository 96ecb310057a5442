"""A job is one stage of one study, or one partition of that stage."""

import json
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gencl.code_hash import hash_modules
from gencl.config.params import Params
from gencl.files import hash_json
from gencl.pipeline.partitions import list_input_partitions, list_partitions
from gencl.pipeline.stages import NAMES, PRODUCERS, STAGES, SWEEP, Stage

STATE_DIRECTORY = Path(".snakemake/gencl")  # local state, which neither git nor DVC tracks
# Set by a command that holds the directory's lock, to parameter overrides for one run, as JSON.
LAUNCHER_VARIABLE = "GENCL_LAUNCHED"
PENDING_PREFIX = "To do in "  # begins the lines that say why jobs run
COSTS_PREFIX = "Expected seconds: "  # begins a line for the launcher, with JSON by job title
STORAGE_MODULE = "gencl.pipeline.storage"


@dataclass(frozen=True)
class Job:
    params: Params
    stage: str
    partition: str = ""  # a context name or a shard number

    @property
    def definition(self) -> Stage:
        return STAGES[self.stage]

    @property
    def name(self) -> str:
        return f"{self.stage}.{self.partition}" if self.partition else self.stage

    @property
    def title(self) -> str:
        params = self.params
        return f"{params.study}{' (simulated)' if params.is_simulated else ''}: {self.name}"

    @property
    def manifest_path(self) -> Path:
        return Path("work", self.params.study, "receipts", f"{self.name}.json")

    @property
    def timing_path(self) -> Path:
        """The file with the start and end times of its last execution."""
        return STATE_DIRECTORY / "times" / self.params.study / self.name

    @cached_property
    def config(self) -> Any:
        return self.definition.build_config(self.params, self.partition)

    @cached_property
    def key(self) -> dict[str, str]:
        """The hashes of its configuration and code. With the inputs, they determine the outputs."""
        stages = STAGES.values() if self.stage == SWEEP else [self.definition]
        modules = [stage.module for stage in stages]
        shard_count = self.params.shards if self.definition.partitioning == "shards" else 0
        settings = json.dumps([self.config, shard_count], default=_to_json)
        return {"settings": hash_json(settings), "code": hash_modules(*modules, STORAGE_MODULE)}

    def get_path(self, name: str, partition: str = "") -> Path:
        """Return the path of any stage's output `name` in this job's study."""
        pattern = STAGES[PRODUCERS[name]].outputs[name].path
        return Path(pattern.format(study=self.params.study, part=partition))

    def list_input_paths(self, name: str) -> list[Path]:
        partitions = list_input_partitions(self.stage, self.partition, name, self.params)
        return [self.get_path(name, partition) for partition in partitions]

    @cached_property
    def inputs(self) -> list[Path]:
        """The outputs of earlier jobs and the user's files that it reads."""
        names = (name for name in self.definition.inputs if name != NAMES)
        paths = [path for name in names for path in self.list_input_paths(name)]
        if self.stage == "simulate":
            paths.append(self.config.plan)
        if self.stage == "observe":
            paths += self.config.recordings
        return paths

    @cached_property
    def outputs(self) -> list[Path]:
        names = (name for name in self.definition.outputs if name != NAMES)
        return [self.get_path(name, self.partition) for name in names]


def _to_json(value: object) -> object:
    if is_dataclass(value):  # `vars` would include its cached properties
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return str(value) if isinstance(value, Path) else vars(value)


def list_jobs(params: Params) -> list[Job]:
    """Return a study's jobs in dependency order."""
    stages = [name for name in STAGES if name != "simulate" or params.source.simulation]
    return [
        Job(params, stage, partition)
        for stage in stages
        for partition in list_partitions(stage, params)
    ]
