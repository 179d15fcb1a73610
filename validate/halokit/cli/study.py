"""Runs the variants of a job, interleaved and repeated, and prints which differences are real.

Options after -- go to halocg. To resume, or to add repeats, run it again with the same folder.
Exit status: 0 every run is acceptable, 1 some failed, 2 the study could not start or go on.
"""

import argparse
import sys
from pathlib import Path
from typing import List, Tuple

from ..base.console import counted, field, say
from ..decide.circumstances import suspects_in
from ..study import definition
from ..study.jobs import Job, Launching, run_study
from ..study.summary import summarize, summarize_sweep
from .arguments import Parser, add_standard_options, count, number_in, standard_from


def parse_arguments() -> Tuple[argparse.Namespace, List[str]]:
    """Returns the study's own arguments, and those after -- for halocg."""
    parser = Parser(__doc__)
    parser.usage = "%(prog)s [OPTION...] STUDY [-- HALOCG_OPTION...]"
    add = parser.add_argument
    add("study", metavar="STUDY", help=f"a file, or one of: {', '.join(definition.names())}")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: results/STUDY")
    add("--repeats", type=count, metavar="N", help="runs of each case")
    add("--ranks", type=definition.counts, metavar="P,...", help="rank counts for every case")
    add("--cases", type=definition.listing, metavar="NAME,...", help="run only these")
    add("--program", metavar="FILE", help="default: $HALOCG, the tools' own, or one on the PATH")
    add(
        "--launcher",
        metavar="COMMAND",
        help="such as 'mpirun -np {ranks}' (default: srun in a Slurm job, else local ranks)",
    )
    add("--timeout", type=number_in(1e-3, 1e7), metavar="S", help="for each run")
    add("--dry-run", action="store_true", help="print each case's command, and run nothing")
    add_standard_options(parser)

    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1 :]


def show_commands(study: definition.Study, jobs: List[Job]) -> None:
    for job in jobs:
        say(f"{job.case.name}: {job.shown()}")
    if study.sweep_from:
        say(f"Each also runs at smaller sizes, from -n_per_rank {study.sweep_from} up.")


def main() -> int:
    arguments, halocg_options = parse_arguments()
    study = definition.load(arguments.study, halocg_options, arguments.ranks)
    cases = definition.chosen_cases(study, arguments.cases)
    folder = arguments.output or Path("results", study.name)
    repeats = arguments.repeats or study.repeats

    how = Launching(arguments.launcher, arguments.program, arguments.timeout)
    jobs = [Job(case, folder, how) for case in cases]
    say(f"Study {study.name}, {counted(repeats, 'run')} of each case. {study.about}".strip())
    if arguments.dry_run:
        show_commands(study, jobs)
        return 0

    jobs = run_study(jobs, folder, repeats, study.sweep_from)
    say()

    runs = [run for job in jobs for run in job.runs]
    if study.sweep_from:
        summarize_sweep(runs)
    else:
        summarize(cases, {job.case.name: job.runs for job in jobs}, standard_from(arguments))
    field("Note", *suspects_in(runs))
    say()

    field("Results", folder)
    missing = repeats * len(jobs) - len(runs)
    if missing:
        field("Study", f"FAILED ({counted(missing, 'run')} missing; run it again to retry)")
        return 1
    field("Study", "PASSED")
    return 0
