"""Guesses from the results what the reader of the page came for."""

import collections
import datetime
from typing import Dict, Hashable, Iterator, Optional, Set

from ..decide.admission import is_bid
from ..results.grouping import grouped
from ..results.result import Result, Runs

NIGHTS = "nights"
ACCEPTANCE = "acceptance"
TENDER = "tender"
RUNS = "runs"  # anything else, such as a study
KINDS = (NIGHTS, ACCEPTANCE, TENDER, RUNS)

# A bid's jobs, or an acceptance with its repairs, may take a week. More days make a history.
MOST_DAYS = 7
# Repeats of a job that are closer than this were one sitting, even if it passed midnight.
LEAST_WATCH = datetime.timedelta(hours=12)


def job_of(run: Result) -> Hashable:
    return run.system, run.problem(), run.get("config.tier")


def time_of(run: Result) -> Optional[datetime.datetime]:
    """A study is no history, however long it took."""
    return None if run.case else run.time()


def enough_to_tell(runs: Iterator[Result]) -> Runs:
    """Takes them all, unless they prove to be nights, which may be too many to keep."""
    taken = []
    days: Dict[Hashable, Set[datetime.date]] = collections.defaultdict(set)
    for run in runs:
        taken.append(run)
        time = time_of(run)
        if time:
            days[job_of(run)].add(time.date())
        if len(days[job_of(run)]) > MOST_DAYS:
            break
    return taken


def kind_of(runs: Runs) -> str:
    jobs = grouped(filter(time_of, runs), job_of).values()
    times = [sorted(filter(None, map(time_of, job))) for job in jobs]
    days = max((len({time.date() for time in of_job}) for of_job in times), default=0)
    span = max((of_job[-1] - of_job[0] for of_job in times), default=datetime.timedelta())
    if days > MOST_DAYS:
        return NIGHTS

    if len({run.system for run in runs if run.system and is_bid(run)}) > 1:
        return TENDER

    timed = [run for run in runs if run.mode in ("solve", "matmult")]
    only_fleets = bool(timed) and all(run.get("config.per_node") and not run.case for run in timed)
    if only_fleets and span <= datetime.timedelta(MOST_DAYS):
        return ACCEPTANCE

    return NIGHTS if span >= LEAST_WATCH else RUNS
