"""Convert the inputs recorded from SUMO's vehicles to a recording table."""

import numpy as np
import polars as pl

from gencl.driving.inputs import ABSENT, INPUTS
from gencl.errors import InputError
from gencl.recordings.layout import COLUMNS
from gencl.recordings.lights import decode_colours


def build_recording_table(
    steps: list[tuple[float, np.ndarray, np.ndarray]], trip_names: list[tuple[str, str]]
) -> pl.DataFrame:
    """Return a recording table sorted by trip and time.

    Each of `steps` is (time_s, trip indices, inputs), with inputs of shape (trips, INPUTS).
    `trip_names` holds (driver, drive) for each trip index.
    """
    if not steps:
        raise InputError(
            "No vehicle was recorded. Check --type, and that the scenario's vehicles depart."
        )
    times_s, trip_indices, inputs = zip(*steps, strict=True)
    values = np.vstack(inputs)
    table = pl.DataFrame(np.where(values == ABSENT, np.nan, values), list(INPUTS), orient="row")
    table = (
        table.fill_nan(None)
        .with_columns(
            decode_colours(pl.col("light")),
            trip=np.concatenate(trip_indices),
            time_s=np.repeat(times_s, list(map(len, trip_indices))),
            pedal=pl.lit(None, pl.Float32),
        )
        .sort("trip", maintain_order=True)
    )
    names = pl.DataFrame(trip_names, ["driver", "drive"], orient="row")
    return table.hstack(names[table["trip"]]).select(COLUMNS)
