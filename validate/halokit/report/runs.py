"""The opening of the page for results that are no nights, acceptance or tender, as of a study.

The other pages use its lists of trouble, its table of fleets and its warnings too.
"""

import statistics
from typing import List, Sequence

from ..base.console import engineering
from ..check.judgement import Judgement
from ..decide import statuses
from ..decide.submission import without_figures
from ..results.grouping import by_setup, grouped
from ..results.result import Result, Runs
from . import markup
from .analysis import Analysis
from .fleets import Fleet, usual_fom
from .markup import BAD, GOOD, UNSURE, Row

MOST_OF_A_KIND = 8  # so that one kind of trouble does not bury the others
MOST_ROWS = 200  # of a table, so that the page does not grow without end
# The tails of a fleet are given from this size on, at which a twentieth is several copies.
LEAST_FOR_TAILS = 60
TAIL = 0.05


def first_few(lines: Sequence[str]) -> List[str]:
    more = len(lines) - MOST_OF_A_KIND
    if more <= 0:
        return list(lines)
    return [*lines[:MOST_OF_A_KIND], f"... and {more:,} more of that kind"]


def trouble_in(judgements: Sequence[Judgement]) -> List[str]:
    """What check says against these runs, the latest first."""
    latest_first = list(reversed(judgements))
    runs = [judgement.result for judgement in latest_first]
    fleets = [run for run in runs if len(run.copies()) > 1]
    rejected = [each for each in latest_first if each.verdict() == "REJECTED"]

    kinds = [
        [f"Suspect: {line} ({run.path})" for run in runs for line in run.suspect_lines()],
        [f"Not judged: {line} ({run.path})" for run in fleets for line in run.unjudged_lines()],
        [f"Rejected: {each.result.path}: {'; '.join(each.faults)}" for each in rejected],
    ]
    return [line for kind in kinds for line in first_few(kind)]


def losses_in(analysis: Analysis) -> List[str]:
    """History's alarms, for a page that does not open with them. Check tells of failed runs."""
    history = analysis.history
    if not history:
        return []

    jobs = [job for job in history.jobs if job.status in (statuses.LOSS, statuses.SLOW)]
    lines = [f"Regression: {job.verdict} ({job.title})" for job in jobs]
    return first_few(lines + [f"Host: {host.name} {host.verdict}" for host in history.sick_hosts()])


def unreadable_in(analysis: Analysis) -> List[str]:
    return first_few([f"Unreadable: {message}" for message in analysis.unreadable])


def jobs_table(runs: Runs) -> str:
    """A row for each problem and way of running it."""
    rows = []
    timed = [run for run in runs if run.get("fom.value")]
    for problem, of_problem in grouped(timed, Result.problem).items():
        for name, job in by_setup(of_problem).items():
            foms = [usual_fom(run) or 0 for run in job]
            ends = f"{engineering(min(foms))} to {engineering(max(foms))}"
            cells = {
                "Job": name or job[0].system or job[0].get("config.tier", ""),
                "Median FOM": f"{engineering(statistics.median(foms))} {job[0].get('fom.unit')}",
                "Range": ends if len(job) > 1 else "",
                "Runs": str(len(job)),
                "Problem": problem,
            }
            rows.append(Row(cells))
    return markup.first_rows(rows, MOST_ROWS)


def opening(analysis: Analysis) -> str:
    losses = losses_in(analysis)
    trouble = [*losses, *unreadable_in(analysis), *trouble_in(analysis.judgements)]

    tone = GOOD
    if losses or analysis.rejected() or analysis.unreadable:
        tone = BAD
    elif trouble or analysis.faulted():
        tone = UNSURE

    headline = analysis.summary() + (" History raises an alarm." if losses else "")
    sizes = [f"Sizes: {curve.conclusion()}" for curve in analysis.curves]
    parts = [
        markup.banner(tone, headline, [f"Run {analysis.period()}."]),
        markup.titled("Needs attention", markup.first_bullets(trouble)),
        markup.first_bullets(sizes),
        markup.titled("Figures of merit", jobs_table(analysis.plotted)),
    ]
    return "".join(parts)


def fleet_row(fleet: Fleet) -> Row:
    foms = fleet.foms()
    tail = int(TAIL * len(foms))

    def figure(fom: float, least_copies: int) -> str:
        return engineering(fom) if len(foms) >= least_copies else ""

    cells = {
        "Fleet": fleet.name,
        "Copies": f"{len(foms):,}",
        "Median FOM": f"{engineering(fleet.median())} {fleet.unit()}",
        "Slowest": figure(foms[0], 2),
        f"{TAIL:.0%} are below": figure(foms[tail], LEAST_FOR_TAILS),
        f"{TAIL:.0%} are above": figure(foms[-1 - tail], LEAST_FOR_TAILS),
        "Fastest": figure(foms[-1], 2),
    }
    return Row(cells)


def fleets_table(fleets: Sequence[Fleet]) -> str:
    return markup.first_rows([fleet_row(fleet) for fleet in fleets], MOST_ROWS)


def warnings_part(judgements: Sequence[Judgement]) -> str:
    """Warnings that differ only in their figures are told once, the latest first."""
    runs = [judgement.result for judgement in reversed(judgements)]
    remarks = [(run, remark) for run in runs for remark in run.remarks()]

    lines = []
    for same in grouped(remarks, lambda pair: without_figures(pair[1])).values():
        run, remark = same[0]
        where = f"{run.path}, and {len(same) - 1:,} more like it" if len(same) > 1 else run.path
        lines.append(f"{markup.sentence(remark)} ({where})")
    return markup.first_bullets(lines[:MOST_ROWS])
