"""Finds the steps and drifts in a series of speeds.

The method is optimal partitioning (Killick, Fearnhead and Eckley, 2012): of all the ways to cut the
logarithms into flat or sloping stretches, take the one with the least squared error plus a penalty
for each stretch and slope. Only the likeliest of the old starts of a stretch are kept in the
search, so the time grows as the length of the series.
"""

import itertools
import math
import statistics
from typing import Iterable, List, NamedTuple, Optional, Sequence, Tuple

from .noise import FASTER, SLOWER, Estimate, Standard, mean, quantile

STEP = "step"
DRIFT = "drift"
LONE = "lone run"

# In runs. A shorter series says too little of its noise, a stretch of one is a lone run, a slope
# over fewer could pass for a step, and a brief gain sets no standard.
LEAST_RUNS = 6
SHORTEST_STRETCH = 2
SHORTEST_SLOPE = 8
SHORTEST_RECORD = 5
# One slow run may be an accident, so a loss needs this many.
RUNS_TO_CONFIRM = 2
# The best level of many is partly luck, so the whole interval of a loss must lie beyond this share
# of the threshold.
SURE_SHARE = 0.5
# A step is shown by the runs nearest to it, this many a side.
RUNS_BESIDE_A_STEP = 10

# In units of the noise's variance times the logarithm of the number of runs, as in the BIC.
STRETCH_PENALTY = 3.5
SLOPE_PENALTY = 2.2
# Gaussian noise hardly ever puts a run this far from its neighbours.
LONE_DEVIATIONS = 4
# Two runs with Gaussian noise differ by a median of this many standard deviations.
MEDIAN_JUMP = 0.954
# Without any noise there would be no penalty, and rounding would cut the series.
LEAST_NOISE = 1e-4
# These bound the work: the passes of a fit, and the places tried for each end of a drift.
MOST_PASSES = 4
RAMP_PLACES = 60
# A stretch may start at any of the latest so many runs, or at as many of the best earlier ones.
STARTS_KEPT = 24

Point = Tuple[int, float]  # a run's place in the series, and the logarithm of its speed


class Stretch(NamedTuple):
    """A least-squares line."""

    first: int
    last: int
    runs: int
    middle: float
    level: float  # at the middle
    slope: float
    extent: float  # the squared distances from the middle; infinite if it is flat

    def at(self, place: int) -> float:
        return self.level + self.slope * (place - self.middle)

    def variance_at(self, place: int) -> float:
        """Of the fitted value, in units of the noise's variance."""
        return 1 / self.runs + (place - self.middle) ** 2 / self.extent

    def places(self) -> range:
        return range(self.first, self.last + 1)


class Change(NamedTuple):
    """A step, a drift or a lone run."""

    kind: str
    first: int  # run that shows it
    last: int
    size: Estimate
    before: range  # the runs that best show either side
    after: range


class Loss(NamedTuple):
    """A loss of speed that has not been won back."""

    record: int  # the run whose fitted speed it is measured from
    since: int
    size: Estimate


class Accepted(NamedTuple):
    """A speed that is expected from some run on, whatever came before."""

    last: int  # run that it covers
    speed: float


class Cut(NamedTuple):
    """The best way to cut the series up to some run."""

    cost: float
    start: int  # of its last stretch
    sloping: bool  # whether that slopes


def stretch_of(points: Sequence[Point], sloping: bool) -> Stretch:
    places, logs = zip(*points)
    middle = mean(places)
    level = mean(logs)

    if sloping:
        extent = sum((place - middle) ** 2 for place in places)
        slope = sum((place - middle) * (log - level) for place, log in points) / extent
    else:
        extent = math.inf
        slope = 0.0
    return Stretch(places[0], places[-1], len(points), middle, level, slope, extent)


def running_sums(values: Iterable[float]) -> List[float]:
    """The sum of values[start:end] is sums[end] - sums[start]."""
    return list(itertools.accumulate([0.0, *values]))


def best_cuts(points: Sequence[Point], noise: float) -> List[Cut]:
    """The best cut of the first `end` points, for each `end`. A point is (x, y).

    The sum of y squared is the same however they are cut, so it is left out of the costs.
    """
    unit = noise**2 * math.log(len(points))
    sums_x = running_sums(x for x, _ in points)
    sums_y = running_sums(y for _, y in points)
    sums_xx = running_sums(x * x for x, _ in points)
    sums_xy = running_sums(x * y for x, y in points)

    best = [Cut(math.inf, start=0, sloping=False)] * (len(points) + 1)
    best[0] = Cut(0.0, start=0, sloping=False)
    starts: List[int] = []
    for end in range(SHORTEST_STRETCH, len(points) + 1):
        starts.append(end - SHORTEST_STRETCH)
        costs = {}
        for start in starts:
            runs = end - start
            sum_y = sums_y[end] - sums_y[start]
            saved_by_mean = sum_y * sum_y / runs  # of the squared error
            cost = best[start].cost + STRETCH_PENALTY * unit - saved_by_mean

            sloping = False
            if runs >= SHORTEST_SLOPE:
                sum_x = sums_x[end] - sums_x[start]
                extent = sums_xx[end] - sums_xx[start] - sum_x * sum_x / runs
                covariation = sums_xy[end] - sums_xy[start] - sum_x * sum_y / runs
                saved_by_slope = covariation**2 / extent
                gain = saved_by_slope - SLOPE_PENALTY * unit
                if gain > 0:
                    sloping = True
                    cost -= gain

            costs[start] = cost
            if cost < best[end].cost:
                best[end] = Cut(cost, start, sloping)

        if len(starts) > 2 * STARTS_KEPT:
            starts.remove(max(starts[:-STARTS_KEPT], key=costs.__getitem__))
    return best


def partition(points: Sequence[Point], noise: float) -> List[Stretch]:
    """Follows the best cuts back from the last point."""
    best = best_cuts(points, noise)

    stretches: List[Stretch] = []
    end = len(points)
    while end > 0:
        cut = best[end]
        stretches.insert(0, stretch_of(points[cut.start : end], cut.sloping))
        end = cut.start
    return stretches


def ramp_in(points: Sequence[Point]) -> Tuple[int, int]:
    """Where a drift starts and ends. A stretch that slopes may take in flat runs at either end."""

    def explained(first: int, last: int) -> float:
        """The squared error saved by a line that slopes only between these runs."""
        clamped = [(min(max(place, first), last), log) for place, log in points]
        line = stretch_of(clamped, sloping=True)
        return line.slope**2 * line.extent

    stride = len(points) // RAMP_PLACES + 1
    places = [place for place, _ in points[::stride]]
    last, _ = points[-1]

    # Each end is chosen with the other held still, and then once more.
    for _ in range(2):
        starts = [place for place in places if place < last]
        first = max(starts, key=lambda start: explained(start, last))
        ends = [place for place in (*places, last) if place > first]
        last = max(ends, key=lambda end: explained(first, end))
    return first, last


def lone_runs(logs: Sequence[float], noise: float) -> List[int]:
    """Those far from the median of three neighbouring runs, which a step leaves as it is."""
    lone = []
    for place, log in enumerate(logs):
        # The three are centred on the run, except at the ends of the series.
        start = min(max(place - 1, 0), len(logs) - 3)
        _, median, _ = sorted(logs[start : start + 3])
        if abs(log - median) > LONE_DEVIATIONS * noise:
            lone.append(place)

    # If more than a third seem lone, they are the noise itself.
    return [] if 3 * len(lone) > len(logs) else lone


def with_end_evened(logs: List[float], noise: float) -> List[float]:
    """Two slow runs at the end bear each other out, however unlike. Both count as the faster."""
    end = len(logs) - RUNS_TO_CONFIRM
    faster, slower = max(logs[end:]), min(logs[end:])
    fall = min(logs[end - RUNS_TO_CONFIRM : end]) - faster
    if min(fall, faster - slower) > LONE_DEVIATIONS * noise:
        return logs[:end] + [faster] * RUNS_TO_CONFIRM
    return logs


class Fit:
    """The noise and the stretches depend on each other, so each is found from the other in turn."""

    def __init__(
        self, speeds: Sequence[float], standard: Standard, accepted: Optional[Accepted] = None
    ) -> None:
        self.standard = standard
        self.accepted = accepted
        self.first_speed = speeds[0]
        self.logs = [math.log(speed / speeds[0]) for speed in speeds]
        self.lone: List[int] = []
        self.stretches: List[Stretch] = []

        self.freedom = math.inf
        if standard.noise is None:
            jumps = [abs(earlier - later) for earlier, later in zip(self.logs, self.logs[1:])]
            self.noise = statistics.median(jumps) / MEDIAN_JUMP
        else:
            self.noise = standard.noise

        for _ in range(MOST_PASSES):
            previous = self.stretches
            self.cut()
            if self.stretches == previous:
                break
        self.close_gaps()

    def cut(self) -> None:
        """Finds the stretches from the noise, and then the noise from them, unless it is known."""
        noise = max(self.noise, LEAST_NOISE)
        logs = with_end_evened(self.logs, noise)
        self.lone = lone_runs(logs, noise)
        lone = set(self.lone)
        points = [(place, log) for place, log in enumerate(logs) if place not in lone]
        self.stretches = partition(points, noise)
        if self.standard.noise is not None:
            return

        levels = len(self.stretches)
        cuts = levels - 1
        slopes = len([stretch for stretch in self.stretches if math.isfinite(stretch.extent)])
        self.freedom = max(len(points) - levels - cuts - slopes, 1)
        squares = sum((log - self.holding(place).at(place)) ** 2 for place, log in points)
        self.noise = math.sqrt(squares / self.freedom)

    def neighbours(self) -> List[Tuple[Stretch, Stretch]]:
        """Each stretch with the one after it."""
        return list(zip(self.stretches, self.stretches[1:]))

    def close_gaps(self) -> None:
        """A lone run between two stretches belongs to the nearer."""
        for index, (old, new) in enumerate(self.neighbours(), 1):
            first = new.first
            while first - 1 > old.last:
                log = self.logs[first - 1]
                if abs(log - new.at(first)) >= abs(log - old.at(first)):
                    break
                first -= 1
            self.stretches[index] = new._replace(first=first)

    def holding(self, place: int) -> Stretch:
        """The stretch to which a run belongs."""
        for stretch in reversed(self.stretches):
            if stretch.first <= place:
                return stretch
        return self.stretches[0]

    def speed_at(self, place: int) -> float:
        return self.first_speed * math.exp(self.holding(place).at(place))

    def drift_in(self, stretch: Stretch) -> Tuple[int, int]:
        """The first and last runs of a stretch's drift."""
        if not stretch.slope:
            return stretch.first, stretch.last

        places = [place for place in stretch.places() if place not in self.lone]
        return ramp_in([(place, self.logs[place]) for place in places])

    def estimate(self, centre: float, variance: float, runs: Tuple[int, int]) -> Estimate:
        """`variance` is in units of the noise's. Widened, since these runs chose the stretches."""
        confidence = self.standard.among(len(self.stretches)).confidence
        margin = quantile(confidence, self.freedom) * self.noise * variance**0.5
        return Estimate(centre, margin, self.noise, runs, self.standard)

    def between(self, then: int, now: int) -> Estimate:
        """The change in the fitted speed from one run to another."""
        old = self.holding(then)
        new = self.holding(now)
        if old is new:
            variance = (now - then) ** 2 / old.extent
        else:
            variance = old.variance_at(then) + new.variance_at(now)
        return self.estimate(new.at(now) - old.at(then), variance, (old.runs, new.runs))

    def step_between(self, old: Stretch, new: Stretch) -> Change:
        size = self.between(old.last, new.first)
        before = old.places()[-RUNS_BESIDE_A_STEP:]
        after = new.places()[:RUNS_BESIDE_A_STEP]
        return Change(STEP, new.first, new.first, size, before, after)

    def drift_of(self, stretch: Stretch) -> Change:
        first, last = self.drift_in(stretch)
        size = self.between(stretch.first, stretch.last)
        third = stretch.runs // 3
        return Change(DRIFT, first, last, size, stretch.places()[:third], stretch.places()[-third:])

    def lone_run_at(self, place: int) -> Change:
        stretch = self.holding(place)
        departure = self.logs[place] - stretch.at(place)
        variance = 1 + 1 / stretch.runs  # the run's own, and that of the stretch's level
        size = self.estimate(departure, variance, (stretch.runs, 1))
        return Change(LONE, place, place, size, before=range(0), after=range(place, place + 1))

    def changes(self) -> List[Change]:
        """Those beyond the threshold, and the smaller ones that add up to a standing loss."""
        found = [self.step_between(old, new) for old, new in self.neighbours()]
        found += [self.drift_of(stretch) for stretch in self.stretches]
        found += [self.lone_run_at(place) for place in self.lone]
        loss = self.standing_loss()

        def matters(change: Change) -> bool:
            if change.size.verdict() in (FASTER, SLOWER):
                return True
            if loss is None or change.kind == LONE:
                return False
            return change.last > loss.record and abs(change.size.centre) > change.size.margin

        return sorted(filter(matters, found), key=lambda change: change.first)

    def record(self) -> Tuple[float, int]:
        """The best fitted speed that lasted, and its run.

        The speed that was accepted counts too, or if none was, that with which the series began.
        """
        if self.accepted:
            start = self.accepted.last + 1
            ends = [(math.log(self.accepted.speed / self.first_speed), self.accepted.last)]
        else:
            start = 0
            opening = self.stretches[0]
            ends = [(opening.at(end), end) for end in (opening.first, opening.last)]

        for stretch in self.stretches:
            first = max(stretch.first, start)
            if min(stretch.runs, stretch.last - first + 1) >= SHORTEST_RECORD:
                ends += [(stretch.at(end), end) for end in (first, stretch.last)]
        return max(ends)

    def standing_loss(self) -> Optional[Loss]:
        """The present speed against the best that lasted, however long ago that was."""
        level, best = self.record()
        present = self.stretches[-1]
        if self.accepted and best == self.accepted.last:
            # The accepted speed rests on at least two runs.
            variance = present.variance_at(present.last) + 1 / RUNS_TO_CONFIRM
            size = self.estimate(present.at(present.last) - level, variance, (1, present.runs))
            best += 1
        else:
            size = self.between(best, present.last)
            if size.centre + size.margin >= math.log1p(-SURE_SHARE * self.standard.threshold):
                return None
        bar = level + math.log1p(-self.standard.threshold)

        # It dates from the last stretch that began or followed a speed above the bar.
        since = best
        for old, new in self.neighbours():
            if new.first > best and max(old.at(old.last), new.at(new.first)) >= bar:
                since = new.first

        # If that stretch drifts down through the bar, it dates from the start of the drift.
        began = self.holding(since)
        if began.slope < 0 and began.at(since) >= bar:
            drift_start, _ = self.drift_in(began)
            since = max(since, drift_start)

        slow_runs = [log for log in self.logs[since:] if log < bar]
        if size.verdict() == SLOWER and len(slow_runs) >= RUNS_TO_CONFIRM:
            return Loss(best, since, size)
        return None
