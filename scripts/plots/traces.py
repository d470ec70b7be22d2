"""What probes recorded after each step: a line for each, or for many a column of colours."""
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from .arrays import Axis, opened
from .common import COLOURS, BadFigure, blank
from .fields import Limits, colours, range_of, show, view_of


def draw(source: str, limits: Limits) -> Any:
    with opened(source) as array:
        if len(array.axes) > 2:
            raise BadFigure(f"{source} has the shape {array.stored.shape}, but traces have "
                            "(steps, probes).")
        steps, probes = (*array.stored.shape, 1)[:2]
        if probes > len(COLOURS) and steps > 1:
            array.axes = [Axis("step", steps, origin=1), Axis("probe", probes)]
            array.name = "value"
            view = view_of(array, source)
            view.title = source
            figure = show(view, colours(range_of(view.values), limits), to_scale=False)
            figure.axes[0].xaxis.set_major_locator(MaxNLocator(integer=True))
            return figure
        values = array.read(slice(None)).reshape(steps, probes)
    figure, (panel,) = blank(source)
    for probe in range(probes):
        panel.plot(np.arange(1, steps + 1), values[:, probe], label=f"probe {probe}",
                   marker="." * (steps < 50))
    panel.set(xlabel="step", ylabel="value", ylim=limits)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    if probes <= len(COLOURS):
        panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
