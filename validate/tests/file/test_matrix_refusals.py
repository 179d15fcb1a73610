"""-f: what is refused, and in which words."""

import bz2
import lzma
import os
import struct

import numpy as np
import pytest
import scipy.sparse as sp
from harness import build, run, sanitized, shared_matrix
from matrices import market_text, petsc_bytes, save


def refusal(path, options="", status=2, **launch):
    done = run("-f", path, options, status=status, timeout=60, **launch)
    assert done.result is None
    assert done.err.count("halocg: ") == 1, done.err
    return done.err


def market(body, kind="real general"):
    return f"%%MatrixMarket matrix coordinate {kind}\n{body}"


GOOD = market("3 3 3\n1 1 1\n2 2 1\n3 3 1\n")
SPD = np.array([[4.0, -1, 0], [-1, 4, -1], [0, -1, 4]])
PETSC = petsc_bytes(SPD)
BOEING = f"{'A title':72}key\n{3:14}{1:14}{1:14}{1:14}\nrsa{3:25}{3:14}{3:14}{0:14}\n(4I2)\n"


def patched(integer, value):
    return PETSC[: 4 * integer] + struct.pack(">i", value) + PETSC[4 * integer + 4 :]


BAD_HEADERS = {
    "empty": ("", "empty"),
    "no banner": ("3 3 1\n1 1 1\n", "line 1: this is neither"),
    "complex": (market("1 1 1\n1 1 1 0\n", "complex hermitian"), "line 1: the matrix is complex"),
    "dense": (GOOD.replace("coordinate", "array"), "line 1: the matrix is dense"),
    "misspelt": (GOOD.replace("general", "generl"), "line 1: the banner has 'generl'"),
    "short banner": (market("1 1 1\n1 1 1\n", "real"), "line 1: the banner ends"),
    "no sizes": (market("% only this\n"), "line 2: the file is truncated"),
    "two sizes": (market("3 3\n"), "line 2: the size line"),
    "negative size": (market("3 3 -1\n"), "line 2: the size line"),
    "grouped digits": (market("1.000 1.000 1\n1 1 1\n"), "line 2: the size line"),
    "beyond 64 bits": (market(f"{2**64 + 1} {2**64 + 1} 1\n1 1 1\n"), "line 2: the size line"),
    "no rows": (market("0 0 0\n"), "line 2: the matrix has 0 rows"),
    "rectangular": (market("\n3 4 0\n"), "line 3: the matrix is rectangular (3 x 4)"),
    "boastful": (market(f"9 9 {10**15}\n1 1 1\n"), f"line 2: the header claims {10**15} entries"),
    "Rutherford-Boeing": (BOEING, "Rutherford-Boeing"),
    "Harwell-Boeing": (BOEING.upper().replace("\n", "\r\n"), "Harwell-Boeing"),
    "bzip2": (bz2.compress(GOOD.encode()), "compressed with bzip2"),
    "xz": (lzma.compress(GOOD.encode()), "compressed with xz"),
    "compress": (b"\x1f\x9d\x90%J", "compressed with compress"),
    "UTF-16": (GOOD.encode("utf-16"), "UTF-16"),
    "zeros": (bytes(600000), "no PETSc binary or Matrix Market file"),
    "petsc cut in header": (PETSC[:10], "truncated"),
    "petsc cut in values": (PETSC[:-8], "truncated"),
    "petsc with a tail": (PETSC + b"12345678", "not real FP64"),
    "petsc float": (petsc_bytes(SPD, value=">f4"), "single precision"),
    "petsc complex": (petsc_bytes(SPD, ">i8", ">c16"), "complex"),
    "petsc little-endian": (petsc_bytes(SPD, "<i4", "<f8"), "little-endian"),
    "petsc vector": (patched(0, 1211214), "a vector"),
    "petsc rectangular": (patched(2, 5), "rectangular (3 x 5)"),
    "petsc dense": (patched(3, -1), "dense"),
    "petsc boastful": (patched(3, 2**31 - 1), "claims 2147483647 entries"),
}
BAD_BODIES = {
    "too few": (market("3 3 3\n1 1 1\n2 2 1\n"), "line 4: the file is truncated: it ends after 2"),
    "too many": (GOOD + "\n3 1 1\n3 2 1\n", "line 7: there are more entries than the 3"),
    "a vector follows": (GOOD + "\n1\n2\n3\n", "line 7: the 3 entries that line 2 declares end"),
    "cut in a line": (GOOD[:-3], "line 5: the entry has no value"),
    "from zero": (GOOD.replace("2 2 1", "0 2 1"), "line 4: row 0 is out of range"),
    "beyond": (GOOD.replace("2 2 1", "2 4 1"), "line 4: column 4 is out of range"),
    "fraction": (GOOD.replace("2 2 1", "2.5 2 1"), "line 4: the row '2.5'"),
    "nan": (GOOD.replace("2 2 1", "2 2 nan"), "line 4: the value 'nan' is not a finite"),
    "overflow": (GOOD.replace("2 2 1", "2 2 1e999"), "line 4: the value '1e999'"),
    "comma": (GOOD.replace("2 2 1", "2 2 1,5"), "line 4: the value '1,5'"),
    "imaginary part": (GOOD.replace("2 2 1", "2 2 1 7"), "line 4: unexpected '7'"),
    "valued pattern": (GOOD.replace("real", "pattern"), "line 3: unexpected '1'"),
    "zero-filled": (GOOD[:-6] + "\0" * 6, "line 5: there are zero bytes"),
    "long line": (GOOD + "%" * 2000000, "line 6: the line is longer than"),
    "both triangles": (market("2 2 2\n2 1 1\n1 2 1\n", "real symmetric"), "line 4 is above"),
    "skew diagonal": (market("2 2 1\n2 2 1\n", "real skew-symmetric"), "line 3: a skew"),
    "sum overflows": (market("2 2 2\n2 1 1e308\n2 1 1e308\n"), "entry (2, 1) overflow"),
    "petsc length": (patched(5, -2), "length -2 of row 1"),
    "petsc total": (patched(5, 2), "add up to 6 entries, but the header says 7"),
    "petsc column": (patched(13, 3), "column 3 at byte 52"),
    "petsc nan": (PETSC[:-8] + struct.pack(">d", np.nan), "byte 104 is nan"),
}


@pytest.mark.parametrize("fault", BAD_HEADERS)
def test_bad_header(fault, tmp_path):
    content, words = BAD_HEADERS[fault]
    assert words in refusal(save(tmp_path, content), "-matmult", program=sanitized())


@pytest.mark.parametrize("fault", BAD_BODIES)
def test_bad_body_reads_alike_on_any_ranks(fault, tmp_path):
    content, words = BAD_BODIES[fault]
    path = save(tmp_path, content)
    assert words in refusal(path, "-matmult", program=sanitized())
    assert words in refusal(path, "-matmult", ranks=3)


def test_the_first_bad_line_is_named_whichever_rank_meets_one_first(tmp_path):
    lines = market_text(sp.identity(90000)).splitlines()
    for number in (44000, 46000):
        lines[number - 1] += "x"
    assert "line 44000: " in refusal(save(tmp_path, "\r\n".join(lines)), ranks=2)


def test_what_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "No such file" in refusal(tmp_path / "missing", ranks=2)
    assert "Is a directory" in refusal(tmp_path)
    assert "pipe or device" in refusal(tmp_path / "pipe")


def test_rows_beyond_memory(tmp_path):
    path = save(tmp_path, market(f"{10**13} {10**13} 1\n1 1 1\n"))
    assert "not enough memory" in refusal(path, "-matmult", status=3, ranks=2)


@pytest.mark.parametrize(
    "name, words",
    [
        ("hpd-complex-int32-float64", "complex"),
        ("spd-real-int32-float32", "not FP64"),
        ("tiny_system_x0", "a vector"),
        ("ns-real-int32-float64", "unsymmetric: entry (0, 1)"),
    ],
)
def test_public_matrices(name, words):
    assert words in refusal(shared_matrix(name))


def changed(*entries):
    matrix = sp.diags([-1.0, 4, -1], [-1, 0, 1], shape=(9, 9)).toarray()
    for row, column, value in entries:
        matrix[row - 1, column - 1] = value
    return market_text(matrix)


def laplacian(weights):
    edges = np.diag(weights, 1) + np.diag(weights, -1)
    return np.diag(edges.sum(axis=1)) - edges


NOISY = laplacian([0.1, 0.2, 0.7, 0.3])
assert any(sum(row) != 0 for row in NOISY)
UNSOLVABLE = {
    "unequal": (
        changed((8, 7, -2), (4, 3, -1.0001), (2, 1, -1.00000001)),
        "unsymmetric: entry (3, 4) is -1 but entry (4, 3) is -1.0001",
    ),
    "only above": (changed((1, 9, 0.5)), "entry (1, 9) is 0.5 but entry (9, 1) is 0"),
    "only below": (changed((9, 1, 0.5), (2, 3, 7)), "entry (1, 9) is 0 but entry (9, 1) is 0.5"),
    "beside a penalty": (changed((1, 1, 1e20), (2, 1, 0)), "entry (1, 2) is -1 but"),
    "skew": (market("2 2 1\n2 1 3\n", "real skew-symmetric"), "(1, 2) is -3 but entry (2, 1) is 3"),
    "zero diagonal": (changed((8, 8, 0)), "zero diagonal: entry (8, 8)"),
    "negative diagonal": (changed((5, 5, -4)), "negative diagonal: entry (5, 5) is -4"),
    "negated": (market_text(-SPD), "negate every entry"),
    "empty row": (market("3 3 2\n1 1 1\n3 3 1\n"), "the row is empty, so put a 1 there"),
    "b = 0": (market_text(laplacian([1.0, 2, 3])), "b = 0"),
    "b is rounding": (market_text(NOISY, "symmetric"), "b = 0"),
}


@pytest.mark.parametrize("fault", UNSOLVABLE)
def test_what_cg_cannot_solve(fault, tmp_path):
    content, words = UNSOLVABLE[fault]
    path = save(tmp_path, content)
    assert words in refusal(path, ranks=3)
    assert words in refusal(path)
    assert run("-f", path, "-matmult -its 1 -roofline false").result["valid"]


WHOLE = sp.kron(SPD, SPD + 1).toarray()
HALVES = {
    "lower": (market_text(np.tril(WHOLE)), "upper triangle is empty; "),
    "upper": (market_text(np.triu(WHOLE)), "lower triangle is empty; "),
    "stored zero": (market("2 2 4\n1 1 2\n2 2 2\n2 1 1\n1 2 0\n"), "upper triangle"),
    "SBAIJ": (petsc_bytes(np.triu(WHOLE)), "lower triangle is empty; "),
    "SBAIJ in blocks": (
        petsc_bytes(sp.kron(np.triu(SPD), SPD + 2)),
        "lower triangle is empty but for diagonal blocks of 3 rows",
    ),
}


@pytest.mark.parametrize("kind", HALVES)
def test_one_triangle_is_named_with_the_way_to_mirror_it(kind, tmp_path):
    content, empty = HALVES[kind]
    words = empty, "mirror it with -mat_symmetric"
    path = save(tmp_path, content)
    timed = run("-f", path, "-matmult -its 1 -roofline false", ranks=3).result
    for message in (refusal(path), " ".join(timed["warnings"])):
        assert all(word in message for word in words) and "symmetric part" not in message


@pytest.mark.parametrize("matrix", [WHOLE, np.eye(6), np.eye(9) + np.eye(9)[::-1] * range(9)])
def test_two_triangles_or_none_draw_no_warning(matrix, tmp_path):
    path = save(tmp_path, petsc_bytes(matrix))
    assert "is empty" not in run("-f", path, "-matmult -its 1 -roofline false", ranks=3).out


@pytest.mark.parametrize(("error", "warns"), [(1e-14, False), (1e-8, True), (5e-6, True)])
def test_asymmetry_within_rounding_is_solved(error, warns, tmp_path):
    path = save(tmp_path, changed((4, 3, -1 - error), (9, 1, 1e-17)))
    assert ("slightly unsymmetric" in run("-f", path, "-roofline false", ranks=3).out) == warns


@pytest.mark.parametrize("body", ["3 3 0\n", "3 3 1\n2 2 0\n", "3 3 2\n2 1 5\n2 1 -5\n"])
def test_a_matrix_without_nonzeros(body, tmp_path):
    assert "no nonzeros" in refusal(save(tmp_path, market(body)), "-matmult", ranks=2)


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
@pytest.mark.parametrize("variant", ["", "-ksp_cg_single_reduction", "-ksp_type pipecg"])
def test_indefiniteness_is_reported(variant, tier, tmp_path):
    path = save(tmp_path, changed((4, 3, -9), (3, 4, -9)))
    done = run("-f", path, variant, f"-tier {tier} -roofline false", ranks=2, status=1)
    assert done.result["solve"]["reason"] == "DIVERGED_INDEFINITE_MAT"
    assert "indefinite" in done.line("Validation")
    assert "FOM" not in done.out


def test_a_pattern_that_cannot_be_compiled_does_not_blame_the_file(tmp_path):
    env = {"LD_PRELOAD": build(target="shims/failed_regcomp.so")}
    message = refusal(save(tmp_path, "\n" + GOOD), status=3, env=env)
    assert "out of memory" in message and "Boeing" not in message
