"""The dissertation's genetic programming, which optimizes no parameters."""
