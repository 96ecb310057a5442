"""The values of the agents' custom signals, which SUMO does not provide."""

from collections.abc import Callable, Mapping, Sequence

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import is_custom_input
from gencl.driving.signals import get_custom_name
from gencl.errors import InputError

# A custom signal is a constant or a function of the vehicle ID. None means that it is absent.
SignalFunction = Callable[[str], float | None]
Signal = float | None | SignalFunction


def resolve_custom_signals(
    files: Sequence[AgentFile], input_names: Sequence[str], signals: Mapping[str, Signal]
) -> list[SignalFunction]:
    """Return a function of the vehicle ID for each custom input in `input_names`, in order."""
    required_names = list(map(get_custom_name, filter(is_custom_input, input_names)))
    missing_names = set(required_names) - set(signals)
    if missing_names:
        name = min(missing_names)
        raise InputError(
            f"The agents read the custom signal {name}, which SUMO does not provide. Pass a value, "
            f"as in --signal {name}=0, or with Bridge(signals=...)."
        )
    declared_names = {get_custom_name(name) for file in files for name in file.own_inputs}
    unknown_names = set(signals) - declared_names
    if unknown_names:
        raise InputError(
            f"--signal: no agent has a signal {min(unknown_names)}. Correct the name, or remove it."
        )
    return [_to_function(signals[name]) for name in required_names]


def _to_function(signal: Signal) -> SignalFunction:
    return signal if callable(signal) else lambda _: signal
