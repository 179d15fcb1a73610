"""How the source hangs together."""

import graphlib
import re
import shutil

import pytest
from frozen import frozen_files
from harness import ROOT, build, execute

SOURCE = ROOT / "src"
ORDER = """
    base options problem layout backend comm machine file matrix solver bench diagnose probe report
"""
FOLDERS = ORDER.split()


def includes():
    """For each file, the files of the project that it includes."""
    return {
        path.relative_to(SOURCE): re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
        for path in SOURCE.glob("*/**/*.*")
    }


def test_includes_run_one_way():
    for path, headers in includes().items():
        level = FOLDERS.index(path.parts[0])
        assert all(FOLDERS.index(header.split("/")[0]) <= level for header in headers), path
        assert level >= FOLDERS.index("comm") or "<mpi.h>" not in (SOURCE / path).read_text(), path


def test_a_back_end_includes_no_other():
    for path, headers in includes().items():
        if path.parts[0] == "backend" and len(path.parts) > 2:
            folders = {h.split("/")[1] for h in headers if re.match("backend/.*/", h)}
            assert folders <= {path.parts[1], "device"}, path


def test_only_frozen_files_handle_a_time():
    """Kokkos's own clock stands in for a device's marks, which time only the event log."""
    handles = (
        r"clock_seconds|clock_gettime|MPI_Wtime|timer_(start|lap|stop)|summarize\(|\bResult \*\w"
        r"|MPI_Reduce\(|json_numbers\("
    )
    found = {path for path in SOURCE.rglob("*.*") if re.search(handles, path.read_text())}
    assert len(found) > 20
    assert found - frozen_files() == {SOURCE / "backend/kokkos/kokkos.cpp"}


def test_no_two_files_need_each_other():
    """A source file and its header count as one."""
    needs = {}
    for path, headers in includes().items():
        unit, *needed = (re.sub(r"\.(c|cu|cpp|h|hpp)$", "", str(p)) for p in (path, *headers))
        needs.setdefault(unit, set()).update(set(needed) - {unit})
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > 50


def test_no_two_objects_call_each_other():
    sources = (path.relative_to(ROOT).with_suffix(".o") for path in SOURCE.rglob("*.c"))
    objects = [build().parent / name for name in sources if (build().parent / name).exists()]
    symbols = [line.split()[:3] for line in execute(["nm", "-gPA", *objects]).stdout.splitlines()]
    home = {name: path for path, name, kind in symbols if kind not in "Uw"}
    needs = {}
    for path, name, kind in symbols:
        if kind == "U" and name in home:
            needs.setdefault(path, set()).add(home[name])
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > 50


LISTS = {
    name: path.name
    for path in SOURCE.glob("options/*choices.h")
    for name in re.findall(r"#define (\w+_LIST)\(X\)", path.read_text())
}


@pytest.mark.parametrize("name", sorted(set(LISTS) - {"FORMAT_LIST"}))
def test_a_choice_that_is_only_listed_does_not_build(name, tmp_path):
    guarded = [p for p in SOURCE.rglob("*.[ch]") if f"ASSERT_ALL_HANDLED({name}," in p.read_text()]
    shutil.copytree(SOURCE / "options", tmp_path / "options")
    choices = tmp_path / "options" / LISTS[name]
    choices.write_text(choices.read_text().replace(f"{name}(X)", f'{name}(X) X(NEW, "new")'))
    command = ["mpicc", "-fsyntax-only", "-D_GNU_SOURCE", "-I", tmp_path, "-I", SOURCE, guarded[0]]
    assert f"{name} has a choice that this code does not implement" in execute(command).stderr
