"""The numbers and names of parent runs."""

import re
from collections.abc import Iterable, Sequence

from mlflow import MlflowClient
from mlflow.entities import Run

from gencl.training.results import RunTree

DATA_TAG, PARENT_LABEL_TAG = "data", "parent"
COUNTER_TAG_PREFIX = "gencl.last_"  # of the experiment's tags, which outlive its runs
LABEL_PATTERN = re.compile(r"(run|sweep) (\d+)")
MAX_LISTED_CHANGES = 3
MAX_DESCRIPTION_LENGTH = 150


def get_label(parent: Run) -> str:
    """Return a label such as "run 2". In format 2, only the run's name had it."""
    return parent.data.tags.get(PARENT_LABEL_TAG) or parent.info.run_name.partition(":")[0]


def save_counters(client: MlflowClient, runs: Iterable[Run]) -> None:
    """Raise the experiments' counters to the numbers of `runs`, so that none is reused."""
    for run in runs:
        if run.data.tags.get("stage", "").startswith("whole "):
            match = LABEL_PATTERN.fullmatch(get_label(run))
            experiment = client.get_experiment(run.info.experiment_id)
            if match and experiment.lifecycle_stage == "active":
                key = COUNTER_TAG_PREFIX + match[1]
                if int(match[2]) > int(experiment.tags.get(key, 0)):
                    client.set_experiment_tag(experiment.experiment_id, key, match[2])


def reserve_label(
    client: MlflowClient, experiment_id: str, kind: str, earlier_parents: Sequence[Run]
) -> str:
    """Return the next unused label of `kind`, which is "run" or "sweep"."""
    save_counters(client, earlier_parents)
    key = COUNTER_TAG_PREFIX + kind
    number = int(client.get_experiment(experiment_id).tags.get(key, 0)) + 1
    client.set_experiment_tag(experiment_id, key, str(number))
    return f"{kind} {number}"


def describe_changes(previous: Run, tree: RunTree) -> str:
    """Return how the data and the parameters of `tree` differ from those of `previous`."""
    old = previous.data.params
    new = {key: str(value) for key, value in tree.parent.params.items()}
    if PARENT_LABEL_TAG not in previous.data.tags:  # format 2 logged fewer parameters
        new = {key: value for key, value in new.items() if key in old}
    changes = [f"{key}={value}" for key, value in new.items() if old.get(key) != value]
    changes += [f"{key} removed" for key in sorted(old.keys() - new.keys())]
    if previous.data.tags.get(DATA_TAG) != tree.data_summary["hash"]:
        changes.insert(0, "other data")
    description = ", ".join(changes[:MAX_LISTED_CHANGES])[:MAX_DESCRIPTION_LENGTH]
    if len(changes) > MAX_LISTED_CHANGES:
        description += f" and {len(changes) - MAX_LISTED_CHANGES} more"
    return description or "other code"
