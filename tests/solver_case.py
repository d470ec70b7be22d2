"""Solves a problem of ferry-poisson's options within this process, by the Python package."""
import numpy as np

from bindings import DEVICE, package
from finite_volumes import Equations, command
from poisson import DTYPES


class Case:
    """Lists run x first, as on the command line."""

    def __init__(self, options, precision="f64"):
        options = {name: value for name, value in options.items() if name != "nz"}
        self.shape = next(np.shape(options[name]) for name in ("source", "coefficient", "initial")
                          if np.ndim(options.get(name)))
        self.arguments = command(**options)
        self.equations = Equations(self.arguments, self.shape)
        self.epsilon = np.finfo(DTYPES[precision]).eps
        self.data = {name: options.pop(name, None) for name in ("source", "initial")}
        if isinstance(options.get("bc"), list):
            options["bc"] = ",".join(options["bc"])
        options = {name: tuple(value[::-1]) if isinstance(value, list) else value
                   for name, value in options.items()}
        self.solver = package().Poisson(self.shape, precision=precision, device=DEVICE, **options)

    def solve(self, **limits):
        return self.solver.solve(**self.data, **limits)
