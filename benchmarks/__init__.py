"""Speed and accuracy benchmarks. They are run manually, not by the test suite."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in every job of the workflow
