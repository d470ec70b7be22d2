"""Solves -div(k grad u) + c u = f on a grid of two or three axes, on GPUs or CPUs.

    u = ferry.solve(f)
    solver = ferry.Poisson(f.shape, coefficient=k, centring="cell", bc="neumann")
    result = solver.solve(f, out=u)

python.md, in share/doc/ferry, is the manual. The library is loaded when the first solver is made.
"""
from ._errors import Error, InputError, NotConverged
from ._poisson import Poisson, Result, solve

__all__ = ["Error", "InputError", "NotConverged", "Poisson", "Result", "solve"]
