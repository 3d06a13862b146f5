#!/usr/bin/env bash
# Runs jobscripts/slurm.sh under a real, private Slurm that listens on loopback alone. It needs root, and
#   apt-get install --no-install-recommends slurmctld slurmd slurm-client munge
#
#   tests/slurm/loopback.sh HAMILTONIAN.h5
#
# The Hamiltonian's CCSD(T) should take 5 to 30 s on two ranks. TORCC names the program.
set -euo pipefail

root=$(readlink -f "$(dirname "$0")/../..")
hamiltonian=$(readlink -f "${1:?usage: loopback.sh HAMILTONIAN.h5}")
TORCC=$(readlink -f "${TORCC:-$root/build/bin/torcc}")
folder=$(mktemp -d)
export TORCC SLURM_CONF=$folder/slurm.conf OMP_PROC_BIND=false # nothing confines the ranks here
daemons=()

clean_up() {
  timeout 5 scancel --me 2>/dev/null || true
  kill "${daemons[@]}"
  wait
  rm -rf "$folder"
}

fail() {
  echo "FAILED: $*" >&2
  tail -n 40 "$folder"/*.out >&2
  exit 1
}

# wait_for COMMAND...
wait_for() {
  local end=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < end)) || fail "waiting for: $*"
    sleep 0.2
  done
}

start_slurm() {
  local host
  host=$(hostname -s)
  mkdir state spool
  cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.sock,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/ctld.pid
SlurmdPidFile=$folder/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000 State=UNKNOWN
PartitionName=p Nodes=$host Default=YES MaxTime=INFINITE State=UP
END
  chmod 711 . # munged wants its socket reachable
  mungekey -c -k munge.key
  munged -F --socket="$folder/munge.sock" --key-file="$folder/munge.key" --pid-file="$folder/munge.pid" \
    --seed-file="$folder/munge.seed" >munged.log 2>&1 &
  daemons+=($!)
  trap clean_up EXIT
  wait_for test -S munge.sock
  slurmctld -D >ctld.log 2>&1 &
  daemons+=($!)
  slurmd -D >d.log 2>&1 &
  daemons+=($!)
  wait_for node_is_idle
}

node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
has_ended() { [[ -z $(squeue --noheader --jobs="$1") ]]; }
field() { scontrol show job "$1" | sed -n "s/.* $2=\([^ ]*\).*/\1/p"; }

# submit NAME [torcc's flags]: prints the job's number.
submit() {
  printf 'integrals = %s\nmethod = ccsd(t)\n' "$hamiltonian" >"$1.ini"
  sbatch --parsable --cpus-per-task=1 --time="${MINUTES:-10}" --output="$1.out" "$root/jobscripts/slurm.sh" "$1.ini" "${@:2}"
}

# expect NAME NUMBER STATE STATUS
expect() {
  wait_for has_ended "$2"
  [[ $(field "$2" JobState) == "$3" ]] || fail "$1: Slurm's state is $(field "$2" JobState)"
  grep -q "\"status\": \"$4\"" "$1.json" || fail "$1: the status is not $4"
  echo "$1: $3, $4, after $(field "$2" Restarts) restarts"
}

requeues_until_finished() {
  local number
  number=$(submit chain --walltime "${WALLTIME:-4s}")
  expect chain "$number" COMPLETED finished
  (($(field "$number" Restarts) > 0)) || fail "chain: it was never requeued; give a larger Hamiltonian"
}

# A limit is at least a minute, so a wrapper sleeps through most of the first one.
stops_before_slurms_limit() {
  local number
  local -x REAL_TORCC=$TORCC
  cat >late <<'END'
#!/bin/bash
((${SLURM_RESTART_COUNT:-0} > 0)) || sleep 54
exec "$REAL_TORCC" "$@"
END
  chmod +x late
  number=$(TORCC=$folder/late MINUTES=1 submit limit)
  expect limit "$number" COMPLETED finished
  grep -q 'stopped before the walltime' limit.out || fail "limit: it did not stop by itself"
}

does_not_loop_on_a_failure() {
  local number
  number=$(submit short --walltime 0.1s)
  expect short "$number" FAILED bad-input
  (($(field "$number" Restarts) == 0)) || fail "short: it was requeued"
}

stays_cancelled() {
  local number
  number=$(submit cancelled)
  wait_for grep -qs 'Checkpoint: saved' cancelled.out
  scancel "$number"
  expect cancelled "$number" CANCELLED stopped
}

cd "$folder"
start_slurm
for check in ${CHECKS:-requeues_until_finished stops_before_slurms_limit does_not_loop_on_a_failure stays_cancelled}; do
  "$check"
done
