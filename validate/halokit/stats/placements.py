"""Finds how much of a job's scatter comes from the hosts on which it happens to land.

Hosts are compared only where the job moves from one to another, so a step in time is not taken for
a difference between them.
"""

import itertools
import statistics
from typing import Dict, List, Sequence, Tuple

from .changepoints import MEDIAN_JUMP

# The runs that are compared on either side of a move.
RUNS_BESIDE_A_MOVE = 3
# In standard errors: hosts that differ by less may be equal.
DEVIATIONS = 2.5
# Each host is measured against others, whose own offsets are found in the same sweeps.
SWEEPS = 3
# A job that has stayed on slow hosts for more runs than this has moved there, and has lost speed.
LONGEST_VISIT = 7
# A job that moves in this share of its runs lands where the scheduler pleases.
WANDERING_SHARE = 0.25

Placement = Tuple[str, ...]  # the hosts of a run


def visits_of(placements: Sequence[Placement]) -> Dict[Placement, List[range]]:
    """For each set of hosts, in order of first use, its unbroken series of runs."""
    visits: Dict[Placement, List[range]] = {}
    start = 0
    for placement, runs in itertools.groupby(placements):
        end = start + len(list(runs))
        visits.setdefault(placement, []).append(range(start, end))
        start = end
    return visits


def gains_at_moves(
    logs: Sequence[float], placements: Sequence[Placement], visits: List[range]
) -> List[float]:
    """At each end of each visit, how much faster it was than the other hosts' runs beside it."""
    gains = []
    for visit in visits:
        before = range(max(visit.start - RUNS_BESIDE_A_MOVE, 0), visit.start)
        after = range(visit.stop, min(visit.stop + RUNS_BESIDE_A_MOVE, len(logs)))
        ends = (visit[:RUNS_BESIDE_A_MOVE], before), (visit[-RUNS_BESIDE_A_MOVE:], after)

        for inside, outside in ends:
            others = [logs[at] for at in outside if placements[at] != placements[visit.start]]
            if others:
                own = statistics.median(logs[at] for at in inside)
                gains.append(own - statistics.median(others))
    return gains


def agreed_gain(gains: List[float]) -> float:
    """Their median, if three quarters are at least half as large. Otherwise time is the cause."""
    median = statistics.median(gains)
    agreeing = [gain for gain in gains if gain * median >= median**2 / 2]
    return median if 4 * len(agreeing) >= 3 * len(gains) else 0.0


def noise_on_same_hosts(logs: Sequence[float], visits: Dict[Placement, List[range]]) -> float:
    jumps = []
    for own in visits.values():
        series = [logs[at] for visit in own for at in visit]
        jumps += [abs(earlier - later) for earlier, later in zip(series, series[1:])]
    return statistics.median(jumps) / MEDIAN_JUMP


def offsets_of(
    logs: Sequence[float], placements: Sequence[Placement], least: float
) -> Dict[Placement, float]:
    """The logarithm of each set of hosts' speed over the usual set's, if it is beyond `least`."""
    visits = visits_of(placements)
    repeated = [key for key, own in visits.items() if len(own) > 1 or len(own[0]) > 1]
    if len(visits) == 1 or not repeated:
        return {}

    noise = noise_on_same_hosts(logs, visits)
    wanders = sum(map(len, visits.values())) > max(WANDERING_SHARE * len(logs), 3)
    levelled = list(logs)
    offsets = dict.fromkeys(visits, 0.0)

    def remaining_gain(key: Placement) -> float:
        gains = gains_at_moves(levelled, placements, visits[key])
        gain = agreed_gain(gains)
        # A single move may hide a step. Only a job that never stays is excused its first hosts.
        if len(gains) == 1 and not (wanders and key == placements[0] and gain > 0):
            return 0.0

        runs = min(sum(map(len, visits[key])), len(gains))
        return gain if abs(gain) > max(least, DEVIATIONS * noise / runs**0.5) else 0.0

    for _ in range(SWEEPS):
        for key in sorted(repeated, key=lambda key: -abs(remaining_gain(key))):
            gain = remaining_gain(key)
            offsets[key] += gain
            for at in itertools.chain(*visits[key]):
                levelled[at] -= gain

    # Of two, the first sets the standard.
    usual = offsets[placements[0]] if len(offsets) == 2 else statistics.median_low(offsets.values())
    offsets = {key: offset - usual for key, offset in offsets.items()}

    present = placements[-1]
    if len(visits[present][-1]) > LONGEST_VISIT and offsets[present] < 0:
        del offsets[present]
    return {key: offset for key, offset in offsets.items() if abs(offset) > least}
