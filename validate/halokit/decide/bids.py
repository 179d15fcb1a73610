"""Turns results into submissions, one for each system, input and tier, and ranks the systems."""

import math
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .. import BadInput, command_name
from ..base.console import listed
from ..results.grouping import grouped
from ..results.inputs import Input
from ..results.result import Result, Runs
from .bid_inputs import by_input, common_input
from .ranking import Standing, combined, margin_between, placed
from .submission import Submission, Terms

MOST_SYSTEMS_NAMED = 20


class Scores(NamedTuple):
    """The outcome of a tender."""

    reference: str
    submissions: List[Submission]
    standings: List[Standing]  # best first
    notes: List[str]
    terms: Terms

    def unsettled(self) -> List[Submission]:
        """Those that may not be ranked yet."""
        if self.terms.seed is None:
            return []
        return [row for row in self.submissions if row.unsettled()]


def is_bid(run: Result) -> bool:
    return run.work() in ("solve", "matmult")


def names_of(row: Submission) -> Tuple[str, ...]:
    """The names by which --weight can refer to a row. They are the same for every system."""
    return row.input, row.tier, f"{row.input}/{row.tier}"


def weight_of(row: Submission, terms: Terms) -> float:
    weight = 1.0
    for name, factor in dict(terms.weights).items():
        if name in names_of(row):
            weight *= factor
    return weight


def obstacle_to_ranking(own: List[Submission], terms: Terms) -> str:
    if any(row.faults for row in own):
        return "breaks a rule"
    if terms.seed is not None and any(row.unsettled() for row in own):
        return "its seeded jobs are too noisy to judge"
    return ""


def standing_of(own: List[Submission], reference: List[Submission], terms: Terms) -> Standing:
    """The mean is over all the reference's rows, so that nobody gains by leaving one out."""
    system = own[0].system
    own_rows = {names_of(row): row for row in own}
    ratios = {names_of(row): row.ratio for row in own if row.ratio}
    weighed = [(weight_of(base, terms), base) for base in reference if weight_of(base, terms)]

    missing = [f"{base.input}/{base.tier}" for _, base in weighed if names_of(base) not in ratios]
    if missing:
        obstacle = f"no ratio for {listed(missing)}"
        if any(row.faults for row in own):
            obstacle = f"breaks a rule; {obstacle}"
        return Standing(system, None, obstacle)

    total = math.fsum(weight for weight, _ in weighed)
    logs = [weight * math.log(ratios[names_of(base)]) for weight, base in weighed]
    overall = math.exp(math.fsum(logs) / total)

    shares = [(weight / total, base) for weight, base in weighed]
    level = combined([(share, own_rows[names_of(base)].level()) for share, base in shares])
    margin: float = 0
    if system != reference[0].system:
        base_level = combined([(share, base.level()) for share, base in shares])
        margin = margin_between(level, base_level, terms.standard)

    obstacle = obstacle_to_ranking(own, terms)
    projected = any(row.projection for row in own)
    return Standing(system, overall, obstacle, level, margin, projected=projected)


def notes_on(rows: List[Submission], terms: Terms) -> List[str]:
    """What the buyer should know of the submissions taken together."""
    notes = []
    untested = [row.system for row in rows if not row.seeding and not row.projection]
    names = listed(list(dict.fromkeys(untested)))
    if names and terms.seed is None:
        notes.append(f"the rule on coefficients is untested for {names}; see --seed")

    jobs = [run for row in rows for run in row.jobs]
    meters = sorted({run.power_source() for run in jobs if run.watts()})
    if len(meters) > 1:
        notes.append(f"the watts come from different meters, and do not compare: {listed(meters)}")

    by_source = grouped(jobs, lambda run: str(run.get("build.source_hash", "unrecorded")))
    if len(by_source) > 1:
        sources = []
        for source_hash, runs in by_source.items():
            systems = sorted({run.system for run in runs})
            sources.append(f"{source_hash} ({listed(systems)})")
        notes.append(f"the sources differ, so read the diffs: {'; '.join(sources)}")
    return notes


def judge_ownership(rows: List[Submission]) -> None:
    """A job that repeats the measurements of an earlier system's job is a fault."""
    originals: Dict[str, Result] = {}
    for row in rows:
        for run in (*row.jobs, *row.seeded):
            first = originals.setdefault(run.measurements(), run)
            if first.system != run.system:
                row.faults.append(f"{run.path} is a copy of {first.path}, of {first.system}")


def bidders_in(results: Sequence[Result]) -> List[str]:
    """The systems, in the order given. One that has only a plan must not vanish unnoticed."""
    systems = list(dict.fromkeys(run.system for run in results if is_bid(run)))
    if not systems:
        raise BadInput("there is no solve or product to score")

    for run in results:
        if run.mode == "dry_run" and run.get("config.label") and run.system not in systems:
            project = command_name("project")
            raise BadInput(f"{run.path} is a plan and no bid; {project} makes it one")
    return systems


def check_names(terms: Terms, systems: List[str], inputs: Dict[str, Optional[Input]]) -> None:
    """Refuses terms that name a system or an input which is not among the bids."""
    known = listed(systems, MOST_SYSTEMS_NAMED)
    if terms.reference is not None and terms.reference not in systems:
        raise BadInput(f"there is no system {terms.reference!r}, only {known}")

    for own in terms.inputs:
        if own not in inputs.values():
            raise BadInput(f"--input: no run was started from an options file named {own.name}")

    for system, _ in terms.prices:
        if system not in systems:
            raise BadInput(f"--price: there is no system {system!r}, only {known}")


def check_weights(terms: Terms, reference: str, bases: List[Submission]) -> None:
    for name, _ in terms.weights:
        if not any(name in names_of(base) for base in bases):
            raise BadInput(f"--weight: {reference} has no input or tier {name!r}")

    if not any(weight_of(base, terms) for base in bases):
        raise BadInput("--weight: every weight is zero")


def submissions_of(
    groups: Dict[str, Runs], inputs: Dict[str, Optional[Input]], terms: Terms
) -> List[Submission]:
    # --min-nodes replaces an input's own count, and holds all rows if no input has one.
    with_count = [name for name, named in inputs.items() if named and named.nodes > 1]
    held_to_count = with_count or list(groups)

    rows = []
    for name, group in groups.items():
        own_terms = terms if name in held_to_count else terms._replace(nodes=None)
        for runs in grouped(group, lambda run: (run.system, run.get("config.tier"))).values():
            rows.append(Submission(name, inputs[name], runs, own_terms))
    return rows


def scores_of(results: Sequence[Result], terms: Terms) -> Scores:
    """Judges every submission, measures it against the reference's, and places the systems."""
    systems = bidders_in(results)
    groups = by_input([run for run in results if is_bid(run)], terms)
    inputs = {name: common_input(group, terms) for name, group in groups.items()}
    check_names(terms, systems, inputs)

    rows = submissions_of(groups, inputs, terms)
    order = list(groups)
    rows.sort(key=lambda row: (order.index(row.input), row.tier, systems.index(row.system)))
    judge_ownership(rows)

    reference = systems[0] if terms.reference is None else terms.reference
    bases = {names_of(row): row for row in rows if row.system == reference}
    check_weights(terms, reference, list(bases.values()))
    for row in rows:
        if names_of(row) in bases:
            row.measure_against(bases[names_of(row)])

    standings = []
    for system in systems:
        own = [row for row in rows if row.system == system]
        standings.append(standing_of(own, list(bases.values()), terms))

    notes = [f"no input's rules hold {name}; see --input" for name in groups if not inputs[name]]
    notes += notes_on(rows, terms)
    return Scores(reference, rows, placed(standings, terms.standard), notes, terms)
