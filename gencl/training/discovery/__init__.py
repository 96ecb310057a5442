"""Context discovery (4.5.2): a search for the hierarchy with the shortest description."""

from gencl.training.discovery.search import Discovery

__all__ = ["Discovery"]
