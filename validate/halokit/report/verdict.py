"""The outcome of a tender in sentences: who won, how surely, and what was compared."""

from typing import List

from ..base.console import listed
from ..decide.bids import MOST_SYSTEMS_NAMED, RULES_KEPT, Scores
from ..decide.ranking import Standing, margin_between

MOST_EXCLUDED_NAMED = 3  # the table below the verdict has them all


def name_of(standing: Standing) -> str:
    return f"{standing.system} (projected)" if standing.projected else standing.system


def all_of(names: List[str]) -> str:
    """Two or more, as in "a, b and c"."""
    if len(names) > MOST_SYSTEMS_NAMED:
        return listed(names, MOST_SYSTEMS_NAMED)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def on_first_place(scores: Scores) -> List[str]:
    """The headline, and how sure it is."""
    ranked = [standing for standing in scores.standings if standing.place]
    if not ranked:
        return ["No system can be ranked."]
    if len(ranked) == 1:
        return [f"Only {name_of(ranked[0])} can be ranked."]

    standard = scores.terms.standard
    confidence = f"{100 * standard.confidence:g}% confidence"
    winners = [name_of(standing) for standing in ranked if standing.place == 1]
    if len(winners) > 1:
        return [
            f"{all_of(winners)} tie for first place.",
            f"At {confidence}, noise could explain their differences.",
        ]

    first, second = ranked[:2]
    ratio = (first.overall or 1) / (second.overall or 1)
    lead = f"{ratio - 1:.1%} faster than" if ratio < 2 else f"{ratio:.2f} times as fast as"
    claim = f"{name_of(first)} is first, {lead} {second.system}."
    margin = margin_between(first.level, second.level, scores.standard)
    if first.level.centre - second.level.centre <= margin:
        return [claim, f"The figure of {second.system} is too uncertain to earn a tie."]
    return [claim, f"At {confidence}, that is more than noise."]


def on_prices(scores: Scores) -> List[str]:
    priced = [standing for standing in scores.standings if standing.price_place]
    if len(priced) < 2:
        return []

    best_buys = [name_of(standing) for standing in priced if standing.price_place == 1]
    if len(best_buys) > 1:
        return [f"For the price, {all_of(best_buys)} cannot be told apart."]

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


def on_delivery(scores: Scores) -> str:
    status, _ = scores.outcome()
    if status == RULES_KEPT:
        return f"Accept. The delivery fulfils the bid of {scores.reference}."
    if any(row.shortfall for row in scores.submissions):
        return f"Not accepted. The delivery is slower than the bid of {scores.reference}."
    return f"Not accepted. The delivery is not shown to fulfil the bid of {scores.reference}."


def on_promises(scores: Scores) -> List[str]:
    """What a winner's place rests on, if that is no measurement."""
    sentences = []
    for standing in scores.standings:
        if standing.place == 1 and standing.projected:
            words = f"The figure of {standing.system} is a promise, not a measurement."
            if standing.unscaled and standing.overall:
                words += (
                    f" On the hardware that it measured, its {standing.overall:.3f} "
                    f"would be {standing.unscaled:.3f}."
                )
            sentences.append(words)
    return sentences


def verdict_of(scores: Scores) -> List[str]:
    """Who won and how surely. Then what that rests on, the best buy, and who is out."""
    if scores.terms.is_delivery:
        return [on_delivery(scores)]
    return [
        *on_first_place(scores),
        *on_promises(scores),
        *on_prices(scores),
        *on_exclusions(scores),
    ]


def terms_of(scores: Scores) -> List[str]:
    """What was compared, and what the columns mean."""
    terms = scores.terms
    weights = scores.weights.items()
    compared = [f"{name}, {tier} (weight {weight:g})" for (name, tier), weight in weights]

    sentences = [
        f"Overall is a system's speed as a multiple of {scores.reference}'s: the weighted "
        "geometric mean of its ratios of the figure of merit (FOM), each the median of its jobs.",
        "The FOM is the unknowns a second of a sparse solve, or the GFLOP/s of a product. "
        "The baseline tier works as a library does, and the tuned tier as the machine can.",
        f"Compared: {'; '.join(compared)}.",
    ]
    if terms.offered_nodes:
        sentences.append("Each FOM is multiplied by the number of such jobs that fit in the nodes.")
    if any(standing.unscaled for standing in scores.standings):
        sentences.append("Unscaled is a projection's figure on the hardware that was measured.")
    if terms.prices:
        sentences.append(
            "For the price is Overall over the price, as a multiple of the reference's or lowest."
        )

    seed = "was not demanded" if terms.seed is None else f"was demanded, with seed {terms.seed}"
    return [*sentences, f"Proof that no bid gains from the test matrix's repeated values {seed}."]
