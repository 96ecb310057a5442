"""Parsing of traffic light states from their spellings and from user-defined codes."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from gencl.driving.lights import LIGHTS
from gencl.recordings.cells import MISSING_MARKERS, Column
from gencl.recordings.column_specs import normalize_name

STATE_ALIASES = {
    "green": "green g",
    "yellow": "yellow y amber a orange",
    "red": "red r",
    "red_yellow": "redyellow redamber redandyellow redandamber ry",
    "off": "off dark",
    "unknown": "unknown",
}
STATE_BY_ALIAS = {
    alias: state for state, aliases in STATE_ALIASES.items() for alias in aliases.split()
}


def parse_light_states(column: Column, light_codes: Mapping[str, str]) -> pl.Series:
    """Return each cell's state: a colour, `off`, `unknown`, or null for a missing value.

    `light_codes` maps cell values to states, and takes precedence over STATE_BY_ALIAS.
    """
    state_by_code = {_normalize_code(code): state for code, state in light_codes.items()}
    cells = column.values.cast(pl.String)
    runs = cells.rle().struct  # A light rarely changes, so runs are far fewer than rows.
    state_by_cell = {}
    for cell in runs["value"].drop_nulls().unique(maintain_order=True):
        code = _normalize_code(cell)
        state = state_by_code.get(code) or STATE_BY_ALIAS.get(normalize_name(cell))
        if state is None and code not in MISSING_MARKERS:
            column.reject_cells(
                cells == cell,
                "is not a traffic light state. Map it to one, as in "
                "--set 'light_codes={1: red, 2: green, 0: off}'",
            )
        state_by_cell[cell] = state
    run_states = runs["value"].replace_strict(state_by_cell, default=None, return_dtype=pl.String)
    run_indices = np.repeat(np.arange(len(run_states), dtype=np.uint32), runs["len"].to_numpy())
    return run_states.cast(pl.Enum([*LIGHTS, "off", "unknown"])).gather(run_indices)


def _normalize_code(code: str) -> str:
    return code.strip().casefold().removesuffix(".0")


def decode_colours(codes: pl.Expr) -> pl.Expr:
    """Return the colour names for `codes`, which are indices into LIGHTS."""
    return codes.cast(pl.UInt8).replace_strict(
        range(len(LIGHTS)), LIGHTS, default=None, return_dtype=pl.Enum(LIGHTS)
    )
