"""The classical driver models that serve as baselines.

IDM is the Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000), extended with a
stop-or-go decision at yellow, a wait at stop signs, and a desired speed that depends on the speed
limit and on turns. The linear law (Helly, 1959) differs from it only in the car-following term.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gencl.driving.agent import Agent
from gencl.driving.car import CAR_SCOPE
from gencl.driving.noise import NOISE_STATES, Noise
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.program import parse_program
from gencl.rules.tree import Constant, Name, build_call

MODEL_TITLES = {"idm": "IDM", "linear": "Linear law"}
# The bounds of the fitted parameters, in SI units, grouped by the input that they apply to.
# `push` and `comfort` are IDM's maximum acceleration a and comfortable deceleration b.
PARAMETER_BOUNDS: dict[str, dict[str, tuple[float, float]]] = {
    "speed_kmh": {"free_speed": (5, 60), "push": (0.2, 4), "comfort": (0.5, 12), "headway": (0, 4)},
    "light": {"line_gap": (0, 15), "hardest_at_yellow": (0.5, 8)},
    "turn_distance_m": {"turn_speed": (2, 15), "turn_braking": (0.02, 3)},
    "lead_gap_m": {"lead_gap": (0, 30)},
    "speed_limit_kmh": {"of_limit": (0.5, 1.8)},
    "stop_distance_m": {"stop_gap": (0, 10), "stop_speed": (0.2, 8), "stop_wait": (0, 8)},
}
LINEAR_PARAMETER_BOUNDS = {"speed_gain": (0, 1.5), "gap_gain": (0, 0.3)}
# Statements common to both models. `wish` is the desired speed in m/s, and each `by_` term of IDM
# is the ratio of the desired gap to the actual gap.
SHARED_STATEMENTS = {
    "v": "speed_kmh / 3.6",
    "closing": "v - lead_speed_kmh / 3.6",
    "line": "max(light_distance_m, 0.1)",
    "turning": "turn_distance_m > -20 and turn_distance_m < 1000",
    "for_turn": "sqrt(turn_speed ** 2 + 2 * turn_braking * max(turn_distance_m, 0))",
    "cruise": "of_limit * speed_limit_kmh / 3.6 if speed_limit_kmh < 1000 else free_speed",
    "wish": "min(cruise, for_turn) if turning else cruise",
    # The decision is 1 to go, -1 to stop and 0 while undecided. It is reset for each light.
    "at_yellow": "1 if v * v / (2 * line) > hardest_at_yellow else -1",
    "choice": "0 if light == 0 or line > last_line + 5 else going",
    "going": "at_yellow if light == 1 and choice == 0 else choice",
    "last_line": "line",
    "urgency": "v / (2 * sqrt(push * comfort))",
    "held": "light > 0 and light < 4 and light_distance_m > 0 and going < 1",
    "by_light": "(line_gap + v * (headway + urgency)) / line if held else 0",
    "sign": "max(stop_distance_m, 0.1)",
    "waited": "0 if sign > last_sign + 5"
    " else waited + (0.1 if sign < stop_gap + 10 and v < stop_speed else 0)",
    "last_sign": "sign",
    "at_sign": "stop_distance_m > 0 and stop_distance_m < 1000 and not waited > stop_wait",
    "by_line": "max(by_light, (stop_gap + v * (headway + urgency)) / sign if at_sign else 0)",
}
FOLLOWING_STATEMENTS = {
    "idm": {
        "lead_wish": "lead_gap + max(0, v * headway + urgency * closing)",
        "by_lead": "lead_wish / max(lead_gap_m, 0.1) if lead_gap_m < 1000 else 0",
        "response": "push * (1 - (v / wish) ** 4 - max(by_line, by_lead) ** 2)",
    },
    "linear": {
        "by_lead": "gap_gain * (lead_gap_m - lead_gap - headway * v) - speed_gain * closing",
        "alone": "push * (1 - (v / wish) ** 4 - by_line ** 2)",
        "response": "min(alone, by_lead) if lead_gap_m < 1000 else alone",
    },
}


def get_parameter_bounds(
    model_name: str, has_input: Callable[[str], bool]
) -> dict[str, tuple[float, float]]:
    """Return the bounds of the model's parameters, for the inputs that satisfy `has_input`."""
    bounds: dict[str, tuple[float, float]] = {}
    for input_name in filter(has_input, PARAMETER_BOUNDS):
        bounds |= PARAMETER_BOUNDS[input_name]
    if model_name == "linear":
        bounds |= LINEAR_PARAMETER_BOUNDS
    return bounds


def build_classical_agent(model_name: str, parameters: Mapping[str, float]) -> Agent:
    """Return the model as a single-context agent. Values missing from `parameters` are 1."""
    parameter_statements = {
        name: f"{parameters.get(name, 1):.5g}"
        for name in get_parameter_bounds(model_name, lambda _: True)
    }
    signals = parse_program(
        parameter_statements | SHARED_STATEMENTS | FOLLOWING_STATEMENTS[model_name], INPUT_SCOPE
    )
    car = parse_program({"acceleration": "max(-9, command)"}, CAR_SCOPE)
    return Agent({model_name: Name("response")}, {model_name: None}, car, signals=signals)


def add_acceleration_noise(agent: Agent, std_ms2: float, time_constant_s: float) -> Agent:
    """Return `agent` with autocorrelated noise added to its root action when it has a seed."""
    noise_term = build_call("multiply", Constant(std_ms2), Name(NOISE_STATES["speed"]))
    action = build_call("add", agent.rules[agent.root], noise_term)
    return replace(
        agent.replace_rules({agent.root: action}), noise=Noise(speed_lasts_s=time_constant_s)
    )
