"""The CUDA back end's kernels and transports, on the emulated device."""

import itertools
import random

import numpy as np
import oracle
import pytest
import scipy.io
import scipy.sparse as sp
from combinations import TIERS, VARIANTS, every_pair
from device_cases import (
    LAYOUTS,
    QUICK,
    RECURRENCES,
    SHAPES,
    assert_matches,
    assert_recurrence_follows_scipy,
    counts,
    row_id,
    rows_and_tiers,
    stencil_row,
    write_matrix,
    write_one_way_matrix,
)
from emulation import emulated, run_counted, run_emulated
from harness import on_one_core, run, shared_matrix, stencil_arguments

TRANSPORTS = ["staged", "gpu_mpi", "nccl"]
WARPS = [32, 64]
MACHINES = list(itertools.product([1, 2, 3, 4], TRANSPORTS, WARPS))


def check_row(row, tier, ranks, transport, warp, more=""):
    arguments = f"{stencil_arguments(row)} -tier {tier} -transport {transport} {more}"
    result = run_emulated(arguments, ranks=ranks, device={"warp": warp}).result
    assert_matches(result, row)
    assert result["solve"]["repeatable"]
    return result


@pytest.mark.parametrize(("row", "tier"), list(rows_and_tiers()))
@on_one_core
def test_reference_rows(row, tier):
    machine = random.Random(row_id(row) + tier).choice(MACHINES)
    check_row(row, tier, *machine)


@pytest.mark.parametrize(("solver", "preconditioner", "norm"), RECURRENCES)
def test_every_recurrence(solver, preconditioner, norm):
    assert_recurrence_follows_scipy(run_emulated, solver, preconditioner, norm)


@pytest.mark.parametrize(
    ("ranks", "transport", "warp", "tier"),
    every_pair([1], TRANSPORTS, WARPS, TIERS) + every_pair([2, 3, 4], TRANSPORTS, WARPS, TIERS),
)
@on_one_core
def test_every_kind_of_machine(ranks, transport, warp, tier):
    check_row(stencil_row(8), tier, ranks, transport, warp)


@pytest.mark.parametrize("layout", [*LAYOUTS, "cusparse_sell"])
@pytest.mark.parametrize("variant", VARIANTS)
@on_one_core
def test_every_layout_in_every_variant(variant, layout):
    more = f"{variant} -format {layout} -partition box"
    assert check_row(stencil_row(8), "tuned", 2, "nccl", 64, more)["layout"]["name"] == layout


@pytest.mark.parametrize("variant", VARIANTS)
@on_one_core
def test_baseline_counts_are_those_of_the_cpu(variant):
    arguments = f"-n 6 -tier baseline -log_view {variant} {QUICK}"
    on_cpu = run(arguments, ranks=3, program=emulated()).result
    on_device = counts(run_emulated(arguments, ranks=3).result)
    copies = [on_device.pop(name) for name in ("VecCopyFromGpu", "VecCopyToGpu")]
    assert copies == [[on_device["MatMult"][0], 0, 0, 0, 0]] * 2
    assert on_device == counts(on_cpu)


@pytest.mark.parametrize("layout", [*LAYOUTS, "cusparse_sell"])
@pytest.mark.parametrize("shape", SHAPES)
def test_irregular_matrices(shape, layout, tmp_path):
    arguments = ["-f", write_matrix(shape, tmp_path), f"-fixed_its 2 {QUICK}"]
    expected = run(*arguments, program=emulated()).result["solve"]["residual_history"]
    found = run_emulated(*arguments, f"-format {layout}", device={"warp": 64}).result
    assert found["solve"]["residual_history"] == pytest.approx(expected, abs=1e-12 * expected[0])


@pytest.mark.parametrize(
    ("shape", "layout", "launches"),
    [
        ("left_over", "offsets", 2),
        ("long_rows", "csr", 3),
        ("long_rows", "sell", 2),
        ("crowded", "symmetric", 2),
    ],
)
def test_irregular_matrices_reach_their_kernels(shape, layout, launches, tmp_path):
    arguments = ["-f", write_matrix(shape, tmp_path), f"-matmult -format {layout} {QUICK}"]
    one, two = (run_counted(*arguments, f"-its {its}")[1][0]["launches"] for its in (1, 2))
    assert two - one >= launches


def test_rows_on_either_side_of_the_length_at_which_they_are_cut(tmp_path):
    """Rows this short on average have one lane each, which takes up to 128 entries."""
    matrix = sp.eye(1000, format="lil")
    for row, length in enumerate([127, 128, 129]):
        matrix[row, :length] = 1
    scipy.io.mmwrite(tmp_path / "cut.mtx", matrix)

    done = run_emulated("-f", tmp_path / "cut.mtx", f"-matmult -its 1 -format csr {QUICK}")
    assert done.result["valid"]


@pytest.mark.parametrize("transport", TRANSPORTS)
@on_one_core
def test_long_rows_across_ranks_and_one_way_messages(transport, tmp_path):
    more = f"-transport {transport} {QUICK}"
    run_emulated("-f", write_matrix("long_rows", tmp_path), f"-fixed_its 3 {more}", ranks=3)
    run_emulated("-f", write_one_way_matrix(tmp_path), f"-matmult -its 2 {more}", ranks=2)


@pytest.mark.parametrize(
    ("way", "entries"), [("-tier baseline", 10648), ("-format cusparse_sell", 12672)]
)
def test_indices_widen_at_the_threshold(way, entries):
    row = stencil_row(8)
    for threshold, bits in ((entries + 1, 32), (entries, 64)):
        done, [calls] = run_counted(stencil_arguments(row), way, f"-wide_indices_from {threshold}")
        assert_matches(done.result, row)
        assert calls[f"{bits}-bit library matrices"] == 1


@pytest.mark.parametrize(
    "way", ["-tier baseline -wide_indices_from 1", "-format cusparse_sell", "-format sell", ""]
)
def test_threads_upload_several_batches(way):
    arguments = f"-stencil 7 -nx 50 -ny 50 -nz 21 -threads 2 -fixed_its 1 {way} {QUICK}"
    assert run_emulated(arguments).result["valid"]


@pytest.mark.parametrize(
    "way",
    [
        "-stencil 7 -nx 128 -ny 128 -nz 129",  # 8,256 blocks, whose sums are added in two stages
        "-n 53 -format csr",  # each block makes two passes, and the last runs out of rows
    ],
)
def test_many_blocks(way):
    arguments = f"{way} -fixed_its 1 {QUICK}"
    expected = run(arguments, program=emulated()).result["solve"]["residual_history"]
    found = run_emulated(arguments).result["solve"]["residual_history"]
    assert found == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("stencil", ["27", "7", "q2"])
def test_auto_finds_half_storage(stencil):
    """Each slice of 32 rows has a start, and 32 values and an offset for each upper diagonal.
    Seven diagonals of zeros end the values."""
    result = run_emulated(f"-stencil {stencil} -n 33 -dry_run").result
    assert result["plan"]["layout"] == "symmetric"
    result = run_emulated(f"-stencil {stencil} -n 19 -fixed_its 1 {QUICK}").result
    rows, columns = oracle.laplacian(stencil, 19, 19, 19)[1].nonzero()
    keys = (rows.astype(np.int64) // 32 << 32) + columns - rows
    stored = 260 * len(np.unique(keys[columns >= rows])) + 8 * (19**3 // 32 + 2) + 7 * 256
    # A few of Q2's slices are so empty that their thinnest diagonals go to the CSR remainder.
    saved = stored - round(result["layout"]["bytes_per_nonzero"] * len(rows))
    assert 0 < saved < stored / 100 if stencil == "q2" else saved == 0


@pytest.mark.parametrize(("flag", "algorithm"), [("", "ALG1"), ("-repeatable_spmv", "ALG2")])
def test_the_library_is_prepared_once(flag, algorithm):
    _, [calls] = run_counted(f"-n 4 -mat_type aijcusparse {flag} {QUICK}")
    assert calls[f"prepared {algorithm}"] == 1
    assert calls["library products"] > 1


# Faults that users of similar programs have reported. Every run checks a product whose y begins as
# NaN and whose x changes from one product to the next.


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize(
    ("n", "ranks", "transport"), [(3, 7, "gpu_mpi"), (2, 9, "staged"), (2, 9, "nccl")]
)
@on_one_core
def test_crowded_halos_and_empty_ranks(n, ranks, transport, tier):
    arguments = f"{stencil_arguments(stencil_row(n))} -tier {tier} -transport {transport}"
    result = run_emulated(arguments, ranks=ranks, device={"devices": 9}).result
    assert_matches(result, stencil_row(n))


@pytest.mark.parametrize("way", ["-tier baseline", "-format symmetric", "-format cusparse_sell"])
def test_an_empty_block_still_writes_y(way, tmp_path):
    path = tmp_path / "swap.mtx"  # on two ranks, both diagonal blocks are empty
    path.write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 3\n2 1 3\n")
    assert run_emulated("-f", path, f"-matmult -its 1 {way} {QUICK}", ranks=2).result["valid"]


@pytest.mark.parametrize("tier", TIERS)
def test_a_public_matrix_with_no_off_diagonal_block(tier):
    path = shared_matrix("bcsstm22.mtx")
    assert run_emulated("-f", path, f"-tier {tier} {QUICK}", ranks=2).result["valid"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_zero_residual_does_not_divide_by_zero(variant):
    solve = run_emulated(f"-n 2 -fixed_its 50 {variant} {QUICK}").result["solve"]
    assert solve["iterations"] == 50
    assert None not in solve["residual_history"]
    assert solve["error_norm"] < 1e-12


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("graph_rows", [0, 1000])
def test_iterations_queued_after_the_stop_earn_no_credit(variant, graph_rows):
    result = run_emulated(f"-n 8 {variant} -graph_rows {graph_rows} -log_view {QUICK}").result
    on_cpu = run(f"-n 8 {variant} -log_view {QUICK}", program=emulated()).result
    assert result["solve"]["iterations"] == 10  # six short of two batches
    credited = 1e9 * result["rates"]["gflop_per_s"] * result["seconds"]["median"]
    assert credited == pytest.approx(on_cpu["events"]["KSPSolve"]["flops"], rel=1e-9)
    assert counts(result)["KSPSolve"] == counts(on_cpu)["KSPSolve"]
    assert result["events"]["MatMult"]["count"] == on_cpu["events"]["MatMult"]["count"]


@pytest.mark.parametrize(("ranks", "transport"), [(1, "staged"), (2, "nccl")])
def test_a_solve_that_fails_stops_as_on_the_cpu(ranks, transport, tmp_path):
    path = tmp_path / "indefinite.mtx"
    path.write_text(
        "%%MatrixMarket matrix coordinate real symmetric\n"
        "3 3 5\n1 1 1\n2 1 -3\n2 2 2\n3 2 1\n3 3 5\n"
    )
    for problem in (["-f", path], ["-n 8 -ksp_max_it 9"]):
        expected = run(*problem, QUICK, program=emulated(), status=1).result["solve"]
        more = f"-transport {transport} {QUICK}"
        found = run_emulated(*problem, more, ranks=ranks, status=1).result["solve"]
        assert (found["reason"], found["iterations"]) == (
            expected["reason"],
            expected["iterations"],
        )
        assert found["error_norm"] == pytest.approx(expected["error_norm"])
