"""The plot of one job's FOM over time, with what the search for changes found in it."""

import bisect
import math
from typing import Any, List, Tuple

from matplotlib.ticker import EngFormatter

from ..decide.nights import Nights, day_of
from ..decide.trends import Trend
from ..stats.changepoints import LONE, Fit
from .chart import COLOURS, GREY, RED, Chart, label_once, new_axes, plain

# The circumstances whose changes are marked, and how many of the latest marks stay legible.
MARKED = (
    "version", "commit", "compiler", "flags", "mpi", "kernel", "processor", "device", "-format",
)  # fmt: skip
MOST_MARKS = 6
DATES = 3  # labels on the axis: as many as fit a phone's screen
MARGIN = 0.04  # of the scale, beyond the usual runs
TIME_OF_DAY = slice(len("YYYY-MM-DDT"), len("YYYY-MM-DDTHH:MM:SS"))


def changes_of_circumstance(runs: Nights) -> List[Tuple[int, str]]:
    """The runs before which the build or the machine changed, and what did."""
    facts = [run.facts for run in runs]
    changes = []
    for at in range(1, len(runs)):
        keys = [key for key in MARKED if facts[at - 1].get(key) != facts[at].get(key)]
        if keys:
            changes.append((at, "new " + ", ".join(keys).replace("-", "")))
    return changes


def just_before(place: int) -> float:
    """Runs are drawn at 0, 1, 2 and so on. This is half way back to the previous run."""
    return place - 0.5


def draw_runs(axes: Any, foms: List[float], low: float, high: float) -> None:
    """A run beyond the scale is an arrowhead at its edge."""
    inside = [fom if low <= fom <= high else math.nan for fom in foms]
    axes.plot(inside, "o", color=COLOURS[0], markersize=4)

    for at, fom in enumerate(foms):
        if fom < low:
            axes.plot(at, low, "v", color=COLOURS[0], clip_on=False)
        elif fom > high:
            axes.plot(at, high, "^", color=COLOURS[0], clip_on=False)


def draw_fit(axes: Any, fit: Fit, first_fom: float) -> None:
    for index, stretch in enumerate(fit.stretches):
        ends = stretch.first, stretch.last
        levels = [first_fom * math.exp(stretch.at(end)) for end in ends]
        label = label_once(index, "fitted speed")
        axes.plot(ends, levels, color="black", linewidth=1.2, label=label)


def mark_changes(axes: Any, trend: Trend, heights: List[float]) -> None:
    """Shades a standing loss, rings each lone run, and rules a line before each step or drift."""
    if trend.loss:
        start, end = just_before(trend.loss.since), just_before(len(heights))
        axes.axvspan(start, end, color=RED, alpha=0.12, linewidth=0, label="standing loss")

    for change in trend.changes:
        if change.kind == LONE:
            ring = {"facecolors": "none", "edgecolors": RED if change.size.centre < 0 else GREY}
            axes.scatter(change.first, heights[change.first], s=130, clip_on=False, **ring)
        else:
            axes.axvline(just_before(change.first), color=GREY, linewidth=0.8, linestyle="--")


def mark_circumstances(axes: Any, runs: Nights, top: float) -> None:
    for at, what in changes_of_circumstance(runs)[-MOST_MARKS:]:
        place = just_before(at)
        axes.annotate(plain(what), (place, top), rotation=90, va="top", ha="right", color=GREY)
        axes.axvline(place, color=GREY, linewidth=0.5)


def mark_bad_runs(axes: Any, trend: Trend, heights: List[float], bottom: float) -> None:
    """A failed run has no FOM, so it sits at the bottom, between its neighbours in time."""
    look = {"color": RED, "clip_on": False}
    if trend.failed:
        dates = [run.get("date") for run in trend.runs]
        places = [just_before(bisect.bisect(dates, run.get("date"))) for run in trend.failed]
        axes.plot(places, [bottom] * len(places), "x", label="failed run", **look)

    if trend.recurring:
        slow = [at for at, run in enumerate(trend.runs) if run in trend.recurring]
        axes.plot(slow, [heights[at] for at in slow], "o", label="recurring slow run", **look)


def label_dates(axes: Any, runs: Nights) -> None:
    """With days, or with times if all the runs are of one day."""
    # A tick in the middle of each of DATES equal parts of the axis.
    ticks = sorted({int(len(runs) * (tick + 0.5) / DATES) for tick in range(DATES)})
    if day_of(runs[0]) == day_of(runs[-1]):
        labels = [runs[tick].get("date")[TIME_OF_DAY] for tick in ticks]
    else:
        labels = [day_of(runs[tick]) for tick in ticks]

    axes.set_xticks(ticks)
    axes.set_xticklabels([plain(label) for label in labels])


def history(trend: Trend) -> Chart:
    """The scale fits the usual runs, so that a small step shows. The others sit at its edge."""
    foms = trend.values
    lone = trend.fit.lone if trend.fit else []
    usual = [fom for at, fom in enumerate(foms) if at not in lone]
    low, high = (1 - MARGIN) * min(usual), (1 + MARGIN) * max(usual)
    heights = [min(max(fom, low), high) for fom in foms]

    unit = trend.runs[0].get("fom.unit")
    axes = new_axes("Runs in order of date (UTC)", f"FOM ({unit})", height=3)
    draw_runs(axes, foms, low, high)
    if trend.fit:
        draw_fit(axes, trend.fit, trend.fit.first_speed)
    mark_changes(axes, trend, heights)
    mark_circumstances(axes, trend.runs, high)
    mark_bad_runs(axes, trend, heights, low)

    label_dates(axes, trend.runs)
    axes.set(xlim=(just_before(0), just_before(len(foms))), ylim=(low, high))
    axes.yaxis.set_major_formatter(EngFormatter())
    return Chart(axes, trend.title, [trend.verdict().capitalize(), *trend.account])
