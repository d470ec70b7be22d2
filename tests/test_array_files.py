"""The library's reading and writing of .npy files, against NumPy's."""
import gzip
import os
import signal
from pathlib import Path

import numpy as np

from array_files import check_refused, contents, disk, logged, paused, refused, written
from harness import cases, finish, main, module, need_disk, refuses, run, test

COPY = ("array-copy", "in.npy", "out.npy")


def check(values, *arguments, dtype="f8", **options):
    np.save("in.npy", values)
    run(*COPY, "--type", dtype, *arguments, **options)
    np.save("expected.npy", values.astype(dtype, order="C"))
    found, expected = np.load("out.npy"), np.load("expected.npy")
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(found, expected)


@cases([order + kind for kind in ("f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8") for order in "<>"]
       + ["i1", "u1"])
def random_bits_of_every_type(dtype):
    raw = np.random.default_rng(1).bytes(7 * 11 * np.dtype(dtype).itemsize)
    with np.errstate(invalid="ignore"):
        check(np.frombuffer(raw, dtype).reshape(7, 11))


@test
def every_half_precision_number():
    check(np.arange(2 ** 16, dtype="u2").view("f2").reshape(256, 256))


@cases([((), "C", "rows", 2), ((0,), "C", "rows", 1), ((3, 0), "F", "rows", 2),
        ((300007,), "C", "rows", 3), ((37, 4099), "C", "columns", 3), ((4099, 37), "F", "rows", 3),
        ((3, 300007), "F", "columns", 2), ((300007, 3), "F", "columns", 2),
        ((70001, 3), "C", "rows", 1), ((5, 4, 3, 2), "F", "columns", 3)])
def shapes_orders_and_splits(shape, order, split, ranks):
    values = np.asarray(np.random.default_rng(2).normal(size=shape), order=order)
    check(values, "--split", split, "--gap", 3, ranks=ranks, dtype="f4" if ranks == 2 else "f8")


def random_boxes(seed):
    """An array of one to four axes, and the option that copies it in boxes."""
    generator = np.random.default_rng(seed)
    axes = 1 + seed % 4
    shape = generator.integers(1, (400000, 900, 90, 30)[axes - 1], axes)
    sides = [generator.choice([size, generator.integers(size // 4, size) + 1]) for size in shape]
    return generator.normal(size=shape), ("--box", "x".join(map(str, sides)))


@cases((seed, "CF"[seed // 4 % 2], ("f8", ">f4")[seed // 8 % 2]) for seed in range(16))
def boxes_of_any_shape(seed, order, dtype):
    values, box = random_boxes(seed)
    check(values.astype(dtype, order=order), *box, ranks=1 + seed % 3 // 2)


@cases([("C", "10x30x40", 2, 2), ("C", "20x10x40", 3, 60), ("C", "20x30x8", 5, 3000),
        ("F", "20x30x8", 5, 3000), ("F", "10x30x40", 2, 2)])
def lines_that_lie_together_take_one_call(order, box, boxes, writes):
    values = np.random.default_rng(0).normal(size=(20, 30, 40)).astype("f4", order=order)
    check(values, "--box", box, env=disk(file=".npy"))
    assert len(logged("pread")) <= 2 + boxes and len(logged("pwrite")) == 1 + writes


@test
def integers_convert_exactly_or_not_at_all():
    check(np.array([2 ** 63 - 1, 2 ** 53 + 1, 0], ">u8"), dtype="i8")
    check(np.array([-128.0, 127.0]), dtype="i1")
    for value in (128, -129, 0.5, np.nan):
        np.save("in.npy", [0, value])
        refuses(*COPY, "--type", "i1", saying="row 1 of in.npy")


@cases([(2, 0), (3, 0)])
def later_format_versions(major, minor):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, np.eye(3), version=(major, minor))
        file.write(b"bytes after the array are ignored")
    run(*COPY)
    assert (np.load("out.npy") == np.eye(3)).all()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


@test
def headers_as_other_writers_spell_them():
    Path("in.npy").write_bytes(with_header(
        '{"shape":(1L,2L),"fortran_order":False,"descr":"<i2"}\n', b"\1\0\2\0"))
    run(*COPY)
    assert np.load("out.npy").tolist() == [[1, 2]]


@cases([("(-1, 2)", "damaged"), ("(1 2)", "damaged"), ("(99999999999999999999,)", "damaged"),
        ("(4294967296, 4294967296)", "no file can hold"), ("(1000000000000,)", "truncated")])
def impossible_shapes(shape, words):
    Path("in.npy").write_bytes(with_header(
        "{'descr': '<f8', 'fortran_order': False, 'shape': %s}" % shape, bytes(64)))
    refuses(*COPY, saying=words)


@cases([0, 4, 9, 60, 128, 199])
def files_cut_short(length):
    np.save("in.npy", np.eye(3))
    os.truncate("in.npy", length)
    refuses(*COPY, saying="in.npy is truncated")


@cases([("complex", "a.real"), ("U3", "not real numbers"), ("O", "not real numbers"),
        ("M8[s]", "not real numbers"), ("f8,i4", "records")])
def values_that_are_not_real(dtype, words):
    np.save("in.npy", np.zeros(3, dtype))
    refuses(*COPY, saying=words)


@test
def another_format_is_named_with_what_to_do():
    values = np.eye(3)
    picture = module("PIL.Image").fromarray(np.uint8(values))
    check_refused([
        (values.tobytes(), "raw data", "Save it as .npy"),
        (gzip.compress(written(lambda file: np.save(file, values))), "gunzip"),
        (written(lambda file: module("scipy.io").savemat(file, {"a": values})), "-v7.3"),
        *((written(lambda file: picture.save(file, kind)), kind + " picture", "as a TIFF")
          for kind in ("PNG", "GIF", "JPEG"))])


@cases([("complex", "a.real"), ("complex", "abs(a)"), ("U3", "a.astype(float)"),
        ("f8,i4", "a[NAME]"), ("f8,i4", "a.view('u1').reshape(len(a), -1)")])
def the_advice_for_another_type_works(dtype, advice):
    a = np.ones(3, dtype)
    np.save("in.npy", a)
    refuses(*COPY, saying=advice)
    check(eval(advice, {"a": a, "NAME": "f0"}))


@test
def what_is_no_file_is_refused():
    os.mkfifo("pipe")
    refuses("array-copy", "pipe", "out.npy", saying="special file")
    refuses("array-copy", "absent.npy", "out.npy", saying="No such file")


@test
def one_ranks_failure_leaves_the_earlier_file():
    np.save("in.npy", np.eye(9))
    Path("out.npy").write_text("earlier")
    refuses(*COPY, "--fail", 2, saying="planted failure", status=3, ranks=3)
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]
    assert Path("out.npy").read_text() == "earlier"


@cases(["u.tif", "u.JPG", "u.nc4", "u.he5", "u.fits", "u.vti", "u.npy.gz", "u.hdf", "u.h5:"])
def a_suffix_gets_its_format_or_a_refusal(name):
    np.save("in.npy", np.eye(3))
    refused("in.npy", name, name)


@cases([(0, b"\x89HDF\r\n\x1a\n", "HDF5"), (1024, b"\x89HDF\r\n\x1a\n", "HDF5"),
        (0, b"II*\0", "TIFF"), (0, b"MM\0+", "TIFF"), (0, b"PK\3\4", "zip"),
        (0, b"CDF\1", "netCDF")])
def a_file_of_another_format_is_not_replaced(offset, start, name):
    np.save("in.npy", np.eye(3))
    Path("mine").write_bytes(bytes(offset) + start + bytes(99))
    os.symlink("mine", "out.npy")
    for target in ("mine", "out.npy"):
        refused("in.npy", target, target, name)


@test
def any_other_name_gets_a_npy_file():
    np.save("in.npy", np.eye(3))
    os.mkdir("12:00")
    Path("run").write_text("a log")
    for name, earlier in (("out.npy", b"earlier"), ("u", b""), ("u.dat", bytes(9)),
                          ("12:00/u", None), ("run:1.npy", None), ("field.nc:1.npy", None)):
        if earlier is not None:
            Path(name).write_bytes(earlier)
        run("array-copy", "in.npy", name)
        run("array-copy", name, name)
        assert (np.load(name) == np.eye(3)).all()


@test
def a_hard_link_to_an_input_is_that_input():
    np.save("f.npy", np.ones((5, 5)))
    os.link("f.npy", "u.npy")
    refuses("ferry-poisson", "--source", "f.npy", "--output", "u.npy", saying=["f.npy", "u.npy"])


@cases([1, 2])
def an_input_that_is_saved_again_gives_no_output(ranks):
    np.save("in.npy", np.zeros((99, 99)))
    with paused("out.npy", "pwrite 1", *COPY, ranks=ranks) as process:
        np.save("in.npy", np.ones((99, 99)))
    assert "in.npy changed" in finish(process, 2).stderr and os.listdir() == ["in.npy"]


@test
def an_input_that_is_renamed_over_stays_whole():
    np.save("in.npy", np.zeros((99, 99)))
    with paused("out.npy", "pwrite 1", *COPY) as process:
        np.save("new.npy", np.ones((99, 99)))
        os.rename("new.npy", "in.npy")
    finish(process)
    assert not np.load("out.npy").any()


@cases([(True, 3), (True, 1), (False, 3)])
def ranks_that_share_pages_on_nfs_write_synchronously(on_nfs, ranks):
    check(np.eye(9), ranks=ranks, env=disk(file="out.npy", **({"is_nfs": 1} if on_nfs else {})))
    _header, *parts = logged("pwrite")
    assert parts == [(9 * 9 * 8 // ranks, on_nfs and ranks > 1)] * ranks


def with_signal(number, action):
    return lambda: signal.signal(number, action)


@cases([("SIGINT", 1), ("SIGTERM", 1), ("SIGTERM", 2)])
def a_signal_leaves_no_draft(name, ranks):
    np.save("in.npy", np.eye(9))
    Path("out.npy").write_text("earlier")
    before, number = contents(), getattr(signal, name)
    with paused("out.npy", "pwrite 2", *COPY, ranks=ranks,
                preexec_fn=with_signal(number, signal.SIG_DFL)) as process:
        assert any(".partial-" in name for name in os.listdir())
        process.send_signal(number)
        finish(process, -number if ranks == 1 else None)
    assert contents() == before


@test
def a_signal_that_is_ignored_or_caught_stays_so():
    np.save("in.npy", np.eye(9))
    with paused("out.npy", "pwrite 2", *COPY,
                preexec_fn=with_signal(signal.SIGINT, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGINT)
    finish(process)
    for handler in ("ferry", "before", "after"):
        os.remove("out.npy")
        with paused("out.npy", "pwrite 2", *COPY, "--term", handler) as process:
            process.terminate()
        finish(process)
        assert (np.load("out.npy") == np.eye(9)).all()


@test
def two_outputs_cannot_be_one_file():
    np.save("in.npy", np.eye(3))
    refuses(*COPY, "--also", "./out.npy", saying=["two arrays", "./out.npy"], ranks=2)
    assert os.listdir() == ["in.npy"]
    run(*COPY, "--also", "other.npy")


@test
def elements_past_2_to_the_32():
    need_disk(5)
    values = np.lib.format.open_memmap("in.npy", "w+", "u1", (2 ** 32 + 5,))  # a sparse file
    values[-5:] = [1, 2, 3, 4, 5]
    values.flush()
    run(*COPY, "--type", "u1", "-n", 2 ** 32 - 2, ranks=2)
    assert np.load("out.npy", mmap_mode="r")[-7:].tolist() == [0, 0, 1, 2, 3, 4, 5]


main()
