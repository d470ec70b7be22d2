"""A field, or a plane of it, with axes and a colour bar; and a series of those as an animation."""
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

import numpy as np
from PIL import Image

from .arrays import Array, Axis, opened, snapshots
from .common import BadFigure, blank, plain

MOST_CELLS = (20000, 1000)  # along a line, and along each side of a plane
MOST_STRETCH = 8
BAND_POINTS = 2 ** 21
FRAME_MILLISECONDS = 100
DIRECTIONS = {"x": 0, "lon": 0, "longitude": 0, "y": 1, "lat": 1, "latitude": 1, "z": 2}

Place = Optional[tuple[str, float]]
Limits = Optional[tuple[float, float]]


@dataclass
class View:
    """What is shown of an array: one or two axes of cells, each the mean of some points."""
    values: Any
    labels: list[str]
    edges: list[Any]
    name: str
    title: str


def edges_of(axis: Axis, starts: Any) -> Any:
    """Halfway between the last point of a cell and the first of the next."""
    if axis.size == 1:
        return axis.at(np.array([0, 0])) + axis.spacing * np.array([-0.5, 0.5])
    first, second, before, last = axis.at(np.array([0, 1, axis.size - 2, axis.size - 1]))
    inner = (axis.at(starts[1:] - 1) + axis.at(starts[1:])) / 2
    return np.r_[first - (second - first) / 2, inner, last + (last - before) / 2]


def choose_plane(array: Array, source: str, place: Place) -> tuple[list[Any], str]:
    """An index or a slice for each axis, and where the plane lies."""
    box: list[Any] = [slice(None) if axis.size > 1 else 0 for axis in array.axes]
    kept = [k for k, index in enumerate(box) if index != 0]
    if len(kept) > 3 or (place and len(kept) < 3):
        raise BadFigure(f"{source} has the shape {array.stored.shape}, but "
                        + ("--slice needs three axes." if place else
                           "a field has up to 3 axes. Pick a record, as in FILE:/NAME[-1]."))
    if len(kept) < 3:
        box[kept[0] if kept else -1] = slice(None)
        return box, ""
    names, wanted = [array.axes[k].name for k in kept], place[0] if place else "z"
    k = kept[names.index(wanted) if wanted in names else "zyx".index(wanted)]
    axis = array.axes[k]
    points, ends = axis.at(np.arange(axis.size)), edges_of(axis, np.array([0]))
    if place and not min(ends) <= place[1] <= max(ends):
        raise BadFigure(f"--slice {place[0]}={place[1]:g} lies outside {source}, where {axis.name} "
                        f"runs from {points[0]:g} to {points[-1]:g}.")
    box[k] = int(np.abs(points - place[1]).argmin()) if place else axis.size // 2
    return box, f", {axis.name} = {points[box[k]]:g}"


def view_of(array: Array, source: str, place: Place = None, step: Optional[int] = None) -> View:
    """Reads a band at a time, so a field may be larger than memory."""
    box, where = choose_plane(array, source, place)
    kept = [k for k, index in enumerate(box) if isinstance(index, slice)]
    axes = [array.axes[k] for k in kept]
    widths = [-(-axis.size // MOST_CELLS[len(axes) - 1]) for axis in axes]
    starts = [np.arange(0, axis.size, width) for axis, width in zip(axes, widths)]
    row_points = axes[1].size if len(axes) == 2 else 1
    rows = widths[0] * max(1, BAND_POINTS // (row_points * widths[0]))
    bands = []
    for first in range(0, axes[0].size, rows):
        box[kept[0]] = slice(first, first + rows)
        band = array.read(tuple(box))
        band[np.isinf(band)] = np.nan
        for along, width in enumerate(widths):
            cuts = np.arange(0, band.shape[along], width)
            counts = np.diff(np.r_[cuts, band.shape[along]])
            counts = counts.reshape(-1, *[1] * (band.ndim - 1 - along))
            band = np.add.reduceat(band, cuts, along) / counts
        bands.append(band)
    step = step if array.step is None else array.step
    name = array.name if step is None else re.sub(f"(?<=[^0-9])[-_.]?0*{step}$", "", array.name)
    values, edges = np.concatenate(bands), [edges_of(*pair) for pair in zip(axes, starts)]
    labels = [axis.name for axis in axes]
    if DIRECTIONS.get(labels[0], 3) < DIRECTIONS.get(labels[-1], -1):  # stored as (x, y)
        values, edges, labels = values.T, edges[::-1], labels[::-1]
    return View(values, labels, edges, name,
                f"{name}{where}{'' if step is None else f', step {step}'}")


def range_of(values: Any) -> list[float]:
    finite = np.asarray(values)[np.isfinite(values)]
    return [finite.min(), finite.max()] if finite.size else []


def colours(span: list[float], limits: Limits) -> tuple[str, float, float]:
    """Values on both sides of zero get colours that are pale at zero."""
    low, high = limits or span or (0, 0)
    if low == high:
        return "viridis", low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    most = max(-low, high)
    if min(-low, high) > most / 10 and (not limits or low == -high):
        return "RdBu_r", -most, most
    return "viridis", low, high


def show(view: View, scale: tuple[str, float, float], to_scale: bool = True) -> Any:
    figure, (panel,) = blank(view.title)
    palette, low, high = scale
    panel.set_xlabel(plain(view.labels[-1]))
    if view.values.ndim == 1:
        panel.plot((view.edges[0][1:] + view.edges[0][:-1]) / 2, view.values,
                   marker="." * (view.values.size < 50))
        panel.set(ylabel=plain(view.name), ylim=(low - (high - low) / 20, high + (high - low) / 20))
        return figure
    y, x = view.edges
    panel.grid(False)
    panel.spines[["top", "right"]].set_visible(True)
    panel.set(ylabel=plain(view.labels[0]), facecolor="0.6")
    image = panel.pcolorfast(x, y, view.values, cmap=palette, vmin=low, vmax=high)
    panel.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    if to_scale and 1 / MOST_STRETCH <= np.ptp(x) / np.ptp(y) <= MOST_STRETCH:
        panel.set_aspect("equal")
        figure.set_figheight(np.clip(1.1 + 6 * np.ptp(y) / np.ptp(x), 2.4, 6))
        figure.set_figwidth(np.clip(2.2 + 4.9 * np.ptp(x) / np.ptp(y), 3.5, 8))
    figure.set_layout_engine("compressed")
    bar = figure.colorbar(image, ax=panel, label=plain(view.name))
    bar.ax.yaxis.set_offset_position("left")  # or a power of ten would reach into the panel
    return figure


def load(source: str, place: Place, step: Optional[int] = None) -> View:
    with opened(source) as array:
        return view_of(array, source, place, step)


def draw(source: str, place: Place, limits: Limits) -> Any:
    view = load(source, place)
    return show(view, colours(range_of(view.values), limits))


class Animation:
    """All frames have one scale. It is saved as a figure is, and then reads its snapshots again."""

    def __init__(self, names: list[str], place: Place, limits: Limits) -> None:
        self.snapshots, self.place = snapshots(names), place
        ends, first = [], self.snapshots[0][1]
        shape = load(first, place).values.shape
        for step, source in self.snapshots:
            values = load(source, place, step).values
            if values.shape != shape:
                raise BadFigure(f"{source} and {first} differ in shape, so they are not a series.")
            ends += range_of(values)
        self.scale = colours(range_of(ends), limits)

    def frame(self, step: Optional[int], source: str, dpi: int) -> Any:
        view, pixels = load(source, self.place, step), io.BytesIO()
        show(view, self.scale).savefig(pixels, format="tiff", dpi=dpi)
        return Image.open(pixels).convert("RGB").quantize()

    def savefig(self, path: Path, format: str, dpi: int) -> None:
        frames = (self.frame(step, source, dpi) for step, source in self.snapshots)
        next(frames).save(path, format, save_all=True, append_images=frames, loop=0,
                          duration=FRAME_MILLISECONDS)
