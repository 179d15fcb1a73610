"""halocg's recipe, for Spack 1.0 and later. See docs/machines.md."""

import os
from typing import Any, List

from spack.package import (
    conflicts,
    depends_on,
    license,
    microarchitecture_flags,
    variant,
    version,
)
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.makefile import MakefilePackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Halocg(MakefilePackage, CudaPackage, ROCmPackage):
    """A proxy application for the sparse matrix-vector product and conjugate gradients."""

    # There is no public address. Spack looks for the archive in the folder where it is run, and
    # `spack dev-build` needs none. An archive cannot hold its own checksum, so no version has one.
    url = f"file://{os.getcwd()}/halocg-0.4.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")
    version("0.4.0")
    version("0.3.0")
    version("0.2.0")

    variant("nccl", default=False, when="+cuda", description="Halos and reductions by NCCL")
    variant("rccl", default=False, when="+rocm", description="Halos and reductions by RCCL")
    variant("charts", default=False, description="matplotlib, for the charts of halocg-report")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("mpi")
    depends_on("zlib-api")
    depends_on("metis")
    depends_on("python@3.6:", type="run")
    depends_on("py-matplotlib", type="run", when="+charts")
    depends_on("cuda@12:", when="+cuda")
    depends_on("nccl", when="+nccl")
    depends_on("rccl", when="+rccl")
    depends_on("hipsparse", when="+rocm")

    # Spack does not hand an architecture on by itself, and NCCL cannot be built without one.
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"nccl cuda_arch={arch}", when=f"+nccl cuda_arch={arch}")
    for arch in ROCmPackage.amdgpu_targets:
        depends_on(f"hipsparse amdgpu_target={arch}", when=f"+rocm amdgpu_target={arch}")
        depends_on(f"rccl amdgpu_target={arch}", when=f"+rccl amdgpu_target={arch}")

    conflicts("cuda_arch=none", when="+cuda", msg="name the GPU, as in cuda_arch=80")
    conflicts("+nccl", when="+rccl", msg="the two libraries have the same symbols")

    @property
    def build_targets(self) -> List[str]:
        spec: Any = self.spec
        settings = ["BUILD=build-spack", f"CC={spec['mpi'].mpicc}", "ZLIB=1", "METIS=1"]
        # Spack's compiler wrapper adds these too, but the result file would not know.
        settings.append(f"ARCH_FLAGS={microarchitecture_flags(spec, 'c')}")
        settings.append(f"OPENMP_FLAGS={self.compiler.openmp_flag}")

        if spec.satisfies("+cuda"):
            settings += ["CUDA=1", f"NVCC={spec['cuda'].prefix.bin.nvcc}"]
            settings.append("CUDA_ARCH=" + " ".join(spec.variants["cuda_arch"].value))
        if spec.satisfies("+nccl"):
            settings += ["NCCL=1", f"NCCL_ROOT={spec['nccl'].prefix}"]

        if spec.satisfies("+rocm"):
            sparse = spec["hipsparse"].prefix
            settings += ["HIP=1", f"HIPCC={spec['hip'].hipcc}", f"ROCM_PATH={spec['hip'].prefix}"]
            settings.append("HIP_ARCH=" + " ".join(spec.variants["amdgpu_target"].value))
            settings.append(f"HIPFLAGS=-O3 -isystem {sparse.include}")
        if spec.satisfies("+rccl"):
            settings += ["RCCL=1", f"RCCL_ROOT={spec['rccl'].prefix}"]
        return settings + self.gtl_settings()

    def gtl_settings(self) -> List[str]:
        """GPU-aware Cray MPICH aborts without its GTL library, which its mpicc does not link."""
        spec: Any = self.spec
        if spec["mpi"].name != "cray-mpich":
            return []

        if spec.satisfies("+cuda"):
            kind = "cuda"
        elif spec.satisfies("+rocm"):
            kind = "hsa"
        else:
            return []

        # MPI is in VERSION/ofi/COMPILER/RELEASE. Nothing refers to GTL, so a linker may drop it.
        folder = os.path.normpath(f"{spec['mpi'].prefix}/../../../gtl/lib")
        return [f"LDLIBS=-L{folder} -Wl,-rpath,{folder} -Wl,--no-as-needed -lmpi_gtl_{kind}"]

    @property
    def install_targets(self) -> List[str]:
        return [*self.build_targets, f"PREFIX={self.prefix}", "install"]
