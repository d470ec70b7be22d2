"""A further solve from Python on arrays of the GPU, against the same from C.

Run as a program, with a library's name, this is the Python side.
"""
import importlib
import json
import shutil
import statistics
import sys
import time
from pathlib import Path
from typing import Callable

from .common import Bench, Failure, Row, compare, module, output_of

SCRIPTS = Path(__file__).resolve().parents[1]
SIDE, REPEATS, ALLOWANCE = 129, 1000, 1e-4


def time_solves(name: str) -> None:
    ferry, library = importlib.import_module("ferry"), importlib.import_module(name)
    place = {"device": "cuda"} if name == "torch" else {}
    f, u = (library.ones((SIDE, SIDE), dtype=library.float64, **place) for _ in range(2))
    solver, seconds = ferry.Poisson(f.shape, device=0), []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = solver.solve(f, initial=0, out=u)
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": statistics.median(seconds), "iterations": result.iterations,
                      "middle": float(u[SIDE // 2, SIDE // 2])}))


def against_c(bench: Bench, name: str) -> Row:
    """The peer's time is C's plus the allowance."""
    numpy, source, answer = module("numpy"), bench.scratch / "ones.npy", bench.scratch / "u.npy"
    numpy.save(source, numpy.ones((SIDE, SIDE)))
    bench.require_gpu("bench-solves")
    folder = bench.scratch / name / "python"
    shutil.copytree(SCRIPTS.parent / "src/bindings/python", folder, dirs_exist_ok=True)
    shutil.copy(bench.bindir / "libferry.so.1", folder.parent)
    ours, theirs = [], []
    for _ in range(bench.turns):
        python = json.loads(output_of("env", f"PYTHONPATH={folder}:{SCRIPTS}", sys.executable, "-B",
                                      "-m", __name__, name.removeprefix("python-")))
        row = bench.ferry("bench-solves", "--source", source, "--output", answer, "--repeats",
                          REPEATS)[0]
        middle = numpy.load(answer)[SIDE // 2, SIDE // 2]
        c = {"iterations": row["iterations"], "middle": middle}
        ours.append(python.pop("seconds"))
        theirs.append(row["seconds"])
        if python != c or abs(middle - 0.07367) > 1e-5:
            raise Failure(f"Python's answer is {python}, and C's {c}.", 1)
    more = statistics.median(ours) - statistics.median(theirs)
    return compare(name, ours, [seconds + ALLOWANCE for seconds in theirs], "s", 1.0,
                   f"{1e3 * more:.3f} ms more than from C")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = dict.fromkeys(
    ["python-cupy", "python-torch"], against_c)

if __name__ == "__main__":
    time_solves(sys.argv[1])
