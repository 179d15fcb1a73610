"""The heat map of a -per_node run: the speed of each copy against time."""

import itertools
import math
import statistics
from typing import Any, Dict, Iterable, Iterator, List

from ..results.grouping import grouped
from ..results.result import Result, Runs
from .chart import Chart, new_axes, plain
from .fleets import hardware_of

# A map must fit a screen however many nodes there are. So only the worst copies get a row each,
# and the others are pooled.
COLUMNS = 64
NAMED_ROWS = 12
POOLED_ROWS = 16
MOST_MAPS = 6
DARKEST = 0.6  # of the usual FOM
# Where no copy ever falls below this share of the usual FOM, a map would be blank.
NOTABLE = 0.85


def span_of(copy: Dict[str, Any]) -> float:
    """For how many seconds a copy was sampled."""
    timeline = copy.get("timeline", {})
    return float(timeline.get("window_seconds", 0) * len(timeline.get("fom", [])))


def row_of(copy: Dict[str, Any], seconds: float, usual: float) -> List[float]:
    """Its FOM over the usual one, at the middle of each column; NaN where it has none."""
    foms = copy.get("timeline", {}).get("fom", [])
    span = span_of(copy)

    row = []
    for column in range(COLUMNS):
        time = (column + 0.5) * seconds / COLUMNS
        fom = foms[int(time / span * len(foms))] if time < span else None
        row.append(math.nan if fom is None else fom / usual)
    return row


def worst(values: Iterable[float]) -> float:
    return min((value for value in values if not math.isnan(value)), default=math.nan)


def pools_of(indices: List[int]) -> List[List[int]]:
    """Cuts them into even shares, one for each pooled row."""
    bounds = [len(indices) * row // POOLED_ROWS for row in range(POOLED_ROWS + 1)]
    return [indices[first:end] for first, end in zip(bounds, bounds[1:])]


def draw_map(cells: List[List[float]], names: List[str], seconds: float) -> Any:
    axes = new_axes("Seconds of sampling", "", height=1.4 + 0.19 * len(cells))
    axes.set_facecolor("#bbbbbb")

    scale = {"vmin": DARKEST, "vmax": 1, "cmap": "OrRd_r", "interpolation": "none"}
    image = axes.imshow(cells, aspect="auto", extent=(0, seconds, len(cells) - 0.5, -0.5), **scale)
    axes.figure.colorbar(image, ax=axes, label="Of the median FOM", extend="min", pad=0.02)

    axes.set_yticks(range(len(names)))
    axes.set_yticklabels(map(plain, names))
    axes.grid(False)
    return axes


def usual_foms(run: Result) -> Dict[str, float]:
    """The median copy's, for each kind of hardware."""
    like = grouped(run.copies(), hardware_of)
    return {name: statistics.median_high([copy["fom"] for copy in like[name]]) for name in like}


def shows_something(run: Result) -> bool:
    if not any(map(span_of, run.copies())):
        return False
    if run.get("suspects") or run.failure():
        return True

    usual = usual_foms(run)
    for copy in run.copies():
        foms = copy.get("timeline", {}).get("fom", [])
        if any(fom is not None and fom < NOTABLE * usual[hardware_of(copy)] for fom in foms):
            return True
    return False


def heat_map(run: Result) -> Chart:
    """The worst copies get a row each. The others share rows, which show their slowest."""
    copies = run.get("per_node.copies")
    seconds = max(map(span_of, copies))
    usual = usual_foms(run)
    rows = [row_of(copy, seconds, usual.get(hardware_of(copy), math.nan)) for copy in copies]

    # Suspects come first, and then the others by their slowest moment.
    suspects = {suspect.get("rank") for suspect in run.get("suspects", [])}
    named = sorted(
        range(len(copies)),
        key=lambda index: (copies[index].get("first_rank") not in suspects, worst(rows[index])),
    )
    pools = []
    if len(copies) > NAMED_ROWS + POOLED_ROWS:
        pools = pools_of(sorted(named[NAMED_ROWS:]))
        named = named[:NAMED_ROWS]

    cells, names = [], []
    for index in named:
        cells.append(rows[index])
        names.append(f"{copies[index].get('host')}, rank {copies[index].get('first_rank')}")
    for pool in pools:
        pooled_rows = [rows[index] for index in pool]
        cells.append([worst(column) for column in zip(*pooled_rows)])
        names.append(f"{len(pool)} from {copies[pool[0]].get('host')}")

    key = []
    if any(math.isnan(cell) for row in cells for cell in row):
        key.append("Grey is after a copy's end.")
    if pools:
        key.append("A shared row shows its slowest copy.")
    return Chart(draw_map(cells, names, seconds), f"Copies over time: {run.path}", key)


def heat_maps(runs: Runs) -> Iterator[Chart]:
    """Of the latest runs, those with suspects first. Failed runs have most to show."""
    latest_first = sorted(reversed(runs), key=lambda run: not run.get("suspects"))
    return map(heat_map, itertools.islice(filter(shows_something, latest_first), MOST_MAPS))
