"""The outcome of a tender in sentences: who won, how surely, and what was compared."""

from typing import List

from ..base.console import listed
from ..decide.bids import MOST_SYSTEMS_NAMED, Scores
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
    margin = margin_between(first.level, second.level, scores.standard)
    if first.level.centre - second.level.centre <= margin:
        return f"{claim}, whose figure is too uncertain to earn a tie."
    return f"{claim}. At {confidence}, that is more than noise."


def on_prices(scores: Scores) -> List[str]:
    priced = [standing for standing in scores.standings if standing.price_place]
    if len(priced) < 2:
        return []

    best_buys = [name_of(standing) for standing in priced if standing.price_place == 1]
    if len(best_buys) > 1:
        return [f"For the price, {listed(best_buys, MOST_SYSTEMS_NAMED)} cannot be told apart."]

    second, best = sorted(priced, key=lambda standing: standing.for_the_price or 0)[-2:]
    lead = (best.for_the_price or 1) / (second.for_the_price or 1) - 1
    return [f"For the price, {name_of(best)} gives {lead:.0%} more than {second.system}."]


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
    weights = scores.weights.items()
    compared = [f"{name}, {tier} (weight {weight:g})" for (name, tier), weight in weights]
    seed = "was not demanded" if terms.seed is None else f"was demanded, with seed {terms.seed}"

    words = (
        f"Overall is a system's speed as a multiple of {scores.reference}'s: the weighted "
        "geometric mean of its ratios of the figure of merit (FOM), each the median of its jobs. "
        f"Compared: {'; '.join(compared)}. "
        "The FOM is the unknowns a second of a sparse solve; baseline solves as a library does, "
        "and tuned as the machine can. Proof that no bid gains from the test matrix's repeated "
        f"values {seed}."
    )
    if terms.offered_nodes:
        words += (
            " Each FOM is multiplied by the number of such jobs that fit in the nodes on offer."
        )
    if terms.prices:
        words += (
            " For the price is Overall over the price, as a multiple of the reference's or lowest."
        )
    return words
