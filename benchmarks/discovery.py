"""Measure how often discovery recovers the planted hierarchies of simulated people.

python -m benchmarks.discovery --seeds 101 102 103
python -m benchmarks.discovery --seeds 101 --learn
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import gencl
from benchmarks.people import draw_person, record_person
from benchmarks.planted import KMH_PER_MPS, STEP_S, generate_noise
from gencl.config.params import build_params
from gencl.config.schema import ContextSettings
from gencl.driving.agent_file import AgentFile
from gencl.engine.threads import set_thread_count
from gencl.observer.observe import extract_episodes
from gencl.recordings.read import read_frame
from gencl.training.discovery import Discovery

ROOT_ONLY = {"road": {"episodes": "True"}}
CUSTOM_SIGNALS: dict[str, Any] = {"signals": ["rain"], "signals_ahead": ["works"]}
TOLERANCE = 0.15
DRIVE_STEP_COUNT = 1200
Signals = dict[str, float]
Split = tuple[str, str, float]  # signal, operator, threshold
# The outer and the inner split of each kind of person. A threshold varies by up to 20 %.
HIERARCHIES: dict[str, tuple[Split, ...]] = {
    "gap/closing": (("gap", "<", 45), ("closing_speed", ">", 6)),
    "gap/speed": (("gap", "<", 50), ("speed", "<", 40)),
    "gap/rain": (("gap", "<", 45), ("rain", ">", 0.5)),
    "rain/works": (("rain", ">", 0.5), ("works", "<", 80)),
    "works/speed": (("works", "<", 75), ("speed", ">", 54)),
    "file gap/closing": (("gap", "<", 45), ("closing_speed", ">", 6)),
    "file rain/works": (("rain", ">", 0.5), ("works", "<", 80)),
    "null follower": (),
    "null traffic": (),
    "null rain": (),
    "null file": (),
}


class Person(NamedTuple):
    splits: tuple[Split, ...]
    record_drives: Callable[[float, np.random.Generator], pl.DataFrame]  # for so many minutes


def draw_planted_person(kind: str, rng: np.random.Generator) -> Person:
    splits = tuple((s, op, value * rng.uniform(0.8, 1.2)) for s, op, value in HIERARCHIES[kind])
    if kind == "file rain/works":  # Its rain may be only 0 or 1, which hides any other threshold.
        splits = (HIERARCHIES[kind][0], splits[1])
    if kind == "null follower":
        follower = draw_person(rng)
        return Person(splits, lambda minutes, rng: record_person(follower, minutes, rng))
    cruise_kmh, time_gap_s, step_ms2 = rng.uniform([65, 1, 0.6], [80, 1.6, 1.2])
    delay_s = round(rng.uniform(0.3, 1), 1)
    if "file" in kind:
        agent = _build_agent_file(splits, cruise_kmh, time_gap_s, step_ms2, delay_s)
        return Person(splits, lambda minutes, rng: _record_agent(agent, kind, minutes, rng))
    uses_idm, competes = rng.random(2) < 0.5
    lag_s = rng.choice([0, 0.25])

    def follow_lead(x: Signals) -> float:
        speed, closing = x["speed"] / KMH_PER_MPS, x["closing_speed"] / KMH_PER_MPS
        if uses_idm:
            desired_gap = 3 + max(0, speed * time_gap_s + speed * closing / 3.5)
            return 1.3 * (1 - (x["speed"] / cruise_kmh) ** 4 - (desired_gap / x["gap"]) ** 2)
        return 0.8 * math.tanh((x["gap"] - 5 - time_gap_s * speed) / 25) - 0.35 * closing

    def compute_command(x: Signals) -> float:
        cruise = 1.5 * math.tanh((cruise_kmh - x["speed"]) / 15)
        if kind == "null traffic":
            weight = math.exp(-((x["gap"] / 55) ** 4))
            return weight * follow_lead(x) + (1 - weight) * cruise
        if kind == "null rain":
            slowdown = 18 * x["rain"] ** 2 + 25 * (1 - min(100, abs(x["works"])) / 100) ** 2
            return 1.5 * math.tanh((cruise_kmh - slowdown - x["speed"]) / 15)
        is_outer, is_inner = ((x[s] < value) == (op == "<") for s, op, value in splits)
        if not is_outer:
            return cruise
        if splits[0][0] == "gap":
            command = follow_lead(x)
        else:
            command = 1.2 * math.tanh((cruise_kmh - 25 - x["speed"]) / 20)
        if is_inner:
            command += step_ms2 if splits[1][:2] == ("speed", "<") else -step_ms2
        return min(command, cruise) if competes else command

    has_lead = "gap" in kind or kind == "null traffic"

    def record_drives(minutes: float, rng: np.random.Generator) -> pl.DataFrame:
        return pl.concat(
            _record_drive(compute_command, delay_s, lag_s, has_lead, rng).with_columns(
                drive=pl.lit(str(index))
            )
            for index in range(round(minutes * 60 / STEP_S / DRIVE_STEP_COUNT))
        )

    return Person(splits, record_drives)


def _draw_lead_speeds(duration_s: int, rng: np.random.Generator) -> np.ndarray:
    """Return one speed in km/h for each second."""
    knots_s = np.r_[0, rng.uniform(6, 16, duration_s).cumsum()]
    return np.interp(np.arange(duration_s), knots_s, rng.uniform(25, 85, len(knots_s)))


def _record_drive(
    compute_command: Callable[[Signals], float],
    delay_s: float,
    lag_s: float,
    has_lead: bool,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Simulate a drive with changing rain, road works, and a lead that is replaced when far."""
    time_s = np.arange(DRIVE_STEP_COUNT) * STEP_S
    lead_kmh = np.interp(time_s, np.arange(121), _draw_lead_speeds(121, rng))
    rain = np.interp(time_s, np.arange(0, 121, 20), rng.uniform(-0.2, 1.2, 7)).clip(0, 1)
    speed, gap, works, acceleration = rng.uniform(40, 70), rng.uniform(40, 90), 200.0, 0.0
    noise, history, rows = generate_noise(rng), [], []
    for step in range(DRIVE_STEP_COUNT):
        row = {"time_s": time_s[step], "speed_kmh": speed, "rain": rain[step], "works": works}
        rows.append(
            row | {"lead_gap_m": gap, "lead_speed_kmh": lead_kmh[step]} if has_lead else row
        )
        signals = {"speed": speed, "gap": max(gap, 0.5), "closing_speed": speed - lead_kmh[step]}
        history.append(signals | row)
        command = min(2, max(-6, compute_command(history[max(0, step - round(delay_s / STEP_S))])))
        acceleration += (command - acceleration) * STEP_S / (STEP_S + lag_s)
        speed = max(0, speed + KMH_PER_MPS * STEP_S * (acceleration + next(noise)))
        gap += (lead_kmh[step] - speed) / KMH_PER_MPS * STEP_S
        works -= speed / KMH_PER_MPS * STEP_S
        gap = rng.uniform(60, 95) if gap > 130 else gap
        works = rng.uniform(200, 500) if works < -30 else works
    return pl.DataFrame(rows)


def _build_agent_file(
    splits: tuple[Split, ...], cruise_kmh: float, time_gap_s: float, step_ms2: float, delay_s: float
) -> AgentFile:
    cruise = f"max(-1.5, 1.5 - 1.5 * (speed / {cruise_kmh:.1f}) ** 4)"
    contexts: dict[str, Any] = {"road": {"do": f"delay({cruise}, {delay_s})"}}
    if not splits:
        contexts["road"]["do"] = f"delay({cruise} - 0.8 * rain * rain, {delay_s})"
    else:
        laws = [f"0.1 * ({cruise_kmh - 18:.1f} - speed)", "0.15 * (25 + 0.1 * works - speed)"]
        if splits[0][0] == "gap":
            follow = f"0.04 * (gap - 8 - {time_gap_s / 2:.2f} * speed) - 0.06 * closing_speed"
            laws = [follow, f"{-step_ms2:.2f} - 0.12 * closing_speed"]
        for name, parent, law, split in zip(
            ("outer", "inner"), ("road", "outer"), laws, splits, strict=True
        ):
            when = "{} {} {:.3f}".format(*split)
            contexts[name] = {"parent": parent, "when": when, "do": f"delay({law}, {delay_s})"}
    return AgentFile.model_validate(
        {
            "format": 1,
            "driver": "simulated",
            "own_inputs": ["given_rain", "ahead_works"],
            "contexts": contexts,
            "car": {"acceleration": "min(2, max(-6, command))"},
            "chance": {"acceleration_ratio": 0.15, "following_ms2": 0.06, "speed": 0.02},
        }
    )


def _record_agent(
    agent: AgentFile, kind: str, minutes: float, rng: np.random.Generator
) -> pl.DataFrame:
    length_m = int(1500 * minutes)
    levels = (
        rng.choice([0, 1], 100) if rng.random() < 0.5 and "null" not in kind else rng.random(100)
    )
    route: dict[str, Any] = {
        "length_m": length_m,
        "minutes": minutes,
        "seed": int(rng.integers(1000)),
        "signals": {
            "rain": [[at, float(x)] for at, x in zip(range(0, length_m, 530), levels, strict=False)]
        },
        "signals_ahead": {"works": list(range(300, length_m, 700))},
    }
    if "gap" in kind:
        route["leads"] = [
            {"at_m": at, "gap_m": 80, "speeds_kmh": (0.8 * _draw_lead_speeds(50, rng)).tolist()}
            for at in range(200, length_m, 1000)
        ]
    return gencl.simulate(agent, route)


def is_recovered(splits: tuple[Split, ...], contexts: dict[str, ContextSettings]) -> bool:
    """Return whether `contexts` are exactly the chain of `splits`, within TOLERANCE.

    The innermost context may be on either side of its threshold, which gives the same partition.
    """
    names = list(contexts)
    if len(names) != 1 + len(splits):
        return False
    for index, (signal, operator, value) in enumerate(splits, start=1):
        context = contexts[names[index]]
        words = context.episodes.split()
        if context.parent != names[index - 1] or len(words) != 3 or words[0] != signal:
            return False
        if abs(float(words[2]) / value - 1) > TOLERANCE or (index == 1 and words[1] != operator):
            return False
    return True


def discover_contexts(
    table: pl.DataFrame, log: Callable[[str], None]
) -> dict[str, ContextSettings]:
    params = build_params({"contexts": ROOT_ONLY, **_select_custom_signals(table)})
    episodes = extract_episodes(read_frame(table, params), params.observer).episodes
    return Discovery(episodes, params, log).run()


def _select_custom_signals(table: pl.DataFrame) -> dict[str, Any]:
    return CUSTOM_SIGNALS if "rain" in table.columns else {}


def compute_learned_error_kmh(contexts: Any, table: pl.DataFrame, held_out: pl.DataFrame) -> float:
    signals = _select_custom_signals(table)
    (agent,) = gencl.learn(table, contexts=contexts, learning={"effort": 0.3}, **signals).values()
    return float(gencl.evaluate(agent, held_out, **signals)["speed_rmse_kmh"].to_numpy().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--kinds", nargs="+", default=list(HIERARCHIES), choices=HIERARCHIES)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--learn", action="store_true", help="Compare agents on new drives.")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    set_thread_count(1)
    rows = []
    for seed in arguments.seeds:
        for kind in arguments.kinds:
            rng = np.random.default_rng([seed, list(HIERARCHIES).index(kind)])
            person = draw_planted_person(kind, rng)
            table = person.record_drives(arguments.minutes, rng)
            start_s = time.process_time()
            contexts = discover_contexts(table, print if arguments.verbose else lambda _: None)
            row = {"kind": kind, "processor_s": round(time.process_time() - start_s, 1)}
            row["correct"] = is_recovered(person.splits, contexts)
            if arguments.learn:
                held_out = person.record_drives(arguments.minutes, rng)
                discovered = {name: context.model_dump() for name, context in contexts.items()}
                for label, settings in (("root_kmh", ROOT_ONLY), ("discovered_kmh", discovered)):
                    row[label] = round(compute_learned_error_kmh(settings, table, held_out), 2)
            planted = [round(split[2], 2) for split in person.splits]
            found = [f"{c.parent}: {c.episodes}" for c in contexts.values() if c.parent]
            print(seed, *row.values(), planted, found, flush=True)
            rows.append(row)
    with pl.Config(tbl_rows=-1):
        print(pl.DataFrame(rows).group_by("kind", maintain_order=True).mean())


if __name__ == "__main__":
    main()
