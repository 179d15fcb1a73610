"""The notes in which an operator accepts a loss. docs/history.md describes their format.

Each has a file of its own, which is never written again. So two operators cannot lose each other's
note, even where the file system has no locks.
"""

import contextlib
import datetime
import json
import os
from pathlib import Path
from typing import Dict, Iterable, List, NamedTuple, Tuple

from .. import BadInput
from ..base.outputs import write_whole
from .files import decoded, is_hidden
from .schema import ANY_KEY, POSITIVE, conform, keys

VERSION_KEY = "halocg_note"
VERSION = 1
FOLDER = "accepted"
# Not .json, so that no release takes a note for a result.
SUFFIX = ".halocg-note"
MAX_FILE_BYTES = 1024 * 1024
MAX_REASON_LETTERS = 2000

JOB = "job"
HOST = "host"
SHAPE = {
    **keys(str, "kind name reason date user through"),
    "levels": {ANY_KEY: POSITIVE},
    "retired": bool,
}


class Note(NamedTuple):
    kind: str  # JOB or HOST
    name: str
    reason: str
    date: str
    user: str
    through: str  # the date of the latest run that it covers
    levels: Dict[str, float]  # what is now expected: a job's figures, or a host's speed in each job
    retired: bool  # the job is not expected to run again

    def line(self) -> str:
        by_whom = f" by {self.user}" if self.user else ""
        return f"Accepted on {self.date[: len('YYYY-MM-DD')]}{by_whom}: {self.reason}"


def parse(content: bytes) -> Note:
    data = decoded(content, MAX_FILE_BYTES, "the note is damaged")
    if not isinstance(data, dict) or VERSION_KEY not in data:
        raise BadInput(f"not a note: it has no {VERSION_KEY}")
    if data[VERSION_KEY] != VERSION:
        raise BadInput(f"a note of version {data[VERSION_KEY]!r:.20}; these tools read {VERSION}")

    conform(data, SHAPE)
    for key in SHAPE:
        if key not in data:
            raise BadInput(f"the note has no {key}")
    if data["kind"] not in (JOB, HOST):
        raise BadInput(f"kind is {data['kind']!r:.40}, not {JOB} or {HOST}")
    try:
        datetime.datetime.strptime(data["through"][: len("YYYY-MM-DD")], "%Y-%m-%d")
    except ValueError as error:
        raise BadInput(f"through is {data['through']!r:.40}, not a date") from error
    return Note(**{key: data[key] for key in SHAPE})


def files_in(folder: Path) -> List[Path]:
    if not folder.is_dir():
        return []
    found = sorted(folder.rglob("*" + SUFFIX))
    return [file for file in found if not is_hidden(file.relative_to(folder))]


def load_all(folders: Iterable[Path]) -> Tuple[List[Note], List[str]]:
    """The notes under these folders, the oldest first, and why each other one is unreadable."""
    notes: List[Note] = []
    unreadable = []
    for path in (path for folder in folders for path in files_in(folder)):
        try:
            with path.open("rb") as file:
                note = parse(file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            unreadable.append(f"{path}: {error.strerror}")
        except BadInput as error:
            unreadable.append(f"{path}: {error}")
        else:
            if note not in notes:
                notes.append(note)
    return sorted(notes, key=lambda note: (note.through, note.date)), unreadable


def save(note: Note, results: Path) -> Path:
    folder = results / FOLDER
    if not folder.is_dir():
        folder.mkdir(exist_ok=True)
        # Whoever may add results may add notes, whatever the first operator's umask.
        with contextlib.suppress(PermissionError):
            folder.chmod(results.stat().st_mode)

    path = folder / f"{note.date.replace(':', '')}-{os.urandom(6).hex()}{SUFFIX}"
    members = {VERSION_KEY: VERSION, **note._asdict()}
    write_whole(path, json.dumps(members, indent=2, ensure_ascii=False) + "\n")
    return path
