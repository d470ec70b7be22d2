"""python -m ferry: says what this Ferry was built for, and what it finds here."""
import argparse
import importlib.util
import shutil
import signal
import sys
import warnings
from typing import Iterator

from . import _compiler
from . import _library as c
from ._errors import Error
from ._job import LOCK, job_for
from ._session import described, library
from ._version import __version__

_OPTIONAL = ["mpi4py", "cupy", "torch", "jax", "xarray", "scipy"]


def _compiler_line() -> str:
    words = _compiler.configured("compiler")
    return " ".join(words) + ("" if shutil.which(words[0]) else
                              ": not found, so only stencils in the cache can run")


def _lines() -> Iterator[tuple[str, object]]:
    yield "Ferry", __version__
    with LOCK:
        build = described(library().ferry_describe_build)
    yield "library", c.PATH
    yield "back end", f"{build['backend']} {build['architectures']}".strip()
    yield "MPI", build["mpi"]
    yield "launcher", " ".join(_compiler.configured("mpiexec")) or "-"
    yield "built with", ", ".join(name for name, has in build["libraries"].items() if has) or "-"
    yield "compiler", _compiler_line()
    yield "cache", _compiler.cache_folder()
    yield "packages", ", ".join(filter(importlib.util.find_spec, _OPTIONAL)) or "-"
    for number in range(build["devices"]) or [None]:
        with LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            device = job_for(None, number).device
        memory = f", {device.memory / 2 ** 30:.1f} GiB" * (device.kind == c.FERRY_GPU)
        yield "device" if number is None else f"device {number}", device.name.decode() + memory


def main() -> int:
    argparse.ArgumentParser(prog="python -m ferry", description=__doc__).parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `head` may stop reading
    try:
        for name, value in _lines():
            print(f"{name:11}{value}", flush=True)
    except Error as problem:
        print("ferry:", problem, file=sys.stderr)
        return problem.status
    return 0


if __name__ == "__main__":
    sys.exit(main())
