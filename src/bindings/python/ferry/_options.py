"""Keywords become a solver's options. Python lists axes as arrays do, and the library x first."""
import operator
from ctypes import c_double, pointer
from typing import Any, Mapping, Optional, Sequence, TypeVar, Union

import numpy as np

from . import _library as c
from ._errors import InputError

SIDES = ("west", "east", "south", "north", "bottom", "top")
Boundaries = Union[str, Mapping[str, str], Sequence[Union[str, Sequence[str]]]]
_Meaning = TypeVar("_Meaning")

_PRECISIONS = {"f64": c.FERRY_F64, "f32": c.FERRY_F32}
_HALOS = {"auto": c.FERRY_HALOS_AUTO, "staged": c.FERRY_HALOS_STAGED,
          "direct": c.FERRY_HALOS_DIRECT, "ipc": c.FERRY_HALOS_IPC, "shared": c.FERRY_HALOS_SHARED}
_KINDS = {"dirichlet": c.FERRY_BC_DIRICHLET, "neumann": c.FERRY_BC_NEUMANN,
          "periodic": c.FERRY_BC_PERIODIC, "open": c.FERRY_BC_OPEN}
_METHODS = {"auto": c.FERRY_METHOD_AUTO, "direct": c.FERRY_METHOD_DIRECT,
            "multigrid": c.FERRY_METHOD_MULTIGRID, "algebraic": c.FERRY_METHOD_ALGEBRAIC,
            "jacobi": c.FERRY_METHOD_JACOBI}


def choice(name: str, word: object, meanings: Mapping[str, _Meaning]) -> _Meaning:
    if not isinstance(word, str) or word not in meanings:
        raise InputError(f"{name} must be {' or '.join(map(repr, meanings))}, not {word!r}.")
    return meanings[word]


def count(name: str, value: Any, least: int, bits: int = 63) -> int:
    """ctypes would wrap a large one round in silence."""
    if not hasattr(value, "__index__") or not least <= operator.index(value) < 2 ** bits:
        raise InputError(f"{name} takes whole numbers from {least} to 2**{bits} - 1, not "
                         f"{value!r}.")
    return operator.index(value)


def positive(name: str, value: Any) -> float:
    """The library would take 0 for the default."""
    if getattr(value, "ndim", 0):
        raise InputError(f"{name} takes numbers, not arrays.")
    if not hasattr(value, "__float__") or not 0 < float(value) < float("inf"):
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def x_first(name: str, values: Any, axes: int) -> list[Any]:
    if not isinstance(values, (tuple, list)) or len(values) != axes:
        given = len(values) if isinstance(values, (tuple, list)) else type(values).__name__
        raise InputError(f"{name} needs a tuple of {axes}, one for each axis, not {given}."
                         + " A field must be an array." * (name == "coefficient"))
    return list(values)[::-1]


def grid_shape(shape: Any) -> tuple[int, ...]:
    if np.ndim(shape) != 1 or len(shape) not in (2, 3):
        found = f"an array of shape {np.shape(shape)}" if np.size(shape) > 9 else repr(shape)
        raise InputError(f"a grid's shape is (ny, nx) or (nz, ny, nx), not {found}.")
    return tuple(count("shape", size, 1) for size in shape)


def _kinds_by_side(bc: Boundaries, axes: int) -> list[Any]:
    sides = SIDES[:2 * axes]
    if isinstance(bc, str):
        kinds = bc.split(",") if "," in bc else [bc] * len(sides)
    elif isinstance(bc, Mapping):
        kinds = [bc.get(side, "dirichlet") for side in sides] if set(bc) <= set(sides) else []
    elif isinstance(bc, (tuple, list)) and len(bc) == axes:
        pairs = [(ends, ends) if isinstance(ends, str) else ends for ends in bc[::-1]]
        kinds = [kind for pair in pairs if np.shape(pair) == (2,) for kind in pair]
    else:
        kinds = []
    if len(kinds) != len(sides):
        raise InputError(f"bc cannot be {bc!r}. Give one kind; a kind or a pair for each of {axes} "
                         f"axes; or a dict, or a string with commas, for {', '.join(sides)}.")
    return kinds


def _set_boundaries(options: c.ferry_poisson_options, bc: Boundaries, axes: int) -> None:
    for side, kind in enumerate(_kinds_by_side(bc, axes)):
        word, _, transfer = str(kind).strip().partition(":")
        try:
            if word == "robin":
                options.sides[side], options.robin[side] = c.FERRY_BC_ROBIN, float(transfer)
            else:
                options.sides[side] = _KINDS[str(kind).strip()]
        except (KeyError, ValueError):
            raise InputError(f"bc has {kind!r} for the {SIDES[side]} side, which is none of "
                             "'dirichlet', 'neumann', 'periodic', 'open' and 'robin:H' with a "
                             "number for H.") from None


def _set_spacing(options: c.ferry_poisson_options, spacing: Any, axes: int) -> None:
    is_list = isinstance(spacing, (tuple, list)) or np.ndim(spacing) > 0
    given = list(spacing) if is_list else [spacing] * axes
    options.spacing[:axes] = [positive("spacing", h) for h in x_first("spacing", given, axes)]


def _set_coordinates(options: c.ferry_poisson_options, coordinates: Any, axes: int) -> None:
    for axis, given in enumerate(x_first("coordinates", coordinates, axes)):
        try:
            positions = np.asarray(given.tolist() if hasattr(given, "tolist") else given, float)
        except (TypeError, ValueError):
            positions = np.empty((0, 0))
        if positions.ndim > 1:
            raise InputError("coordinates takes a spacing or a list of positions for each axis, "
                             f"but that for {'xyz'[axis]} is neither.")
        if positions.ndim == 0:
            options.spacing[axis] = positive("a spacing in coordinates", float(positions))
            continue
        if "float32" in str(getattr(given, "dtype", "")):
            positions = evened(positions, is_f32=True)
        options.coordinates[axis] = c.ferry_positions((c_double * len(positions))(*positions),
                                                      len(positions))


def evened(positions: Any, is_f32: bool, of_step: float = 0) -> Any:
    """Even steps, if only rounding and that part of a step keep the positions from them."""
    copy = np.array(positions, float, order="C")
    c.library().ferry_positions_undo_rounding(copy.ctypes.data, copy.size, is_f32, of_step)
    return copy


def _set_division(options: c.ferry_poisson_options, grid: Optional[Sequence[int]],
                  share: Optional[Sequence[slice]], axes: int) -> None:
    if grid is not None and share is not None:
        raise InputError("give grid or share, not both.")
    if grid is not None:
        options.ranks[:axes] = [count("grid", n, 1, 31) for n in x_first("grid", grid, axes)]
    if share is not None:
        box = c.ferry_box(high=(1, 1, 1))
        for axis, part in enumerate(x_first("share", share, axes)):
            if not isinstance(part, slice) or part.step not in (None, 1):
                raise InputError(f"share takes slices without a step, not {part!r}.")
            low, high, _ = part.indices(options.size[axis])
            box.low[axis], box.high[axis] = low, max(low, high)
        options.share = pointer(box)


def solver_options(shape: tuple[int, ...], spacing: Any, coordinates: Any,
                   centrings: Sequence[Optional[str]], bc: Boundaries, precision: str, method: str,
                   grid: Optional[Sequence[int]], share: Optional[Sequence[slice]],
                   halo: str) -> c.ferry_poisson_options:
    """`centrings` are the keyword's two spellings."""
    centring, *again = [word for word in centrings if word is not None] or ["point"]
    if again:
        raise InputError("give centring or centering, not both.")
    options = c.ferry_poisson_options(
        size=shape[::-1], cells=choice("centring", centring, {"point": False, "cell": True}),
        type=choice("precision", precision, _PRECISIONS), path=choice("halo", halo, _HALOS),
        method=choice("method", method, _METHODS), robin_is_given=True)
    if spacing is not None and coordinates is not None:
        raise InputError("give spacing or coordinates, not both.")
    if coordinates is not None:
        _set_coordinates(options, coordinates, len(shape))
    if spacing is not None:
        _set_spacing(options, spacing, len(shape))
    _set_boundaries(options, bc, len(shape))
    _set_division(options, grid, share, len(shape))
    return options
