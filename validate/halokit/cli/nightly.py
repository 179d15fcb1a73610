"""Runs a site's jobs that are due today, and renews the verdict and the page. See docs/nightly.md.

Exit status: 0 all is well; 1 a loss, a sick host, or a job that failed or fell silent; 2 the watch
could not do all its work; 3 too few runs to tell.
"""

import argparse
import contextlib
import os
import shlex
import time
from pathlib import Path
from typing import List, NoReturn

from .. import BadInput
from ..base.console import say
from ..base.outputs import write_whole
from ..nightly import launches
from ..nightly.night import Night, tell
from ..nightly.plan import WEEKDAYS, Job, Plan, load
from ..study.definition import listing
from ..study.study_file import text_of
from .arguments import Parser, add_history_options, add_standard_options


class HistoryOptions(argparse.ArgumentParser):
    """Reads the file's `history` setting, which both the verdict and the page must accept."""

    def __init__(self, path: Path) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self.path = path
        add_history_options(self)
        add_standard_options(self)

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{self.path}: in history, {message}")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="the list of the site's jobs")
    parser.add_argument("--dry-run", action="store_true", help="only check and print each command")

    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", type=listing, metavar="NAME,...", help="launch just these, whatever the day")
    add("--no-launch", action="store_true", help="only collect ended launches, and judge")
    add(
        "--accept",
        action="append",
        metavar="NAME",
        help="launch nothing, but accept this job's or host's level; may be repeated",
    )
    parser.add_argument("--reason", metavar="TEXT", help="why, for --accept")

    arguments = parser.parse_args()
    if bool(arguments.accept) != bool(arguments.reason):
        parser.error("--accept and --reason go together")
    return arguments


def jobs_due(plan: Plan, arguments: argparse.Namespace) -> List[Job]:
    if arguments.no_launch or arguments.accept:
        return []
    if arguments.jobs is None:
        today = time.localtime().tm_wday
        return [job for job in plan.jobs.values() if today in job.days]

    for name in arguments.jobs:
        if name not in plan.jobs:
            raise BadInput(f"there is no job {name}, only {', '.join(plan.jobs)}")
    return [job for job in plan.jobs.values() if job.name in arguments.jobs]


def show_commands(plan: Plan) -> None:
    for job in plan.jobs.values():
        try:
            launches.check(job)
        except BadInput as error:
            raise BadInput(f"in [job {job.name}], {error}") from error

        days = ", ".join(WEEKDAYS[day].title() for day in sorted(job.days))
        when = "every day" if len(job.days) == len(WEEKDAYS) else days

        command = launches.submit_command(job, []) if job.submit else launches.launcher_command(job)
        say(f"{job.name} ({when}): {' '.join(map(shlex.quote, command))}")


def checked_plan(path: Path) -> Plan:
    """Raises BadInput for options that would keep history from giving its verdict, too."""
    plan = load(path)
    HistoryOptions(path).parse_args(plan.history)
    return plan


def copy_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.last-good")


def keep_copy(path: Path) -> None:
    """A file with a mistake may no longer say where the verdict goes. This copy will."""
    try:
        write_whole(copy_of(path), text_of(path))
    except BadInput as error:
        tell("Note", f"a mistake in {path.name} might not reach the verdict: {error}")


def publish(mistake: str, path: Path) -> None:
    """Or the dashboard would keep yesterday's verdict."""
    with contextlib.suppress(BadInput, OSError):
        night = Night(checked_plan(copy_of(path)))
        night.troubles.append(mistake)
        night.judge([])


def main() -> int:
    arguments = parse_arguments()

    # The file's paths mean the same wherever cron starts the watch.
    path = arguments.file.absolute()
    os.chdir(path.parent)
    try:
        plan = checked_plan(path)
    except (BadInput, OSError) as mistake:
        if not arguments.dry_run:
            publish(str(mistake), path)
        raise

    due = jobs_due(plan, arguments)
    if arguments.dry_run:
        show_commands(plan)
        return 0

    acceptance = [f"--accept={name}" for name in arguments.accept or ()]
    if acceptance:
        acceptance.append(f"--reason={arguments.reason}")

    night = Night(plan)
    keep_copy(path)
    try:
        night.run(due)
    finally:  # even when a signal ends the night
        status = night.judge(acceptance)
    return status
