"""Plots of the probes: bandwidth where a probe gives one, or else time, against message size."""

import statistics
from typing import Any, Dict, Iterator, List

from ..results.grouping import by_setup
from ..results.result import Runs
from .chart import (
    COLOURS,
    Chart,
    height_for_bars,
    mark_logarithmic,
    name_rows,
    new_axes,
    plain,
    style,
)

MOST_SIZES_AS_BARS = 2  # so few make no curve

Samples = Dict[int, List[Dict[str, Any]]]  # a probe's row from each run, by message size
Lines = Dict[str, Dict[int, float]]  # a figure for each message size, by label


def in_binary_units(size: float) -> str:
    for prefix, unit in (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10)):
        if size >= unit:
            return f"{size / unit:g} {prefix}"
    return f"{size:g}"


def as_bars(lines: Lines, unit: str) -> Any:
    bars = {}
    for label, line in lines.items():
        for size, figure in line.items():
            bars[f"{label}, {size} B"] = figure

    axes = new_axes(unit, "", height_for_bars(len(bars)))
    axes.barh(range(len(bars)), list(bars.values()), height=0.6, color=COLOURS[0])
    name_rows(axes, list(bars))
    return axes


def as_curves(lines: Lines, unit: str) -> Any:
    axes = new_axes("Message size (bytes)", unit)
    for index, (label, line) in enumerate(lines.items()):
        sizes = sorted(size for size in line if size and line[size])  # zero has no logarithm
        axes.loglog(sizes, [line[size] for size in sizes], label=plain(label), **style(index))

    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda size, _: in_binary_units(size))
    mark_logarithmic(axes.yaxis)
    return axes


def samples_by_chart(runs: Runs) -> Dict[str, Dict[str, Samples]]:
    """The probes' rows, by the title of their chart and the label of their line."""
    charts: Dict[str, Dict[str, Samples]] = {}
    for setup, series in by_setup(runs).items():
        curves = [named for run in series for named in run.curves().items()]
        for name, curve in curves:
            probe, _, variant = name.partition(" ")
            has_rate = any(row.get("mb_per_s") for row in curve.values())
            figure = "bandwidth" if has_rate and "latency" not in name else "time"

            lines = charts.setdefault(f"{probe}: {figure}", {})
            label = f"{setup} {variant}".strip()
            for size, row in curve.items():
                lines.setdefault(label, {}).setdefault(size, []).append(row)
    return charts


def medians_of(samples: Samples, key: str) -> Dict[int, float]:
    return {size: statistics.median(row.get(key, 0) for row in samples[size]) for size in samples}


def probes(runs: Runs) -> Iterator[Chart]:
    """A chart for each probe, with the medians over the runs of each setup."""
    charts = samples_by_chart([run for run in runs if run.mode == "probe"])
    for title, by_label in charts.items():
        key, unit = "microseconds", "Microseconds"
        if title.endswith("bandwidth"):
            key, unit = "mb_per_s", "MB/s"

        lines = {label: medians_of(samples, key) for label, samples in by_label.items()}
        if all(len(line) <= MOST_SIZES_AS_BARS for line in lines.values()):
            yield Chart(as_bars(lines, unit), title)
        else:
            yield Chart(as_curves(lines, unit), title)
