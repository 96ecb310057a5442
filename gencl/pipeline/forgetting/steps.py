"""The steps of forgetting a person. Each can be repeated, and a journal says whom they are for."""

import shutil
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from gencl.config.params import Params, read_studies
from gencl.config.params_file import edit_params
from gencl.config.stage_config import build_observation_config
from gencl.errors import InputError
from gencl.files import hash_json, hash_path, remove_drafts, write_text
from gencl.pipeline.backups import back_up_edits
from gencl.pipeline.forgetting.dvc_history import erase_from_dvc
from gencl.pipeline.forgetting.recordings import (
    DATA_DIRECTORY,
    cut_recordings,
    find_remaining_contents,
    list_files,
)
from gencl.pipeline.forgetting.residue import find_residue
from gencl.pipeline.forgetting.subjects import Subject, find_subjects, read_agent_driver
from gencl.pipeline.job import STATE_DIRECTORY, list_jobs
from gencl.pipeline.pseudonym_store import (
    get_key_path,
    list_history_paths,
    read_pseudonyms,
    write_pseudonyms,
)
from gencl.pipeline.tracking import erase_study_runs
from gencl.pipeline.upgrade import upgrade_study_directory
from gencl.recordings.drives import is_forgotten
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.pseudonyms import PseudonymTables
from gencl.recordings.read import read_recordings
from gencl.settings import Settings

# Logs and caches, which can have names and are rebuilt.
DISPOSABLE_DIRECTORIES = (".snakemake/log", ".snakemake/metadata", "dvc_plots")
MAX_LISTED_FILES = 20
EXTERNAL_LOCATIONS = (
    "git commits of metrics.json, params.yaml and dvc.lock, and DVC remotes and clones",
    "your original recordings, and any export, sample or copy of a result",
)


class Removal(Settings):
    """All that the steps need to know about one study, before they begin to erase it."""

    subjects: tuple[Subject, ...]
    erased_hashes: frozenset[str]  # of the files that are entirely theirs, to find renamed copies
    prior_agent: str | None  # the path of their agent, if the study starts from it


class Journal(Settings):
    removals: dict[str, Removal] = {}  # by study; empty once all steps are done


def forget_person(name: str) -> list[str]:
    """Erase the driver or drive `name`, and return the locations that may still hold them."""
    upgrade_study_directory()
    journal_path = STATE_DIRECTORY / "forgetting" / f"{hash_json(name)}.json"
    journal = Journal()
    if journal_path.exists():
        journal = Journal.model_validate_json(journal_path.read_bytes())
    removals = journal.removals or _plan_removals(name)
    if not removals and not journal_path.exists():
        raise InputError(f'No driver or drive is named "{name}".')
    write_text(journal_path, Journal(removals=removals).model_dump_json())
    for study, removal in removals.items():  # first, so that no later run reads their rows
        _mark_forgotten(read_studies()[study], removal)
    locations = []
    for study, removal in removals.items():
        locations += _erase_study_data(read_studies()[study], removal)
    for directory in DISPOSABLE_DIRECTORIES:
        _remove_path(Path(directory))
    for root in (DATA_DIRECTORY, STATE_DIRECTORY):
        remove_drafts(root, recursive=True)
    remove_drafts(Path())
    files = {
        file: None
        for study, removal in removals.items()
        for file in find_residue(read_studies()[study], removal.subjects, journal_path)
        if not any(location.startswith(f"{file},") for location in locations)
    }
    locations += map(str, list(files)[:MAX_LISTED_FILES])
    if len(files) > MAX_LISTED_FILES:
        locations.append(f"{len(files) - MAX_LISTED_FILES} more files in this directory")
    write_text(journal_path, Journal().model_dump_json())
    return [*dict.fromkeys(locations), *EXTERNAL_LOCATIONS]


def _plan_removals(name: str) -> dict[str, Removal]:
    studies = {study: p for study, p in read_studies().items() if p.source.recordings}
    removals = {}
    for study, subjects in find_subjects(name, studies).items():
        params = studies[study]
        marked = params.model_copy(update={"forgotten": {s.hash: None for s in subjects}})
        contents = find_remaining_contents(marked)
        prior = params.prior.agent
        drivers = {name for subject in subjects for name in subject.driver_names}
        removals[study] = Removal(
            subjects=tuple(subjects),
            erased_hashes=frozenset(str(hash_path(f)) for f in contents if contents[f] == b""),
            prior_agent=prior if prior and read_agent_driver(Path(prior)) in drivers else None,
        )
    return removals


def _mark_forgotten(params: Params, removal: Removal) -> None:
    """Add the subjects' hashes to params.yaml, and remove their names and their agent from it."""
    forgotten = {s.hash: s.pseudonym for s in removal.subjects} | params.forgotten
    study_settings = ("studies", params.study, "settings")

    def locate_key(*keys: str) -> tuple[str, ...]:
        return (*study_settings, *keys) if keys[0] in params.source.settings else keys

    changes: dict[tuple[str, ...], object] = {(*study_settings, "forgotten"): forgotten}
    if params.exclude:
        changes[locate_key("exclude")] = _filter_exclusions(params, forgotten)
    if removal.prior_agent:
        changes[locate_key("prior", "agent")] = None
        changes |= {locate_key("prior", key): [] for key in ("frozen", "constants_only")}
    edit_params(changes)


def _filter_exclusions(params: Params, forgotten: dict[str, str | None]) -> list[str]:
    """Return the entries of `exclude` that still name someone who is not `forgotten`."""
    reading = build_observation_config(params).reading.model_copy(update={"exclude": ()})
    with suppress(InputError):
        files = list_files(params.source.recordings)
        drives = read_recordings(files, reading, check_settings=False).drives
        rows = drives.filter(~is_forgotten(drives, forgotten)).select(DRIVE_KEY).rows()
        names = {name for driver, drive in rows for name in (driver, drive, f"{driver}/{drive}")}
        return [name for name in params.exclude if unicodedata.normalize("NFC", name) in names]
    return list(params.exclude)


def _erase_study_data(params: Params, removal: Removal) -> list[str]:
    """Erase the history, results, recordings and prior agent. Return what was out of reach."""
    locations = erase_from_dvc(
        params, removal.subjects, removal.erased_hashes, is_prior=bool(removal.prior_agent)
    )
    _erase_results(params)
    _erase_pseudonyms(params, removal.subjects)
    locations += cut_recordings(params, removal.erased_hashes)
    locations += erase_study_runs(params)
    if removal.prior_agent:
        if Path(removal.prior_agent).resolve().is_relative_to(DATA_DIRECTORY.resolve()):
            _remove_path(Path(removal.prior_agent))
        else:
            locations.append(f"{removal.prior_agent}, their agent, which is not used any more")
    backups = Path("reports", params.study, "kept")
    if backups.exists():
        locations.append(f"{backups}, the backups of results that you edited")
    return locations


def _erase_results(params: Params) -> None:
    jobs = list_jobs(params)
    for job in jobs:
        back_up_edits(job)
    # Earlier settings may have left other files in work/ than today's jobs write.
    retained = {get_key_path(params.study), *list_history_paths(params.study)}
    paths = [path for job in jobs for path in job.outputs]
    paths += set(Path.cwd().glob(f"work/{params.study}/*")) - retained
    paths += [Path("logs", params.study), STATE_DIRECTORY / "checkpoints" / params.study]
    for path in paths:
        _remove_path(path)
    remove_drafts(Path("reports", params.study))


def _erase_pseudonyms(params: Params, subjects: Sequence[Subject]) -> None:
    """Remove their rows from the key and the history. `forgotten` reserves their pseudonyms."""
    key, history = read_pseudonyms(params.study)
    real_names = key.select(driver="real_driver", drive="real_drive")
    pseudonyms = [subject.pseudonym for subject in subjects if subject.pseudonym]
    is_theirs = pl.any_horizontal(pl.col(DRIVE_KEY).is_in(pseudonyms).fill_null(False))
    history = history.with_columns(pl.when(~is_theirs).then(pl.col("hash", "driver")))
    key = key.filter(~is_forgotten(real_names, params.forgotten))
    write_pseudonyms(params.study, PseudonymTables(key, history))


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
