# Learned by gencl 0.2.0 from a simulated driver of `city`, without its Pareto front.
format: 2
driver: sim_d
training:
  study: city
  simulated: true
  seed: 1
  episodes: 152
  minutes: 46.0
  fitness: 1.22406
  envelope:
    ranges:
      speed_kmh:
      - 0.0
      - 62.0
      light_distance_m:
      - -30.0
      - 100.0
      turn_distance_m:
      - -30.0
      - 100.0
      lead_gap_m:
      - 2.0
      - 47.0
      stop_distance_m:
      - -30.0
      - 100.0
    cruise_kmh: 53.0
    limit_kmh: 50.0
    stop_speed_kmh: 0.0
    turn_speed_kmh: 18.0
    usual: {}
    launch_ms2: 2.0
    hardest_ms2: 4.5
    queue_gap_m: 2.6
    runs_red: false
  notes: []
  passed: f668176a2205cfff
transitions: competing
response_s: 0.261
usual_limit_kmh: 50.0
chance:
  gap: 0.115
  gap_lasts_s: 5.0
  speed: 0.028
  speed_lasts_s: 40.0
  yellow: 0.05
contexts:
  urban_driving:
    do: max(-1.5, min(1.63, 0.0645 * (54.2 - speed)))
  traffic_light:
    parent: urban_driving
    when: light_ahead
  red_light:
    parent: traffic_light
    when: delay((red or yellow or red_yellow) and braking_at_yellow < 2.96, 0.893)
    do: min(1.78, 0.0165 * (speed ** 2 - 152)) + 2.01 * reach(0, light_distance)
  moving_up:
    parent: red_light
    when: speed < 12 and light_distance > 15
    do: 0.15 * (10 - speed)
    learned: false
  green_light:
    parent: traffic_light
    when: green
    do: 0.00413 * light_distance + 2.46 - 0.0543 * speed
  intersection_turning:
    parent: urban_driving
    when: turn_ahead and turn_distance > -8.79
    do: 0.0469 * abs(turn_distance - 13.2) + 0.519 - 0.0815 * speed
  following:
    parent: urban_driving
    when: lead_ahead
    do: 0.0502 * gap - 0.0182 * speed - 0.105 * closing_speed - 0.196
  stopping_at_sign:
    parent: urban_driving
    when: stop_ahead and time_stood < 0.482
    do: 0.803 * sqrt(stop_distance - 4.2) - 0.107 * speed - 1.51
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
