"""The settings of classic genetic programming."""

from typing import Self

from pydantic import Field, model_validator

from gencl.evolution.settings import EvolutionSettings


class ClassicFields(EvolutionSettings):
    """The keys, each checked alone. `ClassicSettings` also checks them against one another."""

    elites: int = Field(default=10, ge=1)
    """Only `learning.method: dissertation` reads this key and those below. The number of best
    distinct rules that are copied unchanged to the next generation."""
    mutation_rate: float = Field(default=0.9, ge=0, le=1)
    initial_depth: int = Field(default=4, ge=1, le=10)
    max_depth: int = Field(default=10, ge=1, le=50)


class ClassicSettings(ClassicFields):
    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.elites >= self.population:
            raise ValueError(
                f"elites ({self.elites}) must be less than population ({self.population})"
            )
        if self.initial_depth > self.max_depth:
            raise ValueError(
                f"initial_depth ({self.initial_depth}) exceeds max_depth ({self.max_depth})"
            )
        return self
