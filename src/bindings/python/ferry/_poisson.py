"""The solver."""
import weakref
from ctypes import c_double
from dataclasses import dataclass, field
from typing import Any, Literal, Optional, Protocol, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _library as c
from . import _options
from ._arrays import Arguments, first_gpu, place
from ._errors import Error, InputError, NotConverged
from ._job import LOCK, Collective, Device, Interrupts, Job, job_for, obstacle, warn
from ._options import SIDES, Boundaries


class GpuArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


Values = Union[ArrayLike, GpuArray, None]
Centring = Literal["point", "cell"]

_SWEEPS_PER_CHECK = 16  # passes of Jacobi are too short for the ranks to meet after each


@dataclass(eq=False)
class Result:
    """All but `u` is the same on all ranks."""
    u: Any = field(repr=False)
    converged: bool
    iterations: int
    residual: float
    removed_mean: float
    remark: str


def _destroy(job: Job, owns_job: bool, solver: Optional[int]) -> None:
    with LOCK:
        if not obstacle():
            c.library().ferry_poisson_destroy(solver)
            if owns_job:
                job.destroy()


class Poisson:
    """Solves -div(k grad u) + c u = f, many times, on a grid of shape (ny, nx) or (nz, ny, nx).

    The keywords are ferry-poisson's options, and values per axis follow the array's axes. Those of
    the sides serve every solve that gives none. With `comm`, every rank must make every call.
    """

    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    share: tuple[slice, ...]  # this rank's part of the grid

    def __init__(self, shape: Sequence[int], *,
                 spacing: Union[float, Sequence[float], None] = None,
                 centring: Optional[Centring] = None, centering: Optional[Centring] = None,
                 bc: Boundaries = "dirichlet",
                 coefficient: Union[Values, Sequence[Values]] = None,
                 faces: Optional[Sequence[Values]] = None, shift: Values = None,
                 fixed: Values = None, west: Values = None, east: Values = None,
                 south: Values = None, north: Values = None, bottom: Values = None,
                 top: Values = None, precision: Literal["f64", "f32"] = "f64",
                 method: Literal["multigrid", "jacobi"] = "multigrid", device: Device = None,
                 comm: Any = None, grid: Optional[Sequence[int]] = None,
                 share: Optional[Sequence[slice]] = None,
                 halo: Literal["auto", "staged", "direct"] = "auto") -> None:
        self._sides = (west, east, south, north, bottom, top)
        if device is None:
            device = first_gpu([coefficient, faces, shift, fixed, *self._sides])
        with LOCK:
            self._job = job_for(comm, device)
            options, solver = c.ferry_poisson_options(), None
            try:
                with Collective(self._job) as error:
                    self.shape = _options.grid_shape(shape)
                    axes = len(self.shape)
                    options.size[:axes] = self.shape[::-1]
                    if centring and centering:
                        raise InputError("give centring or centering, not both.")
                    options.cells = _options.choice("centring", centring or centering or "point",
                                                    {"point": False, "cell": True})
                    options.type = _options.choice("precision", precision, _options.PRECISIONS)
                    options.path = _options.choice("halo", halo, _options.HALOS)
                    options.jacobi = _options.choice("method", method,
                                                     {"multigrid": False, "jacobi": True})
                    if spacing is not None:
                        _options.set_spacing(options, spacing, axes)
                    _options.set_boundaries(options, bc, axes)
                    _options.set_division(options, grid, share, axes)
                solver = c.library().ferry_poisson_create(self._job.handle, options, error)
            finally:
                self._solver: Optional[int] = solver
                self._close = weakref.finalize(self, _destroy, self._job, comm is not None, solver)
                self._close.atexit = False  # another thread may still be solving
            self._job.conclude(error)
            self._dtype = np.dtype(np.float32 if options.type == c.FERRY_F32 else np.float64)
            self._steps_per_check = _SWEEPS_PER_CHECK if options.jacobi else 1
            self._read_facts()
            if any(value is not None for value in (coefficient, faces, shift, fixed)):
                self.set_coefficients(coefficient=coefficient, faces=faces, shift=shift,
                                      fixed=fixed)

    def _read_facts(self) -> None:
        facts = c.library().ferry_poisson_describe(self._solver).contents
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

    def _collective(self) -> Collective:
        if not self._close.alive:
            raise Error("this solver has been closed.")
        return Collective(self._job)

    def set_coefficients(self, *, coefficient: Union[Values, Sequence[Values]] = None,
                         faces: Optional[Sequence[Values]] = None, shift: Values = None,
                         fixed: Values = None) -> None:
        """Replaces all four. The solver keeps copies."""
        given, arguments = c.ferry_poisson_coefficients(), Arguments(self._job, self._dtype)
        with LOCK:
            with self._collective() as error:
                if coefficient is not None and faces is not None:
                    raise InputError("give coefficient or faces, not both.")
                if coefficient is not None:
                    self._read_coefficient(arguments, given, coefficient)
                if faces is not None:
                    self._read_faces(arguments, given, faces)
                if shift is not None:
                    given.shift = arguments.read(place("shift", self.shape, self.share), shift)
                if fixed is not None:
                    given.fixed = arguments.read(place("fixed", self.shape, self.share), fixed)
                arguments.wait()
            c.library().ferry_poisson_set_coefficients(self._solver, given, error)
            self._job.conclude(error)

    def _read_coefficient(self, arguments: Arguments, given: c.ferry_poisson_coefficients,
                          k: Any) -> None:
        if not isinstance(k, (tuple, list)):
            given.k[0] = arguments.read(place("coefficient", self.shape, self.share), k)
            return
        for axis, entry in enumerate(_options.x_first("coefficient", k, len(self.shape))):
            name = f"coefficient[{len(k) - 1 - axis}]"
            given.k[axis] = arguments.read(place(name, self.shape, self.share), entry)

    def _read_faces(self, arguments: Arguments, given: c.ferry_poisson_coefficients,
                    faces: Any) -> None:
        given.on_faces = True
        for axis, entry in enumerate(_options.x_first("faces", faces, len(self.shape))):
            own = len(faces) - 1 - axis
            whole = tuple(size + (a == own) for a, size in enumerate(self.shape))
            share = tuple(slice(part.start, part.stop + (a == own))
                          for a, part in enumerate(self.share))
            given.k[axis] = arguments.read(place(f"faces[{own}]", whole, share), entry)

    def solve(self, source: Values = None, *, out: Any = None, initial: Values = None,
              west: Values = None, east: Values = None, south: Values = None, north: Values = None,
              bottom: Values = None, top: Values = None, tolerance: Optional[float] = None,
              iterations: Optional[int] = None) -> Result:
        """`out` gets the answer, and is `initial` too unless that is given: the first guess, and
        the values of points that are held. Not to converge gives a warning, and no exception."""
        result, fell_short = self._solve(source, out, initial, tolerance, iterations,
                                         (west, east, south, north, bottom, top))
        if fell_short:
            warn(result.remark)
        return result

    def _solve(self, source: Values, out: Any, initial: Values, tolerance: Optional[float],
               iterations: Optional[int], sides: Sequence[Values]) -> tuple[Result, bool]:
        problem, arguments = c.ferry_poisson_problem(), Arguments(self._job, self._dtype)
        with LOCK:
            with self._collective() as error:
                if source is not None:
                    problem.source = arguments.read(self._source, source)
                if initial is not None:
                    problem.initial = arguments.read(self._initial, initial)
                for side, value in enumerate(sides):
                    value = self._sides[side] if value is None else value
                    if value is not None and side >= len(self._side_places):
                        raise InputError(f"a grid of two axes has no {SIDES[side]} side.")
                    if value is not None:
                        problem.sides[side] = arguments.read(self._side_places[side], value)
                u = arguments.new_array(self._out) if out is None else out
                problem.solution = arguments.write(self._out, u)
                if initial is None and out is not None:
                    problem.initial = problem.solution
                if tolerance is not None:
                    problem.tolerance = _options.positive("tolerance", tolerance)
                if iterations is not None:
                    problem.iterations = _options.count("iterations", iterations, 0) or -1
                    problem.exactly = tolerance is None
                arguments.wait()
            ended = self._iterate(problem, arguments, error)
            self._job.conclude(error)
        return (Result(u, ended.converged, ended.iterations, ended.residual, ended.removed_mean,
                       ended.remark.decode(errors="replace")),
                not ended.converged and not (problem.exactly
                                             and ended.ending == c.FERRY_POISSON_AT_LIMIT))

    def _iterate(self, problem: c.ferry_poisson_problem, arguments: Arguments,
                 error: c.ferry_error) -> Any:
        """In steps, between which Python handles signals."""
        library, solver = c.library(), self._solver
        with Interrupts(self._job) as interrupts:
            result = library.ferry_poisson_begin(solver, problem, error)
            if result.ending == c.FERRY_POISSON_FAILED:
                return result
            try:
                steps = 0
                while result.ending == c.FERRY_POISSON_GOING_ON:
                    result = library.ferry_poisson_step(solver, 2 ** 62, error)
                    steps += 1
                    if interrupts.is_shared and steps % self._steps_per_check == 0:
                        interrupts.check()
            finally:
                result = library.ferry_poisson_end(solver, error)
                if not error.status:
                    arguments.write_back()
            return result

    def fluxes(self) -> dict[str, float]:
        """What flows in through each side, for the last answer."""
        values = (c_double * len(SIDES))()
        with LOCK:
            error = self._collective().error
            c.library().ferry_poisson_fluxes(self._solver, values, error)
            self._job.conclude(error)
        return dict(zip(SIDES[:2 * len(self.shape)], values))

    def close(self) -> None:
        """Frees the device's memory now, and not when the solver is collected."""
        self._close()

    def __enter__(self) -> "Poisson":
        return self

    def __exit__(self, *problem: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a solver cannot be copied or pickled.")


def _shape_of(*candidates: Any) -> Any:
    for value in candidates:
        shape = tuple(value.shape if hasattr(value, "shape") else np.shape(value))
        if shape:
            return shape
    raise InputError("no array gives the grid's shape: pass shape.")


def solve(source: Values = None, *, shape: Optional[Sequence[int]] = None, out: Any = None,
          initial: Values = None, tolerance: Optional[float] = None,
          iterations: Optional[int] = None, **options: Any) -> Any:
    """Makes a Poisson with these options, and returns its one answer or raises NotConverged."""
    if options.get("comm") is not None and (shape is None or options.get("share") is None):
        raise InputError("with comm, ferry.solve needs shape and share. To have the grid divided "
                         "for you, use ferry.Poisson and its share.")
    if shape is None:
        k = options.get("coefficient")
        shape = _shape_of(source, out, initial, options.get("shift"), options.get("fixed"),
                          *(k if isinstance(k, (tuple, list)) else [k]))
    if options.get("device") is None:
        options["device"] = first_gpu([source, out, initial])
    with Poisson(shape, **options) as solver:
        result, fell_short = solver._solve(source, out, initial, tolerance, iterations,
                                           [None] * len(SIDES))
    if fell_short:
        raise NotConverged(result.remark)
    if result.remark:
        warn(result.remark)
    return result.u
