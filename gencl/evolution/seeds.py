"""Random seeds that depend on the identity of a computation, not on the execution order."""

import hashlib


def derive_seed(*parts: object) -> int:
    """Return a 56-bit seed that is independent for each distinct `repr` of `parts`."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])
