"""run/study, on the real program and on a stand-in launcher."""

import fcntl
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import build, environment, on_one_core
from pages import report
from tool_harness import (
    SAMPLES,
    as_result,
    at_speed,
    command_of,
    edited,
    sample,
    save,
    tool,
    tool_process,
)

from halokit import BadInput  # isort: skip
from halokit.base import console  # isort: skip
from halokit.decide import sizes  # isort: skip
from halokit.results import options  # isort: skip
from halokit.stats.noise import Standard  # isort: skip
from halokit.study import definition  # isort: skip
from halokit.study.summary import summarize  # isort: skip

# Logs the call, does as BEFORE says, and copies the sample result with a set-up time of its own.
LAUNCHER = f"""echo "$3" >>calls; eval "$BEFORE"
sed 's/"set_up": /&'$$/ {shlex.quote(str(SAMPLES / "solve.json"))} >"${{@: -1}}"
"""
USUAL = Standard()
SUITES = ("osu", "imb", "presta")
STAND_INS = ["s.ini", "--launcher", "bash launcher {ranks}", "--program", "./program"]


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("launcher").write_text(LAUNCHER)
    Path("program").touch(0o755)


def define(text):
    Path("s.ini").write_text("[study]\nranks = 2\nrepeats = 3\n" + text)


def staged(text, *arguments, status=0):
    define(text)
    Path("calls").write_text("")
    printed = tool("study", *STAND_INS, *arguments, status=status)
    return printed, Path("calls").read_text().replace("\n", "")


def test_it_interleaves_survives_a_failure_and_resumes(stage):
    cases = "[case a]\noptions = a\n[case b]\noptions = b\n"
    cases += "environment = BEFORE='[ -e mended ] || exit 7'\n[case c]\noptions = c\n"
    printed, calls = staged(cases, status=1)
    assert calls == "abc" + "bca" + "ca"
    assert "FAILED (exit status 7)" in printed and "c@2 against a@2, FOM: unchanged" in printed
    Path("mended").touch()
    Path("results/s/c@2/run-002.json").unlink()
    printed, calls = staged(cases)
    assert calls == "b" + "bc" + "b"
    assert printed.endswith("Study:         PASSED\n")
    assert staged(cases, "--repeats", "4", "--cases", "a")[1] == "a"
    printed, calls = staged(cases, "--", "-n", "9", status=2)
    assert "another command" in printed and not calls


def test_a_hung_run_and_a_wrong_rank_count_are_failures(stage):
    hung = "[case a]\nenvironment = BEFORE='sleep 100'\n"
    assert "still running after 0.02 s" in staged(hung, "--timeout", "0.02", status=1)[0]
    assert "it ran on 2 ranks, not 3" in staged("[case a]\nranks = 3\n", status=1)[0]
    assert not list(Path().glob("results/**/*.json"))


def test_a_result_that_cannot_be_counted_is_kept(stage):
    staged("[case a]\n")
    result = Path("results/s/a@2/run-002.json")
    another_job = edited(at_speed(sample("solve"), 2), {"config.overlap": "off"})
    rejected = edited(sample("solve"), {"product_error": 1})
    contents = ["{", *(save(result, data).read_text() for data in (another_job, rejected))]
    for content in contents:
        result.write_text(content)
        result.with_suffix(".out").write_text("its output")
        assert "kept as" in staged("[case a]\n")[0]
    assert [path.read_text() for path in sorted(result.parent.glob("*.kept-?"))] == contents
    assert result.with_suffix(".kept-1.out").read_text() == "its output"
    result.rename(result.with_suffix(".unchecked"))
    staged("[case a]\n")
    assert result.with_suffix(".kept-4").exists()
    assert "3 passed" in tool("check", "results")
    result.write_text(result.with_name("run-001.json").read_text())
    assert "count as 2 runs" in staged("[case a]\n")[0]


@pytest.mark.parametrize("changed", ["program", "in/top.opts", "in/nested.opts", "in/a.mtx"])
def test_it_will_not_resume_after_a_file_changed(stage, changed):
    Path("in").mkdir()
    Path("in/top.opts").write_text("-an_option_of_a_later_release\n-options_file nested.opts\n")
    Path("in/nested.opts").write_text("-f a.mtx\n")
    Path("in/a.mtx").write_text("1\n")
    case = "[case a]\noptions = -options_file in/top.opts\n"
    staged(case, "--repeats", "1")
    before = Path(changed).read_text()
    Path(changed).write_text(before + "-n 9\n")
    printed, calls = staged(case, status=2)
    assert f"{changed} changed" in printed and not calls
    Path(changed).write_text(before)
    staged(case, "--repeats", "2")


def test_it_stops_if_the_program_changes_under_it(stage):
    printed, _ = staged("[case a]\nenvironment = BEFORE='echo >>program'\n", status=2)
    assert "program changed" in printed and not list(Path().glob("results/**/*.json"))


def test_a_folder_without_sums_is_not_resumed(stage):
    staged("[case a]\n", "--repeats", "1")
    Path("results/s/a@2/files.sha256").unlink()

    printed, calls = staged("[case a]\n", "--repeats", "2", status=2)
    assert "files.sha256 is missing" in printed and not calls
    assert Path("results/s/a@2/run-001.json").exists()


def is_locked():
    with open("results/s/study.log") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def start_with_a_job(ignored=None):
    """Returns once the job runs. It is the launcher's child, and outlives it to save its work."""
    os.mkfifo("started")
    Path("job").write_text(
        "trap 'sleep 0.02; touch saved; exit' TERM; sleep 100 & echo $PPID >started; wait"
    )
    define("[case a]\nenvironment = BEFORE='bash job'\n")

    def set_signals():
        for number in console.STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    command = [*command_of("study"), *STAND_INS]
    study = subprocess.Popen(command, env=environment(), preexec_fn=set_signals)
    return study, int(Path("started").read_text())


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "XCPU"])
def test_a_signal_stops_the_job_and_waits_for_it(stage, name):
    study, _ = start_with_a_job()
    number = signal.Signals["SIG" + name]
    study.send_signal(number)
    assert study.wait(60) == 128 + number
    assert Path("saved").exists() and not is_locked()


def test_nohup_is_respected_and_a_killed_studys_job_keeps_the_lock(stage):
    study, launcher = start_with_a_job(ignored=signal.SIGHUP)
    try:
        ignored = Path(f"/proc/{study.pid}/status").read_text().split("SigIgn:")[1].split()[0]
        assert int(ignored, 16) >> (signal.SIGHUP - 1) & 1
        study.kill()
        study.wait()
        assert "is running in" in tool("study", *STAND_INS, status=2)
    finally:
        os.killpg(launcher, signal.SIGKILL)


def test_a_name_that_the_locale_cannot_spell_is_refused_before_any_run(stage):
    define("[case a]\n[case gr\u00f6\u00dfe]\n")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "LC_ALL=C.UTF-8" in tool_process("study", *STAND_INS, status=2, env=ascii_only)
    assert not Path("results").exists()


@on_one_core
def test_a_real_scaling_study(tmp_path):
    flags = ["--program", build(), "-o", tmp_path, "--ranks", "1,2", "--repeats", "1"]
    printed = tool("study", "weak", *flags, "--", "-n_per_rank", "12", "-fixed_its", "5")
    assert "Efficiency" in printed and "pipecg@2 against cg@2: not compared (too few" in printed
    assert "4 passed" in tool("check", tmp_path)


def test_a_real_sweep_of_sizes_resumes_and_is_reported(tmp_path):
    flags = ["--program", build(), "-o", tmp_path, "--cases", "tuned", "--repeats", "1"]
    flags += ["--", "-n", "16", "-min_time", "0"]
    printed = tool("study", "sizes", *flags)
    rows = re.findall(r"^  ([\d,]+) .*%$", printed, re.MULTILINE)
    assert rows == ["512", "1,000", "2,197", "4,096"]
    again = tool("study", "sizes", *flags)
    assert "Round" not in again and printed.endswith(again.partition("\n")[2])
    html, _ = report(tmp_path, tmp_path, charts=True)
    assert re.findall("^Sizes: +(.*)", printed, re.MULTILINE)[0] in html.text


def test_a_curve_holds_a_share_only_from_where_it_stays_above_it():
    rates = dict(enumerate([10, 60, 40, 55, 150, 79, 80, 104, 100, 98], 1))
    curve = sizes.Curve("", "", "GFLOP/s", rates, [])
    assert (curve.large_rate(), curve.holds_from(0.5), curve.holds_from(0.8)) == (100, 4, 7)
    assert "levelled" not in curve.conclusion()
    assert "not levelled off" in curve._replace(rates={**rates, 11: 200}).conclusion()


@pytest.mark.parametrize("name", definition.names())
def test_every_option_of_the_shipped_studies_is_valid(name):
    for case in definition.load(name).cases:
        stated = {}
        for mention in options.mentions(case.options):
            options.store(stated, mention)
        assert options.contradictions(options.in_force(stated)) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[study]\n", "no .case NAME"),
        ("[case ../x]\n", "one-word name"),
        ("[case a]\nrank = 2\n", "no setting 'rank'"),
        ("[case a]\nranks = 0\n", "not a list of counts"),
        ("[case a]\nagainst = b\n", "not another case"),
        ("[case a]\noptions = -f 'x\n", "quotation"),
        ("[case a]\nenvironment = X\n", "NAME=VALUE"),
        ("[case a]\noptions = -n 4\n ranks = 2\n", "indented"),
        ("[case a]\n[case a]\n", "already exists"),
        ("[case a]\nranks = 1,024\n", "one count or two"),
        ('[case a]\nenvironment = "A=1 B=2"\n', "one variable or several"),
        ("[case a]\noptions = -f a\0b\n", "line 2 holds a NUL"),
        ("[study]\nabout = caf\xe9\n[case a]\n", "line 2 is not UTF-8"),
        ("[case a]\n".encode("utf-16").decode("latin-1"), "line 1 is not UTF-8"),
    ],
)
def test_a_bad_definition_is_refused(tmp_path, text, cause):
    (tmp_path / "s.ini").write_text(text, "latin-1")
    with pytest.raises(BadInput, match=cause):
        definition.load(str(tmp_path / "s.ini"))


@pytest.mark.parametrize(
    ("line", "field", "meant"),
    [
        ("about = Build #12; Bob's", "about", "Build #12; Bob's"),
        ('about = "Build # 12" ; why', "about", "Build # 12"),
        ("about = Build #12 # checked", "about", "Build #12"),
        ('options = -f "run #2/a.mtx" # Bob\'s', "options", ["-f", "run #2/a.mtx"]),
        ("options = -f run#2/a.mtx ; why", "options", ["-f", "run#2/a.mtx"]),
        (
            "options = -f 'a ;b' # one\n  -n 4 \\\n  -matmult",
            "options",
            ["-f", "a ;b", "-n", "4", "-matmult"],
        ),
        ('options = "-n 4 -matmult"', "options", ["-n", "4", "-matmult"]),
        ('ranks = "2"', "ranks", 2),
        ("ranks = '4, 8' # both", "ranks", 8),
        ('repeats = "7"', "repeats", 7),
        ('program = "my #1/halocg"', "program", "my #1/halocg"),
        ('environment = A="x #y" "B=2"', "environment", {"A": "x #y", "B": "2"}),
        ('[case "b"] # see [1]\n[case c]\nagainst = "b"\n', "against", ["b"]),
    ],
)
def test_comments_and_quotes_are_read_as_meant(tmp_path, line, field, meant):
    (tmp_path / "s.ini").write_text(f"[case a]\n[study] ; shared\n{line}\n")
    study = definition.load(str(tmp_path / "s.ini"))
    assert {**study._asdict(), **study.cases[-1]._asdict()}[field] == meant


def test_a_definition_saved_on_windows(tmp_path):
    text = "\ufeff[Study]\r\nRanks = 1, 2 # both\r\n\r\n"
    text += "[Case a]\r\noptions = -f '{here}/a b; $(c)'\r\n"
    (tmp_path / "s.ini").write_bytes(text.encode())
    cases = definition.load(str(tmp_path / "s.ini")).cases
    assert [(c.ranks, c.options) for c in cases] == [
        (p, ["-f", f"{tmp_path}/a b; $(c)"]) for p in (1, 2)
    ]


def test_a_named_event_is_judged_beside_the_fom(stage):
    printed, _ = staged("events = VecScatterEnd Nothing\n[case a]\n[case b]\n")
    assert "b@2 against a@2, VecScatterEnd: " in printed
    assert "b@2 against a@2, Nothing: not compared" in printed


@on_one_core
def test_studies_d_and_e_answer_their_questions(tmp_path):
    flags = ["--program", build(), "--repeats", "1", "--", "-probe_its", "2", "-repeat", "1"]
    printed = tool("study", "d", "-o", tmp_path / "d", *flags)
    assert all(re.search(rf"^(Finding:)? +{suite}@2: ", printed, re.M) for suite in SUITES)
    printed = tool("study", "e", "-o", tmp_path / "e", *flags, "-probe_table", "1")
    assert "plain@2: streaming 8-byte" in printed and "plain@2: updates in buckets" in printed
    assert "coalescing@2 against plain@2" in printed


def summary_of(capsys, standard=USUAL, **results):
    """Of the cases a and b, each with these results."""
    case = definition.Case("a", "a", 2, None, [], {}, [], [])
    cases = [case, case._replace(name="b", variant="b", against=["a"])]
    summarize(cases, {name: list(map(as_result, runs)) for name, runs in results.items()}, standard)
    return capsys.readouterr().out


def at_speeds(*speeds, changes=None):
    return [edited(at_speed(sample("solve"), speed), changes or {}) for speed in speeds]


def test_the_verdict_is_the_ratio_of_the_tables_figures(capsys):
    """By their medians b is the faster, and by their means the slower."""
    printed = summary_of(capsys, a=at_speeds(0.99, 1, 1.01), b=at_speeds(0.5, 1.05, 1.06))
    a, b = map(float, re.findall(r"^[ab] +2 +3 +(\S+) ", printed, re.M))
    change = float(re.search(r"FOM: [a-z ]+, (\S+)%", printed).group(1))
    assert change == pytest.approx(100 * (b / a - 1), abs=0.1) and change < -15


def test_two_runs_are_too_few_unless_the_noise_is_known(capsys):
    runs = {"a": at_speeds(1, 1.1), "b": at_speeds(2, 2.2)}
    printed = summary_of(capsys, **runs)
    assert "too few runs" in printed and "% to " not in printed and "Noise" not in printed
    assert "FOM: faster, +100.0%" in summary_of(capsys, Standard(noise=0.05), **runs)


def test_a_study_of_transports_says_that_it_ran_on_cpus(capsys):
    aware = {"config.transport": "gpu_mpi", "config.use_gpu_aware_mpi": True}
    printed = summary_of(capsys, a=at_speeds(1), b=at_speeds(1, changes=aware))
    assert re.search(r"^Ran: +stencil 27 on 16x16x16, .* on CPUs .* -backend cpu$", printed, re.M)
    assert "tried without a GPU" in printed
