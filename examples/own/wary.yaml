# A hand-written agent, the simulated driver of the examples. It slows in rain and at road works.
format: 1
driver: simulated wary
own_inputs: [given_rain, ahead_works]
contexts:
  road:
    do: min(1.5, 0.2 * (70 - 15 * rain - speed))
  works_ahead:
    parent: road
    when: works < 100
    do: 0.3 * (25 + 0.4 * max(works, 0) - speed)
car:
  acceleration: max(-6, command)
