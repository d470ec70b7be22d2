"""Opens the arrays that Ferry writes, without reading their values, and finds a series' files."""
import contextlib
import glob
import os
import re
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Optional

import numpy as np

from .common import BadFigure, MissingModule

MARK = r"%(?:0[1-9])?d"


@dataclass
class Axis:
    """Its points are at `listed`, or else evenly spaced."""
    name: str
    size: int
    origin: float = 0
    spacing: float = 1
    listed: Any = None

    def at(self, indices: Any) -> Any:
        if self.listed is None:
            return self.origin + self.spacing * indices
        return np.asarray(self.listed, float)[indices]


@dataclass
class Array:
    stored: Any
    name: str
    axes: list[Axis]
    step: Optional[int] = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def read(self, box: Any) -> Any:
        """As netCDF means them, with NaN for those that are missing."""
        stored = np.asarray(self.stored[box])
        values = stored.astype(float)
        for key in ("_FillValue", "missing_value"):
            values[np.isin(stored, np.array(self.attributes.get(key, []), stored.dtype))] = np.nan
        return (values * self.attributes.get("scale_factor", 1)
                + self.attributes.get("add_offset", 0))


class Record:
    """One of a dataset's, along its first axis."""

    def __init__(self, dataset: Any, index: int):
        self.dataset, self.index = dataset, range(len(dataset))[index]
        self.shape, self.dtype = dataset.shape[1:], dataset.dtype
        self.size = dataset.size // len(dataset)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, box: Any) -> Any:
        return self.dataset[(self.index, *np.index_exp[box])]


def steps_of(array: Array) -> list[int]:
    """Empty unless it is a stencil's snapshots, as the records of a .nc file."""
    scales = array.stored.dims[0] if hasattr(array.stored, "dims") else []
    if len(scales) == 0 or scales[0].attrs.get("long_name") != b"step":
        return []
    return [int(step) for step in array.axes[0].listed[:len(array.stored)]]


def axes_of(shape: tuple[int, ...]) -> list[Axis]:
    names = [""] * len(shape) + ["z", "y", "x"]
    return [Axis(name, size) for name, size in zip(names[len(names) - len(shape):], shape)]


def split(name: str) -> tuple[str, str]:
    """FILE:/DATASET, where a colon may also belong to a file's name."""
    for colon in re.finditer(":", "" if Path(name).exists() else name):
        if Path(name[:colon.start()]).is_file():
            return name[:colon.start()], name[colon.end():]
    return name, ""


def open_vti(path: str, head: bytes, name: str) -> Array:
    """Without a name, its first field."""
    text, found, rest = head.partition(b'<AppendedData encoding="raw">')
    root = ElementTree.fromstring(text + b"</VTKFile>") if found else ElementTree.Element("")
    image = root.find("ImageData")
    fields = {one.attrib["Name"]: one for one in root.findall(".//PointData/DataArray[@offset]")}
    if image is None or not fields or root.get("compressor") or root.get("header_type") != "UInt64":
        raise BadFigure(f"{path} is not a .vti file as Ferry writes it. Open it in ParaView.")
    values = fields.get(name.lstrip("/") or next(iter(fields)))
    if values is None:
        raise BadFigure(f"{path} has no field {name}, but {' '.join(fields)}.")
    extent, origin, spacing = ([float(word) for word in image.attrib[key].split()]
                               for key in ("WholeExtent", "Origin", "Spacing"))
    axes = [Axis("xyz"[a], int(extent[2 * a + 1] - extent[2 * a]) + 1,
                 origin[a] + extent[2 * a] * spacing[a], spacing[a]) for a in (2, 1, 0)]
    dtype = np.dtype(values.attrib["type"].lower()).newbyteorder(
        "<" if root.get("byte_order") == "LittleEndian" else ">")
    offset = len(text + found) + rest.index(b"_") + 1 + int(values.attrib["offset"]) + 8
    step = root.findtext(".//FieldData/DataArray[@Name='step']")
    return Array(np.memmap(path, dtype, "r", offset, tuple(axis.size for axis in axes)),
                 values.attrib["Name"], axes, int(step) if step else None)


def h5py_module(path: str) -> Any:
    try:
        import h5py
    except ImportError:
        raise MissingModule(f"{path} is not a .npy or .vti file, and HDF5 needs Python's h5py.")
    return h5py


def dataset_names(file: Any) -> list[str]:
    """Without those that only describe another one."""
    names: list[str] = []
    file.visititems(lambda name, item: names.append("/" + name) if getattr(item, "ndim", 0)
                    else None)
    texts = (file[name].attrs.get(key, "") for name in names for key in ("coordinates", "bounds"))
    helpers = {word for text in texts
               for word in (os.fsdecode(text) if isinstance(text, bytes) else str(text)).split()}
    return [name for name in names if Path(name).name not in helpers
            and file[name].attrs.get("CLASS") != b"DIMENSION_SCALE"]


def pick_record(whole: Array, pick: str) -> Array:
    """By its place, or as step=200."""
    steps = steps_of(whole)
    number = int(pick.removeprefix("step="))
    if pick.startswith("step=") and number not in steps:
        raise BadFigure(f"{whole.name} has no record at step {number}. Its last is [-1].")
    record = Record(whole.stored, steps.index(number) if pick.startswith("step=") else number)
    name = whole.name + f"[{record.index}]" * (whole.axes[0].name == "component")
    return Array(record, name, whole.axes[1:], steps[record.index] if steps else whole.step,
                 whole.attributes)


def open_dataset(file: Any, path: str, name: str) -> Array:
    pick = re.fullmatch(r"(.*)\[((?:-|step=)?[0-9]+)\]", name)
    if pick and name not in file:
        return pick_record(open_dataset(file, path, pick[1]), pick[2])
    if not hasattr(file.get(name or "/"), "shape"):
        names = dataset_names(file)
        if name or len(names) != 1:
            raise BadFigure(f"name one of the datasets of {path}, as in FILE:/DATASET. It has "
                            f"{' '.join(names[:12]) or 'none'}{' and more' * (len(names) > 12)}.")
        name = names[0]
    dataset = file[name]
    axes = axes_of(dataset.shape)
    origin, spacing = (np.ravel(dataset.attrs.get(key, [])) for key in ("origin", "spacing"))
    for k, (axis, scales) in enumerate(zip(axes, dataset.dims)):
        if len(origin) == len(spacing) == len(axes):
            axis.origin, axis.spacing = origin[k], spacing[k]
        # These come first, since xarray keeps the attributes of what it has cut or turned.
        if len(scales) and "not a netCDF variable" not in str(scales[0].attrs.get("NAME")):
            axis.name = re.sub("(?<=^[xyz])_[0-9]+$", "", scales[0].name.rsplit("/", 1)[1])
            axis.listed = scales[0][:]
        elif len(scales) and re.search("/component(_[0-9]+)?$", scales[0].name):
            axis.name = "component"
    step = np.squeeze(dataset.attrs.get("step"))[()]  # netCDF keeps a number as a list of one
    return Array(dataset, name.strip("/").rsplit("/", 1)[-1], axes,
                 int(step) if isinstance(step, np.integer) else None,
                 {key: np.squeeze(dataset.attrs[key]) for key in
                  ("_FillValue", "missing_value", "scale_factor", "add_offset")
                  if key in dataset.attrs})


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise BadFigure(f"cannot read {name}: {problem.strerror or problem}.")
    except (ValueError, LookupError, TypeError, ElementTree.ParseError) as problem:
        raise BadFigure(f"cannot read {name}: {problem}.")


def read_traces(path: str) -> Any:
    """Other tables are refused, since their first line may be a row."""
    with open(path, errors="replace") as file:
        if not re.match(r"\w+_x\d", file.readline()):
            raise BadFigure(f"{path} is not a table that --traces wrote.")
        return np.loadtxt(file, delimiter=",", ndmin=2)


@contextlib.contextmanager
def opened(name: str) -> Iterator[Array]:
    path, dataset = split(name)
    with reading(name), contextlib.ExitStack() as files:
        with open(path, "rb") as file:
            head = file.read(2 ** 16)
        if head.startswith(b"\x93NUMPY") and not dataset:
            stored = np.load(path, mmap_mode="r")
            array = Array(stored, Path(path).stem, axes_of(stored.shape))
        elif b'<VTKFile type="Collection"' in head[:128]:
            raise BadFigure(f"{name} lists snapshots. Draw it with --animation.")
        elif b"<VTKFile" in head[:64]:
            array = open_vti(path, head, dataset)
        elif path.lower().endswith(".csv"):
            stored = read_traces(path)
            array = Array(stored, Path(path).stem, axes_of(stored.shape))
        elif h5py_module(path).is_hdf5(path):
            array = open_dataset(files.enter_context(h5py_module(path).File(path)), path, dataset)
        else:
            raise BadFigure(f"{name} is not a .npy file, a .vti file, or in HDF5 or netCDF-4.")
        if array.stored.dtype.kind not in "fiub" or not array.axes or not array.stored.size:
            raise BadFigure(f"{name} has the shape {array.stored.shape} and the type "
                            f"{array.stored.dtype}, and so no real values along an axis.")
        yield array


def with_step(pattern: str, step: int) -> str:
    return re.sub(MARK, lambda mark: mark[0] % step, pattern)


def numbered(pattern: str) -> list[tuple[int, str]]:
    """What exists of a name with %d or %06d."""
    path, dataset = split(pattern)
    if dataset:
        with h5py_module(path).File(path) as file:
            names = [f"{path}:{name}" for name in dataset_names(file)]
        pattern = f"{path}:/{dataset.lstrip('/')}"
    else:
        path, colon, dataset = pattern.partition(":/")
        if colon:
            return [(step, f"{name}:/{with_step(dataset, step)}")
                    for step, name in numbered(path)] if re.search(MARK, path) else []
        pattern = str(Path(path))
        names = glob.glob(re.sub(MARK, "[0-9]*", glob.escape(pattern)))
    first, *rest = (re.escape(str(part)) for part in re.split(MARK, pattern))
    template = first + "([0-9]+)" + "[0-9]+".join(rest)
    steps = {int(found[1]) for name in names if (found := re.fullmatch(template, name))}
    spelt = {with_step(pattern, step): step for step in steps}
    return [(spelt[name], name) for name in set(names) & set(spelt)]


def snapshots(names: list[str]) -> list[tuple[Optional[int], str]]:
    """Steps and names, in order: of .pvd files, records, names with %d, or numbered files."""
    found: list[tuple[Optional[int], str]] = []
    for name in names:
        with reading(name):
            if name.lower().endswith(".pvd"):
                found += [(int(entry.get("step", entry.attrib["timestep"])),
                           str(Path(name).parent / entry.attrib["file"]))
                          for entry in ElementTree.parse(name).iter("DataSet")]
            elif re.search(MARK, name) and not Path(name).exists():
                found += sorted(numbered(name))
            else:
                with opened(name) as array:
                    steps = steps_of(array)
                whole = name if split(name)[1] else name + ":"
                found += [(step, f"{whole}[{k}]") for k, step in enumerate(steps)] or [
                    (None, name)]
    if not found:
        raise BadFigure(f"{' '.join(names)} leads to no snapshot.")
    if all(step is None for step, _ in found):  # a shell puts u10 before u2
        found.sort(key=lambda one: [int(part) if k % 2 else part
                                    for k, part in enumerate(re.split(r"([0-9]+)", one[1]))])
    return found
