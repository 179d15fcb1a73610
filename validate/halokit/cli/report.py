"""Turns halocg results into one self-contained HTML page, and a CSV table beside it.

The charts need matplotlib. Exit status: 0 written, 2 nothing readable or nowhere to write.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from .. import ROOT, BadInput
from ..base import outputs
from ..base.console import counted, field
from ..check.judgement import rules_of
from ..check.rules import judge
from ..decide.bid_inputs import input_of, refuse_shared_labels
from ..report.conclusions import Analysis, analysis_of, by_date
from ..report.page import NO_CHARTS, page
from ..report.spreadsheet import runs_as_csv
from ..results.files import by_folder_given, load_all, systems_of
from .arguments import Parser, add_since_option, add_terms_options, terms_from

PAGE = "report.html"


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
    add_since_option(parser)
    add_terms_options(parser)
    return parser.parse_args()


def page_of(title: str, analysis: Analysis, charts: bool) -> str:
    if analysis.duplicates:
        field("Note", f"{counted(analysis.duplicates, 'duplicate')} not plotted")
    if not charts:
        field("Note", NO_CHARTS)
        return page(title, analysis, None)

    from ..report.sections import sections  # which needs matplotlib

    return page(title, analysis, sections(analysis))


def main() -> int:
    arguments = parse_arguments()
    terms = terms_from(arguments, arguments.results)

    if arguments.output.is_dir():
        arguments.output /= PAGE
    table = arguments.csv or arguments.output.with_suffix(".csv")
    if ".json" in (arguments.output.suffix.lower(), table.suffix.lower()):
        raise BadInput("a report may not take a .json name, which could be a result's")

    files = systems_of(arguments.results, arguments.by_folder)
    written = [table] if arguments.csv_only else [table, arguments.output]
    outputs.refuse_overlap(written, [*files, *map(Path, arguments.input)])
    charts = not arguments.csv_only and find_matplotlib()

    runs, unreadable = load_all(files)
    if not runs:
        raise BadInput(unreadable[0])
    field("Unreadable", *unreadable)
    judgements = [judge(run, rules_of(input_of(run, terms))) for run in runs]

    # The page is made before either file is written, so that a refusal leaves both as they were.
    markup = ""
    if not arguments.csv_only:
        analysis = analysis_of(judgements, unreadable, terms, arguments.since)
        if analysis.scores:
            bids = [run for run in runs if run.system]
            refuse_shared_labels(by_folder_given(arguments.results, bids))
        markup = page_of(arguments.title, analysis, charts)

    outputs.write_whole(table, runs_as_csv(by_date(judgements)))
    field("Table", table)
    if markup:
        outputs.write_whole(arguments.output, markup)
        field("Page", arguments.output)
    return 0
