"""A job with a stopped or killed rank ends by itself, keeps its figures, and names that rank."""

import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import build, read_result, run, scripted
from jobs_under_way import (
    COPIES,
    SAMPLING,
    cancel,
    pids_by_rank,
    signal_rank,
    stalled_ranks,
    start,
)
from tool_harness import tool

from halokit.results.files import load  # isort: skip


def after(case, folder):
    options, ranks, victim, how = case
    path = folder / f"{abs(hash(case))}.json"
    job = start(options, ranks, path)
    signal_rank(job, victim, how)
    job.communicate(timeout=120)
    assert job.returncode != 0
    return path


# The options, the ranks, and which gets what signal; then the suspect.
CASES = {
    (f"{COPIES} 1 -min_time 3", 3, 0, signal.SIGSTOP): 0,
    (f"{COPIES} 1 -min_time 3", 3, 2, signal.SIGSTOP): 2,
    (f"{COPIES} 2 -min_time 200", 4, 3, signal.SIGSTOP): 2,
    (f"{COPIES} 1 -min_time 200", 3, 0, signal.SIGKILL): 0,
    (f"{COPIES} 2 -min_time 200", 4, 3, signal.SIGKILL): 2,
    (f"{SAMPLING} -min_time 200", 3, 2, signal.SIGKILL): 2,
    (f"{SAMPLING} -min_time 200", 3, 0, signal.SIGSTOP): 0,
    (f"{SAMPLING} -min_time 200 -matmult", 3, 1, signal.SIGSTOP): 1,
}


@pytest.mark.slow
def test_the_silent_one_is_named_and_the_others_figures_are_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(after, CASES, [tmp_path] * len(CASES)))

    for (case, suspect), path in zip(CASES.items(), paths, strict=True):
        printed, result = tool("check", path, status=1), load(path)
        assert stalled_ranks(path) == [suspect], case
        assert not result.get("fom.value")
        assert tool("check", path, "--suspects", status=1).split() == result.hosts()

        if result.get("config.per_node"):
            copies = case[1] // result.get("config.ranks")
            assert len(re.findall(r"Copy: .* DoFs/sec", printed)) == copies
            assert f"0 fit, 1 suspect, {copies - 1} not judged" in printed
        else:
            assert result.get("seconds.samples") and "Copy:" not in printed

    assert re.search("rank 0 waited for (a|other|the) ", read_result(paths[-1])["failure"])
    assert "rank 0 waited for" in tool("check", paths[-1], status=1)
    assert "Copies over time" in page_of(paths[1], tmp_path)


# Where a rank halts, the options, the ranks, and the one that halts.
HANGS = [
    ("set-up", SAMPLING, 3, 1),
    ("set-up", f"{COPIES} 2", 3, 1),
    ("conclusion", f"{COPIES} 2", 3, 1),
    ("probe", "-probe latency -stall_time 2", 2, 1),
]


@pytest.mark.slow
def test_a_hang_outside_the_samples_ends_the_job_and_is_named(tmp_path):
    shim = build(target="shims/hang.so")

    def halted(index):
        place, options, ranks, rank = HANGS[index]
        env = {"LD_PRELOAD": shim, "HANG_IN": place, "HANG_RANK": rank}
        path = tmp_path / f"{index}.json"
        done = run(options, "-json", path, ranks=ranks, env=env, status=1, result=False, timeout=60)
        assert "incomplete: stalled" in done.line("Validation")
        return path

    with ThreadPoolExecutor(len(HANGS)) as pool:
        paths = list(pool.map(halted, range(len(HANGS))))

    for (place, _, _, rank), path in zip(HANGS, paths, strict=True):
        assert stalled_ranks(path) == [rank], place
        assert ("in the set-up" in tool("check", path, status=1)) == (place == "set-up")


@pytest.mark.slow
def test_a_copy_that_is_stopped_until_the_time_limit_is_named(tmp_path):
    path = tmp_path / "r.json"
    job = start(f"{COPIES} 1 -min_time 200 -stall_time 600", 2, path)
    signal_rank(job, 1, signal.SIGSTOP)
    time.sleep(3)  # a shorter stop passes for a slow turn of the scheduler
    cancel(job)
    assert stalled_ranks(path) == [1]


def page_of(path, folder):
    tool("report", path, "-o", folder / "page.html")
    return (folder / "page.html").read_text()


@pytest.mark.slow
def test_a_rank_that_hangs_in_its_own_work_is_told_from_those_that_wait(tmp_path):
    shims = [build(target=f"shims/{name}.so") for name in ("corrupt", "main_thread_only")]
    env = {"LD_PRELOAD": f"{shims[0]} {shims[1]}", "CORRUPT": "hang", "CORRUPT_AT": 30}
    options = f"{SAMPLING} -n 8 -stall_time 0.5 -repeat 100 -json"
    done = run(options, tmp_path / "r.json", ranks=3, env=env, status=1, result=False, timeout=60)
    assert "stalled after" in done.line("Validation")
    assert "from another thread" not in done.err
    assert re.findall("Suspect: +(.*) on .*own work", tool("check", tmp_path, status=1)) == [
        "stalled, rank 1"
    ]


@pytest.mark.slow
def test_a_job_that_is_suspended_whole_goes_on_and_leaves_only_its_result(tmp_path):
    job = start(f"{COPIES} 1 -stall_time 1 -min_time 3", 2, tmp_path / "r.json")
    ranks = pids_by_rank(job).values()
    for how, pause in ((signal.SIGSTOP, 2), (signal.SIGCONT, 0)):
        for pid in ranks:
            os.kill(pid, how)
        time.sleep(pause)
    assert "PASSED" in job.communicate(timeout=60)[0]
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]
    assert "parts" not in read_result(tmp_path / "r.json")


@pytest.mark.slow
def test_a_copy_whose_min_time_was_filled_by_a_pause_waits_for_the_others():
    """A suspension counts only for the copies that it finds within a sample."""
    env = scripted() | {"SCRIPT_SLOW": "-1 0.02 0 1e9 0 5000 7 8"}
    done = run(f"{COPIES} 1 -n 32 -stall_time 1.5 -min_time 60", ranks=2, env=env)
    assert len(done.result["seconds"]["samples"]) == 5 and done.result["valid"]


def test_a_time_limit_accuses_nobody_and_keeps_every_copy(tmp_path):
    job = start(f"{COPIES} 1 -min_time 200", 2, tmp_path / "r.json")
    cancel(job)
    printed = tool("check", tmp_path, status=1)
    assert printed.count("DoFs/sec so far") == 2 and "Suspect" not in printed
    (folder,) = tmp_path.glob("*.parts-*")

    # A copy that wakes for the signal is dated from its stop.
    line = {"window_seconds": 2, "fom": [100, 90, 100, 0.1, 0.1, 0.1]}
    (folder / "copy-1").write_text(json.dumps(read_result(folder / "copy-1") | {"timeline": line}))
    ends = (folder / "ends-0").read_text()
    (folder / "ends-0").write_text("0 stall finished the other copies\n1 thaw finished nothing\n")
    assert "the others went on, after 6.0 s" in tool("check", tmp_path, status=1)
    (folder / "ends-0").write_text(ends)

    for junk in ("", "[1]", '{"first_rank": "x"}', "{}"):
        (folder / "copy-1").write_text(junk)
        assert tool("check", tmp_path, status=1).count("so far") == 1
    folder.rename(tmp_path / "elsewhere")
    assert "figures are missing" in tool("check", tmp_path, status=1)


def test_a_time_limit_that_comes_as_several_alarms_leaves_time_to_save(tmp_path):
    """Flux sends SIGALRM. A copy that has saved stays a while, for the others to save too."""
    job = start(f"{COPIES} 1 -min_time 200", 2, tmp_path / "r.json")
    ranks = pids_by_rank(job)
    for _ in range(3):
        os.kill(ranks[1], signal.SIGALRM)
        time.sleep(0.05)
    assert Path(f"/proc/{ranks[1]}/cmdline").read_bytes(), "it left before rank 0 could save"
    os.kill(ranks[0], signal.SIGALRM)
    job.communicate(timeout=60)
    assert "stopped by SIGALRM" in read_result(tmp_path / "r.json")["failure"]
    (ends,) = tmp_path.glob("*.parts-*/ends-0")
    assert sorted(line.split()[0] for line in ends.read_text().splitlines()) == ["0", "1"]
