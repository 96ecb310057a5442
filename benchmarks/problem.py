"""A small closed-loop control problem that gencl and its peers all solve, and trees to evaluate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gencl.driving.motion import compute_advances_m
from gencl.engine.assembly import to_int32
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.encoding import encode_trees
from gencl.engine.environment import Environment
from gencl.evolution.classic.population import Population
from gencl.evolution.classic.settings import ClassicSettings
from gencl.evolution.task import Task
from gencl.observer.episodes import Episodes
from gencl.rules.policy import Policy
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program
from gencl.rules.tree import Constant, Tree, build_call, count_nodes

EPISODE_COUNT = 64
STEP_COUNT = 100
TREE_COUNT = 1000
SIGNALS = dict.fromkeys(("speed_kmh", "distance_m", "red"), ValueType.NUMBER)
# The environment's statements before and after the rule, in each step.
SENSOR_STATEMENTS = {"distance_m": "line_m - position_m"}
DYNAMICS_STATEMENTS = {
    "speed_kmh": "max(0, speed_kmh + 0.036 * rule)",
    "position_m": "position_m + 0.027778 * speed_kmh",
    "error": "speed_kmh - target_kmh",
    "_squared_error": "_squared_error + error * error",
}
GP_SETTINGS: dict[str, Any] = {
    "crossover_rate": 0.85,
    "mutation_rate": 0.1,
    "node_mutation_share": 0,
    "initial_depth": 5,
    "max_depth": 17,
    "max_nodes": 100,
    "elites": 1,
    "functions": ("arithmetic", "extremes"),
}


class ClampedPolicy(Policy):
    """A single rule whose output is clamped, like an agent's actions."""

    def build_program(self) -> Program:
        return {"rule": build_call("limit", self.rules["rule"])}


INITIAL_POLICY = ClampedPolicy({"rule": Constant(0)})


@dataclass(frozen=True)
class ControlProblem:
    """The first 10 s of 64 approaches to a light. All arrays have shape (steps, episodes)."""

    line_m: np.ndarray  # the position of the stop line
    red: np.ndarray  # 1 if the light is not green, else 0
    target_kmh: np.ndarray  # the recorded speed

    @staticmethod
    def from_episodes(episodes: Episodes) -> "ControlProblem":
        approaches = [
            episode
            for episode in episodes
            if len(episode["light"]) > STEP_COUNT
            and not np.isnan(episode["light"][:STEP_COUNT]).any()
        ][:EPISODE_COUNT]
        speed_kmh, light, distance_m = (
            np.transpose([episode[name][:STEP_COUNT] for episode in approaches])
            for name in ("speed_kmh", "light", "light_distance_m")
        )
        position_m = np.cumsum(np.apply_along_axis(compute_advances_m, 0, speed_kmh), axis=0)
        arrays = (distance_m + position_m, light > 0, speed_kmh)
        return ControlProblem(*(np.ascontiguousarray(array, np.float32) for array in arrays))

    @cached_property
    def task(self) -> Task:
        columns = {"line_m": self.line_m, "red": self.red, "target_kmh": self.target_kmh}
        rollout_inputs = [
            RolloutInput(
                {name: values[:, episode] for name, values in columns.items()},
                {"speed_kmh": self.target_kmh[0, episode]},
                1 / EPISODE_COUNT,
            )
            for episode in range(EPISODE_COUNT)
        ]
        environment = Environment.from_text(
            EpisodeBatch(rollout_inputs), SENSOR_STATEMENTS, DYNAMICS_STATEMENTS, ["rule"]
        )
        return Task(environment, SIGNALS)

    def build_population(self, seed: int = 0, **overrides: Any) -> Population:
        settings = ClassicSettings(**GP_SETTINGS | overrides)
        population: Population = Population("rule", self.task, settings, (), seed)
        population.set_policy(INITIAL_POLICY)
        return population

    def generate_trees(self, evolved: bool, *functions: str) -> list[Tree]:
        """Return random trees or, if `evolved` is set, the population after 40 generations."""
        population = self.build_population(
            population=TREE_COUNT, functions=functions, initial_depth=5 if evolved else 7
        )
        population.run_generations(40 if evolved else 0)
        trees = map(population.decode_individual, range(TREE_COUNT))
        return [tree for tree in trees if count_nodes(tree) > 1]


def build_loss_function(
    environment: Environment, trees: Sequence[Tree]
) -> Callable[[], np.ndarray]:
    """Return a function that lowers and evaluates all `trees`, with no caching or early exit."""
    max_node_count = max(map(count_nodes, trees))
    engine = environment.build_engine(INITIAL_POLICY.build_program(), "rule", max_node_count)
    genome = encode_trees(trees, engine.slots, max_node_count)
    positions = engine.get_tree_positions("rule", max_node_count)
    return lambda: engine.compute_losses(positions, *genome, to_int32(range(len(trees))))
