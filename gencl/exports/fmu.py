"""Export an agent as an FMI 2.0 co-simulation unit: its C export, wrapped and compiled locally."""

import io
import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import ABSENT, FORMAT_1_INPUTS, INPUTS, is_distance
from gencl.driving.lanes.inputs import LANE_FLAGS, LANE_INPUTS
from gencl.driving.lights import LIGHTS
from gencl.driving.motion import MAX_LEAD_DECELERATION_MS2, TIME_STEP_RANGE_S, TIME_TOLERANCE_S
from gencl.driving.outputs import DECISION_OUTPUTS
from gencl.driving.signals import get_custom_name
from gencl.errors import InputError, escape_control_characters
from gencl.exports.c import generate_c_sources
from gencl.exports.source import TEMPLATES
from gencl.files import write_files
from gencl.rules.primitives import STEP_S

# The shared library's path in the archive, by `sys.platform`.
LIBRARY_PATHS = {"darwin": "binaries/darwin64/{}.dylib", "win32": "binaries/win64/{}.dll"}
DEFAULT_LIBRARY_PATH = "binaries/linux64/{}.so"
FIRST_INTEGER_OUTPUT = 2  # The value references of `light` and `seed` precede it.
MAX_PREDICTION_S = 3600  # Bounds the cost of a step. The speed is constant for the rest of it.


class OutputVariable(NamedTuple):
    name: str
    is_event: bool  # An event is an Integer, and a rate is a Real.
    reference: int
    description: str


def build_fmu(file: AgentFile) -> bytes:
    """Return the FMU archive of the agent in `file`, with a binary for the current platform."""
    model_id = f"gencl_{file.hash}"  # Unique, so that one program can load several agents.
    real_inputs = _map_real_inputs(file)
    # Importers store value references, so the lane inputs follow the output `acceleration_ms2`.
    real_names = list(dict.fromkeys([*real_inputs, None, *LANE_INPUTS]))
    input_references = {name: index for index, name in enumerate(real_names) if name}
    template_variables = {
        "model_id": model_id,
        "driver": escape_control_characters(file.driver),
        "is_simulated": bool(file.training and file.training.simulated),
        "input_references": input_references,
        "input_members": [*real_inputs.items(), *zip(LANE_INPUTS, LANE_INPUTS, strict=True)],
        "acceleration_reference": len(real_inputs),
        "outputs": _map_decision_outputs(input_references),
        "lane_flags": LANE_FLAGS,
        "distance_members": list(filter(is_distance, real_inputs.values())),
        "lights": LIGHTS,
        "absent": ABSENT,
        "step_s": STEP_S,
        "min_step_s": TIME_STEP_RANGE_S[0],
        "max_step_s": TIME_STEP_RANGE_S[1],
        "time_tolerance_s": TIME_TOLERANCE_S,
        "max_prediction_s": MAX_PREDICTION_S,
        "max_lead_deceleration_ms2": MAX_LEAD_DECELERATION_MS2,
    }
    wrapper = TEMPLATES.get_template("fmu.c.jinja").render(template_variables)
    source = generate_c_sources(file, model_id, is_static=True)[".c"] + wrapper
    description = TEMPLATES.get_template("fmu.xml.jinja").render(template_variables)
    library_path = LIBRARY_PATHS.get(sys.platform, DEFAULT_LIBRARY_PATH).format(model_id)
    contents = {
        "modelDescription.xml": description.encode(),
        f"sources/{model_id}.c": source.encode(),
        library_path: _compile_shared_library(source),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in contents.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _map_real_inputs(file: AgentFile) -> dict[str, str]:
    """Return the member of the C input struct for each real input but the lane inputs.

    A custom signal replaces a standard input of the same name.
    """
    members = {name: name for name in FORMAT_1_INPUTS if name != "light"}
    members |= {get_custom_name(name): name for name in file.own_inputs}
    return members | {name: name for name in INPUTS if name not in (*members, "light")}


def _map_decision_outputs(input_references: dict[str, int]) -> dict[str, OutputVariable]:
    """Return the variable of each of DECISION_OUTPUTS. A custom signal keeps its name."""
    real_references = itertools.count(len(input_references) + 1)
    integer_references = itertools.count(FIRST_INTEGER_OUTPUT)
    variables = {}
    for name, output in DECISION_OUTPUTS.items():
        is_event = output.kind == "event"
        variables[name] = OutputVariable(
            f"output_{name}" if name in input_references else name,
            is_event,
            next(integer_references if is_event else real_references),
            output.description,
        )
    return variables


def _compile_shared_library(source: str) -> bytes:
    compiler = os.environ.get("CC", "cc")
    arguments = ["-std=c99", "-O2", "-shared", "-fPIC", "unit.c", "-o", "unit.so", "-lm"]
    arguments.append("-DFMI2_FUNCTION_PREFIX=")  # Even if the system has an fmi2Functions.h.
    with tempfile.TemporaryDirectory() as build_directory:
        write_files(Path(build_directory), {"unit.c": source})
        try:
            subprocess.run([*shlex.split(compiler), *arguments], cwd=build_directory, check=True)
        except (OSError, subprocess.CalledProcessError):
            raise InputError(
                f"Cannot compile the FMU with {compiler!r}. Install a C compiler, or set the "
                "environment variable CC to one."
            ) from None
        return Path(build_directory, "unit.so").read_bytes()
