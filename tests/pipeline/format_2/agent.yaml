format: 2
driver: everyone
training:
  study: junction
  simulated: true
  seed: 1
  episodes: 39
  minutes: 9.22
  fitness: 0.43403
  envelope:
    ranges:
      speed_kmh:
      - 0.0
      - 54.0
      light_distance_m:
      - -30.0
      - 100.0
      lead_gap_m:
      - 2.0
      - 100.0
    cruise_kmh: 46.0
    usual: {}
    launch_ms2: 2.0
    hardest_ms2: 3.6
    queue_gap_m: 2.2
    runs_red: false
  notes: []
  passed: 5fb3dc2257c4661d
transitions: competing
usual_limit_kmh: 47.0
chance:
  gap: 0.0627
  gap_lasts_s: 5.0
  speed: 0.04
  speed_lasts_s: 40.0
  yellow: 0.1
contexts:
  urban_driving:
    do: max(-1.5, min(1.58, 0.0935 * (47 - speed)))
  traffic_light:
    parent: urban_driving
    when: light_ahead
  red_light:
    parent: traffic_light
    when: delay((red or yellow or red_yellow) and braking_at_yellow < 3.64, 0.2)
    do: 0.891 * sqrt(light_distance - 7.71) - 0.18 * speed - 0.553
  green_light:
    parent: traffic_light
    when: green
    do: 0.1 * (55 - speed)
  following:
    parent: urban_driving
    when: lead_ahead
    do: min(4.28, 0.3 * gap - 0.0902 * speed - 0.879) + reach(lead_speed, gap) - 0.156 * closing_speed
  stopping_in_time:
    parent: urban_driving
    when: (light == 2 or light == 1 and light_distance_m > 100) and light_distance_m > -1 and reach(0, light_distance_m) > -7.5 and (braking_at_yellow == 0 or light_age + time_to_line > 1 or speed < 10)
    do: min(8 + 3 * reach(0, light_distance_m - 0.2), 4 * light_distance_m - speed - 1.2)
    learned: false
  keeping_clear:
    parent: urban_driving
    when: lead_gap_m < 1000
    do: min(9 + 3 * reach(lead_speed_kmh, lead_gap_m - 0.7 - 0.05 * speed), 4 * lead_gap_m - 1.2 * closing_speed - 3)
    learned: false
  intersection_turning:
    parent: urban_driving
    when: turn_ahead
    do: 1.5 + 2 * reach(22, max(8, turn_distance)) - 0.1 * min(15, speed)
    learned: false
  stopping_at_sign:
    parent: urban_driving
    when: stop_ahead and time_stood < 1.05
    do: min(1.5, 0.25 * (stop_distance - 3)) + 1.6 * reach(0, stop_distance - 1)
    learned: false
car:
  acceleration: max(-9, min(2, command))
