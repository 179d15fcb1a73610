"""A run says when it leaves most of the cores that it could have had idle, and only then."""

import re

import pytest
from emulation import run_emulated
from harness import build, run

QUICK = "-n 4 -repeat 1 -roofline false -screen_links false"
CORES = 8


def node(folder, masks, quota="max", **settings):
    """The environment of a node on which CPUs k and k + 8 are one core's hardware threads."""
    files = {
        "proc/self/cgroup": "0::/job",
        "proc/self/mountinfo": "30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "sys/fs/cgroup/job/cpu.max": f"{quota} 100000",
    }
    for cpu in range(2 * CORES):
        siblings = f"{cpu % CORES},{cpu % CORES + CORES}"
        files[f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")

    return {
        "LD_PRELOAD": build(target="shims/made_up_node.so"),
        "OMP_PROC_BIND": "false",
        "SLURM_CPUS_ON_NODE": None,
        "MADE_UP_ROOT": folder,
        "MADE_UP_MASKS": masks,
        "MADE_UP_LAUNCHER": "ffff",
        "MADE_UP_CPUSET": "ffff",
        **settings,
    }


def cores_used(done):
    found = re.search(r"most cores idle .* uses (\d+ of \d+);", " ".join(done.result["warnings"]))
    return found and found.group(1)


@pytest.mark.parametrize(
    ("masks", "options", "settings", "said"),
    [
        ("1", "", {}, "1 of 8"),  # as mpirun binds a lone rank
        ("ffff", "-threads 3", {}, "3 of 8"),
        ("ffff", "-threads 4", {}, None),  # half the cores, and a quarter of the CPUs
        ("707", "-threads 6", {}, "3 of 8"),
        ("1", "", {"MADE_UP_CPUSET": "303"}, None),
        ("1", "", {"MADE_UP_CPUSET": "f0f"}, "1 of 4"),
        ("1", "", {"MADE_UP_LAUNCHER": "303"}, None),
        ("ffff", "", {"quota": 200000}, None),
        ("ffff", "", {"SLURM_CPUS_ON_NODE": 4}, None),
        ("ffff", "", {"SLURM_CPUS_ON_NODE": 12}, "1 of 6"),
        ("ffff", "-dry_run", {}, None),
        ("3 c", "-threads 2 -per_node -ranks_per_copy 1", {}, None),
        ("1 2", "-per_node", {}, "2 of 8"),
        ("1 2", "-probe barrier -probe_its 1", {}, None),
    ],
)
def test_idle_cores_are_counted_among_those_on_offer(masks, options, settings, said, tmp_path):
    env = node(tmp_path, masks, **settings)
    assert cores_used(run(QUICK, options, ranks=len(masks.split()), env=env)) == said


def test_a_gpu_needs_no_cores(tmp_path):
    assert cores_used(run_emulated(QUICK, env=node(tmp_path, "1"))) is None
