"""Choosing a device, refusing clearly, energy, and what logging shows; on the emulated device."""

import os
import signal

import pytest
from combinations import VARIANTS
from device_cases import QUICK, write_matrix
from emulation import emulated, run_counted, run_emulated
from harness import ROOT, build, execute, run
from tool_harness import edited, judged


@pytest.mark.parametrize(
    ("visible", "arguments", "expected"),
    [
        (8, [], [0, 1, 2, 3]),
        (2, [], [0, 0, 1, 1]),
        (1, [], [0, 0, 0, 0]),
        (4, ["-device_map 3,2,1,0"], [3, 2, 1, 0]),
        (8, ["-device_map 4,5"], [4, 5, 4, 5]),
    ],
)
def test_device_choice_is_recorded(visible, arguments, expected):
    done = run_emulated(f"-n 4 {QUICK}", *arguments, ranks=4, device={"devices": visible})
    placement = done.result["machine"]["placement"]
    assert [rank["device"] for rank in placement] == [f"0000:0{d}:00.0" for d in expected]
    assert ("share one GPU" in done.out) == (len(set(expected)) < 4)


@pytest.mark.parametrize(
    ("arguments", "device", "status", "words"),
    [
        ("", {"devices": -1}, 3, "driver is insufficient); ask the scheduler for a GPU"),
        ("", {"devices": 0}, 3, "or use -backend cpu"),
        ("", {"wrong_arch": 1}, 3, "rebuild with CUDA_ARCH"),
        ("-n 64", {"megabytes": 5}, 3, "use a smaller size"),
        ("-transport gpu_mpi", {"gpu_mpi": 0}, 3, "use -transport staged"),
        ("-use_gpu_aware_mpi 1", {"gpu_mpi": 2}, 3, "-assume_gpu_aware_mpi"),
        ("-transport nccl", {"devices": 1}, 3, "NCCL needs a GPU for each rank"),
        ("-device_map 0,2", {"devices": 2}, 2, "gives device 2 to a rank that sees 2"),
        ("-device_map 0,99999999999999999999", {}, 2, "correct the map"),
        ("-device_map 0,,1", {}, 2, "such as 3,2,1,0"),
        ("-device_map 0;1", {}, 2, "such as 3,2,1,0"),
        ("-backend kokkos", {}, 2, "make KOKKOS=1"),
    ],
)
def test_refusals_name_the_remedy(arguments, device, status, words):
    done = run_emulated(f"-n 4 {arguments}", ranks=2, device=device, status=status)
    assert words in done.err
    assert done.err.count("halocg: ") == 1
    assert "FOM" not in done.out


def test_memory_that_runs_out_later_is_named_too(tmp_path):
    path = write_matrix("long_rows", tmp_path)  # its slices need several times what was planned
    problem, small = ["-f", path, "-format cusparse_sell"], {"megabytes": 2}
    assert "use -format csr" in run_emulated(*problem, device=small, status=3).err
    done = run_emulated(*problem, device=small | {"taken": 100}, status=3)
    assert "not enough device memory" in done.err
    assert "use a smaller size" in done.err


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_halo_probe_ends_only_reductions_that_it_started(variant):
    assert run_emulated("-probe halo -n 6", variant, ranks=2).result["valid"]


def test_the_override_gets_past_an_mpi_that_denies_its_support():
    arguments = f"-n 4 -transport gpu_mpi -assume_gpu_aware_mpi {QUICK}"
    assert run_emulated(arguments, ranks=2, device={"gpu_mpi": 2}).result["valid"]


@pytest.mark.parametrize(("enabled", "status"), [("1", 0), ("0", 3), (None, 3)])
def test_cray_mpich_is_judged_by_its_setting(enabled, status):
    env = {"LD_PRELOAD": build(target="shims/gpu_cray.so"), "MPICH_GPU_SUPPORT_ENABLED": enabled}
    run_emulated(f"-n 4 -transport gpu_mpi {QUICK}", device={"gpu_mpi": 2}, env=env, status=status)


def test_the_emulator_catches_a_device_buffer_on_a_plain_mpi():
    """The test of the override, above, passes with the same arguments on a GPU-aware MPI."""
    arguments = f"-n 4 -transport gpu_mpi -assume_gpu_aware_mpi {QUICK}"
    done = run_emulated(arguments, ranks=2, device={"gpu_mpi": 0}, status=128 + signal.SIGSEGV)
    assert "Invalid permissions" in done.err  # the address is mapped, but not for the host
    assert "MPI_Start" in done.err  # in the backtrace


def test_memory_fraction_fits_the_device():
    done = run_emulated(f"-memory_fraction 0.9 -fixed_its 1 {QUICK}", device={"megabytes": 30})
    assert done.result["config"]["n"] > 45


def test_the_cpu_needs_no_device():
    assert run(f"-n 4 {QUICK}", program=emulated(), env={"EMULATED_DEVICES": -1}).result["valid"]


def energy_libraries(folder):
    for name in ("libnvidia-ml.so.1", "libamd_smi.so"):
        (folder / name).symlink_to(build(target="shims/gpu_energy.so"))
    return {"LD_LIBRARY_PATH": folder}


@pytest.mark.parametrize(("devices", "joules"), [(1, 3 * 1.5), (2, 3 * (1.5 + 3))])
def test_each_gpus_energy_is_counted_once(devices, joules, tmp_path):
    env = energy_libraries(tmp_path)
    done = run_emulated("-n 4 -roofline false", ranks=2, device={"devices": devices}, env=env)
    assert done.result["energy"]["device_joules"] == pytest.approx(joules)
    assert done.line("GPU energy").startswith(f"{joules} J")
    watts = joules / sum(done.result["seconds"]["samples"])
    assert done.result["energy"]["device_mean_watts"] == pytest.approx(watts)
    assert done.line("GPU power").startswith(f"{watts:.1f} W mean")
    assert not judged(done.result).faults
    assert judged(edited(done.result, {"energy.device_mean_watts": watts / 2})).faults


@pytest.mark.parametrize("backend", ["cuda", "hip"])
def test_an_energy_library_keeps_its_symbols_from_one_that_is_linked(backend, tmp_path):
    linked, opened = build(target="shims/rocm_smi.so"), build(target="shims/gpu_energy.so")
    assert execute(["true"], {"LD_PRELOAD": f"{linked} {opened}"}).returncode == -signal.SIGABRT
    env = {**energy_libraries(tmp_path), "LD_PRELOAD": linked}
    done = run_emulated(f"-backend {backend} -n 4 {QUICK}", env=env, status=0)
    assert done.result["energy"]["device_joules"] == pytest.approx(1.5)


CPUS = len(os.sched_getaffinity(0))
PINNED = {"OMP_PROC_BIND": "close", "OMP_PLACES": "threads"}
needs_two_cpus = pytest.mark.skipif(CPUS < 2, reason="one CPU is a rank's whole mask")


@needs_two_cpus
def test_the_device_and_nccl_open_on_all_of_a_pinned_ranks_cpus():
    _, reports = run_counted(f"-n 4 -transport nccl {QUICK}", ranks=2, env=PINNED)
    moments = ("opening the device", "opening NCCL", "a launch")
    found = [[calls[f"CPUs at {moment}"] for moment in moments] for calls in reports]
    assert found == [[CPUS, CPUS, 1]] * 2


@needs_two_cpus
def test_the_thread_that_saves_a_stopped_run_has_all_of_a_pinned_ranks_cpus():
    env = {**PINNED, "LD_PRELOAD": build(target="shims/new_threads.so")}
    assert run(f"-n 4 {QUICK}", env=env).err.splitlines()[-1] == f"a thread starts on {CPUS}"


@pytest.mark.parametrize("backend", ["cpu", "cuda", "hip"])
def test_profilers_are_on_only_in_the_timed_samples(backend):
    env = {"LD_PRELOAD": build(target="shims/profiled.so")}
    # The emulator has an MPI_Barrier of its own, which hides them from the profiler.
    start, barriers = (run, 1) if backend == "cpu" else (run_emulated, 0)
    lines = start(f"-backend {backend} -n 4 -repeat 2 -log_view", env=env).err.splitlines()
    sample = [f"{backend} on", "mpi on", f"{backend} off", f"mpi off after {barriers}"]
    expected = [f"{backend} off", "mpi off after 0", *sample, *sample]
    assert lines == [line for line in expected if not line.startswith("cpu")]


def test_a_slow_copy_is_named_with_its_devices():
    """The second copy's devices have the slower clock."""
    pace = "EMULATED_CLOCK=$((100000 * (1 + OMPI_COMM_WORLD_RANK / 2)))"
    options = "-backend cuda -n 8 -per_node -ranks_per_copy 2 -device_map 0,1,2,3 -roofline false"
    command = [ROOT / "run/launch", 4, "bash", "-c", f'{pace} exec "$0" "$@"', emulated()]
    printed = execute([*command, *options.split()], {"EMULATED_DEVICES": 4}).stdout

    (line,) = [line for line in printed.splitlines() if line.startswith("Slow node")]
    assert line.endswith("DoFs/sec, device 0000:02:00.0, device 0000:03:00.0")


@pytest.mark.parametrize(
    ("dies", "hidden", "joules"),
    [("0", None, 1.5), ("1", None, 1.5), ("2,3,0", None, 6 + 1.5), ("0,1", 1, 1.5), ("1", 1, None)],
)
def test_an_mi250x_is_counted_once_whichever_of_its_dies_work(dies, hidden, joules, tmp_path):
    env = {**energy_libraries(tmp_path), "HIDE_OTHER_DIES": hidden}
    arguments = f"-backend hip -n 4 -device_map {dies} {QUICK}"
    done = run_emulated(arguments, ranks=dies.count(",") + 1, env=env)
    assert done.result["energy"]["device_joules"] == (joules and pytest.approx(joules))


def test_the_halos_copies_have_timed_rows():
    its = 1100  # more copies than their queue has time stamps
    arguments = f"-n 4 -matmult -its {its} -log_view {QUICK}"
    done, [calls, _] = run_counted(arguments, ranks=2, device={"clock": 1})
    assert calls["time stamps beside the halo"] == 4 * its + 2  # two are stamped again
    for name, way in (("VecCopyFromGpu", "gpu_to_cpu"), ("VecCopyToGpu", "cpu_to_gpu")):
        event = done.result["events"][name]
        assert (event["count"], event[f"{way}_bytes"]) == (its, 2 * its * 4 * 4 * 8)
        # The emulated clock ticks once as it is read. The pack and the product would add hundreds.
        assert event["seconds"] == pytest.approx(its * 1e-9, rel=0.01)
        assert f"\n{name} " in done.out


def test_blocking_logs_wait_at_each_event_and_samples_do_not():
    def waits(arguments):
        done, [calls] = run_counted(f"-n 4 -matmult -log_view -overlap off {QUICK} {arguments}")
        return calls["host waits"], sum(e["count"] for e in done.result["events"].values())

    (plain, events), (blocking, _) = waits(""), waits("-log_view_blocking")
    assert blocking - plain == 2 * events  # for both queues
