"""Speed against arithmetic per byte of device memory, under roofs that were measured."""
import math
from typing import Any, NamedTuple

from .common import (COLOURS, Report, Row, Unsuitable, first_devices_rows, logarithmic, made_by,
                     number, numbers, start)

BYTES = {"f64": 8, "f32": 4}


class Point(NamedTuple):
    label: str
    precision: str
    intensity: float
    speed: float
    tuned: bool


def stream_point(row: Row) -> Point:
    speed = number(row, "gflop_per_s")
    return Point(row["name"], row["precision"], speed / number(row, "gb_per_s"), speed,
                 row["form"] == "tuned")


def product_point(row: Row) -> Point:
    """Counts the bytes that any product must move: each matrix once."""
    m, n, k = (number(row, side) for side in "mnk")
    moved = (m * k + k * n + m * n) * BYTES[row["precision"]]
    return Point(f"matmul, {row['name']}", row["precision"], 2 * m * n * k / moved,
                 number(row, "gflop_per_s"), row["name"] in ("tiled", "cublas"))


def jacobi_point(row: Row) -> Point:
    """A sweep is five operations, and a pass of `fuse` sweeps moves three values."""
    return Point(f"Jacobi, {row['fuse']} per pass", row["precision"],
                 5 * number(row, "fuse") / (3 * BYTES[row["precision"]]), 5 * number(row, "glups"),
                 True)


def draw(reports: list[Report]) -> Any:
    reports = made_by(reports, "ferry-stream", "ferry-matmul", "ferry-poisson")
    rows = first_devices_rows(reports)
    streams = [row for row in rows if "form" in row]
    products = [product_point(row) for row in rows if "k" in row and row["name"] != "cpu"]
    if not streams and not products:
        return None
    shown = [row for row in streams if row["name"] in ("triad", "dot")]
    if not shown or not products:
        raise Unsuitable("it needs both ferry-stream's triad or dot, and ferry-matmul.")
    points = [*map(stream_point, shown), *products, *(
        jacobi_point(report["results"][0]) for report in reports
        if report["ranks"] == 1 and report["results"][0].get("glups"))]

    figure, (panel,) = start(reports, "Roofline")
    bandwidth = max(numbers(streams, "gb_per_s"))
    left = min(point.intensity for point in points) / 4
    right = max(point.intensity for point in points) * 12
    for precision, colour in zip(BYTES, COLOURS):
        mine = [point for point in points if point.precision == precision]
        peak = max((point.speed for point in products if point in mine), default=0)
        if peak:
            ridge = min(max(peak / bandwidth, left), right)
            panel.plot([left, ridge, right], [min(peak, left * bandwidth), peak, peak],
                       color=colour,
                       label=f"{precision}: {bandwidth:,.0f} GB/s, {peak:,.0f} GFLOP/s")
        elif mine:
            panel.plot(math.nan, math.nan, "o", color=colour, label=precision)
        for point in mine:
            panel.plot(point.intensity, point.speed, "o", color=colour,
                       markerfacecolor=colour if point.tuned else "white")
            if any(other.label == point.label and 1 < other.speed / point.speed < 1.6
                   for other in mine):
                continue
            to_left = precision == "f64" and point in products or point.label == "triad"
            offset = (-7 if to_left else 7, 10 if point.speed == peak else -9)
            panel.annotate(point.label, (point.intensity, point.speed), offset,
                           textcoords="offset points", ha="right" if to_left else "left",
                           color=colour, fontsize=8)
    panel.plot(math.nan, math.nan, "o", color="grey", label="tuned kernel")
    panel.plot(math.nan, math.nan, "o", color="grey", markerfacecolor="white", label="plain loop")
    logarithmic(panel, "operations per byte that must be moved", "GFLOP/s")
    panel.set(xlim=(left, right), ylim=(None, 2 * max(point.speed for point in points)))
    panel.legend(loc="lower right", frameon=False)
    return figure
