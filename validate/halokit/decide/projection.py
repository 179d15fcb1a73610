"""Fits a few terms to measured runs, and applies them to the job that a dry run planned.

An iteration is its memory traffic, a fixed cost, the part of the halo that the product does not
hide, and its reductions. docs/projecting.md has the method and its tests.
"""

import math
import statistics
from typing import Dict, List, NamedTuple, Optional, Tuple

from .. import BadInput
from ..base.console import counted, listed
from ..results.grouping import grouped
from ..results.result import Result, Runs
from ..stats.noise import mean, quantile
from .lines import DISTINCT_SIZES, Line, fitted, medians, through_origin
from .network import HALO, REDUCTIONS, Network, Scales, rounds_of
from .submission import warnings_in
from .workload import BYTES_PER_VALUE, START_VECTORS, Workload, need, workload_of

MEMORY = "Memory traffic"
FIXED = "Fixed cost"

# The interval is meant to hold the true FOM this often.
CONFIDENCE = 0.9
# Doubts, which add up to the interval. Each is a share of the term that it is about.
LEAST_MEMORY_DOUBT = 0.05
DOUBT_PER_DOUBLING_OF_SIZE = 0.03  # beyond the sizes that were measured
DOUBT_PER_DOUBLING_OF_BANDWIDTH = 0.05  # under --scale
DOUBT_OF_OTHER_KERNEL = 0.12
LEAST_NETWORK_DOUBT = 0.15
DOUBT_PER_DOUBLING_OF_NODES = 0.05  # beyond the nodes that were probed

# A run that spends more than this share waiting for the network does not show the memory's speed.
MOST_COMMUNICATION = 0.3
# A fixed cost above this share of a run beyond the cache is really the runs' noise.
MOST_FIXED_COST = 0.1
# halocg warns of a problem whose matrix and vectors take less than so many times the cache.
LEAST_CACHES = 2
SOLVER_VECTORS = 5
# A size that is advised has this many times the least bytes, for a grid's edges and for rounding.
SPARE_SIZE = 1.2
# Results do not record a device's memory. No node's devices have this many times its own.
MOST_DEVICE_MEMORY = 2
# A dry run's warnings that its job could not run.
CANNOT_RUN = ("this run does not fit", "this run needs more ranks")


class Projection(NamedTuple):
    """Its fields but `runs` are the keys of `projection` in the file that score reads."""

    fom: float
    low: float
    high: float
    unit: str
    terms: Dict[str, float]  # seconds per step
    explanations: Dict[str, str]
    gb_per_s_a_node: float
    assumptions: List[str]
    warnings: List[str]
    cache_bytes: float  # of a node
    runs: Runs  # the solves and probes that it rests on


class Filling(NamedTuple):
    """How a job fills a node."""

    backend: object
    ranks: int
    threads: int  # per rank


class MemoryFit(NamedTuple):
    """What the measured runs show of a node's memory."""

    runs: Runs
    sizes: List[float]  # each run's bytes per step on a node
    line: Line  # seconds per step, against those bytes
    doubt: float


def kernel_of(run: Result) -> Tuple[object, ...]:
    names = ("tier", "stencil", "matmult", "ksp_type", "ksp_cg_single_reduction")
    return tuple(run.get("config." + name) for name in names)


def filling_of(run: Result) -> Filling:
    ranks = math.ceil(need(run, "config.ranks") / run.nodes())
    return Filling(run.get("config.backend"), ranks, int(run.get("config.threads", 1)))


def recorded_cache(runs: Runs) -> Optional[float]:
    """The bytes of a node's cache."""
    recorded = [run for run in runs if run.get("roofline.cache_bytes")]
    return max((run.get("roofline.cache_bytes") / run.nodes() for run in recorded), default=None)


def working_set(run: Result) -> float:
    """A node's bytes, as halocg counts them to warn. A plan is taken to store only its values."""
    least_per_nonzero: float = BYTES_PER_VALUE
    if "symmetric" in run.get("plan.layout", ""):
        least_per_nonzero /= 2

    matrix = run.get("layout.bytes_per_nonzero", least_per_nonzero) * need(run, "problem.nonzeros")
    vectors = SOLVER_VECTORS * BYTES_PER_VALUE * need(run, "problem.rows")
    return float((matrix + vectors) / run.nodes())


def exceeds_cache(run: Result, cache: float) -> bool:
    return working_set(run) >= LEAST_CACHES * cache


def side_beyond_cache(plan: Result, nodes: int, cache: float) -> int:
    """The -n from which the plan's kind of job, on so many nodes, no longer fits in cache."""
    bytes_per_row = working_set(plan) * plan.nodes() / need(plan, "problem.rows")
    rows = SPARE_SIZE * LEAST_CACHES * cache * nodes / bytes_per_row
    return math.ceil(math.pow(rows, 1 / 3))


def require_beyond_cache(plan: Result, cache: float) -> None:
    if exceeds_cache(plan, cache):
        return

    remedy = f"plan -n {side_beyond_cache(plan, plan.nodes(), cache)} or more"
    most_nodes = int(working_set(plan) * plan.nodes() / (LEAST_CACHES * cache))
    if most_nodes:
        remedy += f", or at most {counted(most_nodes, 'node')}"
    raise BadInput(
        f"a node's share fits largely in its {cache / 1e6:.3g} MB of cache, "
        f"where bytes do not predict time; {remedy}"
    )


def require_room(plan: Result, runs: Runs, scales: Scales) -> None:
    """The planned job fits in nodes with the measured ones' memory."""
    memory = scales.capacity * max(need(run, "machine.node_memory_bytes") for run in runs)
    host_bytes = need(plan, "plan.max_rank_bytes")
    device_bytes = plan.get("plan.max_rank_device_bytes", 0)

    needs = (("memory", host_bytes, 1), ("device memory", device_bytes, MOST_DEVICE_MEMORY))
    for kind, rank_bytes, allowance in needs:
        needed = rank_bytes * filling_of(plan).ranks
        if needed > allowance * memory:
            nodes = math.ceil(plan.nodes() * needed / (allowance * memory))
            raise BadInput(
                f"the plan needs {needed / 1e9:,.1f} GB of {kind} on a node that has "
                f"{memory / 1e9:,.1f} GB; plan {nodes} nodes or more, or give --scale capacity=F"
            )

    for warning in plan.get("warnings", []):
        if any(words in warning for words in CANNOT_RUN):
            raise BadInput(f"{plan.path} plans a job that cannot run: {warning}")


def obstacle_in_plan(plan: Result) -> Optional[str]:
    if plan.mode != "dry_run":
        return "is no dry run; make one with -dry_run -ranks P -ranks_per_node K -json FILE"
    if not plan.get("plan.exact"):
        return "is for a matrix file, whose layout and halo only a real run finds"
    if plan.get("config.per_node"):
        return "is for -per_node, whose copies need no projection"
    if not plan.get("config.fixed_its") and not plan.get("config.matmult"):
        return "needs -fixed_its or -matmult, since a plan does not know the iterations"
    if not plan.get("config.ranks_per_node"):
        return "needs -ranks_per_node"
    if plan.get("config.tier") not in START_VECTORS:
        return "is of an unknown tier"
    if not all(map(plan.get, ("problem.rows", "problem.nonzeros", "plan.max_rank_nonzeros"))):
        return "is for a matrix without entries"
    return None


def obstacle_in_run(run: Result, plan: Result, network: Network, cache: float) -> str:
    """Why a run does not show the memory's speed on a node that is filled as the plan's are."""
    work = workload_of(run)
    step = need(run, "seconds.median") / work.steps

    own, planned = filling_of(run), filling_of(plan)
    if own.backend != planned.backend or own.ranks != planned.ranks:
        ranks = counted(planned.ranks, "rank")
        return f"not on {planned.backend} with {ranks} a node, as the plan is"
    if not exceeds_cache(run, cache):
        side = side_beyond_cache(plan, 1, cache)
        return f"largely in cache, where one node would need -n {side} or more"

    waiting = sum(network.terms(work, (1 - MOST_COMMUNICATION) * step).values())
    if waiting > MOST_COMMUNICATION * step:
        return "bound by the network"
    return ""


def most_like(plan: Result, runs: Runs) -> Runs:
    """Those with the plan's kernel; failing that, with its tier; failing that, all."""
    same_kernel = [run for run in runs if kernel_of(run) == kernel_of(plan)]
    same_tier = [run for run in runs if run.get("config.tier") == plan.get("config.tier")]
    return same_kernel or same_tier or runs


def usable_runs(runs: Runs, plan: Result, network: Network, cache: float) -> Tuple[Runs, List[str]]:
    """The runs that show the memory's speed, and notes on the others."""
    by_obstacle = grouped(runs, lambda run: obstacle_in_run(run, plan, network, cache))
    usable = by_obstacle.pop("", [])
    left_out = [f"{counted(len(same), 'run')} {why}" for why, same in by_obstacle.items()]
    if not usable:
        reasons = "; ".join(left_out) or "none is given"
        raise BadInput(f"no run shows the memory's speed: {reasons}")

    # Those with the plan's threads are meant, if there are any.
    usable = [run for run in usable if filling_of(run) == filling_of(plan)] or usable
    usable = most_like(plan, usable)

    machines = {
        (run.get("machine.processor"), run.get("machine.device"), filling_of(run)) for run in usable
    }
    if len(machines) > 1:
        raise BadInput("the runs differ in processor, device or threads; give those of one machine")
    return usable, [f"left out {words}" for words in left_out]


def fit_memory(runs: Runs, network: Network) -> MemoryFit:
    """Fits a line to the runs' steps, less the time that they waited for the network."""
    points = []
    for run in runs:
        work = workload_of(run)
        step = need(run, "seconds.median") / work.steps
        reductions = network.terms(work, step)[REDUCTIONS]
        waiting = sum(network.terms(work, step - reductions).values())
        # The bytes come from a rate and a time. Rounded, they are the same for repeats of a job.
        points.append((float(f"{work.memory_bytes:.6e}"), step - waiting))

    line = fitted(medians(points))
    if line.start > MOST_FIXED_COST * min(seconds for _, seconds in points):
        line = through_origin(points)

    # Each of the line's two figures adds the variance of a mean, and takes a degree of freedom.
    squared_errors = [math.log(seconds / line.at(size)) ** 2 for size, seconds in points]
    standard_error = math.sqrt(mean(squared_errors) / len(points) * 2)
    noise = quantile(CONFIDENCE, max(len(points) - 2, 2)) * standard_error

    sizes = [size for size, _ in points]
    return MemoryFit(runs, sizes, line, doubt=math.hypot(LEAST_MEMORY_DOUBT, noise))


class Model:
    """A step of the planned job, on the measured machine as the scales change it."""

    def __init__(self, plan: Result, fit: MemoryFit, network: Network, scales: Scales) -> None:
        self.plan = plan
        self.fit = fit
        self.network = network
        self.scales = scales

        self.work = workload_of(plan)
        self.memory_seconds = fit.line.slope * self.work.memory_bytes / scales.bandwidth
        self.gb_per_s = 1e-9 * scales.bandwidth / fit.line.slope
        self.other_kernel = any(kernel_of(run) != kernel_of(plan) for run in fit.runs)

    def terms(self) -> Dict[str, float]:
        waiting = self.network.terms(self.work, self.memory_seconds, self.scales)
        return {MEMORY: self.memory_seconds, FIXED: self.fit.line.start, **waiting}

    def memory_doubt(self) -> float:
        doublings_above = math.log2(self.work.memory_bytes / max(self.fit.sizes))
        doublings_below = math.log2(min(self.fit.sizes) / self.work.memory_bytes)

        doubt = self.fit.doubt
        doubt += DOUBT_PER_DOUBLING_OF_SIZE * max(doublings_above, doublings_below, 0)
        doubt += DOUBT_PER_DOUBLING_OF_BANDWIDTH * abs(math.log2(self.scales.bandwidth))
        if self.other_kernel:
            doubt += DOUBT_OF_OTHER_KERNEL
        return doubt

    def network_doubt(self) -> float:
        doublings = max(math.log2(self.work.nodes / self.network.most_nodes), 0)
        return LEAST_NETWORK_DOUBT + DOUBT_PER_DOUBLING_OF_NODES * doublings

    def step_seconds(self, memory_slowing: float, network_slowing: float) -> float:
        """With the memory and the network taking so many times as long as expected."""
        slowed = Scales(
            latency=self.scales.latency * network_slowing,
            network=self.scales.network / network_slowing,
        )
        terms = self.network.terms(self.work, self.memory_seconds * memory_slowing, slowed)
        waiting = sum(terms.values())
        if self.work.nodes == 1:  # the scales apply only between nodes
            waiting *= network_slowing
        return (self.memory_seconds + self.fit.line.start) * memory_slowing + waiting

    def fom(self, memory_error: float = 0, network_error: float = 0) -> float:
        """The errors are logarithms, and positive ones slow the machine."""
        seconds = self.step_seconds(math.exp(memory_error), math.exp(network_error))
        if self.plan.get("config.matmult"):
            return 2e-9 * need(self.plan, "problem.nonzeros") / seconds
        return need(self.plan, "problem.rows") / self.work.steps / seconds

    def stated_gb_per_s(self) -> float:
        """The bandwidth of a node on which the claim rests: its solves', or its roofline's."""
        ceilings = [run.get("roofline.ceiling_gb_per_s", 0) / run.nodes() for run in self.fit.runs]
        return float(max(self.gb_per_s, statistics.median(ceilings) * self.scales.bandwidth))

    def explanations(self) -> Dict[str, str]:
        work, runs = self.work, counted(len(self.fit.runs), "run")
        traffic = f"{work.memory_bytes / 1e6:.4g} MB a node at {self.gb_per_s:.4g} GB/s"
        leaving = f"{work.off_node_bytes / 1e3:.4g} kB leave the busiest node"
        sums = f"{work.reductions:.2g} a step, each of {counted(rounds_of(work.ranks), 'round')}"
        return {
            MEMORY: f"{traffic}, from {runs}",
            FIXED: "what remains of the runs' time at no size",
            HALO: f"{leaving}, and {work.on_node_bytes / 1e3:.4g} kB stay",
            REDUCTIONS: sums if work.ranks > 1 and work.reductions else "none cross between ranks",
        }

    def assumptions(self) -> List[str]:
        notes = []
        if self.other_kernel:
            notes.append(
                "no run has the plan's tier, stencil and solver; bytes are taken to move alike"
            )
        if max(self.fit.sizes) < DISTINCT_SIZES * min(self.fit.sizes):
            notes.append("the runs are of one size, so they show no fixed cost")

        lacking = ",".join(self.network.lacking(self.work))
        if lacking and self.work.ranks > 1:
            notes.append(f"without -probe {lacking}, the node's own messages are taken to be free")
        if self.work.nodes > self.network.most_nodes:
            notes.append(
                "links do not contend, and reductions keep their cost a round, "
                f"beyond the {self.network.most_nodes} nodes probed"
            )

        threads = filling_of(self.fit.runs[0]).threads
        if threads != filling_of(self.plan).threads:
            advice = f"give the plan -threads {threads}"
            notes.append(f"ranks have the runs' {counted(threads, 'thread')}; {advice}")
        if self.plan.get("config.backend") != "cpu":
            notes.append("device buffers travel as the probes' host buffers do")
            device_gb = self.plan.get("plan.max_rank_device_bytes", 0) / 1e9
            notes.append(f"each rank has {device_gb:.3g} GB of device memory")

        changed = [f"{name} by {factor:g}" for name, factor in self.scales.changed().items()]
        if changed:
            notes.append(f"scaled: {listed(changed)}")
        if self.work.nodes > 1:
            notes.append("no node is slow or disturbed")
        return notes


def require_probes(network: Network, work: Workload) -> None:
    lacking = network.lacking(work)
    if lacking and work.nodes > 1:
        raise BadInput(
            f"{work.nodes} nodes cannot be projected without -probe {','.join(lacking)} "
            "on several nodes, at the default sizes"
        )


def suspects_of(runs: Runs) -> List[str]:
    return [f"{run.path} has a suspect: {line}" for run in runs for line in run.suspect_lines()]


def project(measured: Runs, plan: Result, scales: Scales, cache: Optional[float]) -> Projection:
    """`cache` is a node's, in bytes; by default, what the runs recorded."""
    obstacle = obstacle_in_plan(plan)
    if obstacle:
        raise BadInput(f"{plan.path} {obstacle}")

    work = workload_of(plan)
    probes = [run for run in measured if run.mode == "probe"]
    network = Network(probes)
    timed = [run for run in measured if run.mode in ("solve", "matmult")]
    timed = [run for run in timed if not run.get("per_node")]

    if cache is None:
        cache = recorded_cache(timed) if timed else 0
    if cache is None:
        raise BadInput("no run recorded its cache; measure with -roofline, or give --cache MB")
    require_beyond_cache(plan, cache)

    usable, left_out = usable_runs(timed, plan, network, cache)
    require_room(plan, usable, scales)
    require_probes(network, work)
    model = Model(plan, fit_memory(usable, network), network, scales)

    memory_doubt, network_doubt = model.memory_doubt(), model.network_doubt()
    return Projection(
        fom=model.fom(),
        low=model.fom(memory_doubt, network_doubt),
        high=model.fom(-memory_doubt, -network_doubt),
        unit="Gflops/sec" if plan.get("config.matmult") else "DoFs/sec",
        terms=model.terms(),
        explanations=model.explanations(),
        gb_per_s_a_node=model.stated_gb_per_s(),
        assumptions=left_out + model.assumptions(),
        warnings=warnings_in([*usable, *probes]) + suspects_of([*usable, *probes]),
        cache_bytes=cache,
        runs=[*usable, *probes],
    )
