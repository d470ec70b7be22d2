"""ferry-plot on fields, traces and histories: what its pictures show, and what it refuses."""
import contextlib
import io
import os
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from array_files import save_h5
from harness import SOURCE, built_with, cases, main, module, need, run, test
from stencils import program

sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE / "scripts"))


def plot(*arguments, status=0):
    """In this process, which saves Matplotlib's start. Returns the figures, or the message."""
    figure, figures, said = module("matplotlib.figure").Figure, [], io.StringIO()
    savefig = figure.savefig

    def record(self, *where, **how):
        figures.append(self)
        savefig(self, *where, **how)

    with mock.patch.object(figure, "savefig", record), mock.patch.object(
            sys, "argv", ["plot", *map(str, arguments)]), contextlib.redirect_stderr(said), \
            contextlib.redirect_stdout(io.StringIO()):
        try:
            runpy.run_path(str(SOURCE / "scripts/plot"), run_name="__main__")
            raise SystemExit(0)
        except SystemExit as ending:
            assert ending.code == status, said.getvalue()
    return said.getvalue() if status else figures


def shown(figure):
    panel = figure.axes[0]
    return (figure._suptitle.get_text(), panel.get_xlabel(), panel.get_ylabel(),
            (*panel.get_xlim(), *panel.get_ylim()))


def cells(figure):
    return figure.axes[0].images[0].get_array().filled(np.nan)


def simulate(*arguments):
    need(built_with("HDF5") or ".h5" not in str(arguments), "HDF5")
    need(built_with("NETCDF") or ".nc" not in str(arguments), "netCDF")
    np.save("u0.npy", np.random.default_rng(0).random((6, 9)))
    run(program("stencil"), "--input", "u0.npy", "--grid-origin", "10,-1", "--grid-spacing", 2,
        *arguments)


@cases(["u.nc", "u.h5:/g/u", "u.vti"])
def a_field_has_its_coordinates_and_north_up(path):
    simulate("--steps", 0, "--output", path)
    figure, = plot("--field", path, "--limits", "0:2", "-o", "new/u.png")
    assert shown(figure) == ("u, step 0", "x", "y", (9, 27, -2, 10))
    pixels = np.asarray(module("PIL.Image").open("new/u.png").convert("RGB"))[::-1]
    for (j, i), value in np.ndenumerate(np.load("u0.npy")):
        x, y = figure.axes[0].transData.transform((10 + 2 * i, 2 * j - 1)) * 110 / figure.dpi
        colour = module("matplotlib").colormaps["viridis"](value / 2, bytes=True)[:3]
        assert np.abs(pixels[int(y), int(x)] - np.array(colour, int)).max() <= 3
    assert figure.axes[1].get_ylim() == (0, 2)


@cases([((), "z = 2", "xy", np.s_[2]), (("--slice", "y=0.8"), "y = 1", "xz", np.s_[:, 1]),
        (("--slice", "x=5"), "x = 5", "yz", np.s_[:, :, 5])])
def a_slice_is_the_nearest_plane(options, where, labels, plane):
    values = np.random.default_rng(0).normal(size=(4, 5, 6))
    np.save("$a$.npy", np.asfortranarray(values[None]))
    figure, = plot("--field", "$a$.npy", *options)
    assert shown(figure)[:3] == (rf"\$a\$, {where}", *labels)
    assert (cells(figure) == values[plane]).all() and os.path.exists("field.png")
    assert figure.axes[1].get_ylim() == (-abs(values[plane]).max(), abs(values[plane]).max())


@test
def a_large_field_is_averaged_and_a_line_is_a_curve():
    values = np.random.default_rng(0).random((2501, 1002), "f4")
    np.save("u.npy", values)
    figure, = plot("--field", "u.npy")
    padded = np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan).astype(float)
    assert np.allclose(cells(figure), np.nanmean(padded.reshape(834, 3, 501, 2), (1, 3)))
    assert shown(figure)[3] == (-0.5, 1001.5, -0.5, 2500.5)
    np.save("u.npy", [3, 1, 2])
    line, = plot("--field", "u.npy", "--format", "svg")[0].axes[0].lines
    assert line.get_xydata().tolist() == [[0, 3], [1, 1], [2, 2]] and os.path.exists("field.svg")


@test
def a_field_that_xarray_has_cut_and_turned_keeps_north_up():
    simulate("--steps", 0, "--output", "u.nc")
    module("netCDF4")
    module("xarray").load_dataset("u.nc").u.isel(x=slice(4, None)).T.to_netcdf("part.nc")
    figure, = plot("--field", "part.nc")
    assert shown(figure)[1:] == ("x", "y", (17, 27, -2, 10))
    assert (cells(figure) == np.load("u0.npy")[:, 4:]).all()


@test
def the_bounds_of_cells_are_no_field():
    module("netCDF4"), module("h5py")
    module("xarray").Dataset({"u": ("x", [3., 4]), "ends": (("x", "two"), [[0, 2], [2, 6]])},
                             {"x": ("x", [1, 4], {"bounds": "ends"})}).to_netcdf("u.nc")
    assert plot("--field", "u.nc")[0].axes[0].lines[0].get_ydata().tolist() == [3, 4]


@test
def any_field_of_a_vti_file_is_drawn_by_its_name():
    np.save("a.npy", np.random.default_rng(0).random((3, 6, 9)))
    run("stencil-many", "--input-a=a.npy", "--steps=0", "--output-a=r.vti", "--output-b=r.vti")
    for name, component in ("r.vti", 0), ("r.vti:/a[2]", 2):
        assert (cells(plot("--field", name)[0]) == np.load("a.npy")[component]).all()
    assert "a[2] b" in plot("--field", "r.vti:/c", status=2)


@test
def another_programs_netcdf_keeps_its_meaning():
    module("h5py")
    with module("netCDF4").Dataset("t.nc", "w") as file:
        for name, points in (("lat", [10, 0]), ("lon", [0, 1, 3])):
            file.createDimension(name, len(points))
            file.createVariable(name, "f4", name)[:] = points
        file.createVariable("T", "i2", ("lat", "lon"), fill_value=-9).scale_factor = 0.5
        file["T"][:] = np.ma.masked_equal([[1, 2, 3], [4, 0, 6.5]], 0)
    figure, = plot("--field", "t.nc")
    assert shown(figure) == ("T", "lon", "lat", (-0.5, 4, -5, 15))
    assert np.array_equal(cells(figure), [[4, np.nan, 6.5], [1, 2, 3]], equal_nan=True)


@cases(["run.nc", "u.pvd"])
def a_run_with_a_time_is_animated_by_its_steps(name):
    module("h5py")
    frames = plot("--animation", SOURCE / "tests/data/times-1" / name)
    assert [shown(frame)[0].split(", ")[1] for frame in frames] == ["step 2", "step 4"]


@cases([("a[-1][2]", "a[2], step 4", 2), ("a[step=4][-3]", "a[0], step 4", 0),
        ("a[-1]", "a, component = 1, step 4", 1)])
def an_array_of_fields_shows_one_component(name, title, component):
    path = SOURCE / "tests/data/components-1/r.nc"
    with module("h5py").File(path) as file:
        figure, = plot("--field", f"{path}:/{name}")
        assert shown(figure)[:3] == (title, "x", "y")
        assert (cells(figure) == file["a"][-1, component]).all()
    assert "no record at step 3" in plot("--field", f"{path}:/a[step=3]", status=2)


@cases([("u%d.vti", "u.pvd"), ("[a]%03d.npy", "[a]%03d.npy"), ("r.h5:/u%d", "r.h5:u%d"),
        ("u%d.nc", "u10.nc u5.nc"), ("u%d.h5:/u", "./u%d.h5:/u"), ("run.nc", "run.nc")])
def an_animation_has_each_snapshot_in_order_on_one_scale(output, typed):
    simulate("--steps", 10, "--snapshot-every", 5, "--output", output)
    frames = plot("--animation", *typed.split())
    assert [shown(frame)[0].split(", ")[1] for frame in frames] == ["step 5", "step 10"]
    assert shown(frames[0])[0].split(", ")[0] == shown(frames[1])[0].split(", ")[0]
    both = np.array([cells(frame) for frame in frames])
    assert {frame.axes[1].get_ylim() for frame in frames} == {(both.min(), both.max())}
    assert (both[0] != both[1]).any() and module("PIL.Image").open("animation.gif").n_frames == 2


@test
def traces_are_lines_or_for_many_probes_colours():
    simulate("--steps", 4, "--probes", "1,1:3,2", "--traces", "t.npy")
    lines = plot("--traces", "t.npy")[0].axes[0].lines
    assert [line.get_ydata().tolist() for line in lines] == np.load("t.npy").T.tolist()
    assert lines[1].get_xdata().tolist() == [1, 2, 3, 4] and lines[1].get_label() == "probe 1"
    simulate("--steps", 4, "--probes", "1,1:3,2", "--traces", "t.csv")
    lines = plot("--traces", "t.csv")[0].axes[0].lines
    assert [line.get_ydata().tolist() for line in lines] == np.load("t.npy").T.tolist()
    figure, = plot("--traces", "u0.npy")
    assert shown(figure) == ("u0.npy", "probe", "step", (-0.5, 8.5, 0.5, 6.5))
    assert (cells(figure) == np.load("u0.npy")).all()


@test
def histories_are_drawn_together():
    Path("_a.csv").write_text("iteration,residual,seconds\n0,1,0\n1,0.01,1\n2,0,2\n")
    Path("b.csv").write_text("iteration,residual,seconds\r\n50,0.5,0\r\n")
    panel, = plot("--convergence", "_a.csv", "b.csv")[0].axes
    points = [line.get_xydata().tolist() for line in panel.lines]
    assert points == [[[0, 1], [1, 0.01]], [[50, 0.5]]]
    assert [text.get_text() for text in panel.get_legend().get_texts()] == ["_a.csv", "b.csv"]
    assert panel.get_yscale() == "log" and os.path.exists("convergence.png")


@cases([
    ("", "give a report"), ("--field absent.npy", "No such file"), ("--field h.csv", "h.csv"),
    ("--field short.npy", "short.npy"), ("--field short.vti", "short.vti"),
    ("--field complex.npy", "complex"), ("--field four.npy", "(2, 2, 2, 2)"),
    ("--field a.h5", "/f /g"), ("--field a.h5:/nope", "/f /g"), ("--traces cube.npy", "(2, 3, 4)"),
    ("--field cube.npy --slice z=2", "0 to 1"), ("--field cube.npy --slice t=1", "t=1"),
    ("--field a.h5:/f --slice x=0", "(3, 3)"), ("--field cube.npy --limits 2:1", "2:1"),
    ("--animation u%d.npy", "u%d.npy"), ("--animation cube.npy a.h5:/f", "shape"),
    ("--animation h.pvd", "h.pvd"), ("--animation cube.npy -o a.png", ".gif"),
    ("--field cube.npy -o a.jpg", "png"), ("cube.npy", "--field"),
    ("--convergence cube.npy", "--history"), ("--convergence h.csv", "oops"),
    ("--field cube.npy --traces a.h5:/f -o a.png", "one picture")])
def what_makes_no_picture(typed, words):
    np.save("cube.npy", np.ones((2, 3, 4)))
    np.save("complex.npy", [1j])
    np.save("four.npy", np.ones((2, 2, 2, 2)))
    Path("short.npy").write_bytes(Path("cube.npy").read_bytes()[:-1])
    Path("short.vti").write_bytes((SOURCE / "tests/data/results-1/u10.vti").read_bytes()[:-50])
    for name in ("h.csv", "h.pvd"):
        Path(name).write_text("iteration,residual\n1,oops\n")
    for name in "fg":
        save_h5("a.h5", np.eye(3), name)
    before = os.listdir()
    assert words in plot(*typed.split(), status=2) and os.listdir() == before


main()
