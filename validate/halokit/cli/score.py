"""Ranks systems by the median FOM of their jobs, and holds each submission to the run rules.

A system is its -label, or else the name of the folder given.
A vendor gives the buyer's --terms and one folder, to learn whether it would be ranked.
Exit status: 0 the rules are kept; 1 a submission breaks one or is missing, or a delivery is too
slow; 2 a bid has an unreadable file or a stray label, and only the others are ranked; 3 the seeded
jobs that --seed demands are too noisy to judge.
"""

import argparse
from pathlib import Path

from ..base import outputs
from ..base.console import field, say, say_table
from ..decide.admission import admitted
from ..decide.bids import Scores, scores_of
from ..report import spreadsheet, tables
from ..results.files import load_all, systems_of
from .arguments import Parser, add_terms_options, terms_from


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write the table")
    add_terms_options(parser)
    return parser.parse_args()


def show(scores: Scores) -> None:
    for table in (tables.submissions_table, tables.promises_table, tables.standings_table):
        if table(scores):
            say_table(table(scores))
            say()

    for label, remark in tables.remarks_of(scores):
        field(label, remark)


def show_ranked(scores: Scores) -> None:
    field("Ranked", ", ".join(own.system for own in scores.standings if own.place) or "none")
    for own in scores.standings:
        if not own.place:
            field("Not ranked", f"{own.system}: {own.obstacle}")


def show_delivery(scores: Scores) -> None:
    obstacles = {own.system: own.obstacle for own in scores.standings}
    of_bid = obstacles.pop(scores.reference)
    for system, obstacle in obstacles.items():
        if obstacle:
            field("Delivery", f"{system} is not accepted: {obstacle}")
        elif of_bid:
            field("Delivery", f"{system} is not accepted, as the bid does not stand: {of_bid}")
        else:
            field("Delivery", f"{system} fulfils the bid of {scores.reference}")


def main() -> int:
    arguments = parse_arguments()
    files = systems_of(arguments.folders, by_folder=True)
    outputs.refuse_overlap([arguments.csv], [*files, *map(Path, arguments.input + arguments.terms)])

    terms = terms_from(arguments, arguments.folders)
    runs, unreadable = load_all(files)
    runs, refusals = admitted(arguments.folders, runs, unreadable, terms)
    scores = scores_of(runs, terms, refusals)

    if arguments.csv:
        outputs.write_whole(arguments.csv, spreadsheet.scores_as_csv(scores))
    show(scores)
    if scores.terms.is_delivery:
        show_delivery(scores)
    else:
        show_ranked(scores)

    status, words = scores.outcome()
    field("Score", words)
    return status
