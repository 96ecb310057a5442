"""The entry points that read files or a data frame into the recording table."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from gencl.errors import InputError
from gencl.recordings.assembly import assemble_recordings
from gencl.recordings.column_specs import parse_header
from gencl.recordings.drives import DRIVES_FILE
from gencl.recordings.fragment import TableFragment
from gencl.recordings.header_row import (
    Header,
    check_column_keys,
    detect_header,
    open_auxiliary_sheet,
    read_headers,
)
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.raw_log import (
    SCENARIO_FILE,
    Scenario,
    is_raw_log,
    read_raw_log,
    read_scenario,
)
from gencl.recordings.recordings import Recordings
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import build_frame_sheet
from gencl.recordings.sources import (
    is_workbook,
    list_recording_files,
    list_skipped_files,
    match_path_pattern,
    strip_compression_suffix,
)
from gencl.recordings.time_series import read_time_series
from gencl.recordings.tracks.site import Site

REQUIRED_TRACK_QUANTITIES = {"vehicle", "road_position", "lane"}
TRACK_QUANTITIES = REQUIRED_TRACK_QUANTITIES | {"time", "lateral", "speed", "length"}


def read_recordings(
    paths: Sequence[Path], settings: ReadingSettings, check_settings: bool = True
) -> Recordings:
    """Read the files in `paths`, and all recording files below the directories in `paths`.

    If `check_settings` is true, a setting that matches none of these files is an error.
    """
    files, drives_file, scenario_file = classify_files(list_recording_files(paths), settings)
    if not files:
        raise InputError(f"{paths[0]}: there is no recording here.")
    # The file that a setting was for may have been deleted with a forgotten driver.
    if check_settings and not settings.forgotten:
        _check_settings_match(files, drives_file, settings)
    if site := find_site(files, settings):
        # The geometry libraries are slow to import.
        from gencl.recordings.tracks.derive import read_site

        fragment, site_map = read_site(files, _build_drive_names(files), settings, site)
        recordings = assemble_recordings([(fragment, {})], drives_file, settings)
        recordings = replace(recordings, site_map=site_map)
    else:
        scenario = read_scenario(scenario_file, settings) if scenario_file else None
        fragments = _read_fragments(files, scenario, settings)
        recordings = assemble_recordings(fragments, drives_file, settings)
    return replace(recordings, notes={**recordings.notes, **list_skipped_files(paths)})


def find_site(files: Sequence[Path], settings: ReadingSettings) -> Site | None:
    """Return `settings.site`, or the default site if the files hold only positions in lanes."""
    if settings.site:
        return settings.site
    for header in read_headers(files[0], settings):
        quantities = {spec.quantity for spec in header.resolve_specs(settings).values()}
        if REQUIRED_TRACK_QUANTITIES <= quantities <= TRACK_QUANTITIES:
            return Site()
    return None


def read_frame(frame: pl.DataFrame, settings: ReadingSettings) -> Recordings:
    """Read `frame` like a file. An optional column `use` gives the use of each drive."""
    header = detect_header(build_frame_sheet("the table", frame.lazy()), lambda _: True)
    check_column_keys("columns", settings.columns, [header])
    fragments = [(fragment, {"drive": "table"}) for fragment in read_time_series(header, settings)]
    recordings = assemble_recordings(fragments, None, settings)
    if not {*DRIVE_KEY, "use"} <= set(frame.columns):
        return recordings
    frame_uses = frame.select(*DRIVE_KEY, frame_use="use").unique(DRIVE_KEY).cast(pl.String)
    drives = recordings.drives.join(frame_uses, on=DRIVE_KEY, how="left", maintain_order="left")
    use = pl.when(pl.col("use") == "train").then(pl.coalesce("frame_use", "use")).otherwise("use")
    return replace(recordings, drives=drives.with_columns(use=use).drop("frame_use"))


def classify_files(
    files: Sequence[Path], settings: ReadingSettings
) -> tuple[list[Path], Path | None, Path | None]:
    """Split `files` into the recordings, the DRIVES_FILE and the SCENARIO_FILE."""
    drives_file = _find_auxiliary_file(files, DRIVES_FILE, settings)
    scenario_file = _find_auxiliary_file(files, SCENARIO_FILE, settings)
    recording_files = [file for file in files if file not in (drives_file, scenario_file)]
    return recording_files, drives_file, scenario_file


def iterate_sheets(
    files: Sequence[Path], settings: ReadingSettings, notes: list[str] | None = None
) -> Iterator[tuple[Path, Header, dict[str, str]]]:
    """Yield the file, the header and the default names of each sheet that holds a recording.

    The default names of the drive and, with a `path_pattern`, the driver come from the file's path.
    If a workbook has several recordings, the sheet's name is appended to the drive's.
    """
    for file, drive_name in zip(files, _build_drive_names(files), strict=True):
        names = {"drive": drive_name} | match_path_pattern(file, settings.path_pattern)
        headers = read_headers(file, settings, notes)
        for header in headers:
            suffix = f" {header.sheet.name}" if len(headers) > 1 else ""
            yield file, header, names | {"drive": names["drive"] + suffix}


def _check_settings_match(
    files: Sequence[Path], drives_file: Path | None, settings: ReadingSettings
) -> None:
    """Raise an InputError if `sheet` or a key of a column mapping matches none of the files."""
    if settings.sheet and not any(map(is_workbook, files)):
        raise InputError(f'sheet: no file is a workbook with a sheet "{settings.sheet}".')
    detected = settings.model_copy(update={"separator": None, "sheet": None})
    sources = [(file, settings) for file in files] + (
        [(drives_file, detected)] if drives_file else []
    )
    headers = (header for source in sources for header in read_headers(*source, None, True))
    check_column_keys("columns", settings.columns, headers)
    if site := settings.site:
        detected = detected.model_copy(update={"columns": site.signals_columns})
        signal_files = [file for file in files if file.name == Path(site.signals or "").name]
        headers = (read_headers(file, detected)[0] for file in signal_files)
        check_column_keys("site.signals_columns", site.signals_columns, headers)


def _read_fragments(
    files: Sequence[Path], scenario: Scenario | None, settings: ReadingSettings
) -> Iterator[tuple[TableFragment, dict[str, str]]]:
    pending_notes: list[str] = []
    for _, header, default_names in iterate_sheets(files, settings, pending_notes):
        if is_raw_log(header):
            fragments = [read_raw_log(header, scenario)]
        else:
            fragments = read_time_series(header, settings)
        for fragment in fragments:
            fragment.notes += pending_notes
            pending_notes.clear()
            yield fragment, default_names


def _find_auxiliary_file(
    files: Sequence[Path], name: str, settings: ReadingSettings
) -> Path | None:
    """Return the file called `name`, unless it is a recording that happens to have that name."""
    matches = [
        file
        for file in files
        if strip_compression_suffix(file).name.lower() == name
        and not _has_speed_column(file, settings)
    ]
    if len(matches) > 1:
        raise InputError(
            f"{matches[0]} and {matches[1]}: a study can have only one {name}. Merge them."
        )
    return matches[0] if matches else None


def _has_speed_column(file: Path, settings: ReadingSettings) -> bool:
    first_rows = open_auxiliary_sheet(file, settings).preview_rows[:5]
    specs = (parse_header(cell) for row in first_rows for cell in row)
    return any(spec is not None and spec.quantity == "speed" for spec in specs)


def _build_drive_names(files: Sequence[Path]) -> list[str]:
    """Return each file's stem or, if that is not unique, its path from the common directory."""
    stems = [strip_compression_suffix(file).stem for file in files]
    stem_counts = Counter(stems)
    root = os.path.commonpath([file.absolute().parent for file in files])
    return [
        stem if stem_counts[stem] == 1 else file.absolute().relative_to(root).as_posix()
        for file, stem in zip(files, stems, strict=True)
    ]
