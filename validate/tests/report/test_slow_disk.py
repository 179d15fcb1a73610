"""A slow disk, or one that the nodes do not share, is no node's fault."""

import collections
import re

import pytest
from harness import ROOT, build, execute, read_result, run, scripted
from jobs_under_way import COPIES, cancel, stalled_ranks, start
from tool_harness import tool


def slow_disk(folder, seconds, env=None):
    env = env or {}
    shims = f"{build(target='shims/slow_disk.so')} {env.get('LD_PRELOAD', '')}"
    return env | {"LD_PRELOAD": shims, "SLOW_FOLDER": folder, "SLOW_SECONDS": seconds}


@pytest.mark.slow
def test_screen_passes_though_each_write_outlasts_the_stall_time(tmp_path):
    path = tmp_path / "r.json"
    options = "-options_file screen -ranks_per_copy 1 -rank_memory 0.5 -stall_time 1 -min_time 1"
    env = slow_disk(tmp_path, 1.1, scripted())
    done = run(options, "-json", path, ranks=2, env=env, result=False)

    assert "renamed to copy-1" in done.err
    assert done.line("Nodes").startswith("2 fit, 0 suspect, 0 not judged")
    assert done.line("Nodes") in tool("check", "--input", "none", path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_a_time_limit_that_finds_the_disk_slow_accuses_nobody(tmp_path):
    path = tmp_path / "r.json"
    env = slow_disk(tmp_path, 1.05) | {"SLOW_LAST_WORD_OF": 1}
    cancel(start(f"{COPIES} 1 -min_time 200", 2, path, env))

    (ends,) = tmp_path.glob("*.parts-*/ends-0")
    assert [line.split()[0] for line in ends.read_text().splitlines()] == ["slow", "0"]
    assert stalled_ranks(path) == []


def test_a_healthy_copy_writes_at_most_three_times(tmp_path):
    path = tmp_path / "r.json"
    env = slow_disk(tmp_path, 0, scripted(rank=-1, factor=30))
    options = f"{COPIES} 1 -stall_time 600 -min_time 1800"
    done = run(options, "-json", path, ranks=2, env=env, result=False)

    writes = collections.Counter(re.findall(r"renamed to (copy-\d)", done.err))
    assert len(read_result(path)["seconds"]["samples"]) > 20
    assert writes.keys() == {"copy-0", "copy-1"}
    assert max(writes.values()) <= 3


@pytest.mark.parametrize("work", ["-n 8 -per_node", "-probe latency -probe_sizes 8 -repeat 1"])
def test_a_folder_that_is_local_to_each_node_is_said_to_be_so(work, tmp_path):
    for rank in "01":
        (tmp_path / rank).mkdir()
    in_own_folder = ["bash", "-c", 'cd "$OMPI_COMM_WORLD_RANK" && exec "$@"', "-"]
    command = [ROOT / "run/launch", 2, *in_own_folder, build(), *work.split(), "-json", "r.json"]
    env = {"LD_PRELOAD": build(target="shims/made_up_hosts.so"), "MADE_UP_HOSTS": "0 1"}
    done = execute([*command, "-roofline", "false", "-screen_links", "false"], env, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert "the folder of -json is not shared with" in done.stdout
    assert list(tmp_path.glob("*/*")) == [tmp_path / "0/r.json"]
    assert read_result(tmp_path / "0/r.json")["valid"]
