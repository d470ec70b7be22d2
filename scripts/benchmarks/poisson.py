"""ferry-poisson against one-sweep CUDA kernels. Only the standard library is used."""
import array
import random
from pathlib import Path
from typing import Callable

from .common import Bench, Failure, Row, compare


def write_source(bench: Bench, n: int, rows: int = 0) -> Path:
    """f = 1 + noise. Each row is a window, at a random place, into one long seeded sequence."""
    rows = rows or n
    path = bench.scratch / f"f-{n}-{rows}.npy"
    if not path.exists():
        generator = random.Random(n)
        noise = memoryview(array.array("d", (generator.uniform(0.5, 1.5) for _ in range(64 * n))))
        header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({rows}, {n}), }}"
        with path.open("wb") as file:
            file.write(b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(117).encode() + b"\n")
            for _ in range(rows):
                start = generator.randrange(63 * n)
                file.write(noise[start:start + n])
    return path


def jacobi(bench: Bench, name: str, n: int, sweeps: int, goal: float, *options: object) -> Row:
    bench.require_gpu("ferry-poisson")
    source, result = write_source(bench, n), bench.scratch / "u.npy"
    updates = 1e-9 * sweeps * (n - 2) ** 2
    ferry, peer = [], []
    for turn in range(bench.turns):
        check = [result] if turn == 0 else []
        row = bench.ferry("ferry-poisson", "--source", source, "--method", "jacobi", "--iterations",
                          sweeps, *options, *(["--output", result] if check else []))[0]
        ferry.append(updates / row["seconds"])
        figures = bench.peer("jacobi", n, sweeps, source, *check)
        peer.append(updates / min(figures["16x16"], figures["128x2"]))
        if check and figures["differing"] != 0:
            raise Failure(f"{figures['differing']} points differ between Ferry and CUDA.", 1)
    return compare(name, ferry, peer, "GLUP/s", goal, f"depth {row['fuse']}, same bits")


def multigrid(bench: Bench, name: str, n: int, sweeps: int) -> Row:
    """The peer is the time of so many sweeps; it also checks Ferry's residual."""
    bench.require_gpu("ferry-poisson")
    source, result = write_source(bench, n), bench.scratch / "u.npy"
    ferry, peer = [], []
    for turn in range(bench.turns):
        check = [result] if turn == 0 else []
        row = bench.ferry("ferry-poisson", "--source", source, "--method", "multigrid",
                          "--tolerance", 1e-8, *(["--output", result] if check else []))[0]
        ferry.append(row["seconds"])
        figures = bench.peer("jacobi", n, sweeps, source, *check)
        peer.append(min(figures["16x16"], figures["128x2"]))
        if check and not figures["residual"] <= 1.001e-8:
            raise Failure(f"Ferry's residual is {figures['residual']}, not 1e-8.", 1)
    return compare(name, ferry, peer, "s", 1.0, f"{row['iterations']} cycles")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "sweep": lambda bench, name: jacobi(bench, name, 10240, 2000, 0.98, "--fuse", 1),
    "jacobi": lambda bench, name: jacobi(bench, name, 10240, 2000, 5.7),
    "jacobi-5k": lambda bench, name: jacobi(bench, name, 5000, 2000, 2.5),
    "multigrid": lambda bench, name: multigrid(bench, name, 8193, 60),
    "multigrid-10k": lambda bench, name: multigrid(bench, name, 10000, 80),
}
