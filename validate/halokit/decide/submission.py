"""Judges one system's jobs for an input and tier as a whole."""

import os
import re
import statistics
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.console import counted, listed
from ..check.judgement import rules_of
from ..check.plans import judge_plan
from ..check.rules import judge
from ..results.grouping import distinguishing, foms_of, grouped
from ..results.inputs import Input
from ..results.result import Result, Runs, Setup
from ..stats.noise import Standard
from .circumstances import tuned_versions
from .diffs import diffs_in, patched_to
from .ranking import JOBS, Level, level_between, level_of, margin_between
from .release import Release, own_release
from .seeded import SLOWER, UNSETTLED, Job, Seeding, seeding_of

MOST_VALUES_SHOWN = 3
# The jobs of a submission must agree in these keys of their build.
BUILD = ("version", "commit", "source_hash", "frozen_hash", "compiler", "flags")

RowName = Tuple[str, str]  # an input and a tier


class Terms(NamedTuple):
    """What the buyer chose."""

    reference: Optional[str] = None
    required: Sequence[RowName] = ()  # by default, the reference's rows
    weights: Sequence[Tuple[str, float]] = ()
    seed: Optional[int] = None
    inputs: Sequence[Input] = ()
    standard: Standard = Standard()
    prices: Sequence[Tuple[str, float]] = ()
    offered_nodes: Sequence[Tuple[str, int]] = ()
    least_nodes: Optional[int] = None
    # Two generations of hardware bring about this much. Beyond it, measured runs support nothing.
    most_scale: float = 4
    release: Optional[Release] = None  # that the tender names; by default, that of these tools
    frozen_hash: Optional[str] = None
    is_delivery: bool = False  # the reference is a bid, which the other systems must fulfil
    folders: Sequence[Path] = ()  # that were given, where the diffs are


class Basis(NamedTuple):
    """What a projection rests on. All of it is recomputed, and none is read from the claim."""

    measured: Sequence["Submission"]
    measured_gb_per_s: float  # of a node
    promised_gb_per_s: float
    unscaled_fom: float  # of the planned job, on the hardware as it was measured
    low: float
    high: float
    scales: Dict[str, float]  # those that are not 1
    assumptions: List[str]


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


def job_of(run: Result) -> Setup:
    """Equal for the plain and seeded repeats of one job, given that the problem is the same."""
    return run.setup(["case", "coefficient_seed", "version"])


def warnings_in(runs: Runs) -> List[str]:
    """A line for each kind of warning, whatever its figures."""
    found = [(run, warning) for run in runs for warning in run.get("warnings", [])]
    lines = []
    for of_kind in grouped(found, lambda pair: without_figures(pair[1])).values():
        jobs = {run for run, _ in of_kind}
        _, example = of_kind[0]
        lines.append(f"{counted(len(jobs), 'job')} warned: {example}")
    return lines


class Submission:
    """A system's jobs for one input and tier, or its projection. Only jobs that pass count."""

    def __init__(self, name: str, named: Optional[Input], runs: Runs, terms: Terms) -> None:
        self.system = runs[0].system
        self.input = name
        self.tier = runs[0].get("config.tier", "")
        self.terms = terms
        self.rules = rules_of(named)
        if terms.least_nodes:
            self.rules = self.rules._replace(nodes=terms.least_nodes)

        self.jobs: Runs = []  # that count, without the seeded ones
        self.seeded: Runs = []
        self.rejected: Runs = []
        self.projection = next((run for run in runs if run.mode == "dry_run"), None)
        self.basis: Optional[Basis] = None  # of a projection, once that is recomputed
        self.example = self.projection or runs[0]

        self.faults: List[str] = []
        self.shared_with: List[str] = []  # the rival, for each fault that is only a shared job
        self.doubts: List[str] = []  # that break no rule, but need a look
        self.notes: List[str] = []
        self.seeding: Optional[Seeding] = None
        self.copies = 1  # of its job that fit in the nodes on offer
        self.ratio: Optional[float] = None  # of its throughput to the reference's
        self.margin = 0.0  # of the ratio's logarithm
        self.shortfall = ""  # in words, if it is slower than the bid that it delivers

        if self.projection:
            self.judge_projected(self.projection, runs)
        else:
            self.judge_jobs(runs)

    def judge_projected(self, projection: Result, runs: Runs) -> None:
        """The rules on the file alone. evidence.py then holds it to the measured runs."""
        self.faults += judge_plan(projection, self.rules).faults
        self.judge_sources(projection)

        claims = {run.get("projection.fom") for run in runs if run.mode == "dry_run"}
        if len(claims) > 1:
            self.faults.append(f"it has {len(claims)} different projections; hand in one")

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

        self.doubts += warnings_in(passed)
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

        setups = distinguishing(map(job_of, runs))
        if len(setups) > 1:
            shown = listed([f"({name})" for name in setups.values()], MOST_VALUES_SHOWN)
            self.faults.append(f"the jobs are not repeats of one job: {shown}")

    def judge_sources(self, run: Result) -> None:
        """Holds a run to the release that the buyer named, or to that of these tools."""
        build = run.get("build", {})
        version = build.get("version")
        release = self.terms.release or own_release()
        if release and release.version != version:
            if self.terms.release:
                self.faults.append(f"it ran version {version}, not the tender's {release.version}")
                return
            release = None

        frozen = self.terms.frozen_hash
        if not frozen and release:
            frozen = release.frozen_hash

        if frozen and build.get("frozen_hash") != frozen:
            found = build.get("frozen_hash", "missing")
            self.faults.append(
                "its frozen files were edited, which hold the timers and checks: "
                f"their hash is {found}, not {frozen}"
            )
        elif release:
            if build.get("source_hash") != release.source_hash:
                self.judge_diff(run, release)
        elif not frozen and build.get("frozen_hash"):
            self.doubts.append(
                f"the sources of version {version} are unknown here, so edits to them go unseen; "
                "give --source"
            )
        elif frozen:
            self.notes.append(f"the rule on diffs is untested for version {version}; see --source")

    def judge_diff(self, run: Result, release: Release) -> None:
        """Edited sources must come with the diff that makes them."""
        source_hash = run.get("build.source_hash", "missing")
        edited = f"it was built from other sources ({source_hash}) than the release's"

        # A delivery may use the diff that came with its bid.
        folders = self.terms.folders
        if not self.terms.is_delivery:
            holders = Path(os.path.abspath(run.path)).parents
            folders = [folder for folder in folders if folder in holders]
        diffs = [diff for folder in folders for diff in diffs_in(folder)]
        if not diffs:
            self.faults.append(f"{edited}, and its folder has no .diff or .patch file")
            return

        handed_in = listed([diff.name for diff in diffs])
        if not release.folder:
            self.doubts.append(f"{edited}; give --source to check that {handed_in} gives them")
            return

        found = patched_to(source_hash, diffs, release.folder)
        if not found:
            self.faults.append(
                f"{edited}, and applying {handed_in} does not give them; "
                "run 'diff -ruN RELEASE YOURS' in the folder that holds both"
            )
            return

        names = listed([diff.name for diff in found.diffs])
        # The buyer may have named other frozen files than the release's.
        if found.frozen_edits and self.terms.frozen_hash in (None, release.frozen_hash):
            self.faults.append(f"{names} edits frozen files: {listed(found.frozen_edits)}")
        else:
            self.doubts.append(f"{edited}; read {names}")

    def judge_seeded(self) -> None:
        """Seeded jobs have no repeated values to exploit, and must be as fast as the plain ones."""
        seed = self.terms.seed
        if seed is not None:
            self.seeded = [run for run in self.seeded if run.seed() == seed]
            self.require_enough(self.seeded, f"seed-{seed} job")
        if not self.seeded or not self.jobs:
            return

        # Speeds are per iteration, since another norm may meet the tolerance an iteration sooner.
        runs = sorted([*self.jobs, *self.seeded], key=lambda run: (run.get("date", ""), run.path))
        jobs = [Job(run.throughput(), is_seeded=run.seed() is not None) for run in runs]
        self.seeding = seeding_of(jobs, self.terms.standard)

        found = f"with -coefficient_seed it is {self.seeding.in_words()}"
        if self.seeding.verdict == SLOWER:
            self.faults.append(f"{found}, so its speed rests on the plain problem's values")
        elif self.unsettled():
            self.notes.append(
                f"{found}, which settles nothing; add {JOBS} more plain and seeded jobs, in turn"
            )
        if not self.seeding.alternating:
            self.notes.append(
                "its plain and seeded jobs did not alternate, so a drift of the machine "
                "counts as a difference between them"
            )

    def unsettled(self) -> bool:
        """Whether seeded jobs, its own or those behind its projection, neither clear nor accuse."""
        if self.faults:
            return False
        if self.basis:
            return any(row.unsettled() for row in self.basis.measured)
        return self.seeding is not None and self.seeding.verdict == UNSETTLED

    def fill(self, offered_nodes: int) -> None:
        """Counts the jobs that the system could run at once."""
        job = self.first_counted()
        if not job:
            return

        # The FOM of a run with -per_node is one copy's, and a node may hold several.
        if job.copies():
            self.copies = offered_nodes * len(job.copies()) // len(job.hosts())
        else:
            self.copies = offered_nodes // job.nodes()

        if not self.copies:
            self.faults.append(f"its job takes {job.nodes()} nodes, of {offered_nodes} on offer")

    def measure_against(self, base: "Submission", standard: Standard) -> None:
        """Sets the ratio to the reference's submission for the same input and tier."""
        throughput, base_throughput = self.throughput(), base.throughput()
        if not throughput or not base_throughput:
            return

        # Where the tender names a release, the fault is of whoever ran another.
        examples = [row.jobs[0] if row.jobs else row.example for row in (self, base)]
        versions = tuned_versions(examples)
        if len(versions) > 1 and not self.terms.release:
            self.faults.append(
                f"it ran version {versions[0]} and {base.system} {versions[1]}, "
                "but tuned FOMs compare only within one version"
            )
            return

        self.ratio = throughput / base_throughput
        if self is not base:
            self.margin = margin_between(self.level(), base.level(), standard)

    def level(self) -> Level:
        """Its throughput, with the uncertainty of that."""
        if not self.projection:
            return level_of(foms_of(self.jobs), self.terms.standard).times(self.copies)

        fom = self.projection.get("projection.fom")
        low, high = (self.basis.low, self.basis.high) if self.basis else (fom, fom)
        return level_between(low, fom, high).times(self.copies)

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

    def throughput(self) -> Optional[float]:
        """The FOM of the whole system if its nodes were given, and otherwise of one job."""
        fom = self.fom()
        return fom * self.copies if fom and self.copies else None

    def first_counted(self) -> Optional[Result]:
        """A job that counts, or else the projection."""
        return self.jobs[0] if self.jobs else self.projection

    def unit(self) -> Optional[str]:
        job = self.first_counted()
        return job.get("fom.unit", job.get("projection.unit")) if job else None

    def row_name(self) -> RowName:
        return self.input, self.tier

    def name(self) -> str:
        return f"{self.system}, {self.input}, {self.tier}"
