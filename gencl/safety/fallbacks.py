"""Repairing an agent for which the falsifier finds counterexamples."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile, Alternative
from gencl.driving.completion import build_safeguards, complete_agent
from gencl.driving.default_rules import use_default_cruise_rule
from gencl.driving.envelope import Envelope
from gencl.driving.hierarchy import SENTINEL_PREFIX, get_sentinel_name
from gencl.driving.safeguards.parameters import SITUATION_INPUTS, Safeguards
from gencl.driving.signals import INPUT_SCOPE, find_situations
from gencl.rules.primitives import ValueType
from gencl.rules.program import get_scope
from gencl.rules.text import RuleError, parse_rule
from gencl.rules.tree import TRUE, find_names
from gencl.safety.falsifier import find_failing_scenarios
from gencl.safety.monitors import RULE_VIOLATIONS
from gencl.safety.scenarios import Scenarios
from gencl.safety.simulation import build_safety_environment
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, simulate_trips

MAX_REPAIR_COUNT = 4
COUNTEREXAMPLES_PER_VIOLATION = 4
MAX_ALTERNATIVE_ERROR_RATIO = 1.1  # Relative to the best rule of a Pareto front.

# Returns an agent with its constants refitted, so that it passes the scenarios if it can.
Refit = Callable[[Agent, Scenarios], Agent]
Front = Sequence[Alternative]  # A context's actions, in order of increasing size.


def repair_agent(
    agent: Agent,
    earlier_agent: Agent,
    envelope: Envelope,
    frozen_contexts: Collection[str] = (),
    shared: Safeguards | None = None,
    refit: Refit | None = None,
    fronts: Mapping[str, Front] = {},
) -> tuple[Agent, list[str]]:
    """Return `agent` with safeguards and repaired, and a note for each rule that was replaced.

    Each round falsifies on fresh scenarios, and takes the first repair that passes all the
    counterexamples so far: `refit`, another action from `fronts`, a situation's rules from
    `earlier_agent`, or its default rule. `frozen_contexts` are left unchanged. `shared` is as in
    `build_safeguards`, and defaults to the agent's present safeguards.
    """
    shared = shared or agent.safeguards

    def add_safeguards(agent: Agent) -> Agent:
        return replace(agent, safeguards=build_safeguards(agent, envelope, shared))

    def generate_repairs(agent: Agent, scenarios: Scenarios) -> Iterator[tuple[Agent, str]]:
        if refit:
            yield refit(replace(agent, safeguards=None), scenarios), ""
        yield from _generate_alternatives(agent, fronts)
        yield from _generate_replacements(agent, earlier_agent, envelope, frozen_contexts)

    agent = add_safeguards(agent)
    notes = []
    counterexamples = []
    for seed in range(MAX_REPAIR_COUNT):
        failures = find_failing_scenarios(complete_agent(agent, envelope), envelope, seed)
        failures = failures.filter(pl.col("message").is_in(RULE_VIOLATIONS))
        if failures.is_empty():
            break
        worst = failures.sort("severity", descending=True).group_by("message", maintain_order=True)
        counterexamples.append(
            worst.head(COUNTEREXAMPLES_PER_VIOLATION).drop("message", "severity")
        )
        scenarios = pl.concat(counterexamples)
        environment = build_safety_environment(scenarios, envelope)
        for candidate, description in generate_repairs(agent, scenarios):
            program = complete_agent(add_safeguards(candidate), envelope).build_program()
            if not environment.build_engine(program).compute_loss():
                agent = add_safeguards(candidate)
                if description:
                    violations = format_violations(failures["message"])
                    notes.append(f"{description}: with the best-fitting rule, {violations}.")
                break
        else:
            break
    return agent, notes


def _generate_alternatives(
    agent: Agent, fronts: Mapping[str, Front]
) -> Iterator[tuple[Agent, str]]:
    """Yield `agent` with one action replaced by a shorter one that fits almost as well."""
    for context in filter(fronts.__contains__, agent.parents):
        *alternatives, best = fronts[context]
        children = dict.fromkeys(agent.get_callable_rules(context), ValueType.NUMBER)
        scope = INPUT_SCOPE | get_scope(agent.signals) | children
        for alternative in reversed(alternatives):
            if alternative.error <= MAX_ALTERNATIVE_ERROR_RATIO * best.error:
                with suppress(RuleError):  # It may read a context that was dropped later.
                    rules = {context: parse_rule(alternative.do, scope)}
                    yield agent.replace_rules(rules), f"For {context} it uses a shorter rule"


def _generate_replacements(
    agent: Agent, earlier_agent: Agent, envelope: Envelope, frozen_contexts: Collection[str]
) -> Iterator[tuple[Agent, str]]:
    """Yield `agent` with the rules of one situation replaced, and last with those of all."""
    contexts_by_situation = {
        situation: contexts
        for situation in (*SITUATION_INPUTS, "road")
        if (contexts := find_situation_contexts(agent, situation))
        and set(contexts).isdisjoint(frozen_contexts)
    }
    for contexts in contexts_by_situation.values():
        earlier_rules = {
            name: tree
            for name, tree in earlier_agent.rules.items()
            if name.removeprefix(SENTINEL_PREFIX) in contexts
        }
        yield agent.replace_rules(earlier_rules), f"For {contexts[0]} it uses an earlier rule"
    for situations in (*zip(contexts_by_situation), tuple(contexts_by_situation)):
        candidate = agent
        for situation in situations:
            if situation == "road":
                candidate = use_default_cruise_rule(candidate, envelope)
            else:
                candidate = candidate.remove_contexts(set(contexts_by_situation[situation]))
        names = ", ".join(contexts_by_situation[situation][0] for situation in situations)
        yield candidate, f"For {names} it uses a default rule"


def find_situation_contexts(agent: Agent, situation: str) -> list[str]:
    """Return the learned major contexts that handle `situation`, each with its descendants.

    For "road", return only the root.
    """
    if situation == "road":
        return [agent.root]
    contexts = []
    for major_context in agent.get_children(agent.root):
        if major_context in agent.default_contexts:
            continue
        subtree = [major_context, *agent.get_descendants(major_context)]
        trees = (
            agent.rules.get(rule, TRUE)
            for name in subtree
            for rule in (name, get_sentinel_name(name))
        )
        if any(situation in find_situations(find_names(tree), agent.signals) for tree in trees):
            contexts.extend(subtree)
    return contexts


def format_violations(messages: Iterable[str]) -> str:
    """Return the distinct `messages` as "it ...; it ...", in alphabetical order."""
    return "it " + "; it ".join(sorted(set(messages)))


def get_agent_envelope(file: AgentFile) -> Envelope:
    """Return the training envelope of `file`.

    Without training metadata, derive one from the agent's cruise speed on an empty road.
    """
    if file.training:
        return file.training.envelope
    (trip,) = simulate_trips(Route(length_m=20_000, minutes=2), [Vehicle(file.build_agent())])
    cruise_kmh = float(np.clip(trip.columns["speed_kmh"][-1], 20, 150).round())
    return Envelope(ranges={"speed_kmh": (0, cruise_kmh + 5)}, cruise_kmh=cruise_kmh)
