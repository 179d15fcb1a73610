"""The plot of the named hosts' speeds over time, against the others of the same runs."""

import math
import statistics
from typing import Iterator, List

from matplotlib.ticker import PercentFormatter

from ..decide.history import History
from ..decide.jobs import Job
from .chart import GREY, Chart, Palette, new_axes, plain
from .history_plot import label_dates
from .nights import followed, named_hosts

MOST_LINES = 5  # as many as there are markers to tell them apart
TAIL = 0.05
LEAST_RUNS = 3  # fewer show no course


def hosts_chart(job: Job, hosts: List[str], palette: Palette) -> Chart:
    runs = [run for run in job.runs if len(run.measured_hosts) > 1]
    lows, highs = [], []
    lines = {host: [math.nan] * len(runs) for host in hosts}
    for at, run in enumerate(runs):
        logs = sorted(run.host_logs)
        median, tail = statistics.median_high(logs), int(TAIL * len(logs))
        lows.append(math.exp(logs[tail] - median))
        highs.append(math.exp(logs[-1 - tail] - median))

        for host, log in zip(run.measured_hosts, run.host_logs):
            if host in lines:
                lines[host][at] = math.exp(log - median)

    axes = new_axes("Runs in order of date (UTC)", "FOM, of the median host's", height=3)
    band = {"color": GREY, "alpha": 0.25, "linewidth": 0}
    axes.fill_between(range(len(runs)), lows, highs, label=f"{1 - 2 * TAIL:.0%} of hosts", **band)
    for (host, line), look in zip(lines.items(), palette.looks([job.system] * len(lines))):
        axes.plot(line, label=plain(host), linewidth=1, **look.line())

    label_dates(axes, runs)
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0))
    return Chart(axes, f"{job.name}: the named hosts")


def host_histories(history: History, palette: Palette) -> Iterator[Chart]:
    """A chart for each -per_node job that a named host takes part in."""
    for job in followed(history):
        hosts = [host.name for host in named_hosts(history) if job.name in host.levels]
        if hosts and len(job.runs) >= LEAST_RUNS:
            yield hosts_chart(job, hosts[:MOST_LINES], palette)
