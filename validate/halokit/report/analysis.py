"""What the page shows, as check, history and score found it. The page itself judges nothing."""

from pathlib import Path
from typing import Callable, Iterable, List, NamedTuple, Optional, Sequence

from ..check.judgement import Judgement
from ..check.rules import flaw_in
from ..decide.admission import admitted
from ..decide.bids import Scores, scores_of
from ..decide.history import NO_EXPECTATIONS, Expectations, History, history_of
from ..decide.sizes import Curve, curves_of
from ..decide.submission import Terms
from ..results.files import load_all
from ..results.grouping import without_copies
from ..results.result import Result, Runs
from .fleets import Fleet, fleets_of
from .kinds import NIGHTS, RUNS, TENDER, kind_of
from .ledger import Ledger
from .markup import plural


class Request(NamedTuple):
    """What the reader asked for."""

    kind: str
    check: Callable[[Result], Judgement]
    terms: Terms = Terms()
    promised: Optional[float] = None  # the FOM of --min-fom
    expected: Expectations = NO_EXPECTATIONS
    given: Sequence[Path] = ()  # the folders and files


class Analysis(NamedTuple):
    """Everything that the page shows, before any of it is drawn."""

    kind: str
    ledger: Ledger
    judgements: List[Judgement]  # in order of date; of nights, only each job's latest
    unreadable: List[str]
    promised: Optional[float]  # the FOM of --min-fom
    history: Optional[History]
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
        words = self.ledger.summary()
        if self.unreadable:
            words += f"; {plural(len(self.unreadable), 'unreadable file')}"
        return words + "."

    def period(self) -> str:
        """As in "on 2030-01-01", or "from 2030-01-01 to 2030-01-09"."""
        days = sorted({time.date() for time in map(Result.time, self.runs()) if time})
        if not days:
            return "on an unknown date"
        return f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"


def history_for(runs: Iterable[Result], unreadable: List[str], request: Request) -> History:
    return history_of(runs, request.terms.standard, request.expected, unreadable)


def assembled(
    given: List[Judgement], unreadable: List[str], request: Request, ledger: Ledger
) -> Analysis:
    """Without a history or scores."""
    judgements = sorted(given, key=lambda judgement: str(judgement.result.get("date", "")))
    correct = [judgement.result for judgement in judgements if not flaw_in(judgement.result)]
    plotted = without_copies(correct)
    return Analysis(
        kind=request.kind,
        ledger=ledger,
        judgements=judgements,
        unreadable=unreadable,
        promised=request.promised,
        history=None,
        scores=None,
        curves=curves_of(plotted),
        fleets=fleets_of(judgements),
        plotted=plotted,
        duplicates=len(correct) - len(plotted),
    )


def of_nights(runs: Iterable[Result], unreadable: List[str], request: Request) -> Analysis:
    """No run is kept. Once it is known which is each job's latest, those are read again."""
    ledger = Ledger()

    def recorded(run: Result) -> Result:
        ledger.add(request.check(run))
        return run

    history = history_for(map(recorded, runs), unreadable, request)
    nights = [job.nights[-1] for job in history.jobs if not job.is_retired]
    latest, _ = load_all({night.path: night.system for night in nights})

    judgements = [request.check(run) for run in latest]
    return assembled(judgements, unreadable, request, ledger)._replace(history=history)


def analysis_of(given: Iterable[Result], unreadable: List[str], request: Request) -> Analysis:
    """`given` may add to `unreadable` as it is read. Its order decides the reference system."""
    if request.kind == NIGHTS:
        return of_nights(given, unreadable, request)

    runs = list(given)
    judgements = [request.check(run) for run in runs]
    analysis = assembled(judgements, unreadable, request, Ledger(judgements))
    if request.kind == TENDER:
        bids, refusals = admitted(request.given, runs, unreadable, request.terms)
        analysis = analysis._replace(
            scores=scores_of(bids, request.terms, refusals),
            plotted=[run for run in analysis.plotted if run in bids],
        )

    # Other pages show a loss too, but the runs of a study, a bid or an acceptance are no history.
    if request.kind == RUNS or (request.kind == TENDER and kind_of(runs) == NIGHTS):
        watched = [run for run in runs if not run.case]
        analysis = analysis._replace(history=history_for(watched, unreadable, request))
    return analysis
