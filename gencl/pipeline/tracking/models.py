"""Logs an agent as an MLflow model from code, without a pickle.

`mlflow.pyfunc.log_model` would record this machine's user name and paths, and takes many times as
long, so the model's files are written here.
"""

import platform
import tempfile
from pathlib import Path

import mlflow
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, RunInfo
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import INPUTS
from gencl.driving.signals import get_custom_name
from gencl.exports.python import generate_python_source
from gencl.files import write_files
from gencl.recordings.layout import DRIVE_KEY
from gencl.settings import parse_yaml

MODEL_NAME = "agent"
MODEL_CODE = Path(__file__).with_name("agent_model.py")
REQUIREMENTS = [f"mlflow=={mlflow.__version__}"]
ENVIRONMENT_FILES = {
    "requirements.txt": "\n".join(REQUIREMENTS),
    "python_env.yaml": yaml.safe_dump(
        {"python": platform.python_version(), "dependencies": ["-r requirements.txt"]}
    ),
    "conda.yaml": yaml.safe_dump(
        {
            "channels": ["conda-forge"],
            "dependencies": [f"python={platform.python_version()}", "pip", {"pip": REQUIREMENTS}],
        }
    ),
}


def log_agent_model(client: MlflowClient, run: RunInfo, agent_yaml: str) -> None:
    """Log the agent file `agent_yaml` as an output of `run`."""
    agent_file = AgentFile.model_validate(parse_yaml(agent_yaml, MODEL_NAME))
    logged = client.create_logged_model(run.experiment_id, MODEL_NAME, run.run_id)
    model = Model(
        run_id=run.run_id, model_id=logged.model_id, signature=_build_signature(agent_file)
    )
    mlflow.pyfunc.add_to_model(
        model,
        loader_module="mlflow.pyfunc.loaders.code_model",
        model_code_path=MODEL_CODE.name,
        conda_env="conda.yaml",
        python_env="python_env.yaml",
        artifacts={"driver": {"path": "driver.py"}, "agent": {"path": "agent.yaml"}},
    )
    files = ENVIRONMENT_FILES | {
        "MLmodel": model.to_yaml(),
        MODEL_CODE.name: MODEL_CODE.read_text("utf-8"),
        "driver.py": generate_python_source(agent_file),
        "agent.yaml": agent_yaml,
    }
    with tempfile.TemporaryDirectory() as directory:
        write_files(Path(directory), files)
        client.log_model_artifacts(logged.model_id, directory)
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.run_id, [LoggedModelOutput(logged.model_id, step=0)])


def _build_signature(agent_file: AgentFile) -> ModelSignature:
    """The inputs have no type, because MLflow would reject integers in a column of doubles."""
    names = [*DRIVE_KEY, "time_s", *INPUTS, *map(get_custom_name, agent_file.own_inputs)]
    inputs = [ColSpec(AnyType(), name, required=name == "speed_kmh") for name in names]
    return ModelSignature(Schema([*inputs]), Schema([ColSpec("double")]))
