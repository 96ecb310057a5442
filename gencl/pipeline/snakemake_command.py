"""Snakemake's command line, which in a new study directory first starts the jobs' fork server.

The server then loads its libraries while Snakemake loads its own and plans the jobs.
"""

from pathlib import Path

from gencl.code_hash import hash_modules
from gencl.pipeline.job import STORAGE_MODULE
from gencl.pipeline.processes import start_fork_server
from gencl.pipeline.stages import STAGES

if __name__ == "__main__":
    if not Path("work").exists():
        # Each file is hashed once, before it loads, so that a later edit makes jobs stale.
        hash_modules(*(stage.module for stage in STAGES.values()), STORAGE_MODULE)
        start_fork_server()
    from snakemake.cli import main

    main()
