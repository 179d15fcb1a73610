"""Where run/launch puts ranks and threads, and launches whose ranks disagree."""

import os
from pathlib import Path

import pytest
from harness import ROOT, build, environment, execute, run, stand_ins

UNBOUND = {"OMPI_MCA_hwloc_base_binding_policy": None}
# Two sockets of four cores, numbered in turn. CPU c + 8 is the second thread of CPU c's core.
LSCPU = "echo '# a comment'; for c in {0..15}; do echo $((c % 2)),$((c % 2)),$((c % 8)),$c; done"
TASKSET = """[[ $1 != -cp ]] || exec echo "pid $2's current affinity list: $MASK"
echo -n "$2 "; exec "${@:3}"
"""


@pytest.mark.parametrize(
    ("allowed", "mask", "shares"),
    [
        ("0-15", "0-15", ["0,8,2,10,4,12,6,14", "1,9,3,11,5,13,7,15"]),
        ("0-15", "0-15", ["0,8,2,10", "4,12,6,14", "3,11,5,13"]),
        ("1,3-5", "1,3-5", ["4,1", "3,5"]),
        ("0,1,8,9", "0,1,8,9", ["0", "8", "1", "9"]),
        ("0,1", "0,1", [None] * 3),
        ("0-15", "0-7", [None]),
    ],
)
def test_a_rank_gets_its_share_of_the_cores(tmp_path, allowed, mask, shares):
    env = {**stand_ins(tmp_path, lscpu=LSCPU, taskset=TASKSET), "MASK": mask}
    for rank, share in enumerate(shares):
        done = execute(
            [ROOT / "run/pin", allowed, "sh", "-c", "echo $OMP_PROC_BIND $OMP_PLACES"],
            {**env, "MPI_LOCALRANKID": rank, "MPI_LOCALNRANKS": len(shares)},
        )
        assert done.stdout == (f"{share} spread cores\n" if share else "\n"), done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize(
    ("env", "pinned"),
    [({}, True), ({"MPIEXEC": "mpiexec.mpich"}, True), ({"OMP_PROC_BIND": "false"}, False)],
)
def test_real_ranks_are_pinned_apart(env, pinned):
    show = "echo $(grep Cpus_allowed: /proc/self/status) $OMP_PROC_BIND"
    done = execute([ROOT / "run/launch", 2, "sh", "-c", show], {**UNBOUND, **env})
    lines = [line.split() for line in done.stdout.splitlines()]
    first, second = (int(mask.replace(",", ""), 16) for _, mask, _ in lines)
    assert (first & second == 0) == pinned
    assert {binding for _, _, binding in lines} == {"spread" if pinned else "false"}


def test_each_launch_has_a_folder_of_its_own_and_removes_it(tmp_path):
    name = "OMPI_MCA_orte_top_session_dir"
    command = [ROOT / "run/launch", 1, "sh", "-c", 'ls -d "$PMIX_SERVER_TMPDIR"']
    used = [execute(command, {"TMPDIR": tmp_path, name: None}).stdout for _ in range(2)]
    first, second = (Path(path).relative_to(tmp_path).parts[0] for path in used)
    assert first != second and not list(tmp_path.iterdir())
    assert environment()[name] != environment()[name]


def two_ranks(first, second):
    env = {"OMPI_MCA_rmaps_base_oversubscribe": 1}
    return execute([ROOT / "run/launch", 1, *first, ":", "-n", 1, *second], env)


@pytest.mark.parametrize("other", ["-n 5", "", "-n 4 -matmult", "-help"])
def test_ranks_with_other_options_are_refused(other):
    done = two_ranks([build(), "-n", 4], [build(), *other.split()])
    assert (done.returncode, done.stdout) == (2, "")
    assert f"rank 1 was given other options ('{other}')" in done.stderr


def test_ranks_from_other_sources_are_refused(tmp_path):
    sources = run("-n 4 -dry_run").result["build"]["source_hash"].encode()
    other = tmp_path / "halocg"
    other.write_bytes(build().read_bytes().replace(sources, sources[::-1]))
    other.chmod(0o755)
    done = two_ranks([build(), "-n", 4], [other, "-n", 4])
    assert done.returncode == 2 and "rank 1 runs a halocg built from other sources" in done.stderr


MATRIX = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 {}\n"


@pytest.mark.parametrize(
    ("option", "texts", "words"),
    [
        ("-options_file", ["-n 4", "-n 5"], "not the same on rank 1"),
        ("-options_file", ["-n 4", "-n 4"], None),
        ("-options_file", ["-n 4", None], None),
        ("-f", [MATRIX.format(2), MATRIX.format(3)], "differs from node to node"),
        ("-f", [MATRIX.format(2), MATRIX.format(2)], None),
    ],
)
def test_a_file_that_each_rank_has_its_own_copy_of(option, texts, words, tmp_path):
    commands = []
    for rank, text in enumerate(texts):
        (tmp_path / str(rank)).mkdir()
        if text:
            (tmp_path / str(rank) / "input").write_text(text)
        commands.append(["env", "-C", tmp_path / str(rank), build(), option, "input", "-dry_run"])
    done = two_ranks(*commands)
    assert done.returncode == (2 if words else 0), done.stderr
    assert not words or words in done.stderr
