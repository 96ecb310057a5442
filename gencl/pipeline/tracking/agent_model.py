"""An agent as an MLflow model. MLflow stores this file with each model, and runs it on loading.

It must not import gencl: the artifact `driver` is the agent's self-contained Python export.
"""

import inspect
import runpy
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

DRIVE_COLUMNS = ("driver", "drive")


class AgentModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._driver_class = runpy.run_path(context.artifacts["driver"])["Driver"]

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> Any:
        """Return the acceleration in m/s² for each row. A drive's rows are consecutive steps."""
        frame = model_input.reset_index(drop=True)
        keys = [name for name in DRIVE_COLUMNS if name in frame] or np.zeros(len(frame))
        accelerations_ms2 = np.zeros(len(frame))
        for _, drive in frame.groupby(keys, dropna=False, observed=True):
            accelerations_ms2[drive.index] = self._replay_drive(drive)
        return accelerations_ms2

    def _replay_drive(self, drive: pd.DataFrame) -> list[float]:
        driver = self._driver_class()
        inputs = drive.filter(list(inspect.signature(driver.step).parameters))
        if "time_s" in drive:  # a step lasts until the next row; the last repeats the one before
            inputs = inputs.assign(dt=drive["time_s"].diff().shift(-1).ffill())
        return [
            driver.step(**{name: value for name, value in row.items() if pd.notna(value)})
            for row in inputs.to_dict("records")
        ]


set_model(AgentModel())
