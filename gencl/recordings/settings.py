"""The settings that control how recordings are read."""

import codecs
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from gencl.driving.inputs import DISTANCE_PREFIX, LEVEL_PREFIX
from gencl.recordings.column_specs import IGNORE, parse_header, split_column_setting
from gencl.recordings.tracks.site import Site
from gencl.settings import Settings

LightState = Literal["green", "yellow", "red", "red_yellow", "off", "unknown"]


class CustomSignalSettings(Settings):
    signals: tuple[str, ...] = ()
    """Additional numeric columns that rules may read as custom signals, as in [rain]."""
    signals_ahead: tuple[str, ...] = ()
    """Custom signals that are distances ahead in metres, and decrease as the agent moves."""

    @property
    def custom_inputs(self) -> dict[str, str]:
        """The user's signal name for each custom input."""
        levels = {
            LEVEL_PREFIX + name: name for name in self.signals if name not in self.signals_ahead
        }
        distances = {DISTANCE_PREFIX + name: name for name in self.signals_ahead}
        return levels | distances


class ReadingSettings(CustomSignalSettings):
    columns: dict[str, str] = {}
    """The quantity and unit of a column, by name or 1-based position, as in {Speed: speed_mph,
    3: time_ms}. A leading minus negates the values, and `ignore` skips the column. In a table with
    columns for several vehicles, add the vehicle, as in {IVS1: lead_gap_m of car2}."""
    path_pattern: str | None = None
    """A pattern that extracts names from file paths, as in P{driver}_run{drive}.txt."""
    sheet: str | None = None
    """The sheet to read from a workbook. If empty, every sheet that holds a recording is read."""
    rate_hz: float | None = Field(default=None, ge=0.2, le=1000)
    """The sample rate of files with frame numbers or without a time column."""
    lead_length_m: float | None = Field(default=None, gt=0, le=40)
    """The lead vehicle's length, for files with front-to-front spacing and no length column."""
    speed_limit_kmh: float | None = Field(default=None, ge=5, le=400)
    """The speed limit for files without a speed limit column."""
    light_codes: dict[str, LightState] = {}
    """The traffic light state for each code, as in {3: red, 5: green, 0: off, 9: unknown}."""
    keep: dict[str, tuple[str, ...] | str] = {}
    """A row filter: the accepted values of some columns, as in {Phase: [drive, test]}."""
    missing: tuple[str, ...] = ()
    """Markers of a missing value, in addition to the built-in ones."""
    separator: str | None = Field(default=None, pattern=r'^[^\r\n"]$')
    """The cell separator of text files. If empty, it is detected."""
    short_rows: bool = False
    """Whether rows may omit their trailing empty cells."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark: a point or a comma. If empty, it is detected."""
    encoding: str | None = None
    """The encoding of text files that are not in UTF-8, UTF-16 or Windows-1252."""
    site: Site | None = None
    """The site description, for recordings that are tracks of many vehicles: see docs/tracks.md."""
    exclude: tuple[str, ...] = ()
    """Drivers and drives to exclude, each as DRIVER, DRIVE or DRIVER/DRIVE."""
    forgotten: dict[str, str | None] = {}
    """Written by `gencl forget`: hashes of names that must not be read, with their pseudonyms."""
    pseudonyms: bool = False
    """Whether all results use numbered pseudonyms for drivers and drives."""

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        for column, text in self.columns.items():
            _, name, _ = split_column_setting(text)
            if name not in (IGNORE, *self.custom_inputs.values()) and not parse_header(name):
                raise ValueError(
                    f"columns.{column}: {text} is not a quantity and unit, such as speed_kmh"
                )
        return self

    @field_validator("path_pattern")
    @classmethod
    def _validate_path_pattern(cls, pattern: str | None) -> str | None:
        if pattern and max(pattern.count("{driver}"), pattern.count("{drive}")) != 1:
            raise ValueError("the pattern must contain {driver}, {drive} or both, once each")
        return pattern

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name} is not an encoding") from None
