"""What happened over time to one figure: a job's FOM, or a probe's latency or bandwidth."""

import bisect
import collections
import math
import statistics
from typing import List, NamedTuple, Optional, Sequence

from ..base.console import listed
from ..results.notes import Note
from ..stats import dips, placements
from ..stats.changepoints import LEAST_RUNS, LONE, LONE_DEVIATIONS, Accepted, Change, Fit, Loss
from ..stats.noise import Standard
from . import statuses
from .nights import MICROSECONDS, Night, Nights, in_order
from .steps import step_of

# One slow run is no loss. But one with less than this share of the usual speed is an alarm at once.
FAR_SLOWER = 0.75
# A probe is over in a moment, so a passing disturbance weighs more, and one of its many figures
# soon has a few bad runs by accident.
FAR_SLOWER_PROBE = 0.5
LEAST_EPISODES_PROBE = 5
# The usual speed is the median of the runs before it: at least and at most so many.
LEAST_USUAL_RUNS = 3
MOST_USUAL_RUNS = 10
MOST_PLACEMENTS_NAMED = 4


class Series(NamedTuple):
    name: str
    title: str
    unit: str
    runs: Nights  # in order of date
    values: List[float]


class Trend:
    """A series, and what it shows. `failed` are its job's failed runs."""

    def __init__(
        self, series: Series, standard: Standard, failed: Sequence[Night], notes: Sequence[Note]
    ) -> None:
        self.name, self.title, self.unit, self.runs, self.values = series
        self.standard = standard
        self.is_probe = self.runs[0].mode == "probe"
        self.failed = [run for run in failed if run.date > self.runs[0].date]
        self.nights = in_order([*self.runs, *self.failed])
        self.notes = [note for note in notes if self.name in note.levels]
        self.accepted = self.latest_acceptance()

        # The fit sees every host as the usual one. A slow host still makes a bad run.
        logs = [math.log(self.converted(value)) for value in self.values]
        hosts = [run.all_hosts for run in self.runs]
        self.host_offsets = {}
        if not self.runs[0].purpose.per_node:
            self.host_offsets = placements.offsets_of(logs, hosts, standard.threshold / 2)
        offsets = [self.host_offsets.get(used, 0.0) for used in hosts]
        levelled = [math.exp(log - offset) for log, offset in zip(logs, offsets)]
        self.speeds = [math.exp(log - max(offset, 0)) for log, offset in zip(logs, offsets)]

        self.fit: Optional[Fit] = None
        self.loss: Optional[Loss] = None
        self.changes: List[Change] = []
        slow: Nights = []
        if len(self.runs) >= LEAST_RUNS:
            self.fit = Fit(levelled, standard, self.accepted)
            self.loss = self.fit.standing_loss()
            self.changes = self.fit.changes()
            slow = [self.runs[at] for at in dips.dips(self.speeds, standard.threshold)]

        # A launch fails for all the probes at once, so their number makes that no likelier.
        episodes = LEAST_EPISODES_PROBE if self.is_probe else dips.LEAST_EPISODES
        self.recurring = self.recurring_among([*slow, *self.failed], episodes)
        if not self.recurring:
            self.recurring = self.recurring_among(self.failed, dips.LEAST_EPISODES)
        self.collapse = self.latest_collapse()

        self.steps = [step_of(self.runs, change, self.notes_on(change)) for change in self.changes]
        self.account = self.told()

    def converted(self, figure: float) -> float:
        """A value as a speed, or a speed as a value. The two differ where the value is a time."""
        return 1 / figure if self.unit == MICROSECONDS else figure

    def fitted(self, place: int) -> float:
        """The value that the fit gives a run, if there are enough runs for one."""
        return self.converted(self.fit.speed_at(place)) if self.fit else self.values[place]

    def days(self) -> int:
        """On how many different days it ran."""
        return len({run.day for run in self.runs})

    # Acceptance

    def latest_acceptance(self) -> Optional[Accepted]:
        if not self.notes:
            return None
        note = self.notes[-1]
        covered = bisect.bisect([run.date for run in self.runs], note.through)
        return Accepted(covered - 1, self.converted(note.levels[self.name])) if covered else None

    def notes_on(self, change: Change) -> List[Note]:
        """The first note made after a loss, unless half of the loss had been won back by then."""
        later = [note for note in self.notes if note.through >= self.runs[change.first].date]
        if not self.fit or not later or change.kind == LONE or change.size.centre > 0:
            return []

        half_way = self.fit.speed_at(change.last) * math.exp(-change.size.centre / 2)
        for place, run in enumerate(self.runs[change.last :], change.last):
            if run.date <= later[0].through and self.fit.speed_at(place) > half_way:
                return []
        return later[:1]

    def level(self) -> float:
        """Today's value, as an operator would accept it."""
        if self.collapse:
            return self.converted(self.speeds[-1])
        if self.fit:
            return self.fitted(self.fit.stretches[-1].last)
        return statistics.median(self.values[-LEAST_USUAL_RUNS:])

    # Bad runs

    def recurring_among(self, bad_runs: Nights, episodes: int) -> Nights:
        """Those of the bad runs that form a series which is still going on."""
        accepted_until = self.notes[-1].through if self.notes else ""
        bad = {run for run in bad_runs if run.date > accepted_until}
        places = [at for at, run in enumerate(self.nights) if run in bad]
        return [self.nights[at] for at in dips.recurring(places, len(self.nights), episodes)]

    def keeps_failing(self) -> bool:
        """Whether bad runs recur, and all of them failed."""
        return bool(self.recurring) and set(self.recurring) <= set(self.failed)

    def latest_collapse(self) -> Optional[float]:
        """The latest run's share of the usual speed, if it is far slower."""
        *earlier, latest = self.speeds
        if self.accepted:
            if self.accepted.last == len(earlier):
                return None
            earlier = [self.accepted.speed] * LEAST_USUAL_RUNS + earlier[self.accepted.last + 1 :]
        if len(earlier) < LEAST_USUAL_RUNS:
            return None

        # Neither a gain that was brief nor a loss that has been judged makes the usual speed.
        usual = statistics.median_high(earlier[-MOST_USUAL_RUNS:])
        if self.fit:
            usual = min(usual, self.fit.first_speed * math.exp(self.fit.record()[0]))

        far_slower = FAR_SLOWER_PROBE if self.is_probe else FAR_SLOWER
        noise = self.fit.noise if self.fit else self.standard.noise or 0
        bar = min(far_slower, 1 - self.standard.threshold, math.exp(-LONE_DEVIATIONS * noise))
        return latest / usual if latest < bar * usual else None

    def bad_hosts(self) -> List[str]:
        """The hosts that are in every recurring bad run, and in no good one."""
        if not self.recurring:
            return []
        times = collections.Counter(host for run in self.recurring for host in run.all_hosts)
        in_every_bad_run = {host for host in times if times[host] == len(self.recurring)}

        good_runs = set(self.runs) - set(self.recurring)
        return sorted(in_every_bad_run.difference(*(run.all_hosts for run in good_runs)))

    # The verdict

    @property
    def status(self) -> str:
        if self.loss or self.recurring:
            return statuses.LOSS
        if self.collapse:
            return statuses.SLOW
        return statuses.OK if self.fit else statuses.TOO_FEW

    def has_fallen(self) -> bool:
        """Whether the latest run is below the best by more than the threshold."""
        return self.speeds[-1] < (1 - self.standard.threshold) * max(self.speeds)

    def lost_share(self) -> float:
        """Of the expected speed, where a loss stands or the latest run is far slower."""
        if self.loss:
            return -math.expm1(self.loss.size.centre)
        return 1 - self.collapse if self.collapse else 0.0

    def since(self) -> Optional[str]:
        """The day on which the present trouble began, if there is any."""
        days = []
        if self.recurring:
            days.append(self.recurring[0].day)
        if self.loss:
            days.append(self.runs[self.loss.since].day)
        if self.collapse:
            days.append(self.runs[-1].day)
        return min(days, default=None)

    def verdict(self) -> str:
        if self.recurring:
            nights = len(self.nights) - self.nights.index(self.recurring[0])
            how = "slow or failed" if set(self.recurring) & set(self.failed) else "far slower"
            if self.keeps_failing():
                how = "failed"
            return f"{len(self.recurring)} of {nights} runs {how} since {self.since()}"
        if self.loss:
            return f"{self.loss.size.in_words()} since {self.since()}"
        if self.collapse:
            return f"the latest run stands apart, {self.lost_share():.0%} slower than usual"
        if not self.fit:
            return f"too few runs to tell; it takes {LEAST_RUNS}"

        latest = len(self.runs) - 1
        if any(change.first == latest for change in self.changes):
            return "no standing loss, but the latest run stands apart; the next will tell"
        return "no standing loss"

    def remarks(self) -> List[str]:
        remarks = []
        if not self.is_probe:
            remarks += [f"in the latest run, a suspect: {line}" for line in self.runs[-1].suspects]

        by_size = sorted(self.host_offsets.items(), key=lambda item: -abs(item[1]))
        for hosts, offset in by_size[:MOST_PLACEMENTS_NAMED]:
            size = f"{abs(math.expm1(offset)):.0%} {'faster' if offset > 0 else 'slower'}"
            remarks.append(f"a cause of scatter: it runs {size} on {listed(list(hosts))}")

        bad_hosts = self.bad_hosts()
        if bad_hosts:
            remarks.append(f"every bad run, and no other, used {listed(bad_hosts)}")
        return remarks

    def told(self) -> List[str]:
        lines = [f"Note: {remark}" for remark in self.remarks()]
        for step in self.steps:
            lines += step.account()

        shown = [note for step in self.steps for note in step.notes]
        return lines + [note.line() for note in self.notes if note not in shown]
