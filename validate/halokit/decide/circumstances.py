"""What else differs between runs, besides their speed: options, build, machine and placement."""

import json
import os
from typing import Any, Dict, List, Optional

from ..base.console import listed
from ..results.result import Result, Runs
from ..results.schema import Data

# Options that only say where output goes, or that repeat another.
UNREMARKABLE = {
    "label", "json", "options_file", "f", "mat_type", "vec_type", "use_gpu_aware_mpi", "n",
}  # fmt: skip
MODULE = "module "  # begins the name of the fact that gives a module's version
# In characters: how much of a long value is shown, and how much of that precedes the difference.
EXCERPT_LENGTH = 100
EXCERPT_LEAD = 20


def placement_in_words(placement: List[Dict[str, Any]]) -> str:
    """Nodes go by number, so that the same placement on other hosts reads the same."""
    node_numbers: Dict[Any, int] = {}
    places = []
    for rank in placement:
        node = node_numbers.setdefault(rank.get("host"), len(node_numbers))
        place = f"{node}:{rank.get('cpus', '')}:{rank.get('device', '')}"
        places.append(place.rstrip(":"))
    return " ".join(places)


def circumstances(run: Result, copy: Optional[Data] = None) -> Dict[str, str]:
    """Everything recorded about a run, or one of its copies, that could explain a change."""
    options = run.get("config")
    facts = {"-" + name: value for name, value in options.items() if name not in UNREMARKABLE}
    facts.update(run.get("build", {}))
    facts.update(run.get("machine", {}))
    facts.update(facts.pop("environment", {}))

    facts.pop("job_id", None)  # every run has its own
    for module in facts.pop("modules", []):
        name, _, version = module.partition("/")
        facts[MODULE + name] = version or "loaded"

    placement = facts.pop("placement", [])
    if copy:
        placement = run.ranks_of(copy)
        facts.update({key: copy[key] for key in ("processor", "device") if key in copy})
    facts["hosts"] = " ".join(run.hosts())
    facts["placement (node:cpus:device)"] = placement_in_words(placement)
    facts["iterations"] = run.get("solve.iterations")

    texts = {}
    for key, value in facts.items():
        if value is not None:
            texts[key] = value if isinstance(value, str) else json.dumps(value)
    return texts


def excerpt(text: str, start: int) -> str:
    end = start + EXCERPT_LENGTH
    shown = text[start:end]
    if start > 0:
        shown = "..." + shown
    if len(text) > end:
        shown += "..."
    return shown


def difference(key: str, before: str, after: str) -> str:
    """A line that tells of a change. Of long values it shows the part where they differ."""
    start = 0
    if max(len(before), len(after)) > EXCERPT_LENGTH:
        in_common = len(os.path.commonprefix([before, after]))
        start = max(in_common - EXCERPT_LEAD, 0)
    return f"{key}: {excerpt(before, start)} -> {excerpt(after, start)}"


def measured_in(runs: Runs) -> List[str]:
    """The names of their events and probes, each once."""
    names: List[str] = []
    for run in runs:
        names += [*run.event_seconds(), *run.curves()]
    return list(dict.fromkeys(names))


def only_in(side: str, own: List[str], other: List[str]) -> List[str]:
    """A line for what one side alone measured, unless the other measured nothing at all."""
    only = [name for name in own if name not in other]
    if only and other:
        return [f"only in the {side} runs: {listed(only)}"]
    return []


def what_changed(old: Runs, new: Runs) -> List[str]:
    """A line for each circumstance in which two sets of runs differ."""
    old_facts = [circumstances(run) for run in old]
    new_facts = [circumstances(run) for run in new]
    keys = dict.fromkeys(key for facts in old_facts + new_facts for key in facts)

    changes = []
    for key in keys:
        before = sorted({facts.get(key, "unset") for facts in old_facts})
        after = sorted({facts.get(key, "unset") for facts in new_facts})
        if before != after:
            changes.append(difference(key, " | ".join(before), " | ".join(after)))

    old_names, new_names = measured_in(old), measured_in(new)
    return changes + only_in("old", old_names, new_names) + only_in("new", new_names, old_names)


def tuned_versions(runs: Runs) -> List[str]:
    """The versions of halocg among the tuned runs. Each release tunes further."""
    versions = dict.fromkeys(run.tuned_version() for run in runs)
    return [version for version in versions if version]


def version_notes(old: Runs, new: Runs) -> List[str]:
    versions = tuned_versions([*old, *new])
    if len(versions) <= 1:
        return []
    return [
        f"the versions differ ({listed(versions)}), so these tuned FOMs do not compare machines"
    ]


def suspects_in(runs: Runs) -> List[str]:
    """A line for each suspect that the runs name."""
    return [f"in {run.path}, {line}" for run in runs for line in run.suspect_lines()]
