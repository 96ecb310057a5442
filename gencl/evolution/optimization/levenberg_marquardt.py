"""Levenberg-Marquardt optimization of a closed loop's parameters, for each group separately."""

from typing import NamedTuple

import numpy as np

from gencl.engine.autodiff.graph import NO_ROW
from gencl.engine.autodiff.linearization import KIND, PROBE, SOURCE
from gencl.engine.autodiff.rollout import Loop, run_rollout
from gencl.engine.autodiff.rows import vectorize
from gencl.engine.autodiff.sensitivities import compute_jacobian
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.simd import Floats, Integers
from gencl.evolution.optimization.likelihood import (
    Likelihood,
    compute_mean_costs,
    compute_normal_equations,
)

MIN_GAIN_NATS = 0.3  # A smaller difference in negative log-likelihood is negligible.
# A threshold has no derivative, so it gets a secant. That must move its crossing by a time step.
SECANT_RELATIVE_STEP = 0.08
SECANT_MIN_STEP = 0.1
# Optimization stops if even this multiple of the predicted gain would miss the cutoff.
GAIN_OPTIMISM_FACTOR = 2
MIN_DAMPING, INITIAL_DAMPING, MAX_DAMPING = 1e-5, 1e-3, 30
DAMPING_INCREASE_FACTOR, DAMPING_DECREASE_FACTOR = 20, 10
HESSIAN_RIDGE = 1e-9  # Keeps the Hessian invertible if a parameter has no effect and no prior.
subtract = vectorize(lambda x, y: x - y)


class Prior(NamedTuple):
    """A truncated Gaussian for each parameter. Every array has the shape (groups, parameters)."""

    means: np.ndarray
    precisions: np.ndarray
    lower_bounds: np.ndarray
    upper_bounds: np.ndarray


class SolverState(NamedTuple):
    """The mutable arrays of one optimization. The first axis is that of the groups."""

    values: np.ndarray  # The best so far.
    trial_values: np.ndarray
    losses: np.ndarray  # At `values`.
    mean_costs: np.ndarray
    damping: np.ndarray  # A group has finished once this reaches MAX_DAMPING.
    is_accepted: Integers  # Whether the latest trial became `values`.
    systems: (
        np.ndarray
    )  # At `values`: the Hessian's lower triangle, and the gradient as a last row.


@compile_inline
def get_secant_step(value: float) -> float:
    return SECANT_RELATIVE_STEP * abs(value) + SECANT_MIN_STEP


@compile_inline
def store_difference(columns: Floats, column: int, minuend: Floats, subtrahend: Floats) -> None:
    for sample in range(len(columns)):
        for residual in range(columns.shape[1]):
            difference = columns[sample, residual, column]
            subtract(difference, minuend[sample, residual], subtrahend[sample, residual])


@compile_inline
def accept_trial(state: SolverState, prior: Prior, group: int, data_loss: float) -> bool:
    """Adapt the damping of `group`. Return whether its trial lowers the loss, and is accepted."""
    values, loss = state.trial_values[group], data_loss
    for index, value in enumerate(values):
        loss += prior.precisions[group, index] * (value - prior.means[group, index]) ** 2 / 2
    gain, damping = state.losses[group] - loss, state.damping[group]
    if not gain > 0:
        state.damping[group] = max(damping, INITIAL_DAMPING) * DAMPING_INCREASE_FACTOR
        return False
    state.losses[group] = loss
    for index, value in enumerate(values):
        state.values[group, index] = value
    has_converged = gain < MIN_GAIN_NATS / len(state.losses)
    state.damping[group] = (
        MAX_DAMPING if has_converged else max(damping / DAMPING_DECREASE_FACTOR, MIN_DAMPING)
    )
    return True


@compile_inline
def build_system(
    state: SolverState,
    prior: Prior,
    group: int,
    gram: np.ndarray,
    free_indices: Integers,
    has_secant: Integers,
) -> None:
    """Set the Gauss-Newton Hessian and the gradient of `group` from `gram`, and add its prior."""
    system, size = state.systems[group], len(free_indices)
    for i in range(size + 1):
        for j in range(i + 1):
            system[i, j] = gram[i, j]
    for column, index in enumerate(free_indices):
        value, precision = state.values[group, index], prior.precisions[group, index]
        if has_secant[column]:  # Its column holds a difference, which becomes a slope here.
            for other in range(size + 1):
                system[column, other] /= get_secant_step(value)
                system[other, column] /= get_secant_step(value)
        system[column, column] += precision + HESSIAN_RIDGE
        system[size, column] += precision * (value - prior.means[group, index])
        bounds = prior.lower_bounds if system[size, column] > 0 else prior.upper_bounds
        if value == bounds[group, index]:  # It cannot move, so the others must not count on that.
            system[column, column] /= HESSIAN_RIDGE


@compile_inline
def solve_damped_step(system: np.ndarray, damping: float, work: np.ndarray) -> float:
    """Solve (H + damping * diag(H)) step = -gradient by Cholesky decomposition.

    The step is written to the last row of `work`. The result is the predicted decrease in loss.
    """
    size = len(system) - 1
    for i in range(size + 1):
        for j in range(min(i + 1, size)):
            total = system[i, j] * (1 + damping if i == j else 1)
            for k in range(j):
                total -= work[i, k] * work[j, k]
            work[i, j] = np.sqrt(total) if i == j else total / work[j, j]
    step = work[size]
    gain = 0.0
    for i in range(size - 1, -1, -1):
        gain += step[i] ** 2 / 2
        for k in range(i + 1, size):
            step[i] += work[k, i] * step[k]
        step[i] /= -work[i, i]
    return gain


@compile_inline
def propose_trial(
    state: SolverState, prior: Prior, group: int, free_indices: Integers, work: np.ndarray
) -> float:
    """Set the next trial of `group`, and return its predicted gain, or 0 if it has finished."""
    gain = solve_damped_step(state.systems[group], state.damping[group], work)
    if not (state.damping[group] < MAX_DAMPING and gain > MIN_GAIN_NATS / 3 / len(state.losses)):
        state.damping[group], gain = MAX_DAMPING, 0.0
    for column, index in enumerate(free_indices):
        value = state.values[group, index] + (work[-1, column] if gain else 0.0)
        value = max(value, prior.lower_bounds[group, index])
        state.trial_values[group, index] = min(value, prior.upper_bounds[group, index])
    return gain


@compile_kernel
def minimize_loss(
    loop: Loop,
    likelihood: Likelihood,
    prior: Prior,
    values: np.ndarray,
    free_indices: Integers,
    max_steps: int,
    loss_cutoff: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Optimize the columns `free_indices` of `values` in place. They are the probes of `loop`.

    Return each group's loss, which includes the prior, and its mean cost. Optimization ends early
    if the total loss cannot fall below `loss_cutoff`.
    """
    group_count, size = len(values), len(free_indices)
    has_secant = np.zeros(size, np.int32)
    for column, index in enumerate(free_indices):
        has_secant[column] = loop.parameter_rows[index] != NO_ROW
    for term in loop.linearization.terms:
        if term[KIND] == PROBE:
            has_secant[term[SOURCE]] = False
    state = SolverState(
        values,
        values.copy(),
        np.full(group_count, np.inf),
        np.zeros(group_count),
        np.full(group_count, INITIAL_DAMPING * DAMPING_DECREASE_FACTOR),
        np.zeros(group_count, np.int32),
        np.zeros((group_count, size + 1, size + 1)),
    )
    work = np.zeros((size + 1, size + 1))

    for step_count in range(max_steps + 1):
        is_last = step_count == max_steps or size == 0
        trace = run_rollout(loop, state.trial_values, not is_last)
        needs_jacobian = False
        for group, mean_cost in enumerate(compute_mean_costs(likelihood, trace.costs)):
            data_loss = likelihood.sample_sizes[group] * np.log(mean_cost)
            state.is_accepted[group] = accept_trial(state, prior, group, data_loss)
            if state.is_accepted[group]:
                state.mean_costs[group] = mean_cost
                needs_jacobian |= state.damping[group] < MAX_DAMPING
        if is_last:
            break

        if needs_jacobian:
            columns = compute_jacobian(loop.linearization, trace, size)
            for column, index in enumerate(free_indices):
                if has_secant[column]:
                    shifted_values = state.trial_values.copy()
                    for row in shifted_values:
                        row[index] += get_secant_step(row[index])
                    shifted = run_rollout(loop, shifted_values, np.bool_(False))
                    store_difference(columns, column, shifted.samples, trace.samples)
            grams, _ = compute_normal_equations(likelihood, loop.schedule, trace.costs, columns)
            for group in range(group_count):
                if state.is_accepted[group]:
                    build_system(state, prior, group, grams[group], free_indices, has_secant)

        total_loss = total_gain = 0.0
        for group, sample_size in enumerate(likelihood.sample_sizes):
            gain = propose_trial(state, prior, group, free_indices, work)
            # The weights linearize a logarithm, so the quadratic model underestimates large gains.
            total_gain -= sample_size / 2 * np.log(max(1 - 2 * gain / sample_size, 0.01))
            total_loss += state.losses[group]
        if not total_gain or total_loss - GAIN_OPTIMISM_FACTOR * total_gain > loss_cutoff:
            break
    return state.losses, state.mean_costs
