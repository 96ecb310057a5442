"""Numbered pseudonyms for drivers and drives."""

import hashlib
import itertools
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from gencl.recordings.drives import is_forgotten
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.recordings import Recordings
from gencl.recordings.settings import ReadingSettings

KEY_COLUMNS = (*DRIVE_KEY, "real_driver", "real_drive")
HISTORY_COLUMNS = ("hash", *DRIVE_KEY)


class PseudonymTables(NamedTuple):
    key: pl.DataFrame  # KEY_COLUMNS: the current drives' names in results, and their real names
    history: pl.DataFrame  # HISTORY_COLUMNS: every pseudonym ever assigned, without real names


NO_PSEUDONYMS = PseudonymTables(
    *(
        pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        for columns in (KEY_COLUMNS, HISTORY_COLUMNS)
    )
)


def assign_result_names(
    recordings: Recordings, settings: ReadingSettings, previous: PseudonymTables = NO_PSEUDONYMS
) -> tuple[Recordings, PseudonymTables]:
    """Return `recordings` with the names that results use, and the updated pseudonym tables.

    Only `recordings.drives` is renamed, not `recordings.table`. A file name may identify a person,
    so a drive that is named after a file gets a pseudonym even without `settings.pseudonyms`.

    A name keeps the pseudonym that it has in the `previous` key, or else the one that the history
    has for any of its drives. No pseudonym is ever assigned to a second name.
    """
    drives = recordings.drives.with_columns(pl.col(DRIVE_KEY).name.prefix("real_"))
    needs_pseudonym = {
        "driver": pl.repeat(settings.pseudonyms, len(drives), eager=True),
        "drive": drives["after_file"] | settings.pseudonyms,
    }
    is_retained = ~is_forgotten(drives, settings.forgotten)
    drives = drives.with_columns(hash=_hash_drives(recordings))
    recovered = previous.history.join(
        drives.select("hash", "real_driver", "real_drive"), on="hash", maintain_order="left"
    )
    known = pl.concat([previous.key, recovered, previous.history], how="diagonal")
    for column, prefix in (("driver", "person"), ("drive", "drive")):
        names, is_renamed = drives[column], needs_pseudonym[column]
        pseudonyms = _allocate_pseudonyms(
            names.filter(is_renamed & is_retained),
            prefix,
            previous=known.select(real_name=f"real_{column}", pseudonym=column),
            reserved={*settings.forgotten.values(), *names.filter(~is_renamed)},
        )
        drives = drives.with_columns(names.replace(pseudonyms).zip_with(is_renamed, names))

    active_drives = drives.filter(pl.col("use") != "exclude")
    # A key of a released version has no history, so its pseudonyms are carried over too.
    unlisted = previous.key.join(drives, on=DRIVE_KEY, how="anti")
    unlisted = unlisted.join(previous.history, on="drive", how="anti").with_columns(hash=None)
    history = pl.concat(
        [previous.history, *map(_select_pseudonyms, (drives, unlisted))], how="vertical_relaxed"
    )
    tables = PseudonymTables(active_drives.select(KEY_COLUMNS), history.unique(maintain_order=True))
    return replace(recordings, drives=drives.select(recordings.drives.columns)), tables


def _hash_drives(recordings: Recordings) -> pl.Series:
    """Return a hash of each drive's real names, times and speeds.

    It cannot be computed without the raw samples, so guessing names does not reverse it.
    """
    samples = [recordings.table[name].to_numpy() for name in ("time_s", "speed_kmh")]
    bounds = itertools.pairwise([*recordings.drives["first"], len(recordings.table)])
    hashes = []
    for names, (start, end) in zip(recordings.drives.select(DRIVE_KEY).rows(), bounds, strict=True):
        digest = hashlib.sha256(repr(names).encode())
        for values in samples:
            digest.update(values[start:end].tobytes())
        hashes.append(digest.hexdigest()[:32])
    return pl.Series(hashes, dtype=pl.String)


def _select_pseudonyms(drives: pl.DataFrame) -> pl.DataFrame:
    """Return the history rows of `drives`, with null for a name that is not a pseudonym."""
    pseudonyms = [
        pl.when(pl.col(column).ne_missing(pl.col(f"real_{column}"))).then(column)
        for column in DRIVE_KEY
    ]
    rows = drives.select("hash", *pseudonyms)
    return rows.filter(pl.any_horizontal(pl.col(DRIVE_KEY).is_not_null()))


def _allocate_pseudonyms(
    names: pl.Series, prefix: str, previous: pl.DataFrame, reserved: set[str | None]
) -> dict[str, str]:
    """Return a pseudonym for each of `names`: its first in `previous`, or the lowest free number.

    Equal names share a pseudonym, so drives of the same name stay in the same fold.
    """
    previous = previous.filter(pl.col("pseudonym").ne_missing(pl.col("real_name")))
    owners = previous.drop_nulls().unique("pseudonym", keep="first", maintain_order=True)
    existing = dict(owners.reverse().rows())
    unavailable = {*previous["pseudonym"], *reserved}
    candidates = (f"{prefix}_{number:02}" for number in itertools.count(1))
    available = (candidate for candidate in candidates if candidate not in unavailable)
    return {
        name: existing.get(name) or next(available) for name in names.unique(maintain_order=True)
    }


def apply_pseudonyms(recordings: Recordings, settings: ReadingSettings) -> Recordings:
    """Return `recordings` with pseudonyms in `drives` and `table`, if `settings.pseudonyms`."""
    if not settings.pseudonyms:
        return recordings
    drives = assign_result_names(recordings, settings)[0].drives
    row_counts = drives["first"].append(pl.Series([len(recordings.table)])).diff().drop_nulls()
    names = drives.select(pl.col(DRIVE_KEY).repeat_by(row_counts).explode())
    return replace(recordings, table=recordings.table.with_columns(names), drives=drives)
