"""ferry.Simulation from an installed Ferry, with a cache that a test file's cases share."""
import functools
import importlib
import os
import sys
from pathlib import Path

from bindings import DEVICE, need_plain_library
from harness import BUILT_FOR, SOURCE, run
from installed import SCRATCH, install

TEMPLATE = SOURCE / "apps/template-stencil"
HEAT, WAVE, ELECTRODES = (str(TEMPLATE / name) for name in
                          ("stencil.c", "examples/wave.c", "examples/electrodes.c"))
FLAGS = "-O0" if BUILT_FOR in ("emulated", "host") else ""  # which compiles far sooner
os.environ["XDG_CACHE_HOME"] = str(Path(SCRATCH.name, "my cache"))


@functools.lru_cache(maxsize=None)
def package():
    need_plain_library()
    sys.path.insert(0, str(install() / "lib/python"))
    return importlib.import_module("ferry")


def simulation(stencil, shape=None, **keywords):
    return package().Simulation(stencil, shape, **{"device": DEVICE, "flags": FLAGS, **keywords})


def script(text):
    """The arguments of `run` or `start` for a Python program, which has the names above."""
    need_plain_library()
    Path("script.py").write_text(f"""import functools, os, sys
sys.path.insert(0, {str(install() / "lib/python")!r})
import numpy as np, ferry
HEAT, WAVE = {HEAT!r}, {WAVE!r}
simulation = functools.partial(ferry.Simulation, device={DEVICE!r}, flags={FLAGS!r})
{text}""")
    return "/usr/bin/env", sys.executable, "-B", "script.py"


def run_script(text, **options):
    return run(*script(text), as_typed=True, **options)
