"""The opening of the page for an acceptance: check's verdict, and the hosts."""

from typing import Dict, List, Optional, Tuple

from ..base.console import engineering, listed
from ..check.judgement import Judgement
from ..results.result import Result
from . import markup
from .analysis import Analysis
from .fleets import Finding, findings_in, gravity_of
from .ledger import when
from .markup import BAD, GOOD, UNSURE, Row, plural
from .runs import jobs_table, warnings_part

MOST_FINDINGS = 1000  # rows; the list of hosts below them is never cut
MOST_HOSTS_IN_HEADLINE = 3
MOST_PROBLEMS = 3


def in_file(text: str, run: Result, analysis: Analysis) -> str:
    """Says which run is meant, if there are several."""
    return f"{text} ({run.path})" if len(analysis.judgements) > 1 else text


def verdict_of(analysis: Analysis, findings: List[Finding]) -> Tuple[str, str]:
    """The tone and the words. It accepts just what check passes."""
    hosts = {host for run in analysis.runs() for host in run.hosts()}
    named = list(dict.fromkeys(finding.host for finding in findings))
    who = f"{len(named):,} of {plural(len(hosts), 'host')}"
    names = f": {listed(named)}" if len(named) <= MOST_HOSTS_IN_HEADLINE else ""

    if analysis.faulted() and named:
        return BAD, f"Reject. {who} did not pass{names}"
    if analysis.faulted():
        return BAD, f"Reject. {markup.sentence(analysis.faulted()[-1].faults[0])}"
    if analysis.unreadable:
        return BAD, f"Not accepted. {plural(len(analysis.unreadable), 'file')} cannot be read"
    if named:
        return UNSURE, f"Accept, but with suspects on {who}{names}"

    where = listed(sorted(hosts), MOST_HOSTS_IN_HEADLINE)
    fleets = [run for run in analysis.runs() if len(run.copies()) > 1]
    if hosts == {host for run in fleets for host in run.hosts()}:
        everyone = (
            f"All {len(hosts):,} hosts are" if len(hosts) > 1 else f"Every copy on {where} is"
        )
        return GOOD, f"Accept. {everyone} fit"

    if analysis.promised is not None:
        return GOOD, f"Accept. The promised FOM is reached on {where}"
    return UNSURE, f"Accept. The run rules are kept on {where}"


def lines_on(analysis: Analysis) -> List[str]:
    """Below the verdict: what it covers."""
    runs = analysis.runs()
    if len(runs) > 1:
        lines = [analysis.summary()]
    elif runs[0].get("config.per_node"):
        lines = [f"Nodes: {runs[0].nodes_line()}."]
    else:
        lines = []

    if analysis.promised is not None:
        promise = f"The promised FOM is {engineering(analysis.promised)}."
        if analysis.faulted():
            promise += " A run that breaks another rule is not compared with it."
        lines.append(promise)
    elif any(len(run.copies()) == 1 for run in runs):
        lines.append("A lone copy has no like to be compared with, so it passes at any speed.")
    return lines


def host_rows(analysis: Analysis, findings: List[Finding]) -> List[Row]:
    medians: Dict[Tuple[Result, int], float] = {}
    for fleet in analysis.fleets:
        if len(fleet.members) > 1:
            copies = [(member.run, member.copy) for member in fleet.members]
            medians.update(dict.fromkeys(copies, fleet.median()))

    foms = {
        (run, copy.get("first_rank")): copy["fom"]
        for run in {finding.run for finding in findings}
        for copy in run.copies()
    }

    def order(finding: Finding) -> Tuple[int, float]:
        return gravity_of(finding), foms.get((finding.run, finding.copy), 0)

    rows = []
    for finding in sorted(findings, key=order):
        fom = foms.get((finding.run, finding.copy))
        median = medians.get((finding.run, finding.copy))
        cells = {
            "Host": finding.host,
            "Finding": finding.kind,
            "FOM": engineering(fom) if fom else "",
            "Of the median": f"{fom / median:.0%}" if fom and median else "",
            "Evidence": finding.text,
            "Run": when(finding.run) if len(analysis.judgements) > 1 else "",
        }
        rows.append(Row(cells, BAD))
    return rows


def hosts_to_exclude(analysis: Analysis) -> str:
    hosts = sorted({host for run in analysis.runs() for host in run.suspect_hosts()})
    if not hosts:
        return ""
    summary = "The list to exclude, as check --suspects prints it"
    return markup.folded(summary, markup.tag("p", ",".join(hosts), "list"))


def reasons_of(analysis: Analysis) -> List[str]:
    """In check's words, the latest run first."""
    reasons = [f"Unreadable: {message}" for message in analysis.unreadable]
    for judgement in reversed(analysis.faulted()):
        for fault in judgement.faults:
            reasons.append(in_file(f"Rejected: {fault}", judgement.result, analysis))
    return reasons


def links_not_judged(analysis: Analysis) -> List[str]:
    return [
        in_file(f"Not judged: {line}", run, analysis)
        for run in analysis.runs()
        for line in run.unjudged_lines()
        if line.startswith("the link")
    ]


def what_ran(judgement: Judgement) -> str:
    run, named = judgement.result, judgement.rules.input
    if run.mode == "probe":
        return run.problem()
    held_to = f"input {named.name}" if named else "no named input"
    return f"{run.problem()} ({run.get('config.tier')}, {held_to})"


def terms_of(analysis: Analysis) -> str:
    """What was run, and what the verdict does not cover."""
    problems = list(dict.fromkeys(map(what_ran, analysis.judgements)))
    spread: Optional[float] = analysis.judgements[0].rules.node_spread
    words = [f"Run {analysis.period()}: {listed(problems, MOST_PROBLEMS)}."]

    if spread is not None:
        words.append(f"The copies may spread over {spread:.1%}.")
    if analysis.promised is None:
        words.append("Without --min-fom, a machine that is slow throughout would pass.")
    return markup.small_print(*words)


def opening(analysis: Analysis) -> str:
    findings = [finding for each in analysis.judgements for finding in findings_in(each)]
    hosts = markup.first_rows(host_rows(analysis, findings), MOST_FINDINGS)
    coupled = [run for run in analysis.plotted if not run.copies()]

    parts = [
        markup.banner(*verdict_of(analysis, findings), lines_on(analysis)),
        hosts + hosts_to_exclude(analysis),
        markup.first_bullets([*reasons_of(analysis), *links_not_judged(analysis)]),
        jobs_table(coupled),
        markup.titled("Warnings", warnings_part(analysis.judgements)),
        terms_of(analysis),
    ]
    return "".join(parts)
