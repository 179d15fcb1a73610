"""Finds slow runs that keep coming back, which a search for steps would take for noise."""

import math
import statistics
from typing import List, Sequence

# In runs: how far either side a dip is measured from, and how long a gap ends a series of them.
REACH = 6
LONGEST_GAP = 15
# Bad runs are a pattern, and no accident, if they come this often and are this share of all runs.
LEAST_EPISODES = 3
LEAST_SHARE = 0.15
# A dip is measured from the best of many runs, so it must be this far beyond the noise.
DEVIATIONS = 6
# Few runs say little of the noise. With only this many jumps between them, the bar is 1.5 times as
# high.
FEW_JUMPS = 12
# Gaussian noise has a standard deviation of this many times the mean jump between two runs.
DEVIATION_PER_MEAN_JUMP = math.sqrt(math.pi) / 2


def depth_at(logs: Sequence[float], place: int) -> float:
    """How far a run lies below the best on both sides of it."""
    before = logs[max(place - REACH, 0) : place]
    after = logs[place + 1 : place + 1 + REACH]
    bests = [max(side) for side in (before, after) if side]
    return min(bests) - logs[place]


def dips(speeds: Sequence[float], threshold: float) -> List[int]:
    """Runs far below the best on both sides of them. The noise is that of the others."""
    logs = [math.log(speed) for speed in speeds]
    depths = [depth_at(logs, place) for place in range(len(logs))]

    # A run is usual if it is within the threshold, or half as deep as the deepest few.
    depth_of_threshold = -math.log1p(-threshold)
    depth_of_deepest_few = sorted(depths)[-LEAST_EPISODES]
    cut = max(depth_of_threshold, depth_of_deepest_few / 2)

    usual = [log for log, depth in zip(logs, depths) if depth <= cut]
    jumps = [abs(earlier - later) for earlier, later in zip(usual, usual[1:])]
    if not jumps:
        return []

    noise = DEVIATION_PER_MEAN_JUMP * statistics.mean(jumps)
    caution = 1 + (FEW_JUMPS / len(jumps)) ** 2 / 2
    bar = max(cut, DEVIATIONS * noise * caution)
    return [place for place, depth in enumerate(depths) if depth > bar]


def is_a_pattern(series: List[int], runs: int, least_episodes: int) -> bool:
    """Bad runs in a row are one episode."""
    episodes = [place for place in series if place - 1 not in series]
    runs_since_first = runs - series[0]
    return len(episodes) >= least_episodes and len(series) >= LEAST_SHARE * runs_since_first


def recurring(bad: Sequence[int], runs: int, least_episodes: int) -> List[int]:
    """Those of the bad runs that form a series which is still going on, if there is one."""
    series: List[int] = []
    following = runs
    for place in sorted(bad, reverse=True):
        if following - place > LONGEST_GAP:
            break
        series.insert(0, place)
        following = place

    while series and not is_a_pattern(series, runs, least_episodes):
        del series[0]
    return series
