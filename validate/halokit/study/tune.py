"""The study `tune`, whose cases are what the run rules let a vendor change on a given machine."""

from typing import Dict, List, Sequence

from ..base.console import counted
from ..results import inputs, options
from ..results.option_table import OPTIONS, PROBLEM, with_role
from .best import typed_in
from .definition import SEARCH_REPEATS, TUNE, Case, Study, varied_cases
from .survey import Machine
from .varying import Axis, axis_of, settings_of, stated_by

# From the smallest that is out of cache on a laptop.
INPUTS = ("small", "medium", "large", "xlarge", "2xlarge", "3xlarge", "4xlarge", "5xlarge")
# These give `small` to a laptop, `medium` to a GPU, and `large` to 128 cores or 8 GPUs.
POINTS_A_CORE = 2**20
POINTS_A_DEVICE = 2**24
# A run of the search takes one sample, or as many as fill this time.
SEARCH_SECONDS = 0.5
# Of a node's cores between ranks and threads. Neighbouring splits differ little.
MOST_SPLITS = 5
# These concern the halo or the reductions, which one rank does not have.
BETWEEN_RANKS = ("partition", "overlap", "transport", "ksp_type")


def input_for(machine: Machine) -> str:
    """The largest that the machine's cores or GPUs have a use for."""
    points = POINTS_A_DEVICE * machine.devices or POINTS_A_CORE * machine.cores * machine.nodes
    fitting = [name for name in INPUTS if inputs.load(name).fixed["nx"] ** 3 <= points]
    return fitting[-1] if fitting else INPUTS[0]


def thread_counts(cores: int) -> List[int]:
    """That divide a node's cores evenly, from one to all."""
    divisors = [count for count in range(1, cores + 1) if cores % count == 0]
    step = (len(divisors) - 1) / (MOST_SPLITS - 1)
    return sorted({divisors[round(place * step)] for place in range(MOST_SPLITS)})


def splits_for(machine: Machine, threads: int) -> Axis:
    """`threads` are those that the user chose, or 0."""
    if machine.devices:
        return axis_of("ranks", [str(machine.device_ranks)])

    splits = []
    for count in [threads] if threads else thread_counts(machine.cores):
        ranks_a_node = max(machine.cores // count, 1)
        splits.append(f"{machine.nodes * ranks_a_node}x{count}")
    return axis_of("ranks", splits)


def values_for(machine: Machine, stated: options.Settings) -> Dict[str, Sequence[str]]:
    """The options that the rules leave open and that can matter here, with their values."""
    settings = options.in_force(stated)
    values: Dict[str, Sequence[str]] = {
        "partition": ["rows", "metis" if settings["f"] else "box"],
        "overlap": OPTIONS["overlap"].choices,
    }
    if settings["f"]:
        values["permute"] = OPTIONS["permute"].choices
    if machine.transports:
        values["transport"] = machine.transports
    if settings["tier"] != "tuned":
        return values

    # Pipelining moves more bytes to hide a reduction, which within a node of CPUs costs nothing.
    solver_is_open = not ("ksp_type" in stated or "ksp_cg_single_reduction" in stated)
    if solver_is_open and not settings["matmult"] and (machine.nodes > 1 or machine.devices):
        values["ksp_type"] = OPTIONS["ksp_type"].choices

    # `auto` counts bytes, which says less of a GPU or of a file than of a stencil on a CPU.
    if settings["format"] == "auto" and settings["f"]:
        values["format"] = ["auto", "csr", "sell"]
    elif settings["format"] == "auto" and machine.devices:
        values["format"] = ["auto", "offsets"]
    return values


def options_for(machine: Machine, extra: Sequence[str]) -> List[str]:
    """Those that every case has. The input is the user's, if their options name any problem."""
    stated = stated_by(extra)
    names_a_problem = any(name in stated for name in with_role(PROBLEM))
    words = [*extra] if names_a_problem else ["-options_file", input_for(machine), *extra]
    if machine.devices and "backend" not in stated:
        words += ["-backend", machine.backend]

    least_seconds = settings_of(words)["min_time"]
    if least_seconds:
        words += ["-repeat", "1", "-min_time", str(min(least_seconds, SEARCH_SECONDS))]
    return [*words, "-roofline", "false", "-screen_links", "false"]


def fixed_in(extra: Sequence[str]) -> options.Settings:
    """What the user typed is not varied. An input's partition, say, is only a suggestion."""
    typed: options.Settings = {}
    for mention in typed_in(extra):
        if mention.name in OPTIONS:
            options.store(typed, mention)
    return typed


def described(machine: Machine) -> str:
    nodes = counted(machine.nodes, "node")
    if machine.devices:
        return f"{nodes} with {counted(machine.devices, 'GPU')} in all"
    return f"{nodes} of {counted(machine.cores, 'core')}"


def study_for(machine: Machine, extra: Sequence[str]) -> Study:
    """`extra` are the options from the command line."""
    words = options_for(machine, extra)
    fixed = fixed_in(extra)
    values = values_for(machine, stated_by(words))

    grids = []
    for split in splits_for(machine, fixed.get("threads", 0)):
        names = [name for name in values if name not in fixed]
        if split.ranks == 1:
            names = [name for name in names if name not in BETWEEN_RANKS]

        axes = [[split], *(axis_of(name, list(values[name])) for name in names)]
        grids.append((Case("", "", split.ranks, None, words, {}, [], []), axes))

    about = f"What is fastest on {described(machine)}?"
    return Study(TUNE, about, SEARCH_REPEATS, varied_cases(grids), sweep_from=0, varies=True)
