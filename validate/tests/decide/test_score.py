"""validate/score, check --min-fom, and the naming of slow copies."""

import csv
import re
import shutil
from random import Random
from unittest import mock

import pytest
from harness import run
from tool_harness import (
    HOSTILE,
    SAMPLES,
    as_result,
    at_speed,
    edited,
    later_sample,
    sample,
    save,
    tool,
    with_a_slow_copy,
)

from halokit.decide import bids, submission  # isort: skip
from halokit.results.result import Result  # isort: skip

SPEEDS = (0.97, 1.01, 1, 0.99, 1.04)
FOM = sample("solve")["fom"]["value"]


def submit(folder, speed, changes=None, name="solve", speeds=SPEEDS):
    for job, factor in enumerate(speeds):
        data = edited(at_speed(sample(name), speed * factor), changes or {})
        save(folder / f"{name}-{speed}-{job}.json", data)
    return folder


def scored(tmp_path, *arguments, status=0):
    printed = tool("score", *arguments, "--csv", tmp_path / "t.csv", status=status)
    with open(tmp_path / "t.csv", newline="") as file:
        return printed, list(csv.DictReader(file))


def figures(rows, column):
    return pytest.approx([float(row[column]) for row in rows])


def test_the_table_and_the_weighted_mean(tmp_path):
    for system, solve, product in (("a", 1, 1), ("b", 2, 8)):
        for name, speed in (("solve", solve), ("matmult", product)):
            submit(tmp_path / system, speed, {"config.options_file": f"own/{name}.opts"}, name)
    folders = tmp_path / "a", tmp_path / "b"
    _, rows = scored(tmp_path, *folders)
    assert [(row["system"], row["input"], row["jobs"]) for row in rows] == [
        (system, name, "5") for name in ("matmult", "solve") for system in "ab"
    ]
    for column, expected in (("median_fom", 1), ("min_fom", 0.97), ("max_fom", 1.04)):
        assert figures(rows[2:], column) == [expected * FOM, 2 * expected * FOM]
    assert figures(rows, "ratio") == [1, 8, 1, 2] and figures(rows, "overall") == [1, 4, 1, 4]
    printed, rows = scored(tmp_path, *folders, "--reference", "b", "--weight", "solve=3")
    assert figures(rows[:2], "overall") == [(8 * 2**3) ** -0.25, 1]
    assert printed.index("1      b") < printed.index("2      a")
    assert "no system 'c'" in tool("score", *folders, "--reference", "c", status=2)
    assert "no input or tier" in tool("score", *folders, "--weight", "slove=2", status=2)
    for path in folders[1].glob("solve*"):
        path.unlink()
    assert scored(tmp_path, *folders)[1][1]["overall"] == ""


def test_a_system_is_its_label_or_else_its_folder(tmp_path, monkeypatch):
    submit(tmp_path / "x/results", 1)
    submit(tmp_path / "y/results", 2)
    submit(tmp_path / "y/results/more", 3, {"config.label": "=" + HOSTILE})
    monkeypatch.chdir(tmp_path)
    tool("score", "x/results", "y/results/", "--csv", "t.csv")
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert {row["system"]: round(float(row["ratio"])) for row in rows} == {
        "x/results": 1,
        "y/results": 2,
        "'=" + HOSTILE: 3,
    }


@pytest.mark.parametrize(("source", "joules"), [("rapl", 5), ("cray_pm_counters", 3)])
def test_the_fom_for_each_node_device_and_watt(tmp_path, source, joules):
    changes = {
        "energy": {"source": source, "node_joules": 3, "device_joules": 2},
        "machine.nodes": 2,
        "machine.placement.1.host": "node2",
        **{f"machine.placement.{rank}.device": "0000:c1:00.0" for rank in (0, 1)},
    }
    _, rows = scored(tmp_path, submit(tmp_path / "a", 1, changes))
    seconds = sample("solve")["seconds"]
    assert figures(rows, "fom_per_node") == [FOM / 2] == figures(rows, "fom_per_device")
    assert figures(rows, "fom_per_watt") == [FOM / (joules / sum(seconds["samples"]))]
    assert figures(rows, "set_up_iterations") == [18 * seconds["set_up"] / seconds["median"]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"build.flags": "-O0"}, "not of one build: flags"),
        ({"build.source_hash": "ab"}, "not of one build: source_hash"),
        ({"config.overlap": "off"}, "not repeats of one job"),
        ({"solve.residual_history.3": 1}, "residual norm 3"),
        ({"complete": False}, "incomplete"),
    ],
)
def test_one_odd_job_breaks_a_submission(tmp_path, changes, cause):
    submit(submit(tmp_path / "b", 2), 2.1, changes, speeds=[1])
    printed, rows = scored(tmp_path, submit(tmp_path / "a", 1), tmp_path / "b", status=1)
    assert [row["rules"] for row in rows] == ["kept", "broken"] and cause in rows[1]["reason"]
    assert "1      a" in printed


@pytest.mark.parametrize(("tier", "status"), [("tuned", 1), ("baseline", 0)])
def test_tuned_foms_are_ranked_only_within_a_version(tmp_path, tier, status):
    data = run("-n 8 -roofline false -tier", tier).result
    for system, version in ((1, "0.2.0"), (2, "0.3.0")):
        for speed in SPEEDS:
            job = edited(at_speed(data, system * speed), {"build.version": version})
            save(tmp_path / f"{system}/{speed}.json", job)
    folders = tmp_path / "1", tmp_path / "2"
    _, rows = scored(tmp_path, *folders, status=status)
    assert [bool(row["ratio"]) for row in rows] == [True, not status]
    assert ("Note:" in tool("compare", *folders)) == bool(status)


def test_an_input_binds_a_vendor_who_moved_its_file(tmp_path):
    submit(tmp_path / "a", 1, {"config.options_file": "inputs/tiny.opts"})
    submit(tmp_path / "b", 2, {"config.options_file": "/job/tiny.opts"})
    _, rows = scored(tmp_path, tmp_path / "a", tmp_path / "b", status=1)
    assert [(row["input"], row["jobs"]) for row in rows] == [("tiny", "0")] * 2


def test_five_jobs_must_be_distinct_and_a_systems_own(tmp_path):
    folder = submit(tmp_path / "a", 1, speeds=SPEEDS[:4])
    save(folder / "again.json", edited(sample("solve"), {"date": "2031-01-01T00:00:00Z"}))
    assert scored(tmp_path, folder, status=1)[1][0]["jobs"] == "4"
    shutil.copytree(submit(folder, 1), tmp_path / "b")
    _, rows = scored(tmp_path, folder, tmp_path / "b", status=1)
    assert [row["rules"] for row in rows] == ["broken", "broken"]
    (folder / "cut.json").write_text("{")
    assert "cut.json" in tool("score", folder, status=2)


def test_a_delivery_is_held_to_its_promise(tmp_path):
    tool("check", "--min-fom", FOM, SAMPLES / "solve.json")
    assert "20.0% below" in tool("check", "--min-fom", FOM / 0.8, SAMPLES / "solve.json", status=1)
    tool("check", "--min-fom", 1, SAMPLES / "probe.json", status=1)
    data = with_a_slow_copy()
    promise = ["--max-spread", 50, "--min-fom", 0.9 * data["fom"]["value"]]
    printed = tool("check", *promise, save(tmp_path / "r.json", data), status=1)
    assert "too slow: node1 (rank 1; device 0000:c1:00.0)\n" in printed


def test_every_tool_names_a_slow_copy(tmp_path):
    path = save(tmp_path / "in/r.json", with_a_slow_copy())
    with mock.patch("halokit.cli.report.find_matplotlib", bool):  # no charts, for speed
        tool("report", path, "-o", tmp_path / "r.html")
    for text in (
        tool("check", path, status=1),
        tool("compare", path, path, status=3),
        tool("history", path.parent, status=3),
        tool("score", path.parent, status=1),
        (tmp_path / "r.html").read_text(),
        (tmp_path / "r.csv").read_text(),
    ):
        assert "slow, rank 1 on node1" in text
    for text in (tool("check", path, status=1), (tmp_path / "r.csv").read_text()):
        assert "node1 (rank 1; device 0000:c1:00.0)" in text


def noisy_bids(speeds, seed):
    random, data = Random(seed), as_result(sample("solve")).data
    runs = []
    for system, speed in enumerate(speeds):
        for _ in range(5):
            fom = {"value": FOM * speed * random.gauss(1, 0.02)}
            runs.append(
                Result(
                    SAMPLES / "x.json",
                    data | {"fom": fom, "seconds": {"set_up": fom["value"]}},
                    str(system),
                )
            )
    with (
        mock.patch("halokit.decide.submission.Submission.passes", lambda *_: True),
        mock.patch("halokit.decide.bid_inputs.input_of", lambda *_: None),
    ):
        return bids.scores_of(runs, submission.Terms()).standings


def test_equal_bids_tie_and_one_10_percent_faster_comes_first():
    ties = sum(all(s.place == 1 for s in noisy_bids([1] * 5, seed)) for seed in range(100))
    ahead = [noisy_bids([1, 1, 1.1, 1, 1], seed) for seed in range(100)]
    wins = sum([s.system for s in found if s.place == 1] == ["2"] for found in ahead)
    held = sum(found[0].interval()[0] < 1.1 < found[0].interval()[1] for found in ahead)
    print(f"of 100: {ties} ties, {wins} wins, {held} intervals that hold the ratio")
    assert ties >= 90 and wins >= 95 and held >= 85


def test_tied_systems_share_a_place_and_prices_are_set_against_speed(tmp_path):
    folders = [
        submit(tmp_path / name, speed) for name, speed in zip("abc", (1, 1.003, 0.5), strict=True)
    ]
    printed, rows = scored(tmp_path, *folders, "--price", "a=8", "--price", "c=2")
    assert [row["place"] for row in rows] == ["1", "1", "3"] and printed.count("tied") == 2
    assert figures(rows[::2], "fom_per_price") == [FOM / 8, FOM / 4] and not rows[1]["price"]
    assert float(rows[2]["ratio_low"]) < 0.5 < float(rows[2]["ratio_high"]) < 0.55
    assert re.search(r"^3 +c .* 2 +2\.000$", printed, re.MULTILINE)
    assert "no system 'd'" in tool("score", *folders, "--price", "d=1", status=2)


def seeded_bid(folder, times):
    plain = edited(later_sample("seeded"), {"config.coefficient_seed": None})
    for job, (factor, time) in enumerate(zip(SPEEDS, times, strict=True)):
        save(folder / f"plain-{job}.json", at_speed(plain, factor))
        save(folder / f"seeded-{job}.json", at_speed(later_sample("seeded"), 1.001 * factor / time))
    return folder, "--seed", later_sample("seeded")["config"]["coefficient_seed"]


def test_noise_in_the_seeded_jobs_hides_nothing(tmp_path):
    assert "rests on the plain" in tool(
        "score", *seeded_bid(tmp_path / "a", [1.5, 1.5, 1.5, 4, 4]), status=1
    )
    printed, rows = scored(tmp_path, *seeded_bid(tmp_path / "b", [1, 1, 1, 1.4, 1.4]), status=3)
    assert "UNSETTLED" in printed and rows[0]["place"] == ""
    tool("score", tmp_path / "b")


def test_edited_frozen_files_break_a_bid_and_so_do_edits_without_a_diff(tmp_path):
    data = run("-n 8 -roofline false -tier baseline -log_view").result
    edits = {"same": {}, "clock": {"build.frozen_hash": "ab"}, "mute": {"build.frozen_hash": None}}
    edits |= {"kernel": {"build.source_hash": "cd"}, "later": {"build.version": "9.0"}}
    for number, (system, changes) in enumerate(edits.items(), 1):
        for speed in SPEEDS:
            save(
                tmp_path / f"in/{system}/{speed}.json",
                edited(at_speed(data, number * speed), changes),
            )
    folders = [tmp_path / "in" / system for system in edits]
    _, rows = scored(tmp_path, *folders, status=1)
    assert ["frozen files were edited" in row["reason"] for row in rows] == [0, 1, 1, 0, 0]
    assert ["no .diff or .patch" in row["reason"] for row in rows] == [0, 0, 0, 1, 0]
    assert "give --source" in rows[4]["warnings"]
    tool("score", folders[1], "--frozen-hash", "ab")


def test_a_label_in_a_rivals_folder_and_an_unused_input_are_refused(tmp_path):
    folders = [
        submit(tmp_path / name, speed, {"config.label": name})
        for name, speed in (("a", 1), ("b", 2))
    ]
    (tmp_path / "own.opts").write_text("-n 17")
    assert "no run was started" in tool(
        "score", *folders, "--input", tmp_path / "own.opts", status=2
    )
    twin = submit(tmp_path / "c", 3, {"config.label": "a"})
    assert "the label 'a' is in" in tool("score", *folders, twin, status=2)
    tool("score", folders[0], submit(tmp_path / "more", 1, {"config.label": "a"}, "matmult"))
    bad = save(
        folders[1] / "bad.json", edited(sample("matmult"), {"config.label": "a", "valid": False})
    )
    assert str(bad) in tool("score", *folders, status=2)


def test_a_problem_is_matched_whatever_its_options_file_was_called(tmp_path):
    folders = [
        submit(tmp_path / n, s, {"config.options_file": f"{n}.opts"})
        for n, s in (("a", 1), ("b", 2))
    ]
    assert figures(scored(tmp_path, *folders)[1], "ratio") == [1, 2]


def test_the_runs_warnings_reach_the_table(tmp_path):
    for share, speed in enumerate(SPEEDS, 2):
        submit(tmp_path / "a", speed, {"warnings": [f"got CPU time for only {share}%"]}, speeds=[1])
    printed, rows = scored(tmp_path, tmp_path / "a")
    assert "Warnings" in printed and rows[0]["warnings"].startswith("5 jobs warned: got CPU time")


def test_too_few_nodes(tmp_path):
    assert "at least 2 are demanded" in tool(
        "check", SAMPLES / "solve.json", "--min-nodes", 2, status=1
    )
    tool("check", SAMPLES / "solve.json", "--min-nodes", 1)
    assert "at least 2" in tool("score", submit(tmp_path / "a", 1), "--min-nodes", 2, status=1)
    assert "at least 512" in tool("check", SAMPLES / "solve.json", "--input", "strong", status=1)
