"""The CSV files: a row for each run or point of a probe, and a row for each submission.

Users' sheets refer to columns by their places, so a new column goes at the end.
"""

import csv
import io
import math
from typing import Any, Callable, Dict, Iterable, Iterator, List

from ..check.judgement import Judgement
from ..decide.bid_inputs import stem_of
from ..decide.bids import Scores, jobs_behind
from ..decide.ranking import Standing, interval_of
from ..decide.submission import Submission
from ..results.grouping import foms_of
from ..results.result import Result
from ..results.schema import PROBE_LABELS
from .fleets import usual_fom
from .tables import grid_of

Row = Dict[str, Any]

# The result key that each column holds.
COLUMNS = {
    "date": "date",
    "mode": "config.mode",
    "tier": "config.tier",
    "backend": "config.backend",
    "layout": "layout.name",
    "ranks": "config.ranks",
    "threads": "config.threads",
    "nodes": "machine.nodes",
    "stencil": "config.stencil",
    "nx": "config.nx",
    "ny": "config.ny",
    "nz": "config.nz",
    "matrix_file": "config.f",
    "rows": "problem.rows",
    "nonzeros": "problem.nonzeros",
    "ksp_type": "config.ksp_type",
    "partition": "config.partition",
    "transport": "config.transport",
    "iterations": "solve.iterations",
    "error_norm": "solve.error_norm",
    "median_seconds": "seconds.median",
    "fom": "fom.value",
    "unit": "fom.unit",
    "gflop_per_s": "rates.gflop_per_s",
    "gb_per_s": "rates.gb_per_s",
    "ceiling_gb_per_s": "roofline.ceiling_gb_per_s",
    "total_peak_bytes": "memory.total_peak_bytes",
    "node_joules": "energy.node_joules",
    "device_joules": "energy.device_joules",
    "commit": "build.commit",
    "compiler": "build.compiler",
    "mpi": "machine.mpi",
    "processor": "machine.processor",
    "device": "machine.device",
}
DERIVED: Dict[str, Callable[[Result], Any]] = {
    "system": lambda run: run.system,
    "coefficient_seed": Result.seed,
    "source_hash": lambda run: run.get("build.source_hash"),
    "mean_watts": Result.watts,
    "peak_watts": Result.peak_watts,
    "set_up_iterations": Result.set_up_iterations,
    "slow_copies": lambda run: "; ".join(run.slow_copies()),
    "suspects": lambda run: "; ".join(run.suspect_lines()),
}
# More result keys, whose columns come after `input`, `events` and `median_copy_fom`.
LATER_COLUMNS = {
    "version": "build.version",
    "overlap": "config.overlap",
    "note": "config.note",
    "job_id": "machine.job_id",
}
PROBE_KEYS = [*PROBE_LABELS.split(), "bytes", "microseconds", "mb_per_s"]


def probe_heading(key: str) -> str:
    """A probe's key takes a prefix if the run has a column of the same name."""
    return f"probe_{key}" if key in COLUMNS else key


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if not isinstance(value, str):
        return value

    if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")):
        value = "'" + value
    return value.replace("\0", "\\x00")


def csv_of(headings: List[str], rows: Iterable[Row], with_headings: bool = True) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, headings)
    if with_headings:
        writer.writeheader()
    for row in rows:
        writer.writerow({heading: as_text(value) for heading, value in row.items()})
    return text.getvalue()


def events_cell(run: Result) -> str:
    """As in "MatMult=0.25; VecDot=0.0125", in seconds. One cell keeps the columns in place."""
    return "; ".join(f"{name}={seconds:.6g}" for name, seconds in run.event_seconds().items())


def rows_of(judgement: Judgement) -> Iterator[Row]:
    """A run's row, or a copy of it for each point of its probes."""
    run, named = judgement.result, judgement.rules.input
    row = {
        "file": str(run.path),
        "case": run.case,
        "check": judgement.verdict(),
        "reason": "; ".join(judgement.faults),
        "hosts": " ".join(run.hosts()),
        **{heading: run.get(key) for heading, key in COLUMNS.items()},
        **{heading: figure(run) for heading, figure in DERIVED.items()},
        "input": named.name if named else stem_of(run),
        "events": events_cell(run),
        "median_copy_fom": usual_fom(run) if run.copies() else None,
        **{heading: run.get(key) for heading, key in LATER_COLUMNS.items()},
    }

    probes = run.get("probes", {})
    if not any(probes.values()):
        yield row
    for probe, curve in probes.items():
        for point in curve:
            cells = {probe_heading(key): point.get(key) for key in PROBE_KEYS}
            yield {**row, "probe": probe, **cells}


RUN_HEADINGS = [
    *("file", "case", "check", "reason", *COLUMNS, "hosts"),
    *("probe", *map(probe_heading, PROBE_KEYS), *DERIVED),
    *("input", "events", "median_copy_fom", *LATER_COLUMNS),
]


def run_headings() -> str:
    return csv_of(RUN_HEADINGS, [])


def lines_of(judgement: Judgement) -> str:
    return csv_of(RUN_HEADINGS, rows_of(judgement), with_headings=False)


def submission_row(row: Submission, standing: Standing) -> Row:
    fom, foms = row.fom(), foms_of(row.jobs)
    job, basis = row.first_counted(), row.basis
    measured = basis.measured if basis else []
    seedings = [own.seeding.centre for own in jobs_behind(row) if own.seeding]
    throughput, price = row.throughput(), standing.price
    ratio_low, ratio_high = interval_of(row.ratio, row.margin) or (None, None)
    overall_low, overall_high = standing.interval() or (None, None)
    return {
        "system": row.system,
        "input": row.input,
        "tier": row.tier,
        "jobs": len(foms),
        "median_fom": fom,
        "min_fom": min(foms, default=None),
        "max_fom": max(foms, default=None),
        "unit": row.unit(),
        "ratio": row.ratio,
        "nodes": job.nodes() if job else None,
        "devices": job.devices() if job else None,
        "mean_watts": row.median_of(Result.watts),
        "peak_watts": row.median_of(Result.peak_watts),
        "power_source": job.power_source() if job else None,
        "fom_per_node": row.fom_per(Result.nodes),
        "fom_per_device": row.fom_per(Result.devices),
        "fom_per_watt": row.fom_per(Result.watts),
        "set_up_iterations": row.median_of(Result.set_up_iterations),
        "seeded_jobs": sum(len(own.seeded) for own in jobs_behind(row)),
        "seeded_ratio": math.exp(min(seedings)) if seedings else None,
        "source_hash": job.get("build.source_hash") if job else None,
        "rules": "broken" if row.faults else "kept",
        "reason": "; ".join(filter(None, [*row.faults, row.shortfall])),
        "overall": standing.overall,
        "ratio_low": ratio_low,
        "ratio_high": ratio_high,
        "projected": bool(row.projection),
        "warnings": "; ".join(row.doubts),
        "overall_low": overall_low,
        "overall_high": overall_high,
        "place": standing.place,
        "price": price,
        "fom_per_price": throughput / price if throughput and price else None,
        "offered_nodes": standing.nodes,
        "system_fom": throughput if standing.nodes else None,
        "price_place": standing.price_place,
        "unscaled_fom": basis.unscaled_fom if basis else None,
        "measured_gb_per_s_a_node": basis.measured_gb_per_s if basis else None,
        "promised_gb_per_s_a_node": basis.promised_gb_per_s if basis else None,
        "assumptions": "; ".join(basis.assumptions) if basis else None,
        "measured_fom": "; ".join(str(own.fom() or "none") for own in measured),
        "measured_nodes": "; ".join(str(own.example.nodes()) for own in measured),
        "measured_grid": "; ".join(map(grid_of, measured)),
        "unscaled_overall": standing.unscaled,
        "for_the_price": standing.for_the_price,
        "not_ranked": standing.obstacle,
    }


def scores_as_csv(scores: Scores) -> str:
    """Every system has a row, even if it has no submission."""
    standings = {standing.system: standing for standing in scores.standings}
    rows = [submission_row(row, standings[row.system]) for row in scores.submissions]
    for system, standing in standings.items():
        if not any(row["system"] == system for row in rows):
            rows.append({"system": system, "rules": "broken", "not_ranked": standing.obstacle})

    for row in rows:
        causes = [refusal.cause for refusal in scores.refusals_of(row["system"])]
        if causes:
            row.update(rules="refused", reason="; ".join(causes))
    return csv_of(list(rows[0]), rows)
