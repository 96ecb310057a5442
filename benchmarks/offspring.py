"""Measure how fast the rule search ranks and fits offspring: python -m benchmarks.offspring"""

import time
from unittest.mock import patch

import gencl
from benchmarks.planted import simulate_followers
from gencl.engine.threads import set_thread_count
from gencl.evolution.search.algorithm import RuleSearch
from gencl.evolution.search.prediction import LossPredictor

SEEDS = (1, 2, 3)


def benchmark_offspring() -> dict[str, float]:
    """Return the offspring screened and fitted per CPU second, and the speedup on two threads.

    The searches are those of `gencl.learn` for the shared agent of four simulated followers,
    without starter rules.
    """
    run_search, convert_to_nats = RuleSearch.run, LossPredictor._convert_to_nats
    totals = {}

    def time_search(search, starters):
        start_s = time.perf_counter()
        run_search(search, starters)
        totals["seconds"] += time.perf_counter() - start_s
        totals["fitted"] += search.history[-1].evaluation_count if search.history else 0

    def count_predictions(predictor, squared_errors):
        totals["screened"] += squared_errors[0].size
        return convert_to_nats(predictor, squared_errors)

    table = simulate_followers(1)
    gencl.learn(table.head(900), learning={"effort": 0.1})  # loads the kernels
    durations_s = []
    for thread_count in (2, 1):
        set_thread_count(thread_count)
        totals.update(seconds=0, fitted=0, screened=0)
        with (
            patch.object(RuleSearch, "run", time_search),
            patch.object(LossPredictor, "_convert_to_nats", count_predictions),
        ):
            for seed in SEEDS:
                gencl.learn(
                    table, seed=seed, learning={"starters": None}, personal={"generations": 0}
                )
        durations_s.append(totals["seconds"])
    return {
        "screened_children_a_second": totals["screened"] / totals["seconds"],
        "fitted_children_a_second": totals["fitted"] / totals["seconds"],
        "search_on_two_threads": durations_s[1] / durations_s[0],
    }


if __name__ == "__main__":
    print(benchmark_offspring())
