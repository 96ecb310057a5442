"""One rule for each stage of the registry in gencl/pipeline/stages.py.

A rule lists the outputs of its direct predecessors as inputs. The registry also lists the earlier
outputs that a stage reads, such as the episodes.

File times cannot tell whether a result is current after `dvc checkout` or a copy, so every input is
`ancient`. Each job instead writes a manifest with the hashes of its configuration, code, inputs and
outputs. A job whose manifest does not match gets the output of the rule `stale` as its `trigger`.

`runtime` is in minutes. On a cluster, a job that exceeds it is resubmitted with twice as much, and
resumes from its checkpoints.
"""

from gencl.pipeline.studies import TRIGGER, scale_by_attempt


wildcard_constraints:
    study=r"[\w-]+",
    part=r"\w+",


rule stale:
    """Run whenever it is requested, so that every job with its output as an input runs too."""
    output:
        touch(TRIGGER),
    localrule: True


include: "rules/prepare.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
