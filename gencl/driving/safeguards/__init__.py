"""Safeguards: default rules that bound an agent's acceleration, and drive beyond its recordings.

They are statements of the agent's program. They use m and m/s, and read the raw inputs, which have
no perception noise, delay or range limit.
"""
