"""The general equation's files: what ferry-poisson refuses, draws, saves and restarts from."""
import os
import shutil
import struct
from pathlib import Path

import numpy as np

from array_files import dataset, save_h5
from finite_volumes import Equations, command, solve
from grids import checksum, read_checkpoint
from harness import SOURCE, built_with, cases, main, module, need, refuses, run, test
from poisson import assert_same_bits, lightness_of

SHAPE = (5, 6, 7)
SAVING, RESTART = ("--checkpoint", "c.ckpt"), ("--restart", "c.ckpt")


def pattern(shape, step):
    """From 1 to 2, and the same with any NumPy."""
    return 1 + (step * np.arange(np.prod(shape)) % 17).reshape(shape) / 16


def everything(**changes):
    """tests/data/version-2-general.ckpt is from this problem."""
    return {"source": pattern(SHAPE, 3), "initial": pattern(SHAPE, 5) / 3,
            "coefficient": [pattern(SHAPE, 7), 2, pattern(SHAPE, 2)], "shift": pattern(SHAPE, 4),
            "fixed": pattern(SHAPE, 6) == 2, "spacing": "0.25,0.5,0.125",
            "bc": "dirichlet,robin:2,periodic,periodic,neumann,dirichlet",
            "east": pattern((5, 6), 9), "bottom": -1, "top": pattern((6, 7), 11), **changes}


def with_value(shape, place, value):
    values = np.ones(shape)
    values[place] = value
    return values


def faces(**changes):
    return list({"x": np.ones((5, 6, 8)), "y": np.ones((5, 7, 7)), "z": np.ones((6, 6, 7)),
                 **changes}.values())


def on_faces(**changes):
    return {"coefficient": None, "faces": faces(**changes)}


PLACE = ["plane 3", "row 4", "column 5"]
REFUSALS = {
    "negative k": ({"coefficient": with_value(SHAPE, (3, 4, 5), -2)},
                   ["--coefficient coefficient.npy", "-2", *PLACE]),
    "k of NaN": ({"coefficient": [1, 1, with_value(SHAPE, (3, 4, 5), np.nan)]},
                 ["coefficient2.npy", "NaN", *PLACE]),
    "the last face": ({**on_faces(x=with_value((5, 6, 8), (3, 4, 7), -1)), "centring": "cell"},
                      ["--faces faces0.npy", "column 7"]),
    "negative c": ({"shift": with_value(SHAPE, (3, 4, 5), -1)}, ["--shift shift.npy", *PLACE]),
    "infinite c": ({"shift": with_value(SHAPE, (3, 4, 5), np.inf)}, ["infinity", *PLACE]),
    "fixed of NaN": ({"fixed": with_value(SHAPE, (3, 4, 5), np.nan)}, ["fixed.npy", *PLACE]),
    "a side of NaN": ({"top": with_value((6, 7), (4, 5), np.nan)}, ["--top top.npy", *PLACE[1:]]),
    "a negative number": ({"coefficient": "1,-3,1"}, ["--coefficient -3", "negative"]),
    "an infinite number": ({"bottom": "inf"}, ["--bottom inf", "finite"]),
    "a missing file": ({"shift": "1e"}, ["1e", "No such file"]),
    "transposed": ({"shift": np.ones((7, 6, 5))}, ["(7, 6, 5)", "(5, 6, 7)", "transposed"]),
    "two axes for three": ({"fixed": np.ones((6, 7))}, ["fixed.npy", "(6, 7)", "(5, 6, 7)"]),
    "a side's shape": ({"east": np.ones((6, 5))}, ["--east east.npy", "(6, 5)", "(5, 6)"]),
    "a side's axes": ({"top": np.ones(SHAPE)}, ["--top top.npy", "(5, 6, 7)", "(6, 7)"]),
    "faces at points": (on_faces(y=np.ones(SHAPE)), ["faces1.npy", "(5, 6, 7)", "(5, 7, 7)"]),
    "another size": ({"nz": 4}, ["(5, 6, 7)", "--nz 4"]),
    "two faces": ({"coefficient": None, "faces": faces()[:2]}, ["--faces", "3 axes"]),
    "two coefficients": ({"coefficient": "1,2"}, ["--coefficient", "3 axes"]),
    "four coefficients": ({"coefficient": "1,2,3,4"}, "1,2,3,4"),
    "an empty coefficient": ({"coefficient": "1,,3"}, "1,,3"),
    "k twice": ({"faces": faces()}, ["--coefficient", "--faces"]),
    "two spacings": ({"spacing": "1,2"}, ["--spacing 1,2", "3 axes"]),
    "a spacing of 0": ({"spacing": "1,0,1"}, "1,0,1"),
    "four sides": ({"bc": "neumann,neumann,neumann,neumann"}, "six of them"),
    "a negative H": ({"bc": "robin:-1"}, "robin:-1"),
    "no H": ({"bc": "robin:"}, "robin:H"),
    "a periodic side's value": ({"south": 1}, ["--south 1", "periodic"]),
    "two counts of ranks": ({"grid": "1x2"}, "PXxPYxPZ")}


@cases(REFUSALS)
def refused(what):
    changes, words = REFUSALS[what]
    refuses("ferry-poisson", *command(**everything(**changes)), "--output", "u.npy", saying=words,
            ranks=1 + len(what) % 3)
    assert not os.path.exists("u.npy")


@cases([("--top 1", "--nz"), ("--coefficient 1,2,3", "2 axes"), ("--coefficient 0", "above 0"),
        ("--nz 2", "least is 3"), ("--west w.npy", "(9,)")])
def refused_on_a_typed_size(typed, words):
    np.save("w.npy", np.ones(8))
    refuses("ferry-poisson", "--nx", 8, "--ny", 9, *typed.split(), saying=words)


@cases(["--nz 9", "--centring cell", "--spacing 1,2", "--coefficient 1,2", "--coefficient a.npy",
        "--faces 1,1", "--shift 1", "--fixed a.npy", "--bc robin:1"])
def jacobi_refuses_by_name(typed):
    np.save("a.npy", np.ones((9, 9)))
    refuses("ferry-poisson", "--nx", 9, "--ny", 9, "--method", "jacobi", *typed.split(),
            saying=[typed.split()[0], "Leave --method out"])


@cases([("--output", "coefficient2"), ("--output", "fixed"), ("--output", "top"),
        ("--checkpoint", "shift")])
def no_output_replaces_an_input(option, name):
    refuses("ferry-poisson", *command(**everything()), option, f"./{name}.npy",
            saying=["would overwrite", f"{name}.npy"])


@test
def any_file_gives_the_size():
    for options, shape in [({"faces": faces()}, SHAPE), ({"shift": np.ones((1, 6, 7))}, (6, 7)),
                           ({"west": np.ones((5, 6)), "top": np.ones((6, 7))}, SHAPE),
                           ({"south": np.ones(7), "ny": 4}, (4, 7))]:
        assert solve(command(**options))[0].shape == shape
    refuses("ferry-poisson", *command(south=np.ones(7)), saying="Give --ny")


@cases(["fortran", "hdf5"])
def other_layouts_give_the_same_bits_on_any_process_grid(layout):
    arguments = [*command(**everything()), "--iterations", 2, "--grid", "2x1x2"]
    expected, _ = solve(arguments, ranks=4)
    for name in ("source", "coefficient0", "east"):
        values = np.load(f"{name}.npy")
        if layout == "hdf5":
            need(built_with("HDF5"), "a build with HDF5")
            os.remove(f"{name}.npy")
            save_h5(f"{name}.npy", values, compression="gzip")
        else:
            np.save(f"{name}.npy", np.asfortranarray(values[None]))
    assert_same_bits(solve(arguments, ranks=4)[0], expected)


@test
def the_picture_is_of_the_middle_plane():
    need(built_with("LIBPNG"), "libpng")
    u = np.random.default_rng(0).random((5, 20, 30))
    u[2] = np.linspace(0, 1, 30)
    run("ferry-poisson", *command(initial=u, iterations=0, image="u.png"), ranks=3)
    light = lightness_of("u.png")
    assert (light == light[0]).all() and (np.diff(light[0]) >= 0).all() and np.ptp(light) > 100


@cases([("cell", (5, 6, 7), 4), ("point", (6, 7), 1)])
def outputs_say_where_their_values_lie(centring, shape, ranks):
    need(built_with("NETCDF"), "a build with netCDF")
    module("netCDF4")
    spacing, first = [0.25, 0.5, 2][:len(shape)], 0.5 * (centring == "cell")
    sizes = {f"n{axis}": n for axis, n in zip("xyz", shape[::-1])}
    for problem in ({"source": pattern(shape, 3)}, sizes):
        arguments = command(centring=centring, spacing=spacing, **problem)
        for output in ("u.nc", "u.h5:/u", "u.vti"):
            run("ferry-poisson", *arguments, "--output", output, ranks=ranks)
        for path in ("u.nc", "u.h5"):
            u = dataset(path)["u"]
            assert u.dims == tuple("zyx"[-len(shape):]) and u.shape == shape
            for axis, h in zip("xyz", spacing):
                assert np.allclose(u[axis], (first + np.arange(u[axis].size)) * h), u[axis]
        reader = module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
        reader.SetFileName("u.vti")
        reader.Update()
        assert np.allclose(reader.GetOutput().GetSpacing()[:len(shape)], spacing)
        assert np.allclose(reader.GetOutput().GetOrigin()[:len(shape)], first * np.array(spacing))


@cases([("--nz 9", 2, 1), ("--bc neumann", 1, 1), ("--method jacobi", 3, 200)])
def the_history_has_each_residual(options, ranks, every):
    method = [] if "jacobi" in options else ["--method", "multigrid"]
    arguments = ["--nx", 19, "--ny", 17, *method, *options.split()]
    _, row = solve(arguments, "--history", "h.csv", ranks=ranks)
    history = np.genfromtxt("h.csv", delimiter=",", names=True)
    assert history.dtype.names == ("iteration", "residual", "seconds")
    assert history["iteration"].tolist() == list(range(0, row["iterations"] + 1, every))
    assert np.allclose(history["residual"][[0, -1]], [1, row["residual"]], rtol=1e-5, atol=0)
    assert (np.diff(history["seconds"]) > 0).all()
    _, row = solve(arguments, "--iterations", every, *SAVING)
    assert np.isclose(history["residual"][1], row["residual"], rtol=1e-3, atol=0)
    solve(arguments, "--iterations", every + 1, *RESTART, "--history", "h.csv")
    continued = np.loadtxt("h.csv", delimiter=",", skiprows=1)
    assert continued[:, 0].tolist() == [0, every, every + 1]
    assert (np.diff(continued[:, 2]) > 0).all()
    Path("h.csv").write_text(f"iteration,residual,seconds\n0,1,0\n{every},0.987,1\n")  # another's
    solve(arguments, "--iterations", every + 1, *RESTART, "--history", "h.csv")
    assert np.loadtxt("h.csv", delimiter=",", skiprows=1)[:, 0].tolist() == [every, every + 1]


@cases([("--history f.npy", "would overwrite"), ("--history h.txt", ".csv"),
        ("--history nowhere/h.csv", "nowhere")])
def a_history_is_refused_before_the_solve(typed, words):
    np.save("f.npy", np.ones((9, 9)))
    refuses("ferry-poisson", "--source", "f.npy", *typed.split(), saying=words, ranks=2)


@cases([(1, 3, "point"), (4, 1, "cell")])
def a_restart_meets_the_same_tolerance(first_ranks, ranks, centring):
    draw, shape = np.random.default_rng(1), (20, 21, 22)
    arguments = command(centring=centring, coefficient=np.exp(draw.normal(size=shape)), west=1,
                        bc="robin:3", fixed=draw.random(shape) < 0.001)
    _, unbroken = solve(arguments)
    stopped, row = solve(arguments, *SAVING, "--time-limit", 1e-6, status=5, ranks=first_ranks)
    assert (row["ending"], row["iterations"]) == ("interrupted", 2)
    assert_same_bits(np.load("c.ckpt"), stopped)
    assert_same_bits(solve(arguments, *RESTART, "--iterations", 2, ranks=ranks)[0], stopped)
    u, row = solve(arguments, *RESTART, ranks=ranks)
    assert row["converged"] and Equations(arguments, shape).residual(u) <= 1e-8
    assert abs(row["iterations"] - unbroken["iterations"]) <= 3


@cases([1, 3])
def the_stored_checkpoint_still_opens(ranks):
    shutil.copy(SOURCE / "tests/data/version-2-general.ckpt", "c.ckpt")
    arguments = command(**everything())
    u, row = solve(arguments, *RESTART, "--iterations", 1, ranks=ranks)
    assert_same_bits(u, np.load("c.ckpt"))
    u, row = solve(arguments, *RESTART, ranks=ranks)
    assert row["converged"] and Equations(arguments, SHAPE).residual(u) <= 1e-8


@test
def the_long_state_is_as_specified():
    def term(index, bits):
        return (checksum([0] * index + [bits]) - checksum([0] * index)) % 2 ** 64

    def bits_of(values):
        return np.asarray(values, "f8").view("u8").ravel().tolist()

    def nonzero_sum(values):
        return sum(term(k, bits) for k, bits in enumerate(bits_of(values)) if bits) % 2 ** 64

    def sum_of(inputs):
        return sum(term(number, nonzero_sum(value) if np.ndim(value) else bits_of(value)[0])
                   for number, value in inputs) % 2 ** 64

    given = everything()
    run("ferry-poisson", *command(**given), *SAVING, "--iterations", 1, "--grid", "2x1x2", ranks=4)
    words = struct.unpack("<22Q", read_checkpoint("c.ckpt")[1])
    z, _, x = np.indices(SHAPE)
    held = given["fixed"] | (x == 0) & (z < 4)
    assert words[:9] == (7, 6, 8, 0x000102020300, *bits_of(0.25),
                         nonzero_sum(given["source"] * (x > 0) * (z < 4)),
                         nonzero_sum(given["initial"] * held), 1, 1)
    assert words[12:] == (5, 0, *bits_of([0.5, 0.125]), sum_of([(1, 2)]),
                          sum_of(enumerate(given["coefficient"])), sum_of([(0, given["shift"])]),
                          sum_of([(0, given["fixed"])]),
                          sum_of([(1, given["east"]), (4, -1), (5, given["top"])]),
                          sum_of([(0, given["initial"])]))


def nudged(name, place):
    values = everything()[name]
    values[place] = not values[place] if name == "fixed" else values[place] + 1e-9
    return {name: values}


OTHER_PROBLEMS = [
    ("--centring", {"centring": "cell"}), ("--spacing", {"spacing": "0.25,0.5,0.25"}),
    ("--bc", {"bc": everything()["bc"].replace(":2", ":3")}), ("--faces", on_faces()),
    ("--coefficient", {"coefficient": everything()["coefficient"][::-1]}),
    ("--shift", nudged("shift", (4, 5, 6))), ("--shift", {"shift": None}),
    ("--fixed", nudged("fixed", (2, 2, 2))), ("side values", nudged("top", (5, 6))),
    ("side values", {"bottom": 1}), ("side values", {"west": 0}),
    ("source", nudged("source", (2, 2, 2))), ("edge values", nudged("initial", (2, 2, 0))),
    ("--initial", nudged("initial", (2, 2, 2)))]


@cases((words, number) for number, (words, _) in enumerate(OTHER_PROBLEMS))
def any_change_is_another_problem(words, number):
    shutil.copy(SOURCE / "tests/data/version-2-general.ckpt", "c.ckpt")
    refuses("ferry-poisson", *command(**everything(**OTHER_PROBLEMS[number][1])), *RESTART,
            saying=["another problem", words], ranks=1 + number % 3)


@test
def the_two_lengths_of_state_tell_their_problems_apart():
    plain, shifted = (("ferry-poisson", "--nx=9", "--ny=9", *more) for more in ([], ["--shift=1"]))
    for first, second, length in ((plain, shifted, 96), (shifted, plain, 176)):
        run(*first, *SAVING, "--force")
        assert len(read_checkpoint("c.ckpt")[1]) == length
        refuses(*second, *RESTART, saying="another --shift")


@cases([("f64", 1), ("f32", 4)])
def a_restart_works_after_force_let_the_output_replace_the_guess(precision, ranks):
    arguments = command(**everything(precision=precision, grid="2x2x1" if ranks > 1 else None))
    equations, given = Equations(arguments, SHAPE), np.load("initial.npy")
    run("ferry-poisson", *arguments, *SAVING, "--output", "initial.npy", "--iterations", 1,
        "--tolerance", 1e-30, "--force", status=5, ranks=ranks)
    assert (np.load("initial.npy") != given).any()
    assert (np.load("initial.npy") == given)[equations.fixed].all()
    u, row = solve(arguments, *RESTART, ranks=ranks)
    assert row["converged"] and np.abs(u - equations.solution()).max() < 1e-5


main()
