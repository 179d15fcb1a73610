"""What pytest needs to know before it collects the tests."""

import pytest

pytest.register_assert_rewrite("harness", "device_cases", "tool_harness")


def pytest_unconfigure(config):
    """Ends the output with one plain line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error")}
    skipped = len(reporter.stats.get("skipped", []))
    line = f"{count['passed']} passed, {count['failed'] + count['error']} failed"
    reporter.write_line(line + (f", {skipped} skipped" if skipped else ""))
