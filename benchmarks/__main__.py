"""Run all speed benchmarks of gencl and its peers, and write reports/benchmarks.json."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peer_deap, peer_kozax, peer_operon
from benchmarks.api_calls import benchmark_api_calls
from benchmarks.commands import benchmark_commands
from benchmarks.datasets import load_episodes
from benchmarks.engine import benchmark_engine
from benchmarks.observer import benchmark_observer
from benchmarks.offspring import benchmark_offspring
from benchmarks.problem import ControlProblem
from benchmarks.time_to_accuracy import benchmark_time_to_accuracy
from benchmarks.timing import measure_seconds
from gencl.driving.agent_file import COMMON_SENSE, AgentFile
from gencl.engine.simd import SIMD_WIDTH
from gencl.files import write_text
from gencl.traffic.simulator import Vehicle
from gencl.validation.reliability import measure_reliability

POPULATION_SIZE = 200
GENERATION_COUNT = 10
SEEDS = (0, 1, 2)
OUTPUT_PATH = Path("reports/benchmarks.json")


def compare_with_deap(problem: ControlProblem) -> dict[str, float]:
    """Return gencl's speedup over DEAP on whole runs, including variation, summed over SEEDS."""
    gencl_runs = [partial(_run_evolution, problem, seed) for seed in SEEDS]
    gencl_s = sum(map(measure_seconds, gencl_runs))
    metrics = {"gencl_mean_nodes": float(np.mean([run() for run in gencl_runs]))}
    for name, is_vectorized in (("deap", False), ("deap_with_numpy", True)):
        results = [
            peer_deap.time_evolution(
                problem, POPULATION_SIZE, GENERATION_COUNT, is_vectorized, seed
            )
            for seed in SEEDS
        ]
        durations_s, node_counts = np.transpose(results)
        metrics[f"vs_{name}"] = durations_s.sum() / gencl_s
        metrics["deap_mean_nodes"] = node_counts.mean()
    return metrics


def compare_with_operon(problem: ControlProblem, evolved: bool) -> dict[str, dict[str, float]]:
    trees = problem.generate_trees(evolved, "arithmetic")
    return {
        "vs_operon": peer_operon.compare_evaluation(problem, trees),
        "vs_operon_large": peer_operon.compare_evaluation(problem, trees, copies=10),
    }


def measure_real_time_factor() -> float:
    """Return the simulated seconds per wall-clock second, over 24 hours of driving."""
    vehicle = Vehicle.from_file(AgentFile.load(COMMON_SENSE))
    return 86_400 / measure_seconds(lambda: measure_reliability(vehicle, 24 * 60), 1)


def _run_evolution(problem: ControlProblem, seed: int) -> float:
    """Run gencl's classic genetic programming, and return the mean node count of a tree."""
    population = problem.build_population(seed, population=POPULATION_SIZE)
    population.run_generations(GENERATION_COUNT)
    return float(np.mean([generation.mean_size for generation in population.history]))


def _round_floats(metrics: object) -> object:
    """Return `metrics` with every float rounded to three significant digits."""
    return json.loads(json.dumps(metrics), parse_float=lambda text: float(f"{float(text):.3g}"))


def main() -> None:
    problem = ControlProblem.from_episodes(load_episodes("city").select_training())
    # Both are keyed by the tree set: "random" or "evolved".
    engine_metrics = benchmark_engine(problem)
    operon_metrics = {
        name: compare_with_operon(problem, evolved=name == "evolved") for name in engine_metrics
    }
    worst_engine_metrics = {
        key: min(metrics[key] for metrics in engine_metrics.values())
        for key in ("vs_scalar", "two_threads", "nodes_a_second")
    }
    worst_operon_speedups = {
        key: min(metrics[key]["times"] for metrics in operon_metrics.values())
        for key in ("vs_operon", "vs_operon_large")
    }
    results = {
        "lanes": SIMD_WIDTH,
        **worst_engine_metrics,
        **compare_with_deap(problem),
        **worst_operon_speedups,
        **benchmark_offspring(),
        "vs_kozax": worst_engine_metrics["nodes_a_second"] / peer_kozax.measure_node_rate(problem),
        "by_trees": {name: engine_metrics[name] | operon_metrics[name] for name in engine_metrics},
        "times_real_time": measure_real_time_factor(),
        "observer": benchmark_observer(),
        **benchmark_commands(),
        "api_seconds": benchmark_api_calls(),
        **benchmark_time_to_accuracy(),
    }
    text = json.dumps(_round_floats(results), indent=1)
    write_text(OUTPUT_PATH, text + "\n")
    print(text)


if __name__ == "__main__":
    main()
