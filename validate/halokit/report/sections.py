"""Chooses the report's charts, and draws each for a wide screen and a narrow one."""

from typing import Dict, Iterable, Iterator, List

from ..decide.bids import jobs_behind
from ..decide.trends import Trend
from ..results.result import Runs
from ..stats.changepoints import LONE
from . import fom_plots, plots
from .analysis import Analysis
from .chart import HALF, NARROW, WHOLE, Chart, Palette
from .fleet_plot import distributions
from .heat_map import heat_maps
from .history_plot import history
from .host_plot import LEAST_RUNS, host_histories
from .kinds import ACCEPTANCE, NIGHTS, RUNS, TENDER
from .markup import Figure
from .nights import followed
from .page import HISTORY, NODES, SYSTEMS, Sections
from .probe_plots import probes

MOST_HISTORIES = 24  # charts; the table of jobs has them all

# The charts that each kind of page may have, in order.
HEADINGS = {
    NIGHTS: [HISTORY, NODES],
    ACCEPTANCE: [NODES, "Probes"],
    TENDER: [SYSTEMS, HISTORY, "Sizes", "Scaling", "Time by event", NODES, "Probes"],
    RUNS: [
        "Jobs", "Sizes", "Scaling", HISTORY, "Time by event", "Roofline", "Convergence", NODES,
        "Probes",
    ],
}  # fmt: skip


def figures_of(heading: str, section: List[Chart]) -> List[Figure]:
    """Charts go in pairs, and one that is left over takes the whole row."""
    figures = []
    for number, chart in enumerate(section, 1):
        left_over = number == len(section) and number % 2 == 1
        whole = heading == HISTORY or left_over

        wide = chart.svg(WHOLE if whole else HALF)
        narrow = chart.svg(NARROW)
        figures.append(Figure(chart.title, chart.remarks, wide, narrow, whole))
    return figures


def ordinary_runs(analysis: Analysis) -> Runs:
    """Without those of a sweep, which have a curve, and the seeded ones, which have a column."""
    shown = set()
    for curve in analysis.curves:
        shown |= {run for run in curve.runs if run.case}
    for row in analysis.scores.submissions if analysis.scores else []:
        for job in jobs_behind(row):
            if job.jobs:
                shown |= set(job.seeded)
    return [run for run in analysis.plotted if run not in shown]


def is_worth_a_chart(trend: Trend, is_probe: bool) -> bool:
    """There are many probes, and most stay flat. Repeats on one day are no history."""
    if trend.since():
        return True
    if is_probe:
        return any(step.kind != LONE for step in trend.steps)
    return len(trend.runs) >= LEAST_RUNS and trend.days() > 1


def histories(analysis: Analysis, palette: Palette) -> Iterator[Chart]:
    """Those in trouble first."""
    if not analysis.history:
        return
    yield from host_histories(analysis.history, palette)

    trends = [
        trend
        for job in followed(analysis.history)
        for trend in job.trends()
        if is_worth_a_chart(trend, is_probe=bool(job.probes))
    ]
    for trend in sorted(trends, key=lambda trend: not trend.since())[:MOST_HISTORIES]:
        yield history(trend, palette)


def nodes(analysis: Analysis, palette: Palette) -> Iterator[Chart]:
    yield from distributions(analysis.fleets, analysis.promised, palette)
    yield from heat_maps(analysis.runs())


def palette_of(analysis: Analysis) -> Palette:
    if analysis.kind == NIGHTS:  # whose charts are of one job each
        return Palette([])

    standings = analysis.scores.standings if analysis.scores else []
    not_ranked = [standing.system for standing in standings if not standing.place]
    return Palette((run.system for run in analysis.runs()), not_ranked)


def charts_of(analysis: Analysis) -> Dict[str, List[Chart]]:
    """The charts under each heading. Only those that the page is to have are made."""
    runs = ordinary_runs(analysis)
    palette = palette_of(analysis)
    charts: Dict[str, Iterable[Chart]] = {
        SYSTEMS: fom_plots.systems(analysis.scores, palette) if analysis.scores else [],
        HISTORY: histories(analysis, palette),
        "Jobs": fom_plots.jobs(runs, palette),
        "Sizes": fom_plots.sizes(analysis.curves, palette),
        "Scaling": fom_plots.scaling(runs, palette),
        "Time by event": plots.events(runs, palette),
        "Roofline": plots.roofline(runs, palette),
        "Convergence": plots.convergence(runs, palette),
        NODES: nodes(analysis, palette),
        "Probes": probes(runs, palette),
    }
    return {heading: list(charts[heading]) for heading in HEADINGS[analysis.kind]}


def sections(analysis: Analysis) -> Sections:
    return {heading: figures_of(heading, charts) for heading, charts in charts_of(analysis).items()}
