"""The verdict on one job: its figures, and its nights that failed or never came."""

import datetime
import itertools
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..base.console import counted
from ..results.grouping import grouped
from ..results.notes import JOB, Note
from ..stats.changepoints import LEAST_RUNS
from ..stats.noise import Standard
from . import rhythm, statuses
from .nights import Night, Nights, days_between
from .rosters import Roster
from .trends import Series, Trend

MOST_SUSPECTS_SHOWN = 3
# A daily job that is this many days behind the others has stopped.
LATE_DAYS = 2
# An accident slows one figure of a run of probes. A bad night slows so many, or this share of them.
LEAST_SLOW_PROBES = 3
LEAST_SLOW_SHARE = 0.25


class Watch(NamedTuple):
    """What all the jobs of a folder are held to."""

    standard: Standard
    max_age: Optional[float]
    pauses: Mapping[str, float]  # the longest that their schedules allow, in days, by label
    notes: Sequence[Note]
    latest: datetime.datetime  # run of any job
    latest_of_system: Dict[str, datetime.datetime]


def notes_on(roster: Roster, notes: Sequence[Note]) -> List[Note]:
    """Those that cover some of its nights, with their levels under the job's present name."""
    own = []
    for note in notes:
        is_inherited = note.through < roster.former_names.get(note.name, "")
        is_named = note.kind == JOB and (note.name == roster.name or is_inherited)
        if is_named and note.through >= roster.nights[0].date:
            levels = {
                name.replace(note.name, roster.name, 1): level
                for name, level in note.levels.items()
            }
            own.append(note._replace(levels=levels))
    return own


def probe_series(roster: Roster, runs: Nights) -> List[Series]:
    """A series for each figure of the latest run."""
    series = []
    for probe, figure in runs[-1].probes.items():
        measured = [run for run in runs if probe in run.probes]
        series.append(
            Series(
                name=f"{roster.name}/{re.sub(r'[^a-z0-9_]+', '-', probe.lower())}",
                title=f"{roster.title}: {probe}",
                unit=figure.unit,
                runs=measured,
                values=[run.probes[probe].value for run in measured],
            )
        )
    return series


def excuse_accidents(probes: List[Trend]) -> None:
    """A figure that few others bear out waits for the next run."""
    collapsed = [probe for probe in probes if probe.collapse]
    if len(collapsed) < min(LEAST_SLOW_PROBES, LEAST_SLOW_SHARE * len(probes)):
        for probe in collapsed:
            probe.collapse = None


class Job:
    def __init__(self, roster: Roster, watch: Watch) -> None:
        self.name = roster.name
        self.title = roster.title
        self.nights = roster.nights
        self.system = self.nights[0].system
        self.watch = watch
        self.notes = notes_on(roster, watch.notes)

        self.runs = [night for night in self.nights if not night.flaw]
        self.latest: Optional[Night] = self.runs[-1] if self.runs else None
        self.trend: Optional[Trend] = None
        self.probes: List[Trend] = []
        if self.latest:
            self.follow(roster)

        self.is_retired = self.was_retired() or self.was_given_up()
        self.failure = None if self.is_retired else self.failure_at_end()
        self.silence = None if self.is_retired else self.silence_at_end()
        self.doubt = None if self.is_retired else self.doubt_at_end()

        self.since: Optional[str] = None
        self.status, self.verdict = statuses.RETIRED, "retired; it is no longer judged"
        if not self.is_retired:
            self.judge()

    def follow(self, roster: Roster) -> None:
        standard = self.watch.standard
        failed = [night for night in self.nights if night.failure()]
        if self.runs[0].mode == "probe":
            series = probe_series(roster, self.runs)
            # There are dozens, and noisy. Each run of each is a chance of a false step.
            strict = standard.among(len(series) * len(self.runs))
            self.probes = [Trend(each, strict, failed, self.notes) for each in series]
            excuse_accidents(self.probes)
            return

        foms = [run.get("fom.value") for run in self.runs]
        fom = Series(self.name, self.title, self.runs[-1].get("fom.unit"), self.runs, foms)
        self.trend = Trend(fom, standard, failed, self.notes)

    def trends(self) -> List[Trend]:
        return [self.trend] if self.trend else self.probes

    def is_alarming(self) -> bool:
        return statuses.is_alarming(self.status)

    # Nights that never came

    def was_retired(self) -> bool:
        """By an operator, and it has not run since."""
        return any(note.retired and note.through >= self.nights[-1].date for note in self.notes)

    def is_one_off(self) -> bool:
        """A few runs on one day, as if made by hand, after which its system went on."""
        is_brief = self.nights[0].day == self.nights[-1].day and len(self.nights) < LEAST_RUNS
        return is_brief and self.watch.latest_of_system[self.system] > self.nights[-1].when

    def was_given_up(self) -> bool:
        """Where silence is an alarm, only an operator ends it."""
        watch = self.watch
        if watch.max_age is not None and not self.is_one_off():
            return False

        system_ran = watch.latest_of_system[self.system]
        if rhythm.is_given_up(self.nights, system_ran, rhythm.RETIRED_AFTER_DAYS):
            return True
        return rhythm.is_given_up(self.nights, watch.latest, rhythm.GIVEN_UP_AFTER_DAYS)

    def days_allowed(self, max_age: float) -> float:
        """A limit is meant for a daily job. One that pauses for longer has those days too."""
        pause = self.watch.pauses.get(self.system) or rhythm.usual_pause(self.nights)
        return max_age + pause - 1

    def has_stopped(self) -> bool:
        """Whether it has left the schedule, or has missed its turn while other jobs ran."""
        if self.watch.pauses and self.system not in self.watch.pauses:
            return True
        behind = days_between(self.nights[-1].when, self.watch.latest)
        return behind > self.days_allowed(min(self.watch.max_age or LATE_DAYS, LATE_DAYS))

    def silence_at_end(self) -> Optional[str]:
        if self.watch.max_age is None or self.is_one_off():
            return None

        age = rhythm.age_of(self.nights)
        if age is None:
            return "is dated in the future"
        return f"is {age:.1f} days old" if age > self.days_allowed(self.watch.max_age) else None

    # Nights that went wrong

    def failures_at_end(self) -> Nights:
        return list(itertools.takewhile(Night.failure, reversed(self.nights)))[::-1]

    def failure_at_end(self) -> Optional[str]:
        failed = self.failures_at_end()
        if not failed:
            return None

        latest = failed[-1]
        causes = [str(latest.failure()), *latest.suspects[:MOST_SUSPECTS_SHOWN]]
        how_long = f"{counted(len(failed), 'run')} since {failed[0].day}"
        return f"{how_long}; {latest.path}: {'; '.join(causes)}"

    def doubt_at_end(self) -> Optional[str]:
        """The latest figure, if it must be left out, may be hiding a loss."""
        latest = self.nights[-1]
        if not latest.flaw or latest.failure():
            return None
        return f"the latest run, {latest.path}, is left out, and earlier ones cannot vouch for it"

    # The verdict

    def judge(self) -> None:
        """The gravest finding speaks for the job."""
        verdicts = {}
        for status, alike in grouped(self.trends(), lambda trend: trend.status).items():
            verdicts[status] = alike[0].verdict()
            is_of_launches = alike[0].keeps_failing()
            if self.probes and statuses.is_alarming(status) and not is_of_launches:
                probe = alike[0].name.partition("/")[2]
                others = f", and {counted(len(alike) - 1, 'other')}" if alike[1:] else ""
                verdicts[status] = f"{probe}: {verdicts[status]}{others}"

        if self.failure:
            verdicts[statuses.FAILED] = "failed: " + self.failure
        if self.silence:
            verdicts[statuses.SILENT] = "the latest run " + self.silence
        if self.doubt:
            verdicts[statuses.INCONSISTENT] = self.doubt

        self.status = min(verdicts, key=statuses.rank_of)
        self.verdict = verdicts[self.status]

        days = [trend.since() for trend in self.trends()]
        days += [night.day for night in self.failures_at_end()]
        if self.silence:
            days.append(self.nights[-1].day)
        self.since = min(filter(None, days), default=None)

    def keeps_history_undecided(self) -> bool:
        """Old jobs must not vouch for a young one that has just run, or that seems to have lost."""
        if self.status != statuses.TOO_FEW:
            return self.status == statuses.INCONSISTENT

        has_just_run = self.nights[-1].when.date() >= self.watch.latest.date()
        young = [trend for trend in self.trends() if not trend.fit]
        return has_just_run or any(trend.has_fallen() for trend in young)
