"""A small simulation and a small solve, for the tests of docs/checkpoints.md."""
import os
import re
from pathlib import Path

import numpy as np

from harness import built_with, module, need, refuses
from stencils import MODELS, program

HEAT, STENCIL = MODELS["stencil"], program("stencil")
SIMULATION = (STENCIL, "--input", "a.npy")
SOLVE = ("ferry-poisson", "--source", "f.npy", "--initial", "u0.npy", "--method", "jacobi")
SAVING, RESTART = ("--checkpoint", "c.ckpt"), ("--restart", "c.ckpt")
TRACING, PROBES = ("--probes", "3,4:7,2"), [("u", 3, 4), ("u", 7, 2)]
STOPPED = ("--time-limit", 1e-9)


def heat(seed=0, name="a.npy"):
    fields = HEAT.random_fields((9, 12), seed)
    np.save(name, fields["u"])
    return lambda steps, **given: HEAT.advance(fields, steps, probes=PROBES, **given)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuses_and_changes_nothing(*arguments, **options):
    before = contents()
    refuses(*arguments, **options)
    assert contents() == before


def h5py():
    need(built_with("HDF5"), "HDF5")
    return module("h5py")


def load(path):
    name, _, dataset = path.partition(":")
    if name.endswith(".csv"):
        return np.loadtxt(name, delimiter=",", skiprows=1, ndmin=2)
    if not dataset and not name.endswith(".nc"):
        return np.load(name)
    with h5py().File(name) as file:
        return file[dataset or "u"][()]


def prepare(path):
    need(".nc" not in path or built_with("NETCDF"), "netCDF")
    if re.search(r"\.(h5|nc)", path):
        h5py()
    for step in range(2, 21, 2) if path.startswith("s%") else ():
        os.mkdir(f"s{step:03}")
