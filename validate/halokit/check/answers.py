"""The rules on what a run computed: its matrix, its product and its solve."""

import math
from typing import List

from ..results.option_table import MAX_POINTS_A_SIDE, SOLVE_STANDARD
from . import model
from .expected import Expectation, expectations
from .judgement import Judgement, Lacking

# halocg records no more residual norms than this.
HISTORY_LIMIT = 1000000
# As a share of a row's scale. FP64 keeps well within it, and FP32 cannot.
PRODUCT_TOLERANCE = 1e-12

# How far a residual norm may be from its reference, as a share of the first norm.
NORM_TOLERANCE = 1e-9
SENSITIVE_NORM_TOLERANCE = 1e-6
# Rounding grows with the iterations, and fastest in the pipelined recurrences. So after the early
# iterations a norm may also be wrong by a share of itself.
EARLY_ITERATIONS = 10
LATE_NORM_TOLERANCE = 1e-4
# A norm that lands very near the tolerance may meet it an iteration sooner or later.
ITERATIONS_TOLERANCE = 1
# Where rounding steers the iterates, their count may differ by this share as well.
SENSITIVE_ITERATIONS_TOLERANCE = 0.1
# The error norm may differ by a share of itself, and by rounding in every row.
ERROR_NORM_TOLERANCE = 1e-3
ERROR_PER_ROW = 1e-9

# The recurrence's last norm drifts from that of b - A x. It may do so by a share of itself, and by
# a share of the first norm, which is larger for a file or a pipelined solve of fixed length.
DRIFT_OF_LAST_NORM = 2e-3
DRIFT_OF_FIRST_NORM = 1e-8
WIDE_DRIFT_OF_FIRST_NORM = 1e-6


def need_a_real_grid(judgement: Judgement) -> None:
    """Ends the rule unless halocg can generate the grid that the result names."""
    stencil = judgement.need("config.stencil")
    for side in judgement.result.sides():
        splits_an_element = stencil == "q2" and side % 2 == 0
        if splits_an_element or not 2 <= side <= MAX_POINTS_A_SIDE:
            raise Lacking(f"there is no such problem as {judgement.result.matrix()}")


def size_of_grid(judgement: Judgement) -> model.Size:
    need_a_real_grid(judgement)
    return model.counts(judgement.need("config.stencil"), judgement.result.sides())


def judge_problem(judgement: Judgement) -> None:
    """The product is right, and a generated matrix has the size of its definition."""
    error = judgement.need("product_error")
    if error > PRODUCT_TOLERANCE:
        judgement.reject(f"the product is wrong by {error:.1e} of a row's scale")

    if judgement.result.matrix_file():
        return
    size = size_of_grid(judgement)
    judgement.require_equal("problem.rows", size.rows, "the grid has")
    judgement.require_equal("problem.nonzeros", size.nonzeros, "the stencil has")
    judgement.confirmed.append("rows and nonzeros")


def last_norm(judgement: Judgement, norms: List[float]) -> float:
    """A history that reached its limit does not end in the last norm."""
    return float(judgement.result.get("solve.final_residual", norms[-1]))


def judge_fixed_length(judgement: Judgement, norms: List[float]) -> None:
    """A solve with -fixed_its takes that many iterations, and works in each."""
    iterations = judgement.need("solve.iterations")
    reason = judgement.need("solve.reason")
    judgement.require_equal("solve.iterations", judgement.need("config.fixed_its"), "-fixed_its is")
    judgement.require(reason == "CONVERGED_ITS", f"the solve ended with {reason}")

    # A step of zero leaves the norm as it was, wherever the solver chose to begin idling.
    idle = [step for step in range(len(norms) - 1) if norms[step] == norms[step + 1]]
    if not idle:
        return

    message = f"nothing was left to solve after iteration {idle[0]} of {iterations}"
    if judgement.rules.input is None:
        judgement.notes.append(message + "; use a larger problem")
    else:
        judgement.reject(message + ", so the rest prove no work")


def judge_tolerance(judgement: Judgement, name: str, value: float) -> None:
    rules = judgement.rules
    loosest = rules.input.fixed if rules.input else {"ksp_rtol": rules.rtol, "ksp_atol": rules.atol}
    allowed = loosest.get(name, SOLVE_STANDARD[name])

    if value > allowed:
        judgement.reject(f"the tolerance is loosened: -{name} {value:g}, not {allowed:g}")
    elif value < allowed:
        judgement.notes.append(
            f"-{name} {value:g} is tighter than {allowed:g}, which lowers the FOM"
        )


def judge_convergence(judgement: Judgement, norms: List[float]) -> None:
    """A solve to a tolerance stops at the first iteration that meets it."""
    reason = judgement.need("solve.reason")
    most_iterations = judgement.need("config.ksp_max_it")
    judgement.require_within("solve.iterations", 0, most_iterations, "-ksp_max_it allows")

    rtol = judgement.need("config.ksp_rtol")
    atol = judgement.need("config.ksp_atol")
    judge_tolerance(judgement, "ksp_rtol", rtol)
    judge_tolerance(judgement, "ksp_atol", atol)

    if reason not in ("CONVERGED_RTOL", "CONVERGED_ATOL"):
        judgement.reject(f"the solve ended with {reason}")

    target = max(rtol * norms[0], atol)
    last = last_norm(judgement, norms)
    if last > target:
        judgement.reject(f"the last residual norm {last:.3e} misses the tolerance's {target:.3e}")

    early = [step for step, norm in enumerate(norms[:-1]) if norm <= target]
    if early:
        judgement.reject(f"the residual history goes on after converging at iteration {early[0]}")


def rounding_in_residual(judgement: Judgement, first_norm: float) -> float:
    """How far rounding may part the recurrence's norm from the true one, however small both are."""
    result = judgement.result
    is_pipelined = judgement.need("config.ksp_type") == "pipecg"
    if result.matrix_file():
        # Rounding goes by |A||x|, which may dwarf b = Ax. Only the run has seen a file's entries.
        from_entries: float = result.get("solve.residual_rounding", 0)
        return WIDE_DRIFT_OF_FIRST_NORM * first_norm + from_entries

    if result.get("config.fixed_its") and is_pipelined:
        return WIDE_DRIFT_OF_FIRST_NORM * first_norm
    return DRIFT_OF_FIRST_NORM * first_norm


def excuses_drift_to_tolerance(judgement: Judgement, first_norm: float, true_norm: float) -> bool:
    """A file's matrix may be ill-conditioned. Its drift is harmless inside the tolerance."""
    rtol = judgement.need("config.ksp_rtol")
    target = max(rtol * first_norm, judgement.need("config.ksp_atol"))
    return bool(judgement.result.matrix_file()) and true_norm <= target


def excuses_drift_at_fixed_length(
    judgement: Judgement, first_norm: float, last: float, true_norm: float
) -> bool:
    """Such a run has no tolerance of its own, so the standard one says what is harmless."""
    result = judgement.result
    is_from_file = bool(result.matrix_file())
    is_pipelined = judgement.need("config.ksp_type") == "pipecg"
    has_more_recurrences = is_pipelined or bool(result.get("config.ksp_cg_single_reduction"))
    target = SOLVE_STANDARD["ksp_rtol"] * first_norm

    may_drift = is_from_file or has_more_recurrences
    is_harmless = may_drift and true_norm <= target + last

    # On a file's matrix it may go on until rounding is all that is left.
    is_at_floor = is_from_file and (has_more_recurrences or last <= target)
    return bool(is_harmless or is_at_floor)


def judge_true_residual(judgement: Judgement, norms: List[float]) -> None:
    """The solver's last norm comes from a recurrence, and must be near that of b - A x."""
    first_norm = norms[0]
    last = last_norm(judgement, norms)
    true_norm = judgement.need("solve.true_residual")

    allowed_drift = DRIFT_OF_LAST_NORM * last + rounding_in_residual(judgement, first_norm)
    is_near = abs(true_norm - last) <= allowed_drift

    if judgement.result.get("config.fixed_its"):
        is_excused = excuses_drift_at_fixed_length(judgement, first_norm, last, true_norm)
    else:
        is_excused = excuses_drift_to_tolerance(judgement, first_norm, true_norm)

    judgement.require(
        is_near or is_excused,
        f"the residual history ends in {last:.6e}, but the true residual is {true_norm:.6e}",
    )


def norm_tolerance(expected: Expectation, step: int) -> float:
    first = expected.norms[0]
    if expected.sensitive:
        return SENSITIVE_NORM_TOLERANCE * first
    if step <= EARLY_ITERATIONS:
        return NORM_TOLERANCE * first
    return NORM_TOLERANCE * first + LATE_NORM_TOLERANCE * expected.norms[step]


def judge_against(judgement: Judgement, norms: List[float], expected: Expectation) -> None:
    """The norms, the iterations and the error are a reference's, as far as it gives them."""
    source = expected.source
    compared = [step for step in sorted(expected.norms) if step < len(norms)]
    for step in compared:
        right = expected.norms[step]
        if abs(norms[step] - right) > norm_tolerance(expected, step):
            judgement.reject(
                f"residual norm {step} is {norms[step]:.9e}, but {source} gives {right:.9e}"
            )
            return

    if expected.iterations is not None:
        done = judgement.need("solve.iterations")
        allowed_difference: float = ITERATIONS_TOLERANCE
        if expected.sensitive:
            allowed_difference += SENSITIVE_ITERATIONS_TOLERANCE * expected.iterations
        judgement.require(
            abs(done - expected.iterations) <= allowed_difference,
            f"the solve took {done} iterations, but {source} takes {expected.iterations}",
        )

    if expected.error_norm is not None:
        error = judgement.need("solve.error_norm")
        right = expected.error_norm
        rounding = ERROR_PER_ROW * math.sqrt(judgement.need("problem.rows"))
        judgement.require(
            abs(error - right) <= ERROR_NORM_TOLERANCE * right + rounding,
            f"the error norm is {error:.6e}, but {source} gives {right:.6e}",
        )

    judgement.confirmed.append(f"{len(compared)} of {len(norms)} residual norms by {source}")


def judge_solve(judgement: Judgement) -> None:
    """The residual history is whole, stops where it should, and agrees with every reference."""
    result = judgement.result
    if result.mode != "solve":
        return

    norms = judgement.need("solve.residual_history")
    iterations = judgement.need("solve.iterations")
    if any(norm is None or norm < 0 for norm in norms):
        raise Lacking("the residual history holds something that is not a norm")
    if len(norms) != min(iterations + 1, HISTORY_LIMIT):
        judgement.reject(f"the residual history has {len(norms)} norms for {iterations} iterations")
    if len(norms) < HISTORY_LIMIT:
        judgement.require_equal("solve.final_residual", float(norms[-1]), "the history ends in")

    if result.get("config.fixed_its"):
        judge_fixed_length(judgement, norms)
    else:
        judge_convergence(judgement, norms)
    judge_true_residual(judgement, norms)

    if not result.matrix_file():
        need_a_real_grid(judgement)
    references = list(expectations(result))
    for expected in references:
        judge_against(judgement, norms, expected)
    if not references:
        judgement.notes.append(
            "there is no reference for this matrix, so its norms are taken on trust"
        )
