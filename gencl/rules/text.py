"""Parsing and formatting of rules. The syntax is Python's, but the text is never executed."""

import ast
import difflib
from collections.abc import Mapping
from functools import reduce

from gencl.rules.primitives import FUNCTION_NAMES, PRIMITIVES, Precedence, Primitive, ValueType
from gencl.rules.tree import (
    FALSE,
    TRUE,
    Call,
    Constant,
    Name,
    Tree,
    build_call,
    count_nodes,
    is_numeric_constant,
)

MAX_RULE_NODES = 1000
MAX_RULE_DEPTH = 100
MAX_LITERAL_MAGNITUDE = 1e9
OPERATOR_PRIMITIVES = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Lt: "less",
    ast.Gt: "greater",
    ast.Eq: "equal",
    ast.NotEq: "unequal",
    ast.And: "and",
    ast.Or: "or",
}
TYPE_DESCRIPTIONS = {
    ValueType.NUMBER: "a number",
    ValueType.BOOLEAN: "a condition",
    ValueType.DEGREE: "a degree",
}
# The type of each variable that a rule may read.
Scope = Mapping[str, ValueType]


class RuleError(ValueError):
    """A rule has a syntax, name or type error, or exceeds a size limit."""


def format_rule(tree: Tree, primitives: Mapping[str, Primitive] = PRIMITIVES) -> str:
    """Return text that `parse_rule` parses back to `tree`.

    An export passes `primitives` with the templates and precedences of its target language.
    """
    if isinstance(tree, Name):
        return tree.name
    if isinstance(tree, Constant):
        if tree.value_type == ValueType.BOOLEAN:
            return str(bool(tree.value))
        return repr(float(tree.value) + 0.0).removesuffix(".0")  # Adding 0.0 normalises -0.0.
    primitive = primitives[tree.primitive]
    operand_texts = []
    for index, operand in enumerate(tree.operands):
        text = format_rule(operand, primitives)
        if _get_precedence(operand, primitives) < _get_min_operand_precedence(primitive, index):
            text = f"({text})"
        operand_texts.append(text)
    return primitive.template.format(*operand_texts)


def _get_precedence(tree: Tree, primitives: Mapping[str, Primitive]) -> Precedence:
    if isinstance(tree, Call):
        return primitives[tree.primitive].precedence
    if isinstance(tree, Constant) and tree.value < 0:
        return Precedence.SIGN
    return Precedence.ATOM


def _get_min_operand_precedence(primitive: Primitive, operand_index: int) -> int:
    """Return the lowest precedence that the operand at `operand_index` needs no parentheses for."""
    precedence = primitive.precedence
    if precedence == Precedence.ATOM:
        return Precedence.IF
    if precedence in (Precedence.COMPARISON, Precedence.POWER):
        return precedence + 1
    # A conditional associates through its else branch, and other operators to the left.
    associative_index = 2 if precedence == Precedence.IF else 0
    return precedence if operand_index == associative_index else precedence + 1


def parse_rule(text: str, scope: Scope, expected_type: ValueType | None = None) -> Tree:
    """Parse `text`, which may read the variables in `scope`.

    Raise RuleError if `text` is invalid, or if `expected_type` is given and is not its type.
    """
    try:
        expression = ast.parse(" ".join(text.split()), mode="eval").body
        tree = _convert_expression(expression, scope, 0)
    except SyntaxError as error:
        raise RuleError(f"cannot parse {text!r:.80}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise RuleError(
            f"the rule is nested too deeply: at most {MAX_RULE_DEPTH} levels are allowed"
        ) from None
    node_count = count_nodes(tree)
    if node_count > MAX_RULE_NODES:
        raise RuleError(f"the rule has {node_count} nodes: at most {MAX_RULE_NODES} are allowed")
    if expected_type is not None and tree.value_type != expected_type:
        raise RuleError(
            f"{text!r:.80} must be {TYPE_DESCRIPTIONS[expected_type]}, "
            f"not {TYPE_DESCRIPTIONS[tree.value_type]}"
        )
    return tree


def _convert_expression(node: ast.expr, scope: Scope, depth: int) -> Tree:
    """Convert the Python syntax tree `node`, which is nested `depth` levels deep, to a rule."""
    if depth > MAX_RULE_DEPTH:
        raise RecursionError

    def convert_child(child: ast.expr) -> Tree:
        return _convert_expression(child, scope, depth + 1)

    match node:
        case ast.Constant(bool(value)):
            return TRUE if value else FALSE
        case ast.Constant(int(number) | float(number)) if abs(number) <= MAX_LITERAL_MAGNITUDE:
            return Constant(float(number))
        case ast.Name(name):
            return _resolve_name(name, scope)
        case ast.UnaryOp(ast.USub(), child):
            operand = convert_child(child)
            if isinstance(operand, Constant) and operand.value_type == ValueType.NUMBER:
                return Constant(-operand.value)
            return _build_checked_call("multiply", Constant(-1), operand)
        case ast.UnaryOp(ast.Not(), child):
            return _build_checked_call("not", convert_child(child))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(n))) if f"power{n}" in PRIMITIVES:
            return _build_checked_call(f"power{n}", convert_child(base))
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
            type(operator) in OPERATOR_PRIMITIVES
        ):
            primitive = OPERATOR_PRIMITIVES[type(operator)]
            return _build_checked_call(primitive, convert_child(left), convert_child(right))
        case ast.Compare(left, [ast.LtE() | ast.GtE() as relation], [right]):
            primitive = "greater" if isinstance(relation, ast.LtE) else "less"
            complement = _build_checked_call(primitive, convert_child(left), convert_child(right))
            return build_call("not", complement)
        case ast.BoolOp(connective, children):
            # Python's flat list of n operands becomes a chain of depth n - 1.
            chain_depth = depth + len(children) - 1
            operands = [_convert_expression(child, scope, chain_depth) for child in children]
            primitive = OPERATOR_PRIMITIVES[type(connective)]
            return reduce(lambda left, right: _build_checked_call(primitive, left, right), operands)
        case ast.IfExp(test, body, orelse):
            if_true = convert_child(body)
            primitive = "if" if if_true.value_type == ValueType.NUMBER else "if_truth"
            condition = convert_child(test)
            return _build_checked_call(primitive, condition, if_true, convert_child(orelse))
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTION_NAMES:
            operands = [convert_child(argument) for argument in arguments]
            if name == "delay" and operands and operands[0].value_type == ValueType.BOOLEAN:
                return _build_checked_call("delay_truth", *operands)
            return _build_checked_call(name, *operands)
    raise RuleError(f"{ast.unparse(node)!r:.80} is not part of the rule language")


def _resolve_name(name: str, scope: Scope) -> Name:
    if name in scope:
        return Name(name, scope[name])
    message = f"{name} is not known here"
    suggestions = difflib.get_close_matches(name, scope, n=1)
    if suggestions:
        message += f" (but {suggestions[0]} is)"
    raise RuleError(message)


def _build_checked_call(primitive: str, *operands: Tree) -> Call:
    """Return a call of `primitive`, or raise RuleError if `operands` do not fit its signature."""
    operand_types = PRIMITIVES[primitive].operand_types
    if len(operands) != len(operand_types):
        raise RuleError(f"{primitive} takes {len(operand_types)} operands, not {len(operands)}")
    operands = tuple(map(_coerce_literal, operands, operand_types))
    for operand, expected_type in zip(operands, operand_types, strict=True):
        if operand.value_type != expected_type:
            raise RuleError(
                f"{format_rule(operand)!r:.80} is {TYPE_DESCRIPTIONS[operand.value_type]}, "
                f"but is used where {TYPE_DESCRIPTIONS[expected_type]} is expected"
            )
    return Call(primitive, operands)


def _coerce_literal(operand: Tree, expected_type: ValueType) -> Tree:
    """Retype a numeric literal in [0, 1] if `expected_type` is DEGREE, which has no literals."""
    if (
        expected_type == ValueType.DEGREE
        and isinstance(operand, Constant)
        and is_numeric_constant(operand)
        and 0 <= operand.value <= 1
    ):
        return Constant(operand.value, expected_type)
    return operand
