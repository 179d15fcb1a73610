"""validate/compare, and the statistics behind it."""

import math
from random import Random
from xml.etree import ElementTree

import pytest
from scipy import stats
from tool_harness import (
    HOSTILE,
    SAMPLES,
    STALE_FOM,
    at_speed,
    edited,
    noisy_runs,
    sample,
    save,
    tool,
    with_layout,
    with_slow_events,
    with_threads,
)

from halokit.decide import comparison  # isort: skip
from halokit.results.result import Result  # isort: skip
from halokit.stats import noise  # isort: skip

STANDARD = noise.Standard()


def speeds(random, level, runs=5):
    return [level * random.gauss(1, 0.02) for _ in range(runs)]


@pytest.mark.parametrize("freedom", [1, 2, 2.3, 8, 40, 1e5])
def test_quantiles_match_scipys(freedom):
    for confidence in (0.5, 0.95, 0.9999, 1 - 1e-7):
        right = stats.t.ppf((1 + confidence) / 2, freedom)
        assert noise.quantile(confidence, freedom) == pytest.approx(right, rel=1e-3)


def test_the_interval_is_welchs():
    random = Random(1)
    old, new = speeds(random, 1, 9), [random.gauss(1, 0.1) for _ in range(6)]
    logs = [list(map(math.log, side)) for side in (new, old)]
    right = stats.ttest_ind(*logs, equal_var=False).confidence_interval()
    found = noise.estimate(old, new, STANDARD)
    assert (found.centre, found.margin) == pytest.approx(
        (sum(right) / 2, (right[1] - right[0]) / 2), rel=5e-3
    )


@pytest.mark.parametrize("threshold", [0.05, 0.02, 0])
def test_false_alarms_and_power_with_2_percent_noise_and_five_runs(threshold):
    random, standard = Random(2), noise.Standard(threshold)

    def share_slower(level):
        pairs = [(speeds(random, 1), speeds(random, level)) for _ in range(2000)]
        return sum(noise.estimate(*pair, standard).verdict() == "slower" for pair in pairs) / 2000

    shares = share_slower(1), share_slower(0.9), share_slower(1 / 1.1)
    print(shares)
    assert shares[0] <= 0.05 and min(shares[1:]) >= 0.95


def test_hundreds_of_message_sizes_raise_no_more_false_alarms_than_one():
    random = Random(3)

    def probe_run():
        rows = lambda: [{"bytes": 2**i, "microseconds": random.gauss(1, 0.05)} for i in range(23)]  # noqa: E731
        data = {"config": {"mode": "probe"}, "probes": {name: rows() for name in "abcdefgh"}}
        return Result(SAMPLES / "x.json", data)

    sides = [[probe_run() for _ in range(5)] for _ in range(200)]
    found = [comparison.compare_probes(*sides[i : i + 2], STANDARD) for i in range(0, 200, 2)]
    assert sum(comparison.overall_status(findings) == 1 for findings in found) <= 5


@pytest.mark.parametrize(
    ("speed", "spread", "status", "verdict"),
    [
        (1, 0.01, 0, "unchanged"),
        (1.2, 0.02, 0, "faster"),
        (0.9, 0.02, 1, "slower"),
        (1, 0.1, 3, "cannot tell"),
    ],
)
def test_verdicts_exit_statuses_and_junit(tmp_path, speed, spread, status, verdict):
    random, data = Random(4), sample("solve")
    old = noisy_runs(tmp_path / "old", data, random, noise=spread)
    new = noisy_runs(tmp_path / "new", data, random, speed, noise=spread)
    printed = tool("compare", old, new, "--junit", tmp_path / "junit.xml", status=status)
    assert next(line for line in printed.splitlines() if line.startswith("  FOM")).endswith(verdict)
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    totals = [int(suite.get(key)) for key in ("tests", "failures", "skipped")]
    assert totals == [1, status == 1, status == 3]
    if status == 1:
        tool("compare", old, new, "--threshold", "20%")


def test_the_advised_runs_settle_it():
    def pair(runs):
        return [[level * (1 + 0.05 * (-1) ** i) for i in range(runs)] for level in (1, 0.93)]

    first = noise.estimate(*pair(4), STANDARD)
    runs = first.runs_to_settle()
    assert first.verdict() == "cannot tell" and 5 <= runs <= 8
    assert noise.estimate(*pair(runs + runs % 2), STANDARD).verdict() == "slower"


def test_single_runs_cannot_tell_however_steady_their_samples(tmp_path):
    median = sample("solve")["seconds"]["median"]
    level = {"seconds.min": median, "seconds.max": median, "seconds.spread": 0}
    samples = {"seconds.samples": [median] * 100, "config.repeat": 100}
    steady = edited(sample("solve"), level | samples)
    old, new = save(tmp_path / "a.json", steady), save(tmp_path / "b.json", at_speed(steady, 0.8))
    assert "one run a side" in tool("compare", old, new, status=3)
    tool("compare", old, new, "--noise", "2", status=1)
    tool("compare", noisy_runs(tmp_path / "history", steady, Random(5)), new, status=1)


def test_it_names_the_event_and_what_else_changed(tmp_path):
    random, data = Random(6), sample("solve")
    slow = with_slow_events(data, 1 / 1.5, "KSPSolve", "MatMult", "VecScatterEnd")
    changes = {"build.compiler": "cc 99", "machine.mpi": HOSTILE}
    changes |= {"machine.environment.UCX_TLS": "tcp", "machine.placement.1.cpus": "17"}
    old = noisy_runs(tmp_path / "old", data, random)
    new = noisy_runs(tmp_path / "new", edited(slow, changes), random)
    printed = tool("compare", old, new, "--junit", tmp_path / "junit.xml", status=1)
    assert "responsible: MatMult (" in printed and "and in it VecScatterEnd (" in printed
    for change in ("-> cc 99", "-> " + HOSTILE, "UCX_TLS: unset -> tcp", " 0:17"):
        assert change in printed
    assert HOSTILE in ElementTree.parse(tmp_path / "junit.xml").findtext("testcase/system-out")


def test_a_fom_that_its_samples_contradict_is_left_out_and_named(tmp_path):
    random, data = Random(12), sample("solve")
    old = noisy_runs(tmp_path / "old", data, random, noise=0.005)
    new = noisy_runs(tmp_path / "new", edited(data, STALE_FOM), random, noise=0.005)
    assert "no run of its job is left" in tool("compare", old, new, status=2)
    noisy_runs(new, data, random, 0.8, runs=3, noise=0.005)
    printed = tool("compare", old, new, "--junit", tmp_path / "junit.xml", status=1)
    assert "5 old runs, 3 new" in printed
    for text in (printed, (tmp_path / "junit.xml").read_text()):
        assert f"left out {new / '4.json'}: seconds.median is" in text


def test_it_names_the_message_size(tmp_path):
    random, data = Random(7), sample("probe")
    size = data["probes"]["bw"][3]["bytes"]
    slow = edited(data, {"probes.bw.3.microseconds": lambda time: 2 * time})
    sides = [noisy_runs(tmp_path / name, d, random) for name, d in (("old", data), ("new", slow))]
    printed = tool("compare", *sides, status=1)
    assert f"bw H H slower; responsible: {size} bytes" in printed
    assert printed.count("responsible") == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"config.nx": 17}, "different problems"),
        ({"config.mode": "matmult"}, "different problems"),
        ({"config.ksp_rtol": 1e-3}, "-ksp_rtol 0.001"),
        ({"config.fixed_its": 18}, "18 iterations"),
        ({"config.ranks": 4}, "(ranks 2), (ranks 4)"),
        ({"build.version": "0.2.0"}, "(version 0.1.0), (version 0.2.0)"),
        ({"config.format": "csr"}, "(format symmetric), (format csr)"),
        ({"config.graph_rows": 0}, "graph_rows"),
        ({"machine.nodes": 2}, "(nodes 2)"),
        ({"solve.iterations": 0}, "did no work"),
        ({"valid": False}, "failed its own validation"),
        ({"complete": False}, "incomplete"),
    ],
)
def test_refusals(tmp_path, changes, cause):
    noisy_runs(tmp_path / "new", sample("solve"), Random(8))
    save(tmp_path / "new/odd.json", edited(sample("solve"), changes))
    junit = tmp_path / "junit.xml"
    assert cause in tool(
        "compare", SAMPLES / "solve.json", tmp_path / "new", "--junit", junit, status=2
    )
    assert cause in ElementTree.parse(junit).find("testcase/error").get("message")


def test_the_same_mix_on_both_sides_is_compared_job_by_job(tmp_path):
    random, data = Random(9), sample("solve")
    for side, speed in (("old", 1), ("new", 0.8)):
        noisy_runs(tmp_path / side / "two", data, random, noise=0.005)
        noisy_runs(tmp_path / side / "four", edited(data, with_threads(4)), random, 2 * speed)
    four, two, _ = tool("compare", tmp_path / "old", tmp_path / "new", status=1).split("\n\n")
    assert "threads 4" in four and "FOM slower" in four
    assert "threads 1" in two and "slower" not in two


def test_a_mix_is_paired_even_if_a_jobs_layout_changed(tmp_path):
    random, data = Random(11), sample("solve")
    for side, layout in (("old", "symmetric2"), ("new", "symmetric")):
        for threads in (2, 4):
            job = edited(data, with_threads(threads) | with_layout(layout))
            noisy_runs(tmp_path / side / str(threads), job, random, noise=0.005)
    printed = tool("compare", tmp_path / "old", tmp_path / "new")
    assert printed.count("-format: symmetric2 -> symmetric") == 2


@pytest.mark.parametrize("name", ["solve", "probe"])
def test_copies_of_a_file_give_no_interval(tmp_path, name):
    for side, speed in (("old", 1), ("new", 0.8)):
        for day in range(1, 6):
            copy = edited(at_speed(sample(name), speed), {"date": f"2030-01-0{day}T00:00:00Z"})
            save(tmp_path / side / f"{day}.json", copy)
    printed = tool("compare", tmp_path / "old", tmp_path / "new", status=3)
    assert "1 old run, 1 new" in printed and "(no interval)" in printed
    assert printed.count("count as 1 run") == 2
    assert "1 run in common" in tool("compare", tmp_path / "old", tmp_path / "old/1.json", status=3)
