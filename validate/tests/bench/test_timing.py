"""Under a scripted clock every reported time and rate has one right value."""

import pytest
from harness import run, scripted

SET_UP, END_OF_SET_UP, WARM_UP, FIRST_SAMPLE = range(4)  # the barriers of a run, in order


def near(value):
    return pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("slow", [0, 1, 2])
def test_a_sample_takes_as_long_as_its_slowest_rank(slow):
    result = run("-n 8 -matmult -its 4", ranks=3, env=scripted(slow, 3)).result
    assert result["seconds"]["samples"] == near([3 / 4] * 3)
    assert result["seconds"]["set_up"] == near(3)
    assert result["fom"]["value"] == near(2e-9 * 22**3 / (3 / 4))
    assert result["rates"]["gflop_per_s"] == near(result["fom"]["value"])


@pytest.mark.parametrize(("repeat", "median"), [(3, 5), (4, 3), (5, 1)])
def test_the_figures_come_from_the_median_sample(repeat, median):
    env = scripted(1, 5, FIRST_SAMPLE + 1, FIRST_SAMPLE + 3)
    done = run(f"-n 8 -fixed_its 6 -repeat {repeat}", ranks=2, env=env)
    seconds, rates = done.result["seconds"], done.result["rates"]
    assert seconds["samples"] == near([1, 5, 5, 1, 1][:repeat])
    assert [seconds[key] for key in ("min", "median", "max")] == near([1, median, 5])
    assert seconds["spread"] == near(4 / median)
    assert seconds["set_up_iterations"] == near(6 / median)
    assert done.result["fom"]["value"] == near(512 / median)
    assert rates["dof_iterations_per_s"] == near(6 * 512 / median)
    assert done.line("KSPSolve") == f"{median:.5f} seconds"
    assert done.line("FOM") == f"{512 / median:.3e} DoFs/sec"


@pytest.mark.parametrize("work", ["-fixed_its 2", "-matmult -its 5"])
@pytest.mark.parametrize(("least", "samples"), [(0.5, 2), (6.5, 7)])
def test_sampling_ends_when_both_the_count_and_the_time_are_met(work, least, samples):
    result = run(f"-n 8 -repeat 2 -min_time {least}", work, env=scripted()).result
    assert len(result["seconds"]["samples"]) == samples


def test_the_warm_up_is_no_sample():
    result = run("-n 8", env=scripted(0, 9, SET_UP, FIRST_SAMPLE)).result
    assert result["seconds"]["samples"] == near([1, 1, 1])


def test_the_preconditioner_is_timed_on_the_slowest_rank_and_inside_the_solve():
    done = run("-n 8 -split_ksp -tier baseline", ranks=2, env=scripted(1, 2))
    assert done.line("PCSetUp") == done.line("Total Solve") == "2.00000 seconds"


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_ceiling_is_the_best_pass_over_all_ranks_bytes(ranks):
    """Seven passes a test, each of 16 sweeps. All but the read's last take twice as long."""
    first_pass = FIRST_SAMPLE + 3 + 2
    env = scripted(-1, 2, first_pass, first_pass + 6)
    result = run("-n 16", ranks=ranks, env=env).result
    roofline = result["roofline"]
    read = 16e-9 * roofline["working_set_bytes"]
    assert roofline["read_gb_per_s"] == roofline["ceiling_gb_per_s"] == near(read)
    assert roofline["triad_gb_per_s"] == near(read * 3 / 4)
    assert roofline["share"] == near(result["rates"]["gb_per_s"] / read)


def test_each_copy_has_its_own_time():
    done = run("-n 8 -per_node -ranks_per_copy 1", ranks=3, env=scripted(1, 2))
    copies = done.result["per_node"]
    assert [copy["fom"] for copy in copies["copies"]] == near([512, 256, 512])
    assert [copy["slow"] for copy in copies["copies"]] == [False, True, False]
    assert copies["spread"] == near(0.6)
