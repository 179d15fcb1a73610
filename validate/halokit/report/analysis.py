"""What the page shows, as check, history and score found it. The page itself judges nothing."""

from typing import List, NamedTuple, Optional

from ..check.judgement import Judgement
from ..check.rules import flaw_in
from ..decide.bids import Scores, scores_of
from ..decide.history import history_of
from ..decide.sizes import Curve, curves_of
from ..decide.submission import Terms
from ..decide.trends import Trend
from ..results.grouping import without_copies
from ..results.result import Result, Runs
from ..stats.changepoints import LEAST_RUNS
from .fleets import Fleet, fleets_of
from .kinds import ACCEPTANCE, TENDER
from .markup import plural


class Analysis(NamedTuple):
    """Everything that the page shows, before any of it is drawn."""

    kind: str
    judgements: List[Judgement]  # in order of date
    unreadable: List[str]
    promised: Optional[float]  # the FOM of --min-fom
    trends: List[Trend]
    scores: Optional[Scores]
    curves: List[Curve]
    fleets: List[Fleet]
    plotted: Runs
    duplicates: int  # that are correct, but not plotted

    def runs(self) -> Runs:
        return [judgement.result for judgement in self.judgements]

    def faulted(self) -> List[Judgement]:
        """All that check does not pass, dry runs included."""
        return [judgement for judgement in self.judgements if judgement.faults]

    def rejected(self) -> List[Judgement]:
        return [judgement for judgement in self.judgements if judgement.verdict() == "REJECTED"]

    def summary(self) -> str:
        words = f"{plural(len(self.judgements), 'result')}, {len(self.rejected()):,} rejected"
        if self.unreadable:
            words += f"; {plural(len(self.unreadable), 'unreadable file')}"
        return words + "."

    def period(self) -> str:
        """As in "on 2030-01-01", or "from 2030-01-01 to 2030-01-09"."""
        days = sorted({time.date() for time in map(Result.time, self.runs()) if time})
        if not days:
            return "on an unknown date"
        return f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"


def when(run: Result) -> str:
    """In UTC, to the minute."""
    time = run.time()
    return time.strftime("%Y-%m-%d %H:%M") if time else ""


def by_date(judgements: List[Judgement]) -> List[Judgement]:
    return sorted(judgements, key=lambda judgement: str(judgement.result.get("date", "")))


def analysis_of(
    kind: str,
    given: List[Judgement],
    unreadable: List[str],
    terms: Terms,
    since: Optional[str],
    promised: Optional[float],
) -> Analysis:
    """The order given decides the reference system, as in score."""
    runs = [judgement.result for judgement in given]
    jobs = [] if kind == ACCEPTANCE else history_of(runs, terms.standard, since).jobs
    trends = [job.trend for job in jobs if job.trend]

    scores = None
    if kind == TENDER:
        scores = scores_of(runs, terms)
        trends = [trend for trend in trends if trend.days() >= LEAST_RUNS]

    judgements = by_date(given)
    correct = [judgement.result for judgement in judgements if not flaw_in(judgement.result)]
    plotted = without_copies(correct)
    return Analysis(
        kind=kind,
        judgements=judgements,
        unreadable=unreadable,
        promised=promised,
        trends=trends,
        scores=scores,
        curves=curves_of(plotted),
        fleets=fleets_of(judgements),
        plotted=plotted,
        duplicates=len(correct) - len(plotted),
    )
