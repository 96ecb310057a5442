import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from builders import ROOT
from sumo_scenarios import CLOSE_FOLLOWER, format_vehicle, write_scenario
from typer.testing import CliRunner

import gencl
from gencl.cli.agents import app
from gencl.driving.noise import Noise
from gencl.pipeline import sampling
from gencl.sumo.idm_calibration import (
    VALIDATION_PROFILE,
    build_idm_agent,
    interpolate_lead_speeds_kmh,
)
from gencl.sumo.scenario import start_sumo
from gencl.sumo.vehicle_types import TYPES_FILE_NAME, export_types
from gencl.traffic.following import simulate_following
from gencl.validation.ring import measure_capacity

IDM_ATTRIBUTES = ("speedFactor", "tau", "minGap", "delta", "accel", "decel")


def read_types(directory):
    return [
        {name: float(element.get(name)) for name in IDM_ATTRIBUTES}
        for element in ElementTree.parse(directory / TYPES_FILE_NAME).iter("vType")
    ]


def parse_capacities_veh_h(text):
    """Return the capacities of the types and of the agents that a summary states."""
    return [int(number.replace(",", "")) for number in re.findall(r"([\d,]+) veh/h", text)]


def test_exported_type_has_its_reported_speed_error_in_sumo(tmp_path):
    file = CLOSE_FOLLOWER.add_default_rules()
    export_types({"follower": file}, tmp_path)
    types_path = tmp_path / TYPES_FILE_NAME
    metadata = {
        element.get("key"): element.get("value")
        for element in ElementTree.parse(types_path).iter("param")
    }
    lead_speeds_kmh = interpolate_lead_speeds_kmh(VALIDATION_PROFILE, 50)
    traffic = format_vehicle("az", 'departPos="108.5" departSpeed="0"', vehicle_id="lead")
    traffic += format_vehicle("az", 'departPos="100" departSpeed="0"', type_id="gencl")
    config_path = write_scenario(tmp_path, {"az": 50}, traffic)
    sumo_speeds_kmh = []
    with start_sumo(config_path, ["-a", str(types_path)]) as sumo:
        sumo.simulationStep()
        sumo.vehicle.setSpeedMode("lead", 96)  # disables all of SUMO's checks
        for lead_speed_kmh in lead_speeds_kmh[1:]:
            sumo.vehicle.setSpeed("lead", lead_speed_kmh / 3.6)
            sumo.simulationStep()
            sumo_speeds_kmh.append(3.6 * sumo.vehicle.getSpeed("v"))
    (agent_speeds_kmh,), _ = simulate_following(file.build_agent(), [lead_speeds_kmh], 50)
    rmse_kmh = np.sqrt(np.mean((sumo_speeds_kmh - agent_speeds_kmh[:-1]) ** 2))
    assert rmse_kmh == pytest.approx(float(metadata["gencl.speed_rmse_kmh"]), abs=0.2)
    assert rmse_kmh < 3


def test_study_exports_its_population_with_its_spread_and_capacity(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "REPRESENTATIVE_COUNT", 6)
    study = tmp_path / "study"
    (study / "agents").mkdir(parents=True)
    shutil.copy(ROOT / "tests/pipeline/format_2/agent.yaml", study / "agents")
    shutil.copy(ROOT / "tests/pipeline/format_2/population.yaml", study)

    arguments = ["export", str(study), "--to", "sumo", "--out", str(tmp_path / "cli")]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    types = read_types(tmp_path / "cli")
    sampled_factors = [file.factors.speed for file in gencl.sample(study, 6)]
    speed_factors = [attributes["speedFactor"] for attributes in types]
    assert np.corrcoef(sampled_factors, speed_factors)[0, 1] > 0.99
    for name in ("speedFactor", "tau", "accel"):
        assert np.std([np.log(attributes[name]) for attributes in types]) > 0.01
    types_veh_h, agents_veh_h = parse_capacities_veh_h(output)
    assert types_veh_h == pytest.approx(agents_veh_h, rel=0.1)

    (api_path,) = gencl.export(study, "sumo", tmp_path / "api")
    assert api_path.read_text() == (tmp_path / "cli" / TYPES_FILE_NAME).read_text()


def test_types_have_the_spread_of_the_day_terms(tmp_path):
    noise = Noise(gap_day=0.2, speed_day=0.1)
    export_types({"follower": CLOSE_FOLLOWER.model_copy(update={"chance": noise})}, tmp_path)
    types = read_types(tmp_path)
    log_factors = np.log([attributes["speedFactor"] for attributes in types])
    assert (log_factors.mean(), log_factors.std()) == pytest.approx((0, 0.1), abs=0.005)
    lead_kmh = [np.full(1000, 35.0)]
    gaps_m = [simulate_following(build_idm_agent(t), lead_kmh, 50)[1][0][-1] for t in types]
    assert np.log(gaps_m).std() == pytest.approx(0.2, abs=0.04)


def test_types_have_their_stated_capacity_on_a_ring_in_sumo(tmp_path):
    summary = export_types({"follower": CLOSE_FOLLOWER}, tmp_path)
    types_veh_h, _ = parse_capacities_veh_h(" ".join(summary))
    idm_agents = list(map(build_idm_agent, read_types(tmp_path)))
    density_veh_km = measure_capacity(idm_agents, 50).density_veh_km
    edge_length_m = 5 * 1000 / density_veh_km
    edges = dict.fromkeys(("bc", "cd", "db"), f'speed="{50 / 3.6}" length="{edge_length_m}"')
    traffic = "".join(
        format_vehicle(
            " ".join(np.roll(list(edges), -edge_index).tolist() * 10),
            f'departPos="{edge_length_m * (index + 0.9) / 5}" departSpeed="0"',
            vehicle_id=f"{edge_index}_{index}",
            type_id="gencl",
        )
        for edge_index in range(3)
        for index in range(5)
    )
    config_path = write_scenario(tmp_path, edges, traffic, netconvert_options="--no-internal-links")
    with start_sumo(config_path, ["-a", str(tmp_path / TYPES_FILE_NAME)]) as sumo:
        sumo.simulationStep(100)
        speeds_kmh = [3.6 * sumo.vehicle.getSpeed(name) for name in sumo.vehicle.getIDList()]
    assert len(speeds_kmh) == 15
    assert density_veh_km * np.mean(speeds_kmh) == pytest.approx(types_veh_h, rel=0.01)
