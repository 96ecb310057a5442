"""Episodes: parts of drives that an agent must reproduce, starting from their first step."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.files import write_atomically
from gencl.observer.samples import Columns, RowIndices, expand_spans
from gencl.rules.primitives import STEP_S

STRING_LABELS = ("driver", "drive", "use", "fold", "scenario")
LABELS = (*STRING_LABELS, "start_s")
# The columns of the index that a file holds.
STORED_FIELDS = (*LABELS, "condition", "speed_period_s", "weight")
INDEX_SCHEMA = dict.fromkeys(STRING_LABELS, pl.String) | {
    "start_s": pl.Float64,
    "condition": pl.String,
    "speed_period_s": pl.Float64,  # The interval at which the drive's speed was measured.
    "first": pl.Int64,
    "steps": pl.Int64,
    "weight": pl.Float64,
}
FOLLOWING_SCENARIOS = ["road lead", "road stop lead"]
MIN_EPISODE_S = 1
IDLE = "idle"  # The `use` of a driver who has nothing to learn from: neither trained on nor scored.


@dataclass(frozen=True)
class Episodes:
    """A selection of episodes. Selections share `columns` and differ only in `index`.

    `index` has one row per episode: its STORED_FIELDS, its `first` row in `columns` and its length
    in `steps`.
    """

    index: pl.DataFrame
    columns: Columns

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[Columns]:
        """Yield each episode as views of `columns`."""
        for start, step_count in zip(self.index["first"], self.index["steps"], strict=True):
            rows = slice(start, start + step_count)
            yield {name: values[rows] for name, values in self.columns.items()}

    @property
    def drivers(self) -> list[str]:
        return self.index["driver"].unique(maintain_order=True).to_list()

    @property
    def active_drivers(self) -> list[str]:
        """The drivers who have an episode that is not IDLE."""
        return self.filter(pl.col("use") != IDLE).drivers

    @property
    def minutes(self) -> float:
        return float(self.index["steps"].sum()) * STEP_S / 60

    @property
    def folds(self) -> list[str]:
        """The names of the folds that leave training data when they are held out."""
        folds = self.filter(use="train").index["fold"].drop_nulls().unique().sort()
        return [fold for fold in folds if len(self.select_training(fold))]

    def filter(self, *conditions: pl.Expr, **labels: object) -> "Episodes":
        return replace(self, index=self.index.filter(*conditions, **labels))

    def select_training(self, fold: str | None = None, driver: str | None = None) -> "Episodes":
        """Return the training episodes outside `fold`, of `driver` or, if None, of all drivers."""
        is_outside_fold = pl.lit(True) if fold is None else pl.col("fold").ne_missing(fold)
        matches_driver = pl.lit(True) if driver is None else pl.col("driver") == driver
        is_training = ~pl.col("use").is_in(["validate", IDLE])
        return self.filter(is_training, is_outside_fold, matches_driver)

    def select_held_out(self, fold: str | None = None) -> "Episodes":
        """Return the episodes of `fold` or, if it is None, those of the validation drives."""
        if fold is None:
            return self.filter(use="validate")
        return self.filter(use="train", fold=fold)

    def split_inner(self, seed: int) -> tuple["Episodes", "Episodes"]:
        """Return three quarters of the episodes for fitting and one quarter for validation.

        With at least four drives per driver on average, the quarter consists of whole drives drawn
        with `seed`. Otherwise it is the last quarter of each drive.
        """
        drive_index = pl.struct("driver", "drive").rle_id()
        drive_count = self.index.select(drive_index.max()).item() + 1
        if drive_count >= 4 * len(self.drivers):
            drive_mask = np.random.default_rng(seed).permutation(drive_count) % 4 == 0
            is_validation = pl.lit(pl.Series(drive_mask)).gather(drive_index)
        else:
            is_validation = (pl.int_range(pl.len()) >= 0.75 * pl.len()).over("driver", "drive")
        return self.filter(~is_validation), self.filter(is_validation)

    def join_following(self, max_episode_count: int, stride: int = 1) -> "Episodes":
        """Merge consecutive car-following episodes, in groups of up to `max_episode_count`.

        A rollout starts from the recorded gap, so a short episode hardly tests whether the agent
        keeps that gap. Only one group in `stride` is merged; the others stay separate episodes.
        """
        is_following = pl.col("scenario").is_in(FOLLOWING_SCENARIOS)
        previous_end_row = (pl.col("first") + pl.col("steps")).shift()
        previous_end_s = (pl.col("start_s") + pl.col("steps") * STEP_S).shift()
        has_same_labels = pl.all_horizontal(
            pl.col(name).eq_missing(pl.col(name).shift()) for name in ("driver", "drive", "fold")
        )
        continues_previous = (
            (pl.col("first") == previous_end_row)
            & ((pl.col("start_s") - previous_end_s).abs() < STEP_S / 2)
            & has_same_labels
            & is_following
            & is_following.shift()
        )
        index = self.index.with_columns(chain_id=(~continues_previous.fill_null(False)).cum_sum())
        index_in_chain = pl.int_range(pl.len()).over("chain_id")
        group_index = index_in_chain // max_episode_count
        # A unique negative id keeps an episode in a group by itself.
        group_id = (
            pl.when(group_index % stride == 0).then(group_index).otherwise(-1 - index_in_chain)
        )
        merged = index.group_by("chain_id", group_id.alias("group_id"), maintain_order=True).agg(
            pl.exclude("steps", "weight", "group_id").first(), pl.sum("steps", "weight")
        )
        return replace(self, index=merged.select(self.index.columns))

    def get_row_indices(self) -> RowIndices:
        """Return the rows of `columns` that belong to the selected episodes, in episode order."""
        return expand_spans(self.index["first"].to_numpy(), self.index["steps"].to_numpy())

    def get_values(self, name: str) -> NDArray[np.float32]:
        """Return the column `name`, concatenated over the selected episodes."""
        return self.columns[name][self.get_row_indices()]

    def has_values(self, name: str) -> bool:
        return not np.isnan(self.get_values(name)).all()

    def sample(self, minutes: float, seed: int, balance: float = 0) -> "Episodes":
        """Return a weighted sample, stratified by driver and scenario, that just covers `minutes`.

        A stratum of n episodes has the total weight n ** (1 - `balance`): with `balance` 0 it
        counts as often as it occurred, and with 1 all strata count equally.
        """
        stratum = ("driver", "scenario")
        index = self.index.with_columns(
            random_key=pl.Series(np.random.default_rng(seed).random(len(self))),
            stratum_weight=pl.len().over(stratum) ** (1 - balance),
        )
        random_key, stratum_weight = pl.col("random_key"), pl.col("stratum_weight")
        # Systematic sampling: each stratum's episodes are evenly spaced, from a random offset.
        shifted_rank = (random_key.rank("ordinal") - random_key.first()).over(stratum)
        draw_order = shifted_rank / stratum_weight
        preceding_steps = pl.col("steps").cum_sum() - pl.col("steps")
        index = index.sort(draw_order, "random_key").filter(preceding_steps < minutes * 60 / STEP_S)
        index = index.with_columns(weight=stratum_weight / pl.len().over(stratum)).sort("first")
        return replace(self, index=index.drop("random_key", "stratum_weight"))

    def summarize(self) -> dict[str, Any]:
        """Return a content hash and counts. Neither depends on the names of drivers or drives."""
        digest = hashlib.sha256(self.index.select("use", "fold", "steps").write_csv().encode())
        for name in sorted(self.columns):
            digest.update(np.nan_to_num(self.get_values(name), nan=np.inf).tobytes())
        return {
            "hash": digest.hexdigest()[:16],
            "drivers": len(self.drivers),
            "drives": self.index.select("driver", "drive").n_unique(),
            "episodes": len(self),
            "minutes": round(self.minutes, 1),
        }

    def write(self, path: Path, provenance: Mapping[str, Any]) -> None:
        """Write one Parquet row per step, with `provenance` as JSON in the metadata key `gencl`."""
        labels = self.index.select(STORED_FIELDS)
        enum_types: dict[Any, pl.Enum] = {
            column.name: pl.Enum(column.drop_nulls().unique().sort())
            for column in labels.select(pl.col(pl.String))
        }
        episode_indices = np.repeat(np.arange(len(self)), self.index["steps"])
        step_labels = labels.cast(enum_types).with_row_index("episode")[episode_indices]
        rows = self.get_row_indices()
        inputs = pl.DataFrame(
            {name: values[rows] for name, values in self.columns.items()}, nan_to_null=True
        )
        metadata = {"gencl": json.dumps(provenance)}
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            step_labels.hstack(inputs).write_parquet(file, metadata=metadata)

    @staticmethod
    def read(path: Path) -> "Episodes":
        """Read a Parquet file that `Episodes.write` created."""
        table = pl.scan_parquet(path, glob=False)
        # Released versions did not store these.
        defaults = {"speed_period_s": STEP_S, "condition": None}
        names = defaults.keys() - set(table.collect_schema())
        table = table.with_columns(pl.lit(defaults[name]).alias(name) for name in names)
        index = (
            table.with_row_index("first")
            .group_by("episode")
            .agg(pl.col(STORED_FIELDS).first(), pl.col("first").min(), steps=pl.len())
            .sort("episode")
            .drop("episode")
            .with_columns(
                pl.col(*STRING_LABELS, "condition").cast(pl.String),
                pl.col("first", "steps").cast(pl.Int64),
            )
        )
        inputs = table.drop("episode", *STORED_FIELDS).collect()
        columns = {column.name: column.to_numpy() for column in inputs.iter_columns()}
        return Episodes(index.collect(), columns)
