"""The committee's tables, as score prints them and the page shows them."""

from typing import Dict, List, Optional, Tuple

from ..base.console import engineering, filled_columns
from ..decide.bids import Scores
from ..decide.ranking import Standing, interval_of
from ..decide.submission import Submission
from ..results.grouping import foms_of
from ..results.result import Result
from ..stats.noise import percent

Table = List[List[str]]  # headings first

MACHINE_COLUMNS = {
    "Processor": "machine.processor",
    "Device": "machine.device",
    "Ranks": "config.ranks",
    "Threads": "config.threads",
    "Compiler": "build.compiler",
    "MPI": "machine.mpi",
    "halocg": "build.version",
}


def figure(value: Optional[float]) -> str:
    return engineering(value) if isinstance(value, float) else ""


def span(interval: Optional[Tuple[float, float]]) -> str:
    return "{:.3f} to {:.3f}".format(*interval) if interval else ""


def seeded_cell(row: Submission) -> str:
    if not row.seeding:
        return ""
    change = percent(row.seeding.centre)
    return change + "?" if row.unsettled() else change


def submission_cells(row: Submission) -> Dict[str, str]:
    foms = foms_of(row.jobs)
    watts = [figure(row.median_of(Result.watts)), figure(row.median_of(Result.peak_watts))]
    set_up = row.median_of(Result.set_up_iterations)
    return {
        "System": row.system,
        "Input": row.input,
        "Tier": row.tier,
        "Jobs": "projected" if row.projection else str(len(foms)),
        "Median FOM": f"{figure(row.fom())} {row.unit()}" if row.fom() else "",
        "Ratio": f"{row.ratio:.3f}" if row.ratio else "",
        "Interval": span(interval_of(row.ratio, row.margin)),
        "Range": f"{figure(min(foms))} to {figure(max(foms))}" if foms else "",
        "Per node": figure(row.fom_per(Result.nodes)),
        "Per device": figure(row.fom_per(Result.devices)),
        "Watts, peak": ", ".join(filter(None, watts)),
        "Per watt": figure(row.fom_per(Result.watts)),
        "Set-up": f"{set_up:.0f} its" if set_up else "",
        "Seeded": seeded_cell(row),
        "Warnings": str(len(row.doubts)) if row.doubts else "",
        "Rules": "BROKEN" if row.faults else "kept",
    }


def submissions_table(scores: Scores) -> Table:
    return filled_columns([submission_cells(row) for row in scores.submissions])


def for_the_price(scores: Scores, own: Standing) -> str:
    """Speed over price, in units of the reference's price, or of the lowest if it has none."""
    prices = dict(scores.terms.prices)
    if len(prices) < 2 or own.system not in prices or not own.overall or not own.place:
        return ""

    unit = prices.get(scores.reference, min(prices.values()))
    return f"{own.overall * unit / prices[own.system]:.3f}"


def remark_on(scores: Scores, own: Standing) -> str:
    remarks = []
    if own.obstacle:
        remarks.append(own.obstacle)
    if own.projected:
        remarks.append("projected")

    places = [standing.place for standing in scores.standings]
    if own.place and places.count(own.place) > 1:
        remarks.append("tied")
    return "; ".join(remarks)


def standing_cells(scores: Scores, own: Standing) -> Dict[str, str]:
    price = dict(scores.terms.prices).get(own.system)
    return {
        "Place": str(own.place or "-"),
        "System": own.system,
        f"Overall, against {scores.reference}": f"{own.overall:.3f}" if own.overall else "",
        f"{100 * scores.terms.standard.confidence:g}% interval": span(own.interval()),
        "Price": f"{price:,.12g}" if price else "",
        "For the price": for_the_price(scores, own),
        "Remark": remark_on(scores, own),
    }


def standings_table(scores: Scores) -> Table:
    return filled_columns([standing_cells(scores, own) for own in scores.standings])


def each_once(texts: List[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def machine_cells(scores: Scores, system: str) -> Dict[str, str]:
    runs = [row.example for row in scores.submissions if row.system == system]
    cells = {"System": system, "Nodes": each_once([str(run.nodes()) for run in runs])}
    for heading, key in MACHINE_COLUMNS.items():
        # What follows a comma is detail, such as the date of an MPI's build.
        cells[heading] = each_once([str(run.get(key, "")).split(",")[0] for run in runs])
    return cells


def machines_table(scores: Scores) -> Table:
    return filled_columns([machine_cells(scores, own.system) for own in scores.standings])


def remarks_of(scores: Scores) -> List[Tuple[str, str]]:
    """A label and a line for each fault, then for each warning, then for each note."""
    rows = scores.submissions
    faults = [("Broken", f"{row.name()}: {fault}") for row in rows for fault in row.faults]
    doubts = [("Warning", f"{row.name()}: {doubt}") for row in rows for doubt in row.doubts]
    notes = [("Note", f"{row.name()}: {note}") for row in rows for note in row.notes]
    return faults + doubts + notes + [("Note", note) for note in scores.notes]
