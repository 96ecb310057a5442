"""Lowering an agent to a single straight-line program."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING

from gencl.driving.factors import (
    LAUNCH_FACTOR,
    PERCEIVED_SIGNALS,
    build_perception_program,
)
from gencl.driving.hierarchy import RESPONSE_TIME, get_sentinel_name
from gencl.driving.inputs import ABSENT, SPEED_LIMIT
from gencl.driving.noise import ACCELERATION_NOISE, NOISELESS_ACCELERATION
from gencl.driving.safeguards.coverage import (
    CRUISE_CHANGE,
    CRUISE_SPEED,
    DEFAULT_CRUISING,
    MIN_CRUISING,
    blend_bid,
)
from gencl.driving.safeguards.lights import FORCED_STOP, INTENDS_STOP, LIGHT_CHOICE, PASS
from gencl.driving.safeguards.program import (
    RULE_ACCELERATION,
    RULE_CONTEXT,
    build_safeguard_programs,
)
from gencl.driving.signals import (
    INPUT_SCOPE,
    SIGNAL_SCOPE,
    find_custom_inputs,
)
from gencl.rules.primitives import MAX_COMMAND, STEP_S, VELOCITY, ValueType
from gencl.rules.program import (
    Program,
    parse_cached_rule,
    parse_program,
)
from gencl.rules.text import parse_rule
from gencl.rules.tree import (
    FALSE,
    Call,
    Constant,
    Name,
    Tree,
    build_call,
    find_names,
    list_nodes,
    transform_tree,
)

if TYPE_CHECKING:  # agent imports this module.
    from gencl.driving.agent import Agent

SPEED_NAMES = ("speed", "speed_kmh")
NO_BID = Constant(MAX_COMMAND)  # The identity of `min` over commands.
# A first-order lag on the car's output. The lowest bid of the default contexts bypasses it.
RESPONSE_FILTER = parse_program(
    {
        "_filtered_ms2": "_previous_output_ms2 + (_unfiltered_ms2 - _previous_output_ms2)"
        f" * {STEP_S} / ({STEP_S} + max(0, {RESPONSE_TIME}))",
        "acceleration": "min(_filtered_ms2, max(_unfiltered_ms2, _min_default_bid))",
        "_previous_output_ms2": "acceleration",
    },
    dict.fromkeys(("_unfiltered_ms2", "_min_default_bid", RESPONSE_TIME), ValueType.NUMBER),
)
# A sentinel that contains one of these belongs to a context that stops at lights.
STOP_COLOURS = {parse_rule(text, SIGNAL_SCOPE) for text in ("red", "yellow", "not green")}
SCALED_COMMAND = parse_rule(
    f"command * ({LAUNCH_FACTOR} if command > 0 else 1)",
    dict.fromkeys(("command", LAUNCH_FACTOR), ValueType.NUMBER),
)


def lower_rule(agent: "Agent", rule: str, tree: Tree) -> Tree:
    """Return `tree` reading perceived signals and, if `rule` cruises, the scaled speed."""
    renames = {
        name: f"_perceived_{name}"
        for name in PERCEIVED_SIGNALS.values()
        if _has_perception_model(agent) and name in agent.signals
    }
    sentinel = agent.rules.get(get_sentinel_name(rule))
    is_cruise_rule = rule == agent.root or _is_green_required(sentinel)
    if is_cruise_rule and (agent.usual_limit_kmh or _has_perception_model(agent)):
        renames |= dict.fromkeys(SPEED_NAMES, CRUISE_SPEED)
    return _rename_variables(tree, renames)


def lower_agent(agent: "Agent") -> Program:
    """Return the program of one step, from the inputs to `acceleration` and `context`."""
    statements: dict[str, Tree] = {VELOCITY: Name("speed_kmh"), **agent.signals}
    if _has_perception_model(agent):
        statements |= build_perception_program(agent.noise, agent.factors, agent.signals)
    if agent.usual_limit_kmh or _has_perception_model(agent) or agent.safeguards:
        statements[CRUISE_SPEED] = _build_scaled_speed(
            agent.usual_limit_kmh, _has_perception_model(agent), agent.is_truck
        )
    perception, bounds = _lower_safeguards(agent)
    if perception:
        intentions = [
            _remove_delays(lower_rule(agent, name, agent.rules[name]))
            for name in _list_stopping_sentinels(agent)
        ]
        statements |= {INTENDS_STOP: _fold_trees("or", intentions or [FALSE]), **perception}
    for name, tree in agent.rules.items():
        if name not in agent.parents:  # The sentinels and the response time.
            statements[name] = lower_rule(agent, name, tree)
    actions, bids = _lower_actions(agent)
    blending, bids = _blend_bids(agent, bids)
    outputs = {**actions, **blending, **_lower_transitions(agent, bids), **_lower_car(agent, bids)}
    for name in _list_stopping_sentinels(agent):
        statements[f"_{name}"] = _overrule_sentinel(name)
        outputs = {
            key: _rename_variables(tree, {name: f"_{name}"}) for key, tree in outputs.items()
        }
    if ACCELERATION_NOISE in statements:
        outputs = _rename_statement(outputs, "acceleration", NOISELESS_ACCELERATION)
        outputs["acceleration"] = build_call(
            "add", Name(NOISELESS_ACCELERATION), Name(ACCELERATION_NOISE)
        )
    if bounds:
        outputs = _rename_statement(outputs, "acceleration", RULE_ACCELERATION)
        outputs = _rename_statement(outputs, "context", RULE_CONTEXT)
    return {**statements, **outputs, **bounds}


def _lower_safeguards(agent: "Agent") -> tuple[Program, Program]:
    """Return the safeguards' statements that precede the rules, and those that follow them."""
    if not agent.safeguards:
        return {}, {}
    return build_safeguard_programs(
        agent.safeguards,
        first_index=len(agent.major_contexts),
        has_speed_scale=_has_perception_model(agent),
        custom_inputs=tuple(find_custom_inputs(agent.signals)),
    )


def _lower_actions(agent: "Agent") -> tuple[Program, Mapping[str, Tree]]:
    """Return the statements of all actions, children first, and each context's bid.

    A bid is the command that a context issues while it is active.
    """
    statements: dict[str, Tree] = {}
    bids: dict[str, Tree] = {}
    for name in reversed(list(agent.parents)):
        bids[name] = NO_BID
        if name in agent.rules:
            statements[name] = build_call("limit", lower_rule(agent, name, agent.rules[name]))
            bids[name] = Name(name)
        overriding = [
            child for child in agent.get_children(name) if get_sentinel_name(child) in agent.rules
        ]
        if overriding and name != agent.root:
            bid = _fold_trees("min", [_build_gated_bid(child, bids) for child in overriding])
            if name in agent.rules:
                is_overridden = _fold_trees("or", list(map(_build_sentinel_node, overriding)))
                bid = build_call("if", is_overridden, bid, bids[name])
            statements[f"_bid_{name}"] = bid
            bids[name] = Name(f"_bid_{name}")
    return statements, bids


def _blend_bids(agent: "Agent", bids: Mapping[str, Tree]) -> tuple[Program, Mapping[str, Tree]]:
    """Return statements that fade the major `bids` beyond their coverage, and the new bids."""
    statements, bids = {}, dict(bids)
    covered_situations = agent.safeguards.speed_ranges if agent.safeguards else {}
    if "road" in covered_situations:
        default_bid = agent.convert_to_command(Name(DEFAULT_CRUISING))
        learned_bid = build_call(
            "max", bids[agent.root], agent.convert_to_command(Name(MIN_CRUISING))
        )
        statements["_cruise_bid"] = blend_bid("road", learned_bid, default_bid)
        statements[CRUISE_CHANGE] = build_call("subtract", Name("_cruise_bid"), bids[agent.root])
        bids[agent.root] = Name("_cruise_bid")
    # Outside its recorded range, a context bids just too much to win.
    losing_bid = build_call("add", bids[agent.root], Constant(0.01))
    for name in agent.get_children(agent.root):
        for situation in covered_situations:
            if situation in agent.find_context_situations(name):
                statements[f"_{situation}_bid_{name}"] = blend_bid(
                    situation, bids[name], losing_bid
                )
                bids[name] = Name(f"_{situation}_bid_{name}")
    return statements, bids


def _list_stopping_sentinels(agent: "Agent") -> list[str]:
    """Return the sentinels of the contexts that stop at lights, if a safeguard checks them."""
    if not agent.safeguards or "light" not in agent.safeguards.situations:
        return []
    return [
        name
        for name, tree in agent.rules.items()
        if name not in agent.parents and not STOP_COLOURS.isdisjoint(list_nodes(tree))
    ]


def _lower_transitions(agent: "Agent", bids: Mapping[str, Tree]) -> Program:
    """Return the statements that select `command` and `context` among the major contexts."""
    direct_indices: dict[str, Tree] = {}
    competing_indices: dict[str, Tree] = {}
    for context_index, name in enumerate(agent.get_children(agent.root), start=1):
        # Default contexts always compete, so that they can prevent an accident at any time.
        if agent.transitions == "direct" and name not in agent.default_contexts:
            direct_indices[name] = Constant(context_index)
        else:
            competing_indices[name] = Constant(context_index)

    statements: dict[str, Tree] = {}
    active_index: Tree = Constant(0)
    if direct_indices:
        statements["_active_index"] = _build_direct_transition(direct_indices)
        active_index = Name("_active_index")
    direct_cases = [
        (build_call("equal", active_index, index), bids[name])
        for name, index in direct_indices.items()
    ]
    active_bid = _build_switch(direct_cases, bids[agent.root])

    # Every competing context whose sentinel holds bids, and the lowest command wins.
    competing_bids = [_build_gated_bid(name, bids) for name in competing_indices]
    statements["command"] = _fold_trees("min", [active_bid, *competing_bids])
    winner_cases = []
    for name, index in competing_indices.items():
        is_lowest = build_call("equal", bids[name], Name("command"))
        winner_cases.append((build_call("and", _build_sentinel_node(name), is_lowest), index))
    statements["context"] = _build_switch(winner_cases, active_index)
    return statements


def _lower_car(agent: "Agent", bids: Mapping[str, Tree]) -> Program:
    """Return the car's statements, with the launch factor and the response filter applied."""
    statements = dict(agent.car)
    if agent.factors:
        statements = {"_scaled_command": SCALED_COMMAND} | {
            name: _rename_variables(tree, {"command": "_scaled_command"})
            for name, tree in statements.items()
        }
    if RESPONSE_TIME not in agent.rules:
        return statements
    statements = {
        "_unfiltered_ms2" if name == "acceleration" else name: tree
        for name, tree in statements.items()
    }
    default_bids = [
        _build_gated_bid(name, bids)
        for name in agent.get_children(agent.root)
        if name in agent.default_contexts
    ]
    statements["_min_default_bid"] = _fold_trees("min", default_bids or [NO_BID])
    return {**statements, **RESPONSE_FILTER}


def _remove_delays(condition: Tree) -> Tree:
    """Return `condition` as it will be once its reaction time has passed."""

    def remove_delay(node: Tree) -> Tree:
        if isinstance(node, Call) and node.primitive == "delay_truth":
            return node.operands[0]
        return node

    return transform_tree(condition, remove_delay)


def _has_perception_model(agent: "Agent") -> bool:
    return bool(agent.noise or agent.factors)


def _overrule_sentinel(sentinel: str) -> Tree:
    """Return `sentinel`, of a context that stops at lights, subject to the safeguard's choice."""
    scope = {sentinel: ValueType.BOOLEAN, LIGHT_CHOICE: ValueType.NUMBER}
    text = f"{LIGHT_CHOICE} == {FORCED_STOP} or {sentinel} and {LIGHT_CHOICE} != {PASS}"
    return parse_cached_rule(text, scope)


def _rename_statement(program: Program, old_name: str, new_name: str) -> dict[str, Tree]:
    return {
        new_name if name == old_name else name: _rename_variables(tree, {old_name: new_name})
        for name, tree in program.items()
    }


def _rename_variables(tree: Tree, renames: Mapping[str, str]) -> Tree:
    """Return `tree` with each Name node that is a key of `renames` renamed to its value."""

    def rename_node(node: Tree) -> Tree:
        if isinstance(node, Name) and node.name in renames:
            return Name(renames[node.name], node.value_type)
        return node

    return tree if find_names(tree).isdisjoint(renames) else transform_tree(tree, rename_node)


@cache
def _build_scaled_speed(
    usual_limit_kmh: float | None, has_speed_scale: bool, is_truck: bool
) -> Tree:
    """Return the expression for the speed that cruise rules read."""
    expression = "speed_kmh"
    if usual_limit_kmh:
        # Data loggers write a limit of 0 where there is none.
        has_limit = f"{SPEED_LIMIT} > 0 and {SPEED_LIMIT} < {ABSENT}"
        if is_truck:
            has_limit = f"{SPEED_LIMIT} > 0 and {SPEED_LIMIT} < {usual_limit_kmh}"
        expression += f" * ({usual_limit_kmh} / {SPEED_LIMIT} if {has_limit} else 1)"
    if has_speed_scale:
        expression += " / _speed_scale"
    return parse_rule(expression, INPUT_SCOPE | {"_speed_scale": ValueType.NUMBER})


def _is_green_required(sentinel: Tree | None) -> bool:
    """Return whether `green` is a conjunct of `sentinel`, possibly delayed."""
    if isinstance(sentinel, Call) and sentinel.primitive in ("and", "delay_truth"):
        return any(map(_is_green_required, sentinel.operands))
    return sentinel == Name("green", ValueType.BOOLEAN)


def _build_sentinel_node(context: str) -> Name:
    return Name(get_sentinel_name(context), ValueType.BOOLEAN)


def _build_gated_bid(context: str, bids: Mapping[str, Tree]) -> Tree:
    return build_call("if", _build_sentinel_node(context), bids[context], NO_BID)


def _fold_trees(primitive: str, trees: Sequence[Tree]) -> Tree:
    return reduce(lambda left, right: build_call(primitive, left, right), trees)


def _build_switch(cases: Sequence[tuple[Tree, Tree]], default: Tree) -> Tree:
    """Return nested conditionals that select the first (condition, value) of `cases` that holds."""
    return reduce(lambda rest, case: build_call("if", *case, rest), reversed(cases), default)


def _build_direct_transition(indices: Mapping[str, Tree]) -> Tree:
    """Return the expression for the next `_active_index`, given each context's index.

    The active context stays active while its sentinel holds. Otherwise the first context whose
    sentinel holds becomes active, or the root (index 0) if there is none.
    """
    stay_cases = []
    entry_cases = []
    for name, index in indices.items():
        sentinel = _build_sentinel_node(name)
        is_active = build_call("equal", Name("_active_index"), index)
        stay_cases.append((build_call("and", is_active, sentinel), index))
        entry_cases.append((sentinel, index))
    return _build_switch([*stay_cases, *entry_cases], Constant(0))
