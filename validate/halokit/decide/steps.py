"""Each change in a job's speed, with what else changed then."""

import math
from pathlib import Path
from typing import Dict, List, NamedTuple, Tuple

from ..results.notes import Note
from ..stats.changepoints import DRIFT, LONE, STEP, Change
from .circumstances import difference
from .comparison import compare_foms
from .nights import Nights

NEIGHBOURS = 5  # runs on either side, among which a fact may be seen to change all the time
RESTLESS = " (changes in most runs)"
# A change of one of these is a change of halocg itself.
OWN_VERSION = ("version:", "source_hash:")
PROGRAM_OR_MACHINE = (
    "the program itself changed, and with it the tuned tier; "
    "a job with -tier baseline will tell program from machine"
)


class Step(NamedTuple):
    """A step, a drift or a lone run."""

    kind: str
    day: str
    ratio: float  # of the new speed to the old
    headline: str
    path: Path  # of the first run that shows it
    responsible: str
    changed: List[str]
    remarks: List[str]
    notes: List[Note]

    def account(self) -> List[str]:
        """A headline, with the details indented below it."""
        details = [f"{'Run' if self.kind == LONE else 'First run'}: {self.path}"]
        if self.responsible:
            details.append(f"Responsible: {self.responsible}")
        for changed in self.changed or ["nothing that the results record"]:
            details.append(f"Also changed: {changed}")

        details += [f"Note: {remark}" for remark in self.remarks]
        details += [note.line() for note in self.notes]
        return [self.headline, *("  " + detail for detail in details)]


def spans_of(change: Change) -> List[Tuple[int, int, str]]:
    """The pairs of runs between which to look for a cause, each with a remark on its date.

    A step's date may be out by a run, so its neighbours are looked at too.
    """
    first = change.first
    if change.kind == DRIFT:
        return [(first, change.last, "")]

    spans = [(first - 1, first, "")]
    if change.kind == STEP:
        spans.append((first - 2, first - 1, " (one run earlier)"))
        spans.append((first, first + 1, " (one run later)"))
    return spans


def changes_in_most_runs(values: List[str]) -> bool:
    switches = sum(1 for before, after in zip(values, values[1:]) if before != after)
    return switches > len(values) / 2


def changed_at(runs: Nights, change: Change) -> List[str]:
    """The circumstances that changed along with the speed. Those that always change come last."""
    start = max(change.first - NEIGHBOURS, 0)
    nearby = runs[start : change.last + NEIGHBOURS]
    facts = {at: run.facts for at, run in enumerate(nearby, start)}

    lines: Dict[str, str] = {}
    for then, now, when in spans_of(change):
        if then not in facts or now not in facts:
            continue

        for key in {**facts[then], **facts[now]}:
            before = facts[then].get(key, "unset")
            after = facts[now].get(key, "unset")
            if before == after or key in lines:
                continue

            values = [of_run.get(key, "unset") for of_run in facts.values()]
            remark = RESTLESS if changes_in_most_runs(values) else when
            lines[key] = difference(key, before, after) + remark
    return sorted(lines.values(), key=lambda line: line.endswith(RESTLESS))


def headline_of(runs: Nights, change: Change) -> str:
    day, size = runs[change.first].day, change.size.in_words()
    if change.kind == STEP:
        return f"Step on {day}: {size}"
    if change.kind == DRIFT:
        return f"Drift from {day} to {runs[change.last].day}: {size}"
    return f"One run on {day}: {size}"


def event_responsible(runs: Nights, change: Change) -> str:
    if not change.before or runs[0].mode == "probe":
        return ""

    # The change is already known to matter, so its cause is wanted however small it is.
    standard = change.size.standard._replace(threshold=0)
    old, new = change.before, change.after
    return compare_foms([runs[at] for at in old], [runs[at] for at in new], standard).cause


def step_of(runs: Nights, change: Change, notes: List[Note]) -> Step:
    first = runs[change.first]
    changed = changed_at(runs, change)

    is_new_version = any(line.startswith(OWN_VERSION) for line in changed)
    remarks = [PROGRAM_OR_MACHINE] if is_new_version and first.purpose.tier == "tuned" else []
    return Step(
        kind=change.kind,
        day=first.day,
        ratio=math.exp(change.size.centre),
        headline=headline_of(runs, change),
        path=first.path,
        responsible=event_responsible(runs, change),
        changed=changed,
        remarks=remarks,
        notes=notes,
    )
