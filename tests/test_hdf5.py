"""HDF5 datasets as h5py writes and reads them."""
import os
from pathlib import Path

import numpy as np

from array_files import as_read, contents, disk, h5, logged, paused, refused, save_h5, save_matlab
from harness import built_with, cases, finish, main, module, need, refuses, run, test
from poisson import assert_same_bits, random_problem, solve


@cases([("f8", {}), (">f4", {"chunks": (7, 9), "compression": "gzip", "shuffle": True}),
        ("f2", {"chunks": True, "fletcher32": True}), (">u2", {"maxshape": (None, None)}),
        ("?", {}), ("longdouble", {})])
def a_dataset_gives_the_result_of_its_npy_copy(dtype, options):
    f = np.abs(random_problem(37, 53)[0]).round(-2).astype(dtype)
    with h5("in.h5", "w") as file:
        file.create_dataset("run 1/f", data=f, **options)
    np.save("f.npy", f)
    expected, _ = solve("--method", "jacobi", "--iterations", 3)
    run("ferry-poisson", "--source", "in.h5:/run 1/f", "--initial", "u0.npy", "--method", "jacobi",
        "--iterations", 3, "--output", "in.h5:/results/u", ranks=4)
    with h5("in.h5") as file:
        assert_same_bits(file["results/u"][:], expected)
        assert (file["run 1/f"][:] == f).all()


@cases([((), "rows", 1), ((0, 3), "rows", 2), ((300007,), "rows", 2), ((5, 4, 3, 7), "columns", 5),
        ((2, 3, 100003), "rows", 1)])
def any_shape(shape, split, ranks):
    values = np.random.default_rng(0).normal(size=shape)
    with h5("in.h5", "w") as file:
        file["x"] = values
    run("array-copy", "in.h5:x", "out.hdf5:/y", "--split", split, "--gap", 2, ranks=ranks)
    with h5("out.hdf5") as file:
        assert file["y"].shape == shape and (file["y"][()] == values).all()


@cases([((41, 50), "9x50"), ((6, 7, 8), "4x3x5"), ((3, 6, 7, 8), "1x4x7x3")])
def boxes(shape, box):
    values = np.random.default_rng(0).normal(size=shape)
    save_h5("in.h5", values, chunks=True)
    for dtype in ("f8", "f4"):
        run("array-copy", "in.h5:/f", "out.h5:/u", "--box", box, "--type", dtype, ranks=2)
        with h5("out.h5") as file:
            assert np.array_equal(file["u"], values.astype(dtype))


@cases([(4200, 4200), (4200, 100)])
def each_chunk_is_fetched_once_for_all_bands(height, width):
    """The array is a little over 128 MiB. What is fetched once is inflated once."""
    values = np.zeros((4200, 4200))
    values[:, 7] = np.arange(4200) % 100
    save_h5("in.h5", values, chunks=(height, width), compression="gzip", compression_opts=1)
    found = as_read("in.h5:/f", "--box", "1400x4200", env=disk(file="in.h5"))
    assert 0.9 < sum(size for size, _ in logged("pread")) / os.path.getsize("in.h5") < 1.2
    assert np.array_equal(found, values)


@test
def replacing_a_dataset_keeps_all_else():
    with h5("data.h5", "w", userblock_size=512, libver="latest") as file:
        file["u"], file["g/other"], file.attrs["title"] = np.ones(3), np.arange(5), "kept"
    np.save("in.npy", np.eye(4))
    run("array-copy", "in.npy", "data.h5:/u", ranks=3)
    with h5("data.h5") as file:
        assert (file["u"][:] == np.eye(4)).all() and file.attrs["title"] == "kept"
        assert file["g/other"][:].tolist() == [0, 1, 2, 3, 4]


@cases([("a.h5:/g/f", "a.h5:/g/f/"), ("a.h5:/g/f", "./a.h5:g//./f"), ("a.h5", "a.h5:/g/f"),
        ("a.h5:/soft", "a.h5:/g/f"), ("a.h5:/g/f", "a.h5:/alias/f"), ("b.h5:/raw", "raw"),
        ("b.h5:/virtual", "a.h5:/g/f"), ("b.h5:/link", "a.h5:/g/f"),
        ("hard.h5:/g/f", "a.h5:/g/f"), ("a.h5:/g/f", "soft:/g/f")])
def an_input_is_recognised_under_any_spelling_or_link(source, output):
    with h5("a.h5", "w") as a, h5("b.h5", "w") as b:
        h5py = module("h5py")
        a["g/f"] = np.ones((5, 5))
        a["soft"], a["alias"] = h5py.SoftLink("/g/f"), a["g"]
        b["link"] = h5py.ExternalLink("a.h5", "/g/f")
        layout = h5py.VirtualLayout((5, 5), "f8")
        layout[:] = h5py.VirtualSource(a["g/f"])
        b.create_virtual_dataset("virtual", layout)
        b.create_dataset("raw", data=np.ones((5, 5)), external=[("raw", 0, 200)])
    os.link("a.h5", "hard.h5")
    os.symlink("a.h5", "soft")
    before = contents()
    refuses("ferry-poisson", "--source", source, "--output", output, saying=[source, output])
    assert contents() == before
    run("ferry-poisson", "--source", source, "--output", "a.h5:/g/u")


@test
def a_source_of_a_virtual_dataset_that_is_saved_again():
    save_h5("part.h5", np.ones((9, 9000)))
    with h5("a.h5", "w") as file:
        layout = module("h5py").VirtualLayout((9, 9000), "f8")
        layout[:] = module("h5py").VirtualSource("part.h5", "f", (9, 9000))
        file.create_virtual_dataset("f", layout)
    with paused("u.npy", "pwrite 2", "array-copy", "a.h5:/f", "u.npy", "--box=3x9000") as process:
        with h5("part.h5", "a", locking=False) as file:
            file["f"][:] = 2
    assert "part.h5 changed" in finish(process, 2).stderr and not os.path.exists("u.npy")


@cases([("data.h5", "out.npy", "Name a dataset"), ("data.h5:/nope", "out.npy", "/complex /g"),
        ("data.h5:/complex", "out.npy", "real numbers"), ("data.h5:/lzf", "out.npy", "filter"),
        ("text.h5:/x", "out.npy", "cannot open"), ("data.h5:/g/x", "data.h5:/g", "a group"),
        ("data.h5:/g/x", "text.h5:/x", "text.h5:/x"), ("data.h5:/g/x", "data.h5", "data.h5:/u"),
        ("data.h5:/g/x", "data.h5:/link/x", "data.h5:/link/x"),
        ("data.h5:/g/x", "data.h5:/g/x/y", "data.h5:/g/x/y"),
        ("data.h5:/g/x", "u.nc4:/u", "not .nc4"), ("data.h5:/g/x", "matlab:/u", "MATLAB")])
def what_is_refused_changes_nothing(source, target, words):
    with h5("data.h5", "w") as file, h5("linked.h5", "w"):
        file["g/x"], file["complex"] = np.ones(3), [1j]
        file["link"] = module("h5py").ExternalLink("linked.h5", "/")
        file.create_dataset("lzf", data=np.zeros(999), compression="lzf")
    Path("text.h5").write_text("not HDF5")
    save_matlab("matlab", f=np.eye(2))
    refused(source, target, words)


@test
def without_hdf5_the_package_is_named():
    need(not built_with("HDF5"), "a build without HDF5")
    np.save("in.npy", np.eye(3))
    with module("h5py").File("in.h5", "w") as file:
        file["x"] = np.eye(3)
    save_matlab("in.mat", x=np.eye(3))
    for path in ("in.h5:/x", "in.h5", "in.mat:/x"):
        refused(path, "copy.npy", "no HDF5", "libhdf5-dev")
    refused("in.npy", "out.h5:/x", "no HDF5", "libhdf5-dev")


main()
