"""Names the ranks that brought an unfinished run to a halt, from the last word of each rank.

A rank that gave up waiting is a witness that somebody stalled. Without one there are only
signals, which a healthy job gets too, and so more is asked of the evidence.
"""

from typing import Dict, Iterable, List, NamedTuple, Set

# A cancelled job may lose the last words of many nodes, but sickness strikes few: at most one host
# in so many.
HOSTS_PER_SUSPECT = 20

Accusations = Dict[int, str]  # what each rank is accused of


class End(NamedTuple):
    """A rank's last word."""

    cause: str  # "stall" if it gave up, "thaw" if it was stopped until a signal, or else "signal"
    stage: str  # "set-up", "sampling" or "finished"
    awaited: str  # "nothing" if it was in its own work


class Evidence(NamedTuple):
    hosts: List[str]  # of each rank
    ends: Dict[int, End]
    silence_counts: bool  # every rank that was alive would have left a last word
    is_probe: bool

    def ended_by(self, cause: str) -> Set[int]:
        return {rank for rank, end in self.ends.items() if end.cause == cause}

    def in_stage(self, stage: str) -> Set[int]:
        return {rank for rank, end in self.ends.items() if end.stage == stage}

    def silent(self) -> Set[int]:
        if not self.silence_counts:
            return set()
        return set(range(len(self.hosts))) - set(self.ends)

    def are_few(self, ranks: Iterable[int]) -> bool:
        accused = set(ranks)
        hosts = {self.hosts[rank] for rank in accused}
        most_hosts = max(1, len(set(self.hosts)) // HOSTS_PER_SUSPECT)

        witnesses = set(self.ends) - accused
        return len(hosts) <= most_hosts and len(accused) <= len(witnesses)


def accuse(ranks: Set[int], text: str) -> Accusations:
    return dict.fromkeys(ranks, text)


def the_absent(evidence: Evidence) -> Accusations:
    return {
        **accuse(evidence.silent(), "it stopped or died without a word"),
        **accuse(evidence.ended_by("thaw"), "it was stopped while the others went on"),
    }


def after_signals(evidence: Evidence) -> Accusations:
    """Nobody gave up: the job was cancelled, ran out of time, or lost a rank."""
    absent = the_absent(evidence)
    return absent if evidence.are_few(absent) else {}


def after_a_stall(evidence: Evidence) -> Accusations:
    """The ranks that kept the others waiting."""
    gave_up = evidence.ended_by("stall")
    working = {rank for rank in gave_up if evidence.ends[rank].awaited == "nothing"}
    hung = accuse(working, "it hung in its own work while others waited")
    absent = the_absent(evidence)

    # In the set-up and the probes, ranks give up at different times, and a signal leaves no word.
    # So a rank that hangs early may take the others with it in silence.
    others_may_be_silent = evidence.is_probe or evidence.in_stage("set-up")
    if others_may_be_silent and 0 < len(hung) <= len(absent):
        return hung
    if absent:
        return absent
    if hung and working != gave_up:
        return hung

    # A rank that was stopped only briefly does not know it, but it has not waited like the rest.
    unaware = evidence.ended_by("signal")
    if evidence.are_few(unaware):
        return accuse(unaware, "it stopped while others waited")
    return {}


def accuse_ranks(evidence: Evidence) -> Accusations:
    """For ranks that all wait for each other."""
    if evidence.ended_by("stall"):
        return after_a_stall(evidence)
    return after_signals(evidence)


def accuse_copies(evidence: Evidence, firsts: List[int]) -> Accusations:
    """Under -per_node. `firsts` gives each rank's copy, which goes by its first rank."""

    def as_copies(accusations: Accusations) -> Accusations:
        return {firsts[rank]: text for rank, text in accusations.items()}

    gave_up = evidence.ended_by("stall")
    sampling = evidence.in_stage("sampling")
    if not gave_up:
        return as_copies(after_signals(evidence))

    # Before and after their samples, the copies wait for each other as a coupled run's ranks do.
    if not sampling:
        return after_a_stall(evidence)

    if gave_up & sampling:
        return as_copies(accuse(gave_up & sampling, "its samples made no progress"))

    late = accuse(sampling, "it had not finished when the others gave up waiting")
    return as_copies({**late, **the_absent(evidence)})
