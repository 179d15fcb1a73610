"""Ranks the cases of a search by their runs, allowing for a machine whose speed wanders.

The model is: log(FOM) = the case's speed + the machine's level at that time + noise.
"""

import math
import statistics
from typing import Dict, Iterable, List, NamedTuple, Sequence

from ..stats.noise import Standard, mean, quantile

# No case is dropped on fewer runs, since any one of them may have been disturbed.
OPENING_RUNS = 2
# The machine's level at a run is read from so many runs on either side of it. Fewer would add their
# noise to it, and more would miss a short spell.
NEIGHBOURS = 7
# Speeds and levels are found from each other in turn, and have settled after so many passes.
PASSES = 3
# A disturbed run counts as at most so many standard deviations from its case's middle one.
FARTHEST_COUNTED = 2.5
# Half of a normal distribution lies within this many standard deviations of its mean.
MEDIAN_DEVIATION = 0.6745
# A median tells as much of the noise as a sum of squares would from this share of the runs.
MEDIAN_EFFICIENCY = 0.37


class Trial(NamedTuple):
    """One run of a search."""

    case: str
    fom: float


class Standings(NamedTuple):
    speeds: Dict[str, float]  # logarithms, at the machine's usual level
    errors: Dict[str, float]  # the standard error of each
    runs: Dict[str, int]
    noise: float  # the standard deviation of a run's logarithm
    widening: float  # the standard errors in half an interval

    def leader(self, cases: Sequence[str]) -> str:
        """A few lucky runs do not outweigh many good ones."""
        return max(cases, key=lambda case: self.speeds[case] - self.errors[case])

    def gain(self, case: str, other: str) -> float:
        return self.speeds[case] - self.speeds[other]

    def margin(self, case: str, other: str) -> float:
        """Of the gain of one over the other."""
        return self.widening * math.hypot(self.errors[case], self.errors[other])

    def greatest_gain(self, case: str, other: str) -> float:
        """The most by which a case may really be faster than the other."""
        return self.gain(case, other) + self.margin(case, other)


def by_case(trials: Sequence[Trial], values: Sequence[float]) -> Dict[str, List[float]]:
    groups: Dict[str, List[float]] = {}
    for trial, value in zip(trials, values):
        groups.setdefault(trial.case, []).append(value)
    return groups


def noise_within(groups: Iterable[List[float]]) -> float:
    """From the median step between a case's runs, which a few disturbed ones do not move."""
    steps = [abs(new - old) for runs in groups for old, new in zip(runs, runs[1:])]
    return statistics.median(steps) / MEDIAN_DEVIATION / math.sqrt(2)


def speed_of(runs: List[float], noise: float) -> float:
    """Other work on a machine slows a run, so of two middle runs the faster is trusted."""
    middle = statistics.median_high(runs)
    low, high = middle - FARTHEST_COUNTED * noise, middle + FARTHEST_COUNTED * noise
    return mean([min(max(run, low), high) for run in runs])


def error_of(runs: List[float], noise: float) -> float:
    """A case whose own runs disagree is in more doubt: one may have met a change of level."""
    own_noise = noise_within([runs]) if len(runs) > 1 else 0
    return max(noise, own_noise) / math.sqrt(len(runs))


def levels_from(residuals: List[float]) -> List[float]:
    """A running median, which follows a step as well as a slope."""
    # In a short search, a full window would hold every run, and show no change at all.
    reach = min(NEIGHBOURS, math.ceil(len(residuals) / 4))

    levels = []
    for turn in range(len(residuals)):
        before = residuals[max(turn - reach, 0) : turn]
        after = residuals[turn + 1 : turn + 1 + reach]
        levels.append(statistics.median(before + after))

    usual = statistics.median(levels)
    return [level - usual for level in levels]


def standings_of(trials: Sequence[Trial], standard: Standard) -> Standings:
    """The trials are in the order in which they ran, and some case has two."""
    logs = [math.log(trial.fom) for trial in trials]

    # Only the opening runs of all cases were made side by side, so the first guess is from those.
    speeds = {case: max(runs[:OPENING_RUNS]) for case, runs in by_case(trials, logs).items()}

    for _ in range(PASSES):
        levels = levels_from([log - speeds[trial.case] for trial, log in zip(trials, logs)])
        groups = by_case(trials, [log - level for log, level in zip(logs, levels)])
        noise = noise_within(groups.values()) if standard.noise is None else standard.noise
        speeds = {case: speed_of(runs, noise) for case, runs in groups.items()}

    freedom = math.inf
    if standard.noise is None:
        freedom = math.ceil(MEDIAN_EFFICIENCY * (len(trials) - len(groups)))
    return Standings(
        speeds=speeds,
        errors={case: error_of(runs, noise) for case, runs in groups.items()},
        runs={case: len(runs) for case, runs in groups.items()},
        noise=noise,
        widening=quantile(standard.confidence, freedom),
    )
