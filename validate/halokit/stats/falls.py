"""Weighs a fall of one host's speed against a steady level with accidents, by their likelihoods."""

import bisect
import math
import statistics
from typing import Iterable, Iterator, List, NamedTuple, Sequence

from .changepoints import RUNS_TO_CONFIRM

# Departures are alike within so many deviations, or this share of their size if that is more.
ALIKE_DEVIATIONS = 1
ALIKE_SHARE = 0.25
# What no run has shown is as likely as under Student's law with these degrees of freedom.
DEGREES_OF_FREEDOM = 8
# A fit gives half its weight to a run that is so many deviations off, and takes so many rounds.
HALF_WEIGHT_DEVIATIONS = 2
FITTING_ROUNDS = 2


class Point(NamedTuple):
    """One run."""

    day: float
    log: float  # of its speed
    noise: float  # one deviation


class Curve(NamedTuple):
    shape: Sequence[float]  # how much of the fall has happened by each run, from 0 to 1
    level: float
    fall: float

    def departures(self, points: Sequence[Point]) -> List[float]:
        """In deviations."""
        shape, level, fall = self
        return [(log - level + fall * part) / noise for (_, log, noise), part in zip(points, shape)]

    def refitted(self, points: Sequence[Point]) -> "Curve":
        """By least squares, in which accidents have next to no weight."""
        weights = [
            1 / (1 + (departure / HALF_WEIGHT_DEVIATIONS) ** 4) / point.noise**2
            for departure, point in zip(self.departures(points), points)
        ]
        mean_log = dot(weights, (point.log for point in points)) / sum(weights)
        mean_part = dot(weights, self.shape) / sum(weights)

        levers = [weight * (part - mean_part) for weight, part in zip(weights, self.shape)]
        spread = dot(levers, self.shape)
        fall = self.fall
        if spread > 0:
            fall = dot(levers, (mean_log - point.log for point in points)) / spread
        return Curve(self.shape, mean_log + fall * mean_part, fall)


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    return sum(one * other for one, other in zip(left, right))


def shapes_of_falls(points: Sequence[Point]) -> Iterator[List[float]]:
    """A step at each run, and a steady fade from each. One run makes no level."""
    for before in range(RUNS_TO_CONFIRM, len(points) - RUNS_TO_CONFIRM + 1):
        yield [0.0] * before + [1.0] * (len(points) - before)

    last_day = points[-1].day
    for onset in sorted({point.day for point in points[:-RUNS_TO_CONFIRM]} - {last_day}):
        yield [max(point.day - onset, 0) / (last_day - onset) for point in points]


def curve_through(points: Sequence[Point], shape: Sequence[float]) -> Curve:
    """Through the medians of the runs before and after half of the fall."""
    median = statistics.median
    half = bisect.bisect(shape, 0.5)
    logs = [point.log for point in points]

    drop = median(logs[:half]) - median(logs[half:])
    fall = drop / (median(shape[half:]) - median(shape[:half]))
    return Curve(shape, median([log + fall * part for log, part in zip(logs, shape)]), fall)


class Law:
    """How likely a healthy host's run is to depart so far, given the departures that were seen."""

    def __init__(self, seen: Iterable[float]) -> None:
        self.seen = sorted(seen)

    def density(self, departure: float) -> float:
        reach = max(ALIKE_DEVIATIONS, ALIKE_SHARE * abs(departure))
        alike = bisect.bisect(self.seen, departure + reach)
        alike -= bisect.bisect(self.seen, departure - reach)
        as_seen = alike / max(len(self.seen), 1) / (2 * reach)

        student = math.pow(1 + departure**2 / DEGREES_OF_FREEDOM, -(DEGREES_OF_FREEDOM + 1) / 2)
        return max(as_seen, student / math.sqrt(2 * math.pi))

    def log_likelihood(self, points: Sequence[Point], curve: Curve) -> float:
        """Of the best curve near this one."""
        for _ in range(FITTING_ROUNDS):
            curve = curve.refitted(points)
        return sum(math.log(self.density(departure)) for departure in curve.departures(points))

    def shows_fall(self, points: Sequence[Point], least_fall: float, odds: float) -> bool:
        """Whether a fall of that size is so many times as likely as any steady level."""
        # Runs within a deviation of each other lead to the same level.
        logs = {round(point.log / points[-1].noise): point.log for point in points}
        levels = [Curve([0.0] * len(points), log, 0) for log in logs.values()]
        bar = max(self.log_likelihood(points, level) for level in levels) + math.log(odds)

        curves = (curve_through(points, shape) for shape in shapes_of_falls(points))
        falls = (curve for curve in curves if curve.fall > least_fall)
        return any(self.log_likelihood(points, fall) > bar for fall in falls)
