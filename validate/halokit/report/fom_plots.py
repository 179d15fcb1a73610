"""Plots of the FOM: by system, by job, by size and by rank count."""

import statistics
from typing import Any, Dict, Iterator, List, NamedTuple, Sequence

from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from ..base.console import engineering
from ..decide.bids import Scores
from ..decide.sizes import SHARES, Curve
from ..results.grouping import SIZE_OF_JOB, by_setup, foms_of, grouped
from ..results.result import Result, Runs
from .chart import (
    GREY,
    Chart,
    Look,
    Palette,
    height_for_bars,
    label_once,
    mark_logarithmic,
    name_rows,
    new_axes,
    plain,
)


class Bar(NamedTuple):
    name: str
    runs: Runs
    colour: str


def side_by_side(title: str, bars: Sequence[Bar]) -> Chart:
    """Each bar is a median, with a whisker for the range and the figure beside it."""
    unit = bars[0].runs[0].get("fom.unit")
    axes = new_axes(f"Median FOM and range ({unit})", "", height_for_bars(len(bars)))
    most = max(max(foms_of(bar.runs)) for bar in bars)

    for row, bar in enumerate(bars):
        foms = foms_of(bar.runs)
        median = statistics.median(foms)
        axes.barh(row, median, height=0.65, color=bar.colour)
        axes.plot([min(foms), max(foms)], [row, row], "|-", color="black", linewidth=1)
        axes.text(max(foms) + 0.02 * most, row, engineering(median), va="center")

    name_rows(axes, [bar.name for bar in bars])
    axes.set_xlim(0, 1.25 * most)  # with room for the figures
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(EngFormatter())
    return Chart(axes, title)


def systems(scores: Scores, palette: Palette) -> Iterator[Chart]:
    """A chart for each input and tier, best system first. A system has one colour in all."""
    order = [standing.system for standing in scores.standings]
    rows = [row for row in scores.submissions if row.jobs]

    charts: Dict[str, List[Bar]] = {}
    for row in sorted(rows, key=lambda row: order.index(row.system)):
        if row.faults:
            bar = Bar(f"{row.system} (breaks a rule)", row.jobs, "lightgrey")
        else:
            bar = Bar(row.system, row.jobs, palette.colour_of(row.system))
        charts.setdefault(f"{row.input}, {row.tier}", []).append(bar)

    for title in sorted(charts):
        yield side_by_side(title, charts[title])


def jobs(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """A chart for each problem that was run in more than one way."""
    timed = [run for run in runs if run.get("fom.value")]
    for problem, of_problem in grouped(timed, Result.problem).items():
        setups = by_setup(of_problem).items()
        bars = [Bar(name, job, palette.colour_of(job[0].system)) for name, job in setups]
        if len(bars) > 1:
            yield side_by_side(problem, bars)


def sizes(curves: Sequence[Curve], palette: Palette) -> Iterator[Chart]:
    """Throughput against size, with lines at the shares that the conclusions speak of."""
    for title, family in grouped(curves, lambda curve: curve.title).items():
        axes = new_axes("Rows a rank", f"{family[0].unit} a rank")
        looks = palette.looks([curve.runs[0].system for curve in family])
        for curve, look in zip(family, looks):
            rows, rates = list(curve.rates), list(curve.rates.values())
            axes.semilogx(rows, rates, label=plain(curve.name), **look.line())

        for index, curve in enumerate(family):
            for share, dashes in zip(SHARES, (":", "--")):
                label = label_once(index, f"{share:.0%} of the large-size rate")
                line = {"linestyle": dashes, "linewidth": 0.8, "color": looks[index].colour}
                axes.axhline(share * curve.large_rate(), label=label, **line)

        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(EngFormatter())
        yield Chart(axes, title, [curve.conclusion() for curve in family])


def scaling_family(run: Result) -> str:
    """What a run shares with the others of its scaling series."""
    per_rank, fraction = run.get("config.n_per_rank"), run.get("config.memory_fraction")
    if not per_rank and not fraction:
        return "Strong scaling: " + run.problem()
    share = f"{per_rank}^3 points" if per_rank else f"{fraction:.0%} of the memory"
    return f"Weak scaling: stencil {run.get('config.stencil')}, {share} a rank, {run.method()}"


def draw_scaling(axes: Any, index: int, name: str, by_ranks: Dict[int, Runs], look: Look) -> str:
    """Draws one series beside its ideal. Returns a remark on its efficiency."""
    counts = sorted(by_ranks)
    samples = [[run.throughput() for run in by_ranks[ranks]] for ranks in counts]
    rates = [statistics.median(of_count) for of_count in samples]
    ideal = [rates[0] * ranks / counts[0] for ranks in counts]

    colour = look.colour
    # Each series writes a line further down, so that near points do not overprint.
    below = {"xytext": (0, -12 * (index + 1)), "textcoords": "offset points", "ha": "center"}
    axes.loglog(counts, rates, label=plain(name), **look.line())
    for ranks, of_count, rate, best in zip(counts, samples, rates, ideal):
        axes.plot([ranks, ranks], [min(of_count), max(of_count)], "_-", color=colour, linewidth=1)
        axes.annotate(f"{rate / best:.0%}", (ranks, rate), color=colour, **below)
    axes.loglog(counts, ideal, ":", color=GREY, label=label_once(index, "ideal"))

    remark = f"{rates[-1] / ideal[-1]:.0%} efficient from {counts[0]} to {counts[-1]} ranks"
    return f"{name}: {remark}" if name else remark


def scaling_chart(
    title: str, unit: str, curves: Dict[str, Dict[int, Runs]], looks: List[Look]
) -> Chart:
    axes = new_axes("Ranks", unit)
    remarks = []
    for index, (name, by_ranks) in enumerate(curves.items()):
        remarks.append(draw_scaling(axes, index, name, by_ranks, looks[index]))
    remarks.append("Bars span the runs, and each point gives its efficiency.")

    ticks = sorted({ranks for by_ranks in curves.values() for ranks in by_ranks})
    axes.set_xticks(ticks)
    axes.set_xticklabels(map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    mark_logarithmic(axes.yaxis, EngFormatter())
    return Chart(axes, title, remarks)


def scaling(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """A chart for each problem, or size per rank, that ran at more than one rank count."""
    sized = [run for run in runs if run.get("fom.value") and run.get("config.ranks")]
    for title, family in grouped(sized, scaling_family).items():
        curves, owners = {}, []
        for name, series in by_setup(family, SIZE_OF_JOB).items():
            by_ranks = grouped(series, lambda run: int(run.get("config.ranks")))
            if len(by_ranks) > 1:
                curves[name] = by_ranks
                owners.append(series[0].system)

        if curves:
            yield scaling_chart(title, family[0].throughput_unit(), curves, palette.looks(owners))
