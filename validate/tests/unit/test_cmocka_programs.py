"""Each cmocka program under unit/, built with AddressSanitizer and UBSan."""

import platform
import re

import pytest
from harness import ROOT, build, execute, sanitized

UNITS = sorted(path.stem for path in (ROOT / "validate/tests/unit").glob("*.c"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(name, tmp_path):
    leaks = {"ASAN_OPTIONS": "detect_leaks=1"}
    done = execute([sanitized(f"unit/{name}")], leaks, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("lanes", [2, 4, 8])
def test_products_at_another_simd_width(lanes):
    done = execute([build(target=f"lanes/{lanes}")])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stdout + done.stderr


def avx512_functions(compiler, source, flag):
    """The assembly of each function in a file of the CPU back end, by name."""
    if platform.machine() != "x86_64":
        pytest.skip("reads x86 code")
    options = f"-std=c11 -O3 -mavx512f {flag} -D_GNU_SOURCE -S -o - -Isrc"
    done = execute([compiler, *options.split(), f"src/backend/cpu/{source}"], cwd=ROOT)
    return dict(re.findall(r"^(\w+):(.*?)\.cfi_endproc", done.stdout, re.M | re.S))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_grouped_kernel_keeps_its_sums_in_registers(compiler):
    """A compiler that leaves them in memory indexes the stack, or copies them by a call."""
    code = avx512_functions(compiler, "groups_rows.c", "-ffp-contract=fast")["multiply_101"]
    assert "vfmadd" in code
    assert not re.search(r"zmm.*\(%rsp,%r|\(%rsp,%r.*zmm|call", code)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_vector_loops_are_vectorised_without_gathers(compiler):
    functions = avx512_functions(compiler, "vector_loops.c", "-fopenmp")
    for kernel in ("AXPY", "DOT", "TRIAD", "CG_DIRECTION", "CG_SUMS"):
        code = functions[f"range_{kernel}"]
        assert re.search(r"v(mul|fmadd\d+)pd.*zmm", code), kernel
        assert not re.search("gather|scatter", code), kernel
