"""The stage that builds each context's training set."""

from gencl.config.stage_config import TrainingSetConfig
from gencl.observer.episodes import Episodes
from gencl.observer.training_sets import build_training_set

# Each fit draws a sample of its driver and fold from the training set, so the set holds this many
# times `sample_minutes`.
SAMPLES_PER_TRAINING_SET = 20


def select_training_set(config: TrainingSetConfig, episodes: Episodes) -> Episodes:
    """Return the training episodes in which `config.condition` holds, balanced over scenarios."""
    settings = config.training_sets
    matching = build_training_set(episodes.select_training(), config.condition, settings.margin_s)
    max_minutes = SAMPLES_PER_TRAINING_SET * config.sample_minutes
    return matching.sample(max_minutes, config.seed, settings.balance)
