"""The pipeline, through ferry-ladder and k-means, against CUDA streams and plain OpenMP."""
import math
import statistics
import struct
from pathlib import Path
from typing import Any, Callable

from .common import Bench, Failure, Row, compare

ELEMENTS = 2 ** 28  # of 8 bytes
CLUSTERS, DIMENSIONS, ITERATIONS = 16, 8, 20  # the first two are kmeans.c's


def ladder(bench: Bench, step: str, *options: object) -> list[dict[str, Any]]:
    bench.require_gpu("ferry-ladder")
    return bench.ferry("ferry-ladder", step, "--n", ELEMENTS, "--seed", 1, *options)


def pinned(bench: Bench, name: str) -> Row:
    ferry, peer = [], []
    for _ in range(bench.turns):
        ferry.append(ladder(bench, "pipeline")[0]["gb_per_s"])
        peer.append(max(bench.peer("streams", ELEMENTS).values()))
    return compare(name, ferry, peer, "GB/s", 1.0)


def pageable(bench: Bench, name: str) -> Row:
    ferry, peer = [], []
    for _ in range(bench.turns):
        ferry.append(ladder(bench, "pipeline", "--memory", "malloc")[0]["gb_per_s"])
        peer.append(ladder(bench, "movement", "--memory", "malloc", "--repeats", 1)[0]["gb_per_s"])
    return compare(name, ferry, peer, "GB/s", 2.5)


def overlap(bench: Bench, name: str) -> Row:
    """The peer is the pipeline at depth 1, which beats plain slices: it allocates only once."""
    intensity = 2000
    for _ in range(2):
        _, stages = ladder(bench, "pipeline", "--depth", 1, "--intensity", intensity)
        intensity = round(intensity * stages["copy_in_seconds"] / stages["kernel_seconds"])
    ferry, peer = [], []
    for _ in range(bench.turns):
        row = ladder(bench, "pipeline", "--intensity", intensity)[0]
        ferry.append(row["seconds"])
        row, stages = ladder(bench, "pipeline", "--intensity", intensity, "--depth", 1,
                             "--slice-size", row["slice_size"])
        peer.append(row["seconds"])
    balance = stages["kernel_seconds"] / stages["copy_in_seconds"]
    return compare(name, ferry, peer, "s", 1.7,
                   f"intensity {intensity}, kernel {balance:.2f} times the copy in")


def centroids_in(path: Path) -> tuple[float, ...]:
    count = CLUSTERS * DIMENSIONS
    return struct.unpack(f"={count}d", path.read_bytes()[-8 * count:])


def resident(bench: Bench, name: str) -> Row:
    bench.require_gpu("example-kmeans")
    work = ("--n", ELEMENTS // DIMENSIONS, "--steps", ITERATIONS, "--output-centroids")
    ours, theirs = bench.scratch / "ferry.npy", bench.scratch / "peer.npy"
    ferry, peer = [], []
    for _ in range(bench.turns):
        row, stages = bench.ferry("example-kmeans", *work, ours)
        if stages["streamed_bytes"] or row["steps"] != ITERATIONS:
            raise Failure(f"k-means streamed {stages['streamed_bytes']} bytes, and took "
                          f"{row['steps']} of {ITERATIONS} steps. Is the GPU in use?", 3)
        ferry.append(row)
        peer.append(min(bench.ferry("baseline-resident", *work, theirs),
                        key=lambda tried: float(tried["seconds"])))
        if not all(map(math.isclose, centroids_in(ours), centroids_in(theirs))):
            raise Failure("the centroids of k-means differ from the peer's.", 1)
    steps = [1e3 * statistics.median(row["step_seconds"] for row in rows) for rows in (ferry, peer)]
    return compare(name, [row["seconds"] for row in ferry], [row["seconds"] for row in peer], "s",
                   0.95, f"a later iteration takes {steps[0]:.3g} ms; the peer's {steps[1]:.3g}")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "pipeline": pinned, "pipeline-malloc": pageable, "overlap": overlap, "resident": resident}
