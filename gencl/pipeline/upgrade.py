"""Migrates a study directory of an earlier release in place."""

import csv
import re
from pathlib import Path

from gencl.code_hash import WORKFLOW_ROOT
from gencl.files import hash_path, write_text
from gencl.output_registry import OutputHashRegistry
from gencl.pipeline.backups import OUTPUT_REGISTRY_PATH
from gencl.pipeline.store import ARTIFACTS, hash_roster_entry

GIT_IGNORED = "/.snakemake\n/data\n/dvc_plots\n/logs\n/mlflow.db*\n/mlruns\n/work\n"
GIT_IGNORED += "/reports/*/*\n!/reports/*/metrics.json\n!/reports/*/headline.json\n"
DVC_IGNORED = ".snakemake_timestamp\n/work/*/names.csv\n*.draft\n"
IGNORE_FILE_MIGRATIONS = {  # the text of format 1, and its replacement
    ".gitignore": ("/.snakemake\n/data\n/logs\n/mlflow.db*\n/mlruns\n", GIT_IGNORED),
    ".dvcignore": (".snakemake_timestamp\n*.draft\n", DVC_IGNORED),
}
FORMAT_1_SNAKEFILE_SHA256 = "4cc5251100123219dd5540626b4caca2f5a0efd3191a99a344a418c52cfc107b"

SLURM_PROFILE = "profiles/slurm/config.yaml"
# The profile of formats 1 and 2, which has no status command.
OLD_SLURM_PROFILE_SHA256 = "938fda06dee026627fc88120a99380959d81a86e6a8eb77b55dbf2ede2d71c61"


def upgrade_study_directory(directory: Path = Path()) -> None:
    _replace_snakefile(directory / "Snakefile")
    if hash_path(directory / SLURM_PROFILE) == OLD_SLURM_PROFILE_SHA256:
        write_text(directory / SLURM_PROFILE, (WORKFLOW_ROOT / SLURM_PROFILE).read_text("utf-8"))
    if (copies := directory / "data/.copies.json").exists():
        hashes = re.findall(r'"([0-9a-f]{64})"', copies.read_text("utf-8"))
        OutputHashRegistry(directory / OUTPUT_REGISTRY_PATH).add(hashes)
        copies.unlink()
    for name, (old, new) in IGNORE_FILE_MIGRATIONS.items():
        path = directory / name
        if path.exists() and old in (text := path.read_text("utf-8")):
            _remove_real_names_from_rosters(directory)
            write_text(path, text.replace(old, new))


def _replace_snakefile(path: Path) -> None:
    """Replace a Snakefile of format 1. One that the user edited is saved beside the new one."""
    if not path.exists() or b"from gencl.pipeline.workflow import" not in path.read_bytes():
        return
    if hash_path(path) != FORMAT_1_SNAKEFILE_SHA256:
        backup = path.with_suffix(".format_1")
        backup.write_bytes(path.read_bytes())
        print(f"{path} is of format 1 and was replaced. Your edited version is {backup}.")
    write_text(path, (WORKFLOW_ROOT / "Snakefile").read_text("utf-8"))


def _remove_real_names_from_rosters(directory: Path) -> None:
    keys = (path.read_text("utf-8") for path in directory.glob("work/*/names.csv"))
    rows = [row for key in keys for row in csv.DictReader(key.splitlines(keepends=True))]
    new_entries = {
        hash_roster_entry(row["driver"], row["real_driver"]): hash_roster_entry(
            row["driver"].removeprefix("'")
        )
        for row in rows
    }
    for path in directory.glob(f"{ARTIFACTS}/*/rosters/[!.]*"):
        entries = path.read_text().split()
        write_text(path, "\n".join(new_entries.get(entry, entry) for entry in entries))
