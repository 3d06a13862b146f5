#!/bin/bash
# Runs a torcc job under PBS Professional or OpenPBS, and submits itself again at each time limit until the job has
# ended. Copy it and edit the #PBS lines: options on qsub's command line would not reach the later submissions.
#
#   qsub -v JOB=JOB.ini pbs.sh
#
#PBS -N torcc
#PBS -l select=1:ncpus=32:mpiprocs=2:ompthreads=16
#PBS -l place=scatter:excl
#PBS -l walltime=12:00:00
#PBS -j oe
set -u

script=$(readlink -f "$0")
cd "$PBS_O_WORKDIR" || exit
export JOB=${JOB:?usage: qsub -v JOB=JOB.ini pbs.sh}
export TORCC=${TORCC:-torcc} MPIEXEC=${MPIEXEC:-mpiexec}
export TORCC_RESULTS=${TORCC_RESULTS:-${JOB%.ini}.json}
export TORCC_MOST_RESTARTS=${TORCC_MOST_RESTARTS:-100} TORCC_RESTARTS=${TORCC_RESTARTS:-0}
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
export OMP_PLACES=${OMP_PLACES:-cores} OMP_PROC_BIND=${OMP_PROC_BIND:-close}

# Launchers can lose the exit status after a signal, so the results file decides.
status_is() { grep -qs "^ *\"status\": \"$1\"" -- "$TORCC_RESULTS"; }

# If torcc cannot even start, the last run's word must not resubmit this one.
if status_is stopped; then rm -- "$TORCC_RESULTS"; fi

limit=$(qstat -f "$PBS_JOBID" | awk '$1 == "Resource_List.walltime" { split($3, t, ":"); print 3600 * t[1] + 60 * t[2] + t[3] }')
if [[ -z $limit ]]; then
  echo "qstat does not tell the walltime of job $PBS_JOBID; request one with #PBS -l walltime" >&2
  exit 2
fi
spare=$((limit < 600 ? limit / 10 : 60)) # to start the ranks, and to resubmit

# The binding option is that of MPICH's launcher.
"$MPIEXEC" -n "$(wc -l <"$PBS_NODEFILE")" -bind-to "core:$OMP_NUM_THREADS" \
  "$TORCC" run "$JOB" --results "$TORCC_RESULTS" --walltime "$((limit - spare - SECONDS))s"
code=$?

# A job that was stopped while it waited for its checkpoint has written no results.
if ! status_is stopped && ((code != 75)); then
  if ((code == 0)) && ! status_is finished; then code=1; fi
  exit "$code"
fi
if ((TORCC_RESTARTS >= TORCC_MOST_RESTARTS)); then
  echo "torcc has not finished after $TORCC_RESTARTS restarts; submit it again to carry on" >&2
  exit 75
fi
TORCC_RESTARTS=$((TORCC_RESTARTS + 1))
qsub -v JOB,TORCC,MPIEXEC,TORCC_RESULTS,TORCC_MOST_RESTARTS,TORCC_RESTARTS "$script"
