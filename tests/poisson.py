"""NumPy references for ferry-poisson, and a short way to call it."""
import numpy as np

from harness import report

DTYPES = {"f64": np.float64, "f32": np.float32}


def random_problem(ny, nx, seed=0):
    """Saves and returns a source and a first guess, with rough edges."""
    f, u = np.random.default_rng([seed, ny, nx]).normal(size=(2, ny, nx))
    return save_problem(100 * f, u)


def save_problem(f, u):
    np.save("f.npy", f)
    np.save("u0.npy", u)
    return f, u


def solve(*arguments, program="ferry-poisson", **options):
    """Runs on the saved problem; returns the field and the report's row."""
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
