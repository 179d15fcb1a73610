"""The cases that the judge of speed is held to. As a program, it prints the table of error rates.

Usage: .venv/bin/python validate/tests/support/fleets.py      It takes some minutes.
"""

import json

from harness import ROOT, build, succeeded

NOISES = ["none", "normal", "heavy", "lingering", "recorded"]
EVENTS = ["none", "turbo ends", "slow start"]
TRACE = ROOT / "validate/tests/samples/sample-times.txt"

# About what the two inputs take on a node of today.
ACCEPTANCE = {"samples": 25, "sample_seconds": 72}
SCREEN = {"samples": 16, "sample_seconds": 0.5}
COUPLED = {"coupled": True, "samples": 20}
RECORDED = {"noise": "recorded", "samples": 100}
HALF_SPEED = {"sick": 1, "speed": 0.5, "share": 0.1}

HEALTHY = {
    "`acceptance`, scatter 1%": {**ACCEPTANCE, "scatter": 0.01},
    "`acceptance`, scatter 3%": {**ACCEPTANCE, "scatter": 0.03},
    "`screen`, scatter 1%": {**SCREEN, "scatter": 0.01},
    "`screen`, scatter 3%": {**SCREEN, "scatter": 0.03},
    "Scatter 3%, recorded noise": {**RECORDED, "scatter": 0.03},
    "All lose 16% after a quarter": {**ACCEPTANCE, "scatter": 0.03, "event": "turbo ends"},
    "All start at 0.7": {**ACCEPTANCE, "scatter": 0.03, "event": "slow start"},
    "Coupled, scatter 1%": {**COUPLED, "scatter": 0.01},
    "Coupled, scatter 3%": {**COUPLED, "scatter": 0.03},
    "Coupled, 5 samples": {**COUPLED, "scatter": 0.03, "samples": 5},
}
SICK = {
    "One at 0.8": {**ACCEPTANCE, "sick": 1, "speed": 0.8},
    "One at 0.8, in `screen`": {**SCREEN, "sick": 1, "speed": 0.8},
    "One at 0.8, coupled": {**COUPLED, "sick": 1, "speed": 0.8},
    "One at 0.92, scatter 1%, 200 samples": {
        "sick": 1,
        "speed": 0.92,
        "scatter": 0.01,
        "samples": 200,
    },
    "40% at 0.75": {**ACCEPTANCE, "sick": 0.4, "speed": 0.75},
    "7 in 8 at 0.7": {**ACCEPTANCE, "sick": 0.875, "speed": 0.7},
    "One at 0.5 for a tenth, in 1 spell": {**ACCEPTANCE, **HALF_SPEED},
    "The same in 7 spells, 200 samples": {**HALF_SPEED, "spells": 7, "samples": 200},
    "A fifth of the nodes so": {**HALF_SPEED, "spells": 7, "samples": 200, "sick": 0.2},
}
# The judge misses many of these, because a spell is no longer than a sample, or too short to
# tell from a delay.
BEYOND_REACH = {
    "One at 0.5 for a tenth, in 3 spells": {**ACCEPTANCE, **HALF_SPEED, "spells": 3},
    "The same in 20 spells": {**ACCEPTANCE, **HALF_SPEED, "spells": 20},
    "The same in 1 spell of `screen`": {**SCREEN, **HALF_SPEED},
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
    sample_seconds=1,
):
    """What unit/programs/fleets.c prints. `sick` is a number of nodes, or else their share."""
    if isinstance(sick, float):
        sick = max(1, int(sick * nodes))
    settings = [fleets, nodes, int(coupled), samples, scatter, NOISES.index(noise)]
    settings += [EVENTS.index(event), sick, speed, share, spells, sample_seconds]

    if noise == "recorded":
        lines = TRACE.read_text().splitlines()
        settings += [word for line in lines if not line.startswith("#") for word in line.split()]
    return json.loads(succeeded(build(target="unit/programs/fleets"), *settings, timeout=3000))


def print_row(name, cells):
    print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


def print_table():
    fleets_of = {2: 1000, 4: 1000, 16: 1000, 64: 500, 1000: 200, 10_000: 50}
    print_row("Right, in % of fleets of", [f"{nodes:,}" for nodes in fleets_of])
    print_row("Fleets", fleets_of.values())

    for name, case in {**HEALTHY, **SICK, **BEYOND_REACH}.items():
        tallies = [judged(fleets, nodes, **case) for nodes, fleets in fleets_of.items()]
        print_row(name, [f"{100 * tally['right'] / tally['fleets']:.1f}" for tally in tallies])

    print("80,000 coupled ranks:", judged(50, 80_000, **HEALTHY["Coupled, scatter 3%"]))
    print("10,000 copies:", judged(5, 10_000))


if __name__ == "__main__":
    print_table()
