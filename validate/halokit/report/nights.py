"""The opening of the page for nights: history's verdict on each job, host and probe."""

import math
from typing import Dict, List, Union

from ..base.console import engineering, listed
from ..decide import statuses
from ..decide.history import History
from ..decide.hosts import Host
from ..decide.jobs import Job
from ..decide.nights import utc_now
from ..decide.steps import Step
from ..decide.trends import Trend
from ..results.result import Result
from ..stats.changepoints import LONE
from . import markup
from .analysis import Analysis
from .ledger import MINUTE
from .markup import BAD, GOOD, UNSURE, Row, plural
from .runs import MOST_ROWS, first_few, trouble_in, unreadable_in

TONES = {
    statuses.NO_LOSS: GOOD,
    statuses.ALARM: BAD,
    statuses.UNREADABLE: BAD,
    statuses.CANNOT_TELL: UNSURE,
}
MOST_IN_HEADLINE = 3
MOST_HOSTS = 1000  # rows
MOST_CHANGES_NAMED = 6  # of one step; an upgrade may change every module


def tone_of(status: str) -> str:
    """Of a row. Those that need nothing are left plain."""
    tone = TONES[statuses.EXIT_STATUS[status]]
    return "" if tone == GOOD else tone


def latest_figure(trend: Trend) -> str:
    value = trend.values[-1]
    figure = f"{value:,.4g}" if value < 1000 else engineering(value)
    return f"{figure} {trend.unit}"


def followed(history: History) -> List[Job]:
    """The gravest first."""
    jobs = [job for job in history.jobs if not job.is_retired]
    return sorted(jobs, key=lambda job: (statuses.rank_of(job.status), job.name))


def banner(history: History) -> str:
    status, words = history.outcome()
    jobs = followed(history)

    headline, lines = words.capitalize(), []
    if len(jobs) == 1 and jobs[0].trend and jobs[0].latest:
        headline += f". The latest FOM is {latest_figure(jobs[0].trend)}, on {jobs[0].latest.day}"
    else:
        alarming = [job.name for job in jobs if job.is_alarming()]
        if alarming:
            names = listed(alarming, MOST_IN_HEADLINE)
            lines.append(f"Alarms on {len(alarming)} of {plural(len(jobs), 'job')}: {names}.")

    sick = [host.name for host in history.sick_hosts()]
    if sick:
        lines.append(f"Alarms on {plural(len(sick), 'host')}: {listed(sick, MOST_IN_HEADLINE)}.")

    # A page that is no longer renewed would stay green, so it says how old it is.
    dates = f"This page was written {utc_now():{MINUTE}} UTC"
    if history.jobs:
        dates += f"; the latest run was {max(job.nights[-1].when for job in history.jobs):{MINUTE}}"
    return markup.banner(TONES[status], headline, [*lines, dates + "."])


def job_row(job: Job) -> Row:
    figure = latest_figure(job.trend) if job.trend else ""
    cells = {
        "Job": job.name,
        "Latest FOM": plural(len(job.probes), "probe") if job.probes else figure,
        "Date": job.latest.day if job.latest else "",
        "Verdict": job.verdict,
    }
    return Row(cells, tone_of(job.status))


def jobs_table(history: History) -> str:
    retired = [job_row(job) for job in reversed(history.jobs) if job.is_retired]
    table = markup.table([job_row(job) for job in followed(history)], stacks=True)
    if retired:
        table += markup.folded(plural(len(retired), "retired job"), markup.table(retired))
    return table


def host_row(host: Host) -> Row:
    cells = {
        "Host": host.name,
        "Of its like": f"{host.speed:.0%}" if host.speed else "",
        "Verdict": host.verdict,
    }
    return Row(cells, tone_of(host.status))


def named_hosts(history: History) -> List[Host]:
    """Those with an alarm, the slowest first, and then those whose loss was accepted."""
    hosts = [host for host in history.hosts if host.status != statuses.RETIRED]
    named = [host for host in hosts if host.is_alarming() or host.notes]
    return sorted(named, key=lambda host: (not host.is_alarming(), host.speed or math.inf))


def hosts_part(history: History) -> str:
    hosts = [host for host in history.hosts if host.status != statuses.RETIRED]
    young = [host for host in hosts if host.status == statuses.TOO_FEW]
    counts = f"{len(hosts):,} followed, {len(history.sick_hosts()):,} with an alarm"
    if young:
        counts += f", {len(young):,} with too few runs to tell"

    parts = [
        markup.first_rows([host_row(host) for host in named_hosts(history)], MOST_HOSTS),
        markup.first_bullets(history.former_suspects[:MOST_HOSTS]),
        markup.small_print(counts + ".") if hosts else "",
    ]
    return "".join(parts)


def probe_row(probe: Trend) -> Row:
    cells = {
        "Probe": probe.name,
        "Latest": latest_figure(probe),
        "Date": probe.runs[-1].day,
        "Verdict": probe.verdict(),
    }
    return Row(cells, tone_of(probe.status))


def probes_part(history: History) -> str:
    """Those with an alarm are in view."""
    alarming = [probe for probe in history.probes() if statuses.is_alarming(probe.status)]
    others = [probe for probe in history.probes() if probe not in alarming]

    part = markup.first_rows([probe_row(probe) for probe in alarming], MOST_ROWS)
    if others:
        table = markup.table([probe_row(probe) for probe in others])
        part += markup.folded(f"{plural(len(others), 'probe')} with no alarm", table)
    return part


def step_row(trend: Trend, step: Step) -> Row:
    changed = step.changed[:MOST_CHANGES_NAMED] or ["nothing that the results record"]
    if len(step.changed) > MOST_CHANGES_NAMED:
        changed.append(f"and {len(step.changed) - MOST_CHANGES_NAMED} more, which history lists")

    remarks = [line for note in step.notes for line in note.line().splitlines()]
    remarks += map(markup.sentence, step.remarks)
    if step.responsible:
        remarks.append(f"Responsible: {step.responsible}")

    cells: Dict[str, Union[str, List[str]]] = {
        "Job": trend.name,
        "Step": step.headline,
        "Also changed": changed,
        "Remarks": remarks,
    }
    return Row(cells)


def steps_part(history: History) -> str:
    """Those of jobs with an alarm first, and otherwise the latest. Single runs are folded."""
    trends = [trend for job in history.jobs for trend in job.trends()]
    alarming = {trend for job in followed(history) for trend in job.trends() if trend.since()}

    steps = [(trend, step) for trend in trends for step in trend.steps]
    steps.sort(key=lambda pair: (pair[0] in alarming, pair[1].day), reverse=True)
    lasting = [step_row(trend, step) for trend, step in steps if step.kind != LONE]
    lone = [step_row(trend, step) for trend, step in steps if step.kind == LONE]

    part = markup.first_rows(lasting, MOST_ROWS)
    if lone:
        summary = f"{plural(len(lone), 'single run')} that stood apart"
        part += markup.folded(summary, markup.table(lone[:MOST_ROWS]))
    return part


def accepted_part(history: History) -> str:
    """The latest first."""
    notes = [(job.name, note) for job in history.jobs for note in job.notes]
    notes += [(host.name, note) for host in history.hosts for note in host.notes]

    rows = []
    for name, note in sorted(notes, key=lambda pair: pair[1].date, reverse=True):
        cells: Dict[str, Union[str, List[str]]] = {
            "Job or host": f"{name} (retired)" if note.retired else name,
            "Accepted on": note.date[: len("YYYY-MM-DD")],
            "By": note.user,
            "Reason": note.reason.splitlines(),
        }
        rows.append(Row(cells))
    return markup.first_rows(rows, MOST_HOSTS)


def is_told_by_history(run: Result) -> bool:
    """It tells of a run that failed, and of the suspects of a run that has a FOM."""
    return bool(run.failure() or (run.get("suspects") and run.mode != "probe"))


def remarks_on(analysis: Analysis, history: History) -> List[str]:
    """What the tables do not say, and what else check has against the latest runs."""
    jobs = followed(history)
    failed = [job for job in jobs if job.failure and job.status != statuses.FAILED]
    trends = [trend for job in jobs for trend in job.trends()]
    return [
        *first_few([f"Trouble: {line}" for line in history.trouble]),
        *unreadable_in(analysis),
        *first_few([f"Stale: {line}" for line in history.stale]),
        *first_few([f"Failed: {job.failure}" for job in failed]),
        *first_few([f"{trend.name}: {remark}" for trend in trends for remark in trend.remarks()]),
        *trouble_in([each for each in analysis.judgements if not is_told_by_history(each.result)]),
    ]


def opening(analysis: Analysis, history: History) -> str:
    parts = [
        banner(history),
        jobs_table(history),
        markup.titled("Hosts", hosts_part(history)),
        markup.titled("Probes", probes_part(history)),
        markup.titled("Needs attention", markup.first_bullets(remarks_on(analysis, history))),
        markup.titled("Steps", steps_part(history)),
        markup.titled("Accepted losses", accepted_part(history)),
    ]
    return "".join(parts)
