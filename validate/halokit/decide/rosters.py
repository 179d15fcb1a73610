"""Sorts nights into jobs, and gives each job a name that lasts."""

import bisect
import hashlib
import json
import re
from typing import Dict, List, Optional, Tuple

from ..base.console import counted
from ..results.grouping import distinguishing, grouped
from ..results.option_table import PROBLEM, with_role
from .nights import Night, Nights, Purpose, in_order
from .variants import Timetable, Variant

# Notes and dashboards keep a job's name, so the way in which it is made must never change.
LABEL_LETTERS = 24
HASH_DIGITS = 6

# What a launch that failed may state of its job. The sides follow from the first two, if given.
SIZING_OPTIONS = ("n_per_rank", "memory_fraction")
SIDES = ("n", "nx", "ny", "nz")
DEFINING_OPTIONS = ("mode", "tier", "per_node", *with_role(PROBLEM))


class Roster:
    """The nights of one job, good and bad, in order of date."""

    def __init__(self, name: str, title: str, nights: Nights) -> None:
        self.name = name
        self.title = title
        self.nights = nights
        # The jobs that it replaced, with the date up to which their nights are its own.
        self.former_names: Dict[str, str] = {}

    def night_before(self, other: Night) -> Night:
        """Its latest night before another, or else its first."""
        place = bisect.bisect([night.date for night in self.nights], other.date)
        return self.nights[max(place - 1, 0)]


def name_of(purpose: Purpose, variant: Optional[Night]) -> str:
    """As in "alps-tuned-solve-3fa2c1". A later variant also goes by its first night's settings."""
    label = re.sub(r"[^a-z0-9]+", "-", (purpose.case or purpose.system).lower())
    kind = "screen" if purpose.per_node else purpose.mode

    identity = [list(purpose), sorted(variant.settings.items()) if variant else []]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()

    words = label[:LABEL_LETTERS].split("-")
    words += [word for word in (purpose.tier, kind) if word not in words]
    return "-".join(filter(None, [*words, digest[:HASH_DIGITS]]))


def kinds_of(purposes: List[Purpose]) -> Dict[Purpose, str]:
    """Words that tell apart the purposes of one system and problem."""
    kinds = {}
    for similar in grouped(purposes, lambda purpose: (purpose.system, purpose.problem)).values():
        setups = [
            (
                ("case", purpose.case),
                ("tier", purpose.tier),
                ("with", "seeded coefficients" if purpose.is_seeded else None),
                ("on", "each node" if purpose.per_node else counted(purpose.nodes, "node")),
            )
            for purpose in similar
        ]
        names = distinguishing(setups, briefly=True)
        kinds.update({purpose: names[setup] for purpose, setup in zip(similar, setups)})
    return kinds


def variant_names(latest: Nights) -> List[str]:
    """As few of their latest settings as tell the variants apart."""
    keys = dict.fromkeys(key for night in latest for key in night.settings)
    setups = [
        (("case", None), *((key.lstrip("-"), night.settings.get(key)) for key in keys))
        for night in latest
    ]
    names = distinguishing(setups, briefly=True)
    return [names[setup] for setup in setups]


def title_of(purpose: Purpose, *words: str) -> str:
    return "; ".join(
        filter(None, (purpose.system, ", ".join(filter(None, words)), purpose.problem))
    )


def rosters_of_purpose(nights: Nights, kind: str) -> List[Roster]:
    purpose = nights[0].purpose
    variants = Timetable(nights).variants()
    names = variant_names([nights[variant.places[-1]] for variant in variants])

    rosters: Dict[Variant, Roster] = {}
    for variant, words in zip(variants, names):
        own = [nights[place] for place in variant.places]
        name = name_of(purpose, own[0] if rosters else None)
        namesakes = [other for other in rosters.values() if other.name.startswith(name)]
        if namesakes:
            name += f"-{len(namesakes) + 1}"
        roster = Roster(name, title_of(purpose, kind, words), own)

        if variant.predecessor:
            former = rosters[variant.predecessor]
            roster.nights = [night for night in former.nights if night.date < own[0].date] + own
            roster.former_names = {**former.former_names, former.name: own[0].date}
        rosters[variant] = roster
    return list(rosters.values())


def may_be_of(bad: Night, good: Night) -> bool:
    """Whether a run that failed agrees with a good one in all that it got far enough to state."""
    if bad.purpose == good.purpose:
        return True
    if (bad.system, bad.case) != (good.system, good.case):
        return False
    if bad.purpose.nodes not in (0, good.purpose.nodes):
        return False

    stated = {name: value for name, value in bad.get("config").items() if name in DEFINING_OPTIONS}
    if any(name in stated for name in SIZING_OPTIONS):
        stated = {name: value for name, value in stated.items() if name not in SIDES}
    return all(good.get("config." + name) == value for name, value in stated.items())


def home_of(bad: Night, rosters: List[Roster]) -> Optional[Roster]:
    """Of the jobs that a bad night may belong to, the one in its folder, or else the most alike."""
    nearest = {roster: roster.night_before(bad) for roster in rosters}

    def unlikeness(roster: Roster) -> Tuple[bool, bool, int, float]:
        good = nearest[roster]
        is_elsewhere = good.path.parent != bad.path.parent
        seconds_apart = abs((bad.when - good.when).total_seconds())
        differences = len(bad.settings.items() - good.settings.items())
        return good.purpose != bad.purpose, is_elsewhere, differences, seconds_apart

    possible = [roster for roster in rosters if may_be_of(bad, nearest[roster])]
    if bad.is_of_nightly and not possible:  # whose label names one job, however it was mistyped
        possible = [roster for roster in rosters if nearest[roster].system == bad.system]
    return min(possible, key=unlikeness, default=None)


def rosters_of(nights: Nights) -> List[Roster]:
    """`nights` are in order of date. Bad ones that fit no job make jobs of their own."""
    good = grouped((night for night in nights if not night.flaw), lambda night: night.purpose)
    kinds = kinds_of(list(good))
    rosters = [roster for key in good for roster in rosters_of_purpose(good[key], kinds[key])]

    bad = grouped((night for night in nights if night.flaw), lambda night: home_of(night, rosters))
    for roster in rosters:
        roster.nights = in_order(roster.nights + bad.get(roster, []))

    for purpose, own in grouped(bad.get(None, []), lambda night: night.purpose).items():
        rosters.append(Roster(name_of(purpose, None), title_of(purpose), own))
    return rosters
