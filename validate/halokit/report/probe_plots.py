"""Plots of the probes: bandwidth where a probe gives one, or else time, against message size."""

import statistics
from typing import Any, Dict, Iterator, List, NamedTuple

from ..results.grouping import by_setup
from ..results.result import Runs
from .chart import (
    Chart,
    Look,
    Palette,
    height_for_bars,
    mark_logarithmic,
    name_rows,
    new_axes,
    plain,
)

MOST_SIZES_AS_BARS = 2  # so few make no curve

Samples = Dict[int, List[Dict[str, Any]]]  # a probe's row from each run, by message size
Lines = Dict[str, Dict[int, float]]  # a figure for each message size, by label


class Series(NamedTuple):
    system: str
    samples: Samples


def in_binary_units(size: float) -> str:
    for prefix, unit in (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10)):
        if size >= unit:
            return f"{size / unit:g} {prefix}"
    return f"{size:g}"


def as_bars(lines: Lines, unit: str, looks: List[Look]) -> Any:
    bars, colours = {}, []
    for (label, line), look in zip(lines.items(), looks):
        for size, figure in line.items():
            bars[f"{label}, {size} B".lstrip(", ")] = figure
            colours.append(look.colour)

    axes = new_axes(unit, "", height_for_bars(len(bars)))
    axes.barh(range(len(bars)), list(bars.values()), height=0.6, color=colours)
    name_rows(axes, list(bars))
    return axes


def as_curves(lines: Lines, unit: str, looks: List[Look]) -> Any:
    axes = new_axes("Message size (bytes)", unit)
    for (label, line), look in zip(lines.items(), looks):
        sizes = sorted(size for size in line if size and line[size])  # zero has no logarithm
        axes.loglog(sizes, [line[size] for size in sizes], label=plain(label), **look.line())

    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda size, _: in_binary_units(size))
    mark_logarithmic(axes.yaxis)
    return axes


def samples_by_chart(runs: Runs) -> Dict[str, Dict[str, Series]]:
    """The probes' rows, by the title of their chart and the label of their line."""
    charts: Dict[str, Dict[str, Series]] = {}
    for setup, series in by_setup(runs).items():
        curves = [named for run in series for named in run.curves().items()]
        for name, curve in curves:
            probe, _, variant = name.partition(" ")
            has_rate = any(row.get("mb_per_s") for row in curve.values())
            figure = "bandwidth" if has_rate and "latency" not in name else "time"

            lines = charts.setdefault(f"{probe}: {figure}", {})
            label = f"{setup} {variant}".strip()
            samples = lines.setdefault(label, Series(series[0].system, {})).samples
            for size, row in curve.items():
                samples.setdefault(size, []).append(row)
    return charts


def medians_of(samples: Samples, key: str) -> Dict[int, float]:
    return {size: statistics.median(row.get(key, 0) for row in samples[size]) for size in samples}


def probes(runs: Runs, palette: Palette) -> Iterator[Chart]:
    """A chart for each probe, with the medians over the runs of each setup."""
    charts = samples_by_chart([run for run in runs if run.mode == "probe"])
    for title, by_label in charts.items():
        key, unit = "microseconds", "Microseconds"
        if title.endswith("bandwidth"):
            key, unit = "mb_per_s", "MB/s"

        lines = {label: medians_of(series.samples, key) for label, series in by_label.items()}
        looks = palette.looks([series.system for series in by_label.values()])
        if all(len(line) <= MOST_SIZES_AS_BARS for line in lines.values()):
            yield Chart(as_bars(lines, unit, looks), title)
        else:
            yield Chart(as_curves(lines, unit, looks), title)
