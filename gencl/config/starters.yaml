# Starter rules (4.3.3): published laws and plain kinematics, which join a search beside rules made
# from nothing. Each is fitted before it is judged, and a form like one of them counts as short.
# Actions give m/s².
# reach(v, d) is the steady acceleration that gives v km/h after d metres.

urban_driving:
  do:
    - max(-1.5, min(2, 0.1 * (50 - speed)))
    # The Intelligent Driver Model on a free road.
    - max(-1.5, 1.5 - 1.5 * (0.02 * speed) ** 4)

red_light:
  do:
    # Drive on until a stop takes the braking that one finds comfortable, and then brake steadily.
    - max(reach(0, light_distance - 3), min(0.3 * (light_distance - 4), 4 * (2 + reach(0, light_distance - 3))))
    # The steady stop, made early, and a creep up to the line.
    - min(1.5, 0.25 * (light_distance - 3)) + 1.6 * reach(0, light_distance - 1)
    # Towards the speed from which steady braking just stops the car.
    - 0.3 * (7 * sqrt(light_distance - 3) - speed) - 0.5
    # The Intelligent Driver Model, with the line for a standing car.
    - 1.5 - 1.5 * ((7 + 0.3 * speed + 0.02 * speed * speed) / (max(0, light_distance) + 4)) ** 2

green_light:
  do:
    - 0.1 * (55 - speed)

intersection_turning:
  do:
    - 0.1 * (22 + 0.3 * abs(turn_distance + 5) - speed)
    - 0.3 * (sqrt(500 + 30 * max(0, turn_distance)) - speed)

stopping_at_sign:
  do:
    # The steady stop, made early, and a creep up to the line.
    - min(1.5, 0.25 * (stop_distance - 3)) + 1.6 * reach(0, stop_distance - 1)
    # Towards the speed from which steady braking gives a stop, or a walking pace, at the line.
    - 0.3 * (7 * sqrt(stop_distance - 3) - speed) - 0.5
    - 0.3 * (sqrt(60 + 40 * max(0, stop_distance - 3)) - speed)

following:
  do:
    # The linear law (Helly, 1959).
    - delay(0.06 * (gap - 4 - 0.3 * speed) - 0.15 * closing_speed, 0.5)
    # The same, with the braking that matches the lead's speed within the gap.
    - min(1.5, 0.12 * (gap - 3 - 0.33 * speed)) - 0.08 * closing_speed + reach(lead_speed, gap)
    # The Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000).
    - delay(1.5 * (1 - (0.01 * speed) ** 4 - ((3 + max(0, speed * (0.33 + 0.02 * closing_speed))) / gap) ** 2), 0.3)
    # Gipps (1981): the lesser of what a free road and a safe speed allow.
    - delay(min(0.02 * (90 - speed), 0.2 * (sqrt(lead_speed ** 2 + 70 * (gap - 1)) - 10 - speed)), 0.3)
    # The full velocity difference model (Jiang, Wu and Zhu, 2001), with a concave optimal velocity.
    - delay(0.08 * (12 * sqrt(gap) - 18 - speed) - 0.12 * closing_speed, 0.3)

# These give the logarithm of a rate. Only their terms matter, since the coefficients are fitted.
changing_left:
  do:
    # MOBIL (Kesting, Treiber and Helbing, 2007): an incentive, and a safety criterion.
    - -4 + 2 * min(left_incentive, 0.5) - 3 * max(left_pressure, 1)
    # Gap acceptance, by a driver who is held up.
    - -12 + 3 * min(lead_pressure, 1.3) + 2 * min(left_log_gap, 3)

changing_right:
  do:
    - -4 + 2 * min(right_incentive, 0) - 3 * max(right_pressure, 1)
    - -10 + 2 * min(right_log_gap, 3) - 0.1 * right_lead_speed_loss
