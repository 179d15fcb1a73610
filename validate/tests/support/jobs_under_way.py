"""Starts jobs that a test then disturbs, and reads whom the checker names."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOT, build, environment
from tool_harness import tool

from halokit.results.files import load  # isort: skip
from halokit.study.launch import family_of  # isort: skip

SAMPLING = "-n 24 -fixed_its 5 -roofline false -stall_time 2"
COPIES = f"{SAMPLING} -per_node -ranks_per_copy"


def pids_by_rank(job):
    found = {}
    for pid in family_of(job.pid)[1:]:
        rank = re.search(rb"COMM_WORLD_RANK=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())
        if rank:
            found[int(rank[1])] = pid
    return found


def signal_rank(job, rank, number):
    os.kill(pids_by_rank(job)[rank], number)


def has_saved_a_sample(path):
    """Every copy has, or else the coupled run."""
    if not path.exists():
        return False

    result = load(path)
    if result.get("config.per_node"):
        return len(result.copies()) == len(result.places_of_copy)
    return bool(result.get("seconds.samples"))


def start(options, ranks, path, env=None):
    """Returns once the job has saved a sample."""
    command = [ROOT / "run/launch", ranks, build(), *options.split(), "-json", path]
    env = environment({"OMPI_MCA_odls_base_sigkill_timeout": None, **(env or {})})
    job = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.PIPE, text=True)

    deadline = time.monotonic() + 60
    while time.monotonic() < deadline and job.poll() is None:
        time.sleep(0.05)
        if has_saved_a_sample(path):
            return job

    job.kill()
    pytest.fail("the job saved nothing")


def cancel(job):
    """As a time limit does."""
    job.terminate()
    job.communicate(timeout=60)


def stalled_ranks(path):
    """Those that the checker names. It must reject the run, and have no other suspect."""
    suspects = re.findall(r"Suspect: +(\w+), rank (\d+)", tool("check", path, status=1))
    assert all(kind == "stalled" for kind, _ in suspects), suspects
    return [int(rank) for _, rank in suspects]
