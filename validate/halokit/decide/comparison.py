"""Compares two sets of runs of one job: whether the speed changed, and which part of it did."""

from typing import Any, Dict, List, NamedTuple, Sequence

from .. import BadInput
from ..base.console import counted, listed
from ..check.rules import flaw_in
from ..results.grouping import without_copies
from ..results.result import Runs
from ..stats.noise import CANNOT_TELL, FASTER, SLOWER, Estimate, Standard, estimate, geometric_mean
from .circumstances import suspects_in, version_notes, what_changed

# Exit statuses.
NO_REGRESSION = 0
REGRESSION = 1
TOO_NOISY = 3

# MatMult holds other events. It is named with them if it moved by this share of the largest move,
# and one of them is named with it if that explains this share of MatMult's own.
PRODUCT_SHARE = 1 / 2
INNER_SHARE = 1 / 3
MOST_SIZES_NAMED = 3

Curve = Dict[int, Any]  # the rows of a probe in one run, by message size


class Measure(NamedTuple):
    """One figure on both sides, with the change in speed that it shows."""

    name: str
    old: float
    new: float
    unit: str
    change: Estimate


class Finding(NamedTuple):
    """A FOM with its events, or a probe's curve with its message sizes."""

    whole: Measure
    parts: List[Measure]
    cause: str
    verdict: str

    def status(self) -> int:
        if self.verdict == SLOWER:
            return REGRESSION
        if self.verdict == FASTER or self.whole.change.not_slower():
            return NO_REGRESSION
        return TOO_NOISY

    def worded(self) -> str:
        if self.verdict == CANNOT_TELL and self.status() == NO_REGRESSION:
            return f"{self.verdict}, but not slower"
        return self.verdict

    def explained(self) -> str:
        """The cause of a change, or what would settle a doubt."""
        if self.verdict == CANNOT_TELL:
            return self.whole.change.advice()
        return f"responsible: {self.cause}" if self.cause else ""


class Comparison(NamedTuple):
    """All that is to be said of one job."""

    title: str
    findings: List[Finding]
    changes: List[str]
    notes: List[str]


def timed(name: str, times: List[float], old_runs: int, unit: str, standard: Standard) -> Measure:
    """Compares the first `old_runs` of the times with the rest."""
    old, new = times[:old_runs], times[old_runs:]
    change = estimate([1 / time for time in old], [1 / time for time in new], standard)
    return Measure(name, geometric_mean(old), geometric_mean(new), unit, change)


def common_keys(tables: Sequence[Dict[Any, Any]]) -> List[Any]:
    return [key for key in tables[0] if all(key in table for table in tables)]


def event_tables(runs: Runs) -> List[Dict[str, float]]:
    """Each run's seconds by event: from its log, or if none has one, from its roofline's kernels.

    The two cannot be compared, so where only some runs have a log, those get an empty table.
    """
    if all(run.event_seconds() for run in runs):
        return [run.event_seconds() for run in runs]

    tables = []
    for run in runs:
        kernels = {} if run.event_seconds() else run.get("roofline.kernels", {})
        seconds = {name: kernel.get("seconds") for name, kernel in kernels.items()}
        tables.append({name: time for name, time in seconds.items() if time})
    return tables


def within_product(event: str) -> bool:
    """Whether the event's time is part of MatMult's."""
    return event != "MatMult" and event.startswith(("MatMult", "VecScatter", "CGDirMult"))


def responsible_event(events: List[Measure], verdict: str) -> str:
    """The event that gained or lost most time, and the one inside it that did."""

    def shift(event: Measure) -> float:
        """The seconds by which it moved in the verdict's direction."""
        return event.new - event.old if verdict == SLOWER else event.old - event.new

    def described(event: Measure) -> str:
        doubt = "" if event.change.verdict() == verdict else ", within its own noise"
        return f"{event.name} ({event.old:.3g} s to {event.new:.3g} s{doubt})"

    # KSPSolve holds all the others, so it explains nothing.
    moved = [event for event in events if event.name != "KSPSolve" and shift(event) > 0]
    if not moved:
        return ""
    moved.sort(key=shift)
    largest = moved[-1]

    product = next((event for event in moved if event.name == "MatMult"), None)
    if product is None or shift(product) <= PRODUCT_SHARE * shift(largest):
        return described(largest)
    if largest is not product and not within_product(largest.name):
        return described(largest)

    inner = [event for event in moved if within_product(event.name)]
    if inner and shift(inner[-1]) > INNER_SHARE * shift(product):
        return f"{described(product)}, and in it {described(inner[-1])}"
    return described(product)


def cause_of(verdict: str, events: List[Measure]) -> str:
    if verdict not in (FASTER, SLOWER):
        return ""
    if not events:
        return "unknown; run both sides with -log_view"
    return responsible_event(events, verdict) or "unknown; no event moved that way"


def compare_events(old: Runs, new: Runs, standard: Standard) -> List[Measure]:
    """The events that every run timed, those that moved most first."""
    tables = event_tables([*old, *new])
    names = common_keys(tables)
    # A noise that the user gave is the FOM's, and says nothing of an event's.
    strict = standard._replace(noise=None).among(len(names))

    events = []
    for name in names:
        times = [table[name] for table in tables]
        events.append(timed(name, times, len(old), "s", strict))
    return sorted(events, key=lambda event: -abs(event.new - event.old))


def compare_foms(old: Runs, new: Runs, standard: Standard) -> Finding:
    before = [run.get("fom.value") for run in old]
    after = [run.get("fom.value") for run in new]
    change = estimate(before, after, standard)
    unit = old[0].get("fom.unit", "")
    fom = Measure("FOM", geometric_mean(before), geometric_mean(after), unit, change)

    events = compare_events(old, new, standard)
    return Finding(fom, events, cause_of(change.verdict(), events), change.verdict())


def responsible_sizes(points: List[Measure], verdict: str) -> str:
    """The message sizes that moved most in the verdict's direction."""
    if verdict not in (FASTER, SLOWER):
        return ""
    moved = [point for point in points if point.change.verdict() == verdict]
    moved.sort(key=lambda point: -abs(point.change.centre))
    return listed([f"{point.name} {point.change.figures()}" for point in moved], MOST_SIZES_NAMED)


def compare_curve(
    name: str, curves: List[Curve], old_runs: int, standard: Standard, tests: int
) -> Finding:
    """A curve is slower if its mean is, or if any one size is."""
    strict = standard.among(tests)
    sizes = common_keys(curves)
    times = {size: [curve[size]["microseconds"] for curve in curves] for size in sizes}
    points = [timed(f"{size} bytes", times[size], old_runs, "us", strict) for size in sizes]

    # A change of the mean counts only if it also meets the standard for so many tests.
    means = [geometric_mean(of_run) for of_run in zip(*times.values())]
    whole = timed(name, means, old_runs, "us", standard)
    if whole.change.verdict() in (FASTER, SLOWER):
        strictly = timed(name, means, old_runs, "us", strict)
        if strictly.change.verdict() != whole.change.verdict():
            whole = strictly

    verdict = whole.change.verdict()
    if any(point.change.verdict() == SLOWER for point in points):
        verdict = SLOWER
    return Finding(whole, points, responsible_sizes(points, verdict), verdict)


def compare_probes(old: Runs, new: Runs, standard: Standard) -> List[Finding]:
    """A finding for each probe that every run has at some common message size."""
    tables = [run.curves() for run in (*old, *new)]
    probes = {}
    for name in common_keys(tables):
        curves = [table[name] for table in tables]
        if common_keys(curves):
            probes[name] = curves
    if not probes:
        raise BadInput("the results have no probe and message size in common")

    # Each probe's mean is a test, and so is each of its sizes.
    tests = sum(1 + len(common_keys(curves)) for curves in probes.values())
    return [compare_curve(name, probes[name], len(old), standard, tests) for name in probes]


def trusted(runs: Runs) -> Runs:
    """Those without a flaw, of which there must be one."""
    kept = [run for run in runs if not flaw_in(run)]
    if not kept:
        raise BadInput(f"{runs[0].path}: {flaw_in(runs[0])}; no run of its job is left to compare")
    return kept


def distinct_runs(side: str, files: Runs, notes: List[str]) -> Runs:
    """Counts the copies of a file as one run, and adds a note if there are any."""
    runs = without_copies(files)
    if len(runs) < len(files):
        count = counted(len(runs), "run")
        notes.append(f"the {len(files)} {side} files include copies, and count as {count}")
    return runs


def compare(title: str, old: Runs, new: Runs, standard: Standard) -> Comparison:
    """Compares the sound and distinct runs of one job."""
    notes = [f"left out {run.path}: {flaw_in(run)}" for run in (*old, *new) if flaw_in(run)]
    old = distinct_runs("old", trusted(old), notes)
    new = distinct_runs("new", trusted(new), notes)

    shared = {run.measurements() for run in old} & {run.measurements() for run in new}
    if shared:
        notes.append(f"the two sides have {counted(len(shared), 'run')} in common")
    notes += version_notes(old, new)
    notes += suspects_in([*old, *new])

    if old[0].mode == "probe":
        findings = compare_probes(old, new, standard)
    else:
        findings = [compare_foms(old, new, standard)]

    counts = f"{counted(len(old), 'old run')}, {len(new)} new"
    return Comparison(f"{title}; {counts}", findings, what_changed(old, new), notes)


def overall_status(findings: List[Finding]) -> int:
    """A regression outweighs a doubt."""
    statuses = [finding.status() for finding in findings]
    return REGRESSION if REGRESSION in statuses else max(statuses)
