"""Optimization under constraints that can only be tested: they become bounds on parameters."""

import itertools

import numpy as np

from gencl.evolution.optimization.constraints import FeasibilityTest
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.levenberg_marquardt import Prior
from gencl.evolution.optimization.problem import FitProblem

MAX_BOUND_UPDATES = 3
STEP_REMAINDERS = (0, 0.3, 0.6, 0.85)  # The shares of a step to omit, until it is feasible.
NEARBY_FACTORS = (0.6, 0.85, 1.2, 2)


def list_nearby_points(problem: FitProblem) -> np.ndarray:
    """Return the initial values with one parameter scaled, by increasing loss in each group.

    The shape is (groups, points, parameters).
    """
    changes = list(itertools.product(range(problem.parameter_count), NEARBY_FACTORS))
    points = problem.initial_values[None].repeat(len(changes), axis=0)
    for values, (index, factor) in zip(points, changes, strict=True):
        values[:, index] *= factor
    points = points.clip(problem.prior.lower_bounds, problem.prior.upper_bounds)
    losses = np.reshape(list(map(problem.compute_losses, points)), (*points.shape[:2], 1))
    return np.take_along_axis(points, losses.argsort(axis=0, kind="stable"), 0).swapaxes(0, 1)


def fit_within_constraints(
    problem: FitProblem, is_feasible: FeasibilityTest, starts: np.ndarray
) -> Fit | None:
    """Return a feasible fit of `problem`, whose initial values are the unconstrained optimum.

    Each group moves from its first feasible point in `starts` towards the optimum. A parameter that
    cannot follow gets a bound, and the others are refitted. Without such a point there is no fit.
    """
    targets = problem.initial_values.copy()
    values = targets.copy()
    for group, points in enumerate(starts):
        start = next((x for x in (targets[group], *points) if is_feasible(group, x)), None)
        if start is None:
            return None
        values[group] = start
    prior = Prior(*map(np.copy, problem.prior))
    for _ in range(MAX_BOUND_UPDATES):
        for group in np.flatnonzero((values != targets).any(axis=1)).tolist():
            values[group] = _approach_target(
                group, values[group], targets[group], prior, is_feasible
            )
        if (values == targets).all():
            break
        targets = np.where(problem.is_threshold, targets, values)
        targets = targets.clip(prior.lower_bounds, prior.upper_bounds)
        problem.minimize_loss(targets, prior)
    return problem.minimize_loss(values, prior, max_steps=0)


def _approach_target(
    group: int, start: np.ndarray, target: np.ndarray, prior: Prior, is_feasible: FeasibilityTest
) -> np.ndarray:
    """Return a feasible point on the way from `start` to `target`, as far as can be found.

    A parameter that cannot complete its step from there, even alone, is bounded there in `prior`.
    """
    points = (target + remainder * (start - target) for remainder in STEP_REMAINDERS)
    point = next((point for point in points if is_feasible(group, point)), start)
    for index in np.flatnonzero(point != target):
        trial = point.copy()
        trial[index] = target[index]
        if not is_feasible(group, trial):
            bounds = prior.upper_bounds if target[index] > point[index] else prior.lower_bounds
            bounds[group, index] = point[index]
    return point
