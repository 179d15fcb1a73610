"""A fault injected through MPI's profiling interface must turn the verdict."""

import pytest
from combinations import SOLVERS
from harness import build, run


def corrupted(options, kind, at=0, status=1):
    shim = build(target="shims/corrupt.so")
    env = {"LD_PRELOAD": shim, "CORRUPT": kind, "CORRUPT_AT": at, "CORRUPT_VALUE": -1}
    done = run("-stencil 7 -n 48", options, ranks=2, env=env, status=status)
    assert done.result["valid"] == (status == 0)
    assert ("FOM:" in done.out) == (status == 0)
    return done.line("Validation")


def test_the_shim_alone_changes_nothing():
    assert corrupted("", "nothing", status=0) == "PASSED"


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_halo_value_in_a_timed_solve(solver):
    assert corrupted(f"{solver} -fixed_its 40", "halo", at=115).startswith("FAILED")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("at", [1, 8, 9])
def test_one_reduction(solver, at):
    assert corrupted(f"{solver} -repeat 1", "reduction", at).startswith("FAILED")


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
def test_all_reductions_scaled_alike(tier):
    assert "first residual norm" in corrupted(f"-tier {tier} -repeat 1", "reductions")


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
@pytest.mark.parametrize("work", ["-repeat 1", "-matmult -its 2"])
def test_a_coefficient(tier, work):
    assert corrupted(f"-tier {tier} {work}", "coefficient", at=3).startswith("FAILED")


@pytest.mark.parametrize(("kind", "at"), [("halo", 1), ("stale_halo", 22), ("stale_halo", 24)])
def test_a_products_halo(kind, at):
    """One product is checked and 20 warm up; the stale halos fill one timed sample each."""
    assert "product is wrong" in corrupted("-matmult -its 2", kind, at)


def test_a_product_that_holds_nan_is_wrong():
    """NaN is greater than no tolerance, so a plain comparison would pass it."""
    assert "product is wrong" in corrupted("-matmult -its 2", "nan_halo", at=1)


@pytest.mark.parametrize("at", [12, 33])
def test_the_first_and_the_last_solve_are_checked_against_their_x(at):
    """One product is checked first. Each of the three solves then makes ten."""
    assert "solution shows" in corrupted("-fixed_its 10 -repeat 2 -roofline false", "halo", at)


def test_a_rank_that_stops_alone_ends_the_job():
    env = {"LD_PRELOAD": build(target="shims/corrupt.so"), "CORRUPT": "one_rank", "CORRUPT_AT": 6}
    done = run("-n 16", ranks=2, env=env, status=1, timeout=60)
    assert "validation FAILED: rank 1" in done.err
    assert "FOM" not in done.out
