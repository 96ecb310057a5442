"""Serialization of the stages' outputs and of their checkpoints."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from gencl.files import hash_json, write_files, write_text
from gencl.observer.episodes import Episodes
from gencl.recordings.table_file import read_table, write_table
from gencl.training.results import Baselines, FitKey, FittedCar, RunRecord, TrainingResult

RESULT_ADAPTER: TypeAdapter[Any] = TypeAdapter(TrainingResult | FittedCar | Baselines | RunRecord)
FORMAT_2_KEYS = {
    "own": "per_driver",
    "strongest": "max_acceleration_ms2",
    "hardest": "max_deceleration_ms2",
}
_get_adapter: Any = cache(TypeAdapter)


def read_output(format: str, path: Path) -> Any:
    match format:
        case "episodes":
            return Episodes.read(path)
        case "table" if path.suffix == ".parquet":
            return pl.read_parquet(path, glob=False)
        case "table":
            return read_table(path)
        case "text":
            return path.read_text("utf-8")
        case "files":
            return {file.name: file.read_text("utf-8") for file in path.glob("[!.]*")}
    content = json.loads(path.read_bytes())
    if format == "json":
        return content
    return {
        FitKey(result.pop("driver"), result.pop("fold")): RESULT_ADAPTER.validate_python(
            _migrate_keys(result)
        )
        for result in content["results"]
    }


def _migrate_keys(result: dict[str, Any]) -> dict[str, Any]:
    return {
        FORMAT_2_KEYS.get(key, key): _migrate_keys(value) if key == "car" else value
        for key, value in result.items()
    }


def write_output(format: str, path: Path, value: Any, provenance: Mapping[str, Any]) -> None:
    match format:
        case "episodes":
            value.write(path, provenance)
        case "table":
            write_table(value, path)
        case "files":
            write_files(path, value)
        case "json":
            write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")
        case "fits":
            # Curves are most of a result's bytes, and only those of final fits are reported.
            results = [
                key._asdict() | serialize_result(fit) | ({} if key.fold is None else {"curves": {}})
                for key, fit in value.items()
            ]
            write_text(path, json.dumps({"results": results}))
        case _:
            write_text(path, value)


def serialize_result(result: Any) -> dict[str, Any]:
    return _get_adapter(type(result)).dump_python(result, mode="json", warnings=False)


def compute_with_checkpoint(directory: Path, key: object, compute: Callable[[], Any]) -> Any:
    """Return the result that is saved in `directory` under `key`, or compute and save it."""
    path = directory / f"{hash_json(key)}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):  # missing or corrupt
        checkpoint = json.loads(path.read_bytes())
        if checkpoint["hash"] == hash_json(checkpoint["result"]):
            return RESULT_ADAPTER.validate_python(checkpoint["result"])
    result = serialize_result(compute())
    write_text(path, json.dumps({"hash": hash_json(result), "result": result}))
    return RESULT_ADAPTER.validate_python(result)
