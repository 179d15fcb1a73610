"""Finds where each job's FOM stepped or drifted, and fails for as long as a loss stands.

Exit status: 0 no standing loss; 1 a standing loss, bad runs that recur, or a latest run that failed
or is too old; 2 unreadable; 3 too few runs to tell.
"""

import argparse
from pathlib import Path
from typing import List, NamedTuple, Tuple

from .. import BadInput
from ..base import junit, outputs
from ..base.console import counted, field, say
from ..decide import health, trends
from ..decide.trends import LOSS, NO_LOSS, TOO_FEW, UNREADABLE, Trend, obstacle_in
from ..results.files import files_at, load_all, systems_of
from .arguments import Parser, add_since_option, add_standard_options, number_in, standard_from

VERDICTS = {
    NO_LOSS: "NO STANDING LOSS",
    LOSS: "STANDING LOSS",
    UNREADABLE: "UNREADABLE FILES",
    TOO_FEW: "TOO FEW RUNS",
}


class History(NamedTuple):
    """The trend of each job, and a line for each other thing that was found."""

    jobs: List[Trend]
    unreadable: List[str]
    failed: List[str]
    stale: List[str]
    hosts: List[str]
    doubts: List[str]

    def outcome(self) -> Tuple[int, str]:
        """The exit status, and the words for it."""
        if self.unreadable:
            return UNREADABLE, VERDICTS[UNREADABLE]

        status = trends.overall_status(self.jobs, self.doubts)
        if status != LOSS and self.failed:
            return LOSS, "LATEST RUN FAILED"
        if status != LOSS and self.stale:
            return LOSS, "STALE"
        return status, VERDICTS[status]

    def junit_cases(self) -> List[junit.Case]:
        cases = []
        for job in self.jobs:
            cases.append(junit.Case(job.title, "FOM", job.status(), job.verdict(), job.account))
        for cause in self.unreadable:
            cases.append(junit.Case("halocg", "history", UNREADABLE, cause))
        for doubt in self.doubts:
            cases.append(junit.Case("halocg", "history", TOO_FEW, doubt))
        for cause in self.failed + self.stale:
            cases.append(junit.Case("halocg", "latest run", LOSS, cause, self.hosts))
        return cases or [junit.Case("halocg", "history", TOO_FEW, "no runs")]


def show_job(trend: Trend) -> None:
    latest = trend.runs[-1]
    noise = f", with {trend.fit.noise:.1%} noise" if trend.fit else ""
    field("Job", trend.title)
    field("Runs", f"{len(trend.runs)}, the latest on {health.day_of(latest)}{noise}")

    age = int(health.days_old(latest))
    if age > 0:
        field("Age", counted(age, "day"))

    for line in trend.account:
        say("  " + line)
    field("Verdict", trend.verdict())
    if trend.since():
        field("Since", trend.since())
    say()


def show(history: History, verdict: str) -> None:
    for trend in history.jobs:
        show_job(trend)

    field("Unreadable", *history.unreadable)
    field("Failed", *history.failed)
    field("Stale", *history.stale)
    field("Host", *history.hosts)
    field("Note", *history.doubts)

    losses = [trend for trend in history.jobs if trend.since()]
    if losses:
        field("Note", "to accept a loss, give --since with its date, or a drift's last")
    field("History", f"{verdict} ({counted(len(history.jobs), 'job')}, {len(losses)} with a loss)")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="of results, subfolders included")
    add_since_option(parser)
    add("--max-age", type=number_in(0, 1e5), metavar="DAYS", help="fail if the latest run is older")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    add_standard_options(parser)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    outputs.refuse_overlap([arguments.junit], files_at(arguments.folder))

    try:
        runs, unreadable = load_all(systems_of([arguments.folder], by_folder=False))
    except BadInput as error:
        runs, unreadable = [], [str(error)]

    for run in runs:
        obstacle = obstacle_in(run)
        if obstacle:
            field("Left out", f"{run.path}: {obstacle}")

    nights = trends.dated(runs, arguments.since)
    history = History(
        jobs=trends.trends_of(runs, standard_from(arguments), arguments.since),
        unreadable=unreadable,
        failed=health.failures(nights),
        stale=health.staleness(nights, arguments.max_age),
        hosts=health.recurring_hosts(nights),
        doubts=trends.doubts_about(runs),
    )
    if arguments.junit:
        junit.write(arguments.junit, history.junit_cases())

    status, verdict = history.outcome()
    show(history, verdict)
    return status
