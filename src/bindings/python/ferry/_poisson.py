"""The solver."""
import contextlib
import functools
import operator
import sys
import weakref
from ctypes import c_double
from dataclasses import dataclass, field
from typing import Any, Callable, Literal, Optional, Protocol, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _library as c
from . import _labels, _operator, _options
from ._arrays import Arguments, Place, first_gpu, place
from ._errors import Error, InputError, NotConverged
from ._job import (LOCK, Device, Interrupts, Job, before_job, check_process, checked_device,
                   job_for, warn)
from ._options import SIDES, Boundaries


class GpuArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


Values = Union[ArrayLike, GpuArray, None]
Centring = Literal["point", "cell"]
Method = Literal["auto", "direct", "multigrid", "algebraic", "jacobi"]

_NO_SIDES = (None,) * len(SIDES)
_PASSES_PER_CHECK = 16  # Jacobi's are too short for the ranks to meet after each


@dataclass(eq=False)
class Result:
    """All but `u` is the same on all ranks."""
    u: Any = field(repr=False)
    converged: bool
    iterations: int
    residual: float
    removed_mean: float
    remark: str
    method: str  # that ran
    method_reason: str


def _destroy(job: Job, owns_job: bool, solver: Optional[int]) -> None:
    with LOCK, contextlib.suppress(Error):  # then the process's end frees it
        check_process()
        c.library().ferry_poisson_destroy(solver)
        if owns_job:
            job.destroy()


class Poisson:
    """Solves -div(k grad u) + c u = f, many times, on a grid of shape (ny, nx) or (nz, ny, nx).

    The keywords are ferry-poisson's options, and values per axis follow the array's axes. Those of
    the sides serve every solve that gives none. With `comm`, every rank must make every call.
    """

    shape: tuple[int, ...]
    spacing: tuple[float, ...]  # of a stretched axis, the mean
    dtype: "np.dtype[Any]"
    share: tuple[slice, ...]  # this rank's part of the grid

    def __init__(self, shape: Sequence[int], *,
                 spacing: Union[float, Sequence[float], None] = None,
                 coordinates: Optional[Sequence[Values]] = None,
                 centring: Optional[Centring] = None, centering: Optional[Centring] = None,
                 bc: Boundaries = "dirichlet",
                 coefficient: Union[Values, Sequence[Values]] = None,
                 faces: Optional[Sequence[Values]] = None, shift: Values = None,
                 fixed: Values = None, west: Values = None, east: Values = None,
                 south: Values = None, north: Values = None, bottom: Values = None,
                 top: Values = None, precision: Literal["f64", "f32"] = "f64",
                 method: Method = "auto", device: Device = None,
                 comm: Any = None, grid: Optional[Sequence[int]] = None,
                 share: Optional[Sequence[slice]] = None,
                 halo: Literal["auto", "staged", "direct", "ipc", "shared"] = "auto") -> None:
        self._sides = (west, east, south, north, bottom, top)
        self._is_stretched = coordinates is not None
        self._has_sides = any(value is not None for value in self._sides)
        with before_job(comm):
            if device is None:
                device = first_gpu(coefficient=coefficient, faces=faces, shift=shift, fixed=fixed,
                                   **dict(zip(SIDES, self._sides)))
            device = checked_device(device)
            self.shape = _options.grid_shape(shape)
            options = _options.solver_options(self.shape, spacing, coordinates,
                                              (centring, centering), bc, precision, method, grid,
                                              share, halo)
        with LOCK:
            self._job, error = job_for(comm, device), c.ferry_error()
            destroy = functools.partial(_destroy, self._job, comm is not None)
            self._solver = c.library().ferry_poisson_create(self._job.handle, options, error)
            self._close = weakref.finalize(self, destroy, self._solver)
            self._close.atexit = False  # another thread may still be solving
            self._job.conclude(error)
            self.dtype = np.dtype("f4" if precision == "f32" else "f8")
            self._arguments = Arguments(self._job, self.dtype)
            self._steps_per_check = _PASSES_PER_CHECK if method == "jacobi" else 1
            self._read_facts()
            if any(value is not None for value in (coefficient, faces, shift, fixed)):
                self.set_coefficients(coefficient=coefficient, faces=faces, shift=shift,
                                      fixed=fixed)

    def _read_facts(self) -> None:
        self._facts = facts = c.library().ferry_poisson_describe(self._solver).contents
        box = c.library().ferry_grid_describe(facts.grid).contents.share.contents
        axes = range(len(self.shape))[::-1]
        self.spacing = tuple(facts.spacing[axis] for axis in axes)
        self.share = tuple(slice(box.low[axis], box.high[axis]) for axis in axes)
        self._source, self._initial = (place(name, self.shape, self.share)
                                       for name in ("source", "initial"))
        self._out = place("out", self._source.shape, self.share)
        self._side_places = [place(SIDES[2 * axis + end], self.shape[:own] + self.shape[own + 1:],
                                   self.share[:own] + self.share[own + 1:], axis)
                             for axis, own in enumerate(axes) for end in (0, 1)]

    def _start_call(self) -> c.ferry_error:
        if not self._solver:
            raise Error("this solver has been closed.")
        check_process()
        self._arguments.clear()
        return c.ferry_error()

    def set_coefficients(self, *, coefficient: Union[Values, Sequence[Values]] = None,
                         faces: Optional[Sequence[Values]] = None, shift: Values = None,
                         fixed: Values = None, drifted: bool = False) -> None:
        """Replaces all four. The solver keeps copies. If they have only `drifted` from the last
        ones, algebraic multigrid may keep its aggregates."""
        given = c.ferry_poisson_coefficients(on_faces=faces is not None, drifted=drifted)
        with LOCK:
            error = self._start_call()
            try:
                _labels.check_fit(self.spacing, self._is_stretched, coefficient=coefficient,
                                  faces=faces, shift=shift, fixed=fixed)
                if coefficient is not None and faces is not None:
                    raise InputError("give coefficient or faces, not both.")
                if faces is not None or isinstance(coefficient, (tuple, list)):
                    self._read_per_axis(given, coefficient if faces is None else faces)
                elif coefficient is not None:
                    given.k[0] = self._read_field("coefficient", coefficient)
                if shift is not None:
                    given.shift = self._read_field("shift", shift)
                if fixed is not None:
                    given.fixed = self._read_field("fixed", fixed)
                self._arguments.wait()
            except Exception as exception:
                self._job.spread(exception, error)
            c.library().ferry_poisson_set_coefficients(self._solver, given, error)
            self._arguments.clear()
            self._job.conclude(error)

    def _place_of(self, name: str, faces_of: Optional[int] = None) -> Place:
        whole = tuple(size + (a == faces_of) for a, size in enumerate(self.shape))
        share = tuple(slice(part.start, part.stop + (a == faces_of))
                      for a, part in enumerate(self.share))
        return place(name, whole, share)

    def _read_field(self, name: str, value: Any, faces_of: Optional[int] = None) -> c.ferry_values:
        return self._arguments.values_of(self._place_of(name, faces_of), value)

    def _read_per_axis(self, given: c.ferry_poisson_coefficients, k: Any) -> None:
        name = "faces" if given.on_faces else "coefficient"
        for axis, entry in enumerate(_options.x_first(name, k, len(self.shape))):
            own = len(k) - 1 - axis
            given.k[axis] = self._read_field(f"{name}[{own}]", entry,
                                             own if given.on_faces else None)

    def solve(self, source: Values = None, *, out: Any = None, initial: Values = None,
              west: Values = None, east: Values = None, south: Values = None, north: Values = None,
              bottom: Values = None, top: Values = None, tolerance: Optional[float] = None,
              iterations: Optional[int] = None) -> Result:
        """`initial` has the initial guess, and the values of points that are held. `out` gets the
        answer; without `initial` it is the initial guess too, but never gives held values.

        Not to converge gives a warning, and no exception."""
        result, fell_short = self._solve(source, out, initial, tolerance, iterations,
                                         (west, east, south, north, bottom, top))
        if fell_short:
            warn(result.remark)
        return result

    def _solve(self, source: Values, out: Any, initial: Values, tolerance: Optional[float],
               iterations: Optional[int], sides: tuple[Values, ...]) -> tuple[Result, bool]:
        """This path is kept short: between a GPU's kernels, Python runs from cold caches."""
        problem, arguments, job = c.ferry_poisson_problem(), self._arguments, self._job
        with LOCK:
            error = self._start_call()
            try:
                if "xarray" in sys.modules:
                    _labels.check_fit(self.spacing, self._is_stretched, source=source, out=out,
                                      initial=initial)
                if source is not None:
                    problem.source = arguments.values_of(self._source, source)
                if initial is not None:
                    problem.initial = arguments.values_of(self._initial, initial)
                if self._has_sides or any(map(operator.is_not, sides, _NO_SIDES)):
                    self._read_sides(problem, sides)
                u = arguments.new_array(self._out) if out is None else out
                problem.solution = arguments.values_of(self._out, u, is_out=True)
                problem.warm_start = initial is None and out is not None
                if tolerance is not None:
                    problem.tolerance = _options.positive("tolerance", tolerance)
                if iterations is not None:
                    problem.iterations = _options.count("iterations", iterations, 0) or -1
                    problem.exactly = tolerance is None
                arguments.wait()
            except Exception as exception:
                job.spread(exception, error)
            if job.ranks == 1:
                ended = self._iterate(problem, error, None)
            else:
                with Interrupts(job, self._steps_per_check) as interrupts:
                    ended = self._iterate(problem, error, interrupts)
                job.agree(error)
            arguments.clear()
            job.conclude(error)
            result = Result(u, ended.converged, ended.iterations, ended.residual,
                            ended.removed_mean, ended.remark.decode(), self._facts.method.decode(),
                            self._facts.method_reason.decode())
        return result, not (result.converged or (problem.exactly
                                                 and ended.ending == c.FERRY_POISSON_AT_LIMIT))

    def _read_sides(self, problem: c.ferry_poisson_problem, sides: tuple[Values, ...]) -> None:
        for side, value in enumerate(sides):
            value = self._sides[side] if value is None else value
            if value is not None and side >= len(self._side_places):
                raise InputError(f"a grid of two axes has no {SIDES[side]} side.")
            if value is not None:
                _labels.check_fit(self.spacing, self._is_stretched, **{SIDES[side]: value})
                problem.sides[side] = self._arguments.values_of(self._side_places[side], value)

    def _iterate(self, problem: c.ferry_poisson_problem, error: c.ferry_error,
                 interrupts: Optional[Interrupts]) -> Any:
        """In steps, between which Python handles signals."""
        library, solver = c.library(), self._solver
        result = library.ferry_poisson_begin(solver, problem, error)
        if result.ending == c.FERRY_POISSON_FAILED:
            return result
        try:
            while result.ending == c.FERRY_POISSON_GOING_ON:
                result = library.ferry_poisson_step(solver, 2 ** 62, error)
                if interrupts:
                    interrupts.after_step()
        finally:
            result = library.ferry_poisson_end(solver, error)
            if self._arguments.copied_out and not error.status:
                self._write_back(error)
        return result

    def _write_back(self, error: c.ferry_error) -> None:
        try:
            self._arguments.write_back()
        except Exception as exception:
            self._job.spread(InputError(f"out cannot be written to: {exception}"), error)

    def fluxes(self) -> dict[str, float]:
        """What flows in through each side, for the last answer."""
        values = (c_double * len(SIDES))()
        with LOCK:
            error = self._start_call()
            c.library().ferry_poisson_fluxes(self._solver, values, error)
            self._job.conclude(error)
        return dict(zip(SIDES[:2 * len(self.shape)], values))

    def fixed_fluxes(self) -> tuple[float, float]:
        """What flows out of all fixed points, and out of those that give more than they take."""
        net, outward = c_double(), c_double()
        with LOCK:
            error = self._start_call()
            c.library().ferry_poisson_fixed_fluxes(self._solver, net, outward, error)
            self._job.conclude(error)
        return net.value, outward.value

    def _write(self, call: Callable[..., object], at: Place, out: Any,
               operand: Values = None) -> Any:
        """Has call(the operand's values, those of `out`, error) fill `out`, or a new array."""
        with LOCK:
            error, arguments = self._start_call(), self._arguments
            given = result = c.ferry_values()
            try:
                if operand is not None:
                    given = self._read_field("u", operand)
                out = arguments.new_array(at) if out is None else out
                result = arguments.values_of(at, out, is_out=True)
                arguments.wait()
            except Exception as exception:
                self._job.spread(exception, error)
            call(given, result, error)
            if arguments.copied_out and not error.status:
                self._write_back(error)
            arguments.clear()
            self._job.agree(error)
            self._job.conclude(error)
        return out

    def face_fluxes(self, out: Optional[Sequence[Any]] = None) -> tuple[Any, ...]:
        """The last answer's -k grad u on the faces, shaped and ordered as `faces` are. They are
        NumPy's arrays, unless `out` gives others."""
        axes = len(self.shape)
        if out is not None and len(out) != axes:
            raise InputError(f"out needs {axes} arrays, one for each axis, not {len(out)}.")

        def along(own: int) -> Any:
            return self._write(lambda _, fluxes, error: c.library().ferry_poisson_face_fluxes(
                self._solver, axes - 1 - own, fluxes, error),
                self._place_of(f"out[{own}]", own), None if out is None else out[own])

        return tuple(map(along, range(axes)))

    def apply(self, u: Values, *, out: Any = None) -> Any:
        """-div(k grad u) + c u, with 0 for all sides' values. It is 0 at fixed points."""
        return self._write(lambda *values: c.library().ferry_poisson_apply(self._solver, *values),
                           self._out, out, u)

    def as_linear_operator(self, *, inverse: bool = False, tolerance: Optional[float] = None,
                           library: Literal["scipy", "cupy"] = "scipy") -> Any:
        """`apply` as that library's LinearOperator, on flat vectors of the whole grid. Its
        `inverse` solves with 0 for all held values, and can precondition another problem."""
        if self._job.ranks > 1:
            raise InputError("a LinearOperator is for one rank. On several, call apply and solve.")
        sides = tuple(None if own is None else 0 for own in self._sides)

        def invert(f: Any) -> Any:
            result, fell_short = self._solve(f, None, None, tolerance, None, sides)
            if fell_short:
                warn(result.remark)
            return result.u

        return _operator.linear_operator(lambda u: invert(u) if inverse else self.apply(u),
                                         self.shape, self.dtype, library)

    def close(self) -> None:
        """Frees the device's memory now, and not when the solver is collected."""
        with LOCK:
            self._solver = None
            self._close()

    def __enter__(self) -> "Poisson":
        return self

    def __exit__(self, *problem: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a solver cannot be copied or pickled.")


def _shape_of(*candidates: Any) -> Any:
    for value in candidates:
        if isinstance(value, str):
            raise InputError(f"{value!r} is text. Load a file first, as with numpy.load.")
        shape = tuple(value.shape if hasattr(value, "shape") else np.shape(value))
        if shape:
            return shape
    raise InputError("no array gives the grid's shape: pass shape.")


def solve(source: Values = None, *, shape: Optional[Sequence[int]] = None, out: Any = None,
          initial: Values = None, tolerance: Optional[float] = None,
          iterations: Optional[int] = None, **options: Any) -> Any:
    """Makes a Poisson with these options, and returns its one answer or raises NotConverged. An
    xarray's coordinates give the grid, and the answer is labelled alike."""
    arrays = {"source": source, "initial": initial, "out": out, "shape": shape}
    with before_job(options.get("comm")):
        labels = _labels.find({**arrays, **options})
        if labels:
            options = labels.straighten({**arrays, **options})
            source, initial, out, shape = map(options.pop, arrays)
        if options.get("comm") is not None and (shape is None or options.get("share") is None):
            raise InputError("with comm, ferry.solve needs shape and share. To have the grid "
                             "divided for you, use ferry.Poisson and its share.")
        if options.get("device") is None:
            options["device"] = first_gpu(source=source, out=out, initial=initial)
        if shape is None:
            k = options.get("coefficient")
            shape = _shape_of(source, out, initial, options.get("shift"), options.get("fixed"),
                              *(k if isinstance(k, (tuple, list)) else [k]))
    with Poisson(shape, **options) as solver:
        result, fell_short = solver._solve(source, out, initial, tolerance, iterations, _NO_SIDES)
    if fell_short:
        raise NotConverged(result.remark)
    if result.remark:
        warn(result.remark)
    if labels:
        return labels.attach(result.u) if arrays["out"] is None else arrays["out"]
    return result.u
