"""The communication probes: their rows, their arithmetic, their checks and their findings."""

import re
import signal
import statistics
import subprocess

import pytest
from emulation import run_counted, run_emulated
from harness import ROOT, build, environment, execute, on_one_core, read_result, run, scripted

POINT_TO_POINT = "latency bw bibw mbw_mr pingping sendrecv exchange com msgrate"
COLLECTIVES = (
    "allreduce reduce reduce_scatter allgather allgatherv gather gatherv scatter scatterv "
    "alltoall alltoallv bcast"
)
SWEEPS = f"{POINT_TO_POINT} {COLLECTIVES}".split()
ALL = [*SWEEPS, "barrier", "globalop", "gups", "gups_bucketed", "links", "halo"]
QUICK = "-probe_its 2 -probe_window 4 -probe_table 1 -probe_work 1 -n 10"


def shim(name, prefix, **settings):
    variables = {f"{prefix}_{key.upper()}": value for key, value in settings.items()}
    return {"LD_PRELOAD": build(target=f"shims/{name}.so"), **variables}


def on_link(arguments, ranks=2, **link):
    return run(QUICK, arguments, ranks=ranks, env=shim("modelled_link", "LINK", **link))


def findings(done):
    """The kinds found, after making sure that the text and the file agree on them."""
    found = done.result["findings"]
    printed = [line[15:] for line in done.out.splitlines() if line.startswith("Finding:")]
    assert printed == [finding["text"] for finding in found]
    return [finding["kind"] for finding in found]


@pytest.mark.parametrize(
    ("ranks", "extra"),
    [
        (2, ""),
        (3, "-probe_pairing neighbour"),
        (4, "-probe_pairing neighbour -probe_distinct -probe_barrier no -probe_peers 2"),
        (5, "-tier baseline"),
    ],
)
@on_one_core
def test_every_probe_passes(ranks, extra):
    done = run("-probe all -probe_sizes 0,1,13,1K,100000", QUICK, extra, ranks=ranks)
    result = done.result
    assert done.out.splitlines()[-1] == "Validation:    PASSED"
    assert result["valid"] and result["config"]["mode"] == "probe"
    assert list(result["probes"]) == list(result["probe_methods"]) == ALL
    assert any("has no partner" in warning for warning in result["warnings"]) == ranks % 2
    for name, rows in result["probes"].items():
        assert f"# Probe {name}, buffers H H\n" in done.out
        if name in SWEEPS and name != "com":
            sizes = [0, 8, 16, 1024, 100000] if "reduce" in name else [0, 1, 13, 1024, 100000]
            assert [row["bytes"] for row in rows] == sizes
        if name == "gups_bucketed":
            assert [row["bytes"] for row in rows] == [8, 16, 1024, 100000]
            assert "too short to fill a bucket of 16 bytes" in done.out
        for row in rows:
            samples = row["samples"]
            assert len(samples) == 3 and row["iterations"] == 2
            assert row["microseconds"] == pytest.approx(statistics.median(samples))
            assert row["spread"] * row["microseconds"] == pytest.approx(max(samples) - min(samples))
            assert row["min_microseconds"] <= row["mean_microseconds"] <= row["max_microseconds"]
    assert done.out.count("; clock tick ") == len(ALL)
    printed = [line.split() for line in done.out.splitlines() if line[:11].strip().isdigit()]
    assert [words[:2] for words in printed] == [
        [str(row["bytes"]), f"{row['microseconds']:.3f}"]
        for rows in result["probes"].values()
        for row in rows
    ]


@pytest.mark.parametrize(("slower_ranks_seconds", "iterations"), [(1, 6), (2, 3), (9, 1)])
def test_default_sizes_and_iterations(slower_ranks_seconds, iterations):
    """As many iterations as fill -probe_time, where the script gives the time of the first."""
    env = scripted(rank=1, factor=slower_ranks_seconds)
    result = run("-probe latency -probe_time 5.5 -repeat 1", ranks=2, env=env).result
    rows = result["probes"]["latency"]
    assert [row["bytes"] for row in rows] == [2**power for power in range(23)]
    assert {row["iterations"] for row in rows} == {iterations}
    assert result["config"]["probe_sizes"] == "1:4M"


def test_rates_follow_each_method():
    """Four ranks, on which every send of 1000 bytes takes the sender one microsecond."""
    names = POINT_TO_POINT.replace(" ", ",")
    probes = on_link(f"-probe {names} -probe_sizes 1000", ranks=4).result["probes"]
    expected = {  # microseconds and MB/s
        "latency": [0.5, 2000],
        "bw": [1, 1000],
        "bibw": [1, 2000],
        "mbw_mr": [1, 2000],
        "pingping": [1, 1000],
        "sendrecv": [1, 2000],
        "exchange": [2, 2000],
        "com": [1, 2000, 1, 4000],
        "msgrate": [1, 1000],
    }
    for name, figures in expected.items():
        measured = [row[key] for row in probes[name][:2] for key in ("microseconds", "mb_per_s")]
        assert measured == pytest.approx(figures, rel=1e-4), name
    assert probes["mbw_mr"][0]["messages_per_s"] == pytest.approx(2e6, rel=1e-4)
    assert probes["msgrate"][0]["streaming_messages_per_s"] == pytest.approx(1e6, rel=1e-4)


@pytest.mark.parametrize("barrier", ["true", "false"])
def test_collectives_give_minimum_mean_and_maximum(barrier):
    arguments = f"-probe allreduce,sendrecv,barrier -probe_sizes 1000 -probe_barrier {barrier}"
    probes = on_link(arguments, ranks=4, slow_rank=3).result["probes"]
    keys = ["microseconds", "min_microseconds", "mean_microseconds", "max_microseconds"]
    for name, reported in [("allreduce", 2), ("barrier", 2), ("sendrecv", 5)]:
        assert [probes[name][0][key] for key in keys] == pytest.approx([reported, 1, 2, 5], 1e-4)


@pytest.mark.parametrize(
    ("name", "size", "stale"),
    [(name, 1000, False) for name in SWEEPS]
    + [
        ("globalop", 8, False),
        ("gups", 8, False),
        ("gups_bucketed", 16, False),
        ("latency", 13, False),
        ("bw", 1000, True),
    ],
)
@on_one_core
def test_a_corrupted_payload_fails_the_run(name, size, stale):
    damage = shim("damaged_payload", "DAMAGE", bytes=size, **({"stale": 1} if stale else {}))
    arguments = f"-probe {name} -probe_sizes {size},2048 -probe_its 20"
    done = run(QUICK, arguments, ranks=2, env=damage, status=1)
    assert done.line("Validation").startswith(f"FAILED ({name}: corrupted payload")
    assert done.err.count("halocg: validation failed") == 1
    assert not done.result["valid"]
    assert name == "globalop" or name not in done.result["probes"]


def test_a_corrupted_halo_fails_the_run():
    damage = shim("damaged_payload", "DAMAGE", bytes=800)
    done = run("-probe halo", QUICK, ranks=2, env=damage, status=1)
    assert "halo: the product is wrong" in done.line("Validation")
    assert done.result["probes"] == {} and "iteration" not in done.result


def test_a_corrupted_reduction_fails_the_run():
    damage = shim("damaged_payload", "DAMAGE", bytes=48)
    done = run("-probe halo", QUICK, ranks=2, env=damage, status=1)
    assert "a reduction of 48 bytes is wrong" in done.line("Validation")
    assert [row["variant"] for row in done.result["probes"]["halo"]] == ["exchange"]


# Presta's one-way bandwidth as published at 8 and 16 KiB; the other points are made up.
PUBLISHED_CLIFF = "0:300 2048:600 4096:1000 8192:1418 16384:401 32768:700 65536:1500"


@pytest.mark.parametrize(
    ("extra", "about_halo"),
    [
        ("", "add halo to -probe"),
        (",halo -nx 50 -ny 50 -nz 4", "2 of the halo's 2 messages fall in it"),
        (",halo", "none of the halo's messages falls in it"),
    ],
)
def test_the_published_cliff_is_found(extra, about_halo):
    done = on_link(f"-probe_sizes 1K:128K -probe com{extra}", curve=PUBLISHED_CLIFF)
    cliffs = [found for found in done.result["findings"] if found["kind"] == "cliff"]
    assert findings(done).count("cliff") == 2  # one-way and two-way
    assert cliffs[0]["text"].startswith(
        "com one-way has a bandwidth cliff: it falls from 1418 MB/s at 8192 bytes to 401 at 16384, "
        f"and recovers at 65536; {about_halo}"
    )
    assert (cliffs[0]["bytes"], cliffs[0]["ratio"]) == (16384, pytest.approx(1418 / 401))


def test_a_smooth_curve_raises_nothing():
    curve = " ".join(f"{2**power}:{2**power / (1 + 2**power / 9000)}" for power in range(19))
    names = POINT_TO_POINT.replace(" ", ",")
    done = on_link(f"-probe {names},allreduce -probe_sizes 1:256K -repeat 1", ranks=4, curve=curve)
    assert findings(done) == [] and done.line("Findings") == "0"


def test_a_flattering_streaming_rate_is_found():
    done = on_link("-probe msgrate -probe_sizes 100,100000 -probe_window 64", ranks=3, wait=6.4)
    assert findings(done) == ["streaming_rate"]
    found = done.result["findings"][0]
    assert (found["bytes"], found["ratio"]) == (100, pytest.approx(3.3 / 0.2, rel=1e-4))


@pytest.mark.parametrize(("pairing", "leader", "follower"), [("block", 1, 3), ("neighbour", 2, 3)])
def test_a_slow_pair_is_named_once(pairing, leader, follower):
    arguments = f"-probe latency,bw -probe_sizes 1K:8K -probe_pairing {pairing}"
    done = on_link(arguments, ranks=4, slow_rank=leader)
    assert findings(done) == ["slow_pair"]
    host = done.result["machine"]["placement"][0]["host"]
    assert f"ranks {leader} ({host}) and {follower} ({host})" in done.line("Finding")
    row = done.result["probes"]["bw"][0]
    assert row["pair_microseconds"] == pytest.approx([1.024, 5.12], rel=1e-4)


@pytest.mark.parametrize(("barrier", "found"), [("true", ["coarse_clock"]), ("false", [])])
def test_a_coarse_clock_is_found_where_it_matters(barrier, found):
    arguments = f"-probe allreduce -probe_sizes 1000 -probe_its 1500 -probe_barrier {barrier}"
    done = on_link(arguments + " -repeat 1", tick=10)
    assert done.result["clock"]["tick_seconds"] == pytest.approx(1e-5)
    assert findings(done) == found
    assert ("-probe_barrier false" in done.out) == bool(found)


@pytest.mark.parametrize(
    ("solver", "sizes", "reductions"),
    [
        ("", [48], 11),
        ("-tier baseline", [8], 32),
        ("-ksp_cg_single_reduction", [32], 11),
        ("-ksp_type pipecg", [32], 11),
        ("-matmult -its 10", [], 0),
    ],
)
def test_halo_has_the_problems_messages_and_reductions(solver, sizes, reductions):
    done = run("-probe halo -partition box -fixed_its 10", QUICK, solver, ranks=4)
    result = done.result
    # Two faces of 5 x 10 points and one edge of 10, from each rank.
    assert result["halo"]["sizes"] == [{"bytes": 80, "count": 4}, {"bytes": 400, "count": 8}]
    exchange, *reduced = result["probes"]["halo"]
    assert exchange["mb_per_s"] == pytest.approx(3520 / exchange["microseconds"])
    assert [row["bytes"] for row in reduced] == sizes
    iteration = result["iteration"]
    each = statistics.mean([row["microseconds"] for row in reduced] or [0])
    assert iteration["reduction_microseconds"] == pytest.approx(each * reductions / 10)
    products = 12 if "pipecg" in solver else 11 if "single" in solver else 10
    assert iteration["halo_microseconds"] == pytest.approx(exchange["microseconds"] * products / 10)
    assert iteration["memory_microseconds"] > 0
    assert f"the largest part goes to {iteration['bound']}\n" in done.out


@pytest.mark.parametrize(
    ("link", "bound"), [({"wait": 1e7}, "halo"), ({"curve": "0:1e-6"}, "reductions")]
)
def test_halo_names_the_largest_part(link, bound):
    assert on_link("-probe halo", **link).result["iteration"]["bound"] == bound


def test_halo_and_gups_run_on_one_rank():
    result = run("-probe halo,gups", QUICK).result
    assert result["halo"]["messages"] == 0
    row = result["probes"]["gups"][0]
    assert row["gups"] == pytest.approx(1e-3 / row["microseconds"])


@pytest.mark.slow
@on_one_core
def test_buckets_leave_full_and_so_save_messages():
    """On this link every message takes its sender a microsecond, whatever its size."""
    arguments = "-probe gups,gups_bucketed -probe_its 90000 -repeat 1"
    done = on_link(arguments, ranks=3, curve=" ".join(f"{s}:{s}" for s in range(8, 8200, 8)))
    [single], bucketed = done.result["probes"].values()
    assert [row["bytes"] for row in bucketed] == [8 << power for power in range(11)]
    for row in single, *bucketed:  # two updates in three are remote
        assert row["microseconds"] == pytest.approx(2 / 3 * 8 / row["bytes"], rel=0.05)
        assert row["gups"] == pytest.approx(3e-3 / row["microseconds"])
    assert "too short" not in done.out


def test_halo_fails_if_the_solve_does():
    done = run("-probe halo -ksp_max_it 2", QUICK, status=1)
    assert "DIVERGED_ITS" in done.line("Validation")


def test_lists_as_people_type_them(tmp_path):
    path = tmp_path / "options"
    path.write_text(
        '-probe "BW, latency,bw,"\n'
        '-probe_sizes "2 KiB, 0:2,8b,3k : 7K,2048"\n'
        '-probe_buffers "h h"\n'
    )
    probes = run(QUICK, "-options_file", path, ranks=2).result["probes"]
    assert list(probes) == ["bw", "latency"]
    assert [row["bytes"] for row in probes["bw"]] == [0, 1, 2, 8, 2048, 3072, 6144]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-probe osu_bw", "'osu_bw' is not available; the choices are latency, bw,"),
        ("-probe ,", "lists nothing"),
        ("-probe halo,bw", "bw needs at least 2 ranks"),
        ("-probe gups -probe_peers 3", "needs at least 4 ranks"),
        ("-probe gups -probe_buffers HD", "needs a device"),
        ("-probe bw -probe_buffers H,D", "the choices are HH, HD, DH, DD, all"),
        ("-probe bw -probe_sizes 4MB", "ambiguous"),
        ("-probe bw -probe_sizes 1,024", "without separators"),
        ("-probe bw -probe_sizes 1.5K", "cannot read '1.5K'"),
        ("-probe bw -probe_sizes 8:", "cannot read '8:'"),
        ("-probe bw -probe_sizes 4K:1K", "backwards"),
        ("-probe bw -probe_sizes 1:99999999999999999999999G", "limit of 1G"),
        ("-probe bw -probe_sizes " + ",".join(f"{n}:1G" for n in range(1, 99, 2)), "at most 1024"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_input_is_refused(arguments, cause):
    done = run(arguments, status=2)
    assert cause in done.err and done.out == "" and done.result is None


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("bw -probe_sizes 1G -probe_distinct -probe_window 60000", 3, "lower -probe_sizes"),
        ("gups -probe_table 16000000", 3, "lower -probe_table"),
        ("gups_bucketed -probe_sizes 1G -probe_window 60000", 3, "lower -probe_sizes"),
        ("halo -n 1500", 3, "not enough memory"),
        ("alltoallv -probe_sizes 1G", 2, "32-bit offsets"),
    ],
)
def test_what_cannot_fit_is_refused_before_any_probe_runs(arguments, status, cause):
    done = run(f"-probe barrier,{arguments}", ranks=2, status=status)
    assert done.err.count(cause) == 1 and done.out == ""


@pytest.mark.slow
def test_default_sizes_stop_where_buffers_grow_too_large():
    arguments = "-probe bw -probe_distinct -probe_window 128 -probe_its 1 -repeat 1"
    result = run(arguments, ranks=2).result
    assert result["probes"]["bw"][-1]["bytes"] == 2097152
    assert any("bw stops at 2097152 bytes" in warning for warning in result["warnings"])


def test_sigterm_keeps_the_finished_tables(tmp_path):
    path = tmp_path / "result.json"
    arguments = "-probe gups,halo -probe_its 1 -probe_table 1 -n 20 -fixed_its 2000000000"
    command = [build(), *arguments.split(), "-json", path]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("# Probe gups"))
        process.send_signal(signal.SIGTERM)
        assert "FAILED (incomplete" in process.stdout.read()
    result = read_result(path)
    assert (process.returncode, result["complete"], result["valid"]) == (1, False, False)
    assert list(result["probes"]) == ["gups"]


@pytest.mark.slow
def test_bw_sends_what_it_counts_and_cannot_beat_a_limited_link(tmp_path):
    """The link carries 2.5 MB/s. A busy machine changes neither that limit nor the bytes."""
    path = tmp_path / "result.json"
    arguments = "-probe bw -probe_sizes 128K -probe_window 8 -probe_its 1 -repeat 2 -json"
    launch = [ROOT / "run/launch", 2, build(), *arguments.split(), path]
    then_count = ["sh", "-c", '"$@" && tc -s qdisc show dev lo', "sh"]
    done = execute([ROOT / "run/slow-link", "20mbit", *then_count, *launch])
    if done.returncode == 3 and "slow-link:" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr

    row = read_result(path)["probes"]["bw"][0]
    assert row["bytes"] / min(row["samples"]) < 1.1 * 2.5

    sent = int(re.search(r"Sent (\d+)", done.stdout)[1])
    windows = 3  # one to warm up, and one in each sample
    assert sent == pytest.approx(windows * 8 * row["bytes"], rel=0.1)


PLACEMENTS = [("H H", None)] + [
    (buffers, transport) for buffers in ("H D", "D H", "D D") for transport in ("staged", "gpu_mpi")
]


@pytest.mark.parametrize(("ranks", "transport"), [(2, "staged"), (3, "gpu_mpi")])
@on_one_core
def test_the_four_placements_on_the_emulated_device(ranks, transport):
    arguments = f"-probe all -probe_buffers all -probe_sizes 13,70000 -transport {transport}"
    aware = {"gpu_mpi": int(transport == "gpu_mpi")}
    done = run_emulated(QUICK, arguments, "-repeat 1 -n 6", ranks=ranks, device=aware)
    expected = {route for route in PLACEMENTS if route[1] in (None, "staged", transport)}
    only = {name: {PLACEMENTS[0]} for name in ("barrier", "gups", "gups_bucketed", "links")}
    only["halo"] = {("D D", transport)}
    only["reduce_scatter"] = {route for route in expected if route[1] != "gpu_mpi"}
    assert ("reduce_scatter is measured staged only" in done.out) == (transport == "gpu_mpi")
    for name in ALL:
        routes = {(row["buffers"], row["transport"]) for row in done.result["probes"][name]}
        assert routes == only.get(name, expected), name


@pytest.mark.parametrize(("buffers", "given"), [("HH", 0), ("HD", 3), ("DH", 3), ("DD", 6)])
def test_gpu_aware_mpi_gets_the_device_buffers(buffers, given):
    arguments = f"-probe latency -probe_sizes 8 -repeat 1 -probe_buffers {buffers}"
    _, counts = run_counted(QUICK, arguments, "-transport gpu_mpi", ranks=2)
    assert [count.get("device buffers given to MPI", 0) for count in counts] == [given, given]


def test_halo_over_nccl():
    done = run_emulated("-probe halo -transport nccl", QUICK, "-n 6 -repeat 1", ranks=2)
    assert {row["transport"] for row in done.result["probes"]["halo"]} == {"nccl"}


@pytest.mark.parametrize(
    ("arguments", "device", "cause"),
    [
        ("-transport gpu_mpi", {"gpu_mpi": 0}, "-transport staged"),
        ("-probe_sizes 64M", {"megabytes": 100}, "but the device on"),
    ],
)
def test_device_refusals(arguments, device, cause):
    done = run_emulated("-probe bibw", arguments, ranks=2, device=device, status=3)
    assert cause in done.err and done.out == ""
