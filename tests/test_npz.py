"""A member of an .npz archive is read as numpy.load gives it."""
import os
import zipfile
from pathlib import Path

import numpy as np

from array_files import (as_read, check_read, check_refused, is_same, read_all, refused,
                         with_damage, written)
from harness import built_with, cases, main, need, refuses, test

VALUES = np.arange(35.).reshape(5, 7)
WRITERS = (np.savez, np.savez_compressed)


def saved(writer=np.savez, **arrays):
    need(built_with("LIBZIP"), "a build with libzip")
    return written(lambda file: writer(file, **arrays))


def zipped(name, stored):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, stored)
    return written(write)


@cases([(1, ()), (2, ("--split", "columns")), (2, ("--box", "3x19x11"))])
def what_numpy_writes(ranks, arguments):
    draw, examples = np.random.default_rng(ranks + len(arguments)), []
    for k in range(100):
        values = draw.integers(99, size=draw.integers(1, 30, draw.integers(1, 4))).astype(
            draw.choice("? u1 >i2 i8 f2 >f4 f8".split()), order=draw.choice(["C", "F"]))
        examples.append((saved(WRITERS[k % 2], kk=VALUES, k=values, j=VALUES), values))
    check_read(examples, *arguments, member=":/k", ranks=ranks)


@test
def a_lone_member_needs_no_name_and_several_are_listed():
    Path("one.npz").write_bytes(saved(k=VALUES))
    Path("two.npz").write_bytes(saved(kx=VALUES, kz=-VALUES))
    for path in ("one.npz", "one.npz:/k", "one.npz:k", "one.npz:/k.npy", "two.npz:/kx"):
        assert is_same(as_read(path), VALUES)
    refused("two.npz", "copy.npy", "several arrays", "two.npz:/NAME", "/kx /kz")
    refused("two.npz:/k", "copy.npy", "no array /k.", "/kx /kz")
    refused("absent.npz:/k", "copy.npy", "absent.npz: No such file")
    check_refused([(saved(**{f"k{k}": 1 for k in range(999)}), "/k0 /k1", "...")])


@cases(["C", "F"])
def reading_in_any_order_costs_what_the_bytes_cost(order):
    need(os.path.exists("/proc/self/io"), "Linux's counts of input and output")
    values = np.asarray(np.random.default_rng(0).random((1000, 1000)), order=order)
    Path("a.npz").write_bytes(saved(np.savez_compressed, k=values))
    os.mkdir("scratch")

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = bytes_read()
    found = as_read("a.npz", "--box", "10x1000", env={"TMPDIR": "scratch"})
    assert is_same(found, values) and bytes_read() - before < 30 * values.nbytes
    assert not list(Path("scratch").glob("ferry-*"))


@test
def what_is_no_real_array_is_refused():
    plain = written(lambda file: np.save(file, VALUES))
    check_refused([
        (saved(k=np.ones(3, complex)), "complex"), (saved(k=np.array([{}])), "not real numbers"),
        (saved(), "no .npy file"), (zipped("xl/workbook.xml", "<a/>"), "save it as CSV"),
        (zipped("k.npy", plain[:-1]), "truncated"), (zipped("k.npy", b"x" + plain[1:]), "damaged"),
        (zipped("k.npy", plain.replace(b"(5, 7), }" + b" " * 12, b"(5000000, 7000000), }")),
         "truncated")])


@test
def a_damaged_archive_never_gives_other_values():
    draw = np.random.default_rng(1)
    for stored in (saved(writer, k=VALUES) for writer in WRITERS):
        check_refused([(stored[:length], "truncated") for length in range(4, len(stored), 7)])
        for found in read_all([with_damage(stored, draw) for _ in range(500)]):
            assert isinstance(found, str) or is_same(found, VALUES), found


@test
def no_output_goes_into_an_archive():
    for name in ("a.npz", "a"):
        Path(name).write_bytes(saved(k=VALUES))
        for output in (name, name + ":/k", name + ":/u"):
            refuses("ferry-poisson", "--initial", name + ":/k", "--output", output, saying=name)
        assert is_same(np.load(name)["k"], VALUES)


@test
def without_libzip_the_package_is_named():
    need(not built_with("LIBZIP"), "a build without libzip")
    np.savez("a.npz", k=VALUES)
    refused("a.npz:/k", "copy.npy", ".npz", "libzip-dev")


main()
