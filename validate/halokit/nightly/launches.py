"""Starts a job's launch, and tells when and how it has ended.

An *ending* is a phrase such as "Slurm job 12 ended as TIMEOUT". None means that it is still going.
"""

import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import IO, Dict, List, Optional

from .. import ROOT, BadInput
from ..results import inputs, options
from ..results.schema import Data
from ..study.jobs import find_program, launcher_words
from ..study.launch import run_to_end
from .launch_folder import NO_RESULT, LaunchFolder
from .plan import Job
from .schedulers import Listing, Scheduler, scheduler_of

# A queue may show a new job only after a moment, and a cancelled job needs one to end.
GRACE_SECONDS = 60
GRACE_STEP_SECONDS = 0.25
# For the job script's checker. A watch is no bid, and its options may depart from its input.
NO_DEMANDS = "--input none --rtol 1 --min-samples 1"
OTHER_CLUSTER = re.compile(r"^Submitted batch job \d+ on cluster (\S+)", re.MULTILINE)


def input_words(job: Job) -> List[str]:
    return [f"-options_file={job.input}"] if job.input else []


def config_of(job: Job) -> Data:
    """What a failed night says of its job. The options may be what is wrong, so this reads what it
    can of them."""
    stated: options.Settings = {}
    for words in (input_words(job), job.options):
        with contextlib.suppress(BadInput):
            for mention in options.mentions(words):
                with contextlib.suppress(BadInput):
                    options.store(stated, mention)

    settings = options.in_force(stated)
    return {
        "mode": inputs.mode_of(settings),
        "label": job.name,
        "tier": settings["tier"],
        "per_node": settings["per_node"],
    }


def check(job: Job) -> None:
    """Raises BadInput for a mistake that shows without a launch."""
    find_program(job.program)
    command = job.submit or job.launcher
    if command and not shutil.which(command[0], path=job.environment.get("PATH")):
        raise BadInput(f"there is no command {command[0]}")
    if job.submit and not os.path.isfile(job.script):
        raise BadInput(f"there is no script {job.script}")

    for mention in options.mentions([*input_words(job), *job.options]):
        options.value_in(mention)


def halocg_options(job: Job) -> List[str]:
    """Without the event table, a loss could not be traced to a kernel or to the network."""
    events = [] if config_of(job)["mode"] == "probe" else ["-log_view"]
    return [*events, *job.options, "-label", job.name]


def launcher_command(job: Job) -> List[str]:
    launcher = job.launcher or launcher_words(None)
    words = [word.replace("{ranks}", str(job.ranks)) for word in launcher]
    return [*words, find_program(job.program), *input_words(job), *halocg_options(job)]


def submit_command(job: Job, own_options: List[str]) -> List[str]:
    return [*job.submit, *own_options, job.script, str(job.input), *halocg_options(job)]


def run_by_launcher(job: Job, launch: LaunchFolder, lock: IO[str]) -> str:
    try:
        command = [*launcher_command(job), "-json", str(launch.path / "result.json")]
        with launch.output.open("wb") as output:
            status = run_to_end(command, output, job.environment, job.timeout, lock)
    except subprocess.TimeoutExpired:
        return f"it had not ended after {job.timeout:g} s, and was stopped"
    except (BadInput, OSError) as error:
        return str(error)

    if status < 0:
        return f"the launcher was killed by signal {-status}"
    return f"the launcher exited with {status}"


def submit(job: Job, launch: LaunchFolder) -> Optional[str]:
    """Returns an ending if the job was refused."""
    about = launch.night["launch"]
    try:
        program = find_program(job.program)
    except BadInput as error:
        return str(error)

    for_script = {"HALOCG_ROOT": str(ROOT), "HALOCG": program, "HALOCG_RESULTS": str(launch.path)}
    demands = {**os.environ, **job.environment}.get("HALOCG_CHECK", "")
    for_script["HALOCG_CHECK"] = f"{NO_DEMANDS} {demands}"
    scheduler = scheduler_of(job.submit[0], {**job.environment, **for_script})
    command = submit_command(job, scheduler.submit_options(about["name"], launch.output))
    try:
        answer = scheduler.call(command)
    except BadInput as refusal:
        # A busy scheduler may take a job, and still fail to say so in time.
        with contextlib.suppress(BadInput):
            if scheduler.find(about["name"]):
                return None
        return str(refusal)

    elsewhere = OTHER_CLUSTER.search(answer)
    if elsewhere:
        about["cluster"] = elsewhere.group(1)
        launch.write_night(NO_RESULT)
    return None


def cancel(scheduler: Scheduler, name: str, listing: Listing) -> None:
    """Waits a little for the job to end, so that its ranks can say which of them stalled."""
    with contextlib.suppress(BadInput):
        scheduler.cancel(listing.id)

        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            latest = scheduler.find(name)
            if latest is None or latest.state in scheduler.ended:
                return
            time.sleep(GRACE_STEP_SECONDS)


def ending_of_batch_job(about: Data, environment: Dict[str, str]) -> Optional[str]:
    """The job may spend its timeout in the queue, and as long again on running."""
    if "cluster" in about:
        environment = {**environment, "SLURM_CLUSTERS": about["cluster"]}
    scheduler = scheduler_of(about["submitter"], environment)
    age = time.time() - about["started"]
    is_overdue = age > 2 * about["timeout"]

    try:
        listing = scheduler.find(about["name"])
    except BadInput as error:  # a scheduler's restart is no fault of the job
        return str(error) if is_overdue else None
    if listing is None:
        return f"{scheduler.title} no longer lists the job" if age > GRACE_SECONDS else None

    job = f"{scheduler.title} job {listing.id}"
    if listing.state in scheduler.ended:
        return f"{job} ended as {listing.state}"

    if listing.state in scheduler.queued and age > about["timeout"]:
        cancel(scheduler, about["name"], listing)
        reason = listing.reason or listing.state
        return f"{job} was still in the queue after {age:.0f} s ({reason}), and was cancelled"
    if is_overdue:
        cancel(scheduler, about["name"], listing)
        return f"{job} had not ended after {age:.0f} s ({listing.state}), and was cancelled"
    return None


def ending_of_launcher(about: Data) -> Optional[str]:
    """Of one that another watch started. Where locks do not work, that one may still be running."""
    is_elsewhere = about["host"] != os.uname().nodename
    is_alive = about["pid"] != os.getpid() and Path("/proc", str(about["pid"])).exists()
    is_overdue = time.time() - about["started"] > about["timeout"] + GRACE_SECONDS

    if (is_elsewhere or is_alive) and not is_overdue:
        return None
    return "the watch was killed while it ran"


def is_batch_job(launch: LaunchFolder) -> bool:
    return bool(launch.night and launch.night["launch"]["submitter"])


def ending_of(launch: LaunchFolder, environment: Dict[str, str]) -> Optional[str]:
    if not launch.night:
        return "the watch was killed as it began or ended the launch"
    if is_batch_job(launch):
        return ending_of_batch_job(launch.night["launch"], environment)
    return ending_of_launcher(launch.night["launch"])
