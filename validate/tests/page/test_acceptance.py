"""The page for an acceptance."""

from random import Random

import pytest
from pages import FLEET_SAMPLE, fleet, report
from tool_harness import HOSTILE, as_result, edited, night, sample, save, tool

from halokit.base.console import engineering  # isort: skip
from halokit.report.heat_map import heat_map, shows_something  # isort: skip

FOM = fleet([1])["fom"]["value"]
UNLIKE = "it is unlike its fellows, with 60% of their memory"


def test_it_opens_with_the_verdict_and_the_hosts_and_has_no_idle_chart(tmp_path):
    path = save(tmp_path / "r.json", fleet([1, 1.01, 0.8, 1], named=[2]))
    html, _ = report(tmp_path, path, charts=True)

    assert (html.tone, html.lead) == ("bad", "Reject. 1 of 4 hosts did not pass: n2")
    assert html.row("n2")["Of the median"] == "80%"
    assert list(html.plots) == ["The FOMs of 4 copies"]


def test_a_large_fleet_is_summed_up_and_every_host_at_fault_is_listed(tmp_path):
    speeds = [1] * 170 + [0.7] * 30
    path = save(tmp_path / "r.json", fleet(speeds))
    html, _ = report(tmp_path, path, "--min-fom", 0.9 * FOM, charts=True)

    assert html.lead == "Reject. 30 of 200 hosts did not pass"
    assert html.row("n199")["Evidence"] == "below the promised FOM"
    summary = html.row("200")
    assert summary["5% are below"] == engineering(0.7 * FOM)
    assert summary["Median FOM"] == f"{engineering(FOM)} DoFs/sec"
    assert "promised" in html.plots["The FOMs of 200 copies"]


def test_a_lone_copy_is_not_called_fit_and_has_no_chart(tmp_path):
    path = save(tmp_path / "r.json", fleet([1], windows=8))
    html, _ = report(tmp_path, path, charts=True)
    assert (html.tone, html.plots) == ("unsure", {})
    assert "passes at any speed" in html.text


HEALTHY = fleet([1, 1.02, 0.98, 1])
UNJUDGED = {"unjudged": [{"kind": "slow", "reason": UNLIKE, "ranks": [3]}]}
BAD_LINK = {"suspects": [{"kind": "link", "rank": 1, "host": HOSTILE, "text": "late"}]}


@pytest.mark.parametrize(
    ("data", "options", "status", "host"),
    [
        (HEALTHY, [], 0, None),
        (HEALTHY, ["--min-fom", 0.9 * FOM, "--max-spread", 5], 0, None),
        (HEALTHY, ["--min-fom", 0.99 * FOM], 1, "n2"),
        (HEALTHY, ["--max-spread", 3], 1, "n2"),
        (HEALTHY, ["--min-nodes", 5], 1, None),
        (HEALTHY, ["--min-time", 60], 1, None),
        (HEALTHY, ["--input", "acceptance"], 1, None),
        (HEALTHY | UNJUDGED, [], 1, "n3"),
        (HEALTHY | BAD_LINK, [], 1, HOSTILE),
        (edited(HEALTHY, {"per_node.copies.1.valid": False}), [], 1, "n1"),
        (fleet([0.7] * 28 + [1] * 4), [], 1, "n27"),
        (sample("solve"), ["--min-fom", 1], 0, None),
        (sample("solve"), ["--min-fom", 1e30], 1, None),
        (sample("dry-run"), ["--min-fom", 1], 1, None),
    ],
)
def test_it_accepts_just_what_check_passes(data, options, status, host, tmp_path):
    path = save(tmp_path / "r.json", data)
    tool("check", path, *options, status=status)
    html, _ = report(tmp_path, path, *options)

    assert (html.tone, html.lead.split(".")[0]) == [("good", "Accept"), ("bad", "Reject")][status]
    assert [row[0] for row in html.rows].count(host) == (1 if host else 0)
    assert "b" not in html.tags


def test_the_warnings_of_an_accepted_run_stand_above_its_fleet(tmp_path):
    path = save(tmp_path / "r.json", HEALTHY | {"warnings": ["the machine is unsteady"]})
    html, _ = report(tmp_path, path)
    assert html.lead == "Accept. All 4 hosts are fit"
    assert html.text.index("The machine is unsteady") < html.text.index("Median FOM")


def test_a_stalled_run_and_an_unreadable_file_are_not_accepted(tmp_path):
    html, _ = report(tmp_path, FLEET_SAMPLE.with_name("stalled.json"))
    assert html.tone == "bad" and html.row("node1")["Finding"] == "stalled"

    save(tmp_path / "in/a.json", HEALTHY)
    (tmp_path / "in/b.json").write_text("{")
    html, _ = report(tmp_path, tmp_path / "in")
    assert (html.tone, html.lead) == ("bad", "Not accepted. 1 file cannot be read")


def test_runs_on_parts_of_a_machine_make_one_fleet_of_each_hosts_latest(tmp_path):
    save(tmp_path / "in/a.json", night(fleet([1, 1, 0.5], named=[2]), 0, 1))
    save(tmp_path / "in/b.json", night(fleet([1, 1, 0.99], first_host=2), 2, 1))
    html, _ = report(tmp_path, tmp_path / "in")

    assert html.lead == "Reject. 1 of 5 hosts did not pass: n2"
    assert html.row("n2")["Run"] == "2030-01-01 02:00"
    assert html.row("5")["Slowest"] == engineering(0.99 * FOM)


def test_each_kind_of_hardware_has_its_own_median(tmp_path):
    data = fleet([1, 1, 1, 0.5, 0.5], windows=8)
    for copy, processor in zip(data["per_node"]["copies"], ["new"] * 3 + ["old"] * 2, strict=True):
        copy["processor"] = processor
    html, _ = report(tmp_path, save(tmp_path / "r.json", data))

    assert html.tone == "good" and not shows_something(as_result(data))
    assert html.row("old")["Median FOM"] == f"{engineering(FOM / 2)} DoFs/sec"


def test_an_option_for_another_kind_of_page_is_refused(tmp_path):
    path = save(tmp_path / "r.json", HEALTHY)
    arguments = [path, "--min-fom", 1, "--kind", "tender", "-o", tmp_path / "r.html"]
    assert "--min-fom is for --kind acceptance" in tool("report", *arguments, status=2)

    arguments[1] = "--trouble"
    assert "--trouble is for --kind nights" in tool("report", *arguments, status=2)


def test_the_heat_map_gives_the_slowest_of_a_thousand_a_row_of_its_own():
    random = Random(1)
    data = fleet([random.gauss(1, 0.002) for _ in range(1000)], windows=64)
    assert not shows_something(as_result(data))

    timeline = data["per_node"]["copies"][777]["timeline"]["fom"]
    timeline[52:] = [0.8 * fom for fom in timeline[52:]]
    run = as_result(data)
    assert shows_something(run)

    axes = heat_map(run).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    cells = axes.images[0].get_array()
    assert names[0] == "n777, rank 777" and len(names) == 28
    assert sum(int(name.split()[0]) for name in names[12:]) == 1000 - 12
    assert (cells[0, 52:] < 0.85).all() and (cells[0, :52] > 0.95).all() and cells[1:].min() > 0.9
