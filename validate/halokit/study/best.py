"""The winner of a study that varies: the rules that it is held to, and its options file."""

import contextlib
import os
import statistics
from pathlib import Path
from typing import List, Optional, Sequence

from .. import BadInput
from ..base.console import counted, printable
from ..check.judgement import ANY_CORRECT_RUN, Rules, rules_of
from ..results import inputs, options
from ..results.grouping import foms_of
from ..results.option_table import PROBLEM, with_role
from ..results.result import Runs
from .jobs import Job, job_script_nodes, typed
from .varying import settings_of

FILE_NAME = "best.opts"
# A search may leave these out to save time. They follow the samples, and so cannot change the FOM.
AFTERTHOUGHTS = ("roofline", "screen_links")
# A site's job script sets these ahead of a case's own options.
SET_BY_SITES = ("backend", "transport")


def typed_in(words: Sequence[str]) -> List[options.Mention]:
    """The options of a command line, without those of the files that it names."""
    return list(options.mentions_among(words, where="", folder=""))


def words_for(mention: options.Mention) -> List[str]:
    """An option as it can be given from any folder."""
    _, name, text = mention
    if text is None:
        return [f"-{name}"]

    if name == "options_file" and Path(text).parent == inputs.FOLDER:
        text = Path(text).stem  # built into the program
    elif name in ("options_file", "f"):
        text = os.path.abspath(text)
    return [f"-{name}={text}"] if options.is_option(text) else [f"-{name}", text]


def input_among(words: Sequence[str]) -> Optional[inputs.Input]:
    """The first options file that is named, of those whose problem the options leave as it is."""
    settings = settings_of(words)
    for _, name, path in typed_in(words):
        if name != "options_file" or not path:
            continue

        own = settings_of(["-options_file", path])
        if all(own[option] == settings[option] for option in with_role(PROBLEM)):
            with contextlib.suppress(BadInput):  # it may be only part of a run's options
                return inputs.load(path)
    return None


def rules_for(words: Sequence[str]) -> Rules:
    """Those of the input that these options run, in either tier."""
    named = input_among(words)
    if named:
        return rules_of(named)._replace(tier=None)
    return ANY_CORRECT_RUN._replace(samples=Rules().samples)


def full_length(words: Sequence[str]) -> List[str]:
    """The options, without what makes a run shorter than the rules allow."""
    rules = rules_for(words)
    least = {"repeat": rules.samples, "min_time": rules.seconds}

    def too_short(words: Sequence[str]) -> List[str]:
        settings = settings_of(words)
        return [name for name in least if (settings[name] or 0) < least[name]]

    left_out = [*too_short(words), *AFTERTHOUGHTS]
    kept = [mention for mention in typed_in(words) if mention.name not in left_out]
    lengthened = [word for mention in kept for word in words_for(mention)]
    for name in too_short(lengthened):
        lengthened += [f"-{name}", str(least[name])]
    return lengthened


def line_for(mention: options.Mention) -> str:
    """An options file has quotes but no escapes, so it cannot hold every value."""
    words = words_for(mention)
    *name, value = words
    for quote in ("", '"', "'"):
        line = " ".join([*name, quote + value + quote])
        with contextlib.suppress(BadInput):
            if line.isprintable() and options.words_of(line, "") == words:
                return line
    raise BadInput(f"{FILE_NAME} could not hold the value of -{mention.name}, {value!r:.60}")


def lines_for(words: Sequence[str]) -> List[str]:
    return [line_for(mention) for mention in typed_in(words)]


def quoted_fom(runs: Runs) -> str:
    foms = foms_of(runs)
    return (
        f"{statistics.median(foms):.4g} {runs[0].get('fom.unit')}, the median of "
        f"{counted(len(foms), 'fresh run')} ({min(foms):.4g} to {max(foms):.4g})"
    )


def resources_of(fresh: Job) -> str:
    run = fresh.runs[0]
    ranks = counted(fresh.case.ranks, "rank")
    threads = counted(run.get("config.threads"), "thread")
    return f"{ranks} of {threads}, on {counted(run.nodes(), 'node')}"


def launch_of(fresh: Job, path: Path) -> str:
    """The command that runs the options file as the fresh runs were run."""
    file = str(path.absolute())
    if not job_script_nodes(fresh.how.launcher):
        return fresh.shown(["-options_file", file])

    # A job script puts its own options after its input's, so the winner's must follow those.
    run = fresh.runs[0]
    own = [word for name in SET_BY_SITES for word in (f"-{name}", run.get(f"config.{name}"))]
    environment = {**fresh.environment, "RANKS_PER_NODE": str(max(run.ranks_on.values()))}
    return typed(environment, ["JOB_SCRIPT", file, *own])


def text_of(fresh: Job, path: Path) -> str:
    run = fresh.runs[0]
    words = list(fresh.case.options)
    settings = settings_of(words)
    for name in SET_BY_SITES:
        if run.get(f"config.{name}") != settings[name]:
            words += [f"-{name}", run.get(f"config.{name}")]

    comments = [
        f"FOM: {quoted_fom(fresh.runs)}",
        f"For: {resources_of(fresh)}",
        f"Launch: {launch_of(fresh, path)}",
    ]
    if job_script_nodes(fresh.how.launcher):
        comments.append("JOB_SCRIPT is your command that submits the site's script on those nodes.")

    lines = [f"# {printable(comment)}" for comment in comments]
    return "\n".join([*lines, *lines_for(words), ""])
