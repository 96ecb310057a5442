"""From recordings to episodes and training sets."""


rule simulate:
    """Generate the logs of a simulated study from its plan."""
    input:
        plan=STUDIES.get_sources("simulate"),
        trigger=STUDIES.get_trigger("simulate"),
    output:
        logs=directory("work/{study}/simulated_logs"),
        manifest="work/{study}/receipts/simulate.json",
    params:
        config=STUDIES.get_params("simulate"),
    log:
        "logs/{study}/simulate.log",
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule observe:
    """Read, clean and resample the recordings, and segment them into episodes."""
    input:
        recordings=STUDIES.get_sources("observe"),
        trigger=STUDIES.get_trigger("observe"),
    output:
        episodes="work/{study}/episodes.parquet",
        findings="work/{study}/findings.json",
        manifest="work/{study}/receipts/observe.json",
    params:
        config=STUDIES.get_params("observe"),
    log:
        "logs/{study}/observe.log",
    threads: STUDIES.get_threads("observe")
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule training_set:
    """Select one context's episodes, balanced over scenarios. `part` is the context."""
    input:
        episodes=ancient("work/{study}/episodes.parquet"),
        trigger=STUDIES.get_trigger("training_set"),
    output:
        training_sets="work/{study}/training_sets/{part}.parquet",
        manifest="work/{study}/receipts/training_set.{part}.json",
    params:
        config=STUDIES.get_params("training_set"),
    log:
        "logs/{study}/training_set.{part}.log",
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)
