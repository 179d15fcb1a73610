"""How the fields of a result follow from each other.

Each relation holds in every honest run, however busy its machine: it is arithmetic, a count, or one
timer inside another. What is merely unlikely gets a note.
"""

import math
import statistics
from typing import Tuple

from ..base.console import counted, listed
from ..results import options
from ..results.option_table import MAX_SAMPLES, OPTIONS
from . import costs
from .judgement import Judgement

GIGA = 1e9
# With these, MPICH treats one host as several nodes.
PRETENDED_NODES = ("NOLOCAL", "NO_LOCAL", "CLIQUES")
# A device's clock is not the host's.
CLOCKS_AGREE_TO, CLOCK_TICK = 0.01, 1e-4
# Solves that do not repeat bit for bit may stop at different iterations.
UNREPEATABLE_ITERATIONS = 1.5
# Version 0.1 reads a rank's peak memory once for the maximum and again for the sum.
PEAK_MOVES_BY = 2e6


def work_of(j: Judgement) -> float:
    """The numerator of the FOM."""
    solve = j.result.mode == "solve"
    return float(j.need("problem.rows") if solve else 2e-9 * j.need("problem.nonzeros"))


def repeats_in_a_sample(j: Judgement) -> int:
    """A -matmult sample is listed as the time of one of its products."""
    return int(j.need("config.its")) if j.result.mode == "matmult" else 1


def matrix_bytes(j: Judgement) -> float:
    return float(j.need("layout.bytes_per_nonzero") * j.need("problem.nonzeros"))


def is_of_first_release(j: Judgement) -> bool:
    """It recorded neither the wall time nor the watts. A later result must have them."""
    return bool(j.result.get("build.version", "").startswith("0.1."))


def of_mode(j: Judgement) -> None:
    """The options choose the mode, and the two decide which parts a result may have."""
    mode, config = j.result.mode, j.need("config")
    for name in ("help", "version", "dry_run", "probe", "matmult"):
        agrees = bool(config.get(name)) == (name == mode) or (name, mode) == ("matmult", "probe")
        j.require(agrees, f"config.{name} does not agree with the mode {mode}")
    allowed = {
        "solve": mode == "solve",
        "fom": mode != "probe",
        "probes": mode == "probe",
        "events": config.get("log_view"),
        "roofline": config.get("roofline"),
        "overlap": config.get("measure_overlap"),
    }
    for part in filter(j.result.get, allowed):
        j.require(allowed[part], f"the result has {part}, which its options do not ask for")


def of_settings(j: Judgement) -> None:
    settings = {name: j.result.get("config." + name, o.default) for name, o in OPTIONS.items()}
    settings["ranks"] = None  # the count that ran, and not the option
    if settings["backend"] not in OPTIONS["backend"].choices:
        settings["vec_type"] = settings["backend"]  # a vendor's own may call it anything
    j.faults += [
        f"halocg refuses these settings: {why}" for why in options.contradictions(settings)
    ]
    j.require(j.need("layout.name") == j.need("config.format"), "layout.name is not config.format")
    if j.need("config.backend") in ("cuda", "hip"):
        j.need("machine.device")
    sizes = [key for key in ("f", "nx") if j.result.get("config." + key)]
    j.require(len(sizes) == 1, "the result must name either a matrix file or a grid")
    side = j.result.get("config.n")
    j.require(
        not side or set(j.result.sides()) == {side}, f"config.n is {side}, but nx, ny and nz differ"
    )
    if j.result.get("config.n_per_rank"):
        side = j.need("config.n_per_rank") * j.need("config.ranks") ** (1 / 3)
        j.within("config.n", side - 1, side + 1, "-n_per_rank and the ranks give")


def of_variant(j: Judgement) -> None:
    """The kernels that ran show which CG it was."""
    variant = "matmult" if j.result.mode == "matmult" else j.need("config.ksp_type")
    if variant == "cg" and j.result.get("config.ksp_cg_single_reduction"):
        variant = "single-reduction cg"
    kernels = {**j.result.get("roofline.kernels", {}), **j.result.get("events", {})}
    foreign = [name for name in kernels if costs.VARIANT_OF_KERNEL.get(name, variant) != variant]
    j.require(not foreign, f"the options ask for {variant}, which does not run {listed(foreign)}")
    flops = {name: kernel.get("flops", 0) for name, kernel in kernels.items()}
    if j.need("config.tier") == "baseline" and variant != "matmult" and "MatMultDiag" in flops:
        multiplied = flops["MatMultDiag"] + flops.get("MatMultOffDiag", 0)
        products = round(multiplied / max(2 * j.need("problem.nonzeros"), 1))
        updates = round(flops.get("VecAYPX", 0) / max(2 * j.need("problem.rows"), 1))
        j.require(
            0 <= products - updates / costs.BASELINE_UPDATES[variant] <= costs.EXTRA_ITERATIONS,
            f"the options ask for {variant}, which does not run VecAYPX {updates} times "
            f"in {products} products",
        )


def of_placement(j: Judgement) -> None:
    placement, hosts = j.need("machine.placement"), j.result.hosts()
    if not j.result.get("config.per_node"):
        j.recomputed("config.ranks", len(placement), "the placement lists")
    j.require(
        [place.get("rank") for place in placement] == list(range(len(placement))),
        "the placement does not list each rank once, in order",
    )
    j.recomputed("config.threads", j.need("machine.placement.0.threads"), "rank 0 has")
    environment = j.result.get("machine.environment", {})
    pretended = any(word in name for name in environment for word in PRETENDED_NODES)
    most = len(placement) if pretended else len(hosts)
    j.within("machine.nodes", len(hosts), most, "the placement's hosts make")


def of_halo(j: Judgement) -> None:
    ranks, messages = j.need("config.ranks"), j.need("halo.messages")
    j.within("halo.max_rank_neighbours", 0, ranks - 1, "the ranks allow")
    # A grid is connected, so all the ranks that hold a part of it exchange messages.
    boxes = j.need("config.partition") == "box"
    parts = min(j.result.sides()) if boxes or j.result.matrix_file() else j.need("problem.rows")
    fewest, most = 2 * (min(ranks, parts) - 1), ranks * j.need("halo.max_rank_neighbours")
    j.within("halo.messages", max(fewest, 0), most, f"{counted(ranks, 'rank')} would send")
    most = 8 * messages * j.need("problem.rows")
    j.within("halo.message_bytes", 8 * messages, most, "its messages hold")
    if j.result.get("halo.off_node_bytes") is not None:
        leaving = j.need("halo.message_bytes") * (j.result.nodes() > 1)
        j.within("halo.off_node_bytes", 0, leaving, "the halo and the nodes make")


def of_memory(j: Judgement) -> None:
    peak = j.need("memory.max_rank_peak_bytes")
    most = (peak + PEAK_MOVES_BY) * j.need("config.ranks")
    j.within("memory.total_peak_bytes", peak - PEAK_MOVES_BY, most, "the ranks' peaks make")
    if j.need("config.roofline"):
        j.within("roofline.working_set_bytes", matrix_bytes(j), math.inf, "the layout takes")


def of_power(j: Judgement) -> None:
    """Each copy's meters are timed by its own samples, which are not listed."""
    for meter in ("energy.node_", "energy.device_"):
        figures = ["mean_watts", "peak_watts"] + ["joules"] * (not is_of_first_release(j))
        if all(j.result.get(meter + figure) is None for figure in figures):
            continue
        joules = j.need(meter + "joules")
        j.within(meter + "peak_watts", j.need(meter + "mean_watts"), math.inf, "the mean makes it")
        if j.result.get("per_node"):
            least = joules / (j.result.get("cpu_time.wall_seconds") or math.inf)
            j.within(meter + "mean_watts", least, math.inf, "the joules and the wall time give")
        else:
            watts = joules / (j.result.timed_seconds() or math.inf)
            j.recomputed(meter + "mean_watts", watts, "the joules and the samples give")


def of_wall_time(j: Judgement) -> None:
    """One clock runs around all the samples, of every copy."""
    if is_of_first_release(j) and not j.result.get("cpu_time"):
        return
    medians = [copy.get("median_seconds", 0) for copy in j.result.get("per_node.copies", [])]
    filled = max(j.result.timed_seconds(), max(medians, default=0) * repeats_in_a_sample(j))
    wall = j.need("cpu_time.wall_seconds")
    j.require(
        filled <= wall * (1 + CLOCKS_AGREE_TO),
        f"the samples fill {filled:.6g} s, which outlasts their wall time of {wall:.6g} s",
    )


def of_set_up(j: Judgement) -> None:
    if j.result.get("seconds.set_up_iterations") is not None or not is_of_first_release(j):
        cost = j.result.set_up_iterations() or 0.0
        j.recomputed("seconds.set_up_iterations", cost, "the set-up and the samples give")
    most = j.need("seconds.set_up") * (1 + CLOCKS_AGREE_TO) + CLOCK_TICK
    events = [name for name, e in j.result.get("events", {}).items() if e.get("stage") == "set_up"]
    for part in ["layout.set_up_seconds", *(f"events.{name}.seconds" for name in events)]:
        j.within(part, 0, most, "the whole set-up allows")


def of_samples(j: Judgement) -> None:
    samples = j.need("seconds.samples")
    median = float(statistics.median(samples))
    j.recomputed("seconds.median", median, "the samples give")
    j.recomputed("seconds.min", float(min(samples)), "the samples give")
    j.recomputed("seconds.max", float(max(samples)), "the samples give")
    j.recomputed("seconds.spread", (max(samples) - min(samples)) / median, "the samples give", 1e-9)
    j.recomputed("fom.value", work_of(j) / median, "the size and the samples give")
    unit = "DoFs/sec" if j.result.mode == "solve" else "Gflops/sec"
    j.require(j.need("fom.unit") == unit, f"the FOM's unit is not {unit}")
    if j.result.mode == "solve":
        rate = work_of(j) * j.need("solve.iterations") / median
        j.recomputed("rates.dof_iterations_per_s", rate, "the samples give")
    j.confirmed.append("the FOM")

    asked, least_time = j.need("config.repeat"), j.result.get("config.min_time", 0)
    j.require(len(samples) >= asked, f"of the {asked} samples taken, {len(samples)} are listed")
    filled = j.result.timed_seconds()
    j.require(
        filled >= least_time * (1 - 1e-6) or len(samples) == MAX_SAMPLES,
        f"the samples fill {filled:.3g} s, but -min_time is {least_time:g}",
    )
    before_last = filled - samples[-1] * repeats_in_a_sample(j)
    j.require(
        len(samples) <= asked or before_last < least_time * (1 + 1e-6),
        f"{len(samples)} samples are listed, more than -repeat and -min_time take",
    )


def steps_in_a_sample(j: Judgement) -> costs.Range:
    if j.result.mode == "matmult":
        return 1, 1
    iterations = j.need("solve.iterations")
    steady = j.result.get("config.fixed_its") or j.need("solve.repeatable")
    leeway = 1 if steady else UNREPEATABLE_ITERATIONS
    return iterations / leeway, iterations * leeway + costs.EXTRA_ITERATIONS


def work_in_a_sample(j: Judgement) -> Tuple[costs.Range, costs.Range]:
    """The flops, and the bytes moved."""
    step = costs.ITERATION[j.need("config.tier")] if j.result.mode == "solve" else costs.PRODUCT
    rows, nonzeros = j.need("problem.rows"), j.need("problem.nonzeros")
    fewest, most = steps_in_a_sample(j)
    flops = [2 * nonzeros + rows * each for each in step.flops]
    traffic = zip(costs.MATRIX_TRAFFIC, step.vector_bytes, (0, j.need("halo.message_bytes")))
    moved = [matrix_bytes(j) * share + rows * each + ghosts for share, each, ghosts in traffic]
    return (fewest * flops[0], most * flops[1]), (fewest * moved[0], most * moved[1])


def of_rates(j: Judgement) -> None:
    scale = GIGA * j.need("seconds.median")
    for rate, (low, high) in zip(("gflop_per_s", "gb_per_s"), work_in_a_sample(j)):
        j.within("rates." + rate, low / scale, high / scale, "the work and the samples give")


def of_roofline(j: Judgement) -> None:
    if not j.result.get("config.roofline"):
        return
    ceiling = max(j.need(f"roofline.{test}_gb_per_s") for test in ("read", "triad"))
    j.recomputed("roofline.ceiling_gb_per_s", float(ceiling), "the faster test gave")
    if not ceiling:
        return  # the problem is too small to time a sweep of
    j.recomputed("roofline.share", j.need("rates.gb_per_s") / ceiling, "the rates give")
    for name in j.need("roofline.kernels"):
        kernel = f"roofline.kernels.{name}."
        rate = j.need(kernel + "bytes") / j.need(kernel + "seconds") / GIGA
        j.recomputed(kernel + "gb_per_s", rate, "its bytes and seconds give")
        j.recomputed(kernel + "share", rate / ceiling, "its bytes and seconds give")
        for key in ("bytes", "flops", "seconds") if j.result.get("events") else ():
            j.recomputed(kernel + key, float(j.need(f"events.{name}.{key}")), "its event has")
    roofline = j.need("roofline")
    beyond_cache = roofline.get("working_set_bytes", 0) > 8 * roofline.get("cache_bytes", 0)
    if beyond_cache and roofline["share"] > 1.25:
        j.notes.append(f"the run moved {roofline['share']:.0%} of the bandwidth it measured")


def of_event_times(j: Judgement) -> None:
    """The logged pass is one more sample, and logging_cost ties its time to theirs."""
    repeats = repeats_in_a_sample(j)
    logged = (1 + j.need("logging_cost")) * j.need("seconds.median") * repeats
    on_host = j.need("config.backend") == "cpu"
    most = logged * (1 + CLOCKS_AGREE_TO) + CLOCK_TICK * (not on_host)
    longest = max(j.result.event_seconds().items(), key=lambda event: event[1], default=("", 0.0))
    j.require(
        longest[1] <= most,
        f"{longest[0]} took {longest[1]:.6g} s of a logged pass that, by the samples and "
        f"logging_cost, took {logged:.6g} s",
    )
    slowest = j.need("seconds.max") * repeats
    if logged > 3 * slowest:
        j.notes.append(f"the logged pass took {logged / slowest:.3g} times the slowest sample")
    for name in j.need("events"):
        event = f"events.{name}."
        seconds, flops = j.need(event + "seconds"), j.need(event + "flops_max")
        least = max(j.need(event + "seconds_min"), seconds / j.need("config.ranks"))
        j.within(event + "seconds_mean", least, seconds, "its extremes and the ranks give")
        j.within(event + "flops", flops, flops * j.need("config.ranks"), "the ranks make")


def of_events(j: Judgement) -> None:
    if not j.result.get("config.log_view"):
        return
    of_event_times(j)
    repeats, solve = repeats_in_a_sample(j), j.result.mode == "solve"
    whole = "events.KSPSolve." if solve else "events.MatMult."
    fewest, most = (steps * repeats for steps in steps_in_a_sample(j))
    if not solve or j.result.get("events.MatMult"):
        j.within("events.MatMult.count", fewest, most, "the products number")
    for key in ("messages", "message_bytes"):
        each = j.need("halo." + key)
        j.within(whole + key, fewest * each, most * each, "the products' halos make")
    # A device works ahead of the host, which estimates how much of that was needed.
    exact = j.need("config.backend") == "cpu" and j.result.get("solve.repeatable", True)
    totals = zip(("flops", "bytes"), ("gflop_per_s", "gb_per_s"), work_in_a_sample(j))
    for key, rate, (low, high) in totals:
        j.within(whole + key, low * repeats, high * repeats, "the work is")
        if exact:
            work = (j.need(whole + key) + j.result.get("events.PCSetUp." + key, 0)) / repeats
            per_second = work / GIGA / j.need("seconds.median")
            j.recomputed("rates." + rate, per_second, "the events and the samples give")


def of_copies(j: Judgement) -> None:
    if not j.result.get("config.per_node") and not j.result.get("per_node"):
        return
    j.require(j.need("config.per_node"), "the result lists copies, but config.per_node is false")
    copies = j.need("per_node.copies")
    missing = sorted(set(j.result.hosts()) - {copy.get("host") for copy in copies})
    j.require(not missing, f"there is no figure for {listed(missing)}")
    j.recomputed("per_node.copies.0.ranks", j.need("config.ranks"), "config.ranks is")
    j.recomputed("per_node.copies.0.median_seconds", float(j.need("seconds.median")), "its own is")
    j.within("config.ranks", 1, j.result.get("config.ranks_per_copy", math.inf), "a copy has")
    sized_by_ranks = j.result.get("config.n_per_rank") or j.result.get("config.memory_fraction")
    for index in range(len(copies)):
        copy = f"per_node.copies.{index}."
        host = j.result.get(f"machine.placement.{j.need(copy + 'first_rank')}.host")
        j.require(j.need(copy + "host") == host, f"{copy}host is not where its first rank ran")
        if j.need(copy + "ranks") == j.need("config.ranks") or not sized_by_ranks:
            fom = work_of(j) / j.need(copy + "median_seconds")
            j.recomputed(copy + "fom", fom, "its time gives")
    placed = len(j.need("machine.placement"))
    j.require(
        sum(copy["ranks"] for copy in copies) == placed
        and len({copy["first_rank"] for copy in copies}) == len(copies),
        f"the copies do not share out the placement's {counted(placed, 'rank')}",
    )
    j.recomputed("per_node.spread", spread_of_copies(j), "the copies give", 1e-9)


def spread_of_copies(j: Judgement) -> float:
    foms = [j.need(f"per_node.copies.{i}.fom") for i in range(len(j.need("per_node.copies")))]
    return float((max(foms) - min(foms)) / statistics.mean(foms))


TIMES = (of_samples, of_wall_time, of_set_up)
RESOURCES = (of_placement, of_halo, of_memory, of_power)
RATES = (of_rates, of_roofline, of_events)
RELATIONS = (of_mode, of_settings, *TIMES, of_variant, *RESOURCES, *RATES, of_copies)
