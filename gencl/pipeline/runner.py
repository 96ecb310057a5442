"""Running stages: one as a job of the workflow, or several in memory."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

from gencl.config.params import Params
from gencl.engine.threads import map_parallel
from gencl.pipeline.job import Job
from gencl.pipeline.partitions import list_input_partitions, list_partitions
from gencl.pipeline.stages import NAMES, PRODUCERS, STAGES
from gencl.progress import Progress
from gencl.training.results import MapReduce

# Given a key and the function that computes its result, returns that result.
KeyExecutor = Callable[[Any, Callable[[Any], Any]], Any]


def merge_partitions(name: str, partitions: Mapping[str, Any]) -> Any:
    """Return the input `name` as stage functions take it: by context, or with shards merged."""
    match STAGES[PRODUCERS[name]].partitioning:
        case "contexts":
            return partitions
        case "shards":
            return {key: value for shard in partitions.values() for key, value in shard.items()}
    return partitions[""]


def run_stage(
    name: str,
    params: Params,
    partition: str,
    inputs: Mapping[str, Any],
    config: Any = None,
    execute_key: KeyExecutor = lambda key, compute: compute(key),
    report_progress: Callable[[int, int], None] = lambda done_count, key_count: None,
) -> dict[str, Any]:
    """Return the outputs of one job by name. `execute_key` may checkpoint a `MapReduce`."""
    stage = STAGES[name]
    result = resolve_name(stage.function)(config or stage.build_config(params, partition), **inputs)
    if isinstance(result, MapReduce):
        keys, compute = result.keys, result.compute
        if stage.partitioning == "shards":
            shard = int(partition)
            start, end = (index * len(keys) // params.shards for index in (shard - 1, shard))
            keys = keys[start:end]
        values, lock = {}, threading.Lock()

        def run_key(key: Any) -> None:
            value = execute_key(key, compute)
            with lock:
                values[key] = value
                report_progress(len(values), len(keys))

        report_progress(0, len(keys))
        map_parallel(run_key, keys)
        result = result.combine({key: values[key] for key in keys})
    return dict(zip(stage.outputs, result if len(stage.outputs) > 1 else [result], strict=True))


class InMemoryRunner:
    """Maps an output's name to its value. It runs each required job once, and writes no file."""

    def __init__(
        self, params: Params, progress: Progress | None = None, **known_outputs: Any
    ) -> None:
        """`progress` is updated with a task for each job, by the job's name."""
        self.params = params
        self._progress = progress or Progress({})
        self._outputs = {(name, ""): value for name, value in known_outputs.items()}

    def __getitem__(self, name: str) -> Any:
        return self._compute_output(name, list_partitions(PRODUCERS[name], self.params))

    def _compute_output(self, name: str, partitions: Sequence[str]) -> Any:
        for partition in partitions:
            if (name, partition) not in self._outputs:
                self._run_job(PRODUCERS[name], partition)
        return merge_partitions(name, {key: self._outputs[name, key] for key in partitions})

    def _run_job(self, stage: str, partition: str) -> None:
        inputs = {
            name: self._compute_output(
                name, list_input_partitions(stage, partition, name, self.params)
            )
            for name in STAGES[stage].inputs
            if name != NAMES
        }
        task = Job(self.params, stage, partition).name
        self._progress.update(task)
        report = partial(self._progress.update, task)
        outputs = run_stage(stage, self.params, partition, inputs, report_progress=report)
        self._progress.finish(task)
        for name, value in outputs.items():
            self._outputs[name, partition] = value
