"""What the report's plots have in common: their look, and how they become SVG."""

import collections
import io
import textwrap
import warnings
from typing import Any, Dict, Iterable, List, NamedTuple, Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from ..base.console import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers. Their red marks trouble.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#555555"]
# For a tender of more systems, from Paul Tol's muted scheme.
COLOURS += ["#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499"]
RED = "#d55e00"
GREY = "#888888"
NOT_RANKED = "#b8b8b8"
MARKERS = "os^Dv"
DASHES = ("-", "--", "-.", ":")
# In characters. Longer labels would leave a phone no room for the plot.
LONGEST_LABEL = 44
ROW_NAME_WIDTH = 18

# Inches, at which text has about one size on a phone, on half a page and on a whole one.
NARROW = 4.0
HALF = 6.2
WHOLE = 12.6
USUAL_HEIGHT = 3.4
BITMAP_DPI = 150  # of the parts that are not drawn as vectors
# The axes' edges, as shares of the figure's height.
BOTTOM = 0.15
TOP = 0.95
# A logarithmic axis spans at least this factor, or noise would look like a trend.
LEAST_LOGARITHMIC_SPAN = 4
# Beyond this factor, it has room to mark only the powers of ten.
CROWDED_LOGARITHMIC_SPAN = 1000

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "halocg", "font.size": 9})
warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text


def place_legend(axes: Any, inches: float) -> None:
    """Under the axes, in as many columns as fit."""
    _, labels = axes.get_legend_handles_labels()
    if not labels:
        return

    characters_per_inch = 12
    characters_per_column = 8 + max(map(len, labels))  # with the sample of its line
    columns = max(1, int(characters_per_inch * inches) // characters_per_column)

    inches_below = 0.55  # clear of the axis's numbers and label
    below = inches_below / axes.figure.get_figheight() / (TOP - BOTTOM)
    axes.legend(loc="upper left", bbox_to_anchor=(0, -below), ncol=columns, frameon=False)


def leave_room_for_labels(axes: Any, inches: float) -> None:
    """Narrows the axes by the text at their sides, so that the whole keeps its width."""
    on_left = [label.get_text() for label in axes.get_yticklabels()]
    on_right = [text.get_text() for text in axes.texts if text.get_gid() == "outside"]

    # A margin, and the width of a character for each one.
    left_inches = 0.45 + 0.07 * max(map(len, on_left))
    right_inches = 0.1 + 0.075 * max(map(len, on_right), default=0)
    axes.figure.subplots_adjust(
        left=min(left_inches / inches, 0.5),
        right=1 - min(right_inches / inches, 0.4),
        bottom=BOTTOM,
        top=TOP,
    )


class Chart(NamedTuple):
    """A plot, with the words that the page puts above and below it."""

    axes: Any
    title: str
    remarks: Sequence[str] = ()

    def svg(self, inches: float) -> bytes:
        """The plot, drawn at this width."""
        figure = self.axes.figure
        figure.set_figwidth(inches)
        place_legend(self.axes, inches)
        leave_room_for_labels(self.axes, inches)

        svg = io.BytesIO()
        figure.savefig(
            svg, format="svg", bbox_inches="tight", dpi=BITMAP_DPI, metadata={"Date": None}
        )
        return svg.getvalue()


def plain(text: str) -> str:
    """Keeps matplotlib from reading a user's text as mathematics, or as a hidden label."""
    if len(text) > LONGEST_LABEL:
        half = LONGEST_LABEL // 2
        text = text[: half - len("...")] + "..." + text[-half:]
    if text.startswith("_"):
        text = " " + text
    return printable(text).replace("$", r"\$")


class Look(NamedTuple):
    """Of one series in a chart. Those that share a colour differ in their variant."""

    colour: str
    variant: int = 0

    def line(self) -> Dict[str, Any]:
        return {
            "color": self.colour,
            "marker": MARKERS[self.variant % len(MARKERS)],
            "markersize": 4,
            "linestyle": DASHES[self.variant % len(DASHES)],
        }

    def bar(self) -> Dict[str, Any]:
        return {"facecolor": self.colour, "edgecolor": "white", "hatch": "///" * self.variant}


class Palette:
    """On a page of several systems, a colour stands for one of them in every chart."""

    def __init__(self, systems: Iterable[str], not_ranked: Iterable[str] = ()) -> None:
        self.systems = sorted(set(systems))
        self.not_ranked = set(not_ranked)

    def colour_of(self, system: str) -> str:
        if system in self.not_ranked:
            return NOT_RANKED
        place = self.systems.index(system) if system in self.systems else 0
        return COLOURS[place % len(COLOURS)]

    def looks(self, systems: Sequence[str]) -> List[Look]:
        """For the series of one chart, given the system of each."""
        if len(self.systems) > 1:
            colours = [self.colour_of(system) for system in systems]
        else:
            colours = [COLOURS[index % len(COLOURS)] for index in range(len(systems))]

        looks = []
        uses: Dict[str, int] = collections.Counter()
        for colour in colours:
            looks.append(Look(colour, uses[colour]))
            uses[colour] += 1
        return looks


def label_once(index: int, label: str) -> str:
    """Of several lines that mean the same, only the first goes in the legend."""
    return label if index == 0 else ""


def height_for_bars(count: int) -> float:
    """In inches: room for the axis and for each bar, up to a few screens."""
    return min(0.8 + 0.42 * count, 30)


def new_axes(x_label: str, y_label: str, height: float = USUAL_HEIGHT) -> Any:
    axes = Figure(figsize=(HALF, height)).subplots()
    axes.set(xlabel=plain(x_label), ylabel=plain(y_label), axisbelow=True)
    axes.grid(color="#e4e4e4")
    for side in ("top", "right"):
        axes.spines[side].set_visible(False)
    return axes


def mark_logarithmic(axis: Any, labels: Any = "{x:g}") -> None:
    """Plain numbers at 1, 2 and 5, over a range wide enough not to inflate noise."""
    low, high = axis.get_view_interval()
    widen = max(1, LEAST_LOGARITHMIC_SPAN * low / high) ** 0.5
    axis.set_view_interval(low / widen, high * widen)

    multiples = (1, 2, 5) if high < CROWDED_LOGARITHMIC_SPAN * low else (1,)
    axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
    axis.set_major_formatter(labels)
    axis.set_minor_locator(NullLocator())


def name_rows(axes: Any, names: Sequence[str]) -> None:
    """Of a chart of horizontal bars, from the top."""
    axes.set_yticks(range(len(names)))
    axes.set_yticklabels([textwrap.fill(plain(name), ROW_NAME_WIDTH) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False, axis="y")
