"""A history's verdict as JSON, as JUnit's cases and as Prometheus's gauges."""

import calendar
import time
from typing import Any, Dict, Iterable, List, Optional

from ..base import junit
from ..base.prometheus import Gauge, Labels
from ..results.files import VERDICT_KEY
from ..results.notes import Note
from ..results.schema import Data
from . import statuses
from .history import History
from .hosts import Host
from .jobs import Job
from .nights import MICROSECONDS, date_of, utc_now
from .steps import Step
from .trends import Trend

JSON_VERSION = 1
MEGA = 1e6

# JSON


def notes_as_json(notes: Iterable[Note]) -> List[Data]:
    return [dict(note._asdict()) for note in notes]


def step_as_json(step: Step) -> Data:
    return {**step._asdict(), "path": str(step.path), "notes": notes_as_json(step.notes)}


def figures_as_json(trend: Optional[Trend]) -> Data:
    if not trend:
        return {"unit": None, "noise": None, "loss": None, "steps": [], "remarks": []}
    return {
        "unit": trend.unit,
        "noise": trend.fit.noise if trend.fit else None,
        "loss": trend.lost_share(),
        "steps": list(map(step_as_json, trend.steps)),
        "remarks": trend.remarks(),
    }


def job_as_json(job: Job) -> Data:
    return {
        "name": job.name,
        "title": job.title,
        "system": job.system,
        "status": job.status,
        "verdict": job.verdict,
        "since": job.since,
        "runs": len(job.runs),
        "date": job.latest.date if job.latest else None,
        "fom": job.latest.fom if job.latest else None,
        **figures_as_json(job.trend),
        "notes": notes_as_json(job.notes),
    }


def probe_as_json(probe: Trend) -> Data:
    return {
        "name": probe.name,
        "title": probe.title,
        "status": probe.status,
        "verdict": probe.verdict(),
        "since": probe.since(),
        "runs": len(probe.runs),
        "date": probe.runs[-1].date,
        "value": probe.values[-1],
        **figures_as_json(probe),
        "notes": notes_as_json(probe.notes),
    }


def host_as_json(host: Host) -> Data:
    return {
        "name": host.name,
        "status": host.status,
        "verdict": host.verdict,
        "since": host.since,
        "date": host.latest_date,
        "speed": host.speed,
        "notes": notes_as_json(host.notes),
    }


def as_json(history: History) -> Dict[str, Any]:
    status, verdict = history.outcome()
    return {
        VERDICT_KEY: JSON_VERSION,  # first, since the tools know the file by its opening
        "date": date_of(utc_now()),
        "status": status,
        "verdict": verdict,
        "jobs": list(map(job_as_json, history.jobs)),
        "probes": list(map(probe_as_json, history.probes())),
        "nodes": list(map(host_as_json, history.hosts)),
        "failed": history.failed(),
        "stale": history.stale,
        "doubts": history.doubts(),
        "former_suspects": history.former_suspects,
        "left_out": history.left_out,
        "unreadable": history.unreadable,
        "trouble": history.trouble,
    }


# JUnit


def as_junit(history: History) -> List[junit.Case]:
    cases = []
    for job in history.jobs:
        for trend in job.trends():
            name = "FOM" if job.trend else "probe"
            status = statuses.EXIT_STATUS[job.status if job.is_retired else trend.status]
            verdict = job.verdict if job.is_retired else trend.verdict()
            cases.append(junit.Case(trend.title, name, status, verdict, trend.account))

    sick = history.sick_hosts()
    for host in sick:
        notes = [note.line() for note in host.notes]
        cases.append(junit.Case("hosts", host.name, statuses.ALARM, host.verdict, notes))
    if history.hosts and not sick:
        cases.append(junit.Case("hosts", "all", statuses.NO_LOSS, "no host has an alarm"))

    for cause in history.trouble + history.unreadable:
        cases.append(junit.Case("halocg", "history", statuses.UNREADABLE, cause))
    for doubt in history.doubts():
        cases.append(junit.Case("halocg", "history", statuses.CANNOT_TELL, doubt))
    for cause in history.failed() + history.stale:
        details = history.former_suspects
        cases.append(junit.Case("halocg", "latest run", statuses.ALARM, cause, details))
    return cases or [junit.Case("halocg", "history", statuses.CANNOT_TELL, "no runs")]


# Prometheus. It keeps the label `job` for itself, so a job's label is `name`.


def labels_of(job: Job, **more: str) -> Labels:
    return {"name": job.name, "system": job.system, **more}


def job_gauges(jobs: List[Job]) -> List[Gauge]:
    live = [job for job in jobs if not job.is_retired]
    trends = [(job, job.trend) for job in live if job.trend]
    return [
        Gauge(
            "halocg_job_status",
            "1, with the job's status as a label.",
            [(labels_of(job, status=job.status), 1) for job in jobs],
        ),
        Gauge(
            "halocg_job_last_run_timestamp_seconds",
            "When the job last ran, well or not.",
            [(labels_of(job), calendar.timegm(job.nights[-1].when.timetuple())) for job in live],
        ),
        Gauge(
            "halocg_job_fom",
            "The figure of merit of the job's latest good run.",
            [(labels_of(job, unit=trend.unit), trend.values[-1]) for job, trend in trends],
        ),
        Gauge(
            "halocg_job_loss_ratio",
            "The share of its expected speed that the job has lost, or 0.",
            [(labels_of(job), trend.lost_share()) for job, trend in trends],
        ),
    ]


def probe_gauges(probes: List[Trend]) -> List[Gauge]:
    times = [probe for probe in probes if probe.unit == MICROSECONDS]
    rates = [probe for probe in probes if probe.unit != MICROSECONDS]
    return [
        Gauge(
            "halocg_probe_status",
            "1, with the probe's status as a label.",
            [({"name": probe.name, "status": probe.status}, 1) for probe in probes],
        ),
        Gauge(
            "halocg_probe_latency_seconds",
            "The probe's latest time.",
            [({"name": probe.name}, probe.values[-1] / MEGA) for probe in times],
        ),
        Gauge(
            "halocg_probe_bandwidth_bytes_per_second",
            "The probe's latest bandwidth.",
            [({"name": probe.name}, probe.values[-1] * MEGA) for probe in rates],
        ),
    ]


def host_gauges(history: History) -> List[Gauge]:
    return [
        Gauge(
            "halocg_host_status",
            "1 for each host with an alarm, with its status as a label.",
            [({"host": host.name, "status": host.status}, 1) for host in history.sick_hosts()],
        ),
        Gauge(
            "halocg_host_speed_ratio",
            "The host's present speed over that of its like.",
            [({"host": host.name}, host.speed) for host in history.hosts if host.speed],
        ),
    ]


def as_gauges(history: History) -> List[Gauge]:
    status, _ = history.outcome()
    return [
        Gauge(
            "halocg_history_status",
            "0 no standing loss, 1 an alarm, 2 trouble or unreadable, 3 too few runs to tell.",
            [({}, status)],
        ),
        Gauge(
            "halocg_history_timestamp_seconds",
            "When the results were last judged.",
            [({}, int(time.time()))],
        ),
        *job_gauges(history.jobs),
        *probe_gauges(history.probes()),
        *host_gauges(history),
    ]
