"""The files that src/frozen.list names."""

from harness import ROOT


def frozen_files():
    def files(pattern):
        return {file for path in ROOT.glob(pattern) for file in (path, *path.rglob("*"))}

    frozen = set()
    for line in (ROOT / "src/frozen.list").read_text().splitlines():
        if line.startswith("!"):
            frozen -= files(line[1:])
        elif line and not line.startswith("#"):
            frozen |= files(line)
    return frozen
