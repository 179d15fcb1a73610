"""The copies of -per_node runs as the page shows them: like with like, and the hosts at fault."""

import statistics
from typing import Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..check.judgement import Judgement
from ..results.grouping import grouped
from ..results.result import Result
from ..results.schema import Data

# The kinds of finding, the gravest first. Those of suspects are halocg's own.
FAILED = "failed"
BLAMED = "too slow"
NOT_JUDGED = "not judged"
GRAVITY = ("wrong", "stalled", FAILED, "slow", "link", BLAMED, NOT_JUDGED)


class Finding(NamedTuple):
    """Something that check holds against a host, or could not vouch for."""

    run: Result
    host: str
    copy: int  # its first rank
    kind: str
    text: str


class Member(NamedTuple):
    """A copy that has a FOM."""

    run: Result
    host: str
    copy: int
    fom: float
    named: bool  # in a finding


class Fleet(NamedTuple):
    """Copies that solved one problem on one kind of hardware."""

    name: str
    members: List[Member]  # slowest first

    def foms(self) -> List[float]:
        return [member.fom for member in self.members]

    def median(self) -> float:
        return statistics.median(self.foms())

    def unit(self) -> str:
        return str(self.members[0].run.get("fom.unit", ""))


def findings_in(judgement: Judgement) -> List[Finding]:
    """Each is the run's or check's own. A copy that is a suspect is not blamed a second time."""
    run = judgement.result
    findings = []
    for suspect in run.get("suspects", []):
        rank = suspect.get("rank", 0)
        copy = run.get(f"machine.placement.{rank}.copy", rank)
        text = f"{suspect.get('text')} (rank {rank})"
        findings.append(Finding(run, suspect.get("host", "?"), copy, suspect.get("kind", ""), text))

    copies = run.get("per_node.copies", [])
    others = [
        (copy.get("first_rank", 0), FAILED, "its copy failed its validation")
        for copy in copies
        if not copy.get("valid")
    ]
    others += [(rank, BLAMED, why) for rank, why in judgement.blamed.items()]
    if len(copies) > 1:
        for entry in run.unjudged("slow"):
            others += [(rank, NOT_JUDGED, entry.get("reason", "")) for rank in entry["ranks"]]

    told = {finding.copy for finding in findings}
    for rank, kind, text in others:
        if rank not in told:
            told.add(rank)
            findings.append(Finding(run, run.host_of(rank), rank, kind, text))
    return findings


def gravity_of(finding: Finding) -> int:
    return GRAVITY.index(finding.kind) if finding.kind in GRAVITY else 0


def hardware_of(copy: Data) -> str:
    return str(copy.get("device") or copy.get("processor") or "")


def latest_members(judgements: Sequence[Judgement]) -> List[Tuple[str, Member]]:
    """The hardware and the copies of each host's latest run. `judgements` are in order of date."""
    members = []
    seen: Set[str] = set()
    for judgement in reversed(judgements):
        run = judgement.result
        copies = [copy for copy in run.copies() if copy.get("host", "?") not in seen]
        if not copies:
            continue

        named = {finding.copy for finding in findings_in(judgement)}
        for copy in copies:
            host, rank = copy.get("host", "?"), copy.get("first_rank", 0)
            members.append((hardware_of(copy), Member(run, host, rank, copy["fom"], rank in named)))
            seen.add(host)
    return members


def job_of(judgement: Judgement) -> Tuple[str, ...]:
    run = judgement.result
    return run.system, run.case or "", run.problem(), run.get("config.tier", "")


def fleets_of(judgements: Sequence[Judgement]) -> List[Fleet]:
    """The largest first. Each is named by what tells it from the others."""
    fleets: Dict[Tuple[str, ...], List[Member]] = {}
    with_copies = [each for each in judgements if each.result.get("per_node.copies")]
    for job, of_job in grouped(with_copies, job_of).items():
        for hardware, member in latest_members(of_job):
            fleets.setdefault((*job, hardware), []).append(member)

    differs = [len(set(words)) > 1 for words in zip(*fleets)]
    named = []
    for key, members in fleets.items():
        name = "; ".join(word for word, tells in zip(key, differs) if word and tells)
        named.append(Fleet(name, sorted(members, key=lambda member: member.fom)))
    return sorted(named, key=lambda fleet: -len(fleet.members))


def usual_fom(run: Result) -> Optional[float]:
    """A -per_node run's own FOM is only its first copy's, so the median copy stands for it."""
    foms = [copy["fom"] for copy in run.copies()]
    fom: Optional[float] = statistics.median(foms) if foms else run.get("fom.value")
    return fom
