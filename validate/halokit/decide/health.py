"""What a history shows besides speed: nights that failed or never came, and hosts that recur."""

import collections
import datetime
from typing import List, Optional, Sequence

from ..base.console import counted
from ..results.grouping import grouped
from ..results.result import Result, Runs

# A job that has not run for so long, while others have, was given up.
RETIRED_AFTER_DAYS = 7
# Any host may be a suspect once. One that is so this often, in a month of nights, is named.
LEAST_TIMES = 3
LATEST_RUNS = 30
# A clock may be this many days ahead, as one set to the wrong time zone is.
CLOCK_ERROR_DAYS = 1
MOST_SUSPECTS_SHOWN = 3


def day_of(run: Result) -> str:
    """As YYYY-MM-DD, in UTC."""
    return str(run.get("date"))[: len("YYYY-MM-DD")]


def days_old(run: Result) -> float:
    now = datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=None)
    return (now - (run.time() or now)) / datetime.timedelta(1)


def failures_at_end(runs: Runs) -> Runs:
    """The runs after the last one that passed."""
    last_passed = max((at for at, run in enumerate(runs) if not run.failure()), default=-1)
    return runs[last_passed + 1 :]


def failures(runs: Runs) -> List[str]:
    """A line for each job whose latest runs failed. `runs` are in order of date."""
    lines = []
    for of_system in grouped(runs, lambda run: run.system).values():
        jobs = grouped(of_system, lambda run: (run.problem(), run.get("config.tier")))
        for job in jobs.values():
            failed = failures_at_end(job)
            if not failed:
                continue

            latest = failed[-1]
            if days_old(latest) - days_old(of_system[-1]) >= RETIRED_AFTER_DAYS:
                continue

            causes = [str(latest.failure()), *latest.suspect_lines()[:MOST_SUSPECTS_SHOWN]]
            how_long = f"{counted(len(failed), 'run')} since {day_of(failed[0])}"
            lines.append(f"{how_long}; {latest.path}: {'; '.join(causes)}")
    return lines


def staleness(runs: Runs, most_days: Optional[float]) -> List[str]:
    """A line for each system with no recent run. A date in the future vouches for nothing."""
    if most_days is None:
        return []

    lines = []
    for system, of_system in grouped(runs, lambda run: run.system).items():
        subject = f"the latest run of {system}" if system else "the latest run"
        ages = [age for age in map(days_old, of_system) if age > -CLOCK_ERROR_DAYS]
        if not ages:
            lines.append(f"{subject} is dated in the future")
        elif min(ages) > most_days:
            lines.append(f"{subject} is {min(ages):.1f} days old")
    return lines


def recurring_hosts(runs: Sequence[Result]) -> List[str]:
    """A line for each host that has often been a suspect of late."""
    lines = []
    for of_system in grouped(runs, lambda run: run.system).values():
        latest = of_system[-LATEST_RUNS:]
        times = collections.Counter(host for run in latest for host in run.suspect_hosts())
        for host, count in times.most_common():
            if count >= LEAST_TIMES:
                lines.append(f"{host} was a suspect in {count} of the latest {len(latest)} runs")
    return lines
