"""How the cost of files grows. The peer is Ferry itself, at a tenth of the size.

The figures are rates, so a ratio near 1 is linear growth, and one near 0.1 quadratic.
"""
import json
import time
import zipfile
from pathlib import Path
from typing import Any, Callable

from .common import Bench, Failure, Row, compare, module, output_of

GOAL = 0.7
SNAPSHOT_SIDE = 1000


def seconds_of(bench: Bench, *arguments: object) -> float:
    """Of a whole process that only reads and writes."""
    start = time.perf_counter()
    output_of(bench.bindir / "ferry-poisson", *arguments, "--method", "jacobi",
              "--iterations", 0, "--device", "host")
    return time.perf_counter() - start


def field(ny: int, nx: int) -> Any:
    """Whole numbers, which gzip shrinks to about a quarter."""
    return module("numpy").random.default_rng(0).integers(999, size=(ny, nx)).astype("f8")


def require_copy(bench: Bench, dataset: str, values: Any) -> None:
    output = bench.scratch / "copy.npy"
    seconds_of(bench, "--initial", dataset, "--output", output)
    if not (module("numpy").load(output) == values).all():
        raise Failure(f"{dataset} was misread.", 1)


def read_rates(bench: Bench, values: Any, save: Callable[[Path, Any], object]) -> list[float]:
    path = bench.scratch / "input"
    save(path, values)
    require_copy(bench, str(path), values)
    start_up = min(seconds_of(bench, "--nx", 3, "--ny", 3) for _ in range(3))
    return [values.nbytes / 1e9 / (seconds_of(bench, "--initial", path) - start_up)
            for _ in range(bench.turns)]


def reading(save: Callable[[Path, Any], object], note: str) -> Callable[[Bench, str], Row]:
    def measure(bench: Bench, name: str) -> Row:
        large, small = (read_rates(bench, field(side, side), save) for side in (6325, 2000))
        return compare(name, large, small, "GB/s", GOAL, f"6325² and 2000², {note}")
    return measure


def chunks(shape: Callable[[int], tuple[int, int]], note: str) -> Callable[[Bench, str], Row]:
    def save(path: Path, values: Any) -> None:
        with module("h5py").File(path, "w") as file:
            file.create_dataset("u", data=values, chunks=shape(len(values)), compression="gzip",
                                compression_opts=1)
    return reading(save, f"in gzip, {note}")


def save_table(path: Path, values: Any) -> None:
    module("numpy").savetxt(path, values.astype(int), "%d", ",")


def save_tiff(path: Path, values: Any) -> None:
    module("tifffile").imwrite(path, values, compression="zlib", compressionargs={"level": 1},
                               rowsperstrip=values.shape[-2])


def save_npz(path: Path, values: Any) -> None:
    """As numpy.savez_compressed does, at a quicker level."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("u.npy", "w") as member:
            module("numpy").save(member, values)


def save_netcdf(kind: str) -> Callable[[Path, Any], None]:
    def save(path: Path, values: Any) -> None:
        with module("netCDF4").Dataset(path, "w", format=kind) as file:
            for name, size in zip("yx", values.shape):
                file.createDimension(name, None if name == "y" else size)
                file.createVariable(name, "f8", name)[:] = module("numpy").arange(size)
            file.createVariable("u", "f8", ("y", "x"), zlib=kind == "NETCDF4",
                                complevel=1, chunksizes=(64, 64))[:] = values
    return save


def page_rates(bench: Bench, count: int) -> list[float]:
    """By a plain copy, since a solve in three dimensions has a set-up of its own."""
    path, copy = bench.scratch / "pages.tif", bench.scratch / "copy.npy"
    values = field(count * 16, 16).reshape(count, 16, 16)
    save_tiff(path, values)
    rates = []
    for _ in range(bench.turns):
        start = time.perf_counter()
        output_of(bench.bindir / "tests/bin/array-copy", path, copy, "--box", "9x16x16",
                  "--device", "host")
        rates.append(values.nbytes / 1e9 / (time.perf_counter() - start))
    if not (module("numpy").load(copy) == values).all():
        raise Failure(f"{path} was misread.", 1)
    return rates


def pages(bench: Bench, name: str) -> Row:
    return compare(name, page_rates(bench, 100000), page_rates(bench, 10000), "GB/s", GOAL,
                   "100000 and 10000 pages of 16², in Deflate")


def series_rate(bench: Bench, source: Path, values: Any, count: int) -> float:
    path = bench.scratch / "series.h5"
    path.unlink(missing_ok=True)
    seconds = sum(seconds_of(bench, "--initial", source, "--output", f"{path}:/u/{k}")
                  for k in range(count))
    with module("h5py").File(path) as file:
        if not all((file[f"u/{k}"][:] == values).all() for k in range(count)):
            raise Failure(f"{path} lost a snapshot.", 1)
    return float(count * values.nbytes / 1e9 / seconds)


def snapshots(bench: Bench, name: str) -> Row:
    source, values = bench.scratch / "u.npy", field(SNAPSHOT_SIDE, SNAPSHOT_SIDE)
    module("numpy").save(source, values)
    large, small = [], []
    for _ in range(bench.turns):
        large.append(series_rate(bench, source, values, 200))
        small.append(series_rate(bench, source, values, 20))
    return compare(name, large, small, "GB/s", GOAL,
                   f"200 and 20 runs that each add {SNAPSHOT_SIDE}² to one file")


def record_rate(bench: Bench, count: int) -> float:
    path = bench.scratch / "run.nc"
    path.unlink(missing_ok=True)
    row = json.loads(output_of(
        bench.bindir / "apps/template-stencil/stencil", "--size", 300, "--steps", count,
        "--snapshot-every", 1, "--output", path, "--device", "host", "--json"))["results"][0]
    with module("netCDF4").Dataset(path) as file:
        if file["time"][-count:].tolist() != list(range(1, count + 1)):
            raise Failure(f"{path} lost a record.", 1)
    return float(8e-9 * count * 300 ** 2 / row["io_seconds"])


def records(bench: Bench, name: str) -> Row:
    large, small = ([record_rate(bench, count) for _ in range(bench.turns)] for count in (500, 50))
    return compare(name, large, small, "GB/s", GOAL, "500 and 50 records of 300² in one file")


def trace_rate(bench: Bench, steps: int) -> float:
    numpy, probes, path = module("numpy"), bench.scratch / "probes.npy", bench.scratch / "t.npy"
    numpy.save(probes, numpy.indices((40, 25)).reshape(2, -1).T)
    row = json.loads(output_of(
        bench.bindir / "apps/template-stencil/stencil", "--size", 40, "--steps", steps,
        "--probe-file", probes, "--traces", path, "--checkpoint", bench.scratch / "run.ckpt",
        "--checkpoint-every", 300, "--force", "--device", "host", "--json"))["results"][0]
    traces = numpy.load(path)
    last = numpy.load(bench.scratch / "run.ckpt")[:25].T.ravel()
    if len(traces) != steps or not (traces[-1] == last).all():
        raise Failure(f"{path} does not end with the last field.", 1)
    return float(traces.nbytes / 1e9 / row["io_seconds"])


def traces(bench: Bench, name: str) -> Row:
    large, small = ([trace_rate(bench, steps) for _ in range(bench.turns)]
                    for steps in (30000, 3000))
    return compare(name, large, small, "GB/s", GOAL,
                   "30000 and 3000 steps of 1000 probes, with a checkpoint every 300")


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "one-chunk": chunks(lambda side: (side, side), "as one chunk"),
    "tall-chunks": chunks(lambda side: (side, 16), "in chunks of 16 whole columns"),
    "small-chunks": chunks(lambda side: (16, 16), "in chunks of 16²"),
    "table": reading(save_table, "as CSV"),
    "tiff-strip": reading(save_tiff, "in Deflate, as one strip"), "tiff-pages": pages,
    "npz": reading(save_npz, "compressed"),
    "netcdf-4": reading(save_netcdf("NETCDF4"), "compressed, in chunks of 64²"),
    "netcdf-3": reading(save_netcdf("NETCDF3_64BIT_OFFSET"), "with a record for each row"),
    "records": records, "snapshots": snapshots, "traces": traces}
