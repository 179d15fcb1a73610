"""The page for nights."""

import weakref

import pytest
from histories import FAILED, TODAY, nights, probes, screen
from pages import charts_for, report
from tool_harness import HOSTILE, STALE_FOM, save, tool

from halokit.report import ledger  # isort: skip

FOM = nights([1])[0]["fom"]["value"]
HOSTS = [f"n{number}" for number in range(8)]


def saved(folder, runs):
    for number, data in enumerate(runs):
        save(folder / f"in/{number:04d}.json", data)
    return folder / "in"


def upgraded_job():
    """It fell from 465,000 to 360,000 with a new compiler on the 11th night."""
    speeds = [465e3 / FOM] * 10 + [360e3 / FOM] * 5
    return nights(
        speeds, lambda day: {"config.label": "cpu", "build.compiler": f"cc {1 + day // 10}"}
    )


def fading_fleet():
    return [
        screen(7 * week, dict.fromkeys(HOSTS, 1 + week / 1e4) | {"n5": 1 - 0.03 * max(week - 4, 0)})
        for week in range(12)
    ]


def test_it_leads_with_the_loss_the_latest_fom_and_its_date(tmp_path):
    html, _ = report(tmp_path, saved(tmp_path, upgraded_job()), charts=True)

    assert html.tone == "bad"
    assert html.lead == "Standing loss. The latest FOM is 360.1k DoFs/sec, on 2030-01-15"
    job, step = (html.row_at(at) for at in (1, 3))
    assert "slower" in job["Verdict"] and job["Verdict"].endswith("since 2030-01-11")
    assert step["Step"].startswith("Step on 2030-01-11")
    assert step["Also changed"] == "compiler: cc 1 -> cc 2"

    (plot,) = html.plots.values()
    assert "standing loss" in plot and "-23%, compiler" in plot


def test_an_accepted_loss_is_green_and_its_reason_stays_text(tmp_path):
    folder = saved(tmp_path, upgraded_job())
    tool("history", folder, "--accept", "cpu", "--reason", HOSTILE)
    html, _ = report(tmp_path, folder)

    assert html.tone == "good" and "b" not in html.tags
    assert html.row_at(3)["Remarks"].splitlines()[0].endswith(HOSTILE)
    assert html.row_at(5)["Reason"] == HOSTILE

    (note,) = (folder / "accepted").iterdir()
    assert "would overwrite" in tool("report", folder, "-o", note, status=2)
    note.write_text("{")
    assert report(tmp_path, folder)[0].lead.startswith("Unreadable files")


def test_a_fading_host_is_named_and_drawn_against_its_fleet(tmp_path):
    folder = saved(tmp_path, fading_fleet())
    html, _ = report(tmp_path, folder)
    assert html.tone == "bad" and "Alarms on 1 host: n5." in html.text
    assert "against its like" in html.row("n5")["Verdict"]

    charts = charts_for(tmp_path, folder)
    (line,) = charts["FOM history"][0].axes.lines
    assert (line.get_label(), line.get_ydata()[-1]) == ("n5", pytest.approx(0.79, abs=0.01))
    titles = [chart.title for chart in charts["Nodes"]]
    assert titles == ["The FOMs of 8 copies", f"Copies over time: {folder}/0011.json"]


def test_only_the_probe_that_changed_is_named_and_drawn(tmp_path):
    folder = saved(tmp_path, [probes(day, latency=1 if day < 8 else 0.5) for day in range(12)])
    html, _ = report(tmp_path, folder)
    named = html.row_at(3)
    assert html.tone == "bad" and float(named["Latest"].removesuffix(" us")) == pytest.approx(
        4, 0.01
    )
    assert "1 probe with no alarm" in html.text

    (chart,) = charts_for(tmp_path, folder)["FOM history"]
    assert chart.title.startswith(named["Probe"])


def test_a_bad_link_is_shown_on_its_first_night(tmp_path):
    runs = [probes(day) for day in range(9)]
    runs[-1]["suspects"] = [{"kind": "link", "rank": 1, "host": "n1", "text": "late"}]
    html, _ = report(tmp_path, saved(tmp_path, runs))
    assert "Suspect: link, rank 1 on n1: late" in html.text.partition("Needs attention")[2]


@pytest.mark.parametrize(
    ("runs", "options", "status"),
    [
        (lambda: nights([1] * 8), [], 0),
        (lambda: nights([1]), [], 3),
        (lambda: nights([1] * 8 + [0.4]), [], 1),
        (lambda: nights([1] * 9, lambda day: FAILED if day == 8 else {}), [], 1),
        (lambda: nights([1], lambda day: FAILED), [], 1),
        (lambda: nights([1] * 9, lambda day: STALE_FOM if day == 8 else {}), [], 3),
        (lambda: nights([1] * 8, first=TODAY - 30), ["--max-age", 2], 1),
        (lambda: nights([1] * 8 + [0.9] * 6), ["--threshold", 15], 0),
        (lambda: nights([1] * 8 + [0.9] * 6), ["--since", "2030-01-09"], 0),
        (lambda: nights([1] * 8), ["--since", "2031-01-01"], 3),
    ],
)
def test_the_verdict_is_that_of_history(runs, options, status, tmp_path):
    folder = saved(tmp_path, runs())
    last_line = tool("history", folder, *options, status=status).splitlines()[-1]
    html, _ = report(tmp_path, folder, "--kind", "nights", *options)

    assert html.tone == {0: "good", 1: "bad", 3: "unsure"}[status]
    assert html.lead.partition(".")[0].upper() in last_line


def test_the_page_keeps_the_latest_runs_and_the_table_all(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_RUNS_SHOWN", 3)
    html, rows = report(tmp_path, saved(tmp_path, nights([1] * 8)))
    dates = [row[1] for row in html.rows if row[0] == "PASSED"]
    assert dates == [f"2030-01-0{day} 02:00" for day in (8, 7, 6)] and len(rows) == 8


def test_no_result_is_kept_once_they_prove_to_be_nights(tmp_path, monkeypatch):
    alive, counts = weakref.WeakSet(), []
    add = ledger.Ledger.add

    def counting_add(self, judgement):
        alive.add(judgement.result)
        counts.append(len(alive))
        add(self, judgement)

    monkeypatch.setattr(ledger.Ledger, "add", counting_add)
    report(tmp_path, saved(tmp_path, nights([1] * 30)))
    assert len(counts) == 30 and max(counts) <= 10


def test_a_reason_keeps_its_lines(tmp_path):
    folder = saved(tmp_path, nights([1] * 6 + [0.8] * 2, lambda day: {"config.label": "cpu"}))
    tool("history", folder, "--accept", "cpu", "--reason", "A cap.\r\nTicket <7>")
    report(tmp_path, folder)
    (page,) = tmp_path.glob("*.html")
    assert page.read_text().count("A cap.<br>Ticket &lt;7&gt;") == 2
