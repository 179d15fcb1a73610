"""run/nightly under a real Slurm, with a real node_exporter. walks.py has the steps."""

import os
import sys

import pytest
from harness import ROOT, build, execute, need


def walk(slurm, length, folder, env):
    need("sbatch", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "prometheus-node-exporter")
    steps = [sys.executable, ROOT / "validate/tests/nightly/walks.py", length]
    done = execute([ROOT / "validate/tests/support" / slurm, *steps], env, 3000, cwd=folder)
    if "needs Slurm" in done.stderr:
        pytest.skip(done.stderr)
    print(done.stdout)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_one_night(tmp_path, without_charts):
    walk("slurm-on-loopback", "short", tmp_path, {"HALOCG": build(), **without_charts})


@pytest.mark.skipif("HALOCG_WHOLE_WALK" not in os.environ, reason="left to `make nightly-test`")
def test_failures_a_slowed_host_an_accepted_loss_and_recovery(tmp_path):
    env = {
        "HALOCG_ITSELF": build(),
        "SCRIPTED_CLOCK": build(target="shims/scripted_clock.so"),
        "OMPI_MCA_ess_singleton_isolated": None,
    }
    walk("slurm-on-veth", "whole", tmp_path, env)
