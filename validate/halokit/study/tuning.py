"""Runs a study that varies: the search, and then fresh runs of its winner."""

import contextlib
import re
import time
from typing import IO, Dict, List, NamedTuple, Optional, Tuple

from .. import BadInput
from ..base.outputs import write_whole
from ..results.files import load
from ..results.result import Result
from ..stats.noise import Standard
from .best import full_length, rules_for
from .jobs import Job, announce
from .search import FRESH_RUNS, Search, budget_for, next_round
from .standings import Standings, Trial, standings_of

# Without --timeout, a run is taken to hang once it has lasted so many times the longest good one,
HANG_FACTOR = 10
# but never sooner than this, since launches vary by seconds,
LEAST_PATIENCE_SECONDS = 30
# nor than this, if no run of its length has been seen to end.
BLIND_PATIENCE_SECONDS = 900


class Outcome(NamedTuple):
    jobs: List[Job]
    failures: Dict[str, str]  # why a case is out, by its name
    standings: Optional[Standings] = None
    winner: Optional[Job] = None
    fresh: Optional[Job] = None  # the winner's runs that did not choose it


def turns_in(job: Job, pattern: str) -> List[int]:
    """The numbers of these files of a case's folder."""
    matches = [re.match(r"run-([0-9]+)\.", path.name) for path in job.folder.glob(pattern)]
    return sorted(int(match.group(1)) for match in matches if match)


def ran_to_its_end(job: Job, turn: int) -> bool:
    """Whether a run that failed left a whole result, whose fault must then be the case's own."""
    try:
        return load(job.path(turn, ".failed")).is_complete()
    except BadInput:
        return False


class Tuning:
    """Runs are numbered through the whole study, so that their files keep their order in time."""

    def __init__(self, jobs: List[Job], log: IO[str]) -> None:
        self.jobs = {job.case.name: job for job in jobs}
        self.log = log

        self.trials: Dict[int, Trial] = {}  # by turn
        self.failures: Dict[str, str] = {}
        self.unconfirmed: List[str] = []  # the cases that failed since the last good run
        self.first: Optional[Result] = None
        self.last_turn = 0
        self.longest_seconds = 0.0

    def require_same_problem(self, run: Result) -> None:
        self.first = self.first or run
        if run.problem() != self.first.problem():
            raise BadInput(
                f"{run.path} is of {run.problem()}, but {self.first.path} of "
                f"{self.first.problem()}; all cases must solve the same problem, so size it with -n"
            )

    def take_up(self, job: Job) -> List[int]:
        """Counts the runs that a job's folder has already, and returns their turns."""
        job.record.claim_folder()
        self.last_turn = max([self.last_turn, *turns_in(job, "run-*")])

        turns = []
        for turn in turns_in(job, "run-*.json"):
            if job.take_up(turn, job.case.name, self.log):
                self.require_same_problem(job.runs[-1])
                turns.append(turn)
        return turns

    def resume(self) -> None:
        for name, job in self.jobs.items():
            for turn, run in zip(self.take_up(job), job.runs):
                self.trials[turn] = Trial(name, run.get("fom.value"))
            with contextlib.suppress(FileNotFoundError):
                self.failures[name] = job.record.failure.read_text("utf-8", "replace").strip()

    def record_failure(self, name: str) -> None:
        """A study that is resumed does not try the case again."""
        write_whole(self.jobs[name].record.failure, self.failures[name] + "\n")

    def attempt(self, job: Job, name: str, title: str, patience: float) -> bool:
        """Makes one run for the case of this name, which is out if the run fails."""
        self.last_turn += 1
        failure = job.attempt(self.last_turn, self.log, job.how.timeout or patience)
        announce(f"{title}, {name}: {job.outcome(self.last_turn, failure)}", self.log)

        if failure:
            self.failures[name] = failure
            if ran_to_its_end(job, self.last_turn):
                self.record_failure(name)
            else:
                self.unconfirmed.append(name)
            return False

        # This shows that they were at fault, and not the launcher or an allocation that was ending.
        while self.unconfirmed:
            self.record_failure(self.unconfirmed.pop())

        self.require_same_problem(job.runs[-1])
        return True

    def try_case(self, name: str, budget: int) -> None:
        job = self.jobs[name]
        patience: float = BLIND_PATIENCE_SECONDS
        if self.longest_seconds:
            patience = max(HANG_FACTOR * self.longest_seconds, LEAST_PATIENCE_SECONDS)

        began = time.monotonic()
        if self.attempt(job, name, f"Run {len(self.trials) + 1} of at most {budget}", patience):
            self.longest_seconds = max(self.longest_seconds, time.monotonic() - began)
            self.trials[self.last_turn] = Trial(name, job.runs[-1].get("fom.value"))

    def run_afresh(self, winner: Job) -> Optional[Job]:
        """At the length that the run rules ask for. Returns None if the case fails."""
        case = winner.case
        variant, _, ranks = case.name.rpartition("@")
        case = case._replace(name=f"{variant}.fresh@{ranks}", options=full_length(case.options))
        fresh = Job(case, winner.folder.parent, winner.how, rules_for(case.options))
        self.take_up(fresh)

        least_seconds = self.longest_seconds + fresh.rules.seconds
        patience = max(HANG_FACTOR * least_seconds, BLIND_PATIENCE_SECONDS)
        while len(fresh.runs) < FRESH_RUNS:
            title = f"Fresh run {len(fresh.runs) + 1} of {FRESH_RUNS}"
            if not self.attempt(fresh, winner.case.name, title, patience):
                return None
        return fresh

    def state(self) -> Tuple[List[str], List[Trial]]:
        """The cases that have not failed, and the runs in order."""
        cases = [name for name in self.jobs if name not in self.failures]
        return cases, [self.trials[turn] for turn in sorted(self.trials)]

    def run(self, repeats: int, standard: Standard) -> Outcome:
        self.resume()
        budget = budget_for(len(self.jobs), repeats)
        no_winner = Outcome(list(self.jobs.values()), self.failures)

        while True:
            cases, trials = self.state()
            if not cases:
                return no_winner

            names = next_round(Search(cases, trials, budget, standard))
            for name in names:
                self.try_case(name, budget)
            if names:
                continue

            standings = standings_of(trials, standard)
            winner = self.jobs[standings.leader(cases)]
            fresh = self.run_afresh(winner)
            if fresh:
                return no_winner._replace(standings=standings, winner=winner, fresh=fresh)
