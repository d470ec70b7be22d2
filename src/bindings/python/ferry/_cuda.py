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


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status:
        text = c_char_p()
        _driver().cuGetErrorString(status, byref(text))
        raise Error(f"CUDA's {name} failed: {(text.value or b'?').decode()} ({status}).")


def gpu_of(address: int) -> int:
    ordinal = c_int()
    _call("cuPointerGetAttribute", byref(ordinal), _POINTER_DEVICE_ORDINAL, c_uint64(address))
    return ordinal.value


class Gpu:
    """OpenMP, CuPy and PyTorch all work in a GPU's primary context."""

    def __init__(self, pci: bytes) -> None:
        ordinal, self._context = c_int(), c_void_p()
        _call("cuDeviceGetByPCIBusId", byref(ordinal), pci)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), ordinal)
        _call("cuDevicePrimaryCtxRelease_v2", ordinal)  # OpenMP's own reference keeps it alive
        self.ordinal = ordinal.value

    def wait(self) -> None:
        """For every stream: a PyTorch array does not say which one last used it."""
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            _call("cuCtxSynchronize")
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))
