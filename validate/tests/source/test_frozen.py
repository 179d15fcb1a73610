"""A vendor can port halocg without touching a frozen file, and cannot void its validation so."""

import re
import shutil

import pytest
from harness import ROOT, build, execute, run


def copy_of_source(folder):
    for name in ("src", "inputs"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Makefile", folder)


def hashes(folder):
    command = ["make", "-s", "-f", "src/provenance.mk", "source-hash", "frozen-hash"]
    return execute(command, cwd=folder).stdout.split()


FROZEN = """
    main.c frozen.list provenance.mk base/clock.h comm/comm.c bench/verify_solve.c bench/new.inc
    ../inputs/tiny.opts options/table.def options/choices.h problem/criteria.c problem/stencil.c
    problem/scaling.h problem/partition.c file/matrix_market.c matrix/plan.c matrix/open_rows.c
    backend/vector.c
"""
FREE = """
    ../Makefile a.cuh .hidden base/event_list.h options/port_choices.h options/device.def
    comm/halo.c solver/cg.c backend/scalars.h layout/sell.c problem/split_rows.c file/ordering.c
"""


@pytest.mark.slow
def test_each_hash_follows_its_own_files_and_no_others(tmp_path):
    copy_of_source(tmp_path)
    (tmp_path / "README.md").write_text("x")
    recorded, last = run("-n 4").result["build"], hashes(tmp_path)
    assert last == [recorded["source_hash"], recorded["frozen_hash"]]

    for name in (*FROZEN.split(), *FREE.split(), "new one.h"):
        with open(tmp_path / "src" / name, "a") as file:
            file.write("\n")
        now = hashes(tmp_path)
        assert now[0] != last[0] and (now[1] != last[1]) == (name in FROZEN.split()), name
        last = now


# The CPU's back end, but for a product whose last bit varies from call to call.
VARYING_BACK_END = """
#include "backend/cpu/cpu.h"
#include <stdlib.h>

Backend varying_backend;

static void multiply(const DiagonalMatrix *matrix, const ProductCall *call) {
  cpu_multiply(matrix, call);
  call->output.y[0] = nextafter(call->output.y[0], lrand48() % 2 ? INFINITY : -INFINITY);
}

static const char *remedy(const LayoutKind *kind) { return kind ? "ask for a better one" : NULL; }

__attribute__((constructor)) static void describe(void) {
  varying_backend = cpu_backend;
  varying_backend.multiply = multiply;
  if (!getenv("SAY_NOTHING")) varying_backend.remedy_for_varying_product = remedy;
}
"""

# The porting page's steps: a file, a text in it, and what follows that text afterwards.
PORT = [
    ("options/port_choices.h", 'X(BACKEND_KOKKOS, "kokkos")', ' X(BACKEND_VARYING, "varying")'),
    ("backend/registry.c", "extern const Backend cpu_backend", ", varying_backend"),
    ("backend/registry.c", "BACKEND_HIP, BACKEND_KOKKOS", ", BACKEND_VARYING"),
    ("backend/registry.c", '{&cpu_backend, ""},', '[BACKEND_VARYING] = {&varying_backend, ""},'),
]

# Shortcuts in files that are not frozen, each switched on by its name in the environment.
SHORTCUTS = [
    ("solver/solver.c", ".rtol = criteria.rtol", ' * (getenv("LOOSE") ? 100 : 1)'),
    ("solver/solver.c", "= criteria.max_iterations", ' - (getenv("FEWER") != NULL)'),
    ("solver/solver.c", ".norm_type = criteria.norm_type", ' + (getenv("OTHER_NORM") != NULL)'),
    ("matrix/operator.c", "cost_of(layout->facts.nonzeros", ' * (getenv("MORE_FLOPS") ? 2 : 1)'),
    ("solver/solver.c", '#include "solver/batches.h"', "\n#include <stdlib.h>"),
    ("matrix/operator.c", '#include "matrix/assembly.h"', "\n#include <stdlib.h>"),
]

# What a source file says if its code depends on how many back ends there are.
LISTED = re.compile(r"BACKEND_LIST|backend_names|\.def\b")


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("port")
    copy_of_source(folder)
    for name, anchor, addition in PORT + SHORTCUTS:
        path = folder / "src" / name
        assert path.read_text().count(anchor) == 1, (name, anchor)
        path.write_text(path.read_text().replace(anchor, anchor + addition))

    port = folder / "src/backend/varying"
    port.mkdir()
    (port / "varying.c").write_text(VARYING_BACK_END)
    (port / "build.mk").write_text("OBJECTS += $(BUILD)/src/backend/varying/varying.o\n")

    # The rest of the program would compile to what the usual build has.
    sources = [path.relative_to(folder) for path in folder.glob("src/**/*.c")]
    lists_back_ends = [str(path) for path in sources if LISTED.search((folder / path).read_text())]
    compiled = lists_back_ends + [f"src/{name}" for name, _, _ in PORT + SHORTCUTS]
    borrowing = [f"BORROW_OBJECTS_FROM={build().parent}", f"NOT_BORROWED={' '.join(compiled)}"]

    makefiles = ["-f", "Makefile", "-f", ROOT / "validate/tests/support/borrow.mk"]
    made = execute(["make", "-j2", *makefiles, "CFLAGS=-O0", "WERROR=0", *borrowing], cwd=folder)
    assert made.returncode == 0, made.stderr
    return folder / "build/halocg"


@pytest.mark.slow
def test_a_port_keeps_the_frozen_hash_and_gains_nothing_by_shortcuts(ported):
    def ported_run(options, switch=None, status=0):
        env = {switch: 1} if switch else None
        return run("-n 12 -repeat 8", options, program=ported, env=env, status=status)

    released = run("-n 12 -matmult", program=build()).result
    varying = ported_run("-backend varying -tier baseline")
    assert varying.result["build"]["frozen_hash"] == released["build"]["frozen_hash"]
    assert varying.result["build"]["source_hash"] != released["build"]["source_hash"]
    assert "not screened for silent errors; ask for a better one" in varying.out
    unannounced = ported_run("-backend varying -tier baseline", "SAY_NOTHING", status=1)
    assert unannounced.line("Suspect").startswith("wrong")

    assert "short of the" in ported_run("", "LOOSE", status=1).line("Validation")
    assert "took 9 iterations" in ported_run("-fixed_its 10", "FEWER", status=1).line("Validation")
    assert "first residual norm" in ported_run("", "OTHER_NORM", status=1).line("Validation")
    assert ported_run("-matmult", "MORE_FLOPS").result["problem"] == released["problem"]
