"""The folder of one launch, from its start to its place among the results.

A launch begins by writing its own failed night, in a folder that no verdict reads. When it has
ended, that file is deleted if there is a result, and the folder is renamed into the results. So
whenever the watch is killed or the disk fills, a launch is either under way or whole in the record.
"""

import contextlib
import itertools
import json
import os
import re
import time
from pathlib import Path
from typing import List, Optional

from .. import BadInput
from ..base.console import printable
from ..base.outputs import write_whole
from ..check.judgement import ANY_CORRECT_RUN
from ..check.rules import flaw_in, judge
from ..results.files import load
from ..results.result import Result
from ..results.schema import SCHEMA, Data

UNDER_WAY = "under-way"
RESULTS = "results"
FAILED_NIGHT = "launch.json"
OUTPUT = "output.txt"

NO_RESULT = "it left no result, and the cause could not be written down; the disk may be full"
# The lines of a job's output that name the cause of a failure, the most telling first.
COMPLAINTS = (r"^halocg: ", r"\berror: ", r"^(halocg job|launch): ")
SEARCHED_BYTES = 1 << 16  # at the output's end; ten thousand ranks may each have complained
LONGEST_CAUSE = 400  # letters


class LaunchFolder:
    """It is named JOB@STAMP while under way, and JOB/YEAR/STAMP among the results."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.job, _, self.stamp = path.name.partition("@")
        self.output = path / OUTPUT
        self.shelf = path.parents[1] / RESULTS / self.job / self.stamp[: len("YYYY")]

        # It is missing if the watch was killed just as the launch began, or as it was put away.
        self.night: Data = {}
        with contextlib.suppress(FileNotFoundError):
            self.night = json.loads((path / FAILED_NIGHT).read_bytes())

    def write_night(self, cause: str) -> None:
        self.night["failure"] = f"the launch failed: {cause}"
        write_whole(self.path / FAILED_NIGHT, json.dumps(self.night, indent=1) + "\n")

    def last_lines(self) -> List[str]:
        text = ""
        with contextlib.suppress(OSError), self.output.open("rb") as file:
            file.seek(max(self.output.stat().st_size - SEARCHED_BYTES, 0))
            text = file.read().decode("utf-8", "replace")
        return [line.strip() for line in text.splitlines() if re.search(r"\w", line)]

    def complaint(self) -> str:
        """The line of the output that best says what went wrong, or else its last."""
        lines = self.last_lines()
        for pattern in COMPLAINTS:
            for line in lines:
                if re.search(pattern, line):
                    return line
        return lines[-1] if lines else ""

    def readable_results(self) -> List[Result]:
        """Oldest first: a requeued job leaves several. A damaged file is renamed, since it would
        otherwise spoil every later verdict."""
        results = []
        for path in sorted(self.path.glob("*.json")):
            if path.name == FAILED_NIGHT:
                continue
            try:
                results.append(load(path))
            except BadInput:
                path.rename(f"{path}.unreadable")
        return sorted(results, key=lambda run: (run.get("date", ""), len(run.path.name)))

    def objection_to(self, run: Result) -> Optional[str]:
        """Why the job script's checker rejected its last result, unless the verdict sees that too.

        The verdict follows suspects from run to run, and lets an operator accept them.
        """
        last_check = "\n".join(self.last_lines()).rpartition("\nResult: ")[2]
        reasons = re.findall(r"^Reason: +(.*)", last_check, re.MULTILINE)
        if not reasons or flaw_in(run):
            return None

        of_hosts = judge(run, ANY_CORRECT_RUN._replace(fit_nodes=True)).faults
        own = [reason for reason in reasons if reason not in map(printable, of_hosts)]
        return f"check rejected its result: {own[0]}" if own else None

    def close(self, ending: str) -> str:
        """Puts away a launch that has ended in this way, and returns its outcome in words."""
        cause = "; ".join(filter(None, [ending, self.complaint()]))[:LONGEST_CAUSE]
        results = self.readable_results()

        objection = self.objection_to(results[-1]) if results and self.night else None
        if objection:
            for run in results:
                run.path.rename(f"{run.path}.rejected")
            cause, results = objection[:LONGEST_CAUSE], []

        # A full disk may refuse these words, but the failed night is on it already.
        is_recorded = bool(results)
        try:
            for run in results:
                mark_as_ended(run, cause)
            if self.night and not results:
                self.write_night(cause)
        except BadInput:
            is_recorded = False

        if is_recorded and self.night:
            (self.path / FAILED_NIGHT).unlink()
        place = self.shelve()

        latest = results[-1] if results else None
        if latest and not latest.failure():
            return figure_of(latest)
        if latest and latest.is_complete():
            cause = str(latest.failure())
        return f"FAILED ({cause}); see {place}"

    def shelve(self) -> Path:
        """Launches of one second get names that sort in their order."""
        self.shelf.mkdir(parents=True, exist_ok=True)
        later_names = (f"{self.stamp}_{number}" for number in itertools.count(2))
        places = (self.shelf / name for name in itertools.chain([self.stamp], later_names))
        place = next(place for place in places if not place.exists())

        self.path.rename(place)
        return place


def figure_of(run: Result) -> str:
    if run.get("per_node"):  # whose FOM is only that of the first copy
        return run.nodes_line()
    fom = run.get("fom")
    return "{value:.4g} {unit}".format(**fom) if fom else "done"


def mark_as_ended(run: Result, cause: str) -> None:
    """An unfinished result cannot tell why it was stopped, and may say that it is still going."""
    if run.get("incomplete.cause") in ("running", "signal"):
        data = json.loads(run.path.read_bytes())
        data["incomplete"] = {"cause": "launch", "detail": cause}
        write_whole(run.path, json.dumps(data, indent=1) + "\n")


def begin(folder: Path, config: Data, timeout: float, submitter: Optional[str]) -> LaunchFolder:
    """`config` tells the verdict which job this is. `submitter` is sbatch or its like, if any."""
    now = time.time()
    date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))

    # The random part keeps the scheduler's name for the job apart from that of any other watch.
    about = {
        "name": f"halocg-{config['label']}-{os.urandom(4).hex()}",
        "started": now,
        "timeout": timeout,
        "submitter": submitter,
        "host": os.uname().nodename,
        "pid": os.getpid(),
    }

    launch = LaunchFolder(folder / UNDER_WAY / f"{config['label']}@{date.replace(':', '')}")
    launch.shelf.mkdir(parents=True, exist_ok=True)
    launch.path.mkdir(parents=True)
    launch.night = {"schema": SCHEMA, "date": date, "valid": False, "config": config}
    launch.night["launch"] = about
    try:
        launch.write_night(NO_RESULT)
    except BadInput:
        launch.path.rmdir()
        raise
    return launch


def under_way(folder: Path) -> List[Path]:
    return sorted(path for path in (folder / UNDER_WAY).glob("*@*") if path.is_dir())
