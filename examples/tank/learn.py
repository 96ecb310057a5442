"""The rule search in another domain (7.3): learn how a simulated operator controls a tank's level.

Usage: python examples/tank/learn.py
"""

import numpy as np

from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.evolution.optimization.parameters import extract_group
from gencl.evolution.search.algorithm import RuleSearch
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.task import Task
from gencl.rules.policy import Policy
from gencl.rules.primitives import ValueType
from gencl.rules.simplify import simplify_tree
from gencl.rules.text import format_rule
from gencl.rules.tree import Constant

EPISODE_COUNT = 32
STEP_COUNT = 120
STEPS_PER_DEMAND_CHANGE = 20
TARGET_LEVEL = 60
SIGNALS = dict.fromkeys(("level", "demand"), ValueType.NUMBER)
# These run after the policy in every step: they accumulate the error, then update the level.
TANK_STATEMENTS = {
    "error": "level - recorded_level",
    "_squared_error": "_squared_error + error * error",
    "level": "level + 0.5 * max(0, min(10, valve)) - 0.5 * demand",
}


def build_environment(seed: int) -> Environment:
    """Return the tank model with simulated recordings of the operator.

    The operator sets the valve to the demand, plus a proportional correction towards
    `TARGET_LEVEL`, plus Gaussian noise.
    """
    random = np.random.default_rng(seed)
    episodes = []
    for _ in range(EPISODE_COUNT):
        demands = random.uniform(1, 7, STEP_COUNT // STEPS_PER_DEMAND_CHANGE)
        demands = demands.repeat(STEPS_PER_DEMAND_CHANGE)
        levels = [random.uniform(30, 80)]
        for demand in demands[:-1]:
            correction = 0.2 * (TARGET_LEVEL - levels[-1])
            valve = np.clip(demand + correction + random.normal(0, 0.2), 0, 10)
            levels.append(levels[-1] + 0.5 * (valve - demand))
        channels = {"demand": demands, "recorded_level": np.array(levels)}
        episodes.append(
            RolloutInput(channels, initial_state={"level": levels[0]}, weight=1 / EPISODE_COUNT)
        )
    return Environment.from_text(
        EpisodeBatch(episodes), before={}, after=TANK_STATEMENTS, reads=["valve"]
    )


def learn_policy() -> tuple[Policy, float]:
    """Return the learned policy and its level RMSE on held-out recordings."""
    training_task = Task(build_environment(seed=0), SIGNALS)
    initial_policy = Policy({"valve": Constant(0)})
    settings = SearchSettings(generations=3)
    search = RuleSearch(training_task, initial_policy, "valve", settings, seed=0)
    search.run(starters=())
    best_tree = extract_group(search.feasible_front.best.tree, group=0)
    policy = initial_policy.replace_rules({"valve": simplify_tree(best_tree)})
    held_out_task = Task(build_environment(seed=1), SIGNALS)
    return policy, held_out_task.compute_loss(policy)


if __name__ == "__main__":
    policy, level_rmse = learn_policy()
    print(f"valve: {format_rule(policy.rules['valve'])}")
    print(f"Level RMSE on held-out simulated recordings: {level_rmse:.2f}")
