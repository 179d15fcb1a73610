"""The rules on the plan behind a projection: its input, and that it understates no work."""

from ..results.result import Result
from . import answers, costs
from .judgement import Judgement, Rules
from .rules import judge_choices, judge_input, judge_node_count

FACES_OF_A_CUBE = 6
# Of the least halo that equal shares of a grid could have. Shares are not quite equal.
LEAST_SHARE_OF_HALO = 0.8


def judge_traffic(judgement: Judgement) -> None:
    """The plan has its grid's size, and moves at least the bytes that hold that."""
    tier = judgement.need("config.tier")
    rows = judgement.need("problem.rows")
    nonzeros = judgement.need("problem.nonzeros")
    if (rows, nonzeros) != answers.size_of_grid(judgement):
        judgement.reject("the plan's size is not its grid's")

    step = costs.PRODUCT if judgement.result.get("config.matmult") else costs.ITERATION[tier]
    matrix_bytes = costs.least_bytes_per_nonzero(tier, judgement.need("plan.layout")) * nonzeros
    least_bytes = matrix_bytes + step.vector_bytes.low * rows
    judgement.require(
        judgement.need("plan.bytes_per_iteration") >= least_bytes,
        "the plan moves fewer bytes than its matrix and vectors hold",
    )
    judgement.require(
        judgement.need("plan.max_rank_nonzeros") * judgement.need("config.ranks") >= nonzeros,
        "the plan's fullest rank has less than an equal share of the matrix",
    )


def least_halo_bytes(judgement: Judgement, shares: int) -> float:
    """Of one of so many shares of the grid. None has less surface than a cube, and only the grid's
    own surface needs no halo."""
    nx, ny, nz = judgement.result.sides()
    outer_surface = 2 * (nx * ny + ny * nz + nz * nx)
    surface = FACES_OF_A_CUBE * (judgement.need("problem.rows") / shares) ** (2 / 3)
    return float(LEAST_SHARE_OF_HALO * costs.VALUE_BYTES * (surface - outer_surface / shares))


def judge_halo(judgement: Judgement) -> None:
    ranks = judgement.need("config.ranks")
    if ranks > 1:
        judgement.require(
            judgement.need("plan.message_bytes") >= ranks * least_halo_bytes(judgement, ranks),
            f"the plan's halo is smaller than any partition over {ranks} ranks gives",
        )

    nodes = judgement.result.nodes()
    if nodes > 1:
        judgement.require(
            judgement.need("plan.max_node_off_node_bytes") >= least_halo_bytes(judgement, nodes),
            f"the plan's halo is smaller than any partition over {nodes} nodes gives",
        )


def judge_planned_input(judgement: Judgement) -> None:
    """Holds a projection's plan to the input, as the run would be held."""
    named, work = judgement.rules.input, judgement.result.work()
    if not named:
        return

    if named.fixed["mode"] != work:
        judgement.reject(f"input {named.name} is no {work}")
        return

    as_a_dry_run = named._replace(fixed={**named.fixed, "mode": "dry_run"})
    judgement.rules = judgement.rules._replace(input=as_a_dry_run)
    judge_input(judgement)


def judge_plan(result: Result, rules: Rules) -> Judgement:
    judgement = Judgement(result, rules)
    judgement.apply(judge_choices)
    if not judgement.faults:
        judgement.apply(judge_planned_input, judge_node_count, judge_traffic, judge_halo)
    return judgement
