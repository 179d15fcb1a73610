"""Follows each host against its like on the same night, and finds those that fall behind.

Among thousands of hosts, rare accidents happen every night. So no law is assumed for the noise: the
fleet's own runs say how often one stands apart, and how far.
"""

import array
import bisect
import itertools
import math
import statistics
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from .changepoints import LEAST_NOISE, MEDIAN_JUMP, RUNS_TO_CONFIRM, SHORTEST_RECORD
from .falls import Law, Point

# In runs of one host: those that give its present speed, the most that give its first, those in
# which evidence and noise are looked for, and the fewest that make a history.
PRESENT_RUNS = 3
MOST_FIRST_RUNS = 12
LATEST_RUNS = 30
LEAST_RUNS = PRESENT_RUNS + RUNS_TO_CONFIRM

# A fall must be likelier than a steady level by this factor, times the number of hosts. In trials,
# about 1% of healthy fleets then get a name, at worst.
ODDS_PER_HOST = 2000
# A fleet's deepest dip is often several times as deep as its usual ones, so those of this share of
# the depth count. With fewer, or in a smaller share of the screens, each may have been a fault.
ROUTINE_DEPTH = 0.25
LEAST_ROUTINE_DIPS = 3
ROUTINE_SHARE = 0.25
# With fewer hosts, a night says too little of its own scatter.
LEAST_HOSTS_FOR_SCATTER = 20
# Gaussian noise leaves this share below one standard deviation above its median.
ONE_DEVIATION_UP = 0.84
# A host's own noise is known only roughly, so the fleet's weighs as much as this many of its jumps.
WEIGHT_OF_FLEET = 20


class Screen(NamedTuple):
    """One run of like hosts."""

    day: float  # counted from any date
    hosts: Sequence[str]
    logs: Sequence[float]  # of their speeds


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
        return [later - earlier for earlier, later in zip(latest, latest[1:])]

    def spikes(self) -> Iterator[float]:
        """How far each run lies above or below both its neighbours. A step or a fade makes none."""
        jumps = self.jumps()
        for into, out_of in zip(jumps, jumps[1:]):
            yield math.copysign(min(abs(into), abs(out_of)), into) if into * out_of < 0 else 0.0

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
    for place, (_, hosts, logs) in enumerate(screens):
        for host, log in zip(hosts, logs):
            if host not in tracks:
                tracks[host] = Track()
            tracks[host].places.append(place)
            tracks[host].logs.append(log - levels[place])
    return tracks


class Fleet:
    """The screens of one job, in order of date."""

    def __init__(self, screens: Sequence[Screen]) -> None:
        self.days = [screen.day for screen in screens]
        medians = [statistics.median_high(logs) for _, _, logs in screens]
        rough = tracks_of(screens, medians)
        usual = {host: statistics.median(track.logs) for host, track in rough.items()}

        # A night's level allows for which of the unequal hosts took part in it.
        levels = []
        self.scatters = []
        for _, hosts, logs in screens:
            departures = sorted(log - usual[host] for host, log in zip(hosts, logs))
            levels.append(statistics.median_high(departures))

            # Sick hosts are slow, so the faster half shows how the healthy ones scatter.
            scatter = departures[int(ONE_DEVIATION_UP * len(hosts))] - levels[-1]
            self.scatters.append(scatter if len(hosts) >= LEAST_HOSTS_FOR_SCATTER else 0.0)

        self.tracks = tracks_of(screens, levels)
        jumps = [abs(jump) for track in self.tracks.values() for jump in track.jumps()]
        self.noise = max(statistics.median(jumps or [0]) / MEDIAN_JUMP, LEAST_NOISE)
        self.usual_scatter = max(statistics.median(self.scatters or [0]), self.noise)

        for track in self.tracks.values():
            track.measure_excess(self.noise)
        spikes = (spike for track in self.tracks.values() for spike in track.spikes())
        self.law = Law(spike / self.noise for spike in spikes)
        self.rises = self.latest_rises()

    def latest_rises(self) -> List[List[float]]:
        """For each of the latest screens, how much faster each host was than in its run before."""
        rises: Dict[int, List[float]] = {
            place: [] for place in range(1, len(self.days))[-LATEST_RUNS:]
        }
        for track in self.tracks.values():
            for run in range(1, len(track.logs))[-LATEST_RUNS:]:
                if track.places[run] in rises:
                    rises[track.places[run]].append(track.logs[run] - track.logs[run - 1])
        return [sorted(own) for own in rises.values()]

    def is_routine(self, shortfall: float) -> bool:
        """Whether hosts keep recovering from dips that make this one no surprise."""
        counts = [
            len(rises) - bisect.bisect(rises, ROUTINE_DEPTH * shortfall) for rises in self.rises
        ]
        screens = len(counts) - counts.count(0)
        return sum(counts) >= LEAST_ROUTINE_DIPS and screens >= ROUTINE_SHARE * len(counts)

    def points_of(self, track: Track, start: int, accepted: Optional[float]) -> List[Point]:
        """Its first runs from `start` on, its latest, and a sample of those between."""
        runs = range(start, len(track.logs))
        sample = runs[:: 1 + len(runs) // LATEST_RUNS]

        points = []
        for run in sorted({*runs[:MOST_FIRST_RUNS], *sample, *runs[-LATEST_RUNS:]}):
            place = track.places[run]
            excess = max(track.excess, self.scatters[place] / self.usual_scatter)
            points.append(Point(self.days[place], track.logs[run], excess * self.noise))

        if accepted is None:
            return points

        # An accepted level stands in for the runs before it.
        day = self.days[track.places[start - 1]]
        return [Point(day, accepted, track.excess * self.noise)] * LEAST_RUNS + points

    def fade_of(
        self, track: Track, threshold: float, start: int = 0, accepted: Optional[float] = None
    ) -> Optional[Fade]:
        """How far a host has fallen, if it has. Its runs from `start` on follow an acceptance."""
        logs = track.logs
        if accepted is None and len(logs) < LEAST_RUNS:
            return None

        bar = -math.log1p(-threshold)
        present = track.present()
        if max([*logs[start:], present if accepted is None else accepted]) - present <= bar:
            return None

        earliest = RUNS_TO_CONFIRM if accepted is None else start
        firsts = range(earliest, len(logs) - RUNS_TO_CONFIRM + 1)

        # A fall in between shows against the level that the host began with, whatever its date.
        latest_first = sorted({*firsts[:MOST_FIRST_RUNS], *firsts[-LATEST_RUNS:]}, reverse=True)
        levels = (expected_after(logs[start:first], accepted) for first in latest_first)
        level = next((level for level in levels if level - present > bar), None)
        if level is None:
            return None

        odds = ODDS_PER_HOST * len(self.tracks)
        if not self.law.shows_fall(self.points_of(track, start, accepted), bar, odds):
            return None
        return Fade(track.places[start_of_fall(logs, start, level, bar)], level - present)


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
