"""Learning capability (6.2, Table 6): the speed error at a horizon of one second."""

import numpy as np

from gencl.config.schema import FitnessSettings
from gencl.driving.agent import Agent
from gencl.driving.environment import MOVING_REFERENCE
from gencl.observer.episodes import Episodes
from gencl.training.loss import build_closed_loop
from gencl.validation.by_position import compute_correlation

HORIZON_STEPS = 10
IS_RESET_STEP = f"recorded_steps == {HORIZON_STEPS - 1}"
RESET_STATEMENTS = {
    "speed_kmh": f"recorded_next_speed_kmh if {IS_RESET_STEP} else next_speed_kmh",
    "lag_m": f"0 if {IS_RESET_STEP} else {MOVING_REFERENCE['lag_m']}",
    "recorded_steps": f"0 if {IS_RESET_STEP} else recorded_steps + 1",
}


def measure_capability(agent: Agent, episodes: Episodes) -> dict[str, float | None]:
    """Return the speed error of `agent` when it is reset to the recorded state every second."""
    closed_loop = build_closed_loop(episodes, FitnessSettings(jitter_s=0))
    engine = closed_loop.replace_statements(RESET_STATEMENTS).build_engine(agent.build_program())
    traces = engine.trace_variables("next_speed_kmh")["next_speed_kmh"]
    predicted_kmh = np.concatenate(
        [trace[HORIZON_STEPS - 1 : -1 : HORIZON_STEPS] for trace in traces]
    )
    recorded_kmh = np.concatenate(
        [episode["speed_kmh"][HORIZON_STEPS::HORIZON_STEPS] for episode in episodes]
    )
    rmse_kmh = float(np.sqrt(np.mean((predicted_kmh - recorded_kmh) ** 2)))
    return {
        "speed_rms_kmh": round(rmse_kmh, 3),
        "speed_rms_percent": round(100 * rmse_kmh / max(float(recorded_kmh.max()), 1e-6), 2),
        "correlation": compute_correlation(predicted_kmh, recorded_kmh),
    }
