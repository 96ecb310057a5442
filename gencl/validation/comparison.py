"""Replaying agents and baselines on the same episodes, and comparing their scores."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from gencl.config.schema import ValidationSettings
from gencl.driving.agent import Agent
from gencl.observer.episodes import Episodes
from gencl.observer.samples import expand_spans
from gencl.rules.primitives import STEP_S
from gencl.training.replay import Replay, replay_agents, replay_episodes, score_replays
from gencl.training.results import FitKey
from gencl.validation.better_baselines import GENCL_MODELS, find_better_baselines
from gencl.validation.incidents import NO_LOG, IncidentLog
from gencl.validation.summary import COMPARED_SCORES, bootstrap_difference, summarize_scores

# A model's fits by (driver, fold), as in FitKey. A driver without a fit uses the shared one.
Model = Mapping[Any, Agent]
MAX_REPORTED_DRIVERS = 40  # Only this many drivers get individual metrics.


class Comparison:
    """The replays and scores of `models` on the splits `split_names`.

    `models` must contain "agent", whose fits determine the folds.
    """

    def __init__(
        self,
        episodes: Episodes,
        models: Mapping[str, Model],
        settings: ValidationSettings,
        seed: int,
        split_names: Sequence[str] = ("training", "held_out"),
    ) -> None:
        self.models = models
        self.seed = seed
        self.folds = sorted({fold for _, fold in models["agent"] if fold is not None})
        self.drivers = sorted(episodes.active_drivers)[:MAX_REPORTED_DRIVERS]

        is_in_fold = (pl.col("use") == "train") & pl.col("fold").is_in(self.folds)
        is_held_out = (pl.col("use") == "validate") | is_in_fold
        conditions = {"training": pl.col("use") == "train", "held_out": is_held_out}
        self.splits = {
            name: episodes.filter(conditions[name]).sample(settings.sample_minutes, seed)
            for name in split_names
        }
        # Both are keyed by (model name, split).
        self.replays = {
            (name, split): replays
            for split in self.splits
            for name, replays in self._replay_models(split).items()
        }
        self.scores = {
            key: pl.concat(score_replays(partition, replays) for partition, replays in partitions)
            for key, partitions in self.replays.items()
            if partitions
        }

    def partition_split(self, model: Model, split: str) -> Iterator[tuple[FitKey, Episodes]]:
        """Yield the key of each fit of `model`, with the episodes of `split` that it replays."""
        is_held_out = split == "held_out"
        folds = [None, *self.folds] if is_held_out else [None]
        for fold in folds:
            episodes = self.splits[split]
            if is_held_out:
                episodes = episodes.select_held_out(fold)
            if (None, fold) not in self.models["agent"]:
                # Without a shared agent, compare only the drivers who have an agent.
                agent_drivers = _list_fitted_drivers(self.models["agent"], fold)
                episodes = episodes.filter(pl.col("driver").is_in(agent_drivers))

            drivers = _list_fitted_drivers(model, fold)
            partitions = {
                FitKey(driver, fold): episodes.filter(driver=driver) for driver in drivers
            }
            if (None, fold) in model:
                partitions[FitKey(None, fold)] = episodes.filter(~pl.col("driver").is_in(drivers))
            for fit_key, partition in partitions.items():
                if len(partition):
                    yield fit_key, partition

    def summarize_split(self, split: str, **labels: str) -> dict[str, Any]:
        """Return each model's summary over the episodes of `split` that match `labels`."""
        summaries = {}
        for name, scores in self._get_split_scores(split).items():
            selected = scores.filter(**labels) if labels else scores
            if len(selected):
                summaries[name] = summarize_scores(selected)
        return summaries

    def list_agent_replays(self, split: str) -> list[tuple[FitKey, Episodes, list[Replay]]]:
        """Return the key of each fit of "agent", with its episodes of `split` and its replays."""
        partitions = self.partition_split(self.models["agent"], split)
        return [
            (fit_key, episodes, replays)
            for (fit_key, episodes), (_, replays) in zip(
                partitions, self.replays["agent", split], strict=True
            )
        ]

    def find_better_baselines(self) -> list[dict[str, Any]]:
        return find_better_baselines(self._get_split_scores("held_out"), self.drivers, self.seed)

    def compute_metrics(self, log: IncidentLog = NO_LOG) -> dict[str, Any]:
        """Return the comparison's entries of metrics.json.

        `log` gets the incidents of each driver's agent in the other drivers' episodes.
        """
        held_out = self.summarize_split("held_out")
        if self.folds:
            held_out_by = "cross-validation"
        elif held_out:
            held_out_by = "set aside"
        else:
            held_out_by = "nothing"
        return {
            "held_out_by": held_out_by,
            "held_out": held_out,
            "training": self.summarize_split("training"),
            "held_out_by_scenario": self._summarize_scenarios(),
            "differences": self.compute_differences(),
            "folds": {fold: self.summarize_split("held_out", fold=fold) for fold in self.folds},
            "drivers": {driver: self._summarize_driver(driver, log) for driver in self.drivers},
        }

    def build_trace_table(self) -> pl.DataFrame:
        """Return one row for each step, with the recorded inputs and the agent's replay.

        An episode that is in both splits appears once, with its held-out replay.
        """
        tables = [
            _build_trace(episodes, replays, split)
            for split in ("held_out", "training")
            for episodes, replays in self.replays["agent", split]
        ]
        if not tables:
            return pl.DataFrame()
        is_first_split = pl.col("split") == pl.first("split").over("episode")
        table = pl.concat(tables).filter(is_first_split, pl.col("driver").is_in(self.drivers))
        return table.sort("episode", maintain_order=True)

    def _replay_models(self, split: str) -> dict[str, list[tuple[Episodes, list[Replay]]]]:
        """Return each model's partitions and replays. Equal partitions share an episode batch."""
        groups: dict[bytes, tuple[Episodes, dict[str, Agent]]] = {}
        keys_by_model: dict[str, list[bytes]] = {name: [] for name in self.models}
        for name, model in self.models.items():
            for fit_key, partition in self.partition_split(model, split):
                key = partition.index["first"].to_numpy().tobytes()
                groups.setdefault(key, (partition, {}))[1][name] = model[fit_key]
                keys_by_model[name].append(key)
        results = {
            (name, key): (partition, replays)
            for key, (partition, agents) in groups.items()
            for name, replays in zip(agents, replay_agents(agents.values(), partition), strict=True)
        }
        return {name: [results[name, key] for key in keys] for name, keys in keys_by_model.items()}

    def _get_split_scores(self, split: str) -> dict[str, pl.DataFrame]:
        return {
            name: self.scores[name, split] for name in self.models if (name, split) in self.scores
        }

    def _summarize_driver(self, driver: str, log: IncidentLog) -> dict[str, Any]:
        summaries = {split: self.summarize_split(split, driver=driver) for split in self.splits}
        return summaries | {"against": self._compute_cross_driver_errors(driver, log)}

    def _summarize_scenarios(self) -> dict[str, Any]:
        """Return the agents' held-out summary for each scenario, by descending speed error."""
        scores = self.scores.get(("agent", "held_out"))
        if scores is None:
            return {}
        summaries = {
            group["scenario"][0]: summarize_scores(group)
            for group in scores.partition_by("scenario")
        }
        return dict(
            sorted(summaries.items(), key=lambda item: (-item[1]["speed_rmse_kmh"], item[0]))
        )

    def compute_differences(self) -> dict[str, Any]:
        """Return the held-out errors of "agent" and "everyone", minus those of other models."""
        scores = self._get_split_scores("held_out")
        pairs = [
            (name, baseline)
            for name in GENCL_MODELS
            for baseline in scores
            if name in scores and baseline not in ("agent", name)
        ]
        differences: dict[str, Any] = {}
        for name, baseline in pairs:
            for metric in COMPARED_SCORES:
                interval = bootstrap_difference(scores[name], scores[baseline], metric, self.seed)
                if interval is not None:
                    differences.setdefault(f"{name}_minus_{baseline}", {})[metric] = interval
        return differences

    def _compute_cross_driver_errors(self, driver: str, log: IncidentLog) -> dict[str, float]:
        """Return the speed RMSE of the agent of `driver` on each driver's held-out episodes."""
        agents = self.models["agent"]
        is_reported = pl.col("driver").is_in(self.drivers)
        scores = []
        for fold in (None, *self.folds):
            episodes = self.splits["held_out"].select_held_out(fold).filter(is_reported)
            if len(episodes) and (driver, fold) in agents:
                replays = replay_episodes(agents[driver, fold], episodes)
                scores.append(score_replays(episodes, replays))
                is_other = episodes.index["driver"] != driver
                log.bind("other_episodes", driver).add_replays(
                    episodes.filter(pl.lit(is_other)), list(compress(replays, is_other))
                )
        if not scores:
            return {}
        means = pl.concat(scores).group_by("driver").agg(pl.mean("speed_rmse_kmh").round(3))
        return dict(means.sort("driver").iter_rows())


def _list_fitted_drivers(model: Model, fold: str | None) -> list[str]:
    return [driver for driver, fit_fold in model if fit_fold == fold and driver is not None]


def _build_trace(episodes: Episodes, replays: Sequence[Replay], split: str) -> pl.DataFrame:
    """Return one row for each step of `episodes`, given one agent's `replays` of them."""
    step_counts = episodes.index["steps"].to_numpy()
    labels = episodes.index[np.repeat(np.arange(len(episodes)), step_counts)]
    steps = expand_spans(np.zeros_like(step_counts), step_counts)
    context_indices = np.concatenate([replay.context_indices for replay in replays])
    step_columns = {
        "time_s": labels["start_s"].to_numpy() + STEP_S * steps,
        **{name: episodes.get_values(name) for name in episodes.columns},
        "agent_speed_kmh": np.concatenate([replay.speed_kmh for replay in replays]),
        "lag_m": np.concatenate([replay.lag_m for replay in replays]),
        "context": pl.Series(replays[0].contexts).gather(context_indices.astype(int)),
    }
    return pl.DataFrame(step_columns, nan_to_null=True).with_columns(
        episode=labels["first"].cast(pl.Int32),
        driver=labels["driver"],
        drive=labels["drive"],
        split=pl.lit(split),
        scenario=labels["scenario"],
    )
