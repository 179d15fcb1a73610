"""Sorts the runs of bids by the input that they ran, and makes sure whose runs they are."""

from pathlib import Path, PurePath
from typing import Dict, Optional

from .. import BadInput
from ..base.console import listed
from ..results import inputs
from ..results.grouping import grouped
from ..results.inputs import Input
from ..results.result import Result, Runs
from .submission import Terms, by_problem


def stem_of(run: Result) -> str:
    """The name of its options file, without folder or suffix; empty if it had none."""
    return PurePath(run.get("config.options_file", "")).stem


def input_of(run: Result, terms: Terms) -> Optional[Input]:
    """The buyer's own input of that name, or the one of halocg's that is required or claimed."""
    for own in terms.inputs:
        if own.name == stem_of(run):
            return own

    is_required = any(name == stem_of(run) for name, _ in terms.required)
    if is_required and stem_of(run) in inputs.names():
        return inputs.load(stem_of(run))._replace(tier=None)
    return inputs.claimed_by(run)


def common_input(runs: Runs, terms: Terms) -> Optional[Input]:
    """Runs that share a row share its rules, wherever each vendor kept the options file."""
    for run in runs:
        named = input_of(run, terms)
        if named:
            return named
    return None


def twin_of(runs: Runs, groups: Dict[str, Runs]) -> Optional[str]:
    """The first group in which only other systems ran the same problem."""
    problems = set(by_problem(runs))
    systems = {run.system for run in runs}
    for name, group in groups.items():
        same_problem = not problems.isdisjoint(by_problem(group))
        if same_problem and systems.isdisjoint(run.system for run in group):
            return name
    return None


def by_input(runs: Runs, terms: Terms) -> Dict[str, Runs]:
    """An options file that the buyer does not hold names its runs only if they are one problem."""
    groups: Dict[str, Runs] = {}
    for stem, of_stem in grouped(runs, stem_of).items():
        problems = by_problem(of_stem)
        if stem and (len(problems) == 1 or common_input(of_stem, terms)):
            groups.setdefault(stem, []).extend(of_stem)
        else:
            for problem, of_problem in problems.items():
                groups.setdefault(problem, []).extend(of_problem)

    # Other systems' runs of the same problem join a row, whatever their options file was called.
    without_input = [name for name, group in groups.items() if not common_input(group, terms)]
    for name in without_input:
        twin = twin_of(groups[name], groups)
        if twin is not None:
            groups[twin] += groups.pop(name)
    return groups


def repeats_a_row(by_folder: Dict[Path, Runs]) -> bool:
    """Whether two of the folders hold runs of the same problem, tier and seed."""
    rows = []
    for runs in by_folder.values():
        rows += list({(run.problem(), run.get("config.tier"), run.seed()) for run in runs})
    return len(set(rows)) < len(rows)


def refuse_shared_labels(folders: Dict[Path, Runs]) -> None:
    """A label may span folders only if it has them to itself, and each holds other rows."""
    claims: Dict[str, Dict[Path, Runs]] = {}
    for folder, runs in folders.items():
        for system, own in grouped(runs, lambda run: run.system).items():
            claims.setdefault(system, {})[folder] = own

    for system, by_folder in claims.items():
        if len(by_folder) == 1:
            continue

        shares_a_folder = any(len(own) < len(folders[folder]) for folder, own in by_folder.items())
        if shares_a_folder or repeats_a_row(by_folder):
            files = listed([str(own[0].path) for own in by_folder.values()])
            raise BadInput(
                f"the label {system!r} is in more than one of the folders given ({files}); "
                "if all are one vendor's, put them under one folder"
            )
