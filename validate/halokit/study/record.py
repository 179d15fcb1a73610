"""Keeps one case's folder to the runs of one command, program and set of input files."""

import contextlib
import functools
import hashlib
import os
from pathlib import Path
from typing import List, Sequence

from .. import BadInput
from ..base.console import listed, printable
from ..base.outputs import write_whole
from ..results import options

READ_BYTES = 1 << 20


@functools.lru_cache(maxsize=None)
def digest(path: str, *stamp: int) -> str:
    """A matrix file may be large, so it is read again only when its stamp changes."""
    summed = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(READ_BYTES), b""):
            summed.update(chunk)
    return summed.hexdigest()


class Record:
    """The command.txt and files.sha256 of a case's folder."""

    def __init__(self, folder: Path, command: str, program: str, words: Sequence[str]) -> None:
        self.folder = folder
        self.command = command + "\n"
        self.program = program
        self.words = words
        self.claimed: List[str] = []
        self.failure = folder / "failure.txt"  # why the case is out of a search

    def files(self) -> List[str]:
        """The program, and the matrices and options files that its options name."""
        named = [self.program]
        with contextlib.suppress(BadInput):  # halocg will say what is wrong with its options
            for _, name, text in options.mentions(self.words):
                if text and name in ("f", "options_file"):
                    named.append(text)
        return [path for path in dict.fromkeys(named) if os.path.isfile(path)]

    def sums(self) -> List[str]:
        """Lines as sha256sum prints them."""
        lines = []
        for path in self.files():
            status = os.stat(path)
            summed = digest(path, status.st_ino, status.st_size, status.st_ctime_ns)
            lines.append(f"{summed}  {printable(path)}")
        return lines

    def require_unchanged(self) -> None:
        different = set(self.claimed) ^ set(self.sums())
        changed = sorted({line.partition("  ")[2] for line in different})
        if changed:
            raise BadInput(
                f"{listed(changed)} changed since the runs in {self.folder} began; "
                "put that back, or choose another -o"
            )

    def claim_folder(self) -> None:
        """Writes the record, unless the folder has runs that may be of something else."""
        command = self.folder / "command.txt"
        sums = self.folder / "files.sha256"

        has_runs = any(path.exists() for path in self.folder.glob("run-*.json"))
        if has_runs:
            if command.exists() and command.read_text("utf-8", "replace") != self.command:
                raise BadInput(
                    f"{command} shows that its runs are of another command; choose another -o"
                )
            if not sums.exists():
                raise BadInput(
                    f"{sums} is missing, so its runs cannot be added to; choose another -o"
                )
            self.claimed = sums.read_text("utf-8", "replace").splitlines()
            self.require_unchanged()

        self.claimed = self.sums()
        self.folder.mkdir(exist_ok=True)
        texts = {command: self.command, sums: "".join(line + "\n" for line in self.claimed)}
        for path, text in texts.items():
            if path.exists() and path.read_text("utf-8", "replace") == text:
                continue
            with contextlib.suppress(FileNotFoundError):
                self.failure.unlink()  # it was that of another command or program
            write_whole(path, text)
