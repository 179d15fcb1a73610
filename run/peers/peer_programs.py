"""How each program of the peer benchmark is installed, started and read."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "validate"))

from halokit.study.launch import on_ranks, output_of, result_of

HERE = Path(__file__).resolve().parent
PACKAGES = ["petsc=3.26.*=*real*", "openmpi", "mkl", "mkl-devel", "mkl-include"]
PRODUCTS = "10"
# halocg asks for huge pages itself; this makes glibc ask on a peer's behalf.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


@dataclass
class Measurement:
    seconds: float
    norm: float | None  # of the error after a solve, or of A times ones; a plain read's bytes
    result: dict[str, Any] = field(default_factory=dict)  # halocg's


@dataclass(eq=False)
class Program:
    label: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    def measure(self) -> Measurement:
        if self.label != "halocg":
            printed = output_of(*self.command, environment=self.environment)
            seconds, norm = printed.splitlines()[-1].split()
            return Measurement(float(seconds), float(norm))
        result = result_of(*self.command, environment=self.environment)
        error_norm = result.get("solve", {}).get("error_norm")
        return Measurement(result["seconds"]["median"], error_norm, result)


@dataclass
class Programs:
    """`iterations` is the fixed length of a solve, or None for products."""

    prefix: Path
    folder: Path
    cores: int

    def install_peers(self) -> None:
        if not (self.prefix / "include/petsc.h").exists():
            tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
            if not tool:
                sys.exit("The peers come from conda-forge: install micromamba, or give --prefix.")
            channel = ["--override-channels", "-c", "conda-forge"]
            subprocess.run(
                [tool, "create", "-y", "-p", self.prefix, *channel, *PACKAGES], check=True
            )

        library = self.prefix / "lib"
        flags = ["-O2", f"-I{self.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
        mkl = ["-rdynamic", "-lmkl_rt", "-lm"]
        for name, source, more in [
            ("petsc", "petsc_driver.c", ["-lpetsc", "-lmpi", f"-Wl,-rpath-link,{library}"]),
            ("mkl", "mkl_driver.c", mkl),
            ("mkl-intel", "mkl_driver.c", ["-DCLAIM_INTEL", *mkl]),
            ("read", "read_driver.c", ["-O3", "-march=native", "-fopenmp", "-lm"]),
        ]:
            subprocess.run(
                ["cc", HERE / source, "-o", self.folder / name, *flags, *more], check=True
            )

    def halocg(
        self, executable: Path, options: list[str], iterations: int | None, threads: int = 1
    ) -> Program:
        work = ["-matmult", "-its", PRODUCTS]
        if iterations is not None:
            work = ["-fixed_its", str(iterations)]
        command = [*on_ranks(self.cores // threads), str(executable), *work, *options]

        environment = {"OMP_NUM_THREADS": str(threads)}
        if threads == self.cores:
            environment["OMP_PROC_BIND"] = "true"
        return Program("halocg", command, environment)

    def petsc(
        self, matrix: Path, iterations: int | None, symmetric: bool, block: int
    ) -> list[Program]:
        """Its default configuration first, and then each layout that suits the matrix."""
        work = ["-its", PRODUCTS]
        if iterations is not None:
            work = ["-ksp_type", "cg", "-pc_type", "jacobi"]
            work += ["-ksp_max_it", str(iterations), "-ksp_rtol", "0"]
        command = [*on_ranks(self.cores), str(self.folder / "petsc"), "-f", str(matrix), *work]
        plain = {"MPIEXEC": str(self.prefix / "bin/mpiexec"), "OMP_NUM_THREADS": "1"}

        layouts = ["aij", "baij" if block > 1 else "sell"]
        if symmetric:
            layouts.append("sbaij")

        programs = [Program("aij", command, plain)]
        for layout in layouts:
            converted = [*command, "-matload_block_size", str(block), "-convert", layout]
            programs.append(Program(f"{layout}, huge pages", converted, plain | HUGE_PAGES))
        return programs

    def threaded(self) -> dict[str, str]:
        return {"OMP_NUM_THREADS": str(self.cores), "OMP_PROC_BIND": "true", **HUGE_PAGES}

    def plain_read(self, layout_bytes: float, rows: int) -> Program:
        command = [str(self.folder / "read"), str(layout_bytes), str(rows), PRODUCTS]
        return Program("plain read", command, self.threaded())

    def mkl(self, matrix: Path, symmetric: bool, block: int) -> list[Program]:
        """Each kind of storage that suits the matrix, with and without Intel's own kernels."""
        environment = {"MKL_THREADING_LAYER": "GNU", **self.threaded()}
        kinds = ["general", "symmetric"] if symmetric else ["general"]

        programs = []
        for kind in kinds:
            for size in sorted({1, block}):
                label = f"{kind} blocks" if size > 1 else kind
                for driver, note in [("mkl", ""), ("mkl-intel", ", Intel kernels")]:
                    command = [str(self.folder / driver), str(matrix), PRODUCTS, kind, str(size)]
                    programs.append(Program(label + note, command, environment))
        return programs
