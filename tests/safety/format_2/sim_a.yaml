# Learned by gencl 0.2.0 from a simulated driver of `city`, without its Pareto front.
format: 2
driver: sim_a
training:
  study: city
  simulated: true
  seed: 1
  episodes: 180
  minutes: 46.0
  fitness: 1.53374
  envelope:
    ranges:
      speed_kmh:
      - 0.0
      - 68.0
      light_distance_m:
      - -30.0
      - 100.0
      turn_distance_m:
      - -30.0
      - 100.0
      lead_gap_m:
      - 1.0
      - 47.0
      stop_distance_m:
      - -30.0
      - 100.0
    cruise_kmh: 55.0
    limit_kmh: 50.0
    stop_speed_kmh: 6.8
    turn_speed_kmh: 30.0
    usual: {}
    launch_ms2: 3.1
    hardest_ms2: 4.2
    queue_gap_m: 1.3
    runs_red: false
  notes: []
  passed: e6e8e9ad5e69288d
transitions: competing
usual_limit_kmh: 50.0
chance:
  gap: 0.115
  gap_lasts_s: 5.0
  speed: 0.028
  speed_lasts_s: 40.0
  yellow: 0.07
signals:
  speed: speed_kmh
  light_ahead: light < 4 and light_distance_m < 150 and light_distance_m > -4
  light_distance: light_distance_m if light_ahead else 150
  light_seen: light if light_ahead else -1
  yellow: light_seen == 1
  red: light_seen == 2
  same_light: light_distance < distance_before + 5
  unchanged: same_light and light_seen == light_before
  light_before: light_seen
  distance_before: light_distance
  light_age: min(light_age + 0.1, 10) if unchanged else 0
  needed_braking: 0 - reach(0, light_distance)
  braking_at_yellow: needed_braking if yellow and not unchanged else braking_at_yellow if (yellow or red) and same_light else 0
  time_to_line: 3.6 * light_distance / max(speed, 1)
  turn_ahead: turn_distance_m < 100 and turn_distance_m > -30
  turn_distance: turn_distance_m if turn_ahead else 100
  lead_ahead: lead_gap_m < 100
  gap: min(lead_gap_m, 100)
  lead_speed: lead_speed_kmh if lead_ahead and lead_speed_kmh < 1000 else speed
  closing_speed: speed - lead_speed
  stop_ahead: stop_distance_m < 150 and stop_distance_m > -4
  stop_distance: min(150, max(-4, stop_distance_m))
  time_stood: 0 if stop_distance_m > last_stop_m + 5 else time_stood + (0.1 if stop_distance_m < 7 and speed < 1 else 0)
  last_stop_m: stop_distance_m
contexts:
  urban_driving:
    do: max(-1.5, min(2.53, 0.141 * (55.8 - speed)))
  traffic_light:
    parent: urban_driving
    when: light_ahead
  red_light:
    parent: traffic_light
    when: delay((red or yellow) and braking_at_yellow < 3.06 and light_distance < 62.1, 0.944)
    do: 1.13 * reach(0, light_distance)
  moving_up:
    parent: red_light
    when: speed < 12 and light_distance > 15
    do: 0.15 * (10 - speed)
    learned: false
  intersection_turning:
    parent: urban_driving
    when: turn_ahead
    do: 0.262 * abs(turn_distance - 4.79) + 9.6 - 0.409 * speed
  following:
    parent: urban_driving
    when: delay(lead_ahead, 0.6)
    do: delay(0.0888 * gap - 0.0229 * speed - 0.147 * closing_speed - 0.187, 0.3)
  stopping_at_sign:
    parent: urban_driving
    when: stop_ahead and time_stood < 0.181
    do: 3.5 * sqrt(stop_distance - 2.45) - 0.416 * speed - 2.24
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
