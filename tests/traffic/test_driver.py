import copy
import pickle
import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from builders import ROOT, build_agent_file

import gencl
from gencl.driving.lights import LIGHTS
from gencl.driving.noise import Noise


def build_noisy_agent(**changes):
    file = build_agent_file(format=2, **changes)
    return file.model_copy(update={"chance": Noise(speed=0.1, gap=0.2, speed_day=0.1)})


AGENT = build_noisy_agent(queue="delay(0.3 * (gap - 20), 0.45) + smooth(0.1 * lead_speed, 2)")
# The first two differ only in constants. The third has other contexts and a custom signal.
AGENTS = [
    AGENT,
    build_noisy_agent(queue="delay(0.2 * (gap - 25), 1.25) + smooth(0.1 * lead_speed, 2)"),
    build_noisy_agent(own_inputs=["given_rain"], road="0.2 * (50 - rain - speed)", signal=None),
]


def generate_inputs(vehicle_count, step_count, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(step_count):
        inputs = {
            name: np.where(rng.random(vehicle_count) < 0.3, np.nan, rng.uniform(5, 60))
            for name in ("light_distance_m", "lead_gap_m", "lead_speed_kmh")
        }
        yield inputs | {
            "speed_kmh": rng.uniform(0, 60, vehicle_count),
            "light": rng.choice([None, *LIGHTS], vehicle_count),
        }


def assert_equal_to_scalar_drivers(driver, scalar_drivers, dt=0.1, step_count=15):
    for inputs in generate_inputs(len(scalar_drivers), step_count):
        expected = [
            scalar_driver.step(dt=dt, **{name: values[index] for name, values in inputs.items()})
            for index, scalar_driver in enumerate(scalar_drivers)
        ]
        assert driver.step(dt=dt, **inputs).tolist() == expected
        assert driver.context.tolist() == [other.context for other in scalar_drivers]


@pytest.mark.parametrize("dt", [0.03, 0.1, 0.25])
def test_each_vehicle_equals_a_scalar_driver_with_its_agent_and_seed(dt):
    agents = [*AGENTS, *AGENTS]
    seeds = [5, None, 2**40, 0, 5, None]
    scalar_drivers = list(map(gencl.Driver, agents, seeds))
    assert_equal_to_scalar_drivers(gencl.Driver(agents, seeds), scalar_drivers, dt)


def test_one_seed_counts_up_over_vehicles_in_several_blocks():
    accelerations = gencl.Driver(AGENT, seed=np.int32(7000)).step(np.full(150, 60))
    assert len(set(accelerations)) > 140
    for index in (0, 70, 149):
        assert accelerations[index] == gencl.Driver(AGENT, 7000 + index).step(60)


@pytest.mark.parametrize(
    ("vehicles", "seed", "expected_seeds"),
    [
        ([False, True, False, True], None, {1: 11, 3: 13}),
        (np.array([-1, 0]), 50, {3: 53, 0: 50}),
        ([2, 1], [8, None], {2: 8, 1: None}),
        ([], 50, {}),
        (None, None, {0: 10, 1: 11, 2: 12, 3: 13}),
    ],
)
@pytest.mark.parametrize("dt", [0.1, 0.5])
def test_reset_restarts_only_the_selected_vehicles(vehicles, seed, expected_seeds, dt):
    agents = [*AGENTS, AGENT]
    driver = gencl.Driver(agents, seed=10)
    scalar_drivers = list(map(gencl.Driver, agents, range(10, 14)))
    assert_equal_to_scalar_drivers(driver, scalar_drivers, dt, step_count=5)
    driver.reset(vehicles, seed=seed)
    for index, expected_seed in expected_seeds.items():
        scalar_drivers[index] = gencl.Driver(agents[index], expected_seed)
    assert driver.context.tolist() == [other.context for other in scalar_drivers]
    assert_equal_to_scalar_drivers(driver, scalar_drivers, dt, step_count=5)


def test_reset_between_decisions_coasts_until_the_next_unless_it_selects_all():
    driver = gencl.Driver(AGENT)
    initial, _ = driver.step([20, 20], dt=0.05)
    assert initial > 0
    driver.reset([0])
    assert driver.step(20, dt=0.05).tolist() == [0, initial]
    assert driver.step(20, dt=0.05).tolist() == [initial, initial]
    driver.reset([True, True])
    assert driver.step(20, dt=0.05).tolist() == [initial, initial]


def test_reset_allows_another_vehicle_count():
    driver = gencl.Driver(AGENT, seed=3)
    first = driver.step(45)
    for vehicle_count in (3, 0, 2):
        driver.reset()
        accelerations = driver.step([45] * vehicle_count)
        assert accelerations.shape == driver.context.shape == (vehicle_count,)
    assert accelerations[0] == first
    driver.reset(seed=[3] * 4)
    assert driver.step(45).tolist() == [first] * 4


@pytest.mark.parametrize("build_column", [list, tuple, np.array, pd.Series, pl.Series])
def test_columns_may_have_missing_values_and_scalars_broadcast(build_column):
    lights = ["red", None, "red"]
    distances_m = [30.0, 30.0, None]
    expected = [
        gencl.Driver(AGENT).step(40, light, light_distance_m=distance_m)
        for light, distance_m in zip(lights, distances_m, strict=True)
    ]
    driver = gencl.Driver(AGENT)
    actual = driver.step(40, build_column(lights), light_distance_m=build_column(distances_m))
    assert actual.tolist() == expected
    assert driver.context.tolist() == ["signal", "road", "road"]


def test_later_calls_do_not_modify_results():
    driver = gencl.Driver(AGENT)
    accelerations = driver.step([40, 45], "red", light_distance_m=30)
    contexts = driver.context
    expected = accelerations.tolist()
    driver.step([10, 15])
    driver.reset()
    assert accelerations.tolist() == expected
    assert contexts.tolist() == ["signal", "signal"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.step([1, 2, 3]), "speed_kmh has 3 elements, but the vehicle count is 2"),
        (lambda d: d.step(1, ["red"]), "light has 1 elements"),
        (lambda d: d.step([[1], [2]]), r"speed_kmh must be .* not of shape \(2, 1\)"),
        (lambda d: d.step([1, None]), r"speed_kmh\[1\] must be a finite number"),
        (lambda d: d.step(1, ["red", "blue"]), "light must be green, .* not 'blue'"),
        (lambda d: d.step(1, lead_gap_m=[1, "far"]), "lead_gap_m must be a number"),
        (lambda d: d.step(1, gap=1), "takes speed_kmh, .* not gap"),
        (lambda d: d.reset([True]), "mask or indices for a vehicle count of 2"),
        (lambda d: d.reset([2]), "mask or indices for a vehicle count of 2"),
        (lambda d: d.reset([0], seed=[1, 2]), "seed has 2 elements for 1 vehicles"),
        (lambda d: d.reset(seed=[1, 2.5]), "seed must be an integer"),
        (lambda _: gencl.Driver(AGENTS, [1, 2]), "seed has 2 elements for 3 vehicles"),
        (lambda _: gencl.Driver({"A": AGENT}), "an agent or a non-empty list of agents"),
    ],
)
def test_invalid_call_names_its_cause_and_keeps_the_state(call, message):
    driver = gencl.Driver(AGENT, seed=[1, 2])
    driver.step(45)
    expected = copy.deepcopy(driver).step(45).tolist()
    with pytest.raises((ValueError, TypeError), match=message):
        call(driver)
    assert driver.step(45).tolist() == expected


def test_pickled_driver_continues_identically():
    driver = gencl.Driver(AGENTS, seed=1)
    driver.step(45, lead_gap_m=20)
    copies = [pickle.loads(pickle.dumps(driver)) for _ in range(4)]
    expected = driver.step(44, lead_gap_m=25).tolist()
    assert [other.step(44, lead_gap_m=25).tolist() for other in copies] == [expected] * 4


def test_example_loop_crosses_only_on_green():
    count_crossings = runpy.run_path(ROOT / "examples/driver_loop.py")["count_crossings"]
    green_count, red_count = count_crossings(AGENT, vehicle_count=20, step_count=800)
    assert green_count >= 40
    assert red_count == 0
