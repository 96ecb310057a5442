"""The linearization of one step, as a small linear system with time-varying coefficients.

Its variables are the perturbations of a few rows: the residuals, the states, both sides of each
delay, and each row that affects more than one of those. Every other row belongs to the one variable
that it affects, so a single reverse pass through the step gives all coefficients.

Its inputs are probes: rows to which a perturbation is added, such as the parameters.
"""

from typing import NamedTuple

import numpy as np

from gencl.engine.autodiff.graph import COPY, NO_ROW, Graph, GraphBuilder, add_instruction, add_row
from gencl.engine.autodiff.instructions import (
    DELAY,
    FIRST_DERIVATIVE,
    HAS_DERIVATIVE,
    INSTRUCTION_SIZE,
    MAX_OPERAND_COUNT,
    OPCODE,
    OPCODES,
    OPERAND_A,
    OPERAND_B,
    OPERAND_C,
    RESULT,
)
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.lowering import RING_SIZE
from gencl.engine.simd import Floats, Integers

# The columns of a term: variable TARGET += row COEFFICIENT * SOURCE.
TARGET, SOURCE, KIND, COEFFICIENT = range(4)
# The kinds of a term. SOURCE is a variable in the same step, in the previous step, or as many steps
# ago as the row COEFFICIENT says; or it is the index of a probe.
CURRENT, PREVIOUS, DELAYED, PROBE = range(4)
NO_VARIABLE = -1
ADD, SUBTRACT = OPCODES["add"], OPCODES["subtract"]


class Linearization(NamedTuple):
    code: Integers  # The instructions that compute the coefficients, after those of the graph.
    constants: Floats  # (rows,): the initial values of the graph's rows and of the added ones.
    terms: Integers  # (terms, 4), sorted by TARGET.
    history_starts: Integers  # (variables + 1,): the offsets of the variables' ring buffers.
    residual_variables: Integers  # (residuals,), or NO_VARIABLE where no probe has an effect.


class Layout(NamedTuple):
    """The role of each row of a graph in its linearization."""

    is_varied: Integers  # (rows,): whether it depends differentiably on a probe.
    owners: Integers  # (rows,): the row of the variable that it belongs to, or NO_ROW.
    variables: Integers  # (rows,): the index of the variable that it is, or NO_VARIABLE.
    adjoints: Integers  # (variables, rows): the row that holds the variable's derivative by it.
    delay_positions: Integers  # (variables,): the index of its DELAY instruction, or NO_ROW.


@compile_inline
def mark_varied_rows(graph: Graph, is_varied: Integers) -> None:
    """Extend `is_varied` to all rows that depend differentiably on a marked one."""
    has_changed = True
    while has_changed:
        for instruction in graph.code:
            for index in range(MAX_OPERAND_COUNT):
                if HAS_DERIVATIVE[instruction[OPCODE], index]:
                    is_varied[instruction[RESULT]] |= is_varied[instruction[OPERAND_A + index]]
        has_changed = False
        for row, source in enumerate(graph.state_sources):
            if source != NO_ROW and is_varied[source] and not is_varied[row]:
                is_varied[row] = has_changed = True


@compile_inline
def assign_owners(graph: Graph, is_varied: Integers, owners: Integers) -> None:
    """Set the owner of each varied row that affects a row that owns itself, which is a variable.

    A row's owner is the only variable that it affects directly, or else the row itself.
    """
    has_changed = True
    while has_changed:
        has_changed = False
        for row, owner in enumerate(owners):
            source = graph.state_sources[row]
            if owner != NO_ROW and source != NO_ROW:
                owners[source] = source
            if owner != row:
                owners[row] = NO_ROW
        for position in range(len(graph.code) - 1, -1, -1):
            instruction = graph.code[position]
            result, is_delay = instruction[RESULT], instruction[OPCODE] == DELAY
            if owners[result] == NO_ROW:
                continue
            if is_delay:
                owners[result] = result
            for index in range(MAX_OPERAND_COUNT):
                row = instruction[OPERAND_A + index]
                if HAS_DERIVATIVE[instruction[OPCODE], index] and is_varied[row]:
                    is_shared = owners[row] != NO_ROW and owners[row] != owners[result]
                    owners[row] = row if is_shared or (is_delay and index == 0) else owners[result]
                    source = graph.state_sources[row]
                    has_changed |= source != NO_ROW and owners[source] != source


@compile_inline
def add_reverse_pass(graph: Graph, layout: Layout, builder: GraphBuilder, zero: int) -> None:
    """Add the chain rule's instructions to `builder`, and their results to `layout.adjoints`."""
    for position in range(len(graph.code) - 1, -1, -1):
        instruction = graph.code[position]
        owner = layout.owners[instruction[RESULT]]
        if owner == NO_ROW:
            continue
        adjoints = layout.adjoints[layout.variables[owner]]
        adjoint = np.intp(adjoints[instruction[RESULT]])
        opcode = np.intp(instruction[OPCODE])
        a, b = np.intp(instruction[OPERAND_A]), np.intp(instruction[OPERAND_B])
        c = np.intp(instruction[OPERAND_C])
        if opcode == DELAY:
            layout.delay_positions[layout.variables[owner]] = position
            adjoints[b] = c if layout.is_varied[b] else zero
            continue
        for index, operand in enumerate((a, b, c)):
            if HAS_DERIVATIVE[opcode, index] and layout.is_varied[operand]:
                addend = np.intp(adjoints[operand])
                is_unit = opcode == ADD or (opcode in (COPY, SUBTRACT) and index == 0)
                if is_unit and addend == zero:
                    adjoints[operand] = adjoint
                else:
                    derivative = FIRST_DERIVATIVE + MAX_OPERAND_COUNT * opcode + index
                    fields = (derivative, a, b, c, adjoint, addend)
                    adjoints[operand] = add_instruction(builder, fields)


@compile_inline
def set_term(term: Integers, target: int, source: int, kind: int, coefficient: int) -> int:
    """Fill in `term`, and return 1 to count it."""
    term[TARGET], term[SOURCE], term[KIND], term[COEFFICIENT] = target, source, kind, coefficient
    return 1


@compile_inline
def collect_terms(
    graph: Graph, layout: Layout, probe_rows: Integers, zero: int, terms: Integers
) -> int:
    """Write the terms of all variables to `terms`, and return their number."""
    variables, count = layout.variables, 0
    for target, adjoints in enumerate(layout.adjoints):
        if layout.delay_positions[target] != NO_ROW:
            delay = graph.code[layout.delay_positions[target]]
            if layout.is_varied[delay[OPERAND_A]]:
                source = variables[delay[OPERAND_A]]
                count += set_term(terms[count], target, source, DELAYED, delay[OPERAND_B])
        for row, adjoint in enumerate(adjoints):
            if adjoint != zero and graph.state_sources[row] != NO_ROW:
                source = variables[graph.state_sources[row]]
                count += set_term(terms[count], target, source, PREVIOUS, adjoint)
            elif adjoint != zero and NO_VARIABLE < variables[row] < target:
                count += set_term(terms[count], target, variables[row], CURRENT, adjoint)
        for probe, probe_row in enumerate(probe_rows):
            owner = NO_ROW if probe_row == NO_ROW else layout.owners[probe_row]
            if owner != NO_ROW and variables[owner] == target:
                count += set_term(terms[count], target, probe, PROBE, adjoints[probe_row])
    return count


@compile_kernel
def linearize_graph(graph: Graph, probe_rows: Integers, residual_rows: Integers) -> Linearization:
    """Return the linear system from perturbations of `probe_rows` to those of `residual_rows`."""
    row_count = len(graph.constants)
    is_varied = np.zeros(row_count, np.int32)
    for row in probe_rows:
        if row != NO_ROW:
            is_varied[row] = True
    mark_varied_rows(graph, is_varied)
    owners = np.full(row_count, NO_ROW, np.int32)
    for row in residual_rows:
        if is_varied[row]:
            owners[row] = row
    assign_owners(graph, is_varied, owners)
    variables = np.full(row_count, NO_VARIABLE, np.int32)
    variable_count = 0
    for index, owner in enumerate(owners):
        if owner == index and graph.state_sources[index] == NO_ROW:
            variables[index] = variable_count
            variable_count += 1

    max_count = MAX_OPERAND_COUNT * len(graph.code) + len(probe_rows)
    builder = GraphBuilder(
        np.zeros((max_count, INSTRUCTION_SIZE), np.int32),
        np.zeros(row_count + 2 + max_count, np.float32),
        np.zeros(2, np.int32),
    )
    for value in graph.constants:
        add_row(builder, value)
    zero, one = add_row(builder, 0.0), add_row(builder, 1.0)
    adjoints = np.full((variable_count, row_count), zero, np.int32)
    for index, variable in enumerate(variables):
        if variable != NO_VARIABLE:
            adjoints[variable, index] = one
    delay_positions = np.full(variable_count, NO_ROW, np.int32)
    layout = Layout(is_varied, owners, variables, adjoints, delay_positions)
    add_reverse_pass(graph, layout, builder, zero)
    terms = np.zeros((max_count, 4), np.int32)
    terms = terms[: collect_terms(graph, layout, probe_rows, zero, terms)]

    history_starts = np.zeros(variable_count + 1, np.int32)
    for term in terms:
        if term[KIND] == DELAYED:
            history_starts[term[SOURCE] + 1] = RING_SIZE
    for index in range(variable_count):  # The others need only the current and the previous step.
        history_starts[index + 1] = history_starts[index] + max(history_starts[index + 1], 2)
    residual_variables = np.zeros(len(residual_rows), np.int32)
    for index, row in enumerate(residual_rows):
        residual_variables[index] = variables[row]
    code, constants = builder.code[: builder.counts[0]], builder.constants[: builder.counts[1]]
    return Linearization(code, constants, terms, history_starts, residual_variables)
