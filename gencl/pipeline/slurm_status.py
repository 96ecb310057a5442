"""Snakemake's status command for Slurm. Given a job ID, it prints running, success or failed.

Without it, Snakemake would wait for ever for a job that Slurm killed.
"""

import subprocess
import sys

FAILED_STATES = {
    "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
    "TIMEOUT",
}  # fmt: skip


def get_job_status(submission: str) -> str:
    """`submission` is the output of `sbatch --parsable`: ID, or ID;CLUSTER."""
    job_id, _, cluster = submission.partition(";")
    options = f"--noheader --jobs={job_id}" + (f" --clusters={cluster}" if cluster else "")
    # The controller keeps a finished job for MinJobAge, 300 s by default, even without accounting.
    queue = _run_query(f"squeue {options} --states=all --format=%T")
    if queue.returncode and "Invalid job id" not in queue.stderr:
        print(queue.stderr, end="", file=sys.stderr)
        return "running"  # the controller is unreachable, so the next check decides
    output = queue.stdout or _run_query(f"sacct {options} -X --parsable2 --format=State").stdout
    words = set(output.split())
    if "COMPLETED" in words:
        return "success"
    return "failed" if not words or words & FAILED_STATES else "running"


def _run_query(command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command.split(), capture_output=True, text=True)
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, "", f"{command}: command not found\n")


if __name__ == "__main__":
    print(get_job_status(sys.argv[1]))
