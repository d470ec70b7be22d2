"""A stencil's simulation."""
import contextlib
import functools
import hashlib
import math
import os
import re
import sys
import tempfile
import weakref
from ctypes import c_bool, c_char_p, c_double
from pathlib import Path
from types import MappingProxyType
from typing import Any, Callable, Iterator, Optional, Sequence, Union

import numpy as np

from . import _compiler
from . import _library as c
from ._arrays import first_gpu
from ._errors import Error, InputError
from ._fields import Fields
from ._job import LOCK, Device, Interrupts, Job, before_job, check_process, checked_device, job_for
from ._keywords import Keywords, number
from ._options import count
from ._session import (FERRY_ENDLESS, FERRY_SIMULATION_AT_UNTIL, FERRY_SIMULATION_FINISHED,
                       MODULE_FUNCTIONS, described, ferry_range, library)

_AGES = 1e18  # with a time limit, an endless run sets no room aside for all its traces
_PROGRESS = re.compile(r"\d+%, |step \d|continuing from ")


def _digest(call: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(call).encode()).digest()[:8], "little")


class _Run:
    """What must be ended and freed, also if the simulation is only collected."""

    def __init__(self) -> None:
        self.handle: Optional[int] = None
        self.job: Job
        self.words: Any = None
        self.fields: Fields
        self.has_begun = self.has_failed = False
        self.cleanup = contextlib.ExitStack()

    @functools.cached_property
    def folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ferry-")))

    def folder_of_all(self, comm: Any) -> Any:
        """Other nodes cannot see a temporary folder, but usually the cache."""
        if self.job.ranks == 1:
            return self.folder
        return comm.bcast(None if comm.rank
                          else self.cleanup.enter_context(_compiler.temporary_folder()))

    @property
    def simulation(self) -> Any:
        return library().ferry_session_simulation(self.handle)

    def close(self, is_finished: bool) -> None:
        error = c.ferry_error()
        with LOCK, self.cleanup:
            if not self.handle:
                return
            if self.has_begun and not self.has_failed:
                library().ferry_simulation_end(self.simulation, is_finished, error)
            if hasattr(self, "fields"):
                self.fields.release()
            library().ferry_session_close(self.handle)
            self.handle = None
            self.job.conclude(error)

    def abandon(self) -> None:
        try:
            check_process()
        except Error:  # the process's end frees it
            return
        self.close(is_finished=False)


class Simulation:
    """The time steps of a stencil, which is a C file's name or its text.

    The keywords are the stencil's parameters and ./stencil's options. Values per axis follow the
    array's axes. With `comm`, every rank must make every call, but for those that only read a
    field or an attribute.
    """

    shape: tuple[int, ...]
    share: tuple[slice, ...]  # this rank's part of the grid
    fields: tuple[str, ...]

    def __init__(self, stencil: Union[str, "os.PathLike[str]"], /,
                 shape: Union[int, Sequence[int], None] = None, *, device: Device = None,
                 comm: Any = None, flags: Union[str, Sequence[str]] = (), progress: bool = True,
                 **keywords: Any) -> None:
        run = self._run = _Run()
        self._abandon = weakref.finalize(self, run.abandon)
        self._progress, self._ending = progress, 0
        with before_job(comm):
            device = checked_device(first_gpu(**keywords) if device is None else device)
            source = _compiler.read_source(stencil, flags)
            with _compiler.compiled(source) as path, LOCK:
                check_process()
                module = c.declare(_compiler.load(path), MODULE_FUNCTIONS)
                self._declared = described(module.ferry_module_describe)
            self._keywords = Keywords(self._declared, lambda: run.folder)
            words = self._keywords.words(shape, keywords)
        with LOCK:
            run.job = job_for(comm, device)
            if comm is not None:
                run.cleanup.callback(run.job.destroy)
            try:
                self._open(module, words, comm, source.code)
            except BaseException:
                run.close(is_finished=False)
                raise
            self._read_facts()

    def _open(self, module: Any, words: list[str], comm: Any, code: bytes) -> None:
        run, given = self._run, {word.partition("=")[0] for word in words}
        self._is_endless = "--steps" not in given
        own = vars(run).get("folder")  # which differs from rank to rank
        with self._call(lambda: [code, [word.replace(str(own), "") for word in words]]) as error:
            if self._is_endless:
                words = [f"--steps={FERRY_ENDLESS}", f"--time-limit={_AGES}", *words]
            has_file = given & {"--traces", "--checkpoint", "--restart"}
            if given & {"--probes", "--probe-file"} and not has_file:
                words.append(f"--traces={run.folder_of_all(comm)}/traces.npy")
            run.words = (c_char_p * (len(words) + 2))(b"stencil", *map(os.fsencode, words))
            run.handle = module.ferry_module_open(run.job.handle, len(words) + 1, run.words, error)
        for copy in own.glob("input*") if own else ():
            copy.unlink()
        self._has_end = bool(given & {"--steps", "--until", "--time-limit"}
                             or self._declared["totals"])

    def _read_facts(self) -> None:
        facts, axes = self._facts(), range(self._declared["axes"])[::-1]
        self.shape = tuple(facts["size"][a] for a in axes)
        self.share = tuple(slice(facts["low"][a], facts["high"][a]) for a in axes)
        self._last_step, self._probes = facts["last_step"], facts["probes"]
        self._last_time = facts["last_time"] or math.inf
        self._run.fields = Fields(self._handle(), self._run.job, self._declared["fields"],
                                  self.shape, self.share)
        self.fields, self.dtype = self._run.fields.names, self._run.fields.dtype

    def _facts(self) -> Any:
        return described(library().ferry_session_describe, self._handle())

    def _handle(self) -> int:
        if not self._run.handle:
            raise Error("this simulation has been closed.")
        check_process()
        return self._run.handle

    def _hear(self, notice: str) -> Optional[str]:
        """Progress is shown at once. Returns what is left to warn of."""
        if _PROGRESS.match(notice):
            if self._progress:
                print("ferry:", notice, file=sys.stderr, flush=True)
            return None
        is_expected = "the sources then add zero" in notice and self._is_endless
        return None if is_expected else self._keywords.translate(notice)

    @contextlib.contextmanager
    def _call(self, prepare: Callable[[], object]) -> Iterator[c.ferry_error]:
        """A collective call. Its body runs only if `prepare` has raised nothing on any rank, and
        has returned the same on all."""
        job, error, call = self._run.job, c.ferry_error(), None
        with LOCK, job.heard_by(self._hear):
            try:
                try:
                    call = prepare()
                except Exception as problem:
                    job.spread(problem, error)
                if job.ranks > 1:
                    library().ferry_session_agree(job.handle, _digest(call), error)
                job.conclude(error)
                yield error
                job.conclude(error)
            except Error as problem:
                problem.args = (self._keywords.translate(str(problem)),)
                raise

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __getitem__(self, name: str) -> Any:
        """This rank's part of a field, as a ferry.Array that always shows the present step. An
        array of fields gives a tuple of them, and a mask or a regional field a NumPy copy."""
        with LOCK:
            self._handle()
            return self._run.fields.get(name)

    def __setitem__(self, name: str, values: Any) -> None:
        """Copies a number, or an array for the whole grid or for this rank's part."""
        def check() -> object:
            checked.extend(fields.check(name, values))
            return "set", name

        fields, checked = self._run.fields, list[Any]()
        with LOCK:
            self._handle()
            with self._call(check) as error:
                for field, array in zip(fields.numbers(name), checked):
                    try:
                        fields.set(field, array)
                    except Error as problem:
                        self._run.job.spread(problem, error)
                    library().ferry_simulation_take_field(self._run.simulation, field, error)

    @property
    def step(self) -> int:
        """The steps that have been taken, those before a restart included."""
        with LOCK:
            return int(library().ferry_session_step(self._handle()))

    @property
    def time(self) -> Any:
        """At which the next step begins; None unless the stencil has a time."""
        with LOCK:
            return self._facts()["time"]

    @property
    def finished(self) -> bool:
        """Whether the totals, or `until`, ended the last advance."""
        return self._ending in (FERRY_SIMULATION_FINISHED, FERRY_SIMULATION_AT_UNTIL)

    def _check_health(self) -> None:
        if self._run.has_failed:
            raise Error("this simulation has failed. Its fields can still be read.")

    def _time_to_reach(self, until: Any) -> float:
        """0 if there is none."""
        if until is None:
            return 0
        if self.time is None:
            raise InputError("until needs a STENCIL_TIME_STEP, or STENCIL_ADAPTIVE_STEP.")
        until = float(number("until", until))
        if not self.time * (1 - 1e-12) <= until < math.inf:
            raise InputError(f"until must be finite, and not before the time {self.time}.")
        if until > self._last_time * (1 + 1e-12):
            raise InputError(f"the time {until} would pass the last, which is {self._last_time}.")
        return float(until)

    def _steps_to_take(self, steps: Any, until: Any) -> int:
        self._check_health()
        left: int = self._last_step - self.step
        if steps is None and until is None and not self._has_end:
            raise InputError("give a number of steps, here or as the simulation's `steps`.")
        if isinstance(steps, float) and steps.is_integer():
            steps = int(steps)
        if steps is not None and count("steps", steps, 0) > left:
            raise InputError(f"{steps} more steps would pass the last, which is {self._last_step}.")
        if steps and self._ending == FERRY_SIMULATION_AT_UNTIL:
            raise InputError(f"the run has reached `until`, at the time {self.time}.")
        return 0 if until == 0 else left if steps is None else int(steps)

    def advance(self, steps: Union[int, float, None] = None, *,
                until: Optional[float] = None) -> None:
        """Takes so many steps, or all that are left; but none beyond the time `until`, which the
        last is cut short to reach. The totals or the run's own `until` may end that sooner."""
        def check() -> object:
            stretch.extend([self._time_to_reach(until), self._steps_to_take(steps, until)])
            return "advance", stretch

        run, c_library, stretch = self._run, library(), list[float]()
        with LOCK:
            handle = self._handle()
            with self._call(check) as error, Interrupts(run.job, 1) as interrupts:
                c_library.ferry_session_begin_steps(handle, *stretch[::-1])
                try:
                    run.has_begun = True
                    while c_library.ferry_session_take_steps(handle, error):
                        interrupts.after_step()
                finally:
                    run.has_failed = bool(error.status)
                    viewed = run.fields.viewed()
                    self._ending = c_library.ferry_session_end_steps(
                        handle, (c_bool * len(viewed))(*viewed), error)
            if (steps is None and until and self.step == self._last_step
                    and self.time < until * (1 - 1e-12) and not self.finished):
                raise InputError(f"the last step, {self.step}, ended at the time {self.time}, "
                                 f"before {until}. Give the simulation more `steps`, or none.")

    def totals(self) -> dict[str, float]:
        """The stencil's reductions over the whole grid, at the present step."""
        names = self._declared["totals"]
        values = (c_double * len(names))()
        with LOCK:
            handle = self._handle()
            with self._call(lambda: "totals") as error:
                library().ferry_session_totals(handle, values, error)
        return dict(zip(names, values))

    def traces(self, first: int = 0) -> Any:
        """What the probes have recorded from that step on, as (steps, probes)."""
        with LOCK:
            step = self.step
            with self._call(lambda: ("traces", count("first", first, 0))) as error:
                values = np.empty((max(step - first, 0), self._probes))
                library().ferry_simulation_read_traces(self._run.simulation,
                                                       ferry_range(first, len(values)),
                                                       values.ctypes.data, error)
        return values

    @property
    def parameters(self) -> Any:
        """Their present values, by name. Change them with set_parameters."""
        with LOCK:
            self._handle()
            return MappingProxyType({
                entry["name"]: (int if entry["is_integer"] else float)(
                    library().ferry_simulation_parameter(self._run.simulation, k))
                for k, entry in enumerate(self._declared["parameters"])})

    def set_parameters(self, **values: float) -> None:
        """For the steps from now on."""
        def check() -> object:
            for name, value in values.items():
                if name not in before:
                    raise InputError(f"this stencil has no parameter {name!r}. It has "
                                     f"{', '.join(before) or 'none'}.")
                if not math.isfinite(float(number(name, value))):
                    raise InputError(f"{name} must be finite, not {value!r}.")
            return "parameters", [(name, float(value)) for name, value in values.items()]

        def put(name: str, value: float, error: c.ferry_error) -> None:
            library().ferry_simulation_set_parameter(self._run.simulation, list(before).index(name),
                                                     float(value), error)

        with LOCK:
            before = self.parameters
            with self._call(check) as error:
                for name, value in values.items():
                    put(name, value, error)
                for name in values if error.status else ():
                    put(name, before[name], c.ferry_error())

    def write(self, name: str, path: Union[str, "os.PathLike[str]"]) -> None:
        """A whole field, in any format of `output`; or its picture, as .png."""
        def check() -> object:
            if len(numbers := self._run.fields.numbers(name)) > 1 and is_picture():
                raise InputError(f"a picture shows one component, such as {name}[0].")
            return "write", numbers, os.fsencode(path)

        def is_picture() -> bool:
            return os.fsencode(path).lower().endswith(b".png")

        with LOCK:
            handle = self._handle()
            with self._call(check) as error:
                numbers = self._run.fields.numbers(name)
                library().ferry_session_write(handle, numbers[0], len(numbers), os.fsencode(path),
                                              is_picture(), error)

    def save(self) -> None:
        """Writes the `checkpoint` now."""
        with LOCK:
            self._handle()
            if not self._run.has_begun:
                self.advance(0)
            with self._call(self._check_health) as error:
                library().ferry_simulation_checkpoint(self._run.simulation, error)

    def report(self) -> dict[str, Any]:
        """The keys of ./stencil's report that tell how this rank's steps went."""
        with LOCK:
            return dict(self._facts()["report"])

    def close(self) -> None:
        """Ends the run here: writes its outputs and its checkpoint, and frees the device's memory
        but for the fields that still have views."""
        self._close(is_finished=True)

    def _close(self, is_finished: bool) -> None:
        with LOCK:
            if not self._run.handle:
                return
            self._handle()
            try:
                if is_finished and not self._run.has_begun:
                    self.advance(0)
            finally:
                with self._run.job.heard_by(self._hear):
                    self._run.close(is_finished)

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, kind: object, *problem: object) -> None:
        self._close(is_finished=kind is None)

    def __reduce__(self) -> Any:
        raise TypeError("a simulation cannot be copied or pickled. Give it a `checkpoint`.")
