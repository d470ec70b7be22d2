"""A study's rows: measured on that many ranks, or predicted from one rank's share."""
import argparse
import itertools
import math
import statistics
import sys

from .links import Link, link_for
from .runs import Failure, Row, Shape, iterations_of, repeat

SERIES = ("name", "size", "split", "placement", "halo")


def divide(shape: Shape, ranks: int, split: str) -> Shape:
    """Ranks along each axis. Blocks have the least halo, and among equals the longest rows."""
    if split == "rows":
        return (1,) * (len(shape) - 1) + (ranks,)
    factors = {k for low in range(1, math.isqrt(ranks) + 1) if ranks % low == 0
               for k in (low, ranks // low)}
    grids = (grid for grid in itertools.product(factors, repeat=len(shape))
             if math.prod(grid) == ranks)
    return min(grids, key=lambda grid: (
        sum(count * math.prod(shape) // size for count, size in zip(grid, shape)), grid))


def row_of(series: Row, shape: Shape, grid: Shape, runs: list[Row]) -> Row:
    times = [run["results"][0]["seconds"] for run in runs]
    document = runs[len(runs) // 2]
    middle = document["results"][0]
    return {**series, "halo_path": middle["halo"], "ranks": math.prod(grid), "nx": shape[0],
            "grid": "x".join(map(str, grid)), "seconds": statistics.median(times),
            "spread": (times[-1] - times[0]) / statistics.median(times),
            "halo_share": middle["halo_seconds"] / middle["seconds"],
            "shared": any(device["sharers"] > 1 for device in document["devices"]),
            "verified": all(run["results"][0]["verified"] for run in runs)}


def measure(given: argparse.Namespace, series: Row, shape: Shape, grid: Shape) -> tuple[Row, Row]:
    """Returns the row, and the report of the median run."""
    runs = repeat(given, series, shape, math.prod(grid),
                  ["--grid", "x".join(map(str, grid)), "--bc", given.bc])
    return row_of(series, shape, grid, runs), runs[len(runs) // 2]


def sums_seconds(given: argparse.Namespace, ranks: int, link: Link) -> float:
    """One rank needs no messages for a sum. A check of the residual takes two sums, and so, about,
    do a stencil's totals."""
    apart = 100 if given.stencil else 200 if given.method == "jacobi" else 1
    return 2 * iterations_of(given) / apart * math.ceil(math.log2(ranks)) * 1e-6 * link.latency_us


def predict(given: argparse.Namespace, series: Row, shape: Shape, grid: Shape) -> tuple[Row, Row]:
    """Runs the largest share. Along each divided axis it is its own neighbour, over the link."""
    if any(count > size for count, size in zip(grid, shape)):
        raise Failure(f"{shape} points cannot be divided among {grid} ranks.", 2)
    link = given.links[series["halo"]]
    share = tuple(-(-size // count) for size, count in zip(shape, grid))
    axes = "".join(axis for axis, count in zip("xyz", grid) if count > 1)
    kinds = given.bc.split(",") * (1 if "," in given.bc else 2 * len(grid))
    if len(kinds) != 2 * len(grid):
        raise Failure(f"--bc {given.bc} is not one kind, or one for each side of {shape}.", 2)
    sides = ",".join("periodic" if grid[side // 2] > 1 else kind for side, kind in enumerate(kinds))
    runs = repeat(given, series if axes else {**series, "halo": "staged"}, share, 1,
                  ["--bc", sides], axes and f"{axes}:{link.latency_us}:{link.gb_per_s}")
    row = row_of(series, shape, grid, runs)
    row["seconds"] += sums_seconds(given, row["ranks"], link)
    row.update(halo_path=series["halo"], share="x".join(map(str, share)), **link._asdict())
    return row, runs[len(runs) // 2]


def study(given: argparse.Namespace, whole: Row) -> None:
    """Fills in `whole` run by run, so that a failure loses none of the earlier ones."""
    rows: list[Row] = []
    given.links = {halo: link_for(given, halo) for halo in given.halo if given.predict}
    sizes = ["x".join(map(str, given.shape))] if given.shape else reversed(given.sizes)
    for values in itertools.product(given.mode, sizes, given.split, given.placement, given.halo):
        series, first = dict(zip(SERIES, values)), len(rows)
        start: Shape = given.shape or (series["size"],) * given.axes
        for ranks in given.ranks:
            growth = (ranks / given.ranks[0]) ** (1 / len(start)) if values[0] == "weak" else 1
            shape = tuple(round(size * growth) for size in start)
            row, document = (predict if given.predict else measure)(
                given, series, shape, divide(shape, ranks, series["split"]))
            rows.append(row)
            base = rows[first]
            row["speedup"] = math.prod(shape) / math.prod(start) * base["seconds"] / row["seconds"]
            row["efficiency"] = row["speedup"] * base["ranks"] / ranks
            whole.update(document, program="scaling", results=rows)
            print(f"scaling: {' '.join(map(str, values))} on {ranks}: {row['seconds']:.3g} s",
                  file=sys.stderr, flush=True)
