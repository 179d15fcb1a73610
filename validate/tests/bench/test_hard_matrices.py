"""A right solve passes, however hard its matrix, and a solve that did nothing has no FOM."""

import numpy as np
import pytest
import scipy.sparse as sp
from combinations import SOLVERS
from harness import ROOT, build, execute, run, shared_matrix
from matrices import HARD_KINDS, hard_to_solve, market_text, petsc_bytes, save

QUICK = "-repeat 1 -roofline false"


def line(scale=1.0, first=2.0):
    matrix = sp.diags([-1.0, 2, -1], [-1, 0, 1], shape=(50, 50)).toarray()
    matrix[0, 0] = first
    return scale * matrix


def arrow(rows):
    matrix = sp.lil_matrix(sp.diags(1 + np.arange(rows) % 7 / 10))
    matrix[0, :] = matrix[:, 0] = -0.1
    matrix[0, 0] = rows
    return matrix


def solve(matrix, folder, *options, **launch):
    return run("-f", save(folder, petsc_bytes(matrix)), QUICK, *options, **launch)


@pytest.mark.parametrize("seed", range(15))
def test_random_hard_matrices(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix = hard_to_solve(HARD_KINDS[seed % len(HARD_KINDS)], rng)
    b, diagonal, passed = matrix @ np.ones(matrix.shape[0]), matrix.diagonal(), 0
    for solver in SOLVERS:
        pc, rtol = rng.choice(["jacobi", "jacobi", "none"]), rng.choice([1e-5, 1e-9])
        norm = rng.choice(["preconditioned", "unpreconditioned", "natural"])
        length = rng.choice(["", "", f"-fixed_its {rng.choice([5, 60, 600])}"])
        options = f"{solver} -pc_type {pc} -ksp_norm_type {norm} -ksp_rtol {rtol} {length}"
        rtol = 1e-5 if length else rtol
        ranks = 1 + seed % 3 if solver == "-tier tuned -ksp_type cg" else 1
        done = solve(matrix, tmp_path, options, ranks=ranks, status=None)
        found, z = done.result["solve"], b / diagonal if pc == "jacobi" else b
        first = np.sqrt({"preconditioned": z @ z, "unpreconditioned": b @ b}.get(norm, b @ z))
        assert found["residual_history"][0] == pytest.approx(first, rel=1e-3, abs=0)
        assert ("FOM:" in done.out) == (done.status == 0) == done.result["valid"]
        if done.status:
            assert found["true_residual"] > rtol * first, (options, done.err)
            continue
        passed += 1
        assert found["iterations"] > 0
        assert found["error_norm"] != np.sqrt(len(b))
        if not length and found["true_residual"] > 2.01 * rtol * first:
            assert "rounding leaves the true one" in done.out
    assert passed >= 3


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (line(1e-150), "-pc_type none"),
        (line(), "-ksp_atol 1e5 -tier baseline"),
        (line(), "-ksp_atol 1e5 -ksp_type pipecg"),
        (np.array([[1e-170]]), "-pc_type none -fixed_its 100"),
    ],
)
def test_no_work_earns_no_fom(matrix, options, tmp_path):
    done = solve(matrix, tmp_path, options, status=1)
    assert "did no work" in done.err
    assert done.result["fom"]["value"] is None


def test_an_error_that_has_not_fallen_is_pointed_out(tmp_path):
    done = solve(line(first=1e30), tmp_path, "-ksp_norm_type unpreconditioned")
    assert done.result["solve"]["iterations"] == 1
    assert "error has not fallen" in done.out
    assert "error has not fallen" not in solve(line(first=1e30), tmp_path).out


def test_drift_far_inside_the_tolerance_passes(tmp_path):
    assert solve(arrow(100000), tmp_path).result["solve"]["error_norm"] < 1e-8
    assert solve(line(), tmp_path, "-ksp_type pipecg").result["solve"]["error_norm"] < 1e-10


def test_a_diagonal_too_small_to_invert_is_checked(tmp_path):
    assert solve(line(1e-309), tmp_path).result["solve"]["error_norm"] < 1e-9


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
@pytest.mark.parametrize("matrix", ["q2", "494_bus.mtx"])
@pytest.mark.slow
def test_a_stalled_recurrence_runs_every_iteration(matrix, tier, tmp_path):
    thin = "-stencil q2 -nx 301 -ny 5 -nz 5"
    problem = [thin] if matrix == "q2" else ["-f", shared_matrix(matrix)]
    options = f"-tier {tier} -ksp_type pipecg -fixed_its 1000 -roofline false -json"
    done = run(*problem, options, tmp_path / "r.json", result=False)
    assert done.line("KSP iters") == "1000"
    checked = execute([ROOT / "validate/check", tmp_path / "r.json"])
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("solver", SOLVERS[3:])
def test_a_fixed_length_does_not_excuse_an_indefinite_matrix(solver, tmp_path):
    assert "indefinite" in solve(line(first=0.5), tmp_path, solver, "-fixed_its 99", status=1).err


@pytest.mark.parametrize("kind", ["halo", "reduction"])
@pytest.mark.parametrize("solver", SOLVERS[3::2])
def test_a_fault_is_not_taken_for_a_files_rounding(solver, kind, tmp_path):
    env = {"LD_PRELOAD": build(target="shims/corrupt.so"), "CORRUPT": kind, "CORRUPT_AT": 6}
    solve(line(first=3), tmp_path, solver, ranks=2, env=env, status=1)


def test_an_unmirrored_stored_zero_is_symmetric(tmp_path):
    matrix = sp.coo_matrix(([2.0, 2, 2, 0], ([0, 1, 2, 0], [0, 1, 2, 2])))
    done = run("-f", save(tmp_path, market_text(matrix)), QUICK, "-format symmetric")
    assert (done.result["problem"]["nonzeros"], done.result["solve"]["error_norm"]) == (4, 0)
