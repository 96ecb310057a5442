"""Identifies the runs of one study directory in an external store, which others may share."""

import uuid
from pathlib import Path

from gencl.files import write_text
from gencl.pipeline.store import Store
from gencl.settings import Settings

OWNER_TAG = "gencl.owner"


class StoreRecord(Settings):
    """The local record that a study has logged to an external store."""

    location: str  # the URI, without credentials
    directory: str  # the study directory that wrote the record
    owner_id: str  # random; the value of OWNER_TAG
    on_disk_key: str = ""  # the key of the parent run that the store marks as on disk


def read_record(path: Path) -> StoreRecord | None:
    return StoreRecord.model_validate_json(path.read_bytes()) if path.exists() else None


def find_owner_id(path: Path) -> str | None:
    """Return the ID in the record at `path`, unless this directory is a copy of its owner.

    A moved directory keeps its runs. A copy differs from it in that the original still exists.
    """
    record = read_record(path)
    if record is None:
        return None
    original_path = Path(record.directory, path)
    is_copy = read_record(original_path) and not original_path.samefile(path)
    return None if is_copy else record.owner_id


def write_record(store: Store, study: str, on_disk_key: str | None = None) -> str:
    """Record that `study` logs to `store`, and return its owner ID."""
    path = store.get_record_path(study)
    owner_id, previous = find_owner_id(path), read_record(path)
    if on_disk_key is None:
        on_disk_key = previous.on_disk_key if previous and owner_id else ""
    record = StoreRecord(
        location=str(store),
        directory=str(Path.cwd()),
        owner_id=owner_id or uuid.uuid4().hex,
        on_disk_key=on_disk_key,
    )
    write_text(path, record.model_dump_json())
    return record.owner_id
