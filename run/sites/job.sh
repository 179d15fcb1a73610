# shellcheck shell=bash
# What the batch scripts share. Each defines `launch RANKS PROGRAM [OPTION...]`, exports NODES and
# RANKS_PER_NODE, and ends with run_job. See docs/machines.md.
export HALOCG_ROOT

refuse() {
  echo "halocg job: $*" >&2
  exit 2
}

# Fills as few nodes as RANKS_PER_NODE allows, evenly. Sets `nodes`, `per_node`, and `sharing`: how
# many ranks are in each of a node's SLOTS, such as its GPUs.
# shellcheck disable=SC2034,SC2153
place() {
  local ranks=$1 slots=${2:-1}
  nodes=$(((ranks + RANKS_PER_NODE - 1) / RANKS_PER_NODE))
  if ((nodes > NODES)); then nodes=$NODES; fi
  per_node=$(((ranks + nodes - 1) / nodes))
  sharing=$(((per_node + slots - 1) / slots))
}

# After `place`, names the plugin without which NCCL is to fail, rather than fall back to TCP. A
# launch on one node may be given no network, even in a larger job, and needs none.
demand_nccl_plugin() {
  if ((nodes > 1)); then export NCCL_NET=$1; else unset NCCL_NET; fi
}

# After `place`, whether these options, or the files that they name, ask for NCCL between nodes. The
# network settings that it needs change MPI's speed too, so the scripts make them only then.
nccl_leaves_node() {
  local word previous='' files=()
  for word; do
    if [[ $previous == -options_file ]]; then files+=("$word"); fi
    previous=$word
  done

  # "-transport nccl" or "-transport=rccl", perhaps quoted, and not in a comment.
  local asks_for_nccl='^[^#]*-transport(\s+|=)\W?[nr]ccl'
  ((nodes > 1)) && grep -qsiE "$asks_for_nccl" - "${files[@]}" <<<"$*"
}

# Prints the tier that these options end by asking for, if any.
tier_among() {
  echo " ${*,,} " | sed -nE 's/.* --?tier[ =]([a-z]+) .*/\1/p'
}

find_program() {
  local candidate
  for candidate in "$HALOCG_ROOT/build/halocg" "$HALOCG_ROOT/../../bin/halocg" halocg; do
    command -v "${HALOCG:-$candidate}" && return
  done
  return 1
}

# Prints the modules that the executable was built with, one NAME/VERSION a line.
recorded_modules() {
  LC_ALL=C grep -aos ' module=[[:graph:]]*' "$(find_program)" | cut -d= -f2 || :
}

# Loads each module at the version that the executable records, or else at the one that was loaded
# when the job was submitted. A bare name would put the site's default in its place.
load_modules() {
  local name versions modules=()
  versions=$(recorded_modules)$'\n'${LOADEDMODULES//:/$'\n'}
  for name; do
    modules+=("$(grep -m1 "^$name/" <<<"$versions" || echo "$name")")
  done
  module load "${modules[@]}"
}

# Restores the Cray environment that the executable was built in, then loads the modules named.
# The order is that of OLCF's guide to Frontier: a cpe module changes the versions of the others.
load_cray_modules() {
  local recorded environment name version
  recorded=$(recorded_modules)

  environment=$(grep -m1 '^PrgEnv-' <<<"$recorded") || environment=PrgEnv-gnu
  load_modules "${environment%%/*}"

  for name in cpe gcc gcc-native cce amd cray-mpich; do
    if version=$(grep -m1 "^$name/" <<<"$recorded"); then module load "$version"; fi
  done
  load_modules "$@"

  # Without this, a program gets the system's default MPI, whichever module is loaded.
  if [[ -n ${CRAY_LD_LIBRARY_PATH:-} ]]; then
    export LD_LIBRARY_PATH=$CRAY_LD_LIBRARY_PATH${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  fi
}

# run_job SITE 'SITE OPTIONS' [INPUT | study STUDY [STUDY OPTION...] --] [HALOCG OPTION...]
run_job() {
  local site=$1 site_options=$2 program words
  shift 2

  # Without arguments, which bsub cannot pass, the job is named in HALOCG_JOB.
  read -ra words <<<"${HALOCG_JOB:-}"
  if (($# == 0)); then set -- "${words[@]}"; fi

  [[ $# -gt 0 && $1 != -* ]] || refuse "name an input, such as small, or say: study NAME"
  [[ $RANKS_PER_NODE =~ ^[1-9][0-9]*$ ]] || refuse "RANKS_PER_NODE is '$RANKS_PER_NODE', not a count"
  program=$(find_program) || refuse "there is no ${HALOCG:-halocg}; build it, or name it in HALOCG"

  # run_study and run_input read this function's local variables.
  local name=$1
  shift
  if [[ $name == study ]]; then run_study "$@"; else run_input "$@"; fi
}

# launch_case 'SITE OPTIONS' RANKS PROGRAM [OPTION...]
# The site's options come first, so that the study's stand. But a study that was written for one
# vendor's GPUs gets this site's.
launch_case() {
  local words word previous site_backend=''
  read -ra words <<<"$1"
  if [[ $1 =~ -backend\ (cuda|hip) ]]; then site_backend=${BASH_REMATCH[1]}; fi

  for word in "${@:4}"; do
    previous=${words[*]: -1}
    if [[ "$previous $word" =~ ^-backend\ (cuda|hip)$ ]]; then word=${site_backend:-$word}; fi
    words+=("$word")
  done

  launch "$2" "$3" "${words[@]}"
}

run_study() {
  [[ $# -gt 0 && $1 != -- ]] || refuse "name the study"
  export -f launch_case launch place demand_nccl_plugin nccl_leaves_node
  export -f load_modules recorded_modules find_program
  exec "$HALOCG_ROOT/run/study" --program "$program" \
    --launcher "bash -c 'launch_case \"\$@\"' launch '$site_options' {ranks}" "$@"
}

# Sets `result` to the first of STEM.json, STEM-2.json and so on that no other launch has written or
# claimed. A requeued job keeps its number, and so do the runs of one allocation.
claim_result() {
  local number=1
  result=$1.json
  mkdir -p "$(dirname "$1")"
  until [[ ! -e $result ]] && mkdir "$result.claim" 2>/dev/null; do
    [[ -e $result || -e $result.claim ]] || refuse "cannot write $result; set HALOCG_RESULTS"
    number=$((number + 1))
    result=$1-$number.json
  done
}

run_input() {
  local input=$HALOCG_ROOT/inputs/$name.opts status=0 check_options tier demands
  [[ -f $input ]] || input=$name
  [[ -f $input ]] || refuse "$name is neither a file nor an input in $HALOCG_ROOT/inputs"

  local result job=${FLUX_BATCH_ID:-${SLURM_JOB_ID:-${LSB_JOBID:-$$}}}
  claim_result "${HALOCG_RESULTS:-results/$site/$(basename "$input" .opts)}/$job"

  trap : TERM INT HUP USR1 USR2 XCPU ALRM # stay to report on the samples that halocg leaves
  read -ra words <<<"$site_options"
  launch $((NODES * RANKS_PER_NODE)) "$program" -options_file "$input" "${words[@]}" "$@" \
    -json "$result" || status=$?
  rmdir "$result.claim"
  [[ -e $result ]] || refuse "the launch ended with status $status, and wrote no result"

  read -ra check_options <<<"${HALOCG_CHECK:-}"
  tier=$(tier_among "$@")
  demands=(--input "$input" ${tier:+--tier "$tier"})
  if grep -q '"mode": "probe"' "$result"; then demands=(--input none); fi # probes have neither
  "$HALOCG_ROOT/validate/check" "${demands[@]}" "${check_options[@]}" "$result" || return
  return "$status"
}
