"""The modules that the fork server preloads.

Threads do not survive a fork, so nothing here may start one that a job needs. polars starts its
thread pool at the first query, which must therefore not run here. Importing it starts only threads
that release memory and delete spill files.
"""

# ruff: noqa: E402

import gc
import os
import signal
from contextlib import suppress
from random import Random

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # threads within a matrix product would reorder its sums
signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C could be lost while modules load
gc.set_threshold(100_000)  # frequent collections slow down imports, here and in the jobs

import numpy as np

import gencl.pipeline.execution
import gencl.pipeline.processes
import gencl.training.stages  # noqa: F401
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.evolution.optimization.optimizer import ParameterOptimizer
from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.search.sensitivity import SensitivityAnalyzer
from gencl.evolution.search.sites import list_sites
from gencl.evolution.task import Task
from gencl.rules.policy import Policy


def load_kernels() -> None:
    """On a new machine, this compiles the engine and the optimizer once for all jobs."""
    batch = EpisodeBatch([RolloutInput({"x": np.zeros(10)})])
    task = Task(Environment.from_text(batch, {}, {"error": "rule"}, ["rule"]), {})
    policy = Policy({"rule": Parameter.from_values(np.ones(1))})
    task.compute_loss(policy)
    optimizer = ParameterOptimizer(task, policy, ["rule"])
    trees = optimizer.fit_trees(optimizer.initial_trees).trees
    sites = list_sites(trees[0], task.domain)
    SensitivityAnalyzer(optimizer.objective, []).analyze_trees(trees, sites, Random(0))


signal.signal(signal.SIGINT, signal.SIG_DFL)  # importing polars installs a handler
with suppress(OSError):  # a job will hit the same error, and report it
    load_kernels()
gc.freeze()  # or each job's first collection would copy every page
