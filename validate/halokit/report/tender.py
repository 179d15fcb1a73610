"""The opening of the page for a tender: score's ranking, and what the committee should know."""

from typing import List, Tuple

from ..base.console import listed
from ..decide.bids import Scores
from ..decide.submission import Submission, without_figures
from ..results.grouping import grouped
from . import markup, tables
from .analysis import Analysis
from .markup import BAD, GOOD, UNSURE
from .runs import first_few, losses_in, trouble_in, unreadable_in
from .verdict import terms_of, verdict_of

Doubt = Tuple[Submission, str]


def first_fault(row: Submission) -> str:
    first, *others = row.faults
    return f"{first} (and {len(others)} more; see Systems)" if others else first


def broken_rules(rows: List[Submission]) -> List[str]:
    """A system's submissions that break a rule in the same way share a line."""
    broken = [row for row in rows if row.faults]
    lines = []
    for (system, fault), same in grouped(
        broken, lambda row: (row.system, first_fault(row))
    ).items():
        who = same[0].name() if len(same) == 1 else f"{system}, {len(same)} submissions"
        lines.append(f"Rule broken: {who}: {fault}")
    return lines


def kind_of(doubt: Doubt) -> object:
    """Doubts that differ only in their figures are of a kind, but a projection's figures matter."""
    row, words = doubt
    return doubt if row.projection else without_figures(words)


def in_one_line(of_kind: List[Doubt]) -> str:
    systems = listed(list(dict.fromkeys(row.system for row, _ in of_kind)))
    _, first = of_kind[0]
    if len(of_kind) == 1 or " warned: " not in first:
        return f"{systems}: {first}"

    # Each reads "N jobs warned: WARNING".
    jobs = sum(int(words.split()[0]) for _, words in of_kind)
    _, example = first.split(" warned: ", 1)
    return f"{systems}: {jobs} jobs warned, for example: {example}"


def doubts_about(rows: List[Submission]) -> List[str]:
    """A line for each kind, with the runs' own warnings last."""
    doubts = [(row, words) for row in rows for words in row.doubts]
    lines = [in_one_line(of_kind) for of_kind in grouped(doubts, kind_of).values()]
    return sorted(lines, key=lambda line: " warned" in line)


def trouble_of(analysis: Analysis, scores: Scores) -> List[str]:
    """The gravest first. A bid's rejected runs are told with the rule that they break."""
    rows = scores.submissions
    told = {run for row in rows for run in row.rejected}
    noisy = [f"Seeded jobs too noisy to judge: {row.name()}" for row in rows if row.unsettled()]
    return [
        *unreadable_in(analysis),
        *first_few(broken_rules(rows)),
        *first_few(noisy),
        *losses_in(analysis),
        *trouble_in([each for each in analysis.judgements if each.result not in told]),
        *first_few(doubts_about(rows)),
    ]


def opening(analysis: Analysis, scores: Scores) -> str:
    tone = GOOD
    if analysis.unreadable or any(row.faults for row in scores.submissions):
        tone = BAD
    elif scores.unsettled():
        tone = UNSURE

    parts = [
        markup.banner(tone, verdict_of(scores)),
        markup.table(markup.rows_of(tables.standings_table(scores)), stacks=True),
        markup.small_print(terms_of(scores)),
        markup.titled("Needs attention", markup.first_bullets(trouble_of(analysis, scores))),
    ]
    return "".join(parts)


def systems_part(scores: Scores) -> str:
    remarks = [f"{label}: {remark}" for label, remark in tables.remarks_of(scores)]
    parts = [
        markup.table(markup.rows_of(tables.machines_table(scores))),
        markup.table(markup.rows_of(tables.submissions_table(scores))),
    ]
    if remarks:
        parts.append(markup.folded(f"All {len(remarks)} faults and notes", markup.bullets(remarks)))
    return "".join(parts)
