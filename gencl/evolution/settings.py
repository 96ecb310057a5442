"""The settings that both algorithms read."""

from typing import Literal

from pydantic import Field

from gencl.rules.primitives import FunctionSet
from gencl.settings import Settings

Selection = Literal["tournament", "ranked", "proportionate", "uniform"]


class EvolutionSettings(Settings):
    population: int = Field(default=200, ge=4, le=1_000_000)
    generations: int = Field(default=15, ge=0, le=1_000_000)
    selection: Selection = "tournament"
    """One of tournament, ranked, proportionate and uniform."""
    tournament_size: int = Field(default=4, ge=1, le=1000)
    crossover_rate: float = Field(default=0.1, ge=0, le=1)
    node_mutation_share: float = Field(default=0.25, ge=0, le=1)
    """The share of mutations that change a single node. In the fitted method, the share that is
    drawn at random instead of being ranked by its predicted gain."""
    max_nodes: int = Field(default=31, ge=3, le=500)
    functions: tuple[FunctionSet, ...] = Field(
        default=("arithmetic", "comparison", "logic", "extremes", "kinematics", "roots", "memory"),
        min_length=1,
    )
    """Also available: equality, powers, trigonometry, fuzzy."""
    signals: tuple[str, ...] | None = None
    """The signals that rules may read. Empty: every signal in the study's data."""
