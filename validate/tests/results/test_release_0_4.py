"""The tools open the keys that release 0.4.0 added. Never regenerate its files: add others."""

import pytest
from tool_harness import SAMPLES, tool

FOLDER = SAMPLES.with_name("release-0.4.0")


@pytest.mark.parametrize("name", ["solve", "renumbered"])
def test_a_run_passes_and_compares_with_itself(name):
    path = FOLDER / f"{name}.json"
    assert "PASSED" in tool("check", path)
    tool("compare", "--noise", "0", path, path)


def test_history_takes_both_jobs():
    assert tool("history", FOLDER, status=3).count("Job:") == 2
