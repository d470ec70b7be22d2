"""Numbers and arrays become ferry_values, with no copy if the library can use them as they are.

NumPy's __array_interface__ and the GPU libraries' __cuda_array_interface__ have the same keys. An
array that has only DLPack is given one of them.
"""
import sys
from typing import Any, NamedTuple, Optional

import numpy as np

from . import _cuda, _device_array, _dlpack
from . import _library as c
from ._device_array import Array
from ._errors import InputError
from ._job import Job

Shape = tuple[int, ...]
_MOST_KNOWN = 256


class Place(NamedTuple):
    """Where values belong: this rank's `share` of a `whole`. A side lacks the axis `flat`, which is
    counted from x."""
    name: str
    whole: Shape
    share: tuple[slice, ...]
    shape: Shape
    flat: Optional[int]


def place(name: str, whole: Shape, share: tuple[slice, ...], flat: Optional[int] = None) -> Place:
    return Place(name, whole, share, tuple(part.stop - part.start for part in share), flat)


def _interface(name: str, value: Any, kind: str = "__cuda_array_interface__") -> Any:
    """None if the value has none of this kind."""
    try:
        interface = getattr(value, kind, None)
    except Exception as problem:  # as from a tensor that requires its gradient
        raise InputError(f"{name} cannot be read as an array: {problem}") from problem
    if interface is not None and interface.get("mask") is not None:
        raise InputError(f"{name} has a mask. Replace the masked values, and pass a plain array.")
    return interface


def _with_interface(name: str, value: Any) -> Any:
    """The value, or a view of it that can be read where it lies."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    try:
        if hasattr(value, "block_until_ready"):  # JAX may not even have queued its work
            value.block_until_ready()
        if hasattr(value, "__cuda_array_interface__"):
            return value
        device = value.__dlpack_device__()[0]
        if isinstance(value, Array):
            return value._as_if_on_host() if device == _dlpack.CPU else value
        if hasattr(value, "__array__") and device not in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
            return value
        return _dlpack.Borrowed(name, value)
    except InputError:
        raise
    except Exception as problem:
        raise InputError(f"{name} cannot be read as an array: {problem}") from problem


def on_host(name: str, value: Any) -> Any:
    """As a NumPy array, from anywhere."""
    value = _with_interface(name, value)
    if _package_of(value) and _interface(name, value):
        value = value.get() if _package_of(value) == "cupy" else value.cpu()
    return _on_host(name, value)


def _on_host(name: str, value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"{name} has masked values. Replace them, as with its filled().")
    if not isinstance(value, np.ndarray):
        _interface(name, value, "__array_interface__")  # NumPy would drop its mask
    try:
        return np.asarray(value)
    except Exception as problem:
        raise InputError(f"{name} cannot be read as an array: {problem}") from problem


def _describe(name: str, value: Any) -> tuple[Any, dict[str, Any], bool]:
    """The array, its interface, and whether it is on a GPU."""
    interface = _interface(name, value)
    on_gpu = interface is not None
    if interface is None:
        value = _on_host(name, value)
        interface = value.__array_interface__
    if interface["typestr"][1] not in ("fiubV" if on_gpu else "fiub"):  # V: PyTorch's bfloat16
        raise InputError(f"{name} must have real values, not {np.dtype(interface['typestr'])}.")
    return value, interface, on_gpu


def first_gpu(**values: Any) -> Optional[int]:
    """That of the first array which is on one, also within tuples."""
    for name, value in values.items():
        for entry in value if isinstance(value, (tuple, list)) else [value]:
            interface = _interface(name, _with_interface(name, entry))
            if interface and interface["data"][0]:
                return _cuda.gpu_of(interface["data"][0])
    return None


def _package_of(value: Any) -> Optional[str]:
    """If it is one whose arrays on a GPU can be made, and written to."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return next(iter(packages & {"cupy", "torch"}), None)


def _in_place(at: Place, wanted: "np.dtype[Any]", interface: dict[str, Any],
              on_gpu: bool) -> Optional[c.ferry_values]:
    """None if the library cannot use the array as it is."""
    size, address = wanted.itemsize, interface["data"][0]
    steps = [stride if length > 1 else size
             for stride, length in zip(interface.get("strides") or (), at.shape)][::-1]
    if interface["typestr"] != wanted.str or 0 in steps or any(n % size for n in [address, *steps]):
        return None
    if steps and at.flat is not None:
        steps.insert(at.flat, size)
    return c.ferry_values(c.FERRY_ON_DEVICE if on_gpu else c.FERRY_ON_HOST, address,
                          stride=tuple(step // size for step in steps), name=at.name.encode())


def _assign(to: Any, values: Any) -> None:
    if isinstance(to, Array):
        to._set(values)
    else:
        to[...] = values


def _refuse_shape(at: Place, found: Shape) -> InputError:
    wanted = f"{at.shape}" + f" for this rank's subdomain, or {at.whole}" * (at.whole != at.shape)
    hint = " Was it transposed?" if found[::-1] in (at.shape, at.whole) else ""
    return InputError(f"{at.name} has shape {found}, but the solver needs {wanted}.{hint}")


class Arguments:
    """Passes values to a solver's calls, and keeps their copies alive until it is cleared."""

    def __init__(self, job: Job, dtype: "np.dtype[Any]") -> None:
        self._job, self._dtype = job, dtype
        self._known: dict[object, c.ferry_values] = {}
        self.clear()

    def clear(self) -> None:
        self._arrays: list[Any] = []
        self._one_on_gpu: Any = None
        self.copied_out: Any = None

    def _zeros(self, shape: Shape, on_gpu_like: Any) -> Any:
        if on_gpu_like is None:
            return np.zeros(shape, self._dtype)
        if _package_of(on_gpu_like) == "cupy":
            with on_gpu_like.device:
                return sys.modules["cupy"].zeros(shape, self._dtype)
        if _package_of(on_gpu_like) == "torch":
            dtype = getattr(sys.modules["torch"], self._dtype.name)
            return on_gpu_like.new_zeros(shape, dtype=dtype)
        return _device_array.empty(self._job.device, shape, self._dtype)._fill(0)

    def _workable(self, name: str, array: Any, interface: dict[str, Any], on_gpu: bool) -> Any:
        """The array in a form that we can slice and copy. Our own kernels know only floats."""
        if not on_gpu or _package_of(array):
            return array
        if interface["data"][0]:
            self._job.check_gpu_array(name, interface["data"][0])
        own = _device_array.borrowed(self._job.device, array, interface)
        if own is None and not hasattr(array, "__array__"):
            raise InputError(f"{name} is on a GPU with values of {np.dtype(interface['typestr'])}. "
                             "Convert them to float32 or float64.")
        return _on_host(name, array) if own is None else own

    def _take(self, at: Place, array: Any, interface: dict[str, Any],
              on_gpu: bool) -> c.ferry_values:
        """The array, or else a copy of it, goes to the end of the list."""
        if on_gpu and interface["data"][0]:
            self._job.check_gpu_array(at.name, interface["data"][0])
            self._one_on_gpu = array
        values = _in_place(at, self._dtype, interface, on_gpu)
        if values is None:
            copy = self._zeros(at.shape, array if on_gpu else None)
            _assign(copy, self._workable(at.name, array, interface, on_gpu))
            return self._take(at, *_describe(at.name, copy))
        self._arrays.append(array)
        return values

    def _read(self, at: Place, value: Any) -> c.ferry_values:
        array, interface, on_gpu = _describe(at.name, value)
        shape = tuple(interface["shape"])
        if shape == at.shape:
            return self._take(at, array, interface, on_gpu)
        if shape == at.whole:
            whole = self._workable(at.name, array, interface, on_gpu)
            part = whole._part(*at.share) if isinstance(whole, Array) else whole[at.share]
            return self._take(at, *_describe(at.name, part))
        if shape:
            raise _refuse_shape(at, shape)
        one = self._workable(at.name, array, {**interface, "shape": (1,), "strides": None}, on_gpu)
        return self.values_of(at, float(np.asarray(one)[0] if isinstance(one, Array) else one))

    def _write(self, at: Place, out: Any) -> c.ferry_values:
        array, interface, on_gpu = _describe(at.name, out)
        if tuple(interface["shape"]) != at.shape:
            raise _refuse_shape(at, tuple(interface["shape"]))
        is_a_copy = (array is not out and array.size
                     and not np.may_share_memory(array, np.asarray(out)))
        if interface["data"][1] or is_a_copy or interface["typestr"][1] not in "fV":
            raise InputError("out must be an array of floats that can be written to.")
        values = self._take(at, array, interface, on_gpu)
        if self._arrays[-1] is not array:
            target = self._workable(at.name, array, interface, on_gpu)
            if on_gpu and isinstance(target, np.ndarray):
                raise InputError("out must have values of float32 or float64.")
            self.copied_out = target, self._arrays[-1]
        return values

    def values_of(self, at: Place, value: Any, is_out: bool = False) -> c.ferry_values:
        """Of a number, or of an array for the whole or for the share.

        A time loop passes the same arrays of the GPU again and again, and to check them each time
        would take a tenth as long as a small solve. So those that are used in place are noted."""
        if isinstance(value, (int, float)) and not is_out:
            return c.ferry_values(c.FERRY_NUMBER, None, value, name=at.name.encode())
        face = _interface(at.name, value)
        if face is None or hasattr(value, "block_until_ready"):
            value = _with_interface(at.name, value)
            face = _interface(at.name, value)
        key = face and (at.name, face["data"], face["shape"], face.get("strides"), face["typestr"])
        values = self._known.get(key)
        if values is not None:
            self._arrays.append(value)
            self._one_on_gpu = value
            return values
        values = self._write(at, value) if is_out else self._read(at, value)
        if len(self._known) == _MOST_KNOWN:
            self._known.clear()
        if face and values.data and self._arrays[-1] is value:
            self._known[key] = values
        return values

    def new_array(self, at: Place) -> Any:
        """On the GPU if an input is."""
        return self._zeros(at.shape, self._one_on_gpu)

    def checked(self, at: Place, value: Any) -> Any:
        """A NumPy array or an Array, of the share's shape and of our type."""
        values = self.values_of(at, value)
        if values.kind == c.FERRY_NUMBER:
            return np.broadcast_to(np.array(values.number, self._dtype), at.shape)
        array, interface, on_gpu = _describe(at.name, self._arrays[-1])
        return _device_array.borrowed(self._job.device, array, interface) if on_gpu else array

    def wait(self) -> None:
        """Before the call: the GPU may still be writing the inputs, or reading `out`."""
        if self._one_on_gpu is not None:
            self._job.gpu.wait()

    def write_back(self) -> None:
        out, copy = self.copied_out
        _assign(out, copy)
        self.wait()
