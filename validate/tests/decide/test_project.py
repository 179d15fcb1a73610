"""validate/project on a made-up machine whose terms are known, and the bytes that leave a node."""

import functools
import math
import re

import pytest
from harness import build, on_one_core, read_result, run
from made_up_bids import add_projection, hand_in
from test_score import scored
from tool_harness import at_speed, edited, later_sample, save, tool

BANDWIDTH, ROUND, LATENCY, WIRE = 20e9, 2e-6, 1e-6, 1e9
WORK = "-fixed_its 10 -partition box -threads 1"


@functools.cache
def solve(n):
    data = run(f"{WORK} -n {n} -roofline false").result
    return at_speed(data, BANDWIDTH / 1e9 / data["rates"]["gb_per_s"])


def probe(nodes):
    data = later_sample("probe")
    place = data["machine"]["placement"][0]
    places = [place | {"rank": rank, "host": f"n{rank}"} for rank in range(nodes)]
    rows = {
        "links": [{"bytes": s, "microseconds": 1e6 * (LATENCY + s / WIRE)} for s in (8, 1 << 19)],
        "allreduce": [{"bytes": 8, "microseconds": 1e6 * ROUND * math.log2(nodes)}],
    }
    rows = {name: [row | {"buffers": "H H"} for row in table] for name, table in rows.items()}
    changes = {"config.ranks": nodes, "machine.nodes": nodes, "machine.placement": places}
    return edited(data, changes | {"probes": rows})


@pytest.fixture
def measured(tmp_path):
    for name, data in (("a", solve(24)), ("b", solve(40)), ("p", probe(4)), ("q", probe(8))):
        save(tmp_path / f"measured/{name}.json", data)
    return tmp_path / "measured"


def projected(measured, options, *more, status=0):
    plan = run(WORK, "-dry_run -ranks 512 -ranks_per_node 1 -n 256", options).result
    path = save(measured.parent / "plan.json", plan)
    cache = [] if "--cache" in more else ["--cache", 0]
    written = measured.parent / "bid/projection.json"
    written.parent.mkdir(exist_ok=True)
    printed = tool(
        "project", measured, "--plan", path, "--json", written, *cache, *more, status=status
    )
    return printed if status else (printed, read_result(written)["projection"], plan["plan"])


def test_each_term_is_the_machines(measured):
    printed, found, plan = projected(measured, "-overlap off")
    terms = found["terms"]
    assert terms["Memory traffic"] == pytest.approx(
        plan["bytes_per_iteration"] / 512 / BANDWIDTH, rel=0.08
    )
    assert terms["Fixed cost"] == pytest.approx(0, abs=1e-9)
    assert terms["Halo not hidden"] == pytest.approx(LATENCY + 8 * (34**3 - 32**3) / WIRE)
    assert terms["Reductions"] == pytest.approx(1.1 * 9 * ROUND)
    assert found["fom"] == pytest.approx(256**3 / 10 / sum(terms.values()))
    line = re.search(r"^Projected FOM: (\S+) \((\S+) to (\S+)\)", printed, re.MULTILINE)
    assert list(map(float, line.groups())) == pytest.approx(
        [found[k] for k in ("fom", "low", "high")], rel=1e-4
    )
    assert "no real cluster" in printed and "beyond the 8 nodes probed" in printed
    assert projected(measured, "")[1]["terms"]["Halo not hidden"] == 0
    assert projected(measured, "-ksp_type pipecg")[1]["terms"]["Reductions"] == 0
    baseline = projected(measured, "-tier baseline")[1]
    assert baseline["terms"]["Reductions"] == pytest.approx(3 * terms["Reductions"])


def test_scales_act_on_their_own_terms(measured):
    plain = projected(measured, "-overlap off")[1]["terms"]
    scales = [
        word for text in ("bandwidth=2", "latency=3", "network=4") for word in ("--scale", text)
    ]
    scaled = projected(measured, "-overlap off", *scales)[1]["terms"]
    assert scaled["Memory traffic"] == pytest.approx(plain["Memory traffic"] / 2)
    assert scaled["Reductions"] == pytest.approx(3 * plain["Reductions"])
    assert scaled["Halo not hidden"] == pytest.approx(
        3 * LATENCY + (plain["Halo not hidden"] - LATENCY) / 4
    )


def test_the_interval_widens_with_what_was_not_measured(measured):
    def width(options):
        found = projected(measured, options)[1]
        return found["high"] / found["low"]

    near = width("-ranks 8 -n 64")
    assert 1.05 < near < width("-ranks 4096 -n 512") and near < width("-ranks 8 -n 640")
    assert near < width("-ranks 8 -n 64 -stencil 7")


def test_it_refuses_what_it_cannot_know(measured):
    in_cache = projected(measured, "", "--cache", 30, status=2)
    assert "fits largely in its 30 MB of cache" in in_cache and "at most 41 nodes" in in_cache
    assert "largely in cache" in projected(measured, "-n 2048", "--cache", 30, status=2)
    assert "with 8 ranks a node" in projected(measured, "-ranks_per_node 8", status=2)
    plan = save(measured.parent / "p.json", run("-dry_run -ranks 8 -ranks_per_node 1").result)
    assert "needs -fixed_its" in tool("project", measured, "--plan", plan, status=2)
    assert "is no dry run" in tool("project", measured, "--plan", measured / "a.json", status=2)
    save(measured / "a.json", edited(solve(24), {"fom.value": 1e12}))
    assert "Left out" in projected(measured, "")[0]
    for name in "pq":
        save(measured / f"{name}.json", later_sample("probe"))
    assert "512 nodes cannot be projected without" in projected(measured, "", status=2)


def test_a_projection_alone_is_shown_and_not_ranked(measured, tmp_path):
    _, found, _ = projected(measured, "-options_file strong", "--scale", "bandwidth=100")
    printed, (row,) = scored(tmp_path, tmp_path / "bid", status=1)
    assert (row["input"], row["nodes"], row["place"]) == ("strong", "512", "")
    assert float(row["median_fom"]) == found["fom"]
    assert "cannot be recomputed" in printed and "100 times better bandwidth" in printed


def plan_of(options):
    return run("-dry_run", options).result["plan"]


@pytest.mark.parametrize(("ranks", "each", "n"), [(4096, 8, 1024), (1728, 27, 1200)])
def test_a_nodes_boxes_form_a_cube(ranks, each, n):
    cubic = plan_of(f"-partition box -n {n} -ranks {ranks // each}")["message_bytes"]
    grouped = plan_of(f"-partition box -n {n} -ranks {ranks} -ranks_per_node {each}")
    assert cubic < grouped["off_node_bytes"] < 1.05 * cubic


@pytest.mark.parametrize(
    "problem",
    ["-partition box -ranks 37", "-ranks 12 -stencil q2", "-partition box -ranks 24 -stencil 7"],
)
def test_single_ranks_send_all_off_the_node_and_one_node_nothing(problem):
    alone, together = (plan_of(f"-n 31 {problem} -ranks_per_node {each}") for each in (1, 99))
    assert alone["off_node_bytes"] == alone["message_bytes"] and together["off_node_bytes"] == 0


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ("-partition box", "0 0 0 0 1 1 1 1"),
        ("-partition box -nx 30", "0 1 2 0 1 2 0 1 2 0 1 2"),
        ("-partition box -stencil q2", "0 0 1 1 2 2 3"),
        ("-stencil 7", "0 1 0 1 2 2"),
        ("-partition box", "0 1 1 1 1 2 2 0"),
    ],
)
@on_one_core
def test_a_real_run_agrees_with_its_plan_on_any_placement(options, nodes):
    hosts, problem = nodes.split(), f"-n 11 -fixed_its 8 -roofline false {options}"
    env = {"LD_PRELOAD": build(target="shims/made_up_hosts.so"), "MADE_UP_HOSTS": nodes}
    result = run(problem, ranks=len(hosts), env=env).result
    norms = run(problem).result["solve"]["residual_history"]
    assert result["solve"]["residual_history"] == pytest.approx(norms, rel=1e-10)
    sizes = [hosts.count(host) for host in sorted(set(hosts))]
    plan = plan_of(f"{problem} -ranks {len(hosts)} -ranks_per_node {max(sizes)}")
    assert result["halo"]["message_bytes"] == plan["message_bytes"]
    if len(set(sizes[:-1])) == 1:
        assert result["halo"]["off_node_bytes"] == plan["off_node_bytes"]


def test_a_job_that_does_not_fit_in_its_nodes_is_refused(tmp_path):
    folder = hand_in(tmp_path / "bolt")
    printed = add_projection(folder, plan="-n 4096", status=2)
    assert re.search(r"needs 1\d,\d{3}\.\d GB of memory on a node that has 64.0 GB", printed)

    assert "plan 2 nodes or more" in add_projection(folder, plan="-n 800", status=2)
    assert "capacity by 2" in add_projection(folder, "--scale", "capacity=2", plan="-n 800")
    too_many_rows = add_projection(folder, "--scale", "capacity=999", plan="-n 4096", status=2)
    assert "needs more ranks" in too_many_rows

    on_devices = {"plan.max_rank_device_bytes": 12e12}
    assert "of device memory" in add_projection(folder, changes=on_devices, status=2)


def test_the_reductions_are_explained_for_one_rank_and_for_many(measured, tmp_path):
    assert "none cross between ranks" in add_projection(hand_in(tmp_path / "bolt"))
    assert "1.1 a step, each of 9 rounds" in projected(measured, "")[0]


def test_a_refusal_for_the_cache_names_a_size_that_is_accepted(tmp_path):
    folder = hand_in(tmp_path / "bolt")
    cache = ["--cache", 2]
    plan_side = re.search(r"plan -n (\d+) or more", add_projection(folder, *cache, status=2))[1]
    plan = f"-n {plan_side}"
    run_side = re.search(r"need -n (\d+)", add_projection(folder, *cache, plan=plan, status=2))[1]
    assert int(run_side) < 36

    save(folder / "larger.json", solve(int(run_side)))
    assert "from 1 run" in add_projection(folder, *cache, plan=plan)
