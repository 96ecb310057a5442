#!/usr/bin/env bash
# Starts a one-node Slurm on loopback, runs a small study through it while one job reaches its time
# limit, compares the results with those of a local run, and stops Slurm again.
# Needs root, and Debian's slurm-wlm and munge.
set -euo pipefail
command -v slurmctld munged >/dev/null || { echo "Install slurm-wlm and munge first." >&2; exit 1; }
root=$(cd "$(dirname "$0")/../.." && pwd)
home=$(mktemp -d)
chmod 755 "$home"
pids=()
trap 'kill "${pids[@]}" 2>/dev/null || true; wait; rm -rf "$home"' EXIT
cd "$home"
mkdir state spool

export SLURM_CONF=$home/slurm.conf
cat > slurm.conf <<CONF
ClusterName=gencl
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
KillWait=1
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
head -c 128 /dev/urandom > munge.key
chmod 600 munge.key
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" > munge.log 2>&1 &
pids+=($!)
sleep 1
slurmctld -D > slurmctld.log 2>&1 &
pids+=($!)
slurmd -D > slurmd.log 2>&1 &
pids+=($!)

(cd "$root/tests" && python -c "import pathlib, studies; studies.learn_tiny_study(pathlib.Path('$home/local'))")
cp -r local cluster
cd cluster
sed -i "s/^shards: 1/shards: 2/" params.yaml
rm -r work reports/local .snakemake mlflow.db mlruns
sinfo | grep -q idle || { cat ../slurm*.log >&2; exit 1; }
snakemake --profile profiles/slurm --cores 2 --seconds-between-status-checks 1 > ../snakemake.log 2>&1 &
workflow=$!
pids+=($workflow)

# Freeze `joint` after its first checkpoint, and lower its time limit to the minimum of one minute.
until compgen -G ".snakemake/gencl/checkpoints/local/joint/*.json" > /dev/null; do
    kill -0 $workflow || { tail -40 ../snakemake.log >&2; exit 1; }
    sleep 0.05
done
job=$(squeue --noheader --name=gencl-joint --format=%i)
scancel --full --signal=STOP "$job"
scontrol update JobId="$job" TimeLimit=1

wait $workflow || { tail -40 ../snakemake.log >&2; exit 1; }
grep "DUE TO TIME LIMIT" "logs/slurm-$job.log"
diff -r --exclude='.*' ../local/reports/local reports/local
echo "$(ls logs/slurm-*.log | wc -l) jobs ran on Slurm, and gave the results of the local run, byte for byte."
