"""The rollout of a graph on an episode batch, which can record its linearization at every step."""

from typing import NamedTuple

import numpy as np

from gencl.engine.autodiff.delays import add_delayed, add_derivative_by_delay, find_lags
from gencl.engine.autodiff.graph import NO_ROW, Graph
from gencl.engine.autodiff.instructions import (
    DELAY,
    OPCODE,
    OPERAND_A,
    OPERAND_B,
    OPERAND_C,
    RESULT,
    execute_code,
    link_code,
)
from gencl.engine.autodiff.linearization import COEFFICIENT, KIND, PREVIOUS, Linearization
from gencl.engine.autodiff.rows import assign, vectorize
from gencl.engine.batch import (
    EVENT_EPISODE,
    EVENT_IS_START,
    EVENT_SIMD_LANE,
    EVENT_STEP,
    SAMPLE_INTERVAL_STEPS,
)
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.lowering import RING_SIZE, STEP_COUNT_SLOT
from gencl.engine.rollout import MAX_COST, combine_errors
from gencl.engine.simd import Floats, Integers
from gencl.engine.vectors import select

SAMPLE_PHASE = SAMPLE_INTERVAL_STEPS // 2  # The step within each interval that is sampled.
assign_unless_first_step = vectorize(lambda step_count, x: select(step_count, x, 0.0))


class Schedule(NamedTuple):
    """An episode batch with as many SIMD lanes as it can fill. See `BatchArrays`."""

    inputs: Floats  # (steps, channels, SIMD lanes)
    events: Integers
    step_counts: Integers
    groups: Integers
    initial_values: Floats
    sample_episodes: Integers  # (samples, SIMD lanes): the episode of each sample, or -1.


class Loop(NamedTuple):
    """A closed loop that is ready to run."""

    graph: Graph
    linearization: Linearization
    schedule: Schedule
    initialized_rows: Integers  # One for each column of `schedule.initial_values`.
    parameter_rows: Integers  # The constants that differ between groups, or NO_ROW if unused.
    cost_rows: Integers  # The accumulated squared and absolute errors.
    sampled_rows: Integers  # The residuals, then any other rows to record.


class Trace(NamedTuple):
    costs: Floats  # (episodes,)
    samples: Floats  # (samples, sampled rows, SIMD lanes)
    coefficients: Floats  # (steps, terms, SIMD lanes), with no terms if they are not recorded.


@compile_inline
def execute_delay(
    instruction: Integers, rows: Floats, history: Floats, step: int, with_derivative: bool
) -> None:
    result, steps = rows[instruction[RESULT]], rows[instruction[OPERAND_B]]
    derivative = rows[instruction[OPERAND_C]]
    assign(history[step % RING_SIZE], rows[instruction[OPERAND_A]])
    assign(result, 0)
    assign(derivative, 0)
    for lag in find_lags(steps):
        past = history[(step - lag) % RING_SIZE]
        add_delayed(result, result, steps, lag, past)
        if with_derivative:
            add_derivative_by_delay(derivative, derivative, steps, lag, past)


@compile_inline
def run_steps(
    loop: Loop,
    code: Integers,
    states: Integers,
    rows: Floats,
    histories: Floats,
    trace: Trace,
    steps: range,
) -> None:
    graph, terms = loop.graph, loop.linearization.terms
    is_linearized = trace.coefficients.shape[1] > 0
    for step in steps:
        for channel, row in enumerate(graph.channel_rows):
            if row != NO_ROW:
                assign(rows[row], loop.schedule.inputs[step, channel])
        delay_count = 0
        position = execute_code(rows, code, 0)
        while position < len(code) - 1:
            history = histories[delay_count * RING_SIZE :]
            execute_delay(graph.code[position], rows, history, step, is_linearized)
            delay_count += 1
            position = execute_code(rows, code, position + 1)
        for term in range(trace.coefficients.shape[1]):
            coefficient = rows[terms[term, COEFFICIENT]]
            if terms[term, KIND] == PREVIOUS:
                step_counts = rows[STEP_COUNT_SLOT]
                assign_unless_first_step(trace.coefficients[step, term], step_counts, coefficient)
            else:
                assign(trace.coefficients[step, term], coefficient)
        if step % SAMPLE_INTERVAL_STEPS == SAMPLE_PHASE:
            for index, row in enumerate(loop.sampled_rows):
                assign(trace.samples[step // SAMPLE_INTERVAL_STEPS, index], rows[row])
        for row in states:
            assign(rows[row], rows[graph.state_sources[row]])


@compile_kernel
def run_rollout(loop: Loop, parameter_values: np.ndarray, is_linearized: bool) -> Trace:
    """Run all episodes with `parameter_values`, of shape (groups, parameters)."""
    graph, schedule = loop.graph, loop.schedule
    step_count, _, width = schedule.inputs.shape
    term_count = len(loop.linearization.terms) if is_linearized else 0
    sample_count = len(schedule.sample_episodes)
    trace = Trace(
        np.zeros(len(schedule.groups), np.float32),
        np.empty((sample_count, len(loop.sampled_rows), width), np.float32),
        np.empty((step_count, term_count, width), np.float32),
    )
    rows = np.empty((len(loop.linearization.constants), width), np.float32)
    for index, value in enumerate(loop.linearization.constants):
        assign(rows[index], value)
    delay_count = 0
    for instruction in graph.code:
        delay_count += instruction[OPCODE] == DELAY
    histories = np.zeros((delay_count * RING_SIZE, width), np.float32)
    states = np.zeros(len(graph.state_sources), np.int32)
    state_count = 0
    for index, source in enumerate(graph.state_sources):
        states[state_count] = index
        state_count += source != NO_ROW
    states = states[:state_count]

    backward_code = loop.linearization.code
    code = link_code(graph.code, backward_code[: len(backward_code) * is_linearized], width)
    step = 0
    for event in schedule.events:
        run_steps(loop, code, states, rows, histories, trace, range(step, event[EVENT_STEP]))
        step = event[EVENT_STEP]
        simd_lane, episode = event[EVENT_SIMD_LANE], event[EVENT_EPISODE]
        if event[EVENT_IS_START]:
            for row in states:
                rows[row, simd_lane] = 0
            for column, row in enumerate(loop.initialized_rows):
                rows[row, simd_lane] = schedule.initial_values[episode, column]
            for column, row in enumerate(loop.parameter_rows):
                if row != NO_ROW:
                    rows[row, simd_lane] = parameter_values[schedule.groups[episode], column]
        else:
            squared_sum, absolute_sum = rows[loop.cost_rows[0]], rows[loop.cost_rows[1]]
            cost = combine_errors(
                squared_sum[simd_lane], absolute_sum[simd_lane], schedule.step_counts[episode]
            )
            trace.costs[episode] = cost if cost < MAX_COST else MAX_COST
    return trace
