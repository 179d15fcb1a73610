"""The arguments that several commands share, and their types."""

import argparse
import datetime
import shlex
from pathlib import Path
from typing import Any, Callable, Optional, Sequence, Tuple

from .. import BadInput
from ..check.judgement import Rules, rules_of
from ..decide.history import Expectations
from ..decide.release import Release, release_in
from ..decide.submission import RowName, Terms
from ..results import inputs
from ..results.files import folder_of
from ..results.notes import Note
from ..results.option_table import OPTIONS, value_of
from ..results.result import Result
from ..stats.noise import Standard

# Wide enough for any unit, while sums and ratios stay finite.
MOST_WEIGHT = 1e6
LEAST_PRICE = 1e-9
MOST_PRICE = 1e18
MOST_NODES = 10**8
MOST_DAYS = 1e5


class Parser(argparse.ArgumentParser):
    """Shows a command's docstring as its help, line for line."""

    def __init__(self, about: Optional[str]) -> None:
        super().__init__(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)


def number_in(low: float, high: float) -> Callable[[str], float]:
    """The type of an argument that is a number within these limits."""

    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return float(text)

    return number


def add_percent(
    parser: argparse.ArgumentParser,
    name: str,
    limits: Tuple[float, float],
    default: Optional[float],
    meaning: str,
) -> None:
    """An option that reads '5' or '5%' as 0.05."""

    def percentage(text: str) -> float:
        return number_in(*limits)(text.rstrip("% ")) / 100

    parser.add_argument(name, type=percentage, default=default, metavar="PERCENT", help=meaning)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_demands(parser: Parser) -> None:
    """The options that replace an input's rules or add a contract's. The report takes them too."""
    parser.add_argument(
        "--tier", choices=("baseline", "tuned"), help="default: the --input's, or either"
    )
    parser.add_argument(
        "--rtol",
        type=number_in(0, 1),
        default=Rules().rtol,
        help="the loosest -ksp_rtol allowed without a named input (default 1e-5)",
    )
    parser.add_argument("--min-samples", type=count, metavar="N", help="default: the input's, or 3")
    parser.add_argument(
        "--min-time", type=number_in(0, 1e7), metavar="S", help="default: the input's, or 0"
    )
    add_percent(
        parser,
        "--max-spread",
        limits=(0, 1e6),
        default=None,
        meaning="of the nodes' FOMs in a -per_node run (default: no limit)",
    )
    parser.add_argument(
        "--min-fom",
        type=number_in(0, 1e100),
        metavar="F",
        help="the promised FOM, in the result's unit, such as 2.5e9",
    )


def rules_from(arguments: argparse.Namespace, named: Optional[inputs.Input]) -> Rules:
    """The input's rules, except where the command line gives others."""
    of_input = rules_of(named)
    return Rules(
        input=named,
        tier=arguments.tier or of_input.tier,
        rtol=arguments.rtol,
        samples=arguments.min_samples or of_input.samples,
        seconds=of_input.seconds if arguments.min_time is None else arguments.min_time,
        node_spread=arguments.max_spread,
        nodes=arguments.min_nodes or of_input.nodes,
    )


def may_be_short(run: Result, arguments: argparse.Namespace) -> bool:
    """A study's runs are no bid, unless the command line demands something of them."""
    demands = (arguments.input, arguments.min_samples, arguments.min_time, arguments.min_fom)
    return bool(run.case) and not any(demands)


def add_standard_options(parser: argparse.ArgumentParser) -> None:
    """The options that say what counts as a change."""
    usual = Standard()
    add_percent(
        parser,
        "--threshold",
        limits=(0, 99),
        default=usual.threshold,
        meaning="the smallest change of speed that matters (default 5)",
    )
    add_percent(
        parser,
        "--confidence",
        limits=(50, 99.99),
        default=usual.confidence,
        meaning="of the intervals (default 95)",
    )
    add_percent(
        parser,
        "--noise",
        limits=(0, 100),
        default=usual.noise,
        meaning="the standard deviation between runs, if you know it (default: from the runs)",
    )


def standard_from(arguments: argparse.Namespace) -> Standard:
    return Standard(arguments.threshold, arguments.confidence, arguments.noise)


def day(text: str) -> str:
    try:
        return datetime.datetime.strptime(text, "%Y-%m-%d").date().isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date as YYYY-MM-DD") from None


def pause(text: str) -> Tuple[str, float]:
    label, _, days = text.rpartition("=")
    if not label:
        raise argparse.ArgumentTypeError(f"{text!r} is not LABEL=DAYS")
    return label.strip(), number_in(1, MOST_DAYS)(days)


def add_history_options(parser: argparse.ArgumentParser) -> None:
    """The options of a verdict on nights. The report takes them too."""
    add = parser.add_argument
    add("--since", type=day, metavar="DATE", help="drop runs before this day (YYYY-MM-DD, UTC)")
    add(
        "--max-age",
        type=number_in(0, MOST_DAYS),
        metavar="DAYS",
        help="fail if a daily job's latest run is older",
    )
    add(
        "--pause",
        type=pause,
        action="append",
        default=[],
        metavar="LABEL=DAYS",
        help="the most days between this label's runs (default: as of late); may be repeated",
    )
    add(
        "--trouble",
        action="append",
        default=[],
        metavar="TEXT",
        help="tell of work that the caller could not do, such as a launch; may be repeated",
    )


def expectations_from(arguments: argparse.Namespace, notes: Sequence[Note]) -> Expectations:
    return Expectations(
        arguments.since, arguments.max_age, arguments.pause, notes, arguments.trouble
    )


def weight(text: str) -> Tuple[str, float]:
    name, _, factor = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=WEIGHT")
    return name.strip(), number_in(0, MOST_WEIGHT)(factor)


def price(text: str) -> Tuple[str, float]:
    name, _, amount = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not SYSTEM=PRICE")
    return name.strip(), number_in(LEAST_PRICE, MOST_PRICE)(amount)


def offered_nodes(text: str) -> Tuple[str, int]:
    name, _, nodes = text.rpartition("=")
    if not name or not nodes.strip().isdecimal() or not 1 <= int(nodes) <= MOST_NODES:
        raise argparse.ArgumentTypeError(f"{text!r} is not SYSTEM=N, for 1 to {MOST_NODES} nodes")
    return name.strip(), int(nodes)


def row_name(text: str) -> RowName:
    name, _, tier = text.rpartition("/")
    if not name or tier.strip().lower() not in OPTIONS["tier"].choices:
        raise argparse.ArgumentTypeError(f"{text!r} is not INPUT/baseline or INPUT/tuned")
    return name.strip(), tier.strip().lower()


def seed(text: str) -> int:
    return int(value_of("coefficient_seed", text))


class TermsFile(argparse.Action):
    """Reads options from a file, as if they stood in its place on the command line."""

    def __call__(self, parser: Any, namespace: Any, path: Any, option: Any = None) -> None:
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
            words = shlex.split(text, comments=True)
        except ValueError as error:
            raise BadInput(f"{path} is not a list of options in UTF-8: {error}") from error

        file_parser = Parser(None)
        file_parser.prog = f"{parser.prog} --terms {path}"
        add_terms(file_parser)
        file_parser.parse_args(words, namespace)
        namespace.terms = [*namespace.terms, path]


def add_terms(parser: Parser) -> None:
    add = parser.add_argument

    def add_repeated(name: str, kind: Callable[[str], Any], form: str, meaning: str) -> None:
        meaning += "; may be repeated"
        add(name, action="append", default=[], type=kind, metavar=form, help=meaning)

    add_repeated("--require", row_name, "INPUT/TIER", "a row to bid (default: the reference's)")
    add_repeated(
        "--weight", weight, "NAME=W", "of an input, a tier or INPUT/TIER in the mean (default 1)"
    )
    add_repeated("--input", str, "FILE", "your own input, for the runs of its name or its problem")
    add("--seed", type=seed, metavar="S", help="demand jobs with -coefficient_seed S too")
    add("--min-nodes", type=count, metavar="N", help="of a job (default: the input's, or 1)")
    add(
        "--max-scale",
        type=number_in(1, 1e3),
        default=Terms().most_scale,
        metavar="F",
        help="how many times better than measured a projection's hardware may be (default 4)",
    )
    add(
        "--source",
        type=Path,
        metavar="FOLDER",
        help="the unedited sources of the release named (default: these tools' own)",
    )
    add("--frozen-hash", metavar="HASH", help="of the release named (default: that of --source)")

    add("--reference", metavar="SYSTEM", help="the system whose ratio is 1 (default: the first)")
    add("--hold-to", metavar="SYSTEM", help="at delivery: the bid that the others must fulfil")
    add_repeated("--nodes", offered_nodes, "SYSTEM=N", "on offer, to rank whole systems")
    add_repeated("--price", price, "SYSTEM=P", "of a system, in any one unit")

    add_standard_options(parser)


def add_terms_options(parser: Parser) -> None:
    """The options that give the terms of a tender."""
    parser.add_argument(
        "--terms",
        action=TermsFile,
        default=[],
        metavar="FILE",
        help="holds any of the options below; may be repeated",
    )
    add_terms(parser)


def release_from(folder: Optional[Path]) -> Optional[Release]:
    if folder is None:
        return None

    release = release_in(folder)
    if not release:
        raise BadInput(f"--source: {folder} holds no sources of halocg; 'make release' fails there")
    return release


def terms_from(arguments: argparse.Namespace, given: Sequence[Path]) -> Terms:
    """`given` are the folders or files of the bids."""
    if arguments.hold_to and arguments.reference not in (None, arguments.hold_to):
        raise BadInput("--hold-to makes its system the reference, so leave out --reference")

    return Terms(
        reference=arguments.hold_to or arguments.reference,
        required=arguments.require,
        weights=arguments.weight,
        seed=arguments.seed,
        inputs=[inputs.load(name) for name in arguments.input],
        standard=standard_from(arguments),
        prices=arguments.price,
        offered_nodes=arguments.nodes,
        least_nodes=arguments.min_nodes,
        most_scale=arguments.max_scale,
        release=release_from(arguments.source),
        frozen_hash=arguments.frozen_hash,
        is_delivery=bool(arguments.hold_to),
        folders=list(dict.fromkeys(map(folder_of, given))),
    )
