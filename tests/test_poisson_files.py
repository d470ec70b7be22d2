"""What ferry-poisson refuses, and what it leaves on disk."""
import os
import resource
import stat
from pathlib import Path

import numpy as np

from array_files import save_h5, save_matlab
from harness import built_with, cases, main, need, refuses, run, test
from poisson import Problem, assert_same_bits, lightness_of, random_problem, save_problem, solve

# If a run with these got as far as the solve, it would not end.
ENDLESS = ("ferry-poisson", "--method", "jacobi", "--iterations", "1e15")
BUILT_IN = ("--nx", 50, "--ny", 40)
FILES = ("--source", "f.npy", "--initial", "u0.npy")


@cases([">f8", "<f4", "<f2", ">i2", "u1", "?", "longdouble"])
def any_real_file_gives_the_result_of_its_f64_copy(dtype):
    f, u = (np.abs(a).clip(0, 200).astype(dtype) for a in random_problem(23, 31))
    results = []
    for convert in (np.asfortranarray, lambda a: a.astype(np.float64)):
        np.save("f.npy", convert(f))
        np.save("u0.npy", convert(u))
        results.append(solve("--iterations", 3, ranks=2)[0])
    assert_same_bits(*results)


@test
def either_file_may_be_left_out():
    for option, name, other in (("--source", "f.npy", "u0.npy"), ("--initial", "u0.npy", "f.npy")):
        random_problem(11, 13)
        run("ferry-poisson", option, name, "--iterations", 3, "--output", "alone.npy")
        np.save(other, np.zeros((11, 13)))
        assert_same_bits(np.load("alone.npy"), solve("--iterations", 3)[0])


@cases([("f.npy", np.nan, "a NaN", 1), ("u0.npy", -np.inf, "an infinity", 4)])
def a_value_that_is_not_finite_is_located(name, value, words, ranks):
    values = random_problem(40, 50)[0]
    values[37, 41] = value
    np.save(name, values)
    refuses(*ENDLESS, *FILES, saying=[name, words, "row 37, column 41"], ranks=ranks)


@test
def a_value_too_large_for_f32_is_located():
    np.save("u0.npy", np.diag([1, 1e39, 1]))
    refuses(*ENDLESS, "--initial", "u0.npy", "--precision", "f32", saying="row 1, column 1")


@cases([((5, 4), "transposed"), ((4, 6), "(4, 5)"), ((20,), "(20,)"), ((2, 4, 5), "(2, 4, 5)"),
        ((2, 5), "at least (3, 3)"), ((0, 0), "(0, 0)")])
def shapes_that_do_not_fit(shape, words):
    random_problem(4, 5)
    np.save("u0.npy", np.zeros(shape))
    refuses(*ENDLESS, *FILES, saying=["u0.npy", words])


@test
def a_mirror_at_the_cell_face_is_refused():
    refuses("ferry-poisson", "--nx=9", "--ny=9", "--bc", "dirichlet,symmetric,neumann,neumann",
            saying="use neumann")


@cases(["f.npy", "fortran.npy", "f.h5", "f.mat"])
def leading_axes_of_length_one_are_dropped(path):
    f, u = random_problem(23, 31)
    expected, _ = solve("--method", "jacobi", "--iterations", 3)
    np.save("u0.npy", u[None])
    f = f[None, None]
    if path.endswith(".npy"):
        np.save(path, np.asfortranarray(f) if path == "fortran.npy" else f)
    else:
        need(built_with("HDF5"), "a build with HDF5")
        save_h5(path, f, compression="gzip") if path == "f.h5" else save_matlab(path, f=f)
    run("ferry-poisson", "--source", path, "--initial", "u0.npy", "--output", "u.npy", "--method",
        "jacobi", "--iterations", 3, "--grid", "2x2", ranks=4)
    assert_same_bits(np.load("u.npy"), expected)


@test
def a_truncated_file():
    random_problem(40, 50)
    os.truncate("f.npy", 16127)
    refuses(*ENDLESS, *FILES, saying=["f.npy is truncated", "16128", "16127"], ranks=3)


@cases([("1e6", "1e6"), ("2^32", "2^32"), ("2^62", 3), (3, "1e15")])
def a_grid_too_large_for_memory(nx, ny):
    refuses(*ENDLESS, "--nx", nx, "--ny", ny, saying="memory", status=3, ranks=2)


@cases([("3x1", "needs 3 ranks"), ("4x1", "leaves a rank with nothing"), ("4", "PXxPY"),
        ("0x4", "PXxPY"), ("2^32x2^32", "ranks")])
def process_grids_that_do_not_fit(grid, words):
    refuses(*ENDLESS, "--nx", 3, "--ny", 9, "--grid", grid, saying=words, ranks=4)


@test
def more_ranks_than_any_process_grid_holds():
    refuses(*ENDLESS, "--nx", 3, "--ny", 4, saying="fewer ranks", ranks=5)


@cases([("missing/u.npy", "No such file"), (".", "folder"), ("/dev/null", "special file"),
        ("f.npy/u.npy", "Not a directory"), ("u.csv", "written as .npy"), ("-", "Name a file"),
        ("./f.npy", "would overwrite --source")])
def an_output_that_cannot_be_written(path, words):
    random_problem(5, 5)
    refuses(*ENDLESS, *FILES, "--output", path, saying=[path, words], ranks=2)
    assert sorted(os.listdir()) == ["f.npy", "u0.npy"]


@test
def a_folder_without_permission():
    need(os.geteuid() != 0, "a user other than root")
    os.mkdir("locked", 0o555)
    refuses(*ENDLESS, *BUILT_IN, "--output", "locked/u.npy", saying="Permission denied")


@test
def too_little_room_leaves_the_earlier_output():
    Path("u.npy").write_text("earlier")
    refuses(*ENDLESS, "--nx", 4000, "--ny", 4000, "--output", "u.npy", saying="ulimit -f", status=3,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10 ** 8, 10 ** 8)))
    assert os.listdir() == ["u.npy"] and Path("u.npy").read_text() == "earlier"


@test
def output_goes_through_a_link_and_keeps_its_permissions():
    name = "ufs:a b,\"é\udcff.npy"
    Path(name).touch(0o600)
    os.symlink(name, "link.npy")
    run("ferry-poisson", *BUILT_IN, "--iterations", 1, "--output", "link.npy", ranks=2)
    assert np.load(name).shape == (40, 50) and stat.S_IMODE(os.stat(name).st_mode) == 0o600
    assert os.path.islink("link.npy") and len(os.listdir()) == 2


@test
def output_may_replace_the_first_guess():
    random_problem(11, 13)
    expected, _ = solve("--method", "jacobi", "--iterations", 8)
    for _ in range(2):
        run("ferry-poisson", *FILES, "--method", "jacobi", "--iterations", 4, "--output", "u0.npy")
    assert_same_bits(np.load("u0.npy"), expected)


IN_PLACE = ("ferry-poisson", *FILES, "--output", "u0.npy")
F32_JACOBI = ("--precision", "f32", "--method", "jacobi")


@cases([0, 1e-3])
def a_poor_f32_field_does_not_replace_an_f64_guess(roughness):
    bc, f = "dirichlet,neumann,neumann,neumann", np.random.default_rng(1).random((41, 67)) * 10
    problem = Problem(*save_problem(f, 300 + roughness * f), bc)
    before = Path("u0.npy").read_bytes()
    result = run(*IN_PLACE, "--bc", bc, *F32_JACOBI, status=5, ranks=2)
    assert Path("u0.npy").read_bytes() == before and "is in u0.unfinished.npy" in result.stdout
    assert "stays as it was" in result.stderr and "--precision f64" in result.stderr
    run(*IN_PLACE, "--bc", bc, "--precision", "f64")
    assert np.abs(np.load("u0.npy") - problem.solution()).max() < 1e-6


@cases([("dirichlet", 1, "u0.npy"), ("neumann,dirichlet,dirichlet,neumann", 4, "u0.npy"),
        ("periodic,periodic,neumann,dirichlet", 2, "u0.h5:/u")])
def an_unfinished_f32_field_keeps_the_edges_that_force_lets_it_replace(bc, ranks, path):
    f, u = random_problem(21, 33)
    problem = Problem(f, u, bc)
    if path != "u0.npy":
        save_h5("u0.h5", u, "u")
    command = ("ferry-poisson", "--source", "f.npy", "--initial", path, "--output", path, "--bc",
               bc, *F32_JACOBI, "--iterations", 4)
    run(*command, "--tolerance", 1e-5, "--force", status=5, ranks=ranks)
    run("array-copy", path, "found.npy")
    assert_same_bits(np.load("found.npy"), np.where(problem.unknown, problem.sweeps(4, "f32"), u))
    run(*command, ranks=ranks)
    run("array-copy", path, "found.npy")
    assert_same_bits(np.load("found.npy"), np.where(problem.unknown, problem.sweeps(8, "f32"), u))


@cases([(10, 60, 1, (120, 720)), (300, 2500, 4, (100, 833))])
def the_picture_has_north_up_and_east_right(ny, nx, ranks, pixels):
    need(built_with("LIBPNG"), "libpng")
    np.save("u0.npy", np.add.outer(np.linspace(0, 2, ny), np.linspace(0, 1, nx)))
    run("ferry-poisson", "--initial", "u0.npy", "--iterations", 0, "--image", "u.png", ranks=ranks)
    light = lightness_of("u.png")
    assert light.shape == pixels
    assert light[-1, 0] < light[-1, -1] < light[0, 0] < light[0, -1]
    assert (np.diff(light, axis=0) <= 0).all() and (np.diff(light, axis=1) >= 0).all()


@test
def a_picture_that_cannot_be_written():
    need(built_with("LIBPNG"), "libpng")
    refuses(*ENDLESS, *BUILT_IN, "--output", "u.npy", "--image", "no/u.png", saying="no/u.png")
    refuses(*ENDLESS, *BUILT_IN, "--image", "u.npy", saying="must end in .png")
    assert not os.listdir()


main()
