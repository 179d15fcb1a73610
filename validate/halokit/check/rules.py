"""The run rules of docs/run-rules.md, applied to one result. Start at `judge`.

The rules on how a run was made are here. answers.py judges what it computed, fleet.py the health of
its nodes, and consistency.py whether its figures agree with each other.
"""

import statistics
import weakref
from typing import Any, MutableMapping, Optional

from ..base.console import counted, listed
from ..results.option_table import OPTIONS
from ..results.result import Result
from ..results.schema import Data
from . import answers, consistency, costs, fleet
from .costs import GIGA
from .fleet import MOST_HOSTS_NAMED
from .judgement import ANY_CORRECT_RUN, ROUNDING, Judgement, Rules

# A vendor may add a back end or a layout. Every other choice must be one that the checker knows.
OPEN_CHOICES = ("backend", "mat_type", "vec_type", "format")
NEEDED_CHOICES = ("stencil", "tier", "ksp_type", "pc_type", "ksp_norm_type")
CLASSIC_CG = {"ksp_type": "cg", "ksp_cg_single_reduction": False}

# Of what -memory_fraction asks. The grid is sized by an estimate, so it need not fill it all.
LEAST_MEMORY_FILLED = 0.5
# A run has collapsed if it spent most of its time under this share of its FOM.
COLLAPSED_SHARE = 0.8


def judge_choices(judgement: Judgement) -> None:
    """Each option with a list of choices has a value that the checker knows."""
    for name, option in OPTIONS.items():
        key = "config." + name
        found = judgement.need(key) if name in NEEDED_CHOICES else judgement.result.get(key)
        if not option.choices or found is None or found in option.choices:
            continue

        unknown = f"-{name} {found} is none of {', '.join(option.choices)}"
        if name in OPEN_CHOICES:
            judgement.notes.append(unknown + "; read the source that adds it")
        else:
            judgement.reject(unknown + ", so the run cannot be judged")


def shown(value: Any) -> Any:
    return "unset" if value in (None, "") else value


def judge_input(judgement: Judgement) -> None:
    """The run kept what its input fixes. What the input only suggests gets a note."""
    result = judgement.result
    named = judgement.rules.input
    if named is None:
        return

    wanted = {**named.fixed, **named.suggested}
    if result.seed() is not None and "ksp_norm_type" in named.fixed:
        wanted["ksp_norm_type"] = "natural"

    for name, value in wanted.items():
        found = result.matrix_file() if name == "f" else result.get("config." + name)
        if found == value:
            continue
        difference = f"input {named.name} has {name} {shown(value)}, but the run had {shown(found)}"
        if name in named.fixed:
            judgement.reject(difference)
        else:
            judgement.notes.append(difference + ", as the run rules allow")

    if result.get("config.tier") == "baseline" and result.mode == "solve":
        for name, classic in CLASSIC_CG.items():
            if judgement.need("config." + name) != named.fixed.get(name, classic):
                judgement.reject(
                    "the baseline tier of a named input uses classic CG, "
                    "unless the input says otherwise"
                )
                break


def judge_memory_filled(judgement: Judgement) -> None:
    """An input that sizes its grid by -memory_fraction got a grid of about that size."""
    named = judgement.rules.input
    fraction = named.fixed.get("memory_fraction") if named else None
    if not fraction:
        return
    if judgement.need("config.backend") != "cpu":
        judgement.notes.append(
            "a device's memory is not recorded, so the grid's size is taken on trust"
        )
        return

    judgement.need("machine.placement")  # from which the ranks on each host are counted
    ranks_on = judgement.result.ranks_on
    rank_bytes = GIGA * judgement.result.get("config.rank_memory", 0)
    if not rank_bytes:
        rank_bytes = judgement.need("machine.node_memory_bytes") / max(ranks_on.values())
    asked = fraction * rank_bytes

    grid_bytes = costs.PEAK_BYTES_PER_NONZERO * judgement.need("problem.nonzeros")
    grid_bytes += costs.PEAK_BYTES_PER_ROW * judgement.need("problem.rows")
    most_needed = costs.PEAK_IDLE_BYTES + grid_bytes / judgement.need("config.ranks")
    filled = min(most_needed, judgement.need("memory.max_rank_peak_bytes"))

    judgement.require(
        filled >= LEAST_MEMORY_FILLED * asked,
        f"-memory_fraction {fraction:g} is {asked / GIGA:.3g} GB a rank, "
        f"but this grid fills at most {filled / GIGA:.3g} GB",
    )


def judge_baseline_kernels(judgement: Judgement) -> None:
    result = judgement.result
    kernels = [name for name, event in result.get("events", {}).items() if event.get("kernel")]
    kernels += [name for name in result.get("roofline.kernels", {}) if name not in kernels]

    fused = [name for name in kernels if costs.is_fused(name)]
    if fused:
        judgement.reject(f"the baseline tier has no fused kernels, but ran {listed(fused)}")


def judge_stored_bytes(judgement: Judgement, tier: str, layout: str) -> None:
    """The layout is large enough to hold every coefficient in FP64."""
    stored = judgement.need("layout.bytes_per_nonzero")
    least: float = costs.least_bytes_per_nonzero(tier, layout)

    if stored < least and "symmetric" in layout and judgement.result.matrix_file():
        # Zeros that a file lists below the diagonal count as nonzeros, yet need no mirror image.
        # A solve must still store its diagonal, and a product at least one value.
        judgement.notes.append(
            f"{stored:.3g} bytes a nonzero is right only if the file lists many zeros"
        )
        values = judgement.need("problem.rows") if judgement.result.mode == "solve" else 1
        nonzeros = max(judgement.need("problem.nonzeros"), 1)
        least = min(least, costs.VALUE_BYTES * values / nonzeros)

    judgement.require(
        stored >= least,
        f"{stored:.3g} bytes a nonzero cannot hold the {tier} tier's {layout} layout in FP64",
    )


def judge_tier(judgement: Judgement) -> None:
    """The tier is the one demanded, and its layout and kernels suit it."""
    tier = judgement.need("config.tier")
    layout = judgement.need("layout.name")
    demanded = judgement.rules.tier
    if demanded is not None and tier != demanded:
        judgement.reject(f"the tier is {tier}, not {demanded}")

    if tier == "baseline":
        judgement.require(layout == "csr", f"the baseline tier is CSR, but the layout is {layout}")
        judge_baseline_kernels(judgement)
    judge_stored_bytes(judgement, tier, layout)


def judge_length(judgement: Judgement) -> None:
    rules = judgement.rules
    samples = len(judgement.need("seconds.samples"))
    seconds = judgement.result.timed_seconds()

    shortfalls = []
    if samples < rules.samples:
        shortfalls.append(f"{counted(samples, 'sample')}, not {rules.samples}")
    if seconds < rules.seconds * (1 - ROUNDING):
        shortfalls.append(f"its samples fill {seconds:.3g} s, not {rules.seconds:g} s")

    for shortfall in shortfalls:
        if rules.may_be_short:
            judgement.notes.append(f"this run of a study is too short for a bid: {shortfall}")
        else:
            judgement.reject(f"the run is too short: {shortfall}")


def judge_node_count(judgement: Judgement) -> None:
    result = judgement.result
    nodes = result.nodes() if result.mode == "dry_run" else len(result.hosts())

    least = judgement.rules.nodes
    if least > 1 and nodes < least:
        judgement.reject(f"it takes {counted(nodes, 'node')}, and at least {least} are demanded")


def judge_probes(judgement: Judgement) -> None:
    if not judgement.result.curves():
        judgement.reject("no probe measured anything")
    if judgement.rules.input is not None or judgement.rules.tier is not None:
        judgement.reject("probes have no input and no tier")
    judgement.notes.append("probes have no reference; their figures are taken on trust")


def judge(result: Result, rules: Rules) -> Judgement:
    """Applies every rule, unless the run failed or its options are unknown."""
    judgement = Judgement(result, rules)
    judgement.notes += result.remarks()

    failure = "a dry run measures nothing" if result.mode == "dry_run" else result.failure()
    if failure:
        if result.get("projection"):
            failure += "; score judges a projection"
        judgement.reject(failure)
        return judgement

    judgement.apply(judge_choices)
    if judgement.faults:
        return judgement

    if result.mode == "probe":
        judgement.apply(
            judge_probes, fleet.judge_links, consistency.of_mode, consistency.of_placement
        )
    else:
        judgement.apply(
            judge_input,
            judge_memory_filled,
            judge_tier,
            answers.judge_problem,
            judge_length,
            judge_node_count,
            answers.judge_solve,
            fleet.judge_copies,
            *consistency.RELATIONS,
        )

    # Several rules may miss the same key, and several references give the same confirmation.
    judgement.faults = list(dict.fromkeys(judgement.faults))
    judgement.confirmed = list(dict.fromkeys(judgement.confirmed))
    return judgement


# Weak, so that a tool that reads years of results need not keep them.
KNOWN_FLAWS: MutableMapping[Result, Optional[str]] = weakref.WeakKeyDictionary()


def flaw_in(result: Result) -> Optional[str]:
    """Why no tool may use a run's figures, whichever input it was meant to follow."""
    if result not in KNOWN_FLAWS:
        faults = judge(result, ANY_CORRECT_RUN).faults
        KNOWN_FLAWS[result] = faults[0] if faults else None
    return KNOWN_FLAWS[result]


def sustained_fom(fom: float, timeline: Optional[Data]) -> float:
    """The FOM is that of the median sample, and a machine that collapses takes few samples. So
    where the median moment of the run was far slower, that counts instead."""
    windows = (timeline or {}).get("fom")
    if not windows:
        return fom

    usual = float(statistics.median_high(windows))
    return usual if usual < COLLAPSED_SHARE * fom else fom


def judge_promise(judgement: Judgement, promised: float) -> None:
    """Holds a run that keeps the rules to a promised FOM. Every copy must keep the promise."""
    result = judgement.result
    if result.mode == "probe":
        judgement.reject("probes have no FOM to hold to --min-fom")
        return

    copies = result.copies()
    foms = [sustained_fom(copy["fom"], copy.get("timeline")) for copy in copies]
    fom = (
        min(foms) if copies else sustained_fom(judgement.need("fom.value"), result.get("timeline"))
    )
    if fom >= promised:
        return

    fault = (
        f"the FOM is {fom:.4e} {judgement.need('fom.unit')}, {1 - fom / promised:.1%} below "
        f"the promised {promised:.4e}"
    )
    slow = [copy for copy, own in zip(copies, foms) if own < promised]
    if slow:
        judgement.blame(slow, "below the promised FOM")
        fault += f"; too slow: {listed(list(map(result.name_of, slow)), MOST_HOSTS_NAMED)}"
    judgement.reject(fault)


def hold_to_promise(judgement: Judgement, promised: Optional[float]) -> None:
    """The FOM of a run that broke a rule means nothing, so it is not compared."""
    if promised is not None and not judgement.faults:
        judge_promise(judgement, promised)
