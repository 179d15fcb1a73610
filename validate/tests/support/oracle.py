"""The problems and CG again, in SciPy and with none of halocg's methods."""

import numpy as np
import scipy.sparse as sp


def kron3(z, y, x):
    return sp.kron(z, sp.kron(y, x)).tocsr()


def q2_line(points):
    elements = (points + 1) // 2
    k, m = np.zeros((2, points + 2, points + 2))
    for first in range(0, points, 2):
        cell = np.s_[first : first + 3, first : first + 3]
        k[cell] += np.array([[7, -8, 1], [-8, 16, -8], [1, -8, 7]]) * elements / 3
        m[cell] += np.array([[4, 2, -1], [2, 16, 2], [-1, 2, 4]]) / (30 * elements)
    return sp.csr_matrix(k[1:-1, 1:-1]), sp.csr_matrix(m[1:-1, 1:-1])


def laplacian(stencil, nx, ny, nz):
    """The matrix, and one of the same shape with a positive entry wherever it stores one."""
    if stencil == "q2":
        (kx, mx), (ky, my), (kz, mz) = (q2_line(n) for n in (nx, ny, nz))
        matrix = kron3(kz, my, mx) + kron3(mz, ky, mx) + kron3(mz, my, kx)
        return matrix, kron3(abs(mz), abs(my), abs(mx))
    h = 1 / (nx - 1)
    weights = [44 * h / 13, -3 * h / 13, -3 * h / 26, -h / 13] if stencil == "27" else [6, -1, 0, 0]
    matrix = 0
    for moves in np.ndindex(2, 2, 2):
        factors = [
            sp.eye(n, k=1) + sp.eye(n, k=-1) if move else sp.eye(n)
            for n, move in zip((nz, ny, nx), moves, strict=True)
        ]
        matrix = matrix + weights[sum(moves)] * kron3(*factors)
    matrix.eliminate_zeros()
    return matrix, abs(matrix)


def conjugate_gradients(matrix, iterations, jacobi=True, norm="preconditioned", solution=1):
    """The residual norms from iteration 0 on, and the final error norm."""
    diagonal = matrix.diagonal() if jacobi else 1
    x = np.zeros(matrix.shape[0])
    r = matrix @ (solution * np.ones_like(x))
    p, previous, norms = 0, 1, []
    while True:
        z = r / diagonal
        squared = {"preconditioned": z @ z, "unpreconditioned": r @ r, "natural": r @ z}[norm]
        norms.append(np.sqrt(squared))
        if len(norms) > iterations:
            return norms, np.linalg.norm(x / solution - 1)
        p = z + (r @ z) / previous * p
        previous = r @ z
        product = matrix @ p
        step = previous / (p @ product)
        x, r = x + step * p, r - step * product


def row_partition_halo(pattern, ranks):
    """Messages and bytes of one product when each rank has a range of rows."""
    owner = np.concatenate(
        [
            np.full(len(part), rank)
            for rank, part in enumerate(np.array_split(range(pattern.shape[0]), ranks))
        ]
    )
    rows, columns = pattern.nonzero()
    foreign = owner[rows] != owner[columns]
    wanted = set(zip(owner[rows][foreign], columns[foreign], strict=True))
    return len({(rank, owner[column]) for rank, column in wanted}), 8 * len(wanted)
