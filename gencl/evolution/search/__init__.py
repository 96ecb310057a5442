"""The default algorithm: a Pareto search over tree structures whose parameters are optimized."""
