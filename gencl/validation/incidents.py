"""The list of incidents, which every evaluation that drives an agent adds to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from gencl.driving.inputs import is_distance
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import STEP_S
from gencl.traffic.simulator import Trip
from gencl.training.replay import Replay
from gencl.validation.events import (
    MIN_STALL_S,
    STOP_THRESHOLD_KMH,
    TRAJECTORY_COLUMNS,
    Trajectory,
    find_events,
)

# Each source's description and the id of its section in the report, in the order of listing.
SOURCES = {
    "held_out": ("held-out replays", "held-out"),
    "stretches": ("held-out stretches of following", "stretches"),
    "new_route": ("the held-out route", "new_route"),
    "long_run": ("the long run", "long-run"),
    "endurance": ("the endurance run", "long-run"),
    "safety_test": ("the safety test", ""),
    "training": ("training replays", "training"),
    "training_route": ("the training route", "training_route"),
    "seeded": ("held-out replays with noise", "held-out"),
    "other_episodes": ("replays of other drivers' episodes", "individuality"),
    "other_routes": ("other drivers' routes", "individuality"),
    "traits": ("the measurement of traits", "traits"),
    "yellow": ("the simulated approaches to a yellow light", ""),
    "card": ("the card's simulated traffic", "card"),
    "population": ("replays of held-out traffic", "population"),
}
MAX_LISTED_EPISODES = 5  # For each driver, source and kind. Further ones are only counted.


@dataclass(frozen=True)
class Incident:
    """`count` events of one kind. It holds no drive name, since metrics.json must have none."""

    source: str  # A key of SOURCES.
    driver: str | None  # None for agents that were sampled from the population.
    kind: str  # A key of the result of `find_events`, or "counterexample".
    count: int = 1
    episode: int | None = None  # The `first` row of the replayed episode.
    time_s: float | None = None  # Of the first event, on the clock of its drive or simulation.
    message: str | None = None
    route_yaml: str | None = None  # A route file that reproduces it.


@dataclass(frozen=True)
class IncidentLog:
    """Appends the incidents of `driver` in `source` to `incidents`, which bound copies share."""

    incidents: list[Incident] | None = field(default_factory=list)  # None skips the detection.
    turn_bounds_kmh: Mapping[str | None, float | None] = field(default_factory=dict)  # By driver.
    source: str = ""
    driver: str | None = None

    def bind(self, source: str, driver: str | None) -> "IncidentLog":
        return replace(self, source=source, driver=driver)

    def add(self, kind: str, **fields: Any) -> None:
        """Append an Incident of `kind` with the optional `fields`."""
        if self.incidents is not None:
            self.incidents.append(Incident(self.source, self.driver, kind, **fields))

    def find_events(self, trajectory: Trajectory, **options: float) -> dict[str, np.ndarray]:
        """Return the events of `trajectory`, under the turn bound of `driver`."""
        return find_events(trajectory, self.turn_bounds_kmh.get(self.driver), **options)

    def add_events(self, steps_by_kind: Mapping[str, np.ndarray]) -> None:
        for kind, steps in steps_by_kind.items():
            if len(steps):
                self.add(kind, count=len(steps), time_s=round(float(steps[0]) * STEP_S, 1))

    def add_trip(self, trip: Trip) -> None:
        if self.incidents is not None:
            self.add_events(self.find_events(trip.columns))

    def add_rollouts(self, **columns: Sequence[np.ndarray]) -> None:
        """Add the events in some of the TRAJECTORY_COLUMNS, each with one array per rollout."""
        if self.incidents is None:
            return
        joined = {name: _join_rollouts(arrays) for name, arrays in columns.items()}
        absent = dict.fromkeys(TRAJECTORY_COLUMNS, np.full(len(joined["speed_kmh"]), np.nan))
        for kind, steps in self.find_events(absent | joined).items():
            if len(steps):
                self.add(kind, count=len(steps))

    def add_replays(self, episodes: Episodes, replays: Sequence[Replay]) -> None:
        """Add the first event of each kind in each episode, unless the person had one there too."""
        if self.incidents is None or not replays:
            return
        step_counts = episodes.index["steps"].to_numpy()
        ends = np.cumsum(step_counts)
        starts = ends - step_counts + np.arange(len(ends))  # After the separators are inserted.
        recorded = {
            name: np.insert(episodes.get_values(name), ends, np.nan) for name in TRAJECTORY_COLUMNS
        }
        lag_m = _join_rollouts([replay.lag_m for replay in replays])
        simulated = {name: recorded[name] + lag_m for name in filter(is_distance, recorded)}
        simulated["speed_kmh"] = _join_rollouts([replay.speed_kmh for replay in replays])

        # The person's choice at the same light is the reference, so red has no grace period.
        events = self.find_events(recorded | simulated, red_grace_s=0)
        if not any(map(len, events.values())):
            return
        person_events = self.find_events(recorded, red_grace_s=0)
        events["stall"] = _remove_shared_stalls(events["stall"], recorded["speed_kmh"])
        for kind, steps in events.items():
            excused = set(np.searchsorted(starts, person_events[kind], "right") - 1)
            indices = np.searchsorted(starts, steps, "right") - 1
            for index, first_event in zip(*np.unique(indices, return_index=True), strict=True):
                if index not in excused:
                    labels = episodes.index.row(int(index), named=True)
                    time_s = labels["start_s"] + STEP_S * float(steps[first_event] - starts[index])
                    self.add(kind, episode=labels["first"], time_s=round(time_s, 1))


NO_LOG = IncidentLog(None)


def _join_rollouts(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return `arrays` concatenated, with a NaN after each."""
    ends = np.cumsum([len(values) for values in arrays])
    return np.insert(np.concatenate(arrays).astype(np.float32), ends, np.nan)


def _remove_shared_stalls(steps: np.ndarray, recorded_speed_kmh: np.ndarray) -> np.ndarray:
    """Return the stalls in `steps` during which the person stood for under half of the time."""
    windows = steps[:, None] - np.arange(round(MIN_STALL_S / STEP_S))
    return steps[(recorded_speed_kmh[windows] < STOP_THRESHOLD_KMH).mean(axis=1) < 0.5]


def serialize_incidents(incidents: Iterable[Incident]) -> list[dict[str, Any]]:
    """Return `incidents` for metrics.json, in an order that does not depend on threads.

    Those of one source, kind and driver are merged, except for the ones with a message and those
    of the first MAX_LISTED_EPISODES episodes. The total count is preserved.
    """

    def get_group_key(incident: Incident) -> tuple[int, str, str]:
        return list(SOURCES).index(incident.source), incident.kind, incident.driver or ""

    def get_sort_key(incident: Incident) -> tuple[Any, ...]:
        return get_group_key(incident), incident.episode or 0, incident.time_s or 0, repr(incident)

    merged: list[Incident] = []
    for _, group in groupby(sorted(incidents, key=get_sort_key), get_group_key):
        listed: dict[tuple[int | None, str | None, str | None], Incident] = {}
        for incident in group:
            key = (incident.episode, incident.message, incident.route_yaml)
            is_full = key not in listed and len(listed) >= MAX_LISTED_EPISODES
            if is_full and incident.episode is not None:
                incident, key = replace(incident, episode=None, time_s=None), (None, None, None)
            if key in listed:
                incident = replace(listed[key], count=listed[key].count + incident.count)
            listed[key] = incident
        merged.extend(listed.values())
    return [
        {name: value for name, value in asdict(incident).items() if value is not None}
        | {"driver": incident.driver}
        for incident in merged
    ]
