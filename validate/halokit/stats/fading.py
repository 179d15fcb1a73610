"""Follows each host against its like on the same night, and finds those that fall behind.

Among thousands of hosts, rare accidents happen every night. So no law is assumed for the noise: the
fleet's own jumps from run to run say how rare a shortfall is.
"""

import array
import bisect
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

# The chance that any one series of runs names a host of a healthy fleet. It is small, since a
# fleet is judged again after every run.
FALSE_ALARMS = 1e-4
# With fewer hosts, a night says too little of its own scatter.
LEAST_HOSTS_FOR_SCATTER = 20
# Gaussian noise leaves this share below one standard deviation above its median.
ONE_DEVIATION_UP = 0.84
# A host's own noise is known roughly, and counts only beyond this many times the fleet's.
OWN_NOISE_ALLOWANCE = 1.5

Screen = Tuple[Sequence[str], Sequence[float]]  # like hosts, and the logarithms of their speeds


class Track:
    """One host's runs: their places among the screens, and its logarithms less its like's."""

    def __init__(self) -> None:
        self.places = array.array("l")
        self.logs = array.array("d")

    def present(self) -> float:
        return statistics.median(self.logs[-PRESENT_RUNS:])

    def jumps(self) -> List[float]:
        latest = self.logs[-LATEST_RUNS:]
        return [later - earlier for earlier, later in zip(latest, latest[1:])]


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
        self.jumps = sorted(abs(jump) for track in self.tracks.values() for jump in track.jumps())
        self.noise = max(statistics.median(self.jumps or [0]) / MEDIAN_JUMP, LEAST_NOISE)
        self.usual_scatter = max(statistics.median(self.scatters or [0]), self.noise)

    def chance_of(self, shortfall: float, own_jumps: List[float]) -> float:
        """How often a healthy host falls so short: as often as the others jump so far down."""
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

    def is_beyond_chance(self, track: Track, runs: int, level: float) -> bool:
        """Whether a host's latest runs lie too far below a level to be accidents."""
        jumps = track.jumps()
        trend = statistics.median(jumps)
        own_noise = statistics.median(abs(jump - trend) for jump in jumps) / MEDIAN_JUMP
        host_excess = max(own_noise / (OWN_NOISE_ALLOWANCE * self.noise), 1)

        evidence = 0.0
        for place, log in zip(track.places[-runs:], track.logs[-runs:]):
            night_excess = max(self.scatters[place] / self.usual_scatter, 1)
            shortfall = (level - log) / max(host_excess, night_excess)
            evidence -= math.log(self.chance_of(shortfall, jumps))
        return chance_of_all(evidence, runs) < FALSE_ALARMS / len(self.tracks)

    def fade_of(
        self, track: Track, threshold: float, start: int = 0, accepted: Optional[float] = None
    ) -> Optional[Fade]:
        """How far a host has fallen, if it has. Its runs from `start` on follow an acceptance."""
        logs = track.logs[start:]
        bar = -math.log1p(-threshold)
        present = track.present()

        most_runs = len(logs) - (LEAST_FIRST_RUNS if accepted is None else 0)
        highest = max(logs, default=present) if accepted is None else max([*logs, accepted])
        if highest - present <= bar:
            return None

        for runs in range(RUNS_TO_CONFIRM, min(most_runs, LATEST_RUNS) + 1):
            level = expected_after(logs[:-runs], accepted)
            if level - present > bar and self.is_beyond_chance(track, runs, level):
                first = len(logs) - runs
                while first > 0 and level - logs[first - 1] > bar / 2:
                    first -= 1
                return Fade(track.places[start + first], level - present)
        return None


def expected_after(earlier: Sequence[float], accepted: Optional[float]) -> float:
    """The level that a host began with or that was accepted, or its usual one if that is higher."""
    level = statistics.median(earlier[:MOST_FIRST_RUNS]) if accepted is None else accepted
    if len(earlier) >= SHORTEST_RECORD:
        level = max(level, statistics.median(earlier))
    return level
