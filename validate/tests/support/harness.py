"""Builds and runs halocg for the tests."""

import csv
import fcntl
import functools
import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("HALOCG_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared"
# `make setup` puts it there.
UNPACKED_KOKKOS = ROOT / ".kokkos"
UNPACKED_KOKKOS_HEADER = UNPACKED_KOKKOS / "include/trilinos/KokkosSparse_spmv.hpp"
IN_CI = bool(os.environ.get("CI"))
# `make quick-test` makes no build but the usual one.
QUICK_TEST = bool(os.environ.get("HALOCG_QUICK_TEST"))

# The same in all of pytest's workers.
RUN_ID = os.environ.get("PYTEST_XDIST_TESTRUNUID", secrets.token_hex(16))

# Tests crowd the cores, so waiting ranks and threads must yield. Naming the transports saves
# Open MPI a search for networks at every start; hwloc's plugins would start OpenCL, which takes
# seconds under a sanitizer, and its other searches take a fifth of a launch.
ENVIRONMENT = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "PMIX_MCA_gds": "hash",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "HWLOC_PLUGINS_PATH": "/nonexistent",
    "HWLOC_COMPONENTS": "-x86,-linuxio",
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "passive",
    "ASAN_OPTIONS": "detect_leaks=0",
}

# Open MPI loads every plugin of a kind, only to choose these on one machine.
OPEN_MPI_PLUGINS = {
    "coll": "basic,libnbc,self,tuned",
    "errmgr": "default_hnp,default_app",
    "iof": "hnp",
    "odls": "default",
    "osc": "sm",
    "plm": "isolated",
    "pmix": "^flux",
    "reachable": "weighted",
    "regx": "fwd",
    "rmaps": "round_robin",
    "schizo": "ompi,orte",
    "shmem": "mmap",
    "state": "hnp,app",
}
FEW_PLUGINS = {f"OMPI_MCA_{kind}": names for kind, names in OPEN_MPI_PLUGINS.items()}


# What a build folder or target needs beyond a C compiler and MPI: programs, or headers.
TOOLCHAINS = {
    "devices": ["hipcc"],
    "emulated": ["g++"],
    "fuzzers": ["clang"],
    "kokkos": [] if "KOKKOS_ROOT" in os.environ else ["g++", str(UNPACKED_KOKKOS_HEADER)],
    "lanes": ["cmocka.h"],
    "mpich": ["mpicc.mpich"],
    "unit": ["cmocka.h"],
}


def missing(tool):
    """A developer may lack a toolchain; CI may not."""
    if IN_CI:
        pytest.fail(f"{tool} is not installed")
    pytest.skip(f"{tool} is not installed")


def need(*tools):
    for tool in tools:
        if not (shutil.which(tool) or Path("/usr/include", tool).is_file()):
            missing(tool)


def environment(extra=None):
    """The tests' environment; a value of None in `extra` removes a variable."""
    # As run/launch does, for a rank that starts without it.
    folder = Path(tempfile.gettempdir(), f"halocg.{secrets.token_hex(4)}")
    own = {"OMPI_MCA_orte_top_session_dir": folder, "MAKEFLAGS": None, "MAKELEVEL": None}
    merged = {**os.environ, **ENVIRONMENT, **own, **(extra or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def execute(command, env=None, timeout=300, **options):
    """Runs a command to its end, and leaves nothing of it behind if it hangs."""
    if "/" not in str(command[0]) and "PATH" not in (env or {}):
        need(command[0])
    with subprocess.Popen(
        [str(word) for word in command],
        env=environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
        **options,
    ) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def succeeded(*command, **options):
    """What a command printed, which must end with status 0."""
    done = execute(command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unpacked_kokkos_settings():
    """Its libraries need the newer C library that lies beside them, and so that one's loader."""
    (loader,) = UNPACKED_KOKKOS.glob("lib/*-linux-gnu/ld-*.so.*")
    # The linker sees only the system's C library. An old-style search path holds for plugins too.
    linker = f"-Wl,--dynamic-linker={loader},--allow-shlib-undefined,--disable-new-dtags"
    # GCC 12 takes the reference counts in Kokkos's headers for uses after free.
    compiler = "g++ -Wno-use-after-free"
    return f"KOKKOS_ROOT={UNPACKED_KOKKOS}", f"KOKKOS_CXX={compiler}", f"LDFLAGS={linker}"


def once_in_a_run(folder, name, action):
    """Calls `action` unless another of pytest's workers has, and keeps the rest out of `folder`
    meanwhile. Even a make with nothing to do takes half a second."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        done_in_this_run = [line for line in lock if line.startswith(RUN_ID)]
        entry = f"{RUN_ID} {name}\n"
        if entry not in done_in_this_run:
            action()
            lock.truncate(0)
            lock.writelines([*done_in_this_run, entry])


@functools.cache
def build(variant="", *settings, target="halocg"):
    """Makes `target` in a build folder of the variant's own, and returns its path."""
    if QUICK_TEST and variant:
        pytest.skip("needs another build, which is left to `make test`")
    need(*TOOLCHAINS.get(variant, []), *TOOLCHAINS.get(target.split("/")[0], []))
    if variant == "kokkos" and "KOKKOS_ROOT" not in os.environ:
        settings += unpacked_kokkos_settings()
    folder = BUILD / variant

    def make():
        command = ["make", "-j2", "-C", ROOT, f"BUILD={folder}", *settings, folder / target]
        made = execute(command, timeout=900)
        assert made.returncode == 0, made.stdout[-3000:] + made.stderr[-6000:]

    once_in_a_run(folder, target, make)
    return folder / target


def build_variant(variant, *settings, target="halocg"):
    """Compiles only what the settings add to the usual build; see borrow.mk."""
    return build(variant, *settings, f"BORROW_OBJECTS_FROM={build().parent}", target=target)


def kokkos_build():
    return build_variant("kokkos", "KOKKOS=1", "CFLAGS=-O1", "WERROR=1")


def sanitized(target="halocg"):
    if QUICK_TEST:
        return build(target=target)
    return build("sanitized", "SANITIZED=1", "WERROR=0", target=target)


@functools.cache
def other_build():
    """Unlike the usual one: MPICH, other flags, no METIS, and a zlib that does not link.

    MPICH's wrapper starts a process for each of its arguments, so here it only links. The folders
    above `comm` see no MPI, so their objects are the usual ones, but for one that asks for METIS.
    """
    above_comm = {"base", "options", "problem", "layout", "backend"}
    folders = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    compiled = ["src/main.c", "src/options/resolve.c"]
    compiled += [f"src/{name}/%" for name in sorted(folders - above_comm)]

    compiler, *flags = succeeded("mpicc.mpich", "-show").split()
    includes = [flag for flag in flags if flag.startswith("-I")]
    return build_variant(
        "mpich",
        f"NOT_BORROWED={' '.join(compiled)}",
        f"CC={compiler} {' '.join(includes)}",
        "LINKER=mpicc.mpich",
        "CFLAGS=-O0",
        "WERROR=1",
        "CPPFLAGS=-DzlibVersion=none",
        "METIS=0",
    )


def scripted(rank=0, factor=1, first=0, until=1e9, noise=0, seed=0):
    """The environment for shims/scripted_clock.c, which explains these."""
    return {
        "LD_PRELOAD": build(target="shims/scripted_clock.so"),
        "SCRIPT_SLOW": f"{rank} {factor} {first} {until}",
        "SCRIPT_NOISE": f"{noise} {seed}",
    }


# For tests whose ranks have one thread each and whose results do not depend on the cores.
on_one_core = pytest.mark.usefixtures("one_core")


def case(*values, slow):
    """One set of a test's parameters, which `make quick-test` leaves out if it is `slow`."""
    return pytest.param(*values, marks=[pytest.mark.slow] if slow else [])


def seeds(count, quick):
    """`make quick-test` takes only the first `quick`."""
    return [case(seed, slow=seed >= quick) for seed in range(count)]


def stand_ins(folder, **scripts):
    """Writes commands as bash scripts, and returns the environment that finds them first."""
    folder = folder / "bin"
    folder.mkdir(exist_ok=True)
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def read_result(path):
    return json.loads(Path(path).read_bytes().decode(), parse_constant=refuse_constant)


@dataclass
class Run:
    status: int
    out: str
    err: str
    result: dict | None

    def line(self, label):
        """The value of the one line with this label."""
        found = [line for line in self.out.splitlines() if line.startswith(label + ":")]
        assert len(found) == 1, self.out
        return found[0][len(label) + 1 :].strip()


def words_of(arguments):
    """Strings are split at spaces; paths are not."""
    words = []
    for argument in arguments:
        if isinstance(argument, str):
            words += argument.split()
        else:
            words.append(argument)
    return words


def run(*arguments, ranks=1, program=None, env=None, status=0, result=True, **options):
    """Runs halocg, and checks its exit status unless `status` is None."""
    command = [program or build()]
    env = {**FEW_PLUGINS, **(env or {})}
    if ranks > 1:
        command = [ROOT / "run/launch", ranks, *command]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.json"
        if result:
            command += ["-json", path]
        done = execute([*command, *words_of(arguments)], env, **options)
        parsed = read_result(path) if path.exists() else None

    if status is not None:
        assert done.returncode == status, done.stdout + done.stderr
    return Run(done.returncode, done.stdout, done.stderr, parsed)


def run_trials(count, seed, options, ranks, program=None, env=None):
    """See unit/programs/trials.c."""
    program = program or build(target="unit/programs/trials")
    done = execute([ROOT / "run/launch", ranks, program, count, seed, *options.split()], env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reference_rows(table):
    """The rows of validate/reference/TABLE.tsv."""
    with open(ROOT / "validate/reference" / f"{table}.tsv") as file:
        lines = [line for line in file if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def stencil_arguments(row):
    return f"-stencil {row['stencil']} -n {row['n']} {row['options']} -repeat 1 -roofline false"


def assert_matches_stencil_row(result, row):
    assert result["valid"]
    assert result["problem"] == {"rows": int(row["rows"]), "nonzeros": int(row["nonzeros"])}
    solve = result["solve"]
    assert (solve["iterations"], solve["reason"]) == (int(row["iterations"]), row["reason"])
    for iteration in (0, 1, 5, 10):
        if row[f"norm_{iteration}"] != "-":
            assert solve["residual_history"][iteration] == pytest.approx(
                float(row[f"norm_{iteration}"]), rel=0, abs=1e-9 * float(row["norm_0"])
            )
    assert solve["error_norm"] == pytest.approx(float(row["error_norm"]), rel=1e-4, abs=1e-12)


def shared_matrix(name):
    path = SHARED / "matrices" / name
    if not path.exists():
        pytest.skip(f"the public matrix {name} is not beside this checkout")
    return path
