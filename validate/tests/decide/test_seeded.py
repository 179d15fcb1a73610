"""The seeded test: its error rates, and the ways in which a vendor might get round it."""

import runpy
from random import Random
from statistics import median

import pytest
from harness import ROOT
from made_up_bids import hand_in, job, scores
from tool_harness import save

from halokit.decide.seeded import CLEARED, SLOWER, UNSETTLED, Job, pairs_in, seeding_of  # isort: skip
from halokit.stats.noise import Standard  # isort: skip

TRIALS = runpy.run_path(str(ROOT / "run/peers/tenders"))


def jobs_of(kinds, speeds):
    """`kinds` has a p for each plain job, and an s for each seeded one."""
    return [Job(speed, kind == "s") for kind, speed in zip(kinds, speeds, strict=True)]


@pytest.mark.parametrize("noise", ["3%", "3%, and a drift of 2% a job", "5%"])
def test_honest_bids_are_ranked_and_a_table_of_coefficients_is_not(noise):
    honest, table = (
        TRIALS["seeded_verdicts"](TRIALS["MACHINES"][noise], slowing, 600) for slowing in (1, 1.3)
    )
    assert honest[CLEARED] >= 0.95 and honest[SLOWER] < 0.005
    assert table[CLEARED] < 0.01 and table[SLOWER] > 0.9


@pytest.mark.parametrize(
    ("kinds", "pairs"),
    [
        ("pspsps", [(0, 1), (2, 3), (4, 5)]),
        ("spspsp", [(1, 0), (3, 2), (5, 4)]),
        ("pssppssp", [(0, 1), (3, 2), (4, 5), (7, 6)]),
        ("sssps", [(3, 2)]),
        ("ppss", [(0, 2), (1, 3)]),
        ("pspsp", [(0, 1), (2, 3), (4, 3)]),
    ],
)
def test_each_plain_job_meets_its_neighbour(kinds, pairs):
    assert pairs_in(jobs_of(kinds, [1] * len(kinds))) == pairs


def test_no_order_and_no_slowing_of_jobs_clears_a_fom_that_rests_on_a_table():
    """The vendor's plain jobs reach 1.3 and the seeded ones 1, and any may be made slower."""
    random = Random(1)
    cleared = 0
    for _ in range(1200):
        plain = [random.choice([1.3, 1.3, 1, 0.9]) for _ in range(random.choice([5, 6, 11, 21]))]
        seeded = [random.choice([1, 1, 1, 1, 0.95, 0.4]) for _ in range(random.choice([5, 11]))]
        jobs = jobs_of("p" * len(plain) + "s" * len(seeded), plain + seeded)
        random.shuffle(jobs)
        if seeding_of(jobs, Standard()).verdict == CLEARED:
            cleared += 1
            assert median(plain) <= 1.11
    assert cleared > 50


def test_a_noise_that_is_given_is_that_of_one_job():
    def verdict(noise):
        return seeding_of(jobs_of("ps" * 5, [1] * 10), Standard(noise=noise)).verdict

    # 2.576 standard errors of the median of five ratios reach log(1.3) at a noise of 12.85%.
    assert [verdict(0.128), verdict(0.129)] == [CLEARED, UNSETTLED]


def test_jobs_are_paired_by_their_dates_so_that_a_drift_cancels(tmp_path):
    """The files' names are in another order."""
    for minute, name in enumerate("jahcfedgbi"):
        data = job("acme", 0.8 ** (minute // 2), minute, seeded=minute % 2 == 1)
        save(tmp_path / f"acme/{name}.json", data)
    printed, rows = scores(tmp_path, tmp_path / "acme")
    assert float(rows["acme"]["seeded_ratio"]) == pytest.approx(1, abs=0.005)
    assert "alternate" not in printed


def test_jobs_that_did_not_alternate_are_judged_with_a_note(tmp_path):
    for minute in range(10):
        save(tmp_path / f"acme/{minute}.json", job("acme", 1, minute, seeded=minute >= 5))
    assert "did not alternate" in scores(tmp_path, tmp_path / "acme")[0]


def test_copies_do_not_stand_in_for_seeded_jobs(tmp_path):
    folder = hand_in(tmp_path / "acme")
    (folder / "5-seeded.json").write_text((folder / "1-seeded.json").read_text())
    assert "4 seed-2718 jobs to count" in scores(tmp_path, folder, status=1)[0]
