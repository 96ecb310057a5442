"""The settings of the search by screened mutations."""

from gencl.evolution.settings import EvolutionSettings


class SearchSettings(EvolutionSettings):
    """A generation has one parent for every 50 of `population`."""
