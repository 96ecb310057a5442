format: 2
spread:
  traits: [speed, gap, reaction, launch, yellow]
  mean: [0.02879, -0.01065, -0.08981, 0.05467, -7.0e-05]
  covariance: [[0.0029432, 0.0002088, 0.0021515, -0.0008664, -0.0009143], [0.0002088, 0.0011275,
      -2.83e-05, -0.0004865, -0.0001655], [0.0021515, -2.83e-05, 0.0680604, 0.0017269, -0.0025039],
    [-0.0008664, -0.0004865, 0.0017269, 0.0106344, 0.0016782], [-0.0009143, -0.0001655, -0.0025039,
      0.0016782, 0.0206372]]
agent:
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
        speed_kmh: [0.0, 54.0]
        light_distance_m: [-30.0, 100.0]
        lead_gap_m: [2.0, 100.0]
      cruise_kmh: 46.0
      usual: {}
      launch_ms2: 2.0
      hardest_ms2: 3.6
      queue_gap_m: 2.2
      runs_red: false
    notes: []
  transitions: competing
  own_inputs: []
  signals:
    speed: speed_kmh
    light_ahead: light < 4 and light_distance_m < 150 and light_distance_m > -4
    light_distance: light_distance_m if light_ahead else 150
    light_seen: light if light_ahead else -1
    green: light_seen == 0
    yellow: light_seen == 1
    red: light_seen == 2
    red_yellow: light_seen == 3
    same_light: light_distance < distance_before + 5
    unchanged: same_light and light_seen == light_before
    light_before: light_seen
    distance_before: light_distance
    light_age: min(light_age + 0.1, 10) if unchanged else 0
    needed_braking: 0 - reach(0, light_distance)
    braking_at_yellow: needed_braking if yellow and not unchanged else braking_at_yellow if
      (yellow or red) and same_light else 0
    time_to_line: 3.6 * light_distance / max(speed, 1)
    lead_ahead: lead_gap_m < 100
    gap: min(lead_gap_m, 100)
    lead_speed: lead_speed_kmh if lead_ahead and lead_speed_kmh < 1000 else speed
    closing_speed: speed - lead_speed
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
      when: (light == 2 or light == 1 and light_distance_m > 100) and light_distance_m > -1
        and reach(0, light_distance_m) > -7.5 and (braking_at_yellow == 0 or light_age + time_to_line
        > 1 or speed < 10)
      do: min(8 + 3 * reach(0, light_distance_m - 0.2), 4 * light_distance_m - speed - 1.2)
      learned: false
    keeping_clear:
      parent: urban_driving
      when: lead_gap_m < 1000
      do: min(9 + 3 * reach(lead_speed_kmh, lead_gap_m - 0.7 - 0.05 * speed), 4 * lead_gap_m
        - 1.2 * closing_speed - 3)
      learned: false
  car:
    acceleration: max(-9, min(2, command))
