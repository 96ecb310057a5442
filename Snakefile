"""Recordings -> observer -> car model -> contexts -> sentinels -> agents -> validation -> report.

`snakemake --cores all` brings every study in params.yaml up to date; `study_NAME` does one.
"""

from gencl.pipeline.studies import WORKFLOW, Studies

STUDIES = Studies(workflow)


rule all:
    message:
        "Every study is up to date."
    input:
        [STUDIES.receipts(study) for study in STUDIES.jobs],


include: WORKFLOW / "targets.smk"
include: WORKFLOW / "stages.smk"
