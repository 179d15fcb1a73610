"""The arguments that several commands share, and their types."""

import argparse
import datetime
from typing import Callable, Optional, Tuple

from ..check.judgement import Rules, rules_of
from ..decide.submission import Terms
from ..results import inputs
from ..results.option_table import value_of
from ..stats.noise import Standard

# Wide enough for any unit, while sums and ratios stay finite.
MOST_WEIGHT = 1e6
LEAST_PRICE = 1e-9
MOST_PRICE = 1e18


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
    parser: Parser, name: str, limits: Tuple[float, float], default: Optional[float], meaning: str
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


def add_standard_options(parser: Parser) -> None:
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


def add_since_option(parser: Parser) -> None:
    parser.add_argument(
        "--since", type=day, metavar="DATE", help="accept all before this day (YYYY-MM-DD, UTC)"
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


def seed(text: str) -> int:
    return int(value_of("coefficient_seed", text))


def add_terms_options(parser: Parser) -> None:
    """The options that give the terms of a tender."""
    parser.add_argument(
        "--reference", metavar="SYSTEM", help="the system whose ratio is 1 (default: the first)"
    )
    parser.add_argument(
        "--weight",
        action="append",
        default=[],
        type=weight,
        metavar="NAME=W",
        help="of an input, a tier or INPUT/TIER in the overall mean (default 1); may be repeated",
    )
    parser.add_argument(
        "--price",
        action="append",
        default=[],
        type=price,
        metavar="SYSTEM=P",
        help="of a system, in any one unit; may be repeated",
    )

    parser.add_argument("--min-nodes", type=count, metavar="N", help="default: the input's, or 1")
    parser.add_argument(
        "--frozen-hash", metavar="HASH", help="of the release named (default: these tools' own)"
    )
    parser.add_argument(
        "--seed", type=seed, metavar="S", help="demand jobs with -coefficient_seed S too"
    )
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="FILE",
        help="your own input, for the runs started from a file of that name; may be repeated",
    )

    add_standard_options(parser)


def terms_from(arguments: argparse.Namespace) -> Terms:
    own_inputs = [inputs.load(name) for name in arguments.input]
    return Terms(
        reference=arguments.reference,
        weights=arguments.weight,
        seed=arguments.seed,
        inputs=own_inputs,
        standard=standard_from(arguments),
        prices=arguments.price,
        nodes=arguments.min_nodes,
        frozen_hash=arguments.frozen_hash,
    )
