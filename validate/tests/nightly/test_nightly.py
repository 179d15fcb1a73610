"""run/nightly, with stand-ins for halocg and for the scheduler. The verdicts are history's own."""

import errno
import fcntl
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import ROOT, build, read_result, stand_ins
from tool_harness import SAMPLES, at_speed, edited, sample, save, tool

from halokit.base import console, outputs  # isort: skip
from halokit.cli import history  # isort: skip
from halokit.nightly import launches, night, plan  # isort: skip

# Each stand-in runs the file of its name in the site's folder, so that a test can change it.
STAND_INS = ("halocg", "sbatch", "squeue", "scancel", "flux")
# Hands in the job's next result, dated now. They differ a little, or they would count as one.
# It starts no command, since those would take most of these tests' time.
HAND_IN = r"""
[[ $* =~ -label\ ([^ ]+) ]] && job=${BASH_REMATCH[1]} launches=0
for calls in *.calls; do
    while read -r call; do [[ $call == *"-label $job"* ]] && ((++launches)); done <"$calls"
done
read -r result <"$job-$launches.result"
TZ=UTC printf -v now '%(%FT%TZ)T'
path=${!#}
echo "${result/NOW/$now}" >"${HALOCG_RESULTS:-${path%/*}}/result.json"
"""
MOST_LAUNCHES = 4
BY_LAUNCHER = "[nightly]\nlauncher = env\nprogram = halocg\n"
BY_SLURM = "[nightly]\nsubmit = sbatch -N 2\ninput = tiny\nprogram = halocg\n"


@functools.cache
def results_of(job, kind, changes):
    data = edited(sample(kind), {"date": "NOW", "config.label": job, **json.loads(changes)})
    return [json.dumps(at_speed(data, 1 + (1 + n) / 1000)) for n in range(MOST_LAUNCHES)]


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "nightly.ini"
        self.does(halocg=HAND_IN, sbatch=HAND_IN, squeue="echo job 12 COMPLETED None", scancel="")
        self.has_result("a")
        self.has_result("b")

    def does(self, **scripts):
        for name, body in scripts.items():
            (self.folder / f"{name}.does").write_text(body)

    def has_result(self, job, kind="solve", changes=None):
        for number, text in enumerate(results_of(job, kind, json.dumps(changes or {})), 1):
            (self.folder / f"{job}-{number}.result").write_text(text)

    def night(self, text=None, *arguments, status):
        if text:
            self.file.write_text(text)
        return tool("nightly", self.file, *arguments, status=status)

    def calls(self, name):
        path = self.folder / f"{name}.calls"
        return path.read_text().splitlines() if path.exists() else []

    def nights(self, job):
        return [read_result(path) for path in sorted(self.folder.glob(f"results/{job}/*/*/*.json"))]

    def statuses(self):
        jobs = read_result(self.folder / "verdict.json")["jobs"]
        return sorted((job["system"], job["status"]) for job in jobs)

    def under_way(self):
        return list(self.folder.glob("under-way/*"))

    def age_by(self, seconds):
        [path] = self.folder.glob("under-way/*/launch.json")
        save(path, edited(read_result(path), {"launch.started": lambda at: at - seconds}))


@pytest.fixture
def site(tmp_path, monkeypatch):
    def call_in_process(command, timeout):
        if command[1].endswith("report"):  # whose charts take seconds
            outputs.write_whole(Path(command[-1]), " ".join(command))
            return 0
        monkeypatch.setattr(sys, "argv", command[1:])
        return console.status_of(history.main)

    scripts = {name: f'echo "$*" >>{name}.calls; source ./{name}.does' for name in STAND_INS}
    monkeypatch.setenv("PATH", stand_ins(tmp_path, **scripts)["PATH"])
    monkeypatch.setattr(subprocess, "call", call_in_process)
    monkeypatch.setattr(night, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.chdir("/")
    return Site(tmp_path)


# The file


def test_the_manual_s_examples_give_these_commands(site):
    text = "".join(re.findall(r"```ini\n(.*?)```", (ROOT / "docs/nightly.md").read_text(), re.S))
    first, others = text.split("[job workstation]")
    slurm = ROOT / "run/sites/slurm.sbatch"
    shutil.copy(site.folder / "bin/halocg", site.folder / "bin/mpiexec")

    lines = site.night(first, "--dry-run", status=0).splitlines()
    assert lines[1] == (
        f"library (every day): sbatch -A ACCOUNT -N 2 {slurm} small "
        "-log_view -tier baseline -label library"
    )
    assert lines[3].startswith(f"screen (Sunday): sbatch -A ACCOUNT -N 64 --time=10 {slurm} screen")

    lines = site.night("[job workstation]\nprogram = halocg" + others, "--dry-run", status=0)
    assert f"{ROOT}/run/launch 8 {site.folder}/bin/halocg -log_view -label workstation" in lines
    assert f"flux batch -B BANK -N 2 {ROOT}/run/sites/el-capitan.flux small" in lines
    assert "mpiexec -f hosts -n 256 " in lines
    assert not (site.folder / "results").exists()


def test_a_file_as_people_save_it_means_the_same(site):
    site.file.write_text(
        "[nightly]\nwait = 90m\n[job a]\nlauncher = srun -N 2\ndays = sa su\noptions = -note 'é 2'"
    )
    clean = plan.load(site.file)
    typed = "\ufeff[Nightly]\r\nWait: 1.5 Hours # or so\r\n\r\n[ JOB 'a' ]\r\n"
    typed += 'launcher = "srun -N 2"\r\n'
    site.file.write_text(typed + 'DAYS=Saturday, SUN\r\noptions =\xa0-note "é 2"', newline="")
    assert plan.load(site.file) == clean
    assert (clean.wait, clean.jobs["a"].days) == (5400, {5, 6})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[nightly]", "there is no [job NAME] section"),
        ("[job a/../b]", "neither [nightly] nor [job NAME]"),
        ("[job a]\n[JOB a]", "appears twice"),
        ("[job a]\nwait = 1h", "has no setting 'wait'"),
        ("[job a]\ntimeout = 20", "in [job a], timeout is a time with its unit"),
        ("[job a]\ntimeout = 0s", "would let nothing run"),
        ("[job a]\ndays = s", "'s' is no day"),
        ("[job a]\ndays =", "names no day"),
        ("[job a]\noptions = --JSON=x", "may not hold --JSON=x"),
        ("[job a]\nsubmit = qsub\ninput = tiny", "give any other as a launcher"),
        ("[job a]\nsubmit = sbatch", "needs an input"),
        ("[job a]\nsubmit = flux batch\ninput = tiny", "needs a script"),
        ("[job a]\nsubmit = sbatch\ninput = tiny\nranks = 4", "give no launcher or ranks"),
        ("[job a]\nscript = slurm.sbatch", "a script needs submit"),
        ("[job a]\nlauncher = srun\nranks = 4", "needs {ranks}"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_nothing_runs(site, text, cause):
    assert cause in site.night(text, status=2)
    assert not (site.folder / "results").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("input = smal", "cannot read options file smal"),
        ("options = -teir baseline", "did you mean -tier?"),
        ("script = slurm.sh", "there is no script"),
        ("submit = /gone/sbatch", "there is no command /gone/sbatch"),
    ],
)
def test_a_dry_run_finds_what_would_fail_at_night(site, setting, cause):
    assert cause in site.night(BY_SLURM + "[job a]\n" + setting, "--dry-run", status=2)


def test_a_weekly_job_runs_on_its_day_or_when_named(site, monkeypatch):
    text = BY_LAUNCHER + "[job a]\n[job b]\ndays = sun"
    for day, runs in ((2, 0), (3, 1), (4, 1)):  # 3 January 2027 is a Sunday
        today = time.strptime(f"2027-01-0{day}", "%Y-%m-%d")
        monkeypatch.setattr(time, "localtime", lambda today=today: today)
        site.night(text, status=3)
        assert len(site.nights("b")) == runs

    site.night(text, "--jobs", "b", status=3)
    assert (len(site.nights("a")), len(site.nights("b"))) == (3, 2)
    assert "no job c, only a, b" in site.night(text, "--jobs", "c", status=2)


@pytest.mark.parametrize(
    ("settings", "days"),
    [("", 1), ("days = sun", 7), ("days = mon tue wed thu fri", 3), ("timeout = 1d", 3)],
)
def test_the_verdict_is_told_each_job_s_longest_pause(site, settings, days):
    site.file.write_text("[job a]\n[job b]\n" + settings)
    schedule = night.Night(plan.load(site.file)).schedule()
    assert schedule == ["--max-age=2", "--pause=a=1", f"--pause=b={days}"]


@pytest.mark.parametrize(
    ("days_of_a", "age", "statuses"),
    [
        ("", 1, ["too_few", "too_few"]),
        ("", 3, ["silent", "too_few"]),
        ("days = mon", 7, ["too_few", "too_few"]),
        ("days = mon", 9, ["silent", "silent"]),
    ],
)
def test_each_job_is_silent_by_its_own_schedule(site, days_of_a, age, statuses):
    """Both last ran on two days in a row."""
    for job in "ab":
        for days in (age, age + 1):
            date = time.strftime("%FT%TZ", time.gmtime(time.time() - 86400 * days))
            earlier = edited(at_speed(sample("solve"), 1 + days / 1000), {"config.label": job})
            save(site.folder / f"results/{job}/{days}.json", earlier | {"date": date})

    text = f"{BY_LAUNCHER}[job a]\n{days_of_a}\n[job b]\ndays = sun"
    site.night(text, "--no-launch", status=1 if "silent" in statuses else 3)
    assert [status for _, status in site.statuses()] == statuses


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("promethus = x.prom", "has no setting"),
        ("[job b", "a setting stands once"),
        ("history = --treshold 3", "in history, unrecognized arguments: --treshold"),
        ("history = --threshold x", "in history, argument --threshold"),
        ("prometheus = gone/x.prom", "there is no such folder"),
        ("prometheus = x.txt", "names that end in .prom"),
        ("page = kept", "page names a folder"),
        (None, "No such file"),
    ],
)
def test_a_mistake_in_the_file_reaches_the_verdict_where_it_last_went(site, mistake, cause):
    good = BY_LAUNCHER + "folder = kept\nprometheus = x.prom\n[job a]"
    site.night(good, status=3)

    site.file.unlink()
    text = mistake and f"{BY_LAUNCHER}{mistake}\n[job a]"
    assert cause in site.night(text, "--dry-run", status=2)
    assert read_result(site.folder / "kept/verdict.json")["status"] == 3

    for _ in range(2):
        site.night(status=2)
        [line] = read_result(site.folder / "kept/verdict.json")["trouble"]
        assert cause in line and cause in (site.folder / "kept/report.html").read_text()
        assert re.search(r"^halocg_history_status.* 2$", (site.folder / "x.prom").read_text(), re.M)
    assert len(site.calls("halocg")) == 1
    site.night(good, status=3)


def test_probes_get_no_event_table(site):
    text = BY_LAUNCHER + "[job a]\n[job b]\noptions = -probe all"
    lines = site.night(text, "--dry-run", status=0).splitlines()
    assert ["-log_view" in line for line in lines] == [True, False]


# Launchers


@pytest.mark.parametrize(
    ("does", "settings", "cause"),
    [
        ("echo 'halocg: no device'; echo bye; exit 3", "", "exited with 3; halocg: no device"),
        ("kill -KILL $$", "", "killed by signal 9"),
        ("exit 0", "", "exited with 0"),
        ("exec sleep 60", "timeout = 0.2s", "had not ended after 0.2 s"),
        ('echo "{" >"${!#}"', "", "exited with 0"),
        ("", "program = gone", "there is no program gone"),
        ("", "launcher = gone", "No such file or directory: 'gone'"),
        ("exit 2", "input = gone.opts\noptions = -no_such -n x", "exited with 2"),
    ],
)
def test_a_failed_launch_is_a_failed_night_of_its_job_alone(site, does, settings, cause):
    good = BY_LAUNCHER + "[job a]\n[job b]\n"
    site.night(good, status=3)

    site.does(halocg=does)
    assert cause in site.night(good + settings, "--jobs", "b", status=1)
    assert cause in site.nights("b")[-1]["failure"]
    assert site.statuses() == [("a", "too_few"), ("b", "failed")]

    site.does(halocg=HAND_IN)
    site.night(good, status=3)
    assert site.statuses() == [("a", "too_few"), ("b", "too_few")]
    assert (len(site.nights("b")), site.under_way()) == (3, [])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("probe", "input = gone.opts\noptions = -no_such -probe all"),
        ("per-node", "input = screen"),
        ("matmult", "options = -matmult -tier baseline"),
    ],
)
def test_a_failed_night_joins_a_job_of_any_kind(site, kind, settings):
    site.has_result("a", kind)
    site.night(BY_LAUNCHER + "[job a]\n" + settings, status=3)
    site.does(halocg="exit 1")
    site.night(status=1)
    assert site.statuses() == [("a", "failed")]


def test_a_mistyped_job_is_cleared_once_it_is_mended(site):
    """The mistake made it seem a solve."""
    site.does(halocg="exit 2")
    site.night(BY_LAUNCHER + "[job a]\noptions = -prob all", status=1)

    site.does(halocg=HAND_IN)
    site.has_result("a", "probe")
    site.night(BY_LAUNCHER + "[job a]\noptions = -probe all", status=3)
    assert site.statuses() == [("a", "too_few")]


def test_a_killed_run_is_not_taken_for_one_that_is_still_going(site):
    site.has_result("a", "incomplete", {"incomplete": {"cause": "running"}})
    site.does(halocg=HAND_IN + "exit 137")
    printed = site.night(BY_LAUNCHER + "[job a]", status=1)

    [kept] = site.nights("a")
    assert kept["incomplete"] == {"cause": "launch", "detail": "the launcher exited with 137"}
    assert kept["seconds"] == read_result(site.folder / "a-1.result")["seconds"]
    assert "samples: the launcher exited with 137" in printed


# Batch jobs


def test_a_batch_job_is_waited_for_and_gets_nothing_of_scrontab_s_job(site, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_MPI_TYPE", "SQUEUE_PARTITION"):
        monkeypatch.setenv(name, "1")
    answers = "'job 12 PENDING Priority' down 'job 12 RUNNING None' 'job 12 COMPLETED None'"
    site.does(
        sbatch='env >environment; echo "Submitted batch job 12 on cluster far"' + HAND_IN,
        squeue=f"""answers=('' {answers}); answer=${{answers[$(wc -l <squeue.calls)]}}
            echo "$answer"; [[ $answer != down && $SLURM_CLUSTERS == far ]]""",
    )
    site.night(BY_SLURM + "environment = RANKS_PER_NODE=2\n[job a]", status=3)

    assert (len(site.calls("squeue")), site.calls("scancel")) == (4, [])
    assert site.nights("a")[0]["valid"]
    passed_on = re.findall(
        r"^(S[LQ]\w+|RANKS\w+)=", (site.folder / "environment").read_text(), re.M
    )
    assert sorted(passed_on) == ["RANKS_PER_NODE", "SLURM_MPI_TYPE"]


@pytest.mark.parametrize(
    ("answer", "hours", "cause", "is_cancelled"),
    [
        ("echo job 12 TIMEOUT TimeLimit", 0, "Slurm job 12 ended as TIMEOUT", False),
        ("echo job 12 CANCELLED None", 0, "ended as CANCELLED", False),
        ("echo job 12 NODE_FAIL NodeDown", 0, "ended as NODE_FAIL", False),
        ("true", 1, "Slurm no longer lists the job", False),
        ("echo job 12 PENDING Resources", 7, "still in the queue after 2520", True),
        ("echo job 12 SUSPENDED None", 13, "had not ended after 4680", True),
        ("echo Unable to contact slurm controller; false", 13, "Unable to contact", False),
    ],
)
def test_a_batch_job_that_leaves_nothing_is_a_failed_night(
    site, answer, hours, cause, is_cancelled
):
    site.does(sbatch="", scancel="echo 'echo job 12 CANCELLED' >squeue.does")
    site.night(BY_SLURM + "wait = 0s\n[job a]", status=2)  # there is no result yet
    site.does(squeue=answer)
    site.age_by(3600 * hours)

    assert cause in site.night(None, "--no-launch", status=1)
    assert site.statuses() == [("a", "failed")]
    assert site.calls("scancel") == ["12"] * is_cancelled


@pytest.mark.parametrize(
    ("answer", "hours"),
    [
        ("true", 0),
        ("echo job 12 PENDING Resources", 5),
        ("echo job 12 RUNNING None", 11),
        ("false", 11),
    ],
)
def test_a_job_that_is_still_going_is_left_out_and_not_launched_again(site, answer, hours):
    site.night(BY_SLURM + "[job a]", status=3)
    site.has_result("a", "incomplete")
    site.night(BY_SLURM + "wait = 0s\n[job a]", status=3)
    site.does(squeue=answer)
    site.age_by(3600 * hours)

    assert "Still going:   a, since" in site.night(status=3)
    assert (len(site.calls("sbatch")), len(site.nights("a")), site.calls("scancel")) == (2, 1, [])


# As a job script ends. Its input is not the one that the sample was run with.
CHECKED = f"""{HAND_IN}cd "$HALOCG_RESULTS"
{sys.executable} -S {ROOT}/validate/check --input tiny $HALOCG_CHECK result.json >output.txt
true"""


def test_a_result_that_misses_the_site_s_demands_is_a_failed_night(site):
    site.does(sbatch=CHECKED)
    site.night(BY_SLURM + "[job a]", status=3)

    printed = site.night(
        BY_SLURM + '[job a]\nenvironment = HALOCG_CHECK="--min-fom 1e30"', status=1
    )
    assert re.search("FAILED .check rejected its result: .*promised", printed)
    assert site.statuses() == [("a", "failed")]
    [kept] = site.folder.glob("results/a/*/*/result.json.rejected")
    assert read_result(kept)["valid"]


def test_a_screen_that_is_rejected_only_for_a_suspect_keeps_its_hosts_figures(site):
    suspect = {"kind": "link", "rank": 0, "host": "n0", "text": "it is slow"}
    site.has_result("a", "per-node", {"suspects": [suspect]})
    site.does(sbatch=CHECKED)
    site.night(BY_SLURM + "[job a]", status=3)

    [output] = site.folder.glob("results/a/*/*/output.txt")
    assert "REJECTED" in output.read_text() and site.nights("a")[0]["per_node"]


def test_a_refused_job_fails_unless_the_queue_has_it_after_all(site):
    site.does(sbatch=HAND_IN + "echo Socket timed out; exit 1")
    site.night(BY_SLURM + "[job a]", status=3)

    site.does(sbatch="echo 'sbatch: error: Invalid account' >&2; exit 1", squeue="")
    assert "sbatch exited with 1: sbatch: error: Invalid account" in site.night(status=1)
    assert "cannot run /gone/sbatch" in site.night(
        BY_SLURM + "[job a]\nsubmit = /gone/sbatch", status=1
    )


def test_flux_is_asked_in_its_own_words(site):
    site.does(
        flux="""case $1 in
            jobs) [[ -e cancelled ]] && echo job 77 CANCELED || echo job 77 SCHED ;;
            cancel) touch cancelled ;;
        esac"""
    )
    text = BY_SLURM + "[job a]\nsubmit = flux batch -N 2\nscript = el-capitan.flux\ntimeout = 0.01s"
    assert "Flux job 77 was still in the queue" in site.night(text, status=1)

    submitted, listed = site.calls("flux")[:2]
    name = re.match(r"batch -N 2 --job-name=(\S+) --output=", submitted).group(1)
    assert listed.startswith(f"jobs -a --name={name} ") and "cancel 77" in site.calls("flux")


# Years unattended


def troubles(site):
    """As every output has them."""
    verdict = read_result(site.folder / "verdict.json")
    gauges = (site.folder / "halocg.prom").read_text()
    assert re.search(rf"^halocg_history_status.* {verdict['status']}$", gauges, re.M)
    assert (verdict["verdict"] == "WATCH IN TROUBLE") == (verdict["status"] == 2)
    assert all(line in (site.folder / "verdict.xml").read_text() for line in verdict["trouble"])
    return "\n".join(verdict["trouble"])


def test_a_night_that_is_kept_out_says_so_on_the_dashboard_until_the_lock_is_free(site):
    site.night(BY_LAUNCHER + "[job a]", status=3)
    (site.folder / "verdict.json").unlink()
    holder = f"(process {os.getpid()} on {os.uname().nodename}), or a launch of it, still holds"

    with (site.folder / ".launching").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        site.night(None, "--no-launch", status=3)
        assert holder in site.night(status=2)
        assert holder in troubles(site) and holder in (site.folder / "report.html").read_text()
        assert site.statuses() == [("a", "too_few")]

        assert "Accepted:" in site.night(None, "--accept", "a", "--reason", "why", status=2)
        assert holder in troubles(site)

    site.night(None, "--no-launch", status=3)
    assert (troubles(site), len(site.calls("halocg"))) == ("", 1)


def test_a_mistyped_name_is_no_trouble_of_the_watch(site):
    site.night(BY_LAUNCHER + "[job a]", status=3)
    (site.folder / "verdict.json").unlink()

    printed = site.night(None, "--accept", "z", "--reason", "why", status=2)
    assert "there is no job or host 'z'" in printed and "Trouble:" not in printed
    assert (troubles(site), site.statuses()) == ("", [("a", "too_few")])


def test_a_verdict_does_not_wait_for_ever_for_another(site, monkeypatch):
    monkeypatch.setattr(night, "TURN_SECONDS", 0.005)
    with (site.folder / ".judging").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        site.night(BY_LAUNCHER + "[job a]", status=2)
    assert ".judging" in troubles(site) and site.statuses() == [("a", "too_few")]


def test_a_launch_that_cannot_be_read_and_a_page_that_fails_reach_the_dashboard(site):
    left = site.folder / "under-way/b@2020-01-01T010000Z"
    left.mkdir(parents=True)
    (left / "launch.json").write_text("{")
    (site.folder / "report.html").symlink_to("gone/report.html")

    site.night(BY_LAUNCHER + "[job a]", status=2)
    assert f"cannot read {left}" in troubles(site) and "cannot renew the page" in troubles(site)


def test_without_locks_the_launch_of_another_night_is_left_alone(site, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    site.night(BY_LAUNCHER + "[job a]", status=3)
    other = site.folder / "under-way/a@2020-01-01T010000Z/launch.json"
    about = {"submitter": None, "host": "login2", "pid": 1, "started": time.time(), "timeout": 600}
    save(other, read_result(SAMPLES.with_name("nightly") / "launch.json") | {"launch": about})

    assert "Still going" in site.night(status=3)
    assert len(site.calls("halocg")) == 1
    site.age_by(600 + launches.GRACE_SECONDS + 1)
    assert "the watch was killed" in site.night(status=3)
    assert len(site.calls("halocg")) == 2


def test_a_launch_that_an_earlier_release_left_is_collected(site):
    left = site.folder / "under-way/a@2020-01-01T010000Z"
    shutil.copytree(SAMPLES.with_name("nightly"), left)
    site.does(squeue="")
    site.night(BY_SLURM + "[job a]", "--no-launch", status=1)
    assert "no longer lists" in site.nights("a")[0]["failure"]
    assert "--name=halocg-a-5d0c1e7a " in site.calls("squeue")[0]


@pytest.mark.parametrize("step", ["unlink", "rename"])
def test_a_night_that_is_killed_as_it_puts_a_result_away_loses_nothing(site, monkeypatch, step):
    real = getattr(Path, step)

    def killed(path, *arguments):
        if path.name == "launch.json" or "@" in path.name:
            raise KeyboardInterrupt
        return real(path, *arguments)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, step, killed)
        site.night(BY_LAUNCHER + "[job a]", status=None)

    site.night(None, "--no-launch", status=3)
    assert ([run["valid"] for run in site.nights("a")], site.under_way()) == ([True], [])


def test_a_disk_that_fills_during_a_launch_leaves_a_failed_night(site, monkeypatch):
    real_fsync = os.fsync

    def fsync(descriptor):
        if (site.folder / "full").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    site.does(halocg="touch full; exit 3")
    printed = site.night(BY_LAUNCHER + "[job a]\n[job b]", status=2)
    assert "cannot launch b" in printed and "No space left" in printed

    (site.folder / "full").unlink()
    assert "the disk may be full" in site.night(None, "--no-launch", status=1)
    assert (site.statuses(), site.under_way()) == ([("a", "failed")], [])
    assert not list(site.folder.rglob(".halocg-*"))


def test_a_tool_that_crashes_is_not_taken_for_a_loss(site, monkeypatch):
    site.night(BY_LAUNCHER + "[job a]", status=3)
    monkeypatch.setattr(subprocess, "call", lambda *_, **__: 1)
    printed = site.night(status=2)
    assert "verdict.json may be out of date" in printed and "report.html may be" in printed


def test_the_verdict_and_the_page_get_the_same_options_and_their_own_paths(site):
    where = "folder = kept\nprometheus = x.prom\npage = x.html\nhistory = --threshold 3\n"
    site.night(BY_LAUNCHER + where + "[job a]", status=3)
    assert "--max-age=2 --pause=a=1 --threshold 3 " in (site.folder / "x.html").read_text()
    assert "halocg_history_status" in (site.folder / "x.prom").read_text()
    assert (site.folder / "kept/verdict.xml").exists()


def test_under_cron_a_run_is_kept_and_a_signal_fails_the_next(tmp_path, without_charts):
    """With a bare PATH, in an ASCII locale."""
    (tmp_path / "nightly.ini").write_text(
        f"[job a]\nprogram = {build()}\noptions = -n 8 -roofline false -threads 1 -note é\n"
        "environment = OMPI_MCA_pml=ob1 OMPI_MCA_btl=self HWLOC_PLUGINS_PATH=/nonexistent\n"
        f"[job b]\nprogram = {build()}\nlauncher = sh -c 'touch begun; exec sleep 60'\n"
    )
    ascii_only = {"PATH": "/usr/bin:/bin", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-S", ROOT / "run/nightly", tmp_path / "nightly.ini"]
    with subprocess.Popen(command, env=ascii_only | without_charts, cwd="/") as watch:
        while not (tmp_path / "begun").exists():
            assert watch.poll() is None
            time.sleep(0.05)
        watch.terminate()
    assert watch.returncode == 128 + signal.SIGTERM

    [result] = [read_result(path) for path in tmp_path.glob("results/a/*/*/*.json")]
    assert result["valid"] and result["events"] and result["config"]["note"] == "é"
    jobs = json.loads((tmp_path / "verdict.json").read_text())["jobs"]
    assert {job["system"]: job["status"] for job in jobs} == {"a": "too_few", "b": "failed"}
    assert "stopped by a signal" in (tmp_path / "report.html").read_text()
