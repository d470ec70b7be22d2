"""The residual against the iterations, for each solve's --history."""
import csv
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from .arrays import reading
from .common import BadFigure, blank, plain


def load(path: str) -> Any:
    """Rows of an iteration and its residual. A logarithmic axis has no place for 0."""
    with reading(path), open(path, newline="", errors="replace") as file:
        header = file.readline(200).strip().split(",")
        if not {"iteration", "residual"} <= set(header):
            raise BadFigure(f"{path} lacks the columns iteration and residual. Make it with "
                            "ferry-poisson --history FILE.")
        rows = np.array([(float(row["iteration"]), float(row["residual"]))
                         for row in csv.DictReader(file, header)]).reshape(-1, 2)
    rows = rows[np.isfinite(rows).all(1) & (rows[:, 1] > 0)]
    if not rows.size:
        raise BadFigure(f"{path} has no residual above zero, so there is nothing to draw.")
    return rows


def draw(paths: list[str]) -> Any:
    figure, (panel,) = blank("Convergence")
    lines = [panel.semilogy(*rows.T, marker="o" * (len(rows) < 50))[0] for rows in map(load, paths)]
    panel.set(xlabel="iteration", ylabel="relative residual")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend = panel.legend(lines, ["file"] * len(lines), frameon=False, loc="upper right")
    for text, path in zip(legend.get_texts(), paths):  # a label that starts with _ would be hidden
        text.set_text(plain(path))
    return figure
