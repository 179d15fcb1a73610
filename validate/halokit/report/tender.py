"""The opening of the page for a tender: score's ranking, and what the committee should know."""

from typing import List, Tuple

from ..base.console import listed
from ..decide.bids import RULES_KEPT, UNSETTLED, Scores
from ..decide.submission import Submission, without_figures
from ..results.grouping import grouped
from . import markup, tables
from .analysis import Analysis
from .markup import BAD, GOOD, UNSURE
from .runs import first_few, losses_in, trouble_in
from .verdict import terms_of, verdict_of

TONES = {RULES_KEPT: GOOD, UNSETTLED: UNSURE}  # any other status is BAD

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


def kind_of(doubt: Doubt) -> str:
    """The runs' own warnings are of a kind if they differ only in their figures."""
    _, words = doubt
    _, _, warning = words.partition(" warned: ")
    return without_figures(warning) or words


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
        *first_few([f"Refused: {own.system}: {own.cause}" for own in scores.refusals]),
        *first_few(broken_rules(rows)),
        *first_few([f"Too slow: {row.name()}: {row.shortfall}" for row in rows if row.shortfall]),
        *first_few([f"Missing: {name}" for name in scores.missing]),
        *first_few(noisy),
        *losses_in(analysis),
        *trouble_in([each for each in analysis.judgements if each.result not in told]),
        *first_few(doubts_about(rows)),
    ]


def ranking(scores: Scores) -> str:
    rows = markup.rows_of(tables.standings_table(scores))
    for at, standing in enumerate(scores.standings):
        if not standing.place:
            rows[at] = rows[at]._replace(tone=BAD)
    return f'<div class="ranking">{markup.table(rows)}</div>'


def promises(scores: Scores) -> str:
    """What each projection measured and promises, and the assumptions that lead there."""
    assumed = [
        f"{row.system}: {words}"
        for row in scores.submissions
        for words in (row.basis.assumptions if row.basis else [])
    ]
    table = markup.table(markup.rows_of(tables.promises_table(scores)), stacks=True)
    assumptions = markup.first_bullets(list(dict.fromkeys(assumed)))
    return markup.titled("Measured and promised", table) + markup.titled("Assumed", assumptions)


def opening(analysis: Analysis, scores: Scores) -> str:
    status, words = scores.outcome()
    headline, *lines = verdict_of(scores)
    parts = [
        markup.banner(TONES.get(status, BAD), headline, [*lines, f"Score: {words}"]),
        ranking(scores),
        promises(scores),
        markup.titled("Needs attention", markup.first_bullets(trouble_of(analysis, scores))),
        markup.small_print(*terms_of(scores)),
    ]
    return "".join(parts)


def systems_part(scores: Scores) -> str:
    # The table may be wider than the page, so its verdict moves from the end to beside the system.
    table = [[first, last, *rest] for first, *rest, last in tables.submissions_table(scores)]
    submissions = markup.rows_of(table)
    for at, row in enumerate(scores.submissions):
        if row.faults or row.shortfall or scores.refusals_of(row.system):
            submissions[at] = submissions[at]._replace(tone=BAD)

    remarks = [f"{label}: {remark}" for label, remark in tables.remarks_of(scores)]
    parts = [markup.table(submissions), markup.table(markup.rows_of(tables.machines_table(scores)))]
    if remarks:
        parts.append(markup.folded(f"All {len(remarks)} faults and notes", markup.bullets(remarks)))
    return "".join(parts)
