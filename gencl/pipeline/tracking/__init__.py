"""Logging to MLflow, and erasing what was logged. Importing this package imports MLflow."""

import os

from gencl.pipeline.store import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)  # MLflow reads these when it is imported

from gencl.pipeline.tracking.erasure import erase_study_runs
from gencl.pipeline.tracking.runs import log_runs

__all__ = ["erase_study_runs", "log_runs"]
