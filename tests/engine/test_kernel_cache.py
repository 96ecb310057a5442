"""A damaged kernel cache is recompiled."""

import pytest

from gencl.engine.compilation import compile_kernel

CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "machine code": lambda content: content.replace(b"\x7fELF", b"\x7fFLE"),
    "file name": lambda content: content.replace(b".1.nbc", b"/1.nbc"),
}


def increment(value):
    return value + 1


@pytest.mark.parametrize(
    ("suffix", "corruption"),
    [
        *((suffix, name) for suffix in ("nbi", "nbc") for name in ("empty", "truncated", "zeroed")),
        ("nbc", "machine code"),
        ("nbi", "file name"),
    ],
)
def test_corrupt_cache_file_is_recompiled_and_replaced(tmp_path, monkeypatch, suffix, corruption):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compile_kernel(increment)(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))

    recompiled, cached = compile_kernel(increment), compile_kernel(increment)
    assert recompiled(1) == 2 and not recompiled.stats.cache_hits
    assert cached(1) == 2 and cached.stats.cache_hits
