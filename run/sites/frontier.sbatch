#!/bin/bash
# Frontier:  sbatch -A ACCOUNT -N NODES run/sites/frontier.sbatch INPUT [OPTION...]
# Crusher had the same nodes, and crusher.sbatch is a link to this file.
# Untried on those machines: written from OLCF's user guide.
#SBATCH --job-name=halocg
#SBATCH --output=halocg-%j.out
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --partition=batch
#SBATCH --time=00:20:00
set -eo pipefail
# shellcheck source=run/sites/job.sh
source "${HALOCG_ROOT:=$PWD}/run/sites/job.sh" || {
  echo "Submit from halocg's folder, or name that folder in HALOCG_ROOT." >&2
  exit 2
}

load_cray_modules craype-accel-amd-gfx90a rocm
export NODES=$SLURM_JOB_NUM_NODES RANKS_PER_NODE=${RANKS_PER_NODE:-8}
export MPICH_GPU_SUPPORT_ENABLED=1 OMP_PLACES=cores OMP_PROC_BIND=close

# Each of the 8 GCDs has 7 usable cores near it. A rank stays within those, because one that spans
# NUMA domains aborts in Cray MPICH.
launch() {
  place "$1" 8
  local cores=$((7 / sharing)) gpus=--gpus-per-task=1 network=''
  if ((sharing != 1)); then gpus=--ntasks-per-gpu=$sharing; fi
  demand_nccl_plugin OFI
  if nccl_leaves_node "$@"; then
    load_modules rccl-net-plugin
    network=--network=disable_rdzv_get # for the rendezvous protocol that the module chooses
  fi
  OMP_NUM_THREADS=$cores srun -N "$nodes" -n "$1" -c "$cores" "$gpus" --gpu-bind=closest \
    ${network:+"$network"} "${@:2}"
}
run_job "${SLURM_CLUSTER_NAME:-frontier}" '-backend hip -transport gpu_mpi' "$@"
