"""PETSc's figures for the stencils, reproduced."""

import itertools

import pytest
from combinations import TIERS, every_pair
from harness import (
    assert_matches_stencil_row,
    case,
    on_one_core,
    reference_rows,
    run,
    stencil_arguments,
)

ROWS = {
    f"{row['stencil']}-{row['n']}{row['options']}".replace(" ", ""): row
    for row in reference_rows("stencils")
}
SPLITS = [(1, "rows"), (2, "rows"), (3, "rows"), (7, "rows"), (4, "box"), (7, "box")]


def rows_with_sides(least, most):
    return [name for name, row in ROWS.items() if least <= int(row["n"]) <= most]


def cases():
    """Small grids, where a rank may get few rows or none, meet every split. The others take the
    splits in turn, and the largest run once."""
    for name, tier, split in every_pair(rows_with_sides(2, 8), TIERS, SPLITS):
        yield case(name, tier, *split, slow=split[0] > 3)

    splits = itertools.cycle(SPLITS[1:])  # an odd number, so that each meets both tiers
    for name, tier in itertools.product(rows_with_sides(9, 64), TIERS):
        yield case(name, tier, *next(splits), slow=int(ROWS[name]["n"]) > 32)

    for name in rows_with_sides(65, 1000):
        yield case(name, "tuned", 2, "rows", slow=True)


@pytest.mark.parametrize(("name", "tier", "ranks", "partition"), list(cases()))
@on_one_core
def test_reference_row(name, tier, ranks, partition):
    done = run(stencil_arguments(ROWS[name]), f"-tier {tier} -partition {partition}", ranks=ranks)
    assert_matches_stencil_row(done.result, ROWS[name])
