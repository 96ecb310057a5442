"""The top-level schema of params.yaml, and the resolution of each study's parameters."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr, StringConstraints, model_validator

from gencl.config.migrations import migrate_params
from gencl.config.presets import THESIS
from gencl.config.schema import MethodSettings, ReportSettings, SweepSettings, ValidationSettings
from gencl.errors import InputError
from gencl.observer.settings import ObserverSettings
from gencl.recordings.settings import ReadingSettings
from gencl.settings import Settings, merge_settings, parse_yaml, read_yaml, validate_settings

PARAMS_FILE = Path("params.yaml")
FORMAT = 2
StudyName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")]
# A preset or a study replaces these sections, and merges the others.
REPLACED_SECTIONS = ("sentinels", "joint", "personal", "contexts")


class Study(Settings):
    description: str = ""
    recordings: tuple[str, ...] = ()
    simulation: str | None = None  # a plan of simulated people, instead of recordings
    settings: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_source(self) -> "Study":
        if bool(self.recordings) == bool(self.simulation):
            raise ValueError("a study needs either recordings or a simulation")
        return self


class Params(ReadingSettings, MethodSettings):
    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    studies: dict[StudyName, Study] = {}
    """Each has `recordings` (files and directories) or a `simulation`, and may have `settings`:
    any keys of this file, for that study only."""
    simulated: bool = False
    """Whether the recordings are of simulated people, which every result then says."""
    shards: int = Field(default=1, ge=1, le=1000)
    """The number of jobs for personal agents and for baselines. It changes no result: raise it
    for thousands of drivers, on a cluster or a machine of many cores."""
    observer: ObserverSettings = ObserverSettings()
    validation: ValidationSettings = ValidationSettings()
    sweep: SweepSettings = SweepSettings()
    report: ReportSettings = ReportSettings()
    preset: str | None = None
    """One of `presets`. Its values override all others in this file, so change them there."""
    presets: dict[str, dict[str, Any]] = {"thesis": THESIS}
    _study: str = PrivateAttr("a table")
    _before_preset: dict[str, Any] = PrivateAttr({})

    @model_validator(mode="before")
    @classmethod
    def _migrate_format(cls, content: Any) -> Any:
        return migrate_params(content)

    @property
    def study(self) -> str:
        """The name of the study that these parameters were resolved for."""
        return self._study

    @property
    def source(self) -> Study:
        return self.studies.get(self.study) or Study.model_construct()

    @property
    def is_simulated(self) -> bool:
        return self.simulated or self.source.simulation is not None

    def override_values(self, values: Mapping[str, Any], source: str) -> "Params":
        """Return a copy with `values`, by dotted key. They take precedence over the preset."""
        nested = (_nest_value(key.split("."), value) for key, value in values.items())
        changes = reduce(merge_settings, nested, dict[str, Any]())
        params = resolve_params(merge_settings(self._before_preset, changes), source=source)
        params = validate_settings(Params, merge_settings(params.model_dump(), changes), source)
        params._study, params._before_preset = self._study, self._before_preset
        return params


def resolve_params(
    content: Mapping[str, Any], study: str | None = None, source: object = PARAMS_FILE
) -> Params:
    """Apply the file's values, then the study's settings, then the preset."""
    params = validate_settings(Params, content, source)
    if study is not None:
        changes = params.studies[study].settings
        params = _apply_changes(params, changes, f"{source}: studies.{study}.settings")
    before_preset, preset = params.model_dump(), params.preset
    if preset is not None:
        if preset not in params.presets:
            raise InputError(f"{source}: preset: {preset} is none of {', '.join(params.presets)}.")
        params = _apply_changes(params, params.presets[preset], f"{source}: presets.{preset}")
    params._study, params._before_preset = study or params.study, before_preset
    return params


def _apply_changes(params: Params, changes: Mapping[str, Any], source: str) -> Params:
    replaced = {name: changes[name] for name in REPLACED_SECTIONS if name in changes}
    return validate_settings(
        Params, merge_settings(params.model_dump(), changes) | replaced, source
    )


def read_studies(path: Path = PARAMS_FILE) -> dict[str, Params]:
    content = read_yaml(path)
    if not (names := resolve_params(content, source=path).studies):
        raise InputError(f"{path}: studies: name at least one study.")
    return {name: resolve_params(content, name, path) for name in names}


def parse_assignment(text: str) -> tuple[tuple[str, ...], Any]:
    """Return the key path and the value of `--set KEY.KEY=VALUE`."""
    key, equals, value = text.partition("=")
    if not equals or not key:
        raise InputError(f"--set {text}: expected KEY=VALUE, as in --set evolution.generations=50.")
    is_collection = value.startswith(("[", "{")) and not key.endswith("pattern")
    parsed = parse_yaml(value, f"--set {key}") if is_collection or value == "null" else value
    # After these prefixes comes the user's text, in which a dot is no separator.
    has_free_text = key.startswith(("columns.", "light_codes.", "keep."))
    return tuple(key.split(".", 1 if has_free_text else -1)), parsed


def _nest_value(keys: Sequence[str], value: Any) -> Any:
    return reduce(lambda inner, key: {key: inner}, reversed(keys), value)


def parse_assignments(assignments: Sequence[str]) -> Params:
    """Return the defaults with the `--set` assignments applied."""
    changes = [_nest_value(*parse_assignment(text)) for text in assignments]
    return build_params(
        reduce(merge_settings, changes, {}),
        "--set",
        replaced={t.partition("=")[0] for t in assignments},
    )


def build_params(
    settings: Mapping[str, Any], source: str = "settings", replaced: Collection[str] = ("contexts",)
) -> Params:
    """Merge `settings` into the defaults. The sections in `replaced` are not merged."""
    content = merge_settings(Params().model_dump(), settings) | {
        key: settings[key] for key in replaced if key in settings
    }
    selection = validate_settings(
        Params, {key: content[key] for key in ("preset", "presets")}, source
    )
    if preset := selection.presets.get(selection.preset or ""):
        content["presets"] = {selection.preset: merge_settings(preset, settings)}
    return resolve_params(content, source=source)
