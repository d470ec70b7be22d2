"""NumPy references for ferry-poisson, and a short way to call it."""
import struct
import zlib
from pathlib import Path

import numpy as np

from harness import module, report

DTYPES = {"f64": np.float64, "f32": np.float32}


def random_problem(ny, nx, seed=0):
    """Saves and returns a source and an initial guess, with rough edges."""
    f, u = np.random.default_rng([seed, ny, nx]).normal(size=(2, ny, nx))
    return save_problem(100 * f, u)


def save_problem(f, u):
    np.save("f.npy", f)
    np.save("u0.npy", u)
    return f, u


def clear_output(arguments):
    """A solve that falls short would leave an earlier u.npy, and the test would read that."""
    if "u.npy" not in arguments:
        Path("u.npy").unlink(missing_ok=True)


def solve(*arguments, program="ferry-poisson", **options):
    """Runs on the saved problem; returns the field and the report's row."""
    clear_output(arguments)
    document = report(program, "--source", "f.npy", "--initial", "u0.npy", "--output", "u.npy",
                      *arguments, **options)
    return np.load("u.npy"), document["results"][0]


def scaled_source(f, h=None):
    h = h or 1 / (f.shape[1] - 1)
    return (h * h) * f.astype(np.float64)


def sweeps(f, u, count, precision="f64", h=None):
    real = DTYPES[precision]
    g, u = scaled_source(f, h).astype(real), u.astype(real)
    for _ in range(count):
        u[1:-1, 1:-1] = real(0.25) * (((u[1:-1, :-2] + u[1:-1, 2:]) + (u[:-2, 1:-1] + u[2:, 1:-1]))
                                      + g[1:-1, 1:-1])
    return u


def residual(f, u):
    """Relative to that of a zero guess with the same edges."""
    def norm(v):
        around = v[1:-1, :-2] + v[1:-1, 2:] + v[:-2, 1:-1] + v[2:, 1:-1]
        return np.sqrt(np.sum((scaled_source(f)[1:-1, 1:-1] + around - 4 * v[1:-1, 1:-1]) ** 2))

    u = u.astype(np.longdouble)
    edges = u.copy()
    edges[1:-1, 1:-1] = 0
    return float(norm(u) / norm(edges))


def assert_same_bits(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    bits = f"u{found.itemsize}"
    differing = np.argwhere(found.view(bits) != np.ascontiguousarray(expected).view(bits))
    assert not len(differing), f"{len(differing)} points differ, first at {differing[0]}"


def lightness_of(path):
    """Decodes an 8-bit RGB PNG file, and returns its green channel."""
    data, at, stream = Path(path).read_bytes(), 8, b""
    width, height = struct.unpack(">II", data[16:24])
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at:at + 8])
        stream += data[at + 8:at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    lines = np.frombuffer(zlib.decompress(stream), np.uint8).reshape(height, -1)
    green = [[0] * (width + 1)]
    for line in lines:
        row, above = [0], green[-1]
        for x, delta in enumerate(line[2::3].tolist()):
            a, b, c = row[x], above[x + 1], above[x]
            paeth = min((a, b, c), key=lambda v: abs(a + b - c - v))
            row.append((delta + (0, a, b, (a + b) // 2, paeth)[line[0]]) % 256)
        green.append(row)
    return np.array(green)[1:, 1:]


AXES = ["dirichlet,dirichlet", "dirichlet,neumann", "neumann,dirichlet", "neumann,neumann",
        "periodic,periodic"]
BOUNDARIES = [f"{x},{y}" for x in AXES for y in AXES]


class Problem:
    """The discrete equations for any boundary kinds, from their definition."""

    def __init__(self, f, u, bc):
        west, east, south, north = (bc.split(",") * 4)[:4]
        ny, nx = f.shape
        self.x, self.y = self.axis(nx, west, east), self.axis(ny, south, north)
        self.unknown = np.outer(self.y["unknown"], self.x["unknown"])
        self.weight = np.outer(self.y["weight"], self.x["weight"])
        self.singular = self.unknown.all()
        self.first_guess = u
        self.g = self.centred(scaled_source(f, 1 / (nx if west == "periodic" else nx - 1)))

    @staticmethod
    def axis(n, low, high):
        before, after = np.arange(n) - 1, np.arange(n) + 1
        before[0], after[-1] = (n - 1, 0) if low == "periodic" else (1, n - 2)
        unknown, weight = np.ones(n, bool), np.ones(n)
        for end, kind in ((0, low), (-1, high)):
            unknown[end] = kind != "dirichlet"
            weight[end] = 0.5 if kind == "neumann" else 1
        return {"before": before, "after": after, "unknown": unknown, "weight": weight}

    def centred(self, v):
        return v - np.average(v, weights=self.weight) if self.singular else v

    def around(self, u):
        return ((u[:, self.x["before"]] + u[:, self.x["after"]])
                + (u[self.y["before"]] + u[self.y["after"]]))

    def sweeps(self, count, precision="f64"):
        real = DTYPES[precision]
        u, g = self.first_guess.astype(real), self.g.astype(real)
        for _ in range(count):
            u = np.where(self.unknown, real(0.25) * (self.around(u) + g), u)
        return self.centred(u)

    def residual(self, u):
        def norm(v):
            return np.linalg.norm((self.g + self.around(v) - 4 * v)[self.unknown])

        u = u.astype(np.longdouble)
        return float(norm(u) / norm(np.where(self.unknown, 0, u)))

    def solution(self):
        """By SciPy's sparse LU. A singular problem has one point pinned, and is then centred."""
        sparse, linalg = module("scipy.sparse"), module("scipy.sparse.linalg")

        def second_difference(axis):
            one = sparse.identity(len(axis["before"]), format="csr")
            return 2 * one - one[axis["before"]] - one[axis["after"]]

        matrix = sparse.kronsum(second_difference(self.x), second_difference(self.y), "csr")
        free = self.unknown.ravel().copy()
        free[0] &= not self.singular
        u = np.where(free, 0, self.first_guess.ravel())
        u[free] = linalg.spsolve(matrix[free][:, free], (self.g.ravel() - matrix @ u)[free])
        return self.centred(u.reshape(self.g.shape))
