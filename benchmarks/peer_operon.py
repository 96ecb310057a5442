"""pyoperon's wheel from PyPI. Operon compiled for the host processor is several times as fast."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np
import pyoperon
from pyoperon.sklearn import SymbolicRegressor

from benchmarks.following import FollowingDataset, History, Model, compute_features
from benchmarks.problem import SIGNALS, ControlProblem, build_loss_function
from benchmarks.timing import measure_speedup
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.rules.text import format_rule
from gencl.rules.tree import Tree, count_nodes

# Operon's default of a million evaluations takes over six minutes per run.
EVALUATION_BUDGETS = (10_000, 50_000, 200_000)
# Of the trees. The rest depend on gencl's protected division, and are not timed.
MIN_MATCHING_FRACTION = 0.5


def fit_models(dataset: FollowingDataset, seed: int) -> Iterator[tuple[float, Model]]:
    """Yield (CPU seconds, model) for each of EVALUATION_BUDGETS.

    Operon fits the accelerations, with its constant optimisation enabled. The model is the member
    of its Pareto front with the lowest closed-loop error.
    """
    lag_steps, features, accelerations = dataset.build_regression_data()
    for max_evaluations in EVALUATION_BUDGETS:
        regressor = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,sqrt,log,fmin,fmax,constant,variable",
            objectives=["r2", "length"],
            optimizer_iterations=5,
            max_length=31,
            max_evaluations=max_evaluations,
            random_state=seed,
        )
        start_s = time.process_time()
        regressor.fit(features, accelerations)
        models = [
            partial(_predict_accelerations, individual["tree"], lag_steps)
            for individual in regressor.pareto_front_
        ]
        best_model = min(models, key=dataset.compute_error_kmh)
        yield time.process_time() - start_s, best_model


def compare_evaluation(
    problem: ControlProblem, trees: Sequence[Tree], copies: int = 1
) -> dict[str, float]:
    """Return gencl's speedup over Operon in open loop, on `copies` copies of the problem's rows."""
    # The offsets avoid zeros, because Operon's division is not protected.
    arrays = (problem.target_kmh + 1, problem.line_m, problem.red + 1)
    columns = {
        name: np.tile(array, (copies, 1)) for name, array in zip(SIGNALS, arrays, strict=True)
    }
    rollout_inputs = [
        RolloutInput({name: values[:, episode] for name, values in columns.items()})
        for episode in range(problem.red.shape[1])
    ]
    environment = Environment.from_text(
        EpisodeBatch(rollout_inputs), {}, {"_absolute_error": "_absolute_error + rule"}, ["rule"]
    )

    table = np.asfortranarray(np.column_stack([values.ravel() for values in columns.values()]))
    dataset = pyoperon.Dataset(table)  # This is a view, so `table` must outlive it.
    variables = sorted(dataset.Variables, key=lambda variable: variable.Index)
    hashes = {name: variable.Hash for name, variable in zip(columns, variables, strict=True)}
    operon_trees = [pyoperon.InfixParser.Parse(format_rule(tree), hashes) for tree in trees]
    row_range = pyoperon.Range(0, dataset.Rows)
    outputs = np.empty((len(trees), dataset.Rows), np.float32)
    pyoperon.EvaluateTrees(operon_trees, dataset, row_range, outputs.ravel(), 1)

    step_count = rollout_inputs[0].step_count
    operon_losses = outputs.clip(-100, 100).sum(axis=1, dtype=float) / (step_count - 1)
    gencl_losses = build_loss_function(environment, trees)()
    is_match = np.isclose(gencl_losses, operon_losses, rtol=0.01, atol=0.01)
    if is_match.mean() < MIN_MATCHING_FRACTION:
        raise ValueError(
            f"gencl and Operon agree on only {is_match.mean():.0%} of the trees; the minimum is "
            f"{MIN_MATCHING_FRACTION:.0%}."
        )

    trees = list(compress(trees, is_match))
    operon_trees = list(compress(operon_trees, is_match))
    evaluate_with_operon = partial(
        pyoperon.EvaluateTrees, operon_trees, dataset, row_range, outputs[is_match].ravel(), 1
    )
    evaluate_with_gencl = build_loss_function(environment, trees)
    return {
        "times": measure_speedup(evaluate_with_operon, evaluate_with_gencl, rounds=30 // copies),
        "mean_nodes": float(np.mean(list(map(count_nodes, trees)))),
        "share_with_same_values": float(is_match.mean()),
    }


def _predict_accelerations(tree: pyoperon.Tree, lag_steps: int, history: History) -> np.ndarray:
    table = np.asfortranarray(compute_features(history, lag_steps).T)
    return pyoperon.Evaluate(tree, pyoperon.Dataset(table), pyoperon.Range(0, len(table)))
