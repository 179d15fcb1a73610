"""Tells change from noise. The unit is the run, and the scale is the logarithm of speed."""

import functools
import math
from typing import NamedTuple, Optional, Sequence, Tuple

FASTER = "faster"
SLOWER = "slower"
UNCHANGED = "unchanged"
CANNOT_TELL = "cannot tell"

# Nobody would take more runs a side than this to settle a comparison.
MOST_RUNS = 1000
# A side with fewer runs says too little of its own noise, and borrows the other's.
LEAST_RUNS_FOR_OWN_NOISE = 3
# Of logarithms: the exponential overflows a little above the first, and is unreadable as a
# percentage above the second.
LARGEST_EXPONENT = 700
LARGEST_SHOWN = 10

# With this many degrees of freedom, Student's distribution is as good as normal.
MOST_FREEDOM = 1e6
# A quantile is found once the probability is right to this share of its tail.
QUANTILE_TOLERANCE = 1e-7
# Simpson's rule with these intervals is accurate enough over a step of this much, in t.
SIMPSON_INTERVALS = 32
LONGEST_STEP = 0.25


class Standard(NamedTuple):
    """What counts as a change."""

    threshold: float = 0.05
    confidence: float = 0.95
    noise: Optional[float] = None  # the relative standard deviation between runs, if known

    def among(self, tests: int) -> "Standard":
        """Keeps the chance of any false alarm among several tests to that of one (Bonferroni)."""
        return self._replace(confidence=1 - (1 - self.confidence) / max(tests, 1))


class Estimate(NamedTuple):
    """New speed over old, as logarithms."""

    centre: float
    margin: float  # infinite where single runs say nothing of the noise
    deviation: float  # between the runs of one side
    runs: Tuple[int, int]
    standard: Standard

    def verdict(self) -> str:
        """A change is beyond the threshold, with an interval that excludes no change at all."""
        if abs(self.centre) > self.margin:
            if self.centre < math.log1p(-self.standard.threshold):
                return SLOWER
            if self.centre > math.log1p(self.standard.threshold):
                return FASTER

        not_faster = self.centre + self.margin <= math.log1p(self.standard.threshold)
        return UNCHANGED if self.not_slower() and not_faster else CANNOT_TELL

    def not_slower(self) -> bool:
        return self.centre - self.margin >= math.log1p(-self.standard.threshold)

    def figures(self) -> str:
        """As in '-8.0% (-9.0% to -7.0%)'."""
        if math.isinf(self.margin):
            return f"{percent(self.centre)} (no interval)"

        low = percent(self.centre - self.margin)
        high = percent(self.centre + self.margin)
        return f"{percent(self.centre)} ({low} to {high})"

    def in_words(self) -> str:
        return in_words(self.centre, self.margin)

    def runs_to_settle(self) -> Optional[int]:
        """Runs a side that would give a verdict if the change and the noise stayed as they are."""
        for runs in range(min(self.runs) + 1, MOST_RUNS + 1):
            freedom = math.inf if self.standard.noise is not None else 2 * runs - 2
            widening = quantile(self.standard.confidence, freedom)
            # The difference of two means has 2 / runs of one run's variance.
            margin = widening * self.deviation * (2 / runs) ** 0.5
            if self._replace(margin=margin).verdict() != CANNOT_TELL:
                return runs
        return None

    def advice(self, sides: Tuple[str, str] = ("old", "new")) -> str:
        """What to do about a verdict of "cannot tell"."""
        if math.isinf(self.margin):
            return "one run a side shows nothing of the noise; take 4 more a side, or give --noise"

        runs = self.runs_to_settle()
        if runs is None:
            return f"over {MOST_RUNS} runs a side would be needed; choose another --threshold"

        old, new = (max(runs - done, 0) for done in self.runs)
        return f"about {old} more {sides[0]} and {new} more {sides[1]} runs would settle it"


def in_words(centre: float, margin: float) -> str:
    """As in '8% slower (7% to 9%)'."""
    if centre < 0:
        direction, opposite, sign = SLOWER, FASTER, -1
    else:
        direction, opposite, sign = FASTER, SLOWER, 1

    def size_of(logarithm: float) -> float:
        return sign * math.expm1(min(logarithm, LARGEST_EXPONENT))

    words = f"{size_of(centre):.0%} {direction}"
    if math.isinf(margin):
        return words

    low, high = sorted([size_of(centre - margin), size_of(centre + margin)])
    if low < 0:
        return f"{words} (from {-low:.0%} {opposite} to {high:.0%} {direction})"
    return f"{words} ({low:.0%} to {high:.0%})"


def percent(logarithm: float) -> str:
    return f"{math.expm1(logarithm):+.1%}" if logarithm < LARGEST_SHOWN else "far more"


def integral_of_cosine_power(power: float, start: float, width: float) -> float:
    """By Simpson's rule, whose weights are 1, 4, 2, 4, ..., 2, 4, 1."""
    total = 0.0
    for point in range(SIMPSON_INTERVALS + 1):
        value = math.cos(start + width * point / SIMPSON_INTERVALS) ** power
        if point in (0, SIMPSON_INTERVALS):
            total += value
        elif point % 2 == 1:
            total += 4 * value
        else:
            total += 2 * value
    return total * width / (3 * SIMPSON_INTERVALS)


@functools.lru_cache(maxsize=None)
def quantile(confidence: float, freedom: float) -> float:
    """The t within which Student's distribution has this probability, either side of zero.

    With t = sqrt(freedom) tan(angle), the density is a power of cos(angle). Its integral is
    concave, so Newton's method climbs to the answer from below.
    """
    freedom = min(freedom, MOST_FREEDOM)

    # This makes the density's integral 1, over the angles from 0 to a right angle.
    scale = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.pi**0.5

    angle = 0.0
    missing = confidence
    while missing > QUANTILE_TOLERANCE * (1 - confidence):
        density = scale * math.cos(angle) ** (freedom - 1)
        step = min(missing / density, LONGEST_STEP / freedom**0.5)
        missing -= scale * integral_of_cosine_power(freedom - 1, angle, step)
        angle += step

    return math.sqrt(freedom) * math.tan(angle)


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def geometric_mean(values: Sequence[float]) -> float:
    return math.exp(mean([math.log(value) for value in values]))


def squares_about_mean(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.fsum((value - centre) ** 2 for value in values)


def welch(sides: Sequence[Sequence[float]]) -> Tuple[float, float]:
    """The variance of the difference of two means, and its degrees of freedom."""
    parts = [squares_about_mean(side) / (len(side) - 1) / len(side) for side in sides]
    variance = sum(parts)

    # The Welch-Satterthwaite equation: 1 / freedom is the sum of each side's squared share of the
    # variance, over that side's own freedom.
    terms = [(part / variance) ** 2 / (len(side) - 1) for part, side in zip(parts, sides)]
    freedom = 1 / sum(terms)
    return variance, round(freedom, 1)  # rounded, so that quantiles are found in the cache


def estimate(old: Sequence[float], new: Sequence[float], standard: Standard) -> Estimate:
    """Compares speeds by Welch's interval. A side of one or two runs borrows the other's noise."""
    old_logs = [math.log(speed) for speed in old]
    new_logs = [math.log(speed) for speed in new]
    centre = mean(new_logs) - mean(old_logs)
    runs = (len(old), len(new))

    if standard.noise is not None:
        freedom = math.inf
        deviation = standard.noise
    elif runs == (1, 1):
        return Estimate(centre, math.inf, math.nan, runs, standard)
    else:
        freedom = sum(runs) - 2
        squares = squares_about_mean(old_logs) + squares_about_mean(new_logs)
        deviation = math.sqrt(squares / freedom)

    variance = deviation**2 * (1 / len(old) + 1 / len(new))
    if standard.noise is None and min(runs) >= LEAST_RUNS_FOR_OWN_NOISE and variance > 0:
        variance, freedom = welch([old_logs, new_logs])

    margin = quantile(standard.confidence, freedom) * math.sqrt(variance)
    return Estimate(centre, margin, deviation, runs, standard)
