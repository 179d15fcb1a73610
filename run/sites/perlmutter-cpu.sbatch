#!/bin/bash
# Perlmutter's CPU nodes:  sbatch -A ACCOUNT -N NODES run/sites/perlmutter-cpu.sbatch INPUT [OPTION...]
# Untried on that machine: written from NERSC's hardware pages and users' public job scripts.
#SBATCH --job-name=halocg
#SBATCH --output=halocg-%j.out
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --constraint=cpu
#SBATCH --qos=regular
#SBATCH --exclusive
#SBATCH --time=00:20:00
set -eo pipefail
# shellcheck source=run/sites/job.sh
source "${HALOCG_ROOT:=$PWD}/run/sites/job.sh" || {
  echo "Submit from halocg's folder, or name that folder in HALOCG_ROOT." >&2
  exit 2
}

load_cray_modules cpu
export NODES=$SLURM_JOB_NUM_NODES RANKS_PER_NODE=${RANKS_PER_NODE:-128}
export OMP_PLACES=cores OMP_PROC_BIND=close

# Fewer RANKS_PER_NODE share out the 128 cores as threads. -c counts two CPUs a core.
launch() {
  place "$1"
  local ranks_on_full_node=$((per_node > RANKS_PER_NODE ? per_node : RANKS_PER_NODE))
  local cores=$((128 / ranks_on_full_node))
  OMP_NUM_THREADS=$cores srun -N "$nodes" -n "$1" --ntasks-per-node="$per_node" -c $((2 * cores)) \
    --cpu-bind=cores "${@:2}"
}
run_job perlmutter-cpu '' "$@"
