"""The solver's finite volumes in PyTorch's operations, so that autograd can find how their residual
depends on the data. docs/poisson.md defines them. Axes count as an array's do."""
import functools
import operator
from typing import Any, Optional

import numpy as np
import torch

from ._options import SIDES

Tensor = Any


def _quotient(top: Tensor, bottom: Tensor) -> Tensor:
    """A face beside a hole is closed, and has no gradient."""
    return torch.where(top > 0, top / torch.where(top > 0, bottom, 1), 0)


class Axis:
    def __init__(self, index: int, like: Tensor, steps: Any, kinds: list[str], cells: bool) -> None:
        """`steps` are the widths of cells, or else the distances from each point to the next."""
        self.index, self.kinds, self.cells = index, kinds, cells
        self.is_periodic = kinds[0] == "periodic"
        self.sides = SIDES[2 * (like.ndim - 1 - index):][:2]
        after = np.append(steps, 0)[:like.shape[index]] / 2
        before = np.roll(after, 1)

        def along(values: Any) -> Tensor:
            return like.new_tensor(values).reshape([-1] + [1] * (like.ndim - 1 - index))

        self.widths = along(2 * after if cells else before + after)
        # From the face before each point to the last point, and to its own.
        self.reaches = along(before), along(after if cells else before)

    def layer(self, values: Tensor, end: int) -> Tensor:
        return values.select(self.index, -end)

    def difference(self, values: Tensor) -> Tensor:
        return values - values.roll(1, self.index)

    def links(self, k: Tensor, on_faces: bool) -> Tensor:
        """The conductance per area between each point and the one before it."""
        last, own = self.reaches
        count = len(own)
        exists = (torch.arange(count, device=k.device) >= (not self.is_periodic)) & (count > 1)
        if on_faces:
            top, bottom = k.narrow(self.index, 0, count), last + own
        else:
            top, bottom = k * k.roll(1, self.index), last * k + own * k.roll(1, self.index)
        return _quotient(top * exists.reshape(own.shape), bottom)

    def side(self, k: Tensor, on_faces: bool, end: int) -> tuple[Tensor, Tensor]:
        """The flow in, per area, is the first times the side's value, less the second times u."""
        beside, kind = self.layer(k, end), self.kinds[end]
        is_open = ((beside > 0) | (on_faces and not self.cells)).to(beside)
        half = self.widths.flatten()[-end] / 2
        if kind.startswith("robin"):
            transfer = float(kind.partition(":")[2])
            leak = (_quotient(transfer * beside, beside + transfer * half) if self.cells
                    else transfer * is_open)
        else:
            leak = _quotient(beside * (kind == "dirichlet" and self.cells), half)
        return is_open if kind == "neumann" else leak, leak


def volumes(axes: list[Axis], but: Optional[Axis] = None) -> Tensor:
    return functools.reduce(operator.mul, (axis.widths for axis in axes if axis is not but))


def _with_held_values(axes: list[Axis], data: dict[str, Tensor], u: Tensor,
                      is_coupled: Tensor) -> Tensor:
    """The same values as u, but those that are held come from the data."""
    values = data.get("initial", u).expand(u.shape)
    held = torch.where(is_coupled, u, values)
    for given in False, True:
        for axis in axes[::-1]:
            for end, name in enumerate(axis.sides):
                if axis.kinds[end] == "dirichlet" and not axis.cells and given == (name in data):
                    axis.layer(held, end)[...] = data[name] if given else axis.layer(values, end)
    return torch.where(data["fixed"] != 0, values, held) if "fixed" in data else held


def lagrangian(axes: list[Axis], data: dict[str, Tensor], u: Tensor, adjoint: Tensor,
               gradient: Tensor) -> Tensor:
    """A number whose derivatives by the data are those of the loss. `adjoint` is 0 where u is held.
    `data` has the solver's keywords, with an axis's number after those that are for one."""
    on_faces, zero = "faces0" in data, u.new_zeros(())
    k = data.get("coefficient", zero + 1)
    if axes[0].kinds[0] == "open":  # u is linear in the source, and in 1/k
        return (adjoint * volumes(axes) * data.get("source", zero)
                + gradient * u * k.detach() / k).sum()
    ks = [data[f"faces{axis.index}"].expand([size + (a == axis.index)
                                             for a, size in enumerate(u.shape)])
          if on_faces else data.get(f"coefficient{axis.index}", k).expand(u.shape) for axis in axes]
    links = [axis.links(k, on_faces) for axis, k in zip(axes, ks)]
    sides = [(axis, end, *axis.side(k, on_faces, end)) for axis, k in zip(axes, ks)
             for end in (0, 1) if not axis.is_periodic]
    is_coupled = (data.get("shift", zero) > 0).expand(u.shape).clone()
    for axis, link in zip(axes, links):
        is_coupled |= (link > 0) | (link > 0).roll(-1, axis.index)
    for axis, end, _, leak in sides:
        axis.layer(is_coupled, end).logical_or_(leak > 0)

    u = _with_held_values(axes, data, u, is_coupled)
    balance = data.get("source", zero) - data.get("shift", zero) * u
    total = (gradient * u + adjoint * volumes(axes) * balance).sum()
    for axis, link in zip(axes, links):
        total = total - (volumes(axes, axis) * link * axis.difference(u)
                         * axis.difference(adjoint)).sum()
    for axis, end, gain, leak in sides:
        inflow = gain * data.get(axis.sides[end], zero) - leak * axis.layer(u, end)
        total = total + (axis.layer(volumes(axes, axis) * adjoint, end) * inflow).sum()
    return total
