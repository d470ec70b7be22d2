"""Arrays of fields, temporaries, and stages that move only what they use: helpers/stencils/many.c
against NumPy, bit for bit."""
import os
import random
import re
from pathlib import Path

import numpy as np

from array_files import copy_stored, dataset, h5, xarray
from harness import (BUILT_FOR, backend, built_with, cases, main, module, need, on_gpu,
                     refuses, report, run, test)
from stencils import MODELS, assert_same_fields, free_points, inputs, program, reader

PROGRAM = "stencil-many"
COMPONENTS = {"a": 3, "b": 0, "h": 2, "h_before": 2, "c": 4}
OUTPUTS = [f"--output-{name}={name}.npy" for name in COMPONENTS]


def random_fields(shape, seed=0):
    noise = np.random.default_rng(seed)
    return {name: noise.uniform(0.1, 0.4, (count, *shape) if count else shape)
            for name, count in COMPONENTS.items()}


def stage_results(at, stage, step):
    y, x = np.indices(at("b").shape)
    if stage == 0:
        return {"b": 0.5 * at("b") + 0.25 * at("a[2]"), "late": 0 * at("b"), **{
            f"flux[{k}]": at(f"c[{2 * k + 1}]", 1, 0) * (at(f"a[{k}]", 2, 0) - at(f"a[{k}]", 0, -1))
            for k in range(2)}}
    if stage == 1:
        return {"late": ((x == 5) & (y == 4) & (step == 3)) * ((4 + 6 * x.shape[1]) % 5), **{
            f"a[{k}]": at(f"a[{k}]") + 0.25 * (at(f"flux[{k}]", -1, 0) - at(f"flux[{k}]"))
            for k in range(2)}}
    return {"a[2]": 0.5 * at("a[2]", 1, 1) + 0.25 * at("a[0]", -1, 0) + at("late", 0, 1), **{
        f"h[{k}]": 0.5 * at(f"h_before[{1 - k}]", 0, 1) + 0.125 * at("b") + at("c[2]")
        for k in range(2)}}


def advance(arrays, steps, bc, sources=(), signals=(), probes=()):
    arrays = {name: values.copy() for name, values in arrays.items()}
    shape, free, traces = arrays["b"].shape, free_points(bc, 2, 2), []
    fields = {"b": arrays["b"], **{n: np.zeros(shape) for n in ("flux[0]", "flux[1]", "late")},
              **{f"{name}[{k}]": arrays[name][k]
                 for name, count in COMPONENTS.items() for k in range(count)}}
    for step in range(steps):
        for stage in range(3):
            results = stage_results(reader(fields, bc, 2), stage, step)
            arrays["h_before"][:] = arrays["h"]
            for name, values in results.items():
                fields[name][free] = values[free]
        for k, (name, x, y) in enumerate(sources):
            fields[name][y, x] += signals[step][k]
        traces.append([fields[name][y, x] for name, x, y in probes])
    return arrays, np.array(traces)


def outputs():
    return {name: np.load(f"{name}.npy") for name in COMPONENTS}


@cases(range(14))
def any_sides_sources_kernel_depth_and_decomposition_with_a_restart(seed):
    chance = random.Random(seed)
    nx, ny = chance.choice([9, 40, 150]), chance.choice([8, 23, 70])
    ends = [chance.choices(["dirichlet", "neumann", "symmetric"], k=2) for _ in "xy"]
    bc = ",".join(side for pair in ends for side in chance.choice([pair, ["periodic"] * 2]))
    places = [(name, chance.choice([2, nx - 3, nx // 2]), chance.choice([2, ny - 3, ny // 2]))
              for name in ("a[0]", "a[0]", "a[2]", "b", "h[1]")]
    listed = ":".join(f"{name}@{x},{y}" for name, x, y in places)
    fields, signals = random_fields((ny, nx), seed), np.random.default_rng(seed).normal(size=(9, 5))
    np.save("s.npy", signals)
    for steps, more in (chance.randint(1, 5), inputs(fields)), (9, ["--restart", "c.ckpt"]):
        way = chance.choice([[], [], ["--kernel=plain"], ["--fuse=1"], ["--fuse=2"]])
        device = ["--device=host"] * (not on_gpu() and chance.random() < 0.3)
        row, *totals = report(
            PROGRAM, *more, *OUTPUTS, *way, *device, "--bc", bc, "--steps", steps, "--sources",
            listed, "--signals=s.npy", "--probes", listed, "--traces=t.npy", "--checkpoint=c.ckpt",
            *["--no-check"] * (chance.random() < 0.3), ranks=chance.choice([1, 2, 3]))["results"]
    expected, traces = advance(fields, 9, bc, places, signals, places)
    assert_same_fields(outputs(), expected)
    assert (np.load("t.npy") == traces).all() and row["first_step"] > 0
    assert np.isclose(totals[0]["total"], expected["a"][0][free_points(bc, 2, 2)].sum(), rtol=1e-12)
    assert np.load("c.ckpt").shape == (12, ny, nx)


@test
def a_stage_moves_only_its_fields_and_most_have_one_copy():
    need(BUILT_FOR != "host" and "-O2" in os.environ["FERRY_CFLAGS"], "Clang's proofs")
    row = report(PROGRAM, "--size=20", "--steps=1")["results"][0]
    spares = len(["a[2]", "h[0]", "h[1]"])
    read, written = 6 + 4 + 7, (4 + 2) + (3 + 2) + 3
    assert (row["stored_values"], row["moved_values"]) == (15 + spares, read + written)
    row = report(PROGRAM, "--size=20", "--steps=1", "--fuse=1")["results"][0]
    assert row["stored_values"] == 15 + (spares if on_gpu() else 11)


@cases((mistake, ranks) for mistake in (1, 2, 3) for ranks in (1, 2))
def mistakes_are_found_in_fields_that_are_updated_in_place(mistake, ranks):
    need(mistake != 2 or backend() != "host", "a device")
    words = {1: "next->b unset", 2: "a[1] at (5, 4)", 3: "a[1] at (5, 4) is no longer finite"}
    refuses(PROGRAM, "--size=30", "--steps=9", "--mistake", mistake, "--output=a.npy",
            *["--no-check"] * (mistake == 3), ranks=ranks, status=1,
            saying=["step 3", words[mistake]])
    assert not os.path.exists("a.npy")


@test
def start_sees_an_input_array_and_a_wrapped_index():
    run(PROGRAM, "--nx=9", "--ny=7", "--steps=0", *OUTPUTS, ranks=2)
    index = np.arange(63).reshape(7, 9)
    assert (outputs()["h"][1] == np.roll(index, (-2, 1), (0, 1))).all()
    assert (outputs()["h_before"] == outputs()["h"]).all()
    c = random_fields((7, 9))["c"]
    run(PROGRAM, *inputs({"c": c}), "--steps=0", *OUTPUTS)
    assert (outputs()["h"][1] == c[3]).all() and (outputs()["a"][1] == index % 9).all()


@test
def an_array_goes_to_hdf5_and_netcdf_whole_and_comes_back():
    need(built_with("HDF5") and built_with("NETCDF"), "HDF5 and netCDF")
    fields = random_fields((8, 11))
    run(PROGRAM, *inputs(fields), "--steps=2", "--output-a=r.nc", "--output-b=r.nc",
        "--output-h=r.h5:/h", ranks=2)
    expected = advance(fields, 2, "dirichlet")[0]
    with module("netCDF4").Dataset("r.nc") as file:
        assert (file["a"][:] == expected["a"]).all() and (file["b"][:] == expected["b"]).all()
    run(PROGRAM, "--input-a=r.nc:/a", "--input-h=r.h5:/h", "--steps=0", *OUTPUTS, ranks=2)
    assert_same_fields(outputs(), {name: expected[name] for name in "ah"})


@test
def a_vti_file_has_each_component_by_its_name():
    fields, image = random_fields((8, 11)), module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
    run(PROGRAM, *inputs(fields), "--steps=0", "--output-a=r.vti", "--output-h=r.vti", ranks=2)
    image.SetFileName("r.vti")
    image.Update()
    for name, k in ("a", 0), ("a", 2), ("h", 1):
        found = image.GetOutput().GetPointData().GetArray(f"{name}[{k}]")
        assert [found.GetValue(n) for n in range(88)] == list(fields[name][k].flat)


def labelled(values, name, rows_rise=True):
    """As a model stores it: x before y, and north first unless `rows_rise`."""
    places = {"y": 5 + 0.5 * np.arange(values.shape[-2]), "x": 2.0 * np.arange(values.shape[-1])}
    array = xarray().DataArray(values, places, ("k", "y", "x")[-values.ndim:], name)
    return array.isel(y=slice(None, None, 1 if rows_rise else -1)).transpose(..., "x", "y")


@cases([(True, False, 1), (False, True, 2), (False, False, 3)])
def an_array_is_aligned_by_coordinates_and_written_like_the_first_input(a_rises, b_rises, ranks):
    need(built_with("HDF5") and built_with("NETCDF"), "HDF5 and netCDF")
    fields = random_fields((8, 11))
    labelled(fields["a"], "a", a_rises).to_netcdf("a.nc")
    labelled(fields["b"], "b", b_rises).to_netcdf("b.nc")
    bare = inputs({name: labelled(fields[name], name, a_rises).values
                   for name in ("h", "h_before", "c")})
    run(PROGRAM, "--input-a=a.nc", "--input-b=b.nc", *bare, "--steps=3", "--output-a=r.nc",
        "--output-h=r.h5:/h", "--output-c=c.npy", ranks=ranks)
    expected = {name: labelled(values, name, a_rises).rename(k="component")
                for name, values in advance(fields, 3, "dirichlet")[0].items() if name != "b"}
    assert dataset("r.nc").a.equals(expected["a"])
    assert (np.load("c.npy") == expected["c"].values).all()
    with h5("r.h5") as file:
        assert (file["h"][:] == expected["h"].values).all()
        assert (file["h"].dims[2][0][:] == expected["h"].y.values).all()
        assert list(file["h"].attrs["spacing"]) == [2, 0.5 if a_rises else -0.5]


WRONG_ARRAYS = {"one grid": lambda a: a.assign_coords(x=a.x + 1),
                "time and not space": lambda a: a.rename(k="time"),
                "'y' first": lambda a: a.transpose("y", "x", "k")}


@cases(WRONG_ARRAYS)
def an_array_whose_axes_mean_something_else_is_refused(words):
    need(built_with("NETCDF"), "netCDF")
    fields = random_fields((3, 3))
    WRONG_ARRAYS[words](labelled(fields["a"], "a")).to_netcdf("a.nc")
    labelled(fields["b"], "b").to_netcdf("b.nc")
    refuses(PROGRAM, "--input-a=a.nc", "--input-b=b.nc", saying=["a.nc", words])


@cases(["just written", "stored"])
def an_array_has_records_through_a_restart(which):
    """data/components-1 has what the first run writes."""
    need(built_with("NETCDF"), "netCDF")
    fields = random_fields((6, 7))
    options = (*inputs(fields), "--snapshot-every=2", "--output-a=r.nc", "--output-b=r.nc")
    if which == "stored":
        copy_stored("components-1")
    else:
        run(PROGRAM, *options, "--steps=4", "--checkpoint=c.ckpt", ranks=2)
    run(PROGRAM, *options, "--steps=6", "--restart=c.ckpt", ranks=3)
    refuses(PROGRAM, *options, "--steps=8", "--restart=c.ckpt", "--write-slice=1:,:",
            saying="slice")
    found = dataset("r.nc")
    assert found.a.dims == ("time", "component", "y", "x") and list(found.time) == [2, 4, 6]
    for step in 2, 4, 6:
        assert_same_fields({name: found[name].sel(time=step).values for name in "ab"},
                           {name: advance(fields, step, "dirichlet")[0][name] for name in "ab"})
    run(PROGRAM, "--input-a=r.nc:/a[step=4]", "--steps=0", "--output-a=a.nc",
        "--write-slice=1::2,3")
    assert dataset("a.nc").a.equals(found.a.sel(time=4, drop=True)[:, 3:4, 1::2])


@test
def an_array_replaces_no_variable_of_the_users_unasked():
    need(built_with("NETCDF"), "netCDF")
    own = labelled(random_fields((8, 11))["a"], "a")
    own.to_netcdf("r.nc")
    refuses(PROGRAM, "--size=9", "--output-a=r.nc", saying="Ferry did not write")
    assert dataset("r.nc").a.equals(own)


@cases([(["--input-a=h-in.npy"], "(3, ny, nx)"), (["--input-b=a-in.npy"], "(ny, nx)"),
        (["--input-a=nan.npy"], "(5, 3) of a[2]"), (["--output-flux=f.npy"], "--output-flux"),
        (["--probes=late@3,3", "--traces=t.npy"], "late"),
        (["--probes=a[3]@3,3", "--traces=t.npy"], "a[3]"),
        (["--output-a=a.npy", "--snapshot-every=2"], "%d")])
def what_an_array_or_a_temporary_cannot_take_is_refused(options, words):
    fields = random_fields((8, 11))
    inputs(fields)
    fields["a"][2, 3, 5] = np.nan
    np.save("nan.npy", fields["a"])
    refuses(PROGRAM, *options, saying=words)


@test
def a_restart_notices_another_last_component():
    fields = random_fields((8, 11))
    run(PROGRAM, *inputs(fields), "--steps=2", "--checkpoint=c.ckpt")
    fields["c"][3, 4, 4] += 1
    restart = (PROGRAM, *inputs(fields), "--steps=2", "--restart=c.ckpt", *OUTPUTS)
    refuses(*restart, saying=["'c'", "--force"])
    run(*restart, "--force")
    assert (outputs()["c"] == fields["c"]).all()


@test
def the_stored_series_of_shared_vti_files_opens_and_is_added_to():
    """Of examples/reaction.c, after 2 steps from the fields below."""
    copy_stored("shared-vti-1")
    model, image = MODELS["reaction"], module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
    run(program("reaction"), "--restart=c.ckpt", "--steps=4", "--snapshot-every=2",
        "--output-u=r%d.vti", "--output-v=r%d.vti", ranks=2)
    assert re.findall(r'file="(.*?)"', Path("r.pvd").read_text()) == ["r2.vti", "r4.vti"]
    for step in 2, 4:
        image.SetFileName(f"r{step}.vti")
        image.Update()
        for name, values in model.advance(model.random_fields((3, 4)), step)[0].items():
            found = image.GetOutput().GetPointData().GetArray(name)
            assert [found.GetValue(n) for n in range(12)] == list(values.flat)


main()
