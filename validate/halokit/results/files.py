"""Finds result files, and reads them."""

import collections
import contextlib
import json
import os
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, List, Sequence, Tuple

from .. import BadInput
from . import partial_results
from .result import Result, Runs
from .schema import SCHEMA, Data, conform

# A file is read whole, so one given by mistake must not fill a login node's memory.
MAX_FILE_BYTES = 256 * 1024 * 1024
MODES = ("solve", "matmult", "probe", "dry_run")
# `history --json` opens with this key. Its file may lie among the results, but is none.
VERDICT_KEY = "halocg_history"
VERDICT_OPENING_BYTES = 64
EMPTY_FOLDER = "no .json files in this folder"


def object_with_unique_keys(pairs: List[Tuple[str, Any]]) -> Data:
    """Readers of JSON disagree on which of two equal keys counts, so neither does."""
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = collections.Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice")
    return members


def json_in(content: bytes) -> Any:
    return json.loads(content, object_pairs_hook=object_with_unique_keys)


def decoded(content: bytes, most_bytes: int, if_not_json: str) -> Any:
    if len(content) > most_bytes:
        raise BadInput(f"larger than the limit of {most_bytes} bytes")

    try:
        return json_in(content)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{if_not_json} ({error})") from error


def parse(content: bytes) -> Data:
    """Raises BadInput unless the content is a result whose keys have the right types."""
    data = decoded(content, MAX_FILE_BYTES, "truncated, or not the JSON that halocg -json writes")
    if not isinstance(data, dict) or "schema" not in data:
        raise BadInput("not a halocg result: it has no schema number")
    if data["schema"] != SCHEMA:
        raise BadInput(f"schema {data['schema']!r:.20} is unknown; these tools read {SCHEMA}")
    conform(data)

    mode = data.get("config", {}).get("mode")
    if mode not in MODES:
        raise BadInput(f"config.mode is {mode!r:.40}, not solve, matmult, probe or dry_run")
    return data


def load(path: Path, system: str = "") -> Result:
    try:
        with path.open("rb") as file:
            data = parse(file.read(MAX_FILE_BYTES + 1))
        result = Result(path, data, system)
        if "parts" in data:
            partial_results.add_parts(result.data, path.parent)
        return result
    except IsADirectoryError as error:
        raise BadInput(f"{path}: {EMPTY_FOLDER}") from error
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def each_loaded(files: Dict[Path, str], unreadable: List[str]) -> Iterator[Result]:
    """The results, one at a time. Adds to `unreadable` why each of the other files is."""
    for path, system in files.items():
        try:
            yield load(path, system)
        except BadInput as error:
            unreadable.append(str(error))


def load_all(files: Dict[Path, str]) -> Tuple[Runs, List[str]]:
    """The results, and why each of the other files is unreadable."""
    unreadable: List[str] = []
    return list(each_loaded(files, unreadable)), unreadable


def is_a_verdict(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
        return f'"{VERDICT_KEY}"'.encode() in file.read(VERDICT_OPENING_BYTES)
    return False


def is_hidden(relative: Path) -> bool:
    return any(part.startswith(".") for part in relative.parts)


def files_at(path: Path) -> List[Path]:
    """The file itself, or the .json files under a folder, leaving out hidden ones and verdicts."""
    if not path.is_dir():
        return [path]

    found = sorted(path.rglob("*.[jJ][sS][oO][nN]"))
    visible = [file for file in found if file.is_file() and not is_hidden(file.relative_to(path))]
    return [file for file in visible if not is_a_verdict(file)]


def find(path: Path) -> List[Path]:
    """As files_at, but an empty folder is an error."""
    found = files_at(path)
    if not found:
        raise BadInput(f"{path}: {EMPTY_FOLDER}")
    return found


def folder_of(path: Path) -> Path:
    """The folder itself, or the one that holds the file."""
    folder = path if path.is_dir() else path.parent
    return Path(os.path.abspath(folder))


def folders_of(given: Sequence[Path]) -> Dict[Path, Path]:
    """Each result file, with the first folder given that leads to it.

    An empty folder stands for itself, and so counts as an unreadable file.
    """
    folders: Dict[Path, Path] = {}
    for path in given:
        folder = folder_of(path)
        for file in files_at(path) or [path]:
            folders.setdefault(file, folder)
    return folders


def names_of(folders: Iterable[Path]) -> Dict[Path, str]:
    """The name of each folder, or its path if another has that name too."""
    distinct = set(folders)
    counts = collections.Counter(folder.name for folder in distinct)
    return {own: own.name if counts[own.name] == 1 else os.path.relpath(own) for own in distinct}


def systems_of(given: Sequence[Path], by_folder: bool) -> Dict[Path, str]:
    """Each result file, with its system should it have no label: the folder's name, or none."""
    folders = folders_of(given)
    names = names_of(folders.values())
    return {file: names[folder] if by_folder else "" for file, folder in folders.items()}
