"""Fitting the car model (5.3.1.3) by replaying the recorded pedal positions."""

from dataclasses import replace

import numpy as np
import polars as pl

from gencl.config.stage_config import CarConfig
from gencl.driving.car import DRIVETRAIN_BOUNDS, Car, Drivetrain
from gencl.driving.environment import build_road_environment
from gencl.driving.motion import MOTION_STATEMENTS
from gencl.engine.engine import ConstantEvaluator, Engine
from gencl.evolution.genetic_algorithm import minimize_cost
from gencl.evolution.task import GenerationStats
from gencl.observer.envelope import compute_peak_accelerations_ms2
from gencl.observer.episodes import Episodes
from gencl.observer.samples import expand_spans
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import Program, parse_program
from gencl.rules.tree import round_significant
from gencl.training.loss import build_episode_batch
from gencl.training.results import FitKey, FittedCar, MapReduce, derive_fit_seed

SEGMENT_DURATION_S = 10
MIN_PEDAL_DATA_S = 20
MAX_SAMPLE_MINUTES = 60


def fit_cars(config: CarConfig, episodes: Episodes) -> MapReduce:
    """Fit a car for the final fit, and one for each cross-validation fold that has training data.

    Later stages take their folds from the keys of this stage's result.
    """

    def compute_fit(fit_key: FitKey) -> FittedCar:
        training_episodes = episodes.select_training(fit_key.fold)
        car, history = fit_car(training_episodes, config, derive_fit_seed(config.seed, fit_key))
        errors = {
            "training": compute_replay_errors(car, training_episodes),
            "held_out": compute_replay_errors(car, episodes.select_held_out(fit_key.fold)),
        }
        return FittedCar(car, {"car": history}, errors)

    folds = episodes.folds if config.cross_validation else []
    return MapReduce([FitKey(None, fold) for fold in (None, *folds)], compute_fit)


def fit_car(episodes: Episodes, config: CarConfig, seed: int) -> tuple[Car, list[GenerationStats]]:
    """Return the fitted car and its fitness curve.

    With less than `MIN_PEDAL_DATA_S` of pedal data, the car has no drivetrain, only the observed
    limits of acceleration.
    """
    car = Car(*compute_peak_accelerations_ms2(episodes))
    segments = _split_pedal_segments(episodes).sample(MAX_SAMPLE_MINUTES, seed)
    if segments.minutes * 60 < MIN_PEDAL_DATA_S:
        return car, []
    engine = _build_replay_engine(car.build_parametric_program(), segments)
    evaluator = ConstantEvaluator(engine, Drivetrain._fields)
    log_lower_bounds, log_upper_bounds = np.log(DRIVETRAIN_BOUNDS)
    best_log_values, history = minimize_cost(
        lambda log_values: evaluator.compute_losses(np.exp(log_values, dtype=np.float32)),
        log_lower_bounds,
        log_upper_bounds,
        config.population,
        config.generations,
        seed,
    )
    drivetrain = Drivetrain(*map(round_significant, np.exp(best_log_values)))
    return replace(car, drivetrain=drivetrain), history


def compute_replay_errors(car: Car, episodes: Episodes) -> tuple[float, float]:
    """Return the summed absolute speed error and the summed speed, in km/h, of pedal replays."""
    segments = _split_pedal_segments(episodes)
    if car.drivetrain is None or not len(segments):
        return 0, 0
    mean_errors = _build_replay_engine(car.build_program("pedal"), segments).compute_episode_costs()
    error_sum = mean_errors @ (segments.index["steps"] - 1).to_numpy()
    speed_sum = sum(segment["speed_kmh"][1:].sum() for segment in segments)
    return float(error_sum), float(speed_sum)


def _split_pedal_segments(episodes: Episodes) -> Episodes:
    """Split the episodes that have a pedal value at every step into `SEGMENT_DURATION_S` segments.

    A shorter episode becomes one segment.
    """
    missing_counts = np.r_[0, np.cumsum(np.isnan(episodes.columns["pedal"]))]
    first_rows = episodes.index["first"].to_numpy()
    step_counts = episodes.index["steps"].to_numpy()
    has_pedal = missing_counts[first_rows + step_counts] == missing_counts[first_rows]
    segment_steps = round(SEGMENT_DURATION_S / STEP_S) + 1
    segment_counts = np.where(has_pedal, np.maximum(step_counts // segment_steps, 1), 0)
    segment_indices = expand_spans(np.zeros_like(segment_counts), segment_counts)
    index = episodes.index[np.repeat(np.arange(len(episodes)), segment_counts)].with_columns(
        pl.col("first") + segment_indices * segment_steps,
        pl.col("steps").clip(upper_bound=segment_steps),
    )
    return replace(episodes, index=index)


def _build_replay_engine(car_program: Program, segments: Episodes) -> Engine:
    """Return an engine that feeds `car_program` the recorded pedal and sums the speed error."""
    command = parse_program({"command": "recorded_pedal"}, {"recorded_pedal": ValueType.NUMBER})
    after = {
        "_absolute_error": "_absolute_error + abs(speed_kmh - recorded_speed_kmh)",
        **MOTION_STATEMENTS,
    }
    environment = build_road_environment(build_episode_batch(segments), after, before={})
    return environment.build_engine({**command, **car_program})
