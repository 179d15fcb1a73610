"""The event log counts what PETSc's would, and shows which reductions are merged."""

import pytest
from harness import run


def test_event_counts_are_petscs():
    done = run("-n 32 -mat_type aij -log_view", ranks=3)
    events = done.result["events"]
    counts = {"MatMult": 35, "VecAXPY": 70, "VecAYPX": 34, "VecNorm": 36, "VecTDot": 70}
    counts |= {"VecPointwiseMult": 36, "VecScatterBegin": 35, "VecScatterEnd": 35, "KSPSolve": 1}
    assert {event: events[event]["count"] for event in counts} == counts
    assert events["MatMult"]["flops"] == 35 * 2 * 830584
    fields = next(line for line in done.out.splitlines() if line.startswith("MatMult ")).split()
    assert (len(fields), fields[1], fields[7], fields[8]) == (21, "35", "1.4e+02", "8.5e+03")
    assert "Logging cost:" in done.out


def test_fixed_iterations_log_study_as_counts():
    options = "-stencil q2 -n 15 -partition box -tier baseline -fixed_its 200 -repeat 1 -log_view"
    events = run(options, ranks=8).result["events"]
    counts = {"MatMult": 200, "VecTDot": 401, "VecNorm": 201, "VecAXPY": 400, "VecAYPX": 199}
    counts["VecPointwiseMult"] = 201
    assert {event: events[event]["count"] for event in counts} == counts
    assert events["MatMult"]["messages"] == 200 * 56


@pytest.mark.parametrize(
    ("options", "kernel", "reductions"),
    [
        ("", "CGDirMultDot", 9 + 1),
        ("-ksp_cg_single_reduction", "CGSingleUpdate", 1 + 9),
        ("-ksp_type pipecg", "CGPipeUpdate", 1 + 9),
        ("-tier baseline -ksp_cg_single_reduction", "VecAXPY", 1 + 9),
        ("-tier baseline -ksp_type pipecg", "VecAXPY", 1 + 9),
    ],
)
def test_reductions_are_merged(options, kernel, reductions):
    events = run("-n 12 -fixed_its 9 -log_view -log_sync", options, ranks=2).result["events"]
    assert events["KSPSolve"]["reductions"] == reductions
    assert events[kernel]["count"] % 9 == 0
    assert events["LogSyncBarrier"]["count"] == reductions + events["MatMult"]["count"]
