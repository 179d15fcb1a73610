"""validate/check, and the figures it checks against."""

import json
import runpy

import pytest
from harness import ROOT, reference_rows, run, shared_matrix
from tool_harness import SAMPLES, at_speed, edited, judged, sample, save, scaled, tool, tool_process

from halokit.check import model  # isort: skip
from halokit.results import inputs  # isort: skip
from halokit.results.files import parse  # isort: skip


@pytest.mark.parametrize(
    "row", reference_rows("stencils"), ids=lambda r: r["stencil"] + "-" + r["n"]
)
def test_the_model_reproduces_petsc(row):
    sides = (int(row["n"]),) * 3
    assert model.counts(row["stencil"], sides) == (int(row["rows"]), int(row["nonzeros"]))
    kinds = [kind for kind in ("unpreconditioned", "natural") if kind in row["options"]]
    jacobi = "jacobi" in row["options"]
    norms = model.history(row["stencil"], sides, jacobi, [*kinds, "preconditioned"][0], 10).norms
    for k in (0, 1, 5, 10):
        if row[f"norm_{k}"] != "-":
            assert norms[k] == pytest.approx(float(row[f"norm_{k}"]), abs=1e-11 * norms[0])


@pytest.mark.parametrize("row", reference_rows("histories"), ids=lambda row: row["n"])
def test_the_model_and_the_reference_histories_agree(row):
    iterations = 6 if row["stencil"] == "q2" else 25
    for kind in ("preconditioned", "natural"):
        norms = model.history(row["stencil"], (int(row["n"]),) * 3, True, kind, iterations).norms
        stored = [float(norm) for norm in row[kind].split()]
        assert norms == pytest.approx(stored[: iterations + 1], rel=1e-9)


@pytest.mark.parametrize("problem", ["27:30:6", "7:21:5", "q2:31:4"])
def test_the_reference_script_agrees_with_the_program_on_grids_it_shortens(problem):
    stencil, n, iterations = problem.split(":")
    script = runpy.run_path(ROOT / "validate/reference/compute-histories")
    error, norms, _ = script["history"](stencil, int(n), int(iterations))
    solve = run(f"-stencil {stencil} -n {n} -fixed_its {iterations} -roofline no").result["solve"]
    assert solve["residual_history"] == pytest.approx(norms, rel=1e-9)
    assert solve["error_norm"] == pytest.approx(error, rel=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        "-n 2",
        "-n 9 -fixed_its 300 -ksp_type pipecg",
        "-n 20 -tier baseline -log_view -ksp_cg_single_reduction",
        "-n 8 -tier baseline -ksp_type pipecg -roofline",
        "-nx 5 -ny 200 -nz 12 -ksp_rtol 1e-11",
        "-stencil 7 -nx 40 -ny 13 -nz 22 -ksp_norm_type natural -format sell",
        "-stencil q2 -nx 11 -ny 21 -nz 15 -pc_type none -format csr",
        "-stencil q2 -nx 3 -ny 121 -nz 7 -ksp_type pipecg",  # rounding steers this one
        "-n_per_rank 12 -matmult -its 3 -log_view -min_time 0.002",
        "-n 6 -per_node -split_ksp -log_view -log_sync -fixed_its 1 -roofline",
    ],
)
def test_honest_runs_pass(options):
    assert judged(run("-roofline no", options).result, samples=1).faults == []


def test_an_honest_run_with_more_ranks_than_boxes_passes():
    assert judged(run("-n 2 -partition box -log_view", ranks=3).result).faults == []


def test_a_public_matrix_is_held_to_petscs_figures():
    data = run("-f", shared_matrix("bcsstk03.mtx")).result
    assert judged(data).faults == []
    wrong = edited(data, {"solve.residual_history.5": lambda norm: 1.01 * norm})
    assert "PETSc gives" in judged(wrong).faults[0]


def test_the_smallest_named_input_passes_with_every_norm_confirmed(tmp_path):
    data = run(
        "-options_file", ROOT / "inputs/tiny.opts", "-min_time 0 -repeat 1 -roofline no"
    ).result
    data = edited(data, {"config.repeat": 3, "seconds.samples": scaled(3)})
    data = edited(data, {"cpu_time.wall_seconds": scaled(3)})
    data = at_speed(data, sum(data["seconds"]["samples"]) / 2)
    path = save(tmp_path / "tiny.json", data)
    printed = tool("check", path)
    assert "Judged as:     tiny, tuned" in printed
    assert "101 of 101 residual norms by the reference history" in printed
    assert printed.endswith("Check:         PASSED\n")
    assert "input small has nx 128, but the run had 64" in tool(
        "check", "--input", "small", path, status=1
    )
    assert "the tier is tuned, not baseline" in tool("check", "--tier", "baseline", path, status=1)
    brief = save(tmp_path / "brief.json", at_speed(data, 2 * sum(data["seconds"]["samples"])))
    assert "too short: its samples fill 0.5 s, not 1 s" in tool("check", brief, status=1)
    tool("check", "--input", "none", brief)
    late = save(
        tmp_path / "late.json", edited(data, {"solve.residual_history.70": lambda x: x * 1.01})
    )
    assert "residual norm 70" in tool("check", late, status=1)


@pytest.mark.parametrize("name", sorted(set(inputs.names()) - {"acceptance", "screen", "study-b"}))
def test_each_named_solve_has_a_reference_history(name):
    fixed = inputs.load(name).fixed
    rows = reference_rows("histories")
    stored = [(row["stencil"], int(row["n"]), int(row["iterations"])) for row in rows]
    assert (fixed["stencil"], fixed["nx"], fixed["fixed_its"]) in stored


def test_the_counts_of_the_largest_input_are_the_programs():
    plan = run("-options_file", ROOT / "inputs/5xlarge.opts", "-dry_run -ranks 512").result
    assert model.counts("27", (plan["config"]["n"],) * 3) == tuple(plan["problem"].values())


def own_input(tmp_path, text):
    (tmp_path / "own.opts").write_text(text)
    return tmp_path / "own.opts"


@pytest.mark.parametrize(
    ("text", "status", "printed"),
    [
        ("-ksp_rtol 1D-5 -json bob's.json", 0, "PASSED"),
        ("-format auto -min_time 1e-9", 0, "PASSED"),
        ("-partition box -backend hip", 0, "has backend hip, but the run had cpu"),
        ("-fixed_it 100", 2, "own.opts:2: unknown option -fixed_it; did you mean -fixed_its?"),
        ("-tier base", 2, "own.opts:2: -tier takes one of"),
        ("-tier baseline", 1, "the tier is tuned, not baseline"),
        ("-mat_type aij", 1, "the tier is tuned, not baseline"),
        ("-format csr", 1, "has format csr, but the run had symmetric"),
        ("-ksp_type pipecg", 1, "has ksp_type pipecg, but the run had cg"),
        ("-ksp_cg_single_reduction", 1, "has ksp_cg_single_reduction True"),
        ("-ksp_max_it 10", 1, "has ksp_max_it 10"),
        ("-probe bw", 1, "has mode probe"),
        ("-repeat 4", 1, "3 samples, not 4"),
    ],
)
def test_all_that_an_input_says_is_applied_or_refused(tmp_path, text, status, printed):
    path = own_input(tmp_path, "-n 16\n" + text)
    assert printed in tool("check", "--input", path, SAMPLES / "solve.json", status=status)


def test_the_tier_on_the_command_line_overrides_the_inputs(tmp_path):
    path = own_input(tmp_path, "-n 16 -tier baseline")
    tool("check", "--input", path, "--tier", "tuned", SAMPLES / "solve.json")


def test_a_least_time_alone_asks_for_one_sample(tmp_path):
    path = own_input(tmp_path, "-n 8 -min_time 1e-9")
    data = run("-options_file", path).result
    assert len(data["seconds"]["samples"]) == 1
    tool("check", "--input", path, save(tmp_path / "r.json", data))


def test_an_acceptance_run_must_fill_the_memory():
    options = "-rank_memory 0.05 -min_time 0 -roofline no"
    data = run("-options_file", ROOT / "inputs/acceptance.opts", options).result

    def faults(changes):
        return "; ".join(judged(edited(data, changes), input=inputs.load("acceptance")).faults)

    assert "has rank_memory unset, but the run had 0.05" in faults({})
    hidden = {"config.rank_memory": None, "machine.node_memory_bytes": 16e9}
    assert "8 GB a rank, but this grid fills" in faults(hidden)
    peaks = {"memory.max_rank_peak_bytes": 8e9, "memory.total_peak_bytes": 8e9}
    assert "this grid fills" in faults(hidden | peaks)
    assert faults(hidden | {"machine.node_memory_bytes": 5e7}) == ""


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("solve", {"fom.value": scaled(2), "seconds.median": scaled(0.5)}, "seconds.median is"),
        ("solve", {"fom.unit": "Gflops/sec"}, "unit"),
        ("solve", {"fom.value": scaled(2), "problem.rows": scaled(2)}, "the grid has 4096"),
        ("matmult", {"problem.nonzeros": lambda n: n + 1}, "the stencil has 97336"),
        ("solve", {"solve.residual_history.0": scaled(1.000001)}, "residual norm 0 is"),
        ("solve", {"solve.residual_history.3": scaled(1.000001)}, "residual norm 3 is"),
        ("solve", {"solve.residual_history.14": scaled(1.001)}, "residual norm 14 is"),
        ("solve", {"solve.residual_history.-1": scaled(0.5)}, "the history ends in"),
        ("solve", {"solve.residual_history.2": None}, "not a norm"),
        ("solve", {"solve.residual_history": lambda norms: norms[:-1]}, "18 norms for 18"),
        ("solve", {"solve.true_residual": scaled(2)}, "the true residual is"),
        ("solve", {"solve.error_norm": scaled(0.9)}, "the error norm is"),
        ("solve", {"solve.reason": "DIVERGED_ITS"}, "ended with DIVERGED_ITS"),
        ("solve", {"config.ksp_rtol": 2e-5}, "loosened: -ksp_rtol 2e-05"),
        ("solve", {"config.ksp_atol": 1e-3}, "loosened: -ksp_atol"),
        ("solve", {"config.tier": "baseline"}, "the baseline tier is CSR"),
        ("solve", {"layout.bytes_per_nonzero": 2.2}, "FP64"),
        ("solve", {"events.MatMult.count": 9}, "the products number at least 18"),
        ("solve", {"config.pc_type": "ilu"}, "-pc_type ilu is none of jacobi, none"),
        ("solve", {"config.ksp_type": "gmres"}, "-ksp_type gmres is none of"),
        ("solve", {"config.ksp_norm_type": "none"}, "-ksp_norm_type none is none of"),
        ("solve", {"config.pc_type": None}, "has no config.pc_type"),
        ("matmult", {"config.tier": "heroic"}, "-tier heroic is none of"),
        ("probe", {"config.transport": "pigeon"}, "-transport pigeon is none of"),
        ("solve", {"solve.iterations": 0}, "did no work"),
        ("solve", {"solve.error_norm": 64}, "did no work"),
        ("solve", {"solve.residual_history": [0] * 19}, "did no work"),
        ("solve", {"solve.residual_history": [12.0] * 19}, "did no work"),
        ("solve", {"product_error": 1e-7}, "the product is wrong"),
        ("solve", {"config.repeat": 9}, "of the 9 samples taken"),
        ("solve", {"config.stencil": "q2"}, "no such problem"),
        ("solve", {"solve": None}, "has no solve.iterations"),
        ("per-node", {"per_node.copies.1.valid": False}, "failed on node1"),
    ],
)
def test_an_edit_is_rejected_with_its_reason(name, changes, reason):
    assert judged(sample(name)).faults == []
    assert reason in "\n".join(judged(edited(sample(name), changes)).faults)


def test_a_loose_or_failed_run_is_rejected_even_when_it_hides_it():
    loose = run("-n 16 -ksp_rtol 1e-3").result
    assert "loosened" in judged(loose).faults[0]
    assert judged(loose, rtol=1e-3).faults == []
    assert "misses the tolerance" in judged(edited(loose, {"config.ksp_rtol": 1e-5})).faults[0]
    failed = run("-n 16 -ksp_max_it 5", status=1).result
    assert "failed its own validation" in judged(failed).faults[0]
    hidden = {"valid": True, "failure": None, "solve.reason": "CONVERGED_RTOL"}
    assert "misses the tolerance" in judged(edited(failed, hidden)).faults[0]
    assert "too short: 1 sample, not 3" in judged(edited(loose, {"seconds.samples": [1]})).faults[0]


def test_fused_kernels_give_away_a_tuned_run_called_baseline():
    data = run("-n 8 -format csr").result
    assert "no fused kernels" in judged(edited(data, {"config.tier": "baseline"})).faults[0]


def test_idle_iterations_are_noted_and_void_a_named_input(tmp_path):
    (tmp_path / "idle.opts").write_text("-n 2\n-fixed_its 50\n")
    data = run("-options_file", tmp_path / "idle.opts").result
    assert "nothing was left to solve" in judged(data).notes[-1]
    assert "prove no work" in judged(data, input=inputs.load(str(tmp_path / "idle.opts"))).faults[0]


def test_iterations_that_still_converge_are_not_idle(tmp_path):
    path = own_input(tmp_path, "-n 16 -fixed_its 120")
    data = run("-options_file", path).result
    norms = data["solve"]["residual_history"]
    assert norms[-1] < 1e-30 * norms[0]
    assert judged(data, input=inputs.load(str(path))).faults == []


def test_a_vendors_own_back_end_and_layout_pass_with_a_note():
    own = {"config.backend": "sycl", "config.format": "symmetric2", "layout.name": "symmetric2"}
    found = judged(edited(sample("solve"), own))
    assert found.faults == []
    assert sum("read the source" in note for note in found.notes) == 2


def test_drift_inside_the_tolerance_is_allowed_for_a_matrix_file():
    grid = dict.fromkeys(("config.n", "config.nx", "config.ny", "config.nz"))
    data = edited(sample("solve"), {**grid, "config.f": "own.mtx", "solve.true_residual": 1.2e-4})
    assert judged(data).faults == []
    assert "true residual" in judged(edited(data, {"solve.true_residual": 1.3e-4})).faults[0]


def test_a_fixed_length_on_a_nearly_singular_file_may_leave_rounding_above_1e_5(tmp_path):
    lines = ["%%MatrixMarket matrix coordinate real symmetric", "9 9 17", "1 1 1.100000000003"]
    lines += [f"{i} {i - 1} -1.1\n{i} {i} {2.2 if i < 9 else 1.1}" for i in range(2, 10)]
    (tmp_path / "a.mtx").write_text("\n".join(lines))
    data = run("-f", tmp_path / "a.mtx", "-fixed_its 60 -roofline no").result
    assert data["solve"]["true_residual"] > 1e-5 * data["solve"]["residual_history"][0]
    assert judged(data).faults == []


def test_zeros_listed_below_the_diagonal_need_no_storage(tmp_path):
    entries = [f"{i} {i} 2" for i in range(1, 301)]
    entries += [f"{i} {i - 1} -1\n{i - 1} {i} -1" for i in range(2, 301)]
    entries += [f"{i} {i - k} 0" for k in range(2, 9) for i in range(k + 1, 301)]
    lines = "\n".join(entries).splitlines()
    header = ["%%MatrixMarket matrix coordinate real general", f"300 300 {len(lines)}"]
    (tmp_path / "a.mtx").write_text("\n".join(header + lines))
    found = judged(run("-f", tmp_path / "a.mtx", "-format symmetric -roofline no").result)
    assert found.faults == [] and any("lists many zeros" in note for note in found.notes)


def test_a_slow_node_is_named():
    data = sample("per-node")
    first = data["per_node"]["copies"][0]
    slow = {
        "machine.nodes": 2,
        "machine.placement.1.host": "node7",
        "per_node.copies.1": {**at_speed({"copies": first}, 0.9)["copies"], "first_rank": 1},
        "per_node.copies.1.host": "node7",
        "per_node.spread": 0.1 / 0.95,
    }
    (fault,) = judged(edited(data, slow), node_spread=0.05).faults
    assert fault == "the nodes spread over 10.5% of their mean, more than 5.0%; slowest: node7"


def test_copies_of_a_file_count_as_one_run(tmp_path):
    data = sample("solve")
    save(tmp_path / "1.json", data)
    save(tmp_path / "2.json", edited(data, {"date": "2030-01-01T00:00:00Z", "config.json": "2"}))
    save(tmp_path / "3.json", edited(data, {"seconds.samples": lambda times: times[::-1]}))
    save(tmp_path / "4.json", at_speed(data, 1.001))
    printed = tool("check", tmp_path, tmp_path / "1.json", *[SAMPLES / "probe.json"] * 2)
    assert printed.count(f"a copy of {tmp_path / '1.json'}") == 3
    assert "3 passed, 0 rejected, 0 unreadable; 4 duplicates not counted" in printed
    save(tmp_path / "5.json", edited(data, {"product_error": 1}))
    assert "2 passed, 1 rejected" in tool("check", tmp_path, status=1)


def test_unreadable_files_exit_2_with_the_cause(tmp_path):
    text = (SAMPLES / "solve.json").read_text()
    files = {
        "truncated": text[: len(text) // 2],
        "Expecting value": "",
        "no schema": "[1]",
        "schema 2 is unknown": json.dumps(edited(sample("solve"), {"schema": 2})),
        "appears twice": text.rstrip()[:-1] + ', "valid": true}',
        "not a positive number": json.dumps(edited(sample("solve"), {"fom.value": float("nan")})),
        "recursion": "[" * 100000,
    }
    for i, content in enumerate(files.values()):
        (tmp_path / f"{i}.json").write_text(content)
    printed = tool("check", tmp_path, tmp_path / "absent.json", SAMPLES / "solve.json", status=2)
    verdicts = [line for line in printed.splitlines() if line.startswith("Check:")]
    for cause, verdict in zip([*files, "No such file", "PASSED"], verdicts, strict=True):
        assert cause in verdict


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_saved_on_windows_reads_the_same(encoding):
    text = (SAMPLES / "solve.json").read_text()
    assert parse(text.replace("\n", "\r\n").encode(encoding)) == parse(text.encode())


def test_counts_rewritten_with_a_decimal_point_are_counts():
    rewritten = json.loads((SAMPLES / "solve.json").read_text(), parse_int=float)
    assert judged(rewritten).faults == []


def test_a_results_text_cannot_forge_a_verdict(tmp_path):
    forged = edited(sample("incomplete"), {"warnings": ["\nCheck:         PASSED\x1b[8m\u00e9"]})
    printed = tool_process(
        "check", save(tmp_path / "r.json", forged), status=1, env={"PYTHONIOENCODING": "ascii"}
    )
    assert "\nCheck:         PASSED" not in printed and "\x1b" not in printed
