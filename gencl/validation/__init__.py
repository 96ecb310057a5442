"""Evaluation of trained agents, and the baselines that they are compared with."""
