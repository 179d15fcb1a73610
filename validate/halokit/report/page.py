"""Puts the page together: the opening that suits its kind, and then the details."""

from typing import Dict, List, Optional

from ..decide.admission import is_bid
from . import acceptance, markup, nights, runs, tender
from .analysis import Analysis
from .kinds import ACCEPTANCE, NIGHTS
from .markup import Figure, escape, tag

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 1280px; margin: 0 auto; padding: 1em 1.2em 3em; overflow-wrap: anywhere }
h1 { font-size: 17px; color: #555; margin: 0 0 .6em }
h2 { font-size: 20px; border-bottom: 1px solid #ccc; margin: 1.5em 0 .5em }
h3 { font-size: 16px; margin: 1.1em 0 .2em }
a { color: #005a8f }
nav { margin-top: 1em }
nav a { margin-right: 1.1em; display: inline-block }
summary { cursor: pointer; color: #005a8f }
ul { padding-left: 1.2em; margin: .3em 0 }
.detail { list-style: none; color: #555 }
.key { color: #555; font-size: 14px; max-width: 60em }
.list { font-family: monospace; user-select: all }

.verdict { padding: .7em 1em; border-left: 8px solid }
.verdict p { margin: .2em 0 }
.verdict .lead { font-size: 22px; font-weight: 600; line-height: 1.25 }
.verdict.good { border-color: #00795a; background: #e6f4ef }
.verdict.unsure { border-color: #b87a00; background: #fdf3dc }
.verdict.bad { border-color: #b3300c; background: #fcebe5 }

.scrolls, .stacks { overflow-x: auto; margin: .5em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.scrolls table { font-size: 13px }
.ranking table { font-size: 16px }
th, td { text-align: left; padding: .3em 1.2em .3em 0; border-bottom: 1px solid #e4e4e4;
         overflow-wrap: normal }
th { vertical-align: bottom; color: #555 }
td { vertical-align: top; white-space: nowrap }
td.long { white-space: normal; overflow-wrap: anywhere; min-width: 18em }
.stacks td.long { min-width: 9em }
tr.bad { color: #a82c08 }
tr.unsure { color: #7d5300 }
.stacks td:first-child { font-weight: 600 }

.plots { display: grid; gap: 1.5em 2em; grid-template-columns: 1fr 1fr; margin-top: 1em }
.whole { grid-column: 1 / -1 }
figure { margin: 0; min-width: 0 }
figure ul { font-size: 14px; color: #555; list-style: none; padding: 0; margin: 0 }
figcaption { font-weight: 600 }
img { width: 100% }

@media (max-width: 700px) {
  body { padding: .8em }
  figure { grid-column: 1 / -1 }
  .verdict .lead { font-size: 19px }
  .ranking table { font-size: 14px }
  .stacks thead, .stacks td:empty { display: none }
  .stacks table, .stacks tbody, .stacks tr { display: block }
  .stacks tr { padding: .4em 0; border-bottom: 1px solid #ccc }
  .stacks td, .stacks td.long { display: block; padding: 0 0 0 8em; border: 0; white-space: normal;
               overflow-wrap: anywhere; min-width: 0 }
  .stacks td::before { content: attr(data-heading); float: left; margin-left: -8em; color: #555;
                       font-weight: 400 }
}
@media print {
  body { font-size: 11px; padding: 0 .5em }
  nav, summary { display: none }
  details::details-content { content-visibility: visible }
  .scrolls, .stacks { overflow: visible }
  .scrolls table { font-size: 9px }
  td, td.long, .stacks td.long { white-space: normal; min-width: 0 }
  .key, figure ul { font-size: 10px }
  figure, tr { break-inside: avoid }
  h2, h3 { break-after: avoid }
}
"""
# Tells the browser to load nothing from elsewhere, and to run no script.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
SYSTEMS = "Systems"
HISTORY = "FOM history"
NODES = "Nodes"
NO_CHARTS = "The page has no charts; for those, run: python3 -m pip install matplotlib"
LEAST_LINKS = 4  # fewer parts are found by scrolling

Sections = Dict[str, List[Figure]]  # by their headings


def opening_of(analysis: Analysis) -> str:
    if analysis.scores:
        return tender.opening(analysis, analysis.scores)
    if analysis.history and analysis.kind == NIGHTS:
        return nights.opening(analysis, analysis.history)
    if analysis.kind == ACCEPTANCE:
        return acceptance.opening(analysis)
    return runs.opening(analysis)


def parts_of(analysis: Analysis, sections: Optional[Sections]) -> Dict[str, str]:
    """The markup under each heading."""
    parts = {heading: markup.pictures(figures) for heading, figures in (sections or {}).items()}
    if analysis.history and analysis.kind != NIGHTS:
        parts[HISTORY] = nights.steps_part(analysis.history) + parts.get(HISTORY, "")

    parts[NODES] = runs.fleets_table(analysis.fleets) + parts.get(NODES, "")

    warned = analysis.judgements
    if analysis.scores:
        parts[SYSTEMS] = parts.get(SYSTEMS, "") + tender.systems_part(analysis.scores)
        # A bid's warnings are told with its system.
        warned = [judgement for judgement in warned if not is_bid(judgement.result)]

    if analysis.kind != ACCEPTANCE:  # whose opening has them
        parts["Warnings"] = runs.warnings_part(warned)
    parts["Runs"] = markup.folded(analysis.summary(), analysis.ledger.as_table())
    return {heading: part for heading, part in parts.items() if part}


def page(title: str, analysis: Analysis, sections: Optional[Sections]) -> str:
    """Without matplotlib there are no sections of charts."""
    links, body = [], []
    for heading, part in parts_of(analysis, sections).items():
        anchor = heading.lower().replace(" ", "-")
        links.append(f'<a href="#{anchor}">{escape(heading)}</a>')
        body.append(f'<h2 id="{anchor}">{escape(heading)}</h2>{part}')

    lines = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"{tag('title', title)}<style>{STYLE}</style></head><body>",
        tag("h1", title),
        opening_of(analysis),
        markup.small_print(NO_CHARTS) if sections is None else "",
        f"<nav>{' '.join(links)}</nav>" if len(links) >= LEAST_LINKS else "",
        *body,
        "</body></html>\n",
    ]
    return "\n".join(lines)
