# A baseline agent whose rules encode general driving knowledge and were not fitted to any data.
# It corresponds to the knowledge engineer's agents of section 6.5.
format: 1
driver: common sense
transitions: competing
contexts:
  urban_driving:
    do: max(-1.5, min(1.5, 0.15 * (50 - speed)))
  traffic_light:
    parent: urban_driving
    # Stop, unless the onset of yellow would have required hard braking.
    when: light_ahead and not green and (braking_at_yellow < 3.5 or red and needed_braking < 6)
    do: min(0.8, 0.3 * (light_distance - 4)) + 1.5 * reach(0, light_distance - 2)
  intersection_turning:
    parent: urban_driving
    when: turn_ahead
    do: 0.25 * (18 + 0.45 * abs(turn_distance) - speed)
  following:
    parent: urban_driving
    when: lead_ahead
    # The target is a standstill gap of 3 m plus a time gap of about 1 s.
    do: min(1.5, 0.25 * (gap - 3 - 0.3 * speed)) + 1.5 * reach(lead_speed, gap - 2)
car:
  acceleration: max(-8, min(2.5, command))
