"""Throughput against problem size, and the sizes that fill a device."""

import math
import statistics
from typing import Dict, List, NamedTuple, Sequence, Tuple

from ..base.console import engineering
from ..results.grouping import by_setup, grouped
from ..results.result import Result

# Of the rate at large sizes. Below the sizes that reach these, strong scaling stops paying.
SHARES = (0.5, 0.8)
# The rate at large sizes is the median of so many, so that one disturbed size does not set it.
LARGE_SIZES = 3
# The largest sizes have levelled off if their rates differ by no more than this share.
LEVEL_WITHIN = 0.15
# A curve needs a size below the large ones, and must span a doubling of the cube's side.
LEAST_SIZES = 4
LEAST_SPAN = 8
# A sweep adds no size nearer to its largest than this factor, which is about half a doubling.
LEAST_STEP = 1.4


class Curve(NamedTuple):
    """The throughput of one job at each of its sizes."""

    title: str
    name: str
    unit: str
    rates: Dict[int, float]  # the median for a rank, by its rows in ascending order
    runs: List[Result]

    def large_rates(self) -> List[float]:
        return list(self.rates.values())[-LARGE_SIZES:]

    def large_rate(self) -> float:
        return statistics.median(self.large_rates())

    def holds_from(self, share: float) -> int:
        """The least size from which no larger one falls below the share; 0 if the largest does."""
        least = 0
        for rows in reversed(list(self.rates)):
            if self.rates[rows] < share * self.large_rate():
                break
            least = rows
        return least

    def share_in_words(self, share: float) -> str:
        rows = self.holds_from(share)
        if not rows:
            return f"under {share:.0%} at the largest size"

        words = f"{share:.0%} from {rows:,} rows a rank"
        if rows == min(self.rates):
            words += " (the smallest size)"
        return words

    def conclusion(self) -> str:
        """The rate at large sizes, and the sizes that come near it."""
        rate = f"{engineering(self.large_rate())} {self.unit} a rank at large sizes"
        shares = " and ".join(self.share_in_words(share) for share in SHARES)
        words = f"{rate}; it holds {shares}"

        spread = max(self.large_rates()) - min(self.large_rates())
        if spread > LEVEL_WITHIN * self.large_rate():
            words += "; the largest sizes have not levelled off"
        return f"{self.name}: {words}" if self.name else words


def sides_below(rows: float, first: int) -> List[int]:
    """Of cubes that about double in volume, and stop well short of these rows."""
    growth = max(rows / first**3, 1)  # in volume, from the first cube to these rows
    most_doublings = int(math.log2(growth))

    sides = []
    for doublings in range(most_doublings + 1):
        side = round(first * 2 ** (doublings / 3))
        is_well_short = LEAST_STEP * side**3 <= rows
        if is_well_short and side not in sides:  # small sides may round to the same
            sides.append(side)
    return sides


def family_of(run: Result) -> Tuple[str, str]:
    """The title and unit of the chart that a run belongs in."""
    return f"stencil {run.get('config.stencil')}, {run.method()}", run.throughput_unit()


def rates_per_rank(job: List[Result]) -> Dict[int, float]:
    """The median throughput per rank, by the rows per rank in ascending order."""
    ranks = job[0].get("config.ranks", 1)
    by_rows = grouped(job, lambda run: int(run.get("problem.rows", 0)))

    rates = {}
    for rows in sorted(by_rows):
        median = statistics.median(run.throughput() for run in by_rows[rows])
        rates[rows // ranks] = median / ranks
    return rates


def curves_of(results: Sequence[Result]) -> List[Curve]:
    """A curve for each job that ran at enough sizes, whichever layout each size took."""
    grids = [run for run in results if run.get("fom.value") and not run.matrix_file()]

    curves = []
    for (title, unit), family in grouped(grids, family_of).items():
        for name, job in by_setup(family, ["format", "size"]).items():
            rates = rates_per_rank(job)
            smallest, largest = min(rates), max(rates)
            if len(rates) >= LEAST_SIZES and smallest > 0 and largest >= LEAST_SPAN * smallest:
                curves.append(Curve(title, name, unit, rates, job))
    return curves
