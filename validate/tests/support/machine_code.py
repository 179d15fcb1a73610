"""A compiled kernel's spills and its loads in flight, read from its machine code."""

import re
import sysconfig
from pathlib import Path

from harness import execute

NVDISASM = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin/nvdisasm")


def by_kernel(code, heading):
    """Each kernel's lines, under a name such as `csr_loop<4, 1>`."""
    parts = re.split(heading, code, flags=re.MULTILINE)
    names = execute(["c++filt", *parts[1::2]]).stdout.splitlines()
    return {
        re.sub(r"void |on_\w+::|Row_FORMAT_|Body_|\(.*", "", name): body.splitlines()
        for name, body in zip(names, parts[2::2], strict=True)
    }


def amd_kernels(listing):
    return by_kernel(listing.read_text(), r"^(_Z\w+):")


def nvidia_kernels(cubin):
    return by_kernel(execute([NVDISASM, "-c", cubin]).stdout, r"^\.text\.(_Z\w+):")


def assert_zero_in_every_amd_kernel(code, *keys):
    """Each kernel's metadata is MessagePack, in which a zero is one zero byte."""
    for key in keys:
        values = re.findall(rb"\." + key + rb"(.)", code, re.DOTALL)
        assert len(values) >= 25
        assert set(values) == {b"\0"}, key


def assert_amd_uses_no_scratch(code):
    keys = (b"vgpr_spill_count", b"sgpr_spill_count", b"private_segment_fixed_size")
    assert_zero_in_every_amd_kernel(code, *keys)


def amd_doubles_in_flight(lines):
    """The most at once. `vmcnt(N)` waits until only the last N loads are outstanding."""
    flying, most = [], 0
    for line in lines:
        if "global_load" in line:
            flying.append("dwordx2" in line)
        elif wait := re.search(r"vmcnt\((\d+)\)", line):
            flying = flying[max(len(flying) - int(wait[1]), 0) :]
        most = max(most, sum(flying))
    return most


def nvidia_doubles_in_flight(lines):
    """The most at once. To touch a load's register is to wait for it, and for those before it."""
    flying, most = [], 0
    for line in lines:
        registers = re.findall(r"\bR\d+", line)
        used = [i for i, (register, _) in enumerate(flying) if register in registers]
        flying = flying[max(used, default=-1) + 1 :]
        if load := re.search(r"\bLDG?\.E\S*", line):
            flying.append((registers[0], ".64" in load[0]))
        most = max(most, sum(is_double for _, is_double in flying))
    return most
