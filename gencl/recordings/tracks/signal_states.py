"""The recorded states of a site's traffic signals."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.driving.lights import LIGHTS
from gencl.errors import InputError
from gencl.recordings.cells import Column
from gencl.recordings.column_specs import IGNORE, normalize_name, parse_header
from gencl.recordings.header_row import detect_header, open_auxiliary_sheet
from gencl.recordings.lights import parse_light_states
from gencl.recordings.measurements import read_measurements
from gencl.recordings.positions import FloatArray
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.tracks.site import Site

# The columns of a signals file are read as these quantities of a recording.
QUANTITY_BY_COLUMN = {"id": "vehicle", "state": "light"}
STATE_TIMEOUT_S = 300  # A signal's state is unknown from this long after its latest record.


class SignalHistory(NamedTuple):
    """The records of one signal. Each colour code applies from its time until the next record."""

    time_s: FloatArray
    colour_codes: FloatArray

    def get_colours(self, time_s: FloatArray) -> FloatArray:
        """Return the colour code at each of `time_s`, or NaN where it is unknown."""
        indices = np.searchsorted(self.time_s, time_s, "right") - 1
        is_known = (indices >= 0) & (time_s - self.time_s[indices] < STATE_TIMEOUT_S)
        return np.where(is_known, self.colour_codes[indices], np.nan)


def parse_signal_names(column: Column) -> pl.Series:
    """Return the names in lower case, with a number such as "1.0" written as "1"."""
    return column.normalize_text().str.replace(r"^(\d+)\.0$", "$1")


def read_signal_states(
    path: Path, settings: ReadingSettings, site: Site
) -> Mapping[str, SignalHistory]:
    """Return the history of each signal in the file at `path`, by signal name."""
    overrides = {
        name: QUANTITY_BY_COLUMN.get(text, text) for name, text in site.signals_columns.items()
    }
    known_names = {*QUANTITY_BY_COLUMN, *map(normalize_name, overrides)}
    header = detect_header(
        open_auxiliary_sheet(path, settings),
        lambda cell: normalize_name(cell) in known_names or parse_header(cell),
    )
    if header.find_column("state") is not None and "light" not in overrides.values():
        if "vehicle" not in overrides.values():
            # Beside a column `state`, a column `light` or `signal` names the signal.
            role = "vehicle" if header.find_column("id") is None else IGNORE
            overrides = {"light": role, "signal": role} | overrides
        overrides["state"] = "light"
    settings = settings.model_copy(update={"columns": overrides, "keep": {}})
    specs = {
        index: spec
        for index, spec in header.resolve_specs(settings).items()
        if spec.quantity in ("time", "vehicle", "light")
    }
    if len(specs) != 3:
        raise InputError(
            f"{path}: the file needs the columns time, id and state. Name them, as in "
            "site.signals_columns={group: id, phase: state, t: time_ms}."
        )
    measurements = read_measurements(header, specs, settings)
    states = parse_light_states(measurements.columns["light"], settings.light_codes)
    table = pl.DataFrame(
        {
            "id": parse_signal_names(measurements.columns["vehicle"]),
            "time": measurements.values["time"],
            "code": states.cast(pl.Enum(LIGHTS), strict=False).to_physical().cast(pl.Float64),
        }
    ).drop_nulls(["id", "time"])
    return {
        records["id"][0]: SignalHistory(records["time"].to_numpy(), records["code"].to_numpy())
        for records in table.sort("time", maintain_order=True).partition_by("id")
    }
