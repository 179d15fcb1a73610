"""validate/history, and the change points behind it."""

import datetime
import math
import re
from random import Random
from xml.etree import ElementTree

import pytest
from tool_harness import (
    STALE_FOM,
    edited,
    later_sample,
    night,
    sample,
    save,
    tool,
    tool_process,
    with_layout,
    with_threads,
)

from halokit.stats import changepoints, dips, noise  # isort: skip

SOLVE = sample("solve")


def fits(shape):
    """200 histories of 30 nights with 2% noise, each with a night chosen at random."""
    for seed in range(200):
        random = Random(seed)
        chosen = random.randrange(30)
        speeds = [shape(day, chosen) * math.exp(random.gauss(0, 0.02)) for day in range(30)]
        yield changepoints.Fit(speeds, noise.Standard()), chosen


def test_a_step_is_dated_within_a_night_and_its_interval_holds_its_size():
    dated = covered = 0
    for fit, chosen in fits(lambda day, chosen: 0.92 if day >= 3 + chosen % 25 else 1):
        loss = fit.standing_loss()
        dated += bool(loss and abs(loss.since - (3 + chosen % 25)) <= 1)
        covered += bool(loss and abs(loss.size.centre - math.log(0.92)) <= loss.size.margin)
    assert dated >= 190 and covered >= 180


def test_a_drift_is_found_and_mostly_called_one():
    found = [fit for fit, _ in fits(lambda day, _: 1 - 0.1 * day / 29) if fit.standing_loss()]
    assert len(found) >= 190
    assert sum(changepoints.DRIFT in [c.kind for c in fit.changes()] for fit in found) >= 160


@pytest.mark.parametrize("odd_night", [1, 0.92, 0.1, 1.3])
def test_noise_and_one_odd_night_are_no_loss(odd_night):
    histories = fits(lambda day, chosen: odd_night if day == chosen else 1)
    assert sum(bool(fit.standing_loss()) for fit, _ in histories) <= 10


def write_nights(folder, speeds, changes=lambda day: {}, first=0, job=SOLVE):
    random = Random(first)
    for day, speed in enumerate(speeds, first):
        data = night(job, day, speed * random.gauss(1, 0.01), changes(day))
        save(folder / f"{random.random()}.json", data)
    return folder


def since(printed):
    return re.findall(r"^Since: +(\S+)$", printed, re.MULTILINE)


def test_a_loss_stands_until_it_is_mended_or_accepted(tmp_path):
    write_nights(tmp_path, [1] * 10 + [0.9])
    assert "2030-01-11" in tool("history", tmp_path).partition("noise")[2]
    write_nights(tmp_path, [0.9], first=11)
    assert since(tool("history", tmp_path, status=1)) == ["2030-01-11"]
    write_nights(tmp_path, [0.9] * 48, first=12)
    assert since(tool_process("history", tmp_path, status=1)) == ["2030-01-11"]
    assert since(tool("history", tmp_path, "--since", "2030-01-11")) == []
    tool("history", tmp_path, "--since", "2030-02-27", status=3)
    tool("history", tmp_path, "--threshold", "15")
    write_nights(tmp_path, [1] * 3, first=60)
    assert re.findall(r"Step on (\S+): \d+% (\w+)", tool("history", tmp_path)) == [
        ("2030-01-11", "slower"),
        ("2030-03-02", "faster"),
    ]


def test_small_steps_add_up_and_a_lost_gain_is_a_loss(tmp_path):
    stairs = write_nights(tmp_path / "stairs", [1] * 15 + [0.96] * 15 + [0.92] * 15)
    printed = tool("history", stairs, status=1)
    assert re.findall(r"Step on (\S+):", printed) == ["2030-01-16", "2030-01-31"]
    lost = write_nights(tmp_path / "lost", [1] * 8 + [1.2] * 8 + [1] * 8)
    assert since(tool("history", lost, status=1)) == ["2030-01-17"]


def test_it_names_the_event_and_what_changed_then_and_nothing_else(tmp_path):
    def changes(day):
        early = {"build.commit": "older"} if day < 4 else {}
        late = {
            "build.flags": "-O1",
            "machine.mpi": "New MPI",
            "machine.kernel": "9.9",
            "machine.placement.1.host": "node7",
            "machine.placement.0.host": "node7",
            "events.VecReduceComm.seconds": 2e-4,
            "events.VecReduceComm.seconds_mean": 2e-4,
        }
        return late if day >= 12 else early

    write_nights(tmp_path, [1] * 12 + [0.9] * 8, changes)
    printed = tool("history", tmp_path, "--junit", tmp_path / "out.xml", status=1)
    changed = re.findall(r"Also changed: (\w+)", printed)
    assert set(changed) - {"placement"} == {"flags", "mpi", "kernel", "hosts"}
    assert "Responsible: VecReduceComm" in printed
    (failure,) = ElementTree.parse(tmp_path / "out.xml").iter("failure")
    assert "since 2030-01-13" in failure.get("message")


def test_systems_stay_apart(tmp_path):
    write_nights(tmp_path / "a", [1] * 8)
    write_nights(tmp_path / "b", [0.5] * 8, lambda _: {"config.label": "b"}, first=8)
    assert "(2 jobs, 0 with a loss)" in tool("history", tmp_path)


def test_the_tiers_stay_apart_and_a_baseline_job_outlives_its_version(tmp_path):
    job = later_sample("baseline")
    write_nights(tmp_path, [1] * 8, job=job)
    write_nights(tmp_path, [0.5] * 8, lambda _: {"config.tier": "tuned"}, 8, job)
    assert "(2 jobs, 0 with a loss)" in tool("history", tmp_path)
    write_nights(tmp_path, [0.5] * 3, lambda _: {"build.version": "0.3.0"}, 16, job)
    assert "(2 jobs, 1 with a loss)" in tool("history", tmp_path, status=1)


def test_a_new_layout_is_the_same_job(tmp_path):
    write_nights(
        tmp_path, [1] * 8 + [0.7] * 4, lambda day: with_layout("symmetric2") if day > 7 else {}
    )
    assert "-format: symmetric -> symmetric2" in tool("history", tmp_path, status=1)


def test_a_fom_that_its_samples_contradict_is_left_out_and_cannot_end_a_history(tmp_path):
    write_nights(tmp_path, [1] * 8 + [0.5] * 3)
    write_nights(tmp_path, [1] * 3, lambda _: STALE_FOM, first=11)
    printed = tool("history", tmp_path, status=1)
    assert len(re.findall("Left out: .*json: seconds.median is", printed)) == 3
    write_nights(tmp_path, [1] * 3, first=14)
    tool("history", tmp_path)
    write_nights(tmp_path, [1], lambda _: STALE_FOM, first=17)
    assert "cannot vouch" in tool("history", tmp_path, "--junit", tmp_path / "out.xml", status=3)
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("skipped") == "1"


def test_what_cannot_be_counted(tmp_path):
    assert "no .json files" in tool("history", tmp_path, status=2)
    write_nights(tmp_path, [1] * 5)
    for name in ("probe", "dry-run", "incomplete"):
        save(tmp_path / f"{name}.json", sample(name))
    save(tmp_path / "undated.json", edited(SOLVE, {"date": None}))
    save(tmp_path / "copy.json", night(SOLVE, 9, Random(0).gauss(1, 0.01)))
    assert tool("history", tmp_path, status=3).count("Left out:") == 3
    write_nights(tmp_path, [1, 0.5, 0.5], first=10)
    (tmp_path / "cut.json").write_text("{")
    printed = tool("history", tmp_path, status=2)
    assert "cut.json" in printed and since(printed) == ["2030-01-12"]


FAILED = {"valid": False, "failure": "the product is wrong", "fom.value": None}


@pytest.mark.parametrize("changes", [FAILED, FAILED | {"complete": False}])
def test_a_latest_run_that_failed_fails_the_history_until_one_passes(tmp_path, changes):
    write_nights(tmp_path, [1] * 10)
    write_nights(tmp_path, [1] * 10, lambda _: changes, first=10)
    printed = tool("history", tmp_path, "--junit", tmp_path / "out.xml", status=1)
    assert "Failed:        10 runs since 2030-01-11" in printed and "LATEST RUN FAILED" in printed
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "1"
    write_nights(tmp_path, [1] * 6, first=20, job=later_sample("baseline"))
    tool("history", tmp_path, status=1)
    write_nights(tmp_path, [1], first=26)
    tool("history", tmp_path)


def test_nights_that_keep_failing_fail_it_too(tmp_path):
    write_nights(tmp_path, [1] * 20, lambda day: FAILED if day in (9, 13, 17) else {})
    assert since(tool("history", tmp_path, status=1)) == ["2030-01-10"]


@pytest.mark.parametrize("every", [2, 3, 4])
def test_slow_nights_that_recur_are_dated_from_the_first_and_their_host_named(tmp_path, every):
    slow = range(10, 30, every)
    moved = {f"machine.placement.{rank}.host": "node7" for rank in (0, 1)}
    speeds = [0.7 if day in slow else 1 for day in range(31)]
    write_nights(tmp_path, speeds, lambda day: moved if day in slow else {})
    printed = tool("history", tmp_path, status=1)
    assert since(printed) == ["2030-01-11"] and "no other, used node7" in printed
    write_nights(tmp_path, [1] * 16, first=31)
    tool("history", tmp_path)


def recurrences(noise, slow_share, runs=40):
    for seed in range(200):
        random = Random(seed)
        slow = [day for day in range(10, runs) if random.random() < slow_share]
        speeds = [0.7 ** (day in slow) * math.exp(random.gauss(0, noise)) for day in range(runs)]
        yield dips.recurring(dips.dips(speeds, 0.05), runs, dips.LEAST_EPISODES)[:1], slow[:1]


def test_a_random_third_is_found():
    assert sum(found == first for found, first in recurrences(0.02, 1 / 3)) >= 190


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.05, 0.15])
@pytest.mark.parametrize("runs", [8, 30, 200])
def test_noise_does_not_recur(noise, runs):
    assert not any(found for found, _ in recurrences(noise, 0, runs))


@pytest.mark.parametrize(
    ("change", "words"),
    [({"machine.processor": "Other"}, "processor: "), (with_threads(2), "-threads: 1 -> 2")],
)
def test_a_loss_names_a_new_processor_or_thread_count(tmp_path, change, words):
    write_nights(tmp_path, [1] * 10 + [0.7] * 10, lambda day: change if day >= 10 else {})
    printed = tool("history", tmp_path, status=1)
    assert since(printed) == ["2030-01-11"] and "Also changed: " + words in printed


def test_a_drift_is_dated_from_where_it_began():
    def speed(day):
        return (1 - 0.12 * min(max(day - 10, 0), 24) / 24) * (0.9 if day >= 41 else 1)

    errors = []
    for seed in range(50):
        random = Random(seed)
        speeds = [speed(day) * random.gauss(1, 0.015) for day in range(60)]
        errors.append(abs(changepoints.Fit(speeds, noise.Standard()).standing_loss().since - 10))
    assert sorted(errors)[25] <= 3 and sorted(errors)[44] <= 8


def test_the_age_is_printed_and_may_be_limited(tmp_path):
    today = (datetime.datetime.now(datetime.UTC).date() - datetime.date(2030, 1, 1)).days
    write_nights(tmp_path, [1] * 8, first=today - 94)
    assert re.search("Age: +8[67] days", tool("history", tmp_path, "--max-age", 90))
    save(tmp_path / "odd.json", edited(night(SOLVE, 0, 1), {"date": "2026-99-99T00:00:00Z"}))
    write_nights(tmp_path, [1], first=today + 400)
    printed = tool("history", tmp_path, "--max-age", 2, "--junit", tmp_path / "out.xml", status=1)
    assert "odd.json: it has no date" in printed and "STALE" in printed
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "1"


def test_a_host_that_keeps_turning_up_is_named(tmp_path):
    def suspects(day):
        hosts = ["n3"] * (day % 4 == 0) + ["n1"] * (day in (1, 2))
        return {"suspects": [{"kind": "slow", "rank": 0, "host": h, "text": ""} for h in hosts]}

    printed = tool("history", write_nights(tmp_path, [1] * 10, suspects))
    assert re.findall("Host: +(.*)", printed) == ["n3 was a suspect in 3 of the latest 10 runs"]
