"""How a result's rates, roofline and events follow from its work. See consistency.py."""

from typing import NamedTuple

from . import costs, timings
from .costs import GIGA, Range
from .judgement import Judgement

# Solves that do not repeat bit for bit may stop at iterations that differ by this factor.
UNREPEATABLE_ITERATIONS = 1.5
# A working set of this many times the cache comes from memory. It is then unlikely to be moved at
# more than this share of the bandwidth that the run measured.
BEYOND_CACHE = 8
UNLIKELY_SHARE = 1.25


class Work(NamedTuple):
    flops: Range
    bytes_moved: Range


def matrix_bytes(judgement: Judgement) -> float:
    return float(judgement.need("layout.bytes_per_nonzero") * judgement.need("problem.nonzeros"))


def steps_in_a_sample(judgement: Judgement) -> Range:
    """The iterations or products that a listed sample stands for."""
    if judgement.result.mode == "matmult":
        return Range(1, 1)

    iterations = judgement.need("solve.iterations")
    is_steady = judgement.result.get("config.fixed_its") or judgement.need("solve.repeatable")
    factor = 1 if is_steady else UNREPEATABLE_ITERATIONS
    fewest = iterations / factor
    most = iterations * factor + costs.EXTRA_ITERATIONS
    return Range(fewest, most)


def work_in_a_sample(judgement: Judgement) -> Work:
    if judgement.result.mode == "solve":
        step = costs.ITERATION[judgement.need("config.tier")]
    else:
        step = costs.PRODUCT
    rows = judgement.need("problem.rows")
    product_flops = costs.FLOPS_PER_NONZERO * judgement.need("problem.nonzeros")
    steps = steps_in_a_sample(judgement)

    least_flops = product_flops + rows * step.flops.low
    most_flops = product_flops + rows * step.flops.high

    halo = judgement.need("halo.message_bytes")
    matrix = matrix_bytes(judgement)
    least_bytes = matrix * costs.MATRIX_TRAFFIC.low + rows * step.vector_bytes.low
    most_bytes = matrix * costs.MATRIX_TRAFFIC.high + rows * step.vector_bytes.high + halo

    return Work(
        flops=Range(steps.low * least_flops, steps.high * most_flops),
        bytes_moved=Range(steps.low * least_bytes, steps.high * most_bytes),
    )


def judge_rates(judgement: Judgement) -> None:
    """A rate is the work of a sample over its time."""
    seconds = judgement.need("seconds.median")
    work = work_in_a_sample(judgement)

    for key, amount in (("rates.gflop_per_s", work.flops), ("rates.gb_per_s", work.bytes_moved)):
        least_rate = amount.low / (GIGA * seconds)
        most_rate = amount.high / (GIGA * seconds)
        judgement.require_within(key, least_rate, most_rate, "the work and the samples give")


def judge_roofline_kernel(judgement: Judgement, name: str, ceiling: float) -> None:
    kernel = f"roofline.kernels.{name}"
    rate = judgement.need(f"{kernel}.bytes") / judgement.need(f"{kernel}.seconds") / GIGA
    judgement.require_equal(f"{kernel}.gb_per_s", rate, "its bytes and seconds give")
    judgement.require_equal(f"{kernel}.share", rate / ceiling, "its bytes and seconds give")

    if judgement.result.get("events"):
        for figure in ("bytes", "flops", "seconds"):
            logged = float(judgement.need(f"events.{name}.{figure}"))
            judgement.require_equal(f"{kernel}.{figure}", logged, "its event has")


def judge_roofline(judgement: Judgement) -> None:
    """Each share is a rate over the better of the two measured bandwidths."""
    if not judgement.result.get("config.roofline"):
        return

    read = judgement.need("roofline.read_gb_per_s")
    triad = judgement.need("roofline.triad_gb_per_s")
    ceiling = float(max(read, triad))
    judgement.require_equal("roofline.ceiling_gb_per_s", ceiling, "the faster test gave")
    if not ceiling:
        return  # the problem is too small to time a sweep of

    share = judgement.need("rates.gb_per_s") / ceiling
    judgement.require_equal("roofline.share", share, "the rates give")
    for name in judgement.need("roofline.kernels"):
        judge_roofline_kernel(judgement, name, ceiling)

    roofline = judgement.need("roofline")
    cache_bytes = roofline.get("cache_bytes", 0)
    is_beyond_cache = roofline.get("working_set_bytes", 0) > BEYOND_CACHE * cache_bytes
    if is_beyond_cache and roofline["share"] > UNLIKELY_SHARE:
        judgement.notes.append(
            f"the run moved {roofline['share']:.0%} of the bandwidth it measured"
        )


def judge_event_over_ranks(judgement: Judgement, name: str) -> None:
    """An event's mean and total over the ranks lie within what its extremes allow."""
    event = f"events.{name}"
    slowest = judgement.need(f"{event}.seconds")
    most_flops = judgement.need(f"{event}.flops_max")
    fastest = judgement.need(f"{event}.seconds_min")
    ranks = judgement.need("config.ranks")

    least_mean = max(fastest, slowest / ranks)
    judgement.require_within(
        f"{event}.seconds_mean", least_mean, slowest, "its extremes and the ranks give"
    )
    judgement.require_within(f"{event}.flops", most_flops, most_flops * ranks, "the ranks make")


def judge_logged_products(judgement: Judgement, whole_pass: str) -> None:
    """The logged pass has a product for each step, and a halo exchange for each product."""
    repeats = timings.repeats_in_a_sample(judgement)
    steps = steps_in_a_sample(judgement)
    fewest = steps.low * repeats
    most = steps.high * repeats

    # A solve whose products are fused with other work has no MatMult.
    if judgement.result.mode != "solve" or judgement.result.get("events.MatMult"):
        judgement.require_within("events.MatMult.count", fewest, most, "the products number")

    for figure in ("messages", "message_bytes"):
        each = judgement.need(f"halo.{figure}")
        judgement.require_within(
            f"{whole_pass}.{figure}", fewest * each, most * each, "the products' halos make"
        )


def judge_logged_work(judgement: Judgement, whole_pass: str) -> None:
    """The logged pass does the work of a sample, which is what the rates count."""
    result = judgement.result
    repeats = timings.repeats_in_a_sample(judgement)
    # A device works ahead of the host, which estimates how much of that was needed.
    is_exact = judgement.need("config.backend") == "cpu" and result.get("solve.repeatable", True)
    work = work_in_a_sample(judgement)

    for figure, rate_key, amount in (
        ("flops", "rates.gflop_per_s", work.flops),
        ("bytes", "rates.gb_per_s", work.bytes_moved),
    ):
        key = f"{whole_pass}.{figure}"
        judgement.require_within(key, amount.low * repeats, amount.high * repeats, "the work is")

        if is_exact:
            logged = judgement.need(key) + result.get(f"events.PCSetUp.{figure}", 0)
            rate = logged / repeats / GIGA / judgement.need("seconds.median")
            judgement.require_equal(rate_key, rate, "the events and the samples give")


def judge_events(judgement: Judgement) -> None:
    if not judgement.result.get("config.log_view"):
        return

    timings.judge_logged_pass(judgement)
    for name in judgement.need("events"):
        judge_event_over_ranks(judgement, name)

    whole_pass = "events.KSPSolve" if judgement.result.mode == "solve" else "events.MatMult"
    judge_logged_products(judgement, whole_pass)
    judge_logged_work(judgement, whole_pass)
