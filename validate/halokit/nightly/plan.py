"""Reads the file that lists a site's jobs, which docs/nightly.md describes."""

import configparser
import os
import re
import shlex
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Set

from .. import ROOT, BadInput
from ..study.definition import assignments, listing, one_count
from ..study.study_file import Grammar, Section, read_sections
from .schedulers import SCHEDULERS

SITES = ROOT / "run/sites"
HOW_TO_START = ["submit", "script", "launcher", "ranks", "program", "environment", "timeout"]
JOB_KEYS = ["input", "options", "days", *HOW_TO_START]
NIGHTLY_KEYS = [*JOB_KEYS, "folder", "prometheus", "page", "history", "wait"]
# [nightly] or [job NAME]. The name is also a folder's, and part of the scheduler's name for a job.
TITLE = re.compile(r"""\s*(?:nightly|job\s+(["']?)(?P<name>\w[\w.+-]{0,63})\1)\s*""", re.I | re.A)
NIGHTLY = Grammar(
    title=TITLE,
    if_title_is_wrong=(
        "neither [nightly] nor [job NAME], with a name of up to 64 ASCII letters, digits and _.+-"
    ),
    shared_keys=NIGHTLY_KEYS,
    named_keys=JOB_KEYS,
)
# Each launch gets these from the watch.
OWN_OPTION = re.compile(r"--?(json|label|dry_run)(=|$)", re.I)

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|sec|second|m|min|minute|h|hour|d|day)s?")
SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# With these, a watch that starts at midnight has its verdict by the morning.
USUAL_TIMEOUT = "6h"
USUAL_WAIT = "8h"


class Job(NamedTuple):
    name: str
    input: Optional[str]
    options: List[str]
    days: Set[int]  # Monday is 0
    submit: List[str]  # empty for a job that a launcher starts
    script: str
    launcher: List[str]  # empty for the usual one
    ranks: int
    program: Optional[str]
    environment: Dict[str, str]
    timeout: float

    def longest_pause(self) -> int:
        """The most days from one of its results to the next, when all goes well."""
        days = sorted(self.days)
        following = [*days[1:], days[0] + len(WEEKDAYS)]
        between_launches = max(later - day for day, later in zip(days, following))
        return between_launches + int(2 * self.timeout / SECONDS_IN["d"])


class Plan(NamedTuple):
    jobs: Dict[str, Job]
    folder: Path
    prometheus: Path
    page: Path
    history: List[str]  # options for the verdict and the page
    wait: float


def one_word(section: Section, key: str) -> Optional[str]:
    words = section.get(key, [])
    if len(words) > 1:
        raise ValueError(f"{key} is one name; put it in quotes if it has spaces")
    return words[0] if words else None


def command_of(section: Section, key: str) -> List[str]:
    """People put a whole setting in quotes."""
    words = section.get(key, [])
    is_quoted = len(words) == 1 and not os.path.exists(words[0])
    return shlex.split(words[0]) if is_quoted else words


def seconds_of(section: Section, key: str, default: str) -> float:
    text = " ".join(section.get(key, [default]))
    match = DURATION.fullmatch(text.lower())
    if not match:
        raise ValueError(f"{key} is a time with its unit, such as 90s, 20m, 6h or 2d, not {text!r}")
    return float(match.group(1)) * SECONDS_IN[match.group(2)[0]]


def days_of(section: Section) -> Set[int]:
    names = listing(" ".join(section.get("days", WEEKDAYS)).lower())
    if not names:
        raise ValueError("days names no day; leave it out for every day")

    days = set()
    for name in names:
        found = [number for number, day in enumerate(WEEKDAYS) if day.startswith(name)]
        if len(found) != 1:
            raise ValueError(f"days is a list such as 'sat sun', and {name!r} is no day")
        days.add(found[0])
    return days


def script_of(settings: Section) -> str:
    """A bare name is one of halocg's own scripts, so that an upgrade brings its own."""
    name = one_word(settings, "script") or "slurm.sbatch"
    return name if "/" in name or os.path.isfile(name) else str(SITES / name)


def check_submission(submit: List[str], settings: Section) -> None:
    program = Path(submit[0]).name
    if program not in SCHEDULERS or (program == "flux" and "batch" not in submit):
        raise ValueError("submit begins with sbatch or flux batch; give any other as a launcher")
    if program == "flux" and not settings.get("script"):
        raise ValueError("flux batch needs a script")
    if not settings.get("input"):
        raise ValueError("a job script needs an input, such as small")


def job_of(name: str, shared: Section, own: Section) -> Job:
    """A job's options and environment add to the shared ones. Its other settings replace them."""
    settings = {**shared, **own}
    if own.get("launcher") and "submit" not in own:
        settings.pop("submit", None)
    if own.get("submit") and "launcher" not in own:
        settings.pop("launcher", None)

    submit = command_of(settings, "submit")
    launcher = command_of(settings, "launcher")
    if submit and (launcher or "ranks" in own):
        raise ValueError("with submit, the script starts the ranks; give no launcher or ranks")
    if submit:
        check_submission(submit, settings)
    elif settings.get("script") and not launcher:
        raise ValueError("a script needs submit, such as sbatch -N 2")
    if launcher and "ranks" in own and "{ranks}" not in " ".join(launcher):
        raise ValueError("the launcher needs {ranks} where the rank count goes")

    options = [*shared.get("options", []), *own.get("options", [])]
    for word in options:
        if OWN_OPTION.match(word):
            raise ValueError(f"options may not hold {word}: the watch names and keeps each run")

    timeout = seconds_of(settings, "timeout", USUAL_TIMEOUT)
    if timeout == 0:
        raise ValueError("a timeout of 0 would let nothing run")

    return Job(
        name=name,
        input=one_word(settings, "input"),
        options=options,
        days=days_of(settings),
        submit=submit,
        script=script_of(settings),
        launcher=launcher,
        ranks=one_count(settings, "ranks", 1),
        program=one_word(settings, "program"),
        environment=assignments([*shared.get("environment", []), *own.get("environment", [])]),
        timeout=timeout,
    )


def as_argument(word: str) -> str:
    """The word's UTF-8 reaches a command even in cron's locale, which may be ASCII."""
    return os.path.expanduser(os.fsdecode(word.encode("utf-8", "surrogateescape")))


def sections_of(path: Path) -> Dict[str, Section]:
    """Each job's section under its name, and the shared one under the empty name."""
    sections = {}
    for name, section in read_sections(path, NIGHTLY).items():
        sections[name] = {key: list(map(as_argument, words)) for key, words in section.items()}
    return sections


def output_of(shared: Section, key: str, usual: Path) -> Path:
    """The watch makes no folder but its own."""
    path = Path(one_word(shared, key) or usual)
    if path.is_dir():
        raise ValueError(f"{key} names a folder; add the file's name, such as {usual.name}")
    if not path.parent.is_dir() and path.parent.resolve() != usual.parent:
        raise ValueError(f"{key} is in {path.parent}, and there is no such folder")
    if key == "prometheus" and path.suffix != usual.suffix:
        raise ValueError(f"node_exporter reads only names that end in .prom, unlike {path.name}")
    return path


def parse(path: Path) -> Plan:
    sections = sections_of(path)
    shared = sections.pop("", {})
    if not sections:
        raise ValueError("there is no [job NAME] section")

    jobs = {}
    for name, own in sections.items():
        try:
            jobs[name] = job_of(name, shared, own)
        except ValueError as error:
            raise ValueError(f"in [job {name}], {error}") from error

    folder = Path(one_word(shared, "folder") or ".").resolve()
    return Plan(
        jobs=jobs,
        folder=folder,
        prometheus=output_of(shared, "prometheus", folder / "halocg.prom"),
        page=output_of(shared, "page", folder / "report.html"),
        history=command_of(shared, "history"),
        wait=seconds_of(shared, "wait", USUAL_WAIT),
    )


def load(path: Path) -> Plan:
    """Relative paths in the file start from the working directory."""
    try:
        return parse(path)
    except (ValueError, configparser.Error) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from error
