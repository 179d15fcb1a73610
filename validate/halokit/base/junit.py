"""Verdicts as JUnit XML, for a CI server."""

from pathlib import Path
from typing import Iterable, NamedTuple, Sequence
from xml.etree import ElementTree

from . import outputs
from .console import printable

# By exit status: a loss is a failure, a refusal an error, and too little evidence a skip.
OUTCOMES = {1: "failure", 2: "error", 3: "skipped"}
# The attribute of the suite that counts each outcome.
TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


class Case(NamedTuple):
    group: str
    name: str
    status: int
    message: str
    details: Sequence[str] = ()


def element_of(case: Case) -> ElementTree.Element:
    element = ElementTree.Element(
        "testcase", classname=printable(case.group), name=printable(case.name)
    )
    if case.status:
        ElementTree.SubElement(element, OUTCOMES[case.status], message=printable(case.message))

    output = ElementTree.SubElement(element, "system-out")
    output.text = "\n".join(printable(line) for line in (case.message, *case.details))
    return element


def write(path: Path, cases: Iterable[Case]) -> None:
    suite = ElementTree.Element("testsuite", name="halocg")
    for case in cases:
        suite.append(element_of(case))

    suite.set("tests", str(len(suite)))
    for outcome, total in TOTALS.items():
        count = len(suite.findall(f"testcase/{outcome}"))
        suite.set(total, str(count))

    text = ElementTree.tostring(suite, encoding="unicode")
    outputs.write_whole(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')
