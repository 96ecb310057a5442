"""The built-in presets."""

from typing import Any

FUNCTION_SETS = ["arithmetic", "trigonometry", "powers", "comparison", "equality"]
SIGNALS = [
    "speed", "light_distance", "turn_distance", "light_ahead", "turn_ahead", "green", "yellow",
    "red", "red_yellow", "lead_ahead", "gap", "lead_speed",
]  # fmt: skip

# The dissertation's method (5.3.2, 5.3.3): each driver separately, from scratch.
THESIS: dict[str, Any] = {
    "evolution": {
        "population": 2000,
        "generations": 2000,
        "selection": "tournament",
        "elites": 25,
        "crossover_rate": 0.85,
        "mutation_rate": 0.1,
        "node_mutation_share": 0.5,
        "initial_depth": 6,
        "max_depth": 17,
        "max_nodes": 200,
        "functions": FUNCTION_SETS,
        "signals": SIGNALS,
    },
    "sentinels": {"functions": ["comparison", "equality"]},
    "joint": {"generations": 0},
    "learning": {
        "method": "dissertation",
        "pooling": False,
        "starters": None,
        "transitions": "direct",
        "soundness": False,
    },
    "fitness": {
        "speed_error": "absolute",
        "distance_weight": 1,
        "gap_weight": 0,
        "fault_weight": 0,
        "exponent": 1,
    },
    "training_sets": {"margin_s": 0, "balance": 1},
    "car": {"command": "pedal"},
}
