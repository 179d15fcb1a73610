#!/bin/bash
# Perlmutter's GPU nodes:  sbatch -A ACCOUNT -N NODES run/sites/perlmutter-gpu.sbatch INPUT [OPTION...]
# Untried on that machine: written from NERSC's hardware pages and users' public job scripts.
#SBATCH --job-name=halocg
#SBATCH --output=halocg-%j.out
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --constraint=gpu
#SBATCH --qos=regular
#SBATCH --exclusive
#SBATCH --gpus-per-node=4
#SBATCH --time=00:20:00
set -eo pipefail
# shellcheck source=run/sites/job.sh
source "${HALOCG_ROOT:=$PWD}/run/sites/job.sh" || {
  echo "Submit from halocg's folder, or name that folder in HALOCG_ROOT." >&2
  exit 2
}

load_cray_modules cudatoolkit craype-accel-nvidia80
export NODES=$SLURM_JOB_NUM_NODES RANKS_PER_NODE=${RANKS_PER_NODE:-4}
export MPICH_GPU_SUPPORT_ENABLED=1 MPICH_OFI_NIC_POLICY=GPU OMP_PLACES=cores OMP_PROC_BIND=close

# Slurm's own GPU binding breaks CUDA IPC, so own-gpu does it. The GPUs are numbered against the
# order of the NUMA domains, and -c counts two CPUs a core.
launch() {
  place "$1" 4
  local cores=$((16 / sharing))
  demand_nccl_plugin 'AWS Libfabric'
  if nccl_leaves_node "$@"; then load_modules nccl; fi # with its libfabric plugin
  OMP_NUM_THREADS=$cores srun -N "$nodes" -n "$1" --ntasks-per-node="$per_node" -c $((2 * cores)) \
    --distribution=block:block --cpu-bind=cores --gpus-per-node=4 --gpu-bind=none \
    "$HALOCG_ROOT/run/sites/own-gpu" 3,2,1,0 "$sharing" "${@:2}"
}
run_job perlmutter-gpu '-backend cuda -transport gpu_mpi' "$@"
