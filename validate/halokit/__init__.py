"""The code behind the commands in validate/, and run/study and run/nightly.

It shares nothing with src/, which a vendor may edit. All of it runs on Python 3.6, and only the
plots need more than the standard library. Each folder imports only those before it: base, stats,
results, check, decide, report, study, nightly, cli.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IS_INSTALLED = (ROOT / "release").exists()  # which `make install` writes


def command_name(tool: str) -> str:
    """What the user types to run a tool of validate/."""
    return f"halocg-{tool}" if IS_INSTALLED else f"validate/{tool}"


class BadInput(Exception):
    """A file or option that cannot be used; the message names the cause."""
