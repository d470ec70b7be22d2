"""What the tests of Python, Fortran and CMake share."""
import contextlib
import functools
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, SOURCE, backend, need, run
from installed import SCRATCH, install

DEVICE = "host" if backend() == "host" else None


def need_plain_library():
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "a library without a sanitizer")


def need_mpi4py(of_our_mpi):
    need(importlib.util.find_spec("mpi4py"), "Python's mpi4py")
    version = subprocess.check_output(
        [sys.executable, "-c", "import mpi4py; mpi4py.rc.initialize = False\n"
         "from mpi4py import MPI; print(MPI.Get_library_version())"], text=True)
    need((configured("FERRY_MPI_FAMILY") in version) == of_our_mpi,
         f"an mpi4py of {'this' if of_our_mpi else 'another'} MPI")


@functools.lru_cache(maxsize=None)
def python_folder():
    """The package beside the library, as it is installed, which is quicker than installing."""
    need_plain_library()
    folder = Path(SCRATCH.name) / "python"
    shutil.copytree(SOURCE / "src/bindings/python", folder)
    (folder.parent / "libferry.so.1").symlink_to(BUILD / "libferry.so.1")
    sys.path.insert(0, str(folder))
    return folder


def package():
    python_folder()
    return importlib.import_module("ferry")


def script(text):
    """The arguments of `run` or `start` for a Python program, which has ferry, np and DEVICE."""
    Path("script.py").write_text(f"import sys\nsys.path.insert(0, {str(python_folder())!r})\n"
                                 f"import numpy as np, ferry\nDEVICE = {DEVICE!r}\n{text}")
    return shutil.which("env"), sys.executable, "-B", "script.py"


def run_script(text, **options):
    return run(*script(text), as_typed=True, **options)


@contextlib.contextmanager
def raises(kind, *words):
    try:
        yield
    except kind as problem:
        assert all(word in str(problem) for word in words), problem
    else:
        raise AssertionError(f"no {kind.__name__} was raised")


def output(*command, status=0):
    need(shutil.which(command[0]), str(command[0]))
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert (result.returncode != 0) == (status != 0), result.stdout + result.stderr
    return result.stdout + result.stderr * (status != 0)


def solver_flags(*options):
    return shlex.split(output("pkg-config", *options,
                              install() / "lib/pkgconfig/ferry-solver.pc"))


def configured(name):
    return re.search(rf"(?m)^{name} = ?(.*)", (BUILD / "Makefile").read_text())[1]


def manuals_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.S)


def members_in_c(struct):
    text = "".join(path.read_text() for path in (SOURCE / "src/ferry").glob("*.h"))
    body, = re.findall(rf"typedef struct {{([^}}]*)}} {struct};",
                       re.sub(r"(?s)/\*.*?\*/", "", text))
    return re.findall(r"(\w+)\W*[,;]", re.sub(r"\)\(.*?\)|\[.*?\]", "", body))


def check_layouts(structs, constants):
    """`structs` is {name: (bytes, {member: (offset, bytes)})}. The library makes its facts, so a
    binding may declare only their start."""
    claims = [f"{name} == {value}" for name, value in constants.items()]
    for struct, (size, members) in structs.items():
        if struct != "ferry_poisson_facts":
            assert list(members) == members_in_c(struct), struct
            claims.append(f"sizeof({struct}) == {size}")
        for member, (offset, size) in members.items():
            claims += [f"offsetof({struct}, {member}) == {offset}",
                       f"sizeof(({struct} *)0)->{member} == {size}"]
    assert len(structs) > 8 and len(constants) > 8
    Path("layouts.c").write_text("#include <ferry/poisson.h>\n" + "".join(
        f'_Static_assert({claim}, "{claim}");\n' for claim in claims))
    output(*shlex.split(configured("CC")), "-fsyntax-only", f"-I{SOURCE}/src",
           *shlex.split(configured("MPI_CFLAGS")), "layouts.c")
