"""Settings for extracting episodes from recordings and for building training sets."""

from pydantic import Field

from gencl.settings import Settings


class ObserverSettings(Settings):
    smoothing_s: float = Field(default=0.3, ge=0, le=3)
    """Width of the moving-average window that smooths the speed."""
    longest_step_s: float = Field(default=1.0, ge=0.1)
    """A time step longer than this, and than three times the median step, splits the drive."""
    episode_s: float = Field(default=30, ge=5, le=600)
    """Maximum duration of an episode on the open road."""
    folds: int = Field(default=5, ge=2, le=20)
    """Number of cross-validation folds, if drives.csv has no folds and no validation drives."""


class TrainingSetSettings(Settings):
    margin_s: float = Field(default=5, ge=0)
    """Time kept before and after the part of an episode in which a context's condition holds."""
    balance: float = Field(default=0.5, ge=0, le=1)
    """Scenario weights in a context's training set: 0 is proportional to frequency, 1 is equal."""
