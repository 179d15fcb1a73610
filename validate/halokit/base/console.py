"""What the tools' command lines and printed output have in common."""

import contextlib
import gc
import os
import signal
import sys
from pathlib import Path
from typing import Callable, Dict, List, Sequence

from .. import BadInput

# What a terminal or a scheduler sends to end a job, or to warn of its end.
STOP_SIGNALS = [
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
    signal.SIGALRM,
]
# A shell reports death by a signal as this plus the signal's number.
SIGNAL_STATUS_BASE = 128
BAD_INPUT_STATUS = 2
# A large result is many small objects and no cycle, so Python's usual 700 only wastes time.
OBJECTS_PER_COLLECTION = 200_000
LONGEST_EXCERPT = 200  # letters of a text that a message quotes; the text may be a whole page

# As in halocg's own output, so that the texts line up under each other.
LABEL_WIDTH = 15
SI_PREFIXES = ("", "k", "M", "G", "T", "P", "E")
# From here up, four figures would round to 1000.
ROUNDS_TO_1000 = 999.95


def printable(text: object) -> str:
    """Spells out control characters, so that a result's text cannot forge a line of a verdict."""
    if str(text).isprintable():
        return str(text)

    letters = []
    for letter in str(text):
        if letter.isprintable():
            letters.append(letter)
        else:
            letters.append(letter.encode("unicode_escape").decode("ascii"))
    return "".join(letters)


def say(line: str = "") -> None:
    """Prints a line, with escapes for the letters that the locale lacks."""
    encoding = sys.stdout.encoding
    encoded = printable(line).encode(encoding, "backslashreplace")
    print(encoded.decode(encoding), flush=True)


def field(label: str, *texts: object) -> None:
    """Prints a labelled line for each text."""
    for text in texts:
        say(f"{label}:".ljust(LABEL_WIDTH) + str(text))


def say_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths)]
        say(indent + "  ".join(cells).rstrip())


def filled_columns(rows: Sequence[Dict[str, str]]) -> List[List[str]]:
    """A table under its headings, without the columns that no row fills."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]

    table = [headings]
    for row in rows:
        table.append([row[heading] for heading in headings])
    return table


def counted(count: int, noun: str) -> str:
    """As in "1 rank" and "2 ranks"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def engineering(value: float) -> str:
    """Four figures, with k, M, G and so on."""
    power = 0
    while power < len(SI_PREFIXES) - 1 and value >= ROUNDS_TO_1000 * 1000**power:
        power += 1
    return f"{value / 1000**power:#.4g}{SI_PREFIXES[power]}"


def listed(names: List[str], most: int = 8) -> str:
    """As in "a, b and 3 more"."""
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most} more"
    return text


def stop_on(number: int, _: object) -> None:
    """Unwinds, to stop jobs and remove drafts. A second signal must not cut that short."""
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(SIGNAL_STATUS_BASE + number)


def status_of(main: Callable[[], int]) -> int:
    """Runs a command, and turns bad input into a message and a status."""
    try:
        if sys.stdout is None:
            raise BadInput("standard output is closed; send it to /dev/null instead")
        return main()
    except UnicodeEncodeError as error:
        excerpt = ascii(error.object)[:LONGEST_EXCERPT]
        cause = f"this locale cannot spell {excerpt}; set LC_ALL=C.UTF-8"
    except (BadInput, OSError) as error:
        cause = printable(error)

    with contextlib.suppress(OSError):
        print(f"{Path(sys.argv[0]).name}: {cause}", file=sys.stderr, flush=True)
    return BAD_INPUT_STATUS


def run(main: Callable[[], int]) -> None:
    """Runs a command as a process's whole work, and exits with its status."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop_on)

    status = status_of(main)
    if status == BAD_INPUT_STATUS:
        os._exit(status)  # or Python would try again to flush a stream that failed
    sys.exit(status)
