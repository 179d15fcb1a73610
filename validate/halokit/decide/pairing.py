"""Sorts an old and a new set of runs into jobs, and pairs each old job with its new one."""

from typing import Dict, Iterator, List, Tuple

from .. import BadInput
from ..base.console import listed
from ..results.grouping import distinguishing, grouped
from ..results.result import Result, Runs, Setup
from .circumstances import tuned_versions

Jobs = Dict[Setup, Runs]


def jobs_in(runs: Runs, ignoring: List[str]) -> Jobs:
    return grouped(runs, lambda run: run.setup(ignoring))


def jobs_of(old: Runs, new: Runs) -> Tuple[Jobs, Jobs]:
    """A job is still that job under another label or version, or in another automatic layout.

    So each of those is ignored, unless it tells apart the runs of one side.
    """
    sides = (old, new)
    ignoring = []
    if all(len({run.system for run in side}) == 1 for side in sides):
        ignoring.append("system")
    if all(len(tuned_versions(side)) <= 1 for side in sides):
        ignoring.append("version")

    # The layout tells runs apart if ignoring it would merge some of a side's jobs.
    any_layout = [*ignoring, "format"]
    if all(len(jobs_in(side, any_layout)) == len(jobs_in(side, ignoring)) for side in sides):
        ignoring = any_layout
    return jobs_in(old, ignoring), jobs_in(new, ignoring)


def problems_only_in(own: Dict[str, Runs], other: Dict[str, Runs]) -> str:
    return "; ".join(problem for problem in own if problem not in other) or "nothing more"


def unlike_mixes(old_jobs: Jobs, new_jobs: Jobs) -> BadInput:
    """The refusal, which lists the jobs of the side that has more."""
    side, jobs = "old", old_jobs
    if len(new_jobs) > len(old_jobs):
        side, jobs = "new", new_jobs

    names = [f"({name})" for name in distinguishing(jobs).values()]
    return BadInput(
        f"the {side} runs are not repeats of one job, "
        f"and the other side is not the same mix: {listed(names)}"
    )


def matched(old: Runs, new: Runs) -> Iterator[Tuple[str, Runs, Runs]]:
    """Yields a title, old runs and new runs for each problem, or for each of its setups."""
    old_problems = grouped(old, Result.problem)
    new_problems = grouped(new, Result.problem)
    if set(old_problems) != set(new_problems):
        before = problems_only_in(old_problems, new_problems)
        after = problems_only_in(new_problems, old_problems)
        raise BadInput(f"different problems cannot be compared. Old: {before}. New: {after}")

    for problem in old_problems:
        old_jobs, new_jobs = jobs_of(old_problems[problem], new_problems[problem])
        if len(old_jobs) == len(new_jobs) == 1:
            yield problem, old_problems[problem], new_problems[problem]
        elif set(old_jobs) == set(new_jobs):
            for setup, name in distinguishing(old_jobs).items():
                yield f"{problem}; {name}", old_jobs[setup], new_jobs[setup]
        else:
            raise unlike_mixes(old_jobs, new_jobs)
