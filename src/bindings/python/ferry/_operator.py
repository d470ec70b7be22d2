"""A function of fields as the LinearOperator of SciPy or CuPy."""
import importlib
import math
from typing import Any, Callable

from . import _options

_MODULES = {"scipy": "scipy.sparse.linalg", "cupy": "cupyx.scipy.sparse.linalg"}


def linear_operator(function: Callable[[Any], Any], shape: tuple[int, ...], dtype: Any,
                    library: str) -> Any:
    module = importlib.import_module(_options.choice("library", library, _MODULES))
    return module.LinearOperator((math.prod(shape),) * 2, dtype=dtype,
                                 matvec=lambda vector: function(vector.reshape(shape)).ravel())
