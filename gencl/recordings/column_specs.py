"""Parsing of a column's name into a quantity and an optional unit."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from gencl.driving.inputs import DISTANCE_PREFIX, INPUTS, RECORDED_INPUTS
from gencl.driving.lanes.inputs import LANE_FLAGS, NEIGHBOUR_INPUTS
from gencl.rules.primitives import Unit

IGNORE = "ignore"
FRAME_UNIT = "frame"
PACKED_CLOCK_UNIT = "hhmmss"
SECOND_UNIT = "s"
UNCONVERTED_UNIT = "its own unit"


def _build_unit_factors(*units: tuple[float, str]) -> dict[str, float]:
    return {spelling: factor for factor, spellings in units for spelling in spellings.split()}


# Each table maps the normalised spellings of units to the factor that converts them to the
# recording table's unit, which is the first entry.
TIME_UNITS = _build_unit_factors(
    (1, "s sec secs second seconds"),
    (1e-3, "ms msec millis milliseconds"),
    (1e-6, "us μs"),
    (1e-9, "ns"),
    (60, "min minutes"),
)
SPEED_UNITS = _build_unit_factors(
    (1, "kmh kph kmph kmperh kmhr"),
    (3.6, "ms mps mpers ms1 msec"),
    (1.609344, "mph mih"),
    (1.09728, "fts fps"),
)
LENGTH_UNITS = _build_unit_factors(
    (1, "m metre metres meter meters"),
    (0.3048, "ft feet"),
    (0.01, "cm"),
    (1000, "km"),
    (0.9144, "yd"),
)
PEDAL_UNITS = _build_unit_factors((1, "% percent pct 0100"), (100, "fraction 01"))
DEGREE_UNITS = _build_unit_factors((1, "deg degrees degree ° dd wgs84"), (1e-7, "e7"), (1e-6, "e6"))
GAP_UNITS = LENGTH_UNITS | {SECOND_UNIT: 1}  # A time gap is later multiplied by the speed.
CUSTOM_LEVEL_UNITS = {UNCONVERTED_UNIT: 1.0}
INPUT_UNITS = {Unit.VELOCITY: SPEED_UNITS, Unit.DISTANCE: LENGTH_UNITS, None: {}}

TABLE_COLUMN_BY_QUANTITY = {
    name.removesuffix("_kmh").removesuffix("_m"): name for name in RECORDED_INPUTS
}
NEIGHBOUR_COLUMN_BY_QUANTITY = {name.rpartition("_")[0]: name for name in NEIGHBOUR_INPUTS}
# The unit factors of each quantity, and its space-separated aliases in normalised form.
QUANTITIES: dict[str, tuple[dict[str, float], str]] = {
    "driver": ({}, "driverid participant participantid subject subjectid person"),
    "drive": ({}, "driveid run runid trip tripid trial session"),
    "condition": ({}, ""),
    "time": (
        TIME_UNITS | {FRAME_UNIT: 1, PACKED_CLOCK_UNIT: 1},
        "t timestamp elapsed elapsedtime simtime simulationtime clock datetime",
    ),
    **{
        quantity: (INPUT_UNITS[INPUTS[name].unit], INPUTS[name].headers)
        for quantity, name in TABLE_COLUMN_BY_QUANTITY.items()
    },
    "lead_gap": (GAP_UNITS, INPUTS["lead_gap_m"].headers),
    "lead_spacing": (GAP_UNITS, ""),  # From front bumper to front bumper.
    "lead_length": (LENGTH_UNITS, ""),
    "lead_road_position": (LENGTH_UNITS, ""),
    "road_position": (LENGTH_UNITS, ""),
    **{
        quantity: (LENGTH_UNITS if quantity.endswith("gap") else SPEED_UNITS, "")
        for quantity in NEIGHBOUR_COLUMN_BY_QUANTITY
    },
    "lane": ({}, "laneid"),
    **{name: ({}, "") for name in LANE_FLAGS},
    "lateral": (LENGTH_UNITS, ""),  # Across the road, positive to the left.
    "speed_x": (SPEED_UNITS, ""),
    "speed_y": (SPEED_UNITS, ""),
    "pedal": (PEDAL_UNITS, ""),
    "throttle": (
        PEDAL_UNITS,
        "gas accelerator throttlepedal gaspedal acceleratorpedal throttleposition",
    ),
    "brake": (PEDAL_UNITS, "brakepedal brakeposition"),
    "vehicle": ({}, "vehicleid id trackid objectid car"),
    "length": (LENGTH_UNITS, "vehiclelength"),
    "x": (LENGTH_UNITS, "posx positionx easting"),
    "y": (LENGTH_UNITS, "posy positiony northing"),
    "longitude": (DEGREE_UNITS, "lon lng"),
    "latitude": (DEGREE_UNITS, "lat"),
}
QUANTITY_BY_ALIAS = {
    alias: quantity
    for quantity, (_, aliases) in QUANTITIES.items()
    for alias in (quantity.replace("_", ""), *aliases.split())
}
POSITION_QUANTITIES = ("x", "y", "longitude", "latitude")
BRACKETED_UNIT_PATTERN = re.compile(r"(.*)[(\[](.*)[)\]]")
WORD_BOUNDARY_PATTERN = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class ColumnSpec:
    """The interpretation of a source column."""

    quantity: str
    unit: str | None = None  # Normalised, but not necessarily a key of `unit_factors`.
    sign: int = 1
    vehicle: str | None = None  # Set in a table with columns for several vehicles.

    @property
    def unit_factors(self) -> dict[str, float]:
        """The conversion factor of each supported unit. It is empty for a textual quantity."""
        if self.quantity in QUANTITIES:
            return QUANTITIES[self.quantity][0]
        return LENGTH_UNITS if self.quantity.startswith(DISTANCE_PREFIX) else CUSTOM_LEVEL_UNITS


# These names apply only if no other column gives the time.
FALLBACK_TIME_SPECS = {
    **dict.fromkeys(("devicetime", "gpstime", "localtime", "utctime", "utc"), ColumnSpec("time")),
    **dict.fromkeys(("frame", "frameid", "frameno", "framenumber"), ColumnSpec("time", FRAME_UNIT)),
}


def split_column_setting(text: str) -> tuple[int, str, str | None]:
    """Split a value of the setting `columns` into its sign, quantity with unit, and vehicle.

    For example, "-speed_mps of car2" gives (-1, "speed_mps", "car2").
    """
    quantity, _, vehicle = text.partition(" of ")
    sign = -1 if quantity.startswith("-") else 1
    return sign, quantity.removeprefix("-"), vehicle.strip() or None


def normalize_name(text: str) -> str:
    """Return `text` case-folded, without whitespace, and without punctuation except % and °."""
    return re.sub(r"[^\w%°]|_", "", unicodedata.normalize("NFKC", text).casefold())


def parse_header(header: str) -> ColumnSpec | None:
    """Return the spec for a name such as "Speed (km/h)" or "speed_kmh", or None if unknown."""
    bracketed = BRACKETED_UNIT_PATTERN.fullmatch(header.strip())
    if bracketed and (spec := parse_header(bracketed[1])):
        return ColumnSpec(spec.quantity, normalize_name(bracketed[2]) or spec.unit)
    if quantity := QUANTITY_BY_ALIAS.get(normalize_name(header)):
        return ColumnSpec(quantity)
    # A unit must follow a word boundary. Otherwise "times" would be parsed as a time in seconds.
    for boundary in WORD_BOUNDARY_PATTERN.finditer(header):
        quantity = QUANTITY_BY_ALIAS.get(normalize_name(header[: boundary.start()]))
        unit = normalize_name(header[boundary.start() :]).removeprefix("in")
        if quantity and unit in QUANTITIES[quantity][0]:
            return ColumnSpec(quantity, unit)
    return None


def parse_custom_header(header: str, custom_inputs: Mapping[str, str]) -> ColumnSpec | None:
    """Return the spec for a `header` that names one of `custom_inputs`, or None.

    A level is never converted. A distance without a unit is in metres, as the setting
    `signals_ahead` specifies.
    """
    bracketed = BRACKETED_UNIT_PATTERN.fullmatch(header.strip())
    name = bracketed[1] if bracketed else header
    distance_unit = normalize_name(bracketed[2]) if bracketed else "m"
    for input_name, signal_name in custom_inputs.items():
        if normalize_name(name) == normalize_name(signal_name):
            is_distance = input_name.startswith(DISTANCE_PREFIX)
            return ColumnSpec(input_name, distance_unit if is_distance else UNCONVERTED_UNIT)
    return None


def is_unit(text: str) -> bool:
    return any(normalize_name(text) in unit_factors for unit_factors, _ in QUANTITIES.values())
