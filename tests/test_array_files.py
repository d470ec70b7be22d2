"""The library's reading and writing of .npy files, against NumPy's."""
import os
from pathlib import Path

import numpy as np

from harness import cases, main, need_disk, refuses, run, test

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
def other_formats_get_a_recipe():
    np.savez("in.npz", a=np.eye(3))
    refuses("array-copy", "in.npz", "out.npy", saying=[".npz", "numpy.save("])
    np.savetxt("in.npy", np.eye(3))
    refuses(*COPY, saying="numpy.loadtxt(FILE)")
    np.savetxt("in.npy", np.eye(3), delimiter=",")
    refuses(*COPY, saying="delimiter=','")
    np.eye(3).tofile("in.npy")
    refuses(*COPY, saying="numpy.fromfile")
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


@test
def elements_past_2_to_the_32():
    need_disk(5)
    values = np.lib.format.open_memmap("in.npy", "w+", "u1", (2 ** 32 + 5,))  # a sparse file
    values[-5:] = [1, 2, 3, 4, 5]
    values.flush()
    run(*COPY, "--type", "u1", "-n", 2 ** 32 - 2, ranks=2)
    assert np.load("out.npy", mmap_mode="r")[-7:].tolist() == [0, 0, 1, 2, 3, 4, 5]


main()
