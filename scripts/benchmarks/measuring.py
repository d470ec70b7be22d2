"""The tuned kernels and copies of the measuring programs, against CUDA and cuBLAS."""
from typing import Callable, Sequence

from .common import Bench, Row, compare

ELEMENTS = 2 ** 28
BYTES = 2 ** 30
SIDE = 4096


def in_turns(bench: Bench, name: str, goal: float, ours: Sequence[object], row_name: str, key: str,
             theirs: Callable[[], float]) -> Row:
    program, *options = ours
    bench.require_gpu(str(program))
    ferry, peer = [], []
    for _ in range(bench.turns):
        rows = bench.ferry(str(program), *options)
        ferry.append(next(row[key] for row in rows if row["name"] == row_name))
        peer.append(theirs())
    return compare(name, ferry, peer, "GB/s" if key == "gb_per_s" else "GFLOP/s", goal)


def stream(bench: Bench, name: str, goal: float, peer: str, *options: str) -> Row:
    ours = ["ferry-stream", "--arraysize", ELEMENTS, "--kernel", name, "--form", "tuned"]
    return in_turns(bench, name, goal, ours, name, "gb_per_s",
                    lambda: max(bench.peer(peer, *options, ELEMENTS).values()))


def copy(bench: Bench, name: str) -> Row:
    ours = ["ferry-bandwidth", "--link", "host", "--memory", "pinned", "--size", BYTES]
    return in_turns(bench, name, 0.97, ours, name, "gb_per_s",
                    lambda: bench.peer("copies", BYTES)[name])


def product(bench: Bench, name: str, precision: str, goal: float) -> Row:
    ours = ["ferry-matmul", "--n", SIDE, "--precision", precision, "--kernel", "tiled"]
    return in_turns(bench, name, goal, ours, "tiled", "gflop_per_s",
                    lambda: bench.peer("cublas", name, SIDE)[name])


def launch(bench: Bench, name: str) -> Row:
    bench.require_gpu("ferry-launch")
    ferry, peer = [], []
    for _ in range(bench.turns):
        each = {row["launches"]: row["latency_us"] for row in bench.ferry("ferry-launch", "latency")
                if row["name"] == "chain"}
        ferry.append(1e-6 * each["replayed"])
        peer.append(min(bench.peer("launch").values()))
    return compare(name, ferry, peer, "s", 0.85,
                   f"{each['queued']:.1f} us queued, {each['blocking']:.1f} blocking")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "launch": launch,
    "triad": lambda bench, name: stream(bench, name, 0.98, "triad"),
    "dot": lambda bench, name: stream(bench, name, 0.95, "cublas", "dot"),
    "h2d": copy,
    "d2h": copy,
    "sgemm": lambda bench, name: product(bench, name, "f32", 0.6),
    "dgemm": lambda bench, name: product(bench, name, "f64", 0.35),
}
