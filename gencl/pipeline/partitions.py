"""How a stage is partitioned into jobs: by context, by shard, or not at all."""

from gencl.config.params import Params
from gencl.pipeline.stages import PRODUCERS, STAGES


def list_partitions(stage: str, params: Params) -> list[str]:
    """Return one partition for each job of `stage`. A context follows its descendants."""
    match STAGES[stage].partitioning:
        case "shards":
            return [str(index + 1) for index in range(params.shards)]
        case "contexts":
            return list(params.layered_contexts)[::-1]
    return [""]


def list_input_partitions(stage: str, partition: str, name: str, params: Params) -> list[str]:
    """Return the partitions of the input `name` that the job (`stage`, `partition`) reads.

    A context's job reads the same context of an earlier stage, and its descendants of the same
    stage. The root calls no other context, so its job waits for none.
    """
    producer, parents = PRODUCERS[name], params.layered_contexts

    def is_descendant(context: str | None) -> bool:
        if context is None:
            return False
        return parents[context] == partition or is_descendant(parents[context])

    if STAGES[producer].partitioning != "contexts":
        return list_partitions(producer, params)
    if STAGES[stage].partitioning != "contexts":
        return list(parents)
    if producer != stage:
        return [partition]
    return list(filter(is_descendant, parents)) if parents[partition] else []
