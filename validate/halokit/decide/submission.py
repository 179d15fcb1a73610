"""Judges one system's jobs for an input and tier as a whole."""

import re
import statistics
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.console import counted, listed
from ..check.judgement import rules_of
from ..check.rules import judge, judge_projection
from ..results.grouping import distinguishing, foms_of, grouped
from ..results.inputs import Input
from ..results.result import Result, Runs
from ..stats.noise import SLOWER, Estimate, Standard, estimate
from .circumstances import tuned_versions
from .ranking import Level, level_between, level_of, margin_between
from .release import own_release

# The run rules ask for so many, so that two spoilt jobs leave the median sound.
JOBS = 5
# A job is a stray if its speed is this many times the median, or the median this many times it.
STRAY = 1.15
MOST_VALUES_SHOWN = 3
# The jobs of a submission must agree in these keys of their build.
BUILD = ("version", "commit", "source_hash", "frozen_hash", "compiler", "flags")


class Terms(NamedTuple):
    """What the buyer chose."""

    reference: Optional[str] = None
    weights: Sequence[Tuple[str, float]] = ()
    seed: Optional[int] = None
    inputs: Sequence[Input] = ()
    standard: Standard = Standard()
    prices: Sequence[Tuple[str, float]] = ()
    nodes: Optional[int] = None
    frozen_hash: Optional[str] = None


def without_a_stray(speeds: List[float]) -> List[float]:
    """One spoilt job leaves the median as it is, but would hide any shortfall in its noise."""
    median = statistics.median(speeds)

    def distance(speed: float) -> float:
        return max(speed / median, median / speed)

    nearest_first = sorted(sorted(speeds), key=distance)
    if len(speeds) >= JOBS and distance(nearest_first[-1]) > STRAY:
        return nearest_first[:-1]
    return speeds


def without_figures(warning: str) -> str:
    """Drops every word with a digit, so that warnings of one kind read the same."""
    return re.sub(r"\S*\d\S*", "", warning)


def by_problem(runs: Runs) -> Dict[str, Runs]:
    """Groups runs by problem, each seeded run with its plain twins.

    A seeded run's norm is always the natural one, so its problem does not name that option.
    """
    plain = [run.problem() for run in runs if run.seed() is None]
    twins = {problem.replace(" -ksp_norm_type natural", ""): problem for problem in plain}

    def problem_of(run: Result) -> str:
        if run.seed() is None:
            return run.problem()
        return twins.get(run.problem(), run.problem())

    return grouped(runs, problem_of)


def basis_of(projection: Result) -> str:
    """The bandwidth is the vendor's word, so the buyer must see it."""
    stated = projection.get("projection.gb_per_s_a_node", 0)
    assumptions = projection.get("projection.assumptions", [])
    scaled = [assumption for assumption in assumptions if assumption.startswith("scaled")]
    return "; ".join([f"its projection rests on {stated:.4g} GB/s a node", *scaled])


class Submission:
    """A system's jobs for one input and tier. Only those that pass the check count."""

    def __init__(self, name: str, named: Optional[Input], runs: Runs, terms: Terms) -> None:
        self.system = runs[0].system
        self.input = name
        self.tier = runs[0].get("config.tier", "")
        self.terms = terms
        self.rules = rules_of(named)
        if terms.nodes:
            self.rules = self.rules._replace(nodes=terms.nodes)

        self.jobs: Runs = []  # that count, without the seeded ones
        self.seeded: Runs = []
        self.rejected: Runs = []
        self.projection = next((run for run in runs if run.mode == "dry_run"), None)
        self.example = self.projection or runs[0]

        self.faults: List[str] = []
        self.doubts: List[str] = []  # that break no rule, but need a look
        self.notes: List[str] = []
        self.seeding: Optional[Estimate] = None  # the seeded jobs' speed against the plain ones'
        self.ratio: Optional[float] = None  # to the reference's FOM
        self.margin = 0.0  # of the ratio's logarithm

        if self.projection:
            self.judge_projected(self.projection, runs)
        else:
            self.judge_jobs(runs)

    def judge_projected(self, projection: Result, runs: Runs) -> None:
        self.faults += judge_projection(projection, self.rules).faults
        self.judge_sources(projection)
        self.doubts.append(basis_of(projection))
        if len(runs) > 1:
            self.faults.append("it has other projections or jobs beside its projection")

    def judge_jobs(self, runs: Runs) -> None:
        distinct = [copies[0] for copies in grouped(runs, Result.measurements).values()]
        if len(distinct) < len(runs):
            self.notes.append(f"{counted(len(runs) - len(distinct), 'duplicate')} not counted")

        passed = [run for run in distinct if self.passes(run)]
        self.jobs = [run for run in passed if run.seed() is None]
        self.seeded = [run for run in passed if run.seed() is not None]

        self.require_enough(self.jobs, "job")
        self.judge_sameness(passed)
        self.judge_seeded()
        if passed:
            self.judge_sources(passed[0])

        self.collect_warnings(passed)
        if not all(run.get("events") for run in self.jobs):
            self.notes.append("not every job was run with -log_view")

    def passes(self, run: Result) -> bool:
        """Checks one run, and records what is wrong with it."""
        for line in run.suspect_lines():
            self.notes.append(f"{run.path}: {line}")

        faults = judge(run, self.rules).faults
        if faults:
            self.rejected.append(run)
            self.faults.append(f"{run.path}: {'; '.join(faults)}")
        return not faults

    def require_enough(self, runs: Runs, noun: str) -> None:
        if len(runs) < JOBS:
            self.faults.append(f"it has {counted(len(runs), noun)} to count, not {JOBS}")

    def judge_sameness(self, runs: Runs) -> None:
        """The jobs must be of one build, one problem and one setup."""
        for key in BUILD:
            values = list(dict.fromkeys(run.get("build." + key, "unknown") for run in runs))
            if len(values) > 1:
                shown = listed(values, MOST_VALUES_SHOWN)
                self.faults.append(f"the jobs are not of one build: {key} {shown}")

        problems = list(by_problem(runs))
        if len(problems) > 1:
            shown = listed(problems, MOST_VALUES_SHOWN)
            self.faults.append(f"the jobs are not of one problem: {shown}")

        setups = distinguishing(run.setup(["case", "coefficient_seed", "version"]) for run in runs)
        if len(setups) > 1:
            shown = listed([f"({name})" for name in setups.values()], MOST_VALUES_SHOWN)
            self.faults.append(f"the jobs are not repeats of one job: {shown}")

    def judge_sources(self, run: Result) -> None:
        """Holds a run to the hashes that the buyer gave, or to those of these tools' release."""
        build = run.get("build", {})
        release = own_release()
        if release and release.version != build.get("version"):
            release = None

        frozen = self.terms.frozen_hash
        if not frozen and release:
            frozen = release.frozen_hash
        other_sources = release is not None and build.get("source_hash") != release.source_hash

        if frozen and build.get("frozen_hash") != frozen:
            found = build.get("frozen_hash", "missing")
            self.faults.append(
                "its frozen files were edited, which hold the timers and checks: "
                f"their hash is {found}, not {frozen}"
            )
        elif not frozen and build.get("frozen_hash"):
            self.doubts.append(
                f"the frozen hash of version {build.get('version')} is unknown here; "
                "give --frozen-hash"
            )
        elif other_sources and self.tier == "baseline":
            self.doubts.append(
                "its baseline was built from other sources than the release's; read the diff"
            )

    def collect_warnings(self, runs: Runs) -> None:
        """Makes one doubt of each kind of warning, whatever its figures."""
        found = [(run, warning) for run in runs for warning in run.get("warnings", [])]
        for of_kind in grouped(found, lambda pair: without_figures(pair[1])).values():
            jobs = {run for run, _ in of_kind}
            _, example = of_kind[0]
            self.doubts.append(f"{counted(len(jobs), 'job')} warned: {example}")

    def judge_seeded(self) -> None:
        """Seeded jobs have no repeated values to exploit, and must be as fast as the plain ones."""
        seed, standard = self.terms.seed, self.terms.standard
        if seed is not None:
            self.seeded = [run for run in self.seeded if run.seed() == seed]
            self.require_enough(self.seeded, f"seed-{seed} job")
        if not self.seeded or not self.jobs:
            return

        # Speeds are per iteration, since another norm may meet the tolerance an iteration sooner.
        plain = without_a_stray([run.throughput() for run in self.jobs])
        seeded = without_a_stray([run.throughput() for run in self.seeded])
        self.seeding = estimate(plain, seeded, standard)

        # A few far slower jobs widen the interval, but cannot undo that every one is slower.
        all_slower = max(seeded) < (1 - standard.threshold) * min(plain)
        enough_jobs = min(len(plain), len(seeded)) >= JOBS - 1

        found = f"with -coefficient_seed it is {self.seeding.in_words()}"
        if self.seeding.verdict() == SLOWER or (all_slower and enough_jobs):
            self.faults.append(f"{found}, so its speed rests on the plain problem's values")
        elif self.unsettled():
            advice = self.seeding.advice(("plain", "seeded"))
            self.notes.append(f"{found}, which settles nothing; {advice}")

    def unsettled(self) -> bool:
        """Whether the seeded jobs are too noisy either to clear it or to condemn it."""
        if self.seeding is None or self.faults:
            return False
        return self.seeding.verdict() != SLOWER and not self.seeding.not_slower()

    def measure_against(self, base: "Submission") -> None:
        """Sets the ratio to the reference's submission for the same input and tier."""
        fom, base_fom = self.fom(), base.fom()
        if not fom or not base_fom:
            return

        examples = [row.jobs[0] if row.jobs else row.example for row in (self, base)]
        versions = tuned_versions(examples)
        if len(versions) > 1:
            self.faults.append(
                f"it ran version {versions[0]} and {base.system} {versions[1]}, "
                "but tuned FOMs compare only within one version"
            )
            return

        self.ratio = fom / base_fom
        if self is not base:
            self.margin = margin_between(self.level(), base.level(), self.terms.standard)

    def level(self) -> Level:
        """Its speed, with the uncertainty of that."""
        if self.projection:
            return level_between(
                low=self.projection.get("projection.low", 1),
                centre=self.projection.get("projection.fom", 1),
                high=self.projection.get("projection.high", 1),
            )
        return level_of(without_a_stray(foms_of(self.jobs)), self.terms.standard)

    def median_of(self, figure: Callable[[Result], Optional[float]]) -> Optional[float]:
        """The median of a figure over the jobs, if every one of them has it."""
        known = [value for value in map(figure, self.jobs) if value]
        if not known or len(known) < len(self.jobs):
            return None
        return statistics.median(known)

    def fom_per(self, amount_of: Callable[[Result], Optional[float]]) -> Optional[float]:
        """The FOM per node, device or watt, if the results tell how many there were."""

        def quotient(run: Result) -> Optional[float]:
            fom = run.get("projection.fom" if self.projection else "fom.value")
            amount = amount_of(run)
            return float(fom / amount) if fom and amount else None

        if self.projection:
            return quotient(self.projection)
        return self.median_of(quotient)

    def fom(self) -> Optional[float]:
        return self.fom_per(lambda _: 1)

    def first_counted(self) -> Optional[Result]:
        """A job that counts, or else the projection."""
        return self.jobs[0] if self.jobs else self.projection

    def unit(self) -> Optional[str]:
        job = self.first_counted()
        return job.get("fom.unit", job.get("projection.unit")) if job else None

    def name(self) -> str:
        return f"{self.system}, {self.input}, {self.tier}"
