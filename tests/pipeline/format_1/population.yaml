format: 1
spread:
  constants: [{rule: urban_driving, number: 0}, {rule: following, number: 0}, {rule: red_light,
      number: 3}, {rule: green_light, number: 0}]
  mean: [0.1805, 0.08264, 0.00149, -0.04988]
  covariance: [[0.0371041, -0.0054508, -0.0033254, 0.0003356], [-0.0054508, 0.029003, -0.0027167,
      0.0004763], [-0.0033254, -0.0027167, 0.016858, -0.0001484], [0.0003356, 0.0004763, -0.0001484,
      0.0317279]]
agent:
  format: 1
  driver: everyone
  training:
    study: junction
    simulated: true
    seed: 1
    episodes: 39
    minutes: 9.22
    fitness: 0.6661
    envelope:
      ranges:
        speed_kmh: [0.0, 54.0]
        light_distance_m: [-30.0, 100.0]
        lead_gap_m: [2.0, 100.0]
      cruise_kmh: 46.0
      usual: {}
      runs_red: false
    notes: []
  transitions: competing
  own_inputs: []
  signals:
    speed: speed_kmh
    light_ahead: light < 4 and light_distance_m < 100 and light_distance_m > -4
    light_distance: light_distance_m if light_ahead else 100
    light_seen: light if light_ahead else -1
    green: light_seen == 0
    yellow: light_seen == 1
    red: light_seen == 2
    same_light: light_distance < distance_before + 5
    unchanged: same_light and light_seen == light_before
    light_before: light_seen
    distance_before: light_distance
    needed_braking: 0 - reach(0, light_distance)
    braking_at_yellow: needed_braking if yellow and not unchanged else braking_at_yellow if
      (yellow or red) and same_light else 0
    lead_ahead: lead_gap_m < 100
    gap: min(lead_gap_m, 100)
    lead_speed: lead_speed_kmh if lead_ahead and lead_speed_kmh < 1000 else speed
  contexts:
    urban_driving:
      do: 0.0636 * (48.4 - speed)
    traffic_light:
      parent: urban_driving
      when: light_ahead
      do: red_light if not green and braking_at_yellow < 3 else green_light
    red_light:
      parent: traffic_light
      do: min(0.724, 0.198 * (light_distance - 3.89)) + 1.4 * reach(0, light_distance - 2.03)
    green_light:
      parent: traffic_light
      do: '2.21'
    following:
      parent: urban_driving
      when: gap < 39.4
      do: 0.202 * (gap - 3.08 - 0.299 * speed) + 1.63 * reach(lead_speed, gap - 1.15)
  car:
    acceleration: max(-4.2, min(1.6, command))
