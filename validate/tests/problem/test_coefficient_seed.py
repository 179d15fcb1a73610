"""-coefficient_seed: the matrix, and what check and score make of it."""

import numpy as np
import oracle
import pytest
import scipy.sparse as sp
from harness import ROOT, reference_rows, run
from tool_harness import as_result, at_speed, edited, judged, save, tool

from halokit.check import expected  # isort: skip

QUICK = "-roofline false"


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def scaling(seed, rows):
    """As docs/problems.md defines it."""
    draws = [mix((mix(seed) + row * 0x9E3779B97F4A7C15) % 2**64) for row in range(rows)]
    return np.array([0.5 + 1.5 * (draw >> 14) / 2**50 for draw in draws])


@pytest.mark.parametrize(
    ("stencil", "seed", "ranks", "options"),
    [
        ("27", 0, 1, "-format symmetric"),
        ("27", 10**15, 4, "-partition box -tier baseline"),
        ("7", 7, 3, "-format sell -threads 2"),
        ("q2", 7, 4, "-partition box -format symmetric"),
    ],
)
def test_the_matrix_is_the_same_dad_on_any_ranks(stencil, seed, ranks, options):
    """Without Jacobi, the norms depend on every entry of D."""
    plain, _ = oracle.laplacian(stencil, 13, 9, 11)
    d = scaling(seed, plain.shape[0])
    matrix = sp.diags(d) @ plain @ sp.diags(d)
    norms, error = oracle.conjugate_gradients(matrix, 12, jacobi=False, solution=1 / d)
    problem = f"-stencil {stencil} -nx 13 -ny 9 -nz 11 -coefficient_seed {seed} -fixed_its 12"
    result = run(problem, "-pc_type none", options, QUICK, ranks=ranks).result
    assert result["solve"]["residual_history"] == pytest.approx(norms, rel=1e-9)
    assert result["solve"]["error_norm"] == pytest.approx(error, rel=1e-9)
    found = judged(result)
    assert not found.faults and any("taken on trust" in note for note in found.notes)


@pytest.fixture(scope="module")
def tiny():
    return run("-options_file", ROOT / "inputs/tiny.opts", "-coefficient_seed 5", QUICK).result


def test_check_confirms_every_norm_of_a_named_input(tiny, tmp_path):
    printed = tool("check", "--input", "tiny", save(tmp_path / "r.json", tiny))
    assert "101 of 101 residual norms by the reference history" in printed
    for change in (
        {"solve.residual_history.70": lambda norm: 1.01 * norm},
        {"config.ksp_norm_type": "preconditioned"},
    ):
        tool("check", "--input", "tiny", save(tmp_path / "r.json", edited(tiny, change)), status=1)


@pytest.mark.parametrize("row", reference_rows("histories"), ids=lambda row: row["n"])
def test_every_norm_is_known_at_every_named_size(tiny, row):
    sides = {f"config.n{axis}": int(row["n"]) for axis in "xyz"}
    size = {"config.stencil": row["stencil"], "solve.iterations": int(row["iterations"]), **sides}
    known = expected.expectations(as_result(edited(tiny, size)))
    assert max(len(source.norms) for source in known) == int(row["iterations"]) + 1


@pytest.mark.parametrize("norm", ["preconditioned", "natural"])
def test_score_flags_seeded_jobs_that_fall_short(tmp_path, norm):
    problem = f"-stencil q2 -n 9 {QUICK}"
    plain, seeded = run(problem, "-ksp_norm_type", norm), run(problem, "-coefficient_seed 5")

    def submit(system, seeded_speed, noises=(0.99, 1, 1.01, 0.98, 1.02)):
        for job, noise in enumerate(noises):
            for name, data, speed in (("p", plain.result, 1), ("s", seeded.result, seeded_speed)):
                rate = (1e6 + ord(system)) * speed * noise / data["rates"]["dof_iterations_per_s"]
                save(tmp_path / system / f"{name}{job}.json", at_speed(data, rate))
        return tmp_path / system

    tool("score", submit("a", 0.99), "--seed", 5)
    assert "0 seed-6 jobs" in tool("score", tmp_path / "a", "--seed", 6, status=1)
    printed = tool("score", tmp_path / "a", submit("b", 0.9), status=1)
    assert "10% slower" in printed and "by 1 of 2 submissions" in printed
    tool("score", submit("c", 0.9, (0.99, 1, 1.01, 0.98, 0.3)), status=1)
    tool("score", submit("d", 0.9, (0.8, 0.9, 1, 1.1, 1.15)), status=1)  # the drift cancels


def test_a_file_takes_no_seed():
    assert "-coefficient_seed" in run("-f any.mtx -coefficient_seed 1", status=2).err
