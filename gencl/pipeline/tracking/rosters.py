"""A roster is a local file with hashes of the drivers that a run was learned from.

Each run's ROSTER_TAG names its roster, so the runs of a driver who leaves can be found.
"""

from collections.abc import Iterable
from pathlib import Path

from gencl.files import hash_json, write_text
from gencl.pipeline.store import ARTIFACTS, Store, hash_roster_entry

ROSTER_TAG = "gencl.roster"


def get_roster_directory(store: Store, study: str, experiment_id: str) -> Path:
    if store.is_external:
        return store.get_record_path(study).with_name("rosters")
    return ARTIFACTS / experiment_id / "rosters"


def write_roster(directory: Path, drivers: Iterable[str]) -> Path:
    entries = sorted(set(map(hash_roster_entry, drivers)))
    path = directory / hash_json(entries)
    write_text(path, "\n".join(entries))
    return path


def find_outdated_rosters(current: Path) -> list[Path]:
    """Return the rosters beside `current` that have an entry which it lacks."""
    entries = set(current.read_text().split())
    return [p for p in current.parent.glob("[!.]*") if set(p.read_text().split()) - entries]


def invalidate_rosters(directory: Path) -> None:
    """Remove all entries, such that the next upload to the rosters' store erases their runs."""
    for path in directory.glob("[!.]*"):
        write_text(path, "invalid")
