"""Solves and products against SciPy, over seeded random settings, and the solver's edge cases."""

import random
import re

import numpy as np
import oracle
import pytest
from combinations import NORMS, TIERS, VARIANTS, every_pair
from device_cases import RECURRENCES, assert_recurrence_follows_scipy
from harness import build, on_one_core, other_build, run, sanitized, seeds

FORMATS = ["auto", "csr", "offsets", "symmetric", "sell", "tiles"]
SETTINGS = every_pair(
    ["-tier baseline", *(f"-format {name}" for name in FORMATS)],
    VARIANTS,
    ["27", "7", "q2"],
    ["rows", "box"],
    ["-threads 1", "-threads 2", "-threads 5"],
    ["-overlap scatter_first", "-overlap mult_first", "-overlap off"],
)


@pytest.mark.parametrize("seed", seeds(len(SETTINGS), 12))
def test_pairs_of_settings_on_random_grids_match_scipy(seed):
    layout, variant, stencil, partition, threads, overlap = SETTINGS[seed]
    ranks = 2 + seed % 8
    choose = random.Random(seed).choice
    lengths = [3, 5, 9, 13, 35] if stencil == "q2" else [2, 3, 7, 12, 33]
    sides = [choose(lengths), choose(lengths), choose([5, 7, 21])]
    preconditioner = choose(["jacobi", "jacobi", "none"])
    norm = choose(NORMS)

    problem = "-stencil {} -nx {} -ny {} -nz {} -partition {}".format(stencil, *sides, partition)
    solver = f"{variant} -pc_type {preconditioner} -ksp_norm_type {norm} -ksp_rtol 1e-7"
    options = [problem, solver, layout, threads, overlap, "-repeat 1"]
    result = run(*options, ranks=ranks, program=sanitized()).result

    matrix, pattern = oracle.laplacian(stencil, *sides)
    history = result["solve"]["residual_history"]
    iterations = len(history) - 1
    norms, error = oracle.conjugate_gradients(matrix, iterations, preconditioner == "jacobi", norm)
    assert result["problem"] == {"rows": matrix.shape[0], "nonzeros": pattern.count_nonzero()}
    assert history[:11] == pytest.approx(norms[:11], rel=0, abs=1e-9 * norms[0])
    assert history[-1] <= 1e-7 * norms[0] < history[-2]
    assert result["solve"]["error_norm"] == pytest.approx(error, rel=0.5, abs=1e-7)

    halo = (result["halo"]["messages"], result["halo"]["message_bytes"])
    if partition == "rows":
        assert halo == oracle.row_partition_halo(pattern, ranks)
    plan = run(problem, f"-dry_run -ranks {ranks}").result["plan"]
    assert halo == (plan["messages"], plan["message_bytes"])


@pytest.mark.parametrize(("solver", "preconditioner", "norm"), RECURRENCES)
def test_every_recurrence(solver, preconditioner, norm):
    assert_recurrence_follows_scipy(run, solver, preconditioner, norm)


@pytest.mark.parametrize(
    ("size", "tier", "partition"), every_pair([(2, 9), (3, 7)], TIERS, ["rows", "box"])
)
@on_one_core
def test_ranks_with_few_rows_or_none(size, tier, partition):
    n, ranks = size
    done = run(f"-n {n} -tier {tier} -partition {partition} -matmult -its 2", ranks=ranks)
    assert done.result["product_error"] < 1e-15


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("problem", "iterations"), [("-n 2", 50), ("-n 20", 900), ("-stencil q2 -n 21", 600)]
)
def test_fixed_iterations_outlast_the_residual(problem, iterations, variant, tier):
    result = run(
        problem, variant, f"-tier {tier} -fixed_its {iterations} -repeat 1 -log_view"
    ).result
    solve = result["solve"]
    assert (solve["iterations"], solve["reason"]) == (iterations, "CONVERGED_ITS")
    assert np.isfinite(np.array(solve["residual_history"], dtype=float)).all()
    assert solve["error_norm"] < 1e-7
    assert result["events"]["MatMult"]["count"] >= iterations


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_unconverged_solve_has_no_fom(variant, tier):
    done = run(
        f"-n 16 -tier {tier} -ksp_max_it 5 -ksp_converged_reason", variant, ranks=2, status=1
    )
    assert "Linear solve did not converge due to DIVERGED_ITS iterations 5\n" in done.out
    assert "FOM" not in done.out
    assert done.line("Validation").startswith("FAILED")
    assert (done.result["valid"], done.result["fom"]["value"]) == (False, None)
    expected = oracle.conjugate_gradients(oracle.laplacian("27", 16, 16, 16)[0], 5)[1]
    assert done.result["solve"]["error_norm"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "reason", "iterations"),
    [
        ("-n 16 -ksp_atol 0.3", "CONVERGED_ATOL", 10),
        ("-n 16 -ksp_max_it 18", "CONVERGED_RTOL", 18),
    ],
)
@pytest.mark.parametrize("tier", TIERS)
def test_stopping_reasons(options, reason, iterations, tier):
    solve = run(options, f"-tier {tier}").result["solve"]
    assert (solve["reason"], solve["iterations"]) == (reason, iterations)


def test_a_drifted_recurrence_fails():
    """Classic CG reaches this tolerance. The pipelined recurrence only says that it has."""
    options = "-stencil q2 -n 41 -ksp_rtol 1e-13 -repeat 1"
    run(options)
    done = run(options, "-ksp_type pipecg -tier baseline", status=1)
    assert "drifted" in done.line("Validation")


@pytest.mark.parametrize("layout", ["csr", "offsets", "symmetric", "sell", "tiles"])
def test_runs_repeat_bit_for_bit(layout):
    options = f"-n 40 -threads 3 -format {layout} -repeat 1 -roofline false"
    first = run(options, ranks=2).result
    second = run(options, ranks=2).result
    assert first["solve"] == second["solve"]
    assert first["solve"]["repeatable"]


@pytest.mark.parametrize(
    ("stencil", "n"), [("27", 32), ("27", 43), ("7", 33), ("q2", 31), ("q2", 47)]
)
def test_auto_finds_half_storage(stencil, n):
    """Every coefficient of the upper triangle is stored, and little else."""
    result = run(f"-stencil {stencil} -n {n} -matmult -its 1").result
    assert result["config"]["format"] == result["layout"]["name"] == "symmetric"
    rows, nonzeros = result["problem"]["rows"], result["problem"]["nonzeros"]
    upper_triangle = 8 * (nonzeros + rows) / 2
    padding = result["layout"]["bytes_per_nonzero"] * nonzeros / upper_triangle - 1
    assert 0 < padding < (0.15 if stencil == "q2" else 0.05)


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [("-n 128 -tier baseline", 12, 16), ("-n 128", 4, 8), ("-stencil q2 -n 95", 4, 10)],
)
@pytest.mark.slow
def test_peak_memory(options, least, most):
    result = run(options, "-fixed_its 1 -repeat 1 -roofline false", ranks=2).result
    assert least < result["memory"]["total_peak_bytes"] / result["problem"]["nonzeros"] <= most


def test_mpich():
    program = other_build()
    for variant in VARIANTS:
        done = run("-n 16", variant, ranks=2, program=program, env={"MPIEXEC": "mpiexec.mpich"})
        assert "MPICH" in done.result["machine"]["mpi"]
        assert (done.result["config"]["ranks"], done.result["solve"]["iterations"]) == (2, 18)


@pytest.mark.parametrize(
    ("options", "halo", "reduction"),
    [
        ("-fixed_its 3", True, False),
        ("-fixed_its 3 -tier baseline -threads 2", True, False),
        ("-matmult -its 2 -format sell", True, False),
        ("-fixed_its 3 -ksp_type pipecg", True, True),
        ("-fixed_its 3 -overlap off", False, False),
    ],
)
def test_every_product_polls_what_is_in_flight(options, halo, reduction):
    """Many MPIs move a message only inside MPI calls, so without polls nothing would overlap."""
    env = {"LD_PRELOAD": build(target="shims/lazy_progress.so")}
    done = run("-n 56 -repeat 1 -roofline false", options, ranks=2, env=env)
    fewest = re.findall(r"polls: halo (\d+), reduction (\d+)", done.err)
    assert [(int(h) >= 2, int(r) >= 2) for h, r in fewest] == [(halo, reduction)] * 2
