"""Says whether NEW results are faster or slower than OLD ones, by more than their noise.

Each is a result file or a folder of repeated runs. Five runs a side is a good start.
Exit status: 0 no regression, 1 a regression, 2 unreadable or incomparable, 3 too noisy to tell.
"""

import argparse
from pathlib import Path
from typing import Iterator, List

from .. import BadInput
from ..base import console, junit, outputs
from ..base.console import say
from ..decide.comparison import (
    NO_REGRESSION,
    REGRESSION,
    TOO_NOISY,
    Comparison,
    Finding,
    Measure,
    compare,
    overall_status,
)
from ..decide.pairing import matched
from ..results.files import files_at, find, load
from ..results.result import Runs
from ..stats.noise import FASTER, SLOWER, Standard
from .arguments import Parser, add_standard_options, standard_from

UNREADABLE = 2
VERDICTS = {NO_REGRESSION: "NO REGRESSION", REGRESSION: "REGRESSION", TOO_NOISY: "CANNOT TELL"}
MINOR_EVENT = 0.02  # of the longest event's time; shown only with --all


def read_side(path: Path) -> Runs:
    """The runs in a file or folder, none of which may have failed."""
    runs = [load(file) for file in find(path)]
    for run in runs:
        if run.failure():
            raise BadInput(f"{run.path}: {run.failure()}")

    measured = [run for run in runs if run.mode != "dry_run"]
    if not measured:
        raise BadInput(f"{path}: a dry run measures nothing")
    return measured


def cells(measure: Measure, verdict: str, indent: str = "") -> List[str]:
    old = f"{measure.old:.4g} {measure.unit}"
    new = f"{measure.new:.4g} {measure.unit}"
    return [indent + measure.name, old, new, measure.change.figures(), verdict]


def notable_parts(finding: Finding) -> List[Measure]:
    """A probe's sizes that changed, or a FOM's events that take a noticeable time."""
    if finding.whole.name != "FOM":
        return [part for part in finding.parts if part.change.verdict() in (FASTER, SLOWER)]
    longest = max((max(part.old, part.new) for part in finding.parts), default=0)
    return [part for part in finding.parts if max(part.old, part.new) >= MINOR_EVENT * longest]


def table_of(comparison: Comparison, standard: Standard, everything: bool) -> List[List[str]]:
    rows = [["", "Old", "New", f"Speed ({100 * standard.confidence:g}% interval)", "Verdict"]]
    for finding in comparison.findings:
        rows.append(cells(finding.whole, finding.worded()))
        parts = finding.parts if everything else notable_parts(finding)
        rows += [cells(part, part.change.verdict(), indent="  ") for part in parts]
    return rows


def show(comparison: Comparison, standard: Standard, everything: bool) -> None:
    say(comparison.title)
    for note in comparison.notes:
        say(f"  Note: {note}")

    console.say_table(table_of(comparison, standard, everything), "  ")
    for finding in comparison.findings:
        if finding.explained():
            say(f"  {finding.whole.name} {finding.verdict}; {finding.explained()}")

    if comparison.changes:
        say("  Also changed:")
        for change in comparison.changes:
            say(f"    {change}")
    else:
        say("  Also changed: nothing that the results record")
    say()


def junit_cases(comparisons: List[Comparison]) -> Iterator[junit.Case]:
    for comparison in comparisons:
        for finding in comparison.findings:
            message = f"{finding.worded()}: {finding.whole.change.figures()} {finding.explained()}"
            parts = ["  ".join(cells(part, part.change.verdict())) for part in finding.parts]
            group = comparison.title.rpartition("; ")[0]  # without the counts, so that it is stable
            details = parts + comparison.notes + comparison.changes
            yield junit.Case(group, finding.whole.name, finding.status(), message.strip(), details)


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")
    add_standard_options(parser)
    parser.add_argument("--all", action="store_true", help="list every event and message size")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    standard = standard_from(arguments)
    inputs = [*files_at(arguments.old), *files_at(arguments.new)]
    outputs.refuse_overlap([arguments.junit], inputs)

    try:
        pairs = matched(read_side(arguments.old), read_side(arguments.new))
        comparisons = [compare(title, old, new, standard) for title, old, new in pairs]
    except BadInput as error:
        if arguments.junit:
            junit.write(arguments.junit, [junit.Case("halocg", "compare", UNREADABLE, str(error))])
        raise

    if arguments.junit:
        junit.write(arguments.junit, junit_cases(comparisons))
    for comparison in comparisons:
        show(comparison, standard, arguments.all)

    findings = [finding for comparison in comparisons for finding in comparison.findings]
    status = overall_status(findings)
    console.field("Compare", f"{VERDICTS[status]} (threshold {100 * standard.threshold:g}%)")
    return status
