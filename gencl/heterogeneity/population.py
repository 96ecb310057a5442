"""Learning a population around the shared agent, from data that show each vehicle once."""

from dataclasses import replace

from gencl.config.stage_config import PopulationConfig
from gencl.driving.agent import Agent
from gencl.driving.population import TraitDistribution
from gencl.heterogeneity.arrivals import Arrivals, select_free_arrivals
from gencl.heterogeneity.matching import MIN_ARRIVAL_COUNT, match_distribution
from gencl.heterogeneity.motorway import add_motorway_traits
from gencl.heterogeneity.traits import fit_trait_distribution
from gencl.observer.envelope import compute_envelope
from gencl.observer.episodes import Episodes
from gencl.training.lane_changes import has_lanes


def learn_trait_distribution(
    agent: Agent, episodes: Episodes, config: PopulationConfig, seed: int
) -> TraitDistribution:
    """Return the distribution of traits around `agent`, fitted to a sample of `episodes`.

    Given enough free-flow arrivals, it is then matched to their aggregate traffic measures.
    """
    sample = episodes.sample(config.sample_minutes, seed)
    # Traits are fitted as the rules were, without safeguards.
    distribution = fit_trait_distribution(
        replace(agent, safeguards=None), sample, config.fitness, seed
    )
    if has_lanes(episodes):
        return add_motorway_traits(distribution, agent, episodes)
    free_arrivals = select_free_arrivals(sample)
    if len(free_arrivals) < MIN_ARRIVAL_COUNT:
        return distribution
    arrivals = Arrivals(free_arrivals, compute_envelope(episodes).cruise_kmh)
    return match_distribution(agent.restrict_safeguards(), distribution, arrivals, seed)
