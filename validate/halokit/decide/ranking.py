"""Gives each system an overall ratio with its interval, and a place. Systems that the noise
cannot tell apart share one. Every figure here is a median, and every interval is a median's."""

import math
import statistics
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..stats.noise import Standard, quantile, squares_about_mean

# The run rules ask for so many jobs, so that two spoilt ones leave the median sound.
JOBS = 5
# A job is a stray if it differs from the median by this factor, and by this many times as much as
# the usual job does. Without the second limit, a noisy machine's intervals would be too narrow.
STRAY_FACTOR = 1.15
STRAY_DISTANCES = 6
# A median has this many times the variance of a mean. The extra part has lighter tails than
# Student's distribution, so the degrees of freedom grow alike. run/peers/tenders checks the result.
MEDIAN_OVER_MEAN = math.pi / 2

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

    def times(self, factor: float) -> "Level":
        return self._replace(centre=self.centre + math.log(factor))


def without_strays(speeds: Sequence[float]) -> List[float]:
    """A spoilt job leaves the median as it is, so one in five may stay out of the noise too."""
    median = statistics.median(speeds)

    def distance(speed: float) -> float:
        return abs(math.log(speed / median))

    usual_distance = statistics.median(map(distance, speeds))
    limit = max(math.log(STRAY_FACTOR), STRAY_DISTANCES * usual_distance)

    nearest_first = sorted(speeds, key=distance)
    always_kept = len(speeds) - len(speeds) // JOBS
    farthest = nearest_first[always_kept:]
    return nearest_first[:always_kept] + [speed for speed in farthest if distance(speed) <= limit]


def level_of(speeds: Sequence[float], standard: Standard) -> Level:
    """The median of repeated runs."""
    centre = math.log(statistics.median(speeds))
    logs = [math.log(speed) for speed in without_strays(speeds)]
    if standard.noise is not None:
        return Level(centre, MEDIAN_OVER_MEAN * standard.noise**2 / len(logs), math.inf)

    freedom = len(logs) - 1
    if freedom == 0:  # one run shows nothing of the noise
        return Level(centre, math.inf, freedom)

    variance_of_mean = squares_about_mean(logs) / freedom / len(logs)
    return Level(centre, MEDIAN_OVER_MEAN * variance_of_mean, MEDIAN_OVER_MEAN * freedom)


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
    """A system's outcome over all rows. One that has an obstacle gets no place."""

    system: str
    overall: Optional[float]
    obstacle: str  # to being ranked
    level: Level = Level(0, math.inf, 0)
    margin: float = 0  # of the logarithm of `overall`
    place: Optional[int] = None
    projected: bool = False
    unscaled: Optional[float] = None  # `overall`, if its hardware is no better than was measured
    nodes: Optional[int] = None  # on offer
    price: Optional[float] = None
    for_the_price: Optional[float] = None
    price_place: Optional[int] = None  # its place by speed for the price

    def interval(self) -> Optional[Tuple[float, float]]:
        return interval_of(self.overall, self.margin)


def interval_of(ratio: Optional[float], margin: float) -> Optional[Tuple[float, float]]:
    """The ends of a ratio's interval, given the margin of its logarithm."""
    if ratio and 0 < margin < WIDEST_MARGIN:
        return ratio * math.exp(-margin), ratio * math.exp(margin)
    return None


def is_surely_faster(rival: Level, own: Level, standard: Standard) -> bool:
    margin = margin_between(rival, own, standard)
    if own.variance > MOST_EXCUSED**2:
        excused = Level(own.centre, MOST_EXCUSED**2, math.inf)
        margin = min(margin, margin_between(rival, excused, standard))
    return rival.centre - own.centre > margin


def places_of(levels: Dict[str, Level], standard: Standard) -> Dict[str, int]:
    """A system's place is one more than the number that are surely faster."""
    places = {}
    for system, own in levels.items():
        faster = [rival for rival in levels.values() if is_surely_faster(rival, own, standard)]
        places[system] = 1 + len(faster)
    return places


def placed(standings: List[Standing], standard: Standard) -> List[Standing]:
    """Best first, and those with an obstacle last."""
    places = places_of({own.system: own.level for own in standings if not own.obstacle}, standard)
    standings = [own._replace(place=places.get(own.system)) for own in standings]
    return sorted(standings, key=lambda own: (own.place or math.inf, -(own.overall or 0)))


def priced(standings: List[Standing], reference: str, standard: Standard) -> List[Standing]:
    """Sets speed against price, in units of the reference's price, or else of the lowest."""
    prices = {own.system: own.price for own in standings if own.price}
    if len(prices) < 2:
        return standings
    unit = prices.get(reference, min(prices.values()))

    levels = {}
    for own in standings:
        if own.place and own.price:
            levels[own.system] = own.level.times(unit / own.price)
    places = places_of(levels, standard)

    def with_worth(own: Standing) -> Standing:
        if own.system not in places or not own.overall:
            return own
        worth = own.overall * unit / prices[own.system]
        return own._replace(for_the_price=worth, price_place=places[own.system])

    return [with_worth(own) for own in standings]
