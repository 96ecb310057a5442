"""Runs the observer on a recording table in memory."""

from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.recordings.read import read_frame
from gencl.recordings.settings import ReadingSettings


def observe_frame(table):
    return extract_episodes(read_frame(table, ReadingSettings()), ObserverSettings())
