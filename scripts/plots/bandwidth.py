"""The speed of each link against the size of a transfer."""
from typing import Any

from matplotlib.ticker import FuncFormatter

from .common import COLOURS, Report, first_devices_rows, grouped, logarithmic, made_by, start

LINKS = {"h2d": "host to device", "d2h": "device to host", "both": "both at once",
         "d2d": "device to device", "staged": "message, staged", "direct": "message, direct"}


def size_text(size: float, _: object) -> str:
    power = sum(size >= 1024 ** k for k in (1, 2, 3))
    return f"{size / 1024 ** power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def draw(reports: list[Report]) -> Any:
    reports = made_by(reports, "ferry-bandwidth")
    rows = [row for row in first_devices_rows(reports) if row["name"] in LINKS]
    curves = {key: rows for key, rows in
              grouped(rows, "name", "memory", "numa_node", "to_device", "to_rank").items()
              if len({row["bytes"] for row in rows}) > 1}
    if not curves:
        return None
    figure, (panel,) = start(reports, "Links")
    for (name, memory, _, to_device, to_rank), rows in curves.items():
        rows.sort(key=lambda row: int(row["bytes"]))
        link = "within the device" if to_device == rows[0]["device"] else LINKS[name]
        detail = f", {memory}" if memory else "" if to_rank is None else f", to rank {to_rank}"
        panel.plot([row["bytes"] for row in rows], [row["gb_per_s"] for row in rows],
                   "--" if memory == "pageable" else "-", marker=".", label=link + detail,
                   color=COLOURS[list(LINKS).index(name)])
    logarithmic(panel, "size of a transfer", "GB/s", x_base=2)
    panel.xaxis.set_major_formatter(FuncFormatter(size_text))
    panel.legend(frameon=False, fontsize=9)
    return figure
