#!/usr/bin/env bash
# slurm.sh FOLDER PORT PORT: a one-node Slurm on loopback, from Debian's packages, with a munge key of its own.
# Prints "ready" once it takes jobs, and stops when its input ends. Clients need SLURM_CONF=FOLDER/slurm.conf.
set -euo pipefail

folder=$1
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin
trap 'scancel --user "$(id -un)" 2>/dev/null; kill $(jobs -p) 2>/dev/null; wait' EXIT

mkdir -p "$folder/state" "$folder/spool"
(umask 077 && head -c 1024 /dev/urandom >"$folder/munge.key")
cat >"$SLURM_CONF" <<CONFIG
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$2
SlurmdPort=$3
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MessageTimeout=100
BatchStartTimeout=600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
CONFIG

munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munged.pid" --seed-file "$folder/munged.seed" >"$folder/munged.log" 2>&1 &
for _ in {1..6000}; do
    [[ -S $folder/munge.socket ]] && break
    sleep 0.1
done
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D -N node >"$folder/slurmd.log" 2>&1 &
for _ in {1..600}; do
    if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
        echo ready
        cat >/dev/null
        exit
    fi
    sleep 1
done
tail -n 20 "$folder"/*.log
exit 1
