"""Problems that every device back end must get right."""

import itertools

import numpy as np
import oracle
import pytest
import scipy.io
import scipy.sparse as sp
from combinations import NORMS, SOLVERS, TIERS
from harness import assert_matches_stencil_row, reference_rows

SMALL_ROWS = [row for row in reference_rows("stencils") if int(row["n"]) <= 32]
LAYOUTS = ["csr", "offsets", "symmetric", "sell"]
QUICK = "-repeat 1 -roofline false"


def row_id(row):
    return f"{row['stencil']}-{row['n']}{row['options']}".replace(" ", "")


def stencil_row(n):
    return next(row for row in SMALL_ROWS if (row["stencil"], row["n"]) == ("27", str(n)))


def rows_and_tiers():
    """The smallest rows in both tiers, and a larger one of each stencil in one. The other rows only
    vary the tolerance, or the solver, which RECURRENCES has in every form and in both tiers."""
    tiers = itertools.cycle(reversed(TIERS))
    for row in SMALL_ROWS:
        if int(row["n"]) <= 16:
            own_tiers = TIERS
        elif row["options"] == "-ksp_type cg -pc_type jacobi":
            own_tiers = [next(tiers)]
        else:
            continue

        for tier in own_tiers:
            yield pytest.param(row, tier, id=f"{row_id(row)}-{tier}")


# Each has its own sums and updates, and a launch of one rank is cheap, so all are run.
RECURRENCES = list(itertools.product(SOLVERS, ["jacobi", "none"], NORMS))


def assert_recurrence_follows_scipy(launch, solver, preconditioner, norm):
    """On Q2, whose diagonal varies, so that the preconditioner and the norm both matter."""
    options = f"{solver} -pc_type {preconditioner} -ksp_norm_type {norm} -fixed_its 8 {QUICK}"
    solve = launch("-stencil q2 -nx 9 -ny 7 -nz 5", options).result["solve"]

    matrix, _ = oracle.laplacian("q2", 9, 7, 5)
    norms, error = oracle.conjugate_gradients(matrix, 8, preconditioner == "jacobi", norm)
    assert solve["residual_history"] == pytest.approx(norms, rel=0, abs=1e-9 * norms[0])
    assert solve["error_norm"] == pytest.approx(error, rel=1e-6)


def assert_matches(result, row):
    """At n = 2 rounding may leave no residual at all, which PETSc too would call CONVERGED_ATOL."""
    exact = result["solve"]["final_residual"] == 0
    assert_matches_stencil_row(result, {**row, "reason": "CONVERGED_ATOL"} if exact else row)


def counts(result):
    """What the event log counted in a solve."""
    kinds = ("count", "messages", "message_bytes", "reductions", "flops")
    assert result["events"]["MatMult"]["count"] > 0
    events = result["events"].items()
    return {name: [event[k] for k in kinds] for name, event in events if event["stage"] == "run"}


def band(rows, offsets, dice):
    return sp.diags([dice.random(rows - d) for d in offsets], offsets, shape=(rows, rows))


def scattered(rows, entries, dice):
    places = dice.integers(0, rows, (2, entries))
    return sp.coo_matrix((dice.random(entries), tuple(places)), shape=(rows, rows))


def dense_column(rows, column, dice):
    return sp.coo_matrix((dice.random(rows), (range(rows), [column] * rows)), shape=(rows, rows))


SHAPES = {
    "left_over": lambda dice: band(1001, [1, 32, 45], dice) + scattered(1001, 1500, dice),
    "long_rows": lambda dice: sum(dense_column(2500, c, dice) for c in (0, 700, 2499)),
    # The band is full enough for the dense column to be stored as diagonals.
    "crowded": lambda dice: band(1500, range(1, 30), dice) + dense_column(1500, 1499, dice),
    "diagonal": lambda dice: sp.coo_matrix((70, 70)),
    "wide": lambda dice: band(70000, [69000], dice),  # beyond SELL's 16-bit columns
}


def write_matrix(shape, folder):
    """A symmetric, diagonally dominant matrix with random values."""
    dice = np.random.default_rng(1)
    pattern = SHAPES[shape](dice)
    upper = sp.triu(pattern + pattern.T, 1)
    couplings = upper + upper.T
    diagonal = np.asarray(couplings.sum(axis=1)).ravel() + 1 + dice.random(upper.shape[0])
    path = folder / f"{shape}.mtx"
    scipy.io.mmwrite(path, sp.diags(diagonal) - couplings, symmetry="general", precision=17)
    return path


def write_one_way_matrix(folder):
    """On two ranks, the first only sends and the second only receives."""
    dice = np.random.default_rng(2)
    path = folder / "one_way.mtx"
    scipy.io.mmwrite(path, band(200, [0, 3, 50], dice).T, symmetry="general")
    return path
