"""Plots of the FOM: by system, by job, by size and by rank count."""

import statistics
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence

from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from ..base.console import engineering
from ..decide.bids import Scores
from ..decide.sizes import SHARES, Curve
from ..decide.submission import Submission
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
from .fleets import usual_fom


class Bar(NamedTuple):
    name: str
    colour: str
    figure: float
    low: float
    high: float
    is_promised: bool = False
    unscaled: Optional[float] = None  # a promise's figure on the hardware that was measured


def bar_of(name: str, colour: str, foms: Sequence[float]) -> Bar:
    return Bar(name, colour, statistics.median(foms), min(foms), max(foms))


def side_by_side(title: str, label: str, bars: Sequence[Bar]) -> Chart:
    """Each bar has a whisker for its range, and its figure beside it. A promise is hatched."""
    axes = new_axes(label, "", height_for_bars(len(bars)))
    most = max(max(bar.high, bar.figure) for bar in bars)

    for row, bar in enumerate(bars):
        look = {"color": bar.colour}
        if bar.is_promised:
            look = {"facecolor": "white", "edgecolor": bar.colour, "hatch": "////"}
        axes.barh(row, bar.figure, height=0.65, **look)
        axes.plot([bar.low, bar.high], [row, row], "|-", color="black", linewidth=1)
        beside = max(bar.high, bar.figure) + 0.02 * most
        axes.text(beside, row, engineering(bar.figure), va="center")

    scaled = {row: bar.unscaled for row, bar in enumerate(bars) if bar.unscaled}
    if scaled:
        legend = "on the hardware as measured"
        axes.plot(list(scaled.values()), list(scaled), "D", color="black", label=legend)

    name_rows(axes, [bar.name for bar in bars])
    axes.set_xlim(0, 1.25 * most)  # with room for the figures
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(EngFormatter())
    return Chart(axes, title)


def system_bar(row: Submission, figure: float, is_ranked: bool, palette: Palette) -> Bar:
    """`figure` is the row's throughput, which places go by."""
    remarks = []
    if row.projection:
        remarks.append("projected")
    if not is_ranked:
        remarks.append("not ranked")
    name = f"{row.system} ({', '.join(remarks)})" if remarks else row.system
    colour = palette.colour_of(row.system)

    if not row.projection:
        return bar_of(name, colour, [fom * row.copies for fom in foms_of(row.jobs)])

    bar = Bar(name, colour, figure, figure, figure, is_promised=True)
    if row.basis:
        bar = bar._replace(low=row.basis.low * row.copies, high=row.basis.high * row.copies)
        if row.basis.scales:
            bar = bar._replace(unscaled=row.basis.unscaled_fom * row.copies)
    return bar


def systems(scores: Scores, palette: Palette) -> Iterator[Chart]:
    """A chart for each input and tier, with the systems in the order of the ranking."""
    places = {standing.system: standing.place for standing in scores.standings}
    rows = sorted(scores.submissions, key=lambda row: list(places).index(row.system))
    what = "The whole system's FOM" if scores.terms.offered_nodes else "Median FOM and range"

    for name, of_input in sorted(grouped(rows, Submission.row_name).items()):
        bars, unit = [], None
        for row in of_input:
            figure = row.throughput()
            if figure:
                bars.append(system_bar(row, figure, bool(places[row.system]), palette))
                unit = row.unit()
        if len(bars) > 1:
            yield side_by_side(", ".join(name), f"{what} ({unit})", bars)


def jobs(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """A chart for each problem that was run in more than one way."""
    timed = [run for run in runs if run.get("fom.value")]
    for problem, of_problem in grouped(timed, Result.problem).items():
        bars = [
            bar_of(name, palette.colour_of(job[0].system), [usual_fom(run) or 0 for run in job])
            for name, job in by_setup(of_problem).items()
        ]
        if len(bars) > 1:
            unit = of_problem[0].get("fom.unit")
            yield side_by_side(problem, f"Median FOM and range ({unit})", bars)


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
