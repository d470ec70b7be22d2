"""Stretched grids, face fluxes and segmented images, from and to files."""
import itertools
from pathlib import Path

import numpy as np

import media
from array_files import dataset, h5, xarray
from finite_volumes import Equations, command, solve
from harness import built_with, cases, main, module, need, refuses, report, run, test

X, Y = np.geomspace(1, 9, 15), 3 + np.tanh(np.linspace(-2, 2, 12))
F = np.random.default_rng(0).normal(size=(12, 15))


def middles(faces):
    return (faces[1:] + faces[:-1]) / 2


def expected(source=F, **options):
    arguments = command(**{"source": source, "coordinates": [X, Y], **options})
    return Equations(arguments, source.shape).solution()


def save(name, values, **coordinates):
    xarray().DataArray(values, coordinates, list(coordinates), name="f").to_netcdf(name)


@cases(itertools.product(["point", "cell"], [1, 3]))
def outputs_carry_the_positions(centring, ranks):
    cells = centring == "cell"
    arguments = command(source=F[cells:, cells:], coordinates=[X, Y], centring=centring, west=1)
    xarray()
    run("ferry-poisson", *arguments, "--output", "u.nc:/u", "--output-flux", "u.nc", ranks=ranks)
    found, equations = dataset("u.nc"), Equations(arguments, F[cells:, cells:].shape)
    assert np.allclose(found.u, equations.solution(), 0, 1e-9)
    for axis, (name, given) in enumerate([("x", X), ("y", Y)]):
        assert np.allclose(found[name], middles(given) if cells else given, 1e-15)
        assert np.allclose(found[name + "_face"],
                           given if cells else np.r_[given[0], middles(given), given[-1]], 1e-15)
        flux = found["flux_" + name]
        assert flux.dims == (("y", "x_face"), ("y_face", "x"))[axis]
        assert np.nanmax(np.abs(flux - equations.face_fluxes(found.u.values, axis))) < 1e-9


@test
def positions_that_f32_has_rounded_by_over_a_quarter_step_are_even():
    y = (4.2e6 + 0.6 * np.arange(12)).astype("f4")
    assert np.abs(y - np.linspace(float(y[0]), float(y[-1]), 12)).max() > 0.6 / 4
    arguments = command(source=F, coordinates=[X, np.linspace(float(y[0]), float(y[-1]), 12)])
    even, _ = solve(arguments)
    np.save("y.npy", y)
    np.save("x.npy", X)
    assert np.allclose(solve(arguments, "--coordinates", "x.npy,y.npy")[0], even, 0, 1e-9)


@test
def fluxes_of_an_even_box_go_to_hdf5_in_its_precision():
    need(built_with("HDF5"), "HDF5")
    shape = (5, 6, 7)
    arguments = command(**media.across(np.random.default_rng(0).uniform(1, 2, shape)))
    u, row = solve(arguments, "--output-flux", "q.h5", "--precision", "f32", "--grid", "2x1x2",
                   ranks=4)
    with h5("q.h5") as file:
        for axis, name in enumerate("xyz"):
            flux = file["flux_" + name]
            assert flux.dtype == "f4" and np.allclose(
                flux, Equations(arguments, shape).face_fluxes(u.astype(float), axis), 0, 1e-6)
            assert np.array_equal(flux.dims[2 - axis][0], np.arange(shape[2 - axis] + 1))
        assert np.allclose(file["flux_x"][...].sum((0, 1)), row["flux_west"], 1e-4)


@test
def positions_come_as_tables_or_spacings():
    Path("x.csv").write_bytes(("\ufeffx\r\n" + "".join(f"{x!r}\r\n" for x in X.tolist())).encode())
    np.savetxt("y.txt", Y[None])
    np.save("f.npy", F)
    u, _ = solve(["--source", "f.npy", "--coordinates", "x.csv,y.txt"])
    assert np.allclose(u, expected(), 0, 1e-9)
    u, _ = solve(["--source", "f.npy", "--coordinates", "x.csv,0.25"])
    assert np.allclose(u, expected(coordinates=[X, 0.25]), 0, 1e-9)


@cases(["f8", "f4"])
def even_positions_are_a_spacing(dtype):
    """Jacobi takes no stretched grid."""
    even = [(500 + 0.1 * np.arange(n)).astype(dtype) for n in (12, 12)]
    u, _ = solve(command(source=F[:, :12], coordinates=even, method="jacobi"))
    assert np.allclose(u, expected(F[:, :12], coordinates=[0.1, 0.1]), 0, 1e-5)


@cases([1, 2])
def a_files_uneven_coordinates_stretch_the_grid(ranks):
    """The source has x first and y falling, k has neither, and the side has its own y."""
    k, west = np.exp(F / 3), np.sin(Y)
    save("f.nc", F.T[:, ::-1], x=X, y=Y[::-1])
    save("k.nc", k, y=Y, x=X.astype("f4"))
    save("west.nc", west, y=Y)
    run("ferry-poisson", "--source", "f.nc", "--coefficient", "k.nc", "--west", "west.nc",
        "--output", "u.nc", "--output-flux", "q.nc", ranks=ranks)
    u, flux = dataset("u.nc").u, dataset("q.nc").flux_y
    known = expected(coefficient=k, west=west)
    assert u.dims == ("x", "y") and np.array_equal(u.y, Y[::-1])
    assert np.allclose(u.values[:, ::-1].T, known, 0, 1e-7)
    faces = 2 / (1 / k[1:] + 1 / k[:-1])
    assert flux.dims == ("x", "y_face") and np.allclose(flux.y_face[-2:0:-1], middles(Y))
    assert np.allclose(flux.values[:, -2:0:-1].T,
                       -faces * np.diff(known, axis=0) / np.diff(Y)[:, None], 0, 1e-6)


@test
def cells_of_a_file_get_faces_midway_unless_they_are_given():
    f = F[1:, 1:]
    save("f.nc", f, y=middles(Y), x=middles(X))
    arguments = ["--source", "f.nc", "--centring", "cell", "--output", "u.npy"]
    assert "midway" in run("ferry-poisson", *arguments).stderr
    guessed = [middles(np.pad(middles(p), 1, "reflect", reflect_type="odd")) for p in (X, Y)]
    assert np.allclose(np.load("u.npy"), expected(f, coordinates=guessed, centring="cell"), 0, 1e-9)
    run("ferry-poisson", *arguments, *command(coordinates=[X, Y]))
    assert np.allclose(np.load("u.npy"), expected(f, centring="cell"), 0, 1e-9)
    refuses("ferry-poisson", *arguments, *command(coordinates=[X + 1, Y]),
            saying=["--coordinates", "f.nc"])


@cases([("netcdf4", "f8"), ("scipy", "f4"), ("h5netcdf", "f8")])
def cells_get_their_faces_from_bounds_that_join_up(engine, dtype):
    """y is a depth, so it is stored from the north."""
    f, depth = F[1:, 1:], 9 - Y[::-1]
    data = xarray().Dataset({"f": (("depth", "x"), f[::-1])})
    for name, faces in ("x", X), ("depth", depth):
        data[name + "_bnds"] = (name, "nv"), np.c_[faces[:-1], faces[1:]].astype(dtype)
        data.coords[name] = name, middles(faces).astype(dtype), {"bounds": name + "_bnds"}
    arguments = ("ferry-poisson", "--source", "f.nc", "--centring", "cell", "--output", "u.npy")
    data.to_netcdf("f.nc", engine=engine)
    assert "midway" not in run(*arguments, ranks=2).stderr
    assert np.allclose(np.load("u.npy")[::-1], expected(f, centring="cell"), 0, 1e-6)
    refuses(*arguments[:3], saying=["bounds", "--centring cell"])
    run(*arguments[:-1], "u.nc", ranks=2)
    with xarray().open_dataset("u.nc") as u:
        for name in "x", "depth":
            assert np.allclose(u[u[name].attrs["bounds"]], data[name + "_bnds"])
    assert "midway" not in run("ferry-poisson", "--source=u.nc", "--centring=cell").stderr
    data.x_bnds[3, 1] *= 0.99
    data.to_netcdf("f.nc", engine=engine)
    assert "stretched along x" in run(*arguments).stderr


@test
def uneven_coordinates_of_faces_lie_round_the_cells():
    f, fx, fy = F[1:, 1:], np.exp(F[1:]), np.exp(F[:, 1:])
    save("f.nc", f, y=middles(Y), x=middles(X))
    save("fx.nc", fx[:, ::-1], y=middles(Y), x_face=X[::-1])
    save("fy.nc", fy, y_face=Y, x=middles(X))
    u, _ = solve(["--source", "f.nc", "--faces", "fx.nc,fy.nc", "--centring", "cell",
                  *command(coordinates=[X, Y])])
    assert np.allclose(u, expected(f, faces=[fx, fy], centring="cell"), 0, 1e-7)


BAD = [({"coordinates": [X[:-1], Y]}, ["14 coordinates along x", "15 points"]),
       ({"centring": "cell"}, ["15 coordinates along x", "one more"]),
       ({"bc": "periodic"}, ["periodic points need one more"]),
       ({"coordinates": [X, Y[::-1]]}, ["along y", "increase", "number 1"]),
       ({"coordinates": [np.where(X > 5, np.nan, X), Y]}, ["along x", "finite"]),
       ({"coordinates": [np.r_[0, 1e-12, X[2:]], Y]}, ["ratio of 1e+10"]),
       ({"coordinates": [F, Y]}, ["one list"]), ({"coordinates": [X]}, ["2 axes"]),
       ({"coordinates": [X, 0]}, ["above 0"]), ({"spacing": 1}, ["both"]),
       ({"output": "u.vti"}, ["stretched along x", ".nc"]),
       ({"output": "coordinates0.npy"}, ["--coordinates"]),
       ({"output-flux": "q.npy"}, [".nc or .h5"]),
       ({"phases": "0=1"}, ["--coefficient"]),
       *(({"coefficient": F, "phases": text}, ["--phases"]) for text in ("1", "1=-1", "1=2,1=3"))]


@cases(range(len(BAD)))
def bad_input_is_refused_before_any_work(number):
    options, saying = BAD[number]
    refuses("ferry-poisson", *command(**{"source": F, "coordinates": [X, Y], **options}),
            saying=saying)


@test
def files_that_disagree_on_a_stretched_axis_are_refused():
    save("f.nc", F, y=Y, x=X)
    save("k.nc", np.exp(F), y=Y, x=np.linspace(1, 9, 15))
    refuses("ferry-poisson", "--source", "f.nc", "--coefficient", "k.nc", saying=["k.nc", "f.nc"])
    refuses("ferry-poisson", "--source", "f.nc", "--spacing", 1, saying="not evenly spaced")
    save("g.nc", F, y=Y, x=np.roll(X, 1))
    refuses("ferry-poisson", "--source", "g.nc", saying="neither rise nor fall")


@test
def a_restart_notices_other_coordinates():
    def arguments(x):
        return command(source=F, coordinates=[x, Y], method="multigrid")

    run("ferry-poisson", *arguments(X), "--iterations", 1, "--checkpoint", "c.ckpt")
    assert np.allclose(solve(arguments(X), "--restart", "c.ckpt")[0], expected(), 0, 1e-7)
    refuses("ferry-poisson", *arguments(np.linspace(1, 3, 15) ** 2), "--restart", "c.ckpt",
            saying="--coordinates")


@cases(itertools.product([(1, 1e-4), (1e-9, 1e-8)], [1, 2]))
def the_current_between_electrodes_is_that_of_layers_in_series(barrier, ranks):
    k, fixed, initial = np.ones((6, 20)), np.zeros((6, 20)), np.zeros((6, 20))
    k[:, 9:11], fixed[:, [2, 3, 16]], initial[:, :4], initial[:, 16] = barrier[0], 1, 305, 300
    row, = report("ferry-poisson", *command(coefficient=k, fixed=fixed, initial=initial, spacing=1,
                                            centring="cell", bc="neumann", tolerance=barrier[1]),
                  ranks=ranks)["results"]
    current = 6 * 5 / (11 + 2 / barrier[0])
    assert abs(row["flux_fixed_out"] / current - 1) < 1e-3, row
    assert abs(row["flux_fixed"]) < 1e-3 * current, row


@test
def what_leaves_the_fixed_points_is_what_the_sources_lack():
    fixed = np.zeros(F.shape)
    fixed[4:7, 5:8] = 1
    arguments = command(source=1 + 0 * F, fixed=fixed, coordinates=[X, Y], bc="neumann")
    row, = report("ferry-poisson", *arguments)["results"]
    equations = Equations(arguments, F.shape)
    assert np.isclose(row["flux_fixed"], -equations.volume[fixed == 0].sum(), 1e-6)
    assert row["flux_fixed_out"] == 0


@cases([1, 3])
def a_segmented_stack_gives_its_tortuosity(ranks):
    need(built_with("LIBTIFF"), "libtiff")
    labels = np.random.default_rng(0).choice(np.array([0, 0, 85, 255], "u1"), (14, 10, 12))
    module("tifffile").imwrite("stack.tif", labels, photometric="minisblack")
    sides = command(centring="cell", bc=["neumann"] * 4 + ["dirichlet"] * 2, bottom=3, top=1)
    row, = report("ferry-poisson", "--coefficient", "stack.tif", "--phases", "0=1,85=0.25", *sides,
                  ranks=ranks)["results"]
    k = (labels == 0) + 0.25 * (labels == 85)
    equations = Equations([*command(coefficient=k, spacing=1), *sides], k.shape)
    effective = equations.through(4, equations.solution()).sum() * 14 / (10 * 12) / 2
    assert np.allclose([row["effective_k"], row["tortuosity"]], [effective, k.mean() / effective])
    assert np.isclose(row["porosity"], (k > 0).mean())


@cases([0, 1e-9])
def a_layer_across_the_flow_blocks_it_only_with_a_k_of_zero(barrier):
    labels = np.zeros((12, 10, 14), "u1")
    labels[5:8] = 1
    np.save("labels.npy", labels)
    row, = report("ferry-poisson", "--coefficient", "labels.npy", "--phases", f"0=1,1={barrier}",
                  *command(centring="cell", bc=["neumann"] * 4 + ["dirichlet"] * 2, bottom=1)
                  )["results"]
    assert np.isclose(row["effective_k"], 12 * barrier / (9 * barrier + 3), 2e-3, 0)
    assert (row["tortuosity"] is None) == (barrier == 0)


@cases([(3, "0=1,2=1", ""), (3, "0=1,7=1", "label 7"), (99, "0=1", "grey levels")])
def labels_that_look_like_a_mistake_get_a_warning(count, phases, words):
    np.save("k.npy", np.arange(600).reshape(20, 30) % count)
    said = run("ferry-poisson", "--coefficient", "k.npy", "--phases", phases, ranks=2).stderr
    assert words in said and ("--phases" in said) == bool(words)


main()
