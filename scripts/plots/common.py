"""Choosing rows, and what all pictures look like."""
import json
import sys
from typing import Any, Iterable

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

Report = dict[str, Any]
Row = dict[str, Any]

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


class Unsuitable(Exception):
    pass


class BadFigure(Exception):
    pass


class MissingModule(Exception):
    pass


def plain(text: str) -> str:
    """Matplotlib takes what lies between dollar signs for a formula, and only valid Unicode."""
    return text.encode(errors="replace").decode().replace("$", r"\$")


def number(row: Row, key: str) -> float:
    """Matplotlib would draw text as a category, and leave out anything else without a word."""
    value = row.get(key)
    if (isinstance(value, (int, float)) and not isinstance(value, bool)
            and 0 < value <= sys.float_info.max):
        return value
    found = json.dumps(value) if key in row else "missing"
    raise BadFigure(f"{row['file']}: {key} of the row {json.dumps(row.get('name'))} is {found}, "
                    "not a number above zero. Run the program again with --json.")


def numbers(rows: Iterable[Row], key: str) -> list[float]:
    return [number(row, key) for row in rows]


def made_by(reports: list[Report], *programs: str) -> list[Report]:
    return [report for report in reports if report["program"] in programs]


def first_devices_rows(reports: list[Report]) -> list[Row]:
    def place(row: Row) -> tuple[object, object]:
        return row.get("rank"), row.get("device")

    return [row for report in reports for row in report["results"]
            if place(row) == place(report["results"][0])]


def grouped(rows: Iterable[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row.get(key) for key in keys), []).append(row)
    return groups


def start(reports: list[Report], title: str, panels: int = 1) -> tuple[Any, list[Any]]:
    names = sorted({report["devices"][0]["name"] for report in reports})
    if len(names) > 1:
        raise Unsuitable(f"one picture cannot mix {' and '.join(names)}. Draw them apart.")
    on_cpu = reports[0]["backend"] in ("emulated", "host")
    return blank(f"{title}: {names[0]}{' (not a GPU)' if on_cpu else ''}", panels)


def blank(title: str, panels: int = 1) -> tuple[Any, list[Any]]:
    figure = Figure(figsize=(3 + 5 * panels, 5), layout="constrained")
    figure.suptitle(plain(title))
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for panel in axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def logarithmic(panel: Any, x_label: str, y_label: str) -> None:
    """Call it after plotting: a short axis gets ticks at 1, 2 and 5."""
    panel.set(xscale="log", yscale="log", xlabel=x_label, ylabel=y_label)
    for axis in (panel.xaxis, panel.yaxis):
        low, high = axis.get_view_interval()
        steps = (1, 2, 5) if high < 2e4 * low else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=99))
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
