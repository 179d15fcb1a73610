"""What the HIP back end does differently, compiled as HIP and run on the emulated device."""

import pytest
from combinations import VARIANTS
from device_cases import QUICK, assert_matches, stencil_row
from emulation import run_counted, run_emulated
from harness import build, stencil_arguments

AMD = {"warp": 64}


@pytest.mark.parametrize(
    ("ranks", "arguments", "schedule"),
    [
        (3, VARIANTS[0], "late"),
        (2, f"{VARIANTS[1]} -graph_rows 0", "1"),
        (2, VARIANTS[2], "early_halo"),
        (2, "-tier baseline", "early_compute"),
    ],
)
def test_rccl_solves_as_petsc_does(ranks, arguments, schedule):
    row = stencil_row(8)
    done, reports = run_counted(
        stencil_arguments(row),
        f"-backend hip -transport RCCL {arguments}",
        ranks=ranks,
        device={**AMD, "schedule": schedule},
    )
    assert_matches(done.result, row)
    assert (done.result["config"]["backend"], done.result["config"]["transport"]) == ("hip", "nccl")
    for calls in reports:
        assert calls["NCCL calls"] > 0 and "device buffers given to MPI" not in calls
        assert ("NCCL sums" in calls) == ("baseline" not in arguments)


def test_an_mpi_that_takes_rocm_buffers_gets_them():
    row, arguments = stencil_row(8), "-backend hip -transport gpu_mpi"
    done, reports = run_counted(stencil_arguments(row), arguments, ranks=2, device=AMD)
    assert_matches(done.result, row)
    assert [calls["device buffers given to MPI"] > 0 for calls in reports] == [True, True]


def test_an_rccl_that_cannot_be_in_a_graph_is_kept_out_of_one():
    arguments, old = f"-backend hip -transport nccl -n 4 {QUICK}", {"nccl": 21803}
    assert "add -graph_rows 0" in run_emulated(arguments, ranks=2, device=old, status=3).err
    assert run_emulated(arguments, "-graph_rows 0", ranks=2, device=old).result["valid"]


@pytest.mark.parametrize(("architecture", "cache"), [("gfx90a", 1024), ("gfx942", 256 << 20)])
def test_the_cache_beyond_l2_counts(architecture, cache):
    done = run_emulated("-backend hip -n 4 -repeat 1", device={**AMD, "arch": architecture})
    assert done.result["roofline"]["cache_bytes"] == cache
    assert ("fits largely in cache" in done.out) == (architecture == "gfx942")


def test_events_are_roctx_ranges_under_a_profiler():
    profiler = {"LD_PRELOAD": build(target="shims/gpu_profiler.so")}
    lines = run_emulated(f"-backend hip -n 4 {QUICK}", device=AMD, env=profiler).err.splitlines()
    assert lines.count("begin KSPSolve") == 2
    assert lines.count("end") == sum(line.startswith("begin ") for line in lines)
