"""docs/tender-template.md, run as it is written, on a smaller grid and with scripted speeds."""

import csv
import re
import shlex
import sys

import pytest
from harness import ROOT, build, execute, stand_ins
from made_up_bids import WORK, hand_in
from tool_harness import command_of

PAGE = (ROOT / "docs/tender-template.md").read_text()
BLOCKS = re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)

# Stands in for a launch: it writes the result that was made for this label and file name.
LAUNCH = r"""
[[ $* =~ -label\ ([a-z]+) ]] || exit 1
label=${BASH_REMATCH[1]} path=${!#}
[[ $path == *plain* || $* == *"-coefficient_seed 2718 "* ]] || exit 1
cp "made/$label/${path##*/}" "$path"
"""
# The report without its charts, which would double this test's cost.
REPORT = f"""
import sys
sys.path.insert(0, '{ROOT}/validate')
from halokit.cli import report
report.find_matplotlib = bool
sys.exit(report.main())
"""


def test_three_vendors_of_whom_one_projects_and_one_cheats(tmp_path):
    _, terms, jobs, projection, check, evaluation, acceptance, rehearsal = BLOCKS
    assert WORK.replace("-n 24", "-n 96") in rehearsal

    for label, speed, slowing in (("acme", 1, 1), ("bolt", 1, 1), ("crux", 1.3, 1.3)):
        hand_in(tmp_path / "made" / label, speed, slowing, changes={"config.options_file": "trial"})
    hand_in(tmp_path / "made/delivered", changes={"config.options_file": "trial"})
    (tmp_path / "halocg-release").symlink_to(ROOT)

    commands = {"halocg": f'exec "{build()}" "$@"', "halocg-launch": LAUNCH}
    for name in ("project", "score"):
        commands[f"halocg-{name}"] = f'exec {shlex.join(map(str, command_of(name)))} "$@"'
    commands["halocg-report"] = f'exec "{sys.executable}" -S -c "{REPORT}" "$@"'

    status = 'echo "Status: $?"\n'
    script = rehearsal.replace("-n 96", "-n 24") + terms
    script += f"bidder=acme\n{jobs}bidder=bolt\n{jobs}{projection}{check}{status}"
    script += f"bidder=crux\n{jobs}{check}{status}{evaluation}{status}{acceptance}{status}"
    done = execute(["bash", "-c", script], stand_ins(tmp_path, **commands), cwd=tmp_path)
    assert done.stderr == ""
    assert re.findall(r"^Status: (\d)", done.stdout, re.M) == ["0", "1", "1", "1"], done.stdout
    shortfall = re.search(r"delivered, trial, tuned: it is (\S+)% below the bid", done.stdout)
    assert float(shortfall[1]) == pytest.approx(100 / 3, abs=0.5)

    with (tmp_path / "scores.csv").open(newline="") as file:
        acme, bolt, crux = csv.DictReader(file)
    assert [row["place"] for row in (acme, bolt, crux)] == ["2", "1", ""]
    assert [row["price_place"] for row in (acme, bolt, crux)] == ["1", "2", ""]
    assert float(bolt["overall"]) == pytest.approx(1.8, rel=0.01)
    assert "rests on the plain problem's values" in crux["reason"]

    page = (tmp_path / "tender.html").read_text()
    for words in ("bolt (projected) is first", "crux is excluded", "scaled: bandwidth by 1.5"):
        assert words in page
