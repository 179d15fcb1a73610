"""A slow rank or copy is named, with its onset, and a healthy one is not."""

import re

import pytest
from emulation import emulated
from harness import ROOT, build, execute, run, run_trials, scripted
from tool_harness import save, tool

PROBLEM = "-n 8 -fixed_its 3 -roofline false"
COPIES = f"{PROBLEM} -per_node -ranks_per_copy 1"
SET_UP_AND_WARM_UP = 2  # timings before the first sample


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ranks", "options"),
    [(4, "-repeat 3"), (4, "-repeat 30 -matmult -its 2"), (3, "-per_node -ranks_per_copy 1")],
)
def test_a_rank_15_percent_slower_is_named_alone_and_a_healthy_one_never(ranks, options):
    """Each rank's samples scatter by 2%."""
    options = f"{PROBLEM} {options}"
    healthy = run_trials(200, 0, options, ranks, env=scripted(noise=0.02))
    sick = run_trials(100, 0, options, ranks, env=scripted(2, 1.15, noise=0.02, seed=1))
    alarms = sum(bool(trial["suspects"]) for trial in healthy)
    found = sum(trial["suspects"] == [["slow", 2]] for trial in sick)
    print(f"{alarms} of 200 healthy runs named anyone; {found} of 100 named the slow rank alone")
    assert alarms < 2 and found >= 95
    assert all(trial["valid"] for trial in sick)


def test_much_noise_is_not_slowness():
    trials = run_trials(100, 0, f"{COPIES} -repeat 100", 2, env=scripted(noise=0.15))
    assert not any(trial["suspects"] for trial in trials)


@pytest.mark.parametrize(("factor", "first"), [(1.25, 160), (1.2, 160), (4, 106)])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_copy_that_slows_late_is_named_with_its_onset(factor, first, ranks, tmp_path):
    env = scripted(ranks - 1, factor, SET_UP_AND_WARM_UP + first, noise=0.02)
    done = run(COPIES, "-min_time 200", ranks=ranks, env=env)
    (suspect,) = done.result["suspects"]
    timeline = done.result["per_node"]["copies"][-1]["timeline"]
    assert (suspect["kind"], suspect["rank"], len(timeline["fom"])) == ("slow", ranks - 1, 64)
    assert suspect["since_seconds"] == pytest.approx(first, abs=2 * timeline["window_seconds"])
    assert float(suspect["text"].split("%")[0]) == pytest.approx(100 * (factor - 1), rel=0.1)
    assert timeline["fom"][0] == pytest.approx(512, rel=0.05)
    assert timeline["fom"][-1] == pytest.approx(512 / factor, rel=0.05)
    assert done.result["per_node"]["spread"] < 0.05
    printed = tool("check", save(tmp_path / "r.json", done.result), status=1)
    assert "there are suspects" in printed and done.line("Suspect") in printed


def test_a_slow_spell_is_named_but_a_blip_or_a_pause_is_not():
    def suspects(factor, first, until):
        return run(COPIES, "-repeat 200", ranks=2, env=scripted(1, factor, first, until)).result[
            "suspects"
        ]

    assert [round(s["since_seconds"]) for s in suspects(1.3, 82, 112)] == [80]
    assert suspects(1.3, 82, 87) == suspects(500, 82, 83) == suspects(1.08, 0, 999) == []


def test_half_of_the_copies_cannot_hide_each_other():
    env = scripted(-2, 1.3)
    assert [s["rank"] for s in run(COPIES, ranks=4, env=env).result["suspects"]] == [0, 2]


def test_a_slow_node_takes_one_line():
    done = run(PROBLEM, "-repeat 20", ranks=6, env=scripted(-1, 1.5, 12))
    assert "50% slower than it was at first, and 5 more ranks" in done.line("Suspect")


@pytest.mark.parametrize(("work", "named"), [(1e-4, [2]), (1, [2, 3])])
def test_waiting_for_a_slow_rank_does_not_count_as_time_lost(work, named):
    """Rank 3 loses 15% of its own work, which is a blip if that is short."""
    script = f"-1 {work} 0 99 2 {4 / work} 0 99 3 1.15 0 99"
    done = run(PROBLEM, "-n 12 -repeat 10", ranks=6, env=scripted() | {"SCRIPT_SLOW": script})
    assert sorted(suspect["rank"] for suspect in done.result["suspects"]) == named


def spinning(rank):
    shim = build(target="shims/corrupt.so")
    return {"LD_PRELOAD": shim, "CORRUPT": "delay", "CORRUPT_RANK": rank}


def test_a_rank_that_is_really_held_up_is_named_and_its_fom_stands(tmp_path):
    """It loses 5 ms in each exchange, a hundred times its own work."""
    done = run("-n 12 -fixed_its 10 -repeat 10", ranks=4, env=spinning(2))
    assert done.line("Suspect").startswith("slow, rank 2 on")
    assert all("rank 2 on" in w for w in done.result["warnings"] if "got CPU time" in w)
    assert "Suspect:" in tool("check", save(tmp_path / "r.json", done.result))


@pytest.mark.parametrize("transport", ["-transport staged", "-transport nccl"])
def test_a_slow_device_is_named(transport):
    pace = "EMULATED_CLOCK=$((100000 + 15000 * OMPI_COMM_WORLD_RANK))"
    words = [emulated(), "-backend", "cuda", *transport.split(), *PROBLEM.split()]
    done = execute([ROOT / "run/launch", 2, "bash", "-c", f'{pace} exec "$0" "$@"', *words])
    assert re.findall(r"Suspect: +(.*) on .*: (.*) than", done.stdout) == [
        ("slow, rank 1", "15% slower")
    ]


@pytest.mark.parametrize(("paces", "named"), [("1 2 2 1", []), ("1 2 3 2", ["2", "3"])])
def test_ranks_that_share_a_device_are_compared_by_device(paces, named):
    """Two ranks take turns on each device, so one of them finishes long before the other."""
    pace = f"paces=({paces}); EMULATED_CLOCK=$((100000 * paces[OMPI_COMM_WORLD_RANK]))"
    words = [emulated(), "-backend", "cuda", "-partition", "box", *PROBLEM.split()]
    command = [ROOT / "run/launch", 4, "bash", "-c", f'{pace} exec "$0" "$@"', *words]
    printed = execute(command, {"EMULATED_DEVICES": 2}).stdout
    assert "2 ranks share one GPU" in printed
    assert re.findall(r"Suspect: +slow, rank (\d)", printed) == named


def test_the_timeline_has_a_window_a_sample_up_to_64():
    timeline = run(PROBLEM, "-repeat 3", env=scripted(0, 4, 4)).result["timeline"]
    assert timeline["window_seconds"] == pytest.approx(2) and timeline["fom"] == [512, 128, 128]
