"""Runs the variants of a job, interleaved and repeated, and prints which differences are real.

`tune`, or a study with `vary`, searches for the fastest case and writes it to best.opts.
Options after -- go to halocg. To resume, or to add repeats, run it again with the same folder.
Exit status: 0 every run is acceptable, 1 some failed, 2 the study could not start or go on.
"""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import List, Tuple

from ..base.console import counted, field, say
from ..base.outputs import write_whole
from ..decide.circumstances import suspects_in
from ..stats.noise import Standard
from ..study import best, definition, survey, tune
from ..study.definition import TUNE, Case, Study
from ..study.jobs import Job, Launching, is_refusal, locked_log, run_study
from ..study.search import budget_for
from ..study.summary import summarize, summarize_sweep
from ..study.tuning import Tuning
from ..study.tuning_summary import summarize_tuning
from ..study.varying import stated_by
from .arguments import Parser, add_standard_options, count, number_in, standard_from


def parse_arguments() -> Tuple[argparse.Namespace, List[str]]:
    """Returns the study's own arguments, and those after -- for halocg."""
    parser = Parser(__doc__)
    parser.usage = "%(prog)s [OPTION...] STUDY [-- HALOCG_OPTION...]"
    add = parser.add_argument
    names = ", ".join([*definition.names(), TUNE])
    add("study", metavar="STUDY", help=f"a file, or one of: {names}")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: results/STUDY")
    add("--repeats", type=count, metavar="N", help="runs of each case; a search makes half")
    add(
        "--ranks",
        type=definition.counts,
        metavar="P,...",
        help="rank counts for every case; for tune, the one that fills the machine",
    )
    add("--cases", type=definition.listing, metavar="NAME,...", help="run only these")
    add("--program", metavar="FILE", help="default: $HALOCG, the tools' own, or one on the PATH")
    add(
        "--launcher",
        metavar="COMMAND",
        help="such as 'mpirun -np {ranks} --map-by slot:PE={threads}' "
        "(default: srun in a Slurm job, else local ranks)",
    )
    add("--timeout", type=number_in(1e-3, 1e7), metavar="S", help="for each run")
    add("--dry-run", action="store_true", help="print each case's command, and run no case")
    add_standard_options(parser)

    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1 :]


def tune_study(
    arguments: argparse.Namespace, halocg_options: List[str], folder: Path, how: Launching
) -> Study:
    """Surveys the machine, and returns the cases that suit it."""
    filling = survey.ranks_that_fill(how.launcher, arguments.ranks)
    stated = stated_by(halocg_options)
    with locked_log(folder) as log:
        machine = survey.survey(folder, how, log, filling, stated)
    return tune.study_for(machine, halocg_options)


def job_for(study: Study, case: Case, folder: Path, how: Launching) -> Job:
    if not study.varies:
        return Job(case, folder, how)

    best.lines_for(case.options)  # what best.opts cannot hold must fail before any run
    # A case that breaks the run rules must not win, but the search's runs may be short.
    rules = best.rules_for(case.options)._replace(samples=1, seconds=0)
    return Job(case, folder, how, rules)


def say_heading(study: Study, cases: int) -> None:
    plan = f"{counted(study.repeats, 'run')} of each case"
    if study.varies:
        plan = f"{counted(cases, 'case')} in at most {budget_for(cases, study.repeats)} runs"
    say(f"Study {study.name}, {plan}. {study.about}".strip())


def show_commands(study: Study, jobs: List[Job]) -> None:
    for job in jobs:
        say(f"{job.case.name}: {job.shown(job.case.options)}")
    if study.sweep_from:
        say(f"Each also runs at smaller sizes, from -n_per_rank {study.sweep_from} up.")


def compare_cases(study: Study, jobs: List[Job], folder: Path, standard: Standard) -> str:
    """Runs every case alike. Returns why the study failed, if it did."""
    jobs = run_study(jobs, folder, study.repeats, study.sweep_from)
    say()

    runs = [run for job in jobs for run in job.runs]
    if study.sweep_from:
        summarize_sweep(runs)
    else:
        summarize([job.case for job in jobs], {job.case.name: job.runs for job in jobs}, standard)
    field("Note", *suspects_in(runs))

    missing = study.repeats * len(jobs) - len(runs)
    return f"{counted(missing, 'run')} missing; run it again to retry" if missing else ""


def find_best_case(study: Study, jobs: List[Job], folder: Path, standard: Standard) -> str:
    """Returns why the study failed, if it did."""
    path = folder / best.FILE_NAME
    with locked_log(folder) as log:
        outcome = Tuning(jobs, log).run(study.repeats, standard)
        if outcome.fresh:
            write_whole(path, best.text_of(outcome.fresh, path))
        else:
            with contextlib.suppress(FileNotFoundError):
                path.unlink()  # an earlier winner has failed since

    say()
    summarize_tuning(outcome, path)
    if not outcome.fresh:
        return "every case failed or was refused"

    failed = [cause for cause in outcome.failures.values() if not is_refusal(cause)]
    if failed:
        return f"{counted(len(failed), 'case')} failed; {best.FILE_NAME} is the best of the rest"
    return ""


def main() -> int:
    arguments, halocg_options = parse_arguments()
    how = Launching(arguments.launcher, arguments.program, arguments.timeout)
    if arguments.study.lower() == TUNE:
        folder = arguments.output or Path("results", TUNE)
        study = tune_study(arguments, halocg_options, folder, how)
    else:
        study = definition.load(arguments.study, halocg_options, arguments.ranks)
        folder = arguments.output or Path("results", study.name)

    study = study._replace(repeats=arguments.repeats or study.repeats)
    cases = definition.chosen_cases(study, arguments.cases)
    jobs = [job_for(study, case, folder, how) for case in cases]
    say_heading(study, len(jobs))
    if arguments.dry_run:
        show_commands(study, jobs)
        return 0

    standard = standard_from(arguments)
    if study.varies:
        failure = find_best_case(study, jobs, folder, standard)
    else:
        failure = compare_cases(study, jobs, folder, standard)
    say()

    field("Results", folder)
    field("Study", f"FAILED ({failure})" if failure else "PASSED")
    return 1 if failure else 0
