"""The outputs of a run that has a time record it beside the step."""
from pathlib import Path
from xml.etree import ElementTree

from array_files import as_read, copy_stored, dataset, h5
from harness import built_with, cases, main, module, need, run, test
from runs import RESTART, SAVING

PROGRAM, SIZE = "stencil-timed", ("--size", 6)


def first_run(*options):
    run(PROGRAM, *SIZE, "--dt", 0.25, "--until", 0.875, "--snapshot-every", 2, *options, ranks=2)


def listed():
    return [(float(entry.get("timestep")), entry.get("file"))
            for entry in ElementTree.parse("u.pvd").iter("DataSet")]


def records():
    u = dataset("run.nc").u
    return dict(zip(u.time.values.tolist(), u.time_value.values.tolist()))


def write_or_copy(which, output):
    """data/times-1 has what this writes for each output, with its checkpoint."""
    if which == "stored":
        copy_stored("times-1")
        Path(Path(output).suffix[1:] + ".ckpt").rename(RESTART[1])
    else:
        first_run("--output", output, *SAVING)


@cases(["just written", "stored"])
def records_have_their_times_through_restarts(which):
    need(built_with("NETCDF"), "a build with netCDF")
    write_or_copy(which, "run.nc")
    assert records() == {2: 0.5, 4: 0.875} and as_read("run.nc").shape == (2, 6, 6)
    output = ("--output", "run.nc", "--snapshot-every")
    run(PROGRAM, *RESTART, "--steps", 8, *output, 2)
    assert records() == {2: 0.5, 4: 0.875, 6: 1.375, 8: 1.875}
    run(PROGRAM, *RESTART, "--steps", 5, *output, 5, "--force")
    assert records() == {2: 0.5, 4: 0.875, 5: 1.125}
    run(PROGRAM, *SIZE, "--dt", 0.125, "--steps", 1, *output, 1, "--force")
    assert records() == {1: 0.125}
    assert set(dataset("run.nc").variables) == {"u", "time", "time_value", "y", "x"}


@cases(["just written", "stored"])
def paraviews_files_have_the_times_through_a_restart(which):
    reader = module("vtkmodules.vtkIOXML").vtkXMLImageDataReader()
    write_or_copy(which, "u%d.vti")
    run(PROGRAM, *RESTART, "--steps", 6, "--output", "u%d.vti", "--snapshot-every", 2)
    assert listed() == [(0.5, "u2.vti"), (0.875, "u4.vti"), (1.375, "u6.vti")]
    for (time, name), step in zip(listed(), (2, 4, 6)):
        reader.SetFileName(name)
        reader.Update()
        found = reader.GetOutput().GetFieldData()
        assert [found.GetArray(key).GetValue(0) for key in ("step", "TimeValue")] == [step, time]


@test
def arrays_have_their_time_as_an_attribute():
    need(built_with("HDF5") and built_with("NETCDF"), "HDF5 and netCDF")
    first_run("--output", "run.h5:/u%d")
    first_run("--output", "run.nc:/u%d")
    with h5("run.h5") as file:
        assert [file[name].attrs["time"] for name in ("u2", "u4")] == [0.5, 0.875]
    assert [dataset("run.nc")[name].attrs["time"] for name in ("u2", "u4")] == [0.5, 0.875]


main()
