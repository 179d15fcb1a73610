"""Simulated ranks, the slow link, and the scripts that measure on them."""

import re

import numpy as np
import pytest
from harness import (
    BUILD,
    ROOT,
    assert_matches_stencil_row,
    build,
    execute,
    need,
    once_in_a_run,
    read_result,
    reference_rows,
    run,
    stand_ins,
    stencil_arguments,
)
from matrices import awkward, market_text, positive_definite, save
from tool_harness import tool

SMPI_BUILD = BUILD / "smpi"
NO_LINKS = "-screen_links false"
COPIES = "-per_node -n 4 -fixed_its 2"
COUPLED = "-n_per_rank 6 -partition box -fixed_its 2 -repeat 5"


@pytest.fixture
def simulator():
    """run/simulate builds its own program, which two tests must not do at once."""
    need("smpicc")
    once_in_a_run(SMPI_BUILD, "halocg", lambda: script("simulate", 1, "-n", 4))


def script(name, *arguments, status=0, env=None):
    env = {"SMPI_BUILD": SMPI_BUILD, "HALOCG": build(), **(env or {})}
    done = execute([ROOT / "run" / name, *arguments], env)
    if "does not allow a network namespace" in done.stderr:
        pytest.skip("this system does not allow network namespaces")
    assert done.returncode == status, done.stdout + done.stderr
    return done


def simulate(ranks, options, tmp_path, **machine):
    """`machine` has the settings SIMULATED_..., in lower case."""
    env = {f"SIMULATED_{name.upper()}": value for name, value in machine.items()}
    script("simulate", ranks, *options.split(), "-json", tmp_path / "result.json", env=env)
    result = read_result(tmp_path / "result.json")
    assert result["machine"]["nodes"] == ranks
    return result


@pytest.mark.parametrize("partition", ["rows", "box"])
def test_64_simulated_ranks_reproduce_the_reference(simulator, partition, tmp_path):
    rows = reference_rows("stencils")
    row = next(r for r in rows if (r["stencil"], r["n"]) == ("27", "16"))
    result = simulate(64, f"{stencil_arguments(row)} -partition {partition} {NO_LINKS}", tmp_path)
    assert_matches_stencil_row(result, row)


def test_64_simulated_ranks_read_a_file(simulator, tmp_path):
    rng = np.random.default_rng(1)
    matrix = positive_definite(awkward("banded with strays", rng), rng)
    options = f"-f {save(tmp_path, market_text(matrix, rng=rng))} -fixed_its 5"
    serial = run(options, "-roofline false").result["solve"]["residual_history"]
    simulated = simulate(64, f"{options} {NO_LINKS}", tmp_path)
    assert simulated["solve"]["residual_history"] == pytest.approx(serial)


def test_a_refusal_ends_a_simulation_with_its_status(simulator):
    assert "-n 1 is out of range" in script("simulate", 4, "-n", 1, status=2).stderr


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("# slow\n\n1 0", "line 3: expected NODE FROM SPEED"),
        ("0 0 1", "line 1: NODE must be from 1 to 4, not 0"),
        ("10 0 1", "line 1: NODE must be from 1 to 4, not 10"),
        ("1 -1 1", "line 1: FROM must be a number of seconds, not -1"),
        ("1 0 0.0", "line 1: SPEED must be a number above 0, not 0.0"),
        ("1 0 80%", "line 1: SPEED must be a number above 0, not 80%"),
        ("1 10 1\n2 0 1\n1 9 1", "line 3: the lines of node 1 must be in order of time"),
    ],
)
def test_a_bad_fleet_file_is_refused(lines, cause, tmp_path):
    need("smpicc")
    path = tmp_path / "fleet"
    path.write_text(lines)
    env = {"SIMULATED_MEMORY": 1, "SIMULATED_FLEET": path}
    assert script("simulate", 4, status=2, env=env).stderr == f"simulate: {path}, {cause}\n"


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"MEMORY": "0.0"}, "GB/s above 0"),
        ({"FLEET": "/dev/null"}, "needs SIMULATED_MEMORY"),
        ({"MEMORY": 1, "FLEET": "/nonexistent"}, "cannot read /nonexistent"),
        ({"BAD_LINK": "5 speed 0.5"}, "NODE speed SHARE"),
        ({"BAD_LINK": "1 late 20"}, "NODE late SHARE"),
        ({"TAPER": "2:1"}, "1, 2, 4, 8 or 16"),
        ({"SCATTERED": "yes"}, "must be a seed"),
        ({"TAPER": 2, "TOPOLOGY": "topology='TORUS'"}, "cannot go with"),
    ],
)
def test_a_bad_simulated_machine_is_refused(machine, cause):
    need("smpicc")
    env = {f"SIMULATED_{name}": value for name, value in machine.items()}
    assert cause in script("simulate", 4, status=2, env=env).stderr


def scattered_speeds(nodes, scatter):
    """The first lines of a fleet's file."""
    speeds = np.random.default_rng(1).normal(1, scatter, nodes)
    return [(node, 0, speed) for node, speed in enumerate(speeds, start=1)]


def simulate_fleet(nodes, options, changes, tmp_path, **network):
    """A sample of COPIES takes about a quarter of a simulated second."""
    path = tmp_path / "fleet"
    path.write_text("".join(f"{node} {since} {speed}\n" for node, since, speed in changes))
    return simulate(nodes, options, tmp_path, memory=1e-4, fleet=path, **network)


def named(result):
    return [(suspect["kind"], suspect["host"]) for suspect in result["suspects"]]


def percent_slower(suspect):
    return float(re.search(r"(\d+)% slower", suspect["text"])[1])


def test_a_healthy_fleet_on_a_tapered_tree_passes(simulator, tmp_path):
    speeds = scattered_speeds(36, 0.03)
    result = simulate_fleet(36, f"{COPIES} -repeat 5", speeds, tmp_path, taper=2)

    assert result["suspects"] == result["unjudged"] == []
    assert [copy["host"] for copy in result["per_node"]["copies"]] == [
        f"node{node}" for node in range(1, 37)
    ]
    assert "36 fit, 0 suspect" in tool("check", tmp_path / "result.json")


@pytest.mark.parametrize(
    ("fault", "allocation", "words"),
    [("speed 0.5", "", "times as long"), ("late 0.2", 1, "of its exchanges are late")],
)
def test_a_bad_link_on_a_tapered_tree_is_named_alone(simulator, fault, allocation, words, tmp_path):
    network = {"taper": 2, "scattered": allocation, "bad_link": f"7 {fault}"}
    result = simulate_fleet(36, f"{COPIES} -repeat 3", [], tmp_path, **network)

    assert named(result) == [("link", "node7")]
    assert words in result["suspects"][0]["text"]
    assert "suspects on node7" in tool("check", tmp_path / "result.json", status=1)


def test_nodes_that_all_slow_down_get_one_warning(simulator, tmp_path):
    speeds = scattered_speeds(12, 0.01)
    later = [(node, 4, 0.84 * speed) for node, _, speed in speeds]
    result = simulate_fleet(12, f"{COPIES} -repeat 40 {NO_LINKS}", speeds + later, tmp_path)

    assert result["suspects"] == []
    (warning,) = [text for text in result["warnings"] if "machine as a whole" in text]
    assert "slowed down" in warning and "19% longer" in warning
    tool("check", tmp_path / "result.json")


def test_a_node_that_is_slow_in_spells_is_named(simulator, tmp_path):
    spells = [(5, 3, 0.1), (5, 6, 1), (5, 9, 0.1), (5, 12, 1)]
    changes = scattered_speeds(12, 0.01) + spells
    result = simulate_fleet(12, f"{COPIES} -repeat 60 {NO_LINKS}", changes, tmp_path)

    assert named(result) == [("slow", "node5")]
    assert "in spells" in result["suspects"][0]["text"]


def test_the_inner_rank_of_a_coupled_run_is_named_with_its_true_figure(simulator, tmp_path):
    result = simulate_fleet(27, f"{COUPLED} {NO_LINKS}", [(14, 0, 0.7)], tmp_path)

    assert named(result) == [("slow", "node14")]
    assert percent_slower(result["suspects"][0]) == pytest.approx(100 / 0.7 - 100, abs=2)


def test_a_healthy_coupled_run_passes(simulator, tmp_path):
    result = simulate_fleet(27, f"{COUPLED} {NO_LINKS}", scattered_speeds(27, 0.03), tmp_path)

    assert result["suspects"] == result["unjudged"] == []
    tool("check", tmp_path / "result.json")


def test_weak_scaling_is_flat(simulator):
    table = script("weak-scaling", 24, 27, 64).stdout.splitlines()[1:]
    (_, _, *few), (_, _, *many) = (line.split() for line in table)
    assert few[0] == many[0] == "26"
    assert float(many[2]) < 1.1 * float(few[2])
    assert few[3] == many[3] == "PASSED"


def test_the_slow_link_carries_the_halo():
    count = 'tc -s qdisc show dev lo | grep -o "Sent [0-9]*"'
    product = "-nx 64 -ny 64 -nz 4 -matmult -its 50 -repeat 1 -roofline false"
    command = ["sh", "-c", f'"$@" {product} && {count}', "sh", ROOT / "run/launch", 2, build()]
    out = script("slow-link", "2gbit", *command).stdout
    assert int(re.search(r"Sent (\d+)", out)[1]) > 50 * 2 * 64 * 64 * 8
    assert "RATE" in script("slow-link", "fast", "true", status=2).stderr


def test_overlap_script_prints_what_the_run_of_each_order_measured(tmp_path):
    keeps_its_result = f"""{build()} "$@" || exit
        ((OMPI_COMM_WORLD_RANK)) || cp "${{!#}}" "$(mktemp {tmp_path}/XXXX.json)" """
    stand_ins(tmp_path, halocg=keeps_its_result)
    out = script("overlap", "2gbit", "-n", 48, env={"HALOCG": tmp_path / "bin/halocg"}).stdout

    results = [read_result(path) for path in tmp_path.glob("*.json")]
    measured = {result["config"]["overlap"]: result["overlap"] for result in results}
    assert measured.keys() == {"scatter_first", "off"}
    for order, times in measured.items():
        (line,) = re.findall(rf"^{order}: +(.*)", out, re.M)
        assert line.startswith(f"{times['hidden']:.0%} of the halo's time hidden")
        for part in ("compute", "halo", "both"):
            assert f"{part} {times[part + '_seconds']:.3e}" in line


def test_read_scaling_script_reads_what_it_wrote():
    table = script("read-scaling", 10).stdout.splitlines()[1:4]
    assert [line.split()[1:3] for line in table] == [
        ["27000", "1"],
        ["270000", "1"],
        ["270000", "2"],
    ]
