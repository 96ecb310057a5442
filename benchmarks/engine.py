"""Compare the engine with a scalar interpreter, and on two threads: python -m benchmarks.engine"""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.datasets import load_episodes
from benchmarks.problem import EPISODE_COUNT, STEP_COUNT, ControlProblem, build_loss_function
from benchmarks.scalar import build_scalar_loss_function
from benchmarks.timing import measure_seconds, measure_speedup
from gencl.engine.threads import set_thread_count
from gencl.rules.tree import count_nodes

SCALAR_TREE_COUNT = 200
REPEATS = 40  # A call takes a few milliseconds, so one delayed thread would dominate its time.


def benchmark_engine(problem: ControlProblem) -> dict[str, dict[str, float]]:
    """Return the engine's metrics for the tree sets "random" and "evolved"."""
    environment = problem.task.environment
    metrics = {}
    for name, evolved in (("random", False), ("evolved", True)):
        set_thread_count(1)
        trees = problem.generate_trees(evolved, "arithmetic", "extremes", "comparison")
        sample = trees[:: len(trees) // SCALAR_TREE_COUNT]
        evaluate_sample = build_loss_function(environment, sample)
        evaluate_scalar = build_scalar_loss_function(problem, sample)
        relative_error = np.median(np.abs(evaluate_sample() / evaluate_scalar() - 1))
        if relative_error > 1e-3:
            raise ValueError(
                f"The engine and the scalar interpreter disagree on the {name} trees: the median "
                f"relative error is {relative_error:.2g}."
            )
        evaluate_all = build_loss_function(environment, trees)
        node_counts = [count_nodes(tree) for tree in trees]
        node_evaluation_count = sum(node_counts) * EPISODE_COUNT * STEP_COUNT
        metrics[name] = {
            "mean_nodes": float(np.mean(node_counts)),
            "nodes_a_second": node_evaluation_count / measure_seconds(evaluate_all, REPEATS),
            "vs_scalar": measure_speedup(evaluate_scalar, evaluate_sample, REPEATS // 4),
            "two_threads": measure_speedup(
                partial(_run_on_threads, evaluate_all, 1),
                partial(_run_on_threads, evaluate_all, 2),
                REPEATS,
            ),
        }
    set_thread_count(1)
    return metrics


def _run_on_threads(function: Callable[[], object], thread_count: int) -> None:
    set_thread_count(thread_count)
    function()


if __name__ == "__main__":
    training_episodes = load_episodes("city").select_training()
    print(json.dumps(benchmark_engine(ControlProblem.from_episodes(training_episodes))))
