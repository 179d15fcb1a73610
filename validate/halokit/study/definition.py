"""Turns the settings of a study's file, described in docs/studies.md, into its cases."""

import configparser
import os
import re
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .. import ROOT, BadInput
from ..results.grouping import grouped
from ..results.options import contradictions
from . import varying
from .study_file import Section, read_sections

FOLDER = ROOT / "run/studies"
MAX_COUNT = 10**7  # more ranks than any machine has
USUAL_REPEATS = 5  # enough to tell the noise
SEARCH_REPEATS = 10  # enough to tell 2% under 3% of noise, if spent on the leaders
TUNE = "tune"  # the study that has no file, since its cases depend on the machine


class Case(NamedTuple):
    """A variant at one rank count."""

    name: str
    variant: str
    ranks: int
    program: Optional[str]
    options: List[str]
    environment: Dict[str, str]
    against: List[str]  # variants
    events: List[str]  # judged beside the FOM
    threads: int = 0  # if a study that varies sets them, for the launcher to make room


class Study(NamedTuple):
    name: str
    about: str
    repeats: int
    cases: List[Case]
    sweep_from: int  # points a side for each rank, or 0
    varies: bool = False


Grid = Tuple[Case, List[varying.Axis]]  # what the cases share, and what they vary


def names() -> List[str]:
    """Of the studies that come with halocg."""
    return sorted(path.stem for path in FOLDER.glob("*.ini"))


def listing(text: str) -> List[str]:
    """The items of a list with commas or spaces between them."""
    return text.replace(",", " ").split()


def is_count(word: str) -> bool:
    return re.fullmatch("[0-9]+", word) is not None and 0 < int(word) <= MAX_COUNT


def counts(text: str) -> List[int]:
    """The distinct counts of a list."""
    if re.search("[0-9],0[0-9]{2}", text):  # as in 1,024
        raise ValueError(f"{text!r} may be one count or two; write it without the comma")

    words = listing(text)
    if not words or not all(is_count(word) for word in words):
        raise ValueError(f"{text!r} is not a list of counts from 1 to {MAX_COUNT}")
    return list(dict.fromkeys(map(int, words)))


def assignments(words: List[str]) -> Dict[str, str]:
    environment = {}
    for word in words:
        if not re.match(r"\w+=", word):
            raise ValueError(f"{word!r} in an environment is not NAME=VALUE")
        name, _, value = word.partition("=")
        environment[name] = value
    return environment


def one_count(section: Section, key: str, default: int) -> int:
    found = counts(" ".join(section[key])) if key in section else [default]
    if len(found) > 1:
        raise ValueError(f"{key} is one count")
    return found[0]


def references_of(name: str, variants: Dict[str, Section]) -> List[str]:
    """The variants that one is compared against: by default, the first."""
    first = next(iter(variants))
    default = [] if name == first else [first]
    against = listing(" ".join(variants[name].get("against", default)))

    for other in against:
        if other not in variants or other == name:
            raise ValueError(f"[case {name}] is against {other!r}, which is not another case")
    return against


def program_of(settings: Section) -> Optional[str]:
    words = settings.get("program", [])
    if len(words) > 1:
        raise ValueError("a program is one path; put it in quotes if it has spaces")
    return words[0] if words else None


def cases_of(shared: Case, axes: List[varying.Axis]) -> List[Case]:
    cases = []
    for choice in varying.combinations(axes):
        ranks = choice.ranks or shared.ranks
        name = "-".join(filter(None, (shared.variant, choice.name))) or "plain"
        options = [*shared.options, *choice.options]
        cases.append(shared._replace(name=f"{name}@{ranks}", ranks=ranks, options=options))
    return cases


def varied_cases(grids: List[Grid]) -> List[Case]:
    """Every combination, except those whose options contradict each other."""
    every: List[Case] = []
    for grid in grids:
        every += cases_of(*grid)
        varying.require_few_enough(len(every))

    settings = {case.name: varying.settings_of(case.options) for case in every}
    if len(settings) < len(every):
        raise BadInput("two cases would have one name; tell them apart by letters or digits")

    cases = [case for case in every if not contradictions(settings[case.name])]
    if not cases:
        raise BadInput(contradictions(settings[every[0].name])[0])

    varying.require_one_problem(
        [settings[case.name] for case in cases], [case.ranks for case in cases]
    )
    return [case._replace(threads=settings[case.name]["threads"] or 0) for case in cases]


def grids_of(cases: List[Case], words: List[str], has_own_ranks: bool) -> List[Grid]:
    """Of one variant, whose cases are at each of its rank counts."""
    axes = varying.axes_in(words)
    if has_own_ranks and any(axis[0].ranks for axis in axes):
        raise BadInput("the ranks are varied, so neither `ranks` nor --ranks may set them")
    return [(case, axes) for case in cases]


def with_variations(study: Study, sections: Dict[str, Section], ranks_given: bool) -> Study:
    """Makes a case of each combination."""
    for key in ("against", "events", "sweep_from"):
        if any(key in section for section in sections.values()):
            raise BadInput(f"all cases compete by their FOM, so there can be no `{key}`")

    shared = sections.get("", {})
    grids = []
    for name, cases in grouped(study.cases, lambda case: case.variant).items():
        own = sections[name] if name else {}
        words = [*shared.get("vary", []), *own.get("vary", [])]
        grids += grids_of(cases, words, ranks_given or "ranks" in {**shared, **own})

    repeats = one_count(shared, "repeats", SEARCH_REPEATS)
    return study._replace(cases=varied_cases(grids), repeats=repeats, varies=True)


def parse(path: Path, extra: Sequence[str], ranks: Optional[List[int]]) -> Study:
    sections = read_sections(path)
    shared = sections.get("", {})
    variants = {name: section for name, section in sections.items() if name}

    varies = any("vary" in section for section in sections.values())
    if not variants and not varies:
        raise ValueError("there is no [case NAME] section, and nothing to vary")
    variants = variants or {"": {}}

    events = listing(" ".join(shared.get("events", [])))
    cases = []
    for name, own in variants.items():
        against = references_of(name, variants)

        # A case's program and ranks replace the study's. Its options and environment add to them.
        settings = {**shared, **own}
        program = program_of(settings)
        sizes = ranks or counts(" ".join(settings.get("ranks", ["1"])))
        options = [*shared.get("options", []), *extra, *own.get("options", [])]
        environment = assignments([*shared.get("environment", []), *own.get("environment", [])])

        for size in sizes:
            title = f"{name}@{size}"
            cases.append(Case(title, name, size, program, options, environment, against, events))

    study = Study(
        name=path.stem,
        about=" ".join(shared.get("about", [])),
        repeats=one_count(shared, "repeats", USUAL_REPEATS),
        cases=cases,
        sweep_from=one_count(shared, "sweep_from", 0),
    )
    if not varies:
        return study

    try:
        return with_variations(study, sections, ranks_given=bool(ranks))
    except BadInput as error:
        raise ValueError(f"vary: {error}") from error


def load(name: str, extra: Sequence[str] = (), ranks: Optional[List[int]] = None) -> Study:
    """Reads a study by name or path. `extra` and `ranks` are from the command line."""
    path = FOLDER / f"{name.lower()}.ini" if name.lower() in names() else Path(name)
    if not path.is_file():
        raise BadInput(f"{name} is neither a file nor one of: {', '.join([*names(), TUNE])}")

    try:
        study = parse(path, extra, ranks)
    except (ValueError, configparser.Error) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from error

    for case in study.cases:  # what the locale cannot spell must fail before any run
        for word in (case.name, *case.options, *case.environment, *case.environment.values()):
            os.fsencode(word)
    return study


def chosen_cases(study: Study, wanted: Optional[List[str]]) -> List[Case]:
    variants = list(dict.fromkeys(case.variant for case in study.cases))
    if wanted and variants == [""]:
        raise BadInput(f"study {study.name} has no [case] sections for --cases to choose among")

    for name in wanted or ():
        if name not in variants:
            raise BadInput(f"study {study.name} has no case {name}, only {', '.join(variants)}")
    return [case for case in study.cases if not wanted or case.variant in wanted]
