"""The settings that describe a site at which vehicle tracks were recorded."""

from typing import Literal

from pydantic import Field

from gencl.settings import Settings

RowFilter = dict[str, tuple[str, ...] | str]  # The accepted values, by column name.


class Site(Settings):
    # What distinguishes one vehicle from another in the files.
    vehicles: Literal["column", "sheet", "file", "wide"] = "column"
    # The vehicles with known drivers. If empty, every vehicle is an anonymous driver seen once.
    people: tuple[str, ...] = ()
    # Selects the anonymous vehicles to learn from. The others are only traffic.
    people_where: RowFilter = {}
    # The vehicle length, where no column gives it.
    length_m: float | None = Field(default=None, gt=0, le=40)
    # The point of the vehicle that is tracked. A corner is the smallest x of its bounding box.
    positions: Literal["centre", "front", "corner"] = "centre"
    # The approximate lane width.
    lane_m: float = Field(default=3.2, gt=0)
    # The names of the study's files with the stop lines and the signal states.
    stop_lines: str | None = None
    signals: str | None = None
    # The setting `columns` for the file of signal states.
    signals_columns: dict[str, str] = {}
