"""Turns the settings of a study's file, described in docs/studies.md, into its cases."""

import configparser
import os
import re
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Sequence

from .. import ROOT, BadInput
from .study_file import Section, read_sections

FOLDER = ROOT / "run/studies"
MAX_COUNT = 10**7  # more ranks than any machine has
USUAL_REPEATS = 5  # enough to tell the noise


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


class Study(NamedTuple):
    name: str
    about: str
    repeats: int
    cases: List[Case]
    sweep_from: int  # points a side for each rank, or 0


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


def parse(path: Path, extra: Sequence[str], ranks: Optional[List[int]]) -> Study:
    variants = read_sections(path)
    shared = variants.pop("", {})
    if not variants:
        raise ValueError("there is no [case NAME] section")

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

    return Study(
        name=path.stem,
        about=" ".join(shared.get("about", [])),
        repeats=one_count(shared, "repeats", USUAL_REPEATS),
        cases=cases,
        sweep_from=one_count(shared, "sweep_from", 0),
    )


def load(name: str, extra: Sequence[str] = (), ranks: Optional[List[int]] = None) -> Study:
    """Reads a study by name or path. `extra` and `ranks` are from the command line."""
    path = FOLDER / f"{name.lower()}.ini" if name.lower() in names() else Path(name)
    if not path.is_file():
        raise BadInput(f"{name} is neither a file nor one of: {', '.join(names())}")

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
    for name in wanted or ():
        if name not in variants:
            raise BadInput(f"study {study.name} has no case {name}, only {', '.join(variants)}")
    return [case for case in study.cases if not wanted or case.variant in wanted]
