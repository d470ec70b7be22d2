"""Stand-ins for what only a cluster has: commands, an MPI's answers, and NVIDIA's driver."""
import functools
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, BUILT_FOR, SOURCE, need, preloading

HELPERS = Path(__file__).resolve().parent / "helpers"
SCRATCH = tempfile.TemporaryDirectory(prefix="ferry-stand-ins-")  # removed at exit


def stand_in(name, body, shell="/bin/sh"):
    """A command in ./bin. Returns its path."""
    path = Path("bin", name).resolve()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{shell}\n{body}\n")
    path.chmod(0o755)
    return str(path)


def environment(**more):
    return {**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", **more}


def configured(*names):
    """The words of these variables of the Makefile."""
    text = (BUILD / "Makefile").read_text()
    return shlex.split(" ".join(re.search(f"(?m)^{name} =(.*)", text)[1] for name in names))


@functools.lru_cache(maxsize=None)
def compiled(output, source, *flags):
    path = Path(SCRATCH.name, output)
    subprocess.run([*configured("CC", "MPI_CFLAGS"), "-D_GNU_SOURCE", "-o", path, HELPERS / source,
                    *flags], check=True)
    return str(path)


def mpi_program(source):
    return compiled(Path(source).stem, source, *configured("MPI_LIBS"))


def ferry_program(source, *first):
    """Built on this tree's library. Include folders and objects in `first` override its own."""
    need(BUILT_FOR in ("emulated", "host"), "a build that links quickly")
    return compiled(Path(source).stem, source, *first, f"-I{BUILD}/src", f"-I{SOURCE}/src",
                    "-fopenmp", BUILD / "libferry.a",
                    *configured("CFLAGS", "OFFLOAD_CFLAGS", "OPENMP_LDFLAGS", "FERRY_LIBS"))


def other_mpi(**answers):
    """The environment in which MPI answers otherwise: see helpers/other_mpi.c."""
    return {**preloading(compiled("other_mpi.so", "other_mpi.c", "-shared", "-fPIC", "-ldl")),
            **{f"OTHER_MPI_{name.upper()}": str(value) for name, value in answers.items()}}
