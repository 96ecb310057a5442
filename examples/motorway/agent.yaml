# The hand-written driver of the simulated motorway. A test recovers its lane-change rules.
format: 3
driver: planted
transitions: competing
contexts:
  urban_driving:
    do: max(-1.5, min(1.5, 0.1 * (120 - speed)))
  following:
    parent: urban_driving
    when: lead_ahead
    do: 0.1 * (gap - 4 - 0.35 * speed) - 0.15 * closing_speed
usual_limit_kmh: 120
decisions:
  # Overtake a slow lead, and return when the right lane costs no speed. Both prefer a large gap.
  changing_left: -20 + 0.25 * left_speed_gain + 4 * min(left_log_gap, 4)
  changing_right: -18 - 0.4 * right_lead_speed_loss + 4 * min(right_log_gap, 4)
car:
  acceleration: max(-8, min(2.5, command))
