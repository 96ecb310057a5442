"""The `city` study: simulated drivers, whose logs substitute for those of a driving simulator."""
