"""Which nights make a job, and what a history says of it. Each rule from both sides."""

import json
import math
from random import Random

import pytest
from histories import (
    BASELINE,
    FAILED,
    SOLVE,
    TODAY,
    history,
    nights,
    on_host,
    probes,
    status_of,
)
from history_trials import again, with_accidents, year_of_changes
from tool_harness import as_result, edited, night, save, tool, with_layout, with_threads

from halokit.decide.acceptance import note_for  # isort: skip
from halokit.decide.history import judge_nights  # isort: skip
from halokit.decide.nights import Figure, nights_of, purpose_of  # isort: skip
from halokit.stats.noise import Standard  # isort: skip

OFF = {"config.overlap": "off"}
NEW_VERSION = {"build.version": "0.9.0"}


def always(changes):
    return lambda day: changes


def from_day(first, changes):
    return lambda day: changes if day >= first else {}


def statuses(runs, **options):
    return [job.status for job in history(runs, **options).jobs]


@pytest.mark.parametrize(
    ("speeds", "status"),
    [
        ([1] * 5, 3),
        ([1] * 6, 0),
        ([1] * 6 + [0.951] * 3, 0),
        ([1] * 6 + [0.949] * 3, 1),
        ([1] * 6 + [0.8], 0),
        ([1] * 6 + [0.8] * 2, 1),
        ([1] * 16 + [0.88, 0.8], 1),
        ([1] * 16 + [0.8, 0.88], 1),
        ([1] * 6 + [0.9, 0.3], 1),
        ([1] * 6 + [0.3, 0.9], 1),
        ([1] * 3 + [1.2] * 4 + [1] * 3, 0),
        ([1] * 3 + [1.2] * 5 + [1] * 3, 1),
    ],
)
def test_a_loss_takes_six_runs_two_of_them_5_percent_below_a_lasting_level(speeds, status):
    assert status_of(nights(speeds)[::-1]) == status


def test_since_keeps_its_own_day():
    runs = nights([1] * 7)
    assert [status_of(runs, since=f"2030-01-0{day}") for day in (2, 3)] == [0, 3]


def test_a_latest_run_that_stands_apart_is_announced():
    for speeds, announced in (([1] * 6 + [0.8], True), ([1] * 5 + [0.5, 1], False)):
        (job,) = history(nights(speeds)).jobs
        assert ("the latest run stands apart" in job.verdict) == announced


@pytest.mark.parametrize(("tonight", "status"), [(0.76, "ok"), (0.74, "slow"), (0.2, "slow")])
def test_a_night_that_is_far_slower_is_an_alarm_until_a_good_one(tonight, status):
    assert statuses(nights([1] * 8 + [tonight])) == [status]
    assert status_of(nights([1] * 8 + [tonight])) == (status == "slow")
    assert status_of(nights([1] * 8 + [tonight, 1])) == 0


@pytest.mark.parametrize(("young", "status"), [([1, 1, 1, 0.5], 1), ([1, 0.5], 3), ([1, 1], 0)])
def test_a_young_job_that_halves_is_seen_though_another_ran_last(young, status):
    assert status_of(nights([1] * 8) + nights(young, first=2, job=BASELINE)) == status


def test_a_young_job_of_the_latest_night_must_vouch_for_itself_but_any_jobs_loss_stands():
    young = nights([1], first=7, job=BASELINE)
    assert status_of(young + nights([1] * 8)) == 3
    assert status_of(young + nights([1] * 6 + [0.5] * 2)) == 1


# A job outlives its circumstances


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (NEW_VERSION, "version: 0.2.0 -> 0.9.0"),
        (OFF, "-overlap: scatter_first -> off"),
        (with_threads(2), "-threads: 1 -> 2"),
        ({"config.note": "BIOS 2.1"}, "-note: unset -> BIOS 2.1"),
        ({"machine.modules": ["gcc/13", "mpich/4.2"]}, "module mpich: 4.1 -> 4.2"),
    ],
)
def test_a_loss_at_a_change_names_it(change, line):
    loaded = edited(SOLVE, {"machine.modules": ["gcc/13", "mpich/4.1"]})
    (job,) = history(nights([1] * 8 + [0.7] * 2, from_day(8, change), job=loaded)).jobs
    (step,) = job.trend.steps
    assert (job.status, job.since, step.changed) == ("loss", "2030-01-09", [line])
    assert step.ratio == pytest.approx(0.7, abs=0.001)
    assert any("-tier baseline" in remark for remark in step.remarks) == (change is NEW_VERSION)


def test_a_baseline_step_needs_no_other_tier():
    (job,) = history(nights([1] * 6 + [0.7] * 2, from_day(6, NEW_VERSION), job=BASELINE)).jobs
    assert job.status == "loss" and job.trend.steps[0].remarks == []


def test_an_earlier_night_with_the_same_setting_does_not_hide_the_loss():
    odd = (5, 9, 10)
    speeds = [0.7 if day in odd else 1 for day in range(11)]
    (job,) = history(nights(speeds, lambda day: with_threads(2) if day in odd else {})).jobs
    assert (job.status, job.since) == ("loss", "2030-01-10")


def test_a_loss_that_the_next_version_mends_is_over():
    def version(day):
        return {"build.version": f"0.{3 + day // 6}.0"}

    assert statuses(nights([1] * 6 + [0.7] * 6 + [1] * 2, version)) == ["ok"]


def test_a_share_of_the_memory_is_one_problem_whatever_grid_it_comes_to():
    def purposes(changes):
        sides = ({"config.nx": side, "problem.rows": 256 * side} for side in (16, 17))
        return {purpose_of(as_result(edited(SOLVE, side | changes))) for side in sides}

    assert (len(purposes({})), len(purposes({"config.memory_fraction": 0.04}))) == (2, 1)


def test_a_steps_neighbours_are_told_from_it():
    def changes(day):
        facts = {"mpi": day >= 5, "kernel": day >= 6, "architecture": day >= 7}
        facts |= {"environment.A": day >= 4, "environment.B": day >= 8, "environment.C": day}
        return {f"machine.{key}": str(int(value)) for key, value in facts.items()}

    (job,) = history(nights([1] * 6 + [0.5] * 6, changes)).jobs
    assert job.trend.steps[0].changed == [
        "kernel: 0 -> 1",
        "mpi: 0 -> 1 (one run earlier)",
        "architecture: 0 -> 1 (one run later)",
        "C: 5 -> 6 (changes in most runs)",
    ]


# Variants


@pytest.mark.parametrize(
    ("layouts", "jobs"),
    [("aabb", 1), ("aababb", 1), ("ababab", 2), ("abcabcabc", 3), ("aaaaaab" * 3, 2)],
)
def test_settings_that_keep_taking_turns_are_separate_jobs(layouts, jobs):
    runs = nights([1] * len(layouts), lambda day: with_layout("symmetric_" + layouts[day]))
    assert len(history(runs).jobs) == jobs


def test_an_option_that_is_switched_every_nine_nights_is_one_job():
    assert len(history(nights([1] * 54, lambda day: OFF if day // 9 % 2 else {})).jobs) == 1


@pytest.mark.parametrize(
    "variant",
    [always(OFF), always({"machine.mpi": "Other"}), lambda day: {"build.source_hash": str(day)}],
)
def test_variants_side_by_side_each_outlive_an_upgrade_and_keep_their_names(variant):
    upgrade = from_day(8, NEW_VERSION)
    steady = nights([1] * 11, upgrade)
    falling = nights([0.6] * 8 + [0.5] * 3, lambda day: variant(day) | upgrade(day))

    jobs = history(steady + falling).jobs
    assert sorted((job.status, len(job.runs)) for job in jobs) == [("loss", 11), ("ok", 11)]
    earlier = history(falling[:4] + steady[:4]).jobs
    assert [(job.name, job.runs[0].fom) for job in earlier] == [
        (job.name, job.runs[0].fom) for job in jobs
    ]


def test_a_variant_that_changes_its_own_setting_goes_on():
    changing = nights([0.6] * 7 + [0.5] * 2, lambda day: OFF | from_day(7, with_threads(2))(day))
    jobs = history(nights([1] * 9) + changing).jobs
    assert sorted((job.status, len(job.runs)) for job in jobs) == [("loss", 9), ("ok", 9)]


def test_a_version_that_is_tried_beside_the_old_and_then_replaces_it_is_held_to_the_old():
    old, new = nights([1] * 10), nights([0.7] * 12, always(NEW_VERSION), first=6)
    assert status_of(old + new[:8]) == 0
    retired, heir = history(old + new).jobs
    assert (retired.status, heir.status, heir.since) == ("retired", "loss", "2030-01-07")


def test_a_variant_that_was_dropped_does_not_take_the_job_that_later_adopts_its_setting():
    main = nights([1] * 14 + [0.7] * 2, from_day(14, OFF))
    assert sorted(statuses(main + nights([0.7] * 4, always(OFF), first=1))) == ["loss", "retired"]


def test_variants_that_began_alike_have_different_names():
    changed = nights([0.6] * 9, lambda day: OFF | from_day(3, with_threads(2))(day), first=1)
    jobs = history(nights([1] * 22) + changed + nights([0.5] * 3, always(OFF), first=19)).jobs
    assert len({job.name for job in jobs}) == len(jobs) == 3


def test_the_names_never_change():
    """Notes and dashboards hold them."""
    label = {"config.label": "Alps (GH200)"}
    runs = nights([1] * 3, always(label)) + nights([0.5] * 3, always(label | OFF))
    assert [job.name for job in history(runs).jobs] == [
        "alps-gh200-tuned-solve-0615ac",
        "alps-gh200-tuned-solve-c065e3",
    ]


@pytest.mark.parametrize(
    ("label", "name"),
    [("tuned", "tuned-solve"), ("Solve 2", "solve-2-tuned"), ("untuned", "untuned-tuned-solve")],
)
def test_a_name_says_nothing_twice(label, name):
    (job,) = history(nights([1], always({"config.label": label}))).jobs
    assert job.name.rpartition("-")[0] == name


# Nights that failed or never came


def test_a_job_with_a_loss_is_retired_after_a_week_of_other_jobs_runs():
    lost = nights([1] * 6 + [0.5] * 2)
    assert statuses(lost + nights([1] * 6, first=8, job=BASELINE)) == ["loss", "ok"]
    assert statuses(lost + nights([1] * 7, first=8, job=BASELINE)) == ["retired", "ok"]


def test_a_weekly_job_is_not_retired_between_its_runs():
    weekly = nights([1] * 6 + [0.5] * 2, every=7)
    assert status_of(weekly + nights([1] * 6, first=58, job=BASELINE)) == 1


def test_a_stray_date_in_the_future_retires_nothing():
    lost = nights([1] * 6 + [0.5] * 2, first=TODAY - 8)
    assert status_of(lost + nights([1], first=TODAY + 400, job=BASELINE)) == 1


@pytest.mark.parametrize(("speed", "changes", "status"), [(0.5, {}, "slow"), (1, FAILED, "failed")])
def test_a_run_from_a_clock_that_was_far_ahead_hides_no_later_one(speed, changes, status):
    runs = nights([1] * 6, first=TODAY - 7) + nights([1], first=TODAY + 400)
    found = history(runs + nights([speed], always(changes), first=TODAY - 1), max_age=3)
    assert [job.status for job in found.jobs] == [status]
    assert found.left_out[-1].endswith("00006.json: it is dated in the future")


def test_a_new_job_whose_every_run_is_dated_in_the_future_does_not_pass():
    new = nights([1, 1], always({"config.label": "new"}), first=TODAY + 400)
    found = history(nights([1] * 6, first=TODAY - 5) + new)
    assert found.outcome() == (2, "WATCH IN TROUBLE")
    assert found.trouble == ["every run of new is dated in the future, so none is judged"]


@pytest.mark.parametrize("label", [{}, {"config.label": "other"}])
@pytest.mark.parametrize(("days", "status"), [(1, "ok"), (20, "silent"), (400, "silent")])
def test_a_silent_job_is_caught_by_max_age_however_long_it_stays_so(days, status, label):
    silent = nights([1] * 6, always(label), first=TODAY - days - 5, job=BASELINE)
    found = history(silent + nights([1] * 6, first=TODAY - 5), max_age=2.5)
    assert sorted(job.status for job in found.jobs) == sorted([status, "ok"])
    assert found.outcome() == ((1, "STALE") if status == "silent" else (0, "NO STANDING LOSS"))


@pytest.mark.parametrize(("days", "status"), [(7, 0), (10, 1)])
def test_max_age_allows_for_a_weekly_jobs_rhythm(days, status):
    weekly = nights([1] * 6, first=TODAY - days - 35, job=BASELINE, every=7)
    assert status_of(weekly + nights([1] * 6, first=TODAY - 5), max_age=2) == status


def test_a_run_made_once_by_hand_is_not_expected_again():
    by_hand = nights([1], first=TODAY - 12, job=BASELINE)
    assert status_of(by_hand + nights([1] * 6, first=TODAY - 5), max_age=2) == 0


def test_a_run_that_is_still_going_is_left_out_until_it_must_have_been_killed():
    running = FAILED | {"complete": False, "incomplete": {"cause": "running"}}
    good = nights([1] * 6, first=TODAY - 9)
    found = history([*good, night(SOLVE, TODAY, 1, running)])
    assert found.outcome()[0] == 0 and found.left_out[0].endswith("it is still running")
    assert statuses([*good, night(SOLVE, TODAY - 2, 1, running)]) == ["failed"]


def failed_launch(day, **config):
    date = night(SOLVE, day, 1)["date"]
    config = {"mode": "solve", **config}
    return {"schema": 1, "date": date, "valid": False, "failure": "no launch", "config": config}


def test_a_launch_that_failed_is_a_failed_night_of_the_job_that_it_describes():
    good = nights([1] * 6) + nights([1] * 7, job=BASELINE)
    assert statuses([*good, failed_launch(6, tier="tuned")]) == ["failed", "ok"]
    assert status_of([*good, failed_launch(6, tier="tuned"), *nights([1], first=7)]) == 0
    assert statuses([*good, failed_launch(6, n=999)]) == ["ok", "ok", "failed"]


def test_only_the_latest_few_runs_that_are_left_out_are_printed(tmp_path):
    for day in range(12):
        save(tmp_path / f"{day}.json", failed_launch(day))
    printed = tool("history", tmp_path, "--json", tmp_path / "verdict.json", status=1)

    first, *others = [line for line in printed.splitlines() if line.startswith("Left out:")]
    assert "7 earlier runs" in first
    assert [line.split("/")[-1].split(".")[0] for line in others] == ["7", "8", "9", "10", "11"]
    assert len(json.loads((tmp_path / "verdict.json").read_text())["left_out"]) == 12


def test_a_failed_launch_that_states_little_goes_to_the_job_that_ran_last():
    former = nights([1] * 2, always({"config.ksp_atol": 0, "machine.environment": {}}))
    runs = [*former, *nights([1] * 8, first=2), failed_launch(10)]
    assert statuses(runs) == ["retired", "failed"]


def test_one_variants_success_does_not_hide_the_others_failure():
    failing = nights([0.6] * 7, lambda day: OFF | from_day(6, FAILED)(day))
    jobs = history(failing + nights([1] * 7)).jobs
    assert {job.runs[0].get("config.overlap"): job.status for job in jobs} == {
        "off": "failed",
        "scatter_first": "ok",
    }


def test_a_healthy_job_does_not_vouch_for_anothers_inconsistent_night():
    flawed = night(SOLVE, 0, 1, {"seconds.median": 99.0})
    assert history([flawed, night(BASELINE, 1, 1)]).doubts()
    assert not history([flawed, night(BASELINE, 9, 1)]).doubts()
    assert not history([flawed, night(SOLVE, 1, 1)]).doubts()


# A job that lands on any host


def wandering(seed, speed=lambda day: 1):
    random = Random(seed)
    hosts = random.choices("abcd", k=30)
    speeds = [
        speed(day) * (1.15 if host == "c" else 1) * math.exp(random.gauss(0, 0.01))
        for day, host in enumerate(hosts)
    ]
    (job,) = history(nights(speeds, lambda day: on_host(hosts[day]))).jobs
    return job


@pytest.mark.parametrize("seed", range(8))
def test_a_faster_host_is_the_cause_of_scatter_and_no_loss(seed):
    job = wandering(seed)
    (remark,) = job.trend.remarks()
    assert job.status == "ok" and "scatter" in remark and remark.endswith("faster on c")


def test_a_faster_host_hides_no_loss():
    job = wandering(0, lambda day: 0.9 if day >= 24 else 1)
    assert (job.status, job.since) == ("loss", "2030-01-25")


def test_a_job_that_moves_to_a_slower_host_for_good_has_a_loss():
    slow = {3, 6, *range(12, 20)}
    speeds = [0.85 if day in slow else 1 for day in range(20)]
    (job,) = history(nights(speeds, lambda day: on_host("b" if day in slow else "a"))).jobs
    assert job.trend.loss and job.trend.steps[-1].changed[0].startswith("hosts: a -> b")


# Probes


@pytest.mark.parametrize(("figure", "name"), [("latency", "8"), ("bandwidth", "1048576")])
def test_a_probes_latency_and_bandwidth_are_each_followed_like_a_fom(figure, name):
    found = history([probes(day, **{figure: 0.8 if day >= 6 else 1}) for day in range(8)])
    (job,) = found.jobs
    (lost,) = [probe for probe in found.probes() if probe.status != "ok"]
    assert found.outcome() == (1, "STANDING LOSS") and len(found.probes()) == 2
    assert (lost.name, lost.since()) == (f"{job.name}/latency-h-h-{name}-bytes", "2030-01-07")
    assert lost.lost_share() == pytest.approx(0.2, abs=0.001)
    assert lost.fitted(7) == pytest.approx({"latency": 2.5, "bandwidth": 8000}[figure], rel=0.001)


def test_probes_that_get_faster_are_no_loss():
    assert status_of([probes(day, 1 + day // 6, 1 + day // 6) for day in range(9)]) == 0


@pytest.mark.parametrize(
    ("failed", "verdict"),
    [((2, 6), "no standing loss"), ((2, 4, 6), "3 of 8 runs failed since 2030-01-03")],
)
def test_launches_that_keep_failing_count_alike_for_probes_and_solves(failed, verdict):
    runs = [probes(day) | {"valid": day not in failed} for day in range(10)]
    runs += nights([1] * 10, lambda day: FAILED if day in failed else {})
    found = history(runs)
    assert [job.verdict for job in found.jobs] == [verdict] * 2

    notes = [note_for(found, job.name, "why", "ops") for job in found.jobs]
    assert (status_of(runs), status_of(runs, notes=notes)) == (len(failed) == 3, 0)


def forty_probes(speed):
    """A month, in which `speed` gives that of each figure on each day."""
    (model,) = nights_of(as_result(probes(0)))
    month = [again(model, day) for day in range(30)]
    for day, run in enumerate(month):
        times = [(1 + day % 3 / 1e3) / speed(figure, day) for figure in range(40)]
        run.probes = {str(figure): Figure(time, "us") for figure, time in enumerate(times)}
    (job,) = judge_nights(month, Standard()).jobs
    return job


@pytest.mark.parametrize(
    ("figures", "days", "status"),
    [
        (2, {29}, "ok"),
        (3, {29}, "slow"),
        (1, {28, 29}, "loss"),
        (1, {16, 19, 22, 25}, "ok"),
        (1, {13, 16, 19, 22, 25}, "loss"),
    ],
)
def test_among_many_probes_an_accident_must_be_borne_out(figures, days, status):
    job = forty_probes(lambda figure, day: 0.3 if figure < figures and day in days else 1)
    assert job.status == status


def test_one_of_a_few_probes_is_slow_at_once():
    assert statuses([probes(day, bandwidth=0.4 if day == 7 else 1) for day in range(8)]) == ["slow"]


def test_a_few_lucky_nights_set_no_standard():
    found, _ = year_of_changes(275, with_accidents)
    assert found.outcome()[0] == 0
