"""halocg as a ReFrame test. See docs/machines.md."""

import os
import shlex
from pathlib import Path
from typing import Any

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import (
    parameter,
    performance_function,
    run_before,
    sanity_function,
    variable,
)

ROOT = Path(__file__).resolve().parents[2]


@rfm.simple_test
class HalocgTest(rfm.RunOnlyRegressionTest):
    descr = "Jacobi-CG on a named input, judged by the run rules"
    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    sourcesdir = None
    time_limit = "20m"
    tier = parameter(["baseline", "tuned"])
    input_name = variable(str, value="small")
    program = variable(str, value=os.environ.get("HALOCG", str(ROOT / "build/halocg")))
    options = variable(str, value="")

    @run_before("run")
    def set_commands(self) -> None:
        named = ROOT / "inputs" / f"{self.input_name}.opts"
        input_file = shlex.quote(str(named) if named.exists() else self.input_name)
        check = shlex.quote(str(ROOT / "validate/check"))

        self.executable = shlex.quote(self.program)
        # With the event table in each result, a history can trace a loss to a kernel.
        self.executable_opts = ["-options_file", input_file, "-tier", self.tier, "-log_view"]
        self.executable_opts += [self.options, "-json", "result.json"]
        self.postrun_cmds = [f"{check} --input {input_file} --tier {self.tier} result.json"]
        self.keep_files = ["result.json"]

        # Locally no scheduler keeps the tiers off each other's cores, so they take turns. The job's
        # shell holds the lock, on its descriptor 9, until it ends.
        if self.is_local():
            self.prerun_cmds.extend(["exec 9>../halocg.lock", "flock 9"])

    @sanity_function
    def accepted(self) -> Any:
        return sn.assert_found(r"^Check: +PASSED", self.stdout)

    @run_before("performance")
    def set_unit(self) -> None:
        output = os.path.join(self.stagedir, self.job.stdout)
        unit = sn.evaluate(sn.extractsingle(r"^Checked FOM: +\S+ (\S+)", output, 1))
        fom = sn.extractsingle(r"^Checked FOM: +(\S+)", self.stdout, 1, float)
        self.perf_variables["fom"] = sn.make_performance_function(fom, unit)

    @performance_function("GB/s")
    def bandwidth(self) -> Any:
        return sn.extractsingle(r"^Bandwidth: +(\S+)", self.stdout, 1, float)
