"""Prints what a study found."""

import math
import statistics
from typing import Any, Dict, Iterator, List, Set, Tuple

from .. import BadInput
from ..base.console import counted, engineering, field, filled_columns, listed, say, say_table
from ..decide.circumstances import version_notes
from ..decide.comparison import compare, timed
from ..decide.sizes import LEAST_SIZES, curves_of
from ..results.grouping import foms_of, grouped, without_copies
from ..results.result import Result, Runs
from ..stats.noise import CANNOT_TELL, Standard, geometric_mean
from .definition import Case

Outcome = Dict[str, Runs]  # the acceptable runs, by case name

# Two runs that happen to agree give an interval that is too narrow, and two that do not a vast one.
LEAST_RUNS = 3


def hardware_of(run: Result) -> str:
    if run.devices():
        return f"GPUs ({run.get('machine.device')})"
    return f"CPUs ({run.get('machine.processor')})"


def what_ran(run: Result) -> str:
    where = f"on {hardware_of(run)}, with -backend {run.get('config.backend')}"
    if run.mode == "probe":
        return f"probes {where}"
    return f"{run.matrix()}, {run.method()}, {run.get('config.tier')} tier, {where}"


def say_what_ran(outcome: Outcome) -> None:
    """The command line or a job script may have changed what the study's file asks for."""
    firsts = {name: runs[0] for name, runs in outcome.items() if runs}
    kinds = grouped(firsts, lambda name: what_ran(firsts[name]))
    for kind, names in kinds.items():
        field("Ran", f"{listed(names)}: {kind}" if len(kinds) > 1 else kind)

    on_cpus = [run for run in firsts.values() if not run.devices()]
    if len({run.get("config.transport") for run in on_cpus}) > 1:
        field("Note", "the transports were tried without a GPU, so this says nothing of a GPU's")


def fom_cells(runs: Runs) -> Dict[str, str]:
    foms = foms_of(runs)
    # The verdicts compare geometric means, so the table must show those.
    cells = {"FOM": f"{geometric_mean(foms):.4g} {runs[0].get('fom.unit')}"}
    if len(runs) >= LEAST_RUNS:
        cells["Noise"] = f"{statistics.stdev(map(math.log, foms)):.1%}"

    costs = [run.get("logging_cost") for run in runs]
    if None not in costs:
        cells["Logging cost"] = f"{statistics.median(costs):+.1%}"
    return cells


def say_figures(cases: List[Case], outcome: Outcome) -> None:
    """Efficiency is throughput per rank, against that of the variant's fewest ranks."""
    variants = [case.variant for case in cases]
    at_fewest_ranks: Dict[str, float] = {}

    rows = []
    for case in sorted(cases, key=lambda case: (variants.index(case.variant), case.ranks)):
        runs = outcome[case.name]
        row = {"Case": case.variant, "Ranks": str(case.ranks), "Runs": str(len(runs))}
        row.update({"FOM": "", "Noise": "", "Efficiency": "", "Logging cost": ""})
        rows.append(row)
        if not runs or runs[0].mode == "probe":
            continue

        row.update(fom_cells(runs))
        if variants.count(case.variant) > 1:
            per_rank = geometric_mean([run.throughput() for run in runs]) / case.ranks
            base = at_fewest_ranks.setdefault(case.variant, per_rank)
            row["Efficiency"] = f"{per_rank / base:.0%}"
    say_table(filled_columns(rows))


def say_peaks(cases: List[Case], outcome: Outcome) -> None:
    """Each probe's time at its smallest size, and its best bandwidth at any."""
    rows = []
    for case in cases:
        tables = [run.curves() for run in outcome[case.name]]
        if not tables:
            continue

        for name in tables[0]:
            curves = [table[name] for table in tables if name in table]
            time = geometric_mean([curve[min(curve)]["microseconds"] for curve in curves])
            peaks = [max(row.get("mb_per_s", 0) for row in curve.values()) for curve in curves]
            peak = f"{geometric_mean(peaks):.0f} MB/s" if all(peaks) else ""
            rows.append([case.name, name, f"{time:.3g} us", peak])

    if rows:
        say()
        say_table([["Case", "Probe", "Smallest size", "Peak"], *rows])


def agreed_findings(runs: Runs) -> List[str]:
    """Those that most of the runs have; the others are noise."""
    examples: Dict[Tuple[str, str], str] = {}
    witnesses: Dict[Tuple[str, str], Set[Result]] = {}
    for run in runs:
        for finding in run.get("findings", []):
            kind = str(finding.get("kind")), str(finding.get("probe"))
            examples.setdefault(kind, finding.get("text"))
            witnesses.setdefault(kind, set()).add(run)

    return [
        f"in {len(witnesses[kind])} of {len(runs)} runs, {example}"
        for kind, example in examples.items()
        if len(witnesses[kind]) > len(runs) / 2
    ]


def say_findings(cases: List[Case], outcome: Outcome) -> None:
    for case in cases:
        runs = [run for run in outcome[case.name] if run.mode == "probe"]
        if not runs:
            continue

        lines = agreed_findings(runs)
        lines += [f"a suspect: {line}" for run in runs for line in run.suspect_lines()]
        for line in lines or ["nothing looks wrong"]:
            field("Finding", f"{case.name}: {line}")


def timed_rows(run: Result, probe: str) -> List[Dict[str, Any]]:
    return [row for row in run.get("probes", {}).get(probe, []) if row.get("microseconds")]


def gains_in(run: Result) -> Iterator[Tuple[str, float]]:
    """Of the two ways to send many small messages, over their plain counterparts."""
    rates = timed_rows(run, "msgrate")
    if rates:
        smallest = rates[0]
        streaming, plain = smallest.get("streaming_messages_per_s"), smallest.get("messages_per_s")
        if streaming and plain:
            messages = f"{smallest.get('bytes')}-byte messages"
            yield f"streaming {messages} to one peer, over one to each peer", streaming / plain

    singles, buckets = timed_rows(run, "gups"), timed_rows(run, "gups_bucketed")
    if singles and buckets:
        largest = buckets[-1]
        words = f"updates in buckets of {largest.get('bytes')} bytes, over single ones"
        yield words, singles[0]["microseconds"] / largest["microseconds"]


def say_gains(cases: List[Case], outcome: Outcome) -> None:
    for case in cases:
        gains = [gain for run in outcome[case.name] for gain in gains_in(run)]
        for words, same in grouped(gains, lambda gain: gain[0]).items():
            ratios = [ratio for _, ratio in same]
            span = f"{min(ratios):.3g} to {max(ratios):.3g}"
            field("Gain", f"{case.name}: {words}: {statistics.median(ratios):.3g} times ({span})")


def say_event(title: str, event: str, old: Runs, new: Runs, standard: Standard) -> None:
    times = [run.event_seconds().get(event, 0) for run in (*old, *new)]
    if not all(times):
        say(f"{title}, {event}: not compared (not every run logged it; see -log_view)")
        return

    if min(len(old), len(new)) < LEAST_RUNS:  # --noise is the FOM's, and says nothing of an event's
        say(f"{title}, {event}: not compared (too few runs)")
        return

    found = timed(event, times, len(old), "s", standard._replace(noise=None))
    say(
        f"{title}, {event}: {found.change.verdict()}, {found.change.figures()}; "
        f"{found.old:.3g} s to {found.new:.3g} s"
    )
    if found.change.verdict() == CANNOT_TELL:
        say("      " + found.change.advice())


def pairs(cases: List[Case]) -> Iterator[Tuple[Case, Case]]:
    """Each case with its references: at its own rank count, or at their only one."""
    for case in cases:
        for variant in case.against:
            others = [other for other in cases if other.variant == variant]
            for other in others:
                if other.ranks == case.ranks or len(others) == 1:
                    yield other, case


def say_difference(reference: Case, case: Case, outcome: Outcome, standard: Standard) -> None:
    old, new = outcome[reference.name], outcome[case.name]
    title = f"  {case.name} against {reference.name}"
    try:
        if not old or not new:
            raise BadInput("no acceptable runs")
        if old[0].problem() != new[0].problem():
            raise BadInput("different problems")
        if standard.noise is None and min(len(old), len(new)) < LEAST_RUNS:
            raise BadInput(f"too few runs; a verdict takes {LEAST_RUNS} of each, or --noise")
        findings = compare(title, old, new, standard).findings
    except BadInput as error:
        say(f"{title}: not compared ({error})")
        return

    for finding in findings:
        say(f"{title}, {finding.whole.name}: {finding.verdict}, {finding.whole.change.figures()}")
        if finding.explained():
            say("      " + finding.explained())
    for event in case.events:
        say_event(title, event, old, new, standard)
    for note in version_notes(old, new):
        say("      " + note)


def say_differences(cases: List[Case], outcome: Outcome, standard: Standard) -> None:
    chosen = list(pairs(cases))
    if not chosen:
        return

    say()
    say(
        f"Differences in speed, with a threshold of {100 * standard.threshold:g}% and "
        f"{100 * standard.confidence:g}% confidence in all of them together:"
    )
    tests = sum(1 + len(case.events) for _, case in chosen)
    for reference, case in chosen:
        say_difference(reference, case, outcome, standard.among(tests))


def summarize(cases: List[Case], files: Outcome, standard: Standard) -> None:
    outcome = {name: without_copies(runs) for name, runs in files.items()}
    for name, runs in outcome.items():
        if len(runs) < len(files[name]):
            say(f"The files of {name} include copies, and count as {counted(len(runs), 'run')}.")

    say_what_ran(outcome)
    say()
    say_figures(cases, outcome)
    say_peaks(cases, outcome)
    say_findings(cases, outcome)
    say_gains(cases, outcome)
    say_differences(cases, outcome, standard)


def summarize_sweep(runs: Runs) -> None:
    """A table of throughput against size for each curve, and then what each shows."""
    curves = curves_of(without_copies(runs))
    for curve in curves:
        say("; ".join(filter(None, (curve.title, curve.name))))
        rows = [
            [f"{rows:,}", engineering(rate), f"{rate / curve.large_rate():.0%}"]
            for rows, rate in curve.rates.items()
        ]
        say_table([["Rows a rank", f"{curve.unit} a rank", "Of the large-size rate"], *rows], "  ")
        say()

    field("Sizes", *(curve.conclusion() for curve in curves))
    if not curves:
        field("Sizes", f"a curve takes {LEAST_SIZES} sizes; raise the largest, or lower sweep_from")
