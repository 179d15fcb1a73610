"""halocg with its CUDA back end on the emulated device; emulator/emulator.h lists the settings."""

import json
import tempfile
from pathlib import Path

from harness import build_variant, run


def emulated(target="halocg"):
    """The executable. Run it with -backend cuda."""
    return build_variant("emulated", "EMULATED=1", "CFLAGS=-O2", "WERROR=1", target=target)


def run_emulated(*arguments, device=None, env=None, **options):
    """Like harness.run. `device` holds the emulator's settings, such as {"warp": 64}; its MPI is
    GPU-aware unless they say {"gpu_mpi": 0}."""
    settings = {"gpu_mpi": 1, **(device or {})}
    variables = {f"EMULATED_{name.upper()}": value for name, value in settings.items()}
    variables["MALLOC_PERTURB_"] = 165  # so that a late copy from freed memory shows
    return run(
        "-backend cuda", *arguments, program=emulated(), env={**variables, **(env or {})}, **options
    )


def run_counted(*arguments, device=None, **options):
    """Returns the run and, for each rank in no particular order, the emulator's counts."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report"
        done = run_emulated(*arguments, device={**(device or {}), "report": report}, **options)
        return done, [json.loads(line) for line in report.read_text().splitlines()]
