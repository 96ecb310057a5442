# A ring road with a fixed-time light, a light that an approaching vehicle triggers, and a turn.
length_m: 1200
loop: true
minutes: 5
lights:
  - {at_m: 300, cycle_s: 40, red_s: 15}
  - {at_m: 750, change: green_to_red, trigger_m: 35, red_s: 8}
turns:
  - {at_m: 1000}
missions:
  - {laps: 2}  # the first agent stops after two laps, and any others continue
