"""The distribution of a fleet's FOMs."""

from typing import Any, Iterator, Optional, Sequence

from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from .chart import RED, Chart, Palette, name_rows, new_axes
from .fleets import Fleet

MOST_NAMED_ROWS = 24  # a larger fleet gets a histogram
MOST_CHARTS = 6
BINS = 60
# The axis covers at least this share of the median on either side, or noise would look like spread.
LEAST_REACH = 0.05
MARGIN = 0.01  # of the median; keeps the slowest and the fastest off the edges
# Counts are on a logarithmic axis, where one copy shows beside thousands. It starts below 1.
LEAST_COUNT = 0.6


def draw_rows(fleet: Fleet, label: str, colour: str) -> Any:
    """A dot for each copy, slowest first."""
    members = fleet.members
    axes = new_axes(label, "", height=1.1 + 0.24 * len(members))
    for named, look in ((False, {"color": colour}), (True, {"color": RED, "marker": "X"})):
        rows = [row for row, member in enumerate(members) if member.named == named]
        if rows:
            foms = [members[row].fom for row in rows]
            axes.scatter(foms, rows, s=50, zorder=3, label="named" if named else "", **look)

    if len({member.host for member in members}) == len(members):
        name_rows(axes, [member.host for member in members])
    else:
        name_rows(axes, [f"{member.host}, rank {member.copy}" for member in members])
    axes.grid(True, axis="y")
    return axes


def draw_histogram(fleet: Fleet, label: str, colour: str, edges: Sequence[float]) -> Any:
    """The named copies are drawn over the others, from the same base."""
    axes = new_axes(label, "Copies", height=2.8)
    axes.hist(fleet.foms(), edges, histtype="stepfilled", color=colour, log=True)

    named = [member.fom for member in fleet.members if member.named]
    if named:
        axes.hist(named, edges, histtype="stepfilled", color=RED, log=True, label="named")

    axes.set_ylim(bottom=LEAST_COUNT)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    return axes


def distribution(fleet: Fleet, promised: Optional[float], palette: Palette) -> Chart:
    median = fleet.median()
    shown = [*fleet.foms(), (1 - LEAST_REACH) * median, (1 + LEAST_REACH) * median]
    if promised is not None:
        shown.append(promised)
    low, high = min(shown) - MARGIN * median, max(shown) + MARGIN * median

    label = f"FOM ({fleet.unit()})"
    colour = palette.colour_of(fleet.members[0].run.system)
    if len(fleet.members) <= MOST_NAMED_ROWS:
        axes = draw_rows(fleet, label, colour)
    else:
        edges = [low + (high - low) * edge / BINS for edge in range(BINS + 1)]
        axes = draw_histogram(fleet, label, colour, edges)

    axes.axvline(median, color="black", linewidth=1, label="median")
    if promised is not None:
        axes.axvline(promised, color="black", linewidth=1, linestyle="--", label="promised")

    axes.set_xlim(low, high)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(EngFormatter())
    title = f"The FOMs of {len(fleet.members):,} copies"
    return Chart(axes, f"{title}: {fleet.name}" if fleet.name else title)


def distributions(
    fleets: Sequence[Fleet], promised: Optional[float], palette: Palette
) -> Iterator[Chart]:
    """A lone copy has none."""
    for fleet in fleets[:MOST_CHARTS]:
        if len(fleet.members) > 1:
            yield distribution(fleet, promised, palette)
