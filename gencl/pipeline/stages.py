"""The stage registry, in dependency order.

Snakemake's jobs, the API, the sweep and the benchmarks all run stages from this registry. It names
the stage functions without importing them, so that planning a run loads no numerical library.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from gencl.config import stage_config
from gencl.config.params import Params

Format = Literal["episodes", "fits", "json", "table", "text", "files", "runs", "pseudonyms"]
SWEEP = "sweep_study"  # the only stage that a default run omits
# The pseudonym key. It is never shared, so no job requires it and no manifest lists it.
NAMES = "names"


class Output(NamedTuple):
    format: Format
    path: str


class Stage(NamedTuple):
    """`function(config, **inputs)` returns the outputs in order, or a `MapReduce`."""

    function: str  # as module:name
    config_builder: Callable[..., Any]
    inputs: tuple[str, ...]  # names of earlier stages' outputs
    outputs: Mapping[str, Output]
    partitioning: Literal["contexts", "shards"] | None = None  # one job for each
    is_threaded: bool = True

    @property
    def module(self) -> str:
        return self.function.partition(":")[0]

    def build_config(self, params: Params, partition: str = "") -> Any:
        if self.partitioning == "contexts":
            return self.config_builder(params, partition)
        return self.config_builder(params)


STAGES = {
    "simulate": Stage(
        "gencl.training.preparation:simulate_drivers",
        stage_config.build_simulation_config,
        inputs=(),
        outputs={"logs": Output("files", stage_config.SIMULATED_LOGS)},
        is_threaded=False,
    ),
    "observe": Stage(
        "gencl.training.preparation:observe_recordings",
        stage_config.build_observation_config,
        inputs=(NAMES,),  # from the previous run, so that pseudonyms are stable
        outputs={
            "episodes": Output("episodes", "work/{study}/episodes.parquet"),
            "findings": Output("json", "work/{study}/findings.json"),
            NAMES: Output("pseudonyms", "work/{study}/names.csv"),
        },
    ),
    "training_set": Stage(
        "gencl.training.training_sets:select_training_set",
        stage_config.build_training_set_config,
        inputs=("episodes",),
        outputs={"training_sets": Output("episodes", "work/{study}/training_sets/{part}.parquet")},
        partitioning="contexts",
        is_threaded=False,
    ),
    "car": Stage(
        "gencl.training.car:fit_cars",
        stage_config.build_car_config,
        inputs=("episodes",),
        outputs={"cars": Output("fits", "work/{study}/car.json")},
    ),
    "starter": Stage(
        "gencl.training.stages:initialize_agents",
        stage_config.build_initialization_config,
        inputs=("episodes", "cars"),
        outputs={"starter": Output("fits", "work/{study}/starter.json")},
    ),
    "context": Stage(
        "gencl.training.stages:learn_context",
        stage_config.build_context_config,
        inputs=("episodes", "starter", "training_sets", "contexts"),
        outputs={"contexts": Output("fits", "work/{study}/contexts/{part}.json")},
        partitioning="contexts",
    ),
    "sentinels": Stage(
        "gencl.training.stages:learn_sentinels",
        stage_config.build_sentinel_config,
        inputs=("episodes", "starter", "contexts"),
        outputs={"sentinels": Output("fits", "work/{study}/sentinels.json")},
    ),
    "joint": Stage(
        "gencl.training.stages:learn_jointly",
        stage_config.build_joint_config,
        inputs=("episodes", "sentinels"),
        outputs={"joint": Output("fits", "work/{study}/joint.json")},
    ),
    "personal": Stage(
        "gencl.training.stages:personalize_agents",
        stage_config.build_personal_config,
        inputs=("episodes", "joint"),
        outputs={"personal": Output("fits", "work/{study}/personal.{part}.json")},
        partitioning="shards",
    ),
    "agents": Stage(
        "gencl.heterogeneity.final_agents:build_final_agents",
        stage_config.build_final_agent_config,
        inputs=("episodes", "training_sets", "contexts", "joint", "personal"),
        outputs={"agents": Output("files", "reports/{study}/agents")},
        is_threaded=False,
    ),
    "population": Stage(
        "gencl.validation.population:fit_population",
        stage_config.build_population_config,
        inputs=("episodes", "joint", "personal"),
        outputs={
            "population": Output("text", "reports/{study}/population.yaml"),
            "traffic": Output("json", "work/{study}/traffic.json"),
        },
    ),
    "baselines": Stage(
        "gencl.validation.baselines:fit_baselines",
        stage_config.build_baseline_config,
        inputs=("episodes", "cars"),
        outputs={"baselines": Output("fits", "work/{study}/baselines.{part}.json")},
        partitioning="shards",
    ),
    "validate": Stage(
        "gencl.pipeline.validation:run_validation",
        stage_config.build_validation_config,
        inputs=(
            "episodes", "cars", "starter", "contexts", "sentinels", "joint", "personal", "agents",
            "population", "traffic", "baselines",
        ),
        outputs={
            "metrics": Output("json", "reports/{study}/metrics.json"),
            "traces": Output("table", "work/{study}/traces.parquet"),
            "probes": Output("json", "work/{study}/probes.json"),
        },
    ),
    "report": Stage(
        "gencl.report.report:build_report",
        stage_config.build_report_config,
        inputs=(
            "episodes", "findings", "contexts", "sentinels", "joint", "agents", "metrics", "traces",
            "probes",
        ),
        outputs={
            "page": Output("text", "reports/{study}/index.html"),
            "curves": Output("table", "reports/{study}/fitness.csv"),
            "headline": Output("json", "reports/{study}/headline.json"),
            "verdicts": Output("text", "work/{study}/verdicts.txt"),
        },
        is_threaded=False,
    ),
    "track": Stage(
        "gencl.report.runs:build_run_tree",
        stage_config.build_tracking_config,
        inputs=(
            "episodes", "findings", "cars", "contexts", "sentinels", "joint", "personal", "agents",
            "population", "metrics",
        ),
        outputs={"tracked": Output("runs", "work/{study}/tracked.txt")},
        is_threaded=False,
    ),
    SWEEP: Stage(
        "gencl.pipeline.sweep:run_sweep",
        stage_config.build_sweep_config,
        inputs=("episodes", "findings"),
        outputs={
            "sweep": Output("table", "reports/{study}/sweep.csv"),
            "swept": Output("runs", "work/{study}/swept.txt"),
        },
    ),
}  # fmt: skip
PRODUCERS = {output: name for name, stage in STAGES.items() for output in stage.outputs}
