"""The inputs that only an agent with lane-change rules reads."""

SIDES = {"left": 1, "right": -1}  # Lanes rise to the left.
# Each neighbour's lane, relative to the car's.
NEIGHBOUR_LANE_OFFSETS = {
    f"{prefix}{role}": offset
    for prefix, offset in {"": 0, "left_": 1, "right_": -1}.items()
    for role in ("lead", "follower")
}
NEIGHBOUR_RANGE_M = 200
LANE_FLAGS = ("has_left_lane", "has_right_lane")
# The lead in the car's own lane is among the standard inputs.
NEIGHBOUR_INPUTS = tuple(
    f"{name}_{quantity}"
    for name in list(NEIGHBOUR_LANE_OFFSETS)[1:]
    for quantity in ("gap_m", "speed_kmh")
)
LANE_INPUTS = (*LANE_FLAGS, *NEIGHBOUR_INPUTS)
DECISION_LEAD_S = 2  # A driver decides this long before the car crosses the lane line.
MANOEUVRE_S = 4  # After a decision, there is no other for this long.
MIN_TRUCK_LENGTH_M = 6.5
