"""Simulations of stencils, and solves of -div(k grad u) + c u = f, on GPUs or CPUs.

    sim = ferry.Simulation("stencil.c", shape=(800, 600), bc="periodic", alpha=0.1)
    sim["u"] = u0
    sim.advance(1000)

    u = ferry.solve(f)
    solver = ferry.Poisson(f.shape, coefficient=k, centring="cell", bc="neumann")
    result = solver.solve(f, out=u)

The manual is in share/doc/ferry. The library is loaded when it is first needed.
"""
import importlib
from typing import Any

from ._compiler import compile_stencil
from ._device_array import Array
from ._errors import CompileError, Error, InputError, NotConverged
from ._poisson import Poisson, Result, solve
from ._simulation import Simulation
from ._version import __version__

__all__ = ["Array", "CompileError", "Error", "InputError", "NotConverged", "Poisson", "Result",
           "Simulation", "__version__", "compile_stencil", "solve"]


def __getattr__(name: str) -> Any:
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module 'ferry' has no attribute {name!r}")
