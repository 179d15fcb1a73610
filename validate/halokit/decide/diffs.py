"""Finds the diff that turns a release's sources into those that a vendor built.

Nothing of the vendor's is run: git applies the diff to a copy, and the copy is hashed here.
"""

import codecs
import fnmatch
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..results.files import is_hidden

SUFFIXES = (".diff", ".patch")
# What src/provenance.mk hashes, as patterns of pathlib and of git.
HASHED = ("Makefile", "src/**/*", "inputs/*.opts")
PATCHED = ("Makefile", "src/*", "inputs/*.opts")
HASH_DIGITS = 16
FROZEN_LIST = "src/frozen.list"
# The whole source is under a hundredth of this.
MOST_DIFF_BYTES = 256 * 1024 * 1024

Diffs = Tuple[Path, ...]


class Patched(NamedTuple):
    """What some diffs make of a release."""

    diffs: Diffs
    source_hash: str
    frozen_edits: List[str]  # the frozen files that they change, add or delete


def diffs_in(folder: Path) -> Diffs:
    found = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in SUFFIXES]
    found = [path for path in found if path.is_file() and not is_hidden(path.relative_to(folder))]
    return tuple(path for path in found if 0 < path.stat().st_size <= MOST_DIFF_BYTES)


def hashed_files(tree: Path) -> List[str]:
    paths = [path for pattern in HASHED for path in tree.glob(pattern) if path.is_file()]
    return sorted((path.relative_to(tree).as_posix() for path in paths), key=os.fsencode)


def digests_of(tree: Path) -> Dict[str, str]:
    """In the order of the files' names."""
    files = hashed_files(tree)
    return {name: hashlib.sha256((tree / name).read_bytes()).hexdigest() for name in files}


def source_hash_of(tree: Path) -> str:
    """As `make source-hash` prints it: the digest of what sha256sum says of each file."""
    listing = "".join(f"{digest}  {name}\n" for name, digest in digests_of(tree).items())
    return hashlib.sha256(os.fsencode(listing)).hexdigest()[:HASH_DIGITS]


def frozen_edits(release: Path, tree: Path) -> List[str]:
    """By the release's list, since a result's own frozen hash is only the vendor's word."""
    lines = (release / FROZEN_LIST).read_text("utf-8").splitlines()
    paths = [line for line in lines if line and line[0] not in "#!"]
    frozen = [*paths, *(f"{path}/*" for path in paths)]
    exceptions = [line[1:] for line in lines if line.startswith("!")]

    def matches(name: str, patterns: List[str]) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

    differences = digests_of(release).items() ^ digests_of(tree).items()
    edited = sorted({name for name, _ in differences})
    return [name for name in edited if matches(name, frozen) and not matches(name, exceptions)]


def applies(diff: Path, tree: Path) -> bool:
    """Changes the tree only if the whole diff fits. Its changes to other files are left out."""
    text = diff.read_bytes()
    if text.startswith(codecs.BOM_UTF8):
        text = text[len(codecs.BOM_UTF8) :]
    if text.count(b"\r\n") == text.count(b"\n"):  # saved on Windows
        text = text.replace(b"\r\n", b"\n")

    # The copy is no repository, whatever lies above it and however the user has set git up.
    environment = {"PATH": os.environ.get("PATH", ""), "GIT_CEILING_DIRECTORIES": str(tree.parent)}
    command = ["git", "apply", *(f"--include={pattern}" for pattern in PATCHED)]
    done = subprocess.run(
        command, input=text, cwd=str(tree), env=environment, stderr=subprocess.DEVNULL, check=False
    )
    return done.returncode == 0


@functools.lru_cache(maxsize=None)
def patched(diffs: Diffs, release: Path) -> Optional[Patched]:
    """The release's sources with these diffs applied in turn, if they apply."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve()
        for name in hashed_files(release):
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(release / name), str(tree / name))

        if not all(applies(diff, tree) for diff in diffs):
            return None
        # What a link leads to is in no diff, and may be any file of the buyer's.
        if any(path.is_symlink() for path in tree.rglob("*")):
            return None
        return Patched(diffs, source_hash_of(tree), frozen_edits(release, tree))


def patched_to(source_hash: str, diffs: Sequence[Path], release: Path) -> Optional[Patched]:
    """By one of the diffs, or by all of them as a series."""
    for tried in [*((diff,) for diff in diffs), tuple(diffs)]:
        found = patched(tried, release)
        if found and found.source_hash == source_hash:
            return found
    return None
