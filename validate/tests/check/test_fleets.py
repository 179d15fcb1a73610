"""What the checker makes of the judge's verdicts on copies and links."""

import statistics
from random import Random

import pytest
from harness import run, scripted
from tool_harness import at_speed, edited, judged, sample, save, tool

from halokit.check.rules import flaw_in  # isort: skip
from halokit.results.files import load  # isort: skip

UNLIKE = "it is unlike its fellows, with 60% of their memory"
NO_LIKE = "no other has the same hardware, ranks and threads"


def fleet(speeds):
    """A consistent result with a copy on each of the hosts n0, n1 and so on. No speed may be much
    below the first, whose samples set the wall time."""
    data = sample("per-node")
    first = data["per_node"]["copies"][0]
    place = data["machine"]["placement"][0]

    copies, placement = [], []
    for rank, speed in enumerate(speeds):
        times = at_speed({"copies": first}, speed / speeds[0])["copies"]
        copies.append(times | {"host": f"n{rank}", "first_rank": rank})
        placement.append(place | {"host": f"n{rank}", "rank": rank, "copy": rank})

    foms = [copy["fom"] for copy in copies]
    data["per_node"] = {
        "copies": copies,
        "spread": (max(foms) - min(foms)) / statistics.fmean(foms),
    }
    data["machine"] |= {"nodes": len(speeds), "placement": placement}
    return data


def healthy_speeds(count, scatter):
    random = Random(count)
    return sorted(random.gauss(1, scatter) for _ in range(count))


@pytest.mark.parametrize("count", [1000, 10_000])
def test_a_healthy_fleet_passes_unless_a_contract_limits_its_spread(count, tmp_path):
    path = save(tmp_path / "r.json", fleet(healthy_speeds(count, 0.01)))
    assert f"{count} fit, 0 suspect, 0 not judged\n" in tool("check", path)
    assert "more than 5.0%; slowest: n0" in tool("check", "--max-spread", 5, path, status=1)


def test_the_best_of_a_wide_healthy_fleet_do_not_condemn_the_rest():
    speeds = healthy_speeds(10_000, 0.03)
    speeds[-1] = 1.3
    assert judged(fleet(speeds)).faults == []


def test_a_fleet_most_of_which_is_slow_is_rejected_though_the_run_named_nobody():
    data = fleet([0.7] * 28 + [1] * 4)
    (fault,) = judged(data).faults
    assert "only 70% of the best" in fault
    assert fault.endswith("n19 and 8 more")
    assert judged(fleet([0.81] * 28 + [1] * 4)).faults == []

    for copy in data["per_node"]["copies"][:28]:
        copy["processor"] = "an older one"
    assert judged(data).faults == []


@pytest.mark.parametrize(
    ("changes", "nodes", "hosts"),
    [
        ({"per_node.copies.2.slow": True}, "3 fit, 1 suspect, 0 not judged", "n2"),
        (
            {"suspects": [{"kind": "link", "rank": 1, "host": "n1", "text": "late"}]},
            "3 fit, 1 suspect, 0 not judged",
            "n1",
        ),
        (
            {"unjudged": [{"kind": "slow", "reason": UNLIKE, "ranks": [1, 3]}]},
            "2 fit, 0 suspect, 2 not judged",
            "n1,n3",
        ),
        (
            {"unjudged": [{"kind": "slow", "reason": NO_LIKE, "ranks": [3]}]},
            "3 fit, 0 suspect, 1 not judged",
            "",
        ),
    ],
)
def test_a_copy_that_was_not_found_fit_rejects_the_run(changes, nodes, hosts, tmp_path):
    path = save(tmp_path / "r.json", edited(fleet([1] * 4), changes))
    assert nodes in tool("check", path, status=1)
    only_marked = "per_node.copies.2.slow" in changes
    tool("check", "--max-spread", 500, path, status=0 if only_marked else 1)
    assert tool("check", "--suspects", path, status=1) == hosts + "\n"
    assert flaw_in(load(path)) is None, "its figures may still be plotted"


def test_a_lone_copy_and_a_link_that_were_not_judged_are_only_stated(tmp_path):
    unjudged = [{"kind": "slow", "reason": NO_LIKE, "ranks": [0]}]
    printed = tool("check", save(tmp_path / "r.json", fleet([1]) | {"unjudged": unjudged}))
    assert f"the speed of rank 0 on n0: {NO_LIKE}\n" in printed

    unjudged = [{"kind": "link", "reason": "busy", "ranks": [1, 2]}]
    printed = tool("check", save(tmp_path / "r.json", fleet([1] * 3) | {"unjudged": unjudged}))
    assert "the link of rank 1 on n1 and 1 more: busy\n" in printed
    assert "3 fit" in printed


def test_a_probe_that_found_a_bad_link_is_rejected():
    suspects = [{"kind": "link", "rank": 1, "host": "n1", "text": "late"}]
    assert judged(sample("probe")).faults == []
    assert judged(sample("probe") | {"suspects": suspects}).faults == ["there are suspects on n1"]


def test_the_runs_last_lines_are_the_checkers(tmp_path):
    """Of three copies, the second is slow and the third has one rank for the others' two."""
    options = "-n 16 -fixed_its 20 -roofline false -per_node -ranks_per_copy 2 -repeat 9"
    done = run(options, ranks=5, env=scripted(rank=2, factor=50))
    path = save(tmp_path / "r.json", done.result)
    printed = " ".join(tool("check", path, status=1).split())

    nodes, validation = done.out.splitlines()[-2:]
    assert "1 fit, 1 suspect, 1 not judged; scatter" in nodes
    assert validation.startswith("Validation:")
    for label in ("Nodes", "Not judged", "Suspect"):
        assert f"{label}: {done.line(label)}" in printed
    assert "(rank 4) was not judged: it is unlike its fellows, with 1 of their 2" in printed
    assert f"Slow node: {load(path).hosts()[0]} (ranks 2, 3) " in printed

    data = edited(done.result, {"suspects": [], "per_node.copies.1.slow": False})
    assert load(save(path, data)).suspect_hosts() == load(path).hosts()
