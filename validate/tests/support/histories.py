"""Made-up nights, for the tests of validate/history."""

import datetime
import functools
import json
import statistics
from pathlib import Path

from tool_harness import LATER_SAMPLES, edited, later_sample, night

from halokit.decide.history import Expectations, history_of  # isort: skip
from halokit.results.files import parse  # isort: skip
from halokit.results.result import Result  # isort: skip
from halokit.stats.noise import Standard  # isort: skip

# Without its events and roofline, a result is quick to copy and to judge.
BARE = {"config.log_view": False, "config.roofline": False, "events": None, "roofline": None}
SOLVE = edited(later_sample("solve"), BARE | {"config.label": None})
BASELINE = edited(later_sample("baseline"), BARE | {"config.label": None})
RELEASED = LATER_SAMPLES.with_name("release-0.3.0")
SCREEN = edited(json.loads((RELEASED / "per-node.json").read_text()), BARE)
PROBES = json.loads((RELEASED / "probe.json").read_text())
FAILED = {"valid": False, "failure": "the product is wrong", "fom.value": None}
HOSTS = ["n0", "n1", "n2", "n3", "n4"]
# The number of today's night, counted from 1 January 2030.
TODAY = (datetime.datetime.now(datetime.UTC).date() - datetime.date(2030, 1, 1)).days


def nights(speeds, changes=lambda day: {}, first=0, job=SOLVE, every=1):
    """They differ a little, or they would count as copies of one run."""
    days = range(first, first + every * len(speeds), every)
    return [
        night(job, day, speed * (1 + day % 3 / 1e4 + day % 997 / 1e7), changes(day))
        for day, speed in zip(days, speeds, strict=True)
    ]


def on_host(host, job=SOLVE):
    return {
        f"machine.placement.{place['rank']}.host": host for place in job["machine"]["placement"]
    }


def screen(day, speeds, suspects=(), ranks_per_host=1, processors=None):
    """A -per_node run on hosts of these speeds. `suspects` are pairs of a kind and a host."""
    speeds = {host: speed * (1 + day % 997 / 1e7) for host, speed in speeds.items()}
    data = night(SCREEN, day, next(iter(speeds.values())))
    first_copy, first_place = data["per_node"]["copies"][0], data["machine"]["placement"][0]
    work = first_copy["fom"] * first_copy["median_seconds"]

    copies, placement = [], []
    for host, speed in speeds.items():
        fom = SCREEN["per_node"]["copies"][0]["fom"] * speed
        copy = {"host": host, "first_rank": len(placement), "ranks": ranks_per_host, "slow": False}
        copy |= {"fom": fom, "median_seconds": work / fom}
        copies.append(first_copy | copy | {"processor": (processors or {}).get(host, "New")})
        for _ in range(ranks_per_host):
            place = {"host": host, "rank": len(placement), "copy": copy["first_rank"]}
            placement.append(first_place | place)

    foms = [copy["fom"] for copy in copies]
    data["per_node"] = {
        "copies": copies,
        "spread": (max(foms) - min(foms)) / statistics.fmean(foms),
    }
    data["config"] |= {"ranks": ranks_per_host, "ranks_per_copy": None}
    if ranks_per_host > 1:  # in a chain
        messages = 2 * (ranks_per_host - 1)
        data["halo"] |= {"messages": messages, "message_bytes": 8 * messages}
        data["halo"]["max_rank_neighbours"] = min(ranks_per_host - 1, 2)
    data["machine"] |= {"placement": placement, "nodes": len(speeds)}
    data["suspects"] = [
        {"kind": kind, "rank": 0, "host": host, "text": ""} for kind, host in suspects
    ]
    return data


def probes(day, latency=1, bandwidth=1):
    """A run of one probe, whose small and large messages go at these speeds."""
    small, _ = PROBES["probes"]["latency"]
    jitter = 1 + day % 3 / 1e4 + day % 997 / 1e7
    rows = [
        small | {"microseconds": 2 / latency / jitter},
        small
        | {"bytes": 2**20, "microseconds": 100 * jitter, "mb_per_s": 1e4 * bandwidth * jitter},
    ]
    return night(PROBES, day, 1, {"probes": {"latency": rows}})


@functools.lru_cache(maxsize=500)
def result_of(number, text):
    """Many histories begin alike, and a result is checked only once."""
    return Result(Path(f"/nights/{number:05d}.json"), parse(text.encode()))


def history(runs, **options):
    results = (result_of(number, json.dumps(data)) for number, data in enumerate(runs))
    return history_of(results, Standard(), Expectations(**options))


def status_of(runs, **options):
    status, _ = history(runs, **options).outcome()
    return status
