"""The Kokkos back end, on the installation under KOKKOS_ROOT or else Debian's newest."""

import os
import re

import pytest
from combinations import VARIANTS
from device_cases import (
    LAYOUTS,
    QUICK,
    RECURRENCES,
    SHAPES,
    SMALL_ROWS,
    assert_matches,
    assert_recurrence_follows_scipy,
    counts,
    rows_and_tiers,
    stencil_row,
    write_matrix,
)
from harness import ROOT, build, execute, kokkos_build, on_one_core, run, stencil_arguments


def run_kokkos(*arguments, **options):
    program = kokkos_build()
    return run("-backend kokkos", *arguments, program=program, **options)


@pytest.mark.skipif("KOKKOS_ROOT" in os.environ, reason="KOKKOS_ROOT names another installation")
def test_the_unpacked_kokkos_is_4_6_or_later():
    flags = run_kokkos(f"-n 4 {QUICK}").result["build"]["flags"]
    assert int(re.search(r"Kokkos (\d+)", flags)[1]) >= 40600


@pytest.mark.parametrize(("row", "tier"), list(rows_and_tiers()))
@on_one_core
def test_reference_rows(row, tier):
    ranks = 1 + (SMALL_ROWS.index(row) + (tier == "tuned")) % 4
    result = run_kokkos(stencil_arguments(row), f"-tier {tier}", ranks=ranks).result
    assert_matches(result, row)
    assert result["solve"]["repeatable"]


@pytest.mark.parametrize(("solver", "preconditioner", "norm"), RECURRENCES)
def test_every_recurrence(solver, preconditioner, norm):
    assert_recurrence_follows_scipy(run_kokkos, solver, preconditioner, norm)


@pytest.mark.parametrize(
    "way", [*(f"-format {name}" for name in LAYOUTS), "-mat_type aijkokkos -wide_indices_from 1"]
)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_layout_in_every_variant(variant, way):
    row = stencil_row(16)
    assert_matches(run_kokkos(stencil_arguments(row), variant, way).result, row)


@pytest.mark.parametrize("shape", SHAPES)
def test_irregular_matrices(shape, tmp_path):
    arguments = ["-f", write_matrix(shape, tmp_path), f"-fixed_its 3 {QUICK}"]
    expected = run_kokkos(*arguments, "-backend cpu").result["solve"]["residual_history"]
    for layout in LAYOUTS:
        found = run_kokkos(*arguments, f"-format {layout}").result["solve"]["residual_history"]
        assert found == pytest.approx(expected, abs=1e-12 * expected[0])


def test_baseline_counts_are_those_of_the_cpu():
    arguments = f"-n 6 -tier baseline -log_view {QUICK}"
    on_cpu = run_kokkos(arguments, "-backend cpu", ranks=3).result
    found = counts(run_kokkos(arguments, ranks=3).result)
    for name in ("VecCopyFromGpu", "VecCopyToGpu"):  # if this Kokkos has a device
        found.pop(name, None)
    assert found == counts(on_cpu)


@pytest.mark.parametrize("tier", ["baseline", "tuned"])
@on_one_core
def test_empty_ranks(tier):
    row = stencil_row(2)
    result = run_kokkos(stencil_arguments(row), f"-tier {tier}", ranks=9).result
    assert_matches(result, row)


def test_nccl_is_refused_and_kokkos_is_closed():
    tool = {"KOKKOS_PROFILE_LIBRARY": build(target="shims/gpu_profiler.so")}
    printed = run_kokkos("-transport nccl", status=2, env=tool).err
    assert "-backend cuda" in printed and printed.endswith("closed\n")


def make_with_stand_in(root, *defines, libraries=()):
    """What make would run, for an installation that has only its configuration and empty files."""
    for name in (
        "include/trilinos/KokkosKernels_config.h",
        "include/kokkos/KokkosCore_config.h",
        *libraries,
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    lines = [f"#define KOKKOS_{name}\n" for name in ("VERSION 40100", *defines)]
    (root / "include/kokkos/KokkosCore_config.h").write_text("".join(lines))
    settings = ["KOKKOS=1", f"KOKKOS_ROOT={root}", f"KOKKOS_KERNELS_ROOT={root}", f"BUILD={root}"]
    no_probes = ["CC=mpicc", "ZLIB=0", "METIS=0", "WARNINGS=", "ARCH_FLAGS=", "FMA_FLAGS="]
    return execute(["make", "-n", "-C", ROOT, *settings, *no_probes])


@pytest.mark.parametrize(
    ("defines", "flag"),
    [
        ("ENABLE_HIP ARCH_VEGA ARCH_VEGA90A", "--offload-arch=gfx90a "),
        ("ENABLE_HIP ARCH_NAVI ARCH_NAVI1030", "--offload-arch=gfx1030 "),
        ("ENABLE_HIP ARCH_AMD_ZEN4 ARCH_AMD_GFX942_APU", "--offload-arch=gfx942 "),
        ("ENABLE_CUDA ARCH_AMPERE ARCH_AMPERE80", "-arch=sm_80 "),
    ],
)
def test_the_architecture_is_known_by_each_of_its_names(defines, flag, tmp_path):
    assert flag in make_with_stand_in(tmp_path, *defines.split()).stdout


def test_an_unknown_architecture_is_refused(tmp_path):
    made = make_with_stand_in(tmp_path, "ENABLE_HIP", "ARCH_AMD_ZEN3")
    assert made.returncode != 0
    assert "Kokkos 40100" in made.stderr and "KOKKOS_CXXFLAGS" in made.stderr


@pytest.mark.parametrize("openmp", [[], ["ENABLE_OPENMP"]])
def test_hip_with_openmp_links_llvms_runtime(openmp, tmp_path):
    made = make_with_stand_in(tmp_path, "ENABLE_HIP", "ARCH_AMD_GFX90A", *openmp)
    assert ("-lomp" in made.stdout.split()) == bool(openmp)


@pytest.mark.parametrize(
    "names",
    [
        "kokkoskernels kokkoscontainers kokkoscore",
        "trilinos_kokkoskernels trilinos_kokkoscontainers trilinos_kokkoscore",  # Trilinos 13.2
        "trilinos_kokkoskernels kokkoscontainers kokkoscore",  # Trilinos 16.1
    ],
)
def test_the_libraries_are_found_under_debians_names(names, tmp_path):
    libraries = [f"lib/x86_64-linux-gnu/lib{name}.so" for name in names.split()]
    made = make_with_stand_in(tmp_path, libraries=libraries)
    assert re.findall(r" -l(\w*kokkos\w*)", made.stdout)[-3:] == names.split()
    assert f"-L{tmp_path}/lib/x86_64-linux-gnu " in made.stdout
