"""Which input a bid's run is of, when its options file is the vendor's own."""

import pytest
from made_up_bids import WORK, add_projection, hand_in, job, scores
from tool_harness import save, tool

from halokit.decide.bid_inputs import input_of  # isort: skip
from halokit.decide.submission import Terms  # isort: skip
from halokit.results.files import load  # isort: skip

TUNED = {"config.options_file": "results/tune/best.opts"}


@pytest.mark.parametrize("projects", [False, True])
def test_a_bid_from_best_opts_is_of_the_buyers_input(tmp_path, projects):
    (tmp_path / "ours.opts").write_text(WORK)
    terms = "--input", tmp_path / "ours.opts", "--require", "ours/tuned"
    bid = hand_in(tmp_path / "acme", changes=TUNED)
    if projects:
        add_projection(bid, changes=TUNED)

    _, rows = scores(tmp_path, bid, *terms)
    assert (rows["acme"]["input"], rows["acme"]["projected"]) == ("ours", str(projects))

    (tmp_path / "ours.opts").write_text(f"{WORK} -min_time 60")
    assert "too short" in scores(tmp_path, bid, *terms, status=1)[1]["acme"]["reason"]


@pytest.mark.parametrize(
    ("changes", "required", "name"),
    [
        ({}, [], "medium"),
        ({"machine.nodes": 512}, [], "strong"),
        ({"machine.nodes": 512}, ["medium"], "medium"),
        ({"machine.nodes": 8}, ["strong", "medium"], "medium"),
        ({"machine.nodes": 8}, ["strong"], "strong"),
        ({"machine.nodes": 512, "config.options_file": "medium.opts"}, ["strong"], "medium"),
        ({"config.min_time": 1}, [], None),
        ({"config.min_time": 1}, ["medium"], "medium"),
        ({"config.fixed_its": 99}, ["medium"], None),
        ({"config.pc_type": "none"}, ["medium"], None),
    ],
)
def test_a_shipped_input_is_known_by_its_options(tmp_path, changes, required, name):
    medium = {f"config.{side}": 256 for side in ("n", "nx", "ny", "nz")}
    medium |= {"config.fixed_its": 100, "config.min_time": 10}
    run = load(save(tmp_path / "1.json", job("acme", 1, 0, changes=TUNED | medium | changes)))

    found = input_of(run, Terms(required=[(own, "tuned") for own in required]))
    assert (found and found.name) == name

    if not required:
        # The made-up run is not really of that size, so check rejects it.
        judged_as = f"Judged as:     {name or 'no named input'}, tuned\n"
        assert judged_as in tool("check", run.path, status=1)
