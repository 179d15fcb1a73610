"""Sizing a job without running it."""

import pytest
from emulation import emulated
from harness import ROOT, run


def test_study_a():
    result = run("-stencil q2 -n 255 -partition box -dry_run -ranks 8").result
    assert result["problem"] == {"rows": 16581375, "nonzeros": 1045678375}
    plan = result["plan"]
    assert (plan["messages"], plan["message_bytes"]) == (56, 4737096)
    assert plan["max_rank_nonzeros"] == 132651000


@pytest.mark.parametrize("n", [342, 431, 1291])
def test_counts_beyond_32_bits(n):
    done = run(f"-n {n} -tier baseline -dry_run -ranks 2")
    assert done.result["problem"] == {"rows": n**3, "nonzeros": (3 * n - 2) ** 3}
    assert f"\tNumber of nonzeros = {(3 * n - 2) ** 3}\n" in done.out
    assert done.result["plan"]["max_rank_bytes"] > 12 * (3 * n - 2) ** 3 / 2


def test_a_whole_machine_is_advised_to_use_boxes():
    rows, box = (
        run(f"-n 8192 -dry_run -ranks 75264 -partition {p}").result for p in ("rows", "box")
    )
    assert "-partition box" in rows["warnings"][0]
    assert (box["warnings"], box["plan"]["max_rank_neighbours"]) == ([], 26)
    assert box["plan"]["message_bytes"] < rows["plan"]["message_bytes"] / 50


@pytest.mark.parametrize("ranks", [97, 1021])
def test_a_prime_number_of_boxes_stays_near_cubic(ranks):
    plan = run(f"-stencil 7 -n 1000 -partition box -dry_run -ranks {ranks}").result["plan"]
    ideal_faces = 6 * (ranks ** (1 / 3) - 1) * 1000**2
    assert plan["message_bytes"] / 8 < 1.1 * ideal_faces
    assert plan["max_rank_rows"] < 1.03 * 1000**3 / ranks


def test_a_plan_says_whose_memory_it_assumed():
    options = "-memory_fraction 0.5 -dry_run -ranks 8 -partition box"
    assert "-rank_memory" in run(options).result["warnings"][0]
    assert run(options, "-rank_memory 2").result["warnings"] == []


INPUTS = ROOT / "inputs"
# Ranks a node, and gigabytes for each: its device's, and its share of the host's.
NODES = {
    "Perlmutter": ("-backend cuda -ranks 4", 40, 256 / 4),
    "Perlmutter, 80 GB": ("-backend cuda -ranks 4", 80, 256 / 4),
    "Frontier": ("-backend hip -ranks 8", 64, 512 / 8),
    "MI300A": ("-backend hip -ranks 4 -shared_memory", 128, 512 / 4),
}


def gigabytes(result):
    return [result["plan"][f"max_rank{where}_bytes"] / 1e9 for where in ("", "_device")]


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
@pytest.mark.parametrize("node", NODES)
def test_acceptance_fits_a_node(node, tier):
    """Only the device's memory is given, so the host's share is not made to fit."""
    options, device, host = NODES[node]
    settings = f"{options} -tier {tier} -rank_memory {device} -dry_run"
    arguments = ("-options_file", INPUTS / "acceptance.opts", settings)
    result = run(*arguments).result
    larger = run(*arguments, f"-n {result['config']['nx'] + 1}").result
    on_host, on_device = gigabytes(result)
    assert result["warnings"] == []
    assert on_host < min(host / 2, on_device / 2)
    counted = slice(0 if "shared" in options else 1, None)
    assert sum(gigabytes(result)[counted]) <= 0.501 * device
    assert sum(gigabytes(larger)[counted]) > 0.499 * device


def test_a_small_host_limits_the_share_of_a_device():
    options = "-backend cuda -rank_memory 80 -rank_host_memory 4 -dry_run"
    plan = run(options, "-memory_fraction 0.5").result["plan"]
    assert 1.9e9 < plan["max_rank_bytes"] <= 2e9
    (warning,) = run(options, "-n 600").result["warnings"]
    assert "does not fit" in warning


@pytest.mark.parametrize("path", sorted(INPUTS.glob("*.opts")), ids=lambda path: path.stem)
def test_every_named_input_can_be_planned(path):
    result = run("-options_file", path, "-dry_run -ranks 8 -rank_memory 4").result
    assert result["plan"]["bytes_per_iteration"] > 4 * result["problem"]["nonzeros"]


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "options",
    [
        "-matmult -its 1",
        "-stencil q2 -ksp_norm_type natural",
        "-stencil 7 -pc_type none",
        "-stencil 7 -ksp_type pipecg",
        "-stencil 7 -ksp_cg_single_reduction -format sell",
        "-stencil 7 -tier baseline",
        "-stencil 7 -tier baseline -ksp_type pipecg -pc_type none",
        "-stencil 7 -tier baseline -ksp_cg_single_reduction -ksp_norm_type natural",
    ],
)
def test_bytes_per_iteration_are_those_that_a_run_counts(options, backend):
    def result(more):
        arguments = f"-n 15 {options} -backend {backend} -repeat 1 -roofline false {more}"
        return run(arguments, program=emulated()).result

    def moved(iterations):
        done = result(f"-fixed_its {iterations}")
        return 1e9 * done["rates"]["gb_per_s"] * done["seconds"]["median"]

    counted = moved(1) if "matmult" in options else (moved(6) - moved(2)) / 4
    within = 2e-3 if "q2" in options else 1e-4  # the rows of Q2's remainder are estimated
    assert result("-dry_run")["plan"]["bytes_per_iteration"] == pytest.approx(counted, rel=within)


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ("-n 40 -partition box", 8),
        ("-stencil 7 -n 32", 4),
        ("-stencil q2 -n 31", 2),
    ],
)
def test_bytes_between_ranks_are_those_that_a_run_counts(options, ranks):
    """As CSR, the off-diagonal block would add over 2% to each."""
    options = f"{options} -matmult -its 1 -repeat 1 -roofline false"
    done = run(options, ranks=ranks).result
    counted = 1e9 * done["rates"]["gb_per_s"] * done["seconds"]["median"]

    plan = run(options, f"-dry_run -ranks {ranks}").result["plan"]
    assert plan["bytes_per_iteration"] == pytest.approx(counted, rel=0.01)


@pytest.mark.parametrize(("gigabytes", "warns"), [(64, False), (288, True)])
def test_a_fraction_that_the_row_limit_cuts_short_says_so(gigabytes, warns):
    options = f"-dry_run -stencil 7 -backend hip -rank_memory {gigabytes} -memory_fraction 0.8"
    done = run(options)
    assert (done.result["plan"]["max_rank_device_bytes"] < 0.78e9 * gigabytes) == warns
    assert ("use more ranks" in done.out) == warns
