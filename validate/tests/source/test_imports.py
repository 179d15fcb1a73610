"""How validate/halokit hangs together."""

import ast
import graphlib
import importlib.util

import pytest
from harness import ROOT

FOLDERS = ["base", "stats", "results", "check", "decide", "report", "study", "nightly", "cli"]
MODULES = {
    ".".join(path.relative_to(ROOT / "validate").with_suffix("").parts): path.read_text()
    for path in (ROOT / "validate/halokit").rglob("*.py")
}


def imported_by(module, source):
    """The modules of halokit that an import anywhere in the source names."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            parent = importlib.util.resolve_name(relative, module.rpartition(".")[0])
            names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return {found for name in names for found in (name, name + ".__init__") if found in MODULES}


NEEDS = {module: imported_by(module, source) for module, source in MODULES.items()}


def level(module):
    return ["__init__", *FOLDERS].index(module.split(".")[1])


def test_each_folder_imports_only_those_above_it():
    assert {module.split(".")[1] for module in MODULES} == {"__init__", *FOLDERS}
    upward = [(a, b) for a, needed in NEEDS.items() for b in needed if level(b) > level(a)]
    assert upward == []


def test_no_command_imports_another():
    from_cli = {name for needed in NEEDS.values() for name in needed if ".cli." in name}
    assert from_cli - {"halokit.cli.__init__"} == {"halokit.cli.arguments"}


def test_only_the_commands_know_of_arguments():
    assert all(".cli." in module for module, source in MODULES.items() if "argparse" in source)


def test_no_two_modules_need_each_other():
    assert len(list(graphlib.TopologicalSorter(NEEDS).static_order())) == len(MODULES) > 30


@pytest.mark.parametrize(
    "line",
    [
        "from ..cli import check",
        "from ..cli.check import main",
        "from halokit.cli import check as other",
        "import halokit.cli.check",
    ],
)
def test_an_import_of_any_form_is_seen_inside_a_function(line):
    assert "halokit.cli.check" in imported_by("halokit.base.console", f"def f():\n    {line}")
