"""An HDF5 file is read as h5py, netCDF4 or MATLAB shows it, or refused with the cause."""
import os
from pathlib import Path

import numpy as np

from array_files import MEANINGS, as_read, disk, h5, refused, save_h5, save_matlab, save_netcdf
from harness import built_with, cases, main, module, need, refuses, run, test

VALUES = np.arange(1., 36).reshape(5, 7)


def netcdf(stored, attributes, **options):
    """Writes field.nc, with `stored` as its bits, and returns what netCDF4 shows."""
    need(built_with("NETCDF"), "a build with netCDF")
    with module("netCDF4").Dataset("field.nc", "w") as file:
        for name, size in zip("yx", stored.shape):
            file.createDimension(name, size)
        file.createVariable("x", "f8", "x")[:] = 1
        variable = file.createVariable("f", stored.dtype, ("y", "x"), **options)
        variable.set_auto_maskandscale(False)
        variable[:] = stored
        variable.setncatts(attributes)
    with module("netCDF4").Dataset("field.nc") as file:
        return file["f"][:]


@test
def the_solver_unpacks_its_source():
    save_h5("packed.h5", np.full((33, 33), 100, "i2"), attributes={"scale_factor": 0.01})
    run("ferry-poisson", "--source", "packed.h5:/f", "--output", "u.npy", ranks=2)
    assert abs(np.load("u.npy").max() - 0.0736147) < 1e-7


@cases([
    ("i2", {"scale_factor": 0.01, "add_offset": 273.15}), ("u1", {"add_offset": -0.3}),
    ("i2", {"scale_factor": np.float32(0.01), "add_offset": np.float32(273.15)}),
    ("i4", {"scale_factor": np.float32(0.01)}), ("f8", {"scale_factor": np.int16(3)}),
    ("i1", {"_Unsigned": "true"}), ("i2", {"_Unsigned": "true", "scale_factor": 0.5}),
    ("i2", {"valid_range": np.int16([-200, 200]), "missing_value": np.int16(999)})])
def packed_values_are_netcdf4s(dtype, attributes):
    shown = netcdf((7 * VALUES - 121).astype(int).astype(dtype), attributes)
    assert not np.ma.is_masked(shown) and (as_read("field.nc:/f") == shown).all()


@cases([
    ("f4", -9999, {}, -9999), ("f4", 1e20, {"missing_value": np.float32([-1, 1e20])}, None),
    ("i2", 36, {"valid_range": np.int16([1, 35]), "scale_factor": 0.1}, None),
    ("f8", 0.5, {"valid_min": 1.0}, None), ("u2", 36, {"valid_max": np.uint16(35)}, None),
    ("i1", -1, {"_Unsigned": "true"}, -1), ("i2", -32767, {"scale_factor": 2.0}, None),
    ("f4", 9.969209968386869e36, {}, None), ("f8", 9.969209968386869e36, {}, None),
    ("u1", 255, {}, None), ("i8", 2 - 2 ** 63, {}, None), ("u8", 2 ** 64 - 2, {}, None)])
def a_missing_value_is_refused_with_its_place(dtype, value, attributes, fill):
    stored = VALUES.astype(dtype)
    stored[3, 5] = value
    shown = netcdf(stored, attributes, fill_value=fill)
    assert np.argwhere(shown.mask).tolist() == [[3, 5]]
    refused("field.nc:/f", "copy.npy", "missing value", "row 3, column 5")


@test
def the_attributes_count_in_any_hdf5_file():
    stored = np.ones((3, 4, 5), "f4")
    stored[2, 1, 4] = 1e20
    save_h5("gap.h5", stored, attributes={"_FillValue": stored.max()})
    save_h5("gap.h5", stored, "rounded", {"missing_value": 1e20})
    for name in ("f", "rounded"):
        refused(f"gap.h5:/{name}", "copy.npy", "(2, 1, 4)", ranks=2)
    save_h5("gap.h5", np.int8([-1]), "bytes", {"_Unsigned": "true", "scale_factor": "0.5"})
    assert as_read("gap.h5:/bytes") == 127.5
    for name, scale in (("two", [1, 2]), ("word", "much"), ("nan", np.nan)):
        save_h5("gap.h5", VALUES, name, {"scale_factor": scale})
        refused(f"gap.h5:/{name}", "copy.npy", "scale_factor")


@test
def what_is_not_missing_is_read():
    save_h5("a.h5", np.uint16([65535]), "pixel", {"_FillValue": np.uint16(0)}, fillvalue=65535)
    assert as_read("a.h5:/pixel") == 65535
    save_h5("a.h5", [np.nan], "nan", {"_FillValue": np.nan})
    assert np.isnan(as_read("a.h5:/nan"))
    save_h5("a.h5", [4], "eos", {"ScaleFactor": 0.5})
    refused("a.h5:/eos", "copy.npy", "ScaleFactor", "scale_factor")
    save_h5("a.h5", [4], "told", {"ScaleFactor": 0.5, "scale_factor": 2})
    assert as_read("a.h5:/told") == 8
    assert netcdf(np.uint8([[255]]), {}, fill_value=False) == as_read("field.nc:/f") == 255


@cases(["field.nc", "field.nc4", "field.hdf", "field.he5", "field", "a:b.dat", "field.npy"])
def an_hdf5_file_is_read_whatever_its_name(name):
    with h5(name, "w", userblock_size=2048 if name == "field" else 0) as file:
        file["g/f"], file["title"] = VALUES, "text"
    for path in (name, name + ":/g/f", name + ":g/f"):
        assert (as_read(path) == VALUES).all()
    save_h5(name, VALUES, "other")
    refused(name, "copy.npy", "/g/f /other", f"{name}:/g/f")


@test
def netcdfs_dimensions_and_coordinates_are_not_its_arrays():
    netcdf(VALUES, {})
    assert (as_read("field.nc") == VALUES).all() and as_read("field.nc:/x").tolist() == [1] * 7
    refused("field.nc:/y", "copy.npy", "dimension")
    with module("netCDF4").Dataset("field.nc", "a") as file:
        file.createVariable("y", "f8", ("x", "y"))[:] = VALUES.T
    assert (as_read("field.nc:/y") == VALUES.T).all()


@test
def what_describes_an_array_is_not_counted():
    netcdf(VALUES, {"grid_mapping": "crs", "coordinates": "lat lon", "ancillary_variables": "error",
                    "cell_measures": "area: cell_area"})
    with module("netCDF4").Dataset("field.nc", "a") as file:
        file.createDimension("ends", 2)
        file["x"].bounds = "x_bounds"
        file.createVariable("x_bounds", "f8", ("x", "ends"))
        for name in ("crs", "height"):
            file.createVariable(name, "i4")[...] = 2
        for name in ("lat", "lon", "error", "cell_area"):
            file.createVariable(name, "f8", ("y", "x"))[:] = 3
    assert (as_read("field.nc") == VALUES).all() and (as_read("field.nc:/lat") == 3).all()
    with module("netCDF4").Dataset("field.nc", "a") as file:
        file.createVariable("area", "f8", "x").coordinates = "area"
    refused("field.nc", "copy.npy", "datasets: /f /area\n", "field.nc:/f")
    save_h5("one.h5", 4.5, "h")
    save_h5("one.h5", "text", "title")
    assert as_read("one.h5") == 4.5


@cases([((5, 7), "f8", ()), ((1, 9), "f4", ()), ((4, 5, 6), "i2", ("--box", "3x2x4")),
        ((4, 5, 6), "f8", ("--split", "columns", "--gap", 1))])
def matlabs_axes_are_in_matlabs_order(shape, dtype, arguments):
    need(built_with("HDF5"), "a build with HDF5")
    values = np.random.default_rng(0).integers(999, size=shape).astype(dtype)
    save_matlab("a.mat", f=values)
    assert np.array_equal(as_read("a.mat:/f", *arguments, ranks=2), values)
    assert np.array_equal(as_read("a.mat"), values)


@test
def matlabs_other_classes_are_refused():
    need(built_with("HDF5"), "a build with HDF5")
    save_matlab("a.mat", f=VALUES, text=np.uint16([[72, 105]]), none=np.uint64([0, 3]))
    with h5("a.mat", "a") as file:
        file["text"].attrs["MATLAB_class"] = np.bytes_("char")
        file["none"].attrs["MATLAB_empty"] = np.uint8(1)
        file["s/data"], file["#refs#/a"] = VALUES, VALUES
        file["s"].attrs["MATLAB_sparse"] = np.uint64(5)
    for name, cause in (("text", "text"), ("none", "empty"), ("s", "sparse")):
        refused(f"a.mat:/{name}", "copy.npy", cause, "are: /f")
    assert (as_read("a.mat") == VALUES).all()


@test
def a_broken_link_names_its_target():
    os.mkdir("away")
    save_h5("away/gone.h5", VALUES)
    with h5("a.h5", "w") as file:
        file["outer"] = module("h5py").ExternalLink("gone.h5", "/")
        file["inner"] = module("h5py").SoftLink("/nowhere")
    refused("a.h5:/outer/f", "copy.npy", "external link", "gone.h5", "HDF5_EXT_PREFIX")
    refused("a.h5:/inner", "copy.npy", "link", "/nowhere")
    assert (as_read("a.h5:/outer/f", env={"HDF5_EXT_PREFIX": "away"}) == VALUES).all()
    os.rename("away/gone.h5", "gone.h5")
    assert (as_read("a.h5:/outer/f") == VALUES).all()


def save_virtual(path, *sources, rows=5):
    """Each source is the file, the dataset, and the rows that it gives."""
    with h5(path, "a") as file:
        layout = module("h5py").VirtualLayout((rows, 7), "f8")
        for source, name, part in sources:
            layout[part] = module("h5py").VirtualSource(source, name, VALUES.shape)[part]
        file.create_virtual_dataset("f", layout, fillvalue=-1)


@test
def a_virtual_dataset_needs_all_its_sources():
    os.mkdir("data")
    save_h5("data/virtual.h5", VALUES, "own")
    save_virtual("data/virtual.h5", (".", "own", np.s_[:2]), ("gone.h5", "f", np.s_[2:]))
    save_virtual("outer.h5", ("data/virtual.h5", "f", np.s_[:]))
    for path in ("data/virtual.h5:/f", "outer.h5:/f"):
        refused(path, "copy.npy", "gone.h5", "HDF5_VDS_PREFIX", ranks=2)
    save_h5("data/gone.h5", VALUES, "other")
    refused("outer.h5:/f", "copy.npy", "gone.h5:f", "missing")
    save_h5("data/gone.h5", VALUES[:4])
    refused("outer.h5:/f", "copy.npy", "gone.h5:f", "smaller")
    os.remove("data/gone.h5")
    save_h5("data/gone.h5", VALUES)
    assert (as_read("outer.h5:/f") == VALUES).all()
    with h5("data/gone.h5", "a"):
        refused("outer.h5:/f", "copy.npy", "gone.h5", "lock")
    os.mkdir("data/away")
    os.rename("data/gone.h5", "data/away/gone.h5")
    for prefix in ("none:data/away", "${ORIGIN}/away"):
        assert (as_read("data/virtual.h5:/f", env={"HDF5_VDS_PREFIX": prefix}) == VALUES).all()


@test
def virtual_datasets_in_a_circle():
    save_virtual("a.h5", ("b.h5", "f", np.s_[:]))
    save_virtual("b.h5", ("a.h5", "f", np.s_[:]))
    refused("a.h5:/f", "copy.npy", "circle")


@test
def a_virtual_dataset_that_grows_with_numbered_files():
    """Two series of files give the even and the odd rows."""
    with h5("virtual.h5", "w") as file:
        h5py = module("h5py")
        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        space = h5py.h5s.create_simple((0, 7), (h5py.h5s.UNLIMITED, 7))
        for first in range(2):
            space.select_hyperslab((first, 0), (h5py.h5s.UNLIMITED, 1), (2, 1), (1, 7))
            layout.set_virtual(space, b"%d-%%b.h5" % first, b"f", h5py.h5s.create_simple((7,)))
        h5py.h5d.create(file.id, b"f", h5py.h5t.NATIVE_DOUBLE, space, dcpl=layout)
    for row in range(5):
        save_h5(f"{row % 2}-{row // 2}.h5", VALUES[row])
    assert np.array_equal(as_read("virtual.h5:/f"), VALUES)
    os.remove("1-1.h5")
    refused("virtual.h5:/f", "copy.npy", "1-1.h5")


@test
def raw_files_must_be_there_and_whole():
    save_h5("a.h5", VALUES, external=[("one.raw", 16, 80), ("two.raw", 0, 4000)])
    assert (as_read("a.h5:/f") == VALUES).all()
    os.mkdir("away")
    for name in ("one.raw", "two.raw"):
        os.rename(name, "away/" + name)
    refused("a.h5:/f", "copy.npy", "one.raw", "HDF5_EXTFILE_PREFIX")
    env = {"HDF5_EXTFILE_PREFIX": "away"}
    assert (as_read("a.h5:/f", env=env) == VALUES).all()
    os.truncate("away/two.raw", 199)
    refused("a.h5:/f", "copy.npy", "two.raw", "200", "199", env=env)


@test
def what_was_never_written_gets_one_notice():
    with h5("a.h5", "w") as file:
        file.create_dataset("plain", (5, 7), "f8")
        file.create_dataset("f", (5, 7), "f8", chunks=(2, 4), compression="gzip")[:2] = 3
        file.create_dataset("whole", data=VALUES, chunks=(2, 4), compression="gzip")
    assert not as_read("a.h5:/plain", note="never written").any()
    assert as_read("a.h5:/f", note="4 of the 6 chunks", ranks=3).sum() == 42
    assert (as_read("a.h5:/whole") == VALUES).all()
    save_virtual("gap.h5", ("a.h5", "whole", np.s_[:4]))
    refused("gap.h5:/f", "copy.npy", "7 values", "missing value at row 4")
    save_virtual("outer.h5", ("a.h5", "f", np.s_[:3]), ("a.h5", "f", np.s_[3:]))
    assert as_read("outer.h5:/f", note="4 of the 6 chunks").sum() == 42
    said = run("ferry-poisson", "--source", "a.h5:/f", "--initial", "a.h5:/f", ranks=2).stderr
    assert said.count("never written") == 1


@test
def a_fill_value_that_the_writer_set_is_missing():
    f = np.random.default_rng(1).random((41, 67)) * 10
    with h5("a.h5", "w") as file:
        file.create_dataset("plain", f.shape, "f8", fillvalue=-9999)[:20] = f[:20]
        file.create_dataset("zipped", f.shape, ">i2", fillvalue=-9999, chunks=(30, 40),
                            compression="gzip")[:35] = f[:35]
        file.create_dataset("whole", data=f, fillvalue=-9999)
        file.create_dataset("zero", f.shape, "f8", fillvalue=0)[:20] = f[:20]
        file.create_dataset("part", VALUES.shape, "f8", fillvalue=77)[:4] = VALUES[:4]
    refused("a.h5:/plain", "copy.npy", "row 20, column 0", "-9999", ranks=3)
    refused("a.h5:/zipped", "copy.npy", "row 35, column 0", "-9999")
    assert (as_read("a.h5:/whole") == f).all() and not as_read("a.h5:/zero")[20:].any()
    save_virtual("virtual.h5", ("a.h5", "part", np.s_[:]))
    refused("virtual.h5", "copy.npy", "row 4, column 0", "77")


@cases([37, 38, 95, 524])  # ENOLCK, ENOSYS, EOPNOTSUPP, and the kernel's own ENOTSUPP
def a_disk_without_flock(number):
    save_h5("a.h5", VALUES)
    save_virtual("b.h5", ("a.h5", "f", np.s_[:]))
    with h5("b.h5", "a") as file:
        file["link"] = module("h5py").ExternalLink("a.h5", "/f")
    env = disk(flock_errno=number)
    for source, target in (("a.h5:/f", "new.h5:/u"), ("b.h5:/link", "new.h5:/v")):
        run("array-copy", source, target, env=env)
    with h5("new.h5") as file:
        assert (file["u"][:] == VALUES).all() and (file["v"][:] == VALUES).all()

    virtual = run("array-copy", "b.h5:/f", "copy.npy", env=env, status=None)
    if virtual.returncode:  # HDF5 opens the sources itself, and may insist on locks
        assert virtual.returncode == 2 and "HDF5_USE_FILE_LOCKING=FALSE" in virtual.stderr
        run("array-copy", "b.h5:/f", "copy.npy", env={**env, "HDF5_USE_FILE_LOCKING": "FALSE"})
    assert (np.load("copy.npy") == VALUES).all()


@test
def a_file_that_is_open_for_writing():
    save_h5("a.h5", VALUES)
    np.save("in.npy", VALUES)
    with h5("a.h5", "a"):
        refused("a.h5:/f", "copy.npy", "HDF5_USE_FILE_LOCKING=FALSE")
        refused("in.npy", "a.h5:/u", "open for writing")
        assert (as_read("a.h5:/f", env={"HDF5_USE_FILE_LOCKING": "FALSE"}) == VALUES).all()


@test
def a_filter_that_is_not_there():
    save_h5("a.h5", np.ones(999), compression="lzf")
    refuses("array-copy", "a.h5:/f", "copy.npy", saying=["filter", "lzf"],
            env={"HDF5_PLUGIN_PATH": str(Path.cwd())})


@cases(MEANINGS)
def attributes_that_do_not_fit_their_type_keep_their_meaning(stored, attributes, meant):
    need(built_with("NETCDF"), "a build with netCDF")
    gaps = np.isnan(meant)
    save_h5("a.h5", stored[~gaps], attributes=attributes)
    save_netcdf("a.nc", stored[~gaps], attributes)
    for path in ("a.h5", "a.nc"):
        np.testing.assert_allclose(as_read(path), np.array(meant)[~gaps], rtol=1e-15)
    for k in np.flatnonzero(gaps):
        save_netcdf("a.nc", stored[k:k + 1], attributes)
        refused("a.nc", "copy.npy", "missing value", "Fill the gaps")


main()
