"""Turns results into submissions, one for each system, input and tier, and ranks the systems."""

import math
import statistics
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .. import BadInput
from ..base.console import counted, listed
from ..check.rules import sustained_fom
from ..results.grouping import grouped
from ..results.inputs import Input
from ..results.result import Result, Runs
from ..stats.noise import Standard
from .admission import Refusal, is_bid
from .bid_inputs import by_input, common_input
from .evidence import judge_evidence
from .ranking import Standing, combined, margin_between, placed, priced
from .submission import RowName, Submission, Terms, by_problem, job_of

MOST_SYSTEMS_NAMED = 20

# Exit statuses.
RULES_KEPT = 0
FAILED = 1
REFUSED = 2
UNSETTLED = 3

Groups = Dict[str, Runs]  # by the name of their input
Inputs = Dict[str, Optional[Input]]
Weights = Dict[RowName, float]  # of the rows that count


class Scores(NamedTuple):
    """The outcome of a tender."""

    reference: str
    submissions: List[Submission]
    standings: List[Standing]  # best first
    notes: List[str]
    terms: Terms
    weights: Weights
    missing: List[str]  # the submissions that were demanded, and not handed in
    standard: Standard  # of the intervals and the places
    refusals: Sequence[Refusal]

    def refusals_of(self, system: str) -> List[Refusal]:
        return [refusal for refusal in self.refusals if refusal.system == system]

    def unsettled(self) -> List[Submission]:
        """Those that may not be ranked yet."""
        if self.terms.seed is None:
            return []
        return [row for row in self.submissions if row.unsettled()]

    def outcome(self) -> Tuple[int, str]:
        """The exit status, and its words."""
        refused = {refusal.system for refusal in self.refusals}
        if refused:
            return REFUSED, f"REFUSED ({len(refused)} of {counted(len(self.standings), 'system')})"

        total = counted(len(self.submissions) + len(self.missing), "submission")
        broken = len([row for row in self.submissions if row.faults]) + len(self.missing)
        if broken:
            return FAILED, f"RULES BROKEN (by {broken} of {total})"

        slow = [row for row in self.submissions if row.shortfall]
        if slow:
            return FAILED, f"SLOWER THAN THE BID (in {counted(len(slow), 'row')})"
        if self.unsettled():
            return UNSETTLED, f"UNSETTLED ({len(self.unsettled())} of {total})"
        return RULES_KEPT, f"RULES KEPT ({total})"


def names_of(row: RowName) -> Tuple[str, ...]:
    """The names by which --weight can refer to a row."""
    return (*row, "/".join(row))


def weights_of(rows: Sequence[RowName], terms: Terms, reference: str) -> Weights:
    """Weights that apply to the same row multiply."""
    weights = dict.fromkeys(rows, 1.0)
    for name, factor in dict(terms.weights).items():
        meant = [row for row in weights if name in names_of(row)]
        if not meant:
            owner = "--require" if terms.required else reference
            raise BadInput(f"--weight: {owner} has no input or tier {name!r}")
        for row in meant:
            weights[row] *= factor

    if not any(weights.values()):
        raise BadInput("--weight: every weight is zero")
    return {row: weight for row, weight in weights.items() if weight}


def jobs_behind(row: Submission) -> Sequence[Submission]:
    """The row itself, or the measured jobs that its projection rests on."""
    if not row.projection:
        return [row]
    return row.basis.measured if row.basis else []


def obstacle_to_ranking(system: str, scores: Scores) -> str:
    refusals = scores.refusals_of(system)
    if refusals:
        return "; ".join(dict.fromkeys(refusal.obstacle for refusal in refusals))

    own = [row for row in scores.submissions if row.system == system]
    obstacles = []
    if any(len(row.faults) > len(row.shared_with) for row in own):
        obstacles.append("breaks a rule")
    rivals = sorted({rival for row in own for rival in row.shared_with})
    if rivals:
        obstacles.append(f"shares a job with {listed(rivals)}, so both must run again")
    if any(row.shortfall for row in own):
        obstacles.append("slower than the bid")
    if not obstacles and any(row in own for row in scores.unsettled()):
        obstacles.append("its seeded jobs are too noisy to judge")

    with_ratio = [row.row_name() for row in own if row.ratio]
    lacking = ["/".join(name) for name in scores.weights if name not in with_ratio]
    if lacking:
        obstacles.append(f"no ratio for {listed(lacking)}")
    return "; ".join(obstacles)


def unscaled_share(row: Submission) -> float:
    """What is left of its FOM if its hardware is no better than was measured."""
    fom = row.fom()
    return row.basis.unscaled_fom / fom if row.basis and fom else 1


def standing_of(system: str, scores: Scores) -> Standing:
    """The mean is over all the tender's rows, so that nobody gains by leaving one out."""
    terms = scores.terms
    own = [row for row in scores.submissions if row.system == system]
    standing = Standing(
        system=system,
        overall=None,
        obstacle=obstacle_to_ranking(system, scores),
        projected=any(row.projection for row in own),
        nodes=dict(terms.offered_nodes).get(system),
        price=dict(terms.prices).get(system),
    )

    rows = {row.row_name(): row for row in own if row.ratio}
    if not all(name in rows for name in scores.weights):
        return standing

    total = math.fsum(scores.weights.values())
    shares = [(weight / total, name) for name, weight in scores.weights.items()]
    bases = {row.row_name(): row for row in scores.submissions if row.system == scores.reference}
    level = combined([(share, rows[name].level()) for share, name in shares])
    base_level = combined([(share, bases[name].level()) for share, name in shares])

    overall = math.exp(level.centre - base_level.centre)
    standing = standing._replace(overall=overall, level=level)
    if system != scores.reference:
        standing = standing._replace(margin=margin_between(level, base_level, scores.standard))
    if any(row.basis and row.basis.scales for row in own):
        logs = [share * math.log(unscaled_share(rows[name])) for share, name in shares]
        standing = standing._replace(unscaled=overall * math.exp(math.fsum(logs)))
    return standing


def notes_on(rows: List[Submission], terms: Terms) -> List[str]:
    """What the buyer should know of the submissions taken together."""
    notes = []
    untested = [row.system for row in rows if not all(job.seeding for job in jobs_behind(row))]
    names = listed(list(dict.fromkeys(untested)))
    if names and terms.seed is None:
        notes.append(f"the rule on coefficients is untested for {names}; see --seed")

    if terms.prices and not terms.offered_nodes:
        notes.append("each price is set against the speed of one job; see --nodes")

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
    """Whatever marks a job as the original can be forged, so both systems answer for a copy."""
    claims = [
        (row, run) for row in rows for job in jobs_behind(row) for run in job.jobs + job.seeded
    ]
    for same in grouped(claims, lambda claim: claim[1].measurements()).values():
        for row, run in same:
            twin = next((other for _, other in same if other.system != run.system), None)
            if twin:
                row.shared_with.append(twin.system)
                row.faults.append(
                    f"{run.path} is a copy of {twin.path}, of {twin.system}, or its original"
                )


def judge_delivery(row: Submission, bid: Submission) -> None:
    """The median job must keep the bid's FOM, and a job that collapsed counts with what it kept."""
    promised = bid.throughput()
    if row.projection:
        row.faults.append("a delivery must be measured, not projected")
    if not row.jobs or not promised:
        return

    nodes, bid_nodes = row.jobs[0].nodes(), bid.example.nodes()
    if nodes > bid_nodes and not row.terms.offered_nodes:
        row.faults.append(f"its job takes {nodes} nodes, and the bid's {bid_nodes}; see --nodes")

    if row.jobs[0].get("build.source_hash") != bid.example.get("build.source_hash"):
        row.doubts.append(f"it was built from other sources than the bid of {bid.system}")

    foms = [sustained_fom(run.get("fom.value"), run.get("timeline")) for run in row.jobs]
    shortfall = 1 - row.copies * statistics.median(foms) / promised
    allowed = row.terms.standard.threshold
    if shortfall > allowed:
        row.shortfall = (
            f"it is {shortfall:.1%} below the bid of {bid.system}, and may be {allowed:.1%} below"
        )


def bidders_in(results: Sequence[Result], refusals: Sequence[Refusal], terms: Terms) -> List[str]:
    """The systems, in the order given, and then those of which no run counts."""
    systems = [run.system for run in results if is_bid(run)]
    lacks_the_bid = terms.is_delivery and terms.reference not in systems
    if refusals and (not systems or lacks_the_bid):
        raise BadInput(listed(list(dict.fromkeys(refusal.cause for refusal in refusals))))
    if not systems:
        raise BadInput("there is no solve or product to score")
    return list(dict.fromkeys([*systems, *(refusal.system for refusal in refusals)]))


def unknown_systems(terms: Terms, systems: List[str]) -> List[str]:
    """A line for each that the terms name, and that is not among the bids."""
    named = [("--price", system) for system, _ in terms.prices]
    named += [("--nodes", system) for system, _ in terms.offered_nodes]
    if terms.reference is not None:
        named.insert(0, ("--hold-to" if terms.is_delivery else "--reference", terms.reference))

    known = listed(systems, MOST_SYSTEMS_NAMED)
    return [
        f"{option}: there is no system {system!r}, only {known}"
        for option, system in named
        if system not in systems
    ]


def check_terms(terms: Terms, systems: List[str], inputs: Inputs) -> None:
    """Refuses terms that do not suit the runs."""
    if terms.is_delivery and len(systems) < 2:
        raise BadInput("--hold-to: give the delivered machine's runs too, under another label")

    required = [name for name, _ in terms.required]
    for own in terms.inputs:
        if own not in inputs.values() and own.name not in required:
            raise BadInput(
                f"--input: no run was started from an options file named {own.name}, "
                "or solves its problem"
            )


def submissions_of(groups: Groups, inputs: Inputs, terms: Terms) -> List[Submission]:
    # --min-nodes replaces an input's own count, and holds all rows if no input has one.
    with_count = [name for name, named in inputs.items() if named and named.nodes > 1]
    held_to_count = with_count or list(groups)

    rows = []
    for name, group in groups.items():
        own_terms = terms if name in held_to_count else terms._replace(least_nodes=None)
        for runs in grouped(group, lambda run: (run.system, run.get("config.tier"))).values():
            rows.append(Submission(name, inputs[name], runs, own_terms))
    return rows


def measured_jobs(
    system: str, groups: Groups, inputs: Inputs, terms: Terms
) -> Dict[Submission, Runs]:
    """Each job that could support a projection, with its runs. It may be of any node count."""
    jobs = {}
    for name, group in groups.items():
        own = [run for run in group if run.system == system and run.mode != "dry_run"]
        for of_problem in by_problem(own).values():
            for runs in grouped(of_problem, job_of).values():
                jobs[Submission(name, inputs[name], runs, terms._replace(least_nodes=1))] = runs
    return jobs


def judge_projections(
    rows: List[Submission], groups: Groups, inputs: Inputs, probes: Runs, terms: Terms
) -> None:
    projected = [(row, row.projection) for row in rows if row.projection]
    for system, claims in grouped(projected, lambda pair: pair[0].system).items():
        jobs = measured_jobs(system, groups, inputs, terms)
        for row, claim in claims:
            judge_evidence(row, claim, jobs, [run for run in probes if run.system == system])


def rows_of_tender(rows: List[Submission], terms: Terms) -> Tuple[List[Submission], List[str]]:
    """Those to be scored, and notes on the others. Some jobs only support a projection."""
    bases = [row.basis for row in rows if row.basis]
    support = {job.name() for basis in bases for job in basis.measured}
    offers = [row for row in rows if row.projection or row.name() not in support]

    wanted = terms.required or [row.row_name() for row in offers]
    scored = [row for row in rows if row.row_name() in wanted]
    if not scored:
        found = listed(list(dict.fromkeys("/".join(row.row_name()) for row in rows)))
        demanded = listed(["/".join(name) for name in wanted])
        raise BadInput(f"--require: no run is of {demanded}; there are only {found}")

    unasked = [row for row in offers if row not in scored]
    return scored, [f"{row.name()} is not required, and not scored" for row in unasked]


def missing_rows(systems: List[str], rows: List[Submission], weights: Weights) -> List[str]:
    handed_in = {row.name() for row in rows}
    demanded = [f"{system}, {name}, {tier}" for system in systems for name, tier in weights]
    return [name for name in demanded if name not in handed_in]


def reference_among(systems: List[str], rows: List[Submission], terms: Terms) -> str:
    """The buyer's choice, or the first. If that lacks a figure, nobody could be ranked against it,
    so the next that has all of them takes its place."""
    if terms.is_delivery:
        return str(terms.reference)

    by_system = grouped(rows, lambda row: row.system)
    choices = [system for system in (terms.reference, *systems, *by_system) if system in by_system]
    demanded = weights_of(terms.required, terms, "") if terms.required else {}

    def has_every_figure(system: str) -> bool:
        figures = {row.row_name(): row.throughput() for row in by_system[system]}
        return all(figures.get(name) for name in demanded or figures)

    return next(filter(has_every_figure, choices), choices[0])


def scores_of(results: Sequence[Result], terms: Terms, refusals: Sequence[Refusal] = ()) -> Scores:
    """Judges every submission, measures it against the reference's, and places the systems."""
    systems = bidders_in(results, refusals, terms)
    # A name may be that of a bid whose label could not be read. Otherwise it is a slip.
    unknown = unknown_systems(terms, systems)
    if unknown and not refusals:
        raise BadInput(unknown[0])

    groups = by_input([run for run in results if is_bid(run)], terms)
    inputs = {name: common_input(group, terms) for name, group in groups.items()}
    check_terms(terms, systems, inputs)

    rows = submissions_of(groups, inputs, terms)
    judge_projections(rows, groups, inputs, [run for run in results if run.mode == "probe"], terms)
    rows, notes = rows_of_tender(rows, terms)

    judge_ownership(rows)
    order = list(groups)
    rows.sort(key=lambda row: (order.index(row.input), row.tier, systems.index(row.system)))

    for system, nodes in dict(terms.offered_nodes).items():
        for row in rows:
            if row.system == system:
                row.fill(nodes)

    # Each system meets every rival, so its risk of being put below an equal is shared among them.
    # One that breaks a rule is no rival, and must not change the others' places.
    read = [system for system in systems if system not in {own.system for own in refusals}]
    rivals = set(read) - {row.system for row in rows if row.faults}
    standard = terms.standard.among(len(rivals) - 1)
    reference = reference_among(read, rows, terms)
    bases = {row.row_name(): row for row in rows if row.system == reference}
    for row in rows:
        base = bases.get(row.row_name())
        if base:
            row.measure_against(base, standard)
            if terms.is_delivery and row is not base:
                judge_delivery(row, base)

    weights = weights_of(terms.required or list(bases), terms, reference)
    missing = missing_rows(read, rows, weights) if terms.required or terms.is_delivery else []

    for name in dict.fromkeys(row.input for row in rows if not inputs[row.input]):
        notes.append(f"no input's rules hold {name}; see --input")
    notes += notes_on(rows, terms) + unknown
    if terms.reference in systems and terms.reference != reference:
        notes.append(f"{terms.reference} lacks a figure, so the reference is {reference}")

    scores = Scores(reference, rows, [], notes, terms, weights, missing, standard, refusals)
    standings = placed([standing_of(system, scores) for system in systems], standard)
    return scores._replace(standings=priced(standings, reference, standard))
