"""The cases that the judge of speed is held to. As a program, it prints the table of error rates.

Usage: .venv/bin/python validate/tests/support/fleets.py      It takes some minutes.
"""

import json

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


def print_row(name, cells):
    print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


def print_table():
    fleets_of = {2: 1000, 4: 1000, 16: 1000, 64: 500, 1000: 100, 10_000: 50}
    print_row("Right, in % of fleets of", [f"{nodes:,}" for nodes in fleets_of])
    print_row("Fleets", fleets_of.values())

    for name, case in {**HEALTHY, **SICK}.items():
        tallies = [judged(fleets, nodes, **case) for nodes, fleets in fleets_of.items()]
        print_row(name, [f"{100 * tally['right'] / tally['fleets']:.1f}" for tally in tallies])

    print("80,000 coupled ranks:", judged(100, 80_000, **HEALTHY["coupled, scatter 3%"]))
    print("10,000 copies:", judged(5, 10_000))


if __name__ == "__main__":
    print_table()
