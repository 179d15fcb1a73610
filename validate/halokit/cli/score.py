"""Ranks systems by the median FOM of their jobs, and holds each submission to the run rules.

A system is its -label, or else the name of the folder given.
Exit status: 0 the rules are kept, 1 a submission breaks one, 2 unreadable, 3 the seeded jobs
that --seed demands are too noisy to judge.
"""

import argparse
from pathlib import Path

from ..base import outputs
from ..base.console import counted, field, say, say_table
from ..decide.bid_inputs import refuse_shared_labels
from ..decide.bids import Scores, scores_of
from ..report import spreadsheet, tables
from ..results.files import by_folder_given, load, systems_of
from .arguments import Parser, add_terms_options, terms_from

# Exit statuses.
RULES_KEPT = 0
RULES_BROKEN = 1
UNSETTLED = 3


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write the table")
    add_terms_options(parser)
    return parser.parse_args()


def show(scores: Scores) -> None:
    say_table(tables.submissions_table(scores))
    say()
    say_table(tables.standings_table(scores))
    say()
    for label, remark in tables.remarks_of(scores):
        field(label, remark)


def conclude(scores: Scores) -> int:
    """Prints the last line, and returns the exit status."""
    total = counted(len(scores.submissions), "submission")
    broken = [row for row in scores.submissions if row.faults]
    if broken:
        field("Score", f"RULES BROKEN (by {len(broken)} of {total})")
        return RULES_BROKEN
    if scores.unsettled():
        field("Score", f"UNSETTLED ({len(scores.unsettled())} of {total})")
        return UNSETTLED

    field("Score", f"RULES KEPT ({total})")
    return RULES_KEPT


def main() -> int:
    arguments = parse_arguments()
    files = systems_of(arguments.folders, by_folder=True)
    outputs.refuse_overlap([arguments.csv], [*files, *map(Path, arguments.input)])

    runs = [load(path, system) for path, system in files.items()]
    refuse_shared_labels(by_folder_given(arguments.folders, runs))
    scores = scores_of(runs, terms_from(arguments))

    if arguments.csv:
        outputs.write_whole(arguments.csv, spreadsheet.scores_as_csv(scores))
    show(scores)
    return conclude(scores)
