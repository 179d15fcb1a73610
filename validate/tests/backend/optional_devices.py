"""Builds that need a site's toolchains, but no GPU. Only `make device-test` collects these.

Each test takes its installation from a variable, and skips if that is not set.
"""

import os
import re

import machine_code
import pytest
from harness import build, execute, run

SMALL = "-n 8 -repeat 1 -roofline false"


def named(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    return os.environ[variable]


def with_kokkos(variant, variable, *settings):
    root = f"KOKKOS_ROOT={named(variable)}"
    return build(variant, "KOKKOS=1", root, *settings, "WERROR=1", "CFLAGS=-O1")


def with_kokkos_on_cuda():
    return with_kokkos("kokkos-cuda", "KOKKOS_CUDA_ROOT")


def with_kokkos_on_hip():
    return with_kokkos("kokkos-hip", "KOKKOS_HIP_ROOT")


def needed_libraries(program):
    return re.findall(r"NEEDED.*\[(\w+)", execute(["readelf", "--dynamic", program]).stdout)


def assert_holds_kokkos_kernels(program, space):
    symbols = execute(["nm", "--demangle", program]).stdout
    assert re.search(rf"KokkosSparse::.*Kokkos::{space}\b", symbols)


def test_cuda_12_builds_for_an_a100_with_no_spill():
    """As on Perlmutter."""
    nvcc = f"NVCC={named('CUDA_12_ROOT')}/bin/nvcc"
    strict = "NVCCFLAGS=-O3 -Xptxas -warn-spills,-warn-lmem-usage,-Werror"
    program = build("cuda-12", "CUDA=1", nvcc, strict, "CUDA_ARCH=80", "WERROR=1", "CFLAGS=-O1")
    assert "[libcudart.so.12]" in execute(["readelf", "--dynamic", program]).stdout

    hidden = {"CUDA_VISIBLE_DEVICES": "-1"}
    assert run(SMALL, program=program, env=hidden).result["valid"]
    done = run("-backend cuda", program=program, env=hidden, status=3)
    assert "no CUDA device can be used" in done.err


def test_kokkos_links_for_cuda():
    """It is not started, since that needs the driver's library."""
    assert "libcudart" in needed_libraries(with_kokkos_on_cuda())
    assert_holds_kokkos_kernels(with_kokkos_on_cuda(), "Cuda")


def test_kokkos_links_for_hip_and_exits_cleanly():
    program = with_kokkos_on_hip()
    assert_holds_kokkos_kernels(program, "HIP")
    # LLVM's runtime must come first, so that it serves GCC's code too.
    libraries = needed_libraries(program)
    if "libomp" in libraries:
        assert "libgomp" not in libraries[: libraries.index("libomp")]

    hidden = {"HIP_VISIBLE_DEVICES": "-1"}
    assert run(SMALL, program=program, env={**hidden, "OMP_NUM_THREADS": 2}).result["valid"]
    done = run("-backend kokkos", program=program, env=hidden, status=3)
    assert "no HIP device can be used" in done.err


def test_the_kokkos_loops_use_no_scratch_memory_on_hip():
    """The CSR loops do keep some scalar registers in vector ones, which touches no memory."""
    folder = with_kokkos_on_hip().parent / "src/backend/kokkos"
    names = ("product.kokkos.o", "vector_loops.kokkos.o")
    code = b"".join((folder / name).read_bytes() for name in names)
    keys = (b"private_segment_fixed_size", b"vgpr_spill_count")
    machine_code.assert_zero_in_every_amd_kernel(code, *keys)
