"""libferry.so, and the parts of its headers that are used. A test compares the two."""
import functools
from ctypes import (CDLL, CFUNCTYPE, POINTER, Structure, c_bool, c_char, c_char_p, c_double, c_int,
                    c_int64, c_void_p)
from pathlib import Path
from typing import Any

from . import _cuda, _openmp
from ._errors import Error

# `make install` puts the package in LIBDIR/python. pip puts it somewhere below the prefix.
_ABOVE = list(Path(__file__).resolve().parents)
_PLACES = [_ABOVE[1].parent / "libferry.so.1",
           *(folder / "ferry-sdk/lib/libferry.so.1" for folder in _ABOVE[1:5])]
PATH = next(filter(Path.exists, _PLACES), _PLACES[0])

FERRY_GPU = 2
FERRY_F64, FERRY_F32 = range(2)
FERRY_HALOS_AUTO, FERRY_HALOS_STAGED, FERRY_HALOS_DIRECT = range(3)
FERRY_HALOS_IPC, FERRY_HALOS_SHARED = range(3, 5)
FERRY_BC_DIRICHLET, FERRY_BC_NEUMANN, FERRY_BC_PERIODIC, FERRY_BC_ROBIN, FERRY_BC_OPEN = range(5)
FERRY_METHOD_AUTO, FERRY_METHOD_DIRECT, FERRY_METHOD_MULTIGRID = range(3)
FERRY_METHOD_ALGEBRAIC, FERRY_METHOD_JACOBI = range(3, 5)
FERRY_NUMBER, FERRY_ON_HOST, FERRY_ON_DEVICE = range(1, 4)
FERRY_POISSON_GOING_ON, FERRY_POISSON_AT_LIMIT, FERRY_POISSON_FAILED = 0, 5, 9

Notice = CFUNCTYPE(None, c_void_p, c_char_p)


class ferry_error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 4092)]


class ferry_job_options(Structure):
    _fields_ = [("devices", POINTER(c_int)), ("device_count", c_int), ("on_host", c_bool),
                ("one_device_per_rank", c_bool), ("round_robin", c_bool), ("notice", Notice),
                ("context", c_void_p)]


class ferry_device(Structure):
    _fields_ = [("id", c_int), ("kind", c_int), ("rank", c_int), ("sharers", c_int),
                ("sharer_index", c_int), ("processors", c_int), ("numa_node", c_int),
                ("nearness", c_int), ("memory", c_int64), ("host", c_char * 256),
                ("name", c_char * 128), ("uuid", c_char * 48), ("pci", c_char * 16)]


class ferry_box(Structure):
    _fields_ = [("low", c_int64 * 3), ("high", c_int64 * 3)]


class ferry_grid_options(Structure):
    _fields_ = [("size", c_int64 * 3), ("halo", c_int), ("sides", c_int * 6), ("ranks", c_int * 3),
                ("share", POINTER(ferry_box)), ("path", c_int)]


class ferry_positions(Structure):
    _fields_ = [("values", POINTER(c_double)), ("count", c_int64)]


class ferry_poisson_options(Structure):
    _fields_ = [("size", c_int64 * 3), ("spacing", c_double * 3), ("cells", c_bool),
                ("sides", c_int * 6), ("robin", c_double * 6), ("type", c_int),
                ("ranks", c_int * 3), ("share", POINTER(ferry_box)), ("path", c_int),
                ("jacobi", c_bool), ("fuse", c_int), ("kernel", c_int), ("robin_is_given", c_bool),
                ("method", c_int), ("coordinates", ferry_positions * 3)]


class ferry_values(Structure):
    _fields_ = [("kind", c_int), ("data", c_void_p), ("number", c_double), ("ghosts", c_int * 3),
                ("stride", c_int64 * 3), ("function", c_void_p), ("name", c_char_p)]


class ferry_poisson_coefficients(Structure):
    _fields_ = [("k", ferry_values * 3), ("on_faces", c_bool), ("shift", ferry_values),
                ("fixed", ferry_values), ("drifted", c_bool)]


class ferry_poisson_problem(Structure):
    _fields_ = [("source", ferry_values), ("initial", ferry_values), ("sides", ferry_values * 6),
                ("solution", ferry_values), ("tolerance", c_double), ("iterations", c_int64),
                ("exactly", c_bool), ("warm_start", c_bool)]


class ferry_poisson_result(Structure):
    _fields_ = [("converged", c_bool), ("ending", c_int), ("iterations", c_int64),
                ("residual", c_double), ("removed_mean", c_double), ("reference", c_double),
                ("best", c_double), ("stalls", c_int64), ("remark", c_char * 256),
                ("reason", c_int)]


class ferry_poisson_facts(Structure):
    """Only its start: the library makes it, and may add members."""
    _fields_ = [("grid", c_void_p), ("solution", c_void_p), ("spacing", c_double * 3),
                ("kernel", c_char_p), ("fuse", c_int), ("levels", c_int), ("unknowns", c_double),
                ("device_bytes", c_int64), ("set_up_seconds", c_double),
                ("load_seconds", c_double), ("solve_seconds", c_double),
                ("compute_seconds", c_double), ("halo_seconds", c_double),
                ("flux_seconds", c_double), ("method", c_char_p), ("method_reason", c_char_p)]


_error = POINTER(ferry_error)
_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result's type, and the arguments'
    "ferry_job_create_f": (c_void_p, POINTER(c_int), POINTER(ferry_job_options), _error),
    "ferry_job_destroy": (None, c_void_p),
    "ferry_job_ranks": (c_int, c_void_p),
    "ferry_job_agree": (c_bool, c_void_p, _error),
    "ferry_job_max": (c_double, c_void_p, c_double),
    "ferry_job_device": (POINTER(ferry_device), c_void_p, c_int),
    "ferry_grid_describe": (POINTER(ferry_grid_options), c_void_p),
    "ferry_poisson_create": (c_void_p, c_void_p, POINTER(ferry_poisson_options), _error),
    "ferry_poisson_destroy": (None, c_void_p),
    "ferry_poisson_describe": (POINTER(ferry_poisson_facts), c_void_p),
    "ferry_poisson_set_coefficients":
        (c_bool, c_void_p, POINTER(ferry_poisson_coefficients), _error),
    "ferry_poisson_begin": (ferry_poisson_result, c_void_p, POINTER(ferry_poisson_problem), _error),
    "ferry_poisson_step": (ferry_poisson_result, c_void_p, c_int64, _error),
    "ferry_poisson_end": (ferry_poisson_result, c_void_p, _error),
    "ferry_poisson_fluxes": (c_bool, c_void_p, POINTER(c_double), _error),
    "ferry_poisson_fixed_fluxes": (c_bool, c_void_p, POINTER(c_double), POINTER(c_double), _error),
    "ferry_poisson_face_fluxes": (c_bool, c_void_p, c_int, POINTER(ferry_values), _error),
    "ferry_poisson_apply":
        (c_bool, c_void_p, POINTER(ferry_values), POINTER(ferry_values), _error),
    "ferry_positions_undo_rounding": (None, c_void_p, c_int64, c_bool, c_double),
    "ferry_axis_meaning_of": (None, c_char_p, POINTER(c_char_p), c_double, c_void_p),
    # These are found in the MPI that the library was linked with.
    "MPI_Finalized": (c_int, POINTER(c_int)),
    "MPI_Get_library_version": (c_int, c_char_p, POINTER(c_int)),
}


def declare(loaded: CDLL, functions: dict[str, tuple[Any, ...]]) -> CDLL:
    for name, (result, *arguments) in functions.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


@functools.lru_cache(maxsize=None)
def library() -> CDLL:
    with _cuda.flags_kept(), _openmp.unmarked():
        try:
            loaded = CDLL(str(PATH))
        except OSError as problem:
            raise Error(f"cannot load Ferry's library: {problem}. The package must stay where it "
                        "was installed; a symbolic link to it may be anywhere.") from None
        loaded.omp_get_max_threads()  # the runtime that it names,
        loaded.ferry_start_openmp()  # and the one that it got, if another was there first
    return declare(loaded, _FUNCTIONS)
