"""Render an agent's program into the Jinja template of a target language."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import jinja2

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import ABSENT, FORMAT_1_INPUTS, INPUTS, POSITIONAL_INPUTS
from gencl.driving.lanes.decisions import LANE_INPUT_VARIABLES
from gencl.driving.lanes.inputs import LANE_INPUTS
from gencl.driving.lights import LIGHTS
from gencl.driving.motion import TIME_STEP_RANGE_S, TIME_TOLERANCE_S, build_extrapolation_program
from gencl.driving.noise import MODULUS, RANDOM_STATES
from gencl.driving.outputs import DECISION_OUTPUTS, OUTPUTS
from gencl.driving.signals import get_custom_name
from gencl.rules import primitives
from gencl.rules.primitives import Primitive, ValueType
from gencl.rules.program import Program, find_state_variables, slice_program
from gencl.rules.text import format_rule
from gencl.rules.tree import Call, Name, Tree, list_nodes, transform_tree

# Call templates of the primitives whose semantics no native operator has. The generated code
# defines these functions. HISTORY is a placeholder for a stateful call's history buffer.
PROTECTED_CALLS = {
    "divide": "divide({0}, {1})",
    "reach": f"reach({{0}}, {{1}}, {primitives.VELOCITY})",
    **{f"power{exponent}": f"power({{0}}, {exponent})" for exponent in range(2, 6)},
    **{name: f"safe_{name}(HISTORY, {{0}}, {{1}})" for name in ("delay", "smooth")},
    "delay_truth": "(safe_delay(HISTORY, {0}, {1}) > 0.5)",
}
# A template must not add an identifier that a user's context or signal could shadow. Begin it with
# "_", "safe_" or a capital letter (see `gencl.driving.hierarchy.check_name`).
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["ascii"] = ascii


def render_source(
    template_name: str,
    file: AgentFile,
    syntax: Mapping[str, Primitive],
    state_prefix: str,
    convert_literal: Callable[[Tree], Tree] = lambda node: node,
    **template_variables: str,
) -> str:
    """Return the source code of the agent in `file`, rendered with the template `template_name`.

    `syntax` gives each primitive's template and precedence in the target language. `state_prefix`
    accesses a member of the driver object, such as "self.". `convert_literal` is applied to every
    node that is not a Name.
    """
    agent = file.build_agent()
    output_statements = [output.statement for output in OUTPUTS.values()]
    program, history_names = _hoist_stateful_calls(
        slice_program(agent.build_output_program(), [*output_statements, "context"])
    )
    extrapolation = build_extrapolation_program([*INPUTS, *file.own_inputs])
    # Its other state variables are inputs, which the caller passes again in each step.
    extrapolation_state = [
        name for name in find_state_variables(extrapolation) if name.startswith("_")
    ]
    state_members = {
        name: f"{state_prefix}_{name}"
        for name in (*find_state_variables(program), *extrapolation_state, "context")
    }

    def convert_node(node: Tree) -> Tree:
        if isinstance(node, Name):
            return replace(node, name=state_members.get(node.name, node.name))
        return convert_literal(node)

    def format_statements(statements: Program) -> dict[str, str]:
        formatted = {}
        for name, tree in statements.items():
            expression = format_rule(transform_tree(tree, convert_node), syntax)
            target = state_members.get(name, name)
            formatted[target] = expression.replace("HISTORY", f"{state_prefix}{name}")
        return formatted

    return TEMPLATES.get_template(template_name).render(
        file=file,
        contexts=agent.context_names,
        default_contexts=sorted({*agent.default_contexts, *agent.default_context_names}),
        statements=format_statements(program),
        extrapolation_statements=format_statements(extrapolation),
        boolean_names={
            name for name, tree in program.items() if tree.value_type == ValueType.BOOLEAN
        },
        used_functions=_find_used_functions(program) | _find_used_functions(extrapolation),
        state_members=list(state_members.values()),
        history_names=history_names,
        max_delay_steps=round(primitives.MAX_DELAY_S / primitives.STEP_S),
        random_states={
            state_members[name]: coefficients
            for name, coefficients in RANDOM_STATES.items()
            if name in state_members
        },
        modulus=MODULUS,
        format_1_inputs=list(FORMAT_1_INPUTS),
        format_2_inputs=[name for name in POSITIONAL_INPUTS if name not in FORMAT_1_INPUTS],
        named_inputs=[name for name in INPUTS if name not in POSITIONAL_INPUTS],
        custom_inputs={name: get_custom_name(name) for name in file.own_inputs},
        lane_inputs=list(LANE_INPUTS),
        lane_variables=LANE_INPUT_VARIABLES if agent.decisions else {},
        decision_outputs=DECISION_OUTPUTS,
        lights=LIGHTS,
        absent=ABSENT,
        step_s=primitives.STEP_S,
        min_step_s=TIME_STEP_RANGE_S[0],
        max_step_s=TIME_STEP_RANGE_S[1],
        time_tolerance_s=TIME_TOLERANCE_S,
        max_command=primitives.MAX_COMMAND,
        min_magnitude=primitives.MIN_MAGNITUDE,
        max_magnitude=primitives.MAX_MAGNITUDE,
        min_reach_distance_m=primitives.MIN_REACH_DISTANCE_M,
        **template_variables,
    )


def _hoist_stateful_calls(program: Program) -> tuple[Program, list[str]]:
    """Return `program` with each stateful call as a separate statement, and their names.

    The target languages evaluate conditionals lazily, but a stateful call must update its history
    in every step, even in a branch that is not taken.
    """
    statements: dict[str, Tree] = {}
    history_names: list[str] = []

    def hoist_call(node: Tree) -> Tree:
        if not isinstance(node, Call) or node.primitive not in primitives.STATEFUL_PRIMITIVES:
            return node
        name = f"_remembered{len(history_names) + 1}"  # also a field of the struct in the C header
        history_names.append(name)
        statements[name] = node
        return Name(name, node.value_type)

    for name, tree in program.items():
        statements[name] = transform_tree(tree, hoist_call)
    return statements, history_names


def _find_used_functions(program: Program) -> set[str]:
    """Return the primitives that `program` calls, with variants such as power2 under one name."""
    return {
        node.primitive.rstrip("2345").removesuffix("_truth")
        for tree in program.values()
        for node in list_nodes(tree)
        if isinstance(node, Call)
    }
