"""Puts together what the ranks of an unfinished run left beside it, and names those that stalled.

src/report/partial_results.h describes the folder.
"""

import contextlib
import json
import re
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Set

from .. import BadInput
from .schema import COPY, SUSPECT, Data, conform

END_LINE = re.compile(r"^(\d{1,9}) (stall|signal|thaw) (finished|sampling) (.*)$", re.MULTILINE)
UNFINISHED_COPY = {**COPY, "finished": bool, "suspects": [SUSPECT]}
# A stopped rank that the launcher wakes finishes its sample, which spans the stop. So a window of
# the timeline that is this many times slower than the best does not count as work.
STOPPED_SLOWDOWN = 10


class End(NamedTuple):
    """A rank's last word."""

    stalled: bool  # it gave up waiting; otherwise it got a signal
    thawed: bool  # it had been stopped, and was woken for that signal
    finished: bool  # its copy had taken all its samples
    awaited: str


class Accusation(NamedTuple):
    ranks: Set[int]
    text: str


def ends_in(folder: Path) -> Dict[int, End]:
    """The last word of each rank that left one."""
    text = "".join(path.read_text("ascii", "replace") for path in folder.glob("ends-*"))

    ends = {}
    for rank, how, stage, awaited in END_LINE.findall(text):
        ends[int(rank)] = End(
            stalled=how == "stall",
            thawed=how == "thaw",
            finished=stage == "finished",
            awaited=awaited,
        )
    return ends


def copies_in(folder: Path) -> Dict[int, Data]:
    """The copies by their first ranks. One that is unreadable counts as missing."""
    copies = {}
    for path in folder.glob("copy-*"):
        with contextlib.suppress(OSError, ValueError, RecursionError, BadInput, KeyError):
            copy = json.loads(path.read_bytes())
            conform(copy, UNFINISHED_COPY)
            copies[copy["first_rank"]] = copy
    return copies


def accuse_copies(
    firsts: List[int], copies: Dict[int, Data], ends: Dict[int, End]
) -> Optional[Accusation]:
    """The first ranks of the copies against which the evidence is strongest."""
    hung = {firsts[rank] for rank, end in ends.items() if end.stalled and not end.finished}
    if hung:
        return Accusation(hung, "its samples made no progress")

    if any(end.stalled for end in ends.values()):
        stopped = {firsts[rank] for rank, end in ends.items() if end.thawed}
        if stopped:
            return Accusation(stopped, "it was stopped while the others went on")

        late = {first for first in firsts if not copies.get(first, {}).get("finished")}
        if late:
            return Accusation(late, "it had not finished when the others gave up waiting")

    silent = {first for rank, first in enumerate(firsts) if rank not in ends}
    if ends and silent:
        return Accusation(silent, "it stopped or died without a word")
    return None


def accuse_ranks(ranks: int, ends: Dict[int, End]) -> Optional[Accusation]:
    """The ranks of a coupled run that kept the others waiting."""
    gave_up = {rank for rank, end in ends.items() if end.stalled}
    if not gave_up:
        return None

    stopped = set(range(ranks)) - gave_up
    if stopped:
        return Accusation(stopped, "it stopped while others waited")

    working = {rank for rank in gave_up if ends[rank].awaited == "nothing"}
    if working and working != gave_up:
        return Accusation(working, "it hung in its own work while others waited")
    return None


def seconds_worked(timeline: Data) -> float:
    """The time up to the end of the last window that shows work."""
    foms = [fom or 0 for fom in timeline.get("fom", [])]
    best = max(foms, default=0)

    windows = 0
    for number, fom in enumerate(foms, 1):
        if STOPPED_SLOWDOWN * fom > best:
            windows = number
    return float(timeline.get("window_seconds", 0) * windows)


def stalled_suspect(rank: int, host: str, text: str, timeline: Data) -> Data:
    seconds = seconds_worked(timeline)
    return {
        "kind": "stalled",
        "rank": rank,
        "host": host,
        "since_seconds": seconds,
        "text": f"{text}, after {seconds:.1f} s",
    }


def add_parts(data: Data, beside: Path) -> None:
    """Adds to a result the copies and the suspects that its folder of parts shows."""
    folder = beside / Path(data["parts"]).name
    placement = data.get("machine", {}).get("placement", [])
    hosts = [place.get("host", "") for place in placement]
    ends = {rank: end for rank, end in ends_in(folder).items() if rank < len(hosts)}
    copies = copies_in(folder)

    if data["config"].get("per_node"):
        accusation = accuse_copies([place["copy"] for place in placement], copies, ends)
        data["per_node"] = {"copies": [copies[rank] for rank in sorted(copies)]}
        if not copies:
            data.setdefault("warnings", []).append(f"the copies' figures are missing from {folder}")
    else:
        accusation = accuse_ranks(len(hosts), ends)

    suspects = list(data.get("suspects", []))
    for copy in copies.values():
        suspects += copy.get("suspects", [])
    if accusation:
        for rank in sorted(accusation.ranks):
            timeline = copies.get(rank, data).get("timeline", {})
            suspects.append(stalled_suspect(rank, hosts[rank], accusation.text, timeline))

    # Rank 0's suspects are both in the result and in its copy.
    distinct = {(suspect.get("kind"), suspect.get("rank")): suspect for suspect in suspects}
    data["suspects"] = list(distinct.values())
