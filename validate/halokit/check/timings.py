"""How a result's times follow from each other, and the FOM from them. See consistency.py."""

import statistics

from ..results.option_table import MAX_SAMPLES
from . import costs
from .judgement import ROUNDING, Judgement

# A device's clock is not the host's. They agree to this share, and to a tick.
CLOCKS_AGREE_TO = 0.01
CLOCK_TICK_SECONDS = 1e-4
# The program adds up its samples as it goes, and a million of them round by less than this share.
SUM_ROUNDING = 1e-6
# Logging seldom makes a pass this many times slower than any sample.
UNLIKELY_LOGGING_SLOWDOWN = 3


def work_of(judgement: Judgement) -> float:
    """The numerator of the FOM: the rows of a solve, or the gigaflops of a product."""
    if judgement.result.mode == "solve":
        return float(judgement.need("problem.rows"))
    return float(costs.GIGAFLOPS_PER_NONZERO * judgement.need("problem.nonzeros"))


def repeats_in_a_sample(judgement: Judgement) -> int:
    """A -matmult sample is listed as the time of one of its products."""
    if judgement.result.mode == "matmult":
        return int(judgement.need("config.its"))
    return 1


def judge_samples(judgement: Judgement) -> None:
    """The statistics and the FOM are those of the samples."""
    samples = judgement.need("seconds.samples")
    median = float(statistics.median(samples))
    spread = (max(samples) - min(samples)) / median
    judgement.require_equal("seconds.median", median, "the samples give")
    judgement.require_equal("seconds.min", float(min(samples)), "the samples give")
    judgement.require_equal("seconds.max", float(max(samples)), "the samples give")
    judgement.require_equal("seconds.spread", spread, "the samples give", abs_tol=ROUNDING)

    is_solve = judgement.result.mode == "solve"
    work = work_of(judgement)
    judgement.require_equal("fom.value", work / median, "the size and the samples give")
    unit = "DoFs/sec" if is_solve else "Gflops/sec"
    judgement.require(judgement.need("fom.unit") == unit, f"the FOM's unit is not {unit}")
    if is_solve:
        rate = work * judgement.need("solve.iterations") / median
        judgement.require_equal("rates.dof_iterations_per_s", rate, "the samples give")
    judgement.confirmed.append("the FOM")

    judge_sample_count(judgement)


def judge_sample_count(judgement: Judgement) -> None:
    """Sampling stops as soon as both -repeat and -min_time are met."""
    samples = judgement.need("seconds.samples")
    asked = judgement.need("config.repeat")
    if len(samples) < asked:
        judgement.reject(f"of the {asked} samples taken, {len(samples)} are listed")

    min_time = judgement.result.get("config.min_time", 0)
    filled = judgement.result.timed_seconds()
    if filled < min_time * (1 - SUM_ROUNDING) and len(samples) != MAX_SAMPLES:
        judgement.reject(f"the samples fill {filled:.3g} s, but -min_time is {min_time:g}")

    filled_before_last = filled - samples[-1] * repeats_in_a_sample(judgement)
    if len(samples) > asked and filled_before_last >= min_time * (1 + SUM_ROUNDING):
        judgement.reject(f"{len(samples)} samples are listed, more than -repeat and -min_time take")


def judge_wall_time(judgement: Judgement) -> None:
    """One clock runs around all the samples, of every copy."""
    result = judgement.result
    medians = [copy.get("median_seconds", 0) for copy in result.get("per_node.copies", [])]
    slowest_copy = max(medians, default=0) * repeats_in_a_sample(judgement)
    filled = max(result.timed_seconds(), slowest_copy)

    wall = judgement.need("cpu_time.wall_seconds")
    judgement.require(
        filled <= wall * (1 + CLOCKS_AGREE_TO),
        f"the samples fill {filled:.6g} s, which outlasts their wall time of {wall:.6g} s",
    )


def judge_set_up_cost(judgement: Judgement) -> None:
    cost = judgement.result.set_up_iterations() or 0.0
    judgement.require_equal("seconds.set_up_iterations", cost, "the set-up and the samples give")


def judge_set_up_parts(judgement: Judgement) -> None:
    """No part of the set-up outlasts the whole."""
    parts = ["layout.set_up_seconds"]
    for name, event in judgement.result.get("events", {}).items():
        if event.get("stage") == "set_up":
            parts.append(f"events.{name}.seconds")

    most = judgement.need("seconds.set_up") * (1 + CLOCKS_AGREE_TO) + CLOCK_TICK_SECONDS
    for part in parts:
        judgement.require_within(part, 0, most, "the whole set-up allows")


def judge_logged_pass(judgement: Judgement) -> None:
    """The logged pass is one more sample, and logging_cost ties its time to theirs."""
    repeats = repeats_in_a_sample(judgement)
    logged = (1 + judgement.need("logging_cost")) * judgement.need("seconds.median") * repeats
    most = logged * (1 + CLOCKS_AGREE_TO)
    if judgement.need("config.backend") != "cpu":
        most += CLOCK_TICK_SECONDS

    events = judgement.result.event_seconds()
    longest, seconds = max(events.items(), key=lambda event: event[1], default=("", 0.0))
    judgement.require(
        seconds <= most,
        f"{longest} took {seconds:.6g} s of a logged pass that, by the samples and "
        f"logging_cost, took {logged:.6g} s",
    )

    slowest = judgement.need("seconds.max") * repeats
    if logged > UNLIKELY_LOGGING_SLOWDOWN * slowest:
        judgement.notes.append(
            f"the logged pass took {logged / slowest:.3g} times the slowest sample"
        )
