"""Chooses the report's charts, and draws each for a wide screen and a narrow one."""

from typing import Dict, Iterable, Iterator, List

from ..decide.bids import jobs_behind
from ..results.result import Runs
from . import fom_plots, plots
from .analysis import Analysis
from .chart import HALF, NARROW, WHOLE, Chart, Palette
from .fleet_plot import distributions
from .heat_map import heat_maps
from .history_plot import history
from .kinds import ACCEPTANCE, NIGHTS, RUNS, TENDER
from .markup import Figure
from .page import HISTORY, NODES, SYSTEMS, Sections
from .probe_plots import probes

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


def histories(analysis: Analysis) -> Iterator[Chart]:
    """Those in trouble first. The few runs of a study's case are no history."""
    for trend in sorted(analysis.trends, key=lambda trend: not trend.since()):
        if trend.days() > 1 or trend.since():
            yield history(trend)


def nodes(analysis: Analysis, palette: Palette) -> Iterator[Chart]:
    yield from distributions(analysis.fleets, analysis.promised, palette)
    yield from heat_maps(analysis.runs())


def charts_of(analysis: Analysis) -> Dict[str, List[Chart]]:
    """The charts under each heading. Only those that the page is to have are made."""
    runs = ordinary_runs(analysis)
    palette = Palette(run.system for run in analysis.runs())
    charts: Dict[str, Iterable[Chart]] = {
        SYSTEMS: fom_plots.systems(analysis.scores, palette) if analysis.scores else [],
        HISTORY: histories(analysis),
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
