"""Tells a setting that was changed from two settings that run side by side.

The first continues a job, and may explain a step in it. The second makes two jobs.
"""

import bisect
import itertools
from typing import Dict, List, Optional, Sequence, Tuple

from ..results.grouping import grouped
from .nights import Nights

# These count only days on which something of the same purpose ran. A setting that is unused for
# more of them was dropped, so a weekly variant beside a nightly one is not.
LONGEST_PAUSE = 7
# A variant that ran beside another for longer than this is no trial of its successor.
LONGEST_TRIAL = 30

# As in a b a b a b. An upgrade that is tried, rolled back and made again has only three.
LEAST_SWITCHES = 5
# Settings that both ran on this many days need only three.
LEAST_SHARED_DAYS = 2
LEAST_SWITCHES_ON_SHARED_DAYS = 3

# One run may hold copies on several kinds of hardware, so these always tell nights apart.
HARDWARE = ("processor", "device")

Spell = List[int]  # the places, in order, of nights that are alike and have no long pause


class Variant:
    """The nights of one job."""

    def __init__(self) -> None:
        self.spells: List[Spell] = []
        self.places: List[int] = []
        # The variant that this one replaced after a trial, and whose history it continues.
        self.predecessor: Optional[Variant] = None

    def add(self, spell: Spell) -> None:
        self.spells.append(spell)
        self.places = sorted(self.places + spell)

    def place_before(self, place: int) -> int:
        """Its latest night before another, or else its first."""
        return self.places[max(bisect.bisect(self.places, place) - 1, 0)]


class Timetable:
    """The nights of one purpose, in order of date."""

    def __init__(self, nights: Nights) -> None:
        self.nights = nights
        numbers: Dict[str, int] = {}
        self.days = [numbers.setdefault(night.day, len(numbers)) for night in nights]

    def spells_in(self, places: Sequence[int]) -> List[Spell]:
        spells: List[Spell] = []
        for place in places:
            if not spells or self.days[place] - self.days[spells[-1][-1]] > LONGEST_PAUSE:
                spells.append([])
            spells[-1].append(place)
        return spells

    def take_turns(self, one: Spell, other: Spell) -> bool:
        if self.days[one[-1]] < self.days[other[0]] or self.days[other[-1]] < self.days[one[0]]:
            return False

        files = {str(self.nights[place].path) for place in one}
        if any(str(self.nights[place].path) in files for place in other):
            return True

        own = set(one)
        turns = itertools.groupby(sorted(one + other), own.__contains__)
        switches = len(list(turns)) - 1

        shared_days = {self.days[place] for place in one} & {self.days[place] for place in other}
        if len(shared_days) >= LEAST_SHARED_DAYS:
            return switches >= LEAST_SWITCHES_ON_SHARED_DAYS
        return switches >= LEAST_SWITCHES

    def takes_turns_with_others(self, spell: Spell) -> bool:
        if spell[-1] - spell[0] < len(spell):
            return False  # nothing came between its nights

        around = range(max(spell[0] - 1, 0), min(spell[-1] + 2, len(self.nights)))
        others = sorted(set(around) - set(spell))
        return any(self.take_turns(spell, other) for other in self.spells_in(others))

    def marks(self) -> List[Tuple[object, ...]]:
        """For each night, those of its settings that take turns with others.

        The rest, such as a version that is new every night, say nothing of which job it is.
        """
        marks: List[List[object]] = [list(map(n.settings.get, HARDWARE)) for n in self.nights]

        for key in sorted({key for night in self.nights for key in night.settings}):
            values = [night.settings.get(key) for night in self.nights]
            for value, places in grouped(range(len(values)), values.__getitem__).items():
                for spell in filter(self.takes_turns_with_others, self.spells_in(places)):
                    for place in spell:
                        marks[place].append((key, value))
        return [tuple(mark) for mark in marks]

    def spells(self) -> List[Spell]:
        """In an order that does not depend on which job the scheduler started first."""
        marks = self.marks()
        alike = grouped(range(len(marks)), marks.__getitem__)
        spells = [spell for places in alike.values() for spell in self.spells_in(places)]

        def start(spell: Spell) -> Tuple[int, List[Tuple[str, str]]]:
            return self.days[spell[0]], sorted(self.nights[spell[0]].settings.items())

        return sorted(spells, key=start)

    def distance(self, variant: Variant, place: int) -> int:
        """In how many settings a night differs from a variant as that then was."""
        own = self.nights[variant.place_before(place)].settings
        return len(own.items() ^ self.nights[place].settings.items())

    def home_of(self, spell: Spell, variants: List[Variant]) -> Optional[Variant]:
        """The job that a spell continues: the most alike of those that it does not run beside."""
        first = spell[0]
        free = [
            variant
            for variant in variants
            if not any(self.take_turns(spell, other) for other in variant.spells)
        ]

        def pause(variant: Variant) -> int:
            return self.days[first] - self.days[variant.place_before(first)]

        def unlikeness(variant: Variant) -> Tuple[int, bool]:
            has_run_that_day = pause(variant) == 0
            return self.distance(variant, first), has_run_that_day

        running = [variant for variant in free if pause(variant) <= LONGEST_PAUSE]
        resumed = [variant for variant in free if self.distance(variant, first) == 0]
        return min(running or resumed, key=unlikeness, default=None)

    def predecessor_of(self, variant: Variant, earlier: List[Variant]) -> Optional[Variant]:
        """The job that a variant was tried beside, if that one has since been dropped."""
        start, end = self.days[variant.places[0]], self.days[variant.places[-1]]

        def gave_way(other: Variant) -> bool:
            first, last = self.days[other.places[0]], self.days[other.places[-1]]
            return first < start <= last <= start + LONGEST_TRIAL and end - last >= LONGEST_PAUSE

        def distance(other: Variant) -> int:
            return self.distance(other, variant.places[0])

        return min(filter(gave_way, earlier), key=distance, default=None)

    def variants(self) -> List[Variant]:
        """The oldest first."""
        variants: List[Variant] = []
        for spell in self.spells():
            home = self.home_of(spell, variants)
            if home is None:
                home = Variant()
                variants.append(home)
            home.add(spell)

        for index, variant in enumerate(variants):
            variant.predecessor = self.predecessor_of(variant, variants[:index])
        return variants
