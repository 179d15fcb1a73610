"""A flipped bit gives a `wrong` suspect, and a sound machine gives none."""

import json

import pytest
from combinations import SOLVERS
from emulation import emulated, run_counted, run_emulated
from harness import ROOT, build, execute, on_one_core, run, run_trials, succeeded
from tool_harness import save, tool

COEFFICIENT, HALO, WORK_VECTOR, X = range(4)
PROBLEM = "-n 14 -fixed_its 12 -repeat 1 -roofline false"
MORE = ["-format sell -partition box", "-format offsets -threads 2", "-format csr -overlap off"]


def flipped(cases, count, program=None, env=None):
    trials = []
    for seed, (ranks, options) in enumerate(cases, 1):
        trials += run_trials(count, seed, f"{PROBLEM} {options}", ranks, program, env)
    changed = [trial for trial in trials if trial["changed"]]
    assert {trial["target"] for trial in changed} == {COEFFICIENT, HALO, WORK_VECTOR, X}
    for trial in changed:
        assert not trial["valid"] and {kind for kind, _ in trial["suspects"]} == {"wrong"}, trial
    return changed


def share(trials, holds):
    found = sum(holds(trial["rank"], [rank for _, rank in trial["suspects"]]) for trial in trials)
    print(f"{found} of the {len(trials)} flips that changed a result")
    return found / len(trials)


def test_every_flip_is_found_on_cpus():
    cases = [(2 + i % 3, options) for i, options in enumerate(SOLVERS + MORE)] + [(1, "")]
    changed = flipped(cases, 32)
    assert len(changed) >= 200
    assert share(changed, lambda faulty, named: named == [faulty]) >= 0.95


def on_device(cases, count):
    cases = [(ranks, f"-backend cuda -graph_rows 0 -repeatable_spmv {o}") for ranks, o in cases]
    return flipped(cases, count, emulated("unit/programs/trials"), {"EMULATED_GPU_MPI": 1})


@on_one_core
def test_every_flip_is_found_on_the_emulated_device():
    cases = [(2 + i % 2, f"{options} -n 9 -fixed_its 8") for i, options in enumerate(SOLVERS)]
    changed = on_device([*cases, (1, "-n 9")], 40)
    assert len(changed) >= 200
    assert share(changed, lambda faulty, named: named == [faulty]) >= 0.95


@pytest.mark.parametrize("transport", ["gpu_mpi", "nccl"])
@on_one_core
def test_every_flip_is_named_where_the_halo_stays_on_the_device(transport):
    cases = [(3, f"-n 9 -transport {transport} {solver}") for solver in (SOLVERS[0], *SOLVERS[3:])]
    changed = on_device(cases, 10)
    assert share(changed, lambda faulty, named: named == [faulty]) >= 0.95


@pytest.mark.parametrize("transport", ["staged", "gpu_mpi", "nccl"])
@pytest.mark.parametrize("work", ["-fixed_its 16", "-matmult -its 8"])
@on_one_core
def test_one_bit_of_a_halo_on_its_way_to_a_device(transport, work):
    """The bit is the last of a value, in the first sample. NCCL's solve runs as a graph."""
    options = f"-n 8 -repeat 2 -roofline false -transport {transport} {work}"
    done = run_emulated(options, ranks=3, device={"flip": "1 25"}, status=1)
    (suspect,) = done.result["suspects"]
    assert (suspect["kind"], suspect["rank"]) == ("wrong", 1)
    assert "received other halo values" in suspect["text"]


def test_a_halo_is_hashed_to_its_last_value():
    """Each side has more values than one team of threads takes."""
    options = "-nx 50 -ny 50 -nz 4 -matmult -its 2 -repeat 1 -roofline false -transport gpu_mpi"
    done = run_emulated(options, ranks=2, device={"flip": "0 22", "warp": 64}, status=1)
    assert done.line("Suspect").startswith("wrong, rank 0 on")


def test_a_rank_that_only_sends_is_screened_too(tmp_path):
    """The matrix is lower triangular, so rank 0 has no off-diagonal block."""
    entries = "".join(f"{i} {i} 2\n{i} 1 1\n" for i in range(2, 9))
    path = tmp_path / "lower.mtx"
    path.write_text(f"%%MatrixMarket matrix coordinate real general\n8 8 15\n1 1 2\n{entries}")
    options = ["-f", path, "-matmult -repeat 1 -roofline false -transport gpu_mpi"]
    launches = [
        sorted(calls["launches"] for calls in run_counted(*options, f"-its {its}", ranks=2)[1])
        for its in (1, 2)
    ]
    # A product, and then the off-diagonal pass; on rank 0 a pack too.
    assert [more - fewer for fewer, more in zip(*launches, strict=True)] == [2, 3]


@pytest.mark.parametrize("options", [*SOLVERS, "-matmult -its 3", "-stencil q2 -partition box"])
def test_clean_runs_raise_no_alarm(options):
    result = run("-n 9 -repeat 125 -roofline false", options, ranks=3).result
    assert not [s for s in result["suspects"] if s["kind"] == "wrong"]
    assert not any("silent" in warning for warning in result["warnings"])


def corrupting(kind, at=0, value=0):
    shim = build(target="shims/corrupt.so")
    return {"LD_PRELOAD": shim, "CORRUPT": kind, "CORRUPT_AT": at, "CORRUPT_VALUE": value}


@pytest.mark.parametrize("kind", ["order", "order_apart"])
@pytest.mark.parametrize("solver", SOLVERS[::3])
@on_one_core
def test_an_mpi_that_adds_in_varying_order_is_no_fault_but_is_told(kind, solver):
    done = run("-n 12 -fixed_its 10 -repeat 30", solver, ranks=4, env=corrupting(kind))
    assert not done.result["solve"]["repeatable"] and "wrong" not in done.out
    assert "MPI adds in varying order" in done.out


@pytest.mark.parametrize("work", ["-fixed_its 20", "-matmult -its 20"])
@pytest.mark.parametrize("bit", [0, 20, 63])
def test_one_bit_of_a_message(bit, work, tmp_path):
    done = run("-n 16", work, ranks=3, env=corrupting("bit", 50, bit), status=1)
    (suspect,) = done.result["suspects"]
    assert (suspect["kind"], suspect["rank"]) == ("wrong", 2) and suspect["since_seconds"] > 0
    assert "FOM" not in done.out and done.result["fom"]["value"] is None
    line = f"Suspect:       wrong, rank 2 on {suspect['host']}: {suspect['text']}\n"
    path = save(tmp_path / "r.json", done.result)
    assert line in done.out and line in tool("check", path, status=1)
    assert tool("check", path, "--suspects", status=1) == suspect["host"] + "\n"
    save(path, done.result | {"valid": True, "failure": None})
    assert "it has a suspect" in tool("check", path, status=1)


def test_totals_that_reach_one_rank_changed():
    done = run("-n 16 -fixed_its 20", ranks=3, env=corrupting("total_bit", 30), status=1)
    assert done.line("Suspect").startswith("wrong, rank 1 on")


@pytest.mark.parametrize("bit", [12, 30, 52])
def test_totals_that_change_by_more_than_rounding_are_not_excused(bit):
    done = run("-n 16 -fixed_its 20", ranks=3, env=corrupting("all_totals", 30, bit), status=1)
    assert "by more than rounding" in done.line("Suspect")
    assert "varying order" not in done.out


def test_a_fault_that_may_lie_on_any_host_excludes_none(tmp_path):
    env = corrupting("all_totals", 30, 30) | {"MADE_UP_HOSTS": "0 1"}
    env["LD_PRELOAD"] = f"{env['LD_PRELOAD']} {build(target='shims/made_up_hosts.so')}"
    done = run("-n 16 -fixed_its 20 -screen_links false", ranks=2, env=env, status=1)
    assert "may lie anywhere" in done.line("Suspect")
    assert tool("check", "--suspects", save(tmp_path / "r.json", done.result), status=1) == "\n"


def test_a_rank_that_damages_what_it_sends_is_named_and_not_its_receivers():
    done = run("-n 8 -fixed_its 20 -partition box", ranks=4, env=corrupting("sender", 50), status=1)
    assert done.line("Suspect").startswith("wrong, rank 1 on")


@pytest.mark.parametrize(("first", "count"), [(10, 80), (150, 40), (1, 0)])
def test_wrong_products_are_found_though_the_last_is_right(first, count):
    program = build(target="unit/programs/wrong_products")
    options = "-n 48 -matmult -its 100 -repeat 2"
    failure = succeeded(program, first, count, *options.split())
    assert failure.startswith("a silent error in rank 0") if count else failure == ""


# Two samples are too few to call a copy slow, whatever the load.
COPIES = "-n 16 -fixed_its 20 -per_node -ranks_per_copy 2 -repeat 2"


@pytest.mark.parametrize("bit", [0, 50])
def test_only_the_faulty_copy_is_named(bit):
    env = corrupting("bit", 50, bit) | {"CORRUPT_RANK": 3}
    done = run(COPIES, ranks=4, env=env, status=1)
    assert done.line("Suspect").startswith("wrong, rank 2 on") and "Slow node" not in done.out
    assert [copy["valid"] for copy in done.result["per_node"]["copies"]] == [True, False]


def test_a_fault_that_repeats_is_outvoted_by_like_copies():
    env = corrupting("every_bit", value=3)
    done = run(COPIES, ranks=6, env=env, status=1)
    assert "rank 0 on" in done.line("Suspect") and "than most like copies" in done.out
    assert [copy["valid"] for copy in done.result["per_node"]["copies"]] == [False, True, True]
    of_two = run(COPIES, ranks=4, env=env, status=1)
    assert "none has a majority" in of_two.out and not of_two.result["suspects"]


def test_unlike_copies_do_not_vote_together(tmp_path):
    assert run(COPIES, ranks=5).result["suspects"] == []
    words = [build(), "-n", 32, "-per_node", "-ranks_per_copy", 1, "-json", tmp_path / "r"]
    threads = "OMP_NUM_THREADS=$((1 + OMPI_COMM_WORLD_RANK / 2 * 2))"
    done = execute([ROOT / "run/launch", 3, "bash", "-c", f'{threads} exec "$0" "$@"', *words])
    assert done.returncode == 0, done.stdout
    placement = json.loads((tmp_path / "r").read_text())["machine"]["placement"]
    assert [rank["threads"] for rank in placement] == [1, 1, 3]


def test_a_product_that_may_vary_is_not_screened_and_says_so():
    assert "add -repeatable_spmv" in run_emulated("-n 8 -tier baseline").out
    for options in ("-tier baseline -repeatable_spmv", "-format csr", "-matmult -its 2"):
        assert "silent" not in run_emulated("-n 8", options, ranks=2).out


@pytest.mark.parametrize(("backend", "name"), [("hip", "gfx90a"), ("cuda", "sm_80")])
def test_a_device_without_a_name_goes_by_its_architecture(backend, name, tmp_path):
    done = run_emulated(f"-n 8 -backend {backend} -tier baseline", device={"name": ""})
    assert done.result["machine"]["device"] == name and name in done.out
    assert "add -repeatable_spmv" in done.out
    assert "PASSED" in tool("check", save(tmp_path / "r.json", done.result))
