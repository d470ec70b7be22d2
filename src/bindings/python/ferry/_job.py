"""A job: the ranks, this rank's device, and calls that end alike on all ranks."""
import functools
import os
import signal
import sys
import threading
import warnings
from ctypes import c_int, create_string_buffer, pointer
from typing import Any, Optional, Union

from . import _cuda
from . import _library as c
from ._errors import Error, InputError, exception_for
from ._options import choice, count

Device = Union[int, str, None]

# ctypes lets other threads run during a call, but MPI may serve only one at a time.
LOCK = threading.RLock()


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


@functools.lru_cache(maxsize=None)
def _first_process() -> int:
    return os.getpid()


def obstacle() -> Optional[str]:
    """Why a call of the library would now crash or hang."""
    if os.getpid() != _first_process():
        return ("Ferry cannot be used in a fork of a process that has used it. Give "
                'multiprocessing the start method "spawn".')
    ended = c_int()
    c.library().MPI_Finalized(ended)
    return "Ferry cannot be used after MPI_Finalize." if ended else None


def _check_usable() -> None:
    reason = obstacle()
    if reason:
        raise Error(reason)


def _in_python(text: bytes) -> str:
    """The library's advice names its own options."""
    return (text.decode(errors="replace").removeprefix("warning: ")
            .replace("set on_host in the job's options", 'pass device="host"')
            .replace("--device", "`device`"))


class Job:
    """Use it only with the LOCK."""

    def __init__(self, comm: Any, device: Device) -> None:
        notices: list[str] = []
        self._notices = notices
        self._options = c.ferry_job_options(
            on_host=device == "host", one_device_per_rank=True,
            notice=c.Notice(lambda _, text: notices.append(_in_python(text))))
        if isinstance(device, str):
            choice("device", device, dict.fromkeys(["auto", "host"]))
        elif device is not None:
            self._options.devices = pointer(c_int(count("device", device, 0, 31)))
            self._options.device_count = 1
        handle, error = None if comm is None else _handle_of(comm), c.ferry_error()
        self.handle = c.library().ferry_job_create_f(handle, self._options, error)
        if comm is None:  # a lone process is not expected to fill its node
            notices[:] = [notice for notice in notices if " idle." not in notice]
        self.conclude(error)
        self.ranks: int = c.library().ferry_job_ranks(self.handle)
        self._device = c.library().ferry_job_device(self.handle, 0).contents

    def destroy(self) -> None:
        c.library().ferry_job_destroy(self.handle)

    @functools.cached_property
    def _gpu(self) -> _cuda.Gpu:
        return _cuda.Gpu(self._device.pci)

    def check_gpu_array(self, name: str, address: int) -> None:
        if self._device.kind != c.FERRY_GPU:
            raise InputError(f"{name} is on a GPU, but the solver is not: it has the "
                             f"{self._device.name.decode()}.")
        ordinal = _cuda.gpu_of(address)
        if ordinal != self._gpu.ordinal:
            raise InputError(f"{name} is on GPU {ordinal}, but the solver on GPU "
                             f"{self._gpu.ordinal}. Make it with device={ordinal}.")

    def wait_for_gpu(self) -> None:
        self._gpu.wait()

    def conclude(self, error: c.ferry_error) -> None:
        """After a call. Notices wait until now, because a warning may be made an exception."""
        notices = self._notices.copy()
        self._notices.clear()
        if error.status:
            raise exception_for(error.status, _in_python(error.message))
        for notice in notices:
            warn(notice)


def warn(text: str) -> None:
    """In the name of the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, RuntimeWarning, stacklevel=level)


_lone_jobs: dict[Device, Job] = {}  # kept, since each costs a search of the node's topology


def job_for(comm: Any, device: Device) -> Job:
    _check_usable()
    if comm is not None:
        return Job(comm, device)
    if device not in _lone_jobs:
        _lone_jobs[device] = Job(None, device)
    return _lone_jobs[device]


class Collective:
    """Round the preparation of a call's arguments. A rank that raised an exception there would
    leave the others waiting, so it becomes the call's `error`, which reaches all ranks."""

    def __init__(self, job: Job) -> None:
        _check_usable()
        self._job, self.error = job, c.ferry_error()

    def __enter__(self) -> c.ferry_error:
        return self.error

    def __exit__(self, kind: object, problem: Optional[BaseException], trace: object) -> bool:
        if self._job.ranks == 1 or not isinstance(problem, Exception):
            return False
        self.error.status = problem.status if isinstance(problem, Error) else InputError.status
        self.error.message = str(problem).encode(errors="replace")[:4000]
        return True


class Interrupts:
    """Ctrl-C reaches the ranks at different iterations, or only some of them, but all must stop at
    the same one. A lone rank needs none of this."""

    def __init__(self, job: Job) -> None:
        self._job, self.is_shared, self._pressed = job, job.ranks > 1, False
        self._holds = (self.is_shared and threading.current_thread() is threading.main_thread()
                       and signal.getsignal(signal.SIGINT) is signal.default_int_handler)

    def _note(self, number: int, frame: object) -> None:
        self._pressed = True

    def __enter__(self) -> "Interrupts":
        if self._holds:
            signal.signal(signal.SIGINT, self._note)
        return self

    def check(self) -> None:
        """Collective."""
        if c.library().ferry_job_max(self._job.handle, self._pressed):
            raise KeyboardInterrupt

    def __exit__(self, kind: object, problem: object, trace: object) -> None:
        if self._holds:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if kind is None and self.is_shared:
            self.check()
