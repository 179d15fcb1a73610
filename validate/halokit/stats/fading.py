"""Follows each host against its like on the same night, and finds those that fall behind.

Among thousands of hosts, rare accidents happen every night. So no law is assumed for the noise: the
fleet's own jumps from run to run say how rare a shortfall is.
"""

import array
import bisect
import itertools
import math
import statistics
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .changepoints import LEAST_NOISE, MEDIAN_JUMP, RUNS_TO_CONFIRM, SHORTEST_RECORD

# In runs of one host: those that give its present speed, the fewest and the most that give its
# first, and those in which evidence and noise are looked for.
PRESENT_RUNS = 3
LEAST_FIRST_RUNS = 3
MOST_FIRST_RUNS = 12
LATEST_RUNS = 30
LEAST_RUNS = LEAST_FIRST_RUNS + RUNS_TO_CONFIRM

# The chance that any one series of runs names a host of a healthy fleet, were there no threshold.
FALSE_ALARMS = 2e-3
# With fewer hosts, a night says too little of its own scatter.
LEAST_HOSTS_FOR_SCATTER = 20
# Gaussian noise leaves this share below one standard deviation above its median.
ONE_DEVIATION_UP = 0.84
# A host's own noise is known only roughly, so the fleet's weighs as much as this many of its jumps.
WEIGHT_OF_FLEET = 8

Screen = Tuple[Sequence[str], Sequence[float]]  # like hosts, and the logarithms of their speeds


class Track:
    """One host's runs: their places among the screens, and its logarithms less its like's."""

    def __init__(self) -> None:
        self.places = array.array("l")
        self.logs = array.array("d")
        self.excess = 1.0  # how many times as noisy as the fleet it is

    def present(self) -> float:
        return statistics.median(self.logs[-PRESENT_RUNS:])

    def jumps(self) -> List[float]:
        latest = self.logs[-LATEST_RUNS:]
        return [(later - earlier) / self.excess for earlier, later in zip(latest, latest[1:])]

    def measure_excess(self, fleet_noise: float) -> None:
        """A steady fade is no noise, so the jumps are measured from their median."""
        jumps = self.jumps()
        if not jumps:
            return
        trend = statistics.median(jumps)
        noise = statistics.median([abs(jump - trend) for jump in jumps]) / MEDIAN_JUMP

        weighted = len(jumps) * (noise / fleet_noise) ** 2 + WEIGHT_OF_FLEET
        self.excess = max(math.sqrt(weighted / (len(jumps) + WEIGHT_OF_FLEET)), 1)


class Fade(NamedTuple):
    since: int  # the place of the first screen that shows it
    loss: float  # as a logarithm, above zero


def tracks_of(screens: Sequence[Screen], levels: Sequence[float]) -> Dict[str, Track]:
    tracks: Dict[str, Track] = {}
    for place, (hosts, logs) in enumerate(screens):
        for host, log in zip(hosts, logs):
            if host not in tracks:
                tracks[host] = Track()
            tracks[host].places.append(place)
            tracks[host].logs.append(log - levels[place])
    return tracks


def chance_of_all(evidence: float, runs: int) -> float:
    """Fisher's method: how often so many runs' -ln(chance) add up to the evidence."""
    terms = (evidence**power / math.factorial(power) for power in range(runs))
    return math.exp(-evidence) * math.fsum(terms)


class Fleet:
    """The screens of one job, in order of date."""

    def __init__(self, screens: Sequence[Screen]) -> None:
        medians = [statistics.median_high(logs) for _, logs in screens]
        rough = tracks_of(screens, medians)
        usual = {host: statistics.median(track.logs) for host, track in rough.items()}

        # A night's level allows for which of the unequal hosts took part in it.
        levels = []
        self.scatters = []
        for hosts, logs in screens:
            departures = sorted(log - usual[host] for host, log in zip(hosts, logs))
            levels.append(statistics.median_high(departures))

            # Sick hosts are slow, so the faster half shows how the healthy ones scatter.
            scatter = departures[int(ONE_DEVIATION_UP * len(hosts))] - levels[-1]
            self.scatters.append(scatter if len(hosts) >= LEAST_HOSTS_FOR_SCATTER else 0.0)

        self.tracks = tracks_of(screens, levels)
        self.noise = max(statistics.median(self.sizes_of_jumps() or [0]) / MEDIAN_JUMP, LEAST_NOISE)
        self.usual_scatter = max(statistics.median(self.scatters or [0]), self.noise)

        for track in self.tracks.values():
            track.measure_excess(self.noise)
        self.jumps = sorted(self.sizes_of_jumps())

    def sizes_of_jumps(self) -> List[float]:
        return [abs(jump) for track in self.tracks.values() for jump in track.jumps()]

    def chance_of(self, shortfall: float, own_jumps: List[float]) -> float:
        """How often a healthy host falls so short: as often as the others jump so far one way."""
        if shortfall <= 0:
            return 1.0

        as_large = len(self.jumps) - bisect.bisect_left(self.jumps, shortfall)
        as_large -= sum(abs(jump) >= shortfall for jump in own_jumps)
        others = max(len(self.jumps) - len(own_jumps), 1)
        if as_large:
            return as_large / (2 * others)

        # Beyond all that was seen, the tail is that of Student's law with four degrees of freedom.
        deviations = shortfall / (self.noise * math.sqrt(2))
        return min(1 / (2 * others), 3 / deviations**4)

    def are_no_accidents(self, track: Track, runs: range, level: float, sign: int) -> bool:
        """Whether these runs of a host lie too far above a level, or with a sign of -1 below it."""
        jumps = track.jumps()
        evidence = 0.0
        for run in runs:
            night_excess = self.scatters[track.places[run]] / self.usual_scatter
            distance = sign * (track.logs[run] - level) / max(track.excess, night_excess)
            evidence -= math.log(self.chance_of(distance, jumps))
        return chance_of_all(evidence, len(runs)) < FALSE_ALARMS / len(self.tracks)

    def has_fallen_at(self, track: Track, start: int, first: int, level: float) -> bool:
        """Whether a host's runs from `first` on are below the level of those from `start` on."""
        later = range(first, len(track.logs))[-LATEST_RUNS:]
        if not self.are_no_accidents(track, later, level, sign=-1):
            return False

        # A level that rests on fewer runs than that may itself be the accident.
        earlier = range(start, first)
        if len(earlier) >= min(len(later), MOST_FIRST_RUNS):
            return True
        return self.are_no_accidents(track, earlier, statistics.median(track.logs[first:]), sign=1)

    def fade_of(
        self, track: Track, threshold: float, start: int = 0, accepted: Optional[float] = None
    ) -> Optional[Fade]:
        """How far a host has fallen, if it has. Its runs from `start` on follow an acceptance."""
        logs = track.logs
        bar = -math.log1p(-threshold)
        present = track.present()
        if max([*logs[start:], present if accepted is None else accepted]) - present <= bar:
            return None

        # An accepted level is that of the latest runs before the acceptance.
        basis = max(start - PRESENT_RUNS, 0)
        earliest = LEAST_FIRST_RUNS if accepted is None else start
        firsts = range(earliest, len(logs) - RUNS_TO_CONFIRM + 1)

        # A fall in between shows against the level that the host began with, whatever its date.
        for first in sorted({*firsts[:MOST_FIRST_RUNS], *firsts[-LATEST_RUNS:]}, reverse=True):
            level = expected_after(logs[start:first], accepted)
            if level - present > bar and self.has_fallen_at(track, basis, first, level):
                return Fade(track.places[start_of_fall(logs, start, level, bar)], level - present)
        return None


def start_of_fall(logs: Sequence[float], start: int, level: float, bar: float) -> int:
    """The run from which the shortfalls beyond half the bar add up to most."""
    beyond = [level - log - bar / 2 for log in reversed(logs[start:])]
    sums = list(itertools.accumulate(beyond))
    return len(logs) - 1 - sums.index(max(sums))


def expected_after(earlier: Sequence[float], accepted: Optional[float]) -> float:
    """The level that a host began with or that was accepted, or its usual one if that is higher."""
    level = statistics.median(earlier[:MOST_FIRST_RUNS]) if accepted is None else accepted
    if len(earlier) >= SHORTEST_RECORD:
        level = max(level, statistics.median(earlier))
    return level
