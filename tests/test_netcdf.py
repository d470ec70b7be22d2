"""netCDF-3 and netCDF-4 as xarray and netCDF4 write and read them."""
import os
import shutil
import time
from pathlib import Path

import numpy as np

from array_files import (MEANINGS, as_read, check_refused, dataset, disk, logged, netcdf, read_all,
                         refused, save_h5, save_netcdf, xarray)
from harness import SOURCE, built_with, cases, finish, main, module, need, run, start, test
from poisson import assert_same_bits
from runs import RESTART, SAVING, SIMULATION, STENCIL, heat, refuses_and_changes_nothing
from stencils import program

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
SERIES = np.random.default_rng(0).normal(size=(3, 5, 7))


def save_series(path, **options):
    xarray().Dataset({"f": (("time", "y", "x"), SERIES)}, {"time": [0., 6, 12]}).to_netcdf(
        path, **options)


@cases([("scipy", ["time"]), ("scipy", []), ("netcdf4", ["time"]), ("h5netcdf", [])])
def a_variable_and_its_records(engine, unlimited):
    module(engine.replace("cdf4", "CDF4"))
    save_series("f.nc", engine=engine, unlimited_dims=unlimited)
    assert_same_bits(as_read("f.nc", "--box", "2x2x3", ranks=2), SERIES)
    for pick, index in (("[2]", 2), ("[-3]", 0), ("[1][4]", (1, 4))):
        assert_same_bits(as_read("f.nc:/f" + pick), SERIES[index])
    refused("f.nc:/f[3]", "copy.npy", "f.nc:/f[3]", "3 records")
    refused("f.nc:/g[0]", "copy.npy", "/f")


@test
def a_record_is_along_time_wherever_that_is_and_a_name_may_have_brackets():
    xarray().Dataset({"f": (("y", "x", "time"), SERIES)}).to_netcdf("f.nc")
    assert_same_bits(as_read("f.nc:/f[6]"), SERIES[..., 6])
    save_h5("a.h5", SERIES)
    save_h5("a.h5", [7], "f[1]")
    assert as_read("a.h5:/f[1]") == 7 and (as_read("a.h5:/f[2]") == SERIES[2]).all()


@cases([(*meaning, kind) for meaning, kind in zip(MEANINGS, CLASSIC * 3)])
def netcdf_3_has_packing_and_missing_values(stored, attributes, meant, kind):
    need(built_with("NETCDF"), "a build with netCDF")
    gaps = np.isnan(meant)
    save_netcdf("a.nc", stored[~gaps], attributes, format=kind)
    np.testing.assert_allclose(as_read("a.nc"), np.array(meant)[~gaps], rtol=1e-15)
    if gaps.any():
        save_netcdf("a.nc", stored, attributes, format=kind)
        refused("a.nc", "copy.npy", "missing value", f"({gaps.argmax()},)")


@cases([("NETCDF4", None), ("NETCDF4", False), ("NETCDF3_CLASSIC", None)])
def records_that_were_never_written_are_missing(kind, fill):
    with netcdf("f.nc", "w", format=kind) as file:
        file.createDimension("y", None)
        file.createDimension("x", 4)
        file.createVariable("y", "f8", "y")[:] = np.arange(21)
        file.createVariable("f", "f8", ("y", "x"), fill_value=fill)[:12] = np.ones((12, 4))
    refused("f.nc", "copy.npy", "missing value", "row 12")


@cases([(kind, others) for kind in CLASSIC for others in (0, 1)])
def a_truncated_netcdf_3_file_is_refused(kind, others):
    with netcdf("f.nc", "w", format=kind) as file:
        file.title = "odd"
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("x", "i1", "x")[:] = 1
        for name in ["f", "other"][:1 + others]:
            file.createVariable(name, "i2", ("time", "x"))[:] = np.ones((4, 3))
            file[name].levels = np.int16([1, 2, 3])
    whole = Path("f.nc").read_bytes()
    assert (as_read("f.nc:/f") == 1).all()
    check_refused([(whole[:-cut],) for cut in range(3, len(whole) - 4, 5)], member=":/f")
    check_refused([(whole[:-3], "truncated")], member=":/f")


@test
def a_netcdf_3_header_that_claims_too_much_is_refused_at_once():
    save_series("f.nc", engine="scipy", unlimited_dims=["time"])
    whole = Path("f.nc").read_bytes()
    header = range(4, len(whole) - SERIES.nbytes - 3 * 8, 4)
    start_time = time.monotonic()
    results = read_all([whole[:at] + b"\x7f" + whole[at + 1:] for at in header], member=":/f")
    assert time.monotonic() - start_time < 20
    refusals = [found for found in results if isinstance(found, str)]
    assert all(found.startswith("exit 2") for found in refusals)
    assert sum("damaged" in found for found in refusals) > 15
    assert all((found == SERIES).all() for found in results if not isinstance(found, str))


@test
def each_chunk_is_fetched_once_for_all_bands():
    values = np.random.default_rng(0).integers(9, size=(2400, 2400)).astype("f8")
    xarray().Dataset({"f": (("y", "x"), values)}).to_netcdf(
        "f.nc", encoding={"f": {"zlib": True, "complevel": 1, "chunksizes": (2400, 100)}})
    assert (as_read("f.nc", "--box", "600x2400", env=disk(file="f.nc")) == values).all()
    assert sum(size for size, _ in logged("pread")) < 1.2 * os.path.getsize("f.nc")


@cases([((), "f8"), ((0, 3), "f4"), ((5, 4, 3, 7), "i2"), ((9,), "u8")])
def any_shape_and_type_is_written(shape, dtype):
    need(built_with("NETCDF"), "a build with netCDF")
    values = np.random.default_rng(0).integers(99, size=shape).astype(dtype)
    np.save("in.npy", values)
    for _ in range(2):
        run("array-copy", "in.npy", "a.nc", "--type", dtype, ranks=2)
    with netcdf("a.nc") as file:
        assert file["u"].dtype == dtype and np.array_equal(file["u"][...], values)
        assert len(file.dimensions) == len(shape)


@test
def netcdf_can_rename_a_dimension_of_an_output_that_was_written_again():
    need(built_with("NETCDF"), "a build with netCDF")
    for size, name in ((9, "v"), (7, "u"), (9, "u")):
        run(STENCIL, "--size", size, "--steps", 0, "--output", "a.nc:/" + name)
    with netcdf("a.nc", "a") as file:
        file.renameDimension("x", "east")
    assert dataset("a.nc").u.dims == dataset("a.nc").v.dims == ("y", "east")


@cases([("netcdf4", ()), ("scipy", ()), ("netcdf4", ("--snapshot-every", 1))])
def a_users_variable_is_replaced_only_by_its_name(engine, options):
    xarray().Dataset({"u": (("y", "x"), SERIES[0]), "w": ("x", SERIES[1, 1])}).to_netcdf(
        "era.nc", engine=engine)
    command = (STENCIL, "--size", 9, "--steps", 1, *options, "--output")
    refuses_and_changes_nothing(*command, "era.nc", saying=["era.nc:/u", "did not write"])
    if engine == "scipy":
        refuses_and_changes_nothing(*command, "era.nc:/u", saying="nccopy")
    else:
        run(*command, "era.nc:/u")
        assert dataset("era.nc").u.shape[-2:] == (9, 9)
    assert (dataset("era.nc").w == SERIES[1, 1]).all()


@test
def a_netcdf_3_file_is_added_to_and_stays_netcdf_3():
    save_series("f.nc", engine="scipy", unlimited_dims=["time"])
    expected = heat()
    for steps in (1, 2):
        run(*SIMULATION, "--steps", steps, "--output", "f.nc", ranks=2)
    found = dataset("f.nc", engine="scipy")
    assert (found.f == SERIES).all() and (found.u == expected(2)[0]["u"]).all()
    for name in ("f.nc:/v", "f.nc:/v%d"):
        refuses_and_changes_nothing(*SIMULATION, "--snapshot-every", 1, "--output", name,
                                    saying="nccopy")


def assert_records(expected, *steps):
    u = dataset("run.nc").u
    assert u.dims == ("time", "y", "x") and u.time.values.tolist() == list(steps)
    for k in steps:
        assert_same_bits(u.sel(time=k).values, expected(k)[0]["u"])


@test
def snapshots_are_records_through_restarts():
    need(built_with("NETCDF"), "a build with netCDF")
    expected, output = heat(), ("--output", "run.nc", "--snapshot-every")
    run(*SIMULATION, "--steps", 4, *SAVING, *output, 2, ranks=2)
    run(STENCIL, *RESTART, "--steps", 9, *output, 2)
    assert_records(expected, 2, 4, 6, 8, 9)
    assert_same_bits(as_read("run.nc:/u[step=6]"), as_read("run.nc:/u[2]"))
    run(STENCIL, *RESTART, "--steps", 10, *output, 5)
    assert_records(expected, 2, 4, 5, 10)
    refuses_and_changes_nothing(STENCIL, *RESTART, "--steps", 6, *output, 2, saying="--force")
    run(STENCIL, *RESTART, "--steps", 6, *output, 2, "--force")
    assert_records(expected, 2, 4, 6)
    refuses_and_changes_nothing(*SIMULATION, "--steps", 3, *output, 1, saying="another run's")
    refuses_and_changes_nothing(*SIMULATION, "--output", "run.nc", saying="3 records")
    run(STENCIL, "--size", 5, "--steps", 2, *output, 1, "--force")
    assert dict(dataset("run.nc").sizes) == {"time": 2, "y": 5, "x": 5}


@cases([(), ("--snapshot-every", 2)])
def several_fields_share_a_file(*options):
    need(built_with("NETCDF"), "a build with netCDF")
    command = (program("reaction"), "--nx", 30, "--ny", 20, "--steps", 4)
    run(*command, "--output-u", "u.npy", "--output-v", "v.npy")
    for again in ((), ("--force",)):
        run(*command, *options, *again, "--output-u", "run.nc", "--output-v", "./run.nc", ranks=2)
    found = dataset("run.nc")
    assert found.u.dims == found.v.dims == ("time", "y", "x")[not options:]
    for name in "uv":
        assert (found[name].values.reshape(-1, 20, 30)[-1] == np.load(name + ".npy")).all()


@test
def two_jobs_records_have_a_time_each():
    need(built_with("NETCDF"), "a build with netCDF")
    expected = heat()
    for job in [start(*SIMULATION, "--steps", 12, "--snapshot-every", every, "--output",
                      f"run.nc:/every{every}") for every in (2, 3)]:
        finish(job)
    for every in (2, 3):
        u = dataset("run.nc")[f"every{every}"]
        assert u[u.dims[0]].values.tolist() == list(range(every, 13, every))
        assert_same_bits(u.values[1], expected(2 * every)[0]["u"])


@cases([40, 120, 200, 290])
def a_killed_series_of_two_fields_opens_and_is_carried_on(write):
    need(built_with("NETCDF"), "a build with netCDF")
    command = (program("reaction"), "--nx", 30, "--ny", 20, "--steps", 12, "--snapshot-every", 1)
    run(*command, "--output-u", "whole.nc", "--output-v", "whole.nc")
    command += ("--output-u", "run.nc", "--output-v", "run.nc", *SAVING, "--checkpoint-every", 3,
                "--resume")
    run(*command, status=-9, env=disk(file="run.nc", fault=f"pwrite {write} kill"))
    if os.path.exists("run.nc"):
        u = dataset("run.nc").u
        assert u.equals(dataset("whole.nc").u[:len(u)])
    run(*command, *["--force"] * (not os.path.exists("c.ckpt")))
    assert dataset("run.nc").identical(dataset("whole.nc"))
    assert sorted(os.listdir()) == ["c.ckpt", "run.nc", "whole.nc"]


@cases(["u{}", "at{}/u"])
def a_long_series_of_variables_is_not_read_again_for_each(name):
    need(built_with("NETCDF"), "a build with netCDF")
    expected, costs = heat(), []
    for steps in (30, 90):
        run(*SIMULATION, "--steps", steps, "--snapshot-every", 1, "--force", *SAVING, "--output",
            "run.nc:/" + name.format("%d"), env=disk(file="run.nc"))
        costs.append(len(logged("pread")) / steps)
        os.rename("run.nc", "series.nc")
    assert costs[1] < 1.3 * costs[0], costs
    run(STENCIL, "--size", 5, "--steps", 0, "--output", "series.nc:/other")
    with netcdf("series.nc", "a") as file:
        if name == "u{}":
            file.renameDimension("x", "east")
    with netcdf("series.nc") as file:
        assert file["other"].shape == (5, 5)
        for k in (1, 90):
            assert (file[name.format(k)][:] == expected(k)[0]["u"]).all()


@cases([("f.nc:/f[1]", "f.nc:/f"), ("f.nc", "f.nc:f"), ("f.nc:/f[1]", "./f.nc:/f[step=3]")])
def an_output_does_not_replace_the_variable_of_an_input(source, output):
    for engine in ("scipy", "netcdf4"):
        save_series("f.nc", engine=engine)
        refuses_and_changes_nothing("ferry-poisson", "--source", source, "--output", output,
                                    saying="would overwrite")


@test
def a_record_of_many_bands():
    need(built_with("NETCDF"), "a build with netCDF")
    values = np.random.default_rng(0).normal(size=(1501, 1500))
    np.save("a.npy", values)
    run(*SIMULATION, "--steps", 0, "--snapshot-every", 1, "--output", "run.nc", ranks=2)
    assert_same_bits(dataset("run.nc").u.values, values[None])


@test
def an_output_of_release_0_2_is_ferrys_to_replace():
    need(built_with("NETCDF"), "a build with netCDF")
    shutil.copyfile(SOURCE / "tests/data/results-1/u.nc", "u.nc")
    run(STENCIL, "--size", 9, "--steps", 0, "--output", "u.nc")
    assert dict(dataset("u.nc").sizes) == {"y": 9, "x": 9}


@test
def a_disk_without_flock():
    save_series("f.nc")
    env = disk(flock_errno=37)
    assert_same_bits(as_read("f.nc:/f[1]", env=env), SERIES[1])
    said = run("array-copy", "f.nc", "u.nc", env=env, status=None)
    assert said.returncode == 0 or "HDF5_USE_FILE_LOCKING=FALSE" in said.stderr
    run("array-copy", "f.nc", "u.nc", env={**env, "HDF5_USE_FILE_LOCKING": "FALSE"})
    assert (dataset("u.nc").u == SERIES).all()


@test
def without_netcdf_the_package_is_named():
    need(not built_with("NETCDF"), "a build without netCDF")
    np.save("in.npy", np.eye(3))
    for kind in ("NETCDF4", "NETCDF3_CLASSIC"):
        save_netcdf("in.nc", np.ones(3), {}, format=kind)
        refused("in.nc", "copy.npy", "no netCDF", "libnetcdf-dev")
    refused("in.npy", "out.nc", "no netCDF", "libnetcdf-dev")


main()
