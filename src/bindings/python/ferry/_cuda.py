"""What NVIDIA's driver knows of other libraries' arrays: their GPU, and their pending work."""
import functools
from ctypes import CDLL, byref, c_char_p, c_int, c_uint64, c_void_p

from ._errors import Error

_POINTER_DEVICE_ORDINAL = 9


@functools.lru_cache(maxsize=None)
def _driver() -> CDLL:
    try:
        return CDLL("libcuda.so.1")
    except OSError as problem:
        raise Error(f"an array on a GPU needs NVIDIA's driver: {problem}.") from None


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
    """OpenMP, CuPy and PyTorch work in a GPU's primary context, which OpenMP leaves current."""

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
