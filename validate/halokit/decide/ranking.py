"""Gives each system an overall ratio with its interval, and a place. Systems that the noise
cannot tell apart share one."""

import math
from typing import List, NamedTuple, Optional, Sequence, Tuple

from ..stats.noise import Standard, mean, quantile, squares_about_mean

# Standard errors, of the logarithm: the least that a projection may claim, and the most that can
# earn a slower system a tie. Otherwise a vendor would gain by being erratic or vague.
LEAST_PROJECTED = 0.03
MOST_EXCUSED = 0.05
# A normal variable lies within so many standard errors of its mean nine times in ten.
ERRORS_AT_90_PERCENT = 1.645
# An interval wider than this, in the logarithm, says nothing, and its ends could overflow.
WIDEST_MARGIN = 100


class Level(NamedTuple):
    """The logarithm of a speed, with the variance of that figure."""

    centre: float
    variance: float
    freedom: float

    def margin(self, standard: Standard) -> float:
        """Half the width of its confidence interval."""
        if not self.variance or math.isinf(self.variance):
            return self.variance
        return quantile(standard.confidence, round(self.freedom, 1)) * math.sqrt(self.variance)


def level_of(speeds: Sequence[float], standard: Standard) -> Level:
    """The mean level of repeated runs."""
    logs = [math.log(speed) for speed in speeds]
    if standard.noise is not None:
        return Level(mean(logs), standard.noise**2 / len(logs), math.inf)

    freedom = len(logs) - 1
    if freedom == 0:  # one run shows nothing of the noise
        return Level(mean(logs), math.inf, freedom)
    return Level(mean(logs), squares_about_mean(logs) / freedom / len(logs), freedom)


def level_between(low: float, centre: float, high: float) -> Level:
    """Of a projection, whose interval is taken to hold it nine times in ten."""
    error = max(math.log(high / low) / 2 / ERRORS_AT_90_PERCENT, LEAST_PROJECTED)
    return Level(math.log(centre), error**2, math.inf)


def combined(terms: Sequence[Tuple[float, Level]]) -> Level:
    """A weighted sum, with Welch and Satterthwaite's degrees of freedom."""
    centre = sum(weight * level.centre for weight, level in terms)
    parts = [(weight**2 * level.variance, level.freedom) for weight, level in terms]
    variance = sum(part for part, _ in parts)

    if 0 < variance < math.inf:
        inverse_freedom = sum((part / variance) ** 2 / freedom for part, freedom in parts)
        if inverse_freedom:
            return Level(centre, variance, 1 / inverse_freedom)
    return Level(centre, variance, math.inf)


def margin_between(first: Level, second: Level, standard: Standard) -> float:
    """The largest difference between two levels that noise could explain."""
    return combined([(1, first), (-1, second)]).margin(standard)


class Standing(NamedTuple):
    """How one system fares over all the inputs and tiers."""

    system: str
    overall: Optional[float]
    obstacle: str  # to being ranked
    level: Level = Level(0, math.inf, 0)
    margin: float = 0  # of the logarithm of `overall`
    place: Optional[int] = None
    projected: bool = False

    def interval(self) -> Optional[Tuple[float, float]]:
        return interval_of(self.overall, self.margin)


def interval_of(ratio: Optional[float], margin: float) -> Optional[Tuple[float, float]]:
    """The ends of a ratio's interval, given the margin of its logarithm."""
    if ratio and 0 < margin < WIDEST_MARGIN:
        return ratio * math.exp(-margin), ratio * math.exp(margin)
    return None


def is_surely_faster(rival: Standing, own: Standing, standard: Standard) -> bool:
    """Whether the rival leads both in its medians and, by more than the noise, in its means."""
    excused = own.level
    if excused.variance > MOST_EXCUSED**2:
        excused = Level(excused.centre, MOST_EXCUSED**2, math.inf)

    lead = rival.level.centre - own.level.centre
    margin = margin_between(rival.level, excused, standard)
    return (rival.overall or 0) > (own.overall or 0) and lead > margin


def placed(standings: List[Standing], standard: Standard) -> List[Standing]:
    """Best first. A system's place is one more than the number that are surely faster."""
    eligible = [standing for standing in standings if not standing.obstacle]
    pairs = len(eligible) * (len(eligible) - 1) // 2
    strict = standard.among(pairs)

    ranked = []
    for own in eligible:
        faster = [rival for rival in eligible if is_surely_faster(rival, own, strict)]
        ranked.append(own._replace(place=1 + len(faster)))
    ranked.sort(key=lambda standing: (standing.place, -(standing.overall or 0)))

    excluded = [standing for standing in standings if standing.obstacle]
    excluded.sort(key=lambda standing: -(standing.overall or 0))
    return ranked + excluded
