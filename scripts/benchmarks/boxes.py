"""Further solves in a channel and in free space, against cuFFT's solve of a periodic box."""
from typing import Any, Callable

from .common import Bench, Failure, Row, compare, module


def second_differences(u: Any, axis: int) -> Any:
    return module("numpy").diff(u, 2, axis, u.take([-1], axis), u.take([0], axis))


def channel_flaw(f: Any, u: Any) -> float:
    """The residual of the cells of bench-solves, relative to its source."""
    numpy, n = module("numpy"), len(f)
    faces = numpy.tanh(numpy.linspace(-2, 2, n + 1))
    heights = numpy.diff(faces)[:, None, None]
    source = heights * (f - (heights * f).sum() / (heights.sum() * n * n))
    flows = numpy.diff(u, axis=0) / ((heights[1:] + heights[:-1]) / 2)
    residual = source + numpy.diff(flows, axis=0, prepend=0, append=0)
    for axis in 1, 2:
        residual += heights * n * n * second_differences(u, axis)
    return float(numpy.linalg.norm(residual) / numpy.linalg.norm(source)) / 1e-8


def open_flaw(f: Any, u: Any) -> float:
    """The residual inside, and Coulomb's law at two corners, where the source is 0."""
    numpy, n = module("numpy"), len(f)
    residual = f + n * n * sum(second_differences(u, axis) for axis in range(3))
    flaws = [numpy.linalg.norm(residual[1:-1, 1:-1, 1:-1]) / numpy.linalg.norm(f) / 1e-8]
    for corner in 0, n - 1:
        z, y, x = (along - corner for along in numpy.ogrid[:n, :n, :n])
        potential = (f / numpy.maximum(numpy.sqrt(x * x + y * y + z * z), 1)).sum()
        flaws.append(abs(4 * numpy.pi * n * n * u[corner, corner, corner] / potential - 1) / 1e-4)
    return float(numpy.max(flaws))


def against_cufft(bench: Bench, name: str, n: int, peers_size: int, goal: float) -> Row:
    bench.require_gpu("bench-solves")
    numpy, is_open = module("numpy"), name == "open"
    source, result = bench.scratch / "box.npy", bench.scratch / "u.npy"
    f = numpy.random.default_rng(n).uniform(0.5, 1.5, (n, n, n))
    if is_open:
        f = numpy.pad(f[n // 4:, n // 4:, n // 4:], n // 8)
    numpy.save(source, f)
    ferry, peer = [], []
    for turn in range(bench.turns):
        row = bench.ferry("bench-solves", "--source", source, *["--open"] * is_open,
                          *(["--output", result] if turn == 0 else []))[0]
        if turn == 0 and not (open_flaw if is_open else channel_flaw)(f, numpy.load(result)) <= 1:
            raise Failure("Ferry's answer does not solve the problem.", 1)
        ferry.append(row["seconds"])
        peer.append(bench.peer("cufft_box", peers_size)["seconds"])
    source.unlink()
    return compare(name, ferry, peer, "s", goal, row["method"])


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "channel-128": lambda bench, name: against_cufft(bench, name, 128, 128, 0.5),
    "channel-512": lambda bench, name: against_cufft(bench, name, 512, 512, 0.8),
    "open": lambda bench, name: against_cufft(bench, name, 256, 512, 1.5),
}
