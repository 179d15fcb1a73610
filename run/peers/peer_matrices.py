"""The matrices of the peer benchmark, built with SciPy and saved as PETSc binary files."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay

Matrix = Any
PETSC_MATRIX_MARK = 1211216  # the first integer of a binary matrix file


def kron3(z: Matrix, y: Matrix, x: Matrix) -> Matrix:
    """The operator on a cube that applies one matrix along each axis."""
    return sp.kron(z, sp.kron(y, x, format="csr"), format="csr")


def neighbours(n: int) -> Matrix:
    """Joins each point of a line to the two beside it."""
    return sp.diags([1.0, 1.0], [-1, 1], shape=(n, n), format="csr")


def seven_point(n: int) -> Matrix:
    one, line = sp.identity(n), 2 * sp.identity(n) - neighbours(n)
    return kron3(line, one, one) + kron3(one, line, one) + kron3(one, one, line)


def twenty_seven_point(n: int) -> Matrix:
    # Powers of two mark each entry with the number of axes along which it moves.
    marks = sp.identity(n) + 2 * neighbours(n)
    matrix = kron3(marks, marks, marks)
    by_mark = np.array([0, 44, -3, 0, -1.5, 0, 0, 0, -1]) / 13 / (n - 1)
    matrix.data = by_mark[matrix.data.astype(np.int8)]
    return matrix


def q2(n: int) -> Matrix:
    """The Laplacian of triquadratic elements, from the stiffness and mass matrices of a line."""
    elements = (n + 1) // 2

    def assemble(element: list[list[int]], scale: float) -> Matrix:
        whole = np.zeros((n + 2, n + 2))
        for first in range(0, n, 2):
            whole[first : first + 3, first : first + 3] += element
        return sp.csr_matrix(scale * whole[1:-1, 1:-1])

    stiffness = assemble([[7, -8, 1], [-8, 16, -8], [1, -8, 7]], elements / 3)
    mass = assemble([[4, 2, -1], [2, 16, 2], [-1, 2, 4]], 1 / (30 * elements))

    matrix = kron3(stiffness, mass, mass)
    # Adding the values, not the matrices, keeps the entries that cancel.
    matrix.data += kron3(mass, stiffness, mass).data + kron3(mass, mass, stiffness).data
    return matrix


def random_values(n: int, symmetric: bool) -> Matrix:
    matrix = twenty_seven_point(n)
    matrix.data *= np.random.default_rng(1).uniform(0.5, 1, matrix.nnz)
    # The stencil's own diagonal outweighs the rest, so the matrix stays positive definite.
    matrix.setdiag(44 / 13 / (n - 1))
    return (matrix + matrix.T).tocsr() if symmetric else matrix


def renumbered_mesh(n: int) -> Matrix:
    order = np.random.default_rng(2).permutation(n**3)
    return twenty_seven_point(n)[order][:, order]


def ragged_rows(rows: int) -> Matrix:
    """Pareto row lengths from 4 upwards, near the diagonal, and eight rows that span the matrix."""
    random = np.random.default_rng(3)
    lengths = np.minimum(4 * (1 + random.pareto(1.2, rows)), 5000).astype(np.int64)
    lengths[random.choice(rows, 8)] = rows // 4
    row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    reach = np.repeat(np.maximum(20000, 2 * lengths), lengths)
    column = (row + random.integers(-reach, reach)) % rows
    return sp.csr_matrix((random.uniform(-1, 1, row.size), (row, column)), shape=(rows, rows))


@cache
def tetrahedra(nodes: int) -> Matrix:
    """The graph of linear tetrahedra on random points in a slab."""
    points = np.random.default_rng(4).random((nodes, 3)) * [2, 1, 1]
    starts, others = Delaunay(points).vertex_neighbor_vertices
    return (sp.csr_matrix((np.ones(others.size), others, starts)) + sp.identity(nodes)).tocsr()


def with_random_weights(upper: Matrix, random: np.random.Generator, mirror: float = 1) -> Matrix:
    """Random values on an upper triangle's pattern, and a diagonal that just outweighs them."""
    upper.data = -0.1 - random.random(upper.nnz)
    off = upper + mirror * upper.T
    sums = np.ravel(off.sum(axis=1))
    return (off - sp.diags(sums * (1 + 1e-3 * random.random(sums.size)))).tocsr()


def boxes(side: int, ranks: int, points: int, joined: bool) -> Matrix:
    """A box for each rank. Joined, each works as a rank in the middle of a large job does: what
    lies beyond any of its faces, edges or corners is the opposite side of another rank's box."""

    def pattern(along_axis: Matrix) -> Matrix:
        one = sp.identity(side)
        if points == 27:
            return kron3(one + along_axis, one + along_axis, one + along_axis)
        return (
            kron3(along_axis, one, one) + kron3(one, along_axis, one) + kron3(one, one, along_axis)
        )

    inside = sp.triu(pattern(neighbours(side)), 1, "csr")
    upper = sp.kron(sp.identity(ranks), inside, "csr")
    if joined:
        ends = sp.eye(side, k=side - 1) + sp.eye(side, k=1 - side)
        across = sp.triu(pattern(neighbours(side) + ends), 1, "csr") - inside
        next_rank = sp.eye(ranks, k=1) + sp.eye(ranks, k=1 - ranks)
        upper += sp.kron(next_rank, across, "csr")

    upper.eliminate_zeros()
    return with_random_weights(upper, np.random.default_rng(6))


def mesh(nodes: int, unknowns: int, ordered: bool, symmetric: bool = True) -> Matrix:
    graph = tetrahedra(nodes)
    upper = sp.triu(sp.kron(graph, np.ones((unknowns, unknowns)), "csr"), 1, "csr")
    matrix = with_random_weights(upper, np.random.default_rng(5), mirror=1 if symmetric else 0.5)
    if not ordered:
        return matrix

    # A mesh node's unknowns stay together.
    first_rows = unknowns * reverse_cuthill_mckee(graph, symmetric_mode=True)
    order = np.ravel(first_rows[:, None] + np.arange(unknowns))
    return matrix[order][:, order]


BUILDERS: dict[str, Callable[[], Matrix]] = {
    "27": lambda: twenty_seven_point(128),
    "odd": lambda: twenty_seven_point(107),
    "7": lambda: seven_point(200),
    "q2": lambda: q2(95),
    "random": lambda: random_values(128, symmetric=True),
    "unsymmetric": lambda: random_values(128, symmetric=False),
    "renumbered": lambda: renumbered_mesh(112),
    "ragged": lambda: ragged_rows(2000000),
    "mesh3-ordered": lambda: mesh(300000, 3, ordered=True),
    "mesh3-scrambled": lambda: mesh(300000, 3, ordered=False),
    "mesh1-ordered": lambda: mesh(1200000, 1, ordered=True),
    "mesh1-scrambled": lambda: mesh(1200000, 1, ordered=False),
    "mesh5-unsymmetric": lambda: mesh(100000, 5, ordered=True, symmetric=False),
}


def build(name: str) -> Matrix:
    """Boxes have names such as inner-27-64-2 and apart-27-64-2: points, side and ranks."""
    if name in BUILDERS:
        return BUILDERS[name]()

    kind, points, side, ranks = name.split("-")
    return boxes(int(side), int(ranks), int(points), joined=kind == "inner")


def save_petsc(matrix: Matrix, path: Path) -> None:
    matrix.sort_indices()
    with open(path, "wb") as file:
        for integers in ([PETSC_MATRIX_MARK, *matrix.shape, matrix.nnz], np.diff(matrix.indptr)):
            np.asarray(integers, ">i4").tofile(file)
        matrix.indices.astype(">i4").tofile(file)
        matrix.data.astype(">f8").tofile(file)


def prepare(name: str, folder: Path) -> tuple[Path, float]:
    """Returns the matrix's file, made if need be, and the norm of the matrix times ones."""
    path, norm_path = folder / f"{name}.petsc", folder / f"{name}.norm"
    if not norm_path.exists():
        matrix = build(name)
        save_petsc(matrix, path)
        norm_path.write_text(str(np.linalg.norm(matrix @ np.ones(matrix.shape[0]))))
    return path, float(norm_path.read_text())
