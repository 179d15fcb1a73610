"""Simulated ranks, the slow link, and the scripts that measure on them."""

import re

import numpy as np
import pytest
from harness import (
    ROOT,
    assert_matches_stencil_row,
    build,
    execute,
    read_result,
    reference_rows,
    run,
    stencil_arguments,
)
from matrices import awkward, market_text, positive_definite, save


def script(name, *arguments, status=0):
    env = {"SMPI_BUILD": build("smpi", "CC=smpicc", "CFLAGS=-O2").parent, "HALOCG": build()}
    done = execute([ROOT / "run" / name, *arguments], env)
    if "does not allow a network namespace" in done.stderr:
        pytest.skip("this system does not allow network namespaces")
    assert done.returncode == status, done.stdout + done.stderr
    return done


def simulate(ranks, options, tmp_path):
    script("simulate", ranks, *options.split(), "-json", tmp_path / "result.json")
    result = read_result(tmp_path / "result.json")
    assert result["config"]["ranks"] == ranks
    return result


@pytest.mark.parametrize("partition", ["rows", "box"])
def test_64_simulated_ranks_reproduce_the_reference(partition, tmp_path):
    rows = reference_rows("stencils")
    row = next(r for r in rows if (r["stencil"], r["n"]) == ("27", "16"))
    result = simulate(64, f"{stencil_arguments(row)} -partition {partition}", tmp_path)
    assert_matches_stencil_row(result, row)


def test_64_simulated_ranks_read_a_file(tmp_path):
    rng = np.random.default_rng(1)
    matrix = positive_definite(awkward("banded with strays", rng), rng)
    options = f"-f {save(tmp_path, market_text(matrix, rng=rng))} -fixed_its 5"
    serial = run(options, "-roofline false").result["solve"]["residual_history"]
    assert simulate(64, options, tmp_path)["solve"]["residual_history"] == pytest.approx(serial)


def test_a_refusal_ends_a_simulation_with_its_status():
    assert "-n 1 is out of range" in script("simulate", 4, "-n", 1, status=2).stderr


def test_weak_scaling_is_flat():
    table = script("weak-scaling", 24, 27, 64).stdout.splitlines()[1:]
    (_, _, *few), (_, _, *many) = (line.split() for line in table)
    assert few[0] == many[0] == "26"
    assert float(many[2]) < 1.1 * float(few[2])
    assert few[3] == many[3] == "PASSED"


def test_the_slow_link_carries_the_halo():
    count = 'tc -s qdisc show dev lo | grep -o "Sent [0-9]*"'
    product = "-nx 64 -ny 64 -nz 4 -matmult -its 50 -repeat 1 -roofline false"
    command = ["sh", "-c", f'"$@" {product} && {count}', "sh", ROOT / "run/launch", 2, build()]
    out = script("slow-link", "2gbit", *command).stdout
    assert int(re.search(r"Sent (\d+)", out)[1]) > 50 * 2 * 64 * 64 * 8
    assert "RATE" in script("slow-link", "fast", "true", status=2).stderr


def test_overlap_script_reports_both_orders():
    out = script("overlap", "2gbit", "-n", 48).stdout
    assert re.findall(r"^(\w+): +-?\d+% of the halo's time", out, re.M) == ["scatter_first", "off"]


def test_read_scaling_script_reads_what_it_wrote():
    table = script("read-scaling", 10).stdout.splitlines()[1:4]
    assert [line.split()[1:3] for line in table] == [
        ["27000", "1"],
        ["270000", "1"],
        ["270000", "2"],
    ]
