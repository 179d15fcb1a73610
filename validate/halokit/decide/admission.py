"""Makes sure whose runs the files of a tender are, and that all of each bid could be read.

A bid that fails this is refused. It is not ranked, and the other bids are.
"""

import os
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from .. import command_name
from ..base.console import listed
from ..results.files import folders_of, names_of
from ..results.grouping import grouped
from ..results.result import Result, Runs
from .submission import Terms

Folders = Dict[Path, Runs]  # by the folder that was given


class Flaw(NamedTuple):
    obstacle: str  # to being ranked, in a few words
    cause: str


class Refusal(NamedTuple):
    system: str
    obstacle: str
    cause: str  # which names the file


def is_bid(run: Result) -> bool:
    return run.work() in ("solve", "matmult")


def repeats_a_row(claims: Folders) -> bool:
    """Whether two of the folders hold runs of the same problem, tier and seed."""
    rows = []
    for runs in claims.values():
        rows += list({(run.problem(), run.get("config.tier"), run.seed()) for run in runs})
    return len(set(rows)) < len(rows)


def home_of(label: str, claims: Folders, folders: Folders, terms: Terms) -> List[Path]:
    """Of the folders that claim a label, those whose runs count under it.

    It stays where it plainly belongs, so that nobody puts a rival out by taking their name. Only
    outside a tender may it span folders, if it has them to itself and each holds other rows.
    """
    if len(claims) == 1:
        return list(claims)

    is_tender = terms.required or terms.offered_nodes
    to_itself = [folder for folder, own in claims.items() if len(own) == len(folders[folder])]
    if not is_tender and len(to_itself) == len(claims) and not repeats_a_row(claims):
        return list(claims)

    homes = [folder for folder in claims if folder.name == label] or to_itself
    return homes if len(homes) == 1 else []


def flaw_of_label(label: str, runs: Runs, terms: Terms) -> Optional[Flaw]:
    """What is wrong with it, in whichever folder its runs are."""
    if any(map(is_bid, runs)):
        if terms.offered_nodes and label not in dict(terms.offered_nodes):
            cause = f"--nodes is for all systems or none, and does not name {label!r}"
            return Flaw("has a label without --nodes", cause)
    elif any(run.mode == "dry_run" and run.get("config.label") for run in runs):
        cause = f"{label!r} is a plan and no bid; {command_name('project')} makes it one"
        return Flaw("has a plan that is no bid", cause)
    return None


def strays_in(folders: Folders, terms: Terms) -> Iterator[Tuple[Runs, Flaw]]:
    """The runs that do not count, by folder and label."""
    claims: Dict[str, Folders] = {}
    for folder, runs in folders.items():
        for label, own in grouped(runs, lambda run: run.system).items():
            claims.setdefault(label, {})[folder] = own

    for label, claimed in claims.items():
        homes = home_of(label, claimed, folders, terms)
        flaw = flaw_of_label(label, [run for own in claimed.values() for run in own], terms)
        for folder, own in claimed.items():
            if folder not in homes:
                others = listed([os.path.relpath(other) for other in claimed if other != folder])
                advice = "if all are one vendor's, put them under one folder"
                cause = f"the label {label!r} is in {others} too; {advice}"
                yield own, Flaw("has a stray label", cause)
            elif flaw:
                yield own, flaw


def systems_beside(file: Path, runs: Runs) -> List[str]:
    """Those that bid in the nearest folder around it. One folder may hold several vendors'."""
    bids = [run for run in runs if is_bid(run)]
    for folder in file.parents:
        systems = [run.system for run in bids if folder in run.path.parents]
        if systems:
            return list(dict.fromkeys(systems))
    return []


def admitted(
    given: Sequence[Path], runs: Runs, unreadable: Sequence[str], terms: Terms
) -> Tuple[Runs, List[Refusal]]:
    """The runs that count, and who is refused. Each of `unreadable` begins with its file."""
    folder_of = folders_of(given)
    folders = grouped(runs, lambda run: folder_of.get(run.path, run.path.parent))

    flaws: Dict[Path, Flaw] = {}
    for cause in unreadable:
        for file in folder_of:
            if cause.startswith(f"{file}: "):
                obstacle = "has no results" if file.is_dir() else "has an unreadable file"
                flaws[file] = Flaw(obstacle, cause)

    left_out = set()
    for strays, flaw in strays_in(folders, terms):
        left_out.update(strays)
        files = listed([str(run.path) for run in strays], most=1)
        flaws[strays[0].path] = flaw._replace(cause=f"{files}: {flaw.cause}")

    names = names_of(folder_of.values())
    refusals = []
    for file, flaw in flaws.items():
        folder = folder_of[file]
        beside = [run for run in folders.get(folder, []) if run not in left_out]
        name = file.name if file in given else names[folder]
        for system in systems_beside(file, beside) or [name]:
            refusals.append(Refusal(system, flaw.obstacle, flaw.cause))
    return [run for run in runs if run not in left_out], refusals
