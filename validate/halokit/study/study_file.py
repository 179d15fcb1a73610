"""The syntax of a study's INI file: its sections, comments, quotes and words."""

import configparser
import re
import shlex
from pathlib import Path
from typing import Dict, List, NamedTuple, Pattern

from .. import ROOT

MAX_FILE_BYTES = 1 << 20  # a larger file is something else, given by mistake
SHARED_KEYS = ["options", "ranks", "environment", "program", "vary"]
STUDY_KEYS = [*SHARED_KEYS, "about", "repeats", "sweep_from", "events"]
CASE_KEYS = [*SHARED_KEYS, "against"]

# [study] or [case NAME], where the name is one word and may be in quotes.
TITLE = re.compile(r"""(?i)\s*(?:study|case\s+(["']?)(?P<name>\w[\w.+-]*)\1)\s*""")
# Replacing a match of either of the next two by its group drops a comment, and keeps a quotation.
# Quotes and backslashes protect what they hold, and a comment begins only where a word could.
PROTECTED_OR_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)[#;].*|\\\n""")
# In prose a comment's mark stands alone, unlike that of "Build #12".
QUOTED_OR_REMARK = re.compile(r"""("[^"]*"|^'[^']*')|(?<!\S)[#;]+(?!\S).*""")
# The ways to write "4x2", and to head a line of those.
TIMES = r"\s*[xX*\u00d7]\s*"
BETWEEN_COUNTS = re.compile(rf"(?<![\w./])([0-9]+){TIMES}([0-9]+)(?![\w./])")
RANKS_TIMES_THREADS = re.compile(rf"(?i)\branks{TIMES}threads\b")

Section = Dict[str, List[str]]  # the words of each setting


class Grammar(NamedTuple):
    """The sections that a kind of file may have: a shared one, and any number with a name."""

    title: Pattern[str]  # its group "name" is unset for the shared section
    if_title_is_wrong: str  # what such a title "is"
    shared_keys: List[str]
    named_keys: List[str]


STUDY = Grammar(
    title=TITLE,
    if_title_is_wrong="neither [study] nor [case NAME] with a one-word name",
    shared_keys=STUDY_KEYS,
    named_keys=CASE_KEYS,
)


def text_of(path: Path) -> str:
    """The file as UTF-8, with a word processor's no-break spaces made plain."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"larger than the limit of {MAX_FILE_BYTES} bytes")

    # A byte that is not UTF-8 is read as a surrogate, so that its line can be named.
    text = path.read_text("utf-8-sig", "surrogateescape")
    foreign = re.search("[\0\udc80-\udcff]", text)
    if foreign:
        line = text.count("\n", 0, foreign.start()) + 1
        cause = "holds a NUL, as UTF-16 does" if foreign.group() == "\0" else "is not UTF-8"
        raise ValueError(f"line {line} {cause}; save the file as UTF-8 text")
    return text.replace("\xa0", " ")


def unquoted(text: str) -> str:
    """Without a pair of quotes around the whole."""
    whole = re.fullmatch(r"""\s*(?:"([^"]*)"|'([^']*)')\s*""", text)
    return whole.expand(r"\1\2") if whole else text


def words_of(key: str, text: str) -> List[str]:
    """Splits as a shell would, but knows the habit of putting a whole setting in quotes."""
    if key == "about":
        return unquoted(QUOTED_OR_REMARK.sub(r"\1", text)).split()

    text = PROTECTED_OR_COMMENT.sub(r"\1", text)
    inside = unquoted(text)
    if key in ("options", "vary") and re.match(r"-[-\w]+\s", inside):
        text = inside
    if key == "vary":
        text = BETWEEN_COUNTS.sub(r"\1x\2", RANKS_TIMES_THREADS.sub("ranks", text))
    if key == "environment" and inside != text and re.search(r"\s\w+=", inside):
        raise ValueError("the quotes may hold one variable or several; put them around values only")
    return shlex.split(text)


def with_folders(word: str, path: Path) -> str:
    word = word.replace("{inputs}", str(ROOT / "inputs"))
    return word.replace("{here}", str(path.absolute().parent))


def read_section(settings: configparser.SectionProxy, known: List[str], path: Path) -> Section:
    title = settings.name
    section = {}
    for key, value in settings.items():
        if key not in known:
            raise ValueError(f"[{title}] has no setting {key!r}, only {', '.join(known)}")
        if re.search(rf"\n({'|'.join(known)})\s*=", value):
            raise ValueError(f"in [{title}], an indented setting runs on from {key!r}")

        try:
            words = words_of(key, value)
        except ValueError as error:
            raise ValueError(f"in [{title}], {key}: {error}") from error

        if key != "about":
            words = [with_folders(word, path) for word in words]
        section[key] = words
    return section


def parsed(path: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    parser.SECTCRE = re.compile(r"\[(?P<header>[^]]+)\]")  # a comment may hold a bracket too
    try:
        parser.read_string(text_of(path), path.name)
    except (configparser.DuplicateOptionError, configparser.ParsingError) as error:
        raise ValueError(
            f"{error}; a setting stands once, with its further lines indented"
        ) from error
    return parser


def read_sections(path: Path, grammar: Grammar = STUDY) -> Dict[str, Section]:
    """Each named section under its name, and the shared one under the empty name."""
    parser = parsed(path)

    sections: Dict[str, Section] = {}
    for title in parser.sections():
        match = grammar.title.fullmatch(title)
        if not match:
            raise ValueError(f"[{title}] is {grammar.if_title_is_wrong}")

        name = match.group("name") or ""
        if name in sections:
            raise ValueError(f"[{title}] appears twice")
        known = grammar.named_keys if name else grammar.shared_keys
        sections[name] = read_section(parser[title], known, path)
    return sections
