"""The outcome of a tender in sentences: who won, how surely, and what was compared."""

from typing import List

from ..base.console import listed
from ..decide.bids import MOST_SYSTEMS_NAMED, Scores, weight_of
from ..decide.ranking import Standing, margin_between

MOST_EXCLUDED_NAMED = 3  # the table below the verdict has them all


def name_of(standing: Standing) -> str:
    return f"{standing.system} (projected)" if standing.projected else standing.system


def on_first_place(scores: Scores) -> str:
    ranked = [standing for standing in scores.standings if standing.place]
    if not ranked:
        return "No system can be ranked."
    if len(ranked) == 1:
        return f"Only {name_of(ranked[0])} can be ranked."

    standard = scores.terms.standard
    confidence = f"{100 * standard.confidence:g}% confidence"
    winners = [name_of(standing) for standing in ranked if standing.place == 1]
    if len(winners) > 1:
        return (
            f"{listed(winners, MOST_SYSTEMS_NAMED)} tie for first place: "
            f"at {confidence}, noise could explain their differences."
        )

    first, second = ranked[:2]
    lead = (first.overall or 1) / (second.overall or 1) - 1
    claim = f"{name_of(first)} is first, {lead:.1%} faster than {second.system}"
    margin = margin_between(first.level, second.level, standard)
    if first.level.centre - second.level.centre <= margin:
        return f"{claim}, whose figure is too uncertain to earn a tie."
    return f"{claim}. At {confidence}, that is more than noise."


def on_prices(scores: Scores) -> List[str]:
    prices = dict(scores.terms.prices)
    worth = []
    for standing in scores.standings:
        if standing.place and standing.system in prices:
            worth.append(((standing.overall or 0) / prices[standing.system], standing.system))
    if len(worth) < 2:
        return []

    (second, rival), (best, name) = sorted(worth)[-2:]
    return [f"For the price, {name} gives {best / second - 1:.0%} more than {rival}."]


def on_exclusions(scores: Scores) -> List[str]:
    excluded = [standing for standing in scores.standings if not standing.place]
    sentences = [
        f"{standing.system} is excluded ({standing.obstacle})."
        for standing in excluded[:MOST_EXCLUDED_NAMED]
    ]
    if len(excluded) > MOST_EXCLUDED_NAMED:
        sentences.append(f"So are {len(excluded) - MOST_EXCLUDED_NAMED} more.")
    return sentences


def verdict_of(scores: Scores) -> str:
    """Who won and how surely, who gives most for the money, and who is out."""
    return " ".join([on_first_place(scores), *on_prices(scores), *on_exclusions(scores)])


def terms_of(scores: Scores) -> str:
    """What was compared."""
    terms = scores.terms
    rows = [row for row in scores.submissions if row.system == scores.reference]
    compared = [f"{row.input}, {row.tier} (weight {weight_of(row, terms):g})" for row in rows]
    seed = "was not demanded" if terms.seed is None else f"was demanded, with seed {terms.seed}"

    words = (
        f"Overall is a system's speed as a multiple of {scores.reference}'s: the weighted "
        "geometric mean of its ratios of the figure of merit (FOM), each the median of its jobs. "
        f"Compared: {'; '.join(compared)}. "
        "The FOM is the unknowns a second of a sparse solve; baseline solves as a library does, "
        "and tuned as the machine can. Proof that no bid gains from the test matrix's repeated "
        f"values {seed}."
    )
    if terms.prices:
        words += (
            " For the price is Overall over the price, as a multiple of the reference's or lowest."
        )
    return words
