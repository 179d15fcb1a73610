"""One night's work: the launches, and then the verdict and the page."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Iterator, List, Optional, Sequence

from .. import ROOT, BadInput
from ..base.console import BAD_INPUT_STATUS, field, printable
from ..base.outputs import identity
from ..decide.nights import date_of, utc_now
from ..study.launch import locked
from . import launch_folder, launches
from .launch_folder import RESULTS, LaunchFolder
from .plan import Job, Plan

# The queue is asked often at first, and then no more often than sites allow.
FIRST_PAUSE_SECONDS = 0.25
PAUSE_GROWTH = 1.25
LONGEST_PAUSE_SECONDS = 60
MAX_AGE_DAYS = 2  # of a nightly job, with one to spare
TOOL_SECONDS = 3600  # for the verdict or the page, so that a hung one cannot stop later nights
# A verdict waits so long for another night's. Ten years of results take a few minutes.
TURN_SECONDS = 600


def tell(label: str, text: str) -> None:
    """A log on a full disk must not stop the work."""
    with contextlib.suppress(OSError):
        field(label, text)


def sign(lock: IO[str]) -> None:
    """Adds a line that tells an operator which process to look for."""
    began = date_of(utc_now())
    night = f"the night of {began} (process {os.getpid()} on {os.uname().nodename})\n"

    # A buffer would meet a full disk again when the file is closed.
    os.write(lock.fileno(), os.fsencode(night))


def refuse_if_kept_out(path: Path, has_jobs: bool) -> None:
    """The lock's file lists its holder, and then each night that it has kept from launching.

    So a verdict in the morning does not erase the trouble of the night.
    """
    holder, *kept_out = path.read_text("utf-8", "replace").splitlines() or ["another night"]
    if has_jobs:
        with path.open("a") as file:
            sign(file)
    if has_jobs or kept_out:
        raise BadInput(f"{holder}, or a launch of it, still holds {path}")


class Night:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.going: List[LaunchFolder] = []
        self.troubles: List[str] = []

    @contextlib.contextmanager
    def attempting(self, what: str) -> Iterator[None]:
        """Trouble with one step is reported, and the others still take place."""
        try:
            yield
        except (BadInput, OSError, ValueError, subprocess.TimeoutExpired) as error:
            self.troubles.append(f"cannot {what}: {error}")
            tell("Trouble", self.troubles[-1])

    def close(self, launch: LaunchFolder, ending: str) -> None:
        with self.attempting(f"put away {launch.path}"):
            tell("Launch", f"{launch.job}: {launch.close(ending)}")

    def close_those_ended(self) -> None:
        for launch in list(self.going):
            job = self.plan.jobs.get(launch.job)
            ending = launches.ending_of(launch, job.environment if job else {})
            if ending:
                self.going.remove(launch)
                self.close(launch, ending)

    def start(self, job: Job, lock: IO[str]) -> None:
        submitter = job.submit[0] if job.submit else None
        config = launches.config_of(job)
        launch = launch_folder.begin(self.plan.folder, config, job.timeout, submitter)

        ending: Optional[str]
        if submitter:
            ending = launches.submit(job, launch)
        else:
            try:
                ending = launches.run_by_launcher(job, launch, lock)
            except SystemExit:
                self.close(launch, "the watch was stopped by a signal")
                raise

        if ending:
            self.close(launch, ending)
        else:
            self.going.append(launch)
            tell("Submitted", f"{job.name}, as {launch.night['launch']['name']}")

    def wait_for_batch_jobs(self) -> None:
        deadline = time.monotonic() + self.plan.wait
        pause = FIRST_PAUSE_SECONDS
        while any(map(launches.is_batch_job, self.going)) and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * PAUSE_GROWTH, LONGEST_PAUSE_SECONDS)
            self.close_those_ended()

    def launch_all(self, due: Sequence[Job], lock: IO[str]) -> None:
        for path in launch_folder.under_way(self.plan.folder):
            with self.attempting(f"read {path}"):
                self.going.append(LaunchFolder(path))
        self.close_those_ended()

        # Batch jobs go first, to spend in the queue the time that the others take.
        busy = {launch.job for launch in self.going}
        for job in sorted(due, key=lambda job: not job.submit):
            if job.name not in busy:
                with self.attempting(f"launch {job.name}"):
                    self.start(job, lock)

        if due:
            self.wait_for_batch_jobs()
        for launch in self.going:
            tell("Still going", f"{launch.job}, since {launch.stamp}; a later night will judge it")

    def run(self, due: Sequence[Job]) -> None:
        """Collects what earlier nights left under way, and launches these jobs."""
        with self.attempting("launch the jobs"):
            (self.plan.folder / RESULTS).mkdir(parents=True, exist_ok=True)
            path = self.plan.folder / ".launching"
            try:
                with locked(path) as lock:
                    with contextlib.suppress(OSError):  # launches can be collected on a full disk
                        lock.truncate(0)
                        sign(lock)
                    self.launch_all(due, lock)
            except BlockingIOError:
                refuse_if_kept_out(path, has_jobs=bool(due))

    def schedule(self) -> List[str]:
        """The options that say when each job is late."""
        pauses = [f"--pause={job.name}={job.longest_pause()}" for job in self.plan.jobs.values()]
        return [f"--max-age={MAX_AGE_DAYS}", *pauses]

    def run_tool(self, name: str, written: Path, *words: object) -> int:
        """Raises BadInput if the tool leaves the file as it was."""
        tool = [sys.executable, ROOT / "validate" / name, self.plan.folder / RESULTS]
        command = [*tool, *self.schedule(), *self.plan.history, *words]

        before = identity(written)  # a file that is written whole is a new file
        status = subprocess.call([str(word) for word in command], timeout=TOOL_SECONDS)
        if status < 0 or identity(written) == before:
            raise BadInput(f"{name} ended with status {status}, and {written} may be out of date")
        return status

    def take_turn(self, held: contextlib.ExitStack) -> None:
        """Two nights take turns, so that the older verdict is never the one that stays."""
        path = self.plan.folder / ".judging"
        deadline = time.monotonic() + TURN_SECONDS
        while True:
            try:
                held.enter_context(locked(path))
                return
            except BlockingIOError as error:
                if time.monotonic() >= deadline:
                    raise BadInput(f"another night still holds {path}") from error
            time.sleep(FIRST_PAUSE_SECONDS)

    def told(self) -> List[str]:
        """The options that bring the troubles so far to the dashboard."""
        return [f"--trouble={printable(trouble)}" for trouble in self.troubles]

    def renew_verdict(self, *words: str) -> int:
        verdict = self.plan.folder / "verdict.json"
        outputs = ["--json", verdict, "--junit", self.plan.folder / "verdict.xml"]
        outputs += ["--prometheus", self.plan.prometheus]

        with self.attempting("renew the verdict"):
            return self.run_tool("history", verdict, *outputs, *words)
        return BAD_INPUT_STATUS

    def renew_page(self, *words: str) -> bool:
        """Returns whether all went well."""
        page = self.plan.page
        with self.attempting("renew the page"):
            if any((self.plan.folder / RESULTS).rglob("*.json")):
                self.run_tool("report", page, *words, "--kind", "nights", "-o", page)
            return True
        return False

    def judge(self, acceptance: Sequence[str]) -> int:
        """Renews the verdict and the page, and returns the exit status."""
        with contextlib.ExitStack() as held:
            with self.attempting("wait for a turn at the verdict"):
                self.take_turn(held)

            told = self.told()
            status = self.renew_verdict(*told, *acceptance)
            if not self.renew_page(*told):
                self.renew_verdict(*self.told())

        return BAD_INPUT_STATUS if self.troubles else status
