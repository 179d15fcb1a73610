"""What a set of results comes to, in the words that open the report."""

from typing import List, NamedTuple, Optional, Set, Tuple

from ..base.console import counted, listed
from ..check.judgement import Judgement
from ..check.rules import flaw_in
from ..decide.bids import Scores, is_bid, scores_of
from ..decide.health import failures
from ..decide.sizes import Curve, curves_of
from ..decide.submission import Submission, Terms, without_figures
from ..decide.trends import Trend, dated, trends_of
from ..results.grouping import grouped, without_copies
from ..results.result import Result, Runs
from ..stats.changepoints import LEAST_RUNS

MOST_OF_A_KIND = 8  # so that one kind of trouble does not bury the others
LONGEST_BID = 7  # days with a run of one job; more make a history, whose builds may change

Doubt = Tuple[Submission, str]


class Analysis(NamedTuple):
    """Everything that the page shows, before any of it is drawn."""

    judgements: List[Judgement]
    unreadable: List[str]
    trends: List[Trend]
    curves: List[Curve]
    scores: Optional[Scores]
    plotted: List[Result]
    duplicates: int  # that are correct, but not plotted

    def runs(self) -> Runs:
        return [judgement.result for judgement in self.judgements]

    def submissions(self) -> List[Submission]:
        return self.scores.submissions if self.scores else []

    def rejected(self) -> List[Judgement]:
        return [judgement for judgement in self.judgements if judgement.verdict() == "REJECTED"]

    def rejected_in_bids(self) -> Set[Result]:
        """Their faults are told once, with their submissions."""
        return {run for row in self.submissions() for run in row.rejected}

    def regressions(self) -> List[Trend]:
        return [trend for trend in self.trends if trend.since()]

    def summary(self) -> str:
        losses = len(self.regressions())
        return (
            f"{counted(len(self.judgements), 'result')}, {len(self.rejected())} of them rejected; "
            f"{counted(losses, 'regression')}; {counted(len(self.unreadable), 'unreadable file')}."
        )

    def rejections(self) -> List[str]:
        told = self.rejected_in_bids()
        return [
            f"Rejected: {judgement.result.path}: {'; '.join(judgement.faults)}"
            for judgement in self.rejected()
            if judgement.result not in told
        ]

    def trouble(self) -> List[str]:
        """What needs attention, the gravest first."""
        runs, rows = self.runs(), self.submissions()
        fleets = [run for run in runs if len(run.copies()) > 1]
        failed = []
        if self.trends and not self.scores:
            failed = failures(dated(runs, None))

        kinds = [
            [f"Regression: {trend.verdict()} ({trend.title})" for trend in self.regressions()],
            [f"Failed: {line}" for line in failed],
            broken_rules(rows),
            [f"Seeded jobs too noisy to judge: {row.name()}" for row in rows if row.unsettled()],
            [f"Unreadable: {message}" for message in self.unreadable],
            [f"Suspect: {line} ({run.path})" for run in runs for line in run.suspect_lines()],
            [f"Not judged: {line} ({run.path})" for run in fleets for line in run.unjudged_lines()],
            self.rejections(),
            doubts_about(rows),
        ]
        return [line for kind in kinds for line in first_few(kind)]

    def conclusions(self) -> List[str]:
        """What was found that is no trouble."""
        steady = [trend for trend in self.trends if trend.fit and not trend.since()]
        on_trends = [f"{trend.verdict().capitalize()} ({trend.title})" for trend in steady]
        on_sizes = [f"Sizes: {curve.conclusion()}" for curve in self.curves]
        return first_few(on_trends) + first_few(on_sizes)


def by_date(judgements: List[Judgement]) -> List[Judgement]:
    return sorted(judgements, key=lambda judgement: str(judgement.result.get("date", "")))


def is_tender(bids: Runs, trends: List[Trend], terms: Terms) -> bool:
    """Whether the systems are to be ranked, and not just watched over time."""
    if terms.reference is not None:
        return True
    watched = any(trend.days() > LONGEST_BID for trend in trends)
    return len({run.system for run in bids}) > 1 and not watched


def analysis_of(
    given: List[Judgement], unreadable: List[str], terms: Terms, since: Optional[str]
) -> Analysis:
    """The order given decides the reference system, as in score."""
    runs = [judgement.result for judgement in given]
    trends = trends_of(runs, terms.standard, since)

    scores = None
    bids = [run for run in runs if run.system and is_bid(run)]
    if is_tender(bids, trends, terms):
        probes = [run for run in runs if run.mode == "probe"]
        scores = scores_of(bids + probes, terms)
        trends = [trend for trend in trends if trend.days() >= LEAST_RUNS]

    judgements = by_date(given)
    correct = [judgement.result for judgement in judgements if not flaw_in(judgement.result)]
    plotted = without_copies(correct)
    duplicates = len(correct) - len(plotted)
    return Analysis(judgements, unreadable, trends, curves_of(plotted), scores, plotted, duplicates)


def first_few(lines: List[str]) -> List[str]:
    more = len(lines) - MOST_OF_A_KIND
    if more <= 0:
        return lines
    return [*lines[:MOST_OF_A_KIND], f"... and {more} more of that kind"]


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
