"""Learning of the contexts `changing_left` and `changing_right`, from recorded inputs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gencl.config.stage_config import WholeAgentConfig
from gencl.driving.inputs import ABSENT
from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.driving.lanes.inputs import LANE_INPUTS, MIN_TRUCK_LENGTH_M, SIDES
from gencl.driving.lanes.signals import LANE_SIGNAL_SCOPE, LANE_SIGNALS, list_side_signals
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.engine.threads import map_parallel
from gencl.evolution.hazard import Observations, refit_hazard_rule, search_hazard_rule
from gencl.evolution.task import History
from gencl.observer.episodes import Episodes
from gencl.observer.lane_changes import DECISION
from gencl.observer.samples import Columns
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program
from gencl.rules.tree import Tree
from gencl.training.results import TrainingResult

INPUT_NAMES = ("speed_kmh", "lead_gap_m", "lead_speed_kmh", *LANE_INPUTS)
MIN_CHANGE_COUNT = 5  # To each side.
MAX_ROW_COUNT = 10_000  # Of the steps without a decision, which are sampled evenly.
MAX_SEARCH_STEPS = 20
# One road shows only part of their range, and an extrapolated rate makes agents oscillate.
CLIPPED_SIGNALS = ("speed",)
ADAPTATION_PRIOR_STD = 0.5  # Of each term's contribution to the log rate.


def has_lanes(episodes: Episodes) -> bool:
    return DECISION in episodes.columns


def select_vehicles(episodes: Episodes, is_truck: bool) -> Episodes:
    """Return the episodes of the trucks, or of the others. An unknown length is a car's."""
    lengths_m = episodes.columns["length_m"][episodes.index["first"].to_numpy()]
    return episodes.filter(pl.lit(pl.Series((lengths_m >= MIN_TRUCK_LENGTH_M) == is_truck)))


def select_main_vehicles(episodes: Episodes) -> Episodes:
    """Return the episodes of the cars, or all of them if most are of trucks."""
    cars = select_vehicles(episodes, is_truck=False)
    return cars if 2 * cars.minutes > episodes.minutes else episodes


def compute_lane_signals(runs: Iterable[Columns]) -> dict[str, np.ndarray]:
    """Return each signal in each step of `runs`, which have the columns INPUT_NAMES."""
    batch = EpisodeBatch(list(map(RolloutInput, runs)))
    engine = Environment(batch, {}, {}).build_engine(LANE_SIGNALS)
    traces = engine.trace_variables(*LANE_SIGNAL_SCOPE)
    return {name: np.concatenate(values) for name, values in traces.items()}


def build_observations(episodes: Episodes) -> dict[str, Observations]:
    """Return the training set of each context, from `episodes`, which must not be empty.

    Besides the signals, it has the rules' inputs and each row's `drive_index`.
    """
    # The signals have memory, so consecutive episodes run as one.
    index = episodes.index.with_columns(drive_index=pl.struct("driver", "drive").rle_id())
    is_new = (pl.col("first") != (pl.col("first") + pl.col("steps")).shift()).fill_null(True)
    runs = index.group_by("drive_index", is_new.cum_sum().alias("run"), maintain_order=True).agg(
        pl.min("first"), pl.sum("steps")
    )
    inputs = {name: np.nan_to_num(episodes.columns[name], nan=ABSENT) for name in INPUT_NAMES}
    columns = compute_lane_signals(Episodes(runs, inputs))
    columns |= {name: episodes.get_values(name) for name in INPUT_NAMES}
    columns["drive_index"] = np.repeat(index["drive_index"].to_numpy(), index["steps"])
    decisions = episodes.get_values(DECISION)

    observations = {}
    for context, side in SIDE_BY_CONTEXT.items():
        rows = np.flatnonzero(~np.isnan(decisions) & (columns[f"has_{side}_lane"] == 1))
        stride = len(rows) // MAX_ROW_COUNT + 1
        is_event = decisions[rows] == SIDES[side]
        is_kept = is_event | (np.arange(len(rows)) % stride == 0)
        rows, is_event = rows[is_kept], is_event[is_kept]
        signals = {name: values[rows] for name, values in columns.items()}
        observations[context] = Observations(
            signals, is_event, STEP_S * np.where(is_event, 1, stride)
        )
    return observations


def search_decision_rule(
    data: Observations, signal_names: Iterable[str], starters: Sequence[Tree], max_node_count: int
) -> tuple[Tree, History]:
    data = data._replace(signals={name: data.signals[name] for name in signal_names})
    return search_hazard_rule(data, starters, max_node_count, MAX_SEARCH_STEPS, CLIPPED_SIGNALS)


def add_lane_changes(
    result: TrainingResult, episodes: Episodes, config: WholeAgentConfig
) -> TrainingResult:
    """Return `result` with rules for lane changes, if `episodes` shows enough of them."""
    if not has_lanes(episodes):
        return result
    episodes = select_main_vehicles(episodes)
    if result.agent.decisions:
        return adapt_lane_changes(result, episodes)
    observations = build_observations(episodes)
    if min(data.is_event.sum() for data in observations.values()) < MIN_CHANGE_COUNT:
        note = (
            f"The drives have fewer than {MIN_CHANGE_COUNT} lane changes to one side, so the agent "
            "leaves lane changes to the simulator."
        )
        return replace(result, notes=[*result.notes, note])

    def search_rule(context: str) -> tuple[Tree, History]:
        names = list_side_signals(SIDE_BY_CONTEXT[context])
        starters = config.starters.get(context, ())
        return search_decision_rule(
            observations[context], names, starters, config.evolution.max_nodes
        )

    rules, curves = {}, dict(result.curves)
    for context, (rule, history) in zip(
        observations, map_parallel(search_rule, list(observations)), strict=True
    ):
        rules[context], curves[context] = rule, history
    return replace(result, agent=replace(result.agent, decisions=rules), curves=curves)


def adapt_lane_changes(result: TrainingResult, episodes: Episodes) -> TrainingResult:
    """Return `result` with the coefficients of its lane-change rules adapted to `episodes`."""
    if not (result.agent.decisions and has_lanes(episodes)):
        return result
    rules = adapt_rules(result.agent.decisions, build_observations(episodes))
    return replace(result, agent=replace(result.agent, decisions=rules))


def adapt_rules(rules: Program, observations: Mapping[str, Observations]) -> Program:
    return {
        context: refit_hazard_rule(observations[context], rule, ADAPTATION_PRIOR_STD)
        if len(observations[context].is_event)
        else rule
        for context, rule in rules.items()
    }
