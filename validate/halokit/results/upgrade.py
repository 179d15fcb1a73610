"""Brings a result of any release up to date, so that no other module has to know of releases.

What an older file implies is filled in, in memory only. What its release did not measure is never
made up: such a key is listed as unrecorded, and the checker leaves out the rule that needs it.
So a new rule that needs a new key also needs a line here.
"""

import math
import re
from typing import Dict, List, NamedTuple, Set

from .option_table import OPTIONS
from .schema import Data, column_of

# Flags that an input demands. A release that lacked one behaved as its default does.
LATER_FLAGS = ("mat_symmetric", "shared_memory")


class Upgraded(NamedTuple):
    data: Data
    unrecorded: Set[str]  # the dotted keys that the result's release did not write


ONLY_MARKED_SLOW = "the run marked its copy as over 5% below the median"


def upgrade(original: Data) -> Upgraded:
    """Leaves `original` as it is. Its types must already conform to the schema."""
    data = dict(original)
    unrecorded: Set[str] = set()

    add_later_flags(data)
    add_cause_of_incompleteness(data)
    add_copy_of_each_rank(data)
    add_slow_copies_to_suspects(data)

    # Results with and without this key share a version number.
    if "off_node_bytes" not in data.get("halo", {}):
        unrecorded.add("halo.off_node_bytes")

    if data.get("build", {}).get("version", "").startswith("0.1."):
        unrecorded |= add_mean_watts(data)
        if not data.get("cpu_time"):
            unrecorded.add("cpu_time.wall_seconds")
        if "set_up_iterations" not in data.get("seconds", {}):
            unrecorded.add("seconds.set_up_iterations")

    return Upgraded(data, unrecorded)


def add_later_flags(data: Data) -> None:
    defaults = {name: OPTIONS[name].default for name in LATER_FLAGS}
    data["config"] = {**defaults, **data.get("config", {})}


def add_cause_of_incompleteness(data: Data) -> None:
    """Before the key `incomplete`, only the sentence in `failure` said why a run had not ended.

    A run that had already failed its validation kept that sentence, so its cause stays unknown.
    """
    if data.get("complete", True) or "incomplete" in data:
        return

    sentence = data.get("failure", "")
    stall = re.match(r"incomplete: stalled after \d+ samples: (.*?)(, and .*)?$", sentence)
    signal = re.match(r"incomplete: stopped by (.*?) after \d+ ", sentence)

    if stall:
        data["incomplete"] = {"cause": "stall", "detail": stall.group(1)}
    elif signal:
        data["incomplete"] = {"cause": "signal", "detail": signal.group(1)}
    elif sentence.startswith("incomplete: still running"):
        data["incomplete"] = {"cause": "running"}


def add_copy_of_each_rank(data: Data) -> None:
    """Before a placement named its copy, a copy took the next ranks on its host."""
    placement = data.get("machine", {}).get("placement", [])
    if None not in column_of(placement, "copy"):
        return

    config = data["config"]
    ranks_per_copy = config.get("ranks_per_copy") or len(placement)
    latest_copy_on: Dict[str, List[int]] = {}
    upgraded = []
    for rank, place in enumerate(placement):
        ranks = latest_copy_on.setdefault(place.get("host", ""), [])
        if len(ranks) == ranks_per_copy:
            ranks.clear()
        ranks.append(rank)
        upgraded.append({**place, "copy": ranks[0] if config.get("per_node") else 0})

    data["machine"] = {**data["machine"], "placement": upgraded}


def add_slow_copies_to_suspects(data: Data) -> None:
    """Before there was one list of slow nodes, a copy could be marked as slow and be no suspect."""
    suspects = list(data.get("suspects", []))
    named = {suspect.get("rank") for suspect in suspects if suspect.get("kind") == "slow"}

    for copy in data.get("per_node", {}).get("copies", []):
        if copy.get("slow") and copy.get("first_rank") not in named:
            where = {"rank": copy.get("first_rank", 0), "host": copy.get("host", "?")}
            suspects.append({"kind": "slow", **where, "text": ONLY_MARKED_SLOW})

    if suspects:
        data["suspects"] = suspects


def add_mean_watts(data: Data) -> Set[str]:
    """Release 0.1 recorded only joules. Returns the keys of the peaks, which cannot be derived."""
    if "energy" not in data:
        return set()

    seconds = math.fsum(data.get("seconds", {}).get("samples", []))
    if data["config"].get("mode") == "matmult":
        seconds *= data["config"].get("its", 1)

    energy = dict(data["energy"])
    unrecorded = set()
    for meter in ("node", "device"):
        joules = energy.get(f"{meter}_joules")
        has_watts = f"{meter}_mean_watts" in energy or f"{meter}_peak_watts" in energy
        if joules is not None and not has_watts:
            energy[f"{meter}_mean_watts"] = joules / seconds if seconds else 0.0
            unrecorded.add(f"energy.{meter}_peak_watts")

    data["energy"] = energy
    return unrecorded
