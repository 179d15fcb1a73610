"""Plots that explain a FOM: time by event, the roofline, and convergence."""

import math
import statistics
from typing import Any, Dict, Iterator, List, Sequence, Tuple

from matplotlib.ticker import MaxNLocator

from ..decide.comparison import common_keys, event_tables, within_product
from ..results.grouping import by_setup, grouped
from ..results.option_table import SOLVE_STANDARD
from ..results.result import Result, Runs
from .chart import USUAL_HEIGHT, Chart, Palette, mark_logarithmic, name_rows, new_axes, plain

# As many as stay legible in one chart.
MOST_EVENTS = 10
MOST_LABELS = 14
LEAST_SHARE = 0.01  # of the longest event; a shorter bar could not be seen
BARS_HEIGHT = 0.8  # the share of an event's row that its bars fill
INTENSITIES = (0.04, 0.6)  # flops per byte, a range that holds every kernel of CG

# An event's bar is thick enough to see, unless the chart would then be taller than a page.
INCHES_A_BAR = 0.14
MOST_INCHES = 10
# A kernel's dot is always visible, and grows with its share of the time. In square points.
LEAST_DOT_AREA = 12
DOT_AREA_OF_ALL_TIME = 120
MARKERS_A_CURVE = 10  # enough to tell curves apart without colour

LabelledPoint = Tuple[float, float, str, str]  # x, y, text and colour


def event_parts(runs: Runs) -> Dict[str, float]:
    """Median times of the events that hold no other, so that they add up."""
    tables = event_tables([run for run in runs if run.event_seconds()])
    names = common_keys(tables)

    outer = ["KSPSolve", "PCSetUp"]
    if any(within_product(name) for name in names):
        outer.append("MatMult")

    inner = [name for name in names if name not in outer]
    return {name: statistics.median(table[name] for table in tables) for name in inner}


def longest_events(setups: Dict[str, Dict[str, float]]) -> List[str]:
    """Those that take the largest share of any setup's time."""
    shares = []
    for parts in setups.values():
        for name, seconds in parts.items():
            if seconds >= LEAST_SHARE * max(parts.values()):
                shares.append((seconds / sum(parts.values()), name))

    shares.sort(key=lambda share: (-share[0], share[1]))
    return list(dict.fromkeys(name for _, name in shares))[:MOST_EVENTS]


def events_chart(title: str, runs: Runs, palette: Palette) -> Chart:
    """A row for each event, with a bar for each setup."""
    jobs = dict(sorted(by_setup(runs).items()))
    looks = palette.looks([job[0].system for job in jobs.values()])
    setups = {name: event_parts(job) for name, job in jobs.items()}
    names = longest_events(setups)
    inches = INCHES_A_BAR * len(names) * len(setups)
    height = min(max(USUAL_HEIGHT, inches), MOST_INCHES)
    axes = new_axes("Seconds on the slowest rank", "", height)

    for index, (setup, parts) in enumerate(setups.items()):
        offset = BARS_HEIGHT * (index + 0.5) / len(setups)
        places = [row - BARS_HEIGHT / 2 + offset for row in range(len(names))]
        seconds = [parts.get(name, 0) for name in names]
        look = looks[index].bar()
        axes.barh(places, seconds, BARS_HEIGHT / len(setups), label=plain(setup), **look)

    name_rows(axes, names)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return Chart(axes, title)


def events(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """The tiers have few events in common, so systems are compared within each."""
    by_tier = len({run.system for run in runs}) > 1

    def title_of(run: Result) -> str:
        return f"{run.problem()}; {run.get('config.tier')}" if by_tier else run.problem()

    logged = [run for run in runs if run.event_seconds()]
    for title, of_title in grouped(logged, title_of).items():
        chart = events_chart(title, of_title, palette)
        if len(chart.axes.patches) > 1:  # a lone bar compares nothing
            yield chart


def label_beside(axes: Any, points: Sequence[LabelledPoint]) -> None:
    """Stacks the points' labels to the right of the axes, where none can collide."""
    low, high = map(math.log, axes.get_ylim())
    gap = 1 / max(MOST_LABELS, len(points))  # like the heights, a share of the axes

    floor = gap / 2
    for index, (x, y, text, colour) in enumerate(sorted(points, key=lambda point: point[1])):
        # Level with its point, if that clears the label below and leaves room for those above.
        level = (math.log(y) - low) / (high - low)
        ceiling = 1 - gap * (len(points) - index - 0.5)
        height = min(max(level, floor), ceiling)
        floor = height + gap

        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "relpos": (0, 0.5)}
        place = {"xytext": (1.02, height), "textcoords": "axes fraction", "va": "center"}
        axes.annotate(plain(text), (x, y), color=colour, arrowprops=line, gid="outside", **place)


def kernel_points(run: Result, colour: str) -> List[Tuple[float, LabelledPoint]]:
    """Each kernel's share of the time, and its place under the roof."""
    kernels = {
        name: kernel
        for name, kernel in run.get("roofline.kernels", {}).items()
        if kernel.get("flops") and kernel.get("bytes") and kernel.get("seconds")
    }
    total = sum(kernel["seconds"] for kernel in kernels.values())

    points = []
    for name, kernel in kernels.items():
        intensity = kernel["flops"] / kernel["bytes"]
        gflop_per_s = 1e-9 * kernel["flops"] / kernel["seconds"]
        points.append((kernel["seconds"] / total, (intensity, gflop_per_s, name, colour)))
    return points


def roofline_chart(title: str, runs: Runs, palette: Palette) -> Chart:
    """The latest run of each setup. Nothing here comes near the roof of arithmetic."""
    axes = new_axes("Flops a byte", "GFLOP/s")
    remarks, points = [], []
    jobs = by_setup(runs)
    looks = palette.looks([job[0].system for job in jobs.values()])
    for (name, job), look in zip(jobs.items(), looks):
        latest = job[-1]
        ceiling = latest.get("roofline.ceiling_gb_per_s")
        roof = [ceiling * intensity for intensity in INTENSITIES]
        axes.loglog(INTENSITIES, roof, label=plain(name), **{**look.line(), "marker": ""})
        points += kernel_points(latest, look.colour)

        share = latest.get("roofline.share", 0)
        remark = f"{share:.0%} of the measured ceiling of {ceiling:.0f} GB/s"
        remarks.append(f"{name}: {remark}" if name else remark)

    longest = sorted(points)[-MOST_LABELS:]
    for time_share, (x, y, _, colour) in longest:
        axes.scatter(x, y, s=LEAST_DOT_AREA + DOT_AREA_OF_ALL_TIME * time_share, color=colour)

    mark_logarithmic(axes.xaxis)
    mark_logarithmic(axes.yaxis)
    label_beside(axes, [point for _, point in longest])
    return Chart(axes, title, remarks)


def roofline(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """A chart for each system and problem."""
    roofed = [run for run in runs if run.get("roofline.ceiling_gb_per_s")]
    for names, measured in grouped(roofed, lambda run: (run.system, run.problem())).items():
        yield roofline_chart("; ".join(filter(None, names)), measured, palette)


def convergence_label(run: Result) -> str:
    """The matrix, and those settings of the solver that are not the standard's."""
    words = [run.system, run.matrix()]
    for name in ("ksp_type", "pc_type", "ksp_norm_type"):
        value = run.get("config." + name, "")
        if value != SOLVE_STANDARD.get(name):
            words.append(value)
    return ", ".join(filter(None, words))


def has_first_residual(run: Result) -> bool:
    norms = run.get("solve.residual_history")
    return bool(norms and norms[0])


def convergence(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """The longest run of each matrix and variant of CG. A stencil's curve alone tells nothing."""
    solved = [run for run in runs if has_first_residual(run)]
    solvers = grouped(solved, convergence_label)
    if len(solvers) < 2 and not any(run.matrix_file() for run in solved):
        return

    axes = new_axes("Iteration", "Residual norm over the first")
    looks = palette.looks([series[0].system for series in solvers.values()])
    for (label, series), look in zip(solvers.items(), looks):
        norms = max((run.get("solve.residual_history") for run in series), key=len)
        shares = [norm / norms[0] for norm in norms]
        relative = [math.nan if share == 0 else share for share in shares]  # zero has no logarithm
        stride = max(1, len(norms) // MARKERS_A_CURVE)
        axes.semilogy(relative, label=plain(label), markevery=stride, **look.line())

    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    yield Chart(axes, "Residual norms")
