"""The plot of a job's FOM or a probe's figure over time, with the changes that history found."""

import bisect
import math
from typing import Any, List

from matplotlib.ticker import EngFormatter

from ..decide.nights import MICROSECONDS, Nights
from ..decide.steps import Step
from ..decide.trends import Trend
from ..stats.changepoints import LONE, Change
from .chart import GREY, RED, Chart, Palette, label_once, new_axes, plain

MOST_LABELS = 6  # of the latest steps; more would not stay legible
DATES = 3  # labels on the axis: as many as fit a phone's screen
MARGIN = 0.04  # of the scale, beyond the usual runs
CROWD = 100  # runs, from which on the dots are small
MOST_VECTOR_DOTS = 400  # more are drawn as a bitmap, so that the page does not grow with the years


def just_before(place: int) -> float:
    """Runs are drawn at 0, 1, 2 and so on. This is half way back to the previous run."""
    return place - 0.5


def place_of(date: str, runs: Nights) -> float:
    """Between the runs before and after that time."""
    return just_before(bisect.bisect([run.date for run in runs], date))


def draw_runs(axes: Any, values: List[float], low: float, high: float, colour: str) -> None:
    """A run beyond the scale is an arrowhead at its edge."""
    inside = [value if low <= value <= high else math.nan for value in values]
    size = 4 if len(values) < CROWD else 2
    axes.plot(inside, "o", color=colour, markersize=size, rasterized=len(values) > MOST_VECTOR_DOTS)

    for at, value in enumerate(values):
        if value < low:
            axes.plot(at, low, "v", color=colour, clip_on=False)
        elif value > high:
            axes.plot(at, high, "^", color=colour, clip_on=False)


def draw_fit(axes: Any, trend: Trend) -> None:
    for index, stretch in enumerate(trend.fit.stretches if trend.fit else []):
        ends = stretch.first, stretch.last
        levels = [trend.fitted(end) for end in ends]
        axes.plot(ends, levels, color="black", linewidth=1.2, label=label_once(index, "fitted"))


def label_of(step: Step) -> str:
    """Its change of speed, and the first thing that changed with it."""
    size = f"{step.ratio - 1:+.0%}"
    return f"{size}, {step.changed[0].partition(':')[0]}" if step.changed else size


def label_step(axes: Any, trend: Trend, change: Change, step: Step) -> None:
    """Just before the step, at the edge that the runs before it leave free."""
    goes_up = trend.converted(step.ratio) > 1
    edge, height = ("top", 1) if goes_up else ("bottom", 0)
    axes.annotate(
        plain(label_of(step)),
        (just_before(change.first), height),
        xycoords=("data", "axes fraction"),
        xytext=(-2, -2 if goes_up else 2),
        textcoords="offset points",
        rotation=90,
        ha="right",
        va=edge,
        bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0},
    )


def mark_changes(axes: Any, trend: Trend, heights: List[float]) -> None:
    """Shades a standing loss, rings each lone run, and rules a line before each step or drift."""
    if trend.loss:
        start, end = just_before(trend.loss.since), just_before(len(heights))
        axes.axvspan(start, end, color=RED, alpha=0.12, linewidth=0, label="standing loss")

    lasting = []
    for change, step in zip(trend.changes, trend.steps):
        if change.kind == LONE:
            ring = {"facecolors": "none", "edgecolors": RED if step.ratio < 1 else GREY}
            axes.scatter(change.first, heights[change.first], s=130, clip_on=False, **ring)
        else:
            axes.axvline(just_before(change.first), color=GREY, linewidth=0.8, linestyle="--")
            lasting.append((change, step))

    for change, step in lasting[-MOST_LABELS:]:
        label_step(axes, trend, change, step)


def mark_bad_runs(axes: Any, trend: Trend, heights: List[float], bottom: float) -> None:
    """A failed run has no FOM, so it sits at the bottom, between its neighbours in time."""
    look = {"color": RED, "clip_on": False}
    if trend.failed:
        places = [place_of(run.date, trend.runs) for run in trend.failed]
        axes.plot(places, [bottom] * len(places), "x", label="failed run", **look)

    slow = [at for at, run in enumerate(trend.runs) if run in trend.recurring]
    if slow:
        axes.plot(slow, [heights[at] for at in slow], "o", label="recurring slow run", **look)


def mark_acceptances(axes: Any, trend: Trend, top: float) -> None:
    places = [place_of(note.through, trend.runs) for note in trend.notes]
    if places:
        look = {"color": "black", "markersize": 9, "clip_on": False}
        axes.plot(places, [top] * len(places), "*", label="loss accepted", **look)


def label_dates(axes: Any, runs: Nights) -> None:
    """With days, or with times if all the runs are of one day."""
    # A tick in the middle of each of DATES equal parts of the axis.
    ticks = sorted({int(len(runs) * (tick + 0.5) / DATES) for tick in range(DATES)})
    form = "%H:%M:%S" if runs[0].day == runs[-1].day else "%Y-%m-%d"

    axes.set_xticks(ticks)
    axes.set_xticklabels([runs[tick].when.strftime(form) for tick in ticks])


def history(trend: Trend, palette: Palette) -> Chart:
    """The scale fits the usual runs and the latest, so that a small step shows."""
    values = trend.values
    lone = trend.fit.lone if trend.fit else []
    usual = [value for at, value in enumerate(values) if at not in lone] + values[-1:]
    low, high = (1 - MARGIN) * min(usual), (1 + MARGIN) * max(usual)
    heights = [min(max(value, low), high) for value in values]

    label = "Microseconds (less is better)" if trend.unit == MICROSECONDS else trend.unit
    axes = new_axes("Runs in order of date (UTC)", label, height=2.6)
    draw_runs(axes, values, low, high, palette.colour_of(trend.runs[0].system))
    draw_fit(axes, trend)
    mark_changes(axes, trend, heights)
    mark_bad_runs(axes, trend, heights, low)
    mark_acceptances(axes, trend, high)

    label_dates(axes, trend.runs)
    axes.set(xlim=(just_before(0), just_before(len(values))), ylim=(low, high))
    axes.yaxis.set_major_formatter(EngFormatter() if low > 1 else "{x:g}")
    return Chart(axes, f"{trend.name}: {trend.verdict()}", [trend.title])
