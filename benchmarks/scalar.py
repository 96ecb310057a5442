"""The control problem on a scalar stack machine compiled by numba, as a baseline for the engine."""

from collections.abc import Callable, Sequence

import numpy as np
from numba import njit
from numpy import float32

from benchmarks.problem import SIGNALS, ControlProblem
from gencl.engine.encoding import CONSTANT, NAME, SYMBOLS, encode_trees
from gencl.rules.tree import Tree, count_nodes

ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX, LESS, GREATER = (
    SYMBOLS[name]
    for name in ("add", "subtract", "multiply", "divide", "min", "max", "less", "greater")
)


@njit(error_model="numpy")
def evaluate_tree(symbols, values, node_count, inputs, stack):
    """Return the value of one tree, whose nodes are encoded in prefix order."""
    top = -1
    for node in range(node_count - 1, -1, -1):
        symbol = symbols[node]
        if symbol >= CONSTANT:
            top += 1
            stack[top] = inputs[int(values[node])] if symbol >= NAME else values[node]
            continue
        a, b = stack[top], stack[top - 1]
        top -= 1
        if symbol == ADD:
            stack[top] = a + b
        elif symbol == SUBTRACT:
            stack[top] = a - b
        elif symbol == MULTIPLY:
            stack[top] = a * b
        elif symbol == DIVIDE:
            stack[top] = (
                float32(1) if abs(b) < 1e-6 else min(float32(1e6), max(float32(-1e6), a / b))
            )
        elif symbol == MIN:
            stack[top] = min(a, b)
        elif symbol == MAX:
            stack[top] = max(a, b)
        elif symbol == LESS:
            stack[top] = a < b
        elif symbol == GREATER:
            stack[top] = a > b
        else:  # the conditional, which has a third operand
            top -= 1
            stack[top] = b if a else stack[top]
    return stack[0]


@njit(error_model="numpy")
def compute_losses(symbols, values, node_counts, line_m, red, target_kmh):
    """Return the mean speed RMSE of each tree. `symbols` and `values` are (trees, nodes)."""
    step_count, episode_count = line_m.shape
    losses = np.zeros(len(node_counts))
    inputs = np.empty(3, float32)
    stack = np.empty(symbols.shape[1], float32)
    for tree in range(len(node_counts)):
        tree_symbols, tree_values = symbols[tree], values[tree]
        for episode in range(episode_count):
            speed_kmh = target_kmh[0, episode]
            position_m = squared_error = float32(0)
            for step in range(step_count):
                inputs[0] = speed_kmh
                inputs[1] = line_m[step, episode] - position_m
                inputs[2] = red[step, episode]
                command = evaluate_tree(tree_symbols, tree_values, node_counts[tree], inputs, stack)
                if np.isnan(command):
                    command = float32(0)
                command = min(float32(100), max(float32(-100), command))
                speed_kmh = max(float32(0), speed_kmh + float32(0.036) * command)
                position_m += float32(0.027778) * speed_kmh
                squared_error += (speed_kmh - target_kmh[step, episode]) ** 2
            losses[tree] += np.sqrt(squared_error / (step_count - 1)) / episode_count
    return losses


def build_scalar_loss_function(
    problem: ControlProblem, trees: Sequence[Tree]
) -> Callable[[], np.ndarray]:
    node_counts = np.array([count_nodes(tree) for tree in trees])
    slots = {name: slot for slot, name in enumerate(SIGNALS)}
    genome = encode_trees(trees, slots, node_counts.max())
    return lambda: compute_losses(
        *genome, node_counts, problem.line_m, problem.red, problem.target_kmh
    )
