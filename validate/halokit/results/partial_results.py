"""Puts together what the ranks of an unfinished run left beside it.

src/report/partial_results.h describes the folder.
"""

import contextlib
import json
import re
from pathlib import Path
from typing import Dict, List

from .. import BadInput
from . import stalls
from .schema import COPY, SUSPECT, Data, conform

END_LINE = re.compile(
    r"^(\d{1,9}) (stall|signal|thaw) (set-up|sampling|finished) (.*)$", re.MULTILINE
)
SLOW_DISK_LINE = "slow disk"
UNFINISHED_COPY = {**COPY, "finished": bool, "suspects": [SUSPECT]}
# A stopped rank that the launcher wakes finishes its sample, which spans the stop. So a window of
# the timeline that is this many times slower than the best does not count as work.
STOPPED_SLOWDOWN = 10


def warn(data: Data, text: str) -> None:
    data.setdefault("warnings", []).append(text)


def evidence_in(folder: Path, data: Data) -> stalls.Evidence:
    """The last word of each rank that left one."""
    hosts = [place.get("host", "") for place in data.get("machine", {}).get("placement", [])]
    text = "\n".join(path.read_text("ascii", "replace") for path in folder.glob("ends-*"))

    ends = {}
    for rank, cause, stage, awaited in END_LINE.findall(text):
        if int(rank) < len(hosts):
            ends[int(rank)] = stalls.End(cause=cause, stage=stage, awaited=awaited)

    disk_was_slow = SLOW_DISK_LINE in text.splitlines()
    if disk_was_slow and len(ends) < len(hosts):
        warn(data, "the disk was slow, so the ranks that left no last word are not accused")

    # With -stall_time 0, only the first rank of a coupled run has a thread to write its last word.
    all_write = data["config"].get("per_node") or data["config"].get("stall_time", 0) > 0
    return stalls.Evidence(
        hosts=hosts,
        ends=ends,
        silence_counts=all_write and not disk_was_slow,
        is_probe=data["config"]["mode"] == "probe",
    )


def copies_in(folder: Path) -> Dict[int, Data]:
    """The copies by their first ranks. One that is unreadable counts as missing."""
    copies = {}
    for path in folder.glob("copy-*"):
        with contextlib.suppress(OSError, ValueError, RecursionError, BadInput, KeyError):
            copy = json.loads(path.read_bytes())
            conform(copy, UNFINISHED_COPY)
            copies[copy["first_rank"]] = copy
    return copies


def seconds_worked(timeline: Data) -> float:
    """The time up to the end of the last window that shows work."""
    foms = [fom or 0 for fom in timeline.get("fom", [])]
    best = max(foms, default=0)

    windows = 0
    for number, fom in enumerate(foms, 1):
        if STOPPED_SLOWDOWN * fom > best:
            windows = number
    return float(timeline.get("window_seconds", 0) * windows)


def stalled_suspect(rank: int, text: str, evidence: stalls.Evidence, timeline: Data) -> Data:
    seconds = seconds_worked(timeline)
    if evidence.in_stage("set-up"):
        text += ", in the set-up"
    elif seconds and rank in evidence.ends:
        text += f", after {seconds:.1f} s"
    elif seconds:
        # The figures that a silent rank leaves may be old.
        text += f", after {seconds:.1f} s or more"

    host = evidence.hosts[rank]
    return {"kind": "stalled", "rank": rank, "host": host, "since_seconds": seconds, "text": text}


def add_copies(data: Data, folder: Path, evidence: stalls.Evidence) -> Dict[int, Data]:
    copies = copies_in(folder)
    for rank in evidence.in_stage("finished") & set(copies):
        copies[rank]["finished"] = True

    data["per_node"] = {"copies": [copies[rank] for rank in sorted(copies)]}
    if not copies and not evidence.in_stage("set-up"):
        warn(data, f"the copies' figures are missing from {folder}")
    return copies


def add_parts(data: Data, beside: Path) -> None:
    """Adds to a result the copies and the suspects that its folder of parts shows."""
    folder = beside / Path(data["parts"]).name
    evidence = evidence_in(folder, data)
    firsts = [place["copy"] for place in data.get("machine", {}).get("placement", [])]
    if any(first >= len(firsts) for first in firsts):
        raise BadInput("machine.placement names a copy that has no rank")

    copies: Dict[int, Data] = {}
    if data["config"].get("per_node"):
        copies = add_copies(data, folder, evidence)
        accusations = stalls.accuse_copies(evidence, firsts)
    else:
        accusations = stalls.accuse_ranks(evidence)

    suspects: List[Data] = list(data.get("suspects", []))
    for copy in copies.values():
        suspects += copy.get("suspects", [])
    for rank, text in sorted(accusations.items()):
        timeline = copies.get(firsts[rank], data).get("timeline", {})
        suspects.append(stalled_suspect(rank, text, evidence, timeline))

    # Rank 0's suspects are both in the result and in its copy.
    distinct = {(suspect.get("kind"), suspect.get("rank")): suspect for suspect in suspects}
    data["suspects"] = list(distinct.values())
