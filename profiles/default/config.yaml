# Job manifests decide what is stale, and gencl's lock is released when its process exits. So after
# a crash the same command resumes, with no --unlock or --rerun-incomplete.
rerun-triggers: mtime
rerun-incomplete: true
nolock: true
scheduler: greedy
# A rule only starts its job and waits, which needs no second Snakemake.
force-use-threads: true
# Snakemake would give `forced` as every reason. gencl prints the actual ones.
quiet: [reason]
