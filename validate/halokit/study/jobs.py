"""Runs the cases of a study in rounds, and keeps their results."""

import contextlib
import fcntl
import itertools
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import IO, Iterator, List, NamedTuple, Optional

from .. import ROOT, BadInput
from ..base.console import printable, say
from ..check.rules import flaw_in
from ..decide import sizes
from ..results.files import load
from ..results.grouping import distinguishing
from ..results.result import STUDY_RECORD, Result
from .definition import Case
from .launch import on_ranks, run_to_end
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
    raise BadInput(f"there is no program {named or 'halocg'}; run make, or name one with --program")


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


class Launching(NamedTuple):
    """What the user chose for every case."""

    launcher: Optional[str]
    program: Optional[str]
    timeout: Optional[float]


class Job:
    """The runs of one case."""

    def __init__(self, case: Case, folder: Path, how: Launching) -> None:
        self.case = case
        self.folder = folder / case.name
        self.how = how

        launcher = [
            word.replace("{ranks}", str(case.ranks)) for word in launcher_words(how.launcher)
        ]
        program = find_program(case.program or how.program)
        self.command = [*launcher, program, *case.options]
        self.record = Record(self.folder, printable(self.shown()), program, case.options)

        self.runs: List[Result] = []
        self.failures_in_a_row = 0

    def shown(self) -> str:
        """The command, as it could be typed."""
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.case.environment.items()]
        return " ".join([*settings, *map(shlex.quote, self.command)])

    def path(self, repeat: int, suffix: str) -> Path:
        return self.folder / f"run-{repeat:03d}{suffix}"

    def launch(self, repeat: int, lock: IO[str]) -> Optional[str]:
        """Returns what went wrong, if anything."""
        command = [*self.command, "-json", str(self.path(repeat, ".unchecked").absolute())]
        self.record.require_unchanged()
        try:
            with self.path(repeat, ".out").open("wb") as output:
                status = run_to_end(command, output, self.case.environment, self.how.timeout, lock)
        except subprocess.TimeoutExpired:
            return f"still running after {self.how.timeout:g} s"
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

        if flaw_in(result):
            return flaw_in(result)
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

    def run(self, repeat: int, lock: IO[str]) -> str:
        """Makes one run, and returns its outcome. Only an acceptable result is named .json."""
        unchecked = self.path(repeat, ".unchecked")
        if unchecked.exists():  # from a study that was stopped
            self.set_aside(repeat, ".unchecked")

        failure = self.launch(repeat, lock) or self.accept(unchecked)
        if failure:
            self.failures_in_a_row += 1
            if unchecked.exists():
                unchecked.replace(self.path(repeat, ".failed"))
            return f"FAILED ({failure}); see {self.path(repeat, '.out')}"

        self.failures_in_a_row = 0
        unchecked.replace(self.path(repeat, ".json"))
        fom = self.runs[-1].get("fom")
        return "{value:.4g} {unit}".format(**fom) if fom else "done"


@contextlib.contextmanager
def locked_log(folder: Path) -> Iterator[IO[str]]:
    """Opens the study's log, whose lock keeps a second study out of the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / STUDY_RECORD).open("a", encoding="utf-8") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BadInput(f"another study, or a job of one, is running in {folder}") from error
        except OSError:
            pass  # many parallel file systems have no locks

        try:
            yield log
        finally:
            with contextlib.suppress(OSError):
                fcntl.flock(log, fcntl.LOCK_UN)  # a launcher may leave a daemon that shares it


def announce(line: str, log: IO[str]) -> None:
    print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), printable(line), file=log, flush=True)
    say(line)


def take_turn(job: Job, repeat: int, title: str, log: IO[str]) -> None:
    """Makes a job's run of this round, unless the folder has an acceptable one."""
    done = job.path(repeat, ".json")
    if os.path.lexists(done):
        fault = job.accept(done)
        if fault is None:
            return
        kept = job.set_aside(repeat, ".json")
        announce(f"{title}: not counted ({fault}); kept as {kept}", log)

    if job.failures_in_a_row < GIVE_UP_AFTER:
        outcome = job.run(repeat, log)
        announce(f"{title}: {outcome}", log)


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
