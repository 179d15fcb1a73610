"""HIP for gfx942, with a real RCCL. Only `make rocm-test` collects this; it needs no GPU."""

import re

import machine_code
from harness import build, execute, run


def for_mi300a():
    return build("rocm", "HIP=1", "RCCL=1", "HIP_ARCH=gfx942", "WERROR=1", "CFLAGS=-O1")


def test_the_kernels_are_for_gfx942_and_use_no_scratch_memory():
    code = for_mi300a().read_bytes()
    assert set(re.findall(rb"amdhsa--(gfx[0-9a-f]+)", code)) == {b"gfx942"}
    machine_code.assert_amd_uses_no_scratch(code)


def test_rccl_is_linked():
    assert "[librccl.so" in execute(["readelf", "--dynamic", for_mi300a()]).stdout
    assert "ncclAllReduce" in execute(["nm", "--undefined-only", for_mi300a()]).stdout


def test_it_starts_and_exits_cleanly_with_those_libraries():
    hidden = {"HIP_VISIBLE_DEVICES": "-1"}
    assert run("-n 8 -repeat 1 -roofline false", program=for_mi300a(), env=hidden).result["valid"]
    done = run("-backend hip -transport rccl", program=for_mi300a(), env=hidden, status=3)
    assert "no HIP device can be used" in done.err
