"""Walks run/nightly through a site's nights, and reads each verdict from a real node_exporter.

Usage, beside a Slurm and in an empty folder: walks.py short|whole
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# The Slurm's network namespace is its own, so the port is free.
EXPORTER = "127.0.0.1:9100"
SERIES = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.M)


class Site:
    def __init__(self, plan):
        Path("nightly.ini").write_text(plan)
        self.direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.series = []

    def scrape(self):
        text = self.direct.open(f"http://{EXPORTER}/metrics").read().decode()
        self.series = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in SERIES.findall(text)
        ]

    @contextlib.contextmanager
    def exporting(self):
        only_files = ["--collector.disable-defaults", "--collector.textfile"]
        where = [f"--collector.textfile.directory={Path.cwd()}", f"--web.listen-address={EXPORTER}"]
        command = ["prometheus-node-exporter", *only_files, *where]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as exporter:
            try:
                while not self.series:
                    assert exporter.poll() is None
                    with contextlib.suppress(OSError):
                        self.scrape()
                    time.sleep(0.05)
                yield
            finally:
                exporter.terminate()

    def served(self, metric, **labels):
        return [
            (found, value)
            for name, found, value in self.series
            if name == metric and labels.items() <= found.items()
        ]

    def value(self, metric, **labels):
        [(_, value)] = self.served(metric, **labels)
        return value

    def statuses(self, kind, key):
        served = self.served(f"halocg_{kind}_status")
        return {labels[key]: labels["status"] for labels, value in served if value}

    def start(self, *arguments):
        """With the variables that scrontab would give it, for a job of one core."""
        as_cron_job = {"SLURM_JOB_ID": "9999", "SLURM_MEM_PER_CPU": "2048", "SLURM_NTASKS": "1"}
        command = [ROOT / "run/nightly", "nightly.ini", *arguments]
        environment = {**os.environ, **as_cron_job}
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    def finish(self, title, watch, status, jobs, hosts=None):
        """Holds the exit status, the JSON, the JUnit, the page and the exporter to one verdict."""
        printed = watch.communicate()[0]
        print(f"== {title}: status {watch.returncode}\n{printed}", flush=True)
        assert watch.returncode == status

        self.scrape()
        assert self.value("node_textfile_scrape_error") == 0
        assert self.value("halocg_history_status") == status
        assert self.statuses("job", "system") == jobs
        assert self.statuses("host", "host") == (hosts or {})

        verdict = Path("verdict.json")
        assert json.loads(verdict.read_text())["status"] == status
        assert ("<failure" in Path("verdict.xml").read_text()) == (status == 1)
        assert Path("report.html").stat().st_mtime >= verdict.stat().st_mtime
        assert abs(self.value("halocg_history_timestamp_seconds") - verdict.stat().st_mtime) < 30
        assert not list(Path("under-way").iterdir()) and not queue()
        return printed

    def night(self, title, status, jobs, hosts=None, arguments=()):
        return self.finish(title, self.start(*arguments), status, jobs, hosts)

    def latest_result(self, job):
        return json.loads(max(Path("results", job).rglob("*.json")).read_text())

    def assert_serves_latest_fom(self, job):
        fom = self.latest_result(job)["fom"]["value"]
        assert abs(self.value("halocg_job_fom", system=job) / fom - 1) < 1e-5


def queue(*options):
    return subprocess.check_output(["squeue", "-h", "-o", "%i", *options], text=True).split()


SHORT_PLAN = """
[nightly]
input = own.opts
submit = sbatch --ntasks-per-node=1

[job good]

[job refused]
submit = sbatch --partition=none

[job held]
submit = sbatch --hold
timeout = 1s
"""


def short_walk():
    """One night on one node: a run, a refusal, and a job that never leaves the queue."""
    Path("own.opts").write_text("-n 8 -roofline false\n")
    site = Site(SHORT_PLAN)
    with site.exporting():
        jobs = {"good": "too_few", "refused": "failed", "held": "failed"}
        site.night("The first night", 1, jobs)

    site.assert_serves_latest_fom("good")
    assert site.latest_result("good")["machine"]["job_id"] == "1"
    assert "invalid partition" in site.latest_result("refused")["failure"].lower()
    assert "in the queue" in site.latest_result("held")["failure"]


WHOLE_PLAN = """
[nightly]
program = ./as-scripted
input = own.opts
submit = sbatch -N 2 --ntasks-per-node=1 --nodelist=n1,n2

[job solve]

[job screen]
options = -per_node -repeat 5
submit = sbatch -N 4 --ntasks-per-node=1
"""

# The real halocg, on a scripted clock, so that a busy machine cannot change a verdict. The file
# slow-HOST holds the factor by which that host is slower, and `trouble` a command that runs first.
AS_SCRIPTED = """#!/bin/bash
factor=$(cat "slow-$(hostname)" 2>/dev/null || echo 1)
[[ ! -e trouble ]] || source ./trouble
SCRIPT_SLOW="$SLURM_PROCID $factor 0 1e9" SCRIPT_NOISE="0.005 $SLURM_JOB_ID" \\
  LD_PRELOAD=$SCRIPTED_CLOCK exec "$HALOCG_ITSELF" "$@"
"""
BOTH_WELL = {"solve": "ok", "screen": "ok"}
ONLY_SOLVE = ["--jobs", "solve"]
ONLY_SCREEN = ["--jobs", "screen"]


def good_nights(site):
    for number in range(1, 6):
        site.night(f"Good night {number}", 3, dict.fromkeys(BOTH_WELL, "too_few"))
        site.assert_serves_latest_fom("solve")
    for number in (6, 7):
        site.night(f"Good night {number}", 0, BOTH_WELL)
        site.assert_serves_latest_fom("solve")
    assert len(site.served("halocg_host_speed_ratio")) == 4


def failed_launches(site):
    failed = {**BOTH_WELL, "solve": "failed"}
    fom = site.value("halocg_job_fom", system="solve")

    Path("trouble").write_text("echo 'halocg: no libmpi.so' >&2; exit 127")
    assert "no libmpi.so" in site.night("A failed launch", 1, failed, arguments=ONLY_SOLVE)
    assert site.value("halocg_job_fom", system="solve") == fom

    Path("trouble").write_text('set -- "$@" -repeat 1000000')
    watch = site.start(*ONLY_SOLVE)
    while not list(Path("under-way").glob("*/[0-9]*.json")):
        assert watch.poll() is None
        time.sleep(0.1)
    subprocess.run(["scancel", *queue()], check=True)
    assert "ended as CANCELLED" in site.finish("A cancelled run", watch, 1, failed)
    assert site.latest_result("solve")["incomplete"]["cause"] == "launch"

    # The watch is killed while its job runs. The next one collects the job, and submits no other.
    Path("trouble").write_text("until [[ -e go ]]; do sleep 0.1; done")
    watch = site.start(*ONLY_SOLVE)
    while not queue("--states=running"):
        time.sleep(0.1)
    [job] = queue()
    watch.kill()
    watch.wait()
    watch = site.start(*ONLY_SOLVE)
    time.sleep(5)
    Path("go").touch()
    site.finish("The night after the watch was killed", watch, 0, BOTH_WELL)
    assert site.latest_result("solve")["machine"]["job_id"] == job
    site.assert_serves_latest_fom("solve")
    Path("trouble").unlink()


def a_slowed_host(site):
    Path("slow-n3").write_text("2")
    site.night("n3 at half speed", 1, BOTH_WELL, {"n3": "slow"}, ONLY_SCREEN)
    site.night("n3 at half speed again", 1, BOTH_WELL, {"n3": "slow"}, ONLY_SCREEN)
    assert abs(site.value("halocg_host_speed_ratio", host="n3") - 0.5) < 0.03
    assert abs(site.value("halocg_host_speed_ratio", host="n4") - 1) < 0.03

    Path("slow-n3").unlink()
    site.start(*ONLY_SCREEN).communicate()
    site.night("n3 is mended", 0, BOTH_WELL, arguments=ONLY_SCREEN)
    assert abs(site.value("halocg_host_speed_ratio", host="n3") - 1) < 0.03


def an_accepted_loss(site):
    fom = site.value("halocg_job_fom", system="solve")
    for host in ("n1", "n2"):
        Path(f"slow-{host}").write_text("1.25")
    Path("trouble").write_text('set -- "$@" -note "BIOS 2.1"')

    site.start(*ONLY_SOLVE).communicate()
    printed = site.night("A loss of 20%", 1, {**BOTH_WELL, "solve": "loss"}, arguments=ONLY_SOLVE)
    assert "BIOS 2.1" in printed
    assert abs(site.value("halocg_job_loss_ratio", system="solve") - 0.2) < 0.02

    site.night("It is accepted", 0, BOTH_WELL, arguments=["--accept=solve", "--reason=a power cap"])
    site.night("The night after", 0, BOTH_WELL, arguments=ONLY_SOLVE)
    assert "a power cap" in Path("report.html").read_text()
    assert abs(site.value("halocg_job_fom", system="solve") / fom - 0.8) < 0.02

    for host in ("n1", "n2"):
        Path(f"slow-{host}").unlink()
    site.night("Recovery", 0, BOTH_WELL)
    site.night("Recovered", 0, BOTH_WELL)
    assert abs(site.value("halocg_job_fom", system="solve") / fom - 1) < 0.02


def whole_walk():
    """On the four nodes n1 to n4."""
    Path("own.opts").write_text("-n 8 -roofline false -screen_links false\n")
    Path("as-scripted").write_text(AS_SCRIPTED)
    Path("as-scripted").chmod(0o755)

    site = Site(WHOLE_PLAN)
    with site.exporting():
        good_nights(site)
        failed_launches(site)
        a_slowed_host(site)
        an_accepted_loss(site)


if __name__ == "__main__":
    {"short": short_walk, "whole": whole_walk}[sys.argv[1]]()
