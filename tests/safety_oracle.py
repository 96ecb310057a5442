"""Drive Python exports through seeded random traffic scenarios, and report their violations.

This test needs only the standard library, and shares no code with gencl. The kinds of violation:

collision  The gap to the vehicle ahead is 0 or less.
red_light  The car passes a stop line by 1 m on red, unless a slower vehicle delayed it after a
           yellow at which it could not stop.
stop_sign  The car passes a stop sign by 1 m, and has not stopped within 8 m of it, or slowed as
           its person did.
stall      The car stays below 7 km/h for 12 s with nothing to wait for, or the scenario times out.
braking    The car brakes harder than 4 m/s², and than its person did. This is not counted for 5 s
           after a vehicle appears close ahead, or brakes harder than 2 m/s².
"""

import argparse
import inspect
import math
import random
import re
import runpy
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

STEP_S = 0.1
KMH_PER_MPS = 3.6
CAR_LENGTH_M = 4.5
TYRE_LIMIT_MS2 = 9
LIMITS_KMH = (30, 30, 50, 50, 50, 60, 70, 80, 100, 120, 130)
MAX_SIGHT_M = 500
LINE_SIGHT_BEHIND_M = 5
TURN_SIGHT_BEHIND_M = 30
DISTANCE_NOISE_M = 0.15
LEAD_SPEED_NOISE_KMH = 0.3
RED_YELLOW_S = 1

MAX_BRAKING_MS2 = 4
COMFORTABLE_BRAKING_MS2 = 3
SUDDEN_BRAKING_MS2 = 2
EMERGENCY_DURATION_S = 5
LINE_TOLERANCE_M = 1
STOP_ZONE_M = 8
STANDSTILL_MPS = 0.3
CRAWL_MPS = 2
MAX_CRAWL_S = 12
MAX_QUEUE_GAP_M = 12
MAX_WAITING_DISTANCE_M = 15  # From the line of a light.

DEFAULT_COUNT = 40
SCENARIOS_PER_SEED = 1_000_000


class Light(NamedTuple):
    """A light that leaves its initial colour when the trigger car is `trigger_s` from its line.

    A red that is not triggered ends once a car has waited at it for `wait_s`.
    """

    position_m: float
    colour: str
    trigger_s: float | None
    trigger_car_index: int
    min_yellow_s: float
    wait_s: float


class Phase(NamedTuple):
    """A lead changes to `speed_ratio` times its reference speed, and holds that for `hold_s`."""

    speed_ratio: float
    rate_ms2: float
    hold_s: float
    awaits_follower: bool = False  # If set, `hold_s` counts only while a car stands behind it.


class Lead(NamedTuple):
    """A scripted vehicle. After its phases it drives off at the speed limit."""

    kind: str
    gap_m: float
    speed_kmh: float | None  # The reference speed. None is the first car's, as the lead appears.
    phases: tuple[Phase, ...]
    time_gap_s: float = 0  # Added to `gap_m`, at the first car's speed.
    appearance_s: float = 0


class Scenario(NamedTuple):
    """A single lane. The first car starts at 0 m, and the others `queue_gaps_m` behind it."""

    seed: int
    start_kmh: float
    limit_kmh: float | None
    sight_m: float
    is_noisy: bool
    driver_seed: int | None
    queue_gaps_m: tuple[float, ...] = ()
    lights: tuple[Light, ...] = ()
    turn_m: float | None = None
    stop_m: float | None = None
    new_limit_m: float | None = None
    new_limit_kmh: float | None = None
    lead: Lead | None = None

    def list_landmarks_m(self):
        positions_m = [light.position_m for light in self.lights]
        positions_m += [self.turn_m, self.stop_m, self.new_limit_m]
        return [position_m for position_m in positions_m if position_m is not None]

    def format_parameters(self):
        values = self._asdict().items()
        return ", ".join(f"{name}={value}" for name, value in values if value not in (None, ()))


class Agent(NamedTuple):
    name: str
    driver_class: type
    max_braking_ms2: float
    accepts_next_limit: bool
    stop_speed_mps: float


class Violation(NamedTuple):
    agent_name: str
    kind: str
    description: str


def draw_uniform(rng, low, high):
    return round(rng.uniform(low, high), 1)


def compute_approach_m(speed_kmh):
    """Return the distance for a reaction of 1.5 s and a stop at 1.5 m/s²."""
    speed_mps = speed_kmh / KMH_PER_MPS
    return round(5 + 1.5 * speed_mps + speed_mps**2 / 3, 1)


def draw_scenario(seed):
    """Return the scenario of `seed`. Whatever is ahead at its start permits a gentle stop."""
    rng = random.Random(seed)
    limit_kmh = rng.choice(LIMITS_KMH)
    start_kmh = round(limit_kmh * rng.choice([0, 0, rng.random(), 1, rng.uniform(0.9, 1.08)]))
    car_count = rng.randint(2, 5) if rng.random() < 0.12 else 1
    has_limit = limit_kmh > 50 or car_count > 1 or rng.random() < 0.85
    scenario = Scenario(
        seed=seed,
        start_kmh=start_kmh,
        limit_kmh=limit_kmh if has_limit else None,
        sight_m=rng.choice([150, 250, MAX_SIGHT_M, MAX_SIGHT_M]),
        is_noisy=rng.random() < 0.4,
        driver_seed=rng.randrange(100_000) if rng.random() < 0.6 else None,
        queue_gaps_m=tuple(
            round(rng.uniform(2, 8) + rng.uniform(1.5, 2.5) * start_kmh / KMH_PER_MPS, 1)
            for _ in range(car_count - 1)
        ),
    )
    if start_kmh:
        position_m = round(compute_approach_m(start_kmh) + draw_uniform(rng, 0, 100), 1)
    else:
        position_m = round(0.5 * 400 ** rng.random(), 1)  # Log-uniform from 0.5 to 200 m.
    features = ["light", "light", "light", "lead", "lead", "lead", "turn", "stop", "limit"]
    for feature in dict.fromkeys(rng.sample(features, rng.choice([1, 1, 2, 2, 3]))):
        if feature == "lead":
            lead = draw_lead(rng, start_kmh, limit_kmh, position_m)
            scenario = scenario._replace(lead=lead)
        elif feature == "turn":
            scenario = scenario._replace(turn_m=round(position_m + rng.uniform(0, 15), 1))
        elif feature == "limit":
            new_limit_kmh = rng.choice([kmh for kmh in LIMITS_KMH if kmh != limit_kmh])
            scenario = scenario._replace(new_limit_m=position_m, new_limit_kmh=new_limit_kmh)
        else:
            if scenario.lights or scenario.stop_m:  # A junction has a light or a sign, not both.
                position_m = round(position_m + rng.uniform(30, 80), 1)
            if feature == "stop":
                scenario = scenario._replace(stop_m=position_m)
            else:
                scenario = scenario._replace(lights=(draw_light(rng, position_m, car_count),))
    if scenario.lights and has_limit and not scenario.new_limit_m:
        # The second light is hidden until the first is passed.
        position_m = round(position_m + compute_approach_m(1.2 * limit_kmh))
        if limit_kmh <= 60 and rng.random() < 0.2:
            lights = (*scenario.lights, draw_light(rng, position_m, car_count))
            scenario = scenario._replace(lights=lights)
    return scenario


def draw_light(rng, position_m, car_count):
    colour, trigger_s = rng.choice(
        [
            ("green", None),
            ("green", draw_uniform(rng, 0.3, 8)),
            *[("green", draw_uniform(rng, 1, 4))] * 3,  # The zone of the stop-or-go decision.
            ("yellow", None),
            *[("red", None)] * 2,
            ("red", draw_uniform(rng, 1, 8)),
        ]
    )
    return Light(
        position_m=position_m,
        colour=colour,
        trigger_s=trigger_s,
        trigger_car_index=rng.randrange(car_count),
        min_yellow_s=rng.choice([3, 3, 3, 4, 5]),
        wait_s=rng.choice([1, 2, 3, 4, 15]),
    )


def draw_lead(rng, start_kmh, limit_kmh, position_m):
    kinds = ["standing", "standing", "slower", "stop_and_go"]
    kind = rng.choice(kinds + ["braking", "cut_in"] * 2 if start_kmh >= 20 else kinds)
    final_stop = Phase(0, draw_uniform(rng, 1, 6), draw_uniform(rng, 1, 4), awaits_follower=True)
    if kind == "standing":
        min_gap_m = compute_approach_m(start_kmh) if start_kmh else 2
        gap_m = round(max(min_gap_m, position_m + rng.choice([-6, -6, rng.uniform(0, 30)])), 1)
        return Lead(kind, gap_m, 0, (final_stop,))
    if kind == "slower":
        speed_kmh = round(rng.uniform(0.15, 0.7) * limit_kmh)
        gap_m = max(3, position_m)
        closing_s = gap_m * KMH_PER_MPS / (limit_kmh - speed_kmh)
        return Lead(kind, gap_m, speed_kmh, (Phase(1, 1, round(min(closing_s, 25) + 8)),))
    if kind == "cut_in":
        phase = Phase(round(rng.uniform(0.75, 1.1), 2), 0, 8)
        return Lead(kind, 4, None, (phase,), draw_uniform(rng, 0.4, 1.2), draw_uniform(rng, 1, 6))
    time_gap_s = draw_uniform(rng, 1, 2.5)
    if kind == "braking":
        slowdown = Phase(draw_uniform(rng, 0.2, 0.7), final_stop.rate_ms2, 6)
        phases = (Phase(1, 1, draw_uniform(rng, 3, 12)), rng.choice([final_stop, slowdown]))
        return Lead(kind, 3, start_kmh, phases, time_gap_s)
    speed_kmh = max(start_kmh, 10)
    phases = [Phase(1, 1, 1)]
    for _ in range(2):
        phases.append(Phase(0, draw_uniform(rng, 1.5, 3.5), draw_uniform(rng, 0, 3)))
        speed_ratio = round(rng.uniform(8, min(limit_kmh, 40)) / speed_kmh, 2)
        phases.append(Phase(speed_ratio, draw_uniform(rng, 1, 2.5), draw_uniform(rng, 0, 2)))
    return Lead(kind, 3, speed_kmh, (*phases[:-1], final_stop), time_gap_s)


def compute_timeout_s(scenario):
    """Return the time for the distance at half the limit, with an allowance for each delay."""
    landmarks_m = scenario.list_landmarks_m()
    limit_kmh = min(scenario.limit_kmh or 30, scenario.new_limit_kmh or math.inf)
    distance_m = max([*landmarks_m, scenario.lead.gap_m if scenario.lead else 0])
    distance_m += sum(scenario.queue_gaps_m)
    timeout_s = 25 + 2 * distance_m * KMH_PER_MPS / limit_kmh
    timeout_s += 12 * len(landmarks_m) + 10 * len(scenario.queue_gaps_m)
    return timeout_s + sum(light.min_yellow_s + light.wait_s for light in scenario.lights)


class Vehicle:
    def __init__(self, position_m, speed_mps):
        self.position_m = position_m  # Of the front bumper.
        self.speed_mps = speed_mps
        self.braking_ms2 = 0.0

    def move(self, acceleration_ms2):
        speed_mps = max(0.0, self.speed_mps + acceleration_ms2 * STEP_S)
        self.position_m += (self.speed_mps + speed_mps) * (STEP_S / 2)
        self.braking_ms2 = (self.speed_mps - speed_mps) / STEP_S
        self.speed_mps = speed_mps


class ScriptedVehicle(Vehicle):
    def __init__(self, lead, follower, limit_kmh):
        is_relative = lead.speed_kmh is None
        self.reference_mps = follower.speed_mps if is_relative else lead.speed_kmh / KMH_PER_MPS
        speed_mps = lead.phases[0].speed_ratio * self.reference_mps
        gap_m = lead.gap_m + lead.time_gap_s * follower.speed_mps
        if is_relative:  # A cut-in leaves the distance to match its speed at 3 m/s².
            gap_m += max(0, follower.speed_mps - speed_mps) ** 2 / (2 * COMFORTABLE_BRAKING_MS2)
        super().__init__(follower.position_m + gap_m + CAR_LENGTH_M, speed_mps)
        self.limit_mps = limit_kmh / KMH_PER_MPS
        self.phases = list(lead.phases)
        self.held_s = 0.0
        self.scripted_s = 0.0  # The time for which it has not been waiting for its follower.

    def advance(self, follower):
        if not self.phases:
            self.move(2 if self.speed_mps < self.limit_mps else 0)
            return
        speed_ratio, rate_ms2, hold_s, awaits_follower = self.phases[0]
        required_ms2 = (speed_ratio * self.reference_mps - self.speed_mps) / STEP_S
        self.move(max(-rate_ms2, min(rate_ms2, required_ms2)))
        is_holding = abs(required_ms2) < 1e-6
        has_joined = follower.speed_mps < 2 * STANDSTILL_MPS and follower.gap_m < MAX_QUEUE_GAP_M
        if is_holding and awaits_follower and not has_joined:
            return
        self.scripted_s += STEP_S
        if is_holding:
            self.held_s += STEP_S
        if self.held_s > hold_s:
            self.held_s = 0.0
            del self.phases[0]


class Car(Vehicle):
    """A vehicle that an agent controls."""

    def __init__(self, agent, driver_seed, position_m, speed_mps):
        super().__init__(position_m, speed_mps)
        self.agent = agent
        self.driver = agent.driver_class(*([] if driver_seed is None else [driver_seed]))
        self.sight_m = 0.0
        self.gap_m = math.inf
        self.crawl_s = 0.0
        self.emergency_end_s = 0.0
        self.peak_braking_ms2 = agent.max_braking_ms2
        self.has_stopped_at_sign = False


class LightController:
    def __init__(self, light, cars):
        self.light = light
        self.position_m = light.position_m
        self.cars = cars
        self.colour = light.colour
        self.trigger_s = light.trigger_s
        self.remaining_s = light.wait_s
        self.committed_cars = []  # Those that could not stop comfortably at the onset of yellow.
        self.exempt_cars = set()  # Those that may cross on red.
        if light.colour == "yellow":
            self.set_colour("yellow")

    def set_colour(self, colour):
        self.colour = colour
        self.trigger_s = None
        self.remaining_s = RED_YELLOW_S
        if colour == "yellow":
            # A yellow is timed so that a car that cannot stop comfortably can pass.
            speed_mps = max(car.speed_mps for car in self.cars)
            passing_s = 0.5 + speed_mps / (2 * COMFORTABLE_BRAKING_MS2)
            self.remaining_s = max(self.light.min_yellow_s, passing_s)
            self.committed_cars = [
                car
                for car in self.cars
                if car.speed_mps**2
                > 2 * COMFORTABLE_BRAKING_MS2 * (self.position_m - car.position_m)
            ]
        elif colour == "red":
            self.remaining_s = self.light.wait_s
            for car in self.cars:
                has_entered = car.position_m > self.position_m and car.speed_mps > 1
                is_delayed = car.gap_m < MAX_QUEUE_GAP_M + 3 * car.speed_mps
                if has_entered or (is_delayed and car in self.committed_cars):
                    self.exempt_cars.add(car)

    def is_holding(self, car):
        distance_m = self.position_m - car.position_m
        return self.colour != "green" and -LINE_SIGHT_BEHIND_M < distance_m < MAX_WAITING_DISTANCE_M

    def advance(self):
        if self.trigger_s is not None:
            car = self.cars[self.light.trigger_car_index]
            if self.position_m - car.position_m < self.trigger_s * car.speed_mps:
                self.set_colour("yellow" if self.colour == "green" else "red_yellow")
                return
        if self.colour == "green":
            return
        if self.colour != "red" or any(
            car.speed_mps < 2 * STANDSTILL_MPS and self.is_holding(car) for car in self.cars
        ):
            self.remaining_s -= STEP_S
        if self.remaining_s < STEP_S / 2:
            next_colours = {"yellow": "red", "red": "red_yellow", "red_yellow": "green"}
            self.set_colour(next_colours[self.colour])


class Simulation:
    """One scenario, whose cars `agents` control from front to back."""

    def __init__(self, scenario, agents):
        self.scenario = scenario
        self.noise_rng = random.Random(f"noise {scenario.seed}")
        self.time_s = 0.0
        self.violations = {}  # By kind.
        self.cars = []
        position_m = 0.0
        for index, gap_m in enumerate((*scenario.queue_gaps_m, 0)):
            seed = None if scenario.driver_seed is None else scenario.driver_seed + index
            agent = agents[index % len(agents)]
            self.cars.append(Car(agent, seed, position_m, scenario.start_kmh / KMH_PER_MPS))
            position_m -= gap_m + CAR_LENGTH_M
        for car in self.cars[1:]:  # The initial gap is not one that the agent chose.
            car.emergency_end_s = EMERGENCY_DURATION_S
        self.lights = [LightController(light, self.cars) for light in scenario.lights]
        self.lead = None

    def run(self, is_traced=False):
        """Return the violations. Any but one of braking ends the scenario."""
        scenario = self.scenario
        end_m = max(scenario.list_landmarks_m(), default=-math.inf) + 15
        timeout_s = compute_timeout_s(scenario)
        while self.violations.keys() <= {"braking"}:
            self.advance(is_traced)
            is_lead_done = self.lead and not self.lead.phases if scenario.lead else True
            if is_lead_done and self.cars[-1].position_m > end_m:
                break
            if self.time_s > timeout_s + (self.lead.scripted_s if self.lead else 0):
                self.report_timeout(end_m)
        return list(self.violations.values())

    def advance(self, is_traced):
        script = self.scenario.lead
        first_car = self.cars[0]
        if script and not self.lead and self.time_s >= script.appearance_s:
            self.lead = ScriptedVehicle(script, first_car, self.scenario.limit_kmh or 50)
            if script.time_gap_s:
                first_car.emergency_end_s = self.time_s + EMERGENCY_DURATION_S
        # From back to front, so that each car senses a lead that has not moved yet.
        for index in range(len(self.cars) - 1, -1, -1):
            car = self.cars[index]
            lead = self.cars[index - 1] if index else self.lead
            inputs = self.read_inputs(car, lead)
            previous_m = car.position_m
            car.move(max(-TYRE_LIMIT_MS2, car.driver.step(car.speed_mps * KMH_PER_MPS, **inputs)))
            self.check_lines(car, previous_m)
            self.check_motion(car, lead)
            if is_traced:
                print(f"{self.time_s:5.1f} s, car {index}: {format_state(car, inputs)}")
        if self.lead:
            self.lead.advance(first_car)
        for light in self.lights:
            light.advance()
        self.time_s += STEP_S

    def read_inputs(self, car, lead):
        """Return the keyword arguments of `step`, and update the gap and the sight of `car`."""
        scenario = self.scenario
        position_m = car.position_m
        # The range permits a stop at 1.25 m/s², and does not shrink while the car slows.
        sight_m = min(MAX_SIGHT_M, max(scenario.sight_m, car.sight_m, car.speed_mps**2 / 2.5))
        car.sight_m = sight_m
        inputs = {"speed_limit_kmh": scenario.limit_kmh}
        for light in self.lights:
            distance_m = light.position_m - position_m
            if -LINE_SIGHT_BEHIND_M < distance_m <= sight_m:
                inputs["light"] = light.colour
                inputs["light_distance_m"] = distance_m
                break
        if scenario.turn_m and -TURN_SIGHT_BEHIND_M < scenario.turn_m - position_m <= sight_m:
            inputs["turn_distance_m"] = scenario.turn_m - position_m
        if scenario.stop_m and -LINE_SIGHT_BEHIND_M < scenario.stop_m - position_m <= sight_m:
            inputs["stop_distance_m"] = scenario.stop_m - position_m
        if scenario.new_limit_m:
            distance_m = scenario.new_limit_m - position_m
            if distance_m <= 0:
                inputs["speed_limit_kmh"] = scenario.new_limit_kmh
            elif distance_m <= sight_m and car.agent.accepts_next_limit:
                inputs["next_limit_kmh"] = scenario.new_limit_kmh
                inputs["next_limit_distance_m"] = distance_m
        if lead:
            car.gap_m = lead.position_m - CAR_LENGTH_M - position_m
            if car.gap_m <= sight_m:
                inputs["lead_gap_m"] = car.gap_m
                inputs["lead_speed_kmh"] = lead.speed_mps * KMH_PER_MPS
        if scenario.is_noisy:
            for name, value in inputs.items():
                if name.endswith("_m"):
                    inputs[name] = self.noise_rng.gauss(value, DISTANCE_NOISE_M)
                elif name == "lead_speed_kmh":
                    inputs[name] = max(0.0, self.noise_rng.gauss(value, LEAD_SPEED_NOISE_KMH))
        return inputs

    def check_lines(self, car, previous_m):
        for light in self.lights:
            has_crossed = previous_m <= light.position_m + LINE_TOLERANCE_M < car.position_m
            if has_crossed and light.colour == "red" and car not in light.exempt_cars:
                self.report("red_light", car, "crosses on red")
        stop_m = self.scenario.stop_m
        if stop_m and not car.has_stopped_at_sign and stop_m - car.position_m < STOP_ZONE_M:
            car.has_stopped_at_sign = car.speed_mps < car.agent.stop_speed_mps
            if car.position_m > stop_m + LINE_TOLERANCE_M:
                self.report("stop_sign", car, "passes a stop sign")

    def check_motion(self, car, lead):
        if car.gap_m <= 0:
            self.report("collision", car, "hits the vehicle ahead")
        is_following = car.gap_m < MAX_QUEUE_GAP_M + 4 * car.speed_mps
        if is_following and lead.braking_ms2 > SUDDEN_BRAKING_MS2 + 1e-6:
            car.emergency_end_s = self.time_s + EMERGENCY_DURATION_S
        if car.braking_ms2 > car.peak_braking_ms2 + 1e-6 and self.time_s >= car.emergency_end_s:
            car.peak_braking_ms2 = car.braking_ms2
            self.report("braking", car, f"brakes at {car.braking_ms2:.2f} m/s²")
        if car.speed_mps > CRAWL_MPS or self.is_waiting(car):
            car.crawl_s = 0.0
            return
        car.crawl_s += STEP_S
        if car.crawl_s > MAX_CRAWL_S:
            self.report("stall", car, f"stands or crawls for {MAX_CRAWL_S} s")

    def is_waiting(self, car):
        is_queuing = car.gap_m < MAX_QUEUE_GAP_M + 2 * car.speed_mps
        return is_queuing or any(light.is_holding(car) for light in self.lights)

    def report_timeout(self, end_m):
        """Report the first car that has not finished, which is the one that delays the others."""
        is_lead_waiting = self.lead and self.lead.phases
        car = next(car for car in self.cars if is_lead_waiting or car.position_m <= end_m)
        self.report("stall", car, "has not finished")

    def report(self, kind, car, action):
        description = (
            f"car {self.cars.index(car)} {action} at {self.time_s:.1f} s, {car.position_m:.1f} m "
            f"and {car.speed_mps * KMH_PER_MPS:.0f} km/h"
        )
        self.violations[kind] = Violation(car.agent.name, kind, description)


class IdmDriver:
    """The reference driver: Treiber's Intelligent Driver Model, with a stop-or-go decision."""

    ACCELERATION_MS2 = 1.5
    BRAKING_MS2 = 2
    MAX_YELLOW_BRAKING_MS2 = 3.2
    TIME_GAP_S = 1.3
    JAM_GAP_M = 2
    TURN_KMH = 20

    def __init__(self, seed=None):
        self.is_stopping_at_light = False
        self.has_stopped_at_sign = False

    def step(
        self,
        speed_kmh,
        light=None,
        light_distance_m=None,
        turn_distance_m=None,
        lead_gap_m=None,
        lead_speed_kmh=None,
        speed_limit_kmh=None,
        stop_distance_m=None,
        dt=STEP_S,
        *,
        next_limit_kmh=None,
        next_limit_distance_m=None,
    ):
        speed_mps = speed_kmh / KMH_PER_MPS
        desired_kmh = speed_limit_kmh or 50
        if turn_distance_m is not None and abs(turn_distance_m) < 10:
            desired_kmh = self.TURN_KMH
        free_ms2 = self.ACCELERATION_MS2 * (1 - (speed_kmh / desired_kmh) ** 4)
        # Above the desired speed, the free term is bounded and does not add to other braking.
        bids_ms2 = [max(-self.BRAKING_MS2, free_ms2)]
        free_ms2 = max(0, free_ms2)
        if lead_gap_m is not None:
            lead_mps = lead_speed_kmh / KMH_PER_MPS
            bids_ms2.append(free_ms2 - self.compute_interaction(speed_mps, lead_gap_m, lead_mps))
        for target_kmh, distance_m in (
            (self.TURN_KMH, turn_distance_m),
            (next_limit_kmh, next_limit_distance_m),
        ):
            if distance_m is not None and distance_m > 5:
                required_ms2 = (speed_mps**2 - (target_kmh / KMH_PER_MPS) ** 2) / (2 * distance_m)
                if required_ms2 > 1.5:
                    bids_ms2.append(-min(required_ms2, COMFORTABLE_BRAKING_MS2))
        for distance_m in self.list_stop_lines_m(
            speed_mps, light, light_distance_m, stop_distance_m
        ):
            # The IDM overreacts to an obstacle that appears suddenly, as a line does at yellow.
            required_ms2 = speed_mps**2 / (2 * max(distance_m, 0.1))
            max_braking_ms2 = min(3.8, max(self.BRAKING_MS2, 1.15 * required_ms2))
            idm_ms2 = free_ms2 - self.compute_interaction(speed_mps, distance_m + 1, 0)
            bids_ms2.append(max(-max_braking_ms2, idm_ms2))
        return min(bids_ms2)

    def compute_interaction(self, speed_mps, gap_m, lead_mps):
        closing_s = (speed_mps - lead_mps) / (2 * (self.ACCELERATION_MS2 * self.BRAKING_MS2) ** 0.5)
        desired_gap_m = self.JAM_GAP_M + speed_mps * max(0, self.TIME_GAP_S + closing_s)
        return self.ACCELERATION_MS2 * (desired_gap_m / max(gap_m, 0.1)) ** 2

    def list_stop_lines_m(self, speed_mps, light, light_distance_m, stop_distance_m):
        """Update the decisions, and return the distances to the lines at which to stop."""
        if light in (None, "green"):
            self.is_stopping_at_light = False
        elif speed_mps**2 <= 2 * self.MAX_YELLOW_BRAKING_MS2 * light_distance_m:
            self.is_stopping_at_light = True
        distances_m = [light_distance_m] if self.is_stopping_at_light else []
        if stop_distance_m is None:
            self.has_stopped_at_sign = False
        elif stop_distance_m < 4 and speed_mps < 0.2:
            self.has_stopped_at_sign = True
        elif not self.has_stopped_at_sign:
            distances_m.append(stop_distance_m)
        return distances_m


def format_state(car, inputs):
    values = " ".join(
        f"{name}={value:.2f}" if isinstance(value, float) else f"{name}={value}"
        for name, value in inputs.items()
    )
    return (
        f"{car.position_m:6.1f} m {car.speed_mps * KMH_PER_MPS:5.1f} km/h "
        f"{-car.braking_ms2:5.2f} m/s² {getattr(car.driver, 'context', '')} {values}"
    )


def build_agent(module, person_braking_ms2=None, person_stop_kmh=None):
    driver_class = module["Driver"]
    return Agent(
        name=module.get("__file__") or module.get("DRIVER", "agent"),
        driver_class=driver_class,
        max_braking_ms2=max(MAX_BRAKING_MS2, person_braking_ms2 or 0),
        accepts_next_limit="next_limit_kmh" in inspect.signature(driver_class().step).parameters,
        stop_speed_mps=STANDSTILL_MPS + (person_stop_kmh or 0) / KMH_PER_MPS,
    )


def load_agent(path):
    """Return the export at `path`, with its person's habits from any YAML file of its stem."""
    yaml_path = path.with_suffix(".yaml")
    text = yaml_path.read_text("utf-8") if yaml_path.exists() else ""
    matches = [re.search(rf"\b{key}: *([\d.]+)", text) for key in ("hardest_ms2", "stop_speed_kmh")]
    return build_agent(runpy.run_path(str(path)), *(match and float(match[1]) for match in matches))


def generate_violations(agents, count, seed):
    """Yield (violation, message) for `count` scenarios with each of `agents` as the first car."""
    first_seed = seed * SCENARIOS_PER_SEED
    scenarios = list(map(draw_scenario, range(first_seed, first_seed + count)))
    rng = random.Random(seed)
    for agent in agents:
        for scenario in scenarios:
            lineup = [agent, *rng.choices(agents, k=len(scenario.queue_gaps_m))]
            for violation in Simulation(scenario, lineup).run():
                yield violation, format_message(violation, scenario, lineup)


def format_message(violation, scenario, lineup):
    names = " ".join(agent.name for agent in lineup)
    return f"{': '.join(violation)} (cars: {names}; {scenario.format_parameters()})"


def find_violations(
    modules, count=DEFAULT_COUNT, seed=0, max_braking_ms2=None, stop_speed_kmh=None
):
    """Return the violation messages of `count` scenarios for each export.

    `modules` is the global namespace of an export, or a list of them, which then mix in queues.
    `max_braking_ms2` is the person's peak deceleration, or a list with one for each module.
    `stop_speed_kmh` is the speed at which all of them roll past a stop sign.
    """
    if isinstance(modules, dict):
        modules = [modules]
    if not isinstance(max_braking_ms2, list | tuple):
        max_braking_ms2 = [max_braking_ms2] * len(modules)
    agents = [
        build_agent(*pair, stop_speed_kmh) for pair in zip(modules, max_braking_ms2, strict=True)
    ]
    return [message for _, message in generate_violations(agents, count, seed)]


def print_trace(agents, scenario_seed):
    """Print every step of one scenario, and return its violations."""
    scenario = draw_scenario(scenario_seed)
    print(scenario.format_parameters())
    violations = Simulation(scenario, agents).run(is_traced=True)
    for violation in violations:
        print(": ".join(violation))
    return violations


def print_report(agents, count, seed):
    """Print each agent's first violation of each kind and a summary, and return the counts."""
    counts = Counter()
    for violation, message in generate_violations(agents, count, seed):
        counts[violation.agent_name, violation.kind] += 1
        if counts[violation.agent_name, violation.kind] == 1:
            print(message, flush=True)
    for kind in sorted({kind for _, kind in counts}):
        by_name = {name: total for (name, other), total in counts.items() if other == kind}
        details = ", ".join(f"{name} {total}" for name, total in by_name.items())
        print(f"{kind}: {sum(by_name.values())} ({details})")
    pass_count = len(agents) - len({name for name, _ in counts})
    print(f"{pass_count} of {len(agents)} agents pass {count} scenarios each.")
    return counts


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("exports", nargs="+", type=Path, metavar="EXPORT.py")
    parser.add_argument("--count", type=int, default=500, help="scenarios for each export")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--trace",
        type=int,
        metavar="SCENARIO_SEED",
        help="print the steps of one scenario, whose cars are the exports in the order given",
    )
    options = parser.parse_args(arguments)
    agents = list(map(load_agent, options.exports))
    if options.trace is not None:
        return 1 if print_trace(agents, options.trace) else 0
    return 1 if print_report(agents, options.count, options.seed) else 0


if __name__ == "__main__":
    sys.exit(main())
