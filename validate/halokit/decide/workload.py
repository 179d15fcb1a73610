"""What one step of a job asks of the memory and the network, as a run or a dry run counted it.

A step is an iteration of a solve, or one product.
"""

import math
from typing import NamedTuple

from .. import BadInput
from ..results.result import Result

BYTES_PER_VALUE = 8
# Starting and ending a solve move about so many vectors.
START_VECTORS = {"tuned": 10, "baseline": 8}
# The halo travels during the product. Where the vector operations have passes of their own, the
# product is about this share of a step's memory traffic.
PRODUCT_SHARE_OF_BASELINE = 0.7
PRODUCT_SHARE_OF_VARIANTS = 0.55
# A product reads each ghost, and reads and writes the y of about as many rows.
PASSES_OVER_HALO = 3


class Workload(NamedTuple):
    """Bytes are of one step, on the busiest node."""

    ranks: int
    nodes: int
    steps: int
    memory_bytes: float
    on_node_bytes: float
    off_node_bytes: float
    reductions: float  # per step
    overlap_share: float  # of a step's time on memory traffic, during which the halo can travel
    pipelined: bool


def need(run: Result, key: str) -> float:
    """A figure without which there can be no projection."""
    if run.get(key) is None:
        raise BadInput(f"{run.path} has no {key}")
    return float(run.get(key))


def is_pipelined(run: Result) -> bool:
    return bool(run.get("config.ksp_type") == "pipecg")


def is_classic(run: Result) -> bool:
    return not is_pipelined(run) and not run.get("config.ksp_cg_single_reduction")


def steps_of(run: Result) -> int:
    if run.get("config.matmult"):
        return 1
    return int(need(run, "config.fixed_its" if run.mode == "dry_run" else "solve.iterations"))


def start_bytes(run: Result) -> float:
    """What all ranks move to start and end a solve."""
    if run.get("config.matmult"):
        return 0
    return BYTES_PER_VALUE * START_VECTORS[run.get("config.tier")] * need(run, "problem.rows")


def sample_bytes(run: Result) -> float:
    return 1e9 * need(run, "rates.gb_per_s") * need(run, "seconds.median")


def bytes_per_rank(run: Result, steps: int, ranks: int) -> float:
    """The memory traffic of a step: of a plan's fullest rank, or of a run's average one."""
    if run.mode != "dry_run":
        return sample_bytes(run) / steps / ranks

    fullest_share = need(run, "plan.max_rank_nonzeros") / need(run, "problem.nonzeros")
    return (need(run, "plan.bytes_per_iteration") + start_bytes(run) / steps) * fullest_share


def least_matrix_bytes(plan: Result, run: Result) -> float:
    """The plan's matrix in the run's layout. Diagonals hold only values, but for their padding."""
    rows, nonzeros = need(plan, "problem.rows"), need(plan, "problem.nonzeros")
    layout = run.get("layout.name")
    if layout == "symmetric":
        return BYTES_PER_VALUE * (nonzeros + rows) / 2
    if layout == "offsets":
        return BYTES_PER_VALUE * nonzeros
    return need(run, "layout.bytes_per_nonzero") * nonzeros


def least_bytes_per_iteration(plan: Result, run: Result) -> float:
    """What the planned job must move on all its ranks, by a run of the same kernel: its own matrix,
    and for each row the vectors that the run moved."""
    steps = steps_of(run)
    matrix = need(run, "layout.bytes_per_nonzero") * need(run, "problem.nonzeros")
    halo = PASSES_OVER_HALO * need(run, "halo.message_bytes")
    if not run.get("config.matmult") and not is_classic(run):
        steps += 1  # the other variants start with a product

    vectors = (sample_bytes(run) - start_bytes(run)) / steps - matrix - halo
    growth = need(plan, "problem.rows") / need(run, "problem.rows")
    return least_matrix_bytes(plan, run) + growth * vectors


def reductions_per_step(run: Result, steps: int) -> float:
    if run.get("config.matmult"):
        return 0.0

    # Classic baseline CG sums two dot products and a norm. The natural norm is one of those two.
    per_iteration = 1
    if run.get("config.tier") == "baseline" and is_classic(run):
        per_iteration = 2 if run.get("config.ksp_norm_type") == "natural" else 3

    # The start of a solve counts as one more iteration.
    return per_iteration * (steps + 1) / steps


def overlap_share(run: Result) -> float:
    if run.get("config.overlap") == "off":
        return 0
    if run.get("config.matmult"):
        return 1
    if not is_classic(run):
        return PRODUCT_SHARE_OF_VARIANTS
    return PRODUCT_SHARE_OF_BASELINE if run.get("config.tier") == "baseline" else 1


def workload_of(run: Result) -> Workload:
    ranks = int(need(run, "config.ranks"))
    nodes = run.nodes()
    steps = steps_of(run)

    section = "plan" if run.mode == "dry_run" else "halo"
    halo_bytes = need(run, f"{section}.message_bytes")
    off_node_bytes = run.get(f"{section}.off_node_bytes", 0)

    return Workload(
        ranks=ranks,
        nodes=nodes,
        steps=steps,
        memory_bytes=bytes_per_rank(run, steps, ranks) * math.ceil(ranks / nodes),
        on_node_bytes=(halo_bytes - off_node_bytes) / nodes,
        off_node_bytes=run.get("plan.max_node_off_node_bytes", off_node_bytes / nodes),
        reductions=reductions_per_step(run, steps),
        overlap_share=overlap_share(run),
        pipelined=is_pipelined(run),
    )
