"""Straight lines through measured times, from which a projection reads those it lacks."""

import statistics
from typing import List, NamedTuple, Sequence, Tuple

from ..results.grouping import grouped

# Sizes that differ by less than this factor count as one, since noise would decide their slope.
DISTINCT_SIZES = 1.3
# The last step of a curve may be noise, so its slope is kept within this factor of the mean slope.
SLOPE_LATITUDE = 2

Point = Tuple[float, float]  # a size, and the seconds that it took


class Line(NamedTuple):
    start: float
    slope: float

    def at(self, size: float) -> float:
        return self.start + self.slope * size


def medians(points: Sequence[Point]) -> List[Point]:
    """One point for each size."""
    by_size = grouped(points, lambda point: point[0])
    return [(size, statistics.median(time for _, time in same)) for size, same in by_size.items()]


def through_origin(points: Sequence[Point]) -> Line:
    return Line(0, statistics.median(time / size for size, time in points if size))


def fitted(points: Sequence[Point]) -> Line:
    """By least relative error. Neither figure may be negative, and one size fits only the slope."""
    sizes = [size for size, _ in points]
    if max(sizes) <= DISTINCT_SIZES * min(sizes):
        return through_origin(points)

    # Weights of 1 / time^2 turn the squared errors into relative ones.
    weighted = [(time**-2, size, time) for size, time in points]
    total = sum(weight for weight, _, _ in weighted)
    mean_size = sum(weight * size for weight, size, _ in weighted) / total
    mean_time = sum(weight * time for weight, _, time in weighted) / total

    variance = sum(weight * (size - mean_size) ** 2 for weight, size, _ in weighted)
    covariance = sum(
        weight * (size - mean_size) * (time - mean_time) for weight, size, time in weighted
    )
    slope = covariance / variance
    steepest = mean_time / mean_size  # a steeper line would start below zero
    if 0 < slope <= steepest:
        return Line(mean_time - slope * mean_size, slope)
    return through_origin(points)


def continued(points: Sequence[Point]) -> Line:
    """The line that carries on from the last point as the last step went."""
    curve = sorted([(0.0, 0.0), *points])  # from the origin, so that even one point makes a step
    size_before, time_before = curve[-2]
    size, time = curve[-1]
    slope = (time - time_before) / (size - size_before)

    mean_slope = time / size
    slope = max(slope, mean_slope / SLOPE_LATITUDE)
    slope = min(slope, mean_slope * SLOPE_LATITUDE)
    return Line(time - slope * size, slope)
