"""Finds the diff that turns a release's sources into those that a vendor built.

Nothing of the vendor's is run: git applies the diff to a copy, and the copy is hashed here.
"""

import codecs
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

from ..results.files import is_hidden

SUFFIXES = (".diff", ".patch")
# What src/provenance.mk hashes, as patterns of pathlib and of git.
HASHED = ("Makefile", "src/**/*", "inputs/*.opts")
PATCHED = ("Makefile", "src/*", "inputs/*.opts")
HASH_DIGITS = 16
# The whole source is under a hundredth of this.
MOST_DIFF_BYTES = 256 * 1024 * 1024

Diffs = Tuple[Path, ...]


def diffs_in(folder: Path) -> Diffs:
    found = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in SUFFIXES]
    found = [path for path in found if path.is_file() and not is_hidden(path.relative_to(folder))]
    return tuple(path for path in found if 0 < path.stat().st_size <= MOST_DIFF_BYTES)


def hashed_files(tree: Path) -> List[str]:
    paths = [path for pattern in HASHED for path in tree.glob(pattern) if path.is_file()]
    return sorted((path.relative_to(tree).as_posix() for path in paths), key=os.fsencode)


def source_hash_of(tree: Path) -> str:
    """As `make source-hash` prints it: the digest of what sha256sum says of each file."""
    listing = hashlib.sha256()
    for name in hashed_files(tree):
        digest = hashlib.sha256((tree / name).read_bytes()).hexdigest()
        listing.update(os.fsencode(f"{digest}  {name}\n"))
    return listing.hexdigest()[:HASH_DIGITS]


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
def hash_after(diffs: Diffs, release: Path) -> Optional[str]:
    """The hash of the release's sources with these diffs applied in turn, if they apply."""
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
        return source_hash_of(tree)


def diffs_that_give(source_hash: str, diffs: Sequence[Path], release: Path) -> Diffs:
    """One of the diffs, or all of them as a series, or else none."""
    for tried in [*((diff,) for diff in diffs), tuple(diffs)]:
        if hash_after(tried, release) == source_hash:
            return tried
    return ()
