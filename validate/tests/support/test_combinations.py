"""The tests that cover pairs of options rest on every_pair."""

import itertools

from combinations import every_pair


def test_any_two_values_meet_in_few_combinations():
    axes = ["abcd", range(3), [True, False], "xyz"]
    chosen = every_pair(*axes)
    for i, j in itertools.combinations(range(len(axes)), 2):
        met = {(values[i], values[j]) for values in chosen}
        assert met == set(itertools.product(axes[i], axes[j]))
    assert len(chosen) <= 15  # of 72
