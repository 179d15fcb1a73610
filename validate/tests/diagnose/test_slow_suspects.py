"""A slow rank or copy is named, with its onset, and a healthy one is not."""

import math
import re

import pytest
from emulation import emulated
from harness import ROOT, build, execute, read_result, run, run_trials, scripted, succeeded
from tool_harness import save, tool

PROBLEM = "-n 8 -fixed_its 3 -roofline false"
COPIES = f"{PROBLEM} -per_node -ranks_per_copy 1"
SET_UP_AND_WARM_UP = 3  # barriers before the first sample


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ranks", "options"),
    [(4, "-repeat 3"), (4, "-repeat 30 -matmult -its 2"), (3, "-per_node -ranks_per_copy 1")],
)
def test_a_rank_at_0_8_is_named_alone_and_a_healthy_one_never(ranks, options):
    """Each rank's samples scatter by 2%. test_error_rates.py has the rates."""
    options = f"{PROBLEM} {options}"
    healthy = run_trials(20, 0, options, ranks, env=scripted(noise=0.02))
    sick = run_trials(20, 0, options, ranks, env=scripted(2, 1.25, noise=0.02, seed=1))
    assert not any(trial["suspects"] for trial in healthy)
    assert all(trial["suspects"] == [["slow", 2]] and trial["valid"] for trial in sick)


@pytest.mark.parametrize(
    ("grid", "stretches"),
    [("-nx 4 -ny 5 -nz 12", 1), ("-nx 4 -ny 12 -nz 5", 5), ("-nx 12 -ny 4 -nz 5", 20)],
)
def test_the_judge_is_told_how_strided_a_face_is(grid, stretches):
    """The longest side is cut."""
    [trial] = run_trials(1, 0, f"{grid} -partition box -repeat 1 -roofline false", ranks=2)
    assert trial["stretches"] == stretches


def test_much_noise_is_not_slowness():
    trials = run_trials(100, 0, f"{COPIES} -repeat 100", 2, env=scripted(noise=0.15))
    assert not any(trial["suspects"] for trial in trials)


@pytest.mark.parametrize(("factor", "first"), [(1.3, 160), (2.5, 150), (4, 106)])
def test_a_copy_that_slows_late_is_named_with_its_onset(factor, first, tmp_path):
    env = scripted(2, factor, SET_UP_AND_WARM_UP + first, noise=0.02)
    done = run(COPIES, "-min_time 200", ranks=3, env=env)
    (suspect,) = done.result["suspects"]
    timeline = done.result["per_node"]["copies"][-1]["timeline"]
    assert (suspect["kind"], suspect["rank"], len(timeline["fom"])) == ("slow", 2, 64)
    assert suspect["since_seconds"] == pytest.approx(first, abs=2 * timeline["window_seconds"])
    assert timeline["fom"][0] == pytest.approx(512, rel=0.05)
    assert timeline["fom"][-1] == pytest.approx(512 / factor, rel=0.05)

    slow_samples = math.ceil((200 - first) / factor)
    mean = (first + factor * slow_samples) / (first + slow_samples)
    slower, depth, lost, _ = map(float, re.findall(r"[\d.]+", suspect["text"]))
    assert slower == pytest.approx(100 * (mean - 1), abs=1.5)
    assert depth == pytest.approx(factor, rel=0.06)
    assert lost == pytest.approx(100 * (1 - 1 / mean), abs=1.5)

    assert done.line("Nodes").startswith("2 fit, 1 suspect, 0 not judged")
    printed = tool("check", save(tmp_path / "r.json", done.result), status=1)
    assert "there are suspects" in printed and done.line("Suspect") in printed


def test_a_slow_spell_is_named_but_a_blip_is_not():
    def suspects(factor, first, until):
        done = run(COPIES, "-repeat 200", ranks=2, env=scripted(1, factor, first, until))
        return done.result["suspects"]

    (spell,) = suspects(1.3, 82, 112)
    assert spell["since_seconds"] == pytest.approx(80, abs=4)
    assert suspects(1.3, 82, 87) == suspects(8, 82, 83) == suspects(1.08, 0, 999) == []
    assert "it lost 71% of its time" in suspects(500, 82, 83)[0]["text"]


def test_half_of_the_copies_cannot_hide_each_other():
    env = scripted(-2, 1.3)
    assert [s["rank"] for s in run(COPIES, ranks=4, env=env).result["suspects"]] == [0, 2]


@pytest.mark.parametrize(("options", "ranks"), [(COPIES, 1), (COPIES, 3), (PROBLEM, 2)])
@pytest.mark.parametrize(
    ("first", "until", "words"),
    [(12, 99, "slowed down"), (0, 12, "started slowly"), (12, 22, "is unsteady")],
)
def test_what_befalls_all_gives_one_warning(options, ranks, first, until, words):
    done = run(options, "-repeat 40", ranks=ranks, env=scripted(-1, 1 / 0.84, first, until))
    (warning,) = [text for text in done.result["warnings"] if "as a whole" in text]
    assert words in warning and "19% longer" in warning
    assert done.result["suspects"] == []


@pytest.mark.parametrize("options", [COPIES, PROBLEM])
def test_a_machine_that_collapses_does_not_keep_its_promise(options, tmp_path):
    env = scripted(-1, 10, SET_UP_AND_WARM_UP + 20)
    result = run(options, "-min_time 100", ranks=2, env=env).result
    assert result["fom"]["value"] == pytest.approx(512, rel=1e-3)
    path = save(tmp_path / "r.json", result)
    assert "89.8% below" in tool("check", "--min-fom", 500, path, status=1)


def test_a_slow_node_takes_one_line():
    done = run(PROBLEM, "-n 20 -repeat 5", ranks=10, env=scripted(-2, 1.5))
    percent = re.search(r"(\d+)% slower than its like, and 4 more ranks", done.line("Suspect"))[1]
    # The script ignores that the ranks' shares differ a little.
    assert int(percent) == pytest.approx(50, abs=3)


@pytest.mark.parametrize(("work", "named"), [(1e-4, [2]), (1, [2, 3])])
def test_waiting_for_a_slow_rank_does_not_count_as_time_lost(work, named):
    """Rank 3 loses 25% of its own work, which is a blip if that is short."""
    script = f"-1 {work} 0 99 2 {4 / work} 0 99 3 1.25 0 99"
    done = run(PROBLEM, "-n 12 -repeat 10", ranks=6, env=scripted() | {"SCRIPT_SLOW": script})
    assert sorted(suspect["rank"] for suspect in done.result["suspects"]) == named


def run_unequal(setting, ranks, path):
    """Copies on one scripted clock. `setting` is for the shell, which has the rank in $R."""
    script = f'R=$OMPI_COMM_WORLD_RANK; {setting} LD_PRELOAD="$SHIMS" exec "$0" "$@"'
    shims = f"{scripted()['LD_PRELOAD']} {build(target='shims/made_up_node.so')}"
    words = [build(), *COPIES.split(), "-json", path]
    command = [ROOT / "run/launch", ranks, "bash", "-c", script, *words]
    return succeeded(*command, env={"SHIMS": shims, "MADE_UP_MASKS": "3 c 30 c0 300"})


def made_up_root(folder, name, text):
    (folder / "proc").mkdir(parents=True)
    (folder / "proc" / name).write_text(text)


def test_older_processors_are_judged_among_their_like_and_the_mixture_is_stated(tmp_path):
    made_up_root(tmp_path / "0", "cpuinfo", "model name\t: Old\n")
    made_up_root(tmp_path / "1", "cpuinfo", "model name\t: New\n")
    path = tmp_path / "r.json"
    printed = run_unequal(f'SCRIPT_SLOW="-2 1.6 0 99" MADE_UP_ROOT={tmp_path}/$((R % 2))', 5, path)

    assert "5 fit, 0 suspect, 0 not judged" in printed
    assert re.search("2 kinds, each judged among its like: 3 of Old .*; 2 of New", printed)
    copies = read_result(path)["per_node"]["copies"]
    assert [copy["processor"] for copy in copies] == ["Old", "New", "Old", "New", "Old"]
    assert "PASSED" in tool("check", path)


@pytest.mark.parametrize(
    ("setting", "lack"),
    [
        ("OMP_NUM_THREADS=$((R == 2 ? 1 : 2)) MADE_UP_ROOT=/none", "1 of their 2 threads"),
        ("MADE_UP_ROOT={}/$((R == 2))", "60% of their memory"),
    ],
)
def test_a_copy_that_lacks_something_is_named_as_unlike_its_fellows(setting, lack, tmp_path):
    made_up_root(tmp_path / "0", "meminfo", "MemTotal: 1000000 kB\nMemAvailable: 500000 kB\n")
    made_up_root(tmp_path / "1", "meminfo", "MemTotal: 600000 kB\nMemAvailable: 500000 kB\n")
    path = tmp_path / "r.json"
    printed = run_unequal(setting.format(tmp_path), 3, path)

    assert "2 fit, 0 suspect, 1 not judged" in printed
    line = f"Not judged: +the speed of rank 2 on .*: it is unlike its fellows, with {lack}"
    assert re.search(line, printed) and re.search(line, tool("check", path, status=1))


def test_too_few_samples_are_not_judged():
    done = run(COPIES, "-repeat 2", ranks=2)
    assert done.line("Nodes") == "0 fit, 0 suspect, 2 not judged"
    assert done.result["unjudged"] == [
        {"kind": "slow", "reason": "it took fewer than three samples", "ranks": [0, 1]}
    ]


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
    pace = "EMULATED_CLOCK=$((100000 + 25000 * OMPI_COMM_WORLD_RANK))"
    words = [emulated(), "-backend", "cuda", *transport.split(), *PROBLEM.split()]
    done = execute([ROOT / "run/launch", 2, "bash", "-c", f'{pace} exec "$0" "$@"', *words])
    assert re.findall(r"Suspect: +(.*) on .*: (.*) than", done.stdout) == [
        ("slow, rank 1", "25% slower")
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
    timeline = run(PROBLEM, "-repeat 3", env=scripted(0, 4, SET_UP_AND_WARM_UP + 2)).result[
        "timeline"
    ]
    assert timeline["window_seconds"] == pytest.approx(2) and timeline["fom"] == [512, 128, 128]
