"""ferry-matmul, against NumPy."""
from pathlib import Path

import numpy as np

from harness import (backend, cases, fault, main, number_of, on_gpu, refuses, report, run, test)

DTYPES = {"f64": np.float64, "f32": np.float32}
FILES = ("ferry-matmul", "--a", "a.npy", "--b", "b.npy", "--output", "c.npy", "--repeats", 1)
FIRST_DEVICE = () if backend() == "host" else ("--device", 0)


def save(a, b):
    np.save("a.npy", a)
    np.save("b.npy", b)


def check(kernel, precision, m, n, k):
    """Small whole numbers make every order of summation exact."""
    generator = np.random.default_rng([m, n, k])
    a, b = generator.integers(-50, 50, (m, k)), generator.integers(-50, 50, (k, n))
    save(a, b)
    row, = report(*FILES, *FIRST_DEVICE, "--kernel", kernel, "--precision", precision)["results"]
    assert (row["name"], row["m"], row["n"], row["k"], row["verified"]) == (kernel, m, n, k, True)
    c = np.load("c.npy")
    assert c.dtype == DTYPES[precision] and np.array_equal(c, a @ b)


@cases((kernel, precision, *shape) for precision in DTYPES for kernel, shape in [
    ("cpu", (131, 67, 263)), ("one-team", (31, 33, 77)), ("many-teams", (67, 131, 5)),
    ("tiled", (257, 131, 49)), ("tiled", (1, 1, 1)), ("tiled", (128, 256, 16))])
def each_kernel_gives_numpys_product(kernel, precision, m, n, k):
    check(kernel, precision, m, n, k)


@cases(range(6))
def random_shapes(seed):
    m, n, k = (int(2 ** side) for side in np.random.default_rng(seed).uniform(0, 9, 3))
    check(["tiled", "cpu"][seed % 3 // 2], list(DTYPES)[seed % 2], m, n, k)


@cases(DTYPES)
def every_device_of_every_rank_has_rows(precision):
    document = report("ferry-matmul", "--m", 19, "--n", 23, "--k", 1001, "--precision", precision,
                      ranks=2)
    rows = document["results"]
    for kernel in ("one-team", "many-teams", "tiled"):
        assert [(row["rank"], row["device"]) for row in rows if row["name"] == kernel] == [
            (device["rank"], number_of(device)) for device in document["devices"]]
    for row in rows:
        assert row["verified"] and 0 < row["error"] < 4 * np.finfo(DTYPES[precision]).eps
        assert np.isclose(row["gflop_per_s"] * row["seconds"], 2e-9 * 19 * 23 * 1001)


@cases([("equal terms", 0.1, 200003), ("tiny terms", 1e-22, 50), ("zeros", 0, 7)])
def correct_rounding_errors_pass(_, value, k):
    save(np.full((2, k), value), np.full((k, 3), value))
    assert all(row["verified"] for row in report(*FILES, "--precision", "f32")["results"])


@test
def an_overflow_fails_and_leaves_the_earlier_output():
    save(np.full((2, 2), 1e30), np.full((2, 2), 1e30))
    Path("c.npy").write_text("earlier")
    assert "overflow" in run(*FILES, "--precision", "f32", status=1).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.npy", "b.npy", "c.npy"]
    assert Path("c.npy").read_text() == "earlier"


@cases((precision, block) for precision in DTYPES for block in range(3))
def one_bad_value_in_a_b_or_c_is_caught(precision, block):
    env = fault("stuck", device=2, from_=block, until=block + 1)
    rows = report("ferry-matmul", "--n", 201, "--precision", precision, "--kernel", "tiled",
                  "--repeats", 1, env=env, status=1)["results"]
    assert [(row["device"], row["verified"]) for row in rows] == [(0, True), (1, True), (2, False)]


@test
def a_kernel_that_does_nothing_is_caught():
    result = run("ferry-matmul", "--n", 9, env=fault("lazy"), status=1)
    assert "one-team product" in result.stderr


@cases([((2, 3), (2, 3), "transposed"), ((2, 3, 1), (3, 2), "3-dimensional"),
        ((0, 3), (3, 2), "side of 0")])
def factors_that_do_not_fit(a, b, words):
    save(np.ones(a), np.ones(b))
    refuses(*FILES, saying=words, ranks=2)


@cases([("--n 9", "make it 4"), ("--output a.npy", "replace a factor"), ("--kernel fast", "'fast'"),
        ("--kernel tiled,", "'tiled,'"), ("--precision f32", "[1, 2]"),
        ("--output missing/c.npy", "missing")])
def bad_input(typed, words):
    b = np.ones((3, 4))
    b[1, 2] = 1e300
    save(np.ones((2, 3)), b)
    refuses(*FILES, *typed.split(), saying=words)
    assert not Path("c.npy").exists()


@test
def what_cannot_run_is_refused_or_said_to_be_left_out():
    refuses("ferry-matmul", "--n", 33, "--kernel", "one-team", saying="1024")
    refuses("ferry-matmul", "--n", "2e9", saying="memory", status=3)
    refuses("ferry-matmul", "--a", "a.npy", saying="both")
    assert "Left out: one-team" in run("ferry-matmul", "--n", 33).stdout
    if not on_gpu():
        refuses("ferry-matmul", "--kernel", "cublas", saying="NVIDIA", status=3)


main()
