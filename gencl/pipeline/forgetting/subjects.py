"""Resolves the name given to `gencl forget` to drivers or drives of each study."""

import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from gencl.config.params import Params
from gencl.config.stage_config import build_observation_config
from gencl.errors import InputError
from gencl.files import hash_json
from gencl.pipeline.forgetting.recordings import list_file_sets
from gencl.pipeline.pseudonym_store import read_pseudonyms
from gencl.recordings.pseudonyms import assign_result_names
from gencl.recordings.read import read_recordings
from gencl.settings import Settings, read_yaml

Identity = tuple[str, ...]  # (driver,) or (driver, drive), by real names


class Subject(Settings):
    """A driver or a drive to be forgotten."""

    identity: Identity
    pseudonym: str | None = None

    @property
    def hash(self) -> str:
        """Its key in the setting `forgotten`."""
        return hash_json(self.identity)

    @property
    def driver_names(self) -> set[str]:
        """The names that this subject's agent may have. A single drive has no agent."""
        return {self.identity[0], self.pseudonym or ""} - {""} if len(self.identity) == 1 else set()


def find_subjects(name: str, studies: Mapping[str, Params]) -> dict[str, list[Subject]]:
    """Return the subjects that `name` refers to, for each study that has any."""
    name = unicodedata.normalize("NFC", name)
    candidates = {study: _list_candidates(params) for study, params in studies.items()}
    matches = {study: _match_name(name, names) for study, names in candidates.items()}
    by_pseudonym = {
        subject.identity[-1]
        for subjects in matches.values()
        for subject in subjects
        if subject.pseudonym == name
    }
    if len(by_pseudonym) > 1:
        raise InputError(f'"{name}" means different people in different studies. Use a real name.')
    identities = {subject.identity for subjects in matches.values() for subject in subjects}
    # A person who is already marked may remain in the DVC cache.
    spellings = [Subject(identity=(name,)), Subject(identity=tuple(name.split("/", 1)))]
    subjects = {
        study: [subject for subject in candidates[study] if subject.identity in identities]
        or [subject for subject in spellings if subject.hash in params.forgotten]
        for study, params in studies.items()
    }
    return {study: study_subjects for study, study_subjects in subjects.items() if study_subjects}


def read_agent_driver(path: Path) -> str | None:
    """Return the `driver` of an agent file, or None for any other file."""
    with suppress(InputError):
        content = read_yaml(path)
        if "contexts" in content and isinstance(content.get("driver"), str):
            return content["driver"]
    return None


def _match_name(name: str, candidates: Mapping[Subject, set[str]]) -> list[Subject]:
    """Return the drivers that have `name`, or else the drives."""
    matches = [subject for subject, names in candidates.items() if name in names]
    return [subject for subject in matches if len(subject.identity) == 1] or matches


def _list_candidates(params: Params) -> dict[Subject, set[str]]:
    """Return each driver and drive that the study knows, with the names that refer to it."""
    candidates: dict[Identity, tuple[Subject, set[str]]] = {}

    def add_candidate(identity: Identity, result_name: str, *other_names: str) -> None:
        pseudonym = result_name if result_name != identity[-1] else None
        names = {result_name, identity[-1], *other_names}
        candidates.setdefault(identity, (Subject(identity=identity, pseudonym=pseudonym), names))

    for key in _iterate_keys(params):
        for driver, drive, real_driver, real_drive in key.drop_nulls().rows():
            add_candidate((real_driver,), driver)
            paths = f"{driver}/{drive}", f"{real_driver}/{real_drive}"
            add_candidate((real_driver, real_drive), drive, *paths)
    prior_driver = params.prior.agent and read_agent_driver(Path(params.prior.agent))
    if prior_driver and not any(prior_driver in names for _, names in candidates.values()):
        add_candidate((prior_driver,), prior_driver)
    return dict(candidates.values())


def _iterate_keys(params: Params) -> Iterator[pl.DataFrame]:
    """Yield the stored pseudonym key, and the keys of all readable recordings, listed or not."""
    tables = read_pseudonyms(params.study)
    yield tables.key
    reading = build_observation_config(params).reading
    reading = reading.model_copy(update={"exclude": (), "forgotten": {}})
    assigned = {*tables.history["driver"], *tables.history["drive"]}
    for files in list_file_sets(params):
        with suppress(InputError):
            recordings = read_recordings(files, reading, check_settings=False)
            recordings = replace(
                recordings, drives=recordings.drives.with_columns(use=pl.lit("train"))
            )
            key = assign_result_names(recordings, reading, tables)[1].key
            # A pseudonym that was allocated just now has never been shown, so it names nobody.
            yield key.with_columns(
                pl.when(pl.col(column).is_in(list(assigned)))
                .then(column)
                .otherwise(real)
                .alias(column)
                for column, real in (("driver", "real_driver"), ("drive", "real_drive"))
            )
