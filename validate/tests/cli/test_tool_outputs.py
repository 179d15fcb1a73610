"""The tools overwrite no input, write files whole or not at all, and say when they cannot print."""

import os
import resource
import shutil
from pathlib import Path

import pytest
from tool_harness import SAMPLES, tool, tool_process

RESULT = SAMPLES / "solve.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in", "empty"):
        Path(name).mkdir()
    for name in ("a.json", "in/b.json", "c.txt"):
        shutil.copy(RESULT, name)
    Path("symbolic").symlink_to("in/b.json")
    Path("hard").hardlink_to("in/b.json")
    Path("dangling").symlink_to("page.html")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "compare a.json in/b.json --junit in/b.json",
        "compare a.json in --junit empty/../a.json",
        "compare a.json in --junit symbolic",
        "compare in a.json --junit hard",
        "compare empty in --junit in/b.json",
        "history in --junit hard",
        "score in --csv symbolic",
        "report c.txt --csv-only --csv c.txt",
        "report in -o symbolic",
        "report in -o page.html --csv empty/../page.html",
        "report in -o page.html --csv dangling",
        "report in -o table.csv",
    ],
)
def test_an_output_may_be_no_input_and_no_other_output(command):
    before = contents()
    assert "would overwrite" in tool(*command.split(), status=2)
    assert contents() == before


@pytest.mark.parametrize(
    "command", ["report in --csv-only --csv link", "compare in a.json --noise 0 --junit link"]
)
def test_a_file_behind_a_link_is_whole_or_untouched(command):
    Path("old").write_text("the old table")
    Path("old").chmod(0o640)
    Path("link").symlink_to("old")
    before = contents()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    # Python would cut its cached bytecode short too, and spoil it for every later test.
    full_disk = {"preexec_fn": fill_disk, "env": {"PYTHONDONTWRITEBYTECODE": "1"}}
    assert "cannot write link" in tool_process(*command.split(), status=2, **full_disk)
    assert contents() == before
    tool(*command.split())
    assert Path("link").is_symlink() and Path("old").stat().st_mode & 0o777 == 0o640
    assert "stencil" in Path("old").read_text()


def test_a_table_sent_to_a_log_is_added_to_it():
    Path("log").write_text("earlier\n")

    def log():
        os.dup2(os.open("log", os.O_WRONLY | os.O_APPEND), 1)

    tool_process("report", "in", "--csv-only", "--csv", "/dev/stdout", preexec_fn=log)
    assert Path("log").read_text().startswith("earlier\nfile,")


def test_a_closed_or_full_standard_output_gets_a_message():
    assert "closed" in tool_process("check", RESULT, status=2, preexec_fn=lambda: os.close(1))

    def fill():
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    assert "No space" in tool_process("check", RESULT, status=2, preexec_fn=fill)
