"""Makes the note with which an operator accepts today's level of a job or a host."""

from typing import List, Union

from .. import BadInput
from ..base.console import listed
from ..results import notes
from ..results.notes import Note
from .history import History
from .hosts import Host
from .jobs import Job
from .nights import date_of, utc_now


def find(history: History, given: str) -> Union[Job, Host]:
    """By a job's, a probe's or a host's name, or else by a label that only one job has."""
    name = given.strip().lower()

    found: List[Union[Job, Host]] = []
    found += [job for job in history.jobs if job.name == name]
    found += [host for host in history.hosts if host.name.lower() == name]
    if not found:
        labelled = [job for job in history.jobs if name and job.system.lower() == name]
        found += [job for job in labelled if not job.is_retired] or labelled

    if len(found) > 1:
        raise BadInput(f"--accept: {given!r} may be any of {listed([one.name for one in found])}")
    if not found:
        alarming = [job.name for job in history.jobs if job.is_alarming()]
        alarming += [host.name for host in history.sick_hosts()]
        hint = f"; those with an alarm are {listed(alarming)}" if alarming else ""
        raise BadInput(f"--accept: there is no job or host {given!r}{hint}")
    return found[0]


def note_for(history: History, given: str, reason: str, user: str) -> Note:
    """A probe is accepted alone by its own name, JOB/PROBE, or with the rest by its job's."""
    probes = [probe for probe in history.probes() if probe.name == given.strip().lower()]
    subject = find(history, given.partition("/")[0] if probes else given)

    if isinstance(subject, Host):
        kind, through, levels, retired = notes.HOST, subject.latest_date, subject.levels, False
    else:
        kind, through = notes.JOB, subject.nights[-1].date
        levels = {trend.name: trend.level() for trend in probes or subject.trends()}
        # A job that never ran well has no level, and can only be given up.
        retired = subject.has_stopped() or not levels

    return Note(
        kind=kind,
        name=subject.name,
        reason=reason,
        date=date_of(utc_now()),
        user=user,
        through=through,
        levels=levels,
        retired=retired,
    )
