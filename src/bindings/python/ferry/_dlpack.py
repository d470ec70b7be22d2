"""DLPack's structs, and other libraries' arrays by their means."""
from ctypes import (POINTER, PYFUNCTYPE, Structure, c_char_p, c_int32, c_int64, c_uint8, c_uint16,
                    c_uint32, c_uint64, c_void_p, py_object, pythonapi)
from typing import Any

from ._errors import InputError

CPU, CUDA, CUDA_HOST, ROCM, CUDA_MANAGED = 1, 2, 3, 10, 13
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_READ_ONLY, _IS_COPIED = 1, 2

_name_of = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
_pointer_of = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


class _Tensor(Structure):
    _fields_ = [("data", c_void_p), ("device", c_int32 * 2), ("ndim", c_int32), ("code", c_uint8),
                ("bits", c_uint8), ("lanes", c_uint16), ("shape", POINTER(c_int64)),
                ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)]


class _Versioned(Structure):
    _fields_ = [("version", c_uint32 * 2), ("context", c_void_p), ("deleter", c_void_p),
                ("flags", c_uint64), ("tensor", _Tensor)]


def _open(capsule: Any) -> tuple[_Tensor, int]:
    """The tensor, and its flags."""
    name = _name_of(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_pointer_of(capsule, name)), 0
    versioned = _Versioned.from_address(_pointer_of(capsule, b"dltensor_versioned"))
    return versioned.tensor, versioned.flags


def relabel(capsule: Any, device: tuple[int, int]) -> Any:
    """NumPy makes our capsules, and takes all memory for the host's."""
    _open(capsule)[0].device[:] = device
    return capsule


class Borrowed:
    """Any library's array, with NumPy's interface or the GPU libraries'. The capsule is never
    marked as used, so it gives the array back when this goes."""

    def __init__(self, name: str, value: Any) -> None:
        try:
            self._capsule = value.__dlpack__(max_version=(1, 0))
        except TypeError:  # from before version 1
            self._capsule = value.__dlpack__()
        tensor, flags = _open(self._capsule)
        if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
            raise InputError(f"{name} has values of a type that NumPy lacks. Convert them.")
        if tensor.device[0] not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
            raise InputError(f"{name} is on DLPack's device {tensor.device[0]}, but only the CPU's "
                             "and NVIDIA's arrays are taken. Copy it to the host.")
        size, axes = tensor.bits // 8, range(tensor.ndim)
        interface = {
            "version": 3, "shape": tuple(tensor.shape[a] for a in axes),
            "strides": tuple(size * tensor.strides[a] for a in axes) if tensor.strides else None,
            "typestr": f"{'|' if size == 1 else '<'}{_KINDS[tensor.code]}{size}",
            "data": ((tensor.data or 0) + tensor.byte_offset,
                     bool(flags & (_READ_ONLY | _IS_COPIED)))}
        on_host = tensor.device[0] in (CPU, CUDA_HOST)
        setattr(self, "__array_interface__" if on_host else "__cuda_array_interface__", interface)
