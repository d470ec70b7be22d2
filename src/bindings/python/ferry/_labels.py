"""An xarray's dimensions and coordinates give the grid, by the rules for a netCDF variable's."""
import sys
from ctypes import Structure, byref, c_bool, c_char, c_char_p
from typing import Any, Optional

import numpy as np

from . import _library as c
from ._errors import InputError
from ._job import warn
from ._options import SIDES, evened

_FIELDS = ("source", "initial", "shift", "fixed", "coefficient", "out")  # the first one leads
_PER_AXIS = ("spacing", "coordinates", "bc", "coefficient", "faces", "grid", "shape")
_ATTRIBUTES = ("units", "axis", "positive", "standard_name")
_DECIMAL_SLACK = 1e-3  # of a spacing, for coordinates with few digits


class _Meaning(Structure):
    _fields_ = [("role", c_char), ("points_down", c_bool), ("is_angle", c_bool),
                ("unit", c_char * 64)]


def _meaning_of(labels: Any) -> _Meaning:
    meaning = _Meaning()
    texts = [str(labels.attrs.get(key, "")).encode() for key in _ATTRIBUTES]
    has_numbers = labels.dtype.kind in "fiu" and labels.ndim == 1 and labels.size
    middle = labels.values[[0, -1]].mean() if has_numbers else 0
    c.library().ferry_axis_meaning_of(str(labels.name).encode(), (c_char_p * 4)(*texts),
                                      middle, byref(meaning))
    return meaning


def _tells_of_space(labels: Any) -> bool:
    return labels.dtype.kind in "fiu" and _meaning_of(labels).role in (b"X", b"Y", b"Z")


def _places_along(array: Any, dimension: Any) -> Any:
    """A dimension may only count, beside other coordinates with the places."""
    own = array[dimension]
    if _meaning_of(own).role == b"T" or (dimension in array.coords and _tells_of_space(own)):
        return own
    others = [labels for labels in array.coords.values()
              if dimension in labels.dims and _tells_of_space(labels)]
    return min(others, key=np.ndim, default=own)


class _Axis:
    """`positions` rise, or are None; they are heights where the coordinates are depths."""

    def __init__(self, name: str, array: Any, dimension: Any) -> None:
        labels = _places_along(array, dimension)
        self.is_curvilinear = labels.ndim > 1
        labels = array[dimension] if self.is_curvilinear else labels
        meaning = _meaning_of(labels)
        self.dimension, self.unit = dimension, meaning.unit.decode().lower()
        self.role = "T" if labels.dtype.kind in "mM" else meaning.role.strip(b"\0").decode()
        self.positions: Any = None
        self.sign = -1 if meaning.points_down else 1
        self.bounds = labels.attrs.get("bounds") or labels.encoding.get("bounds")
        self.is_reversed, self.is_angle, self.rounding = False, False, 0.0
        if labels.name not in array.coords or labels.dtype.kind not in "fiu" or labels.size < 2:
            return
        positions = labels.values.astype(float) * self.sign
        self.is_reversed, self.is_angle = positions[-1] < positions[0], meaning.is_angle
        positions = positions[::-1] if self.is_reversed else positions
        if self.role != "T" and not (np.diff(positions) > 0).all():
            raise InputError(f"{name} has coordinates {dimension!r} that neither rise nor fall. "
                             "Sort it along them.")
        self.rounding = 4 * float(np.finfo("f4" if labels.dtype == "f4" else "f8").eps)
        self.positions = evened(positions, labels.dtype == "f4", _DECIMAL_SLACK)

    def has_spacing(self, spacing: float, may_vary: bool) -> bool:
        """A stretched grid's outer faces, and so its mean spacing, do not follow from points."""
        if self.positions is None:
            return True
        steps = np.diff(self.positions)
        slack = _DECIMAL_SLACK * spacing + self.rounding * np.abs(self.positions).max()
        return bool(steps.min() - slack <= spacing <= steps.max() + slack
                    and (may_vary or np.ptp(steps) <= 2 * slack))

    @property
    def has_stretched_cells(self) -> bool:
        steps = np.diff([0, 1] if self.positions is None else self.positions)
        return bool(self.bounds and np.ptp(steps) > 1e-6 * steps.mean())

    def take_places(self, given: Any) -> Any:
        """They may run as the array does, or be pairs of bounds. Those that rise are heights."""
        places = np.asarray(given)
        if places.dtype.kind not in "fiu" or self.positions is None:
            return given
        if places.shape == (len(self.positions), 2):
            pairs = np.sort(self.sign * places[::-1 if self.is_reversed else 1])
            return np.append(pairs[:, 0], pairs[-1, 1])
        falls = places.ndim == 1 and places.size > 1 and places[0] > places[-1]
        return places[::-1] if falls and self.is_reversed and self.sign > 0 else given

    def faces_midway(self, name: str) -> Any:
        """And as far beyond the outer points. A DataArray does not carry its dataset's bounds."""
        if self.has_stretched_cells:
            raise InputError(f"the cells of {name} have their faces along {self.dimension!r} in "
                             f"{self.bounds!r} of its dataset. Pass those in `coordinates`, beside "
                             "the other axes' bounds or spacings.")
        padded = np.pad(self.positions, 1, "reflect", reflect_type="odd")
        return evened((padded[1:] + padded[:-1]) / 2, False, 1e-9)

    def is_near(self, low: Any, high: Any) -> bool:
        """Whether each position lies between those, within its digits."""
        own = self.positions
        slack = _DECIMAL_SLACK * np.gradient(own) + self.rounding * np.abs(own).max()
        return bool(((own >= low - slack) & (own <= high + slack)).all())


def _is_labelled(value: Any) -> bool:
    return "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].DataArray)


def _axes_of(name: str, array: Any) -> list[_Axis]:
    axes = [_Axis(name, array, dimension) for dimension in array.dims]
    for axis, size in zip(axes, array.shape):
        if axis.role == "T" and size > 1:
            raise InputError(f"{name} has {size} records along {axis.dimension!r}, which is time "
                             f"and not space. Pass one, as {name}.isel({axis.dimension}=0).")
    return [axis for axis in axes if axis.role != "T"]


def _in_order(axes: list[_Axis]) -> list[int]:
    """Their indices, z first. One without a role takes the first that is left, from the last on."""
    left = [role for role in "XYZ" if role not in [axis.role for axis in axes]]
    roles = [axis.role or (left or ["Z"]).pop(0) for axis in axes[::-1]][::-1]
    return sorted(range(len(axes)), key=lambda k: -ord(roles[k]))


def _are_lengths(axes: list[_Axis]) -> bool:
    return (len({axis.unit for axis in axes} - {""}) < 2
            and not any(axis.is_angle or axis.is_curvilinear for axis in axes))


def check_fit(spacing: tuple[float, ...], is_stretched: bool, **given: Any) -> None:
    """A solver that has been made takes values as they lie, so their labels must suit its grid."""
    for name, value in given.items():
        for array in filter(_is_labelled, value if isinstance(value, (tuple, list)) else [value]):
            axes = _axes_of(name, array)
            fits = _in_order(axes) == list(range(len(axes))) and not any(
                axis.is_reversed for axis in axes)
            if len(axes) == len(spacing) and _are_lengths(axes):
                fits &= all(axis.has_spacing(own, is_stretched) for axis, own in zip(axes, spacing))
            if not fits:
                raise InputError(f"the coordinates of {name} have another order, direction or "
                                 "spacing than this solver's grid. Make them (z, y, x) and rising, "
                                 "and give Poisson their spacing, or use ferry.solve. Pass "
                                 f"{name}.values to ignore them.")


class Labels:
    """Of the first array that has any. Plain arrays, and tuples, are taken to run as it does."""

    def __init__(self, name: str, lead: Any) -> None:
        self._name, self._lead = name, lead
        axes = _axes_of(name, lead)
        self._order = _in_order(axes)
        self._axes = [axes[k] for k in self._order]

    def _turned(self, values: Any, own: list[int]) -> Any:
        """`own` are the grid's axes that it has, z first."""
        if getattr(values, "ndim", None) == self._lead.ndim > len(self._axes):
            values = values.reshape([n for n, dimension in zip(values.shape, self._lead.dims)
                                     if dimension in [axis.dimension for axis in self._axes]])
        if np.ndim(values) != len(own):
            return values
        stored = sorted(self._order[k] for k in own)
        values = np.transpose(values, [stored.index(self._order[k]) for k in own])
        return values[tuple(slice(None, None, -1 if self._axes[k].is_reversed else 1) for k in own)]

    def _match(self, axes: list[_Axis], own: list[int]) -> list[_Axis]:
        matched = [next((axis for axis in axes if axis.dimension == self._axes[k].dimension
                         or (axis.role and axis.role == self._axes[k].role)), None) for k in own]
        rest = [axes[k] for k in _in_order(axes) if axes[k] not in matched]
        return [axis or rest.pop(0) for axis in matched]

    def _aligned(self, name: str, value: Any, own: list[int]) -> Any:
        if not _is_labelled(value):
            return self._turned(value, own)
        axes = _axes_of(name, value)
        if len(axes) != len(own):
            return value.data
        axes, steps = self._match(axes, own), []
        for axis, known in zip(axes, (self._axes[k] for k in own)):
            steps.append(-1 if (known if axis.positions is None else axis).is_reversed else 1)
            if known.positions is None and np.size(axis.positions) == self._size(known):
                known.positions, known.unit = axis.positions, axis.unit
                known.rounding, known.is_angle = axis.rounding, axis.is_angle
            if ((axis.role and known.role and axis.role != known.role)
                    or (axis.unit and known.unit and axis.unit != known.unit)
                    or (np.size(axis.positions) == np.size(known.positions) > 1
                        and not axis.is_near(known.positions, known.positions))):
                raise InputError(f"{name} has other coordinates along {axis.dimension!r} than "
                                 f"{self._name} along {known.dimension!r}. The inputs need one "
                                 "grid: interpolate one of them.")
        names = [axis.dimension for axis in axes]
        value = value.squeeze([dimension for dimension in value.dims if dimension not in names])
        return value.transpose(*names).data[tuple(slice(None, None, step) for step in steps)]

    def _size(self, axis: _Axis) -> int:
        return int(self._lead.sizes[axis.dimension])

    def _check_given(self, given: list[Any], cells: bool) -> None:
        for axis, places in zip(self._axes, given):
            own = axis.positions
            if own is None or (np.ndim(places) and len(places) < len(own) + cells):
                continue
            if np.ndim(places):
                places = np.asarray(places, float)
                agrees = axis.is_near(places[:len(own)], places[cells:][:len(own)])
            else:
                agrees = np.allclose(np.diff(own), places, rtol=1e-5 + axis.rounding
                                     * np.abs(own).max() / np.ptp(own), atol=0)
            if not agrees:
                raise InputError(f"the coordinates {axis.dimension!r} of {self._name} contradict "
                                 "the spacing or coordinates that are given. Leave those out.")

    def _coordinates(self, cells: bool) -> Optional[list[Any]]:
        known = [axis.positions for axis in self._axes[::-1] if axis.positions is not None]
        if not known:
            return None
        coordinates = []
        for axis in self._axes:
            places = axis.positions
            if places is None:
                places = np.ptp(known[0]) / (len(known[0]) - 1)
                warn(f"note: no input gives the spacing along {axis.dimension!r}, so it is "
                     f"{places:.9g}. `spacing` sets another.")
            elif cells:
                places = axis.faces_midway(self._name)
            coordinates.append(places)
        return coordinates

    def _settle(self, options: dict[str, Any]) -> None:
        centring = options.get("centring") or options.get("centering")
        cells = centring == "cell"
        given = options.get("spacing")
        given = options.get("coordinates") if given is None else given
        are_lengths = _are_lengths(self._axes)
        if given is None and not are_lengths:
            raise InputError(f"{self._name} has coordinates in degrees, in several units, or in "
                             "arrays of several axes. Ferry solves on a plane grid: give "
                             "`spacing` in one unit of length.")
        if given is None and not centring and any(axis.has_stretched_cells for axis in self._axes):
            raise InputError(f"the coordinates of {self._name} have bounds, as those of cells do. "
                             'Pass centring="cell", or centring="point" to ignore them.')
        if given is None:
            options["coordinates"] = self._coordinates(cells)
        elif are_lengths:
            self._check_given(list(given if isinstance(given, (tuple, list))
                                   else np.broadcast_to(given, len(self._axes))), cells)

    def straighten(self, given: dict[str, Any]) -> dict[str, Any]:
        """The keywords for plain arrays that are (z, y, x), with rising coordinates."""
        if given.get("comm") is not None:
            raise InputError("with comm, pass plain arrays and `coordinates`, not xarray's.")
        options, every = dict(given), list(range(len(self._axes)))
        for name, value in given.items():
            if name in _PER_AXIS and isinstance(value, (tuple, list)) and len(value) == len(every):
                options[name] = [value[k] for k in self._order]
                if name == "coordinates":
                    options[name] = list(map(_Axis.take_places, self._axes, options[name]))
                if name in ("coefficient", "faces"):
                    options[name] = [self._aligned(name, entry, every) for entry in options[name]]
            elif name in _FIELDS:
                options[name] = self._aligned(name, value, every)
            elif name in SIDES:
                across = len(every) - 1 - SIDES.index(name) // 2
                options[name] = self._aligned(name, value, [k for k in every if k != across])
        self._settle(options)
        return options

    def attach(self, u: Any) -> Any:
        u = u[tuple(slice(None, None, -1 if axis.is_reversed else 1) for axis in self._axes)]
        u = u.transpose(np.argsort(self._order).tolist()).reshape(self._lead.shape)
        return type(self._lead)(u, self._lead.coords, self._lead.dims, name="u")


def find(given: dict[str, Any]) -> Optional[Labels]:
    for name in _FIELDS:
        value = given.get(name)
        for entry in value if isinstance(value, (tuple, list)) else [value]:
            if _is_labelled(entry) and entry.ndim > 1:
                return Labels(name, entry)
    return None
