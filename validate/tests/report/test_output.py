"""The text report, the result file, and what a run tells of its surroundings."""

import os
import pty
import re
import statistics

import pytest
from harness import ROOT, build, environment, execute, other_build, read_result, run


def test_solve_prints_the_lines_of_bench_kspsolve():
    done = run("-n 16 -ksp_monitor -ksp_view -repeat 4", ranks=2)
    for line in [
        r"\tDoFs = 4096",
        r"\tNumber of nonzeros = 97336",
        r"Error norm:    1\.575e-04",
        r"KSP iters:     18 ?",
        r"KSPSolve:      \d\.\d{5} seconds",
        r"FOM:           \d\.\d{3}e\+\d\d DoFs/sec",
        r"  1 KSP Residual norm 6\.0573283246\d\de\+00",
        r"  using PRECONDITIONED norm type for convergence test",
    ]:
        assert len(re.findall(f"^{line}$", done.out, re.MULTILINE)) == 1, line
    assert done.out.endswith("\nValidation:    PASSED\n")
    assert (done.err, done.out.count("KSP Residual norm")) == ("", 19)
    seconds = done.result["seconds"]
    assert len(seconds["samples"]) == 4
    assert seconds["median"] == statistics.median(seconds["samples"])
    assert done.result["fom"] == {"value": 4096 / seconds["median"], "unit": "DoFs/sec"}
    assert done.line("FOM") == f"{done.result['fom']['value']:.3e} DoFs/sec"


def test_matmult_counts_two_flops_a_nonzero():
    done = run("-n 16 -matmult -its 7 -log_view", ranks=2)
    assert re.fullmatch(r"\d\.\d{5} seconds", done.line("Average time"))
    assert done.line("FOM").endswith(" Gflops/sec")
    expected = 2e-9 * 97336 / done.result["seconds"]["median"]
    assert done.result["fom"]["value"] == pytest.approx(expected)
    assert done.result["rates"]["gflop_per_s"] == pytest.approx(expected)
    assert done.result["events"]["MatMult"]["count"] == 7


def test_bytes_follow_from_the_layout():
    result = run("-n 32 -fixed_its 10").result
    matrix = result["layout"]["bytes_per_nonzero"] * result["problem"]["nonzeros"]
    kernels = result["roofline"]["kernels"]
    assert kernels["CGDirMultDot"]["bytes"] == pytest.approx(10 * (matrix + 7 * 8 * 32**3))
    assert kernels["CGResidualDots"]["bytes"] == 6 * 8 * 32**3  # the last step alone
    assert any("cache" in warning for warning in run("-n 8").result["warnings"])


@pytest.mark.parametrize("options", ["", "-tier baseline", "-ksp_type pipecg", "-matmult -its 5"])
def test_kernel_lines_account_for_the_time(options):
    shares = re.findall(r"(\d+)% of the time", run("-n 24 -repeat 1", options, ranks=2).out)
    assert sum(map(int, shares)) == pytest.approx(100, abs=len(shares) / 2)


def test_split_and_silent_timing():
    done = run("-n 8 -split_ksp -tier baseline")
    parts = [float(done.line(label).split()[0]) for label in ("PCSetUp", "KSPSolve", "Total Solve")]
    assert parts[0] + parts[1] == pytest.approx(parts[2], abs=2e-5)
    assert run("-n 8 -print_timing false").out == run("-n 8 -print_timing no").out


def test_min_time_is_filled():
    samples = run("-n 12 -min_time 0.05", ranks=2).result["seconds"]["samples"]
    assert sum(samples[:-1]) < 0.05 <= sum(samples) * (1 + 1e-12)


def test_event_table_goes_to_its_file(tmp_path):
    done = run("-n 8 -log_view", f":{tmp_path}/table.txt")
    assert "VecScatterBegin" in (tmp_path / "table.txt").read_text()
    assert "VecScatterBegin" not in done.out


def test_result_follows_a_link_and_keeps_text_as_text(tmp_path):
    target, link = (
        tmp_path / "target.json",
        tmp_path / os.fsdecode(b'<b>"=1+1\\\n\xff\xc3\xa9.json'),
    )
    target.write_text("old")
    link.symlink_to(target)
    run("-n 4 -json", link, result=False)
    assert link.is_symlink()
    assert read_result(target)["config"]["json"].endswith('<b>"=1+1\\\n\ufffd\xe9.json')


def test_a_full_disk_is_status_3():
    assert "No space" in run("-n 4 -json /dev/full", status=3, result=False).err


def test_only_mpi_thread_and_gpu_settings_are_recorded():
    kept = {"OMP_STACKSIZE": "8M", "MPICH_OFI_NIC_POLICY": "GPU", "CUDA_VISIBLE_DEVICES": "1"}
    withheld = {"AWS_REGION": "x", "NCCL_AUTH_TOKEN": "x", "CUDA_HOME": "x", "UCX_X": "/home/me"}
    withheld |= {"I_MPI_HYDRA_HOST": "login1", "OMPI_MCA_btl_tcp_if_include": "lo"}
    withheld |= {"NCCL_X": "file:/home/me", "FI_X": "10.1.2.3", "UCX_Y": "me@example.org"}
    kept |= {"HIP_HOST_COHERENT": "1", "UCX_NET_DEVICES": "mlx5_0:1"}
    recorded = run("-n 4", ranks=2, env=kept | withheld).result["machine"]["environment"]
    assert kept.items() <= recorded.items()
    assert not withheld.keys() & recorded.keys()
    assert not any("precondition_transports" in name for name in recorded)


def test_default_threads_share_the_cores():
    unset = {"OMP_NUM_THREADS": None}
    cores = run("-n 4", env=unset).result["config"]["threads"]
    assert 1 <= cores <= len(os.sched_getaffinity(0))
    assert run("-n 4", env=unset | {"OMP_PROC_BIND": "true"}).result["config"]["threads"] == cores
    assert run("-n 4", ranks=2, env=unset).result["config"]["threads"] == max(cores // 2, 1)


@pytest.mark.slow
def test_every_copy_is_solved_and_a_slow_one_is_named():
    env = {"LD_PRELOAD": build(target="shims/slow_rank.so")}
    done = run("-n 8 -per_node -ranks_per_copy 2", ranks=6, env=env)
    copies = done.result["per_node"]["copies"]
    assert [(c["first_rank"], c["ranks"], c["valid"]) for c in copies] == [
        (r, 2, True) for r in (0, 2, 4)
    ]
    assert copies[2]["slow"]
    assert re.search(r"^Slow node: +\S+ \(rank 4\)", done.out, re.MULTILINE)
    assert done.result["solve"]["iterations"] == 10


@pytest.mark.slow
def test_progress_shows_on_a_terminal_and_nowhere_else(tmp_path):
    job = f"{ROOT / 'run/launch'} 2 {build()} -n 16 -min_time 1.6"
    batch = execute(job.split())
    assert "\r" not in batch.stdout + batch.stderr

    child, terminal = pty.fork()
    if child == 0:
        os.execvpe("sh", ["sh", "-c", f"{job} >{tmp_path}/log 2>&1 </dev/null"], environment())
    assert os.waitpid(child, 0)[1] == 0
    assert b"\rsample " in os.read(terminal, 4096)
    os.close(terminal)
    assert b"\r" not in (tmp_path / "log").read_bytes()


def test_what_was_built_is_installed_and_runs_elsewhere(tmp_path):
    folder, built = other_build().parent, other_build().read_bytes()
    settings = [f"BUILD={folder}", f"DESTDIR={tmp_path}/with space", "PREFIX=/opt/x"]
    assert execute(["make", "-C", ROOT, *settings, "install"]).returncode == 0
    prefix = tmp_path / "with space/opt/x"
    assert (prefix / "bin/halocg").read_bytes() == built
    assert run("-n 8", program=prefix / "bin/halocg", cwd="/").line("Validation") == "PASSED"
    assert (prefix / "share/halocg/docs/options.md").exists()


def test_a_result_sent_to_a_redirected_stream_keeps_the_log(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    assert execute(["sh", "-c", f"{build()} -n 4 -json /dev/stdout >>{log}"]).returncode == 0
    assert re.fullmatch(r'earlier\n.*PASSED\n\{.*"valid": true\n\}\n', log.read_text(), re.DOTALL)
