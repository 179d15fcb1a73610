"""Reads result files, and says which of them measure the same thing."""

import bisect
import contextlib
import datetime
import json
import math
import os
import statistics
from pathlib import Path, PurePath
from typing import Any, Callable, Dict, Hashable, Iterable, List, Optional, Sequence, Tuple, TypeVar

from .. import BadInput
from ..base.console import listed
from . import partial_results
from .option_table import METHOD, OPTIONS, PLATFORM, with_role
from .schema import PROBE_LABELS, SCHEMA, conform

MAX_FILE_BYTES = 1 << 28
STUDY_RECORD = "study.log"  # marks a folder whose subfolders are the cases of a study
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Settings = Tuple[Tuple[str, Any], ...]

# Options that change the work of a solve, with their standard values.
SOLVE_STANDARD = {
    name: OPTIONS[name].default for name in ("pc_type", "ksp_norm_type", "ksp_rtol", "ksp_atol")
}
# The settings that change along a scaling series.
SIZE_OF_JOB = ("ranks", "threads", "nodes", "ranks_per_copy")


class Result:
    def __init__(self, path: Path, data: Dict[str, Any], system: str = "") -> None:
        """`system` is for a run without a -label."""
        self.path = path
        self.data = data
        self.system = str(self.get("config.label") or "").strip() or system
        self.mode: str = self.get("config.mode")
        folder = path.absolute().parent
        self.ranks_on: Dict[str, List[int]] = {}
        for rank, place in enumerate(self.get("machine.placement", [])):
            self.ranks_on.setdefault(place.get("host", ""), []).append(rank)
        self.case = folder.name if (folder.parent / STUDY_RECORD).is_file() else None

    def get(self, dotted: str, default: Any = None) -> Any:
        value: Any = self.data
        for key in dotted.split("."):
            if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            elif isinstance(value, dict) and key in value:
                value = value[key]
            else:
                return default
        return value

    def failure(self) -> Optional[str]:
        """What the run itself shows to have gone wrong."""
        if not self.get("complete", True):
            samples = len(self.get("seconds.samples", []))
            stall = self.get("failure", "").startswith("incomplete: stalled")
            cause = (
                self.get("failure").partition(" samples")[2].partition(", and")[0] if stall else ""
            )
            return f"the run is incomplete: it was stopped after {samples} of its samples{cause}"
        if not self.get("valid") or self.get("failure"):
            return "the run failed its own validation: " + str(self.get("failure", "no reason"))
        if self.suspect_lines("wrong", "stalled"):
            return "it has a suspect: " + self.suspect_lines("wrong", "stalled")[0]
        if self.mode == "solve" and self.left_x_untouched():
            return "the solve did no work: x is still the first guess, so its FOM means nothing"
        return None

    def left_x_untouched(self) -> bool:
        """The first guess is wrong by 1 in every row."""
        norms, rows = self.get("solve.residual_history", []), self.get("problem.rows", 0)
        return (
            self.get("solve.iterations") == 0
            or norms[:1] == [0]
            or (len(norms) > 1 and len(set(norms)) == 1)
            or math.isclose(self.get("solve.error_norm", -1), math.sqrt(rows), rel_tol=1e-15)
        )

    def measurements(self) -> str:
        """Equal for copies of one run, however they were renamed, redated or saved again."""
        times = [*sorted(self.get("seconds.samples", [])), self.get("seconds.set_up", 0)]
        curves = [curve for _, curve in sorted(self.curves().items())]
        times += [row["microseconds"] for curve in curves for row in curve.values()]
        figures = [f"{figure:.14e}" for figure in (*times, self.get("fom.value", 0))]
        return " ".join(figures) if any(times) else os.path.realpath(self.path)

    def time(self) -> Optional[datetime.datetime]:
        """In UTC. None unless the date is a day of the calendar."""
        date = self.get("date", "")
        for text, form in ((date[:19], "%Y-%m-%dT%H:%M:%S"), (date[:10], "%Y-%m-%d")):
            with contextlib.suppress(ValueError):
                return datetime.datetime.strptime(text, form)
        return None

    def suspect_lines(self, *kinds: str) -> List[str]:
        """As halocg prints them."""
        return [
            f"{s.get('kind')}, rank {s.get('rank')} on {s.get('host')}: {s.get('text')}"
            for s in self.get("suspects", [])
            if not kinds or s.get("kind") in kinds
        ]

    def suspect_hosts(self) -> List[str]:
        """With those of the copies that failed or fell outside the customary spread."""
        copies = self.get("per_node.copies", [])
        odd = [copy for copy in copies if copy.get("slow") or not copy.get("valid")]
        return sorted({found.get("host", "") for found in (*self.get("suspects", []), *odd)} - {""})

    def remarks(self) -> List[str]:
        findings = [finding.get("text", "") for finding in self.get("findings", [])]
        return [*self.get("warnings", []), *findings, *self.slow_copies()]

    def ranks_of(self, copy: Dict[str, Any]) -> List[Dict[str, Any]]:
        """The placement of a copy, which takes the next ranks on its host."""
        ranks = self.ranks_on.get(copy.get("host", ""), [])
        first = bisect.bisect_left(ranks, copy.get("first_rank", 0))
        return [
            self.get("machine.placement")[r] for r in ranks[first : first + copy.get("ranks", 1)]
        ]

    def name_of(self, copy: Dict[str, Any]) -> str:
        places = self.ranks_of(copy)
        ranks = [str(place.get("rank", "?")) for place in places]
        devices = list(dict.fromkeys(place["device"] for place in places if place.get("device")))
        where = [f"rank{'s' * (len(ranks) > 1)} {listed(ranks, 4)}"]
        where += [f"device{'s' * (len(devices) > 1)} {listed(devices)}"] * bool(devices)
        return f"{copy.get('host', '?')} ({'; '.join(where)})"

    def copies(self) -> List[Dict[str, Any]]:
        """Those that have a FOM, slowest first."""
        copies = [copy for copy in self.get("per_node.copies", []) if "fom" in copy]
        return sorted(copies, key=lambda copy: float(copy["fom"]))

    def slow_copies(self) -> List[str]:
        typical = statistics.median_high([copy["fom"] for copy in self.copies()] or [0])
        return [
            f"the copy on {self.name_of(copy)} is {1 - copy['fom'] / typical:.0%} slower "
            "than the median copy"
            for copy in self.copies()
            if copy.get("slow")
        ]

    def seed(self) -> Optional[int]:
        seed: Optional[int] = self.get("config.coefficient_seed")
        return seed

    def tuned_version(self) -> Optional[str]:
        """The tuned tier gets faster from release to release, so its FOMs compare within one."""
        tuned = self.mode != "probe" and self.get("config.tier") == "tuned"
        return str(self.get("build.version", "unknown")) if tuned else None

    def nodes(self) -> int:
        """Like devices and watts, these are what the FOM took: one copy's under -per_node."""
        if self.mode == "dry_run":
            return (
                math.ceil(
                    self.get("config.ranks", 1) / (self.get("config.ranks_per_node") or math.inf)
                )
                or 1
            )
        return 1 if self.get("per_node") else int(self.get("machine.nodes", 0))

    def devices(self) -> int:
        copy = self.get("per_node.copies.0")
        places = self.ranks_of(copy) if copy else self.get("machine.placement", [])
        return len(
            {(place.get("host"), place["device"]) for place in places if place.get("device")}
        )

    def meters(self) -> Dict[str, str]:
        """Their names by key. RAPL sees no device, and Cray's counters see the whole node."""
        source = self.get("energy.source", "node")
        meters = {"node": source, "device": "devices"}
        if self.get("energy.node_joules") and source != "rapl":
            del meters["device"]
        return {key: name for key, name in meters.items() if self.get(f"energy.{key}_joules")}

    def power_source(self) -> str:
        return " + ".join(self.meters().values())

    def metered(self, figure: str) -> float:
        total = math.fsum(self.get(f"energy.{meter}_{figure}", 0) for meter in self.meters())
        return total / (len(self.get("per_node.copies", [])) or 1)

    def timed_seconds(self) -> float:
        repeats = self.get("config.its", 1) if self.mode == "matmult" else 1
        return float(math.fsum(self.get("seconds.samples", [])) * repeats)

    def watts(self) -> Optional[float]:
        """Release 0.1.0 recorded only the joules."""
        from_joules = self.metered("joules") / (self.timed_seconds() or math.inf)
        return self.metered("mean_watts") or from_joules or None

    def peak_watts(self) -> Optional[float]:
        return self.metered("peak_watts") or None

    def set_up_iterations(self) -> Optional[float]:
        """The iterations, or products, that take as long as the set-up."""
        set_up, median = self.get("seconds.set_up"), self.get("seconds.median")
        return set_up and median and float(set_up / median * self.get("solve.iterations", 1))

    def sides(self) -> Tuple[int, ...]:
        return tuple(self.get("config.n" + axis, self.get("config.n", 0)) for axis in "xyz")

    def matrix_file(self) -> str:
        return PurePath(self.get("config.f", "")).name

    def matrix(self) -> str:
        if self.matrix_file():
            return self.matrix_file() + ", mirrored" * bool(self.get("config.mat_symmetric"))
        return f"stencil {self.get('config.stencil')} on " + "x".join(map(str, self.sides()))

    def work(self) -> str:
        """The mode, or that of the run that a projection is for."""
        planned = "matmult" if self.get("config.matmult") else "solve"
        return planned if self.mode == "dry_run" and self.get("projection") else self.mode

    def method(self) -> str:
        """The work done on the matrix."""
        if self.work() != "solve":
            return self.work().replace("_", " ")
        fixed = self.get("config.fixed_its")
        words = [f"{fixed} iterations" if fixed else "solve to tolerance"]
        seeded = {"ksp_norm_type": "natural"} if self.seed() is not None else {}
        for name, standard in {**SOLVE_STANDARD, **seeded}.items():
            value = self.get("config." + name, standard)
            if value != standard and not (fixed and name.endswith("tol")):
                words.append(f"-{name} {value}")
        return " ".join(words)

    def problem(self) -> str:
        """Equal for two results exactly when their figures can be compared."""
        if self.mode == "probe":
            return "probes"
        size = f"{self.get('problem.rows')} rows, {self.get('problem.nonzeros')} nonzeros"
        return f"{self.matrix()} ({size}), {self.method()}"

    def setup(self, ignoring: Sequence[str] = ()) -> Settings:
        """Runs of one problem are repeats of one job if they agree in this."""
        names = with_role(METHOD, PLATFORM)
        settings = {name: self.get("config." + name, OPTIONS[name].default) for name in names}
        settings.update(
            {key: self.get("machine." + key) for key in ("nodes", "processor", "device")}
        )
        settings["version"] = self.tuned_version()
        varies = {"ranks", "size"} & set(ignoring)  # as a study's cases say after the @
        case = self.case.partition("@")[0] if self.case and varies else self.case
        settings = {"case": case, "system": self.system or None, **settings}
        return tuple((key, None if key in ignoring else value) for key, value in settings.items())

    def throughput(self) -> float:
        """The FOM, made comparable across sizes: DoF-iterations/s, or GFLOP/s for products."""
        return float(self.get("fom.value") * (self.get("solve.iterations") or 1))

    def throughput_unit(self) -> str:
        return "DoF-iterations/s" if self.mode == "solve" else "GFLOP/s"

    def hosts(self) -> List[str]:
        return sorted(self.ranks_on)

    def event_seconds(self) -> Dict[str, float]:
        """The time of each event in the logged solve or loop of products."""
        return {
            name: event["seconds"]
            for name, event in self.get("events", {}).items()
            if event.get("stage") != "set_up" and event.get("seconds")
        }

    def curves(self) -> Dict[str, Dict[int, Dict[str, Any]]]:
        """Each probe's timed rows by size. Rows that differ in a label form separate curves."""
        curves: Dict[str, Dict[int, Dict[str, Any]]] = {}
        for name, rows in self.get("probes", {}).items():
            for row in rows:
                if row.get("microseconds"):
                    labels = [row[key] for key in PROBE_LABELS.split() if key in row]
                    curves.setdefault(" ".join([name, *labels]), {})[row.get("bytes", 0)] = row
        return curves


Runs = List[Result]


def distinguishing(setups: Iterable[Settings], briefly: bool = False) -> Dict[Settings, str]:
    """A name for each setup, of the settings in which they differ, or as few as tell them apart."""
    distinct = list(dict.fromkeys(setups))
    if len({setup[0] for setup in distinct}) == len(distinct) and all(s[0][1] for s in distinct):
        return {setup: setup[0][1] for setup in distinct}

    def kinds(places: List[int]) -> int:
        return len({tuple(setup[i] for i in places) for setup in distinct})

    varying: List[int] = []
    for i in range(len(distinct[0]) if distinct else 0):
        known = varying if briefly else []
        varying += [i] * (kinds([*known, i]) > kinds(known))

    def worded(key: str, value: Any) -> str:
        return value if briefly and key in ("case", "system", "tier") else f"{key} {value}"

    return {
        setup: ", ".join(worded(*setup[i]) for i in varying if setup[i][1] is not None)
        or "the rest" * bool(varying)
        for setup in distinct
    }


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> Dict[Key, List[Item]]:
    groups: Dict[Key, List[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_setup(runs: Iterable[Result], ignoring: Sequence[str] = ()) -> Dict[str, Runs]:
    groups = grouped(runs, lambda run: run.setup(ignoring))
    return {name: groups[setup] for setup, name in distinguishing(groups, briefly=True).items()}


def foms_of(runs: Runs) -> List[float]:
    return [run.get("fom.value") for run in runs]


def without_copies(results: Iterable[Result]) -> List[Result]:
    runs = grouped(results, lambda run: (run.problem(), run.setup(), run.measurements()))
    return [copies[0] for copies in runs.values()]


def without_repeats(pairs: List[Tuple[str, Any]]) -> Dict[str, Any]:
    members: Dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} appears twice")
        members[key] = value
    return members


def parse(content: bytes) -> Dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise BadInput(f"larger than the limit of {MAX_FILE_BYTES} bytes")
    try:
        data = json.loads(content, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"truncated, or not the JSON that halocg -json writes ({error})") from error
    if not isinstance(data, dict) or "schema" not in data:
        raise BadInput("not a halocg result: it has no schema number")
    if data["schema"] != SCHEMA:
        raise BadInput(f"schema {data['schema']!r:.20} is unknown; these tools read {SCHEMA}")
    conform(data)
    mode = data.get("config", {}).get("mode")
    if mode not in ("solve", "matmult", "probe", "dry_run"):
        raise BadInput(f"config.mode is {mode!r:.40}, not solve, matmult, probe or dry_run")
    return data


def load(path: Path, system: str = "") -> Result:
    try:
        with path.open("rb") as file:
            data = parse(file.read(MAX_FILE_BYTES + 1))
        if "parts" in data:
            partial_results.gather(data, path.parent)
        return Result(path, data, system)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def files_at(path: Path) -> List[Path]:
    """The file itself, or the .json files under a folder, leaving out hidden ones."""
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*.[jJ][sS][oO][nN]"))
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    ]


def find(path: Path) -> List[Path]:
    found = files_at(path)
    if not found:
        raise BadInput(f"{path}: no .json files in this folder")
    return found


def systems_of(given: Sequence[Path], by_folder: bool) -> Dict[Path, str]:
    """Each result file, with its system should it have no label: the folder's name, or none."""
    folders = {
        path: Path(os.path.abspath(path if path.is_dir() else path.parent)) for path in given
    }
    names = [folder.name for folder in set(folders.values())]
    files: Dict[Path, str] = {}
    for path, folder in folders.items():
        name = folder.name if names.count(folder.name) == 1 else os.path.relpath(folder)
        for file in find(path):
            files.setdefault(file, name * by_folder)
    return files


def by_folder_given(given: Sequence[Path], runs: Runs) -> Dict[Path, Runs]:
    folders = {
        file: Path(os.path.abspath(path if path.is_dir() else path.parent))
        for path in reversed(given)
        for file in files_at(path)
    }
    return grouped(runs, lambda run: folders[run.path])


def load_all(files: Dict[Path, str]) -> Tuple[List[Result], List[str]]:
    """The results, and why each of the other files is unreadable."""
    runs, unreadable = [], []
    for path, system in files.items():
        try:
            runs.append(load(path, system))
        except BadInput as error:
            unreadable.append(str(error))
    return runs, unreadable
