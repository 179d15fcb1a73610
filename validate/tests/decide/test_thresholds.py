"""Each threshold and rule of validate/halokit/decide, from both sides, without files."""

import math
from pathlib import Path

import pytest
from tool_harness import as_result, at_speed, edited, later_sample, with_threads

from halokit import BadInput  # isort: skip
from halokit.decide import bids, comparison, pairing, ranking, sizes  # isort: skip
from halokit.decide.submission import Submission, Terms  # isort: skip
from halokit.report.verdict import verdict_of  # isort: skip
from halokit.results.result import Result  # isort: skip
from halokit.stats import noise  # isort: skip

# Without its events and roofline, a result is quick to copy and to judge.
BARE = {"config.log_view": False, "config.roofline": False, "events": None, "roofline": None}
SOLVE = edited(later_sample("solve"), BARE)
SEEDED = edited(later_sample("seeded"), BARE)
STANDARD, EXACT = noise.Standard(), noise.Standard(noise=0)
STEADY = (1, 1.0001, 0.9999, 1.0002, 0.9998)


def runs_at(speeds, changes=None, data=SOLVE):
    return [as_result(edited(at_speed(data, speed), changes or {})) for speed in speeds]


def unjudged(data):
    return Result(Path("x.json"), {"config": {"mode": "solve"}} | data)


@pytest.mark.parametrize(
    ("speed", "margin", "worded", "status"),
    [
        (0.949, 0, "slower", 1),
        (0.951, 0, "unchanged", 0),
        (1.049, 0, "unchanged", 0),
        (1.051, 0, "faster", 0),
        (0.9, 0.105, "slower", 1),
        (0.9, 0.106, "cannot tell", 3),
        (1.1, 0.095, "faster", 0),
        (1.1, 0.096, "cannot tell, but not slower", 0),
        (1, 0.048, "unchanged", 0),
        (1, 0.049, "cannot tell, but not slower", 0),
        (1, 0.051, "cannot tell, but not slower", 0),
        (1, 0.052, "cannot tell", 3),
    ],
)
def test_a_change_is_beyond_5_percent_and_its_interval(speed, margin, worded, status):
    standard = noise.Standard(noise=margin / 1.95996 / 2**0.5)
    old, new = ([unjudged({"fom": {"value": fom}})] for fom in (1, speed))
    finding = comparison.compare_foms(old, new, standard)
    assert (finding.worded(), finding.status()) == (worded, status)


def finding_at(speed, standard=EXACT, old_events=None, new_events=None):
    def run(fom, events):
        table = {name: {"seconds": seconds} for name, seconds in (events or {}).items()}
        return [unjudged({"fom": {"value": fom}, "events": table})] * 2

    return comparison.compare_foms(run(1, old_events), run(speed, new_events), standard)


def test_a_regression_outranks_doubt_and_doubt_outranks_a_pass():
    same, slower, unsure = finding_at(1), finding_at(0.5), finding_at(1, noise.Standard(noise=1))
    mixes = [same, same], [same, unsure], [unsure, slower, same]
    assert list(map(comparison.overall_status, mixes)) == [0, 3, 1]


@pytest.mark.parametrize(
    ("lost", "blamed"),
    [
        ({"KSPSolve": 99, "VecNorm": 9, "VecAXPY": 8}, ["VecNorm"]),
        ({"VecNorm": 9, "MatMult": 8}, ["VecNorm"]),
        ({"MatMult": 9, "MatMultDiag": 3.1, "VecNorm": 5}, ["MatMult", "MatMultDiag"]),
        ({"MatMult": 9, "MatMultDiag": 2.9}, ["MatMult"]),
        ({"MatMult": 9, "CGDirMultDot": 4, "VecScatterEnd": 3.5}, ["MatMult", "CGDirMultDot"]),
        ({"MatMult": 4.6, "VecScatterEnd": 9}, ["MatMult", "VecScatterEnd"]),
        ({"MatMult": 4.4, "VecScatterEnd": 9}, ["VecScatterEnd"]),
        ({"VecNorm": 0, "VecAXPY": -0.5}, ["unknown; no event moved that way"]),
        ({}, ["unknown; run both sides with -log_view"]),
    ],
)
def test_the_event_that_moved_most_is_responsible(lost, blamed):
    quick, slow = dict.fromkeys(lost, 1), {name: 1 + seconds for name, seconds in lost.items()}
    for finding in (finding_at(0.5, EXACT, quick, slow), finding_at(2, EXACT, slow, quick)):
        assert [part.split(" (")[0] for part in finding.cause.split(", and in it ")] == blamed
        assert "noise" not in finding.cause
    assert finding_at(1, EXACT, quick, slow).cause == ""


@pytest.mark.parametrize(
    ("times", "deviation", "verdict"),
    [
        ([1, 1, 1, 1.052], 0, "unchanged"),
        ([1, 1, 1, 1.053], 0, "slower"),
        ([0.5, 0.5, 0.5, 1.053], 0, "slower"),
        ([0.9] * 4, 0, "faster"),
        ([1.1] * 4, 0.026, "slower"),  # five tests share the risk: 2.576 standard errors
        ([1.1] * 4, 0.0265, "cannot tell"),
        ([1 / 1.1] * 4, 0.0265, "cannot tell"),
    ],
)
def test_a_probe_is_slower_if_any_size_is(times, deviation, verdict):
    def run(times):
        rows = [{"bytes": size, "microseconds": time} for size, time in enumerate(times)]
        return [unjudged({"probes": {"bw": rows}})]

    (finding,) = comparison.compare_probes(
        run([1] * 4), run(times), noise.Standard(noise=deviation)
    )
    assert finding.verdict == verdict
    assert bool(finding.cause) == (verdict in ("slower", "faster"))


def test_sides_are_paired_only_if_they_hold_the_same_jobs():
    one, two, three = (runs_at([1], with_threads(count)) for count in (1, 2, 3))
    assert [pair[1:] for pair in pairing.matched(one, two)] == [(one, two)]
    assert [pair[1:] for pair in pairing.matched(one + two, two + one)] == [
        (one, one),
        (two, two),
    ]
    for old, new, side in (
        (one + two, one, "old"),
        (one, one + two, "new"),
        (one + two, one + three, "old"),
    ):
        with pytest.raises(BadInput, match=f"the {side} runs are not repeats"):
            list(pairing.matched(old, new))
    for change in ({"config.label": "other"}, {"build.version": "0.3.0"}):
        later = [run for n in (1, 2) for run in runs_at([1], with_threads(n) | change)]
        assert len(list(pairing.matched(one + two, later))) == 2
        with pytest.raises(BadInput, match="not repeats"):
            list(pairing.matched(one, one + later[:1]))


def submission(seeded_speeds, seed=None, plain_speeds=STEADY):
    """Seeded jobs beside plain ones of the same norm."""
    plain = runs_at(plain_speeds, {"config.coefficient_seed": None}, SEEDED)
    seeded = runs_at([speed * 1.00001 for speed in seeded_speeds], data=SEEDED)
    return Submission("", None, plain + seeded, Terms(seed=seed))


def test_a_submission_takes_five_jobs_and_five_of_the_buyers_seed():
    assert submission([]).faults == submission(STEADY, seed=5).faults == []
    assert submission([], plain_speeds=STEADY[:4]).faults == ["it has 4 jobs to count, not 5"]
    assert submission(STEADY[:4], seed=5).faults == ["it has 4 seed-5 jobs to count, not 5"]
    assert submission(STEADY, seed=0).faults == ["it has 0 seed-0 jobs to count, not 5"]


@pytest.mark.parametrize(
    ("speeds", "broken", "unsettled"),
    [
        ([0.951 * speed for speed in STEADY], False, False),
        ([0.949 * speed for speed in STEADY], True, False),
        ([1.5 * speed for speed in STEADY], False, False),
        ([0.9, 0.95, 1, 1.05, 1.1], False, False),
        ([0.7, 0.8, 1, 1.2, 1.3], False, True),
    ],
)
def test_seeded_jobs_may_be_no_more_than_5_percent_slower(speeds, broken, unsettled):
    row = submission(speeds)
    assert (bool(row.faults), row.unsettled()) == (broken, unsettled)
    assert any("settles nothing" in note for note in row.notes) == unsettled


@pytest.mark.parametrize(
    ("speeds", "kept"),
    [
        ([1, 1, 1, 1, 1.149], [1, 1, 1, 1, 1.149]),
        ([1, 1, 1, 1, 1.151], [1] * 4),
        ([2, 2, 2, 2, 2 / 1.149], [2 / 1.149, 2, 2, 2, 2]),
        ([2, 2, 2, 2, 2 / 1.151], [2] * 4),
        ([1, 1, 1, 2], [1, 1, 1, 2]),
        ([1, 1, 1, 2, 0.4], [1, 1, 1, 2]),
        ([0.9, 0.9, 1, 1.1, 1.5], [0.9, 0.9, 1, 1.1, 1.5]),  # on a noisy machine that is no stray
        ([1] * 7 + [2, 3, 4], [1] * 7 + [2]),
    ],
)
def test_one_of_five_jobs_may_stray_by_15_percent(speeds, kept):
    assert sorted(ranking.without_strays(speeds)) == kept


@pytest.mark.parametrize("key", ["version", "commit", "source_hash", "compiler", "flags"])
def test_seeded_and_plain_jobs_are_of_one_build(key):
    runs = runs_at(STEADY[:2]) + runs_at([2], {"build." + key: "other"})
    assert f"not of one build: {key}" in str(Submission("", None, runs, Terms()).faults)


def test_a_submission_is_of_one_problem():
    runs = runs_at(STEADY) + runs_at([2], data=SEEDED)
    assert "not of one problem" in str(Submission("", None, runs, Terms()).faults)


def test_a_figure_needs_every_job():
    row = Submission("", None, runs_at([1, 2, 9]), Terms())
    assert row.fom() == row.jobs[1].get("fom.value")
    assert row.median_of(lambda run: run is not row.jobs[0]) is None


def bid(system, speed, changes=None, name="a", speeds=STEADY):
    own = {"config.label": system, "config.options_file": f"own/{name}.opts"}
    return runs_at([speed * factor for factor in speeds], own | (changes or {}))


def test_systems_are_ranked_fastest_first_and_those_at_fault_last():
    runs = bid("base", 1) + bid("cheat", 9, speeds=STEADY[:4]) + bid("best", 2) + bid("worst", 0.5)
    runs += bid("base", 3, name="b") + bid("other", 7, name="b")
    standings = bids.scores_of(runs, Terms(weights=[("b", 0)])).standings
    assert [(s.system, s.obstacle) for s in standings] == [
        ("best", ""),
        ("base", ""),
        ("worst", ""),
        ("cheat", "breaks a rule"),
        ("other", "no ratio for a/tuned"),
    ]


def test_weights_multiply_and_a_row_of_no_weight_may_be_missing():
    runs = bid("x", 1) + bid("x", 1.5, name="b") + bid("y", 2) + bid("y", 12, name="b")

    def overall(runs, *weights):
        standings = bids.scores_of(runs, Terms(weights=weights)).standings
        return next(standing.overall for standing in standings if standing.system == "y")

    assert overall(runs, ("a", 2), ("a/tuned", 1.5), ("tuned", 7)) == pytest.approx(2**1.5)
    assert overall(runs[:15], ("b", 0)) == pytest.approx(2)
    assert overall(runs[:15]) is None
    with pytest.raises(BadInput, match="every weight is zero"):
        overall(runs, ("tuned", 0))


@pytest.mark.parametrize(("heavy", "first", "second"), [("a", "y", "x"), ("b", "x", "y")])
def test_weights_decide_the_places_and_the_interval(heavy, first, second):
    """Unweighted, the two would tie: y is twice as fast at a, and half as fast at b."""
    runs = bid("x", 1) + bid("x", 3, name="b") + bid("y", 2) + bid("y", 1.5, name="b")
    terms = Terms(weights=[(heavy, 3)], standard=noise.Standard(noise=0.02))
    standings = {standing.system: standing for standing in bids.scores_of(runs, terms).standings}
    assert (standings[first].place, standings[second].place) == (1, 2)
    deviation = 0.02 * math.sqrt(2 * (0.75**2 + 0.25**2) / 5)  # two systems, five jobs a row
    of_medians = deviation * math.sqrt(math.pi / 2)
    assert standings["y"].margin == pytest.approx(1.95996 * of_medians, rel=1e-4)


def test_the_notes_say_what_the_table_cannot():
    def notes(other, **terms):
        metered = {"build.version": "0.1.0", "energy": {"source": "rapl", "node_joules": 1}}
        runs = bid("x", 1, metered, speeds=[1]) + bid("y", 2, metered | other, speeds=[1])
        return " ".join(bids.scores_of(runs, Terms(**terms)).notes)

    assert "untested for x, y" in notes({}) and "no input's rules hold a" in notes({})
    assert not any(word in notes({}, seed=0) for word in ("untested", "meters", "sources"))
    assert "different meters" in notes({"energy": {"source": "other", "node_joules": 1}})
    assert "the sources differ" in notes({"build.source_hash": "ab"})


def curves(rows, ranks=2):
    def run(rows):
        config = {"mode": "solve", "ranks": ranks}
        return unjudged({"config": config, "problem": {"rows": rows}, "fom": {"value": 6}})

    return sizes.curves_of([run(ranks * each) for each in rows])


def test_a_curve_takes_four_sizes_that_span_a_factor_of_eight():
    assert [curve.rates for curve in curves([10, 20, 30, 80])] == [
        dict.fromkeys([10, 20, 30, 80], 3)
    ]
    assert curves([10, 20, 80]) == curves([10, 20, 30, 79]) == []


def test_a_curve_is_level_within_15_percent_and_holds_a_half_and_four_fifths():
    def conclusion(*rates):
        return sizes.Curve("", "", "", dict(enumerate(rates, 1)), []).conclusion()

    assert "levelled" not in conclusion(1, 90, 100, 105)
    assert "not levelled" in conclusion(1, 90, 100, 105.1)
    assert "50% from 2 rows a rank and 80% from 4" in conclusion(49.9, 50, 79.9, 80, 100, 100)
    assert "(the smallest size) and under 80% at the largest" in conclusion(100, 100, 100, 79)


def test_a_sweep_doubles_in_volume_and_stops_well_short_of_its_largest_size():
    assert sizes.sides_below(math.ceil(1.4 * 16**3), 8) == [8, 10, 13, 16]
    assert sizes.sides_below(math.floor(1.4 * 16**3), 8) == [8, 10, 13]


def test_an_erratic_bid_earns_no_tie_by_its_noise():
    runs = bid("steady", 1) + bid("erratic", 0.5, speeds=(0.1, 0.3, 1, 3, 10))
    scores = bids.scores_of(runs, Terms())
    assert [(s.system, s.place) for s in scores.standings] == [("steady", 1), ("erratic", 2)]
    assert "too uncertain to earn a tie" in verdict_of(scores)[1]


def test_a_projection_gains_nothing_by_the_width_of_its_interval():
    def places(*claims):
        standings = [ranking.Standing(str(c), c[1], "", ranking.level_between(*c)) for c in claims]
        return [standing.place for standing in ranking.placed(standings, STANDARD)]

    assert places((101, 101, 101), (100, 100, 100)) == [1, 1]
    assert places((90, 100, 110), (1e-3, 50, 1e9)) == [1, 2]


def test_the_verdict_names_the_best_buy_and_the_excluded():
    runs = bid("a", 1) + bid("b", 2) + bid("c", 9, speeds=STEADY[:4])
    said = " ".join(verdict_of(bids.scores_of(runs, Terms(prices=[("a", 1), ("b", 3)]))))
    assert said.endswith("For the price, a gives 50% more than b. c is excluded (breaks a rule).")
