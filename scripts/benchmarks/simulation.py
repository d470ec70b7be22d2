"""The row `heat`'s steps through ferry.Simulation, a hundred to a call, against the program's.

Run as a program, with the first and the last field's files, this is the Python side.
"""
import filecmp
import importlib.util
import json
import os
import sys
import time
from pathlib import Path
from typing import Callable

from .common import Bench, Failure, Row, compare, output_of
from .poisson import write_source
from .stencils import CASES, FOLDER, SIDE, simulate

SCRIPTS = Path(__file__).resolve().parents[1]
HEAT, STEPS_PER_CALL = CASES["heat"], 100


def time_steps(first: str, last: str) -> None:
    """By the wall's clock, but without the check, which the program's time lacks too."""
    ferry = importlib.import_module("ferry")
    with ferry.Simulation(SCRIPTS.parent / FOLDER / "stencil.c", input=first, device=0) as sim:
        sim.advance(0)
        start = time.perf_counter()
        for _ in range(HEAT.steps // STEPS_PER_CALL):
            sim.advance(STEPS_PER_CALL)
        seconds = time.perf_counter() - start - sim.report()["check_seconds"]
        sim.write("u", last)
        print(json.dumps({**sim.report(), "seconds": seconds}))


def against_the_program(bench: Bench, name: str) -> Row:
    if not importlib.util.find_spec("ferry"):
        raise Failure("this Python has no ferry. Install this build, and set PYTHONPATH to "
                      "PREFIX/lib/python.", 2)
    bench.require_gpu(f"{FOLDER}/{HEAT.program}")
    lasts = bench.scratch / "python.npy", bench.scratch / "program.npy"
    path = os.pathsep.join(filter(None, [str(SCRIPTS), os.environ.get("PYTHONPATH")]))
    ours, theirs = [], []
    for _ in range(bench.turns):
        python = json.loads(output_of(sys.executable, "-B", "-m", __name__,
                                      write_source(bench, SIDE), lasts[0], PYTHONPATH=path))
        row = simulate(bench, HEAT, "--output", lasts[1])
        if not python["verified"] or not filecmp.cmp(lasts[0], lasts[1], shallow=False):
            raise Failure("Python's last field is not the program's.", 1)
        ours.append(1e-9 * SIDE ** 2 * HEAT.steps / python["seconds"])
        theirs.append(row["gpoints_per_s"])
    return compare(name, ours, theirs, "Gpoint/s", 0.97,
                   f"depths {python['fuse']} and {row['fuse']}, same bits")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {"python-simulation": against_the_program}

if __name__ == "__main__":
    time_steps(*sys.argv[1:])
