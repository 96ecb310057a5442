"""Parsing, formatting, simplification and interval bounds of rules."""

import pytest
from builders import generate_trees
from hypothesis import given
from hypothesis import strategies as st
from reference import evaluate_tree

from gencl.rules.intervals import compute_interval
from gencl.rules.primitives import PRIMITIVES, VELOCITY, ValueType
from gencl.rules.program import find_state_variables, parse_program
from gencl.rules.simplify import simplify_tree
from gencl.rules.text import RuleError, format_rule, parse_rule
from gencl.rules.tree import TRUE, Call, Constant, Name, list_nodes

SCOPE = {VELOCITY: ValueType.NUMBER, "gap": ValueType.NUMBER, "red": ValueType.BOOLEAN}
LEAVES_BY_TYPE = {
    ValueType.NUMBER: Constant(-1.5e-7),
    ValueType.BOOLEAN: TRUE,
    ValueType.DEGREE: Constant(0.5, ValueType.DEGREE),
}
CONTINUOUS_AND_LOGICAL_PRIMITIVES = (
    "add", "subtract", "multiply", "min", "if", "if_truth", "and", "or", "not", "reach",
)  # fmt: skip


def build_leaf_operands(primitive):
    return [LEAVES_BY_TYPE[operand_type] for operand_type in primitive.operand_types]


@given(generate_trees(ValueType.NUMBER, SCOPE) | generate_trees(ValueType.BOOLEAN, SCOPE))
def test_formatted_tree_parses_to_the_same_tree(tree):
    assert parse_rule(format_rule(tree), SCOPE) == tree


@pytest.mark.parametrize("outer", PRIMITIVES.values(), ids=PRIMITIVES)
def test_every_nested_pair_of_primitives_round_trips(outer):
    for index, operand_type in enumerate(outer.operand_types):
        for inner in PRIMITIVES.values():
            if inner.result_type != operand_type:
                continue
            operands = build_leaf_operands(outer)
            operands[index] = Call(inner.name, tuple(build_leaf_operands(inner)))
            tree = Call(outer.name, tuple(operands))
            assert parse_rule(format_rule(tree), SCOPE) == tree


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("__import__('os').system('true')", "not part of the rule language"),
        ("gap.real", "not part of the rule language"),
        ("gap ** gap", "not part of the rule language"),
        ("1e999", "not part of the rule language"),
        ("gaps", "but gap is"),
        ("gap + red", "'red' is a condition, but is used where a number is expected"),
        ("min(gap)", "takes 2 operands"),
        ("gap +", "cannot parse"),
        ("+".join(["gap"] * 5000), "at most 100 levels"),
        ("+".join(["(" + "*".join(["gap"] * 30) + ")"] * 20), "has 1199 nodes: at most 1000"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_rule_raises_an_error_with_the_cause(text, expected_message):
    with pytest.raises(RuleError, match=expected_message):
        parse_rule(text, SCOPE)


@given(generate_trees(ValueType.NUMBER, SCOPE, CONTINUOUS_AND_LOGICAL_PRIMITIVES))
def test_simplification_preserves_the_value_and_leaves_no_double_sign(tree):
    variables = {VELOCITY: 37.3, "gap": 12.9, "red": True}
    simplified = simplify_tree(tree)
    # Constants are rounded, so the error scales with the largest intermediate value.
    max_magnitude = max(abs(evaluate_tree(node, variables)) for node in list_nodes(tree))
    expected = pytest.approx(evaluate_tree(tree, variables), abs=0.03 * max_magnitude)
    assert evaluate_tree(simplified, variables) == expected
    assert "+ -" not in format_rule(simplified)
    assert "- -" not in format_rule(simplified)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "2 * (gap * 3) + -1 if not (red and True) else (gap if 1 < 2 else 0)",
            "gap if red else 6 * (gap - 0.167)",
        ),
        ("abs(gap + -2.31)", "abs(gap - 2.31)"),
        ("5 - 0.3 * gap + 0.1 * (gap - 10)", "0.2 * (20 - gap)"),
        ("(2 * gap) * (3 * gap) / (4 * _velocity)", "1.5 * (gap ** 2 / _velocity)"),
        ("min(min(gap, 3), 2) + delay(0 * gap, 0)", "min(2, gap)"),
        ("gap + 2 * (1.5 if red else 0)", "gap + (3 if red else 0)"),
        ("red and gap < 103 and gap > 2", "red and gap > 2"),
        ("red and gap > 2 and gap > 5", "red and gap > 5"),
        ("red and gap < 20 and gap < 50", "red and gap < 20"),
        # A power saturates, so factoring a coefficient out of it would change its value.
        ("1 - 2 * (0.0001 * gap) ** 2", "2 * (0.5 - (0.0001 * gap) ** 2)"),
    ],
)
def test_rule_simplifies_to_the_expected_text(text, expected):
    assert format_rule(simplify_tree(parse_rule(text, SCOPE), {"gap": (0, 100)})) == expected


@given(generate_trees(ValueType.NUMBER, SCOPE), st.floats(0.3, 100), st.booleans())
def test_interval_contains_the_value_of_the_rule(tree, gap, red):
    low, high = compute_interval(tree, {"gap": (0.3, 100), VELOCITY: (0, 200)})
    value = evaluate_tree(tree, {VELOCITY: 37.3, "gap": gap, "red": red})
    assert abs(value) > 1e6 or low - 1e-6 <= value <= high + 1e-6


def test_interval_of_a_saturated_power_contains_the_saturation_value():
    low, high = compute_interval(parse_rule("(gap ** 3) ** 3", SCOPE), {"gap": (5, 6)})
    assert low <= 1e6 <= high


def test_variable_read_before_its_assignment_is_a_state_variable():
    program = parse_program(
        {"change": "gap - previous", "previous": "gap", "sum": "sum + change"}, SCOPE
    )
    assert find_state_variables(program) == ["previous", "sum"]
    assert program["previous"] == Name("gap")
