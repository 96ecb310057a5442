"""Builders of small agents, drives and expression trees for the tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import safety_oracle
from hypothesis import strategies as st

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import ABSENT, INPUTS
from gencl.driving.lights import LIGHTS
from gencl.driving.signals import SIGNALS
from gencl.exports.python import generate_python_source
from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.recordings.read import read_recordings
from gencl.recordings.settings import ReadingSettings
from gencl.rules.primitives import PRIMITIVES, STATEFUL_PRIMITIVES, ValueType
from gencl.rules.tree import FALSE, TRUE, Call, Constant, Name, round_significant

ROOT = Path(__file__).parents[1]
STATELESS_PRIMITIVES = tuple(name for name in PRIMITIVES if name not in STATEFUL_PRIMITIVES)
CAUTIOUS_CONTEXTS = {
    "road": {"do": "min(2, 0.2 * (50 - speed))"},
    "signal": {
        "parent": "road",
        "when": "light_ahead and not green"
        " and (braking_at_yellow < 3.5 or red and needed_braking < 6)",
        "do": "min(0.5, 0.3 * (light_distance - 5)) + 1.5 * reach(0, light_distance - 3)",
    },
    "bend": {
        "parent": "road",
        "when": "turn_ahead",
        "do": "0.3 * (18 + 0.4 * abs(turn_distance) - speed)",
    },
    "queue": {
        "parent": "road",
        "when": "lead_ahead",
        "do": "min(2, 0.3 * (gap - 4 - 0.3 * speed)) + 1.5 * reach(lead_speed, gap - 2)",
    },
}
# A strategy for the inputs of one step, as keyword arguments of an exported Driver.step.
STEP_INPUTS = st.fixed_dictionaries(
    {
        "speed_kmh": st.integers(0, 320).map(lambda quarters: quarters / 4),
        "light": st.sampled_from([None, *LIGHTS]),
        **{
            name: st.none() | st.integers(-80, 480).map(lambda quarters: quarters / 4 + 0.125)
            for name in list(INPUTS)[2:]
        },
    }
)


def build_agent_file(transitions="competing", own_inputs=(), response_s=None, format=1, **changes):
    """Return an agent file with CAUTIOUS_CONTEXTS, modified by `changes`.

    Each keyword of `changes` names a context. A string sets its `do`, a dict updates its keys, and
    None removes it.
    """
    contexts = {name: dict(context) for name, context in CAUTIOUS_CONTEXTS.items()}
    for name, change in changes.items():
        if change is None:
            del contexts[name]
        else:
            updates = change if isinstance(change, dict) else {"do": change}
            contexts[name] = contexts.get(name, {}) | updates
    return AgentFile(
        format=format,
        own_inputs=own_inputs,
        response_s=response_s,
        transitions=transitions,
        contexts=contexts,
        car={"acceleration": "max(-9, min(3, command))"},
    )


def build_agent(transitions="competing", **changes):
    """Return the agent of `build_agent_file`, extended with all standard signals."""
    agent = build_agent_file(transitions, **changes).build_agent()
    return replace(agent, signals={**SIGNALS, **agent.signals})


def read_files(*paths, **settings):
    return read_recordings(paths, ReadingSettings(**settings))


def observe_files(*paths, **settings):
    return extract_episodes(read_files(*paths, **settings), ObserverSettings())


def build_approach(seconds=30, hz=10, driver="Ann", drive="one"):
    """Return a recording table of an approach to a light, from 100 m at 36 km/h.

    The light turns yellow at 5 s, red at 8 s and green at 22 s. The car stops 5 m before the line
    at 14 s.
    """
    time_s = np.arange(0, seconds, 1 / hz).round(6)
    speed_mps = np.interp(time_s, [0, 5, 14, 22, 27], [10, 10, 0, 0, 10])
    position_m = np.r_[0, np.cumsum((speed_mps[1:] + speed_mps[:-1]) / 2 / hz)]
    phase_indices = np.searchsorted([5, 8, 22], time_s, "right")
    return pl.DataFrame(
        {
            "driver": driver,
            "drive": drive,
            "time_s": time_s,
            "speed_kmh": 3.6 * speed_mps,
            "light": np.array(["green", "yellow", "red", "green"])[phase_indices],
            "light_distance_m": 100 - position_m,
        }
    )


def save_csv(directory, table, name="drive.csv"):
    path = directory / name
    table.write_csv(path)
    return path


def generate_trees(value_type, scope, primitives=STATELESS_PRIMITIVES, depth=3):
    """Return a strategy for trees of `value_type` with at most `depth` levels of calls."""
    numbers = st.floats(-100, 100).map(lambda x: Constant(round_significant(round(x, 3))))
    constants = {
        ValueType.NUMBER: numbers,
        ValueType.BOOLEAN: st.sampled_from([TRUE, FALSE]),
        ValueType.DEGREE: st.sampled_from([Constant(x, ValueType.DEGREE) for x in (0, 0.25, 1)]),
    }
    names = [st.just(Name(name, value_type)) for name in scope if scope[name] == value_type]
    leaves = st.one_of(*names, constants[value_type])

    @st.composite
    def draw_call(draw):
        candidates = [name for name in primitives if PRIMITIVES[name].result_type == value_type]
        primitive = draw(st.sampled_from(candidates))
        operands = [
            draw(generate_trees(operand_type, scope, primitives, depth - 1))
            for operand_type in PRIMITIVES[primitive].operand_types
        ]
        return Call(primitive, tuple(operands))

    return st.one_of(draw_call(), draw_call(), leaves) if depth else leaves


def encode_inputs(step_inputs):
    """Convert an example of STEP_INPUTS for the engine: a colour code, and ABSENT for None."""
    light = None if step_inputs["light"] is None else LIGHTS.index(step_inputs["light"])
    return {
        name: ABSENT if value is None else value
        for name, value in (step_inputs | {"light": light}).items()
    }


def load_export(file):
    """Execute the Python export of the agent `file`, and return its global namespace."""
    namespace = {}
    exec(generate_python_source(file), namespace)
    return namespace


def build_exported_driver(file, seed=None):
    return load_export(file)["Driver"](seed)


def find_oracle_violations(file):
    """Return the independent safety test's messages, allowing for the habits of `file`'s driver."""
    envelope = file.training.envelope
    return safety_oracle.find_violations(
        load_export(file),
        max_braking_ms2=envelope.hardest_ms2,
        stop_speed_kmh=envelope.stop_speed_kmh,
    )
