"""The cases that the judge of speed is held to. As a program, it prints the table of error rates.

Usage: .venv/bin/python validate/tests/support/fleets.py [NODES]
NODES is the number of nodes judged for each cell, in as many fleets as that makes.
"""

import json
import sys

from harness import ROOT, build, succeeded

NOISES = ["none", "normal", "heavy", "lingering", "recorded"]
EVENTS = ["none", "turbo ends", "slow start"]
TRACE = ROOT / "validate/tests/samples/sample-times.txt"

HEALTHY = {
    "scatter 1%": {"scatter": 0.01},
    "scatter 3%": {"scatter": 0.03},
    "scatter 3%, normal noise": {"scatter": 0.03, "noise": "normal"},
    "scatter 3%, recorded noise": {"scatter": 0.03, "noise": "recorded", "samples": 100},
    "scatter 3%, 10 samples": {"scatter": 0.03, "samples": 10},
    "all lose 16% after a quarter": {"scatter": 0.03, "event": "turbo ends"},
    "all start at 0.7": {"scatter": 0.03, "event": "slow start"},
    "coupled, scatter 3%": {"scatter": 0.03, "coupled": True, "samples": 40},
    "coupled, all lose 16%": {
        "scatter": 0.03,
        "coupled": True,
        "samples": 40,
        "event": "turbo ends",
    },
}
SICK = {
    "one at 0.8, scatter 2%": {"sick": 1, "speed": 0.8},
    "one at 0.8, recorded noise": {"sick": 1, "speed": 0.8, "noise": "recorded", "samples": 100},
    "one at 0.92, scatter 1%": {"sick": 1, "speed": 0.92, "scatter": 0.01, "samples": 200},
    "one at 0.5 for a tenth, in 1 spell": {"sick": 1, "speed": 0.5, "share": 0.1},
    "the same in 3 spells": {"sick": 1, "speed": 0.5, "share": 0.1, "spells": 3, "samples": 200},
    "the same in 7 spells": {"sick": 1, "speed": 0.5, "share": 0.1, "spells": 7, "samples": 200},
    "the same in 20 spells": {
        "sick": 1,
        "speed": 0.5,
        "share": 0.1,
        "spells": 20,
        "samples": 500,
    },
    "the same in spells of one sample": {"sick": 1, "speed": 0.5, "share": 0.1, "spells": 3},
    "40% at 0.75": {"sick": 0.4, "speed": 0.75},
    "7 in 8 at 0.7": {"sick": 0.875, "speed": 0.7},
    "coupled, one at 0.8": {"sick": 1, "speed": 0.8, "coupled": True, "samples": 40},
}


def judged(
    fleets,
    nodes,
    *,
    coupled=False,
    samples=60,
    scatter=0.02,
    noise="lingering",
    event="none",
    sick=0,
    speed=1,
    share=1,
    spells=1,
):
    """What unit/programs/fleets.c prints. `sick` is a number of nodes, or else their share."""
    if isinstance(sick, float):
        sick = max(1, int(sick * nodes))
    settings = [fleets, nodes, int(coupled), samples, scatter, NOISES.index(noise)]
    settings += [EVENTS.index(event), sick, speed, share, spells]

    if noise == "recorded":
        lines = TRACE.read_text().splitlines()
        settings += [word for line in lines if not line.startswith("#") for word in line.split()]
    return json.loads(succeeded(build(target="unit/programs/fleets"), *settings, timeout=3000))


def print_table(budget):
    sizes = (2, 4, 16, 64, 1000, 10000)
    counts = [min(max(budget // nodes, 1), 1000) for nodes in sizes]
    print("| Right, in % of fleets of", *(f"{nodes:,}" for nodes in sizes), sep=" | ", end=" |\n")
    print("| Fleets", *counts, sep=" | ", end=" |\n")

    for name, case in {**HEALTHY, **SICK}.items():
        tallies = [judged(count, nodes, **case) for count, nodes in zip(counts, sizes, strict=True)]
        cells = [f"{100 * tally['right'] / tally['fleets']:.1f}" for tally in tallies]
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    print_table(int(sys.argv[1]) if sys.argv[1:] else 500_000)
