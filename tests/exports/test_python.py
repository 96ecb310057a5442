import inspect

import numpy as np
import pytest
from builders import build_agent_file, build_exported_driver

import gencl

DELAYED_AGENT = build_agent_file(
    own_inputs=["given_rain"],
    format=2,
    signal={"when": "delay(light_distance < 80 and speed > rain, 0.75)"},
).add_default_rules()


@pytest.mark.parametrize("build_driver", [build_exported_driver, gencl.Driver])
@pytest.mark.parametrize("scalar_type", [np.float64, np.float32, np.int64, np.uint8, int])
def test_numpy_scalars_give_the_same_result_as_floats(build_driver, scalar_type):
    driver = build_driver(DELAYED_AGENT)
    reference_driver = build_driver(DELAYED_AGENT)
    parameters = inspect.signature(build_exported_driver(DELAYED_AGENT).step).parameters
    for distance_m in range(100, 0, -5):
        inputs = dict.fromkeys(parameters.keys() - {"light"}, distance_m) | {"dt": 1}
        scalars = {name: scalar_type(value) for name, value in inputs.items()}
        floats = {name: float(value) for name, value in inputs.items()}
        acceleration = driver.step(light=np.str_("red"), **scalars)
        assert type(acceleration) is float
        assert acceleration == reference_driver.step(light="red", **floats)


def test_positional_parameters_are_those_of_format_2():
    parameters = inspect.signature(build_exported_driver(DELAYED_AGENT).step).parameters.values()
    assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == [
        "speed_kmh", "light", "light_distance_m", "turn_distance_m", "lead_gap_m", "lead_speed_kmh",
        "rain", "speed_limit_kmh", "stop_distance_m", "dt",
    ]  # fmt: skip
