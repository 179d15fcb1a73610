"""-f: the answers, against PETSc's figures and against SciPy."""

import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from harness import on_one_core, reference_rows, run, sanitized, shared_matrix
from matrices import (
    SHAPES,
    awkward,
    banded,
    market_text,
    petsc_bytes,
    positive_definite,
    save,
    scattered,
)

QUICK = "-repeat 1 -roofline false"
FORMATS = ["auto", "csr", "offsets", "symmetric", "sell", "tiles"]


@pytest.mark.parametrize(
    "ranks, partition, tier",
    [(1, "rows", "baseline"), (2, "box", "tuned"), (3, "rows", "tuned"), (5, "box", "baseline")],
)
@pytest.mark.parametrize("row", reference_rows("matrices"), ids=lambda row: row["file"])
@pytest.mark.slow
@on_one_core
def test_reference_table(row, ranks, partition, tier):
    options = f"-partition {partition} -tier {tier} {QUICK}"
    result = run("-f", shared_matrix(row["file"]), options, ranks=ranks).result
    assert result["valid"]
    assert result["problem"]["rows"] == int(row["rows"])
    assert result["problem"]["nonzeros"] == int(row["nonzeros"])
    solve = result["solve"]
    # A diagonal matrix's residual can round to exactly zero, which meets the absolute tolerance.
    assert solve["reason"] == (row["reason"] if solve["final_residual"] else "CONVERGED_ATOL")
    assert solve["iterations"] == pytest.approx(int(row["iterations"]), rel=0.1)
    for iteration in (0, 1, 5, 10):
        if row[f"norm_{iteration}"] != "-":
            assert solve["residual_history"][iteration] == pytest.approx(
                float(row[f"norm_{iteration}"]), rel=0, abs=1e-6 * float(row["norm_0"])
            )


def history(path, options="", **launch):
    return run("-f", path, options, QUICK, **launch).result["solve"]["residual_history"]


def test_both_index_widths_give_the_same_matrix():
    narrow, wide = (history(shared_matrix(f"spd-real-int{bits}-float64")) for bits in (32, 64))
    assert narrow == wide


def test_vectors_may_follow_a_petsc_matrix():
    assert run("-f", shared_matrix("tiny_system"), QUICK).result["problem"]["nonzeros"] == 10


@pytest.mark.parametrize("name", ["west0067.mtx", "zenios.mtx", "jagmesh7.mtx"])
def test_matmult_takes_what_a_solve_cannot(name):
    path = shared_matrix(name)
    result = run("-f", path, "-matmult -its 2", QUICK, ranks=2).result
    assert result["valid"]
    assert result["problem"]["nonzeros"] == scipy.io.mmread(path).nnz


def jacobi_cg_norms(matrix, iterations):
    r = matrix @ np.ones(matrix.shape[0])
    p = z = r / matrix.diagonal()
    norms = [np.linalg.norm(z)]
    for _ in range(iterations):
        w, rz = matrix @ p, r @ z
        r = r - rz / (p @ w) * w
        z = r / matrix.diagonal()
        p = z + (r @ z) / rz * p
        norms.append(np.linalg.norm(z))
    return norms


def in_pieces(matrix, rng):
    """The same matrix up to rounding, with a third of its entries split into three."""
    coo = matrix.tocoo()
    split = np.flatnonzero(rng.random(coo.nnz) < 1 / 3)
    first, second = rng.uniform(-1, 1, (2, len(split)))
    data = coo.data.copy()
    data[split] -= first + second
    row, col = (np.concatenate([at, at[split], at[split]]) for at in (coo.row, coo.col))
    return sp.coo_matrix((np.concatenate([data, first, second]), (row, col)), shape=coo.shape)


def case(shape, layout):
    """Every shape and every layout meets every rank count, thread count and kind of file."""
    i, j = SHAPES.index(shape), FORMATS.index(layout)
    launch = {"ranks": 1 + (i + j) % 5, "program": sanitized() if (i + 2 * j) % 5 < 2 else None}
    options = f"-format {layout} -threads {1 + (i + 3 * j) % 5 % 3} {QUICK}"
    return np.random.default_rng([i, j]), (2 * i + j) % 5, options, launch


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("shape", SHAPES)
def test_solves_follow_scipy(shape, layout, tmp_path):
    rng, kind, options, launch = case(shape, layout)
    matrix = positive_definite(awkward(shape, rng), rng)
    content = [
        lambda: market_text(matrix, rng=rng),
        lambda: market_text(matrix.tocsc(), "symmetric"),
        lambda: market_text(in_pieces(matrix, rng), "symmetric", rng=rng),
        lambda: petsc_bytes(matrix),
        lambda: petsc_bytes(matrix, ">i8"),
    ][kind]()
    result = run("-f", save(tmp_path, content), options, **launch).result
    assert result["valid"]
    assert result["problem"]["nonzeros"] == matrix.nnz
    norms = result["solve"]["residual_history"][:6]
    assert norms == pytest.approx(jacobi_cg_norms(matrix, len(norms) - 1), abs=1e-10 * norms[0])


@pytest.mark.parametrize("layout", [layout for layout in FORMATS if layout != "symmetric"])
@pytest.mark.parametrize("shape", SHAPES)
def test_products_of_unsymmetric_matrices(shape, layout, tmp_path):
    """Validation compares the product with the rows as read, and SciPy tells the halo."""
    rng, kind, options, launch = case(shape, layout)
    matrix = awkward(shape, rng)
    content = petsc_bytes(matrix) if kind % 2 else market_text(in_pieces(matrix, rng), rng=rng)
    result = run("-f", save(tmp_path, content), "-matmult -its 2", options, **launch).result
    assert result["valid"]
    assert result["problem"]["nonzeros"] == matrix.nnz
    ranges = np.array_split(np.arange(matrix.shape[0]), launch["ranks"])
    ghosts = sum(len(np.setdiff1d(matrix[rows].indices, rows)) for rows in ranges)
    assert result["halo"]["message_bytes"] == 8 * ghosts


@pytest.mark.parametrize(
    "field, storage",
    [("integer", "symmetric"), ("pattern", "general"), ("real", "skew-symmetric")],
)
def test_fields_and_storage_count_as_in_scipy(field, storage, tmp_path):
    rng = np.random.default_rng(1)
    matrix = sp.tril(scattered(rng, 50, rng.integers(50, size=300)), -1) * 1000
    text = market_text(matrix, storage, field)
    result = run("-f", save(tmp_path, text), "-matmult -its 1", QUICK, ranks=2).result
    assert result["problem"]["nonzeros"] == scipy.io.mmread(io.BytesIO(text.encode())).nnz


def test_pattern_entries_are_ones_and_duplicates_add(tmp_path):
    text = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 5\n1 1\n1 1\n2 1\n2 2\n1 1\n"
    first_norm = history(save(tmp_path, text), "-pc_type none")[0]
    assert first_norm == pytest.approx(np.hypot(3 + 1, 1 + 1), rel=1e-15)


def test_the_order_of_duplicates_changes_no_bit(tmp_path):
    rng = np.random.default_rng(2)
    pieces = in_pieces(positive_definite(banded(rng, 500, [1, 7]), rng), rng)
    texts = [market_text(pieces, "symmetric", rng=rng) for _ in range(2)]
    one, other = (history(save(tmp_path, text), "-format symmetric", ranks=3) for text in texts)
    assert one == other


def test_petsc_rows_may_be_unsorted_and_repeat_columns(tmp_path):
    messy = sp.csr_matrix(([-1.0, 1, 3, 2, -1], [1, 0, 0, 1, 0], [0, 3, 5]))
    clean = history(save(tmp_path, petsc_bytes(np.array([[4.0, -1], [-1, 2]]))))
    assert history(save(tmp_path, petsc_bytes(messy))) == clean


def test_every_copy_reads_the_file_under_per_node(tmp_path):
    rng = np.random.default_rng(3)
    matrix = positive_definite(awkward("ragged", rng), rng)
    path = save(tmp_path, market_text(matrix))
    result = run("-f", path, "-per_node -ranks_per_copy 2", QUICK, ranks=3).result
    assert result["problem"]["nonzeros"] == matrix.nnz
    assert [copy["valid"] for copy in result["per_node"]["copies"]] == [True, True]


CLEAN = """%%MatrixMarket matrix coordinate real symmetric
% a comment
4 4 7
1 1 4.5e+00
2 1 -1.25e-01
2 2 3.0e+00
3 2 -7.5e-01
3 3 1.0e+01
4 1 -1.0e-100
4 4 2.0e+00
"""
HEAD, BODY = CLEAN[: CLEAN.index("1 1")], CLEAN[CLEAN.index("1 1") :]
ENTRIES = [line.split() for line in BODY.splitlines()]
SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n\n"),
    "indented": "  " + CLEAN.replace("\n", " \n\t "),
    "tabs": CLEAN.replace(" ", "\t"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "D exponents": HEAD + BODY.replace("e-100", "-100").replace("e", "D"),
    "no final newline": CLEAN.rstrip(),
    "one percent sign": CLEAN[1:],
    "comments among entries": HEAD + BODY.replace("\n", " % é\n%\n"),
    "a long comment": HEAD + BODY.replace("\n", "\n%" + "x" * 400000 + "\n", 3),
    "upper triangle": HEAD + "".join(f"{j} {i} {v}\n" for i, j, v in ENTRIES),
    "real indices": HEAD + "".join(f"{int(i):.7e} {j}.0 {v}\n" for i, j, v in ENTRIES),
}


@pytest.fixture(scope="module")
def clean_history(tmp_path_factory):
    return history(save(tmp_path_factory.mktemp("clean"), CLEAN), ranks=3)


@pytest.mark.parametrize("form", SAVED)
@on_one_core
def test_files_as_people_save_them(form, clean_history, tmp_path):
    assert history(save(tmp_path, SAVED[form], "my matrix.txt"), ranks=3) == clean_history
