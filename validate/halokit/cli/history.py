"""Follows each job, host and probe over the nights, and fails for as long as a loss stands.

Exit status: 0 no standing loss; 1 a standing loss, bad runs that recur, a sick host, or a latest
run that failed, is far slower or is too old; 2 trouble or unreadable; 3 too few runs to tell.
"""

import argparse
import contextlib
import getpass
import json
import os
from pathlib import Path
from typing import List

from .. import BadInput
from ..base import junit, outputs, prometheus
from ..base.console import counted, field, say
from ..decide import exports, rhythm, statuses
from ..decide.acceptance import note_for
from ..decide.history import History, history_of
from ..decide.jobs import Job
from ..results import files, notes
from .arguments import (
    Parser,
    add_history_options,
    add_standard_options,
    expectations_from,
    standard_from,
)

# Years leave hundreds of failed nights. The JSON lists them all.
MOST_LEFT_OUT_SHOWN = 5


def show_probes(job: Job) -> None:
    for probe in job.probes:
        name = probe.name.partition("/")[2]
        field("Probe", f"{name}: {probe.values[-1]:.4g} {probe.unit}; {probe.verdict()}")
        for line in probe.account:
            say("  " + line)


def show_job(job: Job) -> None:
    field("Job", job.title)
    field("Name", job.name)

    if job.latest:
        fit = job.trend.fit if job.trend else None
        noise = f", with {fit.noise:.1%} noise" if fit else ""
        field("Runs", f"{len(job.runs)}, the latest on {job.latest.day}{noise}")

        age = int(rhythm.days_old(job.latest))
        if age > 0:
            field("Age", counted(age, "day"))

    if job.trend:
        field("Latest FOM", f"{job.trend.values[-1]:.4g} {job.trend.unit}")
        for line in job.trend.account:
            say("  " + line)
    show_probes(job)
    for note in job.notes:
        if not note.levels:
            say("  " + note.line())

    field("Verdict", job.verdict)
    if job.status in (statuses.LOSS, statuses.SLOW):
        field("Since", job.since)
    say()


def show_hosts(history: History) -> None:
    for host in history.hosts:
        if host.is_alarming():
            field("Host", f"{host.name} {host.verdict}")
        elif host.notes and host.status != statuses.RETIRED:
            field("Host", f"{host.name}: {host.verdict}")
        else:
            continue
        for note in host.notes:
            say("  " + note.line())
    field("Host", *history.former_suspects)

    followed = [host for host in history.hosts if host.status != statuses.RETIRED]
    if followed:
        young = [host for host in followed if host.status == statuses.TOO_FEW]
        counts = f"{len(history.sick_hosts())} with an alarm, {len(young)} with too few runs"
        field("Hosts", f"{len(followed)} followed, {counts}")


def show(history: History) -> None:
    earlier = history.left_out[:-MOST_LEFT_OUT_SHOWN]
    if earlier:
        field("Left out", f"{counted(len(earlier), 'earlier run')}, which --json lists")
    field("Left out", *history.left_out[-MOST_LEFT_OUT_SHOWN:])
    for job in history.jobs:
        show_job(job)

    field("Trouble", *history.trouble)
    field("Unreadable", *history.unreadable)
    field("Failed", *history.failed())
    field("Stale", *history.stale)
    show_hosts(history)
    field("Note", *history.doubts())

    losses = [job for job in history.jobs if job.status == statuses.LOSS]
    if losses or history.sick_hosts():
        field("Note", "to accept a loss, give --accept NAME --reason TEXT")
    if any(job.silence and job.has_stopped() for job in history.jobs):
        field("Note", "to retire a job that has stopped, give --accept NAME --reason TEXT")

    _, verdict = history.outcome()
    field("History", f"{verdict} ({counted(len(history.jobs), 'job')}, {len(losses)} with a loss)")


def reason(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    if len(text) > notes.MAX_REASON_LETTERS:
        raise argparse.ArgumentTypeError(f"it has over {notes.MAX_REASON_LETTERS} letters")
    return text.strip()


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="of results, subfolders included")
    add(
        "--accept",
        action="append",
        default=[],
        metavar="NAME",
        help="expect today's level of this job, probe or host from now on; may be repeated",
    )
    add("--reason", type=reason, metavar="TEXT", help="why, for the note that --accept keeps")
    add_history_options(parser)

    add("--json", type=Path, metavar="FILE", help="also write all of it as JSON")
    add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--prometheus", type=Path, metavar="FILE", help="also write node_exporter's textfile")
    add_standard_options(parser)

    arguments = parser.parse_args()
    if bool(arguments.accept) != bool(arguments.reason):
        raise BadInput("--accept and --reason go together")
    if arguments.accept and not arguments.folder.is_dir():
        raise BadInput(f"--accept keeps its note in a folder, which {arguments.folder} is not")
    return arguments


def judged(paths: List[Path], arguments: argparse.Namespace) -> History:
    kept, unreadable = notes.load_all([arguments.folder])
    if not paths:
        unreadable.append(f"{arguments.folder}: no .json files in this folder")

    runs = files.each_loaded(dict.fromkeys(paths, ""), unreadable)
    expected = expectations_from(arguments, kept)
    return history_of(runs, standard_from(arguments), expected, unreadable)


def user_name() -> str:
    with contextlib.suppress(KeyError, OSError):  # a container may run as a nameless user
        return getpass.getuser()
    return ""


def accept(history: History, arguments: argparse.Namespace) -> None:
    """Writes no note unless it can make them all."""
    if history.unreadable:
        raise BadInput(f"nothing was accepted, as a file is unreadable: {history.unreadable[0]}")

    made = [note_for(history, name, arguments.reason, user_name()) for name in arguments.accept]
    for note in made:
        path = notes.save(note, arguments.folder)
        field("Retired" if note.retired else "Accepted", f"{note.name}; the note is {path}")
    say()


def export(history: History, arguments: argparse.Namespace) -> None:
    """Prometheus comes first, so that another file that cannot be written does not silence it."""
    if arguments.prometheus:
        folder = {"folder": os.path.abspath(arguments.folder)}
        prometheus.write(arguments.prometheus, exports.as_gauges(history), folder)
    if arguments.json:
        outputs.write_whole(arguments.json, json.dumps(exports.as_json(history), indent=1) + "\n")
    if arguments.junit:
        junit.write(arguments.junit, exports.as_junit(history))


def main() -> int:
    arguments = parse_arguments()
    paths = files.files_at(arguments.folder)
    inputs = [*paths, *notes.files_in(arguments.folder)]
    outputs.refuse_overlap([arguments.json, arguments.junit, arguments.prometheus], inputs)

    try:
        if arguments.accept:
            accept(judged(paths, arguments), arguments)
    finally:  # or a mistyped name would leave the dashboard out of date
        history = judged(paths, arguments)
        export(history, arguments)

    show(history)
    status, _ = history.outcome()
    return status
