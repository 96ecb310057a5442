"""Kozax on the control problem, on the CPU."""

import contextlib
import io

import jax
import jax.numpy as jnp
from kozax.fitness_functions.base_fitness_function import BaseFitnessFunction
from kozax.genetic_programming import GeneticProgramming

from benchmarks.problem import EPISODE_COUNT, SIGNALS, STEP_COUNT, ControlProblem
from benchmarks.timing import measure_seconds

POPULATION_SIZE = 200
MAX_NODE_COUNT = 31


def compute_loss(candidate, data, tree_evaluator):
    """Return the mean speed RMSE of `candidate` in km/h."""

    def run_step(state, inputs):
        speed_kmh, position_m = state
        line_m, red, target_kmh = inputs
        output = tree_evaluator(candidate, jnp.array([speed_kmh, line_m - position_m, red]))[0]
        command = jnp.clip(jnp.nan_to_num(output), -100, 100)
        speed_kmh = jnp.maximum(0, speed_kmh + 0.036 * command)
        return (speed_kmh, position_m + 0.027778 * speed_kmh), (speed_kmh - target_kmh) ** 2

    def compute_episode_rmse(line_m, red, target_kmh):
        _, squared_errors = jax.lax.scan(run_step, (target_kmh[0], 0.0), (line_m, red, target_kmh))
        return jnp.sqrt(squared_errors.sum() / (STEP_COUNT - 1))

    return jax.vmap(compute_episode_rmse, in_axes=1)(*data).mean()


class SpeedLoss(BaseFitnessFunction):
    n_objectives = 1
    __call__ = staticmethod(compute_loss)


def measure_node_rate(problem: ControlProblem) -> float:
    """Return Kozax's node evaluations per second.

    Every candidate counts as MAX_NODE_COUNT nodes, although most are smaller.
    """
    with contextlib.redirect_stdout(io.StringIO()):
        search = GeneticProgramming(
            2,
            POPULATION_SIZE,
            SpeedLoss(),
            variable_list=[list(SIGNALS)],
            max_init_depth=5,
            max_nodes=MAX_NODE_COUNT,
            punish_duplicates=False,
        )
    key = jax.random.PRNGKey(0)
    population = search.initialize_population(key)
    data = (problem.line_m, problem.red, problem.target_kmh)
    duration_s = measure_seconds(
        lambda: jax.block_until_ready(search.evaluate_population(population, data, key)), 2
    )
    return POPULATION_SIZE * MAX_NODE_COUNT * EPISODE_COUNT * STEP_COUNT / duration_s
