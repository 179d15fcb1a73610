"""The tools and scripts run on Python 3.6."""

import sys

from harness import ROOT, succeeded


def is_python(path):
    if not path.is_file():
        return False
    return path.suffix == ".py" or path.read_bytes().startswith(b"#!/usr/bin/env python")


def test_halokit_and_every_script_keep_to_python_3_6():
    scripts = [path for path in (*ROOT.glob("run/*"), *ROOT.glob("validate/*")) if is_python(path)]
    for name in ("run/compare-probes", "run/study", "validate/check", "validate/report"):
        assert ROOT / name in scripts

    vermin = [sys.executable, "-c", "import vermin; vermin.main()"]
    options = ["--target=3.6-", "--eval-annotations", "--violations", "--processes=1"]
    succeeded(*vermin, *options, ROOT / "validate/halokit", *scripts)
