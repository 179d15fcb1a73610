"""Helps the tests of validate/check, compare, report and run/study."""

import contextlib
import datetime
import importlib
import io
import json
import math
import sys
from unittest import mock

from harness import FEW_PLUGINS, ROOT, environment, execute, read_result

sys.path.insert(0, str(ROOT / "validate"))

from halokit.base import console  # noqa: E402
from halokit.check import judgement, rules  # noqa: E402
from halokit.results.files import parse  # noqa: E402
from halokit.results.result import Result  # noqa: E402

SAMPLES = ROOT / "validate/tests/samples/schema-1"
LATER_SAMPLES = SAMPLES.with_name("release-0.2.0")
HOSTILE = '<b>"=1+1'


def tool(name, *arguments, status=0):
    """Runs a tool in this process, and returns what it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with (
        mock.patch("sys.argv", [name, *map(str, arguments)]),
        mock.patch.dict("os.environ", environment(FEW_PLUGINS), clear=True),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        found = console.status_of(importlib.import_module(f"halokit.cli.{name}").main)
    text = printed.buffer.getvalue().decode()
    assert found == status, text
    return text


def command_of(name):
    """-S hides every installed package."""
    return [sys.executable, "-S", ROOT / ("run/study" if name == "study" else f"validate/{name}")]


def tool_process(name, *arguments, status=0, **options):
    done = execute([*command_of(name), *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr
    return done.stdout + done.stderr


def as_result(data):
    return Result(SAMPLES / "x.json", parse(json.dumps(data).encode()))


def judged(data, **demands):
    return rules.judge(as_result(data), judgement.Rules(**demands))


def sample(name):
    return read_result(SAMPLES / f"{name}.json")


def later_sample(name):
    return read_result(LATER_SAMPLES / f"{name}.json")


def edited(data, changes):
    """A copy with new values at dotted keys. A function is applied to the old value."""
    data = json.loads(json.dumps(data))
    for dotted, value in changes.items():
        *parents, last = (
            int(key) if key.lstrip("-").isdigit() else key for key in dotted.split(".")
        )
        holder = data
        for key in parents:
            holder = holder[key]
        holder[last] = value(holder[last]) if callable(value) else value
    return data


def scaled(factor):
    return lambda value: value * factor


def with_threads(count):
    return {"config.threads": count, "machine.placement.0.threads": count}


def with_layout(name):
    return {"config.format": name, "layout.name": name}


# The samples take twice as long, and the FOM is left as it was.
STALE_FOM = {"seconds.samples": lambda samples: [2 * seconds for seconds in samples]}


def key_paths(value, prefix=""):
    """Every dotted key, with the first item standing for a list."""
    items = enumerate(value[:1]) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else items:
        yield f"{prefix}{key}"
        yield from key_paths(inner, f"{prefix}{key}.")


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))
    return path


def at_speed(data, speed):
    """The same run on a machine that is `speed` times as fast."""

    def sped(value, key):
        if isinstance(value, list):
            return [sped(item, key) for item in value]
        if isinstance(value, dict):
            return {name: sped(inner, f"{key}.{name}") for name, inner in value.items()}
        if value is not None and "seconds" in key and not key.endswith(("spread", "iterations")):
            return value / speed
        rate = value is not None and key.endswith(("_per_s", "fom.value", "copies.fom"))
        return value * speed if rate else value

    return sped(data, "")


def with_slow_events(data, speed, *names):
    """The run at a lower speed, with all the time lost in these events, which are no kernels."""
    slow = at_speed(data, speed)
    lost = slow["events"]["KSPSolve"]["seconds"] - data["events"]["KSPSolve"]["seconds"]
    times = [f"events.{name}.seconds{kind}" for name in names for kind in ("", "_mean")]
    share = {"roofline.share": scaled(speed)}
    slow |= {part: data[part] for part in ("events", "roofline")}
    return edited(slow, share | dict.fromkeys(times, lambda seconds: seconds + lost))


def noisy_runs(folder, data, random, speed=1, runs=5, noise=0.02):
    for i in range(runs):
        save(folder / f"{i}.json", at_speed(data, speed * math.exp(random.gauss(0, noise))))
    return folder


def night(data, day, speed, changes=None):
    """The run on the night `day` after 1 January 2030."""
    date = datetime.date(2030, 1, 1) + datetime.timedelta(day)
    return edited(at_speed(data, speed), {"date": f"{date}T02:00:00Z", **(changes or {})})


def with_a_slow_copy():
    """Two copies of one rank, each on a device, of which the second is 20% slower."""
    data = sample("per-node")
    first, second = data["per_node"]["copies"]
    second.update(fom=0.8 * first["fom"], median_seconds=first["median_seconds"] / 0.8, slow=True)
    data["per_node"]["spread"] = 0.2 / 0.9
    for rank, place in enumerate(data["machine"]["placement"]):
        place["device"] = f"0000:c{rank}:00.0"
    return data
