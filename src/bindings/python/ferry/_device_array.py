"""Arrays in a device's memory, for other libraries to take."""
import contextlib
import importlib
import math
import sys
import weakref
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Iterator, Optional

import numpy as np

from . import _cuda, _dlpack
from . import _library as c
from ._errors import Error, InputError, exception_for
from ._job import LOCK, check_fork
from ._session import ferry_strided, library

Shape = tuple[int, ...]
_BAND_BYTES = 1 << 25  # of the buffer between the host and a GPU


def _call(function: Any, *arguments: object) -> Any:
    error = c.ferry_error()
    result = function(*arguments, error)
    if error.status:
        raise exception_for(error.status, error.message.decode(errors="replace"))
    return result


def _wait(device: c.ferry_device) -> None:
    """Another library may still be at work on our memory."""
    if device.kind == c.FERRY_GPU and device.pci:
        _cuda.gpu_at(device.pci).wait()


def _free(device: c.ferry_device, address: int) -> None:
    with contextlib.suppress(Error):
        check_fork()
        with LOCK:
            _wait(device)
            library().ferry_device_free(device, address)


class Memory:
    """All views of some memory hold this, wherever they have gone."""

    def __init__(self, device: c.ferry_device) -> None:
        self.device = c.ferry_device.from_buffer_copy(device)

    def own(self, address: int) -> None:
        weakref.finalize(self, _free, self.device, address).atexit = False


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(shape[a + 1:]) for a in range(len(shape)))


def empty(device: c.ferry_device, shape: Shape, dtype: "np.dtype[Any]") -> "Array":
    memory = Memory(device)
    with LOCK:
        address = _call(library().ferry_device_alloc, device, dtype.itemsize * math.prod(shape))
    memory.own(address)
    return Array(memory, address, shape, dense_strides(shape, dtype.itemsize), dtype)


def borrowed(device: c.ferry_device, owner: Any, interface: dict[str, Any]) -> Optional["Array"]:
    """Another library's array on that device, if it has floats that our kernels can read."""
    dtype, shape, address = np.dtype(interface["typestr"]), interface["shape"], interface["data"][0]
    strides = tuple(interface.get("strides") or dense_strides(shape, dtype.itemsize))
    if dtype not in ("f4", "f8") or any(n % dtype.itemsize for n in (address, *strides)):
        return None
    return Array(SimpleNamespace(device=device, owner=owner), address, tuple(shape), strides, dtype)


def _is_jax_calling() -> bool:
    return str(sys._getframe(2).f_globals.get("__name__")).startswith("jax.")


class Array:
    """Values on a device. numpy.asarray and copy() give copies. Any library's from_dlpack gives a
    view, which keeps the memory alive; but JAX, whose arrays must not change, gets a copy."""

    def __init__(self, memory: Any, address: int, shape: Shape, strides: Shape,
                 dtype: "np.dtype[Any]") -> None:
        self._memory, self._address, self._strides = memory, address, strides
        self.shape, self.dtype, self.ndim = shape, dtype, len(shape)

    def __repr__(self) -> str:
        return f"<ferry.Array {self.shape} of {self.dtype} on {self._memory.device.name.decode()}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        """From a copy on the host, to which a write would be lost."""
        values = np.asarray(self)
        values.flags.writeable = False
        return values[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self[...])

    if not TYPE_CHECKING:  # which would then take any attribute
        def __getattr__(self, name: str) -> Any:
            raise AttributeError(f"a ferry.Array has no {name!r}. numpy.asarray gives a copy.")

    def __reduce__(self) -> Any:
        raise TypeError("a ferry.Array cannot be pickled; numpy.asarray gives one that can.")

    def _strided(self) -> ferry_strided:
        missing = (1,) * (3 - self.ndim)
        steps = tuple(stride // self.dtype.itemsize for stride in self._strides)
        return ferry_strided(self._address, c.FERRY_F32 if self.dtype == "f4" else c.FERRY_F64,
                             self.shape[::-1] + missing, steps[::-1] + missing)

    def _part(self, *box: slice) -> "Array":
        """For the first axes; each slice has its start and its stop."""
        offset = sum(part.start * stride for part, stride in zip(box, self._strides))
        shape = (*(part.stop - part.start for part in box), *self.shape[len(box):])
        return Array(self._memory, self._address + offset, shape, self._strides, self.dtype)

    def _bands(self) -> Iterator[tuple[slice, "Array", "Array"]]:
        """Stretches of the first axis, each with a buffer that has no gaps."""
        row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        most = max(min(_BAND_BYTES // max(row_bytes, 1), self.shape[0]), 1)
        buffer = empty(self._memory.device, (most, *self.shape[1:]), self.dtype)
        for first in range(0, self.shape[0], most):
            rows = slice(first, min(first + most, self.shape[0]))
            yield rows, self._part(rows), buffer._part(slice(0, rows.stop - first))

    def _copy_from(self, other: "Array") -> None:
        _call(library().ferry_strided_copy, self._memory.device, self._strided(), other._strided())

    def _set(self, values: Any) -> None:
        """From an Array or a NumPy array of this shape."""
        check_fork()
        with LOCK:
            _wait(self._memory.device)
            if isinstance(values, Array):
                return self._copy_from(values)
            for rows, band, buffer in self._bands():
                with np.errstate(over="ignore"):
                    dense = np.ascontiguousarray(values[rows], self.dtype)
                _call(library().ferry_copy_to_device, self._memory.device, buffer._address,
                      dense.ctypes.data, dense.nbytes)
                band._copy_from(buffer)

    def _fill(self, number: float) -> "Array":
        one = empty(self._memory.device, (1,), self.dtype)
        one._set(np.array([number]))
        self._set(Array(one._memory, one._address, self.shape, (0,) * self.ndim, self.dtype))
        return self

    def copy(self) -> "Array":
        """On the same device, and without gaps."""
        copy = empty(self._memory.device, self.shape, self.dtype)
        copy._set(self)
        return copy

    def __array__(self, dtype: Any = None, copy: Optional[bool] = None) -> Any:
        if copy is False:
            raise InputError("NumPy gets a copy of a ferry.Array. For a view, use from_dlpack.")
        values = np.empty(self.shape, self.dtype)
        check_fork()
        with LOCK:
            _wait(self._memory.device)
            for rows, band, buffer in self._bands():
                buffer._copy_from(band)
                _call(library().ferry_copy_from_device, self._memory.device,
                      values[rows].ctypes.data, buffer._address, values[rows].nbytes)
        return values if dtype is None else values.astype(dtype, copy=False)

    def __jax_array__(self) -> Any:
        return importlib.import_module("jax.dlpack").from_dlpack(self)

    def _interface(self) -> dict[str, Any]:
        return {"version": 3, "data": (self._address, False), "shape": self.shape,
                "strides": self._strides, "typestr": self.dtype.str}

    def _as_if_on_host(self) -> Any:
        """A NumPy view. If the memory is a GPU's, nothing may read it."""
        return np.asarray(SimpleNamespace(__array_interface__=self._interface(), owner=self))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.__dlpack_device__()[0] != _dlpack.CUDA:
            raise AttributeError("this array is not on an NVIDIA GPU")
        return self._interface()

    def __dlpack_device__(self) -> tuple[int, int]:
        """An emulated device's memory is the host's, and only NVIDIA's driver gives an address."""
        device = self._memory.device
        if device.kind != c.FERRY_GPU:
            return _dlpack.CPU, 0
        return ((_dlpack.CUDA, _cuda.gpu_at(device.pci).ordinal) if device.pci
                else (_dlpack.ROCM, device.id))

    def __dlpack__(self, *, stream: Any = None, max_version: Optional[tuple[int, int]] = None,
                   dl_device: Optional[tuple[int, int]] = None, copy: Optional[bool] = None) -> Any:
        """Ferry's work has ended when its calls return, so no stream needs to wait."""
        device = self.__dlpack_device__()
        if dl_device is None or tuple(dl_device) == device:
            view = (self.copy() if copy or _is_jax_calling() else self)._as_if_on_host()
        elif dl_device[0] == _dlpack.CPU and copy is not False:
            view, device = np.asarray(self), (_dlpack.CPU, 0)
        else:
            raise BufferError(f"this array is on DLPack's device {device}, not {dl_device}.")
        if not hasattr(view, "__dlpack__"):
            raise BufferError("DLPack needs NumPy 1.22 or later.")
        has_versions = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
        options = {"max_version": max_version} if has_versions else {}
        return _dlpack.relabel(view.__dlpack__(**options), device)
