"""All that the checker knows of each tier's kernels and layouts.

The ranges leave room for a vendor's kernels. Change one only by widening it, since a result that
has passed must go on passing.
"""

from typing import NamedTuple

GIGA = 1e9
VALUE_BYTES = 8  # FP64
INDEX_BYTES = 4
# A product multiplies and adds once for each nonzero.
FLOPS_PER_NONZERO = 2
GIGAFLOPS_PER_NONZERO = 2e-9


class Range(NamedTuple):
    low: float
    high: float


class Step(NamedTuple):
    """What an iteration or a product costs for each row, beside the matrix."""

    flops: Range
    vector_bytes: Range


ITERATION = {
    "baseline": Step(flops=Range(8, 30), vector_bytes=Range(120, 320)),
    "tuned": Step(flops=Range(6, 48), vector_bytes=Range(32, 200)),
}
PRODUCT = Step(flops=Range(0, 0), vector_bytes=Range(16, 32))

# Starting and ending a solve cost no more than this many iterations, products included.
EXTRA_ITERATIONS = 3
# The share of a layout's stored bytes that a product moves.
MATRIX_TRAFFIC = Range(0.75, 1.5)

# No rank's peak memory is above the sum of these. The first is for the program and MPI.
PEAK_IDLE_BYTES = 1e9
PEAK_BYTES_PER_NONZERO = 32
PEAK_BYTES_PER_ROW = 200

# The fused kernels that only one variant of CG runs.
VARIANT_OF_KERNEL = {
    "CGDirMultDot": "cg",
    "CGDirection": "cg",
    "CGSingleUpdate": "single-reduction cg",
    "CGPipeUpdate": "pipecg",
}
# The baseline tier's calls of VecAYPX per iteration, each of which multiplies and adds once a row.
BASELINE_UPDATES = {"cg": 1, "single-reduction cg": 2, "pipecg": 4}
UPDATE_FLOPS_PER_ROW = 2


def least_bytes_per_nonzero(tier: str, layout: str) -> int:
    """CSR has an index for each value. A tuned layout may do without, and may store one half."""
    if tier == "baseline":
        return VALUE_BYTES + INDEX_BYTES
    if "symmetric" in layout:
        return VALUE_BYTES // 2
    return VALUE_BYTES


def is_fused(kernel: str) -> bool:
    return not kernel.startswith("Vec") and kernel not in ("MatMultDiag", "MatMultOffDiag")
