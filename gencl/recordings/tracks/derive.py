"""Derivation of the recording table from tracks: the leads, lights and turns ahead of a driver."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from gencl.driving.inputs import EVERYONE, LOOKBEHIND_M
from gencl.driving.lights import RED
from gencl.driving.motion import find_line_crossings
from gencl.errors import InputError
from gencl.recordings.fragment import TableFragment
from gencl.recordings.lights import decode_colours
from gencl.recordings.paths import compute_landmark_distances, find_turn_positions_m
from gencl.recordings.positions import (
    FloatArray,
    compute_speed_kmh,
    interpolate_held_fixes,
    project_to_metres,
)
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN
from gencl.recordings.tracks.layouts import read_track_table
from gencl.recordings.tracks.neighbours import find_neighbours
from gencl.recordings.tracks.signal_states import SignalHistory, read_signal_states
from gencl.recordings.tracks.site import Site
from gencl.recordings.tracks.stop_lines import (
    JUNCTION_LENGTH_M,
    STOP_SIGN,
    Crossing,
    Projection,
    StopLine,
    find_crossings,
    impute_movement,
    read_stop_lines,
)
from gencl.recordings.tracks.track import Track, concatenate_columns

APPROACH_LENGTH_M = 100
TRACK_TIMEOUT_S = 30  # In a long table, a vehicle starts a new track after a longer dropout.


@dataclass(frozen=True)
class SiteMap:
    """The data for a plot of the site. It contains positions, so it is never stored in a result."""

    tracks: Sequence[Track]
    lines: Sequence[StopLine]
    crossing_counts: Counter[str]  # The number of crossings, by line name.
    red_crossing_counts: Counter[str]  # The number of crossings on red, by line name.


def read_site(
    files: Sequence[Path], file_names: Sequence[str], settings: ReadingSettings, site: Site
) -> tuple[TableFragment, SiteMap]:
    """Read the tracks, stop lines and signal states in `files`, and derive the drives.

    `file_names` has a unique name for each file.
    """
    lines_file = _find_site_file(files, site.stop_lines)
    signals_file = _find_site_file(files, site.signals)
    if signals_file and not lines_file:
        raise InputError("site: signals requires stop_lines, which gives each signal's position.")
    names_by_file = dict(zip(files, file_names, strict=True))
    track_files = [file for file in files if file not in (lines_file, signals_file)]
    if not track_files:
        raise InputError(f"{lines_file}: the study has this file of stop lines, but no tracks.")

    others = f" and {len(track_files) - 1} more" if len(track_files) > 1 else ""
    fragment = TableFragment(f"{track_files[0]}{others}", pl.DataFrame())
    dropped, notes = fragment.dropped, fragment.notes
    table, project = _project_table(
        read_track_table(
            {file: names_by_file[file] for file in track_files}, settings, site, fragment
        )
    )
    lines = read_stop_lines(lines_file, project, settings) if lines_file else []
    signals = read_signal_states(signals_file, settings, site) if signals_file else {}
    line_signals = {signal for line in lines for signal in line.signals.values()}
    unknown_signals = line_signals - {*signals, STOP_SIGN}
    if unknown_signals:
        raise InputError(
            f"{lines_file}: signal {min(unknown_signals)} is not in "
            f"{signals_file or 'any site.signals'}. For a stop sign, write {STOP_SIGN}."
        )

    scenes = {
        rows["scene"][0]: list(_build_tracks(rows, site)) for rows in table.partition_by("scene")
    }
    tracks = [track for scene_tracks in scenes.values() for track in scene_tracks]
    track_row_count = sum(len(track.time_s) for track in tracks)
    dropped["rows of vehicles that were seen only once"] += len(table) - track_row_count
    site_map = SiteMap(tracks, lines, crossing_counts=Counter(), red_crossing_counts=Counter())
    drives = list(_derive_drives(scenes, site, signals, site_map, dropped))
    drive_count = sum(table["track"].n_unique() for table in drives)
    if not drive_count:
        condition = " across a stop line, with its left end on the left" if lines else ""
        raise InputError(f"{track_files[0]}: no vehicle selected for learning moves{condition}.")

    notes.append(f"{drive_count} of {len(tracks)} tracks are learned from")
    if len(scenes) > 1:
        notes.append(f"the tracks form {len(scenes)} scenes, whose vehicles do not see each other")
    for line in lines:
        notes.append(
            f"{site_map.red_crossing_counts[line.name]} of "
            f"{site_map.crossing_counts[line.name]} vehicles "
            f"cross line {line.name} on red"
        )
    fragment.table = pl.concat(drives, how="diagonal").drop("track").with_row_index(LINE_COLUMN)
    fragment.is_named_after_file = bool(site.people) or len(scenes) > 1 or site.vehicles == "file"
    return fragment, site_map


def _find_site_file(files: Sequence[Path], name: str | None) -> Path | None:
    if not name:
        return None
    matches = [file for file in files if file.name == Path(name).name]
    if len(matches) != 1:
        raise InputError(
            f"site: exactly one of the study's files must be named {name}, but {len(matches)} are."
        )
    return matches[0]


def _project_table(table: pl.DataFrame) -> tuple[pl.DataFrame, Projection]:
    """Return `table` with x and y in metres, and the projection that was applied."""
    if "longitude" not in table.columns:
        return table, lambda x, y: (x, y)
    centre = table.select(pl.col("longitude", "latitude").median()).row(0)
    project = partial(project_to_metres, centre=centre)
    x_m, y_m = project(table["longitude"].to_numpy(), table["latitude"].to_numpy())
    return table.with_columns(x=x_m, y=y_m), project


def _build_tracks(scene: pl.DataFrame, site: Site) -> Iterator[Track]:
    """Yield the tracks with at least two rows in `scene`, which is sorted by vehicle and time."""
    is_track_start = pl.col("vehicle") != pl.col("vehicle").shift()
    if site.vehicles == "column":
        is_track_start |= pl.col("time").diff() > TRACK_TIMEOUT_S
    scene = scene.with_columns(track=is_track_start.fill_null(True).cum_sum().cast(int))
    time_s = scene["time"].to_numpy()
    track_indices = scene["track"].to_numpy()
    points_m = interpolate_held_fixes(time_s, scene.select("x", "y").to_numpy(), track_indices)
    derived_kmh = pl.Series(compute_speed_kmh(time_s, points_m, track_indices))
    speed_kmh = scene["speed"].fill_null(derived_kmh)
    _check_speeds(speed_kmh, derived_kmh, scene["scene"][0])
    scene = scene.with_columns(
        x=points_m[:, 0], y=points_m[:, 1], speed=speed_kmh, lane=scene["lane"].cast(float)
    )
    for rows in scene.filter(pl.len().over("track") > 1).partition_by("track"):
        length_m = float(np.median(rows["length"]))
        yield Track(
            vehicle=rows["vehicle"][0],
            is_person=rows["person"][0],
            time_s=rows["time"].to_numpy(),
            points_m=rows.select("x", "y").to_numpy(),
            speed_kmh=rows["speed"].to_numpy(),
            front_offset_m=0 if rows["is_front"][0] else length_m / 2,
            length_m=length_m,
            lanes=rows["lane"].to_numpy(),
            lead_gap_m=rows["lead_gap"].to_numpy(),
            lead_speed_kmh=rows["lead_speed"].to_numpy(),
        )


def _check_speeds(speed_kmh: pl.Series, derived_kmh: pl.Series, scene_name: str) -> None:
    """Check that `speed_kmh` agrees with `derived_kmh`, which comes from the positions."""
    is_moving = (derived_kmh.fill_nan(0) > 10) | (speed_kmh.fill_nan(0) > 10)
    if not is_moving.any():
        return
    ratio = float(np.nanmedian((speed_kmh / derived_kmh).filter(is_moving)))
    if not 0.75 < ratio < 1.3:
        raise InputError(
            f"{scene_name}: the speeds are {ratio:.3g} times those derived from the positions. "
            "Check the units, and whether the positions are a longitude and a latitude."
        )


def _derive_drives(
    scenes: Mapping[str, Sequence[Track]],
    site: Site,
    signals: Mapping[str, SignalHistory],
    site_map: SiteMap,
    dropped: Counter[str],
) -> Iterator[pl.DataFrame]:
    """Yield the table of the people's drives in each scene; update `site_map` and `dropped`."""
    crossings_by_track = {
        track: list(find_crossings(track, site_map.lines)) if site_map.lines else []
        for track in site_map.tracks
        if track.is_person
    }
    all_crossings = [crossing for group in crossings_by_track.values() for crossing in group]
    for scene_name, tracks in scenes.items():
        people = [track for track in tracks if track.is_person]
        dropped["rows of other traffic"] += sum(len(t.time_s) for t in tracks if not t.is_person)
        if not people:
            continue
        drives = []
        for track in people:
            crossings = [impute_movement(c, all_crossings) for c in crossings_by_track[track]]
            crossings.sort(key=lambda crossing: crossing.position_m)
            drives.append(_derive_columns(track, crossings, signals, site_map))
        table = concatenate_columns(drives).hstack(find_neighbours(tracks, site))
        vehicle = pl.lit(pl.Series([track.vehicle for track in people]).gather(table["track"]))
        drive = vehicle if len(scenes) == 1 else f"{scene_name} " + vehicle
        table = table.with_columns(
            decode_colours(pl.col("light")),
            driver=vehicle if site.people else pl.lit(EVERYONE),
            drive=pl.lit(scene_name) if site.people else drive,
            lead_gap_m=pl.coalesce("recorded_gap_m", "lead_gap_m"),
            lead_speed_kmh=pl.coalesce("recorded_lead_kmh", "lead_speed_kmh"),
        )
        filters = {}
        if site_map.lines and not site.people:
            line_m = pl.coalesce("light_distance_m", "stop_distance_m", np.inf)
            is_near = line_m.is_between(-LOOKBEHIND_M, APPROACH_LENGTH_M, "left")
            filters["rows away from the stop lines"] = is_near
        is_known = ~pl.col("is_lead_unknown") | pl.col("recorded_gap_m").is_not_null()
        filters["rows in which the lead was not recorded"] = is_known
        for cause, is_kept in filters.items():
            row_count = len(table)
            table = table.filter(is_kept)
            dropped[cause] += row_count - len(table)
        yield table


def _derive_columns(
    track: Track,
    crossings: Sequence[Crossing],
    signals: Mapping[str, SignalHistory],
    site_map: SiteMap,
) -> dict[str, FloatArray]:
    """Return the columns that `track` gives alone. Its `crossings` are sorted by position."""
    front_position_m = track.driven_m + track.front_offset_m
    crossing_indices, line_distance_m = compute_landmark_distances(
        front_position_m, np.array([crossing.position_m for crossing in crossings])
    )
    colours = np.full(len(track.time_s), np.nan)
    is_stop_sign = np.zeros(len(track.time_s), bool)
    for index, crossing in enumerate(crossings):
        is_current = crossing_indices == index
        if crossing.signal == STOP_SIGN:
            is_stop_sign |= is_current
        elif crossing.signal:
            colours[is_current] = signals[crossing.signal].get_colours(track.time_s[is_current])
        if front_position_m[-1] > crossing.position_m:
            site_map.crossing_counts[crossing.line.name] += 1
        if find_line_crossings(line_distance_m, is_current & (colours == RED)).any():
            site_map.red_crossing_counts[crossing.line.name] += 1
    turn_positions_m = _locate_turns_m(track, crossings)
    return {
        "time_s": track.time_s,
        "speed_kmh": track.speed_kmh,
        "light": colours,
        "light_distance_m": np.where(is_stop_sign, np.nan, line_distance_m),
        "stop_distance_m": np.where(is_stop_sign, line_distance_m, np.nan),
        "turn_distance_m": compute_landmark_distances(front_position_m, turn_positions_m)[1],
        "recorded_gap_m": track.lead_gap_m,
        "recorded_lead_kmh": track.lead_speed_kmh,
    }


def _locate_turns_m(track: Track, crossings: Sequence[Crossing]) -> FloatArray:
    """Return the sorted positions of the turns. A turn at a stop line has the line's position."""
    heading_deg = np.degrees(np.angle(track.compute_directions(track.driven_m) @ [1, 1j]))
    road_turns_m = [
        position_m
        for position_m in find_turn_positions_m(heading_deg, track.driven_m)
        if all(abs(position_m - crossing.position_m) > JUNCTION_LENGTH_M for crossing in crossings)
    ]
    junction_turns_m = [
        crossing.position_m for crossing in crossings if crossing.movement != "straight"
    ]
    return np.sort([*road_turns_m, *junction_turns_m])
