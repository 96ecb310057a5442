"""The observer: converts the recording table to cleaned episodes and per-context training sets."""
