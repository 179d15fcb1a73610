"""The time that a step waits for its halo and its reductions, as the probes predict it."""

from typing import Dict, List, NamedTuple

from ..results.result import Result, Runs
from .lines import Line, Point, continued, fitted, medians
from .workload import Workload, need

HALO = "Halo not hidden"
REDUCTIONS = "Reductions"
# -probe links lets at most so many ranks of a node send to another node at once.
MOST_SENDERS = 8
# CG's sums are a few numbers. A probe of more bytes than this does not show their cost.
LONGEST_SUM_BYTES = 64
FREE = Line(0, 0)


class Scales(NamedTuple):
    """The machine to be built, against the one measured."""

    bandwidth: float = 1
    latency: float = 1
    network: float = 1
    capacity: float = 1  # of a node's memory

    def changed(self) -> Dict[str, float]:
        return {name: factor for name, factor in self._asdict().items() if factor != 1}


AS_MEASURED = Scales()


def rounds_of(ranks: int) -> int:
    """Of recursive doubling, which MPICH and Open MPI use for short sums."""
    doublings = ranks.bit_length() - 1
    if ranks == 2**doublings:
        return doublings
    # The ranks beyond a power of two hand in their terms first, and get the sum last.
    return doublings + 2


def link_points(run: Result) -> List[Point]:
    """Seconds against the bytes that a node sends."""
    ranks = int(need(run, "config.ranks"))
    senders = ranks - ranks % 2  # within a node they go in pairs
    if run.nodes() > 1:
        senders = min(ranks // run.nodes(), MOST_SENDERS)

    rows = run.curves().get("links H H", {})
    return [(senders * size, 1e-6 * row["microseconds"]) for size, row in rows.items()]


def reduction_points(run: Result) -> List[Point]:
    """The seconds of a short sum against its rounds, if the run timed one."""
    rows = run.curves().get("allreduce H H", {})
    if not rows or min(rows) > LONGEST_SUM_BYTES:
        return []

    rounds = rounds_of(int(need(run, "config.ranks")))
    return [(rounds, 1e-6 * rows[min(rows)]["microseconds"])]


def lines_of(probes: Runs) -> Dict[str, Line]:
    """A line for each of the two probes that the runs have."""
    links = [point for run in probes for point in link_points(run)]
    sums = [point for run in probes for point in reduction_points(run)]

    lines = {}
    if any(size for size, _ in links):
        lines["links"] = fitted(medians(links))
    if any(rounds for rounds, _ in sums):
        # A reduction's later rounds go further, so those beyond the probes cost as the last did.
        lines["allreduce"] = continued(medians(sums))
    return lines


class Network:
    """From -probe links and -probe allreduce, within one node and between nodes."""

    def __init__(self, probes: Runs) -> None:
        self.within_node = lines_of([run for run in probes if run.nodes() <= 1])
        self.between_nodes = lines_of([run for run in probes if run.nodes() > 1])
        self.most_nodes = max((run.nodes() for run in probes), default=1)

    def lines_for(self, work: Workload) -> Dict[str, Line]:
        return self.between_nodes if work.nodes > 1 else self.within_node

    def lacking(self, work: Workload) -> List[str]:
        """The probes that the workload needs, and that were not run."""
        return [name for name in ("links", "allreduce") if name not in self.lines_for(work)]

    def halo_seconds(self, work: Workload, scales: Scales) -> float:
        """Messages within a node and between nodes travel at the same time."""
        seconds = 0.0
        if work.on_node_bytes:
            seconds = self.within_node.get("links", FREE).at(work.on_node_bytes)

        if work.off_node_bytes:
            link = self.between_nodes.get("links", FREE)
            on_the_wire = link.slope * work.off_node_bytes / scales.network
            seconds = max(seconds, link.start * scales.latency + on_the_wire)
        return seconds

    def reduction_seconds(self, work: Workload, scales: Scales) -> float:
        if work.ranks <= 1:
            return 0.0

        line = self.lines_for(work).get("allreduce", FREE)
        seconds = work.reductions * line.at(rounds_of(work.ranks))
        if work.nodes > 1:
            seconds *= scales.latency
        return seconds

    def terms(
        self, work: Workload, memory_seconds: float, scales: Scales = AS_MEASURED
    ) -> Dict[str, float]:
        """The seconds of a step's communication that its computation does not hide."""
        product = work.overlap_share * memory_seconds
        halo = self.halo_seconds(work, scales)
        sums = self.reduction_seconds(work, scales)
        if work.pipelined:  # its sum travels during the product and the halo
            sums -= max(product, halo)
        return {HALO: max(halo - product, 0), REDUCTIONS: max(sums, 0)}
