"""The speed of each link against the size of a transfer."""
from typing import Any

from .common import (COLOURS, Report, Unsuitable, first_devices_rows, grouped, logarithmic, made_by,
                     number, numbers, start)

LINKS = {"h2d": "host to device", "d2h": "device to host", "both": "both at once",
         "d2d": "device to device", "staged": "message, staged", "direct": "message, direct"}


def size_text(size: float) -> str:
    power = sum(size >= 1024 ** k for k in (1, 2, 3))
    return f"{size / 1024 ** power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def draw(reports: list[Report]) -> Any:
    reports = made_by(reports, "ferry-bandwidth")
    rows = [row for row in first_devices_rows(reports) if row["name"] in LINKS]
    curves = {key: rows for key, rows in
              grouped(rows, "name", "memory", "numa_node", "to_device", "to_rank").items()
              if len(set(numbers(rows, "bytes"))) > 1}
    if not reports:
        return None
    if not curves:
        raise Unsuitable("it needs a link at several sizes, so no --size or --streams alone.")
    figure, (panel,) = start(reports, "Links")
    for (name, memory, _, to_device, to_rank), rows in curves.items():
        rows.sort(key=lambda row: number(row, "bytes"))
        is_local = name == "d2d" and to_device == rows[0]["device"]
        link = "within the device" if is_local else LINKS[name]
        detail = f", {memory}" if memory else "" if to_rank is None else f", to rank {to_rank}"
        panel.plot(numbers(rows, "bytes"), numbers(rows, "gb_per_s"),
                   "--" if memory == "pageable" else "-", marker=".", label=link + detail,
                   color=COLOURS[list(LINKS).index(name)])
    logarithmic(panel, "size of a transfer", "GB/s")
    sizes = sorted({row["bytes"] for rows in curves.values() for row in rows})
    sizes = sizes[::1 + len(sizes) // 10]
    panel.set_xticks(sizes, map(size_text, sizes))
    panel.set_xticks([], minor=True)
    panel.legend(frameon=False, fontsize=9)
    return figure
