# Five simulated people and the four routes that they drive. Nobody here is real.
seed: 2004

people:
  sim_a:  # brisk, brakes late, dashes through yellow and rolls through stop signs
    {cruise_kmh: 56, launch: 2.3, braking: 2.9, hardest_stop: 3.6, stop_margin_m: 3, turn_kmh: 27,
     wary_kmh: 0, dash_kmh: 6, coast_m: 0, reaction_s: 0.55, leaves_on_red_yellow: true,
     time_gap_s: 0.9, sign_kmh: 7, sign_wait_s: 0}
  sim_b:  # steady, coasts towards a red light from afar
    {cruise_kmh: 50, launch: 1.6, braking: 2.2, hardest_stop: 4.2, stop_margin_m: 7, turn_kmh: 21,
     wary_kmh: 2, dash_kmh: 0, coast_m: 95, reaction_s: 0.8, leaves_on_red_yellow: false,
     time_gap_s: 1.7, sign_wait_s: 1.5}
  sim_c:  # careful, eases off before any light and stops whenever it can be done
    {cruise_kmh: 45, launch: 1.2, braking: 1.5, hardest_stop: 6.5, stop_margin_m: 5, turn_kmh: 16,
     wary_kmh: 7, dash_kmh: 0, coast_m: 60, reaction_s: 0.65, leaves_on_red_yellow: false,
     time_gap_s: 2.4, sign_wait_s: 3}
  sim_d:  # fast on the straight, slow in turns, slow to react; heeds everything at once
    {cruise_kmh: 54, launch: 1.4, braking: 1.8, hardest_stop: 4.8, stop_margin_m: 9, turn_kmh: 15,
     wary_kmh: 4, dash_kmh: 2, coast_m: 0, reaction_s: 1.0, leaves_on_red_yellow: false,
     time_gap_s: 1.3, sign_kmh: 2, sign_wait_s: 1, adds_up: true}
  sim_e:  # slow on the straight, quick off the line and through turns
    {cruise_kmh: 42, launch: 2.4, braking: 2.6, hardest_stop: 4.0, stop_margin_m: 2, turn_kmh: 25,
     wary_kmh: 0, dash_kmh: 4, coast_m: 45, reaction_s: 0.5, leaves_on_red_yellow: true,
     time_gap_s: 1.2, sign_wait_s: 0.5}

# A route repeats its list of lights: how each changes, and how far ahead of the car it begins to.
drives:
  training:  # section 5.1: six lights turn red and four green, all at 30 m, and one stays green
    minutes: 30
    use: train
    lights: [[red_to_green, 30], [green_to_red, 30], [green_to_red, 30], [red_to_green, 30],
             [green_to_red, 30], [green_to_red, 30], [green_to_red, 30], [red_to_green, 30],
             [green_to_red, 30], [always_green, 0], [red_to_green, 30]]
  validation:  # Table 2
    minutes: 20
    use: validate
    lights: [[green_to_red, 30], [green_to_red, 35], [red_to_green, 30], [green_to_red, 40],
             [green_to_red, 35], [green_to_red, 30], [green_to_red, 35]]
  town:  # with limits, stop signs and vehicles ahead
    minutes: 16
    use: train
    limits_kmh: [50, 30, 50, 60]
    stop_signs: 0.3
    leads: 0.3
    lights: [[green_to_red, 55], [green_to_red, 18], [red_to_green, 60], [green_to_red, 40],
             [green_to_red, 24], [red_to_green, 15], [green_to_red, 75], [green_to_red, 46]]
  other_town:  # under limits that no training drive has
    minutes: 10
    use: validate
    limits_kmh: [40, 70, 50]
    stop_signs: 0.3
    leads: 0.3
    lights: [[green_to_red, 65], [green_to_red, 21], [red_to_green, 45], [green_to_red, 50]]
