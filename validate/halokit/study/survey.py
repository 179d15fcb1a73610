"""Finds what the machine at hand has, by tiny runs through the study's own launcher."""

import os
import tempfile
from pathlib import Path
from typing import IO, List, NamedTuple, Optional, Sequence, Tuple

from .. import BadInput
from ..base.console import counted, field
from ..results.grouping import grouped
from ..results.option_table import OPTIONS
from ..results.options import Settings
from ..results.result import Result
from .definition import Case
from .jobs import Job, Launching, is_refusal, job_script_nodes
from .launch import LAST_LINES

TINY_RUN = "-n_per_rank 4 -partition box -matmult -its 1 -roofline false -screen_links false"
# The user's settings of these hold for the survey too.
DEVICE_OPTIONS = ("backend", "device_map", "assume_gpu_aware_mpi")
DEVICE_BACKENDS = [name for name in OPTIONS["backend"].choices if name != "cpu"]
TRANSPORTS = ("staged", "gpu_mpi", "nccl")
# So many ranks on a node reach every one of its GPUs.
MOST_DEVICES_A_NODE = 16
# Ample for a tiny run, nearly all of which is the launch.
SURVEY_SECONDS = 300
# In halocg's refusal of a back end that was not built, which is no news to whoever built it.
NOT_BUILT = "this build has no"


class Machine(NamedTuple):
    nodes: int
    cores: int  # of the node with fewest
    devices: int  # in all
    device_ranks: int  # the ranks that drive them
    backend: str
    transports: List[str]


class Surveyor(NamedTuple):
    folder: Path
    how: Launching
    log: IO[str]
    options: List[str]

    def launch(self, ranks: int, options: Sequence[str]) -> Tuple[Optional[Result], str]:
        """The result, or else why there is none."""
        words = [*TINY_RUN.split(), *self.options, *options]
        # Without a count of threads, halocg takes all the cores that it is given.
        case = Case("survey", "survey", ranks, None, words, {"OMP_NUM_THREADS": ""}, [], [])

        # Rank 0 may run on another node, which sees the study's folder but not this node's /tmp.
        with tempfile.TemporaryDirectory(prefix=".survey-", dir=str(self.folder)) as scratch:
            job = Job(case, Path(scratch), self.how)
            job.record.claim_folder()
            failure = job.attempt(1, self.log, self.how.timeout or SURVEY_SECONDS)
            printed = job.path(1, ".out").read_text("utf-8", "replace")

        if not failure:
            return job.runs[0], ""
        if is_refusal(failure):
            return None, failure
        return None, " / ".join([failure, *printed.splitlines()[-LAST_LINES:]])

    def result_of(self, ranks: int, options: Sequence[str] = ()) -> Result:
        result, failure = self.launch(ranks, options)
        if not result:
            raise BadInput(f"a tiny run on {counted(ranks, 'rank')} failed ({failure})")
        return result

    def on_a_device(self, ranks: int) -> Optional[Result]:
        """A run with the first back end that finds a GPU."""
        for backend in DEVICE_BACKENDS:
            result, failure = self.launch(ranks, ["-backend", backend])
            if result and result.devices():
                return result
            if failure and NOT_BUILT not in failure:
                field("Left out", f"-backend {backend} ({failure})")
        return None

    def transports(self, ranks: int, backend: str) -> List[str]:
        """Those that halocg does not refuse. One that fails otherwise will show in the search."""
        admitted = []
        for transport in TRANSPORTS:
            _, failure = self.launch(ranks, ["-backend", backend, "-transport", transport])
            if is_refusal(failure):
                field("Left out", f"-transport {transport} ({failure})")
            else:
                admitted.append(transport)
        return admitted


def cores_a_node(result: Result) -> int:
    nodes = grouped(result.get("machine.placement"), lambda place: place["host"])
    return int(min(sum(place["threads"] for place in places) for places in nodes.values()))


def ranks_that_fill(launcher: Optional[str], given: Optional[List[int]]) -> Optional[int]:
    """The ranks of a usual job here, as the user or the job script says."""
    if given and len(given) > 1:
        raise BadInput("tune takes one count in --ranks: one for each core, or for each GPU")
    if given:
        return given[0]

    if job_script_nodes(launcher):
        return job_script_nodes(launcher) * int(os.environ["RANKS_PER_NODE"])
    if launcher:
        raise BadInput("with --launcher, tune needs --ranks N: one for each core, or for each GPU")
    return None


def survey(
    folder: Path, how: Launching, log: IO[str], filling: Optional[int], stated: Settings
) -> Machine:
    """Without the ranks that fill the machine, a rank on each node sees what that node has."""
    own = []
    for name in DEVICE_OPTIONS:
        if name in stated:
            own += [f"-{name}", str(stated[name])]
    surveyor = Surveyor(folder, how, log, own)
    ranks = filling or int(os.environ.get("SLURM_JOB_NUM_NODES", 1))

    result = surveyor.result_of(ranks)
    if not result.devices() and "backend" not in stated:
        result = surveyor.on_a_device(ranks) or result

    nodes, cores, backend = result.nodes(), cores_a_node(result), result.get("config.backend")
    if not result.devices():
        return Machine(nodes, cores, 0, 0, backend, [])

    if not filling:
        result = surveyor.result_of(nodes * min(cores, MOST_DEVICES_A_NODE), ["-backend", backend])
        ranks = result.devices()
    transports = surveyor.transports(ranks, backend) if ranks > 1 else []
    return Machine(nodes, cores, result.devices(), ranks, backend, transports)
