"""Reads a named input for what it demands of a run."""

import functools
import re
from pathlib import Path, PurePath
from typing import List, NamedTuple, Optional

from .. import ROOT, BadInput
from . import options
from .option_table import METHOD, PLATFORM, PROBLEM, SOLVE_STANDARD, with_role
from .options import AXES, Settings
from .result import Result

FOLDER = ROOT / "inputs"
# These options add measurements to a run, and leave its timed samples as they are.
MEASUREMENTS = ("log_view", "log_sync", "roofline", "measure_overlap", "split_ksp")
SOLVER_OPTIONS = ("fixed_its", "ksp_type", "ksp_cg_single_reduction", *SOLVE_STANDARD)
# These are demanded under other names: nx, ny and nz; the mode; and Input.tier.
DEMANDED_OTHERWISE = ("n", "matmult", "tier")
# The comment "# Least nodes: 512".
LEAST_NODES = re.compile(rb"(?mi)^[ \t]*#[ \t]*least nodes:[ \t]*(\d{1,9})\b")


class Input(NamedTuple):
    name: str
    fixed: Settings  # that a run must keep
    suggested: Settings  # that the run rules let a vendor change
    tier: Optional[str]
    samples: int
    seconds: float
    nodes: int = 1


@functools.lru_cache(maxsize=None)
def names() -> List[str]:
    """The inputs that are shipped with halocg."""
    return sorted(path.stem for path in FOLDER.glob("*.opts"))


def left_open(settings: Settings) -> List[str]:
    """The options that have no effect under these settings, or whose value halocg chooses."""
    found: List[str] = []
    if settings["matmult"]:
        found += SOLVER_OPTIONS
    else:
        found.append("its")

    if settings["f"]:
        found.append("stencil")
    if not settings["memory_fraction"]:
        found += ["rank_memory", "rank_host_memory", "shared_memory"]
    if settings["format"] == "auto":
        found.append("format")

    sizes = (*AXES, "n_per_rank", "memory_fraction")
    found += [name for name in sizes if not settings[name]]
    return found


def mode_of(settings: Settings) -> str:
    for mode in ("dry_run", "probe", "matmult"):
        if settings[mode]:
            return mode
    return "solve"


def fixed_by(stated: Settings, settings: Settings) -> Settings:
    """An input fixes the problem even by its silence, and the method where it speaks."""
    stated_method = [name for name in with_role(METHOD) if name in stated]
    demanded = [*with_role(PROBLEM), "per_node", *stated_method]
    left_out = [*DEMANDED_OTHERWISE, *left_open(settings)]

    fixed = {name: settings[name] for name in demanded if name not in left_out}
    fixed["mode"] = mode_of(settings)
    fixed["f"] = PurePath(settings["f"] or "").name
    return fixed


def least_nodes_in(path: Path) -> int:
    if not path.is_file():
        return 1  # a pipe cannot be read a second time
    return max(map(int, LEAST_NODES.findall(path.read_bytes())), default=1)


def load(name_or_path: str) -> Input:
    path = FOLDER / f"{name_or_path}.opts" if name_or_path in names() else Path(name_or_path)
    if not path.exists():
        raise BadInput(f"{name_or_path} is neither a file nor one of: {', '.join(names())}")

    stated = options.stated_in(path)
    settings = options.in_force(stated)
    free = [*with_role(PLATFORM), *MEASUREMENTS]
    return Input(
        name=path.stem,
        fixed=fixed_by(stated, settings),
        suggested={name: stated[name] for name in free if name in stated},
        tier=stated.get("tier"),
        samples=settings["repeat"],
        seconds=settings["min_time"] or 0,
        nodes=least_nodes_in(path),
    )


@functools.lru_cache(maxsize=None)
def shipped(name: str) -> Input:
    """One of halocg's own, for a run of either tier."""
    return load(name)._replace(tier=None)


def claimed_by(result: Result) -> Optional[Input]:
    """The shipped input that a run says it was started from, in whichever tier it chose."""
    path = PurePath(result.get("config.options_file", ""))
    if path.parent.name not in ("inputs", ""):
        return None
    if path.suffix != ".opts" or path.stem not in names():
        return None
    return shipped(path.stem)
