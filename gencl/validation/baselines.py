"""The baseline models that agents are compared with, fitted on the same folds."""

from collections.abc import Mapping
from dataclasses import replace
from random import Random

from scipy.optimize import differential_evolution

from gencl.config.budget import scale_count
from gencl.config.schema import FitnessSettings
from gencl.config.stage_config import BaselineConfig
from gencl.driving.agent import Agent
from gencl.driving.classical_models import build_classical_agent, get_parameter_bounds
from gencl.engine.engine import ConstantEvaluator
from gencl.engine.environment import Environment
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.search.edits import perturb_parameters
from gencl.observer.episodes import Episodes
from gencl.training.algorithms import ALGORITHMS
from gencl.training.loss import build_closed_loop, build_open_loop
from gencl.training.results import Baselines, Cars, FitKey, MapReduce, list_personal_fit_keys
from gencl.training.trainer import INITIAL_PRIOR_STD, Trainer, extract_group_agent

# A loss on speed only. Without jitter in the light timing, the decision at yellow would overfit.
SPEED_ONLY_FITNESS = FitnessSettings(
    distance_weight=0, gap_weight=0, fault_weight=0, exponent=1, jitter_s=0.3
)
MIN_GENERATIONS, MAX_GENERATIONS = 5, 120  # of differential evolution
ONE_STEP_RESTART_COUNT = 6


def fit_baselines(config: BaselineConfig, episodes: Episodes, cars: Cars) -> MapReduce:
    """Calibrate each classical model for each fit key, on speed only and on the agents' loss."""
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> Baselines:
        trainer = algorithm.build_trainer(episodes, config, fit_key)
        sample = trainer.episodes.sample(config.sample_minutes, trainer.seed)
        environments_by_suffix = {
            "": build_closed_loop(sample, SPEED_ONLY_FITNESS),
            "_as_agents": trainer.build_environment()[0],
        }
        model_names = ("idm", "linear") if sample.has_values("lead_gap_m") else ("idm",)
        models = {
            model_name + suffix: calibrate_model(
                model_name, environment, sample, trainer.seed, config.budget_share
            )
            for model_name in model_names
            for suffix, environment in environments_by_suffix.items()
        }
        uses_default_rules = algorithm.starts_from_default_rules and not config.prior.agent
        if fit_key.driver is None and uses_default_rules:
            agent = algorithm.build_initial_agent(trainer, config.layout, cars[fit_key].car)
            models["one_step"] = _fit_one_step_agent(trainer, agent, sample)
        return Baselines(models)

    fit_keys = [*cars, *list_personal_fit_keys(episodes, cars)] if config.cross_validation else []
    return MapReduce(fit_keys, compute_fit)


def calibrate_model(
    model_name: str,
    environment: Environment,
    episodes: Episodes,
    seed: int,
    budget_share: float = 1,
) -> Agent:
    """Return the classical model `model_name` as an agent, fitted to `environment`'s loss.

    The inputs that have values in `episodes` determine which parameters are fitted.
    """
    bounds = get_parameter_bounds(model_name, episodes.has_values)
    parameters = fit_model_parameters(model_name, environment, bounds, seed, budget_share)
    return build_classical_agent(model_name, parameters)


def fit_model_parameters(
    model_name: str,
    environment: Environment,
    bounds: Mapping[str, tuple[float, float]],
    seed: int,
    budget_share: float = 1,
) -> dict[str, float]:
    """Return the values of the parameters in `bounds` that minimise `environment`'s loss."""
    engine = environment.build_engine(build_classical_agent(model_name, {}).build_program())
    evaluator = ConstantEvaluator(engine, list(bounds))
    result = differential_evolution(
        lambda candidates: evaluator.compute_losses(candidates.T),
        list(bounds.values()),
        rng=seed,
        maxiter=scale_count(MAX_GENERATIONS, budget_share, MIN_GENERATIONS),
        popsize=12,
        tol=0.002,
        polish=False,
        vectorized=True,
        updating="deferred",
    )
    return dict(zip(bounds, result.x, strict=True))


def _fit_one_step_agent(trainer: Trainer[BaselineConfig], agent: Agent, sample: Episodes) -> Agent:
    """Fit `agent` to the next step's acceleration only, the approach that failed in 7.1.2.

    That loss has many local minima, and the baseline gets the one that drives best.
    """
    closed_loop_task = trainer.build_task(agent)
    task = replace(closed_loop_task, environment=build_open_loop(sample), constraints=None)
    agent = trainer.parameterize_agent(agent, task, INITIAL_PRIOR_STD)
    rules = trainer.list_learnable_rules(agent)
    random = Random(trainer.seed)
    starts = [
        {rule: perturb_parameters(agent.rules[rule], random) for rule in rules}
        for _ in range(ONE_STEP_RESTART_COUNT)
    ]
    fitted = (
        optimize_parameters(task, agent.replace_rules(start), rules) for start in ({}, *starts)
    )
    return extract_group_agent(min(fitted, key=closed_loop_task.compute_loss))
