"""Runs the cases of a study in rounds, and keeps their results."""

import contextlib
import itertools
import math
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import IO, Dict, Iterator, List, NamedTuple, Optional, Sequence

from .. import ROOT, BadInput
from ..base.console import printable, say
from ..check.judgement import ANY_CORRECT_RUN, Rules
from ..check.rules import judge
from ..decide import sizes
from ..results.files import load
from ..results.grouping import distinguishing
from ..results.result import STUDY_RECORD, Result
from .definition import Case
from .launch import locked, on_ranks, run_to_end
from .record import Record

GIVE_UP_AFTER = 2  # failures of a case in a row


def find_program(given: Optional[str]) -> str:
    """The one named, or else the tools' own, or else one on the PATH."""
    named = given or os.environ.get("HALOCG")
    built = ROOT / "build/halocg"  # a link to PREFIX/bin, once installed
    usual = [str(built.resolve() if built.is_symlink() else built), "halocg"]
    candidates = [named] if named else usual

    for candidate in candidates:
        found = shutil.which(candidate)
        if found:
            return os.path.abspath(found)
    if named:
        raise BadInput(f"there is no program {named}")
    raise BadInput("there is no program halocg; run make, or name one with --program or $HALOCG")


def launcher_words(given: Optional[str]) -> List[str]:
    """The command that starts the ranks, with {ranks} where their count goes."""
    if given is None:
        in_job = "SLURM_JOB_ID" in os.environ
        return ["srun", "-n", "{ranks}"] if in_job else on_ranks("{ranks}")

    try:
        words = shlex.split(given)
    except ValueError as error:
        raise BadInput(f"--launcher: {error}") from error
    if "{ranks}" not in given:
        raise BadInput("--launcher needs {ranks} where the rank count goes")
    if not shutil.which(words[0]):
        raise BadInput(f"--launcher: there is no {words[0]}")
    return words


def job_script_nodes(launcher: Optional[str]) -> int:
    """The allocation's nodes if this is the launcher of run/sites/job.sh, or else 0."""
    return int(os.environ["NODES"]) if "launch_case" in (launcher or "") else 0


def launcher_of(case: Case, given: Optional[str]) -> List[str]:
    words = launcher_words(given)
    if given is None and words[0] == "srun" and case.threads:
        words += ["--threads-per-core=1", "-c", "{threads}"]

    ranks, threads = str(case.ranks), str(case.threads or 1)
    return [word.replace("{ranks}", ranks).replace("{threads}", threads) for word in words]


def environment_of(case: Case, launcher: Optional[str]) -> Dict[str, str]:
    """A job script would pack few ranks onto few nodes, where their threads have no room."""
    nodes = job_script_nodes(launcher)
    if not nodes or not case.threads:
        return case.environment
    return {"RANKS_PER_NODE": str(math.ceil(case.ranks / nodes)), **case.environment}


def typed(environment: Dict[str, str], command: Sequence[str]) -> str:
    """As a shell would take it."""
    settings = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
    return " ".join([*settings, *map(shlex.quote, command)])


def is_refusal(failure: str) -> bool:
    """Whether halocg declined to make a run, for its options or for what the machine lacks."""
    return re.match("exit status [23]; halocg:", failure) is not None


class Launching(NamedTuple):
    """What the user chose for every case."""

    launcher: Optional[str]
    program: Optional[str]
    timeout: Optional[float]


class Job:
    """The runs of one case."""

    def __init__(
        self, case: Case, folder: Path, how: Launching, rules: Rules = ANY_CORRECT_RUN
    ) -> None:
        self.case = case
        self.folder = folder / case.name
        self.how = how
        self.rules = rules

        program = find_program(case.program or how.program)
        self.start = [*launcher_of(case, how.launcher), program]
        self.environment = environment_of(case, how.launcher)
        self.record = Record(
            self.folder, printable(self.shown(case.options)), program, case.options
        )

        self.runs: List[Result] = []
        self.failures_in_a_row = 0

    def shown(self, options: Sequence[str]) -> str:
        """The case's command, with these options."""
        return typed(self.environment, [*self.start, *options])

    def path(self, repeat: int, suffix: str) -> Path:
        return self.folder / f"run-{repeat:03d}{suffix}"

    def launch(self, repeat: int, lock: IO[str], timeout: Optional[float]) -> Optional[str]:
        """Returns what went wrong, if anything."""
        result = str(self.path(repeat, ".unchecked").absolute())
        command = [*self.start, *self.case.options, "-json", result]
        self.record.require_unchanged()
        try:
            with self.path(repeat, ".out").open("wb") as output:
                status = run_to_end(command, output, self.environment, timeout, lock)
        except subprocess.TimeoutExpired:
            return f"still running after {timeout:g} s"
        self.record.require_unchanged()

        if status == 0:
            return None
        for line in self.path(repeat, ".out").read_text("utf-8", "replace").splitlines():
            if line.startswith(("halocg:", "Validation:")):
                return f"exit status {status}; {line}"
        return f"exit status {status}"

    def accept(self, path: Path) -> Optional[str]:
        """Counts a result among the runs, or returns why it cannot be."""
        try:
            result = load(path)
        except BadInput as error:
            return str(error)

        faults = judge(result, self.rules).faults
        if faults:
            return faults[0]
        if not result.get("config.per_node") and result.get("config.ranks") != self.case.ranks:
            return f"it ran on {result.get('config.ranks')} ranks, not {self.case.ranks}"
        if self.runs and result.setup() != self.runs[0].setup():
            first, this = distinguishing([self.runs[0].setup(), result.setup()]).values()
            return f"it ran with {this}, but the case's first run with {first}"

        self.runs.append(result)
        return None

    def set_aside(self, repeat: int, suffix: str) -> Path:
        """Renames a result, and the output beside it, so that the run can be made again."""
        names = (self.path(repeat, f".kept-{number}") for number in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))

        self.path(repeat, suffix).rename(kept)
        with contextlib.suppress(FileNotFoundError):
            self.path(repeat, ".out").rename(f"{kept}.out")
        return kept

    def take_up(self, repeat: int, title: str, log: IO[str]) -> bool:
        """Counts a result that the folder has already, or sets it aside."""
        fault = self.accept(self.path(repeat, ".json"))
        if fault:
            kept = self.set_aside(repeat, ".json")
            announce(f"{title}: not counted ({fault}); kept as {kept}", log)
        return fault is None

    def attempt(self, repeat: int, lock: IO[str], timeout: Optional[float]) -> Optional[str]:
        """Makes one run, and returns what went wrong. Only an acceptable result is named .json."""
        unchecked = self.path(repeat, ".unchecked")
        if unchecked.exists():  # from a study that was stopped
            self.set_aside(repeat, ".unchecked")

        failure = self.launch(repeat, lock, timeout) or self.accept(unchecked)
        if failure:
            self.failures_in_a_row += 1
            if unchecked.exists():
                unchecked.replace(self.path(repeat, ".failed"))
            return failure

        self.failures_in_a_row = 0
        unchecked.replace(self.path(repeat, ".json"))
        self.runs[-1].path = self.path(repeat, ".json")
        return None

    def outcome(self, repeat: int, failure: Optional[str]) -> str:
        """Of the run that has just been attempted."""
        if failure:
            return f"FAILED ({failure}); see {self.path(repeat, '.out')}"
        fom = self.runs[-1].get("fom")
        return "{value:.4g} {unit}".format(**fom) if fom else "done"


@contextlib.contextmanager
def locked_log(folder: Path) -> Iterator[IO[str]]:
    """Opens the study's log, whose lock keeps a second study out of the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder / STUDY_RECORD) as log:
            yield log
    except BlockingIOError as error:
        raise BadInput(f"another study, or a job of one, is running in {folder}") from error


def announce(line: str, log: IO[str]) -> None:
    print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), printable(line), file=log, flush=True)
    say(line)


def take_turn(job: Job, repeat: int, title: str, log: IO[str]) -> None:
    """Makes a job's run of this round, unless the folder has an acceptable one."""
    if os.path.lexists(job.path(repeat, ".json")) and job.take_up(repeat, title, log):
        return

    if job.failures_in_a_row < GIVE_UP_AFTER:
        failure = job.attempt(repeat, log, job.how.timeout)
        announce(f"{title}: {job.outcome(repeat, failure)}", log)


def run_rounds(jobs: List[Job], repeats: int, log: IO[str]) -> None:
    """Each round starts one case further on, so that none always runs first."""
    for repeat in range(1, repeats + 1):
        shift = (repeat - 1) % len(jobs)
        for job in jobs[shift:] + jobs[:shift]:
            take_turn(job, repeat, f"Round {repeat} of {repeats}, {job.case.name}", log)


def smaller_jobs(largest: Job, first_side: int) -> Iterator[Job]:
    """Only a run can tell what size a share of a device's memory comes to."""
    case = largest.case
    if not largest.runs:
        raise BadInput(f"the sweep cannot go on without its largest size, {case.name}")
    run = largest.runs.pop()  # the rounds will count it
    if run.matrix_file() or run.mode == "probe":
        raise BadInput(f"{case.name} has no grid, so it has no sizes to sweep")

    for side in sizes.sides_below(run.get("problem.rows") / case.ranks, first_side):
        options = [*case.options, "-n_per_rank", str(side)]
        smaller = case._replace(name=f"{case.name}-n{side}", options=options)
        yield Job(smaller, largest.folder.parent, largest.how)


def run_study(jobs: List[Job], folder: Path, repeats: int, sweep_from: int) -> List[Job]:
    """Returns the jobs, with those that a sweep added."""
    with locked_log(folder) as log:
        for job in jobs:
            job.record.claim_folder()

        if sweep_from:
            run_rounds(jobs, 1, log)
            added = [smaller for job in jobs for smaller in smaller_jobs(job, sweep_from)]
            for job in added:
                job.record.claim_folder()
            jobs = jobs + added

        run_rounds(jobs, repeats, log)
    return jobs
