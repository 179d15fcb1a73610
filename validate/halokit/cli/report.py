"""Turns halocg results into one self-contained HTML page, and a CSV table beside it.

The charts need matplotlib. Exit status: 0 written, 2 nothing readable or nowhere to write.
"""

import argparse
import importlib.util
import itertools
import os
import sys
from pathlib import Path
from typing import Callable, Iterable, List

from .. import ROOT, BadInput
from ..base import outputs
from ..base.console import counted, field
from ..check.judgement import Judgement, Rules, rules_of
from ..check.rules import hold_to_promise, judge
from ..decide.bid_inputs import input_of
from ..decide.submission import Terms
from ..report import kinds
from ..report.analysis import Analysis, Request, analysis_of
from ..report.ledger import Ledger
from ..report.page import NO_CHARTS, page
from ..results import notes
from ..results.files import each_loaded, systems_of
from ..results.result import Result, Runs
from .arguments import (
    Parser,
    add_demands,
    add_history_options,
    add_terms_options,
    expectations_from,
    may_be_short,
    rules_from,
    terms_from,
)

PAGE = "report.html"
# The options that only one kind of page can honour.
OWN_OPTIONS = {
    **dict.fromkeys(["reference", "require", "weight", "price", "nodes", "hold_to"], kinds.TENDER),
    **dict.fromkeys(["seed", "source", "frozen_hash"], kinds.TENDER),
    **dict.fromkeys(["min_fom", "max_spread"], kinds.ACCEPTANCE),
    **dict.fromkeys(["max_age", "pause", "trouble"], kinds.NIGHTS),
}


def find_matplotlib() -> bool:
    """If this Python lacks it, starts afresh in the environment that `make setup` put it in."""
    if importlib.util.find_spec("matplotlib"):
        return True

    environment = ROOT / ".venv"
    python = environment / "bin/python"
    already_there = Path(sys.prefix).resolve() == environment.resolve()
    if python.exists() and not already_there:
        os.execv(str(python), [str(python), *sys.argv])
    return False


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULTS", help="folders of results, or files")
    add("-o", "--output", type=Path, default=PAGE, metavar="FILE", help=f"default: {PAGE}")
    add("--csv", type=Path, metavar="FILE", help="default: the page's name with .csv")
    add("--csv-only", action="store_true", help="write no page")
    add("--title", default="halocg results")
    add("--by-folder", action="store_true", help="runs without a -label take their folder's name")
    add("--kind", choices=kinds.KINDS, help="what the page opens with (default: guessed)")
    add_demands(parser)
    add_history_options(parser)
    add_terms_options(parser)
    return parser.parse_args()


def kind_asked_for(arguments: argparse.Namespace, guess: str) -> str:
    """An option that only one kind of page can honour asks for that kind."""
    given = {name for name, value in vars(arguments).items() if value not in (None, [])}
    implied = {OWN_OPTIONS[name]: name for name in OWN_OPTIONS if name in given}
    kind = str(arguments.kind or next(iter(implied), None) or guess)

    for other, name in implied.items():
        if other != kind:
            raise BadInput(f"--{name.replace('_', '-')} is for --kind {other}, not {kind}")
    return kind


def named_by_folder(runs: Iterable[Result], given: List[Path]) -> Runs:
    """As score does, so that a bid without a -label cannot vanish from the ranking."""
    folders = systems_of(given, by_folder=True)
    named = list(runs)
    for run in named:
        run.system = run.system or folders.get(run.path, "")
    return named


def rules_for(run: Result, kind: str, terms: Terms, arguments: argparse.Namespace) -> Rules:
    """As check's. But among bids, score decides whom --input and --min-nodes hold."""
    named = input_of(run, terms)
    if kind == kinds.TENDER:
        return rules_from(arguments, named)._replace(nodes=rules_of(named).nodes)

    if kind == kinds.ACCEPTANCE and terms.inputs and named not in terms.inputs:
        named = terms.inputs[0]
    return rules_from(arguments, named)._replace(may_be_short=may_be_short(run, arguments))


def checker(
    kind: str, terms: Terms, arguments: argparse.Namespace
) -> Callable[[Result], Judgement]:
    def check(run: Result) -> Judgement:
        judgement = judge(run, rules_for(run, kind, terms, arguments))
        hold_to_promise(judgement, arguments.min_fom)
        return judgement

    return check


def page_of(title: str, analysis: Analysis, charts: bool) -> str:
    if analysis.duplicates:
        field("Note", f"{counted(analysis.duplicates, 'duplicate')} not plotted")
    if not charts:
        field("Note", NO_CHARTS)
        return page(title, analysis, None)

    from ..report.sections import sections  # which needs matplotlib

    return page(title, analysis, sections(analysis))


def table_beside(arguments: argparse.Namespace) -> Path:
    table: Path = arguments.csv or arguments.output.with_suffix(".csv")
    if ".json" in (arguments.output.suffix.lower(), table.suffix.lower()):
        raise BadInput("a report may not take a .json name, which could be a result's")
    return table


def main() -> int:
    arguments = parse_arguments()
    terms = terms_from(arguments, arguments.results)
    if arguments.output.is_dir():
        arguments.output /= PAGE
    table = table_beside(arguments)

    files = systems_of(arguments.results, arguments.by_folder)
    note_files = [path for given in arguments.results for path in notes.files_in(given)]
    written = [table] if arguments.csv_only else [table, arguments.output]
    outputs.refuse_overlap(
        written, [*files, *note_files, *map(Path, arguments.input + arguments.terms)]
    )
    charts = not arguments.csv_only and find_matplotlib()

    accepted, unreadable = notes.load_all(arguments.results)
    rest = each_loaded(files, unreadable)
    first = kinds.enough_to_tell(rest)
    if not first:
        raise BadInput(unreadable[0])

    kind = kind_asked_for(arguments, kinds.NIGHTS if note_files else kinds.kind_of(first))
    runs: Iterable[Result] = itertools.chain(first, rest)
    if kind == kinds.TENDER:
        runs = named_by_folder(runs, arguments.results)
    check = checker(kind, terms, arguments)

    # The page is made before either file is written, so that a refusal leaves both as they were.
    markup = ""
    if arguments.csv_only:
        ledger = Ledger(map(check, runs))
    else:
        expected = expectations_from(arguments, accepted)
        request = Request(kind, check, terms, arguments.min_fom, expected, arguments.results)
        analysis = analysis_of(runs, unreadable, request)
        ledger, markup = analysis.ledger, page_of(arguments.title, analysis, charts)
    field("Unreadable", *unreadable)

    outputs.write_whole(table, ledger.as_csv())
    field("Table", table)
    if markup:
        outputs.write_whole(arguments.output, markup)
        field("Page", arguments.output)
    return 0
