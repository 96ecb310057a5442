"""Decorators that compile and cache numba kernels."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import IndexDataCacheFile

from gencl.code_hash import hash_modules
from gencl.engine.simd import SIMD_WIDTH


class VerifiedCacheFile(IndexDataCacheFile):
    """A kernel's cache files, in which a truncated or corrupt entry is a cache miss.

    Each entry has a checksum, since corrupt machine code would load and then crash the process.
    Unpickling corrupt data can raise any exception.
    """

    def save(self, key: object, data: object) -> None:
        payload = self._dump((key, data))
        super().save(key, (hashlib.sha256(payload).digest(), payload))

    def load(self, key: object) -> object:
        with suppress(Exception):
            checksum, payload = super().load(key)
            if checksum == hashlib.sha256(payload).digest():
                saved_key, data = pickle.loads(payload)
                if saved_key == key:  # a rebuilt index may assign a file to another signature
                    return data
        return None

    def _load_index(self) -> dict[object, str]:
        with suppress(Exception):
            index = super()._load_index()
            if set(index.values()) <= {self._data_name(i + 1) for i in range(len(index))}:
                return index
        return {}


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` as a kernel that releases the GIL and is cached on disk if possible."""
    numba_config: Any = numba.config
    cache_root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gencl")
    # numba invalidates its cache when the kernel's file changes, but not when an imported function
    # or constant does. The directory name therefore includes a hash of all imported modules.
    cache_directory = Path(cache_root) / f"{hash_modules(function.__module__)[:16]}-{SIMD_WIDTH}"
    previous_directory = numba_config.CACHE_DIR
    numba_config.CACHE_DIR = str(cache_directory)
    try:
        can_cache = _try_create_writable_directory(cache_directory)
        kernel = numba.njit(cache=can_cache, nogil=True, error_model="numpy")(function)
    finally:
        numba_config.CACHE_DIR = previous_directory
    if can_cache:
        kernel._cache._cache_file.__class__ = VerifiedCacheFile  # numba has no hook for it
    return kernel


def _try_create_writable_directory(directory: Path) -> bool:
    """Create `directory` if possible, and return whether it exists and is writable."""
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return directory.is_dir() and os.access(directory, os.W_OK)


def compile_inline(function: Callable[..., Any]) -> Any:
    """Compile `function` for inlining into kernels. It cannot be called from Python.

    `function` must not allocate, because it is compiled without reference counting.
    """
    return numba.njit(
        forceinline=True,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)
