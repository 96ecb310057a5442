# Learned by gencl 0.2.0 from a simulated driver of `city`, without its Pareto front.
format: 2
driver: sim_c
training:
  study: city
  simulated: true
  seed: 1
  episodes: 131
  minutes: 46.0
  fitness: 1.18078
  envelope:
    ranges:
      speed_kmh:
      - 0.0
      - 56.0
      light_distance_m:
      - -30.0
      - 100.0
      turn_distance_m:
      - -30.0
      - 100.0
      lead_gap_m:
      - 3.0
      - 47.0
      stop_distance_m:
      - -30.0
      - 100.0
    cruise_kmh: 44.0
    limit_kmh: 50.0
    stop_speed_kmh: 0.0
    turn_speed_kmh: 19.0
    usual: {}
    launch_ms2: 2.0
    hardest_ms2: 4.5
    queue_gap_m: 4.5
    runs_red: false
  notes: []
  passed: 2f108f11acdd8191
transitions: competing
response_s: 0.265
usual_limit_kmh: 50.0
chance:
  gap: 0.123
  gap_lasts_s: 5.0
  speed: 0.04
  speed_lasts_s: 40.0
  yellow: 0.1
contexts:
  urban_driving:
    do: max(-1.5, min(1.46, 0.0814 * (45.1 - speed)))
  traffic_light:
    parent: urban_driving
    when: light_ahead
  red_light:
    parent: traffic_light
    when: delay((red or yellow or red_yellow) and braking_at_yellow < 4.49, 0.44)
    do: min(1.78, 0.00177 * (speed ** 2 - 379)) + 2.2 * reach(0, light_distance)
  moving_up:
    parent: red_light
    when: speed < 12 and light_distance > 15
    do: 0.15 * (10 - speed)
    learned: false
  green_light:
    parent: traffic_light
    when: green
    do: 0.01 * light_distance + 4.19 - 0.118 * speed
  intersection_turning:
    parent: urban_driving
    when: turn_ahead and turn_distance > -10.7
    do: 0.112 * abs(turn_distance - 3.12) + 4.03 - 0.271 * speed
  following:
    parent: urban_driving
    when: delay(lead_ahead, 0.209)
    do: 0.0732 * gap - 0.0467 * speed - 0.12 * closing_speed - 0.332
  stopping_at_sign:
    parent: urban_driving
    when: stop_ahead and time_stood < 2.68
    do: 5.53 * sqrt(stop_distance - 2.45) - speed - 1.18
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
car:
  acceleration: max(-9.2, min(3.4, min(command, 5.567 / (1 + 0.00981 * speed_kmh) - (0.19 + speed_kmh * (0.00369 + 5.71e-05 * speed_kmh)))))
