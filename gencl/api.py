"""The Python API. Tables are polars or pandas frames; settings are keys of params.yaml."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from gencl.analysis import traits
from gencl.analysis.conditions import compare_estimates
from gencl.analysis.estimates import ESTIMATE_SCHEMA, TraitEstimate, build_estimate_rows
from gencl.config.params import Params, build_params
from gencl.config.stage_config import build_trait_config
from gencl.driving.agent_file import AgentFile
from gencl.driving.agent_source import AgentSource, resolve_agent
from gencl.errors import InputError
from gencl.exports import directory
from gencl.exports.agent_sources import Source, assign_agents, list_agents
from gencl.files import build_file_stems
from gencl.observer.episodes import Episodes
from gencl.observer.observe import check_training_data, extract_episodes
from gencl.pipeline.costs import estimate_duration_s
from gencl.pipeline.job import list_jobs
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.sampling import load_population_by_stem, sample_agents, sample_mixture
from gencl.progress import show_progress
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.pseudonyms import apply_pseudonyms
from gencl.recordings.read import read_frame, read_recordings
from gencl.settings import read_yaml, validate_settings
from gencl.traffic import simulator
from gencl.traffic.route import Route
from gencl.training.replay import replay_episodes, score_replays
from gencl.training.results import get_agents
from gencl.validation.review import review_episodes


def read(*paths: str | Path, **settings: Any) -> pl.DataFrame:
    """Return the recording table of files and directories, with each drive's `use`."""
    params = build_params(settings)
    recordings = apply_pseudonyms(read_recordings([Path(path) for path in paths], params), params)
    uses = recordings.drives.select(*DRIVE_KEY, "use")
    return recordings.table.join(uses, on=DRIVE_KEY, maintain_order="left").filter(
        pl.col("use") != "exclude"
    )


def convert_to_polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if not hasattr(table, "reset_index"):
        raise InputError(
            f"Expected a polars or pandas frame, not {type(table).__name__}. Files go to `read`."
        )
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    texts = dict.fromkeys(table.columns[table.dtypes == "object"], "string")
    return pl.from_pandas(table.astype(texts))


def _build_episodes(table: Any, params: Params) -> Episodes:
    observation = extract_episodes(
        apply_pseudonyms(read_frame(convert_to_polars(table), params), params), params.observer
    )
    check_training_data(observation)
    return observation.episodes


def learn(table: Any, **settings: Any) -> dict[str, AgentFile]:
    """Learn an agent for each driver from all drives that are not set aside."""
    with build_learning_params(settings) as params:
        episodes = _build_episodes(table, params)
        texts = _run_stages(episodes, params, "agents")["agents"]
    return AgentFile.parse_by_driver(texts, episodes.drivers, episodes.drivers)


def estimate_traits(table: Any, **settings: Any) -> pl.DataFrame:
    """Return each driver's traits in each condition, with 95 % intervals."""
    return pl.DataFrame(build_estimate_rows(_estimate_traits(table, settings)), ESTIMATE_SCHEMA)


def compare_conditions(table: Any, baseline: str, other: str, **settings: Any) -> pl.DataFrame:
    """Return each trait in the condition `other` minus that in `baseline`, with 95 % intervals."""
    names = (str(baseline), str(other))
    if names[0] == names[1]:
        raise InputError(f"Both conditions are {names[0]!r}. Pass two different ones.")
    differences = compare_estimates(_estimate_traits(table, settings, names), *names)
    return pl.DataFrame(build_estimate_rows(differences), ESTIMATE_SCHEMA)


def _estimate_traits(
    table: Any, settings: dict[str, Any], conditions: Sequence[str] = ()
) -> list[TraitEstimate]:
    """Return the estimates for the drives of `conditions`, or for all drives."""
    with build_learning_params(settings) as params:
        episodes = _build_episodes(table, params)
        known = episodes.index["condition"].drop_nulls().unique(maintain_order=True)
        for condition in conditions:
            if condition not in known:
                raise InputError(
                    f"The table: no drive has the condition {condition!r}. "
                    f"Its column `condition` has: {', '.join(known) or 'no value'}."
                )
        runner = _run_stages(episodes, params, "personal")
        agents = get_agents({**runner["joint"], **runner["personal"]})
    if conditions:
        episodes = episodes.filter(pl.col("condition").is_in(conditions))
    with threadpool_limits(1):
        return traits.estimate_traits(build_trait_config(params), episodes, agents)


@contextmanager
def build_learning_params(settings: dict[str, Any]) -> Iterator[Params]:
    """Yield the parameters without validation. The stages take `prior.agent` only as a path."""
    prior = settings.get("prior")
    with ExitStack() as stack:
        if isinstance(prior, Mapping) and isinstance(path := prior.get("agent"), AgentFile | Path):
            if isinstance(path, AgentFile):
                path = Path(stack.enter_context(TemporaryDirectory()), "prior.yaml")
                prior["agent"].save(path)
            settings = settings | {"prior": {**prior, "agent": str(path)}}
        yield build_params(settings).override_values({"validation.enabled": False}, "settings")


def _run_stages(episodes: Episodes, params: Params, last_stage: str) -> InMemoryRunner:
    """Run the stages up to `last_stage`, which must have an output of its own name."""
    jobs = list_jobs(params)
    stages = [job.stage for job in jobs]
    costs = {
        job.name: estimate_duration_s(job, len(episodes.drivers))
        for job in jobs[
            stages.index("observe") + 1 : stages.index(last_stage) + stages.count(last_stage)
        ]
    }
    # One thread, as in a job: threads within a matrix product reorder its sums.
    with threadpool_limits(1), show_progress(costs) as progress:
        runner = InMemoryRunner(params, progress, episodes=episodes)
        runner[last_stage]
    return runner


def load(path: AgentSource) -> AgentFile:
    """Read an agent file. `save(path)` writes the result again."""
    return resolve_agent(path)


def evaluate(agents: Source, table: Any, **settings: Any) -> pl.DataFrame:
    """Return the errors by episode, of one agent on all drivers or of each driver's agent."""
    table = convert_to_polars(table)
    all_for_training = (
        table.with_columns(pl.col("use").replace("validate", "train"))
        if "use" in table.columns
        else table
    )
    params = build_params(settings)
    episodes = _build_episodes(all_for_training, params).filter(use="train")
    scores = []
    for driver, agent in assign_agents(agents, episodes.drivers, params.pseudonyms).items():
        driver_episodes = episodes.filter(driver=driver)
        scores.append(
            score_replays(driver_episodes, replay_episodes(agent.build_agent(), driver_episodes))
        )
    return pl.concat(scores).drop("first", "use", "fold")


def review_drive(agent: Source, table: Any, **settings: Any) -> pl.DataFrame:
    """Return one row per step: the agent's band, the deviation from it, and its moment's rank."""
    params = build_params(settings)
    recordings = apply_pseudonyms(read_frame(convert_to_polars(table), params), params)
    episodes = extract_episodes(recordings, params.observer).episodes
    return review_episodes(
        assign_agents(agent, episodes.drivers, params.pseudonyms), episodes
    ).steps


def simulate(agents: Source, route: str | Path | Mapping[str, Any]) -> pl.DataFrame:
    """Return simulated trips as a recording table, with the active context. The first leads."""
    content, source = (
        (route, "route") if isinstance(route, Mapping) else (read_yaml(Path(route)), route)
    )
    vehicles = [simulator.Vehicle.from_file(file) for file in list_agents(agents)]
    return simulator.build_trip_table(
        simulator.simulate_trips(validate_settings(Route, content, source), vehicles)
    )


def sample(
    source: Source, n: int, seed: int = 0, weights: Mapping[str, float] = {}, boldness: float = 0
) -> list[AgentFile]:
    """Sample `n` agents from a study directory's population, or from the given agents."""
    if isinstance(source, str | Path):
        return sample_agents(Path(source), n, seed, weights, boldness)
    return sample_mixture(list(_get_agents_by_stem(source).values()), n, seed, weights, boldness)


def export(source: Source, to: str, out: str | Path) -> list[Path]:
    """Write agents as python, c, fmu or sumo into `out`, and return the paths."""
    if to == "sumo":
        from gencl.sumo.vehicle_types import TYPES_FILE_NAME, export_types  # imports scipy

        files = (
            load_population_by_stem(Path(source))
            if isinstance(source, str | Path)
            else _get_agents_by_stem(source)
        )
        export_types(files, Path(out))
        return [Path(out) / TYPES_FILE_NAME]
    if to not in directory.LANGUAGES:
        raise InputError(f"to: {to!r} is none of {', '.join(directory.LANGUAGES)} and sumo.")
    return directory.export_agents(_get_agents_by_stem(source), to, Path(out))


def _get_agents_by_stem(source: Source) -> dict[str, AgentFile]:
    if isinstance(source, str | Path):
        return directory.load_agents_by_stem(Path(source))
    if not isinstance(source, Mapping):
        files = list_agents(source)
        is_unique = len({file.driver for file in files}) == len(files)
        source = {
            file.driver if is_unique else f"{file.driver} {number}": file
            for number, file in enumerate(files, 1)
        }
    return {stem: resolve_agent(source[name]) for name, stem in build_file_stems(source).items()}
