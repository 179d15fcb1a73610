"""Each of the checker's limits, from both sides, on edited copies of the samples.

The limits are written out here, so that a change to one in validate/halokit/check fails a test.
"""

import math

import pytest
from harness import reference_rows
from tool_harness import as_result, edited, judged, later_sample, sample, scaled, with_layout

from halokit.check import answers, judgement, rules  # isort: skip
from halokit.results import inputs  # isort: skip

SOLVE, BASELINE, FILE = map(later_sample, ("solve", "baseline", "file"))
COPIES, PRODUCTS = later_sample("per-node"), sample("matmult")
NORMS = SOLVE["solve"]["residual_history"]
ROWS, NONZEROS, ITERATIONS = 4096, 97336, 18
NO_GRID = dict.fromkeys(("config.n", "config.nx", "config.ny", "config.nz"))
SOLVE_OF_FILE = edited(SOLVE, NO_GRID | {"config.f": "own.mtx"})
ON_DEVICE = {"config.backend": "cuda", "config.vec_type": "cuda", "machine.device": "A GPU"}
PIPELINED, SINGLE = {"config.ksp_type": "pipecg"}, {"config.ksp_cg_single_reduction": True}


def says(words, data, changes=None, kind="faults", **demands):
    found = getattr(judged(edited(data, changes or {}), **demands), kind)
    return any(words in line for line in found)


def flips(words, data, key, inside, outside, **how):
    assert not says(words, data, {key: inside}, **how)
    assert says(words, data, {key: outside}, **how)


def at_most(words, data, key, limit, **how):
    """A count may equal its limit. Other figures are tried a little to either side."""
    sides = (limit, limit + 1) if isinstance(limit, int) else (limit * 0.9999, limit * 1.0001)
    flips(words, data, key, *sides, **how)


def at_least(words, data, key, limit, **how):
    sides = (limit, limit - 1) if isinstance(limit, int) else (limit * 1.0001, limit * 0.9999)
    flips(words, data, key, *sides, **how)


def between(data, key, low, high):
    flips(f"{key} is", data, key, low, low - 1 if isinstance(low, int) else low * 0.9999)
    flips(f"{key} is", data, key, high, high + 1 if isinstance(high, int) else high * 1.0001)


def near(words, data, key, right, tolerance):
    for step in (tolerance, -tolerance):
        flips(words, data, key, right + 0.95 * step, right + 1.05 * step)


def named(tmp_path, text):
    (tmp_path / "own.opts").write_text(text)
    return inputs.load(str(tmp_path / "own.opts"))


@pytest.mark.parametrize(("k", "share"), [(0, 0), (1, 0), (10, 0), (11, 1e-4), (18, 1e-4)])
def test_a_norm_is_right_to_1e_9_of_the_first_and_later_1e_4_of_itself(k, share):
    key, tolerance = f"solve.residual_history.{k}", 1e-9 * NORMS[0] + share * NORMS[k]
    near(f"residual norm {k} is", SOLVE, key, NORMS[k], tolerance)


def test_the_error_norm_is_right_to_1e_3_of_itself():
    right = SOLVE["solve"]["error_norm"]
    near("the error norm is", SOLVE, "solve.error_norm", right, 1e-3 * right + 64e-9)
    exact = answers.Expectation("a reference", {0: NORMS[0]}, error_norm=0.0)
    for error, rejected in ((63e-9, False), (65e-9, True)):
        found = judgement.Judgement(as_result(edited(SOLVE, {"solve.error_norm": error})), None)
        answers.judge_against(found, NORMS, exact)
        assert bool(found.faults) == rejected


def as_reference(row):
    """A solve that claims to be this row of PETSc's figures."""
    norms = [float(row.get(f"norm_{k}", 1.0)) for k in range(11)]
    changes = {"solve.residual_history": norms, "solve.iterations": int(row["iterations"])}
    changes |= {"problem": {key: int(row[key]) for key in ("rows", "nonzeros")}}
    if "file" in row:
        return edited(SOLVE_OF_FILE, changes | {"config.f": "in/" + row["file"]})
    return edited(SOLVE, changes | dict.fromkeys(NO_GRID, int(row["n"])))


def test_a_public_matrix_is_held_to_1e_6_of_the_first_norm_and_a_tenth_of_the_iterations():
    row = next(row for row in reference_rows("matrices") if row["file"] == "bcsstk03.mtx")
    data, right = as_reference(row), int(row["iterations"])
    for k in (1, 5, 10):
        key, norm = f"solve.residual_history.{k}", float(row[f"norm_{k}"])
        flips("PETSc gives", data, key, *(norm + x * float(row["norm_0"]) for x in (9e-7, 11e-7)))
    at_most("PETSc takes", data, "solve.iterations", right + 1 + right // 10)
    at_least("PETSc takes", data, "solve.iterations", right - 1 - right // 10)
    assert not says("taken on trust", data, kind="notes")
    for other in ({"problem.rows": 9}, {"problem.nonzeros": 9}, {"config.pc_type": "none"}):
        assert says("taken on trust", data, other, kind="notes")


def test_a_stencil_is_held_to_within_one_of_petscs_iterations_at_its_tolerance():
    row = next(row for row in reference_rows("stencils") if row["n"] == "32")
    data, right = as_reference(row), int(row["iterations"])
    at_most("PETSc takes", data, "solve.iterations", right + 1)
    at_least("PETSc takes", data, "solve.iterations", right - 1)
    for other in ({"config.ksp_rtol": 1e-6}, {"config.ksp_atol": 0}, {"config.fixed_its": 2}):
        assert not says("PETSc takes", data, other | {"solve.iterations": 2})
    wrong = f"1.000000e+00, but PETSc gives {float(row['error_norm']):.6e}"
    flips(wrong, edited(data, {"solve.error_norm": 1.0}), "solve.iterations", right + 1, right)


def test_a_history_ends_at_the_first_norm_that_meets_either_tolerance():
    past = "goes on after converging at iteration 17"
    at_most(past, SOLVE, "config.ksp_rtol", NORMS[17] / NORMS[0])
    flips(past, SOLVE, "config.ksp_atol", math.nextafter(NORMS[17], 0), NORMS[17])
    assert says("converging at iteration 0", SOLVE, {"config.ksp_atol": NORMS[0]})
    at_least("misses the tolerance", SOLVE, "config.ksp_rtol", NORMS[18] / NORMS[0])
    absolute = edited(SOLVE, {"config.ksp_rtol": 0, "solve.reason": "CONVERGED_ATOL"})
    flips("misses", absolute, "config.ksp_atol", NORMS[18], math.nextafter(NORMS[18], 0))
    flips("ended with", SOLVE, "solve.reason", "CONVERGED_ATOL", "CONVERGED_ITS")
    at_least("-ksp_max_it allows", SOLVE, "config.ksp_max_it", ITERATIONS)


def test_a_tolerance_may_be_tightened_and_not_loosened(tmp_path):
    for name, standard in (("ksp_rtol", 1e-5), ("ksp_atol", 1e-50)):
        flips(f"loosened: -{name}", SOLVE, "config." + name, standard, standard * 1.001)
        flips("is tighter", SOLVE, "config." + name, standard, standard * 0.999, kind="notes")
    at_most("loosened", SOLVE, "config.ksp_rtol", 1e-3, rtol=1e-3)
    own = named(tmp_path, "-n 16 -ksp_rtol 1e-7")
    at_most("loosened", SOLVE, "config.ksp_rtol", 1e-7, input=own, rtol=1e-3)


def test_a_fixed_length_is_exact_and_no_iteration_of_an_input_idles(tmp_path):
    between(BASELINE, "solve.iterations", 20, 20)
    flips("ended with", BASELINE, "solve.reason", "CONVERGED_ITS", "CONVERGED_RTOL")
    own, norms = named(tmp_path, "-n 12 -fixed_its 20"), BASELINE["solve"]["residual_history"]
    for k in (0, 19):
        key, same = f"solve.residual_history.{k + 1}", norms[k]
        idle = f"after iteration {k} of 20, so"
        flips(idle, BASELINE, key, math.nextafter(same, 0), same, input=own)


def test_a_history_has_a_norm_for_each_iteration_up_to_a_million():
    for norms in (NORMS[:-1], NORMS + NORMS[-1:]):
        assert says("norms for 18 iterations", SOLVE, {"solve.residual_history": norms})
    flips("not a norm", SOLVE, "solve.residual_history.4", 0, -1e-300)
    assert answers.HISTORY_LIMIT == 10**6


@pytest.mark.parametrize(
    ("data", "changes", "rounding"),
    [
        (SOLVE, {}, 1e-8),
        (SOLVE, PIPELINED, 1e-8),
        (SOLVE, SINGLE, 1e-8),
        (SOLVE, {"config.fixed_its": 18}, 1e-8),
        (SOLVE_OF_FILE, {"config.ksp_rtol": 1e-9}, 1e-6),
    ],
)
def test_the_true_residual_is_the_last_norm_but_for_rounding(data, changes, rounding):
    tolerance = 2e-3 * NORMS[-1] + rounding * NORMS[0]
    near("true residual", edited(data, changes), "solve.true_residual", NORMS[-1], tolerance)


def test_the_true_residual_drifts_further_only_for_a_file_or_a_fixed_recurrence():
    drift = "true residual", "solve.true_residual"
    at_most(drift[0], edited(SOLVE_OF_FILE, {"config.ksp_rtol": 1e-4}), drift[1], 1e-4 * NORMS[0])
    for variant in (PIPELINED, SINGLE):
        fixed = variant | {"config.fixed_its": 18, "config.ksp_rtol": 0.1}
        at_most(drift[0], edited(SOLVE, fixed), drift[1], 1e-5 * NORMS[0] + NORMS[-1])
        assert not says(drift[0], FILE, variant | {drift[1]: 9})
    at_least(
        drift[0],
        edited(FILE, {drift[1]: 9}),
        "solve.residual_history.0",
        1e5 * FILE["solve"]["final_residual"],
    )


def test_the_product_is_right_to_1e_12():
    flips("the product is wrong", SOLVE, "product_error", 1e-12, 1.001e-12)


@pytest.mark.parametrize(
    ("data", "layout", "least"),
    [
        (SOLVE, "symmetric", 4),
        (SOLVE, "own_symmetric", 4),
        *((SOLVE, layout, 8) for layout in ("csr", "offsets", "sell", "tiles", "own")),
        (SOLVE_OF_FILE, "offsets", 8),
        (BASELINE, "csr", 12),
        (FILE, "symmetric", 8 * 500 / 4963),  # its diagonal
        (edited(PRODUCTS, NO_GRID | {"config.f": "own.mtx"}), "symmetric", 8 / NONZEROS),
    ],
)
def test_a_layout_has_room_for_fp64(data, layout, least):
    data = edited(data, with_layout(layout))
    flips("in FP64", data, "layout.bytes_per_nonzero", least, 0.999 * least)


def test_few_bytes_a_nonzero_in_a_file_get_a_note():
    flips("lists many zeros", FILE, "layout.bytes_per_nonzero", 4, 3.99, kind="notes")


def test_the_baseline_is_classic_cg_in_unfused_kernels(tmp_path):
    kernel = BASELINE["roofline"]["kernels"]["VecAXPY"]
    assert says("ran Own", BASELINE, {"roofline.kernels.Own": kernel})
    assert not says("fused", BASELINE, {"roofline.kernels.MatMultOffDiag": kernel})
    flips("ran Own", BASELINE, "events", *({"Own": {"kernel": k}} for k in (False, True)))
    for variant, option in ((PIPELINED, "-ksp_type pipecg"), (SINGLE, "-ksp_cg_single_reduction")):
        assert says("uses classic CG", BASELINE, variant, input=named(tmp_path, "-n 12"))
        assert not says("uses classic CG", BASELINE, variant, input=named(tmp_path, option))
        assert not says("uses classic CG", SOLVE, variant, input=named(tmp_path, "-n 12"))


@pytest.mark.parametrize(("variant", "each"), [({}, 1), (SINGLE, 2), (PIPELINED, 4)])
def test_the_baselines_updates_keep_step_with_its_ten_products(variant, each):
    one, data = 2 * 12**3, edited(BASELINE, variant)
    for inside, outside in ((7 * each, 7 * each - 1), (10 * each, 10 * each + 1)):
        flips("VecAYPX", data, "roofline.kernels.VecAYPX.flops", inside * one, outside * one)


@pytest.mark.parametrize(
    ("kernel", "variant"),
    [
        ("CGDirMultDot", {}),
        ("CGDirection", {}),
        ("CGSingleUpdate", SINGLE),
        ("CGPipeUpdate", PIPELINED),
    ],
)
def test_a_fused_kernel_belongs_to_one_variant(kernel, variant):
    ran = {"events": {kernel: {}}, "roofline": None}
    for claimed in ({}, SINGLE, PIPELINED):
        assert says(f"not run {kernel}", SOLVE, ran | claimed) == (claimed != variant)
    assert says(f"not run {kernel}", PRODUCTS, ran | variant)


def test_a_grid_has_from_2_to_200000_points_a_side():
    at_least("no such problem", PRODUCTS, "config.nx", 2)
    at_most("no such problem", PRODUCTS, "config.nz", 200000)


def test_a_run_is_long_enough():
    filled = sum(SOLVE["seconds"]["samples"])
    assert not says("too short", SOLVE, seconds=filled)
    assert says("too short", SOLVE, seconds=filled * (1 + 2e-9))
    assert says("2 samples, not 3", SOLVE, {"seconds.samples": lambda samples: samples[1:]})


@pytest.mark.parametrize(("data", "repeats"), [(SOLVE, 1), (COPIES, 100)])
def test_the_samples_are_those_that_the_options_take_in_the_wall_time(data, repeats):
    samples = [repeats * seconds for seconds in data["seconds"]["samples"]]
    at_most("samples taken", data, "config.repeat", 3)
    filled, before_last = sum(samples), sum(samples[:-1])
    flips("-min_time is", data, "config.min_time", filled * (1 + 9e-7), filled * (1 + 11e-7))
    spare = edited(data, {"config.repeat": 2})
    flips(
        "more than -repeat",
        spare,
        "config.min_time",
        *(before_last * (1 - x) for x in (9e-7, 11e-7)),
    )
    at_least("outlasts", data, "cpu_time.wall_seconds", filled / 1.01)


def test_no_copy_and_no_part_of_the_set_up_outlasts_the_whole():
    wall, set_up = COPIES["cpu_time"]["wall_seconds"], SOLVE["seconds"]["set_up"]
    at_most("outlasts", COPIES, "per_node.copies.1.median_seconds", 1.01 * wall / 100)
    for key in ("layout.set_up_seconds", "events.SetUp.seconds"):
        at_most("the whole set-up allows", SOLVE, key, 1.01 * set_up + 1e-4)


def test_figures_are_recomputed_to_1e_9():
    for key in ("fom.value", "seconds.min", "seconds.max", "rates.dof_iterations_per_s"):
        right = as_result(SOLVE).get(key)
        near(f"{key} is", SOLVE, key, right, 1e-9 * right)
    level = edited(SOLVE, {"seconds.samples": [1, 1, 1]})
    at_most("seconds.spread is", level, "seconds.spread", 1e-9)
    level = edited(COPIES, {"per_node.copies.1.fom": COPIES["per_node"]["copies"][0]["fom"]})
    at_most("per_node.spread is", level, "per_node.spread", 1e-9)
    huge = edited(PRODUCTS, dict.fromkeys(NO_GRID, 10**4))
    between(huge, "problem.rows", 10**12, 10**12)
    flips("watts is", metered(), "energy.node_peak_watts", 1 - 0.9e-9, 1 - 1.1e-9)
    most = 2 * (SOLVE["memory"]["max_rank_peak_bytes"] + 2e6)
    flips("peaks make", SOLVE, "memory.total_peak_bytes", most * (1 + 9e-10), most * (1 + 11e-10))


def metered(data=SOLVE, meter="node"):
    """At one watt."""
    figures = {"joules": sum(data["seconds"]["samples"]), "mean_watts": 1, "peak_watts": 1}
    return edited(data, {f"energy.{meter}_{name}": value for name, value in figures.items()})


@pytest.mark.parametrize("meter", ["node", "device"])
def test_watts_follow_from_joules(meter):
    assert judged(metered(SOLVE, meter)).faults == []
    near("mean_watts is", metered(SOLVE, meter), f"energy.{meter}_mean_watts", 1, 1e-9)
    wall = COPIES["cpu_time"]["wall_seconds"]
    at_most("mean_watts is", metered(COPIES, meter), f"energy.{meter}_joules", wall)


def test_the_halo_fits_the_ranks():
    at_most("the ranks allow", SOLVE, "halo.max_rank_neighbours", 1)
    between(SOLVE, "halo.message_bytes", 8 * 2, 8 * 2 * ROWS)
    many = edited(SOLVE, {"config.ranks": 40, "halo.max_rank_neighbours": 3})
    between(many, "halo.messages", 2 * 39, 40 * 3)
    boxes = edited(many, {"config.partition": "box", "config.ny": 5})
    at_least("halo.messages is", boxes, "halo.messages", 2 * 4)
    assert not says("halo.messages is", many, NO_GRID | {"config.f": "a.mtx", "halo.messages": 0})


def test_the_memory_fits_the_ranks_and_the_layout():
    peak = SOLVE["memory"]["max_rank_peak_bytes"]
    between(SOLVE, "memory.total_peak_bytes", peak - 2e6, 2 * (peak + 2e6))
    stored = NONZEROS * SOLVE["layout"]["bytes_per_nonzero"]
    at_least("the layout takes", SOLVE, "roofline.working_set_bytes", stored)


def test_the_side_follows_from_the_ranks():
    sized = edited(SOLVE, {"config.n_per_rank": 8, "config.ranks": 8})
    at_least("-n_per_rank and", sized, "config.n", 15)
    at_most("-n_per_rank and", sized, "config.n", 17)


def test_a_share_of_the_memory_is_half_filled(tmp_path):
    own, key = named(tmp_path, "-memory_fraction 0.4"), "machine.node_memory_bytes"
    peak, grid = SOLVE["memory"]["max_rank_peak_bytes"], 1e9 + (32 * NONZEROS + 200 * ROWS) / 2
    at_most("grid fills", SOLVE, key, 2 * 2 * peak / 0.4, input=own)
    at_most("grid fills", SOLVE, "config.rank_memory", 2e-9 * peak / 0.4, input=own)
    boastful = edited(SOLVE, {"memory.max_rank_peak_bytes": 1e12})
    at_most("grid fills", boastful, key, 2 * 2 * grid / 0.4, input=own)
    assert says("taken on trust", SOLVE, ON_DEVICE, kind="notes", input=own)
    assert not says("grid fills", SOLVE, ON_DEVICE | {key: 1e15}, input=own)


@pytest.mark.parametrize(
    ("data", "changes", "steps", "flops", "vector_bytes"),
    [
        (SOLVE, {}, (18, 21), (6, 48), (32, 200)),
        (SOLVE, {"solve.repeatable": False}, (12, 30), (6, 48), (32, 200)),
        (BASELINE, {"solve.repeatable": False}, (20, 23), (8, 30), (120, 320)),
        (PRODUCTS, {}, (1, 1), (0, 0), (16, 32)),
    ],
)
def test_the_rates_lie_within_what_the_tier_can_cost(data, changes, steps, flops, vector_bytes):
    data = edited(data, changes | {"config.log_view": False, "events": None})
    rows, nonzeros = data["problem"].values()
    stored, ghosts = nonzeros * data["layout"]["bytes_per_nonzero"], data["halo"]["message_bytes"]
    low, high = (count / 1e9 / data["seconds"]["median"] for count in steps)
    work = [2 * nonzeros + rows * each for each in flops]
    between(data, "rates.gflop_per_s", low * work[0], high * work[1])
    moved = 0.75 * stored + rows * vector_bytes[0], 1.5 * stored + rows * vector_bytes[1] + ghosts
    between(data, "rates.gb_per_s", low * moved[0], high * moved[1])


def test_the_events_count_the_products_and_their_work():
    between(SOLVE, "events.MatMult.count", 18, 21)
    between(SOLVE, "events.KSPSolve.messages", 18 * 2, 21 * 2)
    its = PRODUCTS["config"]["its"]
    between(PRODUCTS, "events.MatMult.count", its, its)
    assert says("has no events.MatMult", PRODUCTS, {"events.MatMult": None})
    assert judged(edited(SOLVE, {"events.MatMult": None})).faults == []
    least, most = 18 * (2 * NONZEROS + 6 * ROWS), 21 * (2 * NONZEROS + 48 * ROWS)
    at_least("the work is", SOLVE, "events.KSPSolve.flops", least)
    at_most("the work is", SOLVE, "events.KSPSolve.flops", most)
    more = {"events.KSPSolve.bytes": scaled(1.001)}
    assert says("the events and the samples give", SOLVE, more)
    for inexact in (ON_DEVICE, {"solve.repeatable": False}):
        assert not says("the events and the samples give", SOLVE, more | inexact)


def test_an_events_figures_fit_its_ranks():
    event = {"seconds": 8e-6, "seconds_min": 1e-6, "seconds_mean": 5e-6, "flops": 9, "flops_max": 9}
    data = edited(SOLVE, {"events.Own": event})
    between(data, "events.Own.seconds_mean", 4e-6, 8e-6)
    at_most("its extremes", data, "events.Own.seconds_min", 5e-6)
    between(data, "events.Own.flops", 9, 18)


def test_no_event_outlasts_the_logged_pass():
    median, key = SOLVE["seconds"]["median"], "events.KSPSolve.seconds"
    logged = (1 + SOLVE["logging_cost"]) * median
    at_most("of a logged pass", SOLVE, key, 1.01 * logged)
    at_most("of a logged pass", edited(SOLVE, ON_DEVICE), key, 1.01 * logged + 1e-4)
    slow = 3 * SOLVE["seconds"]["max"] / median - 1
    at_most("times the slowest sample", SOLVE, "logging_cost", slow, kind="notes")


def test_a_rate_far_above_the_ceiling_gets_a_note_beyond_the_cache():
    data = edited(SOLVE, {"roofline.cache_bytes": 1000, "roofline.share": 1.3})
    flips("bandwidth it measured", data, "roofline.share", 1.25, 1.251, kind="notes")
    at_most("bandwidth it measured", data, "roofline.working_set_bytes", 8000, kind="notes")


def test_the_copies_spread_over_no_more_than_a_contracts_share_of_their_mean():
    data = edited(COPIES, {"per_node.copies.0.fom": 102.5})
    at_least("the nodes spread", data, "per_node.copies.1.fom", 97.5, node_spread=0.05)
    assert not says("the nodes spread", data, {"per_node.copies.1.fom": 97.5}, node_spread=0.05)


def test_the_copies_named_are_those_5_percent_below_the_median():
    foms = dict(zip("abcdef", (95.1, 94.9, 100, 100, 80, 101), strict=True))
    copies = [{"host": host, "fom": fom, "valid": True} for host, fom in foms.items()]
    placement = [{"host": host} for host in foms]
    data = edited(COPIES, {"per_node.copies": copies, "machine.placement": placement})
    found = judged(data, node_spread=0.05)
    assert found.faults[0].endswith("slowest: e, b")


def test_a_copy_on_other_ranks_has_another_size_only_if_the_ranks_set_it():
    data = edited(COPIES, {"per_node.copies.1.fom": scaled(2)})
    for size in ("config.n_per_rank", "config.memory_fraction"):
        assert says("its time gives", data, {size: 1})
        assert not says("its time gives", data, {size: 1, "per_node.copies.1.ranks": 2})
    assert says("its time gives", data, {"per_node.copies.1.ranks": 2})
    assert says("no figure for node2", COPIES, {"machine.placement.1.host": "node2"})


def test_probes_must_measure_something_and_meet_no_input():
    probe = later_sample("probe")
    assert says("no probe measured", probe, {"probes": {}})
    assert says("no input and no tier", probe, tier="tuned")
    assert says("no input and no tier", probe, input=inputs.load("tiny"))
    assert judged(edited(probe, {"config.matmult": True})).faults == []


def test_any_correct_run_may_be_plotted():
    one = {"seconds.samples": [SOLVE["seconds"]["median"]], "config.repeat": 1, "seconds.spread": 0}
    one |= dict.fromkeys(("seconds.min", "seconds.max"), SOLVE["seconds"]["median"])
    loose = {"config.ksp_rtol": 1.01e-5, "config.ksp_atol": 1e-9}
    assert rules.flaw_in(as_result(edited(SOLVE, one | loose))) is None
    assert rules.flaw_in(as_result(edited(SOLVE, {"product_error": 1e-9})))
