"""Tuned CG solves whatever the baseline solves, in about as many iterations."""

import json
import os

import numpy as np
import pytest
import scipy.sparse as sp
from combinations import NORMS, VARIANTS
from device_cases import LAYOUTS, QUICK, counts
from emulation import emulated, run_emulated
from harness import ROOT, build, execute, on_one_core, run
from matrices import laplacian_of, petsc_bytes, save, stiff, tied

DRIVER = "unit/programs/solve_each"
# For a longer search than every change needs.
MORE_CASES = int(os.environ.get("STIFF_CASES_TIMES", "1"))


def draw(seed, folder, tuned_options):
    """The options files of one case: the baseline's and the tuned tier's."""
    rng = np.random.default_rng(seed)
    options = (
        f"-f {save(folder, petsc_bytes(stiff(rng)), str(seed))} -ksp_atol 0 "
        f"-pc_type {rng.choice(['jacobi', 'none'])} -ksp_norm_type {rng.choice(NORMS)} "
        f"-ksp_rtol {rng.choice([1e-5, 1e-8])}"
    )
    return (
        save(folder, f"{options} -tier baseline", f"{seed}.baseline"),
        save(folder, f"{options} {rng.choice(tuned_options)}", f"{seed}.tuned"),
    )


def solve_each(driver, ranks, files):
    done = execute([ROOT / "run/launch", ranks, driver, *files], timeout=300 * MORE_CASES)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_tuned_keeps_up(driver, cases, tuned_options, folder, first_seed=0):
    """The baseline runs on the CPU, on as many ranks."""
    solved, slow = 0, []
    for ranks in (1, 2, 3, 4):
        seeds = range(first_seed + ranks, first_seed + 4 * cases * MORE_CASES + 1, 4)
        baselines, tuneds = zip(*(draw(seed, folder, tuned_options) for seed in seeds), strict=True)
        baseline_ends = solve_each(build(target=DRIVER), ranks, baselines)
        tuned_ends = solve_each(driver, ranks, tuneds)

        for file, baseline, tuned in zip(tuneds, baseline_ends, tuned_ends, strict=True):
            if baseline["failure"]:
                continue
            solved += 1
            assert not tuned["failure"], (ranks, file.read_text(), baseline, tuned)
            if tuned["iterations"] > 1.3 * baseline["iterations"] + 2:
                slow.append((ranks, file.read_text(), baseline, tuned))
    print(f"the baseline solved {solved}; tuned was slower in {len(slow)}")
    assert solved > 0.8 * 4 * cases * MORE_CASES
    assert len(slow) <= 0.01 * solved, slow


@pytest.mark.slow
@on_one_core
def test_stiff_matrices_on_cpus(tmp_path):
    layouts = [f"-format {name}" for name in ("auto", "tiles", *LAYOUTS)]
    assert_tuned_keeps_up(build(target=DRIVER), 100, layouts, tmp_path)


@pytest.mark.parametrize(("transport", "first_seed"), [("staged", 0), ("nccl", 60)])
@on_one_core
def test_stiff_matrices_on_the_emulated_device(transport, first_seed, tmp_path):
    """With NCCL the scalars stay on the device, on any ranks."""
    layouts = [
        f"-backend cuda -transport {transport} -format {name}"
        for name in (*LAYOUTS, "cusparse_sell")
    ]
    assert_tuned_keeps_up(emulated(DRIVER), 8, layouts, tmp_path, first_seed)


def line(scale=1.0, first=2.0):
    matrix = sp.lil_matrix(sp.diags([-1.0, 2, -1], [-1, 0, 1], shape=(50, 50)))
    matrix[0, 0] = first
    return scale * matrix


def iterations(launch, matrix, folder, options, ranks):
    done = launch("-f", save(folder, petsc_bytes(matrix)), options, QUICK, ranks=ranks)
    return done.result["solve"]["iterations"]


@pytest.mark.parametrize(
    ("matrix", "options", "ranks"),
    [
        (tied(30, 1e10), "-pc_type none", 2),
        (tied(30, 1e12), "-ksp_norm_type unpreconditioned", 2),
        (line(first=1e20), "-pc_type none -ksp_rtol 1e-25", 1),
        (line(1e-80), "-pc_type none -ksp_atol 0", 1),
        (line(1e80), "-pc_type none", 1),
    ],
)
def test_tuned_takes_classic_cgs_iterations(matrix, options, ranks, tmp_path):
    classic = iterations(run, matrix, tmp_path, f"{options} -tier baseline -ksp_divtol 1e99", 1)
    assert iterations(run, matrix, tmp_path, options, ranks) == pytest.approx(classic, rel=0.1)


def tied_to_all(rows, penalty):
    """Row 0 is long enough for a device to cut it, and is stiffly tied to the last."""
    weights = np.r_[np.full(rows - 2, 1e-3), penalty]
    ties = sp.csr_matrix((weights, ([0] * (rows - 1), range(1, rows))), shape=(rows, rows))
    return laplacian_of(ties + sp.eye(rows, k=1)) + sp.diags(1.0 + np.arange(rows) % 3)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("layout", LAYOUTS)
@on_one_core
def test_a_long_stiff_row_is_summed_whole_on_a_device(layout, ranks, tmp_path):
    matrix, options = tied_to_all(9000, 1e11), "-pc_type none -ksp_rtol 1e-3"
    classic = iterations(run, matrix, tmp_path, f"{options} -tier baseline -ksp_divtol 1e99", 1)
    found = iterations(run_emulated, matrix, tmp_path, f"{options} -format {layout}", ranks)
    assert found <= 1.3 * classic + 2


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_sums_of_stiff_rows_do_not_depend_on_the_ranks(variant, tmp_path):
    """Ties cancel exactly at first, so only a sum of a row's parts could feel them."""
    path = save(tmp_path, petsc_bytes(tied(8, 2.0**50)))
    options = f"{variant} -pc_type none -fixed_its 1 {QUICK}"
    one, two = (run("-f", path, options, ranks=r).result["solve"] for r in (1, 2))
    assert two["residual_history"] == pytest.approx(one["residual_history"], rel=1e-12)


def test_only_a_stiff_matrix_pays_for_more_reductions(tmp_path):
    def beyond_one_an_iteration(*problem):
        result = run(*problem, QUICK, "-log_view", ranks=2).result
        return result["events"]["KSPSolve"]["reductions"] - result["events"]["MatMult"]["count"]

    for stencil in ("27", "7", "q2"):
        assert beyond_one_an_iteration(f"-stencil {stencil} -n 23") == 0
    path = save(tmp_path, petsc_bytes(line(1e80)))
    assert beyond_one_an_iteration("-f", path, "-pc_type none") == 25


@pytest.mark.parametrize("more", ["", "-graph_rows 0", "-fixed_its 20"])
def test_a_device_pauses_with_no_credit_for_what_was_queued(more, tmp_path):
    problem = ["-f", save(tmp_path, petsc_bytes(line(first=1e20))), "-ksp_rtol 1e-25 -pc_type none"]
    done = run_emulated(*problem, more, "-log_view -repeat 2 -roofline false").result
    events = counts(done)
    assert done["solve"]["repeatable"]
    assert events["MatMult"][0] == done["solve"]["iterations"] + ("fixed" not in more)
    assert events["KSPSolve"][3] > events["MatMult"][0] + 1
    credited = 1e9 * done["rates"]["gflop_per_s"] * done["seconds"]["median"]
    assert credited == pytest.approx(events["KSPSolve"][4], rel=1e-9)


def test_a_limit_on_the_residual_stops_a_tuned_solve_only_if_given(tmp_path):
    problem = ["-f", save(tmp_path, petsc_bytes(tied(30, 1e13))), "-pc_type none", QUICK]
    assert "divergence=inf" in run(*problem, "-ksp_view").out
    for options in ("-tier baseline", "-ksp_divtol 1e4"):
        assert run(*problem, options, status=1).result["solve"]["reason"] == "DIVERGED_DTOL"
