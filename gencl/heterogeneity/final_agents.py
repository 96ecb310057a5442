"""The `agents` stage: builds each driver's final agent file, with fitted noise."""

from collections.abc import Mapping, Sequence
from functools import cache

import polars as pl

from gencl.config.stage_config import AgentFileConfig, FinalAgentConfig, RewardConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile, Alternative, TrainingMetadata
from gencl.files import build_file_stems
from gencl.heterogeneity.noise import fit_noise
from gencl.heterogeneity.updated_agents import describe_changes, merge_noise
from gencl.observer.episodes import Episodes
from gencl.observer.idle_drivers import IDLE_REASON
from gencl.observer.resample import MAX_FINE_STEP_S
from gencl.observer.updated_envelope import compute_updated_envelope
from gencl.safety.certification import certify_file
from gencl.training.loss import compute_training_error
from gencl.training.results import SHARED_FIT_KEY, FitKey, Fits

MAX_COARSE_FRACTION = 0.25  # An agent with more of its training at a low sample rate gets a note.


def build_final_agents(
    config: FinalAgentConfig,
    episodes: Episodes,
    training_sets: Mapping[str, Episodes],
    contexts: Mapping[str, Fits],
    joint: Fits,
    personal: Fits,
) -> dict[str, str]:
    """Return the YAML text of each driver's agent file, by file name.

    A driver without a personal fit gets the shared agent. Without pooling there is no shared
    agent, so a driver without training drives gets no file.
    """
    final_fits = {**joint, **personal}
    drivers_by_context = {name: set(examples.drivers) for name, examples in training_sets.items()}

    def collect_notes(fit_key: FitKey, agent: Agent) -> list[str]:
        notes: list[str] = []
        for fits in (*contexts.values(), final_fits):
            if fit_key in fits:
                notes.extend(fits[fit_key].notes)
        if fit_key in personal:
            notes.extend(
                f"No episode of theirs shows {context}, so it is everyone's."
                for context in agent.parents
                if context not in agent.default_contexts
                and context in drivers_by_context
                and fit_key.driver not in drivers_by_context[context]
            )
        elif fit_key == SHARED_FIT_KEY and len(episodes.active_drivers) > 1:
            notes.append("Too few episodes for rules of their own: these are everyone's.")
        return notes

    @cache
    def build_final_file(fit_key: FitKey) -> AgentFile:
        fit = final_fits[fit_key]
        agent = fit.agent.remove_unused()
        notes = collect_notes(fit_key, agent)
        training_episodes = episodes.select_training(driver=fit_key.driver)
        notes += _list_sensor_notes(training_episodes)
        prior_file = joint.get(fit_key, joint.get(SHARED_FIT_KEY, fit)).prior_file
        agent_file = build_agent_file(
            agent, training_episodes, notes, config, fit.front, prior_file
        )
        agent_file = _add_noise(
            agent_file.add_default_rules(), training_episodes, config, prior_file
        )
        if prior_file:
            agent_file = _prepend_note(agent_file, describe_changes(prior_file, agent_file))
        if config.optimization:
            agent_file = _optimize_file(agent_file, training_episodes, config.optimization)
        return certify_file(agent_file) if config.soundness else agent_file

    yaml_by_file_name = {}
    active_drivers = set(episodes.active_drivers)
    for driver, stem in build_file_stems(episodes.drivers).items():
        driver_key = FitKey(driver, None)
        fit_key = driver_key if driver_key in final_fits else SHARED_FIT_KEY
        if fit_key in final_fits:
            agent_file = build_final_file(fit_key).model_copy(update={"driver": driver})
            if driver not in active_drivers:
                note = f"Their recordings have {IDLE_REASON}: these rules are everyone's."
                agent_file = _prepend_note(agent_file, note)
            yaml_by_file_name[f"{stem}.yaml"] = agent_file.to_yaml()
    return yaml_by_file_name


def _optimize_file(file: AgentFile, episodes: Episodes, config: RewardConfig) -> AgentFile:
    from gencl.training.reward import optimize_reward  # Imports scipy.

    assert file.training
    agent, optimization = optimize_reward(file.build_agent(), episodes, config)
    changes = {
        "optimized": optimization,
        "fitness": round(compute_training_error(agent, episodes, config.fitness), 5),
        "front": None,
    }
    file = AgentFile.from_agent(agent, training=file.training.model_copy(update=changes))
    note = f"It is optimized for the reward {config.reward}, so it does not drive as its person."
    return _prepend_note(file.add_default_rules(), note)


def _list_sensor_notes(episodes: Episodes) -> list[str]:
    """Return a note if much of the speed in `episodes` was measured at a low rate."""
    timed = episodes.filter(use="train")
    coarse = timed.filter(pl.col("speed_period_s") > MAX_FINE_STEP_S)
    if coarse.minutes <= MAX_COARSE_FRACTION * timed.minutes:
        return []
    period_s = coarse.index.select(pl.median("speed_period_s")).item()
    return [
        f"The speed was measured only every {period_s:.2g} s, so the peak accelerations, the "
        "reaction times and the threshold at yellow are approximate."
    ]


def _prepend_note(agent_file: AgentFile, note: str) -> AgentFile:
    training = agent_file.training
    training = training and training.model_copy(update={"notes": (note, *training.notes)})
    return agent_file.model_copy(update={"training": training})


def _add_noise(
    agent_file: AgentFile,
    episodes: Episodes,
    config: FinalAgentConfig,
    prior_file: AgentFile | None,
) -> AgentFile:
    """Return `agent_file` with noise fitted to `episodes`, or in an update to what they show."""
    agent = agent_file.build_agent()
    noise = fit_noise(agent, episodes, config.seed, config.budget_share)
    if prior_file:
        noise = merge_noise(prior_file.chance, noise, episodes)
    return agent_file.model_copy(update={"chance": noise})


def build_agent_file(
    agent: Agent,
    episodes: Episodes,
    notes: Sequence[str],
    config: AgentFileConfig,
    front: Mapping[str, tuple[Alternative, ...]] = {},
    prior_file: AgentFile | None = None,
) -> AgentFile:
    """Return the file of `agent`, with training metadata computed from `episodes`.

    `front` holds the Pareto front of each rule. Rules that `agent` lacks are dropped from it.
    In an update, the metadata extends the envelope of `prior_file`, and inherits `simulated`.
    """
    is_prior_simulated = bool(prior_file and prior_file.training and prior_file.training.simulated)
    metadata = TrainingMetadata(
        study=config.study,
        simulated=config.is_simulated or is_prior_simulated,
        seed=config.seed,
        episodes=len(episodes),
        minutes=round(episodes.minutes, 2),
        fitness=round(compute_training_error(agent, episodes, config.fitness), 5),
        envelope=compute_updated_envelope(episodes, prior_file),
        notes=tuple(notes),
        front={rule: options for rule, options in front.items() if rule in agent.rules} or None,
    )
    return AgentFile.from_agent(agent, training=metadata)
