"""What a result says of its circumstances: the note, the scheduler's job and the modules."""

import os
from pathlib import Path

import pytest
from harness import run
from tool_harness import as_result, edited, sample, save, tool

from halokit.decide.circumstances import what_changed  # isort: skip

SCHEDULERS = ["SLURM_JOB_ID", "FLUX_ENCLOSING_ID", "FLUX_JOB_ID", "PBS_JOBID", "LSB_JOBID"]
NOTHING = dict.fromkeys([*SCHEDULERS, "LOADEDMODULES"])
QUICK = "-n 4 -repeat 1 -roofline false"


@pytest.mark.parametrize(
    ("variables", "job_id", "modules"),
    [
        ({}, None, None),
        ({"SLURM_JOB_ID": "812", "LOADEDMODULES": ""}, "812", []),
        ({"FLUX_JOB_ID": "f2Nb", "FLUX_ENCLOSING_ID": "ƒ9xYz"}, "ƒ9xYz", None),
        ({"SLURM_JOB_ID": "", "PBS_JOBID": "77[3].pbs.example.org"}, "77[3]", None),
        (
            {"LSB_JOBID": "5", "LOADEDMODULES": ":gcc/13.2::/home/me/mpi.lua:rocm/6.2:"},
            "5",
            ["gcc/13.2", "rocm/6.2"],
        ),
    ],
)
def test_the_job_and_the_modules_are_recorded(variables, job_id, modules):
    no_flux = {"OMPI_MCA_schizo": "^flux"}  # or Open MPI would look for a real one
    machine = run(QUICK, env=NOTHING | no_flux | variables).result["machine"]
    assert (machine["job_id"], machine["modules"]) == (job_id, modules)


def test_any_bytes_in_a_note_stay_text():
    note = os.fsdecode(b'BIOS "2.1"\\\n\x1b<b>\xc3\xa9\xff')
    result = run(QUICK, "-note", Path(note)).result
    assert result["config"]["note"] == 'BIOS "2.1"\\\n\x1b<b>é\N{REPLACEMENT CHARACTER}'


def test_a_note_changes_neither_the_job_nor_the_verdict(tmp_path):
    plain = sample("solve")
    noted = edited(plain, {"config.note": "BIOS 2.1", "machine.job_id": "812"})
    old, new = as_result(plain), as_result(noted)
    assert (old.problem(), old.setup()) == (new.problem(), new.setup())
    assert what_changed([old], [new]) == ["-note: unset -> BIOS 2.1"]
    assert "PASSED" in tool("check", save(tmp_path / "noted.json", noted))
