# The route of the long-term reliability test (6.4): a loop whose lights have a cycle of 25 s.
length_m: 2400
loop: true
minutes: 40
lights:
  - {at_m: 250, cycle_s: 25, red_s: 9, offset_s: 0}
  - {at_m: 560, cycle_s: 25, red_s: 9, offset_s: 7}
  - {at_m: 980, cycle_s: 25, red_s: 9, offset_s: 16}
  - {at_m: 1400, cycle_s: 25, red_s: 9, offset_s: 3}
  - {at_m: 1450, cycle_s: 25, red_s: 9, offset_s: 12}
  - {at_m: 1830, cycle_s: 25, red_s: 9, offset_s: 21}
  - {at_m: 2150, cycle_s: 25, red_s: 9, offset_s: 10}
turns: [{at_m: 560}, {at_m: 1190}, {at_m: 1840}, {at_m: 2380}]
