"""The real compilers: nvcc and hipcc build one executable, with no warning and no spill."""

import shutil
from pathlib import Path

import machine_code
import pytest
from device_cases import QUICK
from harness import IN_CI, ROOT, build_variant, execute, run

HAS_NVCC = IN_CI or shutil.which("nvcc") is not None
needs_nvcc = pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on the PATH")
# With WERROR=1 a spill, or any other use of local memory, fails the build.
NO_SPILLS = "-Xptxas -warn-spills,-warn-lmem-usage,-Werror"
# For sm_90, the other default, the test of loads compiles every kernel.
CUDA = ["CUDA=1", "NCCL=1", "CUDA_ARCH=80", f"NVCCFLAGS=-O3 {NO_SPILLS}"]
FILES_WITH_KERNELS = [
    path.stem
    for path in (ROOT / "src/backend/gpu").glob("*.cu")
    if "__global__" in path.read_text()
]


def with_devices():
    cuda = CUDA if HAS_NVCC else []
    return build_variant("devices", "HIP=1", *cuda, "WERROR=1")


@needs_nvcc
def test_cuda_builds_and_records_its_architecture():
    code = (with_devices().parent / "src/backend/gpu/product.cuda.o").read_bytes()
    flags = run(f"-n 4 {QUICK}", program=with_devices()).result["build"]["flags"]
    assert b"row_loop" in code
    assert "code=sm_80" in flags


def test_the_default_architectures_are_the_a100s_and_the_h100s():
    rule = "--eval=flags: ; @echo $(CUDA_FLAGS)"
    flags = execute(["make", "-sC", ROOT, "CUDA=1", rule, "flags"]).stdout
    assert "code=sm_80" in flags
    assert "code=sm_90" in flags


@needs_nvcc
def test_the_toolkit_is_found_behind_a_wrapper(tmp_path):
    wrapper = tmp_path / "nvcc"
    wrapper.write_text('#!/bin/sh\nexec nvcc "$@"\n')
    wrapper.chmod(0o755)
    rule = "--eval=root: ; @echo $(CUDA_ROOT)"
    done = execute(["make", "-sC", ROOT, f"NVCC={wrapper}", rule, "root"], {"CUDA_ROOT": None})
    assert (Path(done.stdout.strip()) / "bin/nvcc.profile").exists()


def test_hip_kernels_use_no_scratch_memory():
    code = b"".join(path.read_bytes() for path in with_devices().parent.rglob("*.hip.o"))
    assert b"gfx90a" in code
    machine_code.assert_amd_uses_no_scratch(code)


def compile_kernels(command, name, folder):
    source, output = ROOT / f"src/backend/gpu/{name}.cu", folder / name
    made = execute(
        [*command.split(), "-std=c++17", "-O3", "-I", ROOT / "src", "-o", output, source],
        {"HIP_PLATFORM": "amd"},
    )
    assert made.returncode == 0, made.stderr
    return output


@pytest.mark.parametrize(
    ("command", "read", "in_flight", "least"),
    [
        pytest.param(
            f"nvcc -arch=sm_90 -cubin {NO_SPILLS}",
            machine_code.nvidia_kernels,
            machine_code.nvidia_doubles_in_flight,
            {"OFFSETS": 14, "SYMMETRIC": 16, "SELL": 7, "csr_loop": 7, "CG_DIRECTION": 4},
            marks=needs_nvcc,
            id="sm_90",
        ),
        pytest.param(
            "hipcc -DWITH_HIP --offload-arch=gfx90a --cuda-device-only -S",
            machine_code.amd_kernels,
            machine_code.amd_doubles_in_flight,
            {"OFFSETS": 14, "SYMMETRIC": 28, "SELL": 13, "csr_loop": 13, "CG_DIRECTION": 4},
            id="gfx90a",
        ),
    ],
)
def test_the_loads_of_a_batch_are_issued_together(command, read, in_flight, least, tmp_path):
    """A batch is 7 values and 7 of x, or twice that with mirror images."""
    kernels = {}
    for name in FILES_WITH_KERNELS:
        kernels |= read(compile_kernels(command, name, tmp_path))
    for kind, loads in least.items():
        found = {name: in_flight(lines) for name, lines in kernels.items() if kind in name}
        assert min(found.values()) >= loads, found


def test_hipcc_compiles_the_rccl_transport(tmp_path):
    """Against the emulator's header, since `make setup` cannot install RCCL's."""
    header = (ROOT / "validate/tests/support/emulator/include/nccl.h").read_text()
    (tmp_path / "include/rccl").mkdir(parents=True)
    (tmp_path / "include/rccl/rccl.h").write_text(
        header.replace("cuda_runtime", "hip/hip_runtime").replace("cudaStream", "hipStream")
    )
    target = tmp_path / "src/backend/gpu/nccl.hip.o"
    settings = ["HIP=1", "RCCL=1", "WERROR=1", f"RCCL_ROOT={tmp_path}", f"BUILD={tmp_path}"]
    made = execute(["make", "-C", ROOT, *settings, target])
    assert made.returncode == 0, made.stderr
    assert b"ncclAllReduce" in target.read_bytes()


@pytest.mark.parametrize("backend", [pytest.param("cuda", marks=needs_nvcc), "hip"])
def test_without_a_device_the_cpu_still_runs(backend):
    hidden = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    assert run(f"-n 8 {QUICK}", program=with_devices(), env=hidden, ranks=2).result["valid"]
    done = run(f"-backend {backend}", program=with_devices(), env=hidden, ranks=2, status=3)
    assert f"no {backend.upper()} device can be used" in done.err
    assert "-backend cpu" in done.err
