"""The rules on the health of the nodes: the copies of a -per_node run, and the links of a probe.

halocg's own judge names the slow nodes. These rules say what follows from its verdicts.
"""

import statistics
from typing import List, Tuple

from ..base.console import listed
from ..results.grouping import grouped
from ..results.result import Result
from ..results.schema import Data
from ..results.upgrade import ONLY_MARKED_SLOW
from . import consistency
from .costs import GIGA
from .judgement import Judgement

# A fault names a rack's worth of hosts, and counts the rest.
MOST_HOSTS_NAMED = 20

# Of the best like copies' FOM, the median copy has at least this. Healthy nodes that scatter by 3%
# have 0.92 or more.
LEAST_SHARE_OF_BEST = 0.8
# The fastest copy in so many is left out of "the best", so that it does not grow with the fleet.
COPIES_PER_OUTLIER = 100


def names_of(result: Result, copies: List[Data]) -> str:
    """A copy that has a host to itself goes by the host's name."""
    if len(result.places_of_copy) == len(result.ranks_on):
        names = [str(copy.get("host", "?")) for copy in copies]
    else:
        names = [result.name_of(copy) for copy in copies]
    return listed(names, MOST_HOSTS_NAMED)


def reject_suspects(judgement: Judgement) -> None:
    suspects = judgement.result.get("suspects", [])
    if judgement.rules.node_spread is not None:
        # An old result's mark rests on a spread alone, so a contract's own limit overrides it.
        suspects = [suspect for suspect in suspects if suspect.get("text") != ONLY_MARKED_SLOW]

    hosts = {suspect.get("host", "?") for suspect in suspects}
    if hosts:
        judgement.reject(f"there are suspects on {listed(sorted(hosts), MOST_HOSTS_NAMED)}")


def reject_unjudged(judgement: Judgement) -> None:
    """A lone copy has nobody to be compared with, and that is no fault."""
    result = judgement.result
    copies = judgement.need("per_node.copies")
    if len(copies) == 1:
        return

    for entry in result.unjudged("slow"):
        ranks = set(entry["ranks"])
        names = names_of(result, [copy for copy in copies if copy.get("first_rank") in ranks])
        judgement.reject(f"the speed of {names} was not judged: {entry.get('reason')}")


def hardware_of(copy: Data) -> Tuple[object, ...]:
    """Equal for like copies. Their memories differ a little, so those count in whole GB."""
    memory = round(copy.get("memory_bytes", 0) / GIGA)
    return (*(copy.get(key) for key in ("processor", "device", "ranks", "threads")), memory)


def reject_slow_majority(judgement: Judgement) -> None:
    """A run that measured its copies against their median saw nothing wrong if most were slow."""
    result = judgement.result

    for like in grouped(result.copies(), hardware_of).values():
        foms = [copy["fom"] for copy in like]  # slowest first
        best = foms[-1 - len(foms) // COPIES_PER_OUTLIER]
        median = statistics.median_high(foms)
        if median >= LEAST_SHARE_OF_BEST * best:
            continue

        slow = [copy for copy in like if copy["fom"] < LEAST_SHARE_OF_BEST * best]
        judgement.blame(slow, "far below the best like copies")
        judgement.reject(
            f"the median copy has only {median / best:.0%} of the best like copies' FOM; "
            f"far below them: {names_of(result, slow)}"
        )


def judge_spread(judgement: Judgement) -> None:
    """Only a contract limits the spread, since it grows with the number of healthy nodes."""
    result = judgement.result
    copies = result.copies()
    spread = consistency.spread_of_copies(judgement)

    allowed = judgement.rules.node_spread
    if allowed is None or spread <= allowed:
        judgement.confirmed.append(f"a spread of {spread:.1%} over {len(copies)} copies")
        return

    # Name those that are too far below the median, or else the slowest.
    foms = [copy["fom"] for copy in copies]
    bar = max(min(foms), (1 - allowed) * statistics.median_high(foms))
    slowest = [copy for copy in copies if copy["fom"] <= bar]
    judgement.blame(slowest, "beyond the spread allowed")
    judgement.reject(
        f"the nodes spread over {spread:.1%} of their mean, more than {allowed:.1%}; "
        f"slowest: {names_of(result, slowest)}"
    )


def judge_copies(judgement: Judgement) -> None:
    """Under -per_node, every copy is valid, and was found fit."""
    result = judgement.result
    if not result.get("config.per_node"):
        return

    failed = [copy for copy in judgement.need("per_node.copies") if not copy.get("valid")]
    if failed:
        judgement.reject("failed on " + names_of(result, failed))
        return

    if judgement.rules.fit_nodes:
        reject_suspects(judgement)
        reject_unjudged(judgement)
        if not result.suspect_lines("slow"):
            reject_slow_majority(judgement)
    judge_spread(judgement)


def judge_links(judgement: Judgement) -> None:
    """A run of probes found no bad link."""
    if judgement.rules.fit_nodes:
        reject_suspects(judgement)
