"""A simulation's keywords become ./stencil's options, and its messages speak of keywords again."""
import difflib
import numbers
import os
import re
from pathlib import Path
from typing import Any, Callable, Mapping

import numpy as np

from ._arrays import on_host
from ._errors import InputError
from ._options import _kinds_by_side, count, x_first


def keyword_of(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")


def number(name: str, value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, (str, bytes)) or np.ndim(value) or np.iscomplexobj(value) or not hasattr(
            value, "__float__"):
        raise InputError(f"{name} takes a number, not {value!r}.")
    return repr(float(value)).removesuffix(".0" * (abs(float(value)) < 2 ** 24))


def _point(name: str, point: Any, axes: int) -> str:
    """(y, x) or ("v", y, x) becomes x,y or v@x,y."""
    entries = list(point) if isinstance(point, (tuple, list)) or np.ndim(point) else [point]
    field = f"{entries.pop(0)}@" if entries and isinstance(entries[0], str) else ""
    if len(entries) != axes:
        raise InputError(f"each of the {name} has {axes} coordinates, perhaps after a field's "
                         f"name, unlike {point!r}.")
    return field + ",".join(number(name, entry) for entry in entries[::-1])


class Keywords:
    """Arrays reach the library as files, in the folder that `scratch` gives."""

    def __init__(self, declared: dict[str, Any], scratch: Callable[[], Path]) -> None:
        self._axes: int = declared["axes"]
        self._scratch = scratch
        self._parameters = {parameter["name"] for parameter in declared["parameters"]}
        self._options = {keyword_of(name): option for option in declared["options"][::-1]
                         for name in (option["name"], option["alias"]) if name}

    def _text(self, name: str, kind: str, value: Any) -> str:
        if name in self._parameters:
            return number(name, value)
        if isinstance(value, (str, os.PathLike)):
            return os.fsdecode(value)
        if name.partition("_")[0] == "bc":
            return ",".join(_kinds_by_side(value, self._axes))
        if kind.startswith("LIST"):
            return ":".join(_point(name, point, self._axes) for point in value) or "none"
        if kind == "FILE":
            if name != "signals" and not name.startswith("input"):
                raise InputError(f"{name} takes a file's name, not a {type(value).__name__}.")
            path = self._scratch() / f"{name}.npy"
            np.save(path, on_host(name, value))
            return str(path)
        if np.ndim(value) and "..." in kind:
            return ("x" if name == "grid" else ",").join(
                number(name, entry) for entry in x_first(name, list(value), self._axes))
        return number(name, value)

    def _words(self, name: str, value: Any) -> list[str]:
        is_truth = isinstance(value, (bool, np.bool_))
        if name not in self._options and f"no_{name}" in self._options and is_truth:
            name, value = f"no_{name}", not value
        if name not in self._options:
            known = [*self._options, "check", "comm", "device", "flags", "progress", "shape"]
            likely = difflib.get_close_matches(name, known, 1)
            raise InputError(f"this stencil has no keyword {name!r}."
                             + (f" Did you mean {likely[0]}?" if likely else ""))
        option = self._options[name]
        if option["is_flag"] and is_truth:
            return [option["name"]] * bool(value)
        if not option["value"]:
            raise InputError(f"{name} is True or False, not {value!r}.")
        text = self._text(name, option["value"], value)
        if "\0" in text:
            raise InputError(f"{name} has a null character.")
        return [f"{option['name']}={text}"]

    def words(self, shape: Any, keywords: Mapping[str, Any]) -> list[str]:
        sizes = {}
        if shape is not None:
            given = list(shape) if np.ndim(shape) == 1 else [shape] * (np.ndim(shape) == 0)
            sizes = {f"n{axis}": count("shape", size, 1)
                     for axis, size in zip("xyz", x_first("shape", given, self._axes))}
        if set(sizes) & set(keywords):
            raise InputError("give shape, or nx and the like, not both.")
        return [word for name, value in {**sizes, **keywords}.items() if value is not None
                for word in self._words(name, value)]

    def translate(self, message: str) -> str:
        def keyword(found: "re.Match[str]") -> str:
            name = keyword_of(found[0])
            return f"`{name}`" if name in self._options else found[0]

        message = re.sub(r"(?<![\w/-])--\w[\w-]*", keyword, message)
        return message.replace("the solver", "the simulation")
