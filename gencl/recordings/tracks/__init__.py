"""Conversion of vehicle tracks, stop lines and signal states to the recording table."""
