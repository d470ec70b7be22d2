"""The equations that ferry-poisson's arguments state for 3-D cells, with no code of Ferry's.

Arrays are (nz, ny, nx), and axes count as NumPy's do. Rows are divided by a cell's volume.
"""
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Sequence

import numpy as np

SIDES = [("--bottom", "--top"), ("--south", "--north"), ("--west", "--east")]
KNOWN = {"--nx", "--ny", "--nz", "--centring", "--spacing", "--bc", "--source", "--coefficient",
         "--method", *(side for pair in SIDES for side in pair)}


def values(word: str) -> Any:
    try:
        return float(word)
    except ValueError:
        return np.load(word, mmap_mode="r")


def repeated(text: str, count: int) -> list[str]:
    words = text.split(",")
    return words * (count // len(words))


class Problem:
    """With one number on each side, which is Dirichlet or Neumann."""

    def __init__(self, arguments: Sequence[object]) -> None:
        words = [str(word) for word in arguments]
        options = dict(zip(words[::2], words[1::2]))
        kinds = repeated(options.get("--bc", "dirichlet"), 6)
        if (set(options) - KNOWN or set(kinds) - {"dirichlet", "neumann"}
                or options.get("--centring") != "cell"):
            raise ValueError(f"no reference for {' '.join(words)}")
        source = values(options.get("--source", "0"))
        k = [values(word) for word in repeated(options.get("--coefficient", "1"), 3)[::-1]]
        self.shape = (np.shape(source) or np.shape(k[0])
                      or tuple(int(options[f"--n{axis}"]) for axis in "zyx"))
        self.source, *self.k = (np.broadcast_to(array, self.shape) for array in (source, *k))
        spacing = options.get("--spacing", str(1 / self.shape[2]))
        self.spacing = [float(word) for word in repeated(spacing, 3)[::-1]]
        self.kinds = [kinds[4:], kinds[2:4], kinds[:2]]
        self.sides = [[float(options.get(side, 0)) for side in pair] for pair in SIDES]

    def faces(self, axis: int, planes: slice) -> Any:
        """k / h² between the cells of these planes along the axis, which comes first."""
        k = self.k[axis][planes].swapaxes(0, axis)
        if not any(k.strides):
            return k[0, 0, 0] / self.spacing[axis] ** 2
        return 2 / self.spacing[axis] ** 2 * k[1:] * k[:-1] / np.maximum(k[1:] + k[:-1], 1e-300)

    def side_terms(self, planes: slice) -> tuple[Any, Any]:
        """What the sides add to the diagonal, and the right-hand side."""
        right = np.array(self.source[planes], float)
        diagonal = np.zeros(right.shape)
        reached = (planes.start == 0, planes.stop == self.shape[0])
        for axis, h in enumerate(self.spacing):
            for end in (end for end in (0, 1) if axis > 0 or reached[end]):
                layer = (slice(None),) * axis + (-end,)
                if self.kinds[axis][end] == "dirichlet":
                    weight = 2 * self.k[axis][planes][layer] / h ** 2
                    diagonal[layer] += weight
                    right[layer] += weight * self.sides[axis][end]
                else:
                    right[layer] += self.sides[axis][end] / h
        return diagonal, right

    def matrix(self) -> Any:
        """The diagonal, the entries for the west, south and bottom neighbours, and the right."""
        planes = slice(0, self.shape[0])
        rows = np.zeros((5, *self.shape))
        rows[0], rows[4] = self.side_terms(planes)
        for axis in range(3):
            faces, diagonal = self.faces(axis, planes), rows[0].swapaxes(0, axis)
            diagonal[1:] += faces
            diagonal[:-1] += faces
            rows[3 - axis].swapaxes(0, axis)[1:] = -faces
        return rows

    def squares(self, u: Any, first: int, count: int) -> tuple[float, float]:
        """Of the residual and of the right-hand side, over some planes."""
        planes = slice(max(first - 1, 0), min(first + count + 1, self.shape[0]))
        diagonal, right = self.side_terms(planes)
        residual = right - diagonal * u[planes]
        for axis in range(3):
            flux = self.faces(axis, planes) * np.diff(u[planes].swapaxes(0, axis), axis=0)
            residual.swapaxes(0, axis)[:-1] += flux
            residual.swapaxes(0, axis)[1:] -= flux
        own = slice(first - planes.start, first - planes.start + count)
        return float(np.square(residual[own]).sum()), float(np.square(right[own]).sum())

    def residual(self, u: Any, count: int = 8) -> float:
        """Relative to that of zeros. Threads take `count` planes at a time."""
        with ThreadPoolExecutor() as threads:
            sums = np.sum(list(threads.map(lambda first: self.squares(u, first, count),
                                           range(0, self.shape[0], count))), axis=0)
        return float(np.sqrt(sums[0] / sums[1]))
