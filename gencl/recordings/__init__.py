"""Readers that convert users' files to the recording table."""
