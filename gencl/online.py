"""`gencl.OnlineLearner`: buffers rows as they arrive, and stores its state."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python
from threadpoolctl import threadpool_limits

from gencl.api import build_learning_params, convert_to_polars, load
from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import EVERYONE
from gencl.errors import InputError
from gencl.files import write_atomically
from gencl.pipeline.online import DriverState, update_driver
from gencl.rules.primitives import STEP_S

FORMAT_VERSION = 1
BLOCK_S = 60
# The rows of simultaneous drives are interleaved. A block has this much of each, up to a limit.
MIN_PIECE_S, MAX_BLOCK_S = 30, 300
AGENT_FIELDS = ("deployed", "candidate", "recent_candidate")


class OnlineLearner:
    """Learns an agent for each driver from rows that arrive in pieces of any size.

    `settings` are those of `gencl.learn`. The result does not depend on the size of the pieces.
    """

    def __init__(self, **settings: Any) -> None:
        with build_learning_params(settings) as params:
            if params.pseudonyms or params.fitness.reward or not params.learning.pooling:
                raise InputError(
                    "OnlineLearner takes none of pseudonyms, fitness.reward and learning.pooling."
                )
            if params.prior.agent:  # The state must not depend on a file.
                settings["prior"] = {**settings["prior"], "agent": load(params.prior.agent)}
        self._settings, self._longest_step_s = settings, params.observer.longest_step_s
        self._states: dict[str, DriverState] = {}
        self._pending: dict[str, pl.DataFrame] = {}  # The rows of each driver's incomplete block.

    def add_rows(self, table: Any) -> None:
        """Add rows of the recording table, in time order within each drive, and learn from them.

        If a block of them is invalid, InputError is raised once, and that block is dropped.
        """
        table = convert_to_polars(table)
        if not len(table):
            return
        for (driver,), rows in _normalize_rows(table).partition_by("driver", as_dict=True).items():
            earlier = [self._pending[driver]] if driver in self._pending else []
            self._pending[driver] = pl.concat(
                [*earlier, rows], how="diagonal_relaxed", rechunk=True
            )
        for driver in self._pending:
            while row_count := self._count_block_rows(self._pending[driver]):
                block = self._pending[driver].head(row_count)
                self._pending[driver] = self._pending[driver].slice(row_count)
                state = self._states.setdefault(driver, DriverState())
                with threadpool_limits(1), build_learning_params(self._settings) as params:
                    update_driver(state, _number_drives(block), params)

    def get_agents(self) -> dict[str, AgentFile]:
        """Return the agents in use, by driver. A driver has none until their second minute ends."""
        return {driver: state.deployed for driver, state in self._states.items() if state.deployed}

    def save(self, path: str | Path) -> None:
        """Write the state, which includes recorded rows, as a ZIP archive."""
        drivers = []
        with write_atomically(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for index, (driver, pending) in enumerate(self._pending.items()):
                state = self._states.get(driver, DriverState())
                for number, table in enumerate([pending, *state.blocks]):
                    with archive.open(f"{index}/{number}.parquet", "w") as file:
                        table.write_parquet(file)
                drivers.append({**vars(state), "name": driver, "blocks": len(state.blocks)})
            content = {"format": FORMAT_VERSION, "settings": self._settings, "drivers": drivers}
            archive.writestr("state.json", json.dumps(to_jsonable_python(content)))

    @staticmethod
    def load(path: str | Path) -> "OnlineLearner":
        """Return the learner that `save` wrote, which continues as if it had not stopped."""
        try:
            with zipfile.ZipFile(path) as archive:
                content = json.loads(archive.read("state.json"))
                if content["format"] != FORMAT_VERSION:
                    raise InputError(f"{path}: upgrade gencl to read format {content['format']}.")
                if (prior := content["settings"].get("prior", {})).get("agent"):
                    prior["agent"] = AgentFile.model_validate(prior["agent"])
                learner = OnlineLearner(**content["settings"])
                for index, fields in enumerate(content["drivers"]):
                    driver = fields.pop("name")
                    learner._pending[driver], *fields["blocks"] = (
                        pl.read_parquet(io.BytesIO(archive.read(f"{index}/{number}.parquet")))
                        for number in range(fields["blocks"] + 1)
                    )
                    for name in AGENT_FIELDS:
                        fields[name] = fields[name] and AgentFile.model_validate(fields[name])
                    learner._states[driver] = DriverState(**fields)
        except (OSError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path}: cannot read the state of an OnlineLearner: {error}"
            ) from None
        return learner

    def _count_block_rows(self, rows: pl.DataFrame) -> int:
        """Return the length of the first block of `rows`, or 0 if it is incomplete."""
        steps_s = pl.col("time_s").diff().over("drive").fill_null(STEP_S)
        duration_s = steps_s.clip(0, self._longest_step_s).cum_sum()
        drive_count = pl.col("drive").is_first_distinct().cum_sum()
        is_interleaved = pl.col("drive").rle_id() >= drive_count
        required_s = (is_interleaved * drive_count * MIN_PIECE_S).clip(BLOCK_S, MAX_BLOCK_S)
        is_complete = rows.select(duration_s >= required_s - STEP_S / 2).to_series()
        return int(is_complete.arg_true()[0]) + 1 if is_complete.any() else 0


def _normalize_rows(table: pl.DataFrame) -> pl.DataFrame:
    if "time_s" not in table.columns or not table["time_s"].dtype.is_numeric():
        raise InputError("add_rows needs a numeric column time_s. `gencl.read` gives such a table.")
    if "use" in table.columns:
        table = table.filter(pl.col("use") == "train").drop("use")
    names = [
        (pl.col(name).cast(pl.String) if name in table.columns else pl.lit(None))
        .fill_null(default)
        .alias(name)
        for name, default in (("driver", EVERYONE), ("drive", ""))
    ]
    return table.with_columns(*names, pl.col("time_s").cast(pl.Float64))


def _number_drives(block: pl.DataFrame) -> pl.DataFrame:
    """Return `block` with numbered drives. Where the time goes back, a new drive begins."""
    restart_count = (pl.col("time_s").diff() < 0).fill_null(False).cum_sum().over("drive")
    return block.with_columns(
        drive=pl.struct("drive", restart_count.alias("restart")).rank("dense")
    )
