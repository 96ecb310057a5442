format: 2

seed: 1

# Each has `recordings` (files and folders) or a `simulation`, and may have `settings`: any keys of
# this file, for that study alone.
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

# Further columns of numbers that rules may read, as in [rain].
signals: []

# The same for distances ahead in metres, which shrink as the agent moves.
signals_ahead: []

# The hierarchy. `episodes` is a context's situation: it picks its training set, and its sentinel
# can only narrow it. `reads` are the signals that it may use besides the speed and your own levels;
# left out, they are those of its situation. `evolution` takes any key of the section below, for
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
  # Of mutations, those that change one node. Under the fitted method it is their weight: at 0.25
  # they are one in eleven.
  node_mutation_share: 0.25
  max_nodes: 31
  # Also: equality, powers, trigonometry, fuzzy.
  functions: [arithmetic, comparison, logic, extremes, kinematics, roots, memory]
  # What rules may read. Empty: every signal that the study's data gives.
  signals:
  # Only the dissertation's method reads this and the keys below. The best distinct rules, which
  # pass unchanged to the next generation.
  elites: 10
  mutation_rate: 0.9
  # Of mutations, those that put a new function above a subtree. The rest replace one.
  graft_share: 0.5
  # The chance that a child's constants are moved a little.
  nudge_rate: 0.8
  initial_depth: 4
  max_depth: 10
  # Breed only rules whose units agree: none adds a time to a distance.
  units: true
  # New constants: of any magnitude from 0.01 to 100, or uniform from -100 to 100.
  constants: logarithmic

# How the sentinel rules co-evolve, as changes to `evolution`. Only the dissertation's method reads
# their population.
sentinels:
  generations: 3
  population: 20
  max_nodes: 11

# The last pass, in which all rules of an agent co-evolve.
joint:
  generations: 5

# The pass that takes everyone's agent towards one person.
personal:
  generations: 10

learning:
  # fitted: each child's constants are fitted, and each context keeps to its own situation.
  # dissertation: plain genetic programming, in which any rule may read anything.
  method: fitted
  # Multiplies the generations, and so the candidates, of every search for rules.
  effort: 1.0
  # Learn one agent for everyone first, and each person's from it.
  pooling: true
  # A file of starter rules, or builtin. Empty: each context's action is found from nothing.
  starters: builtin
  # Between contexts: competing or direct.
  transitions: competing
  # Hand over only agents that pass the driving exam, and give them reflexes.
  soundness: true
  # The most driving that one evolution is scored on; more is sampled.
  sample_minutes: 80.0

prior:
  # An agent file to start from, in place of the contexts and starters above.
  agent:
  # Its contexts that must stay as they are.
  frozen: []
  # Those that keep their form, and have only their constants tuned.
  constants_only: []
  evolution:
    generations: 2

fitness:
  # How the differences in km/h are averaged over an episode.
  speed_error: rms
  # The share of its distance from the person by which a guided run puts the agent back at each
  # step. At 0, or with the dissertation's method, no run is guided.
  guidance: 0.2
  # The km/h that each metre ahead of or behind the person costs.
  distance_weight: 0.1
  # What such a metre costs on top of that, behind a lead vehicle.
  gap_weight: 0.05
  # What each point of pedal costs. It needs car.command: pedal.
  pedal_weight: 0.0
  # The cost of running a red light or hitting a lead vehicle where the person did not.
  fault_weight: 10.0
  # Episodes' errors are joined by a power mean. Below 1, a freak episode counts for less.
  exponent: 0.5
  # With under 100 episodes, each is also run with its light this much early and late, so that no
  # choice to stop or go rests on a razor's edge.
  jitter_s: 0.0

training_sets:
  # How much of an episode is kept before and after a context's condition holds.
  margin_s: 5.0
  # At 1 every scenario weighs the same in a context's set; at 0, as often as it happened.
  balance: 0.5

car:
  # What rules ask of the car where the data has pedals: acceleration in m/s², or pedal.
  command: acceleration
  population: 60
  generations: 100

# What a column holds, by name or by position from 1, as in {Speed: speed_mph, 3: time_ms}. A minus
# in front turns the sign, and `ignore` leaves the column out. In a table with columns for several
# vehicles, add whose it is, as in {IVS1: lead_gap_m of car2}.
columns: {}

# Takes names from file paths, as in P{driver}_run{drive}.txt.
path_pattern:

# Of a workbook. Empty: every sheet that holds a recording.
sheet:

# For files with frame numbers, or with no time column.
rate_hz:

# For files that measure from front to front, and have no column of the lead's length.
lead_length_m:

# For files with no column of the limit.
speed_limit_kmh:

# As in {3: red, 5: green, 0: off, 9: unknown}.
light_codes: {}

# Keeps only the rows that have these values, as in {Phase: [drive, test]}.
keep: {}

# Marks for a missing value, besides the usual ones.
missing: []

# Between the cells of a text file, where it is not found.
separator:

# Whether rows leave out the empty cells at their end.
short_rows: false

decimal_mark:

# For text that is none of UTF-8, UTF-16 and Windows-1252.
encoding:

# For recordings that are tracks of many vehicles: see docs/tracks.md.
site:

# What to leave out, each as DRIVER, DRIVE or DRIVER/DRIVE.
exclude: []

# Written by `gencl forget`: hashes of those never to be read again, with their pseudonyms.
forgotten: {}

# Number the drivers and drives in all results, in place of their names.
pseudonyms: false

# Whether the recordings are of simulated people, which every result then says.
simulated: false

# The jobs that share out the drivers' own agents and baselines. It changes no result: raise it for
# thousands of drivers, on a cluster or a machine of many cores.
shards: 1

observer:
  # The window over which speed is averaged.
  smoothing_s: 0.3
  # A step longer than this, and than three usual ones, is a gap that splits the drive.
  longest_step_s: 1.0
  # The open road is cut into episodes no longer than this.
  episode_s: 30.0
  # For cross-validation, where drives.csv gives no folds and sets no drive aside.
  folds: 5

validation:
  # Off: no cross-validation and no baselines, which is several times quicker.
  enabled: true
  # The most driving, held out or not, that a figure is measured on; more is sampled.
  sample_minutes: 600.0
  # Each agent drives round a loop for this long, ...
  long_run_minutes: 40.0
  # ... and then for this long.
  endurance_hours: 24.0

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
  # Off: no plot, replay or name of anyone's single drives; only rules and summary figures.
  traces: true

# One of `presets`. Its values win over all others in this file, so change them there.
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
      graft_share: 0
      nudge_rate: 0
      initial_depth: 6
      max_depth: 17
      max_nodes: 200
      functions: [arithmetic, trigonometry, powers, comparison, equality]
      signals: [speed, light_distance, turn_distance, light_ahead, turn_ahead, green, yellow,
        red, red_yellow, lead_ahead, gap, lead_speed]
      units: false
      constants: uniform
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
