"""A device's speed-up over the CPU, against the arithmetic done on each byte."""
from typing import Any

from .common import (Report, first_devices_rows, grouped, logarithmic, made_by, number, numbers,
                     start)

WAYS = {"resident": "data stays on the device", "pipeline": "pipeline: transfers overlapped",
        "with-transfers": "one map of it all"}


def draw(reports: list[Report]) -> Any:
    reports = [report for report in made_by(reports, "ferry-vecadd")
               if len({row["intensity"] for row in report["results"]}) > 1][-1:]
    if not reports:
        return None
    ways = grouped(first_devices_rows(reports), "name")
    cpu = {row["intensity"]: number(row, "seconds") for row in ways["all-cores", ]}
    figure, (panel,) = start(reports, "When the device wins")
    for way, label in WAYS.items():
        if rows := ways.get((way,)):
            panel.plot(numbers(rows, "flop_per_byte"),
                       [cpu[row["intensity"]] / number(row, "seconds") for row in rows], "o-",
                       label=label)
    panel.axhline(1, color="grey", linestyle=":", label="as fast as the CPU")
    logarithmic(panel, "operations per byte", "speed-up over all the rank's cores")
    figure.legend(frameon=False, loc="lower center", ncols=4, fontsize=9)
    figure.get_layout_engine().set(rect=(0, 0.06, 1, 0.94))
    return figure
