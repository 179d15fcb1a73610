"""From `make dist` to a report, with nothing but PREFIX/bin added to the PATH."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, build, execute, stand_ins, succeeded
from tool_harness import SAMPLES


@pytest.fixture
def unpacked(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("make dist needs a git checkout")
    succeeded("make", "-C", ROOT, "dist", f"BUILD={tmp_path}")
    shutil.unpack_archive(next(tmp_path.glob("*.tar.gz")), tmp_path / "unpacked")
    return next((tmp_path / "unpacked").iterdir())


def assert_job_script_finds_its_installation(share, work):
    """Runs a copy of it, as Slurm does."""
    srun = 'while [[ $1 != /* ]]; do shift; done; exec "$@"'
    env = stand_ins(work, sinfo="echo 1 1 1", srun=srun)
    env |= {"SLURM_JOB_NUM_NODES": 1, "SLURM_CPUS_ON_NODE": 1, "HALOCG_ROOT": None, "HALOCG": None}
    spooled = shutil.copy(share / "run/sites/slurm.sbatch", work / "spooled")
    printed = succeeded("bash", spooled, "tiny", env=env, cwd=work)
    assert printed.endswith("Check:         PASSED\n")


def assert_manual_fits_its_installation(share):
    for_users = ("judging", "machines", "probes", "run-rules", "sick-nodes", "studies", "tutorial")
    for_users += ("tenders", "tender-template")
    text = "".join((share / f"docs/{name}.md").read_text() for name in for_users)
    assert (
        re.findall(r"validate/(?!reference)\w+|run/(?:launch|study)\b|build/halocg\b", text) == []
    )
    assert "\nhalocg-check --input large" in text

    [script] = re.findall(r"^sbatch -A ACCOUNT -N 8 (.*) xlarge", text, re.M)
    succeeded("bash", "-c", f"test -f {script}", cwd="/")

    for page in share.glob("**/*.md"):
        for link in re.findall(r"\]\((?!http)([^#)]+)", page.read_text()):
            assert (page.parent / link).exists(), (page, link)


def assert_nightly_s_page_names_what_is_installed(share, there):
    page = (share / "docs/nightly.md").read_text()
    assert "\nhalocg-nightly nightly.ini" in page and "run/nightly" not in page
    [rules] = re.findall(r"`(\S.*halocg.rules.yml)`", page)
    succeeded("bash", "-c", f"test -f {rules}", cwd="/")

    (there["cwd"] / "nightly.ini").write_text("[job a]\nsubmit = sbatch\ninput = tiny")
    stand_ins(there["cwd"], sbatch="")
    env = {"PATH": f"{there['cwd']}/bin:{there['env']['PATH']}"}
    command = succeeded("halocg-nightly", "nightly.ini", "--dry-run", cwd=there["cwd"], env=env)
    assert f"{share}/run/sites/slurm.sbatch" in command


def test_an_installation_works_without_its_source(unpacked, tmp_path):
    prefix, work = tmp_path / "an R&D prefix", tmp_path / "work"
    settings = [f"BUILD={build().parent}", "-o", build(), f"PREFIX={prefix}"]
    succeeded("make", "-C", unpacked, *settings, "install")
    shutil.rmtree(unpacked)
    work.mkdir()
    with_matplotlib = Path(sys.executable).parent
    there = {"cwd": work, "env": {"PATH": f"{prefix}/bin:{with_matplotlib}:{os.environ['PATH']}"}}
    options = ["--ranks", "1", "--cases", "tuned", "--", "-n", "16", "-min_time", "0"]
    succeeded("halocg-study", "tiers", *options, **there)
    assert str(prefix / "bin/halocg") in (work / "results/tiers/tuned@1/command.txt").read_text()
    succeeded("halocg-launch", 2, "halocg", "-options_file", "tiny", "-json", "tiny.json", **there)
    assert "tiny, tuned" in succeeded("halocg-check", "tiny.json", **there)
    succeeded("halocg-compare", "--noise", "0", "results", "results", **there)
    # One run, since the last of several may be far slower on a busy machine, which is an alarm.
    (work / "nights").mkdir()
    shutil.copy(work / "tiny.json", work / "nights")
    assert execute(["halocg-history", "nights"], **there).returncode == 3
    succeeded("halocg-score", "results", **there)
    succeeded("halocg-report", "tiny.json", **there)
    assert "<img" in (work / "report.html").read_text()
    share = prefix / "share/halocg"
    assert "27\t8\t" in succeeded(share / "validate/reference/compute-histories", "27:8:2", **there)
    succeeded(share / "run/gpu-check", "--help", **there)
    assert_job_script_finds_its_installation(share, work)
    assert_manual_fits_its_installation(share)
    assert_nightly_s_page_names_what_is_installed(share, there)
    for_users = (
        "README.md gpu-check jube launch nightly pin prometheus reframe sites spack studies study"
    )
    assert sorted(path.name for path in (share / "run").iterdir()) == for_users.split()
    assert not (share / "validate/tests").exists()
    assert [path for path in prefix.rglob("*") if prefix not in path.resolve().parents] == []
    succeeded("make", "-C", ROOT, f"PREFIX={prefix}", "uninstall")
    assert not [path for path in prefix.rglob("*") if not path.is_dir()]


@pytest.mark.parametrize(
    ("complaint", "calls", "status"),
    [
        ("Could not get lock", "update update update install install install", 0),
        ("No", "update", 3),
    ],
)
def test_setup_waits_for_another_apt_and_for_nothing_else(complaint, calls, status, tmp_path):
    log = tmp_path / "calls"
    apt = f"""grep -oE 'update|install ' <<<"$*" >>{log}
        (($(wc -l <{log}) % 3 == 0)) || {{ echo 'E: {complaint}' >&2; exit 100; }}"""
    tools = {"apt-get": apt, "dpkg-query": "exit 1", "sudo": 'exec "$@"', "sleep": ""}
    env = {**stand_ins(tmp_path, **tools), "MPICC": "false", "CC": "false"}
    done = execute([ROOT / "run/setup", "run"], env)
    assert (done.returncode, log.read_text().split()) == (status, calls.split()), done.stderr
    assert ("waiting" in done.stdout) == (status == 0)
    assert (f"E: {complaint}" in done.stderr) == (status != 0)


def test_make_setup_run_ends_in_a_validated_figure(unpacked, tmp_path):
    """With this build's program, and nothing to install."""
    settings = [f"BUILD={build().parent}", "ARGS=-n 16"]
    env = {**stand_ins(tmp_path, **{"apt-get": "exit 1"}), "MAKE": f"make -o {build()}"}
    out = succeeded("make", "-C", unpacked, *settings, "setup", "run", env=env)
    assert "\nFOM: " in out and "Validation:    PASSED" in out


@pytest.mark.parametrize("pip_works", [True, False])
def test_setup_gives_an_installation_its_own_matplotlib(unpacked, tmp_path, pip_works):
    """python3 has no packages. Its `venv` makes a stand-in, whose pip switches to this Python."""
    pip = 'exec touch "$0.has-${!#}"' if pip_works else "exit 1"
    own_python = f"""[[ $1 != -m ]] || {pip}
        [[ -e $0.has-matplotlib ]] && exec {sys.executable} "$@" """
    python3 = f"""[[ $2 != venv ]] || exec install -D {tmp_path}/bin/own-python "$3/bin/python"
        exec {sys.executable} -S "$@" """
    tools = {"python3": python3, "own-python": own_python, "apt-get": "exit 0", "sudo": '"$@"'}
    env = {**stand_ins(tmp_path, **tools), "MAKE": f"make -o {build()}"}
    prefix = tmp_path / "prefix"
    make = ["make", "-C", unpacked, f"BUILD={build().parent}", f"PREFIX={prefix}"]

    assert "charts need matplotlib" in succeeded(*make, "-o", build(), "install", env=env)
    assert not (prefix / "share/halocg/.venv").exists()

    done = execute([*make, "setup", "install"], env)
    assert (done.returncode == 0) == pip_works, done.stderr
    assert ("reports will lack charts" in done.stderr) != pip_works

    shutil.rmtree(unpacked)
    if pip_works:
        succeeded(prefix / "bin/halocg-report", SAMPLES / "solve.json", env=env, cwd=tmp_path)
        assert "<img" in (tmp_path / "report.html").read_text()
