"""The seeded test: whether a bid keeps its speed when the coefficients never repeat.

Each plain job is set against its seeded neighbour in time, so that a drift of the machine cancels.
docs/run-rules.md states the test, and run/peers/tenders measures its errors.
"""

import math
import statistics
from typing import List, NamedTuple, Sequence, Tuple

from ..stats.noise import Standard, in_words
from .ranking import JOBS, level_of

CLEARED = "cleared"
UNSETTLED = "unsettled"
SLOWER = "slower"

# A table of coefficients makes a solve at least this many times as fast. The test must rule that
# out, and no more.
LEAST_GAIN_OF_A_TABLE = 1.3
# A median loss beyond this many thresholds is never cleared, though it may not be proved either.
MOST_THRESHOLDS = 2
# Both of the test's verdicts cost a vendor or the buyer dearly, so each must be this sure.
LEAST_CONFIDENCE = 0.99


class Job(NamedTuple):
    speed: float
    is_seeded: bool


class Seeding(NamedTuple):
    """The seeded jobs' speed over their plain neighbours', as logarithms."""

    centre: float
    margin: float
    verdict: str
    alternating: bool

    def in_words(self) -> str:
        return in_words(self.centre, self.margin)


def pairs_in(jobs: Sequence[Job]) -> List[Tuple[int, int]]:
    """For each plain job, its place and that of the nearest seeded job among the least used.

    No plain job is left out, since all of them make the FOM that is ranked.
    """
    uses = {place: 0 for place, job in enumerate(jobs) if job.is_seeded}
    pairs = []
    for place, job in enumerate(jobs):
        if not job.is_seeded:
            _, _, partner = min((used, abs(other - place), other) for other, used in uses.items())
            uses[partner] += 1
            pairs.append((place, partner))
    return pairs


def do_alternate(jobs: Sequence[Job]) -> bool:
    """Whether every plain job has a seeded one just before or after it."""
    for place, job in enumerate(jobs):
        nearby = jobs[max(place - 1, 0) : place + 2]
        if not job.is_seeded and not any(other.is_seeded for other in nearby):
            return False
    return True


def seeding_of(jobs: Sequence[Job], standard: Standard) -> Seeding:
    """The jobs are in the order in which they ran, and some are of each kind."""
    plain = [job.speed for job in jobs if not job.is_seeded]
    seeded = [job.speed for job in jobs if job.is_seeded]
    ratios = [jobs[partner].speed / jobs[place].speed for place, partner in pairs_in(jobs)]

    strict = standard._replace(confidence=max(standard.confidence, LEAST_CONFIDENCE))
    if standard.noise is not None:  # a ratio has the noise of two jobs
        strict = strict._replace(noise=math.sqrt(2) * standard.noise)
    level = level_of(ratios, strict)

    # A seeded job that serves several pairs is still one measurement.
    separate_pairs = min(len(plain), len(seeded))
    margin = level.margin(strict) * math.sqrt(len(ratios) / separate_pairs)

    allowed = 1 - standard.threshold
    least_median = allowed**MOST_THRESHOLDS
    surely_slower = level.centre + margin < math.log(allowed)
    # Erratic jobs widen the interval, but cannot undo that every one is far slower.
    all_slower = separate_pairs >= JOBS and max(seeded) < least_median * min(plain)
    no_table = level.centre - margin > -math.log(LEAST_GAIN_OF_A_TABLE)

    verdict = UNSETTLED
    if surely_slower or all_slower:
        verdict = SLOWER
    elif no_table and statistics.median(ratios) >= least_median:
        verdict = CLEARED
    return Seeding(level.centre, margin, verdict, do_alternate(jobs))
