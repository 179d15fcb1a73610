"""Blocks, orderings, partitions and mirroring of matrices from files."""

import numpy as np
import pytest
import scipy.sparse as sp
from combinations import every_pair
from emulation import run_emulated
from harness import build, on_one_core, other_build, run, sanitized, seeds
from matrices import market_text, petsc_bytes, save
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay
from tool_harness import edited, judged

QUICK = "-repeat 1 -roofline false"


def mesh(rng, nodes, size, pieces=1, missing=0.0, symmetric=True):
    """Tetrahedra on random points, in no order. Some rows lose all but their diagonal."""
    graphs = []
    for _ in range(pieces):
        points = rng.random((nodes // pieces + 5, 3)) * [4, 1, 1]
        starts, others = Delaunay(points).vertex_neighbor_vertices
        graphs.append(sp.csr_matrix((np.ones(others.size), others, starts)))
    graph = sp.block_diag([*graphs, sp.csr_matrix((pieces - 1, pieces - 1))], "csr")
    upper = sp.triu(sp.kron(graph + sp.identity(graph.shape[0]), np.ones((size, size))), 1, "csr")
    upper.data = -0.1 - rng.random(upper.nnz)
    kept = sp.diags(1.0 * (rng.random(upper.shape[0]) >= missing))
    off = kept @ (upper + (upper.T if symmetric else 0.5 * upper.T)) @ kept
    if not symmetric:
        off.data[rng.random(off.nnz) < missing] = 0
    matrix = sp.csr_matrix(off + sp.diags(1 - 1.1 * np.ravel(off.sum(axis=1))))
    matrix.eliminate_zeros()
    return matrix


def in_rcm_order(matrix, size):
    nodes = reverse_cuthill_mckee(sp.csr_matrix(matrix[::size, ::size]), True)
    order = np.ravel(size * nodes[:, None] + np.arange(size))
    return matrix[order][:, order]


def norms_of(matrix, iterations):
    d, r = matrix.diagonal(), matrix @ np.ones(matrix.shape[0])
    p, norms = r / d, []
    for _ in range(iterations + 1):
        norms.append(np.linalg.norm(r / d))
        q, rz = matrix @ p, r @ (r / d)
        r = r - rz / (p @ q) * q
        p = r / d + r @ (r / d) / rz * p
    return norms


@pytest.mark.parametrize("seed", seeds(24, 16))
def test_norms_are_scipys_however_the_rows_are_dealt_and_stored(seed, tmp_path):
    """Each size of mesh node is solved twice and multiplied once."""
    rng = np.random.default_rng(seed)
    size, solves = 1 + seed % 8, seed % 3 != 2
    pieces, missing = rng.choice([1, 3]), rng.choice([0, 0.02, 0.2])
    matrix = mesh(rng, rng.choice([30, 1800]), size, pieces, missing, solves)
    matrix = in_rcm_order(matrix, size) if rng.random() < 0.3 else matrix
    layouts = ["auto", "blocks", "sell", *["symmetric_blocks"] * 3 * solves]
    options = [
        f"-format {rng.choice(layouts)} -threads {rng.integers(1, 4)} -repeat 2 -roofline false",
        f"-permute {rng.choice(['none', 'rcm'])} -partition {rng.choice(['rows', 'metis'])}",
        rng.choice(["", f"-matload_block_size {size}"]),
        rng.choice(["", "-ksp_type pipecg"]) + " -fixed_its 6" if solves else "-matmult -its 2",
    ]
    content = market_text(matrix) if matrix.nnz < 50000 else petsc_bytes(matrix)
    program = sanitized() if seed % 5 == 0 else None
    path, ranks = save(tmp_path, content), int(rng.integers(1, 5))
    result = run("-f", path, *map(str, options), ranks=ranks, program=program).result
    assert result["problem"]["nonzeros"] == matrix.nnz and not judged(result, samples=1).faults
    if missing < 0.1:
        assert result["config"]["matload_block_size"] == size
    if solves:
        assert result["solve"]["repeatable"]
        assert result["solve"]["residual_history"] == pytest.approx(norms_of(matrix, 6), rel=1e-9)


@pytest.fixture(scope="module")
def elastic(tmp_path_factory):
    folder, matrix = (
        tmp_path_factory.mktemp("m"),
        mesh(np.random.default_rng(1), 20000, 3, 1, 0.003),
    )
    ordered = in_rcm_order(matrix, 3)
    return {
        "scrambled": save(folder, petsc_bytes(matrix), "s"),
        "ordered": save(folder, petsc_bytes(ordered), "o"),
    }


def products(path, options="", ranks=1):
    return run("-f", path, "-matmult -its 1", QUICK, options, ranks=ranks).result


def test_a_few_incomplete_blocks_keep_the_layout(elastic):
    layout = products(elastic["ordered"])["layout"]
    assert layout["name"] == "symmetric_blocks" and layout["bytes_per_nonzero"] < 4.4


def test_entries_between_ranks_are_stored_as_blocks_too(elastic):
    """On four ranks, three quarters of a scrambled matrix are. CSR takes 12 bytes for each."""
    assert (
        products(elastic["scrambled"], "-format symmetric_blocks", 4)["layout"]["bytes_per_nonzero"]
        < 7.9
    )


@pytest.mark.parametrize("place", [0.25, 0.5, 0.62])
def test_a_sample_that_misses_the_long_rows_does_not_decide_the_layout(place, tmp_path):
    solid, before = in_rcm_order(mesh(np.random.default_rng(7), 3000, 3), 3), 3 * int(1e5 * place)
    matrix = sp.block_diag([sp.identity(before), solid, sp.identity(300000 - before)], "csr")
    layout = products(save(tmp_path, petsc_bytes(matrix)), "-matload_block_size 3")["layout"]
    assert layout["name"] == "symmetric_blocks"


def test_an_unsymmetric_matrix_gets_whole_blocks(tmp_path):
    matrix = mesh(np.random.default_rng(2), 500, 5, symmetric=False)
    layout = products(save(tmp_path, petsc_bytes(matrix)))["layout"]
    assert layout["name"] == "blocks" and layout["bytes_per_nonzero"] < 8.2


@pytest.mark.slow
@on_one_core
def test_a_poor_order_is_told_and_each_remedy_shrinks_the_halo(elastic):
    plain = products(elastic["scrambled"], ranks=8)
    assert any("-permute rcm" in warning for warning in plain["warnings"])
    scipys, rcm, metis = (
        products(elastic[name], f"{options} -log_view", 8)
        for name, options in [
            ("ordered", ""),
            ("scrambled", "-permute rcm"),
            ("scrambled", "-partition metis -permute rcm"),
        ]
    )
    halo = [result["halo"]["message_bytes"] for result in (plain, scipys, rcm, metis)]
    assert halo[2] < 1.2 * halo[1] < 0.5 * halo[0] and halo[3] < halo[2]
    product = metis["events"]["MatMult"]
    assert product["flops_max"] < 1.05 * product["flops"] / 8
    assert not any("-permute" in w for result in (scipys, rcm, metis) for w in result["warnings"])
    assert rcm["events"]["MatPermute"]["stage"] == "set_up"


@pytest.mark.parametrize(
    "options", ["-tier baseline", "-backend cuda", "-per_node -ranks_per_copy 2"]
)
def test_ordering_serves_every_tier_back_end_and_copy(options, tmp_path):
    matrix = mesh(np.random.default_rng(3), 200, 2)
    launch = run_emulated if "cuda" in options else run
    path, ordering = save(tmp_path, petsc_bytes(matrix)), "-permute rcm -partition metis"
    solve = launch("-f", path, ordering, "-fixed_its 4", QUICK, options, ranks=3).result["solve"]
    assert solve["residual_history"] == pytest.approx(norms_of(matrix, 4), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("layout", ["blocks", "symmetric_blocks"])
def test_far_entries_and_a_row_too_long_for_a_node_are_left_over(layout, size, tmp_path):
    rows = 140000
    matrix = sp.lil_matrix(sp.diags([-1.0, 3, -1], [-1, 0, 1], shape=(rows, rows)))
    matrix[4, 9:] = matrix[9:, 4] = -1e-5
    matrix[700, rows - 1] = matrix[rows - 1, 700] = -0.5
    options = f"-format {layout} -matload_block_size {size} -fixed_its 3 -threads 2"
    solve = run("-f", save(tmp_path, petsc_bytes(matrix)), options, QUICK).result["solve"]
    assert solve["residual_history"] == pytest.approx(norms_of(sp.csr_matrix(matrix), 3), rel=1e-9)


def corrupting(kind, at=0):
    return {"LD_PRELOAD": build(target="shims/corrupt.so"), "CORRUPT": kind, "CORRUPT_AT": at}


def test_a_wrong_renumbering_fails_validation(tmp_path):
    path = save(tmp_path, petsc_bytes(mesh(np.random.default_rng(4), 100, 1)))
    done = run("-f", path, "-permute rcm", ranks=2, env=corrupting("numbering"), status=1)
    assert "the renumbered matrix is not the file's" in done.err and "FOM" not in done.out


def test_a_wrong_row_is_named_as_the_file_numbers_it(tmp_path):
    """A path that visits the rows in a shuffled order has one coupled row on each of two ranks."""
    order = np.random.default_rng(5).permutation(40)
    place = np.argsort(order)
    matrix = sp.diags([-1.0, 3, -1], [-1, 0, 1], shape=(40, 40), format="csr")[place][:, place]
    path = save(tmp_path, market_text(matrix))
    done = run("-f", path, "-permute rcm -matmult", ranks=2, env=corrupting("halo", 1), status=1)
    assert any(f"in row {order[middle] + 1} for one" in done.err for middle in (19, 20))
    matrix[order[7], order[7]] = -3
    refusal = run("-f", save(tmp_path, market_text(matrix)), "-permute rcm", status=2).err
    assert f"entry ({order[7] + 1}, {order[7] + 1})" in refusal


@pytest.mark.parametrize(
    ("stored", "encode", "ranks"),
    every_pair(["upper", "lower", "rounded", "other"], [petsc_bytes, market_text], [1, 3]),
)
def test_one_triangle_is_mirrored(stored, encode, ranks, tmp_path):
    rng = np.random.default_rng(6)
    matrix = mesh(rng, 60, 3)
    lower = sp.tril(matrix, -1, "csr")
    lower.data *= 1 + (3e-16 if stored == "rounded" else 1) * rng.random(lower.nnz)
    saved = {"upper": sp.triu(matrix), "lower": sp.tril(matrix)}.get(
        stored, sp.triu(matrix) + lower
    )
    problem = ["-f", save(tmp_path, encode(saved)), QUICK]
    told = run(*problem, "-matmult -its 1", ranks=ranks).out
    assert ("-mat_symmetric" in told) == (stored != "other")
    done = run(*problem, "-mat_symmetric -fixed_its 5", ranks=ranks)
    assert (
        done.result["layout"]["name"] == "symmetric_blocks" and "only to rounding" not in done.out
    )
    assert done.result["solve"]["residual_history"] == pytest.approx(norms_of(matrix, 5), rel=1e-9)
    assert ("this is another matrix" in done.out) == (stored == "other")
    unmirrored = edited(done.result, {"config.mat_symmetric": False})
    assert judged(done.result).result.problem() != judged(unmirrored).result.problem()


@pytest.mark.parametrize(
    ("options", "ranks", "words"),
    [
        ("-matload_block_size 7", 1, "does not divide the matrix's 3 rows"),
        ("-matload_block_size 9", 1, "at most 8"),
        ("-partition metis -matload_block_size 1", 4, "3 nodes to 4 ranks; use fewer"),
        ("-n 4 -permute rcm", 1, "are for a matrix from -f"),
        ("-n 4 -partition metis", 1, "are for a matrix from -f"),
    ],
)
def test_refusals(options, ranks, words, tmp_path):
    assert (
        words
        in run("-f", save(tmp_path, petsc_bytes(np.eye(3))), options, ranks=ranks, status=2).err
    )


def test_a_build_without_metis_names_the_remedy(tmp_path):
    path = save(tmp_path, petsc_bytes(np.eye(3)))
    assert "make setup" in run("-f", path, "-partition metis", program=other_build(), status=2).err


def test_a_dry_run_counts_the_graph_on_the_rank_that_gathers_it(elastic):
    plain, ordered = (
        run("-f", elastic["scrambled"], "-dry_run -ranks 64", options).result
        for options in ("", "-permute rcm")
    )
    graph = ordered["plan"]["max_rank_bytes"] - plain["plan"]["max_rank_bytes"]
    assert graph > 8 * plain["problem"]["nonzeros"]


def test_a_dry_run_says_when_a_file_may_need_far_more(elastic):
    def printed(options):
        return run("-f", elastic["scrambled"], "-dry_run", options).out

    assert "before any ordering" in printed("-permute rcm")
    assert "sizes a file as CSR" in printed("-format blocks -matload_block_size 1")
    assert "Warning" not in printed("-format csr")
