"""Every tool opens the files that release 0.3.0 wrote. Never regenerate those: add others."""

import csv
import re

import pytest
from harness import read_result
from tool_harness import SAMPLES, tool

FOLDER = SAMPLES.with_name("release-0.3.0")
FINISHED = ["solve", "baseline", "matmult", "per-node", "file", "seeded", "probe"]
UNFINISHED = ["dry-run", "interrupted", "stalled"]


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_passes_and_compares_with_itself(name):
    path = FOLDER / f"{name}.json"
    assert "PASSED" in tool("check", "--max-spread", "500", path)
    tool("compare", "--noise", "0", path, path)


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_run_without_a_figure_is_read_and_rejected(name):
    printed = tool("check", FOLDER / f"{name}.json", status=1)
    assert "REJECTED" in printed
    assert "UNREADABLE" not in printed


@pytest.mark.parametrize(
    ("name", "suspects"), [("interrupted", []), ("stalled", ["stalled, rank 1 on node1"])]
)
def test_the_parts_of_a_stopped_run_give_each_copy_and_the_suspect(name, suspects):
    printed = tool("check", FOLDER / f"{name}.json", status=1)
    assert re.findall(r"Copy: +node1 \(rank (\d)\): .* DoFs/sec", printed) == ["0", "1"]
    assert re.findall(r"Suspect: +(.*?):", printed) == suspects


def test_the_report_has_every_file_and_its_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("halokit.cli.report.find_matplotlib", bool)  # no charts, for speed
    tool("report", FOLDER, "-o", tmp_path / "report.html")
    with open(tmp_path / "report.csv", newline="") as file:
        foms = {row["file"]: row["fom"] for row in csv.DictReader(file)}

    assert foms.keys() == {str(FOLDER / f"{name}.json") for name in FINISHED + UNFINISHED}
    for name in set(FINISHED) - {"probe"}:
        path = FOLDER / f"{name}.json"
        assert float(foms[str(path)]) == read_result(path)["fom"]["value"]


def test_history_and_score_take_a_solve():
    assert tool("history", FOLDER / "solve.json", status=3).count("Job:") == 1
    assert "1 job" in tool("score", FOLDER / "solve.json", FOLDER / "baseline.json", status=1)
