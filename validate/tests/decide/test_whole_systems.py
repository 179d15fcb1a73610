"""score's nodes, prices, required rows, files of terms and deliveries; and its one estimator."""

import pytest
from made_up_bids import PLAIN, WORK, add_projection, hand_in, scores
from test_score import FOM, noisy_bids, scored, submit
from tool_harness import ROOT, at_speed, sample, save, tool

ON_TWO_NODES = {"machine.nodes": 2, "machine.placement.1.host": "node2"}


def options(name, **figures):
    return [word for system, figure in figures.items() for word in (name, f"{system}={figure}")]


def test_places_and_prices_go_by_the_jobs_that_fit(tmp_path):
    folders = submit(tmp_path / "a", 1), submit(tmp_path / "b", 3, ON_TWO_NODES)
    prices = options("--price", a=10, b=2)
    printed, rows = scored(tmp_path, *folders, *prices)
    assert [row["place"] for row in rows] == ["2", "1"] and "see --nodes" in printed

    printed, (a, b) = scored(tmp_path, *folders, *prices, *options("--nodes", a=10, b=5))
    assert (a["place"], b["place"], a["price_place"], b["price_place"]) == ("1", "2", "2", "1")
    assert float(b["overall"]) == pytest.approx(0.6) == float(b["ratio"])  # two jobs, not 2.5
    assert float(b["system_fom"]) == pytest.approx(6 * FOM)
    assert float(b["fom_per_price"]) == pytest.approx(3 * FOM)
    assert "see --nodes" not in printed

    too_few = tool("score", *folders, *options("--nodes", a=1, b=1), status=1)
    assert "its job takes 2 nodes, of 1 on offer" in too_few
    assert "does not name 'b'" in tool("score", *folders, "--nodes", "a=1", status=2)
    one_more = options("--nodes", a=9, b=9, c=9)
    assert "no system 'c'" in tool("score", *folders, *one_more, status=2)


def test_a_node_counts_each_of_its_copies(tmp_path):
    for speed in PLAIN:
        save(tmp_path / f"a/{speed}.json", at_speed(sample("per-node"), speed))
    _, (row,) = scored(tmp_path, tmp_path / "a", "--nodes", "a=10")
    assert float(row["system_fom"]) == pytest.approx(20 * float(row["median_fom"]))


def test_systems_that_noise_cannot_tell_apart_for_the_price_get_no_claim(tmp_path):
    folders = submit(tmp_path / "a", 1), submit(tmp_path / "b", 2.02)
    _, rows = scored(tmp_path, *folders, *options("--price", a=1, b=2))
    assert [(row["place"], row["price_place"]) for row in rows] == [("2", "1"), ("1", "1")]


def test_an_interval_never_excludes_1_beside_a_tie():
    ties = 0
    for seed in range(20):
        standings = noisy_bids([1, 1.02, 1.04, 0.96], seed)
        reference = next(own for own in standings if own.system == "0")
        for own in standings:
            if own is not reference and own.place == reference.place:
                ties += 1
                assert own.interval()[0] <= 1 <= own.interval()[1]
    assert 15 < ties < 60


def test_a_vendor_learns_what_is_missing_from_one_folder(tmp_path):
    (tmp_path / "job.opts").write_text(WORK)
    terms = tmp_path / "terms.txt"
    lines = ["# The buyer's terms", f"--input '{tmp_path}/job.opts'", "--require job/Tuned  "]
    terms.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    folder = hand_in(tmp_path / "acme")
    assert "Ranked:        acme\n" in scores(tmp_path, "--terms", terms, folder)[0]

    more = ["--require", "large/baseline", "--weight", "large=2"]
    printed, _ = scores(tmp_path, "--terms", terms, folder, *more, status=1)
    assert "Missing:       acme, large, baseline\n" in printed and "Ranked:        none" in printed

    assert "only job/tuned" in tool("score", folder, "--require", "large/tuned", status=2)
    tool("score", "--terms", terms, folder, "--csv", terms, status=2)
    terms.write_text("--seed 1", encoding="utf-16")
    assert "not a list of options in UTF-8" in tool("score", "--terms", terms, folder, status=2)


def test_a_row_that_was_not_required_cannot_exclude_a_bid(tmp_path):
    folder = submit(hand_in(tmp_path / "acme"), 1, speeds=[1])
    scores(tmp_path, folder, status=1)
    assert "is not required, and not" in scores(tmp_path, folder, "--require", "job/tuned")[0]


def test_a_required_input_binds_wherever_its_file_was(tmp_path):
    folder = hand_in(tmp_path / "acme", changes={"config.options_file": "/job/large.opts"})
    printed, _ = scores(tmp_path, folder, "--require", "large/tuned", status=1)
    assert "input large has nx 512" in printed


def test_a_reference_without_a_figure_gives_way_to_the_next(tmp_path):
    folders = [submit(tmp_path / "a", 1, {"complete": False})]
    folders += [submit(tmp_path / "b", 2), submit(tmp_path / "c", 3)]
    printed, rows = scored(tmp_path, *folders, "--reference", "a", status=1)
    assert "a lacks a figure, so the reference is b" in printed
    assert [row["place"] for row in rows] == ["", "2", "1"]
    assert float(rows[2]["overall"]) == pytest.approx(1.5)


def test_a_reference_of_the_wrong_version_puts_no_rival_out(tmp_path):
    acme = hand_in(tmp_path / "acme", changes={"build.version": "9.0"})
    printed, _ = scores(tmp_path, acme, hand_in(tmp_path / "bolt"), "--source", ROOT, status=1)
    assert "Ranked:        bolt\n" in printed and printed.count("Broken:") == 1


@pytest.mark.parametrize(
    ("speed", "nodes", "status"), [(0.951, 100, 0), (0.949, 100, 1), (1, 94, 1), (0.5, 200, 0)]
)
def test_a_delivery_may_be_5_percent_below_its_bid(tmp_path, speed, nodes, status):
    folders = submit(tmp_path / "bid", 1), submit(tmp_path / "built", speed * 1.000001)
    offered = options("--nodes", bid=100, built=nodes)
    printed = tool("score", *folders, "--hold-to", "bid", *offered, status=status)
    assert (
        "built is not accepted: slower than the bid" if status else "built fulfils the bid of bid"
    ) in printed
    assert printed.endswith("SLOWER THAN THE BID (in 1 row)\n") == bool(status)
    assert "broken" not in printed.lower().replace(str(tmp_path), "")


def test_a_delivery_does_not_pass_by_default(tmp_path):
    def fault(built):
        return tool("score", bid, built, "--hold-to", "bid", status=1)

    bid = submit(tmp_path / "bid", 1)
    assert "give the delivered" in tool("score", bid, "--hold-to", "bid", status=2)
    assert "its job takes 2 nodes" in fault(submit(tmp_path / "larger", 2, ON_TWO_NODES))
    assert "Missing:" in fault(submit(tmp_path / "other", 2, name="matmult"))

    printed = fault(submit(tmp_path / "few", 0.5, speeds=PLAIN[:4]))
    assert "breaks a rule; slower than the bid" in printed and "RULES BROKEN" in printed

    (bid / "cut.json").write_text("{")
    printed = tool("score", bid, submit(tmp_path / "fast", 2), "--hold-to", "bid", status=2)
    assert "fast is not accepted, as the bid does not stand" in printed

    bid, promise = hand_in(tmp_path / "x/bid"), hand_in(tmp_path / "promise")
    add_projection(promise)
    assert "must be measured" in fault(promise)


def test_a_bid_that_breaks_a_rule_changes_no_rivals_interval(tmp_path):
    honest = hand_in(tmp_path / "acme"), hand_in(tmp_path / "bolt", 1.1)
    cheat = hand_in(tmp_path / "crux", slowing=1.5)
    _, alone = scores(tmp_path, *honest)
    _, with_cheat = scores(tmp_path, *honest, cheat, status=1)
    assert with_cheat["bolt"] == alone["bolt"]
