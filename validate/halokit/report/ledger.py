"""What the report keeps of every run. Years of whole results would not fit in memory."""

from typing import Iterable, List, NamedTuple

from ..base.console import engineering, listed
from ..check.judgement import Judgement
from ..results.result import Result
from . import markup, spreadsheet
from .fleets import usual_fom
from .markup import BAD, Row, plural

MINUTE = "%Y-%m-%d %H:%M"
MOST_HOSTS_SHOWN = 3
MOST_RUNS_SHOWN = 200  # so that the page does not grow with the years


class Entry(NamedTuple):
    date: str
    row: Row  # of the page's table of runs
    csv: str  # its lines of the CSV file


def when(run: Result) -> str:
    """In UTC, to the minute."""
    time = run.time()
    return time.strftime(MINUTE) if time else ""


def run_row(judgement: Judgement) -> Row:
    run, fom = judgement.result, usual_fom(judgement.result)
    is_rejected = judgement.verdict() == "REJECTED"
    cells = {
        "Check": judgement.verdict(),
        "System": run.system,
        "Date (UTC)": when(run),
        "FOM": f"{engineering(fom)} {run.get('fom.unit', '')}" if fom else "",
        "Tier": run.get("config.tier", ""),
        "Back end": run.get("config.backend", ""),
        "Ranks": str(run.get("config.ranks", "")),
        "Hosts": listed(run.hosts(), MOST_HOSTS_SHOWN),
        "File": str(run.path),
        "Problem": run.problem(),
        "Reason": "; ".join(judgement.faults) if is_rejected else "",
        "Suspects": listed(run.suspect_lines(), MOST_HOSTS_SHOWN),
    }
    return Row(cells, BAD if is_rejected else "")


class Ledger:
    def __init__(self, judgements: Iterable[Judgement] = ()) -> None:
        self.entries: List[Entry] = []
        for judgement in judgements:
            self.add(judgement)

    def add(self, judgement: Judgement) -> None:
        date = judgement.result.get("date", "")
        self.entries.append(Entry(date, run_row(judgement), spreadsheet.lines_of(judgement)))

    def by_date(self) -> List[Entry]:
        return sorted(self.entries, key=lambda entry: entry.date)

    def summary(self) -> str:
        rejected = [entry for entry in self.entries if entry.row.tone == BAD]
        return f"{plural(len(self.entries), 'result')}, {len(rejected):,} rejected"

    def as_csv(self) -> str:
        return spreadsheet.run_headings() + "".join(entry.csv for entry in self.by_date())

    def as_table(self) -> str:
        """The latest first."""
        latest = self.by_date()[-MOST_RUNS_SHOWN:]
        table = markup.table([entry.row for entry in reversed(latest)])
        if len(latest) == len(self.entries):
            return table
        return markup.small_print(f"These are the latest {len(latest)}. The CSV has all.") + table
