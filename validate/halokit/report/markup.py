"""The pieces of HTML that the report is made of. All text goes through `tag` or `escape`."""

import base64
import html
from typing import Iterable, List, Mapping, NamedTuple, Sequence, Union

from ..base.console import printable

# How a verdict looks. Each is also a class of the style sheet.
GOOD = "good"
UNSURE = "unsure"
BAD = "bad"

ITEMS_IN_VIEW = 8  # the rest of a list or table is folded, so that what follows can be found
LONGEST_UNBROKEN = 28  # characters; a longer cell may take several lines


class Row(NamedTuple):
    """Of a table: its cells by their headings. A cell is a text, or a list of lines."""

    cells: Mapping[str, Union[str, List[str]]]
    tone: str = ""


class Figure(NamedTuple):
    """A chart that has been drawn, for a wide screen and for a narrow one."""

    title: str
    remarks: Sequence[str]
    wide: bytes  # SVG
    narrow: bytes
    whole_row: bool


def escape(text: object) -> str:
    return html.escape(printable(text))


def tag(name: str, text: object, look: str = "") -> str:
    """`look` is a class of the style sheet."""
    attribute = f' class="{look}"' if look else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def sentence(text: str) -> str:
    """Unlike str.capitalize, this leaves the names within as they are."""
    return text[:1].upper() + text[1:]


def plural(count: int, noun: str) -> str:
    """As in "1 host" and "10,000 hosts"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def banner(tone: str, headline: str, lines: Iterable[str] = ()) -> str:
    """The verdict. Its words say all that its colour does."""
    below = "".join(tag("p", line) for line in lines)
    return f'<div class="verdict {tone}">{tag("p", headline, "lead")}{below}</div>'


def small_print(*sentences: str) -> str:
    return tag("p", " ".join(filter(None, sentences)), "key")


def folded(summary: str, markup: str) -> str:
    """Hidden until the reader clicks on the summary."""
    return f"<details>{tag('summary', summary)}{markup}</details>"


def bullets(items: Iterable[str]) -> str:
    """An indented item is a detail of the one before."""
    lines = [tag("li", item.strip(), "detail" if item.startswith("  ") else "") for item in items]
    return f"<ul>{''.join(lines)}</ul>" if lines else ""


def first_bullets(items: Sequence[str]) -> str:
    first, rest = items[:ITEMS_IN_VIEW], items[ITEMS_IN_VIEW:]
    return bullets(first) + (folded(f"{len(rest):,} more", bullets(rest)) if rest else "")


def cell(heading: str, content: Union[str, List[str]], stacks: bool) -> str:
    lines = [content] if isinstance(content, str) else content
    look = ' class="long"' if any(len(line) > LONGEST_UNBROKEN for line in lines) else ""
    label = f' data-heading="{escape(heading)}"' if stacks else ""
    return f"<td{look}{label}>{'<br>'.join(map(escape, lines))}</td>"


def table(rows: Sequence[Row], stacks: bool = False) -> str:
    """Without its empty columns. On a phone it scrolls sideways, or `stacks` each row's cells."""
    if not rows:
        return ""
    headings = [heading for heading in rows[0].cells if any(row.cells[heading] for row in rows)]

    lines = ["<thead><tr>" + "".join(tag("th", heading) for heading in headings) + "</tr></thead>"]
    for row in rows:
        look = f' class="{row.tone}"' if row.tone else ""
        cells = [cell(heading, row.cells[heading], stacks) for heading in headings]
        lines.append(f"<tr{look}>{''.join(cells)}</tr>")

    look = "stacks" if stacks else "scrolls"
    return f'<div class="{look}"><table>' + "\n".join(lines) + "</table></div>"


def rows_of(cells: Sequence[Sequence[str]]) -> List[Row]:
    """Of a table as a command prints it, with its headings first."""
    return [Row(dict(zip(cells[0], texts))) for texts in cells[1:]]


def first_rows(rows: Sequence[Row], most: int) -> str:
    """A table of the first few, and the others folded, up to `most` in all."""
    markup = table(rows[:ITEMS_IN_VIEW], stacks=True)
    if len(rows) <= ITEMS_IN_VIEW:
        return markup

    rest = table(rows[ITEMS_IN_VIEW:most])
    if len(rows) > most:
        rest += small_print(f"The last {len(rows) - most:,} are left out.")
    return markup + folded(f"{len(rows) - ITEMS_IN_VIEW:,} more", rest)


def titled(heading: str, markup: str) -> str:
    """A part of the opening. One with nothing to say has no heading either."""
    return tag("h3", heading) + markup if markup else ""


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


def pictures(figures: Sequence[Figure]) -> str:
    if not figures:
        return ""
    return '<div class="plots">' + "\n".join(map(picture, figures)) + "</div>"
