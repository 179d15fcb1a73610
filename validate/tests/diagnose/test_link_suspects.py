"""A bad link is named, over a real MPI. unit/link_judge.c and run/test_scaling.py have the large
networks."""

import re

import pytest
from harness import build, run
from tool_harness import save, tool

# One sample is too few to judge anybody's speed.
SOLVE = "-n 8 -fixed_its 2 -repeat 1 -roofline false"
SCREENED_BYTES = 512 << 10


def on_nodes(hosts, options=SOLVE, status=0, **faults):
    """`hosts` has a node's number for each rank. shims/faulty_link.c explains the faults."""
    shims = [build(target=f"shims/{name}.so") for name in ("made_up_hosts", "faulty_link")]
    env = {f"FAULTY_{name.upper()}": value for name, value in faults.items()}
    env["LD_PRELOAD"] = ":".join(map(str, shims))
    env["MADE_UP_HOSTS"] = hosts
    return run(options, ranks=len(hosts.split()), env=env, status=status)


def named(done):
    return [(suspect["kind"], suspect["rank"]) for suspect in done.result["suspects"]]


def unjudged_links(done):
    return [entry for entry in done.result["unjudged"] if entry["kind"] == "link"]


@pytest.mark.parametrize(
    ("fault", "share"), [("late_sends", 0.2), ("late_sends", 0.5), ("late_waits", 0.3)]
)
def test_a_link_that_is_often_late_is_named_alone_with_its_share(fault, share):
    done = on_nodes("0 1 2 3", rank=2, **{fault: share})

    assert named(done) == [("link", 2)]
    percent = float(re.search(r"(\d+)% of its exchanges are late", done.line("Suspect"))[1])
    assert percent == pytest.approx(100 * share, abs=10)


def test_a_delay_in_every_wait_is_named_on_the_second_rank_of_a_node():
    done = on_nodes("0 0 1 1 2 2", rank=3, late_waits=1)
    assert named(done) == [("link", 3)]
    assert "take 19.7 times as long" in done.line("Suspect")


def test_a_late_link_between_two_nodes_names_the_pair():
    done = on_nodes("0 1", rank=1, late_sends=0.2)
    assert named(done) == [("link", 0), ("link", 1)]
    assert done.out.count("either may be the bad end") == 2


def test_a_good_link_between_two_nodes_is_said_to_have_no_yardstick():
    done = on_nodes("0 1")
    assert named(done) == []
    (entry,) = unjudged_links(done)
    assert "no good pair" in entry["reason"]


def test_a_link_118_times_slower_is_a_finding_of_the_probe(tmp_path):
    done = on_nodes("0 1 2", "-probe links -repeat 1", rank=1, slowdown=118)

    assert named(done) == [("link", 1)]
    (finding,) = done.result["findings"]
    assert (finding["kind"], finding["bytes"]) == ("bad_link", SCREENED_BYTES)
    assert finding["ratio"] == pytest.approx(118, rel=0.01)
    assert "REJECTED" in tool("check", save(tmp_path / "r.json", done.result), status=1)


@pytest.mark.parametrize("options", [SOLVE, f"{SOLVE} -per_node"])
def test_a_node_that_corrupts_what_it_sends_is_named_alone(options):
    done = on_nodes("0 1 2 3", options, status=1, rank=2, damaged_bytes=SCREENED_BYTES)
    assert named(done) == [("wrong", 2)]
    assert not done.result["valid"]
