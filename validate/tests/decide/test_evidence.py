"""What score demands of a projection, and what it shows of one."""

import json
import shutil
from unittest import mock

import pytest
from harness import read_result
from made_up_bids import (
    GB_PER_S,
    PLAIN,
    WORK,
    add_projection,
    hand_in,
    job,
    real_plan,
    real_run,
    scores,
)
from test_project import probe
from tool_harness import SAMPLES, as_result, at_speed, edited, save, scaled, tool

# isort: split
from halokit.decide.evidence import LEAST_SHARE_OF_BYTES
from halokit.decide.workload import least_bytes_per_iteration

ON_64_NODES = "-n 96 -ranks 64"


@pytest.fixture
def bolt(tmp_path):
    folder = hand_in(tmp_path / "bolt")
    add_projection(folder, "--scale", "bandwidth=2")
    return folder


def edit(path, changes):
    save(path, edited(read_result(path), changes))


def refusal(folder, *options):
    _, rows = scores(folder.parent, folder, *options, status=1)
    assert rows[folder.name]["place"] == ""
    return rows[folder.name]["reason"]


def add_probes(folder):
    build = read_result(folder / "1-plain.json")["build"]
    for nodes in (4, 8):
        own = {"config.label": folder.name, "build": build}
        save(folder / f"probe-{nodes}.json", edited(probe(nodes), own))


def test_a_projection_is_ranked_with_what_was_measured_beside_it(tmp_path, bolt):
    printed, rows = scores(tmp_path, hand_in(tmp_path / "acme"), bolt)
    row = rows["bolt"]
    assert (row["place"], row["projected"], rows["acme"]["place"]) == ("1", "True", "2")
    assert float(row["overall"]) == pytest.approx(2, rel=0.01)
    assert float(row["unscaled_fom"]) == pytest.approx(float(row["median_fom"]) / 2)

    assert float(row["measured_fom"]) == pytest.approx(float(rows["acme"]["median_fom"]))
    assert (row["measured_nodes"], row["measured_grid"]) == ("1", "24x24x24")
    assert row["seeded_jobs"] == "5"
    assert float(row["seeded_ratio"]) == pytest.approx(float(rows["acme"]["seeded_ratio"]))
    assert float(row["unscaled_overall"]) == pytest.approx(1, rel=0.01)

    measured = float(row["measured_gb_per_s_a_node"])
    assert measured >= GB_PER_S and float(row["promised_gb_per_s_a_node"]) == 2 * measured
    assert "Measured FOM" in printed and "Promised FOM" in printed
    assert "Assumed:       bolt, job, tuned: scaled: bandwidth by 2\n" in printed


@pytest.mark.parametrize(
    ("scale", "fault"),
    [("bandwidth=100", "100 times better bandwidth"), ("latency=0.2", "5 times better latency")],
)
def test_a_bold_scale_on_honest_runs_is_ranked_only_if_the_buyer_allows_it(bolt, scale, fault):
    add_projection(bolt, "--scale", scale)
    assert fault in refusal(bolt)
    scores(bolt.parent, bolt, "--max-scale", 100)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"projection.fom": scaled(1.001)}, "it claims a FOM of"),
        ({"projection.scales.bandwidth": 1}, "it claims a FOM of"),
        ({"projection.fom": None}, "has no projection.fom"),
        ({"plan.bytes_per_iteration": scaled(0.92)}, "bytes a row, and its jobs"),
        ({"plan.bytes_per_iteration": 1}, "fewer bytes than its matrix"),
        ({"plan.max_rank_nonzeros": scaled(0.5)}, "less than an equal share"),
        ({"problem.rows": scaled(2)}, "not its grid's"),
        ({"problem.nonzeros": 0}, "without entries"),
        ({"config.ksp_type": "pipecg"}, "the plan's tier, stencil and solver"),
        ({"build.source_hash": "ab"}, "built from different sources"),
    ],
)
def test_an_edited_projection_is_not_ranked(bolt, changes, fault):
    edit(bolt / "projection.json", changes)
    assert fault in refusal(bolt)


@pytest.mark.parametrize(
    "options",
    ["-tier baseline", "-stencil q2 -n 25", "-ksp_type pipecg", "-fixed_its 5", "-matmult -its 1"],
)
def test_an_honest_plan_of_any_size_has_the_traffic_that_its_jobs_demand(options):
    work = f"-n 24 -partition box -threads 1 {options}"
    if "matmult" not in options:
        work = f"-fixed_its 20 {work}"
    plan = as_result(real_plan(f"{work} -n 401 -ranks 8 -ranks_per_node 8"))
    least = least_bytes_per_iteration(plan, as_result(real_run(work)))
    assert LEAST_SHARE_OF_BYTES < plan.get("plan.bytes_per_iteration") / least < 1.05


def test_jobs_on_a_thin_grid_do_not_excuse_a_plan(tmp_path):
    folder = hand_in(tmp_path / "crux", work=f"{WORK} -nx 60 -ny 60 -nz 4")
    add_projection(folder, plan="-n 96", changes={"plan.bytes_per_iteration": scaled(0.96)})
    assert "bytes a row, and its jobs" in refusal(folder)


def test_a_projection_cannot_choose_its_own_interval_or_assumptions(tmp_path, bolt):
    acme = hand_in(tmp_path / "acme")
    honest = scores(tmp_path, acme, bolt)
    edits = {"high": scaled(9), "assumptions": [], "gb_per_s_a_node": 1}
    edit(bolt / "projection.json", {f"projection.{key}": new for key, new in edits.items()})
    assert scores(tmp_path, acme, bolt) == honest


def test_a_projection_is_held_to_the_input(tmp_path, bolt):
    own = tmp_path / "job.opts"
    own.write_text(WORK)
    scores(tmp_path, bolt, "--input", own)
    assert "at least 2 are demanded" in refusal(bolt, "--min-nodes", 2)
    edit(bolt / "projection.json", {"config.fixed_its": 50})
    assert "has fixed_its 20" in refusal(bolt, "--input", own)


def test_its_measured_jobs_keep_the_rules_of_any_bid(tmp_path):
    folder = hand_in(tmp_path / "crux", slowing=1.3)
    add_projection(folder)
    assert "rests on the plain problem's values" in refusal(folder)

    edit(hand_in(folder) / "2-plain.json", {"solve.residual_history.3": 1})
    assert "residual norm 3" in refusal(folder)

    for path in hand_in(folder).glob("*-seeded.json"):
        path.unlink()
    assert "0 seed-2718 jobs to count" in refusal(folder)


def test_noisy_seeded_jobs_leave_a_projection_unranked(tmp_path, bolt):
    for pair, speed in ((1, 0.5), (2, 0.6)):
        save(bolt / f"{pair}-seeded.json", job("bolt", speed, 2 * pair - 1, seeded=True))
    add_projection(bolt)
    assert "bolt: its seeded jobs are too noisy" in scores(tmp_path, bolt, status=3)[0]


def test_a_projection_may_not_pick_among_the_runs_that_were_handed_in(bolt):
    add_projection(bolt, measured=[bolt / "5-plain.json"])
    assert "on the whole folder" in refusal(bolt)


def test_a_projection_may_not_rest_on_a_rivals_runs(tmp_path):
    acme = hand_in(tmp_path / "acme")
    crux = shutil.copytree(acme, tmp_path / "crux")
    for path in crux.iterdir():
        edit(path, {"config.label": "crux"})
    add_projection(crux)
    assert "is a copy of" in scores(tmp_path, acme, crux, status=1)[1]["crux"]["reason"]


def test_runs_in_cache_support_nothing_whatever_the_vendor_says_of_the_cache(tmp_path):
    folder = hand_in(tmp_path / "crux", changes={"roofline.cache_bytes": 32e6})
    add_projection(folder, "--cache", 0, plan="-n 256")
    assert "largely in cache" in refusal(folder)

    hand_in(folder, changes={"roofline": None, "config.roofline": False})
    assert "need -roofline" in refusal(folder)


def test_jobs_that_only_support_a_projection_are_no_row_of_the_tender(tmp_path):
    folder = hand_in(tmp_path / "bolt", changes={"config.options_file": None})
    add_probes(folder)
    add_projection(folder, plan=ON_64_NODES)
    printed, rows = scores(tmp_path, folder, "--min-nodes", 64)
    assert "RULES KEPT (1 submission)" in printed and rows["bolt"]["nodes"] == "64"
    assert "on 1 node at 24x24x24" in printed and "on 64 nodes at 96x96x96" in printed

    edit(folder / "projection.json", {"plan.max_node_off_node_bytes": scaled(0.3)})
    assert "halo is smaller than any partition over 64 nodes" in refusal(folder)
    edit(folder / "projection.json", {"plan.message_bytes": 8})
    assert "halo is smaller than any partition over 64 ranks" in refusal(folder)
    for path in folder.glob("probe*"):
        path.unlink()
    assert "cannot be projected without -probe" in refusal(folder)


def test_a_second_projection_and_a_plan_alone_are_refused(tmp_path, bolt):
    shutil.copy(bolt / "projection.json", bolt / "copy.json")
    scores(tmp_path, bolt)
    add_projection(bolt)
    assert "2 different projections" in refusal(bolt)

    plan = save(tmp_path / "p/plan.json", edited(real_plan(WORK), {"config.label": "acme"}))
    assert "is a plan and no bid" in tool("score", bolt, plan, status=2)


def test_warnings_and_suspects_go_with_the_projection(tmp_path, bolt):
    suspect = {"kind": "slow", "rank": 0, "host": "n7", "text": "it lags"}
    edit(bolt / "1-plain.json", {"warnings": ["the node is busy"], "suspects": [suspect]})
    printed = add_projection(bolt)
    stored = str(read_result(bolt / "projection.json")["projection"]["warnings"])
    for text in (printed, stored, scores(tmp_path, bolt)[0]):
        assert "the node is busy" in text and "rank 0 on n7: it lags" in text


def test_a_projection_of_release_0_3_opens_and_is_ranked_once_it_has_five_jobs(tmp_path):
    folder = shutil.copytree(SAMPLES.with_name("bid-0.3.0"), tmp_path / "acme")
    with mock.patch("halokit.decide.submission.own_release", lambda: None):
        printed = tool("score", folder, status=1)
        assert printed.count("Broken:") == 1 and "it has 1 job to count, not 5" in printed

        for speed in set(PLAIN) - {1}:
            save(folder / f"{speed}.json", at_speed(read_result(folder / "solve.json"), speed))
        assert "Ranked:        acme" in tool("score", folder)


def test_a_projection_survives_a_program_that_saves_its_runs_with_fewer_digits(bolt):
    before = read_result(bolt / "projection.json")["projection"]["fom"]
    for path in bolt.glob("[1-5]-*.json"):
        save(path, json.loads(path.read_text(), parse_float=lambda s: float(f"{float(s):.14e}")))
    add_projection(bolt, "--scale", "bandwidth=2")
    assert read_result(bolt / "projection.json")["projection"]["fom"] == pytest.approx(before)
