"""Projects the FOM of the job that a dry run planned, from solves and probes of one machine.

Exit status: 0 projected, 2 unreadable, or something that the runs cannot tell.
"""

import argparse
import json
from pathlib import Path
from typing import Tuple

from ..base import outputs
from ..base.console import counted, field, listed, say, say_table
from ..check.rules import flaw_in
from ..decide.network import Scales
from ..decide.projection import Projection, project
from ..results.files import load, systems_of
from ..results.grouping import without_copies
from ..results.result import Result, Runs
from .arguments import Parser, number_in

TESTED = (
    "this method has been tested on one node, on slowed links and in simulation, "
    "and on no real cluster"
)


def scale(text: str) -> Tuple[str, float]:
    """Reads NAME=FACTOR."""
    name, _, factor = text.partition("=")
    if name.strip() not in Scales._fields or not factor:
        forms = listed([f"{known}=F" for known in Scales._fields])
        raise argparse.ArgumentTypeError(f"{text!r} is none of {forms}")
    return name.strip(), number_in(1e-3, 1e3)(factor)


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("measured", nargs="+", type=Path, metavar="MEASURED", help="results, or folders of them")
    add("--plan", type=Path, required=True, metavar="FILE", help="the result of a dry run")
    add(
        "--scale",
        type=scale,
        action="append",
        default=[],
        metavar="NAME=F",
        help="multiplies the memory's bandwidth or capacity, the network's latency, "
        "or the bandwidth of the network; NAME is bandwidth, capacity, latency or network",
    )
    add("--cache", type=number_in(0, 1e7), metavar="MB", help="a node's (default: as measured)")
    add("--json", type=Path, metavar="FILE", help="write the projection, for score")
    return parser.parse_args()


def as_json(plan: Result, measured: Runs, scales: Scales, found: Projection) -> str:
    """The plan's own result, with the measured machine and the projection put in."""
    machine = {key: found.runs[0].get("machine." + key) for key in ("processor", "device", "mpi")}
    projection = {
        **found._asdict(),
        "scales": scales._asdict(),
        "measured": [str(run.path) for run in measured],
    }
    del projection["runs"]
    return json.dumps({**plan.data, "machine": machine, "projection": projection}, indent=1) + "\n"


def show(plan: Result, found: Projection) -> None:
    size = f"{counted(plan.get('config.ranks'), 'rank')} on {counted(plan.nodes(), 'node')}"
    field("Plan", f"{plan.matrix()}, {plan.get('config.tier')}, {size}")

    step = sum(found.terms.values())
    rows = [
        [name, f"{1e6 * seconds:.4g} us", f"{seconds / step:.0%}", found.explanations[name]]
        for name, seconds in found.terms.items()
    ]
    say_table([["Term", "A step", "Share", "From"], *rows], "  ")

    field("Assumed", *found.assumptions)
    field("Warning", *found.warnings)
    field("Note", TESTED)
    say(f"Projected FOM: {found.fom:.4e} ({found.low:.4e} to {found.high:.4e}) {found.unit}")


def main() -> int:
    arguments = parse_arguments()
    scales = Scales(**dict(arguments.scale))
    cache_bytes = None if arguments.cache is None else 1e6 * arguments.cache

    files = systems_of(arguments.measured, by_folder=False)
    plan = load(arguments.plan)
    given = [load(path) for path in files]
    given = without_copies(run for run in given if run.mode != "dry_run")
    outputs.refuse_overlap([arguments.json], [arguments.plan, *(run.path for run in given)])

    measured = []
    for run in given:
        flaw = flaw_in(run)
        if flaw:
            field("Left out", f"{run.path}: {flaw}")
        else:
            measured.append(run)

    found = project(measured, plan, scales, cache_bytes)
    if arguments.json:
        outputs.write_whole(arguments.json, as_json(plan, measured, scales, found))
    show(plan, found)
    return 0
