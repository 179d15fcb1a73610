"""Sorts runs into groups that measure the same thing, and names the groups."""

from typing import Callable, Dict, Hashable, Iterable, List, Sequence, TypeVar

from .result import Result, Runs, Setup

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# The settings that change along a scaling series.
SIZE_OF_JOB = ("ranks", "threads", "nodes", "ranks_per_copy")
# The value of one of these is understood without the name of its setting.
SELF_EXPLAINING = ("case", "system", "tier")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> Dict[Key, List[Item]]:
    groups: Dict[Key, List[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def count_kinds(setups: List[Setup], places: List[int]) -> int:
    """How many kinds of setup the settings at these places tell apart."""
    return len({tuple(setup[place] for place in places) for setup in setups})


def varying_places(setups: List[Setup], briefly: bool) -> List[int]:
    """The places of the settings that differ; if `briefly`, of those that tell more kinds apart."""
    varying: List[int] = []
    for place in range(len(setups[0])):
        known = varying if briefly else []
        if count_kinds(setups, [*known, place]) > count_kinds(setups, known):
            varying.append(place)
    return varying


def name_by_settings(setup: Setup, places: List[int], briefly: bool) -> str:
    words = []
    for place in places:
        name, value = setup[place]
        if value is None:
            continue
        if briefly and name in SELF_EXPLAINING:
            words.append(value)
        else:
            words.append(f"{name} {value}")

    if places and not any(words):
        return "the rest"
    return ", ".join(words)


def distinguishing(setups: Iterable[Setup], briefly: bool = False) -> Dict[Setup, str]:
    """A name for each setup, of the settings in which they differ, or as few as tell them apart."""
    distinct = list(dict.fromkeys(setups))

    cases = {setup: dict(setup)["case"] for setup in distinct}
    each_has_its_own_case = all(cases.values()) and len(set(cases.values())) == len(distinct)
    if each_has_its_own_case:
        return cases

    places = varying_places(distinct, briefly)
    return {setup: name_by_settings(setup, places, briefly) for setup in distinct}


def by_setup(runs: Iterable[Result], ignoring: Sequence[str] = ()) -> Dict[str, Runs]:
    """The repeats of each job, under a brief name."""
    groups = grouped(runs, lambda run: run.setup(ignoring))
    names = distinguishing(groups, briefly=True)
    return {name: groups[setup] for setup, name in names.items()}


def foms_of(runs: Runs) -> List[float]:
    return [run.get("fom.value") for run in runs]


def without_copies(results: Iterable[Result]) -> Runs:
    """Counts a run once, in however many files it was saved."""
    runs = grouped(results, lambda run: (run.problem(), run.setup(), run.measurements()))
    return [duplicates[0] for duplicates in runs.values()]
