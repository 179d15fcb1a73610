"""What the compilers make of the CPU's kernels, read from their assembly."""

import platform
import re

import pytest
from harness import ROOT, execute


def avx512_functions(compiler, source, flag):
    """The assembly of each function in a file of the CPU back end, by name."""
    if platform.machine() != "x86_64":
        pytest.skip("reads x86 code")
    options = f"-std=c11 -O3 -mavx512f {flag} -D_GNU_SOURCE -S -o - -Isrc"
    done = execute([compiler, *options.split(), f"src/backend/cpu/{source}"], cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^(\w+):(.*?)\.cfi_endproc", done.stdout, re.M | re.S))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_grouped_kernel_keeps_its_sums_in_registers(compiler):
    """A compiler that leaves them in memory indexes the stack, or copies them by a call."""
    functions = avx512_functions(compiler, "offsets_product.c", "-ffp-contract=fast")
    code = functions["mirrored_narrow"]
    assert "vfmadd" in code
    assert not re.search(r"zmm.*\(%rsp,%r|\(%rsp,%r.*zmm|call", code)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_vector_loops_are_vectorised_without_gathers(compiler):
    functions = avx512_functions(compiler, "vector_loops.c", "-fopenmp")
    for kernel in ("AXPY", "DOT", "TRIAD", "CG_DIRECTION", "CG_SUMS"):
        code = functions[f"range_{kernel}"]
        assert re.search(r"v(mul|fmadd\d+)pd.*zmm", code), kernel
        assert not re.search("gather|scatter", code), kernel
