"""The one way to start halocg or a peer, which leaves nothing of the job behind."""

import contextlib
import fcntl
import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any, Dict, Iterator, List, Optional, Sequence

from .. import ROOT, BadInput
from ..base.console import STOP_SIGNALS

GRACE_SECONDS = 20  # for a launcher to end its ranks, before they are killed
LAST_LINES = 3  # of a failed job's output, where its cause is likely to be

Environment = Optional[Dict[str, str]]


class JobFailed(BadInput):
    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause)
        self.status = status


def on_ranks(ranks: object) -> List[str]:
    return [str(ROOT / "run/launch"), str(ranks)]


def family_of(ancestor: int) -> List[int]:
    """The process and its descendants, which a launcher puts in process groups of their own."""
    children: Dict[int, List[int]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            # The line reads "PID (NAME) STATE PARENT ...", and the name may hold anything.
            _, _, after_name = path.read_bytes().rpartition(b")")
            parent = int(after_name.split()[1])
            children.setdefault(parent, []).append(int(path.parent.name))

    family = [ancestor]
    for member in family:  # which grows as it is walked
        family += children.get(member, [])
    return family


def stop(process: "subprocess.Popen[bytes]", lifeline: IO[bytes], grace: float) -> None:
    """A wrapper may end before the job it started, so this waits for all that hold the lifeline.
    A rank that outlived its run would hold its GPU, and spoil every later one."""
    group = -process.pid  # as kill names a process group
    family = family_of(process.pid)

    for how, targets in ((signal.SIGTERM, [group]), (signal.SIGKILL, [group, *family])):
        for target in targets:
            with contextlib.suppress(ProcessLookupError):
                os.kill(target, how)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
            select.select([lifeline], [], [], grace)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[IO[str]]:
    """Opens a file to append to. Raises BlockingIOError if it is held."""
    with path.open("a", encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # many parallel file systems have no locks

        try:
            yield file
        finally:
            with contextlib.suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_UN)  # a launcher may leave a daemon that shares it


def run_to_end(
    command: Sequence[object],
    output: IO[bytes],
    environment: Environment = None,
    timeout: Optional[float] = None,
    lock: Optional[IO[str]] = None,
) -> int:
    """The job shares the lock, so that it stays held even if this process is killed outright."""
    read_end, write_end = os.pipe()

    # A signal waits until there is a process to stop.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def admit_signals() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    with open(read_end, "rb") as lifeline, open(write_end, "wb") as held:
        try:
            process = subprocess.Popen(
                [str(word) for word in command],
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[file.fileno() for file in (lock, held) if file],
                start_new_session=True,
                preexec_fn=admit_signals,
            )
        except OSError:
            admit_signals()
            raise

        try:
            held.close()
            admit_signals()
            return process.wait(timeout)
        finally:
            if process.returncode is None:
                stop(process, lifeline, min(timeout or GRACE_SECONDS, GRACE_SECONDS))


def output_of(*command: object, environment: Environment = None) -> str:
    """Runs a command that must succeed, and returns what it printed."""
    with tempfile.TemporaryFile() as output:
        status = run_to_end(command, output, environment)
        output.seek(0)
        printed = output.read().decode(errors="replace")

    if status:
        ending = " / ".join(printed.splitlines()[-LAST_LINES:])
        raise JobFailed(f"{' '.join(map(str, command))} exited with {status}: {ending}", status)
    return printed


def result_of(*command: object, environment: Environment = None) -> Any:
    """Of a command that ends in halocg's options."""
    with tempfile.TemporaryDirectory() as folder:
        output_of(*command, "-json", Path(folder, "result"), environment=environment)
        return json.loads(Path(folder, "result").read_bytes())
