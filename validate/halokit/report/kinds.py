"""Guesses from the results what the reader of the page came for."""

import datetime
from typing import List

from ..decide.bids import is_bid
from ..results.grouping import grouped
from ..results.result import Runs

NIGHTS = "nights"
ACCEPTANCE = "acceptance"
TENDER = "tender"
RUNS = "runs"  # anything else, such as a study
KINDS = (NIGHTS, ACCEPTANCE, TENDER, RUNS)

# A bid's jobs, or an acceptance with its repairs, may take a week. More days make a history.
MOST_DAYS = 7
# Repeats of a job that are closer than this were one sitting, even if it passed midnight.
LEAST_WATCH = datetime.timedelta(hours=12)


def times_of_jobs(runs: Runs) -> List[List[datetime.datetime]]:
    """When each problem was run on each system. A study is no history, however long it took."""
    jobs = grouped(
        (run for run in runs if not run.case),
        lambda run: (run.system, run.problem(), run.get("config.tier")),
    )
    times = [sorted(filter(None, (run.time() for run in job))) for job in jobs.values()]
    return [of_job for of_job in times if of_job]


def kind_of(runs: Runs) -> str:
    times = times_of_jobs(runs)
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
