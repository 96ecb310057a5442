"""Conversion of clock times and dates to seconds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from gencl.recordings.cells import Column
from gencl.recordings.layout import MIN_RATE_HZ

SECONDS_PER_DAY = 86_400
MAX_EXCEL_EPOCH_YEAR = 1904  # Excel gives a time of day without a date the date of its epoch.
SUMMER_ZONE_PATTERN = r"^(.+dt|[cew]est|bst|mesz)$"  # One hour ahead of the standard time.
CLOCK_PATTERN = (
    r"^(?:(?<date>[\w ,./-]*?\w)[t,_ ]+)??"
    r"(?:(?<hour>\d+):)?(?<minute>\d+):(?<second>\d+(?:[.,]\d+)?)(?::(?<fraction>\d{3,}))?"
    r"\s*(?:(?<meridiem>[ap])\.?m\.?)?\s*(?<zone>z|utc|msk|[a-z]{1,4}[tz]|[a-z]+/[a-z_/]+)?"
    r"\s*(?:(?<zone_hour>[-+]\d\d?):?(?<zone_minute>\d\d)?(?: [a-z]+)?)?"
    r"(?: ?[(\[].*[)\]])?(?: \d{4})?$"
)


def is_clock_column(column: Column) -> bool:
    values = column.values
    return values.dtype.is_temporal() or (
        values.dtype == pl.String and values.str.contains(r"\d:\d").any()
    )


def parse_clock_times_s(column: Column, missing_markers: Sequence[str]) -> pl.Series:
    """Return the clock times in `column` as seconds.

    The origin is the Unix epoch if the dates begin with the year, and otherwise the midnight
    before the first row.
    """
    if isinstance(column.values.dtype, pl.Datetime):
        return column.values.dt.epoch("us") / 1e6
    if isinstance(column.values.dtype, pl.Duration):
        return column.values.dt.total_microseconds() / 1e6
    if column.values.dtype == pl.Time:
        column = replace(column, values=column.values.dt.to_string("%H:%M:%S%.6f"))
    text = column.normalize_text(missing_markers)
    fields = text.str.extract_groups(CLOCK_PATTERN).struct.unnest()
    is_invalid = text.is_not_null() & fields["second"].is_null()
    column.reject_unparsed_cells(is_invalid, "is not a time", missing_markers)
    if fields["fraction"].str.len_bytes().drop_nulls().n_unique() > 1:
        column.raise_error(
            "has fractions of a second with different numbers of digits, so their unit is unknown"
        )
    time_of_day_s = _build_time_of_day_s()
    time_s = time_of_day_s + _build_day_count(time_of_day_s) * SECONDS_PER_DAY
    return fields.select(time_s).to_series()


def is_packed_clock(values: pl.Series) -> pl.Series:
    """Return for each of `values` whether it is a valid time of day in the format hhmmss."""
    return values.is_between(0, 240_000, "left") & (values % 10_000 < 6000) & (values % 100 < 60)


def unpack_clock_s(values: pl.Series) -> pl.Series:
    """Convert times in the format hhmmss to seconds since the midnight before the first."""
    time_s = values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100
    wraps_around = time_s.forward_fill().diff() < -SECONDS_PER_DAY / 2
    return (time_s + wraps_around.fill_null(False).cum_sum() * SECONDS_PER_DAY).round(6)


def count_minute_rollovers(values: pl.Series) -> int:
    """Return how often `values` jump to the next minute in what is a regular step in hhmmss.

    Times in seconds have no such jump, except by a dropout of about 40 s. Values that all lie
    in the first two minutes are taken as elapsed seconds.
    """
    values = values.drop_nulls()
    if not (values >= 200).any() or not is_packed_clock(values).all():
        return 0
    steps_s = unpack_clock_s(values).diff()
    is_regular = (steps_s > 0) & (steps_s <= 1 / MIN_RATE_HZ)
    return int((is_regular & ((values // 100).diff() != 0)).sum())


def _parse_field(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".").cast(pl.Float64)


def _build_time_of_day_s() -> pl.Expr:
    """Return an expression over the groups of CLOCK_PATTERN: the time of day, less its zone."""
    hour = _parse_field("hour").fill_null(0)
    hour = (
        pl.when(pl.col("meridiem").is_null())
        .then(hour)
        .otherwise(hour % 12 + 12 * (pl.col("meridiem") == "p"))
    )
    zone_hour = _parse_field("zone_hour")
    zone_s = zone_hour * 3600 + zone_hour.sign() * _parse_field("zone_minute").fill_null(0) * 60
    zone_s = pl.coalesce(zone_s, pl.col("zone").str.contains(SUMMER_ZONE_PATTERN) * 3600, 0)
    time_s = hour * 3600 + _parse_field("minute") * 60 + _parse_field("second") - zone_s
    return time_s + ("0." + pl.col("fraction")).cast(pl.Float64).fill_null(0)


def _build_day_count(time_of_day_s: pl.Expr) -> pl.Expr:
    """Return an expression over the groups of CLOCK_PATTERN: whole days since the origin."""
    date = pl.col("date").str.replace_all("[./]", "-")
    iso_date = date.str.extract(r"^(\d{4}-.*)").str.to_date("%Y-%m-%d", strict=False)
    iso_date = pl.when(iso_date.dt.year() > MAX_EXCEL_EPOCH_YEAR).then(iso_date)
    # The month of 01/02 is ambiguous, but detecting each change of day is sufficient.
    wraps_around = time_of_day_s.forward_fill().diff() < -SECONDS_PER_DAY / 2
    date_changes = date != date.forward_fill().shift()
    is_new_day = (wraps_around & pl.col("hour").is_not_null()) | date_changes
    return iso_date.cast(pl.Int64).fill_null(is_new_day.fill_null(False).cum_sum())
