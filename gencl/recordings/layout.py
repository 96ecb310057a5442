"""The columns of the recording table, and its supported sample rates."""

from gencl.driving.inputs import RECORDED_INPUTS
from gencl.driving.lanes.inputs import LANE_INPUTS

MIN_RATE_HZ = 0.2
MAX_RATE_HZ = 1000
VALUE_COLUMNS = ("speed_kmh", "pedal", *list(RECORDED_INPUTS)[1:])
DRIVE_KEY = ("driver", "drive")
COLUMNS = (*DRIVE_KEY, "time_s", *VALUE_COLUMNS)
# Unlike COLUMNS, the table has one of these only if it has a value.
LANE_COLUMNS = ("lane", *LANE_INPUTS, "length_m")
