"""The report's HTML. Every piece of text goes through `tag` or `escape`."""

import base64
import collections
import html
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set

from ..base.console import engineering, filled_columns, listed, printable
from ..check.judgement import Judgement
from ..decide.bids import Scores, is_bid
from ..results.result import Result
from . import tables
from .conclusions import Analysis
from .verdict import terms_of, verdict_of

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 1280px; margin: 0 auto; padding: 1em 1.2em 3em; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em }
a { color: #005a8f } nav a { margin-right: 1.1em; display: inline-block }
.plots { display: grid; gap: 1.5em 2em; grid-template-columns: 1fr 1fr; margin-top: 1em }
figure { margin: 0; min-width: 0 } figcaption { font-weight: 600 } img { width: 100% }
.whole { grid-column: 1 / -1 }
@media (max-width: 700px) { figure { grid-column: 1 / -1 } }
ul { padding-left: 1.2em } figure ul { margin: 0; font-size: 14px }
.detail { list-style: none; color: #555 }
.wide { overflow-x: auto; margin: .8em 0 }
table { border-collapse: collapse; font-size: 13px; white-space: nowrap }
th, td { text-align: left; padding: .25em 1.1em .25em 0; border-bottom: 1px solid #e4e4e4 }
summary { cursor: pointer }
.bad { color: #a83200 }
h1 { margin: .2em 0 } .lead { font-size: 20px; font-weight: 600; margin: .4em 0 }
.opening h2 { margin: .9em 0 .3em; font-size: 18px } .opening ul { margin: .3em 0 }
.places table { font-size: 16px } .key { color: #444; font-size: 14px; margin: .4em 0 }
nav { margin-top: 1em }
@media print {
  body { font-size: 11px; padding: 0 .5em } nav { display: none } .wide { overflow: visible }
  table { font-size: 9px; white-space: normal; overflow-wrap: normal }
  .places table { font-size: 12px }
  .key, figure ul { font-size: 10px } figure, tr { break-inside: avoid } h2 { break-after: avoid }
  details::details-content { content-visibility: visible } summary { display: none }
}
"""
# Tells the browser to load nothing from elsewhere, and to run no script.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
SYSTEMS = "Systems"
HISTORY = "FOM history"
NO_CHARTS = "The page has no charts; for those, run: python3 -m pip install matplotlib"
ROWS_IN_VIEW = 20  # a longer list is folded
MOST_TO_LOOK_INTO = 5  # as many as fit the first screen
MOST_HOSTS_SHOWN = 3
FAILURES = ("REJECTED", "BROKEN")


class Figure(NamedTuple):
    """A chart that has been drawn, for a wide screen and for a narrow one."""

    title: str
    remarks: Sequence[str]
    wide: bytes  # SVG
    narrow: bytes
    whole_row: bool


def escape(text: object) -> str:
    return html.escape(printable(text))


def tag(name: str, text: object, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(text)}</{name}>"


def bullets(items: Iterable[str]) -> str:
    """An indented item is a detail of the one before."""
    lines = []
    for item in items:
        look = ' class="detail"' if item.startswith("  ") else ""
        lines.append(tag("li", item.strip(), look))
    return f"<ul>{''.join(lines)}</ul>" if lines else ""


def table(rows: Sequence[Sequence[str]]) -> str:
    """Headings first. A row that begins or ends with a failure is marked."""
    lines = ["<tr>" + "".join(tag("th", cell) for cell in rows[0]) + "</tr>"]
    for row in rows[1:]:
        look = ' class="bad"' if row[0] in FAILURES or row[-1] in FAILURES else ""
        lines.append(f"<tr{look}>" + "".join(tag("td", cell) for cell in row) + "</tr>")
    return '<div class="wide"><table>' + "\n".join(lines) + "</table></div>"


def folded(summary: str, markup: str) -> str:
    """Hidden until the reader clicks on the summary."""
    return f"<details>{tag('summary', summary)}{markup}</details>"


def folded_if_long(markup: str, count: int) -> str:
    return markup if count <= ROWS_IN_VIEW else folded(f"Show all {count}", markup)


def data_url(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def picture(figure: Figure) -> str:
    look = ' class="whole"' if figure.whole_row else ""
    return (
        f"<figure{look}>{tag('figcaption', figure.title)}"
        f'<picture><source media="(max-width: 700px)" srcset="{data_url(figure.narrow)}">'
        f'<img alt="{escape(figure.title)}" src="{data_url(figure.wide)}"></picture>'
        f"{bullets(figure.remarks)}</figure>"
    )


def scores_part(scores: Scores) -> str:
    markup = table(tables.submissions_table(scores))
    remarks = [f"{label}: {remark}" for label, remark in tables.remarks_of(scores)]
    if remarks:
        markup += folded(f"All {len(remarks)} faults and notes", bullets(remarks))
    return markup


def opening_of(analysis: Analysis) -> str:
    """The first screen: the ranking, the conclusions, and what needs attention."""
    scores = analysis.scores
    if scores:
        parts = [
            tag("p", verdict_of(scores), ' class="lead"'),
            f'<div class="places">{table(tables.standings_table(scores))}</div>',
            tag("p", terms_of(scores), ' class="key"'),
            table(tables.machines_table(scores)),
            tag("p", analysis.summary(), ' class="key"'),
        ]
    else:
        parts = [tag("p", analysis.summary())]
    parts.append(bullets(analysis.conclusions()))

    trouble = analysis.trouble()
    first, rest = trouble[:MOST_TO_LOOK_INTO], trouble[MOST_TO_LOOK_INTO:]
    if first:
        parts.append(tag("h2", "Needs attention", ' id="needs-attention"'))
        parts.append(bullets(first))
    if rest:
        parts.append(folded(f"{len(rest)} more", bullets(rest)))
    return f'<div class="opening">{"".join(parts)}</div>'


def run_cells(judgement: Judgement, told: Set[Result]) -> Dict[str, str]:
    """A run's row. The faults of those in `told` are given elsewhere."""
    run, fom = judgement.result, judgement.result.get("fom.value")
    return {
        "Check": judgement.verdict(),
        "System": run.system,
        "Date": run.get("date", ""),
        "FOM": f"{engineering(fom)} {run.get('fom.unit')}" if fom else "",
        "Tier": run.get("config.tier", ""),
        "Back end": run.get("config.backend", ""),
        "Ranks": str(run.get("config.ranks", "")),
        "Hosts": listed(run.hosts(), MOST_HOSTS_SHOWN),
        "File": str(run.path),
        "Problem": run.problem(),
        "Reason": "See Systems" if run in told else "; ".join(judgement.faults),
    }


def remarks_of(judgements: List[Judgement]) -> List[str]:
    """Each remark once, with the files that make it."""
    files: Dict[str, List[str]] = {}
    for judgement in judgements:
        for note in judgement.result.remarks():
            files.setdefault(note, []).append(str(judgement.result.path))
    return [f"{note} ({listed(paths, 1)})" for note, paths in files.items()]


def warnings_of(analysis: Analysis) -> List[str]:
    """Without those of scored bids, which are told with their systems."""
    judgements = analysis.judgements
    if analysis.scores:
        judgements = [judgement for judgement in judgements if not is_bid(judgement.result)]
    return [*remarks_of(judgements), *analysis.unreadable]


def parts_of(analysis: Analysis, sections: Optional[Dict[str, List[Figure]]]) -> Dict[str, str]:
    """The markup under each heading."""
    parts: Dict[str, str] = collections.defaultdict(str)
    if analysis.scores:
        parts[SYSTEMS] = scores_part(analysis.scores)

    if sections is None:
        for trend in analysis.trends:
            parts[HISTORY] += tag("h3", trend.title)
            parts[HISTORY] += bullets([trend.verdict().capitalize(), *trend.account])
    else:
        for heading, figures in sections.items():
            if figures:
                pictures = "\n".join(map(picture, figures))
                parts[heading] += f'<div class="plots">{pictures}</div>'

    warnings = warnings_of(analysis)
    if warnings:
        parts["Warnings"] = folded_if_long(bullets(warnings), len(warnings))

    told = analysis.rejected_in_bids()
    rows = [run_cells(judgement, told) for judgement in analysis.judgements]
    parts["Runs"] = folded_if_long(table(filled_columns(rows)), len(rows))
    return parts


def page(title: str, analysis: Analysis, sections: Optional[Dict[str, List[Figure]]]) -> str:
    """Without matplotlib there are no sections of charts, and the histories are told in words."""
    opening = opening_of(analysis)
    if sections is None:
        opening += tag("p", NO_CHARTS)

    links, body = [], []
    for heading, markup in parts_of(analysis, sections).items():
        anchor = heading.lower().replace(" ", "-")
        links.append(tag("a", heading, f' href="#{anchor}"'))
        body.append(tag("h2", heading, f' id="{anchor}"') + markup)

    lines = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"{tag('title', title)}<style>{STYLE}</style></head><body>",
        tag("h1", title) + opening,
        f"<nav>{' '.join(links)}</nav>",
        *body,
        "</body></html>\n",
    ]
    return "\n".join(lines)
