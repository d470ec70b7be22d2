"""A solve that PyTorch can differentiate.

The operator is symmetric, so the backward pass is one more solve, whose source is the gradient.
"""
import functools
import warnings
from typing import Any, Optional, Sequence

import numpy as np
import torch

from . import _weak_form
from ._arrays import on_host
from ._errors import InputError, NotConverged
from ._options import SIDES, _kinds_by_side, evened
from ._poisson import Poisson, _shape_of

_DATA = ("source", "initial", "shift", "fixed", "coefficient", "faces", *SIDES)
_PER_AXIS = ("coefficient", "faces")


def _flattened(given: dict[str, Any]) -> dict[str, Any]:
    """A value for each axis is `coefficient0` and so on."""
    flat = {}
    for name, value in given.items():
        if name in _PER_AXIS and isinstance(value, (tuple, list)):
            flat.update({f"{name}{axis}": entry for axis, entry in enumerate(value)})
        elif value is not None:
            flat[name] = value
    return flat


def _keywords(flat: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: tuple(value for key, value in flat.items() if key[:-1] == name) or flat.get(name)
            for name in names}


def _steps(positions: Any) -> Any:
    """As the solver takes them: those in f32 are even if only their rounding is not."""
    values = np.atleast_1d(on_host("coordinates", positions))
    return np.diff(evened(values, values.dtype == "f4"))


class _Problem:
    """The solver, which both passes use, and what it was made with."""

    def __init__(self, data: dict[str, Any], shape: Any, limits: dict[str, Any],
                 options: dict[str, Any]) -> None:
        self.names, self.limits, self.options = list(data), limits, options
        self.solver = Poisson(shape, **_keywords(data, "shift", "fixed", *_PER_AXIS), **options)

    def solve(self, like: Any, is_adjoint: bool, **values: Any) -> Any:
        """The answer is on the device of `like`."""
        dtype = torch.float32 if self.options.get("precision") == "f32" else torch.float64
        u = like.new_zeros(self.solver.shape, dtype=dtype)
        # Nobody chose the adjoint's source, so that its mean is removed is no news.
        with warnings.catch_warnings():
            if is_adjoint:
                warnings.simplefilter("ignore", RuntimeWarning)
            result = self.solver.solve(out=u, **{**values, **self.limits})
        is_counted_out = self.limits["iterations"] is not None and self.limits["tolerance"] is None
        if not result.converged and not is_counted_out:
            raise NotConverged("in the adjoint solve: " * is_adjoint + result.remark)
        return u

    def axes(self, like: Any) -> list[_weak_form.Axis]:
        options, shape = self.options, self.solver.shape
        kinds = [str(kind).strip() for kind in _kinds_by_side(options.get("bc", "dirichlet"),
                                                              len(shape))]
        cells = "cell" in (options.get("centring"), options.get("centering"))
        cells |= kinds[0] == "open"
        coordinates = options.get("coordinates") or self.solver.spacing
        axes = []
        for index, size in enumerate(shape):
            pair = kinds[2 * (len(shape) - 1 - index):][:2]
            count = size - (not cells and pair[0] != "periodic")
            steps = _steps(coordinates[index])
            if len(steps) != count:  # they are even
                steps = np.full(count, self.solver.spacing[index])
            axes.append(_weak_form.Axis(index, like, steps, pair, cells))
        return axes


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, problem: _Problem, like: Any, *values: Any) -> Any:
        data = {name: value.detach() for name, value in zip(problem.names, values)}
        u = problem.solve(like, False, initial=data.get("initial", 0),
                          **_keywords(data, "source", *SIDES))
        context.problem = problem
        context.save_for_backward(u, *values)
        return u

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[misc]
    def backward(context: Any, gradient: Any) -> Any:
        problem, (u, *values) = context.problem, context.saved_tensors
        u, gradient, needs = u.detach().double(), gradient.double(), context.needs_input_grad[2:]
        axes = problem.axes(u)
        adjoint = problem.solve(u, True, source=gradient / _weak_form.volumes(axes), initial=0)
        with torch.enable_grad():
            leaves = [value.detach().requires_grad_(need) for value, need in zip(values, needs)]
            data = {name: leaf.to(u) for name, leaf in zip(problem.names, leaves)}
            total = _weak_form.lagrangian(axes, data, u, adjoint.double(), gradient)
            wanted = [leaf for leaf in leaves if leaf.requires_grad]
            found = iter(torch.autograd.grad(total, wanted, allow_unused=True)
                         if total.requires_grad else [None] * len(wanted))
        return None, None, *(next(found) if need else None for need in needs)


def solve(source: Any = None, *, shape: Optional[Sequence[int]] = None,
          tolerance: Optional[float] = None, iterations: Optional[int] = None,
          **options: Any) -> Any:
    """As ferry.solve, with a tensor as the answer. It is differentiable in `source`, `coefficient`,
    `faces`, `shift`, the sides' values, and the values of `initial` that are held."""
    for name in "out", "comm":
        if options.get(name) is not None:
            raise InputError(f"ferry.torch.solve takes no {name}.")
    for name, value in _flattened(options).items():
        entries = value if isinstance(value, (tuple, list)) else [value]
        if name.rstrip("012") not in _DATA and any(getattr(entry, "requires_grad", False)
                                                   for entry in entries):
            raise InputError(f"a solve is not differentiable in {name}. Detach it.")
    given = _flattened({"source": source, **{name: options.pop(name, None) for name in _DATA[1:]}})
    moving = {name for name, value in given.items() if getattr(value, "requires_grad", False)}
    if "open" in str(options.get("bc")) and any(
            name != "source" and (name != "coefficient" or given[name].ndim) for name in moving):
        raise InputError("with open boundaries, only the source and a single k have gradients.")
    tensors = [value for value in given.values() if torch.is_tensor(value)]
    data = {name: value if torch.is_tensor(value) else torch.tensor(on_host(name, value).copy())
            for name, value in given.items()}
    like = next((value.detach() for value in tensors if value.is_cuda), torch.zeros(()))
    if options.get("device") is None and like.is_cuda:
        options["device"] = like.device.index
    if shape is None:
        shape = _shape_of(*(value for name, value in data.items()
                            if not name.startswith(("faces", *SIDES))))
    problem = _Problem({name: value.detach() for name, value in data.items()}, shape,
                       {"tolerance": tolerance, "iterations": iterations}, options)
    u = _Solve.apply(problem, like, *data.values())
    types = [value.dtype for value in tensors if value.is_floating_point() and value.ndim]
    return u.to(functools.reduce(torch.promote_types, types)) if types else u
