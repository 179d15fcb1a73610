"""What is demanded of a result, and what was found in it."""

import math
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional

from ..results.inputs import Input
from ..results.option_table import SOLVE_STANDARD
from ..results.result import Result
from ..results.schema import Data

# A figure that is worked out again may differ by this share: far more than doubles round by, and
# far less than would be worth a forgery.
ROUNDING = 1e-9


class Rules(NamedTuple):
    """What the buyer demands, beyond a correct run."""

    input: Optional[Input] = None
    tier: Optional[str] = None
    rtol: float = SOLVE_STANDARD["ksp_rtol"]  # the loosest, where there is no input
    samples: int = 3  # at least
    seconds: float = 0  # that the samples fill, at least
    node_spread: Optional[float] = None  # of the copies' FOMs, at most
    atol: float = SOLVE_STANDARD["ksp_atol"]  # the loosest, where there is no input
    nodes: int = 1  # at least
    fit_nodes: bool = True  # copies, and the links of a probe, were found healthy
    may_be_short: bool = False  # too few samples or seconds then get only a note


def rules_of(named: Optional[Input]) -> Rules:
    if not named:
        return Rules()
    return Rules(named, named.tier, samples=named.samples, seconds=named.seconds, nodes=named.nodes)


# For studies and plots, whose runs may vary anything.
ANY_CORRECT_RUN = Rules(rtol=1, atol=math.inf, samples=1, fit_nodes=False)


class Lacking(Exception):
    """The result lacks something that it should have, and without which a rule cannot go on."""


class Unrecorded(Exception):
    """A rule needs a key that the result cannot be expected to have. That is no fault."""


class Judgement:
    """The findings on one result. A rule is a function that adds to them."""

    def __init__(self, result: Result, rules: Rules) -> None:
        self.result = result
        self.rules = rules
        self.faults: List[str] = []
        self.confirmed: List[str] = []
        self.notes: List[str] = []
        self.blamed: Dict[int, str] = {}  # why a copy is at fault, by its first rank

    def verdict(self) -> str:
        if self.result.mode == "dry_run":
            return "dry run"
        return "REJECTED" if self.faults else "PASSED"

    def apply(self, *rules: Callable[["Judgement"], None]) -> None:
        """A rule ends at the first key that it misses, and the next rule is still applied."""
        for rule in rules:
            try:
                rule(self)
            except Lacking as lack:
                self.reject(str(lack))
            except Unrecorded:
                continue

    def need(self, key: str) -> Any:
        """The value at a dotted key. If there is none, the rule ends here."""
        if key in self.result.unrecorded:
            raise Unrecorded(key)

        value = self.result.get(key)
        if value is None or value == []:
            raise Lacking(f"the result has no {key}")
        return value

    def reject(self, fault: str) -> None:
        self.faults.append(fault)

    def blame(self, copies: Iterable[Data], why: str) -> None:
        """A fault names only the first few of its copies. This keeps them all, for the report."""
        for copy in copies:
            self.blamed.setdefault(copy.get("first_rank", 0), why)

    def require(self, holds: bool, fault: str) -> None:
        if not holds:
            self.reject(fault)

    def require_equal(self, key: str, right: float, source: str, abs_tol: float = 0) -> None:
        """A count must be exact. `abs_tol` is for a figure that may cancel to nothing.

        `source` says where the right value comes from, as in "the samples give".
        """
        stated = self.need(key)
        if isinstance(right, int):
            agrees = stated == right
        else:
            agrees = math.isclose(stated, right, rel_tol=ROUNDING, abs_tol=abs_tol)

        self.require(agrees, f"{key} is {stated:.12g}, but {source} {right:.12g}")

    def require_within(self, key: str, low: float, high: float, source: str) -> None:
        stated = self.need(key)
        if low * (1 - ROUNDING) <= stated <= high * (1 + ROUNDING):
            return

        bound = f"at least {low:.6g}" if stated < low else f"at most {high:.6g}"
        self.reject(f"{key} is {stated:.6g}, but {source} {bound}")
