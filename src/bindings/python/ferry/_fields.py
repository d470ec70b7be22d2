"""A simulation's fields by name, and their views. Use these only with the LOCK."""
import weakref
from typing import Any

import numpy as np

from . import _library as c
from ._arrays import Arguments, place
from ._device_array import Array, Memory, Shape, _call, empty
from ._errors import InputError
from ._job import Job
from ._session import library


def _overlap(a: Any, b: Any) -> bool:
    """By their addresses alone."""
    return bool(np.may_share_memory(*(x._as_if_on_host() if isinstance(x, Array) else x
                                      for x in (a, b))))


def _fits_mask(values: Any) -> bool:
    return bool((values == values.clip(0, 255).astype("u1")).all())


class Fields:
    """An array of fields, such as f[19], goes by the names of its components too."""

    def __init__(self, session: int, job: Job, declared: list[dict[str, Any]], shape: Shape,
                 share: tuple[slice, ...]) -> None:
        self._session, self._job, self._shape, self._share = session, job, shape, share
        self._own_names = [field["name"] for field in declared]
        self._masks = {number for number, field in enumerate(declared) if field["is_mask"]}
        self._viewless = self._masks | {number for number, field in enumerate(declared)
                                        if field["is_regional"]}
        self._numbers: dict[str, list[int]] = {}
        for number, field in enumerate(declared):
            if not field["is_temporary"]:
                self._numbers.setdefault(field["array"], []).append(number)
        self.names = tuple(self._numbers)
        self._numbers.update({self._own_names[k]: [k] for ks in self._numbers.values() for k in ks})
        self.dtype = self._view(0, Memory(job.device)).dtype
        self._viewed: "weakref.WeakValueDictionary[int, Memory]" = weakref.WeakValueDictionary()

    def numbers(self, name: object) -> list[int]:
        if not isinstance(name, str) or name not in self._numbers:
            raise InputError(f"this stencil has no field {name!r}. It has {', '.join(self.names)}.")
        return self._numbers[name]

    def _view(self, number: int, memory: Memory) -> Array:
        found = library().ferry_session_field(self._session, number)
        dtype, axes = np.dtype("f4" if found.type == c.FERRY_F32 else "f8"), len(self._shape)
        return Array(memory, found.values, tuple(found.size[:axes][::-1]),
                     tuple(dtype.itemsize * step for step in found.stride[:axes][::-1]), dtype)

    def view(self, number: int) -> Array:
        return self._view(number, self._viewed.setdefault(number, Memory(self._job.device)))

    def _room(self) -> Array:
        return empty(self._job.device, tuple(part.stop - part.start for part in self._share),
                     self.dtype)

    def _copy_of(self, number: int) -> Any:
        """For a mask, or a regional field, whose memory is not an array of the dtype."""
        room = self._room()
        _call(library().ferry_session_copy_field, self._session, number, room._strided(), False)
        return room[...]

    def get(self, name: str) -> Any:
        arrays = tuple(self._copy_of(number) if number in self._viewless else self.view(number)
                       for number in self.numbers(name))
        return arrays[0] if name in self._own_names else arrays

    def set(self, number: int, values: Any) -> None:
        if number not in self._viewless:
            return self.view(number)._set(values)
        room = self._room()
        room._set(values)
        _call(library().ferry_session_copy_field, self._session, number, room._strided(), True)

    def viewed(self) -> list[bool]:
        return [number in self._viewed for number in range(len(self._own_names))]

    def release(self) -> None:
        """Before the session ends: views take over their memory."""
        for number, memory in self._viewed.items():
            memory.own(library().ferry_session_release_field(self._session, number))

    def _components(self, name: str, values: Any) -> list[Any]:
        count = len(self.numbers(name))
        if name in self._own_names or not (isinstance(values, (tuple, list)) or np.ndim(values)):
            return [values] * count
        if len(values) != count:
            raise InputError(f"{name} has {count} components, along its first axis, not "
                             f"{len(values)}.")
        return [values[k] for k in range(count)]

    def check(self, name: str, values: Any) -> list[Any]:
        """Returns each component's values, in memory that setting the fields cannot change."""
        numbers, checked = self.numbers(name), []
        changed = range(len(self._own_names)) if len(numbers) > 1 else numbers
        for number, given in zip(numbers, self._components(name, values)):
            arguments, own_name = Arguments(self._job, self.dtype), self._own_names[number]
            with np.errstate(over="ignore"):
                array = arguments.checked(place(own_name, self._shape, self._share), given)
            arguments.wait()
            if not (library().ferry_session_is_finite(self._session, array._strided())
                    if isinstance(array, Array) else np.isfinite([array.min(), array.max()]).all()):
                raise InputError(f"the values for {own_name} must be finite in {self.dtype}.")
            if number in self._masks and not _fits_mask(array[...]):
                raise InputError(f"the mask {own_name} holds whole numbers from 0 to 255.")
            is_own = any(_overlap(array, self.view(other))
                         for other in changed if other not in self._viewless)
            checked.append(array.copy() if is_own else array)
        return checked
