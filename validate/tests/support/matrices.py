"""Writes matrix files for the tests, and makes matrices of awkward shapes."""

import numpy as np
import scipy.sparse as sp


def market_text(matrix, storage="general", field="real", rng=None):
    """Entries stay as the matrix has them, duplicates included; `rng` shuffles them."""
    coo = sp.coo_matrix(matrix)
    kept = np.flatnonzero((coo.row >= coo.col) | (storage == "general"))
    if rng is not None:
        rng.shuffle(kept)
    columns = [(coo.row[kept] + 1).tolist(), (coo.col[kept] + 1).tolist()]
    if field != "pattern":
        columns.append(coo.data[kept].astype(int if field == "integer" else float).tolist())
    head = f"%%MatrixMarket matrix coordinate {field} {storage}\n"
    head += f"{coo.shape[0]} {coo.shape[1]} {len(kept)}\n"
    line = " ".join(["%r"] * len(columns)) + "\n"
    return head + "".join([line % entry for entry in zip(*columns, strict=True)])


def petsc_bytes(matrix, index=">i4", value=">f8"):
    csr = sp.csr_matrix(matrix)
    integers = np.concatenate([[1211216, *csr.shape, csr.nnz], np.diff(csr.indptr), csr.indices])
    return integers.astype(index).tobytes() + csr.data.astype(value).tobytes()


def save(folder, content, name="matrix"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def scattered(rng, rows, row_of_entry):
    count = len(row_of_entry)
    places = (row_of_entry, rng.integers(rows, size=count))
    return sp.csr_matrix((rng.uniform(-1, 1, count), places), shape=(rows, rows))


def banded(rng, rows, offsets):
    return sp.diags([rng.uniform(-1, 1, rows - abs(o)) for o in offsets], offsets, format="csr")


def awkward(shape, rng):
    rows = int(rng.integers(6000, 9000))
    if shape == "tiny":
        return scattered(rng, 3, np.array([0, 0, 1, 2]))
    if shape == "ragged":
        lengths = np.minimum(rng.zipf(1.8, rows), 300)
        return scattered(rng, rows, np.repeat(np.arange(rows), lengths))
    if shape == "empty rows":
        return scattered(rng, rows, rng.choice(rng.integers(rows // 3, size=200), size=3000))
    if shape == "long rows":
        long_rows = np.repeat([0, rows // 2, rows - 1], 2 * rows)
        return scattered(rng, rows, long_rows) + banded(rng, rows, [0, 1])
    assert shape == "banded with strays"
    band = banded(rng, rows, [-700, -33, -1, 0, 1, 2, 33, 700])
    return band + scattered(rng, rows, rng.integers(rows, size=40))


SHAPES = ["tiny", "ragged", "empty rows", "long rows", "banded with strays"]


def positive_definite(matrix, rng):
    """Symmetric and diagonally dominant, with the matrix's pattern and its transpose's."""
    both = matrix + matrix.T
    weights = np.asarray(abs(both).sum(axis=1)).ravel()
    return sp.csr_matrix(both + sp.diags(weights + rng.uniform(0.1, 1, len(weights))))


def laplacian_of(edges):
    weights = abs(edges + edges.T)
    return sp.diags(np.asarray(weights.sum(axis=1)).ravel()) - weights


def hard_to_solve(kind, rng):
    """Symmetric positive definite, with the eigenvalues or rows that strain a check of rounding."""
    rows = int(10 ** rng.uniform(0.7, 4.3 if kind in ("arrow", "long rows") else 2.7))
    edges = banded(rng, rows, [1, *rng.choice(range(2, rows), rng.integers(3), replace=False)])
    if kind == "arrow":
        edges = sp.csr_matrix(([0.1] * rows, (range(rows), [0] * rows)), shape=(rows, rows))
    elif kind == "long rows":
        edges += scattered(rng, rows, np.repeat(rng.integers(rows, size=3), rows))
    if kind == "nearly singular":
        shift = 10 ** rng.uniform(-11, -6) * (rng.random(rows) < rng.choice([0.01, 1]))
        shift[0] += 1e-9
    else:
        shift = 10 ** rng.uniform(-4, 0) * rng.integers(1, 8, rows)
    spread = {"badly scaled": rng.uniform(1, 8), "nearly singular": rng.choice([0, 0.3])}
    scale = sp.diags(10 ** (spread.get(kind, 0) * rng.uniform(-1, 1, rows) + rng.uniform(-5, 5)))
    return sp.csr_matrix(scale @ (laplacian_of(edges) + sp.diags(shift)) @ scale)


HARD_KINDS = ["banded", "arrow", "badly scaled", "long rows", "nearly singular"]


def tied(side, penalty):
    """A 5-point Laplacian whose top is tied to its bottom, so across any cut between ranks."""
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], shape=(side, side))
    ties = sp.eye(side * side, k=side * (side - 1))
    ends = sp.diags(laplacian_of(ties).diagonal())
    return sp.csr_matrix(sp.kronsum(line, line) + penalty * laplacian_of(ties) - ends)


def stiff(rng):
    """A mesh with penalties on rows or ties between two, and entries from 1e-100 to 1e100."""
    wide, high = rng.integers(4, 17, 2)
    rows = wide * high
    edges = sp.kronsum(sp.eye(wide, k=1), sp.eye(high, k=1), format="csr")
    if rng.random() < 0.5:
        edges.data *= 10 ** rng.uniform(-1, 1, edges.nnz)
    held = np.zeros(rows)
    held[:wide] = 1
    kind, count = rng.choice(["penalties", "ties", "both", "plain"]), rng.choice([1, 3, wide])
    spread = 10 ** (rng.choice([0, 1]) * rng.uniform(-1, 0, count))
    if kind in ("penalties", "both"):
        held[rng.choice(rows, count, replace=False)] += 10 ** rng.uniform(4, 30) * spread
    if kind in ("ties", "both"):
        ends = rng.integers(rows // 2, size=count), rng.integers(rows // 2, rows, size=count)
        edges += sp.csr_matrix((10 ** rng.uniform(4, 12) * spread, ends), shape=(rows, rows))
    matrix = sp.csr_matrix(laplacian_of(edges) + sp.diags(held))
    highest = 100 - np.log10(matrix.max())
    return matrix * 10 ** rng.choice([0, 0, rng.uniform(-99, highest), -99, highest])
