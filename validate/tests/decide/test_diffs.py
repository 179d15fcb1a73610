"""The rule that edited sources come with the diff that makes them."""

import codecs
import shutil
from unittest import mock

import pytest
from harness import ROOT, execute
from made_up_bids import hand_in, scores
from tool_harness import tool

from halokit.decide.diffs import frozen_edits, hashed_files, source_hash_of  # isort: skip
from halokit.decide.release import own_release  # isort: skip


def write_tree(folder, kernel, more=None):
    """Sources of the same form as halocg's, whose Makefile says what they are."""
    files = {"src/solver/cg.c": kernel, "inputs/tiny.opts": "-n 64\n", **(more or {})}
    files["src/frozen.list"] = "# Frozen.\n\ninputs/*.opts\nsrc/bench\n!src/bench/open.*\n"
    release = own_release()
    files["Makefile"] = f"release:\n\t@echo {release.version} released {release.frozen_hash}\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def diff_of(old, new):
    command = ["git", "diff", "--no-index", "--no-prefix", old.name, new.name]
    return execute(command, cwd=old.parent).stdout


@pytest.fixture
def trees(tmp_path):
    """The release, the vendor's sources, and a bid that was built from those."""
    release = write_tree(tmp_path / "a", "slow();\n", {"docs/cg.md": "Slow.\n"})
    port = write_tree(tmp_path / "b", "fast();\n", {"docs/cg.md": "Fast.\n", "src/new.c": "x\n"})
    bid = hand_in(tmp_path / "acme", changes={"build.source_hash": source_hash_of(port)})
    return release, port, bid


def judged(bid, release, status):
    return scores(bid.parent, bid, "--source", release, status=status)[0]


def test_the_hash_is_the_makefiles():
    assert source_hash_of(ROOT) == own_release().source_hash


def test_edited_sources_need_a_diff_in_their_own_folder(trees, tmp_path):
    release, port, bid = trees
    rival = hand_in(tmp_path / "rival")
    (rival / "source.diff").write_text(diff_of(release, port))
    (bid / "source.diff").write_text("")
    _, rows = scores(tmp_path, rival, bid, status=1)
    assert "no .diff or .patch file" in rows["acme"]["reason"] and rows["rival"]["place"] == "1"


@pytest.mark.parametrize("on_windows", [False, True])
def test_the_diff_that_makes_them_is_accepted_and_named(trees, on_windows):
    release, port, bid = trees
    text = diff_of(release, port).encode()
    if on_windows:
        text = codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n")
    (bid / "port.PATCH").write_bytes(text)
    (bid / "notes.diff").write_text("Not a diff at all.\n")
    assert "; read port.PATCH\n" in judged(bid, release, status=0)
    assert (release / "src/solver/cg.c").read_text() == "slow();\n"


def test_half_a_series_is_refused_and_the_whole_accepted(trees, tmp_path):
    release, port, bid = trees
    halfway = write_tree(tmp_path / "c", "quicker();\n")
    (bid / "1.patch").write_text(diff_of(release, halfway))
    assert "applying 1.patch does not give them" in judged(bid, release, status=1)
    (bid / "2.patch").write_text(diff_of(halfway, port))
    assert "read 1.patch, 2.patch" in judged(bid, release, status=0)


def test_a_diff_that_adds_a_link_is_refused(trees):
    release, port, bid = trees
    (port / "src/new.c").unlink()
    (port / "src/new.c").symlink_to(shutil.copy(release / "Makefile", release.parent / "other"))
    hand_in(bid, changes={"build.source_hash": source_hash_of(port)})
    (bid / "source.diff").write_text(diff_of(release, port))
    assert "does not give them" in judged(bid, release, status=1)


def test_installed_tools_ask_for_the_sources(trees):
    _, _, bid = trees
    installed = own_release()._replace(folder=None)
    with mock.patch("halokit.decide.submission.own_release", lambda: installed):
        scores(bid.parent, bid, status=1)
        (bid / "source.diff").write_text("anything")
        assert "give --source to check that source.diff" in scores(bid.parent, bid)[0]


def test_another_version_number_is_no_way_out(trees):
    release, _, bid = trees
    hand_in(bid, changes={"build.version": "9.9", "build.source_hash": "ab"})
    assert "it ran version 9.9, not the tender's" in judged(bid, release, status=1)
    assert "holds no sources" in tool("score", bid, "--source", bid, status=2)


@pytest.mark.parametrize(
    ("name", "status"), [("inputs/tiny.opts", 1), ("src/bench/new.c", 1), ("src/bench/open.c", 0)]
)
def test_a_diff_may_not_edit_frozen_files_whatever_hash_the_results_state(tmp_path, name, status):
    release = write_tree(tmp_path / "a", "slow();\n")
    port = write_tree(tmp_path / "b", "fast();\n", {name: "edited\n"})
    bid = hand_in(tmp_path / "acme", changes={"build.source_hash": source_hash_of(port)})
    (bid / "source.diff").write_text(diff_of(release, port))
    printed = judged(bid, release, status)
    assert (f"source.diff edits frozen files: {name}\n" in printed) == bool(status)


def test_the_frozen_files_are_the_makefiles(tmp_path):
    """Against an empty tree, every frozen file counts as deleted."""
    for name in frozen_edits(ROOT, tmp_path):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    assert len(hashed_files(tmp_path)) < len(hashed_files(ROOT))
    assert source_hash_of(tmp_path) == own_release().frozen_hash


def test_a_delivery_uses_its_bids_diff_and_other_sources_are_pointed_out(trees, tmp_path):
    release, port, bid = trees
    (bid / "source.diff").write_text(diff_of(release, port))
    terms = "--source", release, "--hold-to", "acme"

    built = hand_in(tmp_path / "built", changes={"build.source_hash": source_hash_of(port)})
    printed, _ = scores(tmp_path, bid, built, *terms)
    assert "built fulfils the bid" in printed and "than the bid of" not in printed

    hand_in(built, changes={"build.source_hash": "released"})
    assert "other sources than the bid of acme" in scores(tmp_path, bid, built, *terms)[0]
