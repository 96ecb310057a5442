"""Execution of agents for an external simulator that moves the vehicles itself."""

from collections.abc import Sequence

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import INPUTS, KMH_PER_MPS
from gencl.driving.lanes.decisions import LANE_INPUT_VARIABLES
from gencl.driving.lanes.inputs import LANE_INPUTS
from gencl.driving.motion import EXTRAPOLATION_INPUTS, TIME_TOLERANCE_S, build_extrapolation_program
from gencl.driving.outputs import OUTPUTS
from gencl.driving.signals import find_custom_inputs
from gencl.engine.assembly import to_int32
from gencl.engine.simd import Floats, Integers
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program
from gencl.rules.tree import Constant
from gencl.traffic.slot_allocator import SlotAllocator

OUTPUT_COLUMNS = {name: column for column, name in enumerate((*OUTPUTS, "context", "_speed_scale"))}
ACCELERATION_COLUMN = OUTPUT_COLUMNS["acceleration"]
CONTEXT_COLUMN = OUTPUT_COLUMNS["context"]
EVENT_COLUMNS = [OUTPUT_COLUMNS[name] for name, output in OUTPUTS.items() if output.kind == "event"]
SPEED_COLUMN = tuple(INPUTS).index("speed_kmh")


class Fleet:
    """A changing set of vehicles, each controlled by one of `agents`.

    The attribute `inputs` names the columns of the array that `step` takes.
    """

    def __init__(self, agents: Sequence[Agent]) -> None:
        custom_inputs = {name for agent in agents for name in find_custom_inputs(agent.signals)}
        lane_inputs = LANE_INPUTS if any(agent.decisions for agent in agents) else ()
        self.inputs = (*INPUTS, *lane_inputs, *sorted(custom_inputs))
        programs = [_build_vehicle_program(agent) for agent in agents]
        statements = [
            OUTPUTS[name].statement if name in OUTPUTS else name for name in OUTPUT_COLUMNS
        ]
        variables = [LANE_INPUT_VARIABLES.get(name, name) for name in self.inputs]
        self._controllers = SlotAllocator(programs, variables, statements)
        self._extrapolators = SlotAllocator(
            [build_extrapolation_program(self.inputs)],
            (*self.inputs, *EXTRAPOLATION_INPUTS),
            self.inputs,
        )
        self._extrapolator_ids = to_int32([])  # Indexed by vehicle id.
        self._time_to_decision_s = 0.0

    def add_vehicle(self, agent_index: int, seed: int | None = None) -> int:
        """Add a vehicle that `agents[agent_index]` controls, and return its vehicle id."""
        vehicle_id = self._controllers.allocate_vehicle(agent_index, seed)
        if vehicle_id >= len(self._extrapolator_ids):
            self._extrapolator_ids.resize(vehicle_id + 1, refcheck=False)
        self._extrapolator_ids[vehicle_id] = self._extrapolators.allocate_vehicle(0)
        return vehicle_id

    def remove_vehicle(self, vehicle_id: int) -> None:
        self._controllers.release_vehicle(vehicle_id)
        self._extrapolators.release_vehicle(int(self._extrapolator_ids[vehicle_id]))

    def reset_vehicle(self, vehicle_id: int, agent_index: int, seed: int | None = None) -> None:
        """Restore the initial state of a vehicle that was added with `agent_index`.

        Like those of a new vehicle, its outputs are 0 until the fleet's next decision.
        """
        self._controllers.initialize_vehicle(vehicle_id, agent_index, seed)
        self._extrapolators.initialize_vehicle(int(self._extrapolator_ids[vehicle_id]), 0)

    def reset_clock(self) -> None:
        """Make the next step begin with a decision."""
        self._time_to_decision_s = 0.0

    def step(self, vehicle_ids: Integers, inputs: Floats, step_s: float = STEP_S) -> Floats:
        """Return (vehicles, OUTPUT_COLUMNS) for the next `step_s` s, given (vehicles, inputs).

        All vehicles decide at the same instants, STEP_S apart, as an exported agent does. A
        decision inside the step uses extrapolated inputs, and the result is then the mean
        acceleration over the step.
        Lane inputs are held during the step, and each event is reported once.
        """
        initial_speed_kmh = inputs[:, SPEED_COLUMN]
        commanded_change_mps = np.zeros(len(vehicle_ids))
        remaining_s = step_s
        events: Floats | float = 0
        while remaining_s > TIME_TOLERANCE_S:
            if self._time_to_decision_s < TIME_TOLERANCE_S:
                self._time_to_decision_s += STEP_S
                outputs = self._controllers.run_step(vehicle_ids, inputs)
            else:
                outputs = self._controllers.get_last_outputs(vehicle_ids)
                outputs[:, EVENT_COLUMNS] = 0
            span_s = min(remaining_s, self._time_to_decision_s)
            self._time_to_decision_s -= span_s
            if span_s > step_s - TIME_TOLERANCE_S:
                return outputs
            acceleration_ms2 = outputs[:, ACCELERATION_COLUMN]
            inputs = self._extrapolate_inputs(vehicle_ids, inputs, step_s, span_s, acceleration_ms2)
            remaining_s -= span_s
            events += outputs[:, EVENT_COLUMNS]
            commanded_change_mps += span_s * acceleration_ms2
        final_speed_kmh = inputs[:, SPEED_COLUMN]
        actual_change_mps = (final_speed_kmh - initial_speed_kmh) / KMH_PER_MPS
        change_mps = np.where(final_speed_kmh > 0, actual_change_mps, commanded_change_mps)
        outputs[:, ACCELERATION_COLUMN] = change_mps / step_s
        outputs[:, EVENT_COLUMNS] = events
        return outputs

    def _extrapolate_inputs(
        self,
        vehicle_ids: Integers,
        inputs: Floats,
        step_s: float,
        span_s: float,
        acceleration_ms2: Floats,
    ) -> Floats:
        """Return `inputs` after `span_s` seconds at `acceleration_ms2`."""
        column_count = len(self.inputs) + len(EXTRAPOLATION_INPUTS)
        arguments = np.empty((len(vehicle_ids), column_count), np.float32)
        # The last three columns are EXTRAPOLATION_INPUTS.
        arguments[:, :-3] = inputs
        arguments[:, -3:-1] = (step_s, span_s)
        arguments[:, -1] = acceleration_ms2
        return self._extrapolators.run_step(self._extrapolator_ids[vehicle_ids], arguments)


def _build_vehicle_program(agent: Agent) -> Program:
    """Return the program of `agent`, with `_speed_scale` set to 1 if it does not define it."""
    program = dict(agent.build_output_program())
    program.setdefault("_speed_scale", Constant(1))
    return program
