"""Bids made of two real runs, which are sped up or slowed down and given a label and a date."""

import csv
import functools
import zlib

from harness import run
from tool_harness import at_speed, edited, save, tool

SEED = 2718
WORK = "-n 24 -fixed_its 20 -partition box -threads 1"
GB_PER_S = 20
PLAIN = (0.97, 1.01, 1, 0.99, 1.04)
SEEDED = (1.02, 0.98, 1.005, 0.96, 1.03)


@functools.cache
def real_run(options):
    """At a known bandwidth, on a node whose cache is too small for it and whose memory is 64 GB."""
    data = run(options).result
    quiet = {"warnings": [], "timeline": None, "machine.node_memory_bytes": 64e9}
    data = edited(data, quiet | {"roofline.cache_bytes": 1e5})
    return at_speed(data, GB_PER_S / data["rates"]["gb_per_s"])


@functools.cache
def real_plan(options):
    return run("-dry_run", options).result


def job(label, speed, minute, seeded=False, work=WORK, changes=None):
    """Each label's jobs differ by a trace from all others, or they would be taken for copies."""
    data = real_run(f"{work} -coefficient_seed {SEED}" if seeded else work)
    trace = zlib.crc32(f"{label} {minute}".encode()) * 1e-19
    own = {"config.label": label, "config.options_file": "job.opts"}
    own["date"] = f"2030-01-01T{minute // 60:02}:{minute % 60:02}:00Z"
    return edited(at_speed(data, speed * (1 + trace)), own | (changes or {}))


def hand_in(folder, speed=1, slowing=1, work=WORK, changes=None):
    """Five pairs of jobs, labelled with the folder's name."""
    for pair, (plain, seeded) in enumerate(zip(PLAIN, SEEDED, strict=True)):
        for is_seeded, factor in ((False, plain), (True, seeded / slowing)):
            data = job(folder.name, speed * factor, 2 * pair + is_seeded, is_seeded, work, changes)
            save(folder / f"{pair + 1}-{'seeded' if is_seeded else 'plain'}.json", data)
    return folder


def add_projection(folder, *options, plan="", measured=None, changes=None, status=0):
    """Returns what validate/project printed."""
    data = real_plan(f"{WORK} -ranks 1 -ranks_per_node 1 {plan}")
    own = {"config.label": folder.name, "config.options_file": "job.opts"}
    path = save(folder / "plan.json", edited(data, own | (changes or {})))
    options += ("--plan", path, "--json", folder / "projection.json")
    return tool("project", *(measured or [folder]), *options, status=status)


def scores(tmp_path, *arguments, status=0):
    """What score prints under the buyer's seed, and each system's last row."""
    path = tmp_path / "scores.csv"
    printed = tool("score", *arguments, "--seed", SEED, "--csv", path, status=status)
    with path.open(newline="") as file:
        return printed, {row["system"]: row for row in csv.DictReader(file)}
