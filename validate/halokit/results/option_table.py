"""halocg's options: what each takes, and what it means to a verdict.

This restates src/options/table.def, which a vendor may edit. A test holds the two to each other.
"""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

# An input fixes the PROBLEM even by its silence, and the METHOD where it speaks. The PLATFORM is
# the vendor's to change. Runs that differ in METHOD or PLATFORM are not repeats of one job.
PROBLEM = "problem"
METHOD = "method"
PLATFORM = "platform"
OTHER = "other"

# halocg's own limits, so that the tools refuse what it would refuse.
MAX_POINTS_A_SIDE = 200000
MAX_SAMPLES = 1000000
MAX_TEXT_BYTES = 4095
MAX_NUMBER_LETTERS = 63
INT32_MAX = 2**31 - 1

TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")
# A number in lower case. Its exponent may be Fortran's d.
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([de][-+]?[0-9]+)?")
# PETSc's viewers that -log_view takes: "ascii", ":FILE" or both, but no format such as ascii_xml.
VIEWER = re.compile(r"((?i:ascii))?(:(?!.*:ascii_).*)?")


class Option(NamedTuple):
    role: str
    kind: type
    default: Any = None
    limits: Tuple[float, float] = (0, 0)
    choices: Tuple[str, ...] = ()


def flag(role: str, default: bool = False) -> Option:
    return Option(role, bool, default)


def choice(role: str, names: str) -> Option:
    """The first of the names is the default."""
    choices = tuple(names.split())
    return Option(role, str, default=choices[0], choices=choices)


OPTIONS: Dict[str, Option] = {
    # The problem
    "stencil": choice(PROBLEM, "27 7 q2"),
    "n": Option(PROBLEM, int, 100, (2, MAX_POINTS_A_SIDE)),
    **dict.fromkeys(("nx", "ny", "nz"), Option(PROBLEM, int, None, (2, MAX_POINTS_A_SIDE))),
    "n_per_rank": Option(PROBLEM, int, None, (2, 1290)),
    "memory_fraction": Option(PROBLEM, float, None, (1e-6, 1)),
    "rank_memory": Option(PROBLEM, float, None, (1e-3, 1e6)),
    "rank_host_memory": Option(PROBLEM, float, None, (1e-3, 1e6)),
    "shared_memory": flag(PROBLEM),
    "f": Option(PROBLEM, str),
    "mat_symmetric": flag(PROBLEM),
    "matmult": flag(PROBLEM),
    "its": Option(PROBLEM, int, 100, (1, INT32_MAX)),
    "pc_type": choice(PROBLEM, "jacobi none"),
    "ksp_norm_type": choice(PROBLEM, "preconditioned unpreconditioned natural"),
    "ksp_rtol": Option(PROBLEM, float, 1e-5, (0, 1)),
    "ksp_atol": Option(PROBLEM, float, 1e-50, (0, 1e300)),
    "fixed_its": Option(PROBLEM, int, None, (1, 2e9)),
    # The method
    "tier": choice(METHOD, "tuned baseline"),
    "coefficient_seed": Option(METHOD, int, None, (0, 1e15)),
    "ksp_type": choice(METHOD, "cg pipecg"),
    "ksp_cg_single_reduction": flag(METHOD),
    "ksp_divtol": Option(METHOD, float, 1e4, (1, 1e300)),
    "ksp_max_it": Option(METHOD, int, 10000, (1, 2e9)),
    "format": choice(
        METHOD, "auto csr offsets symmetric sell cusparse_sell tiles blocks symmetric_blocks"
    ),
    "per_node": flag(METHOD),
    "ranks_per_copy": Option(METHOD, int, None, (1, INT32_MAX)),
    "probe_window": Option(METHOD, int, 64, (1, 65536)),
    "probe_distinct": flag(METHOD),
    "probe_pairing": choice(METHOD, "block neighbour"),
    "probe_barrier": flag(METHOD, True),
    "probe_peers": Option(METHOD, int, None, (1, 65536)),
    "probe_work": Option(METHOD, float, 100, (0.01, 1e6)),
    "probe_table": Option(METHOD, int, 32, (1, 1 << 24)),
    # The platform
    "backend": choice(PLATFORM, "cpu cuda hip kokkos"),
    "ranks": Option(PLATFORM, int, None, (1, 1e7)),
    "threads": Option(PLATFORM, int, None, (1, 4096)),
    "partition": choice(PLATFORM, "rows box metis"),
    "permute": choice(PLATFORM, "none rcm"),
    "overlap": choice(PLATFORM, "scatter_first mult_first off"),
    "transport": choice(PLATFORM, "staged gpu_mpi nccl rccl"),
    "device_map": Option(PLATFORM, str),
    "graph_rows": Option(PLATFORM, int, 4000000, (0, INT32_MAX)),
    "repeatable_spmv": flag(PLATFORM),
    "wide_indices_from": Option(PLATFORM, int, 2**31, (1, 2**31)),
    "kokkos_spmv": choice(PLATFORM, "vendor native"),
    # Other names for the above, the length of a run, and its output
    "mat_type": choice(OTHER, "aij aijcusparse aijhipsparse aijkokkos"),
    "vec_type": choice(OTHER, "standard cuda hip kokkos"),
    "matload_block_size": Option(OTHER, int, None, (1, 8)),
    "ranks_per_node": Option(OTHER, int, None, (1, 100000)),
    "repeat": Option(OTHER, int, 3, (1, MAX_SAMPLES)),
    "screen_links": Option(OTHER, bool, True),
    "stall_time": Option(OTHER, float, 600, (0, 1e7)),
    "min_time": Option(OTHER, float, None, (0, 1e7)),
    "probe_its": Option(OTHER, int, None, (1, INT32_MAX)),
    "probe_time": Option(OTHER, float, 0.01, (1e-6, 3600)),
    **dict.fromkeys(("probe", "probe_sizes", "probe_buffers"), Option(OTHER, str)),
    **dict.fromkeys(("label", "note", "json", "options_file"), Option(OTHER, str)),
    **dict.fromkeys(("roofline", "print_timing"), flag(OTHER, True)),
    **dict.fromkeys(("use_gpu_aware_mpi", "assume_gpu_aware_mpi", "measure_overlap"), flag(OTHER)),
    **dict.fromkeys(("log_view", "log_view_gpu_time", "log_view_blocking"), flag(OTHER)),
    **dict.fromkeys(("log_sync", "ksp_monitor", "ksp_converged_reason", "ksp_view"), flag(OTHER)),
    **dict.fromkeys(("split_ksp", "options_left", "dry_run", "help", "version"), flag(OTHER)),
}

# The options that change the work of a solve, with their standard values.
SOLVE_STANDARD = {
    name: OPTIONS[name].default for name in ("pc_type", "ksp_norm_type", "ksp_rtol", "ksp_atol")
}


def with_role(*roles: str) -> List[str]:
    return [name for name, option in OPTIONS.items() if option.role in roles]


def truth_of(name: str, text: Optional[str]) -> bool:
    if text is None or text.lower() in TRUE_WORDS:
        return True
    if text.lower() in FALSE_WORDS:
        return False

    if name != "log_view":
        raise ValueError("takes true or false")
    if not VIEWER.fullmatch(text):
        raise ValueError("takes true or false, or :FILE")
    return True


def choice_of(name: str, word: str) -> str:
    if name in ("mat_type", "vec_type"):
        # PETSc's seqaij and mpiaij are both aij, and its vectors seq and mpi are both standard.
        word = re.sub("^(seq|mpi)", "", word) or "standard"

    choices = OPTIONS[name].choices
    if word not in choices:
        raise ValueError("takes one of " + ", ".join(choices))
    return word


def number_of(option: Option, word: str) -> float:
    if len(word) > MAX_NUMBER_LETTERS or not NUMBER.fullmatch(word):
        raise ValueError("needs a number")
    spelled = word.replace("d", "e")
    number = float(spelled)

    # A count may have a point only with an exponent, since 1.000 may mean a thousand.
    has_bare_point = "." in spelled and "e" not in spelled
    if option.kind is int and (has_bare_point or not number.is_integer()):
        raise ValueError("needs a whole number")

    low, high = option.limits
    if not low <= number <= high:
        raise ValueError(f"must be from {low:.10g} to {high:.10g}")
    return int(number) if option.kind is int else number


def value_of(name: str, text: Optional[str]) -> Any:
    """`text` is None for an option given alone. Raises ValueError with what the option takes."""
    option = OPTIONS[name]
    if option.kind is bool:
        return truth_of(name, text)

    if not text:
        raise ValueError("needs a value")
    if option.choices:
        return choice_of(name, text.lower())
    if option.kind is not str:
        return number_of(option, text.lower())

    if len(text.encode("utf-8", "surrogateescape")) > MAX_TEXT_BYTES:
        raise ValueError(f"takes at most {MAX_TEXT_BYTES} bytes")
    return text
