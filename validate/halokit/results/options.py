"""Reads options and options files as halocg does.

Throughout, `where` begins a message: it is "FILE:LINE: ", or empty on the command line.
"""

import codecs
import collections
import difflib
import os
import re
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence

from .. import ROOT, BadInput
from .option_table import OPTIONS, value_of

# halocg's own limits on options files, so that the tools refuse what it would refuse.
MAX_DEPTH = 32
MAX_FILES = 1000
MAX_FILE_BYTES = 1024 * 1024
MAX_WORDS_A_LINE = 256

# The options that size a problem: by the sides of its grid, or in some other way.
AXES = ("nx", "ny", "nz")
SIDES = ("n", *AXES)
OTHER_SIZES = ("f", "n_per_rank", "memory_fraction")

Settings = Dict[str, Any]


class Mention(NamedTuple):
    """An option as it was typed."""

    where: str
    name: str
    text: Optional[str]


def is_option(word: str) -> bool:
    """A negative number is not one."""
    return bool(re.match("-[-A-Za-z]", word))


def opens_quote(letter: str, word_so_far: str) -> bool:
    """A quote opens only at the start of a value, so the one in bob's.json is a letter."""
    at_start_of_value = not word_so_far or word_so_far.endswith(("=", ":"))
    return letter in "\"'" and at_start_of_value


def words_of(line: str, where: str) -> List[str]:
    """Splits a line at the blanks outside quotes, and drops its comment."""
    words: List[str] = []
    open_quote = ""
    in_word = False
    for letter in line:
        if not open_quote and letter == "#":
            break
        if not open_quote and letter in " \t\f":
            in_word = False
            continue

        if not in_word:
            words.append("")
            in_word = True

        if letter == open_quote:
            open_quote = ""
        elif not open_quote and opens_quote(letter, words[-1]):
            open_quote = letter
        else:
            words[-1] += letter

    if open_quote:
        raise BadInput(f"{where}a quote is not closed")
    if len(words) > MAX_WORDS_A_LINE:
        raise BadInput(f"{where}more than {MAX_WORDS_A_LINE} words on a line")
    return words


def lines_of(path: str, where: str) -> List[str]:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{where}cannot read options file {path}: {error.strerror}") from error

    if len(content) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_FILE_BYTES} bytes")
    if b"\0" in content:
        raise BadInput(f"{path} is binary or UTF-16; save it as UTF-8 text")

    text = codecs.decode(content, "utf-8-sig", "surrogateescape")
    # Text pasted from a document has no-break spaces. halocg blanks both bytes of each.
    text = text.replace("\N{NO-BREAK SPACE}", "  ")
    return re.split("\r\n|\r|\n", text)


def located(name: str, folder: str, where: str) -> str:
    """A path in an options file may mean a file beside it, or in the working directory."""
    beside = os.path.join(folder, name)
    if not os.path.exists(beside):
        return name

    if os.path.exists(name) and not os.path.samefile(name, beside):
        raise BadInput(f"{where}{name} is ambiguous: both {beside} and ./{name} exist")
    return beside


def file_or_named(name: str) -> str:
    """NAME or NAME.opts is a named input, unless a file has that name."""
    if os.path.exists(name) and not os.path.isdir(name):
        return name

    for path in (ROOT / "inputs").glob("*.opts"):
        if name in (path.name, path.stem):
            return str(path)
    return name


def mentions_among(words: Sequence[str], where: str, folder: str) -> Iterator[Mention]:
    """Pairs each option with its value: -name value, -name=value or -name alone."""
    unread = collections.deque(words)
    while unread:
        word = unread.popleft()
        if not is_option(word):
            raise BadInput(f"{where}{word!r:.60} is not an option, nor an option's value")

        name, equals, attached = re.sub("^--?", "", word).partition("=")
        name = "help" if name == "h" else name.lower()

        text = None
        if equals:
            text = attached
        elif unread and not is_option(unread[0]):
            text = unread.popleft()

        if text and name == "f":
            text = located(text, folder, where)
        elif text and name == "options_file":
            text = file_or_named(located(text, folder, where))
        yield Mention(where, name, text)


def mentions(words: Sequence[str]) -> Iterator[Mention]:
    """The options of a command line, each -options_file followed by those that it holds."""
    files_read = 0

    def expand(words: Sequence[str], where: str, folder: str, depth: int) -> Iterator[Mention]:
        nonlocal files_read
        for mention in mentions_among(words, where, folder):
            yield mention
            if mention.name != "options_file" or not mention.text:
                continue

            path = mention.text
            files_read += 1
            if depth == MAX_DEPTH or files_read > MAX_FILES:
                raise BadInput(
                    f"{where}{path} includes itself, or options files nest more than "
                    f"{MAX_DEPTH} deep or number more than {MAX_FILES}"
                )

            for number, line in enumerate(lines_of(path, where), 1):
                place = f"{path}:{number}: "
                yield from expand(words_of(line, place), place, os.path.dirname(path), depth + 1)

    return expand(words, where="", folder="", depth=0)


def value_in(mention: Mention) -> Any:
    """Raises BadInput for an unknown option, or a value that the option does not take."""
    where, name, text = mention
    if name not in OPTIONS:
        nearest = difflib.get_close_matches(name, OPTIONS, n=1)
        hint = f"; did you mean -{nearest[0]}?" if nearest else ""
        raise BadInput(f"{where}unknown option -{name:.60}{hint}")

    try:
        return value_of(name, text)
    except ValueError as error:
        found = f", not {text!r:.60}" if text else ""
        raise BadInput(f"{where}-{name} {error}{found}") from error


def store(stated: Settings, mention: Mention) -> None:
    """Of two options that set the same thing, the later wins."""
    name = mention.name
    value = value_in(mention)

    if name in SIDES + OTHER_SIZES:
        for other in OTHER_SIZES:
            stated.pop(other, None)
    stated[name] = value

    # PETSc's options stand for halocg's own.
    if name == "mat_type":
        backend_of = dict(zip(OPTIONS["mat_type"].choices, OPTIONS["backend"].choices))
        stated["backend"] = backend_of[value]
        stated.setdefault("tier", "baseline")
    if name == "use_gpu_aware_mpi":
        stated["transport"] = "gpu_mpi" if value else "staged"


def vec_type_of(backend: str) -> str:
    return "standard" if backend == "cpu" else backend


def in_force(stated: Settings) -> Settings:
    """Adds the defaults, some of which depend on other settings."""
    settings = {name: option.default for name, option in OPTIONS.items()}
    settings.update(stated)

    if any(name in stated for name in OTHER_SIZES):
        for side in SIDES:
            settings[side] = None
    else:
        if settings["stencil"] == "q2" and "n" not in stated:
            settings["n"] -= 1  # the default is even, and Q2 needs an odd side
        for axis in AXES:
            settings[axis] = stated.get(axis, settings["n"])

    settings["vec_type"] = stated.get("vec_type") or vec_type_of(settings["backend"])
    if "coefficient_seed" in stated:
        settings["ksp_norm_type"] = stated.get("ksp_norm_type", "natural")
    if settings["min_time"]:
        settings["repeat"] = stated.get("repeat", 1)
    return settings


def each_contradiction(settings: Settings) -> Iterator[str]:
    """Each reason for which halocg would refuse these settings."""
    has_even_side = any(settings[axis] and settings[axis] % 2 == 0 for axis in AXES)
    if settings["stencil"] == "q2" and has_even_side:
        yield "-stencil q2 needs an odd number of points a side"
    if settings["vec_type"] != vec_type_of(settings["backend"]):
        yield "-vec_type must agree with the back end"

    if settings["ksp_rtol"] >= 1:
        yield "-ksp_rtol must be less than 1"
    if settings["tier"] == "baseline" and settings["format"] not in ("auto", "csr"):
        yield "the baseline tier is CSR"
    if settings["ksp_cg_single_reduction"] and settings["ksp_type"] != "cg":
        yield "-ksp_cg_single_reduction goes with -ksp_type cg"

    if settings["coefficient_seed"] is not None and settings["f"]:
        yield "-coefficient_seed scales a stencil"
    reorders = settings["permute"] != "none" or settings["partition"] == "metis"
    needs_a_file = reorders or settings["mat_symmetric"] or settings["matload_block_size"]
    if needs_a_file and not settings["f"]:
        yield "-mat_symmetric, -matload_block_size, -permute and -partition metis are for a file"

    if (settings["ranks"] or settings["ranks_per_node"]) and not settings["dry_run"]:
        yield "-ranks goes with -dry_run"
    if settings["ranks_per_copy"] and not settings["per_node"]:
        yield "-ranks_per_copy goes with -per_node"
    if settings["probe"] and (settings["dry_run"] or settings["per_node"]):
        yield "-probe excludes -dry_run and -per_node"


def contradictions(settings: Settings) -> List[str]:
    return list(each_contradiction(settings))


def stated_in(path: Path) -> Settings:
    """What an options file sets. Raises BadInput if halocg would refuse it."""
    stated: Settings = {}
    for mention in mentions([f"-options_file={path}"]):
        store(stated, mention)

    found = contradictions(in_force(stated))
    if found:
        raise BadInput(f"{path}: {found[0]}")
    return stated
