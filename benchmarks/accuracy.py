"""Measure the held-out error of the default method, and of ablations of it, over several seeds.

    python -m benchmarks.accuracy STUDY --seeds 1 2 3
    python -m benchmarks.accuracy STUDY --variants all

STUDY is fernlund2004, city, followers, lights (both in planted.py), or a directory of recordings.
"""

import argparse
import json
import time

import numpy as np
import polars as pl

from benchmarks.datasets import load_episodes
from gencl.config.params import parse_assignments
from gencl.driving.agent import Agent
from gencl.engine.threads import set_thread_count
from gencl.observer.episodes import Episodes
from gencl.pipeline.runner import InMemoryRunner
from gencl.rules.tree import count_nodes, find_stateful_calls, list_constants
from gencl.training.replay import replay_episodes, score_replays
from gencl.validation.default_rule_share import count_controlled_steps, summarize_default_rules

STATELESS_FUNCTIONS = "arithmetic, comparison, logic, extremes, kinematics, roots"
# The `--set` assignments for each value of `--variants`.
VARIANTS = {
    "default": [],
    "no search": ["learning.effort=0"],
    "no starters": ["learning.starters=null"],
    "no memory": [f"evolution.functions=[{STATELESS_FUNCTIONS}]", "learning.starters=null"],
    "fuzzy": [f"evolution.functions=[{STATELESS_FUNCTIONS}, memory, fuzzy]"],
    "no pooling": ["learning.pooling=false"],
    "no joint pass": ["joint.generations=0"],
    "no personal structures": ["personal.generations=0"],
    "no safety tests": ["learning.soundness=false"],
    "three times the effort": ["learning.effort=3"],
}


def measure_accuracy(episodes: Episodes, assignments: list[str]) -> dict[str, object]:
    """Train on `episodes` with the settings in `assignments`, and return held-out metrics.

    Rule sizes and reaction times are those of the last fold.
    """
    start_s = time.process_time()
    runner = InMemoryRunner(parse_assignments(assignments), episodes=episodes)
    results = runner["joint"] | runner["personal"]
    score_tables = []
    step_tables = []
    agents: dict[str, Agent] = {}
    folds: list[str | None] = [*episodes.folds] or [None]
    for fold in folds:
        held_out = episodes.select_held_out(fold)
        for driver in held_out.drivers:
            fit_driver = driver if (driver, fold) in results else None
            agents[driver] = results[fit_driver, fold].agent
            driver_episodes = held_out.filter(driver=driver)
            replays = replay_episodes(agents[driver], driver_episodes)
            score_tables.append(score_replays(driver_episodes, replays))
            training = episodes.select_training(fold, fit_driver)
            step_tables.append(
                count_controlled_steps(agents[driver], training, driver_episodes, replays)
            )
    scores = pl.concat(score_tables)
    learned_actions = [
        agent.rules[context]
        for agent in agents.values()
        for context in agent.parents
        if context in agent.rules and context not in agent.default_contexts
    ]
    return {
        "speed_rmse_kmh": round(float(np.mean(scores["speed_rmse_kmh"].to_numpy())), 3),
        **{column: int(scores[column].sum()) for column in ("red_lights_run", "collisions")},
        "default_rule_share": summarize_default_rules(pl.concat(step_tables)).get("share"),
        "median_nodes": float(np.median(list(map(count_nodes, learned_actions)))),
        "reaction_s": {driver: _find_reaction_time_s(agent) for driver, agent in agents.items()},
        "processor_s": round(time.process_time() - start_s),
    }


def _find_reaction_time_s(agent: Agent) -> float:
    """Return the longest delay or smoothing time in the agent's learned rules."""
    learned_trees = (
        tree for name, tree in agent.rules.items() if name not in agent.default_contexts
    )
    return max(
        (list_constants(call)[-1] for tree in learned_trees for call in find_stateful_calls(tree)),
        default=0,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--variants", nargs="+", default=["default"], choices=[*VARIANTS, "all"])
    parser.add_argument("--cores", type=int, default=1)
    arguments = parser.parse_args()
    set_thread_count(arguments.cores)
    episodes = load_episodes(arguments.study)
    variants = list(VARIANTS) if arguments.variants == ["all"] else arguments.variants
    for variant in variants:
        for seed in arguments.seeds:
            metrics = measure_accuracy(episodes, [*VARIANTS[variant], f"seed={seed}"])
            print(json.dumps({"variant": variant, "seed": seed, **metrics}), flush=True)


if __name__ == "__main__":
    main()
