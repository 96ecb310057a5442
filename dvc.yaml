# The DAG is Snakemake's. DVC versions what goes in and comes out, and calls it for each study.
stages:
  study:
    foreach: ${studies}
    do:
      cmd: snakemake --cores all study_${key}
      deps:
        - data
        - Snakefile
        - workflow
        - gencl
      params:
        - params.yaml:
      # Outputs persist, or DVC would delete the results that Snakemake could have kept.
      outs:
        - work/${key}: {persist: true}
        - reports/${key}/agents: {persist: true}
        - reports/${key}/population.yaml: {persist: true}
        - reports/${key}/index.html: {persist: true}
        - reports/${key}/metrics.json: {persist: true}
      metrics:
        - reports/${key}/headline.json: {persist: true}
      plots:
        - reports/${key}/fitness.csv:
            {persist: true, x: evaluations, y: best_fitness, template: workflow/fitness_plot.json}
