#!/bin/bash
# Any Slurm cluster:  sbatch -A ACCOUNT -N NODES run/sites/slurm.sbatch INPUT [OPTION...]
# One rank a core. With fewer (--ntasks-per-node), they share out the cores as threads, or take as
# many threads as --cpus-per-task says. Load your modules before submitting. If srun needs telling
# which MPI this is, set SLURM_MPI_TYPE (pmix or pmi2).
#SBATCH --job-name=halocg
#SBATCH --output=halocg-%j.out
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:20:00
set -eo pipefail
# shellcheck source=run/sites/job.sh
source "${HALOCG_ROOT:=$PWD}/run/sites/job.sh" || {
  echo "Submit from halocg's folder, or name that folder in HALOCG_ROOT." >&2
  exit 2
}

# To Slurm a CPU is a hardware thread or a core, by the site's choice or by --hint=nomultithread.
read -r cpus sockets cores_a_socket < <(sinfo -ahN -n "$SLURMD_NODENAME" -o '%c %X %Y')
export CPUS_PER_CORE=${SLURM_THREADS_PER_CORE:-$((cpus / (sockets * cores_a_socket)))}
export NODES=$SLURM_JOB_NUM_NODES CORES=$((SLURM_CPUS_ON_NODE / CPUS_PER_CORE))

# That hint makes sbatch invent a task count, which cannot be told from the same count asked for.
invented=$((NODES * ${SLURM_THREADS_PER_CORE:-0}))
if [[ -n ${SLURM_NTASKS_PER_NODE:-} ]]; then
  usual=$SLURM_NTASKS_PER_NODE
elif ((${SLURM_NTASKS:-$invented} != invented)); then
  ((SLURM_NTASKS % NODES == 0)) || refuse "$SLURM_NTASKS tasks do not divide among $NODES nodes"
  usual=$((SLURM_NTASKS / NODES))
else
  usual=$((CORES / ${SLURM_CPUS_PER_TASK:-1}))
  if ((usual == 0)); then usual=1; fi
fi
export RANKS_PER_NODE=${RANKS_PER_NODE:-$usual}

# srun packs its tasks into the first CPUs that suffice, so each asks for its whole share of a node.
# A study's smaller cases are spread in the same way, with no more threads than its full ones.
launch() {
  place "$1"
  local cores=$((CORES / per_node)) unit=cores
  local cpus=$((cores * CPUS_PER_CORE))
  if ((cpus == 0)); then # there are more ranks than cores
    cpus=1
    unit=threads
  fi

  local ranks_on_full_node=$((per_node > RANKS_PER_NODE ? per_node : RANKS_PER_NODE))
  local threads=$((CORES / ranks_on_full_node))
  if ((threads == 0)); then threads=1; fi
  threads=${OMP_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-$threads}}
  OMP_NUM_THREADS=$threads OMP_PLACES=${OMP_PLACES:-cores} OMP_PROC_BIND=${OMP_PROC_BIND:-spread} \
    srun -N "$nodes" -n "$1" --ntasks-per-node="$per_node" -c "$cpus" --cpu-bind="$unit" "${@:2}"
}
run_job slurm '' "$@"
