"""Sorts the runs of bids by the input that they ran."""

from pathlib import PurePath
from typing import Dict, List, Optional

from ..check.judgement import Judgement, rules_of
from ..check.plans import judge_planned_input
from ..check.rules import judge_input
from ..results import inputs
from ..results.grouping import grouped
from ..results.inputs import Input
from ..results.result import Result, Runs
from .submission import Terms, by_problem


def stem_of(run: Result) -> str:
    """The name of its options file, without folder or suffix; empty if it had none."""
    return PurePath(run.get("config.options_file", "")).stem


def buyers_inputs(terms: Terms) -> List[Input]:
    """Their own, and then those of halocg's that they require."""
    required = [name for name, _ in terms.required if name in inputs.names()]
    return [*terms.inputs, *map(inputs.shipped, required)]


def input_named_by(run: Result, terms: Terms) -> Optional[Input]:
    """The buyer's input that has the name of its options file, or else the one that it claims."""
    for named in buyers_inputs(terms):
        if named.name == stem_of(run):
            return named
    return inputs.claimed_by(run)


def solves(run: Result, named: Input) -> bool:
    """Whether the run has all the options that the input fixes."""
    judgement = Judgement(run, rules_of(named))
    if run.mode == "dry_run":
        judgement.apply(judge_planned_input)
    else:
        judgement.apply(judge_input)
    return not judgement.faults and named.tier in (None, run.get("config.tier"))


def is_as_long(run: Result, named: Input) -> bool:
    samples, seconds = run.get("config.repeat", 0), run.get("config.min_time", 0)
    return bool(samples >= named.samples and seconds >= named.seconds)


def input_of(run: Result, terms: Terms) -> Optional[Input]:
    """By the name of its options file or, if that is the vendor's own, by the options in force."""
    named = input_named_by(run, terms)
    if named or any(name == stem_of(run) for name, _ in terms.required):
        return named

    found = [own for own in buyers_inputs(terms) if solves(run, own)]
    if not found:
        # The buyer did not ask for these, so they may not demand more than the run set out to do.
        shipped = [own for own in map(inputs.shipped, inputs.names()) if own.nodes <= run.nodes()]
        found = [own for own in shipped if is_as_long(run, own) and solves(run, own)]

    # `medium` and `strong` share a problem. A run is of the hardest such input that it keeps.
    kept = [own for own in found if own.nodes <= run.nodes() and is_as_long(run, own)]
    return max(kept or found, key=lambda own: (own.nodes, own.seconds), default=None)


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
    """An options file that is no input names its runs only if they are of one problem."""

    def name_of(run: Result) -> str:
        named = input_of(run, terms)
        return named.name if named else stem_of(run)

    groups: Dict[str, Runs] = {}
    for name, of_name in grouped(runs, name_of).items():
        problems = by_problem(of_name)
        if name and (len(problems) == 1 or common_input(of_name, terms)):
            groups.setdefault(name, []).extend(of_name)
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
