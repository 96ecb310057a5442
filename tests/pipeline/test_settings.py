"""A change to a setting makes stale the stages that read it and those after them, and no others."""

import re
from dataclasses import fields

import pytest

from gencl.config.params import Params, parse_assignments, read_studies
from gencl.config.starters import read_starters
from gencl.errors import InputError
from gencl.evolution.classic.settings import ClassicSettings
from gencl.evolution.search.settings import SearchSettings
from gencl.pipeline import manifests
from gencl.pipeline.job import Job, list_jobs
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.stages import PRODUCERS, STAGES, SWEEP
from gencl.pipeline.study_directory import StudyDirectory
from gencl.recordings.settings import ReadingSettings
from gencl.settings import flatten_settings

TRAINING_STAGES = "starter baselines"
CLASSIC_KEYS = [
    f"evolution.{key}"
    for key in ClassicSettings.model_fields.keys() - SearchSettings.model_fields.keys()
]
# The first stages to read each setting, by the longest key that fits. MLflow shows all of these.
READERS = {
    "seed": "training_set car",
    "signals": "observe",
    "signals_ahead": "observe",
    "simulated": "agents population",
    "observer": "observe",
    "training_sets": "training_set",
    "car": "car",
    "car.command": TRAINING_STAGES,
    "fitness": TRAINING_STAGES,
    "fitness.reward": "agents population",
    "fitness.imitation_weight": "",
    "prior": TRAINING_STAGES,
    "prior.evolution.generations": "",
    "learning": TRAINING_STAGES,
    "learning.sample_minutes": "training_set starter baselines",
    "learning.pooling": "starter",
    "learning.starters": "starter",
    "learning.effort": "starter baselines",
    "learning.transitions": TRAINING_STAGES,
    "evolution": "context",
    **dict.fromkeys(CLASSIC_KEYS, ""),
    "sentinels": "sentinels",
    "joint": "joint",
    "personal": "personal",
    "validation": "validate",
    "validation.enabled": "car",
    "validation.sample_minutes": "population",
    "report": "report",
    "shards": "personal baselines",
    "sweep": "",
    **dict.fromkeys(set(ReadingSettings.model_fields), "observe"),
}
# Values for the keys that cannot be changed by incrementing or negating.
EXPLICIT_VALUES = {
    "validation.time_gap_speed_kmh": 60,
    "signals": ["rain"], "signals_ahead": ["works"], "columns": {"v": "speed_mph"}, "sheet": "a",
    "path_pattern": "{drive}.csv", "rate_hz": 5, "light_codes": {"1": "red"}, "keep": {"a": "b"},
    "missing": ["x"], "decimal_mark": ",", "encoding": "latin-1", "site": {"length_m": 4},
    "exclude": ["007"], "forgotten": {"0": None}, "evolution.selection": "ranked",
    "learning.effort": 0.05, "evolution.generations": 1, "joint.generations": 1,
    "personal.generations": 999, "sentinels.generations": 999,
    "evolution.functions": ["arithmetic"], "evolution.signals": ["speed"],
    "learning.starters": None, "learning.method": "dissertation",
    "learning.transitions": "direct", "speed_limit_kmh": 50, "separator": "#", "lead_length_m": 4,
    "fitness.speed_error": "absolute", "car.command": "pedal", "sweep.seeds": [7],
    "fitness.reward": "-power",
}  # fmt: skip
# These are valid only with another, or stand for others; the tests below and beside cover them.
UNTESTED_PREFIXES = (
    "format",
    "studies",
    "preset",
    "contexts",
    "prior.agent",
    "prior.frozen",
    "prior.constants_only",
    "fitness.pedal_weight",
    "sweep.grid",
)
SETTINGS = [
    key
    for key in flatten_settings(Params().model_dump()) | EXPLICIT_VALUES
    if not key.startswith(UNTESTED_PREFIXES)
]


@pytest.fixture
def params(finished_study, monkeypatch):
    monkeypatch.chdir(finished_study)
    return read_studies()["tiny"]


def find_stale_stages(params):
    jobs = manifests.find_stale_jobs(list_jobs(params), explain_forcing=lambda job: "")
    return {job.stage for job, _ in jobs} - {SWEEP}


def add_successors(stages):
    for name, stage in STAGES.items():
        if {PRODUCERS[input_name] for input_name in stage.inputs} & stages:
            stages.add(name)
    return stages - {SWEEP}


@pytest.mark.parametrize("key", SETTINGS)
def test_setting_invalidates_exactly_its_readers_and_their_successors(params, key):
    old = flatten_settings(Params().model_dump()).get(key)
    if key in EXPLICIT_VALUES:
        new = EXPLICIT_VALUES[key]
    else:
        new = {bool: not old, int: old + 1, float: old * 0.7 + 0.013}[type(old)]
    expected = add_successors(
        set((READERS[key] if key in READERS else READERS[key.partition(".")[0]]).split())
    )
    expected |= set() if key.startswith(("report", "sweep")) else {"track"}
    values = {key: new} | ({"evolution.elites": 2} if new == "dissertation" else {})
    assert find_stale_stages(params.override_values(values, "test")) == expected


def test_every_stage_reads_every_field_of_its_config(small_study, monkeypatch):
    """An unread field would rerun the stage for no reason."""
    read_fields, stage = {}, None

    def record_access(self, name):
        read_fields.setdefault(stage, set()).add(name)
        return object.__getattribute__(self, name)

    monkeypatch.setattr("gencl.training.personalization.MIN_EPISODES_FOR_STRUCTURE_SEARCH", 4)
    monkeypatch.chdir(small_study)
    values = {"learning.effort": 0.001, "learning.sample_minutes": 1}
    # The initialization searches only for the built-in contexts.
    values["contexts.red_light"] = {"parent": "road", "episodes": "red"}
    values |= {"learning.starters": "builtin", "learning.soundness": True}
    params = read_studies()["tiny"].override_values(values, "test")
    outputs = InMemoryRunner(params)
    for stage in (
        "observe",
        "training_set",
        "car",
        "starter",
        "context",
        "sentinels",
        "joint",
        "personal",
        "agents",
        "baselines",
    ):
        config_class = type(STAGES[stage].build_config(params, "halt"))
        monkeypatch.setattr(config_class, "__getattribute__", record_access)
        outputs[next(iter(STAGES[stage].outputs))]
        # Without a prior agent, some stages have no need to look at `prior`.
        assert {field.name for field in fields(config_class)} - read_fields[stage] <= {"prior"}, (
            stage
        )


def test_context_condition_is_part_of_the_starter_job_key(params):
    keys = [
        Job(
            params.override_values(
                {"contexts.red_light": {"parent": "urban_driving", "episodes": text}}, "test"
            ),
            "starter",
        ).key
        for text in ("red or yellow", "red and not yellow")
    ]
    assert keys[0] != keys[1]


def test_starters_file_content_is_part_of_the_job_key(params, tmp_path):
    keys = []
    for kmh in (40, 50):
        (tmp_path / "own.yaml").write_text(f"urban_driving: {{do: [{kmh} - speed]}}")
        keys.append(
            Job(
                params.override_values({"learning.starters": str(tmp_path / "own.yaml")}, "test"),
                "starter",
            ).key
        )
    assert keys[0] != keys[1]


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ("evolution.generatons=5", "evolution.generatons: unknown key (but generations is known)"),
        ("evolution.mutation_rate=1.5", "evolution.mutation_rate: Input should be less than or"),
        ("joint.max_depth=0", "joint.max_depth: Input should be greater than or equal to 1"),
        (
            "learning.method=dissertation contexts.red_light.evolution.elites=500",
            "contexts.red_light.evolution: elites (500) must be less than population (200)",
        ),
        ("contexts.red_light.parent=red_light", "contexts: "),
        ("preset=theses", "preset: theses is none of thesis"),
    ],
)
def test_invalid_parameter_is_refused_by_its_key(assignments, message):
    with pytest.raises(InputError, match=re.escape(f"--set: {message}")):
        parse_assignments(assignments.split())


def test_each_algorithm_gets_and_checks_only_its_settings():
    assert parse_assignments(["evolution.population=8"]).resolve_evolution() == SearchSettings(
        population=8
    )
    classic = parse_assignments(["learning.method=dissertation", "evolution.elites=3"])
    assert classic.resolve_evolution() == ClassicSettings(elites=3)


@pytest.mark.parametrize("assignment", ["preset=[a]", "presets=3", "presets.thesis=3"])
def test_preset_of_the_wrong_type_is_refused(assignment):
    with pytest.raises(InputError, match="preset"):
        parse_assignments([assignment])


def test_learn_accepts_utf_16_params_and_a_relative_starters_path(study, monkeypatch):
    monkeypatch.chdir(study.parent)
    (study / "params.yaml").write_text(
        (study / "params.yaml").read_text(), "utf-16", newline="\r\n"
    )
    (study / "data/.copies.json").touch()
    (study.parent / "my.yaml").write_text("urban_driving: {do: [0.1 * (45 - speed)]}\n")
    StudyDirectory(study, [study / "data"], {("learning", "starters"): "my.yaml"}).write().close()
    monkeypatch.chdir(study)
    assert len(read_starters(read_studies()["tiny"])["urban_driving"]) == 1
