"""The choices that many tests run through, and a way to need few of their combinations."""

import itertools

TIERS = ["baseline", "tuned"]
VARIANTS = ["-ksp_type cg", "-ksp_cg_single_reduction", "-ksp_type pipecg"]
NORMS = ["preconditioned", "unpreconditioned", "natural"]
SOLVERS = [f"-tier {tier} {variant}" for tier in TIERS for variant in VARIANTS]


def pairs_in(combination):
    return set(itertools.combinations(enumerate(combination), 2))


def every_pair(*axes):
    """Combinations of one value from each axis, in which any two values of different axes meet.

    Each is the first of those that bring most new pairs, so the list is always the same.
    """
    candidates = {values: pairs_in(values) for values in itertools.product(*axes)}
    unmet = set().union(*candidates.values())
    chosen = []
    while unmet:
        best = max(candidates, key=lambda values: len(candidates[values] & unmet))
        chosen.append(best)
        unmet -= candidates[best]
    return chosen
