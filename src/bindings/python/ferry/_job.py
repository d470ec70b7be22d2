"""A job: the ranks, this rank's device, and calls that end alike on all ranks."""
import contextlib
import functools
import os
import signal
import sys
import threading
import warnings
from ctypes import c_int, create_string_buffer, pointer
from typing import Any, Callable, Iterator, Optional, Union

from . import _cuda
from . import _library as c
from ._errors import Error, InputError, exception_for
from ._options import count

Device = Union[int, str, None]


class _Lock:
    """For all calls of the library. ctypes lets other threads run during one, but MPI may serve
    only one at a time. And OpenMP makes its own GPU's context current, where the caller's next
    array would then land."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._contexts: list[Any] = []

    def __enter__(self) -> None:
        context = _cuda.current_context()
        self._lock.acquire()
        self._contexts.append(context)

    def __exit__(self, *problem: object) -> None:
        try:
            _cuda.make_current(self._contexts.pop())
        finally:
            self._lock.release()


LOCK = _Lock()


def _mpi_version() -> str:
    text = create_string_buffer(1 << 16)
    c.library().MPI_Get_library_version(text, c_int())
    return text.value.decode(errors="replace")


def _mpi_name(version: str) -> str:
    return " ".join(version.partition("\n")[0].partition(",")[0].split())


def _handle_of(comm: Any) -> c_int:
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or not isinstance(comm, mpi.Comm):
        raise InputError(f"comm must be a communicator of mpi4py, not {comm!r}.")
    theirs, ours = _mpi_name(mpi.Get_library_version()), _mpi_name(_mpi_version())
    if theirs != ours:
        raise InputError(f'mpi4py runs on "{theirs}", but Ferry on "{ours}". Build both with one '
                         "MPI: see ./configure MPICC=.")
    if not mpi.Is_initialized():
        raise InputError("comm cannot be used, because MPI has not been started.")
    return c_int(comm.py2f())


_forks: list[str] = []


@functools.lru_cache(maxsize=None)
def _watch_forks() -> None:
    os.register_at_fork(after_in_child=lambda: _forks.append(
        "Ferry cannot be used in a fork of a process that has used it. Give multiprocessing the "
        'start method "spawn".'))


def check_fork() -> None:
    if _forks:
        raise Error(_forks[0])


def check_process() -> None:
    """Refuses a call of the library that would crash or hang."""
    check_fork()
    ended = c_int()
    c.library().MPI_Finalized(ended)
    if ended:
        raise Error("Ferry cannot be used after MPI_Finalize.")


def _in_python(text: bytes) -> str:
    """The library's advice names its own options."""
    return (text.decode(errors="replace").removeprefix("warning: ").removeprefix("note: ")
            .replace("set on_host in the job's options", 'pass device="host"')
            .replace("--device", "`device`"))


def _record(problem: Exception, error: c.ferry_error) -> None:
    error.status = problem.status if isinstance(problem, Error) else InputError.status
    error.message = str(problem).encode(errors="replace")[:4000]


@contextlib.contextmanager
def before_job(comm: Any) -> Iterator[None]:
    """For work on arguments before there is a job. The other ranks go on to make it, so a rank with
    an exception joins them there, with an error that reaches them all."""
    try:
        yield
    except Exception as problem:
        if comm is None:
            raise
        error = c.ferry_error()
        _record(problem, error)
        with LOCK:
            check_process()
            c.library().ferry_job_create_f(_handle_of(comm), None, error)
        raise exception_for(error.status, _in_python(error.message)) from problem


def checked_device(device: Any) -> Device:
    if isinstance(device, str) and device not in ("auto", "host"):
        raise InputError(f"device must be 'auto', 'host' or a GPU's number, not {device!r}.")
    return device if device is None or isinstance(device, str) else count("device", device, 0, 31)


class Job:
    """Use it only with the LOCK."""

    def __init__(self, comm: Any, device: Device) -> None:
        notices: list[str] = []
        self._notices = notices
        self._listeners: list[Callable[[str], Optional[str]]] = [str]
        listeners = self._listeners

        def hear(_: object, text: bytes) -> None:
            notices.extend(filter(None, [listeners[-1](_in_python(text))]))

        self._options = c.ferry_job_options(on_host=device == "host", one_device_per_rank=True,
                                            notice=c.Notice(hear))
        if isinstance(device, int):
            self._options.devices = pointer(c_int(device))
            self._options.device_count = 1
        handle, error = None if comm is None else _handle_of(comm), c.ferry_error()
        with _cuda.flags_kept():
            self.handle = c.library().ferry_job_create_f(handle, self._options, error)
        if comm is None:  # a lone process is not expected to fill its node
            notices[:] = [notice for notice in notices if " idle." not in notice]
        self.conclude(error)
        self.ranks: int = c.library().ferry_job_ranks(self.handle)
        self._device = c.library().ferry_job_device(self.handle, 0).contents

    def destroy(self) -> None:
        c.library().ferry_job_destroy(self.handle)

    @property
    def device(self) -> Any:
        return self._device

    @contextlib.contextmanager
    def heard_by(self, listener: Callable[[str], Optional[str]]) -> Iterator[None]:
        """It gets each notice at once, and returns the warning to give for it, if any."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.pop()

    @functools.cached_property
    def gpu(self) -> _cuda.Gpu:
        return _cuda.gpu_at(self._device.pci)

    def check_gpu_array(self, name: str, address: int) -> None:
        if self._device.kind != c.FERRY_GPU:
            raise InputError(f"{name} is on a GPU, but the solver is not: it has the "
                             f"{self._device.name.decode()}.")
        ordinal = _cuda.gpu_of(address)
        if ordinal != self.gpu.ordinal:
            raise InputError(f"{name} is on GPU {ordinal}, but the solver on GPU "
                             f"{self.gpu.ordinal}. Make it with device={ordinal}.")

    def spread(self, problem: Exception, error: c.ferry_error) -> None:
        """For an exception while a call's arguments were prepared. To raise it would leave other
        ranks waiting, so it becomes the call's `error`, which reaches them all."""
        if self.ranks == 1:
            raise problem
        _record(problem, error)

    def agree(self, error: c.ferry_error) -> None:
        """Spreads an error that no further call would."""
        c.library().ferry_job_agree(self.handle, error)

    def conclude(self, error: c.ferry_error) -> None:
        """After a call. Notices wait until now, because a warning may be made an exception."""
        if not error.status and not self._notices:
            return
        notices = self._notices.copy()
        self._notices.clear()
        if error.status:
            raise exception_for(error.status, _in_python(error.message))
        for notice in notices:
            warn(notice)


def warn(text: str) -> None:
    """In the name of the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and (frame.f_globals.get("__package__") == __package__
                            or frame.f_globals is vars(contextlib)):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, RuntimeWarning, stacklevel=level)


_lone_jobs: dict[Device, Job] = {}  # kept, since each costs a search of the node's topology


def job_for(comm: Any, device: Device) -> Job:
    _watch_forks()
    check_process()
    if comm is not None:
        return Job(comm, device)
    if device not in _lone_jobs:
        _lone_jobs[device] = Job(None, device)
    return _lone_jobs[device]


class Interrupts:
    """Ctrl-C reaches several ranks at different iterations, or only some of them, but all must stop
    at the same one."""

    def __init__(self, job: Job, steps_per_check: int) -> None:
        self._job, self._steps_per_check = job, steps_per_check
        self._steps, self._pressed = 0, False
        self._holds = (threading.current_thread() is threading.main_thread()
                       and signal.getsignal(signal.SIGINT) is signal.default_int_handler)

    def _note(self, number: int, frame: object) -> None:
        self._pressed = True

    def _check(self) -> None:
        if c.library().ferry_job_max(self._job.handle, self._pressed):
            raise KeyboardInterrupt

    def __enter__(self) -> "Interrupts":
        if self._holds:
            signal.signal(signal.SIGINT, self._note)
        return self

    def after_step(self) -> None:
        self._steps += 1
        if self._steps % self._steps_per_check == 0:
            self._check()

    def __exit__(self, kind: object, problem: object, trace: object) -> None:
        if self._holds:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if kind is None:
            self._check()
