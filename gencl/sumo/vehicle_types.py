"""Approximate agents by vehicle types of SUMO's built-in IDM, which run at SUMO's native speed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple
from xml.etree import ElementTree

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.noise import Noise
from gencl.driving.population import Trait
from gencl.driving.safeguards.parameters import FULL_BRAKING_MS2
from gencl.engine.threads import map_parallel
from gencl.errors import escape_control_characters
from gencl.files import write_text
from gencl.output_registry import protect_outputs
from gencl.sumo.idm_calibration import VehicleType, build_idm_agent, calibrate_vehicle_type
from gencl.traffic.road import CAR_LENGTH_M
from gencl.validation.card import MAX_CARD_AGENTS
from gencl.validation.card_conditions import choose_limit_kmh, describe_assumed_limit
from gencl.validation.ring import measure_capacity
from gencl.validation.situations import find_learned_situations

TYPES_FILE_NAME = "agents.add.xml"
DISTRIBUTION_ID = "gencl"
SUMO_DEFAULT_STEP_S = 1


class Variant(NamedTuple):
    """An agent with fixed values for its day terms, which are logarithms of factors."""

    agent_hash: str
    gap_term: float
    speed_term: float

    def apply_terms(self, agent: Agent) -> Agent:
        agent = Trait.gap.apply_offset(agent, self.gap_term)
        return Trait.speed.apply_offset(agent, self.speed_term)


def export_types(files_by_stem: Mapping[str, AgentFile], output_directory: Path) -> list[str]:
    """Write a vTypeDistribution with one calibrated type for each distinct variant of an agent.

    Return the lines of a summary, which the file also has as a comment.
    """
    files = [file.add_default_rules() for file in files_by_stem.values()]
    stems_by_hash = {file.hash: stem for stem, file in zip(files_by_stem, files, strict=True)}
    agents_by_hash = {file.hash: file.build_agent() for file in files}
    limit_kmh = choose_limit_kmh([agents_by_hash[file.hash] for file in files])
    variants = _list_variants(files)
    weights = Counter(variants)
    agents = {key: key.apply_terms(agents_by_hash[key.agent_hash]) for key in weights}

    with protect_outputs([output_directory / TYPES_FILE_NAME]):
        calibrated = map_parallel(
            lambda agent: calibrate_vehicle_type(agent, limit_kmh), list(agents.values())
        )
        types = dict(zip(agents, calibrated, strict=True))
        mix = variants[: MAX_CARD_AGENTS * len(variants) // len(files)]
        summary = [
            _describe_types(calibrated),
            _compare_capacities([agents[v] for v in mix], [types[v] for v in mix], limit_kmh),
            *_describe_max_step_length(calibrated),
            *describe_assumed_limit(files),
        ]

        root = ElementTree.Element("additional")
        root.extend(ElementTree.Comment(f" {line} ") for line in summary)
        distribution = ElementTree.SubElement(root, "vTypeDistribution", id=DISTRIBUTION_ID)
        for number, (variant, weight) in enumerate(weights.items(), 1):
            type_id = f"{DISTRIBUTION_ID}_{number}"
            stem = stems_by_hash[variant.agent_hash]
            distribution.append(_build_type_element(types[variant], type_id, weight, stem))
        ElementTree.indent(root)
        write_text(output_directory / TYPES_FILE_NAME, ElementTree.tostring(root, "unicode") + "\n")
    return summary


def _list_variants(files: Sequence[AgentFile]) -> list[Variant]:
    """Return the same number of variants for each of `files`, in their order.

    Each day term is one standard deviation above or below its mean. This two-point quadrature has
    the mean and the variance of the terms that seeds give.
    """
    noises = [file.chance or Noise() for file in files]
    signs = (-1, 1) if any(noise.gap_day or noise.speed_day for noise in noises) else (0,)
    return [
        Variant(file.hash, noise.gap_mean + gap_sign * noise.gap_day, speed_sign * noise.speed_day)
        for file, noise in zip(files, noises, strict=True)
        for gap_sign, speed_sign in product(signs, signs)
    ]


def _describe_types(types: Sequence[VehicleType]) -> str:
    speed_factors = [entry.attributes["speedFactor"] for entry in types]
    return (
        f"Vehicle types: {len(types)}, with speed factors from {min(speed_factors):.2f} to "
        f"{max(speed_factors):.2f}. Behind a lead, their median RMSE against their agents is "
        f"{median(entry.speed_rmse_kmh for entry in types):.1f} km/h and "
        f"{median(entry.gap_rmse_m for entry in types):.1f} m."
    )


def _describe_max_step_length(types: Sequence[VehicleType]) -> list[str]:
    min_tau_s = min(entry.attributes["tau"] for entry in types)
    if min_tau_s >= SUMO_DEFAULT_STEP_S:
        return []
    return [f"Use a step length of at most {min_tau_s:g} s, the lowest tau, to avoid collisions."]


def _compare_capacities(
    agents: Sequence[Agent], types: Sequence[VehicleType], limit_kmh: int
) -> str:
    idm_agents = [build_idm_agent(entry.attributes) for entry in types]
    agents_veh_h, types_veh_h = map_parallel(
        lambda mix: measure_capacity(mix, limit_kmh).flow_veh_h, [agents, idm_agents]
    )
    text = (
        f"Capacity of one lane at a limit of {limit_kmh} km/h: {types_veh_h:,.0f} veh/h for the "
        f"types, {agents_veh_h:,.0f} veh/h for the agents"
    )
    if agents_veh_h >= 1:
        text += f" ({100 * (types_veh_h / agents_veh_h - 1):+.1f} %)"
    if not all("lead" in find_learned_situations(agent) for agent in agents):
        text += ". Car following was not learned, so safeguards determine it"
    return f"{text}."


def _build_type_element(
    vehicle_type: VehicleType, type_id: str, weight: int, agent_name: str
) -> ElementTree.Element:
    attributes = {
        "id": type_id,
        "probability": weight,
        "carFollowModel": "IDM",
        **vehicle_type.attributes,
        "speedDev": 0,
        "emergencyDecel": FULL_BRAKING_MS2,
        "length": CAR_LENGTH_M,
    }
    element = ElementTree.Element("vType", {key: str(value) for key, value in attributes.items()})
    metadata = {
        "gencl.agent": escape_control_characters(agent_name),
        "gencl.speed_rmse_kmh": vehicle_type.speed_rmse_kmh,
        "gencl.gap_rmse_m": vehicle_type.gap_rmse_m,
    }
    for key, value in metadata.items():
        ElementTree.SubElement(element, "param", key=key, value=str(value))
    return element
