"""One of eight shares of a grid, against an eighth of the time of the whole grid.

A share is what a middle rank does, with itself as both neighbours. The ratio is an upper bound on
the parallel efficiency of eight GPUs, with no network in it.
"""
import filecmp
import json
import os
import sys
from pathlib import Path
from typing import Any, Callable

from .common import Bench, Failure, Row, compare, output_of
from .poisson import write_source

RANKS = 8
JACOBI = ("--method", "jacobi", "--iterations", 16000)
MULTIGRID = ("--method", "multigrid", "--iterations", 40)


def share(bench: Bench, name: str, n: int, halo: str, method: tuple[object, ...],
          goal: float) -> Row:
    def solve(*options: object, **variables: str) -> dict[str, Any]:
        return bench.ferry("ferry-poisson", *method, *options, **variables)[0]

    bench.require_gpu("ferry-poisson")
    problem = ("--source", write_source(bench, n, n // RANKS), "--bc",
               "dirichlet,dirichlet,periodic,periodic")
    expected, result = bench.scratch / "expected.npy", bench.scratch / "u.npy"
    solve(*problem, "--output", expected, *(("--fuse", 1) if method is JACOBI else ()))
    ferry, peer = [], []
    for _ in range(bench.turns):
        row = solve(*problem, "--output", result, "--halo", halo, FERRY_LOOPBACK="y")
        if not filecmp.cmp(expected, result, shallow=False):
            raise Failure("the subdomain's field differs from that of a run without messages.", 1)
        ferry.append(row["solve_seconds"])
        peer.append(solve("--source", write_source(bench, n))["solve_seconds"] / RANKS)
    return compare(name, ferry, peer, "s", goal,
                   f"{row['halo']} halos take {row['halo_seconds'] / row['solve_seconds']:.0%}, "
                   "same bits")


def prediction(bench: Bench, name: str) -> Row:
    """ferry-scaling's predicted time on a rank for each core, against a real run. Needs no GPU."""
    def seconds(*mode: object) -> float:
        report = output_of(sys.executable, Path(__file__).parents[1] / "scaling", "--bindir",
                           bench.bindir, "--device", "host", "--ranks", ranks, "--sizes", 2000,
                           "--iterations", 400, "--repeats", 1, "--json", *mode,
                           OMP_NUM_THREADS="1")
        return float(json.loads(report)["results"][0]["seconds"])

    ranks = max(min(len(os.sched_getaffinity(0)), RANKS), 2)
    turns = [(seconds("--predict", "--latency", 1, "--bandwidth", 10), seconds())
             for _ in range(bench.turns)]
    row = compare(name, [turn[0] for turn in turns], [turn[1] for turn in turns], "s", 0.8,
                  f"predicted and real, on {ranks} cores")
    row.ratio = min(row.ratio, 1 / row.ratio)
    return row


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "share-10k": lambda bench, name: share(bench, name, 10000, "auto", JACOBI, 0.65),
    "share-10k-staged": lambda bench, name: share(bench, name, 10000, "staged", JACOBI, 0.45),
    "share-10k-direct": lambda bench, name: share(bench, name, 10000, "direct", JACOBI, 0.85),
    "share-5k-direct": lambda bench, name: share(bench, name, 5000, "direct", JACOBI, 0.65),
    "share-multigrid": lambda bench, name: share(bench, name, 10000, "direct", MULTIGRID, 0.5),
}
