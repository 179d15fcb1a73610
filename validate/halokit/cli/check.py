"""Judges halocg result files by the run rules, without trusting their own verdict.

Exit status: 0 all acceptable, 1 one or more rejected, 2 one or more unreadable.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from .. import BadInput
from ..base.console import counted, field, printable, say
from ..check.judgement import Judgement, Rules
from ..check.rules import hold_to_promise, judge
from ..decide.bid_inputs import input_of
from ..decide.submission import Terms
from ..results import files, inputs
from ..results.result import Result
from .arguments import Parser, add_demands, count, may_be_short, rules_from

# Exit statuses. That of several results is the greatest.
PASSED = 0
REJECTED = 1
UNREADABLE = 2

# A name of this form is safe on a command line.
HOST_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="a result file, or a folder of them"
    )

    parser.add_argument(
        "--input",
        metavar="NAME",
        help="demand this named input or options file, or 'none' "
        "(default: the named input that the run was started from, or whose options it has)",
    )
    parser.add_argument("--min-nodes", type=count, metavar="N", help="default: the input's, or 1")
    add_demands(parser)

    parser.add_argument(
        "--suspects", action="store_true", help="print only their hosts, for sbatch --exclude"
    )
    return parser.parse_args()


def rules_for(
    result: Result, demanded: Optional[inputs.Input], arguments: argparse.Namespace
) -> Rules:
    named = demanded if arguments.input else input_of(result, Terms())
    return rules_from(arguments, named)._replace(may_be_short=may_be_short(result, arguments))


def show_copies_so_far(result: Result) -> None:
    for copy in result.get("per_node.copies", []):
        if "fom" in copy:
            figure = f"{copy['fom']:.4e} {result.get('fom.unit')}"
        elif copy.get("valid"):
            figure = "no sample"
        else:
            figure = "failed"

        if not copy.get("finished"):
            figure += " so far"
        field("Copy", f"{result.name_of(copy)}: {figure}")


def show_findings(judgement: Judgement) -> None:
    result = judgement.result
    if result.system:
        field("System", result.system)
    field("Problem", result.problem())
    if result.seed() is not None:
        field("Seed", result.seed())
    if result.mode != "probe":
        named = judgement.rules.input
        name = named.name if named else "no named input"
        field("Judged as", f"{name}, {result.get('config.tier')}")

    field("Note", *judgement.notes)
    if not result.is_complete():
        show_copies_so_far(result)
    field("Slow node", *result.slow_copies())
    field("Not judged", *result.unjudged_lines())
    field("Suspect", *result.suspect_lines())
    if result.get("config.per_node") and result.mode != "dry_run":
        field("Nodes", result.nodes_line())
    field("Reason", *judgement.faults)


def check(result: Result, demanded: Optional[inputs.Input], arguments: argparse.Namespace) -> int:
    """Prints the verdict on one result, and returns its status."""
    judgement = judge(result, rules_for(result, demanded, arguments))
    broke_a_rule = bool(judgement.faults)
    hold_to_promise(judgement, arguments.min_fom)
    show_findings(judgement)

    if judgement.faults:
        named = judgement.rules.input
        if broke_a_rule and named and not arguments.input:
            field("Note", f"--input none judges it without the rules of input {named.name}")
        field("Check", "REJECTED")
        return REJECTED

    if judgement.confirmed:
        field("Confirmed", "; ".join(judgement.confirmed))
        field("Checked FOM", f"{result.get('fom.value'):.4e} {result.get('fom.unit')}")
    field("Check", "PASSED")
    return PASSED


def show_totals(statuses: List[int], duplicates: int) -> None:
    totals = (
        f"{statuses.count(PASSED)} passed, {statuses.count(REJECTED)} rejected, "
        f"{statuses.count(UNREADABLE)} unreadable"
    )
    if duplicates:
        totals += f"; {counted(duplicates, 'duplicate')} not counted"
    say()
    field("In all", totals)


def check_all(
    paths: List[Path], demanded: Optional[inputs.Input], arguments: argparse.Namespace
) -> int:
    statuses = []  # of the distinct runs
    first_file_of: Dict[Tuple[int, str], Path] = {}  # by status and measurements
    for index, path in enumerate(paths):
        if index > 0:
            say()
        field("Result", path)

        try:
            result = files.load(path)
        except BadInput as error:
            field("Check", f"UNREADABLE ({error})")
            statuses.append(UNREADABLE)
            continue

        status = check(result, demanded, arguments)
        run = (status, result.measurements())
        if run in first_file_of:
            field("Note", f"this is a copy of {first_file_of[run]}, and they count as one run")
        else:
            first_file_of[run] = path
            statuses.append(status)

    if len(paths) > 1:
        show_totals(statuses, duplicates=len(paths) - len(statuses))
    return max(statuses)


def list_suspects(
    paths: List[Path], demanded: Optional[inputs.Input], arguments: argparse.Namespace
) -> int:
    """The status is that of a check, so that no names and a failed run do not look healthy."""
    runs, problems = files.load_all(dict.fromkeys(paths, ""))

    status = PASSED
    for run in runs:
        judgement = judge(run, rules_for(run, demanded, arguments))
        hold_to_promise(judgement, arguments.min_fom)
        if judgement.faults:
            status = REJECTED

    hosts = []
    for host in sorted({host for run in runs for host in run.suspect_hosts()}):
        if HOST_NAME.fullmatch(host):
            hosts.append(host)
        else:
            problems.append(f"{host!r} is no host name")

    say(",".join(hosts))
    for problem in problems:
        print(f"check: {printable(problem)}", file=sys.stderr)
    return UNREADABLE if problems else status


def main() -> int:
    arguments = parse_arguments()
    demanded = None if arguments.input in (None, "none") else inputs.load(arguments.input)
    paths = [file for given in arguments.results for file in files.find(given)]

    if arguments.suspects:
        return list_suspects(paths, demanded, arguments)
    return check_all(paths, demanded, arguments)
