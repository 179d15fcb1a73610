"""Chunks are laid out on OpenMP's threads, whose stacks a site may keep small. A frame that is far
too large steps over the guard page, so a run would not show it."""

import subprocess

from harness import ROOT

MOST_FRAME_BYTES = 64 * 1024


def test_no_layout_keeps_a_large_array_on_the_stack(tmp_path):
    sources = sorted((ROOT / "src" / "layout").glob("*.c"))
    limit = f"-Werror=frame-larger-than={MOST_FRAME_BYTES}"
    command = ["gcc", "-S", "-fopenmp", "-D_GNU_SOURCE", f"-I{ROOT}/src", limit, *sources]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
