"""Combination of throttle and brake into one pedal signal from -100 to 100."""

import polars as pl

from gencl.recordings.column_specs import PEDAL_UNITS
from gencl.recordings.measurements import Measurements

# A pedal that stays above this value, even at a stop, has a zero offset.
MAX_RELEASED_PERCENT = 5
STANDSTILL_KMH = 1


class UnusablePedalsError(Exception):
    """The pedal columns are incomplete, or their scale is unknown."""


def compute_pedal(measurements: Measurements) -> pl.Series | None:
    """Return the pedal position in per cent, negative for braking, or None if none is recorded."""
    raw_pedals = {
        quantity: values
        for quantity, values in measurements.values.items()
        if quantity in ("pedal", "throttle", "brake") and values.count()
    }
    if not raw_pedals:
        return None
    if "pedal" in raw_pedals:
        raw_pedals = {"pedal": raw_pedals["pedal"]}
    elif len(raw_pedals) == 1:
        raise UnusablePedalsError(f"there is a {next(iter(raw_pedals))} but no other pedal")
    pedals = {
        quantity: values * _infer_scale(quantity, measurements.source_units[quantity], raw_pedals)
        for quantity, values in raw_pedals.items()
    }
    if "pedal" in pedals:
        combined = pedals["pedal"]
    else:
        combined = (-pedals["brake"]).zip_with(pedals["brake"] > 0, pedals["throttle"])
    speed_kmh = measurements.values.get("speed", pl.Series(dtype=pl.Float64))
    expects_release = (speed_kmh < STANDSTILL_KMH).sum() > 10 or (combined < 0).any()
    for quantity, values in pedals.items():
        _check_range(quantity, values, expects_release)
    return combined


def _check_range(quantity: str, values: pl.Series, expects_release: bool) -> None:
    minimum = values.min()
    maximum = values.max()
    assert isinstance(minimum, float) and isinstance(maximum, float)
    if maximum > 100.5 or minimum < (-100.5 if quantity == "pedal" else -0.5):
        raise UnusablePedalsError(
            f"the {quantity} ranges from {minimum:g} to {maximum:g}, on an unknown scale"
        )
    if minimum > MAX_RELEASED_PERCENT and expects_release:
        raise UnusablePedalsError(f"the {quantity} rests at {minimum:g} %, so its scale is unknown")


def _infer_scale(quantity: str, unit: str | None, raw_pedals: dict[str, pl.Series]) -> float:
    """Return the factor that converts `raw_pedals[quantity]` to per cent."""
    if unit == "%" and 0 < pl.concat(raw_pedals.values()).abs().to_frame().max().item() <= 1:
        raise UnusablePedalsError("no pedal exceeds 1 %, so they may be fractions")
    if unit in PEDAL_UNITS:
        return 1  # `read_measurements` has converted it.
    if unit:
        raise UnusablePedalsError(f"the {quantity} is in {unit}, not a fraction of its travel")
    is_fraction = {
        name: not (values.abs() > 1).any()
        for name, values in raw_pedals.items()
        if (values != 0).any()
    }
    if not is_fraction.get(quantity):
        return 1
    if not all(is_fraction.values()) or raw_pedals[quantity].is_in([-1.0, 0.0, 1.0]).all():
        raise UnusablePedalsError(
            f"the {quantity} never exceeds 1, and may be a switch or in per cent"
        )
    return 100
