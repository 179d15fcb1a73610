"""A solve is the same to the bit whenever its halos arrive, though the sweep uses early ones."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from harness import build, run
from matrices import laplacian_of, petsc_bytes, save

QUICK = "-repeat 2 -roofline false"


def delayed(seed):
    return {"LD_PRELOAD": build(target="shims/random_arrival.so"), "ARRIVAL_SEED": str(seed)}


def solve_with_delays(*options, ranks):
    """Two samples with other delays each, and a run with none, which must all agree."""
    done = run(*options, QUICK, ranks=ranks, env=delayed(ranks))
    early, late = np.array(re.findall(r"arrivals: (\d+) early, (\d+) late", done.err), int).sum(0)
    assert early > 0 and late > 0

    assert done.result["solve"]["repeatable"]
    assert done.result["solve"] == run(*options, QUICK, ranks=ranks).result["solve"]
    return done.result


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ("-n 40", 4),
        ("-n 40 -threads 2 -ksp_type pipecg", 3),
        ("-stencil 7 -n 56 -pc_type none -ksp_cg_single_reduction", 4),
        ("-stencil q2 -n 29 -format sell", 4),
    ],
)
def test_a_stencil_repeats(options, ranks):
    solve_with_delays(options, "-partition box -fixed_its 12", ranks=ranks)


def stiff_boxes(ranks, rng):
    """A 7-point box for each rank, joined across their strided faces. Some of those joins are ties
    of 1e10, and some rows are held by penalties."""
    side = 28
    line = sp.eye(side, k=1)
    box = sp.kronsum(sp.kronsum(line, line), line)
    last_to_first = sp.kron(sp.eye(side * side), sp.eye(side, k=1 - side))

    joins = sp.kron(sp.eye(ranks, k=1), last_to_first, format="csr")
    joins.eliminate_zeros()
    joins.data[rng.choice(joins.nnz, 3, replace=False)] = 1e10

    held = np.ones(ranks * side**3)
    held[rng.choice(held.size, 20, replace=False)] = 1e16
    matrix = sp.csr_matrix(laplacian_of(sp.kron(sp.eye(ranks), box) + joins) + sp.diags(held))
    matrix.eliminate_zeros()
    return matrix


@pytest.mark.parametrize(("ranks", "norm"), [(2, "preconditioned"), (3, "natural")])
def test_stiff_ties_between_ranks_cost_no_more_iterations(ranks, norm, tmp_path):
    path = save(tmp_path, petsc_bytes(stiff_boxes(ranks, np.random.default_rng(ranks))))
    options = f"-f {path} -ksp_norm_type {norm} -ksp_rtol 1e-13"

    tuned = solve_with_delays(options, ranks=ranks)
    baseline = run(options, "-tier baseline -repeat 1 -roofline false", ranks=ranks).result
    assert tuned["layout"]["name"] == "symmetric"
    assert 5 < tuned["solve"]["iterations"] <= 1.3 * baseline["solve"]["iterations"] + 2


def test_the_log_counts_the_same_work_whenever_halos_arrive():
    def work(env):
        options = "-n 40 -partition box -fixed_its 12 -log_view"
        events = run(options, QUICK, ranks=2, env=env).result["events"]
        assert 0 < events["MatMultOffDiag"]["seconds"] < events["MatMult"]["seconds"]
        return {name: (event["count"], event["flops"]) for name, event in events.items()}

    assert work(delayed(1)) == work(None)
