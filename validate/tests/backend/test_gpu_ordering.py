"""Streams, waits and timing, on the emulated device."""

import collections
import functools
import itertools
import re

import pytest
from combinations import VARIANTS
from device_cases import QUICK
from emulation import emulated, run_counted, run_emulated
from harness import ROOT, execute, on_one_core

pytestmark = on_one_core

SCHEDULES = ["late", "early", "early_compute", "early_halo", "1", "2"]
VIRTUAL_TIME = {"clock": 1}


def answer(done):
    return done.status == 0 and (done.result.get("solve"), done.result["product_error"])


@pytest.mark.parametrize(
    ("ranks", "arguments"),
    [
        (1, ""),
        (3, "-transport staged"),
        (2, "-transport staged -tier baseline -ksp_type pipecg -overlap scatter_first"),
        (2, "-transport gpu_mpi -ksp_type pipecg"),
        (3, "-transport gpu_mpi -ksp_cg_single_reduction"),
        (2, "-transport gpu_mpi -tier baseline -overlap off"),
        (2, "-transport nccl -ksp_type pipecg"),
        (3, "-transport nccl -graph_rows 0"),
        (2, "-transport nccl -tier baseline"),
    ],
)
def test_every_schedule_gives_the_same_bits(ranks, arguments):
    answers = [
        answer(
            run_emulated(
                f"-n 9 {arguments} {QUICK}", ranks=ranks, device={"schedule": s, "warp": w}
            )
        )
        for s, w in zip(SCHEDULES, itertools.cycle([32, 64]))
    ]
    assert answers[0]
    assert answers == [answers[0]] * len(SCHEDULES)


def test_graphs_change_no_bit():
    with_graph, without = (run_emulated(f"-n 9 -graph_rows {rows} {QUICK}") for rows in (729, 728))
    assert answer(with_graph) == answer(without)


@pytest.mark.parametrize("use", ["sum", "messages"])
def test_the_emulator_refuses_a_first_use_of_nccl_in_a_capture(use):
    command = [ROOT / "run/launch", 2, emulated("unit/programs/capture_first_use"), use]
    assert "cannot connect during a capture" in execute([*command, "first"]).stderr
    assert execute([*command, "again"]).returncode == 0


# Taking out each wait in turn.

NO_HALO = ROOT / "validate/tests/samples/diagonal.mtx"
ORDERING_SCENARIOS = [
    (2, "-n 6 -transport staged -log_view"),
    (2, "-n 6 -transport nccl -graph_rows 0"),
    (2, "-f", NO_HALO, "-transport nccl -ksp_type pipecg -pc_type none -fixed_its 3"),
    (2, "-n 6 -transport gpu_mpi -ksp_type pipecg"),
    (1, "-n 2 -matmult -its 5000 -log_view"),  # runs out of time stamps
]
TIMING_SCENARIO = (1, "-n 8 -matmult -its 2 -log_view -log_sync -measure_overlap")


def waits_in_the_source():
    folders = ("base", "backend", "comm", "matrix", "solver")
    paths = [path for folder in folders for path in (ROOT / "src" / folder).rglob("*.[ch]")]
    return {
        f"{path.name}:{number}": line.strip()
        for path in [*paths, ROOT / "src/bench/timer.h"]
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.search(r"->(order|wait|wait_for_mark)\(", line)
    }


@functools.cache
def addresses_of_waits(scenario):
    """By file and line, the places in the executable from which the scenario waits."""
    ranks, *arguments = scenario
    _, reports = run_counted(*arguments, QUICK, ranks=ranks)
    addresses = sorted({address for report in reports for address in report["waits"].split()})
    lines = execute(["addr2line", "-s", "-e", emulated(), *addresses]).stdout.splitlines()
    found = collections.defaultdict(list)
    for address, line in zip(addresses, lines, strict=True):
        found[line.split()[0]].append(address)
    return {place: ",".join(listed) for place, listed in found.items()}


@functools.cache
def answer_of(scenario, schedule, dropped=None):
    ranks, *arguments = scenario
    device = {"schedule": schedule, "drop": dropped}
    return answer(run_emulated(*arguments, QUICK, ranks=ranks, device=device, status=None))


def barriers_with_work_queued(dropped=None):
    ranks, arguments = TIMING_SCENARIO
    _, reports = run_counted(arguments, QUICK, ranks=ranks, device={"drop": dropped})
    return sum(report.get("barriers with work queued", 0) for report in reports)


def seconds_a_product(its, dropped=None):
    device = {**VIRTUAL_TIME, "drop": dropped}
    return run_emulated(f"-n 8 -matmult -its {its} {QUICK}", device=device).result["seconds"][
        "median"
    ]


def product_is_timed_whole(its, dropped=None):
    """The emulated device takes a nanosecond for each row, and a millisecond to load a kernel."""
    return seconds_a_product(its, dropped) == pytest.approx(512e-9, rel=0.01)


@pytest.mark.parametrize("its", [1, 1000])
def test_timing_is_warmed_up_and_fenced(its):
    assert product_is_timed_whole(its)


def test_barriers_find_the_device_idle():
    assert barriers_with_work_queued() == 0


WAITS = waits_in_the_source()


def spoils_an_answer(place):
    return any(
        answer_of(scenario, schedule, addresses_of_waits(scenario)[place])
        != answer_of(scenario, "late")
        for schedule in ("late", "early_compute", "early_halo")
        for scenario in ORDERING_SCENARIOS
        if place in addresses_of_waits(scenario)
    )


def spoils_a_timing(place):
    dropped = addresses_of_waits(TIMING_SCENARIO)[place]
    return barriers_with_work_queued(dropped) > 0 or not product_is_timed_whole(1, dropped)


@pytest.mark.parametrize("place", sorted(WAITS))
def test_no_wait_can_be_removed(place):
    only_for_timing = "timer.h" in place or all(
        place not in addresses_of_waits(scenario) for scenario in ORDERING_SCENARIOS
    )
    assert spoils_a_timing(place) if only_for_timing else spoils_an_answer(place), WAITS[place]


def test_the_scenarios_are_valid_with_every_wait():
    assert len(WAITS) == 12
    assert all(answer_of(scenario, "late") for scenario in ORDERING_SCENARIOS)


# What one iteration costs.

COSTS = ["launches", "library products", "copies", "host waits", "stream waits", "NCCL sums"]


def cost_of_an_iteration(arguments, ranks, limit="-fixed_its"):
    """From runs 32 iterations apart, each a warm-up and a sample. A small cube would be solved
    outright within them, and pause."""
    grid = "-nx 5 -ny 8 -nz 13"
    short, long = (
        run_counted(f"{grid} {limit} {its} {arguments} {QUICK}", ranks=ranks, status=None)[1][0]
        for its in (8, 40)
    )
    kinds = [*COSTS, "graph launches", "allocations", "pageable copies"]
    costs = {kind: (long.get(kind, 0) - short.get(kind, 0)) / 64 for kind in kinds}
    return {kind: cost for kind, cost in costs.items() if cost}


CG, SINGLE, PIPE = VARIANTS


@pytest.mark.parametrize(
    ("ranks", "arguments", "costs"),
    [
        (1, "-tier baseline", [10, 1, 3, 3, 0, 0]),
        (1, f"-graph_rows 0 {CG}", [3, 0, 1 / 32, 1 / 32, 0, 0]),
        (1, f"-graph_rows 0 {SINGLE}", [4, 0, 1 / 32, 1 / 32, 0, 0]),
        (1, f"-graph_rows 0 {PIPE}", [3, 0, 1 / 32, 1 / 32, 0, 0]),
        (2, "-transport staged", [5, 0, 2, 2, 2, 0]),
        (2, "-transport gpu_mpi", [5, 0, 0, 2, 1, 0]),
        (2, f"-transport gpu_mpi {SINGLE}", [6, 0, 0, 2, 1, 0]),
        (2, f"-transport gpu_mpi {PIPE}", [5, 0, 0, 2, 2, 0]),
        (2, "-transport nccl -graph_rows 0", [6, 0, 1 / 32, 1 / 32, 2, 1]),
        (2, f"-transport nccl -graph_rows 0 {PIPE}", [6, 0, 1 / 32, 1 / 32, 4, 1]),
    ],
)
def test_cost_of_an_iteration(ranks, arguments, costs):
    expected = {kind: cost for kind, cost in zip(COSTS, costs, strict=True) if cost}
    assert cost_of_an_iteration(arguments, ranks) == expected


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_graph_launches_eight_iterations(ranks):
    for limit, looks in (("-fixed_its", 1 / 32), ("-ksp_rtol 0 -ksp_max_it", 1 / 8)):
        expected = {"graph launches": 1 / 8, "copies": looks, "host waits": looks}
        assert cost_of_an_iteration("-transport nccl", ranks, limit) == expected


def test_no_norm_is_missed_between_looks():
    """Baseline looks at every iteration."""
    tuned, baseline = (
        run_emulated(f"-n 12 -fixed_its 75 -tier {tier} {QUICK}").result["solve"][
            "residual_history"
        ]
        for tier in ("tuned", "baseline")
    )
    assert len(tuned) == 76
    assert tuned[:12] == pytest.approx(baseline[:12], rel=1e-6)


def test_pipecg_queues_its_product_before_it_waits_for_its_sums():
    arguments = f"-n 8 -transport gpu_mpi {PIPE} {QUICK}"
    short, long = (run_counted(arguments, f"-fixed_its {its}", ranks=2)[1][0] for its in (2, 4))
    assert long["waits for the compute queue"] == short["waits for the compute queue"]


def test_logging_adds_no_wait_to_an_iteration():
    logged = cost_of_an_iteration("-graph_rows 0 -log_view -log_view_gpu_time", 1)
    assert logged["host waits"] * 64 == 3


@pytest.mark.parametrize("transport", ["staged", "gpu_mpi"])
def test_the_product_is_queued_while_the_halo_travels(transport):
    for overlap, overlaps in (("", True), ("-overlap off", False)):
        _, reports = run_counted(f"-n 8 -transport {transport} {overlap} {QUICK}", ranks=2)
        assert all(("halo waits with work queued" in report) == overlaps for report in reports)


# The event table.


def test_kernels_are_timed_on_the_device():
    its = 2000  # more events than there are time stamps
    arguments = f"-n 8 -matmult -its {its} -log_view -log_view_gpu_time {QUICK}"
    done, [calls] = run_counted(arguments, device=VIRTUAL_TIME)
    assert calls["time stamps"] == pytest.approx(10 * its, rel=0.01)
    for name in ("MatMult", "MatMultDiag"):
        event = done.result["events"][name]
        assert event["count"] == its
        assert event["gpu_seconds"] == pytest.approx(its * 512e-9, rel=0.01)
        assert event["seconds"] == pytest.approx(its * 512e-9, rel=0.03)


def test_gpu_time_moves_communication_events_to_the_device():
    arguments = f"-n 8 -matmult -its 10 -log_view -transport gpu_mpi {QUICK}"
    _, on_host = run_counted(arguments, ranks=2)
    _, on_device = run_counted(arguments, "-log_view_gpu_time", ranks=2)
    assert on_device[0]["time stamps"] - on_host[0]["time stamps"] >= 10 * 6


@pytest.mark.parametrize(("transport", "copies"), [("staged", 10), ("gpu_mpi", 0), ("nccl", 0)])
def test_only_boundary_values_are_copied(transport, copies):
    arguments = f"-n 8 -matmult -its 10 -log_view -transport {transport} {QUICK}"
    done, reports = run_counted(arguments, ranks=2, device=VIRTUAL_TIME)
    event, plane = done.result["events"]["MatMult"], 8 * 8 * 8
    assert (event["messages"], event["message_bytes"]) == (20, 20 * plane)
    for way in ("cpu_to_gpu", "gpu_to_cpu"):
        assert (event[f"{way}_copies"], event[f"{way}_bytes"]) == (2 * copies, 2 * copies * plane)
    row = next(line for line in done.out.splitlines() if line.startswith("MatMult ")).split()
    assert float(row[-6]) == pytest.approx(1e-6 * event["flops"] / event["gpu_seconds"], abs=1)
    assert [float(field) for field in row[-5:]] == pytest.approx(
        [copies, 1e-6 * copies * plane] * 2 + [100]
    )
    assert "CpuToGpu" in done.out
    assert ("device buffers given to MPI" in reports[0]) == (transport == "gpu_mpi")


def test_profiler_ranges_are_named_and_balanced():
    _, [calls] = run_counted(f"-n 8 -tier baseline {QUICK}")
    assert (calls["range KSPSolve"], calls["range VecAXPY"], calls["open ranges"]) == (2, 40, 0)
