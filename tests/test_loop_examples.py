"""The template's examples of many steps, and random numbers, against NumPy.

Only the tests with "copied" in their names need a compiler; the rest run what `make` built.
"""
import math
import re
import shutil
from pathlib import Path

import numpy as np

from harness import BUILD, BUILT_FOR, backend, cases, main, need, refuses, report, run, test
from installed import build, install, make, template_files

ONE_DEVICE = ("--device", 0) if backend() != "host" else ()
SPLITS = [(1, ()), (1, ONE_DEVICE), (3, ()), (2, ("--slice-size", 37))]


def need_maths():
    need(BUILT_FOR != "amdgcn", "a maths library on the device")


def files(inputs, outputs):
    """Saves the inputs, and returns the options that name all the files."""
    for name, values in inputs.items():
        np.save(f"{name}-in.npy", values)
    return ([f"--input-{name}={name}-in.npy" for name in inputs]
            + [f"--output-{name}={name}.npy" for name in outputs])


def lloyd(points, centroids, steps):
    """Returns the centroids, the last labels, and the steps that were needed."""
    for step in range(1, steps + 1):
        labels = np.linalg.norm(points[:, None] - centroids, axis=2).argmin(1)
        before, centroids = centroids, np.array([
            points[labels == c].mean(0) if c in labels else old for c, old in enumerate(centroids)])
        if (before == centroids).all():
            break
    return centroids, labels, step


@cases([(k, steps, *split) for (k, steps), split in zip(
    [(5, 4), (1, 3), (37, 100), (16, 4), (7, 4)], SPLITS + [(2, ("--device-budget", "12KiB"))])])
def k_means_is_numpys(k, steps, ranks, options):
    points = np.random.default_rng(k).normal(size=(1009, 8))
    guess = points[:k] + 100 * (np.arange(k) == 3)[:, None]  # which gets no point
    row, stages = report("example-kmeans", "--steps", steps, *options, *files(
        {"points": points, "centroids": guess}, ["centroids", "labels", "sums"]),
        ranks=ranks)["results"]
    centroids, labels, taken = lloyd(points, guess, steps)
    np.testing.assert_allclose(np.load("centroids.npy"), centroids, atol=1e-13)
    assert (np.load("labels.npy") == labels).all() and row["steps"] == taken and row["verified"]
    assert (np.load("sums.npy")[:, 8] == np.bincount(labels, minlength=k)).all()
    if backend() != "host":
        assert stages["streamed_bytes"] == points.nbytes * ("--device-budget" in options)
        assert stages["loaded_bytes"] == 0


@test
def the_benchmarks_peer_finds_the_same_centroids():
    work = ("--n", 2000, "--steps", 5, "--output-centroids")
    run("example-kmeans", *work, "ours.npy", "--no-check")
    run("baseline-resident", *work, "theirs.npy")
    np.testing.assert_allclose(np.load("ours.npy"), np.load("theirs.npy"), rtol=1e-13)


@cases((n, *split) for n, split in zip([150, 101, 2, 203], SPLITS))
def the_bodies_move_as_in_numpy(n, ranks, options):
    need_maths()
    generator = np.random.default_rng(n)
    x, v, mass = generator.normal(size=(n, 3)), generator.normal(size=(n, 3)), generator.random(n)
    run("example-nbody", "--steps", 6, *options, *files(
        {"bodies": np.c_[x, mass], "velocities": v}, ["bodies", "velocities"]), ranks=ranks)
    for _ in range(6):
        gap = x - x[:, None]
        v = v + 0.01 * np.einsum("ijd,ij,j->id", gap, ((gap ** 2).sum(2) + 0.05 ** 2) ** -1.5, mass)
        x = x + 0.01 * v
    np.testing.assert_allclose(np.load("bodies.npy"), np.c_[x, mass], atol=1e-11)
    np.testing.assert_allclose(np.load("velocities.npy"), v, atol=1e-10)


@test
def the_bodies_have_the_same_bits_on_any_decomposition_resident_or_not():
    need_maths()
    results = set()
    for ranks, options in [(1, ()), (3, ("--slice-size", 11)),
                           (1, (*ONE_DEVICE, "--device-budget", "24KiB"))]:
        stages = report("example-nbody", "--n", 300, "--no-check", *options, "--output-bodies",
                        "b.npy", ranks=ranks)["results"][-1]
        assert backend() == "host" or bool(stages["streamed_bytes"]) == ("24KiB" in options)
        results.add(Path("b.npy").read_bytes())
    assert len(results) == 1


@test
def a_table_of_the_wrong_size_is_refused_and_leaves_the_output():
    need_maths()
    Path("velocities.npy").write_text("earlier")
    options = files({"bodies": np.ones((7, 4)), "velocities": np.ones((9, 3))}, ["velocities"])
    message = run("example-nbody", *options, ranks=2, status=2).stderr
    assert all(word in message for word in ("bodies-in.npy", " 7 ", " 9"))
    assert Path("velocities.npy").read_text() == "earlier"


def random_numbers(seed, index, draw, ranks=1):
    need_maths()
    rows = np.stack(np.broadcast_arrays(*(np.array(x, "u8") for x in (seed, index, draw))), -1)
    names = ["bits", "uniform", "normal"]
    run("random-probe", "--no-check", *files({"rows": rows}, names), ranks=ranks)
    return [np.load(name + ".npy") for name in names]


@test
def philox_gives_its_published_vectors():
    """From kat_vectors in Random123: four words of counter, two of key, and four of result."""
    words = np.array([[int(word, 16) for word in line.split()] for line in [
        "0 0 0 0 0 0 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff " * 6 + "408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 "
        "d16cfe09 94fdcceb 5001e420 24126ea1"]], "<u4")
    index, draw, seed, low, high = words.view("<u8").T
    bits, uniform, normal = random_numbers(seed, index, draw, ranks=2)
    assert (bits == words[:, 6:]).all()
    assert (uniform == (low // 4096 + 0.5) / 2 ** 52).all()
    turn = 2 * np.pi * (high // 4096) / 2 ** 52
    np.testing.assert_allclose(normal, np.sqrt(-2 * np.log(uniform)) * np.cos(turn), rtol=1e-12)


@cases(["seed", "index", "draw"])
def successive_numbers_are_independent_and_have_their_distribution(varied):
    n = 200000
    _, uniform, normal = random_numbers(**{"seed": 7, "index": 1 << 40, "draw": 3,
                                           varied: np.arange(n)})
    assert 0 < uniform.min() and uniform.max() < 1
    for values in (uniform, np.vectorize(math.erfc)(-normal / math.sqrt(2)) / 2):
        assert abs(np.sort(values) - np.arange(n) / n).max() < 1.95 / math.sqrt(n)  # KS at 0.1%
        pairs = np.histogram2d(values[::2], values[1::2], 20, [(0, 1)] * 2)[0]
        chi_squared = ((pairs - pairs.mean()) ** 2).sum() / pairs.mean()
        assert abs(chi_squared - 399) < 4 * math.sqrt(2 * 399)
    for power, mean, variance in [(1, 0, 1), (2, 1, 2), (4, 3, 96)]:
        assert abs((normal ** power).mean() - mean) < 4 * math.sqrt(variance / n)


def copied(example, *edits):
    """`edits` are pairs of old and new text in kernel.c."""
    description = BUILD / "ferry.pc"
    need(description.exists()
         and shutil.which(re.search(r"(?m)^cc=(\S+)", description.read_text())[1]), "the compiler")
    sources = template_files(install() / "share/ferry/template", example)
    for old, new in edits:
        assert old in sources["kernel.c"]
        sources["kernel.c"] = sources["kernel.c"].replace(old, new)
    return build(sources)


@cases(["kmeans", "nbody"])
def a_copied_example_passes_make_check(example):
    need_maths()
    make(Path(copied(example)).parent, "check",
         "ARGS=--steps 2" + " --device host" * (backend() != BUILT_FOR))


@test
def copied_walkers_are_counted_as_by_numpy_on_any_decomposition():
    n, steps = 3000, 4
    x = random_numbers(2024, np.arange(n), np.arange(steps)[:, None])[2].sum(0)
    program = copied("histogram")
    for ranks, options in SPLITS[2:]:
        run(program, "--n", n, "--steps", steps, *options, *files({}, ["x", "counts"]), ranks=ranks)
        np.testing.assert_allclose(np.load("x.npy"), x, atol=1e-13)
        assert (np.load("counts.npy") == np.histogram(x, 64, (-32, 32))[0]).all()


@test
def a_copied_total_may_keep_the_greatest_value_of_each_bin():
    need_maths()
    program = copied("histogram", ("omp atomic", "omp atomic compare"),
                     ("mine[(int)bin] += 1;", "if (mine[k] < walker) { mine[k] = walker; }"),
                     ("int64_t *mine", "int64_t k = (int)bin, walker = begin + i, *mine"),
                     (".table_size = BINS", ".table_size = BINS, .how = FERRY_MAX"))
    run(program, "--n", 3000, *files({}, ["x", "counts"]), ranks=2)
    expected = np.full(64, np.iinfo("i8").min)
    np.maximum.at(expected, (np.load("x.npy") + 32).astype(int), np.arange(3000))
    assert (np.load("counts.npy") == expected).all()


MISTAKES = {"a total that is set": (("+= 1", "= 1"), ("#pragma omp atomic", "")),
            "a bin too many": (("mine[(int)bin]", "mine[begin + i ? (int)bin : BINS]"),),
            "a negative bin": (("mine[(int)bin]", "mine[begin + i == 4999 ? -1 : (int)bin]"),)}


@cases(MISTAKES)
def a_copied_mistake_in_a_total_fails_the_check(mistake):
    need_maths()
    words = {"a bin too many": "past the end", "a negative bin": "before the start"}
    refuses(copied("histogram", *MISTAKES[mistake]), "--n", 5000, status=1,
            saying=["counts", words.get(mistake, "over elements")])


@test
def a_copied_filter_may_wrap_round_and_take_its_taps_from_their_file():
    program = copied("filter", (", .table_size = TAPS", ""),
                     (".neighbours = RADIUS", ".neighbours = RADIUS, .periodic = true"),
                     ("size = slice->size", "size = slice->size, taps = slice->table_sizes[1]"),
                     ("0 : TAPS]", "0 : taps]"), ("k < TAPS", "k < taps"))
    for n, taps in [(5, 17), (1009, 4)]:
        x, weights = np.split(np.random.default_rng(n).normal(size=n + taps), [n])
        run(program, *files({"x": x, "weights": weights}, ["y"]), ranks=3)
        np.testing.assert_allclose(np.load("y.npy"),
                                   np.correlate(np.pad(x, 8, "wrap"), weights)[:n], atol=1e-13)
    refuses(program, saying=["'weights'", "--input-weights"])


main()
