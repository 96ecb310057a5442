"""Baselines, validation and the parameter sweep."""


rule baselines:
    """Calibrate the classical models on the same folds. `part` is the shard number."""
    input:
        cars=ancient("work/{study}/car.json"),
        trigger=STUDIES.get_trigger("baselines"),
    output:
        baselines="work/{study}/baselines.{part}.json",
        manifest="work/{study}/receipts/baselines.{part}.json",
    params:
        config=STUDIES.get_params("baselines"),
    log:
        "logs/{study}/baselines.{part}.log",
    threads: STUDIES.get_threads("baselines")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule validate:
    """Score the agents and the baselines on held-out drives and in simulation."""
    input:
        agents=ancient("reports/{study}/agents"),
        population=ancient("reports/{study}/population.yaml"),
        baselines=STUDIES.get_inputs("validate", "baselines"),
        trigger=STUDIES.get_trigger("validate"),
    output:
        metrics=report("reports/{study}/metrics.json", category="{study}", subcategory="Metrics"),
        traces="work/{study}/traces.parquet",
        probes="work/{study}/probes.json",
        manifest="work/{study}/receipts/validate.json",
    params:
        config=STUDIES.get_params("validate"),
    log:
        "logs/{study}/validate.log",
    threads: STUDIES.get_threads("validate")
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule sweep_study:
    """Train and score agents at each point of `sweep.grid`, for each of `sweep.seeds`."""
    input:
        episodes=ancient("work/{study}/episodes.parquet"),
        trigger=STUDIES.get_trigger("sweep_study"),
    output:
        sweep=report("reports/{study}/sweep.csv", category="{study}", subcategory="Metrics"),
        swept="work/{study}/swept.txt",
        manifest="work/{study}/receipts/sweep_study.json",
    params:
        config=STUDIES.get_params("sweep_study"),
    log:
        "logs/{study}/sweep_study.log",
    threads: STUDIES.get_threads("sweep_study")
    localrule: True  # it writes to MLflow's SQLite file
    run:
        STUDIES.run_job(rule, wildcards, threads, log)
