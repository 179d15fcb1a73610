"""One run's result, and the questions that the tools ask of it."""

import collections
import contextlib
import datetime
import itertools
import math
import operator
import os
from pathlib import Path, PurePath
from typing import Any, Counter, Dict, List, Optional, Sequence, Tuple

from ..base.console import listed
from .option_table import METHOD, OPTIONS, PLATFORM, SOLVE_STANDARD, with_role
from .schema import PROBE_LABELS, Data, column_of
from .upgrade import upgrade

# This file marks a folder whose subfolders are the cases of a study.
STUDY_RECORD = "study.log"
# Enough to find a copy by, while its name still fits on a line.
MOST_RANKS_NAMED = 4
# So begins the reason for not judging a copy with fewer ranks or threads, or less memory.
UNLIKE_ITS_FELLOWS = "it is unlike its fellows"

# How a job was run, as pairs of a name and a value. The first pair is the study's case.
Setup = Tuple[Tuple[str, Any], ...]
# A probe's rows, by their size in bytes.
Curve = Dict[int, Data]


class Result:
    def __init__(self, path: Path, data: Data, system: str = "") -> None:
        """`system` names the system of a run that has no -label."""
        self.path = path
        self.data, self.unrecorded = upgrade(data)
        self.system = str(self.get("config.label") or "").strip() or system
        self.mode: str = self.get("config.mode")

        # In one pass, since a large job's placement is far larger than the processor's cache.
        self.ranks_on: Counter[str] = collections.Counter()  # how many
        self.places_of_copy: Dict[int, List[Data]] = {}  # by the copy's first rank
        placement = self.get("machine.placement", [])
        for copy, group in itertools.groupby(placement, operator.itemgetter("copy")):
            places = list(group)
            self.places_of_copy.setdefault(copy, []).extend(places)
            self.ranks_on.update(column_of(places, "host", ""))

        folder = path.absolute().parent
        is_in_a_study = (folder.parent / STUDY_RECORD).is_file()
        self.case = folder.name if is_in_a_study else None

    def get(self, dotted: str, default: Any = None) -> Any:
        """The value at a key such as "machine.placement.0.host"."""
        value: Any = self.data
        try:
            for key in dotted.split("."):
                value = value[int(key)] if type(value) is list else value[key]
        except (LookupError, TypeError, ValueError):
            return default
        return value

    # What went wrong

    def is_complete(self) -> bool:
        return bool(self.get("complete", True))

    def failure(self) -> Optional[str]:
        """What the run itself shows to have gone wrong."""
        if not self.is_complete():
            return self.why_incomplete()

        if "launch" in self.data and self.get("failure"):  # the nightly watch got no result
            return str(self.get("failure"))

        if not self.get("valid") or self.get("failure"):
            return "the run failed its own validation: " + str(self.get("failure", "no reason"))

        grave_suspects = self.suspect_lines("wrong", "stalled")
        if grave_suspects:
            return "it has a suspect: " + grave_suspects[0]

        if self.mode == "solve" and self.left_x_untouched():
            return "the solve did no work: x is still the first guess, so its FOM means nothing"
        return None

    def why_incomplete(self) -> str:
        samples = len(self.get("seconds.samples", []))
        sentence = f"the run is incomplete: it was stopped after {samples} of its samples"
        if samples == 0 and self.get("incomplete.cause") == "running":
            # The file was written before the first sample, and more may have been taken since.
            sentence = "the run is incomplete: it is still running, or was killed"

        detail = self.get("incomplete.detail")
        if self.get("incomplete.cause") in ("stall", "launch") and detail:
            return f"{sentence}: {detail}"
        return sentence

    def left_x_untouched(self) -> bool:
        if self.get("solve.iterations") == 0:
            return True

        norms = self.get("solve.residual_history", [])
        began_at_zero = bool(norms) and norms[0] == 0
        never_changed = len(norms) > 1 and len(set(norms)) == 1
        if began_at_zero or never_changed:
            return True

        # The first guess is wrong by 1 in every row.
        first_error_norm = math.sqrt(self.get("problem.rows", 0))
        return math.isclose(self.get("solve.error_norm", -1), first_error_norm, rel_tol=1e-15)

    def suspect_lines(self, *kinds: str) -> List[str]:
        """The suspects of these kinds, or else all of them, as halocg prints them."""
        lines = []
        for suspect in self.get("suspects", []):
            kind = suspect.get("kind")
            if not kinds or kind in kinds:
                where = f"rank {suspect.get('rank')} on {suspect.get('host')}"
                lines.append(f"{kind}, {where}: {suspect.get('text')}")
        return lines

    def host_of(self, rank: int) -> str:
        return str(self.get(f"machine.placement.{rank}.host", "?"))

    def suspect_hosts(self) -> List[str]:
        """The hosts of the suspects, and of the copies that failed or are unlike their fellows."""
        suspects = self.get("suspects", [])
        hosts = {suspect.get("host") for suspect in suspects if not suspect.get("anywhere")}
        for copy in self.get("per_node.copies", []):
            if not copy.get("valid"):
                hosts.add(copy.get("host"))

        for entry in self.unjudged("slow"):
            if entry.get("reason", "").startswith(UNLIKE_ITS_FELLOWS):
                hosts.update(map(self.host_of, entry["ranks"]))
        return sorted(host for host in hosts if host)

    def unjudged(self, *kinds: str) -> List[Data]:
        """The groups of ranks that were not judged for these kinds of fault, or else for any."""
        entries = [entry for entry in self.get("unjudged", []) if entry.get("ranks")]
        return [entry for entry in entries if not kinds or entry.get("kind") in kinds]

    def unjudged_lines(self) -> List[str]:
        """As halocg prints them."""
        lines = []
        for entry in self.unjudged():
            first, *others = entry["ranks"]
            what = "the link" if entry.get("kind") == "link" else "the speed"
            who = f"rank {first} on {self.host_of(first)}"
            if others:
                who += f" and {len(others)} more"
            lines.append(f"{what} of {who}: {entry.get('reason')}")
        return lines

    def remarks(self) -> List[str]:
        """What the run noticed, short of a failure."""
        findings = [finding.get("text", "") for finding in self.get("findings", [])]
        return [*self.get("warnings", []), *findings]

    # The copies of a run with -per_node

    def copies(self) -> List[Data]:
        """The copies that have a FOM, slowest first."""
        copies = [copy for copy in self.get("per_node.copies", []) if "fom" in copy]
        return sorted(copies, key=lambda copy: float(copy["fom"]))

    def ranks_of(self, copy: Data) -> List[Data]:
        """The placement of a copy's ranks."""
        return self.places_of_copy.get(copy.get("first_rank", 0), [])

    def name_of(self, copy: Data) -> str:
        """As in "n012 (ranks 4, 5; device 0000:c1:00.0)"."""
        places = self.ranks_of(copy)
        ranks = [str(place.get("rank", "?")) for place in places]
        noun = "ranks" if len(ranks) > 1 else "rank"
        where = f"{noun} {listed(ranks, MOST_RANKS_NAMED)}"

        devices = list(dict.fromkeys(place["device"] for place in places if place.get("device")))
        if devices:
            noun = "devices" if len(devices) > 1 else "device"
            where += f"; {noun} {listed(devices)}"

        return f"{copy.get('host', '?')} ({where})"

    def slow_copies(self) -> List[str]:
        """The names of the copies that are suspects for their speed."""
        return [self.name_of(copy) for copy in self.copies() if copy.get("slow")]

    def nodes_line(self) -> str:
        """How many copies are fit, suspect and not judged, as halocg prints it."""
        copies = self.get("per_node.copies", [])
        suspect = {copy.get("first_rank") for copy in copies if not copy.get("valid")}
        for accused in self.get("suspects", []):
            suspect.add(self.get(f"machine.placement.{accused.get('rank')}.copy"))

        fit = set()
        if self.is_complete():
            unjudged = {rank for entry in self.unjudged("slow") for rank in entry["ranks"]}
            fit = {copy.get("first_rank") for copy in copies} - suspect - unjudged

        not_judged = set(self.places_of_copy) - fit - suspect
        line = f"{len(fit)} fit, {len(suspect)} suspect, {len(not_judged)} not judged"

        limit = self.get("per_node.limit")
        if limit is not None:
            line += f"; scatter {self.get('per_node.scatter', 0):.1%}, limit {limit:.1%}"
        return line

    # The resources that the FOM took. Under -per_node, those are one copy's.

    def hosts(self) -> List[str]:
        """Every host of the job."""
        return sorted(self.ranks_on)

    def nodes(self) -> int:
        if self.mode == "dry_run":
            ranks_per_node = self.get("config.ranks_per_node")
            if not ranks_per_node:
                return 1
            return int(math.ceil(self.get("config.ranks", 1) / ranks_per_node))

        if self.get("per_node"):
            return 1
        return int(self.get("machine.nodes", 0))

    def devices(self) -> int:
        copy = self.get("per_node.copies.0")
        places = self.ranks_of(copy) if copy else self.get("machine.placement", [])
        devices = {(place.get("host"), place["device"]) for place in places if place.get("device")}
        return len(devices)

    def meters(self) -> Dict[str, str]:
        """The energy meters to add up: the name of each, by the first word of its keys."""
        meters = {}
        source = self.get("energy.source", "node")
        if self.get("energy.node_joules"):
            meters["node"] = source

        # RAPL sees no device, but Cray's counters see the whole node.
        devices_are_counted = "node" in meters and source != "rapl"
        if self.get("energy.device_joules") and not devices_are_counted:
            meters["device"] = "devices"
        return meters

    def power_source(self) -> str:
        return " + ".join(self.meters().values())

    def metered(self, figure: str) -> float:
        """The sum of a figure such as "mean_watts" over the meters."""
        total = math.fsum(self.get(f"energy.{meter}_{figure}", 0) for meter in self.meters())
        copies = len(self.get("per_node.copies", []))
        return total / max(copies, 1)

    def watts(self) -> Optional[float]:
        return self.metered("mean_watts") or None

    def peak_watts(self) -> Optional[float]:
        return self.metered("peak_watts") or None

    # What was measured

    def time(self) -> Optional[datetime.datetime]:
        """When it ran, in UTC. None unless the date is a day of the calendar."""
        date = self.get("date", "")
        to_the_second = date[: len("YYYY-MM-DDThh:mm:ss")]
        to_the_day = date[: len("YYYY-MM-DD")]

        with contextlib.suppress(ValueError):
            return datetime.datetime.strptime(to_the_second, "%Y-%m-%dT%H:%M:%S")
        with contextlib.suppress(ValueError):
            return datetime.datetime.strptime(to_the_day, "%Y-%m-%d")
        return None

    def timed_seconds(self) -> float:
        """The time that all the samples fill."""
        seconds = math.fsum(self.get("seconds.samples", []))
        if self.mode == "matmult":
            # Each sample is listed as the time of one of its products.
            seconds *= self.get("config.its", 1)
        return seconds

    def set_up_iterations(self) -> Optional[float]:
        """The iterations, or products, that take as long as the set-up."""
        set_up: Optional[float] = self.get("seconds.set_up")
        if not set_up:
            return set_up

        median = self.get("seconds.median")
        if not median:
            return None
        return float(set_up / median * self.get("solve.iterations", 1))

    def throughput(self) -> float:
        """The FOM, made comparable across sizes: DoF-iterations/s, or GFLOP/s for products."""
        return float(self.get("fom.value") * (self.get("solve.iterations") or 1))

    def throughput_unit(self) -> str:
        return "DoF-iterations/s" if self.mode == "solve" else "GFLOP/s"

    def event_seconds(self) -> Dict[str, float]:
        """The time of each event in the logged solve or loop of products."""
        return {
            name: event["seconds"]
            for name, event in self.get("events", {}).items()
            if event.get("stage") != "set_up" and event.get("seconds")
        }

    def curves(self) -> Dict[str, Curve]:
        """Each probe's timed rows. Rows that differ in a label form separate curves."""
        curves: Dict[str, Curve] = {}
        for probe, rows in self.get("probes", {}).items():
            for row in rows:
                if not row.get("microseconds"):
                    continue
                labels = [row[key] for key in PROBE_LABELS.split() if key in row]
                curve = curves.setdefault(" ".join([probe, *labels]), {})
                curve[row.get("bytes", 0)] = row
        return curves

    def measurements(self) -> str:
        """Equal for duplicates of one run, however they were renamed, redated or saved again."""
        times = sorted(self.get("seconds.samples", []))
        times.append(self.get("seconds.set_up", 0))
        for _, curve in sorted(self.curves().items()):
            times += [row["microseconds"] for row in curve.values()]

        if not any(times):
            return os.path.realpath(self.path)

        # Fifteen digits survive any program that reads JSON and writes it again.
        figures = [*times, self.get("fom.value", 0)]
        return " ".join(f"{figure:.14e}" for figure in figures)

    # Which problem it solved, and how

    def seed(self) -> Optional[int]:
        seed: Optional[int] = self.get("config.coefficient_seed")
        return seed

    def tuned_version(self) -> Optional[str]:
        """The tuned tier gets faster from release to release, so its FOMs compare within one."""
        if self.mode == "probe" or self.get("config.tier") != "tuned":
            return None
        return str(self.get("build.version", "unknown"))

    def sides(self) -> Tuple[int, ...]:
        """The grid's points along x, y and z."""
        side = self.get("config.n", 0)
        return tuple(self.get("config.n" + axis, side) for axis in "xyz")

    def matrix_file(self) -> str:
        """Its name without the folder; empty for a stencil."""
        path = self.get("config.f")
        return PurePath(path).name if path else ""

    def matrix(self) -> str:
        if not self.matrix_file():
            grid = "x".join(map(str, self.sides()))
            return f"stencil {self.get('config.stencil')} on {grid}"

        if self.get("config.mat_symmetric"):
            return self.matrix_file() + ", mirrored"
        return self.matrix_file()

    def work(self) -> str:
        """The mode, or that of the run that a projection is for."""
        if self.mode == "dry_run" and self.get("projection"):
            return "matmult" if self.get("config.matmult") else "solve"
        return self.mode

    def method(self) -> str:
        """The work done on the matrix, with each option that departs from the standard solve."""
        if self.work() != "solve":
            return self.work().replace("_", " ")

        standard = dict(SOLVE_STANDARD)
        if self.seed() is not None:
            standard["ksp_norm_type"] = "natural"

        fixed_its = self.get("config.fixed_its")
        if fixed_its:
            words = [f"{fixed_its} iterations"]
            del standard["ksp_rtol"], standard["ksp_atol"]  # they have no effect
        else:
            words = ["solve to tolerance"]

        for name, usual in standard.items():
            value = self.get("config." + name, usual)
            if value != usual:
                words.append(f"-{name} {value}")
        return " ".join(words)

    def problem(self) -> str:
        """Equal for two results exactly when their figures can be compared."""
        if self.mode == "probe":
            return "probes"
        size = f"{self.get('problem.rows')} rows, {self.get('problem.nonzeros')} nonzeros"
        return f"{self.matrix()} ({size}), {self.method()}"

    def setup(self, ignoring: Sequence[str] = ()) -> Setup:
        """Runs of one problem are repeats of one job if they agree in this."""
        case = self.case
        if case and ("ranks" in ignoring or "size" in ignoring):
            # A study names a case's ranks or size after an @.
            case = case.partition("@")[0]

        settings = {"case": case, "system": self.system or None}
        for name in with_role(METHOD, PLATFORM):
            settings[name] = self.get("config." + name, OPTIONS[name].default)
        for name in ("nodes", "processor", "device"):
            settings[name] = self.get("machine." + name)
        settings["version"] = self.tuned_version()

        for name in ignoring:
            if name in settings:
                settings[name] = None
        return tuple(settings.items())


Runs = List[Result]
