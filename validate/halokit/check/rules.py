"""The run rules of docs/run-rules.md, applied to one result."""

import collections
import functools
import math
import statistics
from typing import Callable, List, Optional, Tuple

from ..base.console import counted, listed
from ..results.option_table import MAX_POINTS_A_SIDE, OPTIONS
from ..results.results import SOLVE_STANDARD, Result
from . import consistency, costs, model
from .expected import Expectation, expectations
from .judgement import ANY_CORRECT_RUN, Incomplete, Judgement, Rules

HISTORY_LIMIT = 1000000
PRODUCT_TOLERANCE = 1e-12
# A vendor may add a back end or a layout. Every other choice must be one that the checker knows.
OPEN_CHOICES = ("backend", "mat_type", "vec_type", "format")
NEEDED_CHOICES = ("stencil", "tier", "ksp_type", "pc_type", "ksp_norm_type")
LEAST_MEMORY_FILLED = 0.5  # of what -memory_fraction asks


def judge_choices(j: Judgement) -> None:
    for name, option in OPTIONS.items():
        key = "config." + name
        found = j.need(key) if name in NEEDED_CHOICES else j.result.get(key)
        if option.choices and found is not None and found not in option.choices:
            unknown = f"-{name} {found} is none of {', '.join(option.choices)}"
            if name in OPEN_CHOICES:
                j.notes.append(unknown + "; read the source that adds it")
            else:
                j.faults.append(unknown + ", so the run cannot be judged")


def judge_input(j: Judgement) -> None:
    named = j.rules.input
    if named is None:
        return
    seeded = j.result.seed() is not None and "ksp_norm_type" in named.fixed
    norm = {"ksp_norm_type": "natural"} if seeded else {}
    for key, value in {**named.fixed, **named.suggested, **norm}.items():
        found = j.result.matrix_file() if key == "f" else j.result.get("config." + key)
        if found is None and key in OPTIONS and OPTIONS[key].kind is bool:
            found = OPTIONS[key].default  # an earlier release lacked the option
        if found != value:
            wanted, had = ("unset" if v is None or v == "" else v for v in (value, found))
            difference = f"input {named.name} has {key} {wanted}, but the run had {had}"
            if key in named.fixed:
                j.faults.append(difference)
            else:
                j.notes.append(difference + ", as the run rules allow")
    if j.result.get("config.tier") == "baseline" and j.result.mode == "solve":
        standard = {"ksp_type": "cg", "ksp_cg_single_reduction": False}
        j.require(
            all(j.need("config." + key) == named.fixed.get(key, standard[key]) for key in standard),
            "the baseline tier of a named input uses classic CG, unless the input says otherwise",
        )


def judge_memory_filled(j: Judgement) -> None:
    fraction = j.rules.input and j.rules.input.fixed.get("memory_fraction")
    if not fraction:
        return
    if j.need("config.backend") != "cpu":
        j.notes.append("a device's memory is not recorded, so the grid's size is taken on trust")
        return
    hosts = collections.Counter(place.get("host") for place in j.need("machine.placement"))
    stated = 1e9 * j.result.get("config.rank_memory", 0)
    asked = fraction * (stated or j.need("machine.node_memory_bytes") / max(hosts.values()))
    idle, a_nonzero, a_row = costs.PEAK_BYTES
    grid = a_nonzero * j.need("problem.nonzeros") + a_row * j.need("problem.rows")
    filled = min(idle + grid / j.need("config.ranks"), j.need("memory.max_rank_peak_bytes"))
    j.require(
        filled >= LEAST_MEMORY_FILLED * asked,
        f"-memory_fraction {fraction:g} is {asked / 1e9:.3g} GB a rank, "
        f"but this grid fills at most {filled / 1e9:.3g} GB",
    )


def judge_tier(j: Judgement) -> None:
    tier, layout = j.need("config.tier"), j.need("layout.name")
    j.require(j.rules.tier in (None, tier), f"the tier is {tier}, not {j.rules.tier}")
    if tier == "baseline":
        j.require(layout == "csr", f"the baseline tier is CSR, but the layout is {layout}")
        logged = [name for name, e in j.result.get("events", {}).items() if e.get("kernel")]
        kernels = dict.fromkeys([*logged, *j.result.get("roofline.kernels", {})])
        fused = list(filter(costs.is_fused, kernels))
        j.require(not fused, f"the baseline tier has no fused kernels, but ran {listed(fused)}")
    stored = j.need("layout.bytes_per_nonzero")
    least: float = costs.least_bytes_a_nonzero(tier, layout)
    if stored < least and "symmetric" in layout and j.result.matrix_file():
        # Zeros that a file lists below the diagonal count as nonzeros, yet need no mirror image.
        j.notes.append(f"{stored:.3g} bytes a nonzero is right only if the file lists many zeros")
        diagonal = j.need("problem.rows") if j.result.mode == "solve" else 1
        least = min(least, 8 * diagonal / max(j.need("problem.nonzeros"), 1))
    j.require(
        stored >= least,
        f"{stored:.3g} bytes a nonzero cannot hold the {tier} tier's {layout} layout in FP64",
    )


def grid_of(j: Judgement) -> Tuple[str, model.Sides]:
    stencil, sides = j.need("config.stencil"), j.result.sides()
    if not all(2 <= side <= MAX_POINTS_A_SIDE and (stencil != "q2" or side % 2) for side in sides):
        raise Incomplete(f"there is no such problem as {j.result.matrix()}")
    return stencil, sides


def judge_problem(j: Judgement) -> None:
    error = j.need("product_error")
    j.require(error <= PRODUCT_TOLERANCE, f"the product is wrong by {error:.1e} of a row's scale")
    if j.result.matrix_file():
        return
    rows, nonzeros = model.counts(*grid_of(j))
    j.recomputed("problem.rows", rows, "the grid has")
    j.recomputed("problem.nonzeros", nonzeros, "the stencil has")
    j.confirmed.append("rows and nonzeros")


def judge_length(j: Judgement) -> None:
    samples, least = len(j.need("seconds.samples")), j.rules.samples
    j.require(samples >= least, f"the run is too short: {counted(samples, 'sample')}, not {least}")
    seconds = j.result.timed_seconds()
    j.require(
        seconds >= j.rules.seconds * (1 - 1e-9),
        f"the run is too short: its samples fill {seconds:.3g} s, not {j.rules.seconds:g} s",
    )


def judge_node_count(j: Judgement) -> None:
    nodes, least = (
        j.result.nodes() if j.result.mode == "dry_run" else len(j.result.hosts()),
        j.rules.nodes,
    )
    j.require(
        least <= 1 or nodes >= least,
        f"it takes {counted(nodes, 'node')}, and at least {least} are demanded",
    )


def judge_stopping(j: Judgement, norms: List[float]) -> None:
    iterations, reason = j.need("solve.iterations"), j.need("solve.reason")
    last = j.result.get("solve.final_residual", norms[-1])
    if j.result.get("config.fixed_its"):
        j.recomputed("solve.iterations", j.need("config.fixed_its"), "-fixed_its is")
        j.require(reason == "CONVERGED_ITS", f"the solve ended with {reason}")
        # A step of zero leaves the norm as it was, wherever the solver chose to begin idling.
        idle = [k for k in range(len(norms) - 1) if norms[k] == norms[k + 1]]
        if idle:
            message = f"nothing was left to solve after iteration {idle[0]} of {iterations}"
            if j.require(j.rules.input is None, message + ", so the rest prove no work"):
                j.notes.append(message + "; use a larger problem")
        return
    j.within("solve.iterations", 0, j.need("config.ksp_max_it"), "-ksp_max_it allows")
    rtol, atol = j.need("config.ksp_rtol"), j.need("config.ksp_atol")
    own = {"ksp_rtol": j.rules.rtol, "ksp_atol": j.rules.atol}
    most = j.rules.input.fixed if j.rules.input else own
    for name, value in (("ksp_rtol", rtol), ("ksp_atol", atol)):
        allowed = most.get(name, SOLVE_STANDARD[name])
        j.require(
            value <= allowed, f"the tolerance is loosened: -{name} {value:g}, not {allowed:g}"
        )
        if value < allowed:
            j.notes.append(f"-{name} {value:g} is tighter than {allowed:g}, which lowers the FOM")
    target = max(rtol * norms[0], atol)
    j.require(reason in ("CONVERGED_RTOL", "CONVERGED_ATOL"), f"the solve ended with {reason}")
    j.require(
        last <= target, f"the last residual norm {last:.3e} misses the tolerance's {target:.3e}"
    )
    early = [k for k, norm in enumerate(norms[:-1]) if norm <= target]
    if early:
        j.faults.append(f"the residual history goes on after converging at iteration {early[0]}")


def judge_against(j: Judgement, norms: List[float], expected: Expectation) -> None:
    first, source = expected.norms[0], expected.source
    compared = [k for k in sorted(expected.norms) if k < len(norms)]
    for k in compared:
        right = expected.norms[k]
        # Rounding grows with the iterations, and fastest in the pipelined recurrences.
        early = 1e-9 * first if k <= 10 else 1e-9 * first + 1e-4 * right
        if abs(norms[k] - right) > (1e-6 * first if expected.sensitive else early):
            j.faults.append(f"residual norm {k} is {norms[k]:.9e}, but {source} gives {right:.9e}")
            return
    if expected.iterations is not None:
        done = j.need("solve.iterations")
        j.require(
            abs(done - expected.iterations) <= 1 + 0.1 * expected.iterations * expected.sensitive,
            f"the solve took {done} iterations, but {source} takes {expected.iterations}",
        )
    if expected.error_norm is not None:
        error, right = j.need("solve.error_norm"), expected.error_norm
        j.require(
            abs(error - right) <= 1e-3 * right + 1e-9 * math.sqrt(j.need("problem.rows")),
            f"the error norm is {error:.6e}, but {source} gives {right:.6e}",
        )
    j.confirmed.append(f"{len(compared)} of {len(norms)} residual norms by {source}")


def judge_true_residual(j: Judgement, norms: List[float]) -> None:
    """The solver's last norm comes from a recurrence, and must be near that of b - A x."""
    last, true = j.result.get("solve.final_residual", norms[-1]), j.need("solve.true_residual")
    from_file, fixed = bool(j.result.matrix_file()), j.result.get("config.fixed_its")
    pipelined = j.need("config.ksp_type") == "pipecg"
    recurs = pipelined or j.result.get("config.ksp_cg_single_reduction")

    rounding = (1e-6 if from_file or (fixed and pipelined) else 1e-8) * norms[0]
    if from_file:
        # Rounding goes by |A||x|, which may dwarf b = Ax. Only the run has seen a file's entries.
        rounding += j.result.get("solve.residual_rounding", 0)

    # An ill-conditioned matrix lets the two drift apart, which is harmless inside the tolerance.
    if fixed:
        target = SOLVE_STANDARD["ksp_rtol"] * norms[0]
    else:
        target = max(j.need("config.ksp_rtol") * norms[0], j.need("config.ksp_atol"))
    harmless = (from_file or (fixed and recurs)) and true <= target + (last if fixed else 0)

    # A run of fixed length has no tolerance, and may go on until rounding is all that is left.
    at_floor = from_file and fixed and (recurs or last <= target)
    j.require(
        abs(true - last) <= 2e-3 * last + rounding or harmless or at_floor,
        f"the residual history ends in {last:.6e}, but the true residual is {true:.6e}",
    )


def judge_solve(j: Judgement) -> None:
    if j.result.mode != "solve":
        return
    norms, iterations = j.need("solve.residual_history"), j.need("solve.iterations")
    if any(norm is None or norm < 0 for norm in norms):
        raise Incomplete("the residual history holds something that is not a norm")
    j.require(
        len(norms) == min(iterations + 1, HISTORY_LIMIT),
        f"the residual history has {len(norms)} norms for {iterations} iterations",
    )
    if len(norms) < HISTORY_LIMIT:
        j.recomputed("solve.final_residual", float(norms[-1]), "the history ends in")
    judge_stopping(j, norms)
    judge_true_residual(j, norms)
    if not j.result.matrix_file():
        grid_of(j)
    known = list(expectations(j.result))
    for expected in known:
        judge_against(j, norms, expected)
    if not known:
        j.notes.append("there is no reference for this matrix, so its norms are taken on trust")


def judge_nodes(j: Judgement) -> None:
    if not j.result.get("config.per_node"):
        return
    copies = j.need("per_node.copies")
    whole_hosts = len(copies) == len(j.result.hosts())
    name = (lambda copy: copy.get("host", "?")) if whole_hosts else j.result.name_of
    failed = [name(copy) for copy in copies if not copy.get("valid")]
    if not j.require(not failed, "failed on " + listed(failed)):
        return
    accused = sorted({suspect.get("host", "?") for suspect in j.result.get("suspects", [])})
    if math.isfinite(j.rules.node_spread):
        j.require(not accused, f"there are suspects on {listed(accused, 20)}")
    spread, foms = consistency.spread_of_copies(j), [copy["fom"] for copy in copies]
    bar = max(min(foms), (1 - j.rules.node_spread) * statistics.median_high(foms))
    slow = sorted((copy["fom"], name(copy)) for copy in copies if copy["fom"] <= bar)
    if j.require(
        spread <= j.rules.node_spread,
        f"the nodes spread over {spread:.1%} of their mean, more than {j.rules.node_spread:.1%}; "
        f"slowest: {listed([host for _, host in slow], 20)}",
    ):
        j.confirmed.append(f"a spread of {spread:.1%} over {len(copies)} copies")


def judge_probes(j: Judgement) -> None:
    j.require(bool(j.result.curves()), "no probe measured anything")
    j.require(j.rules.input is None and j.rules.tier is None, "probes have no input and no tier")
    j.notes.append("probes have no reference; their figures are taken on trust")


def judge_promise(j: Judgement, promised: float) -> None:
    """Of a run that keeps the rules. Under -per_node, every copy must keep the promise."""
    if not j.require(j.result.mode != "probe", "probes have no FOM to hold to --min-fom"):
        return
    copies = j.result.copies()
    fom = copies[0]["fom"] if copies else j.need("fom.value")
    slow = [j.result.name_of(copy) for copy in copies if copy["fom"] < promised]
    if fom < promised:
        j.faults.append(
            f"the FOM is {fom:.4e} {j.need('fom.unit')}, {1 - fom / promised:.1%} below "
            f"the promised {promised:.4e}" + f"; too slow: {listed(slow, 20)}" * bool(slow)
        )


def apply(j: Judgement, *rules: Callable[[Judgement], None]) -> None:
    for rule in rules:
        try:
            rule(j)
        except Incomplete as lack:
            j.faults.append(str(lack))


def judge(result: Result, rules: Rules) -> Judgement:
    j = Judgement(result, rules)
    j.notes += result.remarks()
    failure = "a dry run measures nothing" if result.mode == "dry_run" else result.failure()
    if failure:
        j.faults.append(failure + "; score judges a projection" * bool(result.get("projection")))
        return j
    apply(j, judge_choices)
    if j.faults:
        return j
    if result.mode == "probe":
        apply(j, judge_probes, consistency.of_mode, consistency.of_placement)
    else:
        apply(j, judge_input, judge_memory_filled, judge_tier, judge_problem, judge_length)
        apply(j, judge_node_count, judge_solve, judge_nodes, *consistency.RELATIONS)
    j.faults, j.confirmed = list(dict.fromkeys(j.faults)), list(dict.fromkeys(j.confirmed))
    return j


def judge_claim(j: Judgement) -> None:
    """No machine moves a plan's bytes faster than its memory does."""
    product = j.result.get("config.matmult")
    least = costs.PRODUCT if product else costs.ITERATION[j.need("config.tier")]
    rows, nonzeros = j.need("problem.rows"), j.need("problem.nonzeros")
    j.require((rows, nonzeros) == model.counts(*grid_of(j)), "the plan's size is not its grid's")
    stored = costs.least_bytes_a_nonzero(j.need("config.tier"), j.need("plan.layout"))
    step = max(j.need("plan.bytes_per_iteration"), stored * nonzeros + least.vector_bytes[0] * rows)
    fom, stated = j.need("projection.fom"), j.need("projection.gb_per_s_a_node")
    work = 2e-9 * nonzeros if product else rows / j.need("config.fixed_its")
    most = work * 1e9 * stated * j.result.nodes() / step
    j.require(
        fom <= most * (1 + 1e-9),
        f"the projected FOM is {fom:.4g}, but {stated:.4g} GB/s a node allow at most {most:.4g}",
    )
    told = sum(j.result.get("projection.terms", {}).values())
    j.require(
        math.isclose(told * fom, work, rel_tol=1e-6), "the projected FOM is not that of its terms"
    )
    j.require(
        j.need("projection.low") <= fom <= j.need("projection.high"),
        "the projected FOM lies outside its own interval",
    )


def judge_projection(result: Result, rules: Rules) -> Judgement:
    """The plan is held to the input as the run would be."""
    j = Judgement(result, rules)
    if rules.input:
        j.rules = rules._replace(
            input=rules.input._replace(fixed={**rules.input.fixed, "mode": "dry_run"})
        )
        j.require(
            rules.input.fixed["mode"] == result.work(),
            f"input {rules.input.name} is no {result.work()}",
        )
    apply(j, judge_choices)
    apply(j, *[] if j.faults else [judge_input, judge_node_count, judge_claim])
    return j


@functools.lru_cache(maxsize=None)
def flaw_in(result: Result) -> Optional[str]:
    """Why no tool may use a run's figures, whichever input it was meant to follow."""
    return next(iter(judge(result, ANY_CORRECT_RUN).faults), None)
