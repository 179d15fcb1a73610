"""Which release these tools belong to, and the hashes of its sources."""

import contextlib
import functools
import subprocess
from typing import NamedTuple, Optional

from .. import IS_INSTALLED, ROOT


class Release(NamedTuple):
    version: str
    source_hash: str
    frozen_hash: str


@functools.lru_cache(maxsize=None)
def own_release() -> Optional[Release]:
    """An installation keeps in a file what a source tree's Makefile prints."""
    with contextlib.suppress(OSError, subprocess.CalledProcessError, TypeError):
        if IS_INSTALLED:
            return Release(*(ROOT / "release").read_text().split())

        command = ["make", "-s", "--no-print-directory", "ZLIB=0", "METIS=0", "release"]
        printed = subprocess.check_output(command, cwd=str(ROOT), stderr=subprocess.DEVNULL)
        return Release(*printed.decode().split())
    return None
