"""Each cmocka program under unit/, built with AddressSanitizer and UBSan."""

from pathlib import Path

import pytest
from harness import ROOT, build, execute, sanitized

UNITS = sorted(path.stem for path in (ROOT / "validate/tests/unit").glob("*.c"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(name, tmp_path):
    leaks = {"ASAN_OPTIONS": "detect_leaks=1"}
    done = execute([sanitized(f"unit/{name}")], leaks, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout + done.stderr


def other_widths():
    """test_unit has this processor's own."""
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512f" in flags:
        return [2, 4]
    return [2, 8] if "avx" in flags else [4, 8]


@pytest.mark.slow
@pytest.mark.parametrize("lanes", other_widths())
@pytest.mark.parametrize("name", ["cpu_product", "cpu_off_diagonal"])
def test_products_at_another_simd_width(name, lanes):
    done = execute([build(target=f"lanes/{lanes}/{name}")])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout + done.stderr
