"""Measure what a reward for energy saves, for the agents of the simulated city.

python -m benchmarks.reward
"""

import numpy as np

import gencl
from benchmarks.datasets import load_city_plan, simulate_recordings
from gencl.driving.agent_file import AgentFile
from gencl.driving.reward import DRAG_KG_M, MASS_KG, ROLLING_RESISTANCE_N

REWARD = {"reward": "0.2 * speed - power"}
FIRST_ROUTE_SEED, ROUTE_COUNT = 100, 20  # Lower seeds were used in development.


def draw_route(seed: int) -> dict[str, object]:
    """Return about 5 km with a light, a turn or a stop sign every 200 to 500 m."""
    rng = np.random.default_rng(seed)
    route: dict[str, list[dict[str, float]]] = {"lights": [], "turns": [], "stops": []}
    for at_m in rng.uniform(200, 500, 15).cumsum().round().tolist():
        kind = str(rng.choice(list(route), p=[0.6, 0.3, 0.1]))
        timing = {"cycle_s": 60, "red_s": 25, "offset_s": int(rng.integers(60))}
        route[kind].append({"at_m": at_m} | (timing if kind == "lights" else {}))
    length_m = max(entry["at_m"] for entries in route.values() for entry in entries) + 200
    return {"length_m": length_m, "minutes": 60, **route}


def measure_trips(agent: AgentFile, seeds: range) -> np.ndarray:
    """Return the engine's work in J and the time in s, summed over the routes."""
    totals = np.zeros(2)
    for seed in seeds:
        speeds = gencl.simulate(agent, draw_route(seed))["speed_kmh"].to_numpy() / 3.6
        forces = MASS_KG * np.gradient(speeds, 0.1) + ROLLING_RESISTANCE_N + DRAG_KG_M * speeds**2
        totals += 0.1 * np.array([forces.clip(0) @ speeds, len(speeds)])
    return totals


if __name__ == "__main__":
    recordings = simulate_recordings(load_city_plan())
    table = recordings.table.join(
        recordings.drives.filter(use="train"), ["driver", "drive"], "semi", maintain_order="left"
    )
    seeds = range(FIRST_ROUTE_SEED, FIRST_ROUTE_SEED + ROUTE_COUNT)
    imitators = gencl.learn(table)
    for driver, agent in gencl.learn(table, fitness=REWARD).items():
        energy, time = measure_trips(agent, seeds) / measure_trips(imitators[driver], seeds) - 1
        print(f"{driver}: energy {energy:+.1%}, trip time {time:+.1%}, safe: {agent.has_passed}")
