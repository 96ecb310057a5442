"""DEAP on the control problem with gencl's settings, and as a regressor for car following."""

import operator
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from deap import algorithms, base, creator, gp, tools

from benchmarks.following import FollowingDataset, History, Model, compute_features
from benchmarks.problem import EPISODE_COUNT, GP_SETTINGS, STEP_COUNT, ControlProblem

creator.create("Loss", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Loss)
GENERATION_BUDGETS = (5, 20, 60)
REGRESSION_POPULATION_SIZE = 500
CompiledRule = Callable[..., Any]


def build_primitive_set(
    is_vectorized: bool, input_count: int = 3, max_constant: float = 100
) -> gp.PrimitiveSet:
    def divide_scalars(a, b):
        return 1.0 if abs(b) < 1e-6 else max(-1e6, min(1e6, a / b))

    def divide_arrays(a, b):
        return np.where(np.abs(b) < 1e-6, 1.0, np.minimum(np.maximum(np.divide(a, b), -1e6), 1e6))

    functions: list[Callable[..., Any]] = [operator.add, operator.sub, operator.mul]
    if is_vectorized:
        functions += [divide_arrays, np.minimum, np.maximum]
    else:
        functions += [divide_scalars, min, max]
    primitive_set = gp.PrimitiveSet("rule", input_count)
    for index, function in enumerate(functions):
        primitive_set.addPrimitive(function, 2, name=f"f{index}")
    primitive_set.addEphemeralConstant(
        f"uniform_{max_constant}", partial(random.uniform, -max_constant, max_constant)
    )
    return primitive_set


def compute_loss(problem: ControlProblem, rule: CompiledRule, is_vectorized: bool) -> float:
    """Return the mean speed RMSE of `rule` in km/h.

    Episodes run all at once with numpy if `is_vectorized`, else one by one as in DEAP's examples.
    """
    minimum: Callable[..., Any] = np.minimum if is_vectorized else min
    maximum: Callable[..., Any] = np.maximum if is_vectorized else max
    columns = (problem.line_m, problem.red, problem.target_kmh)
    if is_vectorized:
        batches = [columns]
    else:
        batches = list(zip(*(column.T.tolist() for column in columns), strict=True))
    loss = 0.0
    for line_m, red, target_kmh in batches:
        speed_kmh = target_kmh[0]
        position_m = squared_error = 0.0
        for step in range(STEP_COUNT):
            output = rule(speed_kmh, line_m[step] - position_m, red[step])
            command = minimum(100.0, maximum(-100.0, output))
            speed_kmh = maximum(0.0, speed_kmh + 0.036 * command)
            position_m += 0.027778 * speed_kmh
            squared_error += (speed_kmh - target_kmh[step]) ** 2
        loss += np.sum(np.sqrt(squared_error / (STEP_COUNT - 1))) / EPISODE_COUNT
    return float(np.nan_to_num(loss, nan=1e6))


def time_evolution(
    problem: ControlProblem,
    population_size: int,
    generation_count: int,
    is_vectorized: bool,
    seed: int,
) -> tuple[float, float]:
    """Return the wall time of one run in seconds, and the mean node count of its trees."""
    loss_function = partial(compute_loss, problem, is_vectorized=is_vectorized)
    start_s = time.perf_counter()
    populations = _evolve_populations(
        build_primitive_set(is_vectorized), loss_function, population_size, seed
    )
    node_counts = [
        len(individual)
        for population in islice(populations, generation_count + 1)
        for individual in population
    ]
    return time.perf_counter() - start_s, float(np.mean(node_counts))


def fit_models(dataset: FollowingDataset, seed: int) -> Iterator[tuple[float, Model]]:
    """Yield (CPU seconds, model) for each of GENERATION_BUDGETS, fitted to the accelerations.

    Rules are evaluated with numpy, and with linear scaling because DEAP does not fit constants.
    """
    lag_steps, features, accelerations = dataset.build_regression_data()
    primitive_set = build_primitive_set(True, features.shape[1], max_constant=2)
    columns = np.ascontiguousarray(features.T)
    centered_accelerations = accelerations - accelerations.mean()

    def fit_scaling(rule: CompiledRule) -> tuple[float, float, float]:
        """Return the least-squares slope and intercept for `rule`, and the mean squared error."""
        values = np.broadcast_to(rule(*columns), accelerations.shape)
        covariance = (values @ centered_accelerations) / len(values)
        slope = np.nan_to_num(covariance / values.var(), posinf=0, neginf=0)
        intercept = accelerations.mean() - slope * values.mean()
        return slope, intercept, np.mean((slope * values + intercept - accelerations) ** 2)

    def compute_scaled_loss(rule: CompiledRule) -> float:
        return np.nan_to_num(fit_scaling(rule)[2], nan=1e6)

    def predict_accelerations(
        rule: CompiledRule, slope: float, intercept: float, history: History
    ) -> np.ndarray:
        return slope * rule(*compute_features(history, lag_steps)) + intercept

    start_s = time.process_time()
    populations = _evolve_populations(
        primitive_set, compute_scaled_loss, REGRESSION_POPULATION_SIZE, seed
    )
    for generation, population in enumerate(islice(populations, max(GENERATION_BUDGETS) + 1)):
        if generation in GENERATION_BUDGETS:
            rule = gp.compile(tools.selBest(population, 1)[0], primitive_set)
            slope, intercept, _ = fit_scaling(rule)
            elapsed_s = time.process_time() - start_s
            yield elapsed_s, partial(predict_accelerations, rule, slope, intercept)
            start_s = time.process_time() - elapsed_s  # Exclude the caller's time.


def _evolve_populations(
    primitive_set: gp.PrimitiveSet,
    loss_function: Callable[[CompiledRule], float],
    population_size: int,
    seed: int,
) -> Iterator[list]:
    """Yield the evaluated population of each generation, with the same GP_SETTINGS as gencl."""
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=2), pset=primitive_set
    )
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(len, GP_SETTINGS["max_nodes"]))
    population = [
        creator.Individual(gp.genHalfAndHalf(primitive_set, 1, GP_SETTINGS["initial_depth"] - 1))
        for _ in range(population_size)
    ]
    while True:
        with np.errstate(all="ignore"):
            for individual in population:
                if not individual.fitness.valid:
                    loss = loss_function(gp.compile(individual, primitive_set))
                    individual.fitness.values = (loss,)
        yield population
        parents = tools.selTournament(population, population_size - 1, 4)
        offspring = algorithms.varAnd(
            parents, toolbox, GP_SETTINGS["crossover_rate"], GP_SETTINGS["mutation_rate"]
        )
        population = tools.selBest(population, 1) + offspring
