"""slurm.sbatch under a real Slurm, on this machine's node and on a made-up one."""

import collections
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, build, execute, need, read_result, stand_ins

SCRIPT = ROOT / "run/sites/slurm.sbatch"
# Stands in for halocg, and leaves where Slurm and OpenMP were told to put the rank.
RANK = """exec >>ranks
echo $SLURM_PROCID $SLURM_CPU_BIND_LIST $OMP_NUM_THREADS $OMP_PLACES $OMP_PROC_BIND
((SLURM_PROCID)) || scontrol -o show job $SLURM_JOB_ID >job"""
# Options for sbatch and the script; then the ranks, and each one's cores and threads.
JOBS = {
    "--ntasks-per-node=2 SCRIPT tiny": (2, 8, 8),
    "--ntasks-per-node=8 SCRIPT tiny": (8, 2, 2),
    "SCRIPT tiny": (16, 1, 1),
    "--hint=nomultithread SCRIPT tiny": (16, 1, 1),
    "--hint=nomultithread -n 2 -c 3 SCRIPT tiny": (2, 8, 3),
    "SCRIPT study noise --ranks 4 --repeats 1 --cases first": (4, 4, 1),
}


def submit(folder, job, env):
    need("sbatch", "/usr/sbin/slurmctld", "/usr/sbin/slurmd")
    folder.mkdir(exist_ok=True)
    words = [SCRIPT if word == "SCRIPT" else word for word in job.split()]
    command = [ROOT / "validate/tests/support/slurm-on-loopback", "sbatch", *words]
    done = execute(command, {"HALOCG_ROOT": ROOT, **env}, cwd=folder)
    if "needs Slurm" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr


def check_real_run(folder):
    assert (folder / "halocg-1.out").read_text().endswith("Check:         PASSED\n")
    ranks = read_result(folder / "results/slurm/own/1.json")["machine"]["placement"]
    assert len({rank["cpus"] for rank in ranks}) == len(ranks)


def test_the_script_runs_here_and_spreads_over_two_sockets_of_eight_cores(tmp_path):
    (tmp_path / "own.opts").write_text("-n 16\n")
    env = {
        **stand_ins(tmp_path, rank=RANK),
        "HALOCG": "rank",
        "MADE_UP_CPUS": build(target="shims/made_up_cpus.so"),
        "SLURM_MPI_TYPE": "none",
        "OMP_NUM_THREADS": None,
    }
    folders = [tmp_path / str(number) for number in range(len(JOBS))]
    with ThreadPoolExecutor(len(JOBS) + 1) as pool:  # a Slurm each, because it mostly waits
        real = pool.submit(submit, tmp_path, "SCRIPT own.opts", {"HALOCG": build()})
        list(pool.map(submit, folders, JOBS, [env] * len(JOBS)))
        real.result()
    check_real_run(tmp_path)
    for folder, (job, (ranks, cores, threads)) in zip(folders, JOBS.items(), strict=True):
        lines = (folder / "ranks").read_text().splitlines()
        assert len(lines) == ranks, job
        users = collections.Counter()
        for rank, masks, *openmp in map(str.split, lines):
            mask = int(masks.split(",")[int(rank)], 16)
            own = {cpu % 16 for cpu in range(32) if mask >> cpu & 1}
            assert len(own) == cores and len({core // 8 for core in own}) == 1, (job, masks)
            assert openmp == [str(threads), "cores", "spread"], job
            users.update(own)
        assert users == dict.fromkeys(range(16), 1), job
        assert " MinMemoryNode=0 " in (folder / "job").read_text()
