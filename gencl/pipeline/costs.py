"""The expected duration of each job, which weighs it in the progress display."""

from typing import NamedTuple

from gencl.pipeline.job import Job


class Cost(NamedTuple):
    """Seconds on two cores under the default settings, for drives of some minutes in total."""

    per_job_s: float = 0.05
    per_fit_s: float = 0
    per_generation_s: float = 0  # of one fit, with a population of 200
    per_driver_s: float = 0


COSTS = {
    "simulate": Cost(4),
    "observe": Cost(0.5),
    "car": Cost(per_fit_s=0.15),
    "starter": Cost(per_fit_s=0.6),
    "context": Cost(per_fit_s=0.05, per_generation_s=0.02),
    "sentinels": Cost(per_fit_s=0.1, per_generation_s=0.05),
    "joint": Cost(per_fit_s=0.3, per_generation_s=0.1),
    "personal": Cost(per_fit_s=0.1, per_generation_s=0.01),
    "agents": Cost(0.3, per_driver_s=0.2),
    "baselines": Cost(per_fit_s=0.8),
    "validate": Cost(2, per_driver_s=1.5),
    "report": Cost(3),
    "track": Cost(4),
}
REFERENCE_POPULATION = 200
CLASSIC_GENERATION_S = 0.02  # its offspring are not fitted, so every stage's generation is cheap


def estimate_duration_s(job: Job, driver_count: int) -> float:
    params, cost = job.params, COSTS.get(job.stage, Cost())
    duration_s = cost.per_job_s + cost.per_driver_s * driver_count
    fit_s = cost.per_fit_s
    if cost.per_generation_s:
        evolution = job.config.evolution
        is_classic = params.learning.method == "dissertation"
        generation_s = CLASSIC_GENERATION_S if is_classic else cost.per_generation_s
        fit_s += generation_s * evolution.generations * evolution.population / REFERENCE_POPULATION
    return duration_s + fit_s * _count_fits(job, driver_count)


def _count_fits(job: Job, driver_count: int) -> float:
    params = job.params
    fold_count = 1 + (params.observer.folds if params.validation.enabled else 0)
    match job.stage:
        case "personal" if driver_count < 2 or not params.learning.pooling:
            return 0
        case "baselines" if not params.validation.enabled:
            return 0
        case "personal" | "baselines":
            return fold_count * driver_count / params.shards
    return fold_count * (1 if params.learning.pooling else driver_count)
