"""validate/report, and what holds for every tool that reads results."""

import contextlib
import functools
import shutil
import sys
from random import Random

import pytest
from harness import ROOT, build, execute, read_result, run
from matplotlib.text import Text
from pages import Page, fleet, report
from tool_harness import (
    HOSTILE,
    LATER_SAMPLES,
    SAMPLES,
    STALE_FOM,
    as_result,
    at_speed,
    edited,
    key_paths,
    night,
    sample,
    save,
    tool,
    tool_process,
)

# isort: split
from halokit import BadInput
from halokit.check import judgement, rules
from halokit.decide import comparison
from halokit.report import analysis, chart, kinds, page, plots
from halokit.results import inputs
from halokit.stats import noise


def on_one_rank(*options):
    """Of the samples' version and processor, so that it compares with them."""
    alike = {"build.version": "0.1.0", "machine.processor": sample("solve")["machine"]["processor"]}
    return edited(run("-n 16", *options).result, alike)


# The samples are as their releases wrote them. Never regenerate them: add others beside them.
@pytest.mark.parametrize(
    ("name", "checked", "compared"),
    [
        ("solve", 0, 0),
        ("matmult", 0, 0),
        ("per-node", 0, 0),
        ("probe", 0, 0),
        ("dry-run", 1, 2),
        ("incomplete", 1, 2),
    ],
)
def test_check_and_compare_open_schema_1(name, checked, compared):
    path = SAMPLES / f"{name}.json"
    assert "UNREADABLE" not in tool("check", "--max-spread", "500", path, status=checked)
    printed = tool("compare", "--noise", "0", "--all", path, path, status=compared)
    data = sample(name)
    in_run = [
        event for event, e in data.get("events", {}).items() if e["stage"] == "run" and e["seconds"]
    ]
    for part in [*in_run, *data.get("probes", {})]:
        assert f"  {part} " in printed
    assert printed.count(" bytes  ") == sum(map(len, data.get("probes", {}).values()))


def test_every_tool_opens_the_results_of_release_0_2(tmp_path):
    paths = sorted(LATER_SAMPLES.glob("*.json"))
    for path in paths:
        dry = path.stem == "dry-run"
        tool("check", "--max-spread", "500", path, status=1 if dry else 0)
        tool("compare", "--noise", "0", path, path, status=2 if dry else 0)
    printed = tool("history", LATER_SAMPLES, status=3)
    assert (printed.count("Job:"), printed.count("Left out:")) == (6, 1)
    printed = tool("score", LATER_SAMPLES / "solve.json", SAMPLES / "solve.json", status=1)
    assert printed.count("it has 1 job to count") == 2
    _, rows = report(tmp_path, LATER_SAMPLES)
    foms = {row["file"]: row["fom"] for row in rows}
    assert foms == {str(p): str(read_result(p).get("fom", {}).get("value", "")) for p in paths}


def test_the_reports_history_leaves_out_a_fom_that_its_samples_contradict(tmp_path):
    for day in range(14):
        speed, changes = (0.5 if 8 <= day < 11 else 1), (STALE_FOM if day >= 11 else {})
        save(tmp_path / f"in/{day}.json", night(sample("solve"), day, speed + day / 999, changes))
    html, _ = report(tmp_path, tmp_path / "in")
    assert "14 results, 3 rejected." in html.text and "since 2030-01-09" in html.text


def test_the_report_opens_schema_1_and_draws_every_plot(tmp_path):
    random, data = Random(1), sample("solve")
    for day in range(1, 17):
        dated = edited(data, {"date": f"2030-01-{day:02}T02:00:00Z", "build.commit": f"c{day}"})
        speed = random.gauss(1 if day < 11 else 0.85, 0.02)
        save(
            tmp_path / f"in/{random.random()}.json",
            at_speed(dated, speed),
        )
    save(tmp_path / "in/loose.json", edited(data, {"config.ksp_rtol": 1.1e-5}))
    one_rank = save(tmp_path / "one-rank.json", on_one_rank())
    (tmp_path / "in/cut.json").write_text("{")
    html, rows = report(tmp_path, tmp_path / "in", one_rank, SAMPLES, "--kind", "runs", charts=True)
    for heading in (
        "FOM history",
        "Scaling",
        "Time by event",
        "Roofline",
        "Nodes",
        "Probes",
    ):
        assert html.text.count(f"\n{heading}\n") == 2
    assert "Convergence" not in html.text, "one stencil's curve tells nothing"
    assert "24 results, 2 rejected; 1 unreadable file." in html.text
    assert "since 2030-01-11" in html.text.partition("\nFOM history\n")[0]
    (tmp_path / "in/cut.json").unlink()
    printed = tool("history", tmp_path / "in", status=1).splitlines()
    step, *details = [line.strip() for line in printed if line.startswith("  ")]
    details = [line.removeprefix("Also changed: ") for line in details if "First run" not in line]
    assert len(details) == 2 and all(f"\n{line}\n" in html.text for line in [step, *details])
    assert sum("standing loss" in plot for plot in html.plots.values()) == 1
    columns = (tmp_path / "report.csv").read_text().splitlines()[0].split(",")
    assert len(set(columns)) == len(columns)
    assert not html.tags & {"script", "link"}
    by_file = {row["file"]: row for row in rows}
    for name in ("solve", "matmult", "per-node"):
        assert float(by_file[str(SAMPLES / f"{name}.json")]["fom"]) == sample(name)["fom"]["value"]
    points = [
        (probe, row["microseconds"])
        for probe, curve in sample("probe")["probes"].items()
        for row in curve
    ]
    assert [(row["probe"], float(row["microseconds"])) for row in rows if row["probe"]] == points


def test_systems_stay_apart_and_stand_side_by_side(tmp_path):
    runs = {"one": on_one_rank("-roofline false"), "two": sample("solve")}
    for system, ranks, speed in (("Acme", "one", 1), ("Bolt", "two", 2), ("Cirrus", "two", 3)):
        data = edited(runs[ranks], {"roofline": None, "events": None} if ranks == "two" else {})
        for job in range(6):
            job_speed = speed * (1 + job / 1000) * 1e6 / data["fom"]["value"]
            changes = {"config.label": system, "config.log_view": False, "config.roofline": False}
            save(tmp_path / f"in/{system}{job}.json", night(data, 0, job_speed, changes))
    html, _ = report(tmp_path, tmp_path / "in", charts=True, for_phones=True)
    assert "Cirrus is first, 50.0% faster than Bolt" in html.lead and html.tone == "good"
    assert "Scaling" not in html.text and "FOM history" not in html.text
    (plot,) = html.plots.values()
    assert all(word in plot for word in ("Acme", "Bolt", "Cirrus", "1.002M", "2.005M"))


def test_systems_that_are_watched_nightly_are_not_held_to_the_rules_of_a_bid(tmp_path):
    data = edited(sample("solve"), {"roofline": None, "config.roofline": False})
    for day in range(16):
        changes = {"config.label": "ab"[day % 2], "build.commit": f"c{day}"}
        save(tmp_path / f"in/{day}.json", night(data, day, 1 + day % 2 + day / 1000, changes))
    html, _ = report(tmp_path, tmp_path / "in", charts=True)
    assert "16 results, 0 rejected." in html.text and html.tone == "good"
    assert (
        "Needs attention" not in html.text and sum("fitted" in p for p in html.plots.values()) == 2
    )


def test_labels_beside_a_crowd_of_points_do_not_collide():
    axes = chart.new_axes("x", "y")
    points = [(1, 1 + k // 8, f"Kernel{k}", "black") for k in range(plots.MOST_LABELS)]
    axes.loglog([0.5, 2], [0.5, 2])
    plots.label_beside(axes, points)
    chart.Chart(axes, "").svg(chart.NARROW)
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    assert len(boxes) == len(points) and all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_hostile_name_stays_text(tmp_path):
    matrix = tmp_path / HOSTILE
    matrix.write_text(
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n"
    )
    data = run("-f", matrix, "-log_view").result
    assert data["config"]["f"] == str(matrix)
    save(tmp_path / "in/1.json", edited(data, {"machine.placement.0.host": HOSTILE}))
    formula = {
        "machine.placement.0.host": "=1+1",
        "config.f": "@$x^$\n",
        "machine.processor": "$\\frac$",
    }
    save(tmp_path / "in/2.json", edited(data, formula))
    html, rows = report(tmp_path, tmp_path / "in", charts=True)
    assert "b" not in html.tags
    assert f"\n{HOSTILE}\n" in html.text and f"{HOSTILE} (2 rows" in html.text
    assert HOSTILE in html.plots["Residual norms"] and "@$x^$" in html.plots["Residual norms"]
    assert [(row["hosts"], row["matrix_file"]) for row in rows] == [
        (HOSTILE, str(matrix)),
        ("'=1+1", "'@$x^$\n"),
    ]


def test_a_hostile_host_name_stays_text_in_the_result(tmp_path):
    if not shutil.which("unshare") or execute(["unshare", "--uts", "true"]).returncode:
        pytest.skip("naming a host needs a UTS namespace")
    rename = "import os, socket, sys; socket.sethostname(sys.argv[1]); "
    rename += "os.execv(sys.argv[2], sys.argv[2:])"
    command = [build(), "-n", "4", "-per_node", "-json", tmp_path / "r.json"]
    done = execute(["unshare", "--uts", sys.executable, "-c", rename, HOSTILE, *command])
    assert done.returncode == 0, done.stderr
    data = read_result(tmp_path / "r.json")
    assert (
        data["machine"]["placement"][0]["host"] == data["per_node"]["copies"][0]["host"] == HOSTILE
    )


def test_only_the_charts_need_matplotlib(tmp_path):
    tool_process("report", "--csv-only", SAMPLES, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.csv"]
    for day in range(8):
        save(tmp_path / f"in/{day}.json", night(sample("solve"), day, 1 - day // 5 / 5 + day / 999))
    tools = tmp_path / "validate"  # away from .venv
    shutil.copytree(ROOT / "validate", tools, ignore=shutil.ignore_patterns("tests"))
    done = execute([sys.executable, "-S", tools / "report", "in"], cwd=tmp_path)
    html = Page(tmp_path / "report.html")
    assert done.returncode == 0 and "matplotlib" in done.stdout and "matplotlib" in html.text
    assert "Step on 2030-01-06" in html.text and not html.plots


@pytest.mark.slow
@pytest.mark.parametrize("name", ["solve", "matmult", "per-node", "probe"])
def test_no_value_at_any_key_crashes_a_tool(name):
    data, random = sample(name), Random(2)
    for probe, rows in data.get("probes", {}).items():
        data["probes"][probe] = rows[:1]
    for kernels in (data.get("events", {}), data.get("roofline", {}).get("kernels", {})):
        for event in set(kernels) - {"KSPSolve", "MatMult", "CGDirMultDot", "MatMultDiag"}:
            del kernels[event]
    clean, demands = as_result(data), judgement.rules_of(inputs.load("acceptance"))
    check = functools.partial(rules.judge, rules=demands)
    junk = [0, -1, 1e-320, 1e99, 1e308, 10**30, 10**400, "", "x", True, [], [None], {}]
    shared = as_result(sample("solve"))
    for key in key_paths(data):
        if name != "solve" and key.startswith("config.") and clean.get(key) == shared.get(key):
            continue  # tried on the solve
        for value in [None, *random.sample(junk, 2)]:
            with contextlib.suppress(BadInput):
                result = as_result(edited(data, {key: value}))
                kind = random.choice(kinds.KINDS)
                result.system = "acme"
                with contextlib.suppress(BadInput):  # a probe is no bid
                    shown = analysis.analysis_of([clean, result], [], analysis.Request(kind, check))
                    assert page.page("", shown, {})
                result.system = ""
                comparison.compare("", [clean, result], [result], noise.Standard())


RELEASED_COLUMNS = """
file case check reason date mode tier backend layout ranks threads nodes stencil nx ny nz
matrix_file rows nonzeros ksp_type partition transport iterations error_norm median_seconds fom unit
gflop_per_s gb_per_s ceiling_gb_per_s total_peak_bytes node_joules device_joules commit compiler mpi
processor device hosts probe variant buffers probe_transport bytes microseconds mb_per_s system
coefficient_seed source_hash mean_watts peak_watts set_up_iterations slow_copies suspects
"""


def test_the_table_gains_columns_after_those_released(tmp_path):
    started = {"config.options_file": "inputs/small.opts", "config.overlap": "off"}
    data = edited(sample("solve"), started)
    save(tmp_path / "in/a.json", data)
    save(tmp_path / "in/b.json", fleet([1, 2, 4]))
    _, rows = report(tmp_path, tmp_path / "in")
    solve, copies = sorted(rows, key=lambda row: row["file"])

    released = RELEASED_COLUMNS.split()
    assert list(solve)[: len(released)] == released
    assert (solve["input"], solve["version"], solve["overlap"]) == ("small", "0.1.0", "off")

    events = dict(event.split("=") for event in solve["events"].split("; "))
    assert len(events) > 3
    for name, seconds in events.items():
        assert float(seconds) == pytest.approx(data["events"][name]["seconds"], rel=1e-5)
    assert float(copies["median_copy_fom"]) == pytest.approx(2 * float(copies["fom"]))
