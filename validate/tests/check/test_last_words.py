"""Whom the checker accuses, given the last words that the ranks of an unfinished run left."""

import pytest
from tool_harness import edited, sample, save

from halokit.results.files import load  # isort: skip

SIGNAL = "signal sampling nothing"
THAW = "thaw sampling nothing"
WAITED = "stall sampling a reduction"
WAITED_FOR_COPIES = "stall finished the other copies"
SILENT = None

COUPLED = {}
COPIES = {"config.per_node": True}
PROBE = {"config.mode": "probe"}


def accused(folder, config, usual, others, hosts=4, first_line=""):
    """Each host has two ranks, which under -per_node are a copy. `others` has the words of the
    ranks that did not leave the usual ones."""
    ranks = range(2 * hosts)
    placement = [
        {"rank": rank, "host": f"n{rank // 2}", "copy": rank // 2 * 2 if config is COPIES else 0}
        for rank in ranks
    ]
    changes = {"machine.placement": placement, "parts": "parts", "config.stall_time": 600}
    path = save(folder / "r.json", edited(sample("incomplete"), changes | config))

    words = {rank: others.get(rank, usual) for rank in ranks}
    lines = [f"{rank} {word}" for rank, word in words.items() if word is not SILENT]
    (folder / "parts").mkdir()
    (folder / "parts/ends-0").write_text("\n".join([first_line, *lines]))
    return [suspect["rank"] for suspect in load(path).get("suspects")]


@pytest.mark.parametrize(
    ("config", "usual", "others", "named"),
    [
        # Signals alone
        (COUPLED, SIGNAL, {}, []),
        (COUPLED, SIGNAL, {3: SILENT}, [3]),
        (COUPLED, SIGNAL, {2: THAW, 3: THAW}, [2, 3]),
        (COUPLED, SIGNAL, {3: SILENT, 5: SILENT}, []),
        (COUPLED, THAW, {}, []),
        (COUPLED, SILENT, {}, []),
        ({"config.stall_time": 0}, SIGNAL, {3: SILENT}, []),
        (COPIES, SIGNAL, {3: THAW}, [2]),
        (COPIES, SIGNAL, {3: SILENT}, [2]),
        (COPIES, "signal finished the other copies", {2: SIGNAL, 3: SIGNAL}, []),
        # Stalls in the samples
        (COUPLED, WAITED, {3: SILENT, 5: THAW}, [3, 5]),
        (COUPLED, WAITED, {3: "stall sampling nothing"}, [3]),
        (COUPLED, WAITED, {3: SIGNAL}, [3]),
        (COUPLED, SIGNAL, {3: WAITED}, []),
        (COUPLED, WAITED, {}, []),
        (COUPLED, "stall sampling nothing", {3: SILENT}, [3]),  # as on devices
        (COPIES, SIGNAL, {2: WAITED, 3: SILENT}, [2]),
        (COPIES, WAITED_FOR_COPIES, {4: SIGNAL, 5: SIGNAL}, [4]),
        # Stalls before and after them
        (COPIES, "stall set-up a barrier", {3: "stall set-up nothing"}, [3]),
        (COPIES, "stall set-up a barrier", {3: SILENT}, [3]),
        (COPIES, SILENT, {2: "stall set-up other ranks", 3: "stall set-up nothing"}, [3]),
        (COPIES, "stall set-up nothing", {}, []),
        (COPIES, "stall finished other ranks", {3: "stall finished nothing"}, [3]),
        (PROBE, SILENT, {3: "stall sampling nothing"}, [3]),
    ],
)
def test_only_those_against_whom_there_is_evidence(config, usual, others, named, tmp_path):
    assert accused(tmp_path, config, usual, others) == named


@pytest.mark.parametrize(("silent_hosts", "named"), [(5, 5), (6, 0)])
def test_signals_accuse_at_most_one_host_in_twenty(silent_hosts, named, tmp_path):
    silent = {2 * host: SILENT for host in range(silent_hosts)}
    assert len(accused(tmp_path, COPIES, SIGNAL, silent, hosts=100)) == named


def test_signals_accuse_no_more_ranks_than_left_a_word(tmp_path):
    assert accused(tmp_path, COUPLED, SILENT, {0: SIGNAL}, hosts=2) == []


@pytest.mark.parametrize("config", [COUPLED, COPIES])
@pytest.mark.parametrize("usual", [SIGNAL, WAITED_FOR_COPIES])
def test_a_slow_disk_excuses_silence_but_not_a_stop(config, usual, tmp_path):
    others = {2: SILENT, 4: THAW}
    assert accused(tmp_path, config, usual, others, first_line="slow disk") == [4]
