"""Signals, broken outputs and clashing paths cost neither finished work nor other files."""

import os
import signal
import subprocess
import time

import pytest
from harness import ROOT, build, environment, execute, read_result, run
from tool_harness import tool

STOPS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU"]


def start(command, last_line, ignored=None):
    """Returns once the job has printed a line that starts so."""

    def set_signals():
        for name in STOPS:
            signal.signal(
                signal.Signals[name], signal.SIG_IGN if name == ignored else signal.SIG_DFL
            )

    env = environment({"OMPI_MCA_odls_base_sigkill_timeout": None})
    words = [str(word) for word in command]
    job = subprocess.Popen(
        words, env=env, stdout=subprocess.PIPE, text=True, preexec_fn=set_signals
    )
    next(line for line in job.stdout if line.startswith(last_line))
    return job


def work_a_while(job, seconds=0.1):
    """Counts the job's CPU time, which a busy machine does not shorten."""

    def used():
        with open(f"/proc/{job.pid}/stat") as file:
            return sum(map(int, file.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    enough = used() + seconds
    while used() < enough and job.poll() is None:
        time.sleep(0.02)


def stop(job, name):
    job.send_signal(signal.Signals[name])
    return job.communicate(timeout=60)[0]


@pytest.mark.parametrize(("name", "ranks"), [*((name, 1) for name in STOPS), ("SIGTERM", 2)])
def test_a_signal_leaves_the_finished_samples(name, ranks, tmp_path):
    launcher = [ROOT / "run/launch", ranks] if ranks > 1 else []
    job = start([*launcher, build(), "-n", 8, "-min_time", 200, "-json", tmp_path / "r"], "Set-up:")
    time.sleep(1.5) if launcher else work_a_while(job)
    assert "FOM" not in stop(job, name)
    result = read_result(tmp_path / "r")
    assert job.returncode != 0
    assert (result["complete"], result["valid"], result["fom"]["value"]) == (False, False, None)
    assert result["seconds"]["samples"]
    assert name in result["failure"]


def test_ranks_save_when_their_launcher_ends_without_telling_them(tmp_path):
    """As Open MPI's does after a second Ctrl-C."""
    command = [ROOT / "run/launch", 2, build(), "-n", 8, "-min_time", 200, "-json", tmp_path / "r"]
    job = start(command, "Set-up:")
    stop(job, "SIGKILL")
    deadline = time.monotonic() + 20
    while not (tmp_path / "r").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert "launcher" in read_result(tmp_path / "r")["failure"]


@pytest.fixture
def finished(tmp_path):
    """The path of a good result, and its content."""
    path = tmp_path / "r.json"
    run("-n 8 -roofline false -json", path, result=False)
    return path, path.read_bytes()


def files_beside(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir() if file.is_file()}


def await_change(path, content):
    deadline = time.monotonic() + 60
    while not path.exists() or path.read_bytes() == content:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("options", "last_line", "name"),
    [
        ("-n 8 -min_time 200", "Set-up:", "SIGTERM"),
        ("-n 8 -min_time 200 -per_node", "Set-up:", "SIGKILL"),
        ("-probe gups -probe_table 1 -probe_time 0.001 -repeat 100000", "Samples:", "SIGINT"),
    ],
)
def test_an_unfinished_run_neither_loses_a_result_nor_passes_for_it(
    options, last_line, name, finished
):
    path, content = finished
    job = start([build(), *options.split(), "-json", path], last_line)
    if name == "SIGKILL":
        await_change(path, content)
    stop(job, name)

    assert files_beside(path)["r.json.earlier"] == content
    assert "incomplete" in tool("check", path.parent, status=1)
    tool("check", path.with_name("r.json.earlier"))


@pytest.mark.parametrize("stage", ["set-up", "probe"])
def test_a_run_that_dies_before_it_writes_leaves_no_result_in_its_name(stage, finished):
    path, content = finished
    if stage == "probe":
        options = "-probe gups -probe_table 1 -probe_time 0.001 -repeat 100000"
        stop(start([build(), *options.split(), "-json", path], "Samples:"), "SIGKILL")
    else:
        env = {"LD_PRELOAD": build(target="shims/signal_in_metis.so"), "METIS_TRAP": 1}
        problem = ["-f", ROOT / "validate/tests/samples/diagonal.mtx", "-partition metis"]
        run(*problem, "-json", path, ranks=2, env=env, result=False, status=128 + signal.SIGTERM)

    assert files_beside(path) == {"r.json.earlier": content}


def test_failed_and_dry_runs_keep_all_that_came_before(finished):
    path, content = finished
    failed = run("-n 8 -ksp_max_it 1 -json", path, result=False, status=1)
    assert f"is kept as {path}.earlier\n" in failed.err
    of_failed = path.read_bytes()

    for _ in range(2):
        run("-n 8 -dry_run -json", path, result=False)
    files = files_beside(path)
    assert b"dry_run" in files.pop("r.json")
    assert files == {"r.json.earlier": content, "r.json.earlier-2": of_failed}


def test_a_refused_run_leaves_a_result_alone(finished):
    path, content = finished
    run("-f missing.mtx -json", path, result=False, status=2)
    assert files_beside(path) == {"r.json": content}


def test_a_run_with_a_figure_replaces_a_result_and_leaves_nothing_else(finished):
    """A copy marks its file as incomplete before its first sample."""
    path, _ = finished
    path.chmod(0o600)
    done = run("-n 8 -per_node -roofline false -json", path, result=False)
    assert list(path.parent.iterdir()) == [path] and not done.err
    assert read_result(path)["config"]["per_node"] and path.stat().st_mode & 0o777 == 0o600


def test_nohup_is_respected():
    job = start([build(), "-n", 8, "-min_time", 0.3], "Set-up:", ignored="SIGHUP")
    assert "PASSED" in stop(job, "SIGHUP")


def test_a_signal_leaves_the_rows_of_a_probe_that_is_under_way(tmp_path):
    options = "-probe gups -probe_table 1 -probe_time 0.001 -repeat 100000"
    job = start([build(), *options.split(), "-json", tmp_path / "r"], "Samples:")
    work_a_while(job, 0.2)
    assert "# Probe gups" in stop(job, "SIGUSR1")
    result = read_result(tmp_path / "r")
    (row,) = result["probes"]["gups"]
    assert 0 < len(row["samples"]) < 100000 and not result["complete"]


def test_a_bad_matrix_is_refused_before_any_probe_runs(tmp_path):
    (tmp_path / "a").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n")
    done = run("-probe latency,bw,halo -f", tmp_path / "a", ranks=2, status=2)
    assert "unsymmetric" in done.err and "# Probe" not in done.out


@pytest.mark.parametrize(("output", "status"), [("| head -1", 0), (">/dev/full", 3), (">&-", 3)])
def test_the_result_outlives_standard_output(output, status, tmp_path):
    command = f"set -o pipefail; {build()} -n 8 -min_time 0.1 -json r {output}"
    assert execute(["bash", "-c", command], cwd=tmp_path).returncode == status
    assert read_result(tmp_path / "r")["valid"]


def test_a_signal_ends_the_wait_for_a_pipe_that_nobody_reads(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    job = start([build(), "-n", 4, "-json", tmp_path / "pipe"], "Validation:")
    stop(job, "SIGTERM")
    assert job.returncode > 0


@pytest.mark.parametrize(
    "options",
    [
        "-options_file inner.opts -json inner.opts",
        "-options_file outer.opts -json ./inner.opts",
        "-options_file inner.opts -options_file other.opts -log_view :link",
        "-f other.opts -n 4 -json hard",
        "-n 4 -json x -log_view :./x",
        "-n 4 -json dangling -log_view :x",
    ],
)
def test_no_output_is_an_input_or_another_output(options, tmp_path):
    files = {
        "inner.opts": "-n 4\n",
        "outer.opts": "-options_file inner.opts\n",
        "other.opts": "#\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("inner.opts")
    (tmp_path / "dangling").symlink_to("x")
    os.link(tmp_path / "other.opts", tmp_path / "hard")
    done = run(options, status=2, result=False, cwd=tmp_path)
    assert "is also" in done.err and not done.out and not (tmp_path / "x").exists()
    assert {name: (tmp_path / name).read_text() for name in files} == files
