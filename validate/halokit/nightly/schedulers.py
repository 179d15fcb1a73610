"""How to submit, find and cancel a batch job under Slurm and Flux.

A job is found by a name that no other has. Its number would be lost if the watch were killed while
submitting, and can be given out again.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Tuple

from .. import BadInput

ANSWER_SECONDS = 120  # a scheduler that is silent for so long is down
LISTED_JOB = re.compile(r"^job (\S+) (\S+) ?(.*)$", re.MULTILINE)

# Under scrontab the watch is itself a Slurm job. The variables that describe that job would give
# its one core and its memory to the jobs that it submits. These few are the user's own.
OWN_SLURM_SETTINGS = re.compile(r"SLURM_(CONF\w*|CLUSTERS|JWT|MPI_TYPE|PMIX_\w+)$")
# A login profile may set these, and they would hide a job.
FILTERS = ("SQUEUE_", "SCANCEL_")


class Listing(NamedTuple):
    """What the queue shows of a job."""

    id: str
    state: str
    reason: str


class Scheduler:
    """`program` is the command that submits. The scheduler's others are found beside it."""

    title: str
    queued: Tuple[str, ...]  # states
    ended: Tuple[str, ...]

    def __init__(self, program: str, environment: Dict[str, str]) -> None:
        self.program = program
        self.environment = {**inherited_environment(), **environment}

    def submit_options(self, name: str, output: Path) -> List[str]:
        raise NotImplementedError

    def list_command(self, name: str) -> List[str]:
        raise NotImplementedError

    def cancel_command(self, job_id: str) -> List[str]:
        raise NotImplementedError

    def call(self, command: List[str]) -> str:
        """What the command printed. Raises BadInput with its words if it fails."""
        name = Path(command[0]).name
        try:
            done = subprocess.run(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=ANSWER_SECONDS,
            )
        except OSError as error:
            raise BadInput(f"cannot run {command[0]}: {error.strerror}") from error
        except subprocess.TimeoutExpired as error:
            raise BadInput(f"{name} did not answer within {ANSWER_SECONDS} s") from error

        printed = done.stdout.decode("utf-8", "replace")
        if done.returncode:
            raise BadInput(f"{name} exited with {done.returncode}: {' '.join(printed.split())}")
        return printed

    def find(self, name: str) -> Optional[Listing]:
        """None once the scheduler has forgotten the job."""
        match = LISTED_JOB.search(self.call(self.list_command(name)))
        return Listing(*match.groups()) if match else None

    def cancel(self, job_id: str) -> None:
        self.call(self.cancel_command(job_id))


class Slurm(Scheduler):
    title = "Slurm"
    queued = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
    ended = (
        *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE"),
        *("NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY", "PREEMPTED"),
    )

    def beside(self, command: str) -> str:
        return os.path.join(os.path.dirname(self.program), command)

    def submit_options(self, name: str, output: Path) -> List[str]:
        pattern = str(output).replace("%", "%%")
        return ["--export=ALL", f"--job-name={name}", f"--output={pattern}", "--open-mode=append"]

    def list_command(self, name: str) -> List[str]:
        whose = [f"--user={os.getuid()}", f"--name={name}"]
        return [self.beside("squeue"), "--all", "--states=all", *whose, "-h", "-o", "job %i %T %r"]

    def cancel_command(self, job_id: str) -> List[str]:
        return [self.beside("scancel"), job_id]


class Flux(Scheduler):
    title = "Flux"
    queued = ("DEPEND", "PRIORITY", "SCHED")
    ended = ("COMPLETED", "FAILED", "CANCELED", "TIMEOUT")

    def submit_options(self, name: str, output: Path) -> List[str]:
        return [f"--job-name={name}", f"--output={output}"]

    def list_command(self, name: str) -> List[str]:
        return [self.program, "jobs", "-a", f"--name={name}", "-no", "job {id.dec} {status}"]

    def cancel_command(self, job_id: str) -> List[str]:
        return [self.program, "cancel", job_id]


SCHEDULERS = {"sbatch": Slurm, "flux": Flux}


def scheduler_of(program: str, environment: Dict[str, str]) -> Scheduler:
    return SCHEDULERS[Path(program).name](program, environment)


def inherited_environment() -> Dict[str, str]:
    in_a_job = "SLURM_JOB_ID" in os.environ

    kept = {}
    for name, value in os.environ.items():
        describes_job = name.startswith(("SLURM_", "SRUN_")) and not OWN_SLURM_SETTINGS.match(name)
        if not name.startswith(FILTERS) and not (in_a_job and describes_job):
            kept[name] = value
    return kept
