"""Decides which cases a study that varies runs next, and which has won.

Each decision follows from the runs so far alone, so a search resumes from its result files.
"""

import collections
import math
import random
from typing import List, NamedTuple, Sequence

from ..decide.ranking import JOBS
from ..stats.noise import Standard
from .standings import OPENING_RUNS, Standings, Trial, standings_of

# As many as the run rules ask of a bid.
FRESH_RUNS = JOBS
# So few cases may take all their repeats, since half would leave too little to choose by.
FEW_CASES = 3
# A round spends at most this share of the runs that are left, so the field narrows as they go.
ROUND_SHARE = 1 / 6
LEAST_ROUND = 3
# The search ends early once no case can be faster than the leader by this much.
WORTH_FINDING = 0.01


class Search(NamedTuple):
    cases: List[str]  # that have not failed
    trials: List[Trial]  # in the order in which they ran
    budget: int  # of runs
    standard: Standard


def budget_for(cases: int, repeats: int) -> int:
    """With the winner's fresh runs, half of what it takes to repeat every case."""
    half = cases * repeats // 2 - FRESH_RUNS
    return max(half, min(cases, FEW_CASES) * repeats, cases * OPENING_RUNS)


def tied_with(leader: str, cases: Sequence[str], standings: Standings) -> List[str]:
    """The cases that may yet be faster than the leader, those that may gain most first."""
    hopes = {case: standings.greatest_gain(case, leader) for case in cases if case != leader}
    tied = [case for case, hope in hopes.items() if hope >= 0]
    return sorted(tied, key=lambda case: -hopes[case])


def contenders(search: Search) -> List[str]:
    left = search.budget - len(search.trials)
    if left < 2:
        return []

    standings = standings_of(search.trials, search.standard)
    leader = standings.leader(search.cases)
    rivals = tied_with(leader, search.cases, standings)
    if not rivals or standings.greatest_gain(rivals[0], leader) < WORTH_FINDING:
        return []

    size = min(max(math.ceil(ROUND_SHARE * left), LEAST_ROUND), left)
    return [leader, *rivals][:size]


def next_round(search: Search) -> List[str]:
    """The cases to run once more, in a shuffled order. Empty, once the search is over."""
    if not search.cases:
        return []

    runs = collections.Counter(trial.case for trial in search.trials)
    fewest = min(runs[case] for case in search.cases)
    if fewest < OPENING_RUNS:
        cases = [case for case in search.cases if runs[case] == fewest]
    else:
        cases = contenders(search)

    random.Random(len(search.trials)).shuffle(cases)
    return cases
