"""Writes files without losing any."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Dict, Hashable, Iterable, Optional, Sequence

from .. import BadInput


def identity(path: Path) -> Hashable:
    """The same for every name of a file, whether or not it exists yet."""
    if not os.path.exists(path):
        return os.path.realpath(path)

    status = path.stat()
    return status.st_dev, status.st_ino


def is_stream(path: Path) -> bool:
    """A device, a pipe, or the log that the tool prints to, none of which may be replaced."""
    if not os.path.exists(path):
        return False

    printed_to = [identity(Path(name)) for name in ("/dev/stdout", "/dev/stderr")]
    return not path.is_file() or identity(path) in printed_to


def refuse_overlap(outputs: Sequence[Optional[Path]], inputs: Iterable[Path]) -> None:
    """Raises BadInput if an output would overwrite an input, or another output."""
    taken: Dict[Hashable, str] = {identity(path): f"the input {path}" for path in inputs}

    for path in outputs:
        if path is None:
            continue
        if identity(path) in taken:
            raise BadInput(f"writing {path} would overwrite {taken[identity(path)]}")
        if not is_stream(path):
            taken[identity(path)] = f"the other output, {path}"


def replace(target: Path, content: bytes) -> None:
    """Writes a hidden draft beside the target, and renames it once it is on the disk."""
    draft = target.with_name(f".halocg-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            draft.unlink()


def write_whole(path: Path, text: str) -> None:
    """Leaves either the complete file or what was there before. A symbolic link stays one."""
    content = text.encode("utf-8", "backslashreplace")
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        else:
            replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error
