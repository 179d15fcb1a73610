"""The names of result.py, grouping.py and files.py, in one place."""

from .files import by_folder_given, files_at, find, load, load_all, parse, systems_of
from .grouping import SIZE_OF_JOB, by_setup, distinguishing, foms_of, grouped, without_copies
from .option_table import SOLVE_STANDARD
from .result import STUDY_RECORD, Result, Runs
from .result import Setup as Settings

__all__ = [
    "SIZE_OF_JOB",
    "SOLVE_STANDARD",
    "STUDY_RECORD",
    "Result",
    "Runs",
    "Settings",
    "by_folder_given",
    "by_setup",
    "distinguishing",
    "files_at",
    "find",
    "foms_of",
    "grouped",
    "load",
    "load_all",
    "parse",
    "systems_of",
    "without_copies",
]
