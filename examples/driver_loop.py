"""Drives 1,000 vehicles with one `gencl.Driver`, in a loop like that of a Gymnasium vector env.

Usage: python examples/driver_loop.py AGENT.yaml
"""

import sys

import numpy as np

import gencl

STEP_S = 0.1


class JunctionEnvironment:
    """One vehicle per sub-environment, which approaches a light that is red for 10 to 30 s."""

    def __init__(self, vehicle_count):
        self.speed_kmh, self.distance_m, self.red_s = np.zeros((3, vehicle_count))

    def reset(self, seed=None):
        self.rng = np.random.default_rng(seed)
        self._restart_episodes(np.ones(len(self.speed_kmh), bool))
        return self._build_observation(), {}

    def step(self, acceleration_ms2):
        """Advance by STEP_S. An episode that ends restarts in the same step."""
        self.speed_kmh = np.maximum(0, self.speed_kmh + 3.6 * STEP_S * acceleration_ms2)
        self.distance_m -= STEP_S * self.speed_kmh / 3.6
        self.red_s -= STEP_S
        terminated = self.distance_m < -5
        truncated = self.red_s < -60
        reward = terminated * np.where(self.red_s > 0, -1, 1)
        self._restart_episodes(terminated | truncated)
        return self._build_observation(), reward, terminated, truncated, {}

    def _restart_episodes(self, mask):
        self.speed_kmh[mask] = 40
        self.distance_m[mask] = 150
        self.red_s[mask] = self.rng.uniform(10, 30, mask.sum())

    def _build_observation(self):
        return {
            "speed_kmh": self.speed_kmh.copy(),
            "light": np.where(self.red_s > 0, "red", "green"),
            "light_distance_m": self.distance_m.copy(),
        }


def count_crossings(agent, vehicle_count=1000, step_count=1000):
    """Return the number of crossings on green and on red."""
    environment = JunctionEnvironment(vehicle_count)
    driver = gencl.Driver(agent, seed=0)
    observation, _ = environment.reset(seed=0)
    green_count = red_count = 0
    for step in range(1, step_count + 1):
        action = driver.step(**observation, dt=STEP_S)
        observation, reward, terminated, truncated, _ = environment.step(action)
        # Vehicle i gets seed + i, so this gives each new episode its own noise.
        driver.reset(terminated | truncated, seed=step * vehicle_count)
        green_count += np.count_nonzero(reward > 0)
        red_count += np.count_nonzero(reward < 0)
    return green_count, red_count


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    green_count, red_count = count_crossings(gencl.load(sys.argv[1]))
    print(f"{green_count} crossings on green, {red_count} on red")
