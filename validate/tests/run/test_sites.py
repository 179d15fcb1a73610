"""Batch scripts on stand-ins for their schedulers, harness recipes, and installed tools."""

import re
import runpy
import shutil
import sys
import types
from unittest import mock

import pytest
from device_cases import QUICK
from emulation import emulated
from harness import ROOT, build, execute, kokkos_build, read_result, run, stand_ins
from tool_harness import SAMPLES

SITES = ROOT / "run/sites"
TWO_NODES = {
    "SLURM_JOB_ID": "41",
    "SLURM_JOB_NUM_NODES": "2",
    "SLURM_NTASKS_PER_NODE": "3",
    "SLURM_CPUS_PER_TASK": "5",
    "SLURM_CPUS_ON_NODE": "36",
    "LSB_MCPU_HOSTS": "batch1 1 node1 42 node2 42",
    "OMP_NUM_THREADS": None,
    "LOADEDMODULES": None,
}
ONE_NODE = {"SLURM_JOB_NUM_NODES": "1", "LSB_MCPU_HOSTS": "b 1 n 42"}
CUDA, HIP = "-backend cuda -transport gpu_mpi ", "-backend hip -transport gpu_mpi "
# The threads and the launcher's words, then the options that the script adds.
LAUNCHES = {
    "slurm.sbatch": ("5 -N 2 -n 6 --ntasks-per-node=3 -c 12 --cpu-bind=cores", ""),
    "perlmutter-cpu.sbatch": ("1 -N 2 -n 256 --ntasks-per-node=128 -c 2 --cpu-bind=cores", ""),
    "perlmutter-gpu.sbatch": (
        "16 -N 2 -n 8 --ntasks-per-node=4 -c 32 --distribution=block:block --cpu-bind=cores "
        f"--gpus-per-node=4 --gpu-bind=none {SITES}/own-gpu 3,2,1,0 1",
        CUDA,
    ),
    "alps.sbatch": (
        "72 -N 2 -n 8 --ntasks-per-node=4 -c 72 --distribution=block:block --cpu-bind=cores "
        f"{SITES}/own-gpu 0,1,2,3 1",
        CUDA,
    ),
    **dict.fromkeys(
        ("frontier.sbatch", "crusher.sbatch"),
        ("7 -N 2 -n 16 -c 7 --gpus-per-task=1 --gpu-bind=closest", HIP),
    ),
    "el-capitan.flux": ("run -N 2 -n 8 --exclusive -o mpibind=smt:1,greedy:0", HIP),
    "summit.lsf": (
        "--smpiargs=-gpu -n 12 -r 6 -a 1 -c 7 -g 1 -b packed:7 -d packed -E OMP_NUM_THREADS=7",
        CUDA,
    ),
}
LOGS = 'echo $OMP_NUM_THREADS "$@" >>launches; echo "$NCCL_NET" >network\n'
COPIES = LOGS + f'cp "{SAMPLES}/solve.json" "${{@: -1}}"; exit ${{FAIL:-0}}'
# Starts as many ranks as srun or jsrun would, from the first word that is a full path.
RUNS = f"""{LOGS} each=1
while [[ $1 != /* ]]; do case $1 in -n) count=$2 ;; -a) each=$2 ;; esac; shift; done
OMP_NUM_THREADS=1 OMP_PROC_BIND=false exec "{ROOT}/run/launch" $((count * each)) "$@"
"""


@pytest.fixture
def small_input(tmp_path):
    (tmp_path / "own.opts").write_text("-n 16\n")
    return tmp_path / "own.opts"


def submit(tmp_path, script, *arguments, status, env=None, launcher=COPIES):
    """Runs a copy of the script, as a scheduler does. Returns its output and its launch lines."""
    path = stand_ins(
        tmp_path,
        module='echo "$@" >>modules',
        sinfo="echo 40 2 10",
        srun=launcher,
        jsrun=launcher,
        flux=f"case $1 in resource) exec echo 2 ;; getattr) exec echo 41 ;; esac\n{launcher}",
    )
    for name in ("launches", "modules"):
        (tmp_path / name).write_text("")
    settings = {**TWO_NODES, **path, "HALOCG_ROOT": ROOT, "HALOCG": build(), **(env or {})}
    command = ["bash", shutil.copy(SITES / script, tmp_path / "spooled"), *arguments]
    done = execute(command, settings, cwd=tmp_path)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr, (tmp_path / "launches").read_text().splitlines()


@pytest.mark.parametrize(
    "script", sorted(p.name for p in SITES.iterdir() if p.suffix in (".sbatch", ".lsf", ".flux"))
)
def test_each_script_reaches_its_launch_line_and_ends_with_the_checker(
    tmp_path, small_input, script
):
    printed, (launch,) = submit(tmp_path, script, small_input, "-log_view", status=0)
    placement, added = LAUNCHES[script]
    options = f"-options_file {small_input} {added}-log_view"
    assert re.fullmatch(
        re.escape(f"{placement} {build()} {options}") + r" -json results/\S+/own/41.json", launch
    )
    assert printed.endswith("Check:         PASSED\n")
    run("-version", options, result=False)
    if loaded := (tmp_path / "modules").read_text().replace("load ", "").split():
        assert f"module load {' '.join(loaded)}" in (SITES / script).with_suffix(".mk").read_text()


def test_the_checker_demands_the_jobs_tier(tmp_path, small_input):
    """The stand-in's result is of the tuned tier."""
    printed, _ = submit(tmp_path, "slurm.sbatch", small_input, "-tier", "baseline", status=1)
    assert "not baseline" in printed
    small_input.write_text("-n 16\n-tier baseline\n")
    submit(tmp_path, "slurm.sbatch", small_input, "-tier", "baseline", "--TIER=tuned", status=0)


def test_a_job_fails_with_its_launch_its_check_or_its_arguments(tmp_path, small_input):
    assert "PASSED" in submit(tmp_path, "slurm.sbatch", small_input, status=9, env={"FAIL": 9})[0]
    assert "REJECTED" in submit(tmp_path, "summit.lsf", status=1, env={"HALOCG_JOB": "large"})[0]
    printed, launches = submit(tmp_path, "slurm.sbatch", "huge", status=2)
    assert "neither a file nor an input" in printed and not launches
    assert (
        "HALOCG_ROOT"
        in submit(tmp_path, "slurm.sbatch", "tiny", status=2, env={"HALOCG_ROOT": None})[0]
    )


@pytest.mark.parametrize(
    ("script", "text", "arguments", "env", "module", "network"),
    [
        ("frontier.sbatch", "", ["-transport", "RCCL"], {}, "rccl-net-plugin", "OFI"),
        ("frontier.sbatch", "", ["-transport", "rccl"], ONE_NODE, "rocm", ""),
        ("perlmutter-gpu.sbatch", "-transport nccl", [], {}, "nccl", "AWS Libfabric"),
        ("perlmutter-gpu.sbatch", "# -transport nccl", [], {}, "nvidia80", "AWS Libfabric"),
    ],
)
def test_nccl_gets_its_network_plugin(tmp_path, script, text, arguments, env, module, network):
    (tmp_path / "own.opts").write_text(f"-n 16\n{text}\n")
    env = {**env, "HALOCG_CHECK": "--help"}
    submit(tmp_path, script, "own.opts", *arguments, status=0, env=env)
    assert (tmp_path / "modules").read_text().endswith(f"{module}\n")
    assert (tmp_path / "network").read_text() == f"{network}\n"


@pytest.mark.parametrize(
    ("script", "plugin"),
    [
        ("frontier.sbatch", "OFI"),
        ("perlmutter-gpu.sbatch", "AWS Libfabric"),
        ("alps.sbatch", "AWS Libfabric"),
    ],
)
def test_nccls_network_goes_by_the_nodes_of_each_launch(tmp_path, script, plugin):
    settings = "$NCCL_NET:$FI_CXI_RX_MATCH_MODE$(grep -o ccl modules; : >modules)"
    logs = f'echo "$2 {settings} $*" >>launches; exit 1'
    env = {"RANKS_PER_NODE": 4, "NCCL_NET": "from a module"}
    study = "study noise --ranks 4,8 --repeats 1 --cases first -- -transport=nccl"
    _, launches = submit(tmp_path, script, *study.split(), status=1, env=env, launcher=logs)
    one, two = sorted(launches)
    assert one.startswith("1 : ") and re.match(f"2 {plugin}:(ccl|software) ", two)
    assert "--network" not in one
    assert ("--network=disable_rdzv_get" in two) == (script == "frontier.sbatch")


def record_of_build(folder, script, modules):
    """Stands for a program, of which it is only the part that records the build."""
    program = folder / "build_info.o"
    site = [f"SITE={script.split('.')[0]}", "CC=mpicc", "ARCH_FLAGS=", f"BUILD={folder}"]
    made = execute(["make", "-C", ROOT, *site, program], {"LOADEDMODULES": ":".join(modules)})
    assert made.returncode == 0, made.stderr
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    "script",
    ["frontier.sbatch", "el-capitan.flux", "perlmutter-gpu.sbatch", "perlmutter-cpu.sbatch"],
)
def test_a_cray_job_runs_on_the_mpi_that_built_its_program(tmp_path, small_input, script):
    in_order = ["PrgEnv-cray/8.6.0", "cpe/26.03", "cce/21.0.0", "cray-mpich/9.1.0"]
    env = {
        "HALOCG": record_of_build(tmp_path, script, ["emacs/29", *reversed(in_order)]),
        "LOADEDMODULES": "PrgEnv-gnu/8.5.0:cpe/24.11:cray-mpich/8.1.31",
        "LD_LIBRARY_PATH": "/mine",
        # A real `module` is a function too, since it changes its caller's environment.
        "BASH_FUNC_module%%": '() { echo "$@" >>modules; CRAY_LD_LIBRARY_PATH+=/$2; }',
    }
    launcher = f'echo "$LD_LIBRARY_PATH" >libraries\n{COPIES}'
    submit(tmp_path, script, small_input, status=0, env=env, launcher=launcher)

    assert re.findall(r"\S+/\S+", (tmp_path / "modules").read_text()) == in_order
    crays, own = (tmp_path / "libraries").read_text().strip().split(":")
    assert "/cray-mpich/9.1.0/" in crays and own == "/mine"


@pytest.mark.parametrize(
    ("script", "built_with"),
    [
        ("frontier.sbatch", "PrgEnv-gnu/8.5.0 rocm/6.2.4"),
        ("el-capitan.flux", "rocm/6.4.1"),
        ("perlmutter-gpu.sbatch", "cudatoolkit/12.4 nccl/2.21.5"),
        ("summit.lsf", "gcc/12.1.0 cuda/12.2.0 spectrum-mpi/10.4"),
    ],
)
def test_a_job_loads_the_versions_that_built_its_program(tmp_path, small_input, script, built_with):
    modules = built_with.split()
    program = record_of_build(tmp_path, script, modules)
    others = [module.split("/")[0] + "/99" for module in modules]
    for executable, expected in ((program, modules), (build(), others)):
        env = {"HALOCG": executable, "LOADEDMODULES": ":".join(["rocm-x/1", *others])}
        submit(tmp_path, script, small_input, "-transport", "nccl", status=0, env=env)
        assert re.findall(r"\S+/\S+", (tmp_path / "modules").read_text()) == expected


@pytest.mark.parametrize("stop", ["TERM", "INT", "HUP", "USR1", "USR2", "XCPU", "ALRM"])
def test_a_stopped_job_stays_for_the_verdict(tmp_path, small_input, stop):
    launcher = f'cp "{SAMPLES}/incomplete.json" "${{@: -1}}"\n'
    launcher += f"ulimit -c 0; kill -{stop} $PPID $$; exit 1"
    printed, _ = submit(tmp_path, "el-capitan.flux", small_input, status=1, launcher=launcher)
    assert "Check:         REJECTED\n" in printed


@pytest.mark.parametrize(
    "arguments", ["tiny -probe bw", "tiny --probe=bw -tier baseline", "p.opts"]
)
def test_probes_are_not_held_to_an_input(tmp_path, arguments):
    (tmp_path / "p.opts").write_text("-probe bw\n")
    words = [*arguments.split(), "-probe_sizes", "8", "-probe_its", "1", "-min_time", "0"]
    env = {**ONE_NODE, "RANKS_PER_NODE": 2}
    printed, _ = submit(tmp_path, "slurm.sbatch", *words, status=0, env=env, launcher=RUNS)
    assert printed.endswith("Check:         PASSED\n")


def test_each_launch_of_a_job_has_its_own_result_and_verdict(tmp_path, small_input):
    folder = tmp_path / "results/slurm/own"
    for name in ("41.json", "41-2.json"):
        assert f"own/{name}\n" in submit(tmp_path, "slurm.sbatch", small_input, status=0)[0]
    printed, _ = submit(tmp_path, "slurm.sbatch", small_input, status=2, launcher="exit 7")
    assert printed == "halocg job: the launch ended with status 7, and wrote no result\n"
    # A second launch begins while the first has yet to write.
    both = f'[[ $INNER ]] || INNER=1 bash spooled "{small_input}"\n{COPIES}'
    submit(tmp_path, "slurm.sbatch", small_input, status=0, launcher=both)
    assert {p.name for p in folder.iterdir()} == {"41.json", *(f"41-{n}.json" for n in (2, 3, 4))}


def test_a_requeued_job_keeps_its_earlier_output():
    for script in SITES.glob("*.sbatch"):
        assert "\n#SBATCH --open-mode=append\n" in script.read_text(), script


def test_a_rank_sees_only_its_gpu_and_shares_it_through_mps(tmp_path):
    daemon = 'echo $CUDA_VISIBLE_DEVICES >>"$CUDA_MPS_PIPE_DIRECTORY/nvidia-cuda-mps-control.pid"'
    env = {**stand_ins(tmp_path, **{"nvidia-cuda-mps-control": daemon}), "TMPDIR": tmp_path}
    env |= {"SLURM_JOB_ID": 41, "SLURM_STEP_ID": 0, "SLURM_NODEID": 0}
    show = 'echo ${CUDA_VISIBLE_DEVICES-mps} $(cat "$CUDA_MPS_PIPE_DIRECTORY"/*.pid)'

    def seen(sharing, rank):
        command = [SITES / "own-gpu", "3,2,1,0", sharing, "sh", "-c", show]
        return execute(command, {**env, "SLURM_LOCALID": rank}).stdout.strip()

    assert [seen(1, rank) for rank in range(4)] == ["3", "2", "1", "0"]
    assert [seen(2, rank) for rank in range(4)] == ["mps 3", "mps 3", "mps 2", "mps 2"]


def test_studies_launch_through_the_scripts(tmp_path):
    arguments = ["study", "b", "--repeats", "1", "--cases", "staged", "--", "-its", "7"]
    _, launches = submit(tmp_path, "summit.lsf", *arguments, status=1, env=ONE_NODE)
    assert "-n 6 -r 6 -a 1 -c 7 -g 1" in launches[0] and "-n 6 -r 6 -a 4 -c 4 -g 1" in launches[1]
    assert "-its 7 -use_gpu_aware_mpi false" in launches[1]
    _, launches = submit(tmp_path, "frontier.sbatch", "study", "c", "--repeats", "1", status=0)
    assert len(launches) == 2 and all(line.startswith("7 -N 2 -n 2 ") for line in launches)
    assert all("-backend hip" in line and "cuda" not in line for line in launches)


def run_study(tmp_path, script, name, *arguments, env):
    """Really runs it, once and small. Returns the results by case."""
    words = ["study", name, "--repeats", "1", *arguments, "--", "-n", "7", *QUICK.split()]
    submit(tmp_path, script, *words, status=0, env={**ONE_NODE, **env}, launcher=RUNS)
    return {p.parent.name: read_result(p) for p in tmp_path.glob(f"results/{name}/*/run-001.json")}


def test_study_a_runs_on_kokkos_own_product_from_frontiers_script(tmp_path):
    program = kokkos_build()
    results = run_study(tmp_path, "frontier.sbatch", "a", env={"HALOCG": program})
    keys = ("backend", "kokkos_spmv", "tier", "ranks", "transport")
    assert {case: [r["config"][key] for key in keys] for case, r in results.items()} == {
        "staged@8": ["kokkos", "native", "baseline", 8, "staged"],
        "gpu-aware@8": ["kokkos", "native", "baseline", 8, "gpu_mpi"],
    }
    counts = {"MatMult": 200, "VecTDot": 401, "VecNorm": 201, "VecAXPY": 400, "VecAYPX": 199}
    assert {name: results["staged@8"]["events"][name]["count"] for name in counts} == counts
    profiler = {"KOKKOS_PROFILE_LIBRARY": build(target="shims/gpu_profiler.so")}
    for choice in ("vendor", "native"):
        ranges = run(
            f"-mat_type aijkokkos -n 4 -kokkos_spmv {choice}", program=program, env=profiler
        )
        assert ("begin KokkosSparse::spmv[NATIVE" in ranges.err) == (choice == "native")


def test_study_b_runs_with_its_rows_from_summits_script(tmp_path):
    env = {"HALOCG": emulated(), "EMULATED_DEVICES": 6, "EMULATED_GPU_MPI": 1}
    chosen = ["--ranks", "6", "--cases", "cpu,staged,gpu-aware"]
    results = run_study(tmp_path, "summit.lsf", "b", *chosen, env=env)
    assert results.pop("cpu@6")["config"]["backend"] == "cpu"
    rows = {"MatMult", "VecScatterBegin", "VecScatterEnd", "VecCopyFromGpu", "VecCopyToGpu"}
    for case, missing in (("staged@6", 0), ("gpu-aware@6", 2)):
        config, events = results[case]["config"], results[case]["events"]
        assert (config["backend"], config["log_view_blocking"]) == ("cuda", True)
        assert [events[row]["count"] for row in rows & set(events)] == [100] * (5 - missing)


def make_prints(tmp_path, *settings, cray=True):
    """What make would run. Cray's cc knows MPI."""
    env = {"CRAYPE_VERSION": "2", **stand_ins(tmp_path, cc='exec mpicc "$@"')} if cray else None
    made = execute(["make", "-n", "-C", ROOT, *settings, f"BUILD={tmp_path}", "WARNINGS="], env)
    assert made.returncode == 0, made.stderr
    return made.stdout


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ("perlmutter-gpu", ["code=sm_80", "-lnccl"]),
        ("perlmutter-cpu", ["\ncc "]),
        ("crusher", ["--offload-arch=gfx90a", "nccl.hip.o", "-lrccl"]),
        ("el-capitan", ["--offload-arch=gfx942", "-lrccl"]),
        ("alps", ["code=sm_90", "-lnccl", "-mcpu=neoverse-v2"]),
        ("summit", ["code=sm_70"]),
        ("slurm", ["mpicc "]),
    ],
)
def test_site_settings_reach_the_compilers(tmp_path, site, words):
    printed = make_prints(tmp_path, f"SITE={site}", cray=site not in ("slurm", "summit", "alps"))
    assert [word for word in words if word not in printed] == [] and "=native" not in printed


def test_frontier_builds_kokkos_too_when_it_is_named(tmp_path):
    (tmp_path / "include").mkdir()
    defines = "#define KOKKOS_ENABLE_HIP\n#define KOKKOS_ARCH_AMD_GFX90A\n"
    (tmp_path / "include/KokkosCore_config.h").write_text(defines)
    (tmp_path / "include/KokkosKernels_config.h").touch()
    printed = make_prints(tmp_path, "SITE=frontier", f"KOKKOS_ROOT={tmp_path}")
    commands = printed.replace("\\\n", " ")
    assert re.search(r"\nhipcc .*--offload-arch=gfx90a .*library_product.kokkos.o", commands)
    assert "product.hip.o" in printed


def spack_recipe():
    """Returns the recipe, and the stand-in for Spack that took its directives."""
    spack = mock.MagicMock(microarchitecture_flags=lambda spec, language: "-march=znver3")
    for name in ("CudaPackage", "MakefilePackage", "ROCmPackage"):
        setattr(spack, name, type(name, (), {}))
    spack.CudaPackage.cuda_arch_values = ("80", "90")
    spack.ROCmPackage.amdgpu_targets = ("gfx90a", "gfx942")
    systems = [f"spack_repo.builtin.build_systems.{name}" for name in ("cuda", "makefile", "rocm")]
    with mock.patch.dict(sys.modules, dict.fromkeys(["spack.package", *systems], spack)):
        return runpy.run_path(next(ROOT.glob("run/spack/**/package.py")))["Halocg"](), spack


def test_the_spack_recipe_hands_the_gpus_architecture_to_its_libraries():
    _, spack = spack_recipe()
    spack.depends_on.assert_any_call("nccl cuda_arch=90", when="+nccl cuda_arch=90")
    target = "amdgpu_target=gfx942"
    spack.depends_on.assert_any_call(f"rccl {target}", when=f"+rccl {target}")
    spack.depends_on.assert_any_call(f"hipsparse {target}", when=f"+rocm {target}")


def test_the_spack_recipe_looks_for_make_dists_archive_where_spack_is_run(tmp_path, monkeypatch):
    archive = re.search(r"-o (\S+)", make_prints(tmp_path, "dist", cray=False))[1]
    monkeypatch.chdir(tmp_path)
    recipe, spack = spack_recipe()
    assert recipe.url == f"file://{archive}"
    assert archive.endswith(f"/halocg-{spack.version.call_args_list[0].args[0]}.tar.gz")


def test_the_spack_recipe_links_crays_gtl_and_records_the_processor(tmp_path):
    recipe, _ = spack_recipe()
    prefix = mock.MagicMock(include="/rocm/include", __str__=lambda _: "/rocm")
    rocm = types.SimpleNamespace(prefix=prefix, hipcc="hipcc")
    mpi = types.SimpleNamespace(name="cray-mpich", prefix="/pe/8.1/ofi/gnu/12", mpicc="mpicc")
    recipe.compiler = types.SimpleNamespace(openmp_flag="-fopenmp")
    recipe.spec = mock.MagicMock(
        satisfies={"+rocm", "+rccl"}.__contains__,
        variants={"amdgpu_target": types.SimpleNamespace(value=["gfx942"])},
        __getitem__=lambda _, name: mpi if name == "mpi" else rocm,
    )
    printed = make_prints(tmp_path, *recipe.build_targets, cray=False)
    assert re.search(r"-o \S+/halocg .*-lrccl .*-L/pe/8.1/gtl/lib .*-lmpi_gtl_hsa", printed)
    assert re.search(r"BuildInfo.*-march=znver3", printed)


def foms_under(folder):
    found = [read_result(path) for path in folder.rglob("result.json")]
    return {
        result["config"]["tier"]: pytest.approx(result["fom"]["value"], rel=1e-4)
        for result in found
    }


def test_reframe_extracts_the_fom(tmp_path, small_input):
    command = [
        sys.executable,
        "-c",
        "from reframe.frontend.cli import main; main()",
        "-r",
        "-c",
        ROOT / "run/reframe",
    ]
    settings = ["-S", f"input_name={small_input}", "--report-file", "report.json"]
    stand_ins(tmp_path, alone=f'mkdir ~/busy || exit; sleep 1; {build()} "$@"; rmdir ~/busy')
    done = execute(
        [*command, *settings],
        {"HALOCG": tmp_path / "bin/alone", "HOME": tmp_path, "TMPDIR": tmp_path},
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    cases = read_result(tmp_path / "report.json")["runs"][0]["testcases"]
    found = {
        c["tier"]: v[0]
        for c in cases
        for name, v in c["perfvalues"].items()
        if name.endswith(":fom")
    }
    assert len(found) == 2 and found == foms_under(tmp_path / "output")
    for path in (tmp_path / "output").rglob("result.json"):
        assert read_result(path)["events"]["KSPSolve"]["seconds"] > 0


def test_jube_extracts_the_fom(tmp_path, small_input):
    command = ["jube", "run", ROOT / "run/jube/halocg.xml", "-o", "runs", "-r", "--hide-animation"]
    done = execute(command, {"HALOCG": build(), "HALOCG_INPUT": small_input}, cwd=tmp_path)
    rows = re.findall(r"\| +(\w+) \| +(\S+) \| DoFs/sec .* PASSED", done.stdout)
    assert len(rows) == 2, done.stdout + done.stderr
    assert {tier: float(fom) for tier, fom in rows} == foms_under(tmp_path / "runs")
