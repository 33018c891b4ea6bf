#!/usr/bin/env bash
# Starts or stops a Slurm of three nodes on loopback, for tests. It has no authentication: anyone on this
# machine can run jobs as you while it is up. Clients find it through SLURM_CONF=FOLDER/slurm.conf.
# Usage: scripts/slurm.sh start|stop FOLDER
set -euo pipefail
folder=$(realpath -m "${2:?usage: slurm.sh start|stop FOLDER}")
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin
port=${SLURM_TEST_PORT:-16817}
readonly NODES=(n1 n2 n3)

stop() {
  local daemon pid
  for daemon in "${NODES[@]}" slurmctld; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null) || continue
    # The id may be another process's by now.
    [[ $(cat "/proc/$pid/comm" 2>/dev/null) =~ ^slurm(ctl)?d$ ]] || continue
    kill "$pid"
    for _ in {1..100}; do
      grep -qs '^State:.[^Z]' "/proc/$pid/status" || break
      sleep 0.1
    done
  done
  rm -rf "$folder"/{state,spool} "$folder"/*.pid
}

start() {
  stop
  mkdir -p "$folder"/{state,spool}
  # Each node has a cache of its own, as it would on its own disk.
  cat >"$folder/prolog.sh" <<'END'
#!/bin/sh
echo "export SHADERSTAT_CACHE_DIR=${SHADERSTAT_CACHE_DIR:-$HOME/.cache/shaderstat}-$SLURMD_NODENAME"
END
  chmod 755 "$folder/prolog.sh"
  cat >"$SLURM_CONF" <<CONF
ClusterName=shaderstat
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU,CR_LLN
TaskProlog=$folder/prolog.sh
SlurmdTimeout=10
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[$((port + 1))-$((port + 3))] CPUs=$(nproc)
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
  slurmctld -c
  for node in "${NODES[@]}"; do
    slurmd -N "$node"
  done
  for _ in {1..60}; do
    [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]] && return
    sleep 0.5
  done
  tail -n 20 "$folder"/*.log >&2
  stop
  echo "slurm.sh: Slurm did not start; its logs are above, and SLURM_TEST_PORT moves its ports" >&2
  exit 1
}

case $1 in
  start) start ;;
  stop) stop ;;
  *) echo "usage: slurm.sh start|stop FOLDER" >&2; exit 2 ;;
esac
