"""A TIFF file is read as tifffile shows it, or refused with the cause."""
import io
import struct
from pathlib import Path

import numpy as np

from array_files import (check_read, check_refused, is_same, read_all, refused, with_damage,
                         written)
from harness import built_with, cases, main, module, need, refuses, run, test

STACK = np.arange(5 * 6 * 7, dtype="u2").reshape(5, 6, 7)


def tifffile():
    need(built_with("LIBTIFF"), "a build with libtiff")
    return module("tifffile")


def saved(values, photometric="minisblack", **options):
    options["photometric"] = photometric
    return written(lambda file: tifffile().imwrite(file, values, **options))


def saved_by_pillow(pages, mode=None, **options):
    tifffile()
    first, *rest = (module("PIL.Image").fromarray(page).convert(mode) for page in pages)
    options.update(save_all=True, append_images=rest)
    return written(lambda file: first.save(file, "tiff", **options))


def saved_in_turn(*pages):
    """Each is its values and its options."""
    def write(file):
        with tifffile().TiffWriter(file) as writer:
            for values, options in pages:
                writer.write(values, metadata=None, **options)
    return written(write)


def with_tags(stored, **values):
    """With other values in the first page's tags."""
    changed = bytearray(stored)
    for name, value in values.items():
        tag = tifffile().TiffFile(io.BytesIO(stored)).pages[0].tags[name]
        struct.pack_into("<I", changed, tag.valueoffset, value)
    return bytes(changed)


def random_stack(draw):
    dtype = np.dtype(draw.choice("? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split()))
    shape = [draw.choice([2, 5]), *draw.integers(2, 50, 2)][draw.integers(2):]
    values = draw.integers(-2, 2 if dtype == bool else 120, shape).clip(
        0 if dtype.kind in "bu" else None, 999).astype(dtype)
    options = {"bigtiff": draw.random() < 0.3, "byteorder": draw.choice(["<", ">"])}
    if dtype != bool and draw.random() < 0.6:
        options.update(compression=draw.choice(["zlib", "lzma"]),
                       predictor=dtype.kind != "f" and dtype.itemsize < 8 and draw.random() < 0.5)
    options.update({"tile": (16, 32)} if draw.random() < 0.4 else
                   {"rowsperstrip": int(draw.integers(1, 60))})
    return saved(values, **options), values


@cases([(1, ()), (2, ("--split", "columns")), (2, ("--box", "3x19x11"))])
def what_tifffile_writes(ranks, arguments):
    draw = np.random.default_rng(ranks + len(arguments))
    check_read([random_stack(draw) for _ in range(100)], *arguments, ranks=ranks)


@test
def what_pillow_writes():
    values = np.random.default_rng(0).integers(200, size=(3, 21, 35))
    check_read([(saved_by_pillow(pages, compression=compression), pages) for pages in (
        values > 99, np.uint8(values), np.uint16(values * 300), np.int32(-values),
        np.float32(values / 7)) for compression in (None, "tiff_lzw", "packbits", "tiff_deflate")]
        + [(saved_by_pillow(values > 99, compression="group4"), values > 99)])


@test
def values_are_as_stored_whatever_a_viewer_would_do():
    grey = np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1))
    files = [saved(STACK, "miniswhite"), saved(STACK, extratags=[(274, "H", 1, 3, False)]),
             saved(np.uint8(STACK), "palette", colormap=grey),
             saved(STACK, imagej=True), saved(STACK, imagej=True, metadata={"axes": "ZYX"}),
             saved(STACK, ome=True, metadata={"axes": "ZYX"}), saved(STACK, truncate=True),
             saved(STACK, imagej=True, truncate=True, byteorder=">")]
    for stored in files:
        assert is_same(tifffile().imread(io.BytesIO(stored)), STACK)
    check_read([(stored, STACK) for stored in files])


@test
def pages_may_be_stored_differently_and_previews_are_left_out():
    check_read([(saved_in_turn((STACK[0], {"tile": (16, 16)}), (STACK[0, :3], {"subfiletype": 1}),
                               (STACK[1], {"rowsperstrip": 2, "compression": "zlib"})), STACK[:2])])


@test
def what_is_not_one_stack_along_z_is_refused():
    colours = np.uint8(STACK[:, :, :3])
    pairs = np.stack([STACK, STACK])
    check_refused([
        (saved(colours, "rgb"), "colour"), (saved_by_pillow([colours], "P"), "colour"),
        (saved_by_pillow([colours], "LA"), "channels"),
        (saved(np.complex64(STACK)), "real numbers"),
        (saved_in_turn((STACK[0], {}), (STACK[1, :5], {})), "page 2 is (5, 7)", "(6, 7)"),
        (saved_in_turn((STACK[0], {}), (np.int16(STACK[1]), {})), "differ", "i2", "u2"),
        (saved(STACK, volumetric=True, tile=(16, 16, 16)), "volume"),
        (with_tags(saved(STACK[0]), Compression=40000), "compression 40000"),
        *((saved(values, metadata={"axes": axes}, **kind), words)
          for kind in ({}, {"imagej": True}, {"ome": True})
          for values, axes, words in [(STACK, "TYX", "time"), (pairs, "ZCYX", "several axes")])])


@test
def a_header_that_claims_too_much_is_refused():
    most = 2 ** 31 - 1
    plain, packed = (saved(STACK[0], compression=kind, metadata=None) for kind in (None, "zlib"))
    check_refused([
        (with_tags(packed, ImageWidth=2 ** 24, ImageLength=2 ** 24, RowsPerStrip=most), "memory"),
        (with_tags(packed, ImageLength=10 ** 7), "damaged"),
        (with_tags(plain, ImageWidth=10 ** 6, ImageLength=10 ** 6, RowsPerStrip=most), "damaged"),
        (with_tags(packed, ImageWidth=8), "damaged")])


@test
def a_file_that_is_cut_short_is_never_a_shorter_stack():
    for stored in (saved(STACK), saved(STACK, compression="zlib", metadata=None),
                   saved(STACK, imagej=True, truncate=True), saved_by_pillow(STACK),
                   saved_by_pillow(STACK, compression="tiff_lzw")):
        lengths = range(4, len(stored), 3)
        for length, found in zip(lengths, read_all([stored[:length] for length in lengths])):
            assert is_same(found, STACK) or (
                isinstance(found, str) and "truncated" in found), (stored[:99], length, found)


@test
def damage_never_crashes_and_a_wrong_checksum_is_refused():
    draw = np.random.default_rng(1)
    files = [saved(STACK, compression="zlib"), saved(STACK, tile=(16, 16), bigtiff=True),
             saved_by_pillow(STACK > 99, compression="packbits")]
    results = read_all([with_damage(stored, draw) for stored in files for _ in range(300)],
                       "--box", "2x64x64")
    assert sum(isinstance(found, str) for found in results) > 100
    page = tifffile().TiffFile(io.BytesIO(files[0])).pages[2]
    at = page.dataoffsets[0] + page.databytecounts[0] - 1
    check_refused([(files[0][:at] + bytes([files[0][at] ^ 1]) + files[0][at + 1:], "page 3")])


@test
def a_solve_takes_a_stack_as_it_takes_an_array():
    Path("k.tif").write_bytes(saved(STACK + 1, compression="zlib"))
    np.save("k.npy", STACK + 1)
    for suffix in ("npy", "tif"):
        run("ferry-poisson", "--coefficient", "k." + suffix, "--west", 1, "--output",
            f"of-{suffix}.npy", ranks=2)
    assert Path("of-tif.npy").read_bytes() == Path("of-npy.npy").read_bytes()


def by_imagej(resolution=(4, 2), **metadata):
    return saved(STACK + 1, imagej=True, resolution=resolution,
                 metadata={"axes": "ZYX", "unit": "um", **metadata})


def by_ome(**sizes):
    return saved(STACK + 1, ome=True, metadata={"axes": "ZYX", **{
        "PhysicalSize" + key: value for key, value in sizes.items()}})


def solved(coefficient, *options):
    run("ferry-poisson", "--coefficient", coefficient, "--west", 1, "--shift", 9, *options,
        "--output", "u.npy", ranks=2)
    return np.load("u.npy")


@cases([("imagej", {"spacing": 2e-1}, "0.25,0.5,0.2"), ("imagej", {}, "0.25,0.5,1"),
        ("imagej", {"resolution": (10, 10), "spacing": 0.1000001, "zunit": "micron"}, "0.1"),
        ("imagej", {"unit": "pixel"}, None), ("imagej", {"unit": "inch"}, None),
        ("ome", {"X": 5e-05, "Y": 1e-4, "Z": 3e-4}, "5e-5,1e-4,3e-4"), ("ome", {}, None),
        ("ome", {"X": 2, "Y": 3, "XUnit": "nm", "YUnit": "nm"}, "2,3,2")])
def the_voxels_are_the_default_spacing(writer, metadata, spacing):
    Path("k.tif").write_bytes({"imagej": by_imagej, "ome": by_ome}[writer](**metadata))
    np.save("k.npy", STACK + 1)
    assert (solved("k.tif") == solved("k.npy", *["--spacing", spacing] * bool(spacing))).all()
    assert (solved("k.tif", "--spacing", 7) == solved("k.npy", "--spacing", 7)).all()


@test
def voxels_that_cannot_be_used_need_a_spacing():
    Path("k.tif").write_bytes(by_imagej(spacing=2))
    command = ("ferry-poisson", "--coefficient", "k.tif", "--source", "f.tif")
    for stored in (by_imagej(spacing=3), by_imagej(spacing=2, zunit="nm"), by_imagej(spacing="?"),
                   by_ome(X=0.25, Y=0.5, Z=2, ZUnit="nm")):
        Path("f.tif").write_bytes(stored)
        refuses(*command, saying=[".tif", "voxels", "--spacing"])
    run(*command, "--spacing", 1)


@test
def without_libtiff_the_package_is_named():
    need(not built_with("LIBTIFF"), "a build without libtiff")
    Path("k.tif").write_bytes(b"II*\0" + bytes(99))
    refused("k.tif", "copy.npy", "a TIFF file", "libtiff-dev")


main()
