"""The order of blocks that keeps the second reading of a half-stored matrix in cache."""

import pytest
from device_cases import QUICK
from emulation import run_counted
from harness import build, execute


def test_strips_keep_the_mirror_half_in_cache():
    """24 planes of -n 512, with the 8 MB and the 440 resident blocks of one die of an MI250X."""
    program = build(target="unit/programs/simulate_cache")
    done = execute([program, 512, 512, 24, 8_000_000, 440])
    least, by_rows, in_strips = map(float, done.stdout.split())
    assert 120 < least <= in_strips <= 140
    assert by_rows > 200


@pytest.mark.parametrize("problem", ["-nx 41 -ny 23 -nz 5", "-stencil q2 -nx 31 -ny 29 -nz 5"])
def test_either_order_gives_the_same_bits(problem):
    arguments = f"{problem} -format symmetric -fixed_its 4 {QUICK}"
    (strips, [in_strips]), (rows, [by_rows]) = (
        run_counted(arguments, device={"cache": cache}) for cache in (1024, 1 << 26)
    )
    assert in_strips["allocations"] == by_rows["allocations"] + 1  # the list of blocks
    for key in ("solve", "product_error"):
        assert strips.result[key] == rows.result[key]


def test_strips_begin_once_a_plane_is_wider_than_one():
    """A plane is 943 rows, and these caches make a strip about 800, 1,100 and 100,000 wide."""
    arguments = f"-nx 41 -ny 23 -nz 5 -format symmetric -matmult -its 1 {QUICK}"
    *narrow, wide = (
        run_counted(arguments, device={"cache": cache})[1][0]["allocations"]
        for cache in (550_000, 760_000, 1 << 26)
    )
    assert narrow == [wide + 1, wide]  # the list of blocks
