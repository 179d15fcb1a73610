#!/bin/bash
# El Capitan, Tuolumne:  flux batch -B BANK -N NODES run/sites/el-capitan.flux INPUT [OPTION...]
# Untried on those machines: written from Flux's manual, LLNL's tutorial on the MI300A in mpibind,
# and users' public job scripts.

# flux: --job-name=halocg
# flux: --output=halocg-{{id}}.out
# flux: --nodes=1
# flux: --exclusive
# flux: --setattr=thp=always
# flux: --time-limit=20m
set -eo pipefail
# shellcheck source=run/sites/job.sh
source "${HALOCG_ROOT:=$PWD}/run/sites/job.sh" || {
  echo "Submit from halocg's folder, or name that folder in HALOCG_ROOT." >&2
  exit 2
}

load_cray_modules craype-accel-amd-gfx942 rocm
NODES=$(flux resource list -no '{nnodes}')
FLUX_BATCH_ID=$(flux getattr jobid)
export NODES RANKS_PER_NODE=${RANKS_PER_NODE:-4} MPICH_GPU_SUPPORT_ENABLED=1

# Given whole nodes, mpibind shows each rank one APU, and pins its threads to that APU's cores.
# In its greedy mode, fewer than four ranks would divide all four APUs among them.
launch() {
  place "$1"
  flux run -N "$nodes" -n "$1" --exclusive -o mpibind=smt:1,greedy:0 "${@:2}"
}
run_job el-capitan '-backend hip -transport gpu_mpi' "$@"
