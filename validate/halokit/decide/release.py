"""Which release these tools belong to, and the hashes of its sources."""

import contextlib
import functools
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional

from .. import IS_INSTALLED, ROOT


class Release(NamedTuple):
    version: str
    source_hash: str
    frozen_hash: str
    folder: Optional[Path]  # of its sources, which an installation lacks


def release_in(folder: Path) -> Optional[Release]:
    """What the Makefile of a source tree says of it."""
    command = ["make", "-s", "--no-print-directory", "ZLIB=0", "METIS=0", "release"]
    with contextlib.suppress(OSError, subprocess.CalledProcessError, ValueError):
        printed = subprocess.check_output(command, cwd=str(folder), stderr=subprocess.DEVNULL)
        version, source_hash, frozen_hash = printed.decode().split()
        return Release(version, source_hash, frozen_hash, folder)
    return None


@functools.lru_cache(maxsize=None)
def own_release() -> Optional[Release]:
    """An installation keeps in a file what a source tree's Makefile prints."""
    if not IS_INSTALLED:
        return release_in(ROOT)

    with contextlib.suppress(OSError, ValueError):
        version, source_hash, frozen_hash = (ROOT / "release").read_text().split()
        return Release(version, source_hash, frozen_hash, folder=None)
    return None
