"""The trajectory of one vehicle, and the geometry of its path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from gencl.driving.inputs import KMH_PER_MPS
from gencl.recordings.positions import FloatArray, interpolate_points

PATH_STEP_M = 0.25
STANDSTILL_KMH = 1  # Below this speed, changes of position are noise.
HEADING_HALF_WINDOW_M = 3
PATH_EXTENSION_M = 30
MAX_STEP_S = 2.0  # A longer step is a dropout, during which the position is unknown.
# The weight of the distance along the path in nearest-point queries. It distinguishes two passes
# through the same location.
PATH_DISTANCE_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Track:
    vehicle: str
    is_person: bool  # Whether the vehicle is learned from. Otherwise it is only traffic.
    time_s: FloatArray
    points_m: FloatArray  # Shape (steps, 2), in metres.
    speed_kmh: FloatArray
    front_offset_m: float  # From the tracked point to the front bumper.
    length_m: float
    # The file's own values, or NaN.
    lanes: FloatArray
    lead_gap_m: FloatArray
    lead_speed_kmh: FloatArray

    @cached_property
    def driven_m(self) -> FloatArray:
        """The cumulative distance at each step."""
        speed_mps = np.where(self.speed_kmh > STANDSTILL_KMH, self.speed_kmh, 0) / KMH_PER_MPS
        steps_s = np.diff(self.time_s)
        integrated_m = (speed_mps[1:] + speed_mps[:-1]) / 2 * steps_s
        # Across a dropout, the displacement is more accurate than the speeds at its ends.
        displacements_m = np.hypot(*np.diff(self.points_m.T))
        return np.r_[0, np.cumsum(np.where(steps_s > 1, displacements_m, integrated_m))]

    @cached_property
    def path(self) -> FloatArray:
        """The points, resampled every PATH_STEP_M of `driven_m`."""
        grid_m = np.arange(0, self.driven_m[-1] + PATH_STEP_M, PATH_STEP_M)
        return interpolate_points(grid_m, self.driven_m, self.points_m)

    @cached_property
    def extended_path(self) -> FloatArray:
        """The `path`, extrapolated in a straight line for PATH_EXTENSION_M past its end."""
        distances_m = np.arange(PATH_STEP_M, PATH_EXTENSION_M, PATH_STEP_M)
        offsets_m = distances_m[:, None] * self.compute_directions(self.driven_m[-1:])
        return np.vstack([self.path, self.path[-1] + offsets_m])

    @cached_property
    def _path_tree(self) -> KDTree:
        grid_m = PATH_STEP_M * np.arange(len(self.extended_path))
        return KDTree(np.column_stack([self.extended_path, PATH_DISTANCE_WEIGHT * grid_m]))

    def compute_directions(self, positions_m: FloatArray) -> FloatArray:
        """Return unit vectors of shape (len(positions_m), 2) for `positions_m` along the path.

        The vectors are zero for a vehicle that never moved.
        """
        positions_m = np.minimum(positions_m, self.driven_m[-1])
        before = self._get_path_points(positions_m - HEADING_HALF_WINDOW_M)
        after = self._get_path_points(positions_m + HEADING_HALF_WINDOW_M)
        chords = after - before
        return chords / np.maximum(np.hypot(*chords.T), 0.5)[:, None]

    def _get_path_points(self, positions_m: FloatArray) -> FloatArray:
        indices = np.rint(positions_m / PATH_STEP_M).astype(int)
        return self.path[np.clip(indices, 0, len(self.path) - 1)]

    def project_points(
        self, points: FloatArray, expected_positions_m: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the position of `points` along the path and their offset to its left, in metres.

        If the path passes a point repeatedly, the pass nearest to `expected_positions_m` is used.
        """
        queries = np.column_stack([points, PATH_DISTANCE_WEIGHT * expected_positions_m])
        _, indices = self._path_tree.query(queries)
        offsets_m = points - self.extended_path[indices]
        directions = self.compute_directions(indices * PATH_STEP_M)
        is_right = directions[:, 0] * offsets_m[:, 1] < directions[:, 1] * offsets_m[:, 0]
        return indices * PATH_STEP_M, np.where(is_right, -1, 1) * np.hypot(*offsets_m.T)

    def resample(self, start_s: float, step_s: float) -> dict[str, np.ndarray]:
        """Return the state at each tick of a scene's clock, except during dropouts."""
        first_tick, last_tick = np.rint((self.time_s[[0, -1]] - start_s) / step_s).astype(int)
        ticks = np.arange(first_tick, last_tick + 1)
        times_s = start_s + step_s * ticks
        rows = np.searchsorted(self.time_s, times_s).clip(1, len(self.time_s) - 1) - 1
        steps_s = np.diff(self.time_s)[rows]
        fractions = (times_s - self.time_s[rows]) / steps_s  # Beyond 0 to 1 at the ends.
        nearest_rows = rows + (fractions > 0.5)
        is_near_row = np.abs(self.time_s[nearest_rows] - times_s) < 0.501 * step_s
        kept = np.flatnonzero(is_near_row | (steps_s <= MAX_STEP_S))
        ticks, rows, fractions = ticks[kept], rows[kept], fractions[kept]
        states = {"driven_m": self.driven_m, "speed_kmh": self.speed_kmh}
        states["x"], states["y"] = self.points_m.T
        return {name: v[rows] + fractions * np.diff(v)[rows] for name, v in states.items()} | {
            "tick": ticks,
            "next_tick": np.append(ticks[1:], np.inf),
            "previous_tick": np.append(-np.inf, ticks[:-1]),
            "length_m": np.full(len(ticks), self.length_m),
            "centre_offset_m": np.full(len(ticks), self.front_offset_m - self.length_m / 2),
            "lane": self.lanes[nearest_rows[kept]],
        }


def concatenate_columns(tables: Sequence[Mapping[str, np.ndarray]]) -> pl.DataFrame:
    """Return the rows of all `tables` with their index as `track`, and with null for NaN."""
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    lengths = [len(next(iter(table.values()))) for table in tables]
    columns["track"] = np.repeat(np.arange(len(tables)), lengths)
    return pl.DataFrame(columns, nan_to_null=True)
