"""Forward and reverse propagation through the time steps of a linearized rollout.

Both work on blocks of rows: one row per probe going forward, and one per seed going backward.
"""

import numpy as np

from gencl.engine.autodiff.delays import add_delayed, find_lags
from gencl.engine.autodiff.linearization import (
    DELAYED,
    KIND,
    NO_VARIABLE,
    PREVIOUS,
    PROBE,
    SOURCE,
    TARGET,
    Linearization,
)
from gencl.engine.autodiff.rollout import SAMPLE_PHASE, Trace
from gencl.engine.autodiff.rows import assign, multiply_add, vectorize
from gencl.engine.batch import SAMPLE_INTERVAL_STEPS
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.simd import Floats, Integers

add = vectorize(lambda x, y: x + y)
multiply = vectorize(lambda x, y: x * y)


@compile_inline
def find_block(system: Linearization, variable: int, step: int) -> np.uintp:
    """Return the index of the block of `variable` at `step`, within the variable's ring buffer."""
    start = system.history_starts[variable]
    return np.uintp(start + (step & (system.history_starts[variable + 1] - start - 1)))


@compile_inline
def propagate_forward(
    system: Linearization, coefficients: Floats, blocks: Floats, jacobian: Floats
) -> None:
    """Write the derivative of each residual sample by each probe into `jacobian`.

    The shapes are (steps, terms, SIMD lanes) for `coefficients`, (samples, residuals, at least
    probes, SIMD lanes) for `jacobian`, and (`system.history_starts[-1]`, probes, SIMD lanes) for
    `blocks`, which must be zero.
    """
    terms = system.terms
    for step in range(len(coefficients)):
        for term in range(len(terms)):
            kind, source, coefficient = (
                terms[term, KIND],
                terms[term, SOURCE],
                coefficients[step, term],
            )
            total = blocks[find_block(system, terms[term, TARGET], step)]
            is_first = term == 0 or terms[term - 1, TARGET] != terms[term, TARGET]
            if is_first and kind >= DELAYED:
                assign(total, 0)
            if kind == PROBE:
                if source < len(total):
                    add(total[source], total[source], coefficient)
            elif kind == DELAYED:
                for lag in find_lags(coefficient):
                    past = blocks[find_block(system, source, step - lag)]
                    add_delayed(total, total, coefficient, lag, past)
            else:
                block = blocks[find_block(system, source, step - (kind == PREVIOUS))]
                if is_first:
                    multiply(total, coefficient, block)
                else:
                    multiply_add(total, total, coefficient, block)
        if step % SAMPLE_INTERVAL_STEPS == SAMPLE_PHASE:
            for index, variable in enumerate(system.residual_variables):
                if variable != NO_VARIABLE:
                    result = jacobian[step // SAMPLE_INTERVAL_STEPS, index, : blocks.shape[1]]
                    assign(result, blocks[find_block(system, variable, step)])


@compile_kernel
def compute_jacobian(system: Linearization, trace: Trace, probe_count: int) -> Floats:
    """Return the residuals' derivatives by the first `probe_count` probes, then the residuals.

    The shape is (samples, residuals, probe_count + 1, SIMD lanes).
    """
    sample_count, _, width = trace.samples.shape
    residual_count = len(system.residual_variables)
    columns = np.zeros((sample_count, residual_count, probe_count + 1, width), np.float32)
    if probe_count:
        blocks = np.zeros((system.history_starts[-1], probe_count, width), np.float32)
        propagate_forward(system, trace.coefficients, blocks, columns)
    for sample in range(sample_count):
        for residual in range(residual_count):
            assign(columns[sample, residual, probe_count], trace.samples[sample, residual])
    return columns


@compile_inline
def propagate_backward(
    system: Linearization,
    coefficients: Floats,
    step: int,
    blocks: Floats,
    sums: Floats,
    first_probe: int,
) -> None:
    """Propagate `blocks` back through `step`, and add the probes from `first_probe` to `sums`."""
    terms = system.terms
    for term in range(len(terms) - 1, -1, -1):
        kind, source, coefficient = terms[term, KIND], terms[term, SOURCE], coefficients[step, term]
        block = blocks[find_block(system, terms[term, TARGET], step)]
        if kind == DELAYED:
            for lag in find_lags(coefficient):
                total = blocks[find_block(system, source, step - lag)]
                add_delayed(total, total, coefficient, lag, block)
        elif kind != PROBE:
            total = blocks[find_block(system, source, step - (kind == PREVIOUS))]
            multiply_add(total, total, coefficient, block)
        elif source >= first_probe:
            multiply_add(sums[source - first_probe], sums[source - first_probe], coefficient, block)
        if term == 0 or terms[term - 1, TARGET] != terms[term, TARGET]:
            assign(block, 0)  # An earlier step reuses this entry of the ring buffer.


@compile_kernel
def compute_costates(
    system: Linearization,
    coefficients: Floats,
    seeds: Floats,
    positions: Integers,
    first_probe: int,
    costates: Floats,
) -> None:
    """Write the derivative of each seed's inner product with the residuals by each probe.

    A probe's perturbation lasts for the interval of one sample. `positions`, of shape (samples,
    SIMD lanes), holds each sample's index in `seeds` and `costates`, or -1 to skip it. Their shapes
    are (positions, residuals, seeds) and (positions, probes from `first_probe`, seeds).
    """
    _, probe_count, seed_count = costates.shape
    width = positions.shape[1]
    blocks = np.zeros((system.history_starts[-1], seed_count, width), np.float32)
    sums = np.zeros((probe_count, seed_count, width), np.float32)
    for step in range(len(coefficients) - 1, -1, -1):
        sample_positions = positions[step // SAMPLE_INTERVAL_STEPS]
        if step % SAMPLE_INTERVAL_STEPS == SAMPLE_PHASE:
            for index, variable in enumerate(system.residual_variables):
                if variable != NO_VARIABLE:
                    block = blocks[find_block(system, variable, step)]
                    for simd_lane, position in enumerate(sample_positions):
                        for seed in range(seed_count if position >= 0 else 0):
                            block[seed, simd_lane] += seeds[position, index, seed]
        propagate_backward(system, coefficients, step, blocks, sums, first_probe)
        if step % SAMPLE_INTERVAL_STEPS == 0:
            for probe in range(probe_count):
                for simd_lane, position in enumerate(sample_positions):
                    for seed in range(seed_count if position >= 0 else 0):
                        costates[position, probe, seed] = sums[probe, seed, simd_lane]
                assign(sums[probe], 0)
