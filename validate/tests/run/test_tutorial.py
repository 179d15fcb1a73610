"""docs/tutorial.md, run as it is written."""

import re
import shutil
import sys
from pathlib import Path

from harness import ROOT, build, execute, stand_ins

PAGE = (ROOT / "docs/tutorial.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S))


def labels(text):
    return set(re.findall(r"^\s*([A-Za-z][\w-]*)", text, re.M))


def test_the_commands_print_what_the_page_shows(tmp_path):
    """In a copy of the tree, which starts from this one's objects and may install nothing.
    The copy is deleted once halocg is installed."""
    tree = tmp_path / "clone"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    shutil.copytree(build().parent / "src", tree / "build/src")
    shutil.copy2(build().parent / "settings", tree / "build")
    env = {"HOME": tmp_path, "BUILD": None, **stand_ins(tmp_path, **{"apt-get": "exit 1"})}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"  # a python3 with matplotlib
    install, path, rest = blocks("sh").split("\n", 2)
    script = f"{install}\n{path}\nmkdir ../elsewhere; cd ../elsewhere; rm -r ../clone\n{rest}"
    done = execute(["bash", "-ec", script], env, cwd=tree)
    assert done.returncode == 0, done.stdout + done.stderr
    # Who is slow depends on the machine's load; diagnose/ decides that by a scripted clock.
    assert labels(blocks("text")) - {"Suspect"} <= labels(done.stdout)
    assert "Copies:" in done.stdout
    assert re.search(r"KSP iters: +\d+", PAGE)[0] in done.stdout
    report = (tmp_path / "elsewhere/report.html").read_text()
    assert "2-core" in report and "<img" in report
