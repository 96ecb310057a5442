format: 2

seed: 1

# Each has `recordings` (files and directories) or a `simulation`, and may have `settings`: any keys
# of this file, for that study only.
studies:
  fernlund2004:
    description: Five real drivers in a driving simulator, from Appendix D of H. Fernlund, Evolving
      Models From Observed Human Performance (2004). Time, lights and turns are reconstructed.
    recordings: [data/fernlund2004]
    simulation:
    settings: {}
  city:
    description: Five simulated people, each validated on a route that their agent never saw.
    recordings: []
    simulation: data/city/city.yaml
    settings: {}

# Additional numeric columns that rules may read as custom signals, as in [rain].
signals: []

# Custom signals that are distances ahead in metres, and decrease as the agent moves.
signals_ahead: []

# The hierarchy. `episodes` is a context's base condition: it selects the training set, and the
# sentinel can only narrow it. `reads` are the signals that it may use besides the speed and custom
# levels; by default, those of its situation. `evolution` takes any key of the section below, for
# that context alone.
contexts:
  urban_driving:
    parent:
    episodes: not light_ahead and not turn_ahead and not lead_ahead and not stop_ahead
    reads: []
    evolution: {}
  traffic_light:
    parent: urban_driving
    episodes: light_ahead
    reads: [light_distance]
    evolution: {}
  red_light:
    parent: traffic_light
    episodes: red or yellow or red_yellow
    reads: [light_distance, braking_at_yellow, yellow, red, red_yellow]
    evolution: {}
  green_light:
    parent: traffic_light
    episodes: green
    reads: [light_distance]
    evolution: {}
  intersection_turning:
    parent: urban_driving
    episodes: turn_ahead
    reads: [turn_distance]
    evolution: {}
  following:
    parent: urban_driving
    episodes: lead_ahead
    reads: [gap, lead_speed, closing_speed]
    evolution: {}
  stopping_at_sign:
    parent: urban_driving
    episodes: stop_ahead
    reads: [stop_distance, time_stood]
    evolution: {}

# How each context's action rule evolves.
evolution:
  population: 200
  generations: 15
  # One of tournament, ranked, proportionate and uniform.
  selection: tournament
  tournament_size: 4
  crossover_rate: 0.1
  # The share of mutations that change a single node. In the fitted method, the share that is drawn
  # at random instead of being ranked by its predicted gain.
  node_mutation_share: 0.25
  max_nodes: 31
  # Also available: equality, powers, trigonometry, fuzzy.
  functions: [arithmetic, comparison, logic, extremes, kinematics, roots, memory]
  # The signals that rules may read. Empty: every signal in the study's data.
  signals:
  # Only `learning.method: dissertation` reads this key and those below. The number of best distinct
  # rules that are copied unchanged to the next generation.
  elites: 10
  mutation_rate: 0.9
  initial_depth: 4
  max_depth: 10

# How the sentinel rules co-evolve, as overrides of `evolution`. Only the dissertation's method
# reads their population.
sentinels:
  generations: 3
  population: 20
  max_nodes: 11

# The last pass, in which all rules of an agent co-evolve.
joint:
  generations: 5

# The pass that adapts the shared agent to one driver.
personal:
  generations: 10

learning:
  # fitted: each child's constants are fitted, and each context reads only its signals.
  # dissertation: classic genetic programming, in which any rule may read any signal.
  method: fitted
  # Multiplies the number of generations of every rule search. Below 0.1, for trial runs, it also
  # shortens the initialization, the fit of the noise and the calibration of baselines.
  effort: 1.0
  # Learn one agent for everyone first, and each person's from it.
  pooling: true
  # A file of starter rules, or builtin. Empty: each action is evolved from scratch.
  starters: builtin
  # How control passes between contexts: competing or direct.
  transitions: competing
  # Add safeguards to the agents, and repair them where the safety test finds a fault.
  soundness: true
  # The maximum driving time that one search is scored on. Larger data is sampled.
  sample_minutes: 80.0

prior:
  # An agent file to start from, instead of the contexts and starters above.
  agent:
  # Its contexts that must not change.
  frozen: []
  # Its contexts that keep their structure, and have only their constants fitted.
  constants_only: []
  evolution:
    generations: 2

fitness:
  # How the speed errors, in km/h, are averaged over an episode.
  speed_error: rms
  # The cost in km/h of each metre of position error.
  distance_weight: 0.1
  # The additional cost of such a metre behind a lead vehicle.
  gap_weight: 0.05
  # The cost of each point of pedal error. It requires car.command: pedal.
  pedal_weight: 0.0
  # The cost of running a red light or hitting a lead vehicle where the person did not.
  fault_weight: 10.0
  # The exponent of the power mean over episodes' errors. Below 1, outliers count for less.
  exponent: 0.5
  # With under 100 episodes, each is also run with its light this much early and late, which
  # regularizes the decision to stop or go.
  jitter_s: 0.0
  # An expression to maximize, such as 0.2 * speed - power. See docs/rewards.md.
  reward:
  # The weight of the squared loss against the mean reward. With 0, nobody is imitated.
  imitation_weight: 0.05

training_sets:
  # Time kept before and after the part of an episode in which a context's condition holds.
  margin_s: 5.0
  # Scenario weights in a context's training set: 0 is proportional to frequency, 1 is equal.
  balance: 0.5

car:
  # The output of rules, where the data has pedals: acceleration in m/s², or pedal.
  command: acceleration
  population: 60
  generations: 100

# The quantity and unit of a column, by name or 1-based position, as in {Speed: speed_mph, 3:
# time_ms}. A leading minus negates the values, and `ignore` skips the column. In a table with
# columns for several vehicles, add the vehicle, as in {IVS1: lead_gap_m of car2}.
columns: {}

# A pattern that extracts names from file paths, as in P{driver}_run{drive}.txt.
path_pattern:

# The sheet to read from a workbook. If empty, every sheet that holds a recording is read.
sheet:

# The sample rate of files with frame numbers or without a time column.
rate_hz:

# The lead vehicle's length, for files with front-to-front spacing and no length column.
lead_length_m:

# The speed limit for files without a speed limit column.
speed_limit_kmh:

# The traffic light state for each code, as in {3: red, 5: green, 0: off, 9: unknown}.
light_codes: {}

# A row filter: the accepted values of some columns, as in {Phase: [drive, test]}.
keep: {}

# Markers of a missing value, in addition to the built-in ones.
missing: []

# The cell separator of text files. If empty, it is detected.
separator:

# Whether rows may omit their trailing empty cells.
short_rows: false

# The decimal mark: a point or a comma. If empty, it is detected.
decimal_mark:

# The encoding of text files that are not in UTF-8, UTF-16 or Windows-1252.
encoding:

# The site description, for recordings that are tracks of many vehicles: see docs/tracks.md.
site:

# Drivers and drives to exclude, each as DRIVER, DRIVE or DRIVER/DRIVE.
exclude: []

# Written by `gencl forget`: hashes of names that must not be read, with their pseudonyms.
forgotten: {}

# Whether all results use numbered pseudonyms for drivers and drives.
pseudonyms: false

# Whether the recordings are of simulated people, which every result then says.
simulated: false

# The number of jobs for personal agents and for baselines. It changes no result: raise it for
# thousands of drivers, on a cluster or a machine of many cores.
shards: 1

observer:
  # Width of the moving-average window that smooths the speed.
  smoothing_s: 0.3
  # A time step longer than this, and than three times the median step, splits the drive.
  longest_step_s: 1.0
  # Maximum duration of an episode on the open road.
  episode_s: 30.0
  # Number of cross-validation folds, if drives.csv has no folds and no validation drives.
  folds: 5

validation:
  # Off: no cross-validation and no baselines, which is several times quicker.
  enabled: true
  # The maximum driving time that a metric is measured on. Larger data is sampled.
  sample_minutes: 600.0
  # The duration of each agent's simulated run on a loop with equal light cycles.
  long_run_minutes: 40.0
  # The duration of its run on the loop with drifting cycles.
  endurance_hours: 24.0
  # The speed at which the trait time_gap_s is stated. Empty: 50, or else a usual one.
  time_gap_speed_kmh:

sweep:
  seeds: [1, 2, 3]
  # `snakemake sweep` learns the agents for each combination of these, and each seed.
  grid:
    evolution.selection: [tournament, ranked, proportionate, uniform]
    evolution.crossover_rate: [0.1, 0.85]
    evolution.node_mutation_share: [0, 0.5]
    evolution.functions: [[arithmetic, comparison], [arithmetic, comparison, logic, extremes,
        kinematics, roots, memory]]

report:
  # Off: the report has only rules and summary metrics, and no plot or name of a single drive.
  traces: true

# One of `presets`. Its values override all others in this file, so change them there.
preset:

presets:
  thesis:
    evolution:
      population: 2000
      generations: 2000
      selection: tournament
      elites: 25
      crossover_rate: 0.85
      mutation_rate: 0.1
      node_mutation_share: 0.5
      initial_depth: 6
      max_depth: 17
      max_nodes: 200
      functions: [arithmetic, trigonometry, powers, comparison, equality]
      signals: [speed, light_distance, turn_distance, light_ahead, turn_ahead, green, yellow,
        red, red_yellow, lead_ahead, gap, lead_speed]
    sentinels:
      functions: [comparison, equality]
    joint:
      generations: 0
    learning:
      method: dissertation
      pooling: false
      starters:
      transitions: direct
      soundness: false
    fitness:
      speed_error: absolute
      distance_weight: 1
      gap_weight: 0
      fault_weight: 0
      exponent: 1
    training_sets:
      margin_s: 0
      balance: 1
    car:
      command: pedal
