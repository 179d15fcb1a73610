"""A study that varies, from its first run to best.opts: on scripted launches, and on real ones."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from emulation import emulated
from harness import FEW_PLUGINS, ROOT, build, execute, read_result, run, stand_ins
from tool_harness import at_speed, edited, sample, save, tool

from halokit.study import jobs, survey, tuning  # isort: skip

SPEEDS = {"off": 1, "mult_first": 0.9, "scatter_first": 0.5}
SOLVE = sample("solve")


class Launches:
    """Stands in for every launch. `mishap` may return a status or a changed result, or raise."""

    def __init__(self):
        self.made = []
        self.speeds = dict(SPEEDS)
        self.mishap = lambda *_: None

    def __call__(self, command, output, environment, timeout, lock):
        overlap = command[command.index("-overlap") + 1]
        is_fresh = ".fresh@" in command[-1]
        self.made.append(overlap)
        self.timeout = timeout

        jitter = 1 + 0.002 * (len(self.made) * 7 % 5)
        result = at_speed(SOLVE, self.speeds[overlap] * jitter * (0.8 if is_fresh else 1))
        result = self.mishap(overlap, is_fresh, result) or result
        if isinstance(result, int):
            output.write(b"halocg: no\n")
            return result
        Path(command[-1]).write_text(json.dumps(result))
        return 0


@pytest.fixture
def launches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("program").touch(0o755)
    Path("s.ini").write_text(f"[study]\nranks = 2\nvary = -overlap {' '.join(SPEEDS)}\n")
    monkeypatch.setattr(jobs, "run_to_end", Launches())
    return jobs.run_to_end


def study(*arguments, status=0):
    return tool("study", "s.ini", "--program", "./program", *arguments, status=status)


def line(label, printed):
    return re.search(rf"^{label}: +(.*)", printed, re.M).group(1)


def chosen():
    return Path("results/s/best.opts").read_text().splitlines()[-1]


def test_the_winner_is_written_with_the_fom_of_fresh_runs(launches):
    printed = study()
    assert chosen() == "-overlap off" and "Tied:" not in printed
    assert launches.made.count("scatter_first") == 2

    quoted = float(line("FOM", printed).split()[0])
    assert quoted == pytest.approx(0.8 * SOLVE["fom"]["value"], rel=0.01)
    assert f"# Launch: {line('Launch', printed)}\n" in Path("results/s/best.opts").read_text()

    launches.made.clear()
    assert study().endswith(printed.partition("\n\n")[2]) and not launches.made


def test_leaders_that_are_alike_are_called_tied(launches):
    launches.speeds["mult_first"] = 1
    printed = study()
    leaders = line("Best", printed) + line("Tied", printed)
    assert "off@2" in leaders and "mult_first@2" in leaders and "scatter_first" not in leaders


def test_check_and_report_pass_the_short_runs_of_a_search_but_as_no_bid(tmp_path):
    folder = tmp_path / "tune"
    save(folder / "off@1/run-001.json", run("-n 6 -fixed_its 2 -repeat 1").result)
    tool("check", folder, status=1)

    (folder / "study.log").touch()
    assert "too short for a bid: 1 sample, not 3" in tool("check", folder)
    tool("report", folder, "--csv-only", "--csv", tmp_path / "runs.csv")
    assert ",PASSED," in (tmp_path / "runs.csv").read_text()

    for demand in (["--input", "none"], ["--min-samples", 3], ["--min-fom", 1]):
        assert "the run is too short" in tool("check", folder, *demand, status=1)
    assert "the run is too short" in tool("score", folder, status=1)


def test_a_vast_interval_is_not_shown(launches):
    printed = study("--repeats", "1", "--noise", "50")
    assert "too few runs to say" in line("At stake", printed) and "% to " not in printed


def hang(_):
    raise subprocess.TimeoutExpired("halocg", 1)


MISHAPS = {
    "crash": lambda _: 139,
    "hang": hang,
    "invalid": lambda result: edited(result, {"valid": False}),
    "wrong": lambda result: edited(result, {"product_error": 1}),
}


FIRST_FRESH_RUN = 3


@pytest.mark.parametrize(
    ("kind", "when"),
    [("crash", 1), ("hang", 2), ("invalid", 2), ("wrong", 1), ("crash", FIRST_FRESH_RUN)],
)
def test_a_case_that_fails_once_never_wins(launches, kind, when):
    def mishap(overlap, is_fresh, result):
        if overlap == "off" and launches.made.count("off") == when:
            assert is_fresh == (when == FIRST_FRESH_RUN)
            return MISHAPS[kind](result)
        return None

    launches.mishap = mishap
    for _ in ("at first", "when resumed"):
        assert line("Failed", study("--noise", "1", status=1)).startswith("off@2: ")
        assert chosen() == "-overlap mult_first" and launches.made.count("off") == when

    Path("results/s/off@2/failure.txt").unlink()
    study("--noise", "1")
    assert chosen() == "-overlap off"


def test_a_hang_is_cut_short_without_a_timeout(launches):
    timeouts = []
    launches.mishap = lambda *_: timeouts.append(launches.timeout)
    study()
    assert timeouts[:2] == [tuning.BLIND_PATIENCE_SECONDS, tuning.LEAST_PATIENCE_SECONDS]


def test_a_refusal_is_no_failure_and_is_forgotten_with_the_program(launches):
    launches.mishap = lambda overlap, *_: 2 if overlap == "off" else None
    assert line("Refused", study()) == "off@2: exit status 2; halocg: no"

    Path("program").write_text("rebuilt")
    launches.mishap = lambda *_: None
    Path("s.ini").write_text("[study]\nranks = 2\nvary = -overlap off\n")
    study()
    assert chosen() == "-overlap off"


def test_a_broken_launcher_is_held_against_no_case(launches):
    launches.mishap = lambda *_: 1
    assert "every case failed" in study(status=1) and not Path("results/s/best.opts").exists()
    launches.mishap = lambda *_: None
    study()
    assert chosen() == "-overlap off"


def test_it_resumes_from_an_interruption_at_every_run(launches):
    def interrupt_every_other(*_):
        if len(launches.made) % 2 == 0:
            raise KeyboardInterrupt

    launches.mishap = interrupt_every_other
    for _ in range(40):
        try:
            printed = study()
            break
        except KeyboardInterrupt:
            assert not Path("results/s/best.opts").exists()

    kept = list(Path("results/s").glob("*/run-*.json"))
    assert len(kept) == (len(launches.made) + 1) // 2 == int(line("Search", printed).split()[0]) + 5
    assert chosen() == "-overlap off"


def test_cases_that_solved_different_problems_are_not_compared(launches):
    other = {"config.ksp_atol": 1e-40}
    launches.mishap = lambda overlap, _, result: overlap == "off" and edited(result, other)
    assert "must solve the same problem" in study(status=2)


def test_a_case_that_breaks_the_rules_of_its_input_does_not_win(launches):
    Path("own.opts").write_text("-n 16\n-ksp_max_it 10000\n")
    broken = {"config.ksp_max_it": 500}
    launches.mishap = lambda overlap, _, result: overlap == "off" and edited(result, broken)
    printed = study("--", "-options_file", "own.opts", status=1)
    assert "input own has ksp_max_it" in line("Failed", printed)
    assert chosen() == "-overlap mult_first"


def test_tune_through_a_job_script_gives_options_that_keep_the_rules(tmp_path):
    """Slurm's stand-in has one node of two cores. Fixing the options leaves the two splits."""
    srun = f'echo "$@" >>launches; exec {ROOT}/run/launch "$4" "${{@:9}}"'
    env = stand_ins(tmp_path, sinfo="echo 2 1 2", srun=srun)
    env |= {"SLURM_JOB_NUM_NODES": 1, "SLURM_CPUS_ON_NODE": 2, "SLURMD_NODENAME": "n"}
    env |= {"HALOCG_ROOT": ROOT, "HALOCG": build(), "OMP_PROC_BIND": "false", **FEW_PLUGINS}
    (tmp_path / "own.opts").write_text("-n 6\n-fixed_its 2\n")

    script = ROOT / "run/sites/slurm.sbatch"
    fixed = ["-options_file", "own.opts", "-backend", "cpu", "-partition", "box", "-overlap", "off"]
    done = execute(
        ["bash", script, "study", "tune", "--repeats", "1", "--", *fixed], env, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert line("Run rules", done.stdout) == "kept, for input own"
    launched = (tmp_path / "launches").read_text()
    assert re.search("-n 1 --ntasks-per-node=1 -c 2 .* -threads 2 ", launched)
    assert re.search("-n 2 --ntasks-per-node=2 -c 1 .* -threads 1 ", launched)

    launch = line("Launch", done.stdout).replace("JOB_SCRIPT", f"bash {shlex.quote(str(script))}")
    again = execute(["bash", "-c", launch], {**env, "HALOCG_RESULTS": tmp_path / "again"}, cwd="/")
    assert again.returncode == 0, again.stdout + again.stderr
    (result,) = (tmp_path / "again").glob("*.json")
    tool("check", "--input", tmp_path / "own.opts", result)
    bid = tool(
        "score", result, "--input", tmp_path / "own.opts", "--require", "own/tuned", status=1
    )
    assert line("Broken", bid) == "again, own, tuned: it has 1 job to count, not 5"

    config = read_result(result)["config"]
    assert line("Best", done.stdout).startswith(f"threads={config['threads']}@{config['ranks']}:")


def test_the_survey_finds_gpus_and_their_transports(tmp_path, monkeypatch):
    monkeypatch.setenv("EMULATED_DEVICES", "2")
    monkeypatch.setenv("EMULATED_GPU_MPI", "0")
    monkeypatch.setattr(survey, "TRANSPORTS", ("staged", "gpu_mpi"))
    flags = ["--program", emulated(), "-o", tmp_path, "--ranks", "2", "--dry-run"]
    printed = tool("study", "tune", *flags)
    assert line("Left out", printed).startswith("-transport gpu_mpi (exit status 3; halocg: ")
    assert "1 node with 2 GPUs" in printed
    assert printed.count("-backend cuda") == printed.count("-transport staged -") == 24


def test_tune_cannot_guess_what_another_launcher_reaches():
    assert "needs --ranks" in tool("study", "tune", "--launcher", "env {ranks}", status=2)


def test_a_survey_that_fails_shows_the_launchers_words(tmp_path):
    launcher = "sh -c 'echo no such queue; exit 9' {ranks}"
    flags = ["--launcher", launcher, "--ranks", "2", "--program", "true", "-o", tmp_path]
    assert "exit status 9 / no such queue" in tool("study", "tune", *flags, status=2)
