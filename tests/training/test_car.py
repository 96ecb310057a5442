import pytest
import reference
from builders import build_approach, observe_files, save_csv

from gencl.config.params import parse_assignments
from gencl.config.stage_config import build_car_config
from gencl.training.car import compute_replay_errors, fit_car


def fit_test_car(episodes, *assignments):
    car, _ = fit_car(episodes, build_car_config(parse_assignments(assignments)), seed=0)
    return car


def compute_acceleration_ms2(car, command, speed_kmh):
    inputs = {"command": command, "speed_kmh": speed_kmh}
    return reference.run_step(car.build_program("pedal"), inputs)["acceleration"]


def test_held_out_error_of_the_simulated_car_is_below_the_dissertations(city):
    car = fit_test_car(city.select_training())
    error_sum, speed_sum = compute_replay_errors(car, city.select_held_out())
    assert error_sum / speed_sum < 0.042


@pytest.mark.parametrize("fold", [None, "0"], ids=["all folds", "no braking pedal data"])
def test_fitted_car_is_monotonic_in_the_pedal_and_brakes_as_hard_as_observed(fernlund, fold):
    episodes = fernlund.select_training(fold)
    car = fit_test_car(episodes, "car.generations=30")
    max_deceleration_ms2 = max(
        (episode["speed_kmh"][:-5] - episode["speed_kmh"][5:]).max() / 3.6 / 0.5
        for episode in episodes
    )
    for speed_kmh in (0, 20, 60, 130):
        accelerations_ms2 = [
            compute_acceleration_ms2(car, pedal, speed_kmh) for pedal in range(-100, 101, 5)
        ]
        assert accelerations_ms2 == sorted(accelerations_ms2)
        assert accelerations_ms2[0] <= -max_deceleration_ms2


def test_car_without_pedal_data_clips_the_command_to_the_observed_accelerations(tmp_path):
    car = fit_test_car(observe_files(save_csv(tmp_path, build_approach())).episodes)
    assert car.drivetrain is None
    accelerations_ms2 = [compute_acceleration_ms2(car, command, 30) for command in (-50, -1, 50)]
    assert accelerations_ms2 == pytest.approx([-3, -1, 2], abs=0.11)
