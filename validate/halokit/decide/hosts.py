"""The verdict on each host: its speed against its like, and how often runs suspected it."""

import bisect
import collections
import math
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.console import listed
from ..results.grouping import grouped
from ..results.notes import HOST, Note
from ..stats import fading
from ..stats.changepoints import RUNS_TO_CONFIRM
from . import rhythm, statuses
from .jobs import Job, Watch
from .nights import Night, Nights, days_between, in_order
from .trends import FAR_SLOWER

# Where hosts often dip for one run, one of ten thousand soon does so twice in a row.
RUNS_AMONG_ACCIDENTS = 3

# Any host may be a suspect once. One that is so this often, in a month of nights, is named.
LEAST_TIMES = 3
LATEST_RUNS = 30
# Where passing suspicions are common it takes more: so many that chance gives them to any host of
# the fleet this rarely.
FALSE_ALARMS = 1e-3
# It is cleared once it has been spared for this many of its usual gaps between suspicions.
GAPS_TO_CLEAR = 2
# An accepted suspicion stays accepted until the host has been free of it for this many runs.
RUNS_TO_FORGET = 10


class Finding(NamedTuple):
    status: str
    verdict: str
    since: Optional[str] = None


GONE = Finding(statuses.RETIRED, "it no longer takes part")


class Host:
    def __init__(self, name: str, notes: Sequence[Note]) -> None:
        self.name = name
        self.notes = notes
        self.latest_date = ""
        self.levels: Dict[str, float] = {}  # its present speed over its like's, in each job
        self.speed: Optional[float] = None  # the least of those
        self.status, self.verdict, self.since = GONE

    def add(self, finding: Finding, latest: Night) -> None:
        """The gravest finding speaks for the host, but a young job does not outweigh an old one."""
        self.latest_date = max(self.latest_date, latest.date)
        if finding.status == statuses.TOO_FEW and self.status == statuses.OK:
            return

        ends_doubt = finding.status == statuses.OK and self.status == statuses.TOO_FEW
        if ends_doubt or statuses.rank_of(finding.status) < statuses.rank_of(self.status):
            self.status, self.verdict, self.since = finding

    def is_alarming(self) -> bool:
        return statuses.is_alarming(self.status)


def has_left(own: Nights, latest: Night) -> bool:
    """Whether a host's runs ended long before the latest, as they do when it is taken out."""
    return rhythm.is_given_up(own, latest.when, rhythm.RETIRED_AFTER_DAYS)


# Speed


def fleet_of(runs: Nights) -> fading.Fleet:
    screens = []
    for run in runs:
        day = days_between(runs[0].when, run.when)
        screens.append(fading.Screen(day, run.measured_hosts, run.host_logs))
    return fading.Fleet(screens)


def acceptance_of(host: Host, job: Job, own: Nights) -> Tuple[int, Optional[float]]:
    """How many of its runs of a job the latest note covers, and the logarithm that it expects."""
    for note in reversed(host.notes):
        covered = bisect.bisect([night.date for night in own], note.through)
        if covered and job.name in note.levels:
            return covered, math.log(note.levels[job.name])
    return 0, None


def runs_far_below(host: Host, fleet: fading.Fleet, latest: Night, bar: float) -> int:
    """How many of its latest runs are below a bar, if they are enough to tell."""
    logs = fleet.tracks[host.name].logs
    runs = 0
    while runs < len(logs) and logs[-1 - runs] < bar:
        runs += 1

    if runs and fleet.is_routine(-logs[-1]):
        is_confirmed = runs >= RUNS_AMONG_ACCIDENTS
    else:
        is_confirmed = runs >= RUNS_TO_CONFIRM or host.name in latest.suspicions
    return runs if is_confirmed else 0


def judge_speed(host: Host, job: Job, screens: Nights, fleet: fading.Fleet) -> None:
    track = fleet.tracks[host.name]
    own = [screens[place] for place in track.places]
    has_other_hardware = own[-1] is not screens[-1] and took_part(host.name, screens[-1])
    if job.is_retired or has_other_hardware or has_left(own, screens[-1]):
        host.add(GONE, own[-1])
        return

    threshold = job.watch.standard.threshold
    covered, accepted = acceptance_of(host, job, own)
    fade = fleet.fade_of(track, threshold, covered, accepted)

    bar = min(accepted or 0, 0) + math.log(min(FAR_SLOWER, 1 - threshold))
    far_below = runs_far_below(host, fleet, own[-1], bar) if covered < len(own) else 0

    # One slow run moves no median, but is the level that an operator accepts.
    is_sudden = far_below == 1 or (covered == len(own) and track.logs[-1] < math.log(FAR_SLOWER))
    speed = math.exp(track.logs[-1] if is_sudden else track.present())
    host.levels[job.name] = speed
    host.speed = min(host.levels.values())

    if fade:
        since = screens[fade.since].day
        loss = f"has lost {-math.expm1(-fade.loss):.0%} against its like since {since}"
        finding = Finding(statuses.SLOW, f"{loss}, in {job.name}", since)
    elif far_below:
        since = own[-far_below].day
        loss = f"is {1 - speed:.0%} slower than its like since {since}"
        finding = Finding(statuses.SLOW, f"{loss}, in {job.name}", since)
    elif len(own) < fading.LEAST_RUNS:
        finding = Finding(statuses.TOO_FEW, f"too few runs to tell; it takes {fading.LEAST_RUNS}")
    else:
        finding = Finding(statuses.OK, "no standing loss")
    host.add(finding, own[-1])


# Suspicions


def unaccepted_suspicions(host: Host, own: Nights) -> Dict[int, List[str]]:
    """The kinds of suspicion in each run, without those that go on from an accepted one."""
    accepted_until = host.notes[-1].through if host.notes else ""
    latest_accepted: Dict[str, int] = {}
    suspicions: Dict[int, List[str]] = {}

    for place, night in enumerate(own):
        for kind in night.suspicions.get(host.name, ()):
            goes_on = place - latest_accepted.get(kind, -math.inf) <= RUNS_TO_FORGET
            if goes_on or night.date <= accepted_until:
                latest_accepted[kind] = place
            else:
                suspicions.setdefault(place, []).append(kind)
    return suspicions


def passing_suspicions(nights: Nights) -> float:
    """The share of their runs in which hosts are suspects, without those that often are."""
    latest = nights[-LATEST_RUNS:]
    times = collections.Counter(host for night in latest for host in night.suspicions)
    passing = sum(count for count in times.values() if count < LEAST_TIMES)
    return passing / max(sum(len(night.all_hosts) for night in latest), 1)


def chance_of(places: List[int], share: float) -> float:
    """A bound on the chance that the latest suspicions come so close together by accident."""
    chances = []
    for count in range(LEAST_TIMES, len(places) + 1):
        expected = share * (places[-1] - places[-count] + 1)
        chances.append(expected**count / math.factorial(count))
    return min(chances, default=1.0)


def judge_suspicions(host: Host, own: Nights, passing_share: float) -> Optional[Finding]:
    """`own` are its runs of the jobs that have suspected it."""
    suspicions = unaccepted_suspicions(host, own)
    places = [place for place in suspicions if place >= len(own) - LATEST_RUNS]
    if chance_of(places, passing_share) * len(own[-1].all_hosts) > FALSE_ALARMS:
        return None

    usual_gap = (places[-1] - places[0]) / (len(places) - 1)
    runs_spared = len(own) - 1 - places[-1]
    if runs_spared >= round(GAPS_TO_CLEAR * usual_gap):
        return None

    kinds = listed(sorted({kind for place in places for kind in suspicions[place]}))
    runs = min(len(own), LATEST_RUNS)
    verdict = f"was a suspect in {len(places)} of the latest {runs} runs ({kinds})"
    return Finding(statuses.SUSPECT, verdict, own[places[0]].day)


def once_each(nights: Sequence[Night]) -> Nights:
    """A run on several kinds of hardware is a night of several jobs."""
    return list({night.path: night for night in in_order(nights)}.values())


def took_part(host: str, night: Night) -> bool:
    place = bisect.bisect_left(night.all_hosts, host)
    return night.all_hosts[place : place + 1] == (host,)


def hosts_of(jobs: List[Job], watch: Watch) -> List[Host]:
    """Those of the -per_node runs, and those that any run suspected."""
    notes = grouped((note for note in watch.notes if note.kind == HOST), lambda note: note.name)
    hosts: Dict[str, Host] = {}

    def host_named(name: str) -> Host:
        if name not in hosts:
            hosts[name] = Host(name, notes.get(name, []))
        return hosts[name]

    accusers: Dict[str, List[Job]] = collections.defaultdict(list)
    for job in jobs:
        screens = [run for run in job.runs if len(run.measured_hosts) > 1]
        fleet = fleet_of(screens)
        for name in fleet.tracks:
            judge_speed(host_named(name), job, screens, fleet)

        if not job.is_retired:
            for name in {name for night in job.nights for name in night.suspicions}:
                accusers[name].append(job)

    for accusing, names in grouped(accusers, lambda name: tuple(accusers[name])).items():
        nights = once_each([night for job in accusing for night in job.nights])
        passing_share = passing_suspicions(nights)
        for name in names:
            own = [night for night in nights if took_part(name, night)]
            if not own or has_left(own, nights[-1]):
                continue

            host = host_named(name)
            cleared = Finding(statuses.OK, "no standing suspicion")
            finding = judge_suspicions(host, own, passing_share)
            host.add(finding or (GONE if host.levels else cleared), own[-1])
    return [hosts[name] for name in sorted(hosts)]


def former_suspects(nights: Nights, hosts: List[Host]) -> List[str]:
    """A line for each host that has often been a suspect of late, but raises no alarm."""
    alarming = {host.name for host in hosts if host.is_alarming()}

    lines = []
    for of_system in grouped(once_each(nights), lambda night: night.system).values():
        latest = of_system[-LATEST_RUNS:]
        times = collections.Counter(host for night in latest for host in night.suspicions)
        for host, count in times.most_common():
            if count >= LEAST_TIMES and host not in alarming:
                lines.append(f"{host} was a suspect in {count} of the latest {len(latest)} runs")
    return lines
