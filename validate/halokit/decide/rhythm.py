"""When a job or a host is late, and when it has been given up."""

import datetime
from typing import Iterable, Optional, Sequence, Set

from .nights import Night, days_between, utc_now

# What has not run for so many days, or so many of its own pauses, while others have, was given up.
RETIRED_AFTER_DAYS = 7
RETIRED_AFTER_PAUSES = 3
# The same where its whole system is silent and may only be down.
GIVEN_UP_AFTER_DAYS = 30
# A job's rhythm is that of its latest pauses. One that has had none may be weekly.
LATEST_PAUSES = 10
UNKNOWN_PAUSE_DAYS = 7
# A clock may be this many days ahead, as one set to the wrong time zone is.
CLOCK_ERROR_DAYS = 1


def days_old(night: Night) -> float:
    return days_between(night.when, utc_now())


def is_in_the_future(night: Night) -> bool:
    return days_old(night) <= -CLOCK_ERROR_DAYS


def age_of(nights: Iterable[Night]) -> Optional[float]:
    """The days since the latest of them. A date in the future vouches for nothing."""
    return min((days_old(night) for night in nights if not is_in_the_future(night)), default=None)


def misdated(nights: Sequence[Night]) -> Set[Night]:
    """Those in the future, which would pass for the latest run whatever followed them.

    If most are there, it is this host's clock that is wrong.
    """
    future = set(filter(is_in_the_future, nights))
    return future if 2 * len(future) < len(nights) else set()


def usual_pause(nights: Iterable[Night]) -> int:
    """In days. The second longest of late, so that weekends count and one outage does not."""
    days = sorted({night.when.toordinal() for night in nights})
    pauses = [later - earlier for earlier, later in zip(days, days[1:])]
    longest_two = sorted(pauses[-LATEST_PAUSES:])[-2:]
    return min(longest_two, default=UNKNOWN_PAUSE_DAYS)


def is_given_up(nights: Sequence[Night], latest: datetime.datetime, least_days: float) -> bool:
    """Whether what made these nights, which are in order, had stopped by the `latest` run."""
    silence = days_between(nights[-1].when, latest)
    if silence < least_days:
        return False
    has_a_rhythm = nights[0].day != nights[-1].day
    return not has_a_rhythm or silence >= RETIRED_AFTER_PAUSES * usual_pause(nights)
