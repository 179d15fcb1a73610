"""A short, seeded run of each fuzzer. `make fuzz` runs them for longer."""

import re

import pytest
from harness import ROOT, build, execute

RUNS = {"matrix_market": 40000, "petsc_binary": 40000, "options_file": 3000}


@pytest.mark.parametrize("name", RUNS)
def test_fuzzer_finds_nothing(name, tmp_path):
    fuzzer = build("fuzzers", target=f"fuzz/{name}")
    seeds = ROOT / "validate/tests/fuzz/seeds" / name
    flags = ["-seed=1", f"-runs={RUNS[name]}", "-max_len=1024"]
    done = execute([fuzzer, *flags, tmp_path, seeds], {"ASAN_OPTIONS": None}, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-6000:]
    start, end = map(int, re.findall(r"(?:INITED|DONE) +cov: (\d+)", done.stderr))
    assert end > start > 100
