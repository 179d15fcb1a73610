"""How the fields of a result follow from each other: its settings, resources and copies.

Each relation holds in every honest run, however busy its machine: it is arithmetic, a count, or one
timer inside another. What is merely unlikely gets a note. timings.py and rates.py have the rest.
"""

import math
import statistics

from ..base.console import counted, listed
from ..results import options
from ..results.option_table import OPTIONS
from ..results.schema import column_of
from . import costs, rates, timings
from .judgement import ROUNDING, Judgement

# With one of these words in a variable's name, MPICH treats one host as several nodes.
PRETENDED_NODES = ("NOLOCAL", "NO_LOCAL", "CLIQUES")
# A rank's peak memory may be read once for the maximum and again for the sum, and move in between.
PEAK_MOVES_BY_BYTES = 2e6


def of_mode(judgement: Judgement) -> None:
    """The options choose the mode, and the two decide which parts a result may have."""
    mode = judgement.result.mode
    config = judgement.need("config")

    for name in ("help", "version", "dry_run", "probe", "matmult"):
        if name == "matmult" and mode == "probe":
            continue  # -probe overrides it
        is_set = bool(config.get(name))
        should_be_set = name == mode
        judgement.require(
            is_set == should_be_set, f"config.{name} does not agree with the mode {mode}"
        )

    asked_for = {
        "solve": mode == "solve",
        "fom": mode != "probe",
        "probes": mode == "probe",
        "events": config.get("log_view"),
        "roofline": config.get("roofline"),
        "overlap": config.get("measure_overlap"),
    }
    for part, is_asked_for in asked_for.items():
        if judgement.result.get(part) and not is_asked_for:
            judgement.reject(f"the result has {part}, which its options do not ask for")


def of_settings(judgement: Judgement) -> None:
    """halocg would run with these settings, and they describe one problem."""
    result = judgement.result
    settings = {
        name: result.get("config." + name, option.default) for name, option in OPTIONS.items()
    }
    settings["ranks"] = None  # config.ranks is the count that ran, and not the option
    if settings["backend"] not in OPTIONS["backend"].choices:
        settings["vec_type"] = settings["backend"]  # a vendor's own may call it anything
    for contradiction in options.contradictions(settings):
        judgement.reject(f"halocg refuses these settings: {contradiction}")

    if judgement.need("layout.name") != judgement.need("config.format"):
        judgement.reject("layout.name is not config.format")
    if judgement.need("config.backend") in ("cuda", "hip"):
        judgement.need("machine.device")

    names_a_file = bool(result.get("config.f"))
    names_a_grid = bool(result.get("config.nx"))
    if names_a_file == names_a_grid:
        judgement.reject("the result must name either a matrix file or a grid")

    side = result.get("config.n")
    if side and set(result.sides()) != {side}:
        judgement.reject(f"config.n is {side}, but nx, ny and nz differ")

    side_per_rank = result.get("config.n_per_rank")
    if side_per_rank:
        side = side_per_rank * judgement.need("config.ranks") ** (1 / 3)
        judgement.require_within("config.n", side - 1, side + 1, "-n_per_rank and the ranks give")


def variant_asked_for(judgement: Judgement) -> str:
    if judgement.result.mode == "matmult":
        return "matmult"

    ksp_type = str(judgement.need("config.ksp_type"))
    if ksp_type == "cg" and judgement.result.get("config.ksp_cg_single_reduction"):
        return "single-reduction cg"
    return ksp_type


def of_variant(judgement: Judgement) -> None:
    """The kernels that ran show which CG it was."""
    result = judgement.result
    variant = variant_asked_for(judgement)
    kernels = {**result.get("roofline.kernels", {}), **result.get("events", {})}

    foreign = [name for name in kernels if costs.VARIANT_OF_KERNEL.get(name, variant) != variant]
    if foreign:
        judgement.reject(f"the options ask for {variant}, which does not run {listed(foreign)}")

    # The baseline's variants share their kernels, but differ in the updates for each product.
    is_baseline_solve = judgement.need("config.tier") == "baseline" and variant != "matmult"
    if not is_baseline_solve or "MatMultDiag" not in kernels:
        return

    flops = {name: kernel.get("flops", 0) for name, kernel in kernels.items()}
    flops_per_product = max(costs.FLOPS_PER_NONZERO * judgement.need("problem.nonzeros"), 1)
    flops_per_update = max(costs.UPDATE_FLOPS_PER_ROW * judgement.need("problem.rows"), 1)
    products = round((flops["MatMultDiag"] + flops.get("MatMultOffDiag", 0)) / flops_per_product)
    updates = round(flops.get("VecAYPX", 0) / flops_per_update)

    iterations = updates / costs.BASELINE_UPDATES[variant]
    judgement.require(
        0 <= products - iterations <= costs.EXTRA_ITERATIONS,
        f"the options ask for {variant}, which does not run VecAYPX {updates} times "
        f"in {products} products",
    )


def of_placement(judgement: Judgement) -> None:
    """The placement accounts for the ranks, the threads and the nodes."""
    result = judgement.result
    placement = judgement.need("machine.placement")

    if not result.get("config.per_node"):
        judgement.require_equal("config.ranks", len(placement), "the placement lists")
    if column_of(placement, "rank") != list(range(len(placement))):
        judgement.reject("the placement does not list each rank once, in order")

    threads = judgement.need("machine.placement.0.threads")
    judgement.require_equal("config.threads", threads, "rank 0 has")

    hosts = len(result.hosts())
    variables = " ".join(result.get("machine.environment", {}))
    nodes_are_pretended = any(word in variables for word in PRETENDED_NODES)
    most_nodes = len(placement) if nodes_are_pretended else hosts
    judgement.require_within("machine.nodes", hosts, most_nodes, "the placement's hosts make")


def of_halo(judgement: Judgement) -> None:
    """The halo's messages are as many, and as large, as the ranks and the matrix allow."""
    result = judgement.result
    ranks = judgement.need("config.ranks")
    messages = judgement.need("halo.messages")
    judgement.require_within("halo.max_rank_neighbours", 0, ranks - 1, "the ranks allow")

    # A grid is connected, so the ranks that hold a part of it form at least a chain, with a message
    # each way on every link. A file has sides of zero, and need not be connected.
    if judgement.need("config.partition") == "box" or result.matrix_file():
        ranks_with_rows = min(ranks, *result.sides())
    else:
        ranks_with_rows = min(ranks, judgement.need("problem.rows"))
    fewest = 2 * max(ranks_with_rows - 1, 0)
    most = ranks * judgement.need("halo.max_rank_neighbours")
    judgement.require_within("halo.messages", fewest, most, f"{counted(ranks, 'rank')} would send")

    # A message holds at least one value, and at most the whole vector.
    least_bytes = costs.VALUE_BYTES * messages
    most_bytes = least_bytes * judgement.need("problem.rows")
    judgement.require_within("halo.message_bytes", least_bytes, most_bytes, "its messages hold")

    most_leaving = judgement.need("halo.message_bytes") if result.nodes() > 1 else 0
    judgement.require_within("halo.off_node_bytes", 0, most_leaving, "the halo and the nodes make")


def of_memory(judgement: Judgement) -> None:
    peak = judgement.need("memory.max_rank_peak_bytes")
    least = peak - PEAK_MOVES_BY_BYTES
    most = (peak + PEAK_MOVES_BY_BYTES) * judgement.need("config.ranks")
    judgement.require_within("memory.total_peak_bytes", least, most, "the ranks' peaks make")

    if judgement.need("config.roofline"):
        stored = rates.matrix_bytes(judgement)
        judgement.require_within("roofline.working_set_bytes", stored, math.inf, "the layout takes")


def of_meter(judgement: Judgement, meter: str) -> None:
    result = judgement.result
    joules_key = f"energy.{meter}_joules"
    mean_key = f"energy.{meter}_mean_watts"
    peak_key = f"energy.{meter}_peak_watts"
    if all(result.get(key) is None for key in (joules_key, mean_key, peak_key)):
        return

    joules = judgement.need(joules_key)
    judgement.require_within(peak_key, judgement.need(mean_key), math.inf, "the mean makes it")

    if result.get("per_node"):
        # Each copy's meters are timed by its own samples, which are not listed.
        least = joules / (result.get("cpu_time.wall_seconds") or math.inf)
        judgement.require_within(mean_key, least, math.inf, "the joules and the wall time give")
    else:
        watts = joules / (result.timed_seconds() or math.inf)
        judgement.require_equal(mean_key, watts, "the joules and the samples give")


def of_power(judgement: Judgement) -> None:
    """Watts are joules over seconds."""
    of_meter(judgement, "node")
    of_meter(judgement, "device")


def of_copy(judgement: Judgement, index: int) -> None:
    result = judgement.result
    copy = f"per_node.copies.{index}"

    first_rank = judgement.need(f"{copy}.first_rank")
    if judgement.need(f"{copy}.host") != result.get(f"machine.placement.{first_rank}.host"):
        judgement.reject(f"{copy}.host is not where its first rank ran")

    # Only the first copy's size is recorded.
    has_as_many_ranks = judgement.need(f"{copy}.ranks") == judgement.need("config.ranks")
    is_sized_by_ranks = result.get("config.n_per_rank") or result.get("config.memory_fraction")
    if has_as_many_ranks or not is_sized_by_ranks:
        fom = timings.work_of(judgement) / judgement.need(f"{copy}.median_seconds")
        judgement.require_equal(f"{copy}.fom", fom, "its time gives")


def spread_of_copies(judgement: Judgement) -> float:
    """The range of their FOMs, as a share of the mean."""
    copies = len(judgement.need("per_node.copies"))
    foms = [judgement.need(f"per_node.copies.{index}.fom") for index in range(copies)]
    return float((max(foms) - min(foms)) / statistics.mean(foms))


def of_copies(judgement: Judgement) -> None:
    """The copies cover every host and rank, and the result's own figures are the first copy's."""
    result = judgement.result
    if not result.get("config.per_node") and not result.get("per_node"):
        return
    if not judgement.need("config.per_node"):
        judgement.reject("the result lists copies, but config.per_node is false")

    copies = judgement.need("per_node.copies")
    missing = sorted(set(result.hosts()) - {copy.get("host") for copy in copies})
    if missing:
        judgement.reject(f"there is no figure for {listed(missing)}")

    ranks = judgement.need("config.ranks")
    judgement.require_equal("per_node.copies.0.ranks", ranks, "config.ranks is")
    median = float(judgement.need("seconds.median"))
    judgement.require_equal("per_node.copies.0.median_seconds", median, "its own is")
    most_ranks = result.get("config.ranks_per_copy", math.inf)
    judgement.require_within("config.ranks", 1, most_ranks, "a copy has")

    for index in range(len(copies)):
        of_copy(judgement, index)

    placed = len(judgement.need("machine.placement"))
    shared_out = sum(copy["ranks"] for copy in copies)
    first_ranks = {copy["first_rank"] for copy in copies}
    if shared_out != placed or len(first_ranks) != len(copies):
        judgement.reject(f"the copies do not share out the placement's {counted(placed, 'rank')}")

    spread = spread_of_copies(judgement)
    judgement.require_equal("per_node.spread", spread, "the copies give", abs_tol=ROUNDING)


# In the order in which their faults are told.
RELATIONS = (
    of_mode,
    of_settings,
    timings.judge_samples,
    timings.judge_wall_time,
    timings.judge_set_up_cost,
    timings.judge_set_up_parts,
    of_variant,
    of_placement,
    of_halo,
    of_memory,
    of_power,
    rates.judge_rates,
    rates.judge_roofline,
    rates.judge_events,
    of_copies,
)
