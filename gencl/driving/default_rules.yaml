# The rules from which training starts, with one section per situation. An agent keeps the one for
# the road if its recordings have no free driving.
# build_default_rules in default_rules.py fills the placeholders from the driver's envelope.

road:
  urban_driving:
    do: max(-1.5, min({launch_ms2}, 0.1 * ({cruise_kmh} - speed)))

light:
  traffic_light:
    when: light_ahead
  red_light:
    parent: traffic_light
    when: delay((red or yellow or red_yellow) and braking_at_yellow < {max_yellow_braking_ms2}, 0.5)
    do: min(1.5, 0.25 * (light_distance - 3)) + 1.6 * reach(0, light_distance - 1)

turn:
  intersection_turning:
    when: turn_ahead
    do: 1.5 + 2 * reach({turn_speed_kmh}, max(8, turn_distance)) - 0.1 * min(15, speed)

lead:
  following:
    when: lead_ahead
    do: min(1.5, 0.12 * (gap - 3 - 0.33 * speed)) - 0.08 * closing_speed + reach(lead_speed, gap)

stop:
  stopping_at_sign:
    when: stop_ahead and time_stood < 1.05
    do: min(1.5, 0.25 * (stop_distance - 3)) + 1.6 * reach(0, stop_distance - 1)
