"""Learns how a person drives by watching them. The API loads when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gencl.errors import InputError

if TYPE_CHECKING:
    from gencl.api import (
        compare_conditions,
        estimate_traits,
        evaluate,
        export,
        learn,
        load,
        read,
        review_drive,
        sample,
        simulate,
    )
    from gencl.online import OnlineLearner
    from gencl.traffic.driver import Driver

__all__ = [
    "Driver",
    "InputError",
    "OnlineLearner",
    "compare_conditions",
    "estimate_traits",
    "evaluate",
    "export",
    "learn",
    "load",
    "read",
    "review_drive",
    "sample",
    "simulate",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = {"Driver": "gencl.traffic.driver", "OnlineLearner": "gencl.online"}
        return getattr(import_module(modules.get(name, "gencl.api")), name)
    raise AttributeError(f"module 'gencl' has no attribute {name!r}")
