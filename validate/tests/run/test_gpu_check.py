"""run/gpu-check, on the emulated device and on stand-ins for a launcher that misbehaves."""

import json
import os
import select

import pytest
from emulation import emulated
from harness import ROOT, execute, read_result, stand_ins

FINDS_A_GPU = """[[ $* != *'-n 2 -roofline'* ]] ||
  { echo '{"valid": true, "machine": {"device": "GPU"}}' >"${!#}"; exit; }
"""


def gpu_check(folder, *arguments, status, **env):
    """Returns the lines printed, with single spaces."""
    small = ["--n", 4, "--check-n", 8, "--backends", "cuda", "--repeat", 2]
    done = execute([ROOT / "run/gpu-check", emulated(), *small, *arguments], env, cwd=folder)
    assert done.returncode == status, done.stdout + done.stderr
    return [" ".join(line.split()) for line in (done.stdout + done.stderr).splitlines()]


def test_it_benchmarks_first_keeps_its_results_and_says_what_it_skipped(tmp_path):
    refusal = "echo '========= Error: Device not supported. Please refer to the documentation'"
    env = stand_ins(tmp_path, **{"compute-sanitizer": f'{refusal}; exec "${{@:7}}"'})
    stand_ins(tmp_path, quick='[[ $2 != 1 ]] || exec "${@:3}"; exec mpiexec "$@"')
    lines = gpu_check(tmp_path, "--also=-its 4", status=0, EMULATED_CLOCK=1, MPIEXEC="quick", **env)
    assert {"1 rank 17 passed", "2 ranks, staged 10 passed", "2 ranks, nccl 9 passed"} < set(lines)
    # The emulated library takes 64 ns for 64 rows, and a block of 256 threads 256 ns.
    ratio = "product tuned is 0.25 x baseline and 0.25 x the library's best (cuSPARSE CSR)"
    assert lines.index(ratio) < lines.index("1 rank 17 passed")
    assert lines[-1].startswith("gpu-check: PASSED")
    assert lines[-1].endswith("skipped cuda gpu_mpi, cuda sanitizer (not available)")
    [folder] = (tmp_path / "results/gpu-check").iterdir()
    assert (folder / "summary.txt").read_text().splitlines()[-1] == lines[-1]
    timed = [read_result(path) for path in folder.glob("*-benchmark.json")]
    ways = [(result["config"]["tier"], result["layout"]["name"]) for result in timed]
    tuned = [("tuned", name) for name in ("csr", "offsets", "symmetric", "sell", "cusparse_sell")]
    assert sorted(ways) == sorted([*tuned, ("baseline", "csr"), ("baseline", "csr")] * 2)
    for stage in ("one-rank", "staged", "nccl"):
        checked = [read_result(path) for path in folder.glob(f"*-{stage}.json")]
        assert {len(result["seconds"]["samples"]) for result in checked} == {2}
        screened = {result["config"]["tier"] for result in checked if result["solve"]["repeatable"]}
        assert screened == {"baseline", "tuned"}
    assert "is not empty" in gpu_check(tmp_path, "-o", folder, status=2)[-1]


@pytest.mark.parametrize(
    ("env", "status", "verdict"),
    [({"EMULATED_DEVICES": 0}, 3, "NO GPU"), ({"EMULATED_WRONG_ARCH": 1}, 1, "FAILED")],
)
def test_without_a_usable_gpu(env, status, verdict, tmp_path):
    last = gpu_check(tmp_path, "--backends", "cuda,kokkos", status=status, **env)[-1]
    assert last.startswith(f"gpu-check: {verdict}") and last.endswith("cuda (no usable GPU)")


@pytest.mark.parametrize(
    ("launcher", "words"),
    [
        (
            FINDS_A_GPU.replace("exit;", "exit 134;"),
            "validated, but then ended with exit status 134",
        ),
        ("exit 139", "exit status 139"),
    ],
)
def test_a_crash_is_not_a_missing_gpu(launcher, words, tmp_path):
    lines = gpu_check(tmp_path, status=1, **stand_ins(tmp_path, mpiexec=launcher))
    assert lines[0].startswith(f"cuda: {words}")
    assert lines[-1].endswith("skipped cuda (its first run crashed, hung or did not start)")


@pytest.mark.parametrize(
    ("backend", "name", "device_bytes", "status", "line"),
    [
        ("hip", None, 0, 0, "hip: a GPU without a name"),
        ("kokkos", None, 64, 0, "kokkos: a GPU without a name"),
        ("kokkos", "OpenMP", 0, 3, "kokkos: its execution space is not a GPU"),
    ],
)
def test_a_name_does_not_decide_whether_there_is_a_gpu(
    tmp_path, backend, name, device_bytes, status, line
):
    plan = {"max_rank_device_bytes": device_bytes}
    result = json.dumps({"valid": True, "machine": {"device": name}, "plan": plan})
    env = stand_ins(tmp_path, mpiexec=f"echo '{result}' >\"${{!#}}\"")
    arguments = ["--backends", backend, "--stages", "sanitizer"]
    assert gpu_check(tmp_path, *arguments, status=status, **env)[0] == line


def test_a_layout_that_beats_autos_is_named_and_is_not_taken_for_the_librarys(tmp_path):
    launcher = f"""{FINDS_A_GPU}
      case $* in
      *'-format sell'*) tier=tuned layout=sell seconds=1 ;;
      *'-tier baseline'*) tier=baseline layout=csr seconds=6 ;;
      *-format*) tier=tuned layout=other seconds=9 ;;
      *) tier=tuned layout=symmetric seconds=2 ;;
      esac
      printf '{{"valid": true, "config": {{"tier": "%s"}}, "layout": {{"name": "%s"}},
        "seconds": {{"median": %s}}, "rates": {{"gflop_per_s": 1, "gb_per_s": 1}},
        "roofline": {{"share": 1, "ceiling_gb_per_s": 1}}}}' $tier $layout $seconds >"${{!#}}"
    """
    env = stand_ins(tmp_path, mpiexec=launcher)
    lines = gpu_check(tmp_path, "--stages", "benchmark", status=0, **env)
    for work in ("product", "solve"):
        assert f"{work} -format sell is 2.00 x auto's choice" in lines
        ratio = "tuned is 3.00 x baseline and 3.00 x the library's best (cuSPARSE CSR)"
        assert f"{work} {ratio}" in lines


def test_a_lost_gpu_fails_and_a_run_that_ignores_its_timeout_is_killed(tmp_path):
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    launcher = f"""{FINDS_A_GPU}
      [[ $* != *gpu_mpi* ]] || {{ trap '' TERM; exec >held; echo -n .; setsid sleep 600 & wait; }}
      echo 'halocg: no CUDA device can be used'; exit 3"""
    env = stand_ins(tmp_path, mpiexec=launcher)
    lines = gpu_check(tmp_path, "--timeout", 1, "--stages", "gpu_mpi,rccl", status=1, **env)
    assert "2 ranks, gpu_mpi 0 passed, 1 FAILED; stopped at a timeout" in lines
    assert "2 ranks, nccl 0 passed, 9 FAILED" in lines
    assert "benchmark, one-rank, staged, sanitizer (not asked for)" in lines[-1]
    assert os.read(held, 1) == b"."
    assert select.select([held], [], [], 60)[0] and os.read(held, 1) == b""  # no writer is left
    os.close(held)


def test_running_out_of_time_is_a_skip(tmp_path):
    env = stand_ins(tmp_path, mpiexec=f"{FINDS_A_GPU} exec sleep 600")
    last = gpu_check(tmp_path, "--minutes", 0.005, status=0, **env)[-1]
    assert "cuda benchmark, cuda one-rank" in last and last.endswith("sanitizer (out of time)")


def test_what_the_sanitizer_finds_is_a_failure(tmp_path):
    finding = "echo '========= Error: Race reported between Write access and Read access'; exit 9"
    lines = gpu_check(
        tmp_path,
        "--stages",
        "sanitizer",
        status=1,
        **stand_ins(tmp_path, mpiexec=FINDS_A_GPU + finding, **{"compute-sanitizer": ""}),
    )
    assert "compute-sanitizer racecheck 0 passed, 3 FAILED" in lines


def test_a_count_that_is_not_petscs_is_a_failure(tmp_path):
    result = '{"valid": true, "config": {"n": 8}, "solve": {"iterations": 9}}'
    env = stand_ins(tmp_path, mpiexec=f"{FINDS_A_GPU} echo '{result}' >\"${{!#}}\"")
    lines = gpu_check(tmp_path, "--stages", "staged", status=1, **env)
    assert "9 iterations, where PETSc takes 10" in lines


@pytest.mark.parametrize(
    "arguments", ["--stages solve", "--stages ,", "--minutes nan", "--repeat 0"]
)
def test_bad_arguments(tmp_path, arguments):
    assert arguments.split()[0] in gpu_check(tmp_path, *arguments.split(), status=2)[-1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("tools", "built", "not_built"),
    [
        (
            {"nvidia-smi": "echo 8.9; echo 8.9"},
            "code=sm_89 -gencode arch=compute_89,code=c",
            "HIPCC",
        ),
        (
            {"rocminfo": "echo '  Name:  gfx942  '; echo ' Name: amdgcn-amd-amdhsa--gfx942'"},
            "-O3 --offload-arch=gfx942 -DWITH_NCCL",
            "NVCC",
        ),
    ],
)
def test_make_builds_for_the_gpu_that_is_here(tmp_path, tools, built, not_built):
    (tmp_path / "include/rccl").mkdir(parents=True)
    (tmp_path / "include/rccl/rccl.h").touch()
    env = stand_ins(
        tmp_path, **{"nvcc": "", "hipcc": "", "nvidia-smi": "", "rocminfo": "", **tools}
    )
    made = execute(
        ["make", "-nC", ROOT, f"BUILD={tmp_path}", "gpu-check"], {**env, "ROCM_PATH": None}
    )
    assert built in made.stdout and f"  {not_built}  " not in made.stdout, made.stderr
