"""Chooses the report's charts, and draws each for a wide screen and a narrow one."""

from typing import Dict, Iterable, List

from ..results.result import Runs
from . import fom_plots, plots
from .chart import HALF, NARROW, WHOLE, Chart
from .conclusions import Analysis
from .heat_map import heat_maps
from .history_plot import history
from .page import HISTORY, SYSTEMS, Figure
from .probe_plots import probes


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
    for row in analysis.submissions():
        if row.jobs:
            shown |= set(row.seeded)
    return [run for run in analysis.plotted if run not in shown]


def histories(analysis: Analysis) -> List[Chart]:
    """Those in trouble first."""
    trends = analysis.trends
    if len(trends) > 1:  # the few runs of a study's cases are no history
        trends = [trend for trend in trends if trend.fit or trend.days() > 1]
    return [history(trend) for trend in sorted(trends, key=lambda trend: not trend.since())]


def sections(analysis: Analysis) -> Dict[str, List[Figure]]:
    """The figures under each heading, in the page's order."""
    runs = ordinary_runs(analysis)
    charts: Dict[str, Iterable[Chart]] = {
        SYSTEMS: fom_plots.systems(analysis.scores) if analysis.scores else [],
        HISTORY: histories(analysis),
        "Jobs": [] if analysis.scores else fom_plots.jobs(runs),
        "Sizes": fom_plots.sizes(analysis.curves),
        "Scaling": fom_plots.scaling(runs),
        "Time by event": plots.events(runs),
        "Roofline": plots.roofline(runs),
        "Convergence": plots.convergence(runs),
        "Nodes": [*heat_maps(analysis.runs()), *plots.nodes(runs)],
        "Probes": probes(runs),
    }
    return {heading: figures_of(heading, list(section)) for heading, section in charts.items()}
