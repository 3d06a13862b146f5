#!/bin/bash
# Submits slurm.sh with one rank for each GPU. Run it yourself, not through sbatch:
#
#   jobscripts/slurm-gpu.sh [sbatch's options, each as --name=value] JOB.ini [torcc's flags]
#
# TORCC_GPUS is the number of GPUs on a node. A rank's threads copy data to and from its GPU; eight are enough.
set -u

gpus=${TORCC_GPUS:-4}
options=()
while [[ ${1:-} == --* ]]; do
  options+=("$1")
  shift
done
job=${1:?usage: slurm-gpu.sh [--nodes=N ...] JOB.ini}
shift

exec sbatch --gpus-per-node="$gpus" --ntasks-per-node="$gpus" --cpus-per-task=8 "${options[@]}" \
  "$(dirname "$(readlink -f "$0")")/slurm.sh" "$job" --device cuda "$@"
