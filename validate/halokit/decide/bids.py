"""Sorts results into submissions, and ranks the systems."""

import math
from pathlib import Path, PurePath
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .. import BadInput, command_name
from ..base.console import listed
from ..results import inputs
from ..results.inputs import Input
from ..results.results import Result, Runs, grouped
from .ranking import Standing, combined, margin_between, placed
from .submission import Submission, Terms, by_problem


class Scores(NamedTuple):
    reference: str
    submissions: List[Submission]
    standings: List[Standing]  # best first
    notes: List[str]
    terms: Terms

    def unsettled(self) -> List[Submission]:
        """Those that may not be ranked yet."""
        return [row for row in self.submissions if row.unsettled() and self.terms.seed is not None]


def stem_of(run: Result) -> str:
    return PurePath(run.get("config.options_file", "")).stem


def input_of(run: Result, terms: Terms) -> Optional[Input]:
    own = [named for named in terms.inputs if named.name == stem_of(run)]
    return own[0] if own else inputs.claimed_by(run)


def common_input(runs: Runs, terms: Terms) -> Optional[Input]:
    """Runs that share a row share its rules, wherever each vendor kept the options file."""
    return next(filter(None, (input_of(run, terms) for run in runs)), None)


def by_input(runs: Runs, terms: Terms) -> Dict[str, Runs]:
    """An options file that the buyer does not hold names its runs only if they are one problem."""
    groups: Dict[str, Runs] = {}
    for stem, same in grouped(runs, stem_of).items():
        problems = by_problem(same)
        named = stem and (len(problems) == 1 or common_input(same, terms))
        for name, group in ({stem: same} if named else problems).items():
            groups.setdefault(name, []).extend(group)
    # Other systems' runs of the same problem join a row, whatever their options file was called.
    for name in [name for name, group in groups.items() if not common_input(group, terms)]:
        held, systems = set(by_problem(groups[name])), {run.system for run in groups[name]}
        twins = [
            other
            for other, group in groups.items()
            if held & set(by_problem(group)) and not systems & {run.system for run in group}
        ]
        if twins:
            groups[twins[0]] += groups.pop(name)
    return groups


def names_of(row: Submission) -> Tuple[str, ...]:
    return row.input, row.tier, f"{row.input}/{row.tier}"


def weight_of(row: Submission, terms: Terms) -> float:
    weight = 1.0
    for name, factor in dict(terms.weights).items():
        weight *= factor if name in names_of(row) else 1
    return weight


def standing_of(own: List[Submission], reference: List[Submission], terms: Terms) -> Standing:
    """The mean is over all the reference's rows, so that nobody gains by leaving one out."""
    ratios = {names_of(row): row.ratio for row in own}
    weighed = [(row, weight_of(row, terms)) for row in reference if weight_of(row, terms)]
    missing = [names_of(row)[-1] for row, _ in weighed if not ratios.get(names_of(row))]
    if missing:
        broken = "breaks a rule; " * any(row.faults for row in own)
        return Standing(own[0].system, None, broken + "no ratio for " + listed(missing))
    logs = [weight * math.log(ratios[names_of(row)] or 1) for row, weight in weighed]
    overall = math.exp(math.fsum(logs) / math.fsum(weight for _, weight in weighed))
    total, rows = math.fsum(weight for _, weight in weighed), {names_of(row): row for row in own}
    base = combined([(weight / total, row.level()) for row, weight in weighed])
    level = combined([(weight / total, rows[names_of(row)].level()) for row, weight in weighed])
    margin = (
        margin_between(level, base, terms.standard) if own[0].system != reference[0].system else 0
    )
    obstacle = "breaks a rule" * any(row.faults for row in own)
    if terms.seed is not None and any(row.unsettled() for row in own):
        obstacle = obstacle or "its seeded jobs are too noisy to judge"
    return Standing(
        own[0].system, overall, obstacle, level, margin, None, any(row.projection for row in own)
    )


def notes_on(rows: List[Submission], terms: Terms) -> List[str]:
    notes = []
    untested = listed(
        list(dict.fromkeys(row.system for row in rows if not row.seeding and not row.projection))
    )
    if untested and terms.seed is None:
        notes.append(f"the rule on coefficients is untested for {untested}; see --seed")
    jobs = [run for row in rows for run in row.jobs]
    meters = sorted({run.power_source() for run in jobs if run.watts()})
    if meters[1:]:
        notes.append(f"the watts come from different meters, and do not compare: {listed(meters)}")
    sources = grouped(jobs, lambda run: str(run.get("build.source_hash", "unrecorded")))
    if len(sources) > 1:
        users = {key: listed(sorted({run.system for run in runs})) for key, runs in sources.items()}
        shown = "; ".join(f"{key} ({systems})" for key, systems in users.items())
        notes.append(f"the sources differ, so read the diffs: {shown}")
    return notes


def judge_ownership(rows: List[Submission]) -> None:
    owners: Dict[str, Result] = {}
    for row in rows:
        for run in (*row.jobs, *row.seeded):
            first = owners.setdefault(run.measurements(), run)
            if first.system != run.system:
                row.faults.append(f"{run.path} is a copy of {first.path}, of {first.system}")


def refuse_shared_labels(folders: Dict[Path, Runs]) -> None:
    """A label may span folders only if it has them to itself, and each holds other rows."""
    claims: Dict[str, Dict[Path, Runs]] = {}
    for folder, runs in folders.items():
        for system, own in grouped(runs, lambda run: run.system).items():
            claims.setdefault(system, {})[folder] = own
    for system, held in claims.items():
        kinds = [
            {(r.problem(), r.get("config.tier"), r.seed()) for r in own} for own in held.values()
        ]
        mixed = any(len(own) < len(folders[folder]) for folder, own in held.items())
        if len(held) > 1 and (mixed or len(set().union(*kinds)) < sum(map(len, kinds))):
            files = listed([str(own[0].path) for own in held.values()])
            raise BadInput(
                f"the label {system!r} is in more than one of the folders given ({files}); "
                "if all are one vendor's, put them under one folder"
            )


def is_bid(run: Result) -> bool:
    return run.work() in ("solve", "matmult")


def scores_of(results: Sequence[Result], terms: Terms) -> Scores:
    runs = [run for run in results if is_bid(run)]
    systems = list(dict.fromkeys(run.system for run in runs))
    for plan in (run for run in results if run.mode == "dry_run" and run.system not in systems):
        if systems and plan.get("config.label"):
            project = command_name("project")
            raise BadInput(f"{plan.path} is a plan and no bid; {project} makes it one")
    if not systems:
        raise BadInput("there is no solve or product to score")
    reference = systems[0] if terms.reference is None else terms.reference
    if reference not in systems:
        raise BadInput(f"there is no system {reference!r}, only {listed(systems, 20)}")
    groups = by_input(runs, terms)
    named = {name: common_input(group, terms) for name, group in groups.items()}
    for own in terms.inputs:
        if own not in named.values():
            raise BadInput(f"--input: no run was started from an options file named {own.name}")
    for system, _ in terms.prices:
        if system not in systems:
            raise BadInput(f"--price: there is no system {system!r}, only {listed(systems, 20)}")
    # --min-nodes replaces an input's own count, and holds all rows if no input has one.
    spread = [name for name, own in named.items() if own and own.nodes > 1] or list(groups)
    rows = [
        Submission(name, named[name], same, terms if name in spread else terms._replace(nodes=None))
        for name, group in groups.items()
        for same in grouped(group, lambda run: (run.system, run.get("config.tier"))).values()
    ]
    order = list(groups)
    rows.sort(key=lambda row: (order.index(row.input), row.tier, systems.index(row.system)))
    judge_ownership(rows)
    bases = {names_of(row): row for row in rows if row.system == reference}
    for name, _ in terms.weights:
        if not any(name in names for names in bases):
            raise BadInput(f"--weight: {reference} has no input or tier {name!r}")
    if not any(weight_of(row, terms) for row in bases.values()):
        raise BadInput("--weight: every weight is zero")
    for row in rows:
        if names_of(row) in bases:
            row.measure_against(bases[names_of(row)])
    standings = [
        standing_of([row for row in rows if row.system == system], list(bases.values()), terms)
        for system in systems
    ]
    notes = [f"no input's rules hold {name}; see --input" for name in groups if not named[name]]
    return Scores(
        reference, rows, placed(standings, terms.standard), notes + notes_on(rows, terms), terms
    )
