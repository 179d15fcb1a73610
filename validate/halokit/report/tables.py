"""The committee's tables, as score prints them and the page shows them."""

from typing import Dict, List, Optional, Tuple

from ..base.console import counted, engineering, filled_columns
from ..decide.bids import Scores, jobs_behind
from ..decide.ranking import Standing, interval_of
from ..decide.seeded import UNSETTLED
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
    """A projection has a figure for each job that it rests on."""
    cells = []
    for job in jobs_behind(row):
        if job.seeding:
            cells.append(
                percent(job.seeding.centre) + ("?" if job.seeding.verdict == UNSETTLED else "")
            )
    return ", ".join(cells)


def whole_system_cell(row: Submission) -> str:
    if not row.terms.offered_nodes or not row.throughput():
        return ""
    return f"{counted(row.copies, 'job')}, {figure(row.throughput())}"


def rules_cell(scores: Scores, row: Submission) -> str:
    if scores.refusals_of(row.system):
        return "refused"
    if row.faults:
        return "BROKEN"
    return "unsettled" if row in scores.unsettled() else "kept"


def submission_cells(scores: Scores, row: Submission) -> Dict[str, str]:
    foms = foms_of(row.jobs)
    watts = [figure(row.median_of(Result.watts)), figure(row.median_of(Result.peak_watts))]
    set_up = row.median_of(Result.set_up_iterations)
    return {
        "System": row.system,
        "Input": row.input,
        "Tier": row.tier,
        "Jobs": "projected" if row.projection else str(len(foms)),
        "Median FOM": f"{figure(row.fom())} {row.unit()}" if row.fom() else "",
        "Whole system": whole_system_cell(row),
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
        "Rules": rules_cell(scores, row),
    }


def submissions_table(scores: Scores) -> Table:
    return filled_columns([submission_cells(scores, row) for row in scores.submissions])


def grid_of(row: Submission) -> str:
    return row.example.matrix_file() or "x".join(map(str, row.example.sides()))


def job_in_words(row: Submission) -> str:
    """As in "1.500M on 1 node at 256x256x256"."""
    nodes = counted(row.example.nodes(), "node")
    return f"{figure(row.fom()) or 'none'} on {nodes} at {grid_of(row)}"


def promise_cells(row: Submission) -> Dict[str, str]:
    basis = row.basis
    measured = [job_in_words(job) for job in jobs_behind(row)]
    speeds = ""
    if basis:
        speeds = f"{basis.measured_gb_per_s:.4g} measured, {basis.promised_gb_per_s:.4g} promised"

    return {
        "Projected": row.name(),
        "Measured FOM": "; ".join(measured) or "nothing usable",
        "Promised FOM": job_in_words(row),
        "Unscaled": figure(basis.unscaled_fom) if basis and basis.scales else "",
        "GB/s a node": speeds,
    }


def promises_table(scores: Scores) -> Table:
    """What each projection measured, beside what it promises. Empty if there is none."""
    rows = [promise_cells(row) for row in scores.submissions if row.projection]
    return filled_columns(rows) if rows else []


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
    return {
        "Place": str(own.place or "-"),
        "System": own.system,
        "Nodes": f"{own.nodes:,}" if own.nodes else "",
        f"Overall, against {scores.reference}": f"{own.overall:.3f}" if own.overall else "",
        f"{100 * scores.terms.standard.confidence:g}% interval": span(own.interval()),
        "Unscaled": f"{own.unscaled:.3f}" if own.unscaled else "",
        "Price": f"{own.price:,.12g}" if own.price else "",
        "For the price": f"{own.for_the_price:.3f}" if own.for_the_price else "",
        "Remark": remark_on(scores, own),
    }


def standings_table(scores: Scores) -> Table:
    return filled_columns([standing_cells(scores, own) for own in scores.standings])


def each_once(texts: List[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def machine_cells(scores: Scores, system: str) -> Dict[str, str]:
    runs = [row.example for row in scores.submissions if row.system == system]
    cells = {"System": system, "Nodes a job": each_once([str(run.nodes()) for run in runs])}
    for heading, key in MACHINE_COLUMNS.items():
        # What follows a comma is detail, such as the date of an MPI's build.
        cells[heading] = each_once([str(run.get(key, "")).split(",")[0] for run in runs])
    return cells


def machines_table(scores: Scores) -> Table:
    return filled_columns([machine_cells(scores, own.system) for own in scores.standings])


def remarks_of(scores: Scores) -> List[Tuple[str, str]]:
    """A label and a line for all that there is to say, the gravest first."""
    rows = scores.submissions
    remarks = [("Refused", f"{own.system}: {own.cause}") for own in scores.refusals]
    remarks += [("Broken", f"{row.name()}: {fault}") for row in rows for fault in row.faults]
    remarks += [("Too slow", f"{row.name()}: {row.shortfall}") for row in rows if row.shortfall]
    remarks += [("Missing", name) for name in scores.missing]
    remarks += [("Warning", f"{row.name()}: {doubt}") for row in rows for doubt in row.doubts]
    for row in rows:
        if row.basis:
            remarks += [("Assumed", f"{row.name()}: {words}") for words in row.basis.assumptions]
    remarks += [("Note", f"{row.name()}: {note}") for row in rows for note in row.notes]
    return remarks + [("Note", note) for note in scores.notes]
