"""validate/check rejects a result that contradicts itself."""

import re

import pytest
from tool_harness import (
    as_result,
    at_speed,
    edited,
    judged,
    key_paths,
    later_sample,
    sample,
    scaled,
)

# The figures that no other determines: settings, measurements made once, and counts in a range.
INDEPENDENT = (
    r"schema|config\.(?!n[xyz]?$|ranks$|threads|repeat).*|machine\.node_memory_bytes|product_error"
    r"|layout\..*|seconds\.set_up|memory\..*|overlap\..*|halo\..*|roofline\.(\w+_bytes|read_.*)"
    r"|roofline\.kernels\.\w+\.flops|events\.(?!(KSPSolve|MatMult)\.(seconds|flops)$).*"
)


def faults(data):
    return "\n".join(judged(data, fit_nodes=False).faults)


@pytest.mark.parametrize("name", ["solve", "matmult", "per-node"])
def test_no_figure_that_follows_from_others_can_change_alone(name):
    data = sample(name)
    assert faults(data) == faults(at_speed(data, 50)) == ""
    figures = {key: as_result(data).get(key) for key in key_paths(data) if "events" not in key}
    figures = {k: v for k, v in figures.items() if type(v) in (int, float)}
    figures = {k: v for k, v in figures.items() if not re.fullmatch(INDEPENDENT, k)}
    figures.pop("logging_cost", None)  # it may be larger than the events need
    if name == "per-node":
        del figures["rates.gflop_per_s"]  # without events, only its range is known
    assert len(figures) > 20
    changes = {key: v + 1 if isinstance(v, int) else v * 1.01 for key, v in figures.items()}
    assert [key for key, value in changes.items() if not faults(edited(data, {key: value}))] == []


@pytest.mark.parametrize("name", ["solve", "matmult", "per-node"])
@pytest.mark.parametrize("speed", [50, 1.3, 0.5])
def test_times_changed_in_only_some_parts_are_rejected(name, speed):
    data = sample(name)
    faster = at_speed(data, speed)
    data |= {part: faster[part] for part in ("seconds", "fom", "per_node") if part in data}
    assert "rates.g" in faults(data) or speed == 1.3 and "rates." in faults(data)
    assert "has no rates" in faults(data | {"rates": None})
    data["rates"] = faster["rates"]
    assert "roofline.share" in faults(data)
    data["roofline"] = faster["roofline"]
    if "events" in data:
        assert "its event has" in faults(data)
        assert "has no" in faults(data | {"events": None})
        unmeasured = edited(data, {"config.roofline": False, "roofline": None})
        assert ("of a logged pass" in faults(unmeasured)) == (speed > 1)


def placed(ranks):
    return [{"rank": rank, "host": f"n{rank // 8}", "threads": 1} for rank in range(ranks)]


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("solve", {"config.ranks": 512, "machine.nodes": 64}, "the placement lists 2"),
        ("probe", {"config.ranks": 512}, "the placement lists 2"),
        ("solve", {"machine.nodes": 2}, "hosts make at most 1"),
        ("solve", {"machine.placement.1.host": "node2"}, "hosts make at least 2"),
        ("solve", {"machine.placement.1.rank": 0}, "each rank once"),
        (
            "solve",
            {"config.ranks": 512, "machine.nodes": 64, "machine.placement": placed(512)},
            "512 ranks would send at least 1022",
        ),
        ("solve", {"config.ranks": 1, "machine.placement": placed(1)}, "halo.max_rank_neighbours"),
        ("solve", {"halo.message_bytes": scaled(2)}, "the products' halos make"),
        ("solve", {"memory.total_peak_bytes": scaled(3)}, "the ranks' peaks make"),
        ("solve", {"layout.name": "offsets"}, "layout.name is not config.format"),
        ("solve", {"layout.bytes_per_nonzero": 12}, "the layout takes"),
        ("solve", {"config.n_per_rank": 16}, "-n_per_rank and the ranks give"),
        ("solve", {"config.f": "a.mtx"}, "either a matrix file or a grid"),
        ("solve", {"config.backend": "cuda"}, "has no machine.device"),
        ("solve", {"config.matmult": True}, "does not agree with the mode"),
        ("solve", {"config.min_time": 60}, "-min_time is 60"),
        ("solve", {"config.repeat": 2}, "more than -repeat and -min_time take"),
        ("solve", {"logging_cost": -0.5}, "of a logged pass"),
        ("solve", {"events.MatMult.seconds_mean": scaled(2)}, "its extremes"),
        ("solve", {"events.VecAXPY.flops_max": scaled(3)}, "the ranks make"),
        ("solve", {"events.KSPSolve.bytes": scaled(1.01)}, "the events and the samples give"),
        ("matmult", {"config.its": 1000}, "the products number"),
        ("per-node", {"config.ranks": 2}, "a copy has at most 1"),
        ("per-node", {"config.per_node": False}, "config.per_node is false"),
        ("per-node", {"per_node.copies": lambda copies: copies[:1]}, "do not share out"),
        ("per-node", {"per_node.copies.1.first_rank": 0}, "do not share out"),
        ("per-node", {"per_node.copies.1.host": "node2"}, "not where its first rank ran"),
    ],
)
def test_a_contradiction_is_named(name, changes, reason):
    assert reason in faults(edited(sample(name), changes))


WATTS = {"energy.source": "rapl", "energy.node_mean_watts": 100, "energy.node_peak_watts": 100}
PIPELINED, SINGLE = {"config.ksp_type": "pipecg"}, {"config.ksp_cg_single_reduction": True}


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("solve", {"cpu_time": None}, "has no cpu_time.wall_seconds"),
        ("solve", {"cpu_time": None, "build.version": None}, "has no cpu_time.wall_seconds"),
        ("solve", {"cpu_time.wall_seconds": 1e-6, "build.version": "0.1.0"}, "outlasts"),
        ("per-node", {"per_node.copies.1.median_seconds": 1}, "outlasts"),
        ("solve", {"seconds.set_up_iterations": None}, "has no seconds.set_up_iterations"),
        ("solve", {"layout.set_up_seconds": 9}, "the whole set-up allows"),
        ("solve", {"events.SetUp.seconds": 9}, "the whole set-up allows"),
        ("solve", PIPELINED, "ask for pipecg, which does not run CGDirMultDot"),
        ("solve", SINGLE, "ask for single-reduction cg, which does not run CGDirMultDot"),
        ("seeded", {"config.ksp_type": "cg"}, "ask for cg, which does not run CGPipeUpdate"),
        ("baseline", PIPELINED, "ask for pipecg, which does not run VecAYPX 9 times"),
        ("baseline", SINGLE, "does not run VecAYPX 9 times in 10 products"),
        ("baseline", {"roofline.kernels.VecAYPX.flops": scaled(2)}, "VecAYPX 18 times"),
        ("seeded", SINGLE, "refuses these settings: -ksp_cg_single_reduction goes with"),
        ("solve", {"config.vec_type": "cuda"}, "refuses these settings: -vec_type"),
        ("solve", {"config.ranks_per_copy": 2}, "refuses these settings: -ranks_per_copy"),
        ("file", {"config.coefficient_seed": 1}, "refuses these settings: -coefficient_seed"),
        ("solve", {"config.dry_run": True}, "config.dry_run does not agree with the mode solve"),
        ("per-node", {"config.dry_run": True}, "config.dry_run does not agree"),
        ("probe", {"config.dry_run": True}, "config.dry_run does not agree"),
        ("solve", {"config.probe": "bw"}, "config.probe does not agree"),
        ("probe", {"config.probe": None}, "config.probe does not agree"),
        ("solve", {"config.help": True}, "config.help does not agree"),
        ("solve", {"config.version": True}, "config.version does not agree"),
        ("per-node", {"config.matmult": False}, "config.matmult does not agree"),
        ("per-node", {"solve": {"iterations": 9}}, "has solve, which its options do not ask"),
        ("probe", {"fom": {"value": 9}}, "has fom, which"),
        ("solve", {"probes": {"bw": []}}, "has probes, which"),
        ("solve", {"config.log_view": False}, "has events, which"),
        ("solve", {"config.roofline": False}, "has roofline, which"),
        ("solve", {"config.measure_overlap": False}, "has overlap, which"),
        ("solve", {"config.ksp_max_it": 17}, "-ksp_max_it allows at most 17"),
        ("solve", {"energy.node_joules": 5}, "has no energy.node_mean_watts"),
        ("solve", {"energy.device_joules": 5}, "has no energy.device_mean_watts"),
        ("solve", {"energy.node_peak_watts": 5}, "has no energy.node_joules"),
        ("per-node", WATTS, "has no energy.node_joules"),
        ("per-node", WATTS | {"energy.node_joules": 9}, "the joules and the wall time give"),
    ],
)
def test_a_contradiction_in_a_later_release_is_named(name, changes, reason):
    assert faults(later_sample(name)) == ""
    assert reason in faults(edited(later_sample(name), changes))


@pytest.mark.parametrize("name", ["solve", "per-node"])
def test_samples_repeated_to_fill_a_least_time_outlast_the_wall_time(name):
    data = later_sample(name)
    padded = edited(data, {"seconds.samples": scaled(99), "config.repeat": scaled(99)})
    assert re.fullmatch("the samples fill .* outlasts their wall time of .*", faults(padded))
    assert faults(edited(padded, {"cpu_time.wall_seconds": scaled(99)})) == ""


def test_a_files_solve_may_measure_its_residual_again_in_every_iteration():
    data = later_sample("file")
    whole, rows = data["events"]["KSPSolve"], data["problem"]["rows"] * data["solve"]["iterations"]
    extra = {"flops": 14 * rows, "flops_max": 14 * rows, "bytes": 40 * rows, "reductions": 20}
    for rate, key in (("gflop_per_s", "flops"), ("gb_per_s", "bytes")):
        data["rates"][rate] *= 1 + extra[key] / whole[key]
    whole |= {key: whole[key] + more for key, more in extra.items()}
    assert faults(edited(data, {"config.roofline": False, "roofline": None})) == ""


def test_what_an_honest_run_may_hold_passes():
    stalled = judged(edited(sample("solve"), {"logging_cost": 99}))
    assert stalled.faults == [] and "times the slowest sample" in stalled.notes[-1]
    pretended = {"machine.nodes": 2, "machine.environment.MPIR_CVAR_NOLOCAL": "1"}
    later = {"plan": {"bytes_per_iteration": 1}, "config.new": "x", "seconds.new": [1]}
    assert faults(edited(sample("solve"), pretended | later)) == ""
    peak = sample("solve")["memory"]["max_rank_peak_bytes"]
    assert faults(edited(sample("solve"), {"memory.total_peak_bytes": 2 * peak + 4096})) == ""
