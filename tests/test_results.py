"""Fields as .nc, HDF5, .vti and .pvd files, in xarray's, netCDF's and VTK's own readers."""
import itertools
import os
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np

from array_files import as_read, contents, dataset, disk, h5, logged, refused, save_h5
from grids import probe, random_grid, random_size, random_values, step, succeed
from harness import SOURCE, built_with, cases, main, module, need, refuses, run, test
from poisson import assert_same_bits
from stencils import MODELS, program

STENCIL = program("stencil")
SAMPLES = SOURCE / "tests/data/results-1"


def image(path):
    """What VTK reads, and its values as (nz, ny, nx)."""
    reader = module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    data = reader.GetOutput()
    values = module("vtkmodules.util.numpy_support").vtk_to_numpy(data.GetPointData().GetScalars())
    return data, values.reshape(data.GetDimensions()[::-1]).copy()


def listed(path):
    """As ParaView reads it, with VTK's parser, and as Python's stricter one does."""
    parser = module("vtkmodules.vtkIOXMLParser").vtkXMLDataParser()
    parser.SetFileName(path)
    assert parser.Parse() and parser.GetRootElement().GetAttribute("type") == "Collection"
    parent = parser.GetRootElement().FindNestedElementWithName("Collection")
    entries = [(int(entry.GetAttribute("timestep")), entry.GetAttribute("file"))
               for entry in map(parent.GetNestedElement, range(parent.GetNumberOfNestedElements()))]
    assert entries == [(int(entry.get("timestep")), entry.get("file"))
                       for entry in ElementTree.parse(path).iter("DataSet")]
    return entries


def field(size, **coordinates):
    """Steps that make a field of 0, 1, 2 and so on."""
    name = "x".join(map(str, size)) + ".npy"
    np.save(name, counting(size))
    return [step("clear"), step("grid", size=size), step("coordinates", **coordinates),
            step("field"), step("read", path=name)]


def counting(size):
    return np.arange(np.prod(size), dtype=float).reshape(size[::-1])


def write(*paths):
    need(built_with("NETCDF") or all(path.endswith(".vti") for path in paths), "netCDF")
    return [step("write", path=path) for path in paths]


def random_fields(ranks, suffixes):
    """Writes K.SUFFIX for some grids, and returns each one's values, origin and spacing."""
    draw, steps, expected = np.random.default_rng(ranks), [], []
    for number in range(6):
        size, single = random_size(draw, ranks), int(draw.integers(2))
        values = random_values(draw, size, single)
        origin, spacing = draw.normal(0, 100, len(size)), draw.lognormal(0, 3, len(size))
        np.save(f"{number}.npy", values)
        steps += [step("grid", **random_grid(draw, size, ranks)), step("field", type=single),
                  step("coordinates", origin=origin.tolist(), spacing=spacing.tolist()),
                  step("read", path=f"{number}.npy"),
                  *[step("snapshot", path=f"{number}{suffix}", step=number << 33)
                    for suffix in suffixes], step("clear")]
        expected.append((values, origin, spacing))
    succeed(steps, ranks=ranks)
    return enumerate(expected)


@cases([1, 4])
def xarray_shows_named_axes_and_the_step(ranks):
    need(built_with("NETCDF"), "a build with netCDF")
    for number, (values, origin, spacing) in random_fields(ranks, [".nc", ".h5:/u"]):
        for path in (f"{number}.nc", f"{number}.h5"):
            (name, u), = dataset(path).data_vars.items()
            assert (name, u.dims, u.step) == ("u", ("z", "y", "x")[-values.ndim:], number << 33)
            assert_same_bits(u.values, values)
            assert_same_bits(np.atleast_1d(u.origin), origin[::-1])
            assert_same_bits(np.atleast_1d(u.spacing), spacing[::-1])
            for axis, first, distance, size in zip("xyz", origin, spacing, values.shape[::-1]):
                assert np.allclose(u[axis], first + distance * np.arange(size), 1e-13, 1e-13)
    assert_same_bits(as_read(path).astype(values.dtype), values)


@cases([1, 4])
def vtk_reads_an_image_that_all_ranks_wrote(ranks):
    for number, (values, origin, spacing) in random_fields(ranks, [".vti"]):
        data, found = image(f"{number}.vti")
        assert_same_bits(found, values.reshape((1,) * (3 - values.ndim) + values.shape))
        assert data.GetOrigin() == (*origin, 0, 0)[:3] and data.GetSpacing() == (*spacing, 1, 1)[:3]
        assert data.GetFieldData().GetArray("step").GetValue(0) == number << 33


@cases(["a.nc", "a.h5"])
def datasets_of_many_shapes_and_places_share_a_file(path):
    steps = [*field([5, 4]), *write(path + ":/a", path + ":/b", path + ":/g/h/a"),
             *field([5, 4], spacing=[1, 2]), *write(path + ":/c"),
             *field([4, 4, 4]), *write(path + ":/d"), *field([1]), *write(path + ":/e")]
    for k in range(12):  # a window that moves
        steps += [*field([3], origin=[k + 0.5]), *write(f"{path}:/m{k}", f"{path}:/n{k}")]
    succeed(steps, ranks=1)
    np.save("table.npy", np.arange(20).reshape(10, 2))
    run("array-copy", "table.npy", path + ":/table")
    found = dataset(path)
    assert [found[name].dims for name in "abcde"] == [
        ("y", "x"), ("y", "x"), ("y_2", "x"), ("z", "y", "x_2"), ("x_3",)]
    assert found.c.sel(y_2=6, x=1) == 16 and "step" not in found.c.attrs
    for k in range(12):
        assert found[f"m{k}"].dims == found[f"n{k}"].dims
        assert found[found[f"m{k}"].dims[0]].values.tolist() == [k + 0.5, k + 1.5, k + 2.5]
    assert (found.table == np.load("table.npy")).all() and not found.table.coords
    assert dataset(path, group="g/h").a.sel(x=1, y=3) == 16


@test
def an_array_in_a_nc_file_does_not_borrow_an_axis_of_its_length():
    succeed([*field([5, 4]), *write("a.nc")])
    run("array-copy", "5x4.npy", "a.nc:/table", ranks=2)
    assert dataset("a.nc").table.dims == ("dim0", "dim1")
    assert_same_bits(as_read("a.nc:/table"), counting([5, 4]))


@cases([3, 300000])
def a_replaced_field_takes_its_axes_along_unless_another_has_them(ballast):
    save_h5("a.h5", np.zeros(ballast), "g/ballast")
    succeed([*field([5, 4]), *write("a.h5:/u"), *field([6, 7], origin=[1, 2]), *write("a.h5:/u")])
    found = dataset("a.h5")
    assert dict(found.sizes) == {"y": 7, "x": 6} and found.u.sel(x=2, y=3) == 7
    succeed([*field([6, 7], origin=[1, 2]), *write("a.h5:/v"),
             *field([2, 2]), *write("a.h5:/u", "a.h5:/x")])
    found = dataset("a.h5")
    assert found.u.dims == found.x.dims == ("y_2", "x_2") and found.v.dims == ("y", "x_3")
    assert found.v.sel(x_3=2, y=3) == 7 and (found.x == counting([2, 2])).all()


@test
def netcdf_and_ferry_add_to_each_others_files():
    netcdf = module("netCDF4")
    with netcdf.Dataset("theirs.nc", "w") as file:
        file.title = "kept"
        for name, size in (("x", 5), ("y", 4)):
            file.createDimension(name, size)
        file.createVariable("x", "f4", "x")[:] = np.linspace(0, 0.4, 5)
        file.createVariable("f", "f8", ("y", "x"))[:] = 7
        file.createGroup("g").createDimension("t", 9)
        file["g"].createVariable("w", "i4", "t")[:] = np.arange(9)
    succeed([*field([5, 4], spacing=[0.1, 3]), *write("theirs.nc", "ours.nc", "ours.nc:/g/u")])
    for path in ("theirs.nc", "ours.nc"):
        with netcdf.Dataset(path, "a") as file:
            file.createVariable("twice", "f8", file["u"].dimensions)[:] = 2 * file["u"][:]
            file["u"].units = "K"
    succeed([*field([2, 3]), *write("theirs.nc:/more", "ours.nc:/more")])
    for path, y in (("theirs.nc", "y_2"), ("ours.nc", "y")):
        found = dataset(path)
        assert found.u.dims == found.twice.dims == (y, "x") and found.u.units == "K"
        assert found[y].values.tolist() == [0, 3, 6, 9] and found.more.shape == (3, 2)
        assert (found.twice == 2 * counting([5, 4])).all()
    assert dataset("theirs.nc").title == "kept" and (dataset("theirs.nc").f == 7).all()
    assert dataset("theirs.nc", group="g").w.values.tolist() == list(range(9))
    assert dataset("theirs.nc", group="g").w.dims == ("t",)


@test
def a_very_long_axis_has_a_name_but_no_list_of_coordinates():
    succeed([step("grid", size=[2 ** 22 + 1]), step("coordinates", spacing=[0.5]),
             step("field", type=1), *write("a.nc")], "--device", "host")
    u = dataset("a.nc").u
    assert u.dims == ("x",) and not u.coords and u.spacing == 0.5
    assert os.path.getsize("a.nc") < 1.01 * u.nbytes


@test
def a_late_snapshot_costs_what_an_early_one_does():
    path = "run.h5"
    succeed([*field([40, 40]), *write(path + ":/first")])
    save_h5(path, np.zeros(300000), "g/ballast")
    costs = []
    for first in (0, 50, 100):
        succeed([*field([40, 40]), *[step("snapshot", path=f"{path}:/u{k}", step=k)
                                     for k in range(first, first + 50)]], env=disk(file=path))
        costs.append(sum(size for call in ("pread", "pwrite", "copy") for size, _ in logged(call)))
    assert costs[2] - costs[1] < 0.2 * costs[1], costs
    found = dataset(path)
    assert all(found[f"u{k}"].dims == ("y", "x") and found[f"u{k}"].step == k for k in range(150))


def snapshots(collection, *steps, name="u{}.vti"):
    return [step("snapshot", path=name.format(k), step=k, collection=collection) for k in steps]


@test
def a_collection_is_carried_on_from_any_step():
    succeed([*field([5, 4]), *snapshots("u.pvd", 10, 20, 30, 40)], ranks=2)
    succeed([*field([5, 4]), step("snapshot", collection="u.pvd"), *snapshots("u.pvd", 30, 35)])
    assert listed("u.pvd") == [(k, f"u{k}.vti") for k in (10, 20, 30, 35)]
    for path in Path().glob("*.vti"):
        path.unlink()
    succeed([*field([5, 4]), *snapshots("u.pvd", 100)])
    assert listed("u.pvd") == [(100, "u100.vti")]


@test
def names_stay_text_and_lead_from_the_collection():
    names = ['a&amp;b <"c">\'.vti', "&#65;\t%s\n.vti", "données/温度.vti", "lists/here.vti",
             "lists2/u.vti", os.path.abspath("absolute.vti")]
    for folder in ("données", "lists", "lists2"):
        os.mkdir(folder)
    succeed([*field([2]), *[step("snapshot", path=name, step=k, collection="lists/u.pvd")
                            for k, name in enumerate(names)]])
    assert listed("lists/u.pvd") == [(k, os.path.relpath(name, "lists"))
                                     for k, name in enumerate(names)]


@test
def what_is_refused_changes_nothing():
    succeed([*field([5, 4]), *snapshots("u.pvd", 1)])
    Path("theirs.pvd").write_text(Path("u.pvd").read_text().replace("file=", 'part="0" file='))
    Path("short.pvd").write_text(Path("u.pvd").read_text()[:-9])
    Path("picture.vti").write_bytes(b"\x89PNG....")
    shutil.copy("u1.vti", "vtk")
    refusals = [*((snapshots(name, 1)[0], name) for name in
                  ("theirs.pvd", "short.pvd", "u.xml", "no/u.pvd", "5x4.npy/u.pvd")),
                *((snapshots("u.pvd", 0, name=name)[0], name) for name in
                  ("u.npy", "no/u.vti", "bell\a.vti", "picture.vti", "u1.vti:/v")),
                (step("write", path="vtk"), "VTK"), (step("read", path="u1.vti"), "VTK"),
                (step("save", path="c.vti", fields=[0], state=""), "c.vti"),
                (step("save", path="c.nc", fields=[0], state=""), "c.nc"),
                (step("coordinates", spacing=[1, 0]), "along y"),
                (step("coordinates", spacing=[-1, 1]), "-1"),
                (step("coordinates", origin=[1e308, 0], spacing=[1e308, 1]), "1e+308")]
    os.remove("steps.json")
    before = contents()
    answers = probe([*field([5, 4]), *(one for one, _ in refusals)], ranks=2)
    for answer, (_, words) in zip(answers[-len(refusals):], refusals):
        assert answer["error"][0] == 2 and words in answer["error"][1], answer
    os.remove("steps.json")
    assert contents() == before
    refused("5x4.npy", "table.vti", "table.vti")


@cases(["u2.vti", "u.pvd"])
def a_full_disk_leaves_the_earlier_snapshots_and_their_list(name):
    succeed([*field([5, 4]), *snapshots("u.pvd", 1, 2, 3)])
    before = contents()
    answers = probe([*field([5, 4], origin=[1, 1]), *snapshots("u.pvd", 2)],
                    env=disk(file=name + ".partial", fault="pwrite 1 fail"))
    assert answers[-1]["error"][0] == 3 and {**contents(), "steps.json": 0} == {
        **before, "steps.json": 0}


@test
def the_templates_series_goes_on_after_a_restart():
    heat = MODELS["stencil"]
    fields = heat.random_fields((7, 9))
    np.save("u0.npy", fields["u"])
    options = ("--snapshot-every", 2, "--output", "a&b_%03d.vti", "--grid-origin", "-1,2",
               "--grid-spacing", 0.25)
    run(STENCIL, "--input", "u0.npy", "--steps", 4, "--checkpoint", "c.ckpt", *options, ranks=2)
    for last in [("--steps", 10), ("--steps", 7, "--force")]:
        run(STENCIL, "--restart", "c.ckpt", *last, *options)
    assert listed("a&b.pvd") == [(k, f"a&b_{k:03}.vti") for k in (2, 4, 6, 7)]
    for k, path in listed("a&b.pvd"):
        data, values = image(path)
        assert data.GetBounds() == (-1, 1, 2, 3.5, 0, 0)
        assert data.GetFieldData().GetArray("TimeValue").GetValue(0) == k
        assert_same_bits(values[0], heat.advance(fields, k, "dirichlet")[0]["u"])
    run(STENCIL, "--input", "u0.npy", "--steps", 10, *options, "--snapshot-every", 5, "--force")
    assert [k for k, _ in listed("a&b.pvd")] == [5, 10], "a fresh run has a list of its own"


@test
def the_template_names_its_fields():
    need(built_with("NETCDF"), "a build with netCDF")
    first, second, third = MODELS["wave"].names.split()
    run(program("wave"), "--size", 20, "--steps", 4, "--snapshot-every", 2, "--grid-spacing", "2,3",
        "--output", "run.nc:/u%d", f"--output-{second}", "%d.vti", f"--output-{third}", "c.nc",
        "--probes", "3,4", "--traces", "run.nc:/traces")
    found = dataset("run.nc")
    assert (found.u2.step, found.u4.step, found.x[-1], found.y[-1]) == (2, 4, 38, 57)
    assert found.traces.shape == (4, 1) and list(dataset("c.nc")) == [third]
    assert listed(second + ".pvd") == [(2, "2.vti"), (4, "4.vti")]
    assert image("4.vti")[0].GetPointData().GetScalars().GetName() == second


@test
def several_fields_share_an_image():
    command = (program("reaction"), "--nx", 31, "--ny", 20, "--steps", 4, "--snapshot-every", 2)
    run(*command, "--output-u", "u%d.npy", "--output-v", "v%d.npy")
    run(*command, "--output-u", "s%d.vti", "--output-v", "s%d.vti", ranks=2)
    assert listed("s.pvd") == [(2, "s2.vti"), (4, "s4.vti")]
    for k, name in itertools.product((2, 4), "uv"):
        data, _ = image(f"s{k}.vti")
        found = module("vtkmodules.util.numpy_support").vtk_to_numpy(
            data.GetPointData().GetArray(name))
        assert_same_bits(found.reshape(20, 31), np.load(f"{name}{k}.npy"))


@cases([("--grid-spacing 0", "spacing 0"), ("--grid-origin 1,2,3", "1,2,3"),
        ("--grid-origin 1,", "1,"), ("--grid-origin nan", "nan"), ("--grid-spacing 1m", "1m"),
        ("--output theirs%d.vti", "theirs.pvd"), ("--output u%d.vti --checkpoint u.pvd", "u.pvd"),
        ("--output \udcff%d.vti", "UTF-8")])
def the_template_refuses_before_its_first_step(typed, words):
    Path("theirs.pvd").write_text("mine")
    refuses(STENCIL, "--size", 9, "--steps", 1e15, *typed.split(), saying=words)
    assert os.listdir() == ["theirs.pvd"]


@test
def the_stored_samples_open_and_are_added_to():
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    os.chmod(".", 0o700)
    steps = field([4, 3], origin=[-1, 2], spacing=[0.5, 0.25])
    succeed([*steps, *snapshots("u.pvd", 20)])
    assert listed("u.pvd") == [(10, "u10.vti"), (20, "u20.vti")]
    (old, values), (new, _) = image("u10.vti"), image("u20.vti")
    assert old.GetBounds() == new.GetBounds() and (values == counting([4, 3])).all()
    for path in ("u.nc", "u.h5"):
        succeed([*steps, *write(path + ":/v")])
        assert_same_bits(as_read(path + ":/u"), counting([4, 3]))
        found = dataset(path)
        assert found.u.step == 10 and found.u.sel(x=0, y=2.5) == found.v.sel(x=0, y=2.5) == 10
        with h5(path) as file:
            assert file["u"].dims[1]["x"][:].tolist() == [-1, -0.5, 0, 0.5]


main()
