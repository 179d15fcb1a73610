"""Prints what a study that varies has found."""

import math
from pathlib import Path
from typing import List

from ..base.console import counted, field, listed, say, say_table
from ..decide.circumstances import suspects_in
from ..decide.submission import warnings_in
from ..results.grouping import grouped
from ..stats.noise import percent
from .best import launch_of, quoted_fom, resources_of
from .jobs import is_refusal
from .search import tied_with
from .standings import Standings
from .summary import say_what_ran
from .tuning import Outcome

# An interval that reaches further than a factor of two either way says nothing.
WIDEST_MARGIN = math.log(2)


def against(best: str, case: str, standings: Standings) -> str:
    gain, margin = standings.gain(case, best), standings.margin(case, best)
    if margin > WIDEST_MARGIN:
        return f"{percent(gain)} (too few runs for an interval)"
    return f"{percent(gain)} ({percent(gain - margin)} to {percent(gain + margin)})"


def say_standings(best: str, cases: List[str], standings: Standings) -> None:
    tied = tied_with(best, cases, standings)
    others = [case for case in cases if case != best]

    rows = [["Case", "Runs", "Standing", "Against the best"]]
    rows.append([best, str(standings.runs[best]), "best", ""])
    for case in sorted(others, key=lambda case: -standings.speeds[case]):
        standing = "tied" if case in tied else "slower"
        rows.append([case, str(standings.runs[case]), standing, against(best, case, standings)])
    say_table(rows)
    say()


def say_ties(best: str, cases: List[str], standings: Standings) -> None:
    tied = tied_with(best, cases, standings)
    if not tied:
        return

    field("Tied", f"these runs cannot tell it from {listed(tied)}")

    stake = f"at most {percent(standings.greatest_gain(tied[0], best))}"
    if standings.margin(tied[0], best) > WIDEST_MARGIN:
        stake = "too few runs to say"
    field("At stake", f"{stake}, with {standings.noise:.1%} of noise between runs")


def say_failures(outcome: Outcome) -> None:
    for cause, names in grouped(outcome.failures, outcome.failures.__getitem__).items():
        field("Refused" if is_refusal(cause) else "Failed", f"{listed(names)}: {cause}")
    if outcome.failures:
        field("Note", "a case is tried again unless its folder has a failure.txt")


def summarize_tuning(outcome: Outcome, path: Path) -> None:
    """`path` is that of the winner's options file."""
    winner, fresh, standings = outcome.winner, outcome.fresh, outcome.standings
    if not (winner and fresh and standings):
        say_failures(outcome)
        return

    best = winner.case.name
    cases = [job.case.name for job in outcome.jobs if job.case.name not in outcome.failures]
    say_standings(best, cases, standings)
    say_what_ran({job.case.name: job.runs for job in outcome.jobs})
    say_failures(outcome)
    runs = counted(sum(standings.runs.values()), "run")
    field("Search", f"{runs} of {counted(len(outcome.jobs), 'case')}")

    field("Best", f"{best}: {resources_of(fresh)}")
    say_ties(best, cases, standings)
    field("FOM", quoted_fom(fresh.runs))
    field("Warning", *warnings_in(fresh.runs))
    field("Note", *suspects_in(fresh.runs))

    named = fresh.rules.input
    field("Run rules", f"kept, for input {named.name}" if named else "the problem is no input's")
    field("Options", path)
    field("Launch", launch_of(fresh, path))
