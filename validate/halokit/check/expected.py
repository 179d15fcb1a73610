"""What a solve should have computed: from the problem's definition, and from the references."""

import csv
import functools
from typing import Dict, Iterator, List, NamedTuple, Optional

from .. import ROOT
from ..results.option_table import SOLVE_STANDARD
from ..results.result import Result
from . import model

Row = Dict[str, str]

# Where a reference holds every norm, the definition only has to confirm the start of it.
ITERATIONS_BESIDE_A_REFERENCE = 10
# The iterations whose norms are in the tables of PETSc's figures.
PETSC_ITERATIONS = (0, 1, 5, 10)


class Expectation(NamedTuple):
    source: str
    norms: Dict[int, float]  # by iteration
    error_norm: Optional[float] = None  # given only if it is for the run's last iteration
    iterations: Optional[int] = None  # to reach the run's tolerance
    sensitive: bool = False  # rounding steers the iterates, as on an ill-conditioned matrix


@functools.lru_cache(maxsize=None)
def table(name: str) -> List[Row]:
    """The rows of a table in validate/reference."""
    text = (ROOT / "validate/reference" / f"{name}.tsv").read_text("utf-8-sig")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def has_settings(result: Result, row: Row, *names: str) -> bool:
    """Whether the run agrees in these settings with the options of a reference."""
    words = row.get("options", "").split()
    word_after = dict(zip(words, words[1:]))

    for name in names:
        standard = SOLVE_STANDARD[name]
        kind = type(standard)
        if result.get("config." + name) != kind(word_after.get("-" + name, standard)):
            return False
    return True


def has_same_matrix(result: Result, row: Row) -> bool:
    if "file" in row:
        return bool(
            result.matrix_file() == row["file"]
            and result.get("problem.rows") == int(row["rows"])
            and result.get("problem.nonzeros") == int(row["nonzeros"])
        )

    side = int(row["n"])
    return (
        not result.matrix_file()
        and result.get("config.stencil") == row["stencil"]
        and result.sides() == (side, side, side)
    )


def from_petsc(result: Result, row: Row) -> Expectation:
    norms = {}
    for step in PETSC_ITERATIONS:
        if row[f"norm_{step}"] != "-":
            norms[step] = float(row[f"norm_{step}"])

    iterations = int(row["iterations"])
    sensitive = "file" in row
    has_same_end = not sensitive and result.get("solve.iterations") == iterations
    has_same_tolerance = has_settings(result, row, "ksp_rtol", "ksp_atol")
    stops_alike = has_same_tolerance and not result.get("config.fixed_its")

    return Expectation(
        source="PETSc",
        norms=norms,
        error_norm=float(row["error_norm"]) if has_same_end else None,
        iterations=iterations if stops_alike else None,
        sensitive=sensitive,
    )


def from_history(result: Result, source: str, history: model.History) -> Expectation:
    has_same_end = len(history.norms) == result.get("solve.iterations") + 1
    error_norm = history.error_norm if has_same_end else None
    return Expectation(source, dict(enumerate(history.norms)), error_norm)


def stored_histories(result: Result, norm_type: str) -> Iterator[model.History]:
    """Those that compute-histories made for the run's matrix. All are of Jacobi-CG."""
    for row in table("histories"):
        if norm_type in row and has_same_matrix(result, row):
            norms = [float(norm) for norm in row[norm_type].split()]
            yield model.History(norms, float(row["error_norm"]))


def expectations(result: Result) -> Iterator[Expectation]:
    """All that is known of the run's solve."""
    jacobi = result.get("config.pc_type") == "jacobi"
    norm_type = result.get("config.ksp_norm_type")

    # A seed scales the matrix, which leaves only Jacobi's natural norms as they were.
    if result.seed() is not None and not (jacobi and norm_type == "natural"):
        return

    stored = list(stored_histories(result, norm_type)) if jacobi else []
    if not result.matrix_file():
        wanted = result.get("solve.iterations")
        if stored:
            wanted = min(wanted, ITERATIONS_BESIDE_A_REFERENCE)
        stencil = result.get("config.stencil")
        iterations = model.affordable(stencil, result.sides(), wanted)
        history = model.history(stencil, result.sides(), jacobi, norm_type, iterations)
        yield from_history(result, "the problem's definition", history)

    for history in stored:
        yield from_history(result, "the reference history", history)

    for row in table("stencils") + table("matrices"):
        if has_settings(result, row, "pc_type", "ksp_norm_type") and has_same_matrix(result, row):
            yield from_petsc(result, row)
