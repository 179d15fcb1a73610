"""What pytest needs to know before it collects the tests, and the fixtures of every folder."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "device_cases", "tool_harness")


@pytest.fixture
def one_core():
    """Keeps what a test starts on the core that it is on. A waiting rank then yields to the rank
    that it waits for, where on a core of its own it would spin."""
    processor_field = 39  # in proc(5); the first two end with the bracket
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    allowed = os.sched_getaffinity(0)

    os.sched_setaffinity(0, {int(fields[processor_field - 3])})
    yield
    os.sched_setaffinity(0, allowed)


def pytest_unconfigure(config):
    """Ends the output with one plain line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error")}
    skipped = len(reporter.stats.get("skipped", []))
    line = f"{count['passed']} passed, {count['failed'] + count['error']} failed"
    reporter.write_line(line + (f", {skipped} skipped" if skipped else ""))
