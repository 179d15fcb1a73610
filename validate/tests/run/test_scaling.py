"""Simulated ranks, the slow link, and the scripts that measure on them."""

import re

import numpy as np
import pytest
from harness import (
    BUILD,
    ROOT,
    assert_matches_stencil_row,
    build,
    execute,
    need,
    once_in_a_run,
    read_result,
    reference_rows,
    run,
    stand_ins,
    stencil_arguments,
)
from matrices import awkward, market_text, positive_definite, save

SMPI_BUILD = BUILD / "smpi"


@pytest.fixture
def simulator():
    """run/simulate builds its own program, which two tests must not do at once."""
    need("smpicc")
    once_in_a_run(SMPI_BUILD, "halocg", lambda: script("simulate", 1, "-n", 4))


def script(name, *arguments, status=0, env=None):
    env = {"SMPI_BUILD": SMPI_BUILD, "HALOCG": build(), **(env or {})}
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
def test_64_simulated_ranks_reproduce_the_reference(simulator, partition, tmp_path):
    rows = reference_rows("stencils")
    row = next(r for r in rows if (r["stencil"], r["n"]) == ("27", "16"))
    result = simulate(64, f"{stencil_arguments(row)} -partition {partition}", tmp_path)
    assert_matches_stencil_row(result, row)


def test_64_simulated_ranks_read_a_file(simulator, tmp_path):
    rng = np.random.default_rng(1)
    matrix = positive_definite(awkward("banded with strays", rng), rng)
    options = f"-f {save(tmp_path, market_text(matrix, rng=rng))} -fixed_its 5"
    serial = run(options, "-roofline false").result["solve"]["residual_history"]
    assert simulate(64, options, tmp_path)["solve"]["residual_history"] == pytest.approx(serial)


def test_a_refusal_ends_a_simulation_with_its_status(simulator):
    assert "-n 1 is out of range" in script("simulate", 4, "-n", 1, status=2).stderr


def test_weak_scaling_is_flat(simulator):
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


def test_overlap_script_prints_what_the_run_of_each_order_measured(tmp_path):
    keeps_its_result = f"""{build()} "$@" || exit
        ((OMPI_COMM_WORLD_RANK)) || cp "${{!#}}" "$(mktemp {tmp_path}/XXXX.json)" """
    stand_ins(tmp_path, halocg=keeps_its_result)
    out = script("overlap", "2gbit", "-n", 48, env={"HALOCG": tmp_path / "bin/halocg"}).stdout

    results = [read_result(path) for path in tmp_path.glob("*.json")]
    measured = {result["config"]["overlap"]: result["overlap"] for result in results}
    assert measured.keys() == {"scatter_first", "off"}
    for order, times in measured.items():
        (line,) = re.findall(rf"^{order}: +(.*)", out, re.M)
        assert line.startswith(f"{times['hidden']:.0%} of the halo's time hidden")
        for part in ("compute", "halo", "both"):
            assert f"{part} {times[part + '_seconds']:.3e}" in line


def test_read_scaling_script_reads_what_it_wrote():
    table = script("read-scaling", 10).stdout.splitlines()[1:4]
    assert [line.split()[1:3] for line in table] == [
        ["27000", "1"],
        ["270000", "1"],
        ["270000", "2"],
    ]
