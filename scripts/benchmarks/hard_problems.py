"""Seeded problems on the unit cube, in n x n x n cells, that are hard for multigrid."""
from pathlib import Path
from typing import Any

import numpy as np

Array = Any

# The most iterations that each may take to 1e-8, at any size and on any ranks.
ITERATIONS = {"constant": 12, "flat": 20, "lognormal": 20, "jumps": 30, "holes": 20,
              "electrodes": 20, "porous": 35, "electrode": 35}
WEST_TO_EAST = ["--bc", "dirichlet,dirichlet,neumann,neumann,neumann,neumann", "--west", "1"]


def source(n: int) -> Array:
    return np.random.default_rng(1).uniform(0.5, 1.5, (n, n, n))


def balls(n: int) -> Array:
    """Twelve of radius 0.1, at the same places for every n."""
    along = (np.arange(n) + 0.5) / n
    inside = np.zeros((n, n, n), bool)
    for z, y, x in (along - centre[:, None]
                    for centre in np.random.default_rng(2).uniform(0.1, 0.9, (12, 3))):
        inside |= z[:, None, None] ** 2 + y[:, None] ** 2 + x ** 2 < 0.1 ** 2
    return inside


def smooth_noise(n: int, cells: float, seed: int) -> Array:
    """Smoothed by a Gaussian of so many cells, with a mean of 0 and a deviation of 1."""
    field = np.random.default_rng(seed).standard_normal((n, n, n))
    gaussian = np.exp(-0.5 * (2 * np.pi * cells * np.fft.fftfreq(n, 1.0)) ** 2)
    smoothing = np.fft.ifft(gaussian).real[np.subtract.outer(np.arange(n), np.arange(n))]
    for _ in range(3):  # each product smooths the first axis, and makes it the last
        field = np.tensordot(field, smoothing, (0, 0))
    return (field - field.mean()) / field.std()


def phase(n: int, fraction: float, seed: int) -> Array:
    field = smooth_noise(n, 1, seed)
    return field < np.quantile(field, fraction)


def electrode(n: int) -> Array:
    """35% pores, 15% binder with a k of 1, and the rest active material with one of 1e-6."""
    return ~phase(n, 0.35, 1) * np.where(phase(n, 0.15 / 0.65, 2), 1, 1e-6)


def write(name: str, n: int, folder: Path) -> list[str]:
    """Saves the problem's files in the folder. Returns the arguments of ferry-poisson for it."""
    def saved(option: str, values: Array) -> list[str]:
        path = Path(folder, f"{name}-{option}.npy")
        np.save(path, values)
        return [f"--{option}", str(path)]

    if name == "constant":
        arguments = saved("source", source(n))
    elif name == "flat":
        arguments = [*saved("source", source(n)), "--spacing", f"{1 / n},{1 / n},{0.01 / n}",
                     "--bc", "dirichlet,dirichlet,dirichlet,dirichlet,neumann,neumann"]
    elif name == "lognormal":
        arguments = saved("coefficient", np.exp(2 * smooth_noise(n, 4, 3))) + WEST_TO_EAST
    elif name == "porous":
        arguments = saved("coefficient", 1.0 * phase(n, 0.2, 0)) + WEST_TO_EAST
    elif name == "electrode":
        arguments = saved("coefficient", electrode(n)) + WEST_TO_EAST
    elif name == "jumps":
        arguments = saved("source", source(n)) + saved("coefficient", np.where(balls(n), 1e4, 1.0))
    elif name == "holes":
        arguments = saved("coefficient", np.where(balls(n), 0.0, 1.0)) + WEST_TO_EAST
    elif name == "electrodes":
        inside = balls(n)
        arguments = [*saved("fixed", inside), *saved("initial", inside),
                     "--bc", "dirichlet,neumann,neumann,neumann,neumann,neumann"]
    else:
        raise ValueError(f"{name} is not one of {', '.join(ITERATIONS)}")
    return ["--centring", "cell", *arguments]
