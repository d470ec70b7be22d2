"""Numbers and arrays become ferry_values, with no copy if the library can use them as they are.

NumPy's __array_interface__ and the GPU libraries' __cuda_array_interface__ have the same keys.
"""
import sys
from typing import Any, Iterable, NamedTuple, Optional

import numpy as np

from . import _cuda
from . import _library as c
from ._errors import InputError
from ._job import Job

Shape = tuple[int, ...]


class _Array(NamedTuple):
    owner: Any
    interface: dict[str, Any]
    on_gpu: bool


def _describe(name: str, value: Any) -> _Array:
    interface = getattr(value, "__cuda_array_interface__", None)
    on_gpu = interface is not None
    if interface is None:
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise InputError(f"{name} has masked values. Replace them, as with its filled().")
        value = np.asarray(value)
        interface = value.__array_interface__
    if interface["typestr"][1] not in ("fiubV" if on_gpu else "fiub"):  # V: PyTorch's bfloat16
        raise InputError(f"{name} must have real values, not {np.dtype(interface['typestr'])}.")
    return _Array(value, interface, on_gpu)


def first_gpu(values: Iterable[Any]) -> Optional[int]:
    """That of the first array which is on one, also within tuples."""
    for value in values:
        for entry in value if isinstance(value, (tuple, list)) else [value]:
            interface = getattr(entry, "__cuda_array_interface__", None)
            if interface and interface["data"][0]:
                return _cuda.gpu_of(interface["data"][0])
    return None


def _module_of(name: str, array: _Array) -> Any:
    """CuPy and PyTorch have NumPy's names for all that is needed."""
    if not array.on_gpu:
        return np
    for kind in type(array.owner).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("cupy", "torch"):
            return sys.modules[package]
    raise InputError(f"{name} is a {type(array.owner).__name__}, and of the arrays on a GPU only "
                     "CuPy's and PyTorch's can be made or converted. Give it the solver's "
                     "precision, and pass `out`.")


class Arguments:
    """The values of one call, which this keeps alive."""

    def __init__(self, job: Job, dtype: "np.dtype[Any]") -> None:
        self._job, self._dtype = job, dtype
        self._arrays: list[_Array] = []
        self._destination: Any = None
        self._solution: Any = None

    def _strides(self, array: _Array) -> Optional[list[int]]:
        """In values, x first; empty if dense; None if the library cannot use the array."""
        interface, size = array.interface, self._dtype.itemsize
        if interface["typestr"] != self._dtype.str or interface["data"][0] % size:
            return None
        strides = [stride if length > 1 else size
                   for stride, length in zip(interface.get("strides") or (), interface["shape"])]
        if any(stride == 0 or stride % size for stride in strides):
            return None
        return [stride // size for stride in reversed(strides)]

    def _zeros(self, name: str, shape: Shape, like: _Array) -> _Array:
        module = _module_of(name, like)
        place = {"device": like.owner.device} if module.__name__ == "torch" else {}
        dtype = getattr(module, self._dtype.name)
        return _describe(name, module.zeros(shape, dtype=dtype, **place))

    def _usable(self, name: str, array: _Array) -> _Array:
        if self._strides(array) is not None:
            return array
        copy = self._zeros(name, tuple(array.interface["shape"]), array)
        copy.owner[...] = array.owner
        return copy

    def _point(self, values: c.ferry_values, name: str, array: _Array, flat: Optional[int]) -> None:
        address, strides = array.interface["data"][0], self._strides(array)
        if array.on_gpu and address:
            self._job.check_gpu_array(name, address)
        values.kind = c.FERRY_ON_DEVICE if array.on_gpu else c.FERRY_ON_HOST
        values.data, values.name = address, name.encode()
        if strides:
            if flat is not None:
                strides.insert(flat, 1)
            values.stride[:len(strides)] = strides
        self._arrays.append(array)

    def _fitted(self, name: str, array: _Array, shape: Shape, whole: Shape,
                share: tuple[slice, ...]) -> _Array:
        found = tuple(array.interface["shape"])
        if found == shape:
            return array
        if found == whole:
            return _describe(name, array.owner[share])
        wanted = f"{shape}" + (f" for this rank's share, or {whole}" if whole != shape else "")
        hint = " Was it transposed?" if found[::-1] in (shape, whole) else ""
        raise InputError(f"{name} has shape {found}, but the solver needs {wanted}.{hint}")

    def read(self, values: c.ferry_values, name: str, value: Any, whole: Shape,
             share: tuple[slice, ...], flat: Optional[int] = None) -> None:
        """`value` is None, a number, or an array for the `whole` or for its `share`. A side's array
        lacks the axis `flat`, counted from x."""
        if value is None:
            return
        array = _describe(name, value)
        if not array.interface["shape"]:
            values.kind, values.number, values.name = c.FERRY_NUMBER, float(value), name.encode()
        else:
            shape = tuple(part.stop - part.start for part in share)
            self._point(values, name,
                        self._usable(name, self._fitted(name, array, shape, whole, share)), flat)

    def write(self, values: c.ferry_values, out: Any, shape: Shape) -> Any:
        """Returns `out`, or for None a new array, which is on the GPU if an input was."""
        if out is None:
            like = next((array for array in self._arrays if array.on_gpu), _Array(None, {}, False))
            array = self._zeros("an input", shape, like)
            self._point(values, "out", array, None)
            return array.owner
        array = self._fitted("out", _describe("out", out), shape, shape, ())
        is_a_copy = (array.owner is not out and array.owner.size
                     and not np.may_share_memory(array.owner, np.asarray(out)))
        if array.interface["data"][1] or is_a_copy or array.interface["typestr"][1] not in "fV":
            raise InputError("out must be an array of floats that can be written to.")
        usable = self._usable("out", array)
        if usable is not array:
            self._destination, self._solution = array.owner, usable.owner
        self._point(values, "out", usable, None)
        return out

    def wait(self) -> None:
        """Before the call: the GPU may still be writing the inputs, or reading `out`."""
        if any(array.on_gpu for array in self._arrays):
            self._job.wait_for_gpu()

    def write_back(self) -> None:
        if self._destination is not None:
            self._destination[...] = self._solution
            self.wait()
