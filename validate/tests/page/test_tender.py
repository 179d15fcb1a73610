"""The page for a tender."""

import functools
import re

import made_up_bids
import pytest
from harness import read_result, run
from made_up_bids import add_projection, hand_in, scores
from matplotlib.colors import to_hex
from pages import charts_for, report
from tool_harness import at_speed, edited, later_sample, sample, save, tool

from halokit.base.console import engineering  # isort: skip

WORK = "-n 24 -fixed_its 10 -partition box -threads 1"
SPEEDS = (0.99, 1.01, 1, 0.995, 1.005)


@functools.cache
def job():
    """With so small a cache that it can support a projection."""
    data = run(WORK, "-log_view").result
    return edited(data, {"roofline.cache_bytes": 1000, "warnings": []})


def bid(folder, speed, data=None, changes=None, speeds=SPEEDS):
    for number, factor in enumerate(speeds):
        edit = {"config.label": folder.name, **(changes or {})}
        one = edited(at_speed(data or job(), speed * factor), edit)
        save(folder / f"{one['config']['mode']}-{number}.json", one)
    return folder


def projected_bid(folder, speed, bandwidth):
    bid(folder, speed)
    plan = run(WORK, "-dry_run -ranks 1 -ranks_per_node 1 -label", folder.name).result
    options = ["--plan", save(folder / "plan.json", plan), "--scale", f"bandwidth={bandwidth}"]
    tool("project", folder, *options, "--json", folder / "projection.json")
    return folder


def test_a_projected_winner_is_charted_and_its_promise_stands_beside_its_measurement(tmp_path):
    bids = [bid(tmp_path / "acme", 1), projected_bid(tmp_path / "bolt", 0.8, bandwidth=3)]
    arguments = [*bids, "--nodes", "acme=10", "--nodes", "bolt=20"]
    html, _ = report(tmp_path, *arguments)

    assert html.lead.startswith("bolt (projected) is first") and html.row("1")["Nodes"] == "20"
    assert "is a promise, not a measurement" in html.text
    assert "bandwidth by 3" in html.text.partition("Assumed")[2]

    promise = next(html.row(row[0]) for row in html.rows if row[0].startswith("bolt, "))
    promised = read_result(bids[1] / "projection.json")["projection"]["fom"]
    assert promise["Measured FOM"].startswith(engineering(0.8 * job()["fom"]["value"]))
    assert promise["Promised FOM"].startswith(engineering(promised))

    (chart,) = charts_for(tmp_path, *arguments)["Systems"]
    widths = [bar.get_width() for bar in chart.axes.patches]
    assert widths == pytest.approx([20 * promised, 10 * job()["fom"]["value"]])


def test_a_system_has_one_colour_in_every_chart(tmp_path):
    """The order of speed, of names and of the folders all differ, and acme has no events."""
    bare = {"config.log_view": False, "events": None}
    bids = [bid(tmp_path / "crux", 2), bid(tmp_path / "acme", 3, changes=bare)]
    bids.append(bid(tmp_path / "bolt", 1, speeds=SPEEDS[:4]))  # too few to be ranked
    for speed, folder in enumerate([bids[2], bids[0]], 1):
        bid(folder, speed, later_sample("probe"), speeds=[1])

    charts = charts_for(tmp_path, *bids)
    axes = charts["Systems"][0].axes
    names = [label.get_text().split()[0] for label in axes.get_yticklabels()]
    colours = dict(zip(names, (to_hex(bar.get_facecolor()) for bar in axes.patches), strict=True))
    assert names == ["acme", "crux", "bolt"] and len(set(colours.values())) == 3

    (events,) = charts["Time by event"]
    shown = {bars.get_label(): to_hex(bars[0].get_facecolor()) for bars in events.axes.containers}
    assert shown == {name: colours[name] for name in ("bolt", "crux")}

    axes = charts["Probes"][0].axes
    assert {to_hex(bar.get_facecolor()) for bar in axes.patches} == set(shown.values())


@pytest.mark.parametrize(
    ("changes", "speeds", "options", "status"),
    [
        ({}, SPEEDS, [], 0),
        ({}, SPEEDS[:4], [], 1),
        ({"config.label": None}, SPEEDS[:4], [], 1),
        ({}, SPEEDS, ["--seed", 7], 1),
        ({}, SPEEDS, ["--hold-to", "acme"], 0),
        ({}, SPEEDS, ["--hold-to", "bolt"], 1),
    ],
)
def test_the_page_is_as_green_as_score(changes, speeds, options, status, tmp_path):
    data = sample("solve")
    bids = [bid(tmp_path / "acme", 1, data), bid(tmp_path / "bolt", 2, data)]
    bids.append(bid(tmp_path / "crux", 3, data, changes, speeds))
    last_line = tool("score", *bids, *options, status=status).splitlines()[-1]

    html, _ = report(tmp_path, *bids, *options)
    assert html.tone == ["good", "bad"][status]
    assert " ".join(last_line.split()) in html.text
    assert ["crux" in row for row in html.rows[1:4]].count(True) == 1


def test_a_bid_that_cannot_be_read_is_excluded_and_the_others_are_ranked(tmp_path):
    data = sample("solve")
    bids = [bid(tmp_path / name, speed, data) for name, speed in (("acme", 1), ("bolt", 2))]
    (bids[0] / "cut.json").write_text("{")
    (tmp_path / "crux").mkdir()

    html, _ = report(tmp_path, *bids, tmp_path / "crux")
    assert html.tone == "bad" and html.lead == "Only bolt can be ranked."
    assert f"Refused: acme: {bids[0]}/cut.json: truncated" in html.text
    assert "crux is excluded (has no results)" in html.text
    assert "Score: REFUSED (2 of 3 systems)" in html.text


def test_a_slow_delivery_is_accused_of_nothing_else(tmp_path):
    data = sample("solve")
    bids = [bid(tmp_path / "acme", 1, data), bid(tmp_path / "built", 0.8, data)]
    html, _ = report(tmp_path, *bids, "--hold-to", "acme")
    assert html.tone == "bad" and html.lead.endswith("The delivery is slower than the bid of acme.")
    assert "it is 20.0% below" in html.text and "broken" not in html.text.lower()


def test_an_unsettled_row_is_neither_kept_nor_broken_wherever_it_is_shown(tmp_path):
    bids = [hand_in(tmp_path / "acme"), hand_in(tmp_path / "bolt", 2)]
    for pair in (1, 2):
        save(bids[1] / f"{pair}-seeded.json", made_up_bids.job("bolt", 1, 2 * pair - 1, True))

    printed, rows = scores(tmp_path, *bids, status=3)
    assert re.search(r"^bolt .* -3\.0%\? +unsettled$", printed, re.M), printed
    assert re.search(r"^acme .*% +kept$", printed, re.M)
    assert "add 5 more plain and seeded jobs" in printed
    assert rows["bolt"]["not_ranked"] == "its seeded jobs are too noisy to judge"

    html, _ = report(tmp_path, *bids, "--seed", made_up_bids.SEED)
    assert html.tone == "unsure" and html.lead == "Only acme can be ranked."
    assert (html.row("bolt")["Seeded"], html.row("bolt")["Rules"]) == ("-3.0%?", "unsettled")
    assert list(html.row("bolt"))[:2] == ["System", "Rules"]
    assert "Seeded jobs too noisy to judge: bolt, job, tuned" in html.text
    assert "Score: UNSETTLED (1 of 2 submissions)" in html.text


def test_warnings_that_differ_in_their_figures_are_told_once_for_all_bids(tmp_path):
    acme = hand_in(tmp_path / "acme", changes={"warnings": ["it got 57% of a core"]})
    bolt = hand_in(tmp_path / "bolt", changes={"warnings": ["it got 39% of a core"]})
    add_projection(bolt)
    html, _ = report(tmp_path, acme, bolt)
    assert "acme, bolt: 20 jobs warned, for example: it got 57% of a core" in html.text
