"""A dry run's memory against the peak of the real run, and refusals that rest on it."""

import resource

import numpy as np
import pytest
import scipy.sparse as sp
from emulation import run_counted, run_emulated
from harness import run
from matrices import banded, market_text, petsc_bytes, save, scattered


def assert_predicted(*arguments, ranks):
    plan = run(*arguments, "-dry_run", ranks=ranks).result["plan"]
    memory = run(*arguments, "-repeat 1", ranks=ranks).result["memory"]
    idle = run("-n 2 -dry_run", ranks=ranks).result["plan"]["max_rank_bytes"]
    assert memory["max_rank_peak_bytes"] > 3 * idle, "too small to test anything"
    assert plan["max_rank_bytes"] == pytest.approx(memory["max_rank_peak_bytes"], rel=0.1)
    assert plan["total_bytes"] == pytest.approx(memory["total_peak_bytes"], rel=0.1)


@pytest.mark.parametrize(
    "ranks, options",
    [
        (1, "-n 60"),
        (1, "-n 60 -tier baseline -ksp_type pipecg"),
        (1, "-n 60 -format offsets -matmult"),
        (1, "-n 60 -format sell -pc_type none"),
        (1, "-n 60 -format tiles"),
        (2, "-nx 250 -ny 250 -nz 6"),
        (1, "-nx 3 -ny 3 -nz 100000 -format offsets"),
        (1, "-stencil 7 -n 85 -ksp_cg_single_reduction"),
        (1, "-stencil 7 -n 85 -tier baseline"),
        (1, "-stencil 7 -n 85 -tier baseline -ksp_cg_single_reduction"),
        (1, "-stencil 7 -n 85 -tier baseline -matmult"),
        (3, "-stencil 7 -n 110 -partition box -ksp_type pipecg"),
        (1, "-stencil q2 -n 45 -matmult"),
        (1, "-stencil q2 -nx 9 -ny 101 -nz 101"),
        (2, "-stencil q2 -n 55 -partition box -tier baseline"),
        (4, "-stencil q2 -n 65 -partition box"),
    ],
)
def test_stencils(ranks, options):
    assert_predicted(options, "-its 1 -fixed_its 2", ranks=ranks)


def test_memory_fraction_fills_its_share():
    result = run("-memory_fraction 0.25 -rank_memory 0.4 -fixed_its 2 -repeat 1", ranks=2).result
    assert result["memory"]["max_rank_peak_bytes"] == pytest.approx(1e8, rel=0.1)


def test_a_library_with_wide_indices_needs_more_device_memory():
    options = "-n 30 -backend cuda -tier baseline -dry_run -wide_indices_from"
    narrow, wide = (run(options, str(limit)).result["plan"] for limit in (2**31, 1000))
    more = wide["max_rank_device_bytes"] - narrow["max_rank_device_bytes"]
    assert more == pytest.approx(4 * (88**3 + 30**3 + 1), abs=2)


@pytest.mark.parametrize("options", ["-tier baseline", "-tier tuned", "-stencil 7"])
def test_a_device_is_filled_from_a_host_half_its_size(options):
    arguments = f"{options} -memory_fraction 0.8 -fixed_its 1 -repeat 1 -roofline false"
    _, [idle] = run_counted("-n 2")
    done, [peak] = run_counted(arguments, device={"megabytes": 60})
    on_host, on_device = peak["host bytes"] - idle["host bytes"], peak["device bytes"]
    assert 0.75 * 60e6 < on_device < 0.81 * 60e6
    assert on_host < on_device / 2
    plan, empty = (
        run_emulated(f"{options} -n {n} -dry_run").result["plan"]
        for n in (done.result["config"]["n"], 2)
    )
    assert plan["max_rank_device_bytes"] == pytest.approx(on_device, rel=0.02)
    assert plan["max_rank_bytes"] - empty["max_rank_bytes"] < on_device / 2


def test_a_device_that_shares_the_hosts_memory_has_one_budget():
    arguments = "-memory_fraction 0.8 -fixed_its 1 -repeat 1 -roofline false"
    done = run_emulated(arguments, device={"megabytes": 45, "integrated": 1})
    plan = run_emulated(f"-n {done.result['config']['n']} -dry_run").result["plan"]
    both = plan["max_rank_bytes"] + plan["max_rank_device_bytes"]
    assert both == pytest.approx(0.8 * 45e6, rel=0.1)


def lopsided(rng):
    rows = 200000
    return banded(rng, rows, [0]) + scattered(rng, rows, rng.integers(rows // 3, size=3000000))


FILES = {
    "banded": lambda rng: petsc_bytes(banded(rng, 300000, list(range(-7, 8)))),
    "lopsided and scattered": lambda rng: petsc_bytes(lopsided(rng)),
    "short rows": lambda rng: petsc_bytes(scattered(rng, 1200000, np.arange(1200000).repeat(2))),
    "text": lambda rng: market_text(
        sp.tril(banded(rng, 200000, list(range(-9, 1)))), "symmetric", "pattern"
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_files(kind, tmp_path):
    path = save(tmp_path, FILES[kind](np.random.default_rng(1)))
    assert_predicted("-f", path, "-matmult -its 1", ranks=2)


@pytest.mark.parametrize("write", [market_text, petsc_bytes])
def test_a_dry_run_counts_each_share_of_a_file(write, tmp_path):
    rng = np.random.default_rng(2)
    matrix = scattered(rng, 1000, rng.integers(1000, size=9000) ** 2 // 1000)
    result = run("-f", save(tmp_path, write(matrix)), "-dry_run -ranks 7").result
    shares = [matrix[rows].nnz for rows in np.array_split(np.arange(1000), 7)]
    assert result["problem"]["nonzeros"] == matrix.nnz
    assert result["plan"]["max_rank_nonzeros"] == max(shares)


def test_an_uneven_share_is_refused_where_an_even_one_fits(tmp_path):
    def read(rows, status):
        lines = "".join(f"{row} {row}\n" for row in rows) * 2500000
        text = "%%MatrixMarket matrix coordinate pattern general\n4 4 10000000\n" + lines
        return run(
            *("-f", save(tmp_path, text), "-matmult -its 1 -roofline false"),
            ranks=4,
            status=status,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (160 << 20, 160 << 20)),
        )

    assert read([1, 2, 3, 4], status=0).result["problem"]["nonzeros"] == 4
    assert "but a rank under its ulimit" in read([3, 3, 3, 3], status=3).err


def under_limit(kind, megabytes):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (megabytes << 20, megabytes << 20))}


@pytest.mark.parametrize(
    ("kind", "megabytes", "threads"),
    [(resource.RLIMIT_AS, 400, 1), (resource.RLIMIT_AS, 400, 4), (resource.RLIMIT_DATA, 120, 2)],
)
def test_all_of_memory_is_what_a_ulimit_leaves(kind, megabytes, threads):
    options = f"-memory_fraction 1 -fixed_its 1 -repeat 1 -roofline false -threads {threads}"
    result = run(options, **under_limit(kind, megabytes)).result
    assert result["valid"] and result["memory"]["max_rank_peak_bytes"] > 60e6


def test_mpis_threads_take_nothing_from_what_a_ulimit_leaves():
    """A thread with a heap of its own would map 64 MiB, at a moment of its choosing."""
    limit = under_limit(resource.RLIMIT_AS, 400)
    usual, with_one_heap = (
        run("-memory_fraction 1 -dry_run", env={"MALLOC_ARENA_MAX": heaps}, **limit).result
        for heaps in (None, 1)
    )
    assert usual["config"]["n"] == with_one_heap["config"]["n"]


@pytest.mark.parametrize("layout", ["symmetric", "auto"])
def test_a_files_layout_is_refused_before_it_runs_out_of_memory(layout, tmp_path):
    """Bisects to the tightest limit that is admitted, where a wrong admission would show."""
    rng = np.random.default_rng(3)
    half = scattered(rng, 100000, np.arange(100000).repeat(8))
    options = "-matmult -its 1 -repeat 1 -roofline false -format"
    arguments = "-f", save(tmp_path, petsc_bytes(half + half.T)), options, layout
    refused, admitted = 50, 178
    while admitted - refused > 4:
        middle = (refused + admitted) // 2
        done = run(*arguments, status=None, **under_limit(resource.RLIMIT_DATA, middle))
        assert done.status == 0 or "but a rank under its ulimit" in done.err, done.err
        refused, admitted = (middle, admitted) if done.status else (refused, middle)
    assert 50 < refused < admitted < 178


def test_shared_memory_is_obeyed_in_a_real_run():
    options = "-n 50 -fixed_its 1 -repeat 1 -roofline false"
    plan = run_emulated(options, "-dry_run").result["plan"]
    device = {"megabytes": int(plan["max_rank_device_bytes"] / 1e6) + 1}
    run_emulated(options, device=device)
    refusal = run_emulated(options, "-shared_memory", device=device, status=3).err
    assert "not enough memory" in refusal
