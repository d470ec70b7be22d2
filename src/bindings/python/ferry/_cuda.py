"""What NVIDIA's driver knows of other libraries' arrays, and the state that those rely on."""
import contextlib
import functools
import os
from ctypes import CDLL, byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from typing import Iterator, Optional

from ._errors import Error

_POINTER_DEVICE_ORDINAL = 9
_ALWAYS_SET = 8  # of a context's flags: it maps the host's memory


@functools.lru_cache(maxsize=None)
def _driver() -> CDLL:
    try:
        return CDLL("libcuda.so.1")
    except OSError as problem:
        raise Error(f"an array on a GPU needs NVIDIA's driver: {problem}.") from None


@functools.lru_cache(maxsize=None)
def _loaded_driver() -> Optional[CDLL]:
    try:
        return CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return None


def current_context() -> c_void_p:
    context, driver = c_void_p(), _loaded_driver()
    if driver:
        driver.cuCtxGetCurrent(byref(context))
    return context


def make_current(context: c_void_p) -> None:
    driver = _loaded_driver()
    if driver:
        driver.cuCtxSetCurrent(context)


def _primary_flags() -> dict[int, int]:
    """Of each GPU; none before anybody has started the driver."""
    _loaded_driver.cache_clear()
    driver, count, flags, found = _loaded_driver(), c_int(), c_uint(), {}
    if driver and not driver.cuDeviceGetCount(byref(count)):
        for gpu in range(count.value):
            if not driver.cuDevicePrimaryCtxGetState(gpu, byref(flags), byref(c_int())):
                found[gpu] = flags.value & ~_ALWAYS_SET
    return found


@contextlib.contextmanager
def flags_kept() -> Iterator[None]:
    """OpenMP and a new job choose how a GPU's context waits, which is our caller's choice."""
    before = _primary_flags()
    try:
        yield
    finally:
        for gpu, flags in _primary_flags().items():
            if flags != before.get(gpu, 0):
                _driver().cuDevicePrimaryCtxSetFlags_v2(gpu, before.get(gpu, 0))


def _failure(name: str, status: int) -> Error:
    text = c_char_p()
    _driver().cuGetErrorString(status, byref(text))
    return Error(f"CUDA's {name} failed: {(text.value or b'?').decode()} ({status}).")


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status:
        raise _failure(name, status)


def gpu_of(address: int) -> int:
    ordinal = c_int()
    _call("cuPointerGetAttribute", byref(ordinal), _POINTER_DEVICE_ORDINAL, c_uint64(address))
    return ordinal.value


class Gpu:
    """OpenMP, CuPy and PyTorch work in a GPU's primary context."""

    def __init__(self, pci: bytes) -> None:
        ordinal, self._context = c_int(), c_void_p()
        _call("cuDeviceGetByPCIBusId", byref(ordinal), pci)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), ordinal)
        _call("cuDevicePrimaryCtxRelease_v2", ordinal)  # OpenMP's own reference keeps it alive
        self.ordinal = ordinal.value

    def wait(self) -> None:
        """For every stream: a PyTorch array does not say which one last used it."""
        driver = _driver()
        status = driver.cuCtxSetCurrent(self._context) or driver.cuCtxSynchronize()
        if status:
            raise _failure("cuCtxSynchronize", status)


@functools.lru_cache(maxsize=None)
def gpu_at(pci: bytes) -> Gpu:
    return Gpu(pci)
