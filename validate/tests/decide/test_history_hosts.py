"""Each host's history, and the error rates of a few seeded years and fleets."""

from random import Random

import history_trials as trials
import pytest
from histories import HOSTS, history, screen, status_of


def screens(speeds, suspects=lambda day: (), hosts=HOSTS, every=1, machine=lambda day: 1):
    """n2 runs at these speeds, or is missing where one is None. The others differ by 3% each."""
    runs = []
    for number, speed in enumerate(speeds):
        fleet = {
            host: machine(number) * (0.94 + 0.03 * place) * (1 + (number * place) % 3 / 1e3)
            for place, host in enumerate(hosts)
        }
        if speed is None:
            del fleet["n2"]
        else:
            fleet["n2"] *= speed
        runs.append(screen(every * number, fleet, suspects(number)))
    return runs


def sick(runs):
    return {host.name: (host.status, host.since) for host in history(runs).sick_hosts()}


@pytest.mark.parametrize(
    ("speeds", "since"),
    [
        ([1] * 8, None),
        ([1] * 2 + [0.9] * 2, None),
        ([1] * 6 + [0.96] * 4, None),
        ([1] * 6 + [0.94] * 4, "2030-01-07"),
        ([1] * 6 + [0.5], None),
        ([1] * 6 + [0.5] * 2, "2030-01-07"),
        ([0.5] * 7, "2030-01-01"),
        ([1] * 6 + [0.5] * 3 + [1] * 2, None),
        ([1] * 4 + [0.85] * 36, "2030-01-05"),
    ],
)
def test_a_host_is_named_while_it_is_below_its_own_level_or_far_below_its_like(speeds, since):
    assert sick(screens(speeds)) == ({"n2": ("slow", since)} if since else {})


def test_one_run_is_enough_if_it_found_the_host_far_slower_itself():
    runs = screens([1] * 6 + [0.5], lambda day: [("slow", "n2")] * (day == 6))
    found = history(runs)
    assert found.outcome() == (1, "SICK HOSTS")
    assert found.sick_hosts()[0].speed == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("mended", "named"), [({1: "n0", 3: "n1"}, ["n2"]), ({1: "n0", 3: "n1", 5: "n3"}, [])]
)
def test_one_run_is_not_enough_where_hosts_keep_dipping_so_and_recovering(mended, named):
    slow_on = {**mended, 8: "n2", 9: "n2"}
    runs = []
    for day in range(10):
        speeds = {host: 1 + day * place % 3 / 1e3 for place, host in enumerate(HOSTS)}
        slow = [slow_on[day]] if day in slow_on else []
        speeds |= dict.fromkeys(slow, 0.6)
        runs.append(screen(day, speeds, [("slow", host) for host in slow]))
    assert (list(sick(runs[:-1])), list(sick(runs))) == (named, ["n2"])


def test_a_host_that_fades_by_2_percent_a_week_is_named_within_six():
    assert list(sick(screens([0.98**week for week in range(7)], every=7))) == ["n2"]


def test_the_first_copy_does_not_speak_for_the_job():
    found = history(screens([1] * 6 + [0.5] * 2, hosts=["n2", "n0", "n1", "n3", "n4"]))
    assert [job.status for job in found.jobs] == ["ok"] and len(found.sick_hosts()) == 1


def test_a_whole_machine_that_slows_is_a_loss_of_the_job_and_of_no_host():
    found = history(screens([1] * 8, machine=lambda day: 0.8 if day >= 6 else 1))
    assert found.outcome() == (1, "STANDING LOSS") and not found.sick_hosts()


def test_older_processors_are_a_job_of_their_own_and_judged_among_their_like():
    def mixed(day, old_speed):
        speeds = {host: 1 + day / 1e4 for host in HOSTS} | dict.fromkeys(("o0", "o1"), old_speed)
        return screen(day, speeds, processors=dict.fromkeys(("o0", "o1"), "Old"))

    runs = [mixed(day, 0.6 + day / 1e4) for day in range(6)]
    assert status_of(runs) == 0 and len(history(runs[:1]).jobs) == 2
    found = history([*runs, mixed(6, 0.5), mixed(7, 0.501)])
    assert [job.status for job in found.jobs if "processor Old" in job.title] == ["loss"]
    assert not found.sick_hosts()


@pytest.mark.parametrize(("processor", "runs_needed"), [("New", 2), ("Newer", 1)])
def test_a_node_that_is_replaced_under_its_name_is_cleared(processor, runs_needed):
    healthy = dict.fromkeys(HOSTS, 1)
    runs = screens([1] * 4 + [0.85] * 3)
    runs += [screen(day, healthy, processors={"n2": processor}) for day in (7, 8)]
    assert "n2" in sick(runs[: 6 + runs_needed]) and "n2" not in sick(runs[: 7 + runs_needed])


def test_a_sick_host_that_is_taken_out_stops_the_alarm_after_a_week():
    speeds = [1] * 4 + [0.5] * 2
    assert [status_of(screens(speeds + [None] * days)) for days in (6, 7)] == [1, 0]


@pytest.mark.parametrize(
    ("nights", "since"),
    [
        (range(2, 12), "2030-01-03"),
        (range(10, 12), None),
        (range(2, 11), "2030-01-03"),
        (range(2, 10), None),
        ((0, 4, 8), "2030-01-01"),
    ],
)
def test_a_link_that_keeps_being_a_suspect_is_an_alarm_until_it_is_spared(nights, since):
    runs = screens([1] * 12, lambda day: [("link", "n2")] * (day in nights))
    assert sick(runs) == ({"n2": ("suspect", since)} if since else {})
    assert status_of(runs) == bool(since)


# run/peers/history-trials takes many more of these.


@pytest.mark.parametrize("seed", range(5))
def test_a_loss_at_one_of_many_changes_is_dated_and_the_changes_alone_are_none(seed):
    assert trials.is_reported_and_dated(*trials.year_of_changes(seed, trials.gaussian, 0.1, 120))
    history, _ = trials.year_of_changes(seed, trials.heavy_tailed, days=120)
    assert history.outcome()[0] == 0


def test_forty_noisy_probes_raise_no_alarm():
    assert [trials.month_of_probes(seed, trials.gaussian).outcome()[0] for seed in range(8)] == [
        0
    ] * 8


@pytest.mark.parametrize(
    ("noise", "least"),
    [(trials.gaussian, 20), (trials.heavy_tailed, 19), (trials.with_accidents, 18)],
)
def test_among_1000_hosts_those_that_fade_are_named_and_no_others(noise, least):
    named = trials.named_in(trials.screens(0, noise, 1000, range(0, 43, 7), fades_from=0))
    assert named <= trials.FADING and len(named) >= least


def test_among_passing_suspicions_only_a_lasting_one_is_named():
    nights = trials.screens(0, trials.gaussian, 200, range(30))
    random = Random(0)
    for run in nights:
        run.suspicions = {host: {"link"} for host in random.sample(run.all_hosts, 4)}
    assert not trials.named_in(nights)

    for run in nights[-5:]:
        run.suspicions["n00007"] = {"link"}
    assert trials.named_in(nights) == {"n00007"}


@pytest.mark.parametrize("noise", [trials.gaussian, trials.heavy_tailed, trials.with_accidents])
def test_unequal_hosts_that_miss_nights_get_no_name(noise):
    assert not trials.named_in(trials.screens(0, noise, 1000, range(0, 183, 7), unequal=True))


def test_a_node_that_is_missing_from_a_screen_is_no_change_of_placement():
    runs = [screen(day, dict.fromkeys(HOSTS, 1)) for day in range(6)]
    runs += [screen(day, dict.fromkeys(HOSTS[:-1], 0.8)) for day in (6, 7)]
    (job,) = history(runs).jobs
    changed = [line.partition(":")[0] for line in job.trend.steps[0].changed]
    assert sorted(changed) == ["hosts", "nodes"]


@pytest.mark.parametrize(("seed", "weeks"), [(0, 3), (2, 5)])
def test_a_young_fleet_knows_its_accidents_already(seed, weeks):
    nights = trials.screens(seed, trials.with_accidents, 1000, range(0, 7 * weeks, 7))
    assert not trials.named_in(nights)
