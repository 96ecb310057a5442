"""The HTML report, and the runs in MLflow."""


rule report:
    """Write the HTML report, the headline metrics and the fitness curves."""
    input:
        metrics=ancient("reports/{study}/metrics.json"),
        trigger=STUDIES.get_trigger("report"),
    output:
        page=report("reports/{study}/index.html", category="{study}", subcategory="Report"),
        curves=report("reports/{study}/fitness.csv", category="{study}", subcategory="Metrics"),
        headline=report(
            "reports/{study}/headline.json", category="{study}", subcategory="Metrics"
        ),
        verdicts="work/{study}/verdicts.txt",
        manifest="work/{study}/receipts/report.json",
    params:
        config=STUDIES.get_params("report"),
    log:
        "logs/{study}/report.log",
    resources:
        runtime=scale_by_attempt(60),
    run:
        STUDIES.run_job(rule, wildcards, threads, log)


rule track:
    """Log parameters, metrics and agents to MLflow."""
    input:
        metrics=ancient("reports/{study}/metrics.json"),
        trigger=STUDIES.get_trigger("track"),
    output:
        tracked="work/{study}/tracked.txt",
        manifest="work/{study}/receipts/track.json",
    params:
        config=STUDIES.get_params("track"),
    log:
        "logs/{study}/track.log",
    localrule: True  # only one machine may write to MLflow's SQLite file
    run:
        STUDIES.run_job(rule, wildcards, threads, log)
