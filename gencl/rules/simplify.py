"""Algebraic simplification of rules: constant folding, rewrite rules and collection of terms."""

import operator
from collections.abc import Callable, Mapping

from gencl.rules.intervals import Interval, compute_interval
from gencl.rules.primitives import MAX_DELAY_S, MIN_MAGNITUDE, STEP_S
from gencl.rules.tree import (
    FALSE,
    TRUE,
    Call,
    Constant,
    Tree,
    build_call,
    list_constants,
    replace_constants,
    round_significant,
    transform_tree,
)

FOLDABLE_OPERATIONS: dict[str, Callable[..., float]] = {
    "sqrt": lambda x: max(x, 0) ** 0.5,
    "abs": abs,
    "less": operator.lt,
    "greater": operator.gt,
    "min": min,
    "max": max,
    "not": operator.not_,
}
ARITHMETIC_PRIMITIVES = ("add", "subtract", "multiply", "divide")
IDENTITY_ELEMENTS = {"and": TRUE, "or": FALSE}
ABSORBING_ELEMENTS = {"and": FALSE, "or": TRUE}
# a * x + b is factored into gain * (x + offset) only within these limits on the magnitudes.
MIN_FACTORED_GAIN = 1e-4
MAX_FACTORED_OFFSET = 1e4
# The coefficient of each term of a sum. The key None holds the constant term.
LinearCombination = dict[Tree | None, float]


def simplify_tree(tree: Tree, ranges: Mapping[str, Interval] = {}) -> Tree:
    """Return a more readable equivalent of `tree`, with constants at three significant digits.

    The equivalence holds while the variables stay within `ranges`.
    """

    def simplify_node(node: Tree) -> Tree:
        return _collect_terms(_apply_rewrite_rules(_fold_true_comparison(node, ranges)))

    return round_constants(transform_tree(tree, simplify_node))


def round_constants(tree: Tree) -> Tree:
    """Return `tree` with its numeric constants rounded to three significant digits."""
    return replace_constants(tree, map(round_significant, list_constants(tree)))


def _fold_true_comparison(node: Tree, ranges: Mapping[str, Interval]) -> Tree:
    """Return TRUE if `node` is a comparison that always holds within `ranges`, else `node`."""
    match node:
        case Call("less", (smaller, larger)) | Call("greater", (larger, smaller)):
            if compute_interval(smaller, ranges)[1] < compute_interval(larger, ranges)[0]:
                return TRUE
    return node


def _expand_terms(tree: Tree, scale: float = 1) -> LinearCombination:
    """Return `scale * tree` as a linear combination."""
    match tree:
        case Constant(value):
            return {None: scale * value}
        case Call("add" | "subtract" as primitive, (left, right)):
            left_terms = _expand_terms(left, scale)
            right_terms = _expand_terms(right, scale if primitive == "add" else -scale)
            return {
                term: left_terms.get(term, 0) + right_terms.get(term, 0)
                for term in left_terms | right_terms
            }
        case Call("multiply", (Constant(value), term)) | Call("multiply", (term, Constant(value))):
            return _expand_terms(term, scale * value)
        case Call("divide", (term, Constant(value))) if abs(value) > MIN_MAGNITUDE:
            return _expand_terms(term, scale / value)
        case Call("if", (condition, Constant(value), Constant(0))):
            return {build_call("if", condition, Constant(scale * value), Constant(0)): 1}
        case Call("abs" | "sqrt" as primitive, (operand,)):
            term, coefficient = _split_coefficient(operand)
            if coefficient > 0:
                coefficient = FOLDABLE_OPERATIONS[primitive](coefficient)
                return {build_call(primitive, term): scale * coefficient}
        case Call("multiply" | "divide" as primitive, (left, right)):
            left_term, left_coefficient = _split_coefficient(left)
            right_term, right_coefficient = _split_coefficient(right)
            if primitive == "multiply":
                coefficient = left_coefficient * right_coefficient
            else:
                coefficient = left_coefficient / right_coefficient
            return {_build_product(primitive, left_term, right_term): scale * coefficient}
    return {tree: scale}


def _build_product(primitive: str, left: Tree, right: Tree) -> Tree:
    """Return the product or quotient of `left` and `right`, writing x * x as x ** 2."""
    if primitive == "multiply" and left == right:
        return build_call("power2", left)
    return build_call(primitive, left, right)


def _split_coefficient(tree: Tree) -> tuple[Tree, float]:
    """Return (term, coefficient) such that `tree` equals coefficient * term."""
    match tree:
        case Call("multiply", (Constant(value), term)) if abs(value) > MIN_MAGNITUDE:
            return term, value
    return tree, 1


def _collect_terms(node: Tree) -> Tree:
    """Return an arithmetic `node` with like terms combined, and any other node unchanged."""
    if not isinstance(node, Call) or node.primitive not in ARITHMETIC_PRIMITIVES:
        return node
    terms = {term: coefficient for term, coefficient in _expand_terms(node).items() if coefficient}
    if len(terms) == 2 and None in terms:
        # Factored, a * x + b reads as a controller: a gain times the deviation from a target.
        gain = next(abs(coefficient) for term, coefficient in terms.items() if term is not None)
        if max(terms.values()) <= 0:
            gain = -gain
        if (
            gain != 1
            and abs(gain) > MIN_FACTORED_GAIN
            and abs(terms[None] / gain) < MAX_FACTORED_OFFSET
        ):
            deviation = {term: coefficient / gain for term, coefficient in terms.items()}
            return build_call("multiply", Constant(gain), _build_sum(deviation))
    return _build_sum(terms)


def _build_sum(terms: LinearCombination) -> Tree:
    """Return `terms` as a tree: positive terms before negative ones, the constant last in each."""
    if not terms:
        return Constant(0)
    first, *others = sorted(terms.items(), key=lambda item: (item[1] < 0, item[0] is None))
    total = _scale_term(*first)
    for term, coefficient in others:
        primitive = "add" if coefficient > 0 else "subtract"
        total = build_call(primitive, total, _scale_term(term, abs(coefficient)))
    return total


def _scale_term(term: Tree | None, coefficient: float) -> Tree:
    if term is None:
        return Constant(coefficient)
    if round_significant(coefficient) == 1:
        return term
    return build_call("multiply", Constant(coefficient), term)


def _apply_rewrite_rules(node: Tree) -> Tree:
    """Fold `node` if its operands are constants, or else apply the first rewrite that matches."""
    if not isinstance(node, Call):
        return node
    primitive = node.primitive
    values = [operand.value for operand in node.operands if isinstance(operand, Constant)]
    if primitive in FOLDABLE_OPERATIONS and len(values) == len(node.operands):
        return Constant(float(FOLDABLE_OPERATIONS[primitive](*values)), node.value_type)
    match primitive, node.operands:
        case "if" | "if_truth", (Constant(is_true), if_true, if_false):
            return if_true if is_true else if_false
        case "if" | "if_truth", (_, if_true, if_false) if if_true == if_false:
            return if_true
        case "if" | "if_truth", (Call("not", (condition,)), if_true, if_false):
            return _apply_rewrite_rules(build_call(primitive, condition, if_false, if_true))
        case "if_truth", (condition, if_true, Constant(0)):
            return _apply_rewrite_rules(build_call("and", condition, if_true))
        case "if_truth", (condition, Constant(1), if_false):
            return _apply_rewrite_rules(build_call("or", condition, if_false))
        case "reach", (Constant(target), distance) if target < 0:
            return build_call("reach", Constant(0), distance)
        case "not", (Call("not", (operand,)),):
            return operand
        case "min" | "max" | "and" | "or", (left, right) if left == right:
            return left
        case "and", (
            Call("and", (rest, Call("less" | "greater" as relation, (operand, Constant(limit))))),
            Call(other_relation, (other_operand, Constant(other_limit))),
        ) if (relation, operand) == (other_relation, other_operand):
            tighter = min(limit, other_limit) if relation == "less" else max(limit, other_limit)
            return build_call("and", rest, build_call(relation, operand, Constant(tighter)))
        case "less" | "greater", (left, right) if left == right:
            return Constant(0, node.value_type)
        case "delay" | "delay_truth" | "smooth", (operand, Constant(lag_s)) if lag_s < STEP_S / 2:
            return operand
        case "delay" | "delay_truth", (operand, Constant(lag_s)) if lag_s > MAX_DELAY_S:
            return build_call(primitive, operand, Constant(MAX_DELAY_S))
        case "min" | "max", (operand, Constant() as bound):
            return _apply_rewrite_rules(build_call(primitive, bound, operand))
        case "min" | "max", (
            Constant() as bound,
            Call(inner_primitive, (Constant() as inner_bound, operand)),
        ) if inner_primitive == primitive:
            merged_bound = _apply_rewrite_rules(build_call(primitive, bound, inner_bound))
            return build_call(primitive, merged_bound, operand)
        case "less" | "greater", (Constant() as bound, operand):
            return build_call("less" if primitive == "greater" else "greater", operand, bound)
        case "and" | "or", (left, right) if ABSORBING_ELEMENTS[primitive] in (left, right):
            return ABSORBING_ELEMENTS[primitive]
        case "and" | "or", (left, right) if IDENTITY_ELEMENTS[primitive] in (left, right):
            return right if left == IDENTITY_ELEMENTS[primitive] else left
    return node
