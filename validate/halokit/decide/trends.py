"""What happened to each job over time, and what else changed then."""

import collections
from typing import Dict, List, Optional, Sequence, Tuple

from ..base.console import listed
from ..check.rules import flaw_in
from ..results.grouping import distinguishing, grouped, without_copies
from ..results.result import Result, Runs, Setup
from ..stats import dips
from ..stats.changepoints import DRIFT, LEAST_RUNS, LONE, STEP, Change, Fit, Loss
from ..stats.noise import Standard
from .circumstances import circumstances, difference
from .comparison import compare_foms
from .health import RETIRED_AFTER_DAYS, day_of, days_old

# Exit statuses.
NO_LOSS = 0
LOSS = 1
UNREADABLE = 2
TOO_FEW = 3

MOST_RUNS = 2000  # of one job; the fit takes time as their square
# Setup that halocg or the machine may change without the user's choice.
UNCHOSEN = ("format", "threads", "processor", "device")
NEIGHBOURS = 5  # runs on either side, among which a fact may be seen to change all the time
RESTLESS = " (changes in most runs)"
MOST_SUSPECTS_SHOWN = 8


def obstacle_in(run: Result) -> Optional[str]:
    """Why a run has no place in a history."""
    if not run.time():
        return "it has no date"
    if run.mode in ("probe", "dry_run"):
        return "it is no solve or product"
    return flaw_in(run)


def doubts_about(results: Sequence[Result]) -> List[str]:
    """A job's latest FOM, if it must be left out, may be hiding a loss."""
    timed = [run for run in results if run.get("fom.value") and run.time()]
    timed.sort(key=lambda run: str(run.get("date")))
    # In order of date, each run replaces the one before it.
    system_age = {run.system: days_old(run) for run in timed}
    latest = {(run.system, run.problem(), run.get("config.tier")): run for run in timed}

    doubts = []
    for run in latest.values():
        retired = days_old(run) - system_age[run.system] >= RETIRED_AFTER_DAYS
        if flaw_in(run) and not run.failure() and not retired:
            doubts.append(
                f"the latest run, {run.path}, is left out, and earlier ones cannot vouch for it"
            )
    return doubts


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


def changed_at(runs: Runs, change: Change) -> List[str]:
    """The circumstances that changed along with the speed. Those that always change come last."""
    start = max(change.first - NEIGHBOURS, 0)
    nearby = runs[start : change.last + NEIGHBOURS]
    facts = {at: circumstances(run) for at, run in enumerate(nearby, start)}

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


def headline_of(runs: Runs, change: Change) -> str:
    day, size = day_of(runs[change.first]), change.size.in_words()
    if change.kind == STEP:
        return f"Step on {day}: {size}"
    if change.kind == DRIFT:
        return f"Drift from {day} to {day_of(runs[change.last])}: {size}"
    return f"One run on {day}: {size}"


def account_of(runs: Runs, change: Change) -> List[str]:
    """A headline, with the details indented below it."""
    label = "Run" if change.kind == LONE else "First run"
    lines = [headline_of(runs, change), f"  {label}: {runs[change.first].path}"]

    if change.before:
        old = [runs[at] for at in change.before]
        new = [runs[at] for at in change.after]
        # The change is already known to matter, so its cause is wanted however small it is.
        cause = compare_foms(old, new, change.size.standard._replace(threshold=0)).cause
        if cause:
            lines.append(f"  Responsible: {cause}")

    for changed in changed_at(runs, change) or ["nothing that the results record"]:
        lines.append(f"  Also changed: {changed}")
    return lines


class Trend:
    """One job's runs, in order of date, and what they show."""

    def __init__(
        self, name: str, runs: Runs, standard: Standard, failed: Sequence[Result] = ()
    ) -> None:
        self.title = "; ".join(filter(None, (runs[0].system, name, runs[0].problem())))
        self.runs = runs[-MOST_RUNS:]
        self.failed = [run for run in failed if run.get("date") > self.runs[0].get("date")]
        self.nights = sorted([*self.runs, *self.failed], key=lambda run: str(run.get("date")))

        self.fit: Optional[Fit] = None
        self.loss: Optional[Loss] = None
        self.changes: List[Change] = []
        slow: Runs = []
        foms = [run.get("fom.value") for run in self.runs]
        if len(foms) >= LEAST_RUNS:
            self.fit = Fit(foms, standard)
            self.loss = self.fit.standing_loss()
            self.changes = self.fit.changes()
            slow = [self.runs[at] for at in dips.dips(foms, standard.threshold)]
        self.recurring = self.recurring_among([*slow, *self.failed])

        self.account = [f"Note: {note}" for note in self.notes(len(runs))]
        for change in self.changes:
            self.account += account_of(self.runs, change)

    def recurring_among(self, bad_runs: Runs) -> Runs:
        """Those of the bad runs that form a series which is still going on."""
        bad = set(bad_runs)
        places = [at for at, run in enumerate(self.nights) if run in bad]
        return [self.nights[at] for at in dips.recurring(places, len(self.nights))]

    def notes(self, runs_given: int) -> List[str]:
        notes = []
        if runs_given > MOST_RUNS:
            notes.append(f"only the latest {MOST_RUNS} runs are used")

        latest = self.runs[-1]
        for line in latest.suspect_lines()[:MOST_SUSPECTS_SHOWN]:
            notes.append(f"in the latest run, a suspect: {line}")

        hosts = self.bad_hosts()
        if hosts:
            notes.append(f"every bad run, and no other, used {listed(hosts)}")
        return notes

    def bad_hosts(self) -> List[str]:
        """The hosts that are in every recurring bad run, and in no good one."""
        times = collections.Counter(host for run in self.recurring for host in run.hosts())
        in_every_bad_run = {host for host in times if times[host] == len(self.recurring)}

        good_runs = [run for run in self.runs if run not in self.recurring]
        in_a_good_run = {host for run in good_runs for host in run.hosts()}
        return sorted(in_every_bad_run - in_a_good_run)

    def days(self) -> int:
        """On how many different days it ran."""
        return len(set(map(day_of, self.runs)))

    def since(self) -> Optional[str]:
        """The day on which the present trouble began, if there is any."""
        days = []
        if self.recurring:
            days.append(day_of(self.recurring[0]))
        if self.loss:
            days.append(day_of(self.runs[self.loss.since]))
        return min(days, default=None)

    def status(self) -> int:
        if self.since():
            return LOSS
        return NO_LOSS if self.fit else TOO_FEW

    def verdict(self) -> str:
        if self.recurring:
            nights = len(self.nights) - self.nights.index(self.recurring[0])
            how = "slow or failed" if set(self.recurring) & set(self.failed) else "far slower"
            return f"{len(self.recurring)} of {nights} runs {how} since {self.since()}"
        if self.loss:
            return f"{self.loss.size.in_words()} since {self.since()}"
        if not self.fit:
            return f"too few runs to tell; it takes {LEAST_RUNS}"

        latest = len(self.runs) - 1
        if any(change.first == latest for change in self.changes):
            return "no standing loss, but the latest run stands apart; the next will tell"
        return "no standing loss"


def jobs_of(runs: Runs) -> Dict[Setup, Runs]:
    """Setups that follow one another are one job, if halocg or the machine may have chosen them.

    Setups that take turns were chosen by the user, and each is a job of its own.
    """
    jobs: Dict[Setup, Runs] = {}
    for similar in grouped(runs, lambda run: run.setup(UNCHOSEN)).values():
        by_setup = grouped(similar, Result.setup)
        setups = [run.setup() for run in similar]
        switches = sum(1 for before, after in zip(setups, setups[1:]) if before != after)
        if switches <= len(by_setup):
            jobs[setups[0]] = similar
        else:
            jobs.update(by_setup)
    return jobs


def dated(results: Sequence[Result], since: Optional[str]) -> Runs:
    """Whatever ran, in order of date."""
    runs = [run for run in results if run.time() and run.mode != "dry_run"]
    if since:
        runs = [run for run in runs if day_of(run) >= since]
    return sorted(runs, key=lambda run: (run.get("date"), run.path))


def is_same_job(run: Result, other: Result) -> bool:
    return run.problem() == other.problem() and run.setup(UNCHOSEN) == other.setup(UNCHOSEN)


def trends_of(results: Sequence[Result], standard: Standard, since: Optional[str]) -> List[Trend]:
    """A trend for each job of each system."""
    nights = dated(results, since)
    runs = without_copies(run for run in nights if not obstacle_in(run))
    failed = [run for run in nights if run.failure()]

    trends = []
    for of_problem in grouped(runs, lambda run: (run.system, run.problem())).values():
        jobs = jobs_of(of_problem)
        names = distinguishing(jobs, briefly=True)
        for setup, job in jobs.items():
            own_failures = [run for run in failed if is_same_job(run, job[0])]
            trends.append(Trend(names[setup], job, standard, own_failures))
    return trends


def overall_status(trends: List[Trend], doubts: List[str]) -> int:
    if any(trend.since() for trend in trends):
        return LOSS
    if doubts or not trends:
        return TOO_FEW

    # A job whose settings changed starts afresh, and its old runs must not vouch for it.
    newest = max(trends, key=lambda trend: str(trend.runs[-1].get("date")))
    return newest.status()
