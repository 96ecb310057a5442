"""Creates or updates a study directory from a user's recordings and settings."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from gencl.config.params import PARAMS_FILE, Params, resolve_params
from gencl.config.params_file import edit_params_text, format_params
from gencl.config.stage_config import load_prior_agent
from gencl.errors import InputError
from gencl.files import hash_path, remove_drafts, write_atomically, write_text
from gencl.output_registry import OutputHashRegistry
from gencl.pipeline.backups import OUTPUT_REGISTRY_PATH
from gencl.pipeline.locks import lock_study_directory
from gencl.pipeline.study_layout import ensure_git_history, has_foreign_files, write_missing_files
from gencl.pipeline.upgrade import upgrade_study_directory
from gencl.recordings.removal import remove_forgotten_rows
from gencl.recordings.sources import list_recording_files
from gencl.settings import parse_yaml, read_text, read_yaml

PRIOR, STARTERS = Path("data/prior.yaml"), Path("data/starters.yaml")
Changes = Mapping[tuple[str, ...], Any]


class StudyDirectory:
    """The constructor validates and plans the changes, and `write` makes them."""

    def __init__(
        self, path: Path, sources: Sequence[Path], changes: Changes, prior: Path | None = None
    ) -> None:
        self.path = path
        self._lock: IO[str] | None = None
        self.study, old_text = self._open_study()
        self.files = [file for file in list_recording_files(sources) if not self._is_result(file)]
        if not self.files:
            raise InputError(f"{sources[0]}: there is no recording here.")
        reading = self._resolve_reading(old_text, changes)
        copies = self._plan_copies(depth=(reading.path_pattern or "").count("/"))
        # The rows of forgotten drivers are not copied back.
        self._cut_contents = remove_forgotten_rows(list(copies.values()), reading)
        self._copies = {
            target: source
            for target, source in copies.items()
            if self._cut_contents.get(source) != b""
        }
        changes = self._plan_params(changes, reading, prior)
        params_path = path / PARAMS_FILE
        self._text = edit_params_text(old_text, changes)
        content = parse_yaml(self._text, params_path)
        self.params = resolve_params(content, self.study, params_path)
        self._are_params_changed = content != parse_yaml(old_text, params_path)
        self._outdated_copies = list(self._find_outdated_copies())

    def write(self) -> IO[str]:
        """Make the planned changes, and return the directory's lock."""
        lock = self._lock or lock_study_directory(self.path)
        remove_drafts(self.path)
        remove_drafts(self.path / "data", recursive=True)
        write_missing_files(self.path)
        if self._are_params_changed:
            write_text(self.path / PARAMS_FILE, self._text)
        registry = OutputHashRegistry(self.path / OUTPUT_REGISTRY_PATH)
        for target in self._outdated_copies:
            source = self._copies[target]
            with write_atomically(self.path / target) as draft:
                if content := self._cut_contents.get(source):
                    draft.write_bytes(content)
                else:
                    shutil.copyfile(source, draft)
                registry.add([hash_path(draft)])
        ensure_git_history(self.path)
        return lock

    def _open_study(self) -> tuple[str, str]:
        """Return the study's name and the text of its params.yaml, existing or new."""
        path, params_path = self.path, self.path / PARAMS_FILE
        if params_path.exists() and (path / "Snakefile").exists():
            self._lock = lock_study_directory(path)
            upgrade_study_directory(path)
            studies = list(resolve_params(read_yaml(params_path), source=params_path).studies)
            if len(studies) != 1:
                raise InputError(f"{path} has {len(studies)} studies. Run snakemake there instead.")
            return studies[0], read_text(params_path)
        if path.exists() and (not path.is_dir() or has_foreign_files(path)):
            raise InputError(f"{path} exists and is not a study directory. Choose another --out.")
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", path.resolve().name).strip("_-")[:60]
        return name or "study", format_params(Params())

    def _resolve_reading(self, text: str, changes: Changes) -> Params:
        """Return the parameters that reading needs. `prior` is invalid until its agent is set."""
        changes = {keys: value for keys, value in changes.items() if keys[0] != "prior"}
        content = parse_yaml(edit_params_text(text, changes), "--set")
        params = resolve_params(content, source="--set")
        if self.study in params.studies:
            return resolve_params(content, self.study, "--set")
        return params

    def _plan_params(self, changes: Changes, params: Params, prior: Path | None) -> Changes:
        """Return all changes to params.yaml, and add the files that they name to the copies."""
        planned: dict[tuple[str, ...], Any] = {
            ("studies", self.study, "recordings"): self._list_recordings()
        }
        if prior:
            load_prior_agent(prior, params)
            self._copies[PRIOR] = prior
            planned["prior", "agent"] = PRIOR.as_posix()
        planned |= changes
        starters = Path(params.learning.starters or "")
        if any(keys[0] == "learning" for keys in changes) and starters.is_file():
            self._copies[STARTERS] = starters
            planned["learning", "starters"] = STARTERS.as_posix()
        return planned

    def _is_result(self, file: Path) -> bool:
        directories = [self.path.resolve() / name for name in ("work", "reports", "mlruns")]
        return any(map(file.resolve().is_relative_to, directories))

    def _plan_copies(self, depth: int) -> dict[Path, Path]:
        """Return each source by its path under data/, with `depth` directories for path_pattern."""
        data = (self.path / "data").resolve()
        sources = [Path(os.path.normpath(file.absolute())) for file in self.files]
        external = [file for file in sources if not file.resolve().is_relative_to(data)]
        if not external:
            return {file.resolve().relative_to(data.parent): file for file in sources}
        self.files = external
        root = os.path.commonpath([f.parents[min(depth, len(f.parents) - 1)] for f in external])
        return {"data" / file.relative_to(root): file for file in external}

    def _list_recordings(self) -> list[str]:
        """Return ["data"], or the single files if data/ also has others from earlier runs."""
        paths = (path.relative_to(self.path) for path in self.path.glob("data/**/*"))
        existing = {
            path
            for path in paths
            if (self.path / path).is_file() and not any(p.startswith(".") for p in path.parts)
        }
        if existing <= {*self._copies, PRIOR, STARTERS}:
            return ["data"]
        return [path.as_posix() for path in self._copies]

    def _find_outdated_copies(self) -> Iterator[Path]:
        registry = OutputHashRegistry(self.path / OUTPUT_REGISTRY_PATH)
        for target, source in self._copies.items():
            copy, content = self.path / target, self._cut_contents.get(source)
            if copy.exists():
                if copy.read_bytes() == content if content else filecmp.cmp(copy, source, False):
                    continue
                if copy not in registry:
                    raise InputError(
                        f"{copy} was edited and differs from {source}. "
                        "Delete it, or pass it instead of the source."
                    )
            yield target
