"""What a study varies: the words of its `vary` setting, and the combinations that they make."""

import contextlib
import itertools
import re
from typing import Dict, List, NamedTuple, Sequence

from .. import BadInput
from ..results import options
from ..results.option_table import OPTIONS, PROBLEM, with_role

MAX_CASES = 1000  # each takes two launches at the least
MAX_NAME_LETTERS = 60  # of one value, in the name of a case's folder
RANKS = "ranks"
# Runs that differ in one of these do different work, and their FOMs do not compare.
SAME_FOR_ALL = [*with_role(PROBLEM), "coefficient_seed"]
# These make a run that has no FOM, or one for each copy.
WITHOUT_ONE_FOM = ("probe", "dry_run", "per_node")


class Choice(NamedTuple):
    """One value of an option, or a combination of several."""

    name: str
    options: List[str]
    ranks: int = 0  # or the study's own


Axis = List[Choice]


def choice_of(option: str, text: str) -> Choice:
    """Raises BadInput if the option does not take the value."""
    value = options.value_in(options.Mention("", option, text))
    if OPTIONS[option].kind is not str or OPTIONS[option].choices:
        text = str(value).lower()  # so that two spellings are one case

    name = text if OPTIONS[option].choices else f"{option}={text}"
    name = re.sub(r"[^A-Za-z0-9_.=+]", "_", name)[-MAX_NAME_LETTERS:]
    return Choice(name, [f"-{option}", text])


def split_of(text: str) -> Choice:
    """As in 4x2, for four ranks of two threads; or just 4."""
    found = re.fullmatch("([0-9]+)(?:x([0-9]+))?", text)
    if not found:
        raise BadInput(f"{text!r:.60} is neither RANKS nor RANKSxTHREADS")

    ranks = options.value_in(options.Mention("", RANKS, found.group(1)))
    if found.group(2) is None:
        return Choice("", [], ranks)
    return choice_of("threads", found.group(2))._replace(ranks=ranks)


def values_in(option: str, words: List[str]) -> List[str]:
    """Commas part values too, unless they may belong to one, as in -device_map 1,0."""
    kind = OPTIONS.get(option)
    if kind and kind.kind is str and not kind.choices:
        return [word.rstrip(",") for word in words if word.rstrip(",")]

    text = " ".join(words)
    if re.search("[0-9],0[0-9]{2}", text):  # as in 1,024
        raise BadInput(f"{text!r:.60} may be one number or two; write it without the comma")
    return re.sub("[,|]", " ", text).split()


def axis_of(option: str, words: List[str]) -> Axis:
    texts = values_in(option, words)
    if not texts:
        raise BadInput(f"{option} has no values; list them after it")

    choices = [split_of(text) if option == RANKS else choice_of(option, text) for text in texts]
    return list({(choice.ranks, *choice.options): choice for choice in choices}.values())


def axes_in(words: Sequence[str]) -> List[Axis]:
    """Each option begins an axis, and the words up to the next are its values."""
    values: Dict[str, List[str]] = {}
    option = ""
    for word in words:
        head, *attached = re.split("[=:]", word, maxsplit=1)
        name = head.lstrip("-").lower()

        if options.is_option(word) or name in OPTIONS:
            if name in values:
                raise BadInput(f"{name} appears twice; list all its values once")
            option = name
            values[option] = attached
        elif not option:
            raise BadInput(f"{word!r:.60} is neither an option nor {RANKS}")
        elif word not in ("=", ":"):
            values[option].append(word)

    if "threads" in values and any("x" in word for word in values.get(RANKS, [])):
        raise BadInput("the threads are given both with the ranks and by -threads")
    return [axis_of(name, listed) for name, listed in values.items()]


def require_few_enough(cases: int) -> None:
    if cases > MAX_CASES:
        raise BadInput(f"that makes {cases} cases, and the limit is {MAX_CASES}")


def combinations(axes: Sequence[Axis]) -> List[Choice]:
    count = 1
    for axis in axes:
        count *= len(axis)
    require_few_enough(count)

    combined = []
    for choices in itertools.product(*axes):
        name = "-".join(choice.name for choice in choices if choice.name)
        words = [word for choice in choices for word in choice.options]
        ranks = max((choice.ranks for choice in choices), default=0)
        combined.append(Choice(name, words, ranks))
    return combined


def stated_by(words: Sequence[str]) -> options.Settings:
    """What these options set. Those that the tools do not know are left for halocg to judge."""
    stated: options.Settings = {}
    for mention in options.mentions(words):
        with contextlib.suppress(BadInput):
            options.store(stated, mention)
    return stated


def settings_of(words: Sequence[str]) -> options.Settings:
    return options.in_force(stated_by(words))


def require_one_problem(settings: List[options.Settings], rank_counts: List[int]) -> None:
    """Refuses cases whose FOMs would not compare, as far as their options show."""
    for name in WITHOUT_ONE_FOM:
        if any(each[name] for each in settings):
            raise BadInput(f"a run with -{name} has no one FOM to choose by")

    for name in SAME_FOR_ALL:
        if len({each[name] for each in settings}) > 1:
            raise BadInput(f"the cases differ in -{name}, but all must solve the same problem")

    for name in ("n_per_rank", "memory_fraction"):
        if settings[0][name] and len(set(rank_counts)) > 1:
            raise BadInput(f"-{name} gives each count of ranks another problem; size it with -n")
