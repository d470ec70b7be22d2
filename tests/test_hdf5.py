"""HDF5 datasets as h5py writes and reads them."""
import glob
import os
import signal
import time
from pathlib import Path

import numpy as np

from harness import built_with, cases, finish, main, module, need, refuses, run, start, test
from poisson import assert_same_bits, random_problem, solve


def h5(path, mode="r", **options):
    need(built_with("HDF5"), "a build with HDF5")
    return module("h5py").File(path, mode, **options)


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


@test
def replacing_a_dataset_keeps_all_else():
    with h5("data.h5", "w", userblock_size=512, libver="latest") as file:
        file["u"], file["g/other"], file.attrs["title"] = np.ones(3), np.arange(5), "kept"
    np.save("in.npy", np.eye(4))
    run("array-copy", "in.npy", "data.h5:/u", ranks=3)
    with h5("data.h5") as file:
        assert (file["u"][:] == np.eye(4)).all() and file.attrs["title"] == "kept"
        assert file["g/other"][:].tolist() == [0, 1, 2, 3, 4]


@test
def a_kill_or_a_failure_while_writing_leaves_the_file_as_it_was():
    with h5("data.h5", "w") as file:
        file["u"] = np.arange(9)
    before = Path("data.h5").read_bytes()
    np.lib.format.open_memmap("in.npy", "w+", "u1", (2 ** 26,))
    process = start("array-copy", "in.npy", "data.h5:/u")
    while not any(os.path.getsize(name) > 10 ** 6 for name in glob.glob("data.h5.partial-*")):
        assert process.poll() is None
        time.sleep(0.001)
    process.kill()
    finish(process, -signal.SIGKILL)
    np.save("in.npy", np.eye(3))
    refuses("array-copy", "in.npy", "data.h5:/u", "--fail", 1, saying="planted", status=3, ranks=2)
    assert Path("data.h5").read_bytes() == before


@cases([("data.h5", "out.npy", "Name a dataset"), ("data.h5:/nope", "out.npy", "/complex /g"),
        ("data.h5:/complex", "out.npy", "real numbers"), ("data.h5:/lzf", "out.npy", "filter"),
        ("text.h5:/x", "out.npy", "cannot open"), ("data.h5:/g/x", "data.h5:/g", "a group"),
        ("data.h5:/g/x", "text.h5:/x", "text.h5:/x"), ("data.h5:/g/x", "data.h5", "data.h5:/u"),
        ("data.h5:/g/x", "data.h5:/link/x", "data.h5:/link/x")])
def what_is_refused_changes_nothing(source, target, words):
    with h5("data.h5", "w") as file, h5("linked.h5", "w"):
        file["g/x"], file["complex"] = np.ones(3), [1j]
        file["link"] = module("h5py").ExternalLink("linked.h5", "/")
        file.create_dataset("lzf", data=np.zeros(999), compression="lzf")
    Path("text.h5").write_text("not HDF5")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    refuses("array-copy", source, target, saying=words)
    assert before == {name: Path(name).read_bytes() for name in os.listdir()}


@test
def without_hdf5_the_message_has_a_recipe():
    need(not built_with("HDF5"), "a build without HDF5")
    np.save("in.npy", [1])
    Path("in.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    for arguments in (("in.h5:/x", "out.npy"), ("in.h5", "out.npy"), ("in.npy", "out.h5:/x")):
        refuses("array-copy", *arguments, saying="h5py.File(")


main()
