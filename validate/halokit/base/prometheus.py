"""Gauges in Prometheus's text format, for node_exporter's textfile collector."""

from pathlib import Path
from typing import Dict, Iterable, List, NamedTuple, Tuple

from . import outputs
from .console import printable

Labels = Dict[str, str]


class Gauge(NamedTuple):
    name: str
    meaning: str
    samples: List[Tuple[Labels, float]]


def quoted(text: str) -> str:
    escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def write(path: Path, gauges: Iterable[Gauge], common: Labels) -> None:
    """Every sample also gets the `common` labels."""
    lines = []
    for gauge in gauges:
        if gauge.samples:
            lines += [f"# HELP {gauge.name} {gauge.meaning}", f"# TYPE {gauge.name} gauge"]

        for own, value in gauge.samples:
            labels = ",".join(f"{key}={quoted(text)}" for key, text in {**common, **own}.items())
            lines.append(f"{gauge.name}{{{labels}}} {value!r}")
    outputs.write_whole(path, "".join(line + "\n" for line in lines))
