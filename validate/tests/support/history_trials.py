"""Seeded years and fleets, judged as validate/history judges them once it has read its files.

run/peers/history-trials takes many of them, and the tests a few.
"""

import array
import copy
import datetime
import functools
import math
from pathlib import Path
from random import Random

from histories import SOLVE, on_host, probes, screen
from tool_harness import as_result, edited

from halokit.decide.history import judge_nights  # isort: skip
from halokit.decide.nights import Figure, nights_of  # isort: skip
from halokit.stats.noise import Standard  # isort: skip

FIRST_NIGHT = datetime.datetime(2030, 1, 1, 2)
FADING = {f"n{number:05d}" for number in range(20)}

# Noises of the logarithm of speed, in standard deviations.


def gaussian(random):
    return random.gauss(0, 1)


def heavy_tailed(random):
    """Student's law with three degrees of freedom."""
    return random.gauss(0, 1) / math.sqrt(random.gammavariate(1.5, 2))


def with_accidents(random):
    """One run in fifty is also slowed, by ten deviations on average."""
    return random.gauss(0, 1) - (random.expovariate(0.1) if random.random() < 0.02 else 0)


def again(model, day, speed=1):
    """A night like the model, without the cost of making and checking a result."""
    night = copy.copy(model)
    night.when = FIRST_NIGHT + datetime.timedelta(day)
    night.date = night.when.isoformat() + "Z"
    night.day = night.when.date().isoformat()
    night.path = Path(f"{night.day}.json")
    night.fom = model.fom and model.fom * speed
    night.data = model.data | {"date": night.date, "fom": {"value": night.fom, "unit": "DoFs/sec"}}
    return night


@functools.cache
def solve_with(version=0, overlap="off", bios=0, host="a"):
    changes = {"build.version": f"0.{3 + version}.0", "config.overlap": overlap}
    changes |= {"config.note": f"BIOS {bios}", **on_host(host)}
    (night,) = nights_of(as_result(edited(SOLVE, changes)))
    return night


def year_of_changes(seed, noise, loss=0.0, days=365):
    """2% noise, and a change every 10 to 30 nights. The history, and the day of the loss."""
    random = Random(seed)
    changes = [random.randint(10, 30)]
    while changes[-1] + 33 <= days:
        changes.append(changes[-1] + random.randint(10, 30))
    lost_on = random.choice(changes)

    nights = []
    settings = {"version": 0, "overlap": "off", "bios": 0}
    for day in range(days):
        if day in changes:
            name = random.choice(list(settings))
            if name == "overlap":
                settings[name] = "mult_first" if settings[name] == "off" else "off"
            else:
                settings[name] += 1

        speed = (1 - loss if day >= lost_on else 1) * math.exp(0.02 * noise(random))
        nights.append(again(solve_with(**settings), day, speed))
    return judge_nights(nights, Standard()), nights[lost_on].day


def is_reported_and_dated(history, day):
    """To the very night, with what changed on it."""
    (job,) = history.jobs
    steps = [step for step in job.trend.steps if step.day == day and step.changed]
    return job.status == "loss" and job.since == day and bool(steps)


def wandering_job(seed, noise, days, faster=1.15):
    """A job with 1% noise that lands on any of four hosts, of which `c` is faster."""
    random = Random(seed)
    nights = []
    for day, host in enumerate(random.choices("abcd", k=days)):
        speed = (faster if host == "c" else 1) * math.exp(0.01 * noise(random))
        nights.append(again(solve_with(host=host), day, speed))
    return judge_nights(nights, Standard())


def month_of_probes(seed, noise, loss=0.0):
    """Forty latencies, each with 5% noise. The first has the loss for the last week."""
    random = Random(seed)
    (model,) = nights_of(as_result(probes(0)))
    nights = [again(model, day) for day in range(30)]
    for night in nights:
        times = [math.exp(-0.05 * noise(random)) for _ in range(40)]
        if night in nights[-7:]:
            times[0] /= 1 - loss
        night.probes = {str(number): Figure(time, "us") for number, time in enumerate(times)}
    return judge_nights(nights, Standard())


@functools.cache
def a_screen():
    (night,) = nights_of(as_result(screen(0, {"a": 1, "b": 1})))
    return night


def screens(seed, noise, hosts, days, *, fades_from=math.inf, unequal=False):
    """Screens with 1% noise on these days. From `fades_from`, the FADING hosts lose 2% a week.

    A screen suspects each host that its noise slows by 10%, but none for fading.

    Unequal hosts scatter by 3%, and have from half to twice the noise. A tenth of them, and of the
    screens, are then missing, and the whole machine varies by 2% from one screen to the next.
    """
    random = Random(seed)
    names = [f"n{number:05d}" for number in range(hosts)]
    own_speed = {name: random.gauss(0, 0.03) if unequal else 0 for name in names}
    own_noise = {name: 0.01 * (2 ** random.uniform(-1, 1) if unequal else 1) for name in names}
    presence = 0.9 if unequal else 1

    nights = []
    for day in days:
        if random.random() > presence:
            continue
        level = random.gauss(0, 0.02) if unequal else 0
        errors = {
            name: own_noise[name] * noise(random) for name in names if random.random() < presence
        }
        logs = {name: level + own_speed[name] + error for name, error in errors.items()}
        for name in FADING & logs.keys():
            logs[name] += math.log(0.98) * max(day - fades_from, 0) / 7

        night = again(a_screen(), day, math.exp(level))
        night.all_hosts = night.measured_hosts = tuple(logs)
        night.host_logs = array.array("d", logs.values())
        night.suspicions = {name: {"slow"} for name, error in errors.items() if error < -0.1}
        nights.append(night)
    return nights


def named_in(nights):
    return {host.name for host in judge_nights(nights, Standard()).sick_hosts()}
