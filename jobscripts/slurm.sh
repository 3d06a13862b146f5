#!/bin/bash
# Runs a torcc job under Slurm, and requeues itself at each time limit until the job has ended.
#
#   sbatch --nodes=4 --time=12:00:00 jobscripts/slurm.sh JOB.ini [torcc's flags]
#
# One rank for each socket or NUMA domain, with a thread on each of its cores, suits most machines.
#SBATCH --job-name=torcc
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

job=${1:?usage: sbatch slurm.sh JOB.ini}
shift
torcc=${TORCC:-torcc}
results=${TORCC_RESULTS:-${job%.ini}.json}
most_restarts=${TORCC_MOST_RESTARTS:-100}
restarts=${SLURM_RESTART_COUNT:-0}

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
export OMP_PLACES=${OMP_PLACES:-cores} OMP_PROC_BIND=${OMP_PROC_BIND:-close}

# Launchers can lose the exit status after a signal, so the results file decides.
status_is() { grep -qs "^ *\"status\": \"$1\"" -- "$results"; }

# If torcc cannot even start, the last run's word must not requeue this one.
if status_is stopped; then rm -- "$results"; fi

# torcc asks Slurm for the time limit and stops before it.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --cpus-per-task="$OMP_NUM_THREADS" --cpu-bind=cores \
  "$torcc" run "$job" --results "$results" "$@"
code=$?

# A job that was stopped while it waited for its checkpoint has written no results.
if ! status_is stopped && ((code != 75)); then
  if ((code == 0)) && ! status_is finished; then code=1; fi
  exit "$code"
fi
if ((restarts >= most_restarts)); then
  echo "torcc has not finished after $restarts restarts; submit it again to carry on" >&2
  exit 75
fi
scontrol requeue "$SLURM_JOB_ID"
