"""The functions of src/bindings/session.h, and those that go with them."""
import functools
import json
from ctypes import (CDLL, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t,
                    c_uint64, c_void_p, create_string_buffer)
from typing import Any

from . import _library as c

FERRY_SIMULATION_FINISHED, FERRY_SIMULATION_AT_UNTIL, FERRY_ENDLESS = 2, 4, 10 ** 15


class ferry_strided(Structure):
    _fields_ = [("values", c_void_p), ("type", c_int), ("size", c_int64 * 3),
                ("stride", c_int64 * 3)]


class ferry_range(Structure):
    _fields_ = [("begin", c_int64), ("size", c_int64)]


_error, _device, _strided = POINTER(c.ferry_error), POINTER(c.ferry_device), POINTER(ferry_strided)
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "ferry_describe_build": (c_size_t, c_char_p, c_size_t),
    "ferry_session_describe": (c_size_t, c_void_p, c_char_p, c_size_t),
    "ferry_session_agree": (c_bool, c_void_p, c_uint64, _error),
    "ferry_session_close": (None, c_void_p),
    "ferry_session_simulation": (c_void_p, c_void_p),
    "ferry_session_step": (c_int64, c_void_p),
    "ferry_session_begin_steps": (None, c_void_p, c_int64, c_double),
    "ferry_session_take_steps": (c_bool, c_void_p, _error),
    "ferry_session_end_steps": (c_int, c_void_p, POINTER(c_bool), _error),
    "ferry_session_field": (ferry_strided, c_void_p, c_int),
    "ferry_session_copy_field": (c_bool, c_void_p, c_int, _strided, c_bool, _error),
    "ferry_session_is_finite": (c_bool, c_void_p, _strided),
    "ferry_session_release_field": (c_void_p, c_void_p, c_int),
    "ferry_session_totals": (c_bool, c_void_p, POINTER(c_double), _error),
    "ferry_session_write": (c_bool, c_void_p, c_int, c_int, c_char_p, c_bool, _error),
    "ferry_simulation_checkpoint": (c_bool, c_void_p, _error),
    "ferry_simulation_end": (c_bool, c_void_p, c_bool, _error),
    "ferry_simulation_take_field": (c_bool, c_void_p, c_int, _error),
    "ferry_simulation_parameter": (c_double, c_void_p, c_int),
    "ferry_simulation_set_parameter": (c_bool, c_void_p, c_int, c_double, _error),
    "ferry_simulation_read_traces": (c_bool, c_void_p, ferry_range, c_void_p, _error),
    "ferry_strided_copy": (c_bool, _device, _strided, _strided, _error),
    "ferry_device_alloc": (c_void_p, _device, c_int64, _error),
    "ferry_device_free": (None, _device, c_void_p),
    "ferry_copy_to_device": (c_bool, _device, c_void_p, c_void_p, c_int64, _error),
    "ferry_copy_from_device": (c_bool, _device, c_void_p, c_void_p, c_int64, _error),
}
MODULE_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "ferry_module_describe": (c_size_t, c_char_p, c_size_t),
    "ferry_module_open": (c_void_p, c_void_p, c_int, POINTER(c_char_p), _error),
}


@functools.lru_cache(maxsize=None)
def library() -> CDLL:
    return c.declare(c.library(), _FUNCTIONS)


def described(function: Any, *arguments: object) -> Any:
    text = create_string_buffer(1 << 12)
    while (length := function(*arguments, text, len(text))) > len(text):
        text = create_string_buffer(length)
    return json.loads(text.raw[:length])
