"""Recomputes a projection from all that its system measured, and holds those runs to the rules."""

from typing import Dict, List, Sequence

from .. import BadInput, command_name
from ..base.console import counted, engineering
from ..check.rules import flaw_in
from ..results.grouping import without_copies
from ..results.result import Result, Runs
from .network import Scales
from .projection import Projection, kernel_of, project, recorded_cache, suspects_of
from .submission import Basis, Submission, warnings_in
from .workload import least_bytes_per_iteration, need

# A claim may exceed the recomputed FOM by this share, which is far more than rounding gives.
CLAIM_TOLERANCE = 1e-6
# Of the traffic that the measured jobs demand of a plan. The bytes of a solve's start are known
# only roughly.
LEAST_SHARE_OF_BYTES = 0.98


def scales_of(claim: Result) -> Scales:
    stated = claim.get("projection.scales", {})
    return Scales(**{name: stated[name] for name in Scales._fields if name in stated})


def recomputed(claim: Result, runs: Runs, scales: Scales) -> Projection:
    """As validate/project would, but a vendor cannot shrink the cache that the runs recorded."""
    sound = [run for run in without_copies(runs) if not flaw_in(run)]
    if all(run.mode == "probe" for run in sound):
        raise BadInput("none is a sound solve or product")

    cache = max(recorded_cache(sound) or 0, claim.get("projection.cache_bytes", 0))
    return project(sound, claim, scales, cache)


def bold_scales(scales: Scales, most: float) -> List[str]:
    """The faults of promising more than the buyer lets a measurement support."""
    faults = []
    for name, factor in scales.changed().items():
        gain = 1 / factor if name == "latency" else factor
        if gain > most:
            faults.append(
                f"it promises {gain:.3g} times better {name} than it measured, "
                f"and the tender allows {most:g} (--max-scale)"
            )
    return faults


def mismatches(claim: Result, runs: Runs) -> List[str]:
    """The faults of a plan that is for another program or kernel than the runs measured."""
    faults = []
    if any(run.get("build.source_hash") != claim.get("build.source_hash") for run in runs):
        faults.append("its plan and its measured runs were built from different sources")

    timed = [run for run in runs if run.mode != "probe"]
    if not all(run.get("roofline") for run in timed):
        faults.append("its measured jobs need -roofline, which shows that they exceed the cache")

    if any(kernel_of(run) != kernel_of(claim) for run in timed):
        faults.append("none of its measured jobs has the plan's tier, stencil and solver")
        return faults

    planned = need(claim, "plan.bytes_per_iteration")
    least = min(least_bytes_per_iteration(claim, run) for run in timed)
    if planned < LEAST_SHARE_OF_BYTES * least:
        rows = need(claim, "problem.rows")
        faults.append(
            f"its plan moves {planned / rows:.0f} bytes a row, and its jobs {least / rows:.0f}; "
            "measure with the plan's options"
        )
    return faults


def adopt_findings(row: Submission, measured: Sequence[Submission], probes: Runs) -> None:
    """A projection answers for the runs that it rests on."""
    for job in measured:
        which = f"its measured jobs ({job.example.matrix()})"
        row.faults += [f"{which}: {fault}" for fault in job.faults]
        row.notes += [f"{which}: {note}" for note in job.notes]
        row.doubts += [doubt for doubt in job.doubts if doubt not in row.doubts]
    row.doubts += warnings_in(probes) + suspects_of(probes)


def note_unused(row: Submission, unused: Sequence[Submission]) -> None:
    """Jobs of the very problem that is projected may tell another story, so the buyer sees them."""
    for job in unused:
        if job.row_name() == row.row_name():
            fom = job.fom()
            outcome = f"a FOM of {engineering(fom)}" if fom else "no sound FOM"
            nodes = counted(job.example.nodes(), "node")
            row.doubts.append(f"its projection leaves out its jobs on {nodes}, with {outcome}")


def judge_evidence(
    row: Submission, claim: Result, jobs: Dict[Submission, Runs], probes: Runs
) -> None:
    """Sets the row's basis. `jobs` are all of its system's, each with the runs handed in for it."""
    scales = scales_of(claim)
    row.faults += bold_scales(scales, row.terms.most_scale)

    handed_in = [run for runs in jobs.values() for run in runs] + probes
    try:
        promised = need(claim, "projection.fom")
        found = recomputed(claim, handed_in, scales)
        unscaled = recomputed(claim, handed_in, Scales(capacity=scales.capacity))
    except BadInput as error:
        row.faults.append(f"it cannot be recomputed from the runs labelled {row.system}: {error}")
        return

    if promised > found.fom * (1 + CLAIM_TOLERANCE):
        row.faults.append(
            f"it claims a FOM of {promised:.6g}, but all its runs and its scales give "
            f"{found.fom:.6g}; run {command_name('project')} on the whole folder"
        )
    row.faults += mismatches(claim, found.runs)

    used = set(found.runs)
    measured = [job for job, runs in jobs.items() if not used.isdisjoint(runs)]
    adopt_findings(row, measured, [run for run in probes if run in used])
    note_unused(row, [job for job in jobs if job not in measured])

    row.basis = Basis(
        measured=measured,
        measured_gb_per_s=found.gb_per_s_a_node / scales.bandwidth,
        promised_gb_per_s=found.gb_per_s_a_node,
        unscaled_fom=unscaled.fom,
        low=found.low,
        high=found.high,
        scales=scales.changed(),
        assumptions=found.assumptions,
    )
