"""Puts together what the ranks of an unfinished run left beside it, and names those that stalled.

src/report/parts.h describes the folder.
"""

import contextlib
import json
import re
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Set, Tuple

from .. import BadInput
from .schema import COPY, SUSPECT, conform

Data = Dict[str, Any]


class End(NamedTuple):
    stalled: bool  # and else it got a signal
    thawed: bool  # it had been stopped, and was woken for that signal
    finished: bool  # its copy's samples
    awaited: str


def ends_in(folder: Path) -> Dict[int, End]:
    text = "".join(path.read_text("ascii", "replace") for path in folder.glob("ends-*"))
    lines = re.findall(
        r"^(\d{1,9}) (stall|signal|thaw) (finished|sampling) (.*)$", text, re.MULTILINE
    )
    return {
        int(r): End(how == "stall", how == "thaw", at == "finished", what)
        for r, how, at, what in lines
    }


def copies_in(folder: Path) -> Dict[int, Data]:
    """One that is unreadable counts as missing."""
    copies = {}
    for path in folder.glob("copy-*"):
        with contextlib.suppress(OSError, ValueError, RecursionError, BadInput, KeyError):
            copy = json.loads(path.read_bytes())
            conform(copy, {**COPY, "finished": bool, "suspects": [SUSPECT]})
            copies[copy["first_rank"]] = copy
    return copies


def first_ranks(data: Data, hosts: List[str]) -> List[int]:
    """For each rank, that of its copy. A copy takes the next ranks on its host."""
    on_host: Dict[str, List[int]] = {}
    size, firsts = data["config"].get("ranks_per_copy") or len(hosts), []
    for rank, host in enumerate(hosts):
        ranks = on_host.setdefault(host, [])
        ranks.append(rank)
        firsts.append(ranks[(len(ranks) - 1) // size * size])
    return firsts


def cases_against_copies(
    firsts: List[int], copies: Dict[int, Data], ends: Dict[int, End]
) -> List[Tuple[Set[int], str]]:
    """The strongest evidence first."""
    hung = {firsts[rank] for rank, end in ends.items() if end.stalled and not end.finished}
    late = {first for first in firsts if not copies.get(first, {}).get("finished")}
    silent = {first for rank, first in enumerate(firsts) if rank not in ends}
    stopped = {firsts[rank] for rank, end in ends.items() if end.thawed}
    given_up = any(end.stalled for end in ends.values())
    return [
        (hung, "its samples made no progress"),
        (stopped if given_up else set(), "it was stopped while the others went on"),
        (late if given_up else set(), "it had not finished when the others gave up waiting"),
        (silent if ends else set(), "it stopped or died without a word"),
    ]


def cases_against_ranks(ranks: int, ends: Dict[int, End]) -> List[Tuple[Set[int], str]]:
    waiting = {rank for rank, end in ends.items() if end.stalled}
    working = {rank for rank in waiting if ends[rank].awaited == "nothing"}
    return [
        (set(range(ranks)) - waiting if waiting else set(), "it stopped while others waited"),
        (working if working != waiting else set(), "it hung in its own work while others waited"),
    ]


def gather(data: Data, beside: Path) -> None:
    folder = beside / Path(data["parts"]).name
    hosts = [place.get("host", "") for place in data.get("machine", {}).get("placement", [])]
    ends = {rank: end for rank, end in ends_in(folder).items() if rank < len(hosts)}
    copies = copies_in(folder)
    cases = cases_against_ranks(len(hosts), ends)
    if data["config"].get("per_node"):
        firsts = first_ranks(data, hosts)
        cases = cases_against_copies(firsts, copies, ends)
        data["per_node"] = {"copies": [copies[rank] for rank in sorted(copies)]}
        if not copies:
            data.setdefault("warnings", []).append(f"the copies' figures are missing from {folder}")
    found = [
        *data.get("suspects", []),
        *(s for c in copies.values() for s in c.get("suspects", [])),
    ]
    ranks, text = next((case for case in cases if case[0]), (set(), ""))
    for rank in sorted(ranks):
        line = (copies.get(rank) or data).get("timeline", {})
        # A stopped rank that the launcher wakes finishes its sample, which spans the stop.
        foms = [fom or 0 for fom in line.get("fom", [])]
        worked = max((at + 1 for at, fom in enumerate(foms) if 10 * fom > max(foms)), default=0)
        seconds = line.get("window_seconds", 0) * worked
        stalled = {"kind": "stalled", "rank": rank, "host": hosts[rank], "since_seconds": seconds}
        found.append({**stalled, "text": f"{text}, after {seconds:.1f} s"})
    data["suspects"] = list({(s.get("kind"), s.get("rank")): s for s in found}.values())
