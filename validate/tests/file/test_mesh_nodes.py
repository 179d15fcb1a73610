"""Meshes as codes assemble them: with supports, constraints, dropped zeros and other orders."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from harness import run
from matrices import petsc_bytes, save
from test_ordering import QUICK, norms_of

SIDE = 10
NODES = SIDE**3


def select(matrix, rows):
    return sp.csr_matrix(matrix)[rows][:, rows]


def random():
    return np.random.default_rng(1)


def chosen(count, among):
    return random().choice(among, count, replace=False)


@functools.cache
def solid(size=3, side=SIDE, shuffled=True):
    """Trilinear elements with random values."""
    near = sp.diags([1.0, 1.0, 1.0], [-1, 0, 1], (side, side))
    graph = sp.kron(sp.kron(near, near, "csr"), near, "csr")
    if shuffled:
        graph = select(graph, random().permutation(side**3))
    upper = sp.triu(sp.kron(graph, np.ones((size, size)), "csr"), 1, "csr")
    upper.data = -0.1 - random().random(upper.nnz)
    return made_definite(upper)


def made_definite(upper):
    both = upper + upper.T
    return sp.csr_matrix(both + sp.diags(1 - 1.1 * np.ravel(both.sum(axis=1))))


def without(matrix, rows):
    return select(matrix, np.delete(np.arange(matrix.shape[0]), rows))


def with_identity_rows(matrix, rows):
    free = np.ones(matrix.shape[0])
    free[rows] = 0
    fixed = sp.csr_matrix(sp.diags(free) @ matrix @ sp.diags(free) + sp.diags(1 - free))
    fixed.eliminate_zeros()
    return fixed


def with_zeros_dropped(matrix, share):
    upper = sp.triu(matrix, 1, "csr")
    upper.data[random().random(upper.nnz) < share] = 0
    upper.eliminate_zeros()
    return made_definite(upper)


def constrained(matrix, at, *lengths):
    """One more unknown for each length, from row `at` on, tied to so many of the others."""
    rows = matrix.shape[0]
    ties = sp.lil_matrix((len(lengths), rows))
    for i, length in enumerate(lengths):
        ties[i, chosen(length, rows)] = -(2.0**-10)
    whole = sp.bmat([[matrix, ties.T], [ties, sp.diags(1.0 * np.array(lengths))]])
    return select(whole, np.insert(np.arange(rows), at, rows + np.arange(len(lengths))))


def by_component(matrix, size=3):
    return select(matrix, np.arange(matrix.shape[0]).reshape(-1, size).T.ravel())


def mixed(*sizes):
    size_of_node = random().choice(sizes, NODES)
    return select(solid(max(sizes)), np.flatnonzero(np.arange(max(sizes)) < size_of_node[:, None]))


def solved(matrix, folder, options="", ranks=1):
    """The result of a run, which has SciPy's norms in every one of its solves."""
    path = save(folder, petsc_bytes(matrix))
    done = run("-f", path, QUICK, "-fixed_its 4 -repeat 2", options, ranks=ranks)
    solve = done.result["solve"]
    assert solve["repeatable"]
    assert solve["residual_history"] == pytest.approx(norms_of(matrix, 4), rel=1e-9)
    return done


def assert_blocks(done, size, most_bytes):
    layout = done.result["layout"]
    assert (layout["name"], layout["block_size"]) == ("symmetric_blocks", size)
    assert layout["bytes_per_nonzero"] < most_bytes


# With the block size to be found, and the most bytes a nonzero. Single entries take over 6.
IN_FILE_ORDER = {
    "rollers": (lambda: without(solid(), 3 * chosen(40, NODES) + 2), 3, 4.5),
    "identity rows": (lambda: with_identity_rows(solid(), chosen(60, 3 * NODES)), 3, 4.6),
    "an extra unknown first": (lambda: constrained(solid(), 0, 1), 3, 4.4),
    "a constraint first": (lambda: constrained(solid(), 0, 3 * NODES), 3, 4.8),
    "a constraint within a mesh node": (lambda: constrained(solid(), 1000, 3 * NODES), 3, 4.8),
    "constraints last": (lambda: constrained(solid(), 3 * NODES, 900, 800, 700, 1), 3, 4.8),
    "dropped zeros": (lambda: with_zeros_dropped(constrained(solid(), 0, 1), 0.15), 3, 5.2),
    "pairs": (lambda: without(solid(2), [0, 7, 500]), 2, 4.7),
    "sevens": (lambda: without(solid(7, 7), [0, 100]), 7, 4.3),
    "tens": (lambda: without(solid(10, 6), [33]), 5, 4.3),
    "shells and solids": (lambda: mixed(3, 6), 3, 4.4),
    "twos and threes": (lambda: mixed(2, 3, 3), 3, 5.7),
}


@pytest.mark.parametrize("kind", IN_FILE_ORDER)
def test_blocks_start_where_the_mesh_nodes_do(kind, tmp_path):
    make, size, most_bytes = IN_FILE_ORDER[kind]
    assert_blocks(solved(make(), tmp_path), size, most_bytes)


APART = {
    "by component": (lambda: by_component(solid()), 3, 4.4),
    "with dropped zeros": (lambda: by_component(with_zeros_dropped(solid(), 0.05)), 3, 4.7),
    "with supports": (lambda: without(by_component(solid()), chosen(40, NODES)), 3, 4.6),
    "with constraints": (lambda: constrained(by_component(solid()), 5, 1000, 900), 3, 4.8),
    "shuffled rows": (lambda: select(solid(4), random().permutation(4 * NODES)), 4, 4.3),
}


@pytest.mark.parametrize("kind", APART)
def test_ordering_brings_a_mesh_nodes_rows_together(kind, tmp_path):
    make, size, most_bytes = APART[kind]
    done = solved(make(), tmp_path, "-permute rcm")
    assert_blocks(done, size, most_bytes)
    assert done.result["config"]["matload_block_size"] is None


@pytest.mark.parametrize("shuffled", [False, True])
def test_neighbouring_points_of_a_grid_are_no_mesh_node(shuffled, tmp_path):
    done = solved(solid(1, 12, shuffled), tmp_path, "-permute rcm" if shuffled else "")
    assert done.result["layout"]["block_size"] == 1


@pytest.mark.parametrize(
    ("layout", "last_chunk_rows", "ranks", "threads"),
    [
        ("symmetric_blocks", 1, 1, 3),
        ("symmetric_blocks", 2, 1, 2),
        ("symmetric_blocks", 700, 5, 1),
        ("blocks", 2, 1, 3),
        ("blocks", 700, 2, 2),
    ],
)
def test_mesh_nodes_may_cross_chunks_threads_and_ranks(
    layout, last_chunk_rows, ranks, threads, tmp_path
):
    """The values are stiff, so that padding which took in a neighbour's would show."""
    rows = 2 * 1536 + last_chunk_rows
    matrix = without(solid(3, 11), chosen(100, 3 * 11**3))[: rows - 1, : rows - 1]
    scale = sp.diags(2.0 ** random().integers(-20, 20, rows))
    stiff = sp.csr_matrix(scale @ constrained(matrix, 1536, 2000) @ scale)
    done = solved(stiff, tmp_path, f"-format {layout} -threads {threads}", ranks)
    assert done.result["layout"]["block_size"] == 3


def halo_of(done):
    return done.result["halo"]["message_bytes"]


@pytest.mark.parametrize("ordering", ["-permute rcm", "-partition metis"])
def test_triples_that_straddle_mesh_nodes_do_not_swell_the_halo(ordering, tmp_path):
    matrix = without(solid(), [2, 122, 242])
    found = solved(matrix, tmp_path, ordering, 3)
    single = solved(matrix, tmp_path, f"{ordering} -matload_block_size 1", 3)
    assert halo_of(found) < 1.2 * halo_of(single)

    # No -matload_block_size would repeat this run.
    assert found.result["config"]["matload_block_size"] is None
    assert "-matload_block_size" not in found.out


@pytest.mark.parametrize(
    ("make", "ordering", "printed"),
    [
        (lambda: solid(), "-permute rcm", 3),
        (lambda: without(solid(), [2975, 2984, 2999]), "", 3),
        (lambda: without(solid(), [2975, 2984, 2999]), "-permute rcm", None),
        (lambda: solid(10, 6), "-permute rcm", None),
    ],
    ids=["regular", "a few rollers", "a few rollers, ordered", "two blocks to a mesh node"],
)
def test_a_size_is_printed_only_if_stating_it_gives_the_same_order(
    make, ordering, printed, tmp_path
):
    done = solved(make(), tmp_path, ordering)
    assert done.result["config"]["matload_block_size"] == printed
    assert ("-matload_block_size" in done.out) == (printed is not None)

    if printed:
        stated = solved(make(), tmp_path, f"{ordering} -matload_block_size {printed}")
        assert stated.result.get("renumbering") == done.result.get("renumbering")


def test_ranks_are_cut_between_mesh_nodes_while_most_are_in_step(tmp_path):
    """An even split would give the first rank 1499 rows, and the baseline other bits."""
    matrix = without(solid(), [2, 122, 242])
    found = solved(matrix, tmp_path, "-tier baseline", 2).result
    stated = solved(matrix, tmp_path, "-tier baseline -matload_block_size 3", 2).result
    assert found["balance"] == stated["balance"]
    assert found["solve"]["residual_history"] == stated["solve"]["residual_history"]


def with_multipliers():
    """Each holds one unknown, and has that entry alone."""
    holds = sp.identity(3 * NODES, format="csr")[3 * chosen(150, NODES)]
    return sp.bmat([[solid(), holds.T], [holds, None]])


def with_multipliers_on_adjacent_rows():
    """Each pair holds one mesh node's last unknown and the next one's first, and has a diagonal."""
    firsts = 3 * (1 + chosen(75, NODES - 1))
    holds = sp.identity(3 * NODES, format="csr")[np.sort([*firsts, *(firsts - 1)])]
    return sp.bmat([[solid(), holds.T], [holds, -1e-8 * sp.identity(150)]])


def with_rows_zeroed():
    """As MatZeroRows leaves a clamp, its columns intact, in a mesh that is also on rollers."""
    clamped, on_rollers = np.split(chosen(450, NODES), [150])
    free = np.ones((NODES, 3))
    free[clamped] = 0
    zeroed = sp.csr_matrix(sp.diags(free.ravel()) @ solid() + sp.diags(1 - free.ravel()))
    zeroed.eliminate_zeros()
    return without(zeroed, 3 * on_rollers)


@pytest.mark.parametrize(
    "make", [with_multipliers, with_multipliers_on_adjacent_rows, with_rows_zeroed]
)
def test_short_rows_do_not_join_distant_mesh_nodes(make, tmp_path):
    path = save(tmp_path, petsc_bytes(make()))
    found, single = (
        run("-f", path, QUICK, "-matmult -its 1 -permute rcm", options).result
        for options in ("", "-matload_block_size 1")
    )
    assert found["layout"]["block_size"] == 3

    distance = found["renumbering"]["mean_distance_after"]
    assert distance < 1.2 * single["renumbering"]["mean_distance_after"]


def test_dense_rows_are_set_aside_and_the_gain_is_told(tmp_path):
    """Each constraint needs the values that it ties, and each rank the constraints."""
    matrix = solid(1, 20)
    alone = solved(matrix, tmp_path, "-permute rcm", 3)
    tied = solved(constrained(matrix, 77, 300, 200), tmp_path, "-permute rcm", 3)
    assert halo_of(tied) < 1.1 * halo_of(alone) + 8 * 500

    told = tied.result["renumbering"]
    assert told["dense_rows"] == 2 and "Dense rows:    2," in tied.out
    assert told["halo_bytes_after"] == halo_of(tied) < told["halo_bytes_before"] / 3
    assert told["mean_distance_after"] < told["mean_distance_before"] / 2
    assert f"halo from {told['halo_bytes_before']} to {halo_of(tied)} bytes" in tied.out
    assert "renumbering has" not in tied.out


@pytest.mark.parametrize(("ranks", "harm"), [(1, "further from the diagonal"), (3, "halo larger")])
def test_a_renumbering_that_loses_says_so(ranks, harm, tmp_path):
    matrix = solid(1, 16, shuffled=False)
    done = solved(matrix, tmp_path, "-permute rcm", ranks)
    assert any(harm in w and "without -permute rcm" in w for w in done.result["warnings"])

    told = done.result["renumbering"]
    if ranks == 1:
        entries = matrix.tocoo()
        assert told["mean_distance_before"] == pytest.approx(abs(entries.row - entries.col).mean())
    else:
        assert told["halo_bytes_before"] == halo_of(solved(matrix, tmp_path, ranks=ranks))
