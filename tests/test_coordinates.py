"""Inputs' coordinates give the spacing, the order and the direction of the axes."""
import itertools
from pathlib import Path

import numpy as np

from array_files import copy_stored, dataset, h5, xarray
from harness import cases, main, module, run, test
from poisson import assert_same_bits
from runs import HEAT, RESTART, SAVING, STENCIL, refuses_and_changes_nothing

X, Y, Z = np.linspace(100, 130, 7), np.linspace(-4, 4, 5), np.linspace(0, 1.5, 4)
SPACING = ("--spacing", "5,2")


def labelled(seed=0, **coordinates):
    coordinates = coordinates or {"y": Y, "x": X}
    values = np.random.default_rng(seed).lognormal(size=[len(c) for c in coordinates.values()])
    return xarray().DataArray(values, coordinates, list(coordinates), "f")


def backwards(array, *names):
    return array.isel({name: slice(None, None, -1) for name in names})


def reference(*options, **arrays):
    """From plain arrays, in the manual's order."""
    for name, array in arrays.items():
        np.save(name + ".npy", array)
        options += ("--" + name, name + ".npy")
    run("ferry-poisson", *options, "--output", "plain.npy")
    return np.load("plain.npy")


def solved(*options, **settings):
    run("ferry-poisson", *options, "--output", "u.nc", **settings)
    return dataset("u.nc").u


def refused(*options, saying):
    refuses_and_changes_nothing("ferry-poisson", *options, "--output", "u.npy", saying=saying)


@cases(["netcdf4", "scipy"])
def coordinates_give_the_spacing(engine):
    f = labelled(y=np.linspace(0, 250, 33), x=np.linspace(0, 1000, 65)) * 0 + 1
    f.to_netcdf("f.nc", engine=engine)
    k = np.arange(1, 200, 2)
    centre = 250 ** 2 * (1 / 8 - 4 / np.pi ** 3 * np.sum(
        (-1) ** (k // 2) / k ** 3 / np.cosh(np.minimum(2 * np.pi * k, 700))))
    assert abs(solved("--source", "f.nc").max() / centre - 1) < 1e-4
    run("ferry-poisson", "--source", "f.nc", "--spacing", "15.625,7.8125")
    refused("--source", "f.nc", "--spacing", 15.625, saying=["--spacing", "7.8125", "f.nc", "'y'"])


@test
def the_scales_of_an_hdf5_file_count_too():
    f = labelled()
    with h5("f.h5", "w") as file:
        file["f"], file["g/x"], file["g/rows"] = f.values.T[:, ::-1], X, Y[::-1]
        for axis, name in enumerate(["g/x", "g/rows"]):
            file[name].make_scale()
            file["f"].dims[axis].attach_scale(file[name])
    run("ferry-poisson", "--source", "f.h5:/f", "--output", "u.h5:/u")
    with h5("u.h5") as file:
        assert_same_bits(file["u"][:].T[::-1], reference(*SPACING, source=f))
        assert (file["u"].dims[1][0][:] == Y[::-1]).all()


@cases([("", "y", 1), ("T", "", 2), ("yT", "x", 4), ("xy", "xyT", 2)])
def inputs_are_aligned_and_the_output_is_stored_as_the_first(first, second, ranks):
    def stored(array, how):
        array = backwards(array, *how.strip("T"))
        return array.T if "T" in how else array
    f, k, west = labelled(), labelled(1), labelled(2, y=Y)
    f.x.attrs["units"] = f.y.attrs["units"] = "km"
    stored(f, first).to_netcdf("f.nc")
    stored(k, second).to_netcdf("k.nc")
    backwards(west, "y").to_netcdf("west.nc")
    expected = f.copy(data=reference(*SPACING, "--north", 3, source=f, coefficient=k, west=west))
    inputs = ("--source", "f.nc", "--coefficient", "k.nc", "--west", "west.nc", "--north", 3)
    u = solved(*inputs, ranks=ranks)
    xarray().testing.assert_allclose(u, stored(expected, first), rtol=1e-6)
    assert u.x.units == "km"

    np.save("k.npy", stored(k, first))
    said = run("ferry-poisson", *inputs, "--coefficient", "k.npy", "--output", "u.npy").stderr
    np.testing.assert_allclose(np.load("u.npy"), u, 1e-6)
    assert said.count("stored as f.nc is") == bool(first)


@test
def three_axes_in_any_order():
    f = labelled(z=Z, y=Y, x=X)
    expected = f.copy(data=reference("--spacing", "5,2,0.5", "--top", 1, source=f))
    for order in itertools.permutations("zyx"):
        stored = backwards(f, order[1]).transpose(*order)
        stored.expand_dims(time=[5]).to_netcdf("f.nc")
        u = solved("--source", "f.nc", "--top", 1)
        assert u.dims == order and (u[order[1]].values == stored[order[1]].values).all()
        assert (u == expected).all() and (u == expected).size == f.size


@cases([("easting", "northing", {}, {}), ("a", "b", {"axis": "X"}, {}),
        ("a", "b", {}, {"standard_name": "projection_y_coordinate"}), ("y", "z", {}, {})])
def axes_are_known_whatever_they_are_called(x, y, x_attributes, y_attributes):
    f = labelled(**{y: Y, x: X})
    f[x].attrs, f[y].attrs = x_attributes, y_attributes
    f.T.to_netcdf("f.nc")
    u = solved("--source", "f.nc", "--west", 9)
    assert u.dims == (x, y)
    assert_same_bits(u.values.T, reference(*SPACING, "--west", 9, source=f))


@test
def unknown_names_are_matched_and_depth_counts_down():
    f, k = labelled(p=Y, q=X), labelled(1, p=Y, q=X)
    f.to_netcdf("f.nc")
    k.T.to_netcdf("k.nc")
    assert_same_bits(solved("--source", "f.nc", "--coefficient", "k.nc").values,
                     reference(*SPACING, source=f, coefficient=k))
    f = labelled(depth=Z, y=Y, x=X)
    f.depth.attrs["positive"] = "down"
    f.to_netcdf("f.nc")
    u = solved("--source", "f.nc", "--top", 7)
    assert (u.sel(depth=0)[1:-1, 1:-1] == 7).all() and u.depth.positive == "down"


@test
def rounded_coordinates_are_kept_and_faces_lie_between():
    y, x = np.float32(0.1 * np.arange(5) + 3), np.float32(0.1 * np.arange(7))
    f = labelled(y=y, x=x)
    f.to_netcdf("f.nc")
    u = solved("--source", "f.nc", "--method", "jacobi", "--iterations", 3)
    assert (u - f).shape == f.shape and u.x.dtype == np.float32
    across = labelled(1, y=y, xf=0.1 * np.arange(8) - 0.05)
    along = labelled(2, y=np.r_[y, 3.5], x=x)
    across.to_netcdf("fx.nc")
    along.to_netcdf("fy.nc")
    inputs = ("--source", "f.nc", "--faces", "fx.nc,fy.nc", "--centring", "cell")
    refused(*inputs, saying=["fy.nc", "f.nc"])
    along.assign_coords(y=along.y - 0.05).to_netcdf("fy.nc")
    assert (solved(*inputs) - f).shape == f.shape


@cases(itertools.product([False, True], ["netcdf4", "scipy"]))
def auxiliary_coordinates_give_the_grid(are_counted, engine):
    f = labelled()
    counts = {"i": range(len(X)), "j": range(len(Y))} if are_counted else {}
    places = {"x": ("i", X), "y": ("j", Y[::-1]), "station": ("i", X * X), **counts}
    xarray().DataArray(f.values[::-1].T, places, ["i", "j"], "f").to_netcdf("f.nc", engine=engine)
    assert_same_bits(solved("--source", "f.nc").sortby("y").T.values, reference(*SPACING, source=f))
    places = {"x": (("j", "i"), X + 0 * f.values), "y": (("j", "i"), X + Y[:, None]), **counts}
    xarray().DataArray(f.values, places, ["j", "i"], "f").to_netcdf("f.nc", engine=engine)
    refused("--source", "f.nc", saying=["curvilinear", "--spacing"])
    assert_same_bits(solved("--source", "f.nc", *SPACING).values, reference(*SPACING, source=f))


@cases([(1, {}, 0), (-1, {}, 0), (1, {"positive": "up"}, -1)])
def the_top_is_at_the_least_depth(sign, attributes, top):
    f = labelled(depth=sign * (1 + Z), y=Y, x=X)
    f.depth.attrs = attributes
    f.to_netcdf("f.nc")
    assert (solved("--source", "f.nc", "--top", 9)[top] == 9).all()


@test
def coordinates_that_f32_has_rounded_are_even():
    f = labelled(y=(4.2e6 + 1.1 * np.arange(30)).astype("f4"), x=1.1 * np.arange(9))
    f.to_netcdf("f.nc")
    assert_same_bits(solved("--source", "f.nc", "--spacing", 1.1).values,
                     reference("--spacing", 1.1, source=f))
    labelled(y=f.y.values, x=X).to_netcdf("f.nc")
    assert "are f32" in run("ferry-poisson", "--source", "f.nc").stderr
    labelled(y=(4.2e6 + 0.3 * np.arange(30)).astype("f4"), x=X).to_netcdf("f.nc")
    refused("--source", "f.nc", saying="f32 cannot tell them apart")


@cases([("cell", 1), ("point", 0)])
def faces_are_labelled_in_the_units_of_the_input(centring, beyond):
    labelled(lat=Y[::-1], lon=X).to_netcdf("f.nc")
    run("ferry-poisson", "--source", "f.nc", "--spacing", "700,900", "--centring", centring,
        "--output-flux", "q.nc")
    assert np.allclose(dataset("q.nc").lat_face, [4 + beyond, 3, 1, -1, -3, -4 - beyond])


@test
def other_grids_and_disordered_ones_are_refused():
    labelled().to_netcdf("f.nc")
    for other in ({"y": Y, "x": X + 1}, {"y": 2 * Y, "x": X}, {"z": Y, "x": X}):
        labelled(**other).to_netcdf("k.nc")
        refused("--source", "f.nc", "--coefficient", "k.nc", saying=["f.nc", "k.nc", "one grid"])
    for x in (X * 0, np.roll(X, 1), np.r_[X[:3], np.nan, X[4:]]):
        labelled(y=Y, x=x).to_netcdf("f.nc")
        refused("--source", "f.nc", saying=["'x'", "neither rise nor fall"])
    labelled(y=Y, x=X ** 1.1).to_netcdf("f.nc")  # which the solver takes
    refuses_and_changes_nothing(STENCIL, "--input", "f.nc", saying="not evenly spaced")


@cases([("time", {}), ("t", {}), ("valid_time", {}), ("n", {"units": "days since 2000-01-01"}),
        ("n", {"axis": "T"})])
def time_is_not_space(name, attributes):
    f = labelled(**{name: [0, 1, 2]}, y=Y, x=X)
    f[name].attrs = attributes
    f.to_netcdf("f.nc")
    refused("--source", "f.nc", saying=["time", f"'{name}'", "f.nc:/f[0]"])
    refuses_and_changes_nothing(STENCIL, "--input", "f.nc:/f", saying=["time", "f.nc:/f[0]"])
    assert_same_bits(solved("--source", "f.nc:/f[2]").values, reference(*SPACING, source=f[2]))


@cases([("lon", "lat", None, None, "degrees"), ("x", "y", "degrees_east", "degrees_N", "degrees"),
        ("x", "y", "km", "m", "km")])
def what_is_no_length_needs_a_spacing(x, y, x_units, y_units, words):
    f = labelled(**{y: Y, x: X})
    if x_units:
        f[x].attrs["units"], f[y].attrs["units"] = x_units, y_units
    f.to_netcdf("f.nc")
    refused("--source", "f.nc", saying=[words, "--spacing"])
    u = solved("--source", "f.nc", "--spacing", "3,4")
    assert_same_bits((u + 0 * f).values, reference("--spacing", "3,4", source=f))


@cases(["just written", "stored"])
def a_stencil_follows_its_input_through_a_restart(which):
    """data/records-1 has what the first run wrote, with stencil state 3."""
    u0 = labelled(lat=np.float32(0.1 * np.arange(9)), lon=10 + 3. * np.arange(12))
    u0.lon.attrs["units"] = "degrees_east"
    backwards(u0, "lat").T.to_netcdf("a.nc")
    command = (STENCIL, "--bc", "neumann,dirichlet,dirichlet,neumann")
    refuses_and_changes_nothing(*command, "--input", "a.nc", "--grid-spacing", 1,
                                saying="--grid-spacing")
    output = ("--output", "run.nc", "--snapshot-every", 2)
    if which == "stored":
        copy_stored("records-1")
    else:
        run(*command, "--input", "a.nc", "--steps", 2, *SAVING, *output, ranks=2)
    run(STENCIL, *RESTART, "--steps", 4, *output)
    run(STENCIL, *RESTART, "--steps", 4, "--input", "a.nc", "--output", "u.vti")
    expected = u0.copy(data=HEAT.advance({"u": u0.values}, 4, command[2])[0]["u"])
    u = dataset("run.nc").u.sel(time=4, drop=True)
    xarray().testing.assert_equal(u, backwards(expected, "lat").T)
    assert u.lon.units == "degrees_east"

    reader = module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
    reader.SetFileName("u.vti")
    reader.Update()
    assert np.allclose(reader.GetOutput().GetBounds(), [10, 43, 0, 0.8, 0, 0])
    assert expected.values.tobytes() in Path("u.vti").read_bytes()
    u0.assign_coords(lon=u0.lon + 1).to_netcdf("b.nc")
    refuses_and_changes_nothing(STENCIL, *RESTART, "--steps", 4, "--input", "b.nc",
                                saying="other coordinates")


main()
