"""The Snakemake rules agree with the stage registry, and behave as Snakemake's users expect."""

import re
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from builders import ROOT
from studies import list_stale_jobs, run_command, run_snakemake, set_params

from gencl.config.params import read_studies
from gencl.pipeline.job import list_jobs
from gencl.pipeline.stages import STAGES
from gencl.pipeline.studies import TRIGGER

PRIOR = f"prior.agent={ROOT / 'gencl/driving/common_sense.yaml'}"


def parse_planned_jobs(output):
    """Return each job's rule name, inputs, outputs and log, by the path of its manifest."""
    jobs = {}
    for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", output, re.MULTILINE):
        fields = dict(re.findall(r"    (\w+): (.*)", body))
        inputs, outputs = (
            set(map(Path, fields.get(key, "").split(", "))) for key in ("input", "output")
        )
        for manifest in (path for path in outputs if path.parent.name == "receipts"):
            jobs[manifest] = rule, inputs, outputs, fields["log"]
    return jobs


@pytest.mark.parametrize("setting", ["shards=2", PRIOR], ids=["shards", "prior agent"])
def test_each_rule_matches_its_stage_and_follows_all_that_it_reads(study, monkeypatch, setting):
    monkeypatch.chdir(study)
    set_params(study, setting, f"studies.city={{simulation: {ROOT / 'data/city/city.yaml'}}}")
    planned = parse_planned_jobs(run_command("snakemake", "all", "sweep", "-n", "-F").stdout)
    jobs = [job for params in read_studies().values() for job in list_jobs(params)]
    assert set(planned) == {job.manifest_path for job in jobs}
    upstream = {}  # by output, all files that exist before it is written
    for job in jobs:
        rule, inputs, outputs, log = planned[job.manifest_path]
        assert rule == job.stage and log == f"logs/{job.params.study}/{job.name}.log"
        assert outputs == {*job.outputs, job.manifest_path}
        assert inputs <= {*job.inputs, Path(TRIGGER)}, job.name
        available = inputs.union(*(upstream.get(path, ()) for path in inputs))
        assert set(job.inputs) <= available, job.name
        upstream |= dict.fromkeys(outputs, available | outputs)


def test_every_stage_has_a_documented_rule():
    text = "".join(path.read_text() for path in (ROOT / "workflow/rules").glob("*.smk"))
    assert sorted(re.findall(r'^rule (\w+):\n    """', text, re.MULTILINE)) == sorted(STAGES)


def test_rule_graph_is_sparse_and_matches_the_picture_in_the_docs():
    graph = run_command("snakemake", "--rulegraph", cwd=ROOT).stdout
    labels = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(labels[a], labels[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    order = TopologicalSorter()
    for source, target in edges - {("context", "context")}:
        order.add(target, source)
    assert list(order.static_order())[:2] == ["simulate", "observe"] and len(edges) <= 22
    picture = (ROOT / "docs/rulegraph.svg").read_text()
    drawn_labels = dict(re.findall(r"<title>(\d+)</title>.*?>(\w+)</text>", picture, re.DOTALL))
    drawn_edges = re.findall(r"<title>(\d+)&#45;&gt;(\d+)</title>", picture)
    assert {(drawn_labels[a], drawn_labels[b]) for a, b in drawn_edges} == edges


@pytest.mark.parametrize("option", ["--dry-run", "--rulegraph", "--summary"])
def test_planning_changes_no_file(small_study, option):
    def read_files():
        paths = (path for path in moved.rglob("*") if path.is_file())
        return {
            path: (path.stat().st_mtime_ns, path.read_bytes())
            for path in paths
            if ".snakemake" not in path.parts or "gencl" in path.parts
        }

    moved = small_study.rename(small_study.with_name("moved"))
    set_params(moved, "seed=2")
    (moved / "reports/tiny/agents/007.yaml").write_text("edited")
    before = read_files()
    assert "joint" in run_command("snakemake", option, cwd=moved).stdout
    assert read_files() == before


def test_agent_file_target_builds_the_agents_and_nothing_later(small_study):
    agent = small_study / "reports/tiny/agents/007.yaml"
    expected = agent.read_bytes()
    agent.unlink()
    assert run_snakemake(small_study, "reports/tiny/agents/007.yaml") == {"agents"}
    assert agent.read_bytes() == expected and not list_stale_jobs(small_study)
    unknown = "reports/tiny/agents/nobody.yaml"
    result = run_command("snakemake", unknown, "--cores", "1", cwd=small_study, check=False)
    assert result.returncode and f"gencl: {unknown}: the study has no driver" in result.stdout


def test_snakemake_report_holds_the_results(small_study):
    run_command("snakemake", "--report", "report.zip", cwd=small_study)
    with zipfile.ZipFile(small_study / "report.zip") as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert names >= {"index.html", "metrics.json", "fitness.csv", "population.yaml", "007.yaml"}
