"""Four hosts in network namespaces, under Slurm, of which one is sick."""

import pytest
from harness import ROOT, build, execute, need, read_result
from tool_harness import tool

# The links are slow, so that a busy machine's scheduling is small beside their times.
SCRIPT = """
for node in n1 n2 n3 n4; do limit $node 400mbit; done
job() { LD_PRELOAD=$NAPPING srun -O -N 4 "${@:3}" $H $2 -json $1.json >$1.out; }
job healthy "-n 16" -n 4
limit n3 40mbit
job probe "-probe links -repeat 1" -n 4
job solve "-n 16" -n 8
job copies "-n 16 -per_node -repeat 2" -n 8 -m cyclic  # too few samples to call one slow
limit n3 400mbit
job stopped "-n 24 -per_node -min_time 2 -stall_time 1" -n 4 &
until [[ -e stopped.json ]] && grep -qs window_seconds stopped.json.parts*/copy-1; do
  kill -0 $!  # fails if the job has ended
  sleep 0.05
done
kill -STOP $(grep -lz '^SLURM_PROCID=1$' /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3)
! wait $!
"""


def test_the_sick_host_is_named(tmp_path):
    need("srun", "/usr/sbin/slurmctld", "/usr/sbin/slurmd")
    command = [ROOT / "validate/tests/support/slurm-on-veth", "bash", "-ec", SCRIPT]
    env = {
        "H": build(),
        "NAPPING": build(target="shims/napping.so"),
        "OMPI_MCA_ess_singleton_isolated": None,
    }
    done = execute(command, env, cwd=tmp_path)
    if "needs Slurm" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr

    def links(name):
        suspects = read_result(tmp_path / f"{name}.json")["suspects"]
        return [suspect["host"] for suspect in suspects if suspect["kind"] == "link"]

    assert links("healthy") == []
    for name in ("probe", "solve", "copies"):
        assert links(name) == ["n3"], name
        assert "Suspect:       link, rank" in (tmp_path / f"{name}.out").read_text()
    assert tool("check", tmp_path / "probe.json", "--suspects", status=1) == "n3\n"
    assert "suspects on n3" in tool("check", tmp_path / "copies.json", status=1)
    assert "stalled, rank 1 on n2" in tool("check", tmp_path / "stopped.json", status=1)
