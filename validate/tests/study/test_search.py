"""How well a search chooses among scripted FOMs. run/peers/tuning-trials does so at length."""

import runpy

import pytest
from tool_harness import ROOT

from halokit.stats.noise import Standard  # isort: skip
from halokit.study import search  # isort: skip
from halokit.study.standings import Trial, standings_of  # isort: skip

one_search = runpy.run_path(str(ROOT / "run/peers/tuning-trials"))["one_search"]


@pytest.mark.parametrize("spread", ["evenly over 30%", "evenly over 10%"])
def test_it_comes_within_2_percent_in_half_the_runs(spread):
    found = [one_search(spread, "none", 10, seed) for seed in range(20)]
    assert sum(each.is_good for each in found) >= 19
    assert max(each.runs for each in found) <= 24 * 10 / 2


def test_equal_cases_are_called_tied():
    assert all(one_search("all equal", "none", 10, seed).is_tied for seed in range(5))


def searched(speeds, machine):
    state = search.Search(list(speeds), [], search.budget_for(len(speeds), 10), Standard())
    while cases := search.next_round(state):
        for case in cases:
            jitter = 1 + 0.002 * (len(state.trials) * 7 % 5)
            state.trials.append(Trial(case, speeds[case] * machine(len(state.trials)) * jitter))
    return standings_of(state.trials, state.standard)


@pytest.mark.parametrize("change", range(4, 30, 5))
@pytest.mark.parametrize("after", [0.5, 2])
def test_a_machine_that_changes_speed_does_not_pick_the_winner(change, after):
    speeds = {f"case {number}": 1 - 0.03 * number for number in range(12)}
    standings = searched(speeds, lambda run: after if run >= change else 1)
    assert standings.leader(list(speeds)) == "case 0"


@pytest.mark.parametrize("disturbed", range(12))
def test_nor_does_one_disturbed_run(disturbed):
    speeds = {f"case {number}": 1 - 0.03 * number for number in range(6)}
    standings = searched(speeds, lambda run: 0.3 if run == disturbed else 1)
    assert standings.leader(list(speeds)) == "case 0"


def test_clear_losers_are_dropped_after_two_runs():
    standings = searched({"a": 1, "b": 1, "c": 0.7, "d": 0.5}, lambda _: 1)
    assert standings.runs["c"] == standings.runs["d"] == 2
