"""The pipeline, through ferry-ladder, against CUDA streams and against plain OpenMP."""
from typing import Any, Callable

from .common import Bench, Row, compare

ELEMENTS = 2 ** 28  # of 8 bytes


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


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "pipeline": pinned, "pipeline-malloc": pageable, "overlap": overlap}
