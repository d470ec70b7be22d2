"""What a 2-D solve costs at every step of a simulation, with periodic sides, and from files."""
import time
from pathlib import Path
from typing import Callable

from . import boxes
from .common import Bench, Failure, Row, compare, module, output_of
from .poisson import write_source


def against_cufft(bench: Bench, name: str, n: int, goal: float) -> Row:
    bench.require_gpu("bench-solves")
    source, result = write_source(bench, n), bench.scratch / "u.npy"
    ferry, peer = [], []
    for turn in range(bench.turns):
        check = [result] if turn == 0 else []
        row = bench.ferry("bench-solves", "--source", source,
                          *(["--output", result] if check else []))[0]
        ferry.append(row["seconds"])
        figures = bench.peer("cufft", n, source, *check)
        peer.append(figures["seconds"])
        if check and not figures["difference"] <= 1e-6:
            raise Failure(f"Ferry and cuFFT differ by {figures['difference']} of the peak.", 1)
    return compare(name, ferry, peer, "s", goal, f"{row['method']}, {row['iterations']} steps")


def periodic_residual(source: Path, result: Path) -> float:
    numpy = module("numpy")
    f, u = numpy.load(source), numpy.load(result)
    f = (f - f.mean()) / len(f) ** 2
    size = numpy.linalg.norm(f)
    for axis in 0, 1:
        f += numpy.diff(u, 2, axis, u.take([-1], axis), u.take([0], axis))
    return float(numpy.linalg.norm(f) / size)


def periodic(bench: Bench, name: str) -> Row:
    bench.require_gpu("ferry-poisson")
    source, result = write_source(bench, 8192), bench.scratch / "u.npy"
    cycles = ["--method", "multigrid", "--tolerance", 1e-8]
    ferry, peer = [], []
    for turn in range(bench.turns):
        row = bench.ferry("ferry-poisson", "--source", source, "--bc", "periodic", *cycles,
                          *(["--output", result] if turn == 0 else []))[0]
        if turn == 0 and not (residual := periodic_residual(source, result)) <= 1.001e-8:
            raise Failure(f"Ferry's residual is {residual}, not 1e-8.", 1)
        fixed = bench.ferry("ferry-poisson", "--source", write_source(bench, 8193), *cycles)[0]
        ferry.append(row["seconds"])
        peer.append(fixed["seconds"])
    return compare(name, ferry, peer, "s", 0.85,
                   f"{row['iterations']} cycles, and {fixed['iterations']} with fixed sides")


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def files(bench: Bench, name: str, n: int = 10000) -> Row:
    """Whole processes. Each writes a new file, since replacing a large one takes time too."""
    def solve(source: Path) -> float:
        result.unlink(missing_ok=True)
        return seconds_of(lambda: bench.ferry("ferry-poisson", "--source", source, "--output",
                                              result))

    bench.require_gpu("ferry-poisson")
    large, small = write_source(bench, n), write_source(bench, 33)
    result, copy = bench.scratch / "u.npy", bench.scratch / "copy.npy"
    output_of("sync", large)
    ferry, peer = [], []
    for _ in range(bench.turns):
        dd = seconds_of(lambda: output_of("dd", f"if={large}", f"of={copy}", "bs=16M",
                                          "conv=fsync"))
        copy.unlink()
        peer.append(dd + solve(small))
        ferry.append(solve(large))
    if not (residual := bench.peer("jacobi", n, 1, large, result)["residual"]) <= 1.001e-8:
        raise Failure(f"Ferry's residual is {residual}, not 1e-8.", 1)
    return compare(name, ferry, peer, "s", 0.85, f"dd takes {dd:.2f} s")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "fft-8k": lambda bench, name: against_cufft(bench, name, 8193, 1.5),
    "fft-10k": lambda bench, name: against_cufft(bench, name, 10000, 2.0),
    "fft-1k": lambda bench, name: against_cufft(bench, name, 1025, 0.8),
    **boxes.BENCHMARKS,
    "periodic": periodic,
    "files": files,
}
