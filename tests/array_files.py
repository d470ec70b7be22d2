"""What the tests of array files share: h5py, a disk that misbehaves, and many files at once."""
import contextlib
import functools
import io
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import SOURCE, built_with, module, need, preloading, refuses, run, start

SCRATCH = tempfile.TemporaryDirectory(prefix="ferry-disk-")  # removed at exit
LOG = Path(SCRATCH.name) / "log"


def h5(path, mode="r", **options):
    need(built_with("HDF5"), "a build with HDF5")
    return module("h5py").File(path, mode, **options)


def netcdf(path, mode="r", **options):
    need(built_with("NETCDF"), "a build with netCDF")
    return module("netCDF4").Dataset(path, mode, **options)


def xarray():
    need(built_with("NETCDF"), "a build with netCDF")
    module("netCDF4")
    return module("xarray")


def copy_stored(name):
    shutil.copytree(SOURCE / "tests/data" / name, ".", dirs_exist_ok=True,
                    copy_function=shutil.copyfile)
    os.chmod(".", 0o700)


def dataset(path, **options):
    return xarray().load_dataset(path, **options)


def save_h5(path, values, name="f", attributes=(), **options):
    with h5(path, "a") as file:
        file.create_dataset(name, data=values, **options).attrs.update(attributes)


def save_matlab(path, compression="gzip", **variables):
    """As `save -v7.3` does: a header of 512 bytes, the axes reversed, and a class."""
    with module("h5py").File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            stored = file.create_dataset(name, data=values.T, compression=compression)
            name = values.dtype.name.replace("float64", "double").replace("float32", "single")
            stored.attrs["MATLAB_class"] = np.bytes_(name)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM")


# Stored values, attributes, and what they mean. Some attributes do not fit their variable's type.
MEANINGS = [
    (np.int16([5, 7000, -3]), {"scale_factor": 0.001}, [0.005, 7, -0.003]),
    (np.int16([5, -9, 8]), {"scale_factor": np.float32(0.5), "add_offset": np.float32(300),
                            "_FillValue": np.int16(-9)}, [302.5, np.nan, 304]),
    (np.int8([-2, -1, 3]), {"_Unsigned": "true", "missing_value": np.int8(-1)}, [254, np.nan, 3]),
    (np.float32([1, 1e20, -999.9]), {"missing_value": [1e20, -999.9]}, [1, np.nan, np.nan]),
    (np.float32([0.1, 0.2, -0.2]), {"valid_range": [-0.1, 0.1]}, [np.float32(0.1), np.nan, np.nan]),
    (np.int32([0, 9, 2]), {"valid_max": np.int32(8), "missing_value": 1e20}, [0, np.nan, 2]),
    (np.float64([1 / 3, -np.inf, 0]), {"missing_value": [1 / 3, -np.inf]}, [np.nan, np.nan, 0])]


def save_netcdf(path, stored, attributes, **options):
    attributes = dict(attributes)
    with module("netCDF4").Dataset(path, "w", **options) as file:
        file.createDimension("x", len(stored))
        variable = file.createVariable("f", stored.dtype, "x",
                                       fill_value=attributes.pop("_FillValue", None))
        variable.set_auto_maskandscale(False)
        variable[:] = stored
        variable.setncatts(attributes)


def as_read(path, *arguments, note=None, **options):
    """The array as Ferry reads it, which must give that one notice, or none."""
    said = run("array-copy", path, "copy.npy", *arguments, **options).stderr
    notes = [line for line in said.splitlines() if ": note: " + path in line]
    assert (len(notes) == 1 and note in notes[0]) if note else not notes, said
    return np.load("copy.npy")


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(source, target, *saying, **options):
    before = contents()
    refuses("array-copy", source, target, saying=saying, **options)
    assert contents() == before


def written(writer):
    """The bytes that it writes to a file."""
    file = io.BytesIO()
    writer(file)
    return file.getvalue()


def read_all(files, *arguments, member="", **options):
    """For the bytes of each file, the array that Ferry reads or its refusal. One process."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for k, stored in enumerate(files):
            Path(f"{folder}/in{k}").write_bytes(stored)
        run("array-copy", f"{folder}/in%d{member}", f"{folder}/out%d", "--files", len(files),
            *arguments, **options)
        copies = [Path(f"{folder}/out{k}").read_bytes() for k in range(len(files))]
    return [copy.decode(errors="replace") if copy.startswith(b"exit") else np.load(io.BytesIO(copy))
            for copy in copies]


def is_same(found, expected):
    return not isinstance(found, str) and np.array_equal(found, expected, equal_nan=True)


def check_read(examples, *arguments, **options):
    """Each example is a file's bytes and its array."""
    results = read_all([stored for stored, _ in examples], *arguments, **options)
    for k, (found, (stored, expected)) in enumerate(zip(results, examples)):
        assert is_same(found, expected), (k, stored[:200], found, expected)


def check_refused(examples, **options):
    """Each example is a file's bytes, and the words of its refusal."""
    results = read_all([stored for stored, *_ in examples], **options)
    for k, (found, (stored, *saying)) in enumerate(zip(results, examples)):
        assert isinstance(found, str) and all(words in found for words in ["exit 2", *saying]), (
            k, stored[:200], found)


def with_damage(stored, draw):
    """With up to three bytes changed."""
    damaged = np.frombuffer(stored, "u1").copy()
    places = draw.integers(len(stored), size=draw.integers(1, 4))
    damaged[places] = draw.choice([0, 1, 127, 255, draw.integers(256)], len(places))
    return damaged.tobytes()


@functools.lru_cache(maxsize=None)
def _preload():
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    need(compiler, "cc")
    library = f"{SCRATCH.name}/disk_faults.so"
    subprocess.run([compiler, "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                    SOURCE / "tests/helpers/disk_faults.c", "-ldl"], check=True)
    return library


def disk(**settings):
    """The environment of helpers/disk_faults.c, with an empty log."""
    LOG.write_text("")
    return {**preloading(_preload()), "DISK_LOG": str(LOG),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            **{f"DISK_{name.upper()}": str(value) for name, value in settings.items()}}


def logged(call):
    """The bytes of each such call, and whether it was synchronous."""
    lines = (line.split() for line in LOG.read_text().splitlines())
    return [(int(size), flag == "1") for name, size, flag in lines if name == call]


@contextlib.contextmanager
def paused(file, call, *command, **options):
    """Starts a program, and holds it at a call such as "pread 3" until the block ends."""
    process = start(*command, env=disk(file=file, fault=f"{call} pause"), **options)
    while not os.path.exists("paused"):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
    try:
        yield process
    finally:
        os.remove("paused")
