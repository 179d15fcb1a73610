"""A launch that spoils the figure is pointed out, and one that does not is left in peace."""

import os
import signal
import subprocess
import time

import pytest
from harness import ROOT, build, environment, execute, read_result, run

QUICK = "-n 4 -repeat 1 -roofline false"
CACHE = 32 * 2**20


def on_made_up_node(folder, masks, threads=1, cgroup=None, size="-n 4", status=0):
    """Four cores; CPUs k and k + 4 are one core's hardware threads, and two cores share a cache."""
    files = dict(cgroup or {})
    for cpu in range(8):
        at, core, first = f"sys/devices/system/cpu/cpu{cpu}", cpu % 4, cpu & 2
        files[f"{at}/topology/thread_siblings_list"] = f"{core},{core + 4}"
        files[f"{at}/cache/index3/size"] = f"{CACHE // 1024}K"
        files[f"{at}/cache/index3/shared_cpu_list"] = f"{first}-{first + 1},{first + 4}-{first + 5}"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    settings = [f"LD_PRELOAD={build(target='shims/made_up_node.so')}", f"MADE_UP_ROOT={folder}"]
    command = [ROOT / "run/launch", len(masks.split()), "env", *settings, f"MADE_UP_MASKS={masks}"]
    command += [build(), *size.split(), "-threads", threads, "-json", folder / "result.json"]
    done = execute(command, {"OMP_PROC_BIND": "false"})
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else read_result(folder / "result.json")


def complaints(result):
    return " ".join(warning for warning in result["warnings"] if "in cache" not in warning)


@pytest.mark.parametrize(
    ("masks", "threads", "words", "caches"),
    [
        ("1 2", 1, "", 1),
        ("1", 1, "", 1),
        ("f", 4, "", 2),
        ("ff", 8, "", 2),
        ("ff ff", 2, "", 2),
        ("1 1 4", 1, "2 of 3 ranks share cores, with each other", 2),
        ("3 6", 2, "2 of 2 ranks share cores, with each other", 2),
        ("3", 3, "share cores, with each other or among their own threads", 1),
        ("1 10", 1, "hardware threads, while other cores of the node idle", 1),
        ("33", 4, "hardware threads, while other cores of the node idle", 1),
    ],
)
def test_shared_cores_and_the_caches_reached(masks, threads, words, caches, tmp_path):
    result = on_made_up_node(tmp_path, masks, threads)
    assert words in complaints(result) if words else not complaints(result)
    assert result["roofline"]["cache_bytes"] == caches * CACHE


def in_cgroup(line, mounted, files, root="/"):
    kind = "cgroup2 cgroup2 rw" if line.startswith("0::") else f"cgroup cgroup rw,{mounted}"
    return {
        "proc/self/cgroup": f"9:cpuset:/other\n{line}",
        "proc/self/mountinfo": f"30 25 0:26 {root} /sys/fs/cgroup/{mounted} rw shared:9 - {kind}",
        **{f"sys/fs/cgroup/{mounted}/{name}": text for name, text in files.items()},
    }


QUOTA = {"job/cpu.cfs_quota_us": "150000"}
VERSION_2 = in_cgroup("0::/job/step", "", {"job/cpu.max": "200000 100000"})
VERSION_1 = in_cgroup("3:cpu,cpuacct:/job", "cpu,cpuacct", QUOTA)
CENTOS_7 = in_cgroup("3:cpuacct,cpu:/job", "cpu,cpuacct", QUOTA)
CONTAINER = in_cgroup(r"3:cpu:/a\x2db/job", "cpu", QUOTA, root=r"/a\134x2db")


@pytest.mark.parametrize(
    ("cgroup", "masks", "threads", "throttled"),
    [
        (VERSION_2, "f", 2, False),
        (VERSION_2, "f", 3, True),
        (VERSION_1, "1 2", 1, True),
        (CENTOS_7, "f", 2, True),
        (CONTAINER, "f", 2, True),
    ],
)
def test_a_cpu_quota(cgroup, masks, threads, throttled, tmp_path):
    assert ("quota" in complaints(on_made_up_node(tmp_path, masks, threads, cgroup))) == throttled


MEMORY_LIMITS = {
    "max": in_cgroup("0::/job", "unified", {"job/memory.max": "100000000"}),
    "high": in_cgroup("0::/job", "", {"job/memory.max": "max", "job/memory.high": "100000000"}),
    "version 1": in_cgroup("4:memory,cpu:/", "cpu,memory", {"memory.limit_in_bytes": "100000000"}),
    "no overcommit": {
        "proc/sys/vm/overcommit_memory": "2",
        "proc/meminfo": "MemTotal: 8000000 kB\nCommitLimit: 4100000 kB\nCommitted_AS: 4000000 kB",
    },
}


@pytest.mark.parametrize("kind", MEMORY_LIMITS)
def test_a_memory_limit_sizes_and_refuses(kind, tmp_path):
    node = (tmp_path, "1", 1, MEMORY_LIMITS[kind])
    plan = on_made_up_node(*node, "-memory_fraction 1 -dry_run")["plan"]
    assert plan["max_rank_bytes"] == pytest.approx(1e8, rel=0.1)
    assert "not enough memory" in on_made_up_node(*node, "-n 110 -fixed_its 1", status=3)


@pytest.mark.parametrize("env", [{}, {"BEFORE_MPI": 1}])
def test_a_build_for_another_processor_names_the_setting(env):
    env = {**env, "LD_PRELOAD": build(target="shims/unknown_instruction.so")}
    assert "ARCH_FLAGS=" in run(QUICK, env=env, status=3).err


def test_unbound_ranks_that_pin_their_threads_alike():
    result = run(QUICK, ranks=2, env={"OMP_PROC_BIND": "true"}).result
    first = str(min(os.sched_getaffinity(0)))
    assert [place["cpus"] for place in result["machine"]["placement"]] == [first, first]
    assert "share cores" in complaints(result)


def test_time_without_a_processor_is_recorded(tmp_path):
    command = [build(), "-n", "16", "-min_time", "0.4", "-json", tmp_path / "result.json"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as job:
        while job.poll() is None:
            for number, seconds in ((signal.SIGSTOP, 0.02), (signal.SIGCONT, 0.01)):
                job.send_signal(number)
                time.sleep(seconds)
    result = read_result(tmp_path / "result.json")
    assert 0 < result["cpu_time"]["seconds"] < 0.8 * result["cpu_time"]["wall_seconds"]
    assert "got CPU time for only" in complaints(result)


def test_another_mpis_launcher_is_refused():
    own_folder = 'OMPI_MCA_orte_top_session_dir+=$PMI_RANK exec "$0" -n 4'  # they are two jobs
    done = execute(["mpiexec.mpich", "-n", 2, "bash", "-c", own_folder, build()])
    assert (done.returncode, done.stdout) == (2, "")
    assert "started 2 ranks" in done.stderr


def test_a_schedulers_step_is_a_launcher_and_a_batch_script_is_not():
    run(QUICK, env={"SLURM_NTASKS": 8, "SLURM_NPROCS": 8})
    for count in ("SLURM_STEP_NUM_TASKS", "PALS_LOCAL_SIZE"):
        assert count in run(QUICK, env={count: 8}, status=2).err
