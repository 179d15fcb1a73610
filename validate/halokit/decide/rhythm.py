"""When a job or a host is late, and when it has been given up."""

import datetime
from typing import Iterable, Optional, Sequence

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


def age_of(nights: Iterable[Night]) -> Optional[float]:
    """The days since the latest of them. A date in the future vouches for nothing."""
    return min((age for age in map(days_old, nights) if age > -CLOCK_ERROR_DAYS), default=None)


def latest_time(nights: Sequence[Night]) -> datetime.datetime:
    """A stray date in the future must not make everything else look given up."""
    past = [night for night in nights if days_old(night) > -CLOCK_ERROR_DAYS]
    trusted = past if 2 * len(past) > len(nights) else nights
    return max(night.when for night in trusted)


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
