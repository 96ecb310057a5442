"""From episodes to agents. Each stage fits once on all training drives, and once for each fold."""


rule car:
    """Fit the car model, from pedal and speed to acceleration."""
    input:
        episodes=ancient("work/{study}/episodes.parquet"),
        trigger=STUDIES.get_trigger("car"),
    output:
        cars="work/{study}/car.json",
        manifest="work/{study}/receipts/car.json",
    params:
        config=STUDIES.get_params("car"),
    log:
        "logs/{study}/car.log",
    threads: STUDIES.get_threads("car")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule starter:
    """Build the initial agent from the best starter rule of each context."""
    input:
        cars=ancient("work/{study}/car.json"),
        trigger=STUDIES.get_trigger("starter"),
    output:
        starter="work/{study}/starter.json",
        manifest="work/{study}/receipts/starter.json",
    params:
        config=STUDIES.get_params("starter"),
    log:
        "logs/{study}/starter.log",
    threads: STUDIES.get_threads("starter")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule context:
    """Evolve one context's action rule, after its descendants'. `part` is the context."""
    input:
        starter=ancient("work/{study}/starter.json"),
        training_sets=ancient("work/{study}/training_sets/{part}.parquet"),
        contexts=STUDIES.get_inputs("context", "contexts"),
        trigger=STUDIES.get_trigger("context"),
    output:
        contexts="work/{study}/contexts/{part}.json",
        manifest="work/{study}/receipts/context.{part}.json",
    params:
        config=STUDIES.get_params("context"),
    log:
        "logs/{study}/context.{part}.log",
    threads: STUDIES.get_threads("context")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule sentinels:
    """Co-evolve the sentinel rules, which decide when each context is active."""
    input:
        starter=ancient("work/{study}/starter.json"),
        contexts=STUDIES.get_inputs("sentinels", "contexts"),
        trigger=STUDIES.get_trigger("sentinels"),
    output:
        sentinels="work/{study}/sentinels.json",
        manifest="work/{study}/receipts/sentinels.json",
    params:
        config=STUDIES.get_params("sentinels"),
    log:
        "logs/{study}/sentinels.log",
    threads: STUDIES.get_threads("sentinels")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule joint:
    """Refine all rules together, into the agent that all drivers share."""
    input:
        sentinels=ancient("work/{study}/sentinels.json"),
        trigger=STUDIES.get_trigger("joint"),
    output:
        joint="work/{study}/joint.json",
        manifest="work/{study}/receipts/joint.json",
    params:
        config=STUDIES.get_params("joint"),
    log:
        "logs/{study}/joint.log",
    threads: STUDIES.get_threads("joint")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule personal:
    """Fit the shared agent to each driver of a shard. `part` is the shard number."""
    input:
        joint=ancient("work/{study}/joint.json"),
        trigger=STUDIES.get_trigger("personal"),
    output:
        personal="work/{study}/personal.{part}.json",
        manifest="work/{study}/receipts/personal.{part}.json",
    params:
        config=STUDIES.get_params("personal"),
    log:
        "logs/{study}/personal.{part}.log",
    threads: STUDIES.get_threads("personal")
    resources:
        runtime=scale_by_attempt(240),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule agents:
    """Fit each driver's noise, and write the agent files."""
    input:
        personal=STUDIES.get_inputs("agents", "personal"),
        trigger=STUDIES.get_trigger("agents"),
    output:
        agents=report(
            directory("reports/{study}/agents"),
            patterns=["{driver}.yaml"],
            category="{study}",
            subcategory="Agents",
        ),
        manifest="work/{study}/receipts/agents.json",
    params:
        config=STUDIES.get_params("agents"),
    log:
        "logs/{study}/agents.log",
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule population:
    """Fit the distribution of traits between drivers, if each vehicle is seen once."""
    input:
        personal=STUDIES.get_inputs("population", "personal"),
        trigger=STUDIES.get_trigger("population"),
    output:
        population=report(
            "reports/{study}/population.yaml", category="{study}", subcategory="Agents"
        ),
        traffic="work/{study}/traffic.json",
        manifest="work/{study}/receipts/population.json",
    params:
        config=STUDIES.get_params("population"),
    log:
        "logs/{study}/population.log",
    threads: STUDIES.get_threads("population")
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)
