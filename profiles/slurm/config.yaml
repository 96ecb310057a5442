# snakemake --profile profiles/slurm, with gencl[cluster] installed and the study on a shared disk.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --job-name=gencl-{rule} --output=logs/slurm-%j.log
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
cluster-generic-cancel-cmd: scancel
# gencl sets GENCL_PYTHON to its interpreter.
cluster-generic-status-cmd: '"$GENCL_PYTHON" -P -m gencl.pipeline.slurm_status'
# A job that fails or is killed resumes from its checkpoints, with more time and memory.
retries: 3
jobs: 32
cores: 16  # the most threads of one job
local-cores: 2
latency-wait: 60
default-resources: {mem_mb: 2000 * attempt, runtime: 30 * attempt}
set-resources:
  observe: {mem_mb: 8000 * attempt}
