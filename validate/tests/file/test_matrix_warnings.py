"""-f: a matrix that is not quite the file's, or is badly shared, never passes without a word."""

import gzip
import signal

import numpy as np
import pytest
import scipy.sparse as sp
from harness import build, run
from matrices import market_text, petsc_bytes, save, tied
from test_matrix_archives import tar
from tool_harness import edited, judged

QUICK = "-repeat 1 -roofline false"
PRODUCT = f"-matmult -its 1 {QUICK}"
CONTAINERS = {
    "plain": lambda content: content,
    "gzip": gzip.compress,
    "tar": lambda content: gzip.compress(tar({"a/a.mtx": content, "a/README": b"x\n"})),
}


def line(rows):
    return sp.diags([-1.0, 2.5, -1], [-1, 0, 1], shape=(rows, rows), format="lil")


def warnings_with(words, done):
    found = [warning for warning in done.result["warnings"] if words in warning]
    assert all(warning in done.out for warning in found)
    return found


def changed(row, column, value):
    matrix = line(12)
    matrix[row, column] = value
    return matrix


def sbaij():
    """The upper triangle of blocks of three, whose diagonal ones are whole."""
    return sp.kron(sp.triu(line(4)), np.ones((3, 3))).tolil()


def sbaij_with_a_flaw():
    matrix = sbaij()
    matrix[10, 9] = 7
    return matrix


def with_stored_zeros(matrix, kept):
    coo = sp.coo_matrix(matrix)
    coo.data[~kept(coo.row, coo.col)] = 0
    return coo


DROPPED = {
    "halved": (
        market_text(sp.triu(line(12)) + 0.5 * sp.tril(line(12), -1)),
        "another matrix: entry (1, 2) is -1 but entry (2, 1) is -0.5",
    ),
    "one sign": (petsc_bytes(changed(8, 7, 1)), "entry (7, 8) is -1 but entry (8, 7) is 1"),
    "only below": (petsc_bytes(changed(11, 0, 3)), "entry (0, 11) is 0 but entry (11, 0) is 3"),
    "only above": (market_text(changed(0, 11, 3)), "entry (1, 12) is 3 but entry (12, 1) is 0"),
    "six digits": (market_text(changed(4, 3, -1.000001)), "slightly: entry (4, 5) is -1 but"),
    "skew": (
        market_text(sp.tril(line(12), -1), "skew-symmetric"),
        "entry (1, 2) is 1 but entry (2, 1) is -1",
    ),
    "in a block": (petsc_bytes(sbaij_with_a_flaw()), "(9, 10) is 2.5 but entry (10, 9) is 7"),
    "SBAIJ": (petsc_bytes(sbaij()), None),
    "zeros below": (market_text(with_stored_zeros(line(12), np.less_equal)), None),
    "equal": (petsc_bytes(line(12)), None),
}


@pytest.mark.parametrize("kind", DROPPED)
def test_mirroring_names_an_entry_that_it_changes(kind, tmp_path):
    content, words = DROPPED[kind]
    for ranks in (1, 3):
        done = run("-f", save(tmp_path, content), "-mat_symmetric", PRODUCT, ranks=ranks)
        told = warnings_with("-mat_symmetric drops", done)
        assert [words in warning for warning in told] == ([True] if words else [])


WHOLE = market_text(line(20), "symmetric").encode()
CUT = "ends in line 41 with no newline, so it may be cut inside its last value"


@pytest.mark.parametrize(("container", "ranks"), [("plain", 1), ("gzip", 2), ("tar", 3)])
def test_a_file_that_may_be_cut_is_read_as_it_stands_and_says_so(container, ranks, tmp_path):
    assert WHOLE.endswith(b" 2.5\n")
    cut = save(tmp_path, CONTAINERS[container](WHOLE[:-3]), "cut")
    typed = save(tmp_path, CONTAINERS[container](WHOLE[:-3] + b"\n"), "typed")
    of_cut, of_typed = (run("-f", path, QUICK, ranks=ranks) for path in (cut, typed))

    assert of_cut.result["solve"] == of_typed.result["solve"]
    assert warnings_with(CUT, of_cut) and not warnings_with("cut", of_typed)
    assert warnings_with(CUT, run("-f", cut, "-dry_run -ranks 5"))


@pytest.mark.parametrize("ending", [b"\r", b"\r\n", b" ", b"\n% the end", b"\n  "])
def test_a_last_value_that_something_follows_is_whole(ending, tmp_path):
    assert not warnings_with("cut", run("-f", save(tmp_path, WHOLE[:-1] + ending), PRODUCT))


def test_a_cut_column_is_told_though_the_last_ranks_read_no_line(tmp_path):
    text = "%%MatrixMarket matrix coordinate pattern general\n12 12 1\n12 1"
    done = run("-f", save(tmp_path, text), PRODUCT, ranks=3)
    assert warnings_with("line 3 with no newline, so it may be cut inside its last column", done)


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
def test_the_checker_allows_stiff_ties_the_rounding_that_the_run_does(tier, tmp_path):
    path = save(tmp_path, petsc_bytes(tied(30, 1e12)))
    done = run("-f", path, f"-pc_type none -ksp_divtol 1e30 -tier {tier} -roofline false")
    solve = done.result["solve"]
    assert warnings_with("rounding leaves the true one", done)
    assert not judged(done.result).faults

    beyond = edited(done.result, {"solve.true_residual": 1.1 * solve["residual_rounding"]})
    assert "but the true residual is" in judged(beyond).faults[0]


def test_a_stencil_cannot_claim_more_rounding():
    claims = {"solve.true_residual": 1.0, "solve.residual_rounding": 2.0}
    faults = judged(edited(run("-n 8 -roofline false").result, claims)).faults
    assert "but the true residual is" in faults[0]


def ragged():
    """Symmetric, with more rows and entries than a reader takes at once, and some empty rows."""
    rng = np.random.default_rng(0)
    half = sp.coo_matrix((rng.random(9000) + 1, rng.integers(5000, size=(2, 9000))), (5000, 5000))
    return sp.csr_matrix(half + half.T)


HALVES = {
    "upper": lambda matrix: petsc_bytes(sp.triu(matrix)),
    "lower, in gzip": lambda matrix: gzip.compress(petsc_bytes(sp.tril(matrix), ">i8")),
    "both, in tar": lambda matrix: CONTAINERS["tar"](petsc_bytes(matrix)),
    "upper, as text": lambda matrix: market_text(sp.triu(matrix)),
    "declared": lambda matrix: market_text(matrix, "symmetric"),
    "lower, and a zero": lambda matrix: (
        market_text(sp.tril(matrix)).replace(
            f" {sp.tril(matrix).nnz}\n", f" {sp.tril(matrix).nnz + 1}\n1 9 0\n", 1
        )
    ),
}


@pytest.mark.parametrize("stored", HALVES)
def test_a_dry_run_counts_the_mirrored_matrix(stored, tmp_path):
    matrix = ragged()
    half = save(tmp_path, HALVES[stored](matrix), "half")
    plan = run("-f", half, "-mat_symmetric -dry_run -ranks 3").result
    whole = run("-f", save(tmp_path, petsc_bytes(matrix)), "-dry_run -ranks 3").result
    real = run("-f", half, "-mat_symmetric", PRODUCT, ranks=3).result

    assert plan["problem"] == real["problem"] == {"rows": 5000, "nonzeros": matrix.nnz}
    assert plan["balance"] == real["balance"] and not plan["warnings"]
    assert plan["plan"]["bytes_per_iteration"] == whole["plan"]["bytes_per_iteration"]


PIECES = sp.block_diag([line(3)] * 3)


@pytest.mark.parametrize(
    ("matrix", "ranks", "options"),
    [
        (line(9), 8, "-partition metis"),
        (PIECES, 4, "-partition metis"),
        (PIECES, 8, "-partition metis -permute rcm"),
        (PIECES, 4, ""),
    ],
)
def test_every_rank_gets_rows_if_there_are_enough(matrix, ranks, options, tmp_path):
    done = run("-f", save(tmp_path, market_text(matrix)), PRODUCT, options, ranks=ranks)
    assert done.result["balance"]["empty_ranks"] == 0
    assert done.result["balance"]["min_rank_nonzeros"] >= 2


def test_ranks_without_rows_are_counted(tmp_path):
    problem = ["-f", save(tmp_path, market_text(line(4))), "-matload_block_size 2"]
    for done in (run(*problem, PRODUCT, ranks=4), run(*problem, "-dry_run -ranks 4")):
        assert done.result["balance"]["empty_ranks"] == 2
        assert warnings_with("2 of the 4 ranks have no rows", done)
    assert "2 nodes to 4" in run(*problem, "-dry_run -ranks 4 -partition metis", status=2).err

    stencil = run("-n 2 -partition box", PRODUCT, ranks=9)
    assert warnings_with("of the 9 ranks", stencil)


def test_a_run_prints_its_balance(tmp_path):
    done = run("-f", save(tmp_path, petsc_bytes(line(40))), PRODUCT, ranks=4)
    assert done.line("Balance") == "29 to 30 nonzeros a rank, at most 1.02 times the mean"
    assert not warnings_with("balance", done)


@pytest.mark.parametrize(
    ("options", "ranks", "remedy"),
    [
        ("-partition metis", 4, "try fewer ranks"),
        ("", 4, "-partition metis balances"),
        ("-dry_run -ranks 4", 1, "-partition metis balances"),
    ],
)
def test_a_bad_balance_is_a_warning(options, ranks, remedy, tmp_path):
    arrow = sp.lil_matrix(sp.identity(600))
    arrow[0, :] = arrow[:, 0] = 1
    done = run("-f", save(tmp_path, petsc_bytes(arrow)), PRODUCT, options, ranks=ranks)
    (warning,) = warnings_with("out of balance", done)
    assert remedy in warning and done.result["balance"]["max_rank_nonzeros"] >= 600


def with_a_signal_in_metis(folder, settings, wrapper=None):
    env = {"LD_PRELOAD": build(target="shims/signal_in_metis.so"), **settings}
    words = [*(wrapper or []), build(), "-f", save(folder, petsc_bytes(line(400)))]
    return run(
        *words[1:],
        PRODUCT,
        "-partition metis",
        ranks=2,
        program=words[0],
        env=env,
        status=None,
        result=False,
    )


@pytest.mark.parametrize("trap", [1, 2])
def test_sigterm_stops_metis(trap, tmp_path):
    done = with_a_signal_in_metis(tmp_path, {"METIS_TRAP": trap})
    assert done.status == 128 + signal.SIGTERM and "METIS" not in done.err


def test_an_ignored_sigterm_leaves_metis_alone(tmp_path):
    settings = {"METIS_TRAP": 1, "METIS_GOES_ON": 1}
    done = with_a_signal_in_metis(tmp_path, settings, ["env", "--ignore-signal=TERM"])
    assert done.status == 0 and done.line("Validation") == "PASSED"


@pytest.mark.parametrize(
    ("number", "words"),
    [(signal.SIGABRT, "METIS ran out of memory"), (signal.SIGTERM, "METIS failed")],
)
def test_the_signals_that_metis_raises_are_its_errors(number, words, tmp_path):
    done = with_a_signal_in_metis(tmp_path, {"METIS_TRAP": 1, "METIS_RAISES": int(number)})
    assert done.status == 3 and words in done.err
