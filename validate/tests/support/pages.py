"""Makes the report's pages from made-up results, and reads them."""

import base64
import contextlib
import csv
import statistics
from html.parser import HTMLParser
from random import Random
from unittest import mock
from xml.etree import ElementTree

from harness import read_result
from tool_harness import SAMPLES, at_speed, tool

FLEET_SAMPLE = SAMPLES.with_name("release-0.3.0") / "per-node.json"


class Page(HTMLParser):
    """Its text has a line for each element. `tone` and `lead` are the verdict's look and words."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.tone, self.lead = set(), "", None, None
        self.plots = {}  # the words in each, by its title
        self.rows = []  # of all tables
        self.headings_of = []  # each row
        self.inside = None, None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        look = attributes.get("class", "")
        self.tags.add(tag)
        if tag == "br":
            self.rows[-1][-1] += "\n"
            return

        before, _ = self.inside
        self.inside = tag, look
        assert attributes.get("href", "#").startswith("#")

        if look.startswith("verdict "):
            self.tone = look.split()[1]
        elif tag == "tr":
            self.rows.append([])
            is_first = before == "thead"
            self.headings_of.append(self.rows[-1] if is_first else self.headings_of[-1])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
        elif tag == "img":
            encoded = attributes["src"].removeprefix("data:image/svg+xml;base64,")
            svg = ElementTree.fromstring(base64.b64decode(encoded, validate=True))
            self.plots[attributes["alt"]] = "".join(svg.itertext())

    def handle_endtag(self, tag):
        self.inside = None, None

    def handle_data(self, data):
        tag, look = self.inside
        if tag in ("style", "title") or not data.strip():
            return

        self.text += data + "\n"
        if look == "lead":
            self.lead = data
        elif tag in ("td", "th"):
            self.rows[-1][-1] += data

    def row_at(self, at):
        """By the headings of its table, which count as rows too."""
        return dict(zip(self.headings_of[at], self.rows[at], strict=True))

    def row(self, first_cell):
        return self.row_at([row[0] for row in self.rows].index(first_cell))


@contextlib.contextmanager
def drawing_once():
    """A chart's second drawing, at a phone's width, is then a copy of its first."""
    from halokit.report.chart import Chart

    draw, drawings = Chart.svg, {}

    def svg(chart, inches):
        if chart.axes not in drawings:
            drawings[chart.axes] = draw(chart, inches)
        return drawings[chart.axes]

    with mock.patch.object(Chart, "svg", svg):
        yield


def report(folder, *arguments, charts=False, for_phones=False):
    """The page and the rows of the table. Charts take most of the time."""
    drawing = drawing_once() if charts and not for_phones else contextlib.nullcontext()
    with drawing, mock.patch("halokit.cli.report.find_matplotlib", lambda: charts):
        tool("report", *arguments, "-o", folder / "report.html")
    with open(folder / "report.csv", newline="") as file:
        return Page(folder / "report.html"), list(csv.DictReader(file))


def charts_for(folder, *arguments):
    """The page's charts under each heading, as matplotlib holds them before they are drawn."""
    with mock.patch("halokit.report.sections.figures_of", return_value=[]) as figures_of:
        report(folder, *arguments, charts=True)
    return dict(call.args for call in figures_of.call_args_list)


def fleet(speeds, named=(), first_host=0, windows=0):
    """A consistent result with a copy on each of the hosts n0, n1 and so on.

    The run calls those at the places in `named` slow. Each copy has a timeline of `windows`.
    """
    data, random = read_result(FLEET_SAMPLE), Random(1)
    first = data["per_node"]["copies"][0] | {"slow": False}
    place = data["machine"]["placement"][0]
    del first["timeline"]

    copies, placement = [], []
    for rank, speed in enumerate(speeds):
        host = {"host": f"n{first_host + rank}"}
        copy = at_speed({"copies": first}, speed / speeds[0])["copies"] | host
        copy |= {"first_rank": rank, "slow": rank in named}
        if windows:
            foms = [round(copy["fom"] * random.gauss(1, 0.01)) for _ in range(windows)]
            copy["timeline"] = {"window_seconds": 28.1, "fom": foms}
        copies.append(copy)
        placement.append(place | host | {"rank": rank, "copy": rank})

    foms = [copy["fom"] for copy in copies]
    data["per_node"] = {"copies": copies, "spread": (max(foms) - min(foms)) / statistics.mean(foms)}
    data["machine"] |= {"nodes": len(speeds), "placement": placement}
    data["warnings"] = []
    data["suspects"] = [
        {"kind": "slow", "rank": rank, "host": copies[rank]["host"], "text": "slower than its like"}
        for rank in named
    ]
    return at_speed(data, speeds[0])
