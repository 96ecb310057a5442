"""`gencl.Driver`: a fleet behind the `step` of the Python export, for scalars or arrays."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gencl.driving.agent_file import AgentFile
from gencl.driving.agent_source import AgentSource
from gencl.driving.inputs import ABSENT
from gencl.driving.lanes.inputs import LANE_INPUTS
from gencl.driving.lights import LIGHTS
from gencl.driving.motion import TIME_STEP_RANGE_S, TIME_TOLERANCE_S
from gencl.driving.outputs import OUTPUTS
from gencl.driving.signals import get_custom_name
from gencl.engine.assembly import to_int32
from gencl.engine.simd import Floats
from gencl.rules.primitives import STEP_S
from gencl.traffic.fleet import (
    CONTEXT_COLUMN,
    OUTPUT_COLUMNS,
    SPEED_COLUMN,
    Fleet,
)

Seeds = int | Sequence[int | None] | np.ndarray | None
Values = ArrayLike | Sequence[float | str | None] | None
LIGHT_CODES = {None: math.nan} | {name: float(code) for code, name in enumerate(LIGHTS)}


class Driver:
    """Controls one vehicle with scalars, or many with arrays that have one element per vehicle.

    `agent` (an object or a path) and `seed` are each one value or a sequence with one per vehicle.
    With one seed, vehicle i has `seed + i`. If neither is a sequence, the first step sets the
    vehicle count.
    """

    def __init__(self, agent: AgentSource | Sequence[AgentSource], seed: Seeds = None) -> None:
        self._has_one_agent = isinstance(agent, AgentSource)
        # A mapping is not iterated, because its keys would be taken for paths.
        sources: Any = [agent] if isinstance(agent, AgentSource | Mapping) else agent
        load_once = cache(AgentFile.load)
        files = [load_once(Path(s)) if isinstance(s, str | Path) else s for s in sources]
        if not files or not all(isinstance(file, AgentFile) for file in files):
            raise TypeError(
                "agent must be an agent or a non-empty list of agents, as objects or paths"
            )
        # An agent that controls several vehicles is encoded once.
        files_by_id = {id(file): file for file in files}
        indices_by_id = {file_id: index for index, file_id in enumerate(files_by_id)}
        self._agent_indices = to_int32([indices_by_id[id(file)] for file in files])
        self._agents = [file.build_agent() for file in files_by_id.values()]
        context_names = [built_agent.context_names for built_agent in self._agents]
        self._context_names = np.concatenate(context_names).astype(object)
        self._context_offsets = np.cumsum([0, *map(len, context_names)])
        self._first_seed: int | None = None
        self._has_seed_list = False
        self._allocate_vehicles(() if self._has_one_agent else (len(files),))
        # A custom signal may have the name of a standard input. An unused input has no column.
        self._columns_by_name: dict[str, list[int]] = {}
        for column, name in enumerate(self._fleet.inputs):
            self._columns_by_name.setdefault(get_custom_name(name), []).append(column)
        custom_inputs = [name for file in files_by_id.values() for name in file.own_inputs]
        for name in (*custom_inputs, *LANE_INPUTS):
            self._columns_by_name.setdefault(get_custom_name(name), [])
        self.reset(seed=seed)

    @property
    def context(self) -> Any:
        """The name of the context that was active in the last step, or an array of them."""
        codes = self._outputs[:, CONTEXT_COLUMN].astype(int)
        names = self._context_names[self._context_offsets[self._agent_indices] + codes]
        return names if self._shape else names[0]

    @property
    def left_change_rate_per_s(self) -> Any:
        """The hazard rate of a lane change to the left after the last step, or an array of them."""
        return self._get_output("left_change_rate_per_s")

    @property
    def right_change_rate_per_s(self) -> Any:
        """Like `left_change_rate_per_s`, to the right."""
        return self._get_output("right_change_rate_per_s")

    @property
    def lane_change(self) -> Any:
        """The decision of the last step: 1 for left, -1 for right or 0, or an array of them."""
        return self._get_output("lane_change")

    def step(
        self, speed_kmh: ArrayLike, light: Values = None, dt: float = STEP_S, **inputs: Values
    ) -> Any:
        """Return the acceleration in m/s² for the next `dt` s: a float, or a new array.

        A scalar input applies to every vehicle. None and NaN mean that an input is absent.
        """
        min_dt, max_dt = TIME_STEP_RANGE_S
        if not min_dt - TIME_TOLERANCE_S < dt < max_dt + TIME_TOLERANCE_S:
            raise ValueError(f"dt must be from {min_dt} to {max_dt} s, not {dt}")
        shape, table = self._build_input_table({"speed_kmh": speed_kmh, "light": light, **inputs})
        if shape != self._shape:
            self._allocate_vehicles(shape)
        self._is_resizable = False
        self._outputs = self._fleet.step(self._vehicle_ids, table, float(dt))
        return self._get_output("acceleration")

    def reset(self, vehicles: ArrayLike | None = None, *, seed: Seeds = None) -> None:
        """Restore the initial state of all vehicles, or of `vehicles`: a mask or indices.

        `seed` is one integer, which gives vehicle i `seed + i`, or a sequence with one element per
        selected vehicle. Without it, each vehicle keeps its seed and so repeats its noise.
        """
        seeds = None if seed is None else _parse_seeds(seed)
        if vehicles is None:
            if isinstance(seeds, int):
                self._first_seed, self._has_seed_list = seeds, False
            elif seeds is not None:
                self._has_seed_list = True
                if self._has_one_agent and self._shape != (len(seeds),):
                    self._allocate_vehicles((len(seeds),))
            self._is_resizable = self._has_one_agent and not self._has_seed_list
        indices = _select_indices(vehicles, len(self._seeds))
        if seeds is None:
            seeds = [self._seeds[index] for index in indices]
        elif isinstance(seeds, int):
            seeds = [seeds + index for index in indices]
        elif len(seeds) != len(indices):
            raise ValueError(f"seed has {len(seeds)} elements for {len(indices)} vehicles")
        for index, vehicle_seed in zip(indices, seeds, strict=True):
            self._seeds[index] = vehicle_seed
            vehicle_id, agent_index = int(self._vehicle_ids[index]), int(self._agent_indices[index])
            self._fleet.reset_vehicle(vehicle_id, agent_index, vehicle_seed)
        self._outputs[indices] = 0
        if len(set(indices)) == len(self._seeds):
            self._fleet.reset_clock()

    def _get_output(self, name: str) -> Any:
        """Return the last value of the output `name`, as a Python number or a new array."""
        number_type = int if OUTPUTS[name].kind == "event" else float
        values = self._outputs[:, OUTPUT_COLUMNS[name]]
        return values.astype(number_type) if self._shape else number_type(values[0])

    def _allocate_vehicles(self, shape: tuple[int, ...]) -> None:
        """Replace the fleet by one for inputs of `shape`, which is () for scalars."""
        vehicle_count = math.prod(shape)
        self._shape = shape
        self._fleet = Fleet(self._agents)
        if self._has_one_agent:
            self._agent_indices = np.zeros(vehicle_count, np.int32)
        self._seeds = [
            None if self._first_seed is None else self._first_seed + index
            for index in range(vehicle_count)
        ]
        self._vehicle_ids = to_int32(
            list(map(self._fleet.add_vehicle, self._agent_indices.tolist(), self._seeds))
        )
        self._outputs = np.zeros((vehicle_count, len(OUTPUT_COLUMNS)), np.float32)

    def _build_input_table(self, inputs: dict[str, Values]) -> tuple[tuple[int, ...], Floats]:
        """Validate `inputs`, and return the shape of the step and (vehicles, fleet inputs)."""
        if unknown := inputs.keys() - self._columns_by_name.keys():
            raise TypeError(f"step() takes {', '.join(self._columns_by_name)}, not {min(unknown)}")
        arrays = {name: _encode_input(name, values) for name, values in inputs.items()}
        shape = self._shape
        if self._is_resizable:
            shape = next((array.shape for array in arrays.values() if array.ndim), shape)
        table = np.full((math.prod(shape), len(self._fleet.inputs)), ABSENT, np.float32)
        for name, array in arrays.items():
            if array.ndim and array.shape != shape:
                raise ValueError(
                    f"{name} has {len(array)} elements, but the vehicle count is {len(table)}"
                    + ("" if shape else ": call reset() to change from scalars to arrays")
                )
            for column in self._columns_by_name[name]:
                table[:, column] = array
        is_absent = ~np.isfinite(table)
        if np.count_nonzero(is_absent[:, SPEED_COLUMN]):
            index = is_absent[:, SPEED_COLUMN].argmax()
            name = f"speed_kmh[{index}]" if shape else "speed_kmh"
            raise ValueError(f"{name} must be a finite number, not {table[index, SPEED_COLUMN]}")
        table[is_absent] = ABSENT
        return shape, table


def _encode_input(name: str, values: Any) -> Floats:
    """Return the input `name` as an array of 0 or 1 dimensions, in which None is NaN."""
    if name == "light":
        values = _encode_lights(values)
    try:
        array = np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a number, None or an array of those: {error}") from None
    if array.ndim > 1:
        raise ValueError(f"{name} must be a scalar or one-dimensional, not of shape {array.shape}")
    return array


def _encode_lights(lights: Any) -> float | np.ndarray:
    """Return the colour code of each element of `lights`, and NaN for None or NaN."""
    if lights is None or isinstance(lights, str):
        return _encode_light(lights)
    names = np.asarray(lights, object)
    return np.fromiter(map(_encode_light, names.flat), np.float32).reshape(names.shape)


def _encode_light(light: Any) -> float:
    if light in LIGHT_CODES:
        return LIGHT_CODES[light]
    if isinstance(light, float) and math.isnan(light):  # A missing string in pandas.
        return light
    raise ValueError(f"light must be {', '.join(LIGHTS)} or None, not {light!r}")


def _parse_seeds(seed: Any) -> int | list[int | None]:
    """Return `seed` as Python integers, whose products do not overflow."""
    if np.ndim(seed) == 1:
        return [None if element is None else _parse_seed(element) for element in seed]
    return _parse_seed(seed)


def _parse_seed(seed: Any) -> int:
    if not (isinstance(seed, int | float | np.integer | np.floating) and seed % 1 == 0):
        raise ValueError(f"seed must be an integer or a sequence of integers, not {seed!r}")
    return int(seed)


def _select_indices(vehicles: ArrayLike | None, vehicle_count: int) -> list[int]:
    """Return the non-negative indices that `vehicles` selects. None selects all."""
    if vehicles is None:
        return list(range(vehicle_count))
    selection = np.atleast_1d(vehicles)
    try:
        return np.arange(vehicle_count)[selection].ravel().tolist() if selection.size else []
    except IndexError as error:
        raise ValueError(
            f"vehicles must be a mask or indices for a vehicle count of {vehicle_count}: {error}"
        ) from None
