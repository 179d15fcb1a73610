"""The error rates of the judge of speed, on seeded fleets. support/fleets.py prints more."""

import pytest
from fleets import COUPLED, HEALTHY, SICK, judged

# Nodes, and how many fleets of them.
SIZES = [(2, 200), (4, 200), (16, 100), (64, 20), (1000, 1)]


def share_right(case, sizes=SIZES):
    tallies = [judged(fleets, nodes, **case) for nodes, fleets in sizes]
    return sum(tally["right"] for tally in tallies) / sum(tally["fleets"] for tally in tallies)


@pytest.mark.parametrize("name", HEALTHY)
def test_under_2_percent_of_healthy_fleets_have_a_suspect(name):
    assert share_right(HEALTHY[name]) > 0.98


@pytest.mark.parametrize("name", SICK)
def test_the_sick_are_named_and_nobody_else(name):
    sizes = SIZES[2:] if "0.92" in name else SIZES
    assert share_right(SICK[name], sizes) >= 0.95


@pytest.mark.parametrize("event", ["none", "turbo ends", "slow start"])
def test_only_what_befalls_all_gives_a_warning(event):
    assert judged(50, 16, event=event)["warned"] == (0 if event == "none" else 50)


def test_ranks_whose_faces_are_mostly_strided_are_not_slow():
    """On so even a machine the limit is 5%, and they take more than that over others' bytes."""
    assert judged(4, 10_000, **COUPLED, scatter=0.003, noise="normal")["passed"] == 4


@pytest.mark.parametrize(("nodes", "coupled"), [(10_000, False), (80_000, True)])
@pytest.mark.parametrize("sick", [0, 1])
def test_the_largest_jobs(nodes, coupled, sick):
    scatter = 0.02 if sick else 0.03
    tally = judged(1, nodes, coupled=coupled, samples=40, scatter=scatter, sick=sick, speed=0.8)
    assert tally["right"] == 1
    assert tally["peak_bytes"] < 100e6
