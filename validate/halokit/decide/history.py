"""The verdict on a folder of nights: its jobs, its hosts and its probes."""

from typing import Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..results.grouping import grouped
from ..results.notes import Note
from ..results.result import Result
from ..stats.noise import Standard
from . import rhythm, statuses
from .hosts import Host, former_suspects, hosts_of
from .jobs import Job, Watch
from .nights import Nights, in_order, nights_of, why_no_night, without_copies
from .rosters import rosters_of
from .trends import Trend


class Expectations(NamedTuple):
    """What an operator says of the runs that are to be judged, and of those that are due."""

    since: Optional[str] = None
    max_age: Optional[float] = None  # of a daily job's latest run, in days
    pauses: Sequence[Tuple[str, float]] = ()  # by label, the most days between two runs
    notes: Sequence[Note] = ()
    trouble: Sequence[str] = ()  # what kept the runs from being made


NO_EXPECTATIONS = Expectations()


class History:
    """The jobs and the hosts, and a line for each other thing that was found."""

    def __init__(self) -> None:
        self.left_out: List[str] = []
        self.unreadable: List[str] = []
        self.trouble: List[str] = []
        self.jobs: List[Job] = []
        self.hosts: List[Host] = []
        self.stale: List[str] = []
        self.former_suspects: List[str] = []

    def probes(self) -> List[Trend]:
        return [probe for job in self.jobs if not job.is_retired for probe in job.probes]

    def failed(self) -> List[str]:
        return [job.failure for job in self.jobs if job.failure]

    def doubts(self) -> List[str]:
        return [job.doubt for job in self.jobs if job.doubt]

    def sick_hosts(self) -> List[Host]:
        return [host for host in self.hosts if host.is_alarming()]

    def outcome(self) -> Tuple[int, str]:
        """The exit status, and the words for it."""
        if self.trouble:
            return statuses.UNREADABLE, "WATCH IN TROUBLE"
        if self.unreadable:
            return statuses.UNREADABLE, "UNREADABLE FILES"

        found = {job.status for job in self.jobs}
        alarms = (
            ("STANDING LOSS", statuses.LOSS in found),
            ("LATEST RUN FAILED", statuses.FAILED in found),
            ("LATEST RUN SLOW", statuses.SLOW in found),
            ("SICK HOSTS", self.sick_hosts()),
            ("STALE", self.stale),
        )
        for words, is_raised in alarms:
            if is_raised:
                return statuses.ALARM, words

        is_empty = found <= {statuses.RETIRED}
        if is_empty or any(job.keeps_history_undecided() for job in self.jobs):
            return statuses.CANNOT_TELL, "TOO FEW RUNS"
        return statuses.NO_LOSS, "NO STANDING LOSS"


def staleness(jobs: List[Job], watch: Watch) -> List[str]:
    """A line for each silent job, or if nothing at all has run of late, for each system."""
    if watch.max_age is None:
        return []

    age = rhythm.age_of(night for job in jobs for night in job.nights)
    shortest_pause = min(watch.pauses.values(), default=1)
    if age is not None and age <= watch.max_age + shortest_pause - 1:
        return [f"the latest run of {job.name} {job.silence}" for job in jobs if job.silence]

    lines = []
    for system, own in grouped(jobs, lambda job: job.system).items():
        subject = f"the latest run of {system}" if system else "the latest run"
        age = rhythm.age_of(night for job in own for night in job.nights)
        if age is None:
            lines.append(f"{subject} is dated in the future")
        else:
            lines.append(f"{subject} is {age:.1f} days old")
    return lines


def nights_in(runs: Iterable[Result]) -> Tuple[Nights, List[str], List[str]]:
    """The nights, and a line for each run whose figures cannot be used, both in order of date. Last
    come the systems that have no night left, because all are dated in the future."""
    nights: Nights = []
    left_out = set()
    for run in runs:
        obstacle = why_no_night(run)
        if not obstacle:
            nights += nights_of(run)
            obstacle = nights[-1].flaw
        if obstacle:
            left_out.add((run.get("date", ""), f"{run.path}: {obstacle}"))
        del run  # so that the next one gets its memory

    misdated = rhythm.misdated(nights)
    left_out |= {(night.date, f"{night.path}: it is dated in the future") for night in misdated}
    nights = [night for night in nights if night not in misdated]
    unwatched = {night.system for night in misdated} - {night.system for night in nights}

    lines = [line for _, line in sorted(left_out)]
    return without_copies(in_order(nights)), lines, sorted(unwatched)


def judge_nights(
    nights: Nights, standard: Standard, expected: Expectations = NO_EXPECTATIONS
) -> History:
    """`nights` are in order of date."""
    history = History()

    # The jobs are told apart by all their nights, so that their names do not depend on `since`.
    rosters = rosters_of(nights)
    since = expected.since
    if since:
        nights = [night for night in nights if night.day >= since]
        for roster in rosters:
            roster.nights = [night for night in roster.nights if night.day >= since]
    if not nights:
        return history

    systems = grouped(nights, lambda night: night.system)
    watch = Watch(
        standard=standard,
        max_age=expected.max_age,
        pauses=dict(expected.pauses),
        notes=expected.notes,
        latest=nights[-1].when,
        latest_of_system={system: own[-1].when for system, own in systems.items()},
    )
    history.jobs = [Job(roster, watch) for roster in rosters if roster.nights]
    history.hosts = hosts_of(history.jobs, watch)
    history.stale = staleness(history.jobs, watch)
    history.former_suspects = former_suspects(nights, history.hosts)
    return history


def history_of(
    runs: Iterable[Result],
    standard: Standard,
    expected: Expectations = NO_EXPECTATIONS,
    unreadable: Iterable[str] = (),
) -> History:
    """No run is kept, so `runs` may read them one at a time, adding to `unreadable` as it goes."""
    nights, left_out, unwatched = nights_in(runs)
    history = judge_nights(nights, standard, expected)
    history.left_out = left_out
    history.unreadable = list(unreadable)
    history.trouble = list(expected.trouble)
    for system in unwatched:
        subject = f"every run of {system}" if system else "every run without a label"
        history.trouble.append(f"{subject} is dated in the future, so none is judged")
    return history
