"""What a history keeps of each run. Years of results from a large machine do not fit in memory."""

import array
import datetime
import math
import statistics
import sys
from typing import Dict, List, NamedTuple, Optional, Sequence, Set

from ..check.rules import flaw_in
from ..results.grouping import grouped
from ..results.option_table import METHOD, PLATFORM, with_role
from ..results.result import Result
from ..results.schema import Data
from .circumstances import MODULE, circumstances

# A run that has said for so long that it is still going was killed.
LONGEST_RUN_DAYS = 1
# From this size up, a message's time is that of its bytes, and below it mostly latency.
LARGE_MESSAGE_BYTES = 32 * 1024
MICROSECONDS = "us"
MOST_SUSPECTS_KEPT = 8

# The circumstances that a site may vary on purpose, besides modules and the environment.
SETTINGS = {
    *("-" + name for name in with_role(METHOD, PLATFORM)),
    *("-note", "-probe", "-probe_sizes", "-probe_buffers"),
    *("version", "source_hash", "compiler", "flags", "mpi", "processor", "device"),
}


class Purpose(NamedTuple):
    """What a site means to run again. Whatever else changes, the job goes on."""

    system: str
    case: Optional[str]
    mode: str
    per_node: bool
    tier: str
    is_seeded: bool
    nodes: int
    problem: str


class Figure(NamedTuple):
    value: float
    unit: str


def day_of(run: Result) -> str:
    """As YYYY-MM-DD, in UTC."""
    return str(run.get("date"))[: len("YYYY-MM-DD")]


def utc_now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=None)


def date_of(time: datetime.datetime) -> str:
    """As results have it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def days_between(earlier: datetime.datetime, later: datetime.datetime) -> float:
    return (later - earlier) / datetime.timedelta(1)


def why_no_night(run: Result) -> Optional[str]:
    """Why a run is neither a good night nor a bad one."""
    time = run.time()
    if not time:
        return "it has no date"
    if run.mode == "dry_run":
        return "it is no solve or product"

    is_recent = days_between(time, utc_now()) < LONGEST_RUN_DAYS
    says_running = run.get("incomplete.cause") == "running"
    if says_running and is_recent and not run.suspect_lines("wrong", "stalled"):
        return "it is still running"
    return None


def problem_of(run: Result) -> str:
    """A share of the memory comes to another grid when a version needs less, or on another host."""
    share = run.get("config.memory_fraction")
    if share and run.mode != "probe":
        return f"stencil {run.get('config.stencil')} in {share:g} of the memory, {run.method()}"
    if run.mode != "probe" and not run.get("problem.rows"):
        return f"a {run.mode} that never began"
    return run.problem()


def purpose_of(run: Result) -> Purpose:
    return Purpose(
        system=run.system,
        case=run.case,
        mode=run.mode,
        per_node=bool(run.get("config.per_node")),
        tier="" if run.mode == "probe" else run.get("config.tier", ""),
        is_seeded=run.seed() is not None,
        nodes=1 if run.get("config.per_node") else run.nodes(),
        problem=problem_of(run),
    )


def probe_figures(run: Result) -> Dict[str, Figure]:
    """Of each curve, the time of its smallest message and the bandwidth of its largest."""
    figures = {}
    for name, curve in run.curves().items():
        for size in sorted({min(curve), max(curve)}):
            row = curve[size]
            if size >= LARGE_MESSAGE_BYTES and row.get("mb_per_s"):
                figures[f"{name} {size} bytes"] = Figure(row["mb_per_s"], "MB/s")
            else:
                figures[f"{name} {size} bytes"] = Figure(row["microseconds"], MICROSECONDS)
    return figures


def suspicions_in(run: Result) -> Dict[str, Set[str]]:
    """Of what each host is suspected."""
    kinds: Dict[str, Set[str]] = {host: set() for host in run.suspect_hosts()}
    for suspect in run.get("suspects", []):
        if suspect.get("host") in kinds:
            kinds[suspect["host"]].add(suspect.get("kind", "?"))
    return {host: found or {"unfit"} for host, found in kinds.items()}


def timings_of(run: Result) -> Data:
    """What it takes to name the event responsible for a change."""
    events = {name: {"seconds": seconds} for name, seconds in run.event_seconds().items()}
    kernels = {
        name: {"seconds": kernel.get("seconds")}
        for name, kernel in run.get("roofline.kernels", {}).items()
    }
    return {"events": events, "roofline": {"kernels": kernels}}


class Night(Result):
    """A result without its bulk. Under -per_node, it stands for `copies`, which are all alike."""

    def __init__(self, run: Result, copies: Sequence[Data] = ()) -> None:
        self.path = run.path
        self.system = run.system
        self.mode = run.mode
        self.case = run.case

        self.date: str = run.get("date")
        self.day = day_of(run)
        self.when = run.time() or utc_now()
        self.purpose = purpose_of(run)

        self.own_failure = run.failure()
        self.is_of_nightly = "launch" in run.data  # the watch wrote it, for want of a result
        self.flaw = flaw_in(run)
        self.suspects = run.suspect_lines()[:MOST_SUSPECTS_KEPT]
        self.suspicions = suspicions_in(run)
        self.all_hosts = tuple(map(sys.intern, run.hosts()))

        self.keep_figures(run, copies)
        self.keep_circumstances(run, copies)
        self.fingerprint = (run.measurements(), hash(self.host_logs.tobytes()))

        self.data = {
            "date": self.date,
            "config": {sys.intern(name): value for name, value in run.get("config").items()},
            "fom": {"value": self.fom, "unit": run.get("fom.unit", "")},
            **timings_of(run),
        }

    def keep_figures(self, run: Result, copies: Sequence[Data]) -> None:
        self.probes = probe_figures(run)
        self.fom: Optional[float] = run.get("fom.value")
        if copies:
            self.fom = statistics.median_high(copy["fom"] for copy in copies)

        # A host with a copy on each of its devices is as slow as the slowest.
        slowest: Dict[str, float] = {}
        for copy in copies:
            host = sys.intern(copy.get("host", "?"))
            slowest[host] = min(copy["fom"], slowest.get(host, math.inf))
        self.measured_hosts = tuple(slowest)
        self.host_logs = array.array("d", map(math.log, slowest.values()))

    def keep_circumstances(self, run: Result, copies: Sequence[Data]) -> None:
        first_copy = min(copies, key=lambda copy: copy.get("first_rank", 0), default=None)
        facts = circumstances(run, first_copy)
        self.facts = {sys.intern(key): sys.intern(value) for key, value in facts.items()}

        # The scheduler chooses which devices a job sees.
        variables = {name for name in run.get("machine.environment", {}) if "VISIBLE" not in name}
        self.settings = {
            key: value
            for key, value in self.facts.items()
            if key in SETTINGS or key in variables or key.startswith(MODULE)
        }

    def failure(self) -> Optional[str]:
        return self.own_failure

    def hosts(self) -> List[str]:
        return list(self.all_hosts)


Nights = List[Night]


def nights_of(run: Result) -> Nights:
    """One night, or under -per_node one for each kind of hardware."""
    kinds = grouped(run.copies(), lambda copy: (copy.get("processor"), copy.get("device")))
    if flaw_in(run) or not kinds:
        return [Night(run)]
    return [Night(run, kinds[kind]) for kind in sorted(kinds, key=str)]


def in_order(nights: Sequence[Night]) -> Nights:
    return sorted(nights, key=lambda night: (night.date, str(night.path)))


def without_copies(nights: Nights) -> Nights:
    """Counts a run once, in however many files it was saved."""

    def identity(night: Night) -> object:
        if night.flaw:
            return night
        return night.purpose, night.fingerprint, hash(tuple(night.settings.items()))

    return [duplicates[0] for duplicates in grouped(nights, identity).values()]
