"""A bid with an unreadable file or a stray label is refused, and the others are ranked."""

import shutil

import pytest
from made_up_bids import PLAIN, WORK, hand_in, job, real_plan, scores
from tool_harness import edited, save, tool

OFFERS = ["--reference", "crux", "--price", "crux=1"]
OFFERS += ["--nodes", "acme=1", "--nodes", "bolt=1", "--nodes", "crux=1"]


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    bids = tmp_path_factory.mktemp("bids")
    return hand_in(bids / "acme"), hand_in(bids / "bolt", 2)


def emptied(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    return folder


def add_cut_file(folder):
    (folder / "x.json").write_text("{")


def add_job(folder, label):
    save(folder / "x.json", job(label, 3, 50))


def add_plan(folder):
    save(folder / "x.json", edited(real_plan(WORK), {"config.label": "crux"}))


def relabel(folder, label):
    hand_in(folder, 3, changes={"config.label": label})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (add_cut_file, "x.json: truncated"),
        (lambda crux: add_cut_file(emptied(crux)), "x.json: truncated"),
        (emptied, "no .json files"),
        (lambda crux: add_plan(emptied(crux)), "'crux' is a plan and no bid"),
        (lambda crux: add_job(crux, "bolt"), "x.json: the label 'bolt' is in"),
        (lambda crux: relabel(crux, "bolt"), "and 9 more: the label 'bolt' is in"),
        (lambda crux: add_job(crux, "trial"), "does not name 'trial'"),
        (lambda crux: relabel(crux, "Crux X1"), "does not name 'Crux X1'"),
    ],
)
def test_one_spoilt_bid_stops_no_other_even_if_it_is_the_reference(tmp_path, honest, spoil, cause):
    crux = hand_in(tmp_path / "crux", 3)
    spoil(crux)
    printed, rows = scores(tmp_path, crux, *honest, *OFFERS, status=2)

    places = {system: row["place"] for system, row in rows.items()}
    assert places == {"acme": "2", "bolt": "1", "crux": ""} and rows["bolt"]["jobs"] == "5"
    assert rows["crux"]["rules"] == "refused" and cause in rows["crux"]["reason"]
    assert cause in printed and f"Not ranked:    crux: {rows['crux']['not_ranked']}\n" in printed
    assert printed.endswith("REFUSED (1 of 3 systems)\n")


@pytest.mark.parametrize("terms", [OFFERS, ["--require", "job/tuned"]])
def test_nobody_adds_to_a_rivals_bid_from_a_folder_of_their_own(tmp_path, honest, terms):
    save(tmp_path / "crux/x.json", job("bolt", 1, 50, True, changes={"config.coefficient_seed": 5}))
    printed, _ = scores(tmp_path, *honest, tmp_path / "crux", *terms, status=2)
    assert "Ranked:        bolt, acme\nNot ranked:    crux: has a stray label\n" in printed


def test_a_shared_job_accuses_neither_bid(tmp_path, honest):
    crux = hand_in(tmp_path / "crux", 2)
    save(crux / "1-plain.json", edited(job("bolt", 2 * PLAIN[0], 0), {"config.label": "crux"}))
    _, rows = scores(tmp_path, *honest, crux, status=1)
    assert rows["bolt"]["not_ranked"] == "shares a job with crux, so both must run again"
    assert rows["crux"]["not_ranked"] == "shares a job with bolt, so both must run again"


def test_an_empty_folder_and_a_mistyped_reference_are_called_so(tmp_path, honest):
    (tmp_path / "crux").mkdir()
    printed, rows = scores(tmp_path, *honest, tmp_path / "crux", "--reference", "akme", status=2)
    assert rows["crux"]["not_ranked"] == "has no results"
    assert "there is no system 'akme'" in printed and "lacks a figure" not in printed


def test_a_folder_of_all_bids_and_a_file_beside_them(tmp_path):
    bids = [hand_in(tmp_path / "bids/acme"), hand_in(tmp_path / "bids/crux")]
    notes = tmp_path / "bids/notes.txt"
    notes.write_text("Opened on Monday")
    printed, _ = scores(tmp_path, *bids, notes, status=2)
    assert "Ranked:        acme, crux\nNot ranked:    notes.txt: has an unreadable" in printed

    add_cut_file(bids[1])
    assert "Ranked:        acme\n" in scores(tmp_path, tmp_path / "bids", status=2)[0]


def test_a_label_that_plainly_belongs_to_neither_folder_counts_for_neither(tmp_path, honest):
    for name in ("one", "two"):
        relabel(tmp_path / name, "crux")
    printed, rows = scores(tmp_path, *honest, tmp_path / "one", tmp_path / "two", status=2)
    assert list(rows) == ["acme", "bolt", "one", "two"] and "REFUSED (2 of 4" in printed


def test_with_nothing_to_score_the_cause_is_still_named(tmp_path):
    add_cut_file(tmp_path)
    assert "x.json: truncated" in tool("score", tmp_path, status=2)
