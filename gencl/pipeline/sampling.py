"""Samples agent files from a study's population."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gencl.driving.agent_file import AgentFile
from gencl.driving.population import PopulationFile, TraitDistribution, format_sampling_failure
from gencl.errors import InputError
from gencl.exports.directory import list_agent_files, load_agents_by_stem
from gencl.progress import show_progress
from gencl.settings import read_yaml, validate_settings

POPULATION_FILE = "population.yaml"
MAX_BOLDNESS = 3
REPRESENTATIVE_COUNT = 60  # As on a card, which therefore measures the exported sample.
DRAW_COST_S = 0.015  # Expected seconds per sampled agent.


def read_population(source: Path) -> PopulationFile:
    """Return the population of the study `source`, or an empty one for other sources."""
    directory = list_agent_files(source)[0].parent
    path = directory.with_name(POPULATION_FILE) if directory.name == "agents" else None
    if path and path.exists() and source.is_dir():
        return validate_settings(PopulationFile, read_yaml(path), path)
    return PopulationFile()


def load_population_by_stem(source: Path) -> dict[str, AgentFile]:
    """Return the agents that represent `source`: a fixed sample of its distribution, or its own."""
    if not read_population(source).spread:
        return load_agents_by_stem(source)
    files = sample_agents(source, REPRESENTATIVE_COUNT, seed=0, weights={})
    return {f"sample_{number}": file for number, file in enumerate(files, 1)}


def sample_agents(
    source: Path, count: int, seed: int, weights: Mapping[str, float], boldness: float = 0
) -> list[AgentFile]:
    """Sample from the study's trait distribution, or else from its drivers by `weights`.

    `boldness` shifts either distribution, in standard deviations.
    """
    if not abs(boldness) <= MAX_BOLDNESS:
        raise InputError(f"--boldness must be from -{MAX_BOLDNESS} to {MAX_BOLDNESS}.")
    population = read_population(source)
    if population.spread and population.agent and not weights:
        if boldness and not population.spread.traits:
            raise InputError(f"--boldness: {POPULATION_FILE} is of format 1. Run the study again.")
        return sample_population(population, count, seed, boldness)
    return sample_mixture(
        list(map(AgentFile.load, list_agent_files(source))), count, seed, weights, boldness
    )


def sample_population(
    population: PopulationFile, count: int, seed: int, boldness: float = 0
) -> list[AgentFile]:
    """Sample from a population that has a `spread`: the cars, and then its share of trucks."""
    assert population.spread and population.agent
    trucks = population.trucks
    truck_count = round(count * trucks.share) if trucks else 0
    groups = [(population.agent, population.spread, count - truck_count)]
    if trucks:
        groups.append((trucks.agent, trucks.spread, truck_count))
    files: list[AgentFile] = []
    for base_file, spread, size in groups:
        numbers = range(len(files) + 1, len(files) + size + 1)
        files += _sample_distribution(base_file, spread.shift_boldness(boldness), numbers, seed)
    return files


def sample_mixture(
    agents: Sequence[AgentFile],
    count: int,
    seed: int,
    weights: Mapping[str, float],
    boldness: float,
) -> list[AgentFile]:
    files = list(map(_repair_file, agents))
    if unknown := set(weights) - {file.driver for file in files}:
        raise InputError(f"--weight: there is no agent of {min(unknown)!r}.")
    probabilities = np.array([weights.get(file.driver, 1.0) for file in files])
    if not (
        np.isfinite(probabilities).all() and probabilities.min() >= 0 and probabilities.sum() > 0
    ):
        raise InputError("Weights must not be negative, and some agent must have one above 0.")
    if boldness:
        probabilities *= np.exp(boldness * _measure_boldness(files))
    return [
        files[i]
        for i in np.random.default_rng(seed).choice(
            len(files), count, p=probabilities / probabilities.sum()
        )
    ]


def _repair_file(file: AgentFile) -> AgentFile:
    if file.has_passed:
        return file
    from gencl.safety.certification import certify_file
    from gencl.safety.fallbacks import get_agent_envelope, repair_agent

    agent, notes = repair_agent(file.build_agent(), file.build_agent(), get_agent_envelope(file))
    training = file.training and file.training.model_copy(
        update={"notes": (*file.training.notes, *notes)}
    )
    return certify_file(AgentFile.from_agent(agent, file.driver, training))


def _measure_boldness(files: list[AgentFile]) -> np.ndarray:
    from gencl.safety.fallbacks import get_agent_envelope
    from gencl.validation.traits import compute_boldness, measure_traits

    return compute_boldness(
        [measure_traits(file.build_agent(), get_agent_envelope(file)) for file in files]
    )


def _sample_distribution(
    base_file: AgentFile, distribution: TraitDistribution, numbers: range, seed: int
) -> list[AgentFile]:
    from gencl.heterogeneity.noise import WITHIN_DRIVER_NOISE
    from gencl.heterogeneity.sampling import SamplingError, sample_safe_agents

    if not base_file.training:
        raise InputError(
            f"{POPULATION_FILE}: its agent has no `training`, which the safety tests need."
        )
    count = len(numbers)
    notes = ("Drawn from a population: this is no real person.",)
    training = base_file.training.model_copy(
        update={"fitness": None, "notes": notes, "front": None}
    )
    with show_progress({"drawing": DRAW_COST_S * count}) as progress:
        try:
            agents = sample_safe_agents(
                base_file.build_agent(),
                distribution,
                training.envelope,
                count,
                seed,
                WITHIN_DRIVER_NOISE,
                lambda accepted_count: progress.update("drawing", accepted_count, count),
            )
        except SamplingError as failure:
            message = format_sampling_failure(str(failure))
            raise InputError(f"{POPULATION_FILE}: {message}") from None
        return [
            AgentFile.from_agent(agent, f"sample {number}", training).mark_passed()
            for number, agent in zip(numbers, agents, strict=True)
        ]
