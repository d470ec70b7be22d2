"""The installed library: its headers, its exports, and its conduct as a guest."""
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import OVER_TCP, SOURCE, backend, cases, main, need, report, run, test
from installed import build, install

HEADERS = sorted(path.name for path in (SOURCE / "src/ferry").glob("*.h"))
ON_HOST = backend() == "host"


def output(*command):
    env = {**os.environ, "PKG_CONFIG_PATH": str(install() / "lib/pkgconfig")}
    result = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def flags(*options):
    return shlex.split(output("pkg-config", *options, "ferry"))


def preprocessor_flags():
    return [word for word in flags("--cflags") if word.startswith(("-I", "-D", "-isystem", "/"))]


def program_of(text):
    makefile = (install() / "share/ferry/template-plain/Makefile").read_text()
    return build({"Makefile": makefile, "main.c": text})


@cases([("gcc", "c", "c17"), ("g++", "c++", "c++11"), ("clang-19", "c++", "c++20")])
def every_header_compiles_alone(compiler, language, standard):
    need(shutil.which(compiler), compiler)
    assert HEADERS == sorted(path.name for path in (install() / "include/ferry").glob("*.h"))
    for header in HEADERS:
        Path(header + ".c").write_text(f"#include <ferry/{header}>\nextern int something;\n")
    output(compiler, "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
           "-fsyntax-only", *preprocessor_flags(), *(header + ".c" for header in HEADERS))


@test
def the_version_macro_is_the_packages():
    text = (install() / "include/ferry/version.h").read_text()
    version = ".".join(re.findall(r"#define FERRY_VERSION_[A-Z]+ (\d+)", text))
    assert [version] == flags("--modversion")


@test
def the_shared_library_exports_what_the_headers_declare_and_no_more():
    need(shutil.which("nm") and shutil.which("readelf"), "binutils")
    library = install() / "lib/libferry.so"
    soname, = re.findall(r"SONAME.*\[(.*)\]", output("readelf", "-d", library))
    assert re.fullmatch(r"libferry\.so\.\d+", soname) and library.samefile(library.parent / soname)
    text = "".join((install() / "include/ferry" / header).read_text() for header in HEADERS)
    text += "".join(header.read_text() for header in (SOURCE / "src/bindings").glob("*.h"))
    text = text.replace("ferry_module_", "")  # which are linked with each stencil for Python
    text = re.sub(r"(?ms)/\*.*?\*/|^(typedef \w+ \w+\(|#define)[^\n]*", "", text)
    inline = set(re.findall(r"static inline \w+ (ferry_\w+)\(", text))
    exported = output("nm", "-DP", "--defined-only", library)
    assert set(re.findall(r"(?m)^\S+", exported)) == (
        set(re.findall(r"\b(ferry_\w+)\(", text)) - inline)


@test
def the_archive_defines_no_name_of_mpi_or_ucx():
    need(shutil.which("nm"), "nm")
    names = re.findall(r"(?m)^(\S+) [TW] ", output("nm", "-gP", install() / "lib/libferry.a"))
    assert "ferry_job_start" in names
    assert not [name for name in names if name.startswith(("ucp_", "uct_", "MPI"))]


@cases([1, 4, 5])
def two_jobs_run_in_a_host_and_leave_it_as_it_was(ranks):
    program = program_of((SOURCE / "tests/helpers/guest.c").read_text())
    result = run(program, *["host"] * ON_HOST, ranks=ranks, as_typed=True)
    assert result.stdout + result.stderr == ""


@test
def a_cpp_plug_in_is_loaded_at_run_time():
    need(shutil.which("g++"), "g++")
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "a library without a sanitizer")
    libraries = [word for word in flags("--libs") if word.startswith(("-L", "-l", "-Wl"))]
    output("g++", "-shared", "-fPIC", *preprocessor_flags(), SOURCE / "tests/helpers/guest.cpp",
           *libraries, "-o", "plug-in.so")
    script = ("import ctypes; f = ctypes.CDLL('./plug-in.so', ctypes.RTLD_GLOBAL).sum_on_a_grid;"
              f"f.restype = ctypes.c_double; print(f(1001, {ON_HOST}))")
    assert float(output(sys.executable, "-c", script)) == 1501.5


def manuals_program(page):
    blocks = re.findall(r"```c\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.S)
    return [program_of(block) for block in blocks if "int main" in block]


@test
def the_manuals_heat_equation_is_numpys():
    program, = manuals_program("grids.md")
    u = np.random.default_rng(0).random((20, 30, 40))
    np.save("u0.npy", u)
    for _ in range(7):
        p = np.pad(np.pad(np.pad(u, [(0, 0), (0, 0), (1, 1)], "wrap"),
                          [(0, 0), (1, 1), (0, 0)], "symmetric"), [(1, 1), (0, 0), (0, 0)])
        around = sum(np.roll(p, shift, axis) for axis in range(3) for shift in (1, -1))
        u = u + 0.125 * (around[1:-1, 1:-1, 1:-1] - 6 * u)
    for ranks in (1, 3):
        notice = run(program, "--steps", 7, ranks=ranks).stderr
        said = re.search(r"heat (\S+), hottest (\S+)", notice)
        np.testing.assert_allclose(np.load("u.npy"), u, rtol=1e-13)
        np.testing.assert_allclose(np.array(said.groups(), float), [u.sum(), u.max()], rtol=1e-13)
        os.remove("u.npy")
    os.remove("u0.npy")
    assert "u0.npy" in run(program, ranks=2, status=2).stderr and not os.listdir()


def manuals_block(page, language, word):
    blocks = re.findall(rf"```{language}\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.S)
    block, = [block for block in blocks if word in block]
    return block


@test
def the_manuals_checkpoint_fits_its_heat_equation():
    text, count = re.subn(r"  for \(int64_t k = 0;.*\n.*\n",
                          'const char *restart = getenv("RESTART");\ndouble time_limit = 0;\n'
                          + manuals_block("grids.md", "c", "ferry_checkpoint"),
                          manuals_block("grids.md", "c", "int main"))
    headers = ("ferry/run.h", "stdlib.h")
    program = program_of("".join(f"#include <{header}>\n" for header in headers) + text)
    np.save("u0.npy", np.random.default_rng(0).random((20, 30, 40)))
    run(program, "--steps", 8)
    unbroken = np.load("u.npy")
    assert "run.ckpt is there already" in run(program, "--steps", 3, status=2).stderr
    os.remove("run.ckpt")
    run(program, "--steps", 3)
    assert count == 1 and np.array_equal(np.load("run.ckpt"), np.load("u.npy"))
    np.save("u0.npy", np.zeros((20, 30, 40)))
    run(program, "--steps", 8, ranks=2, env={"RESTART": "run.ckpt"})
    assert np.array_equal(np.load("u.npy"), unbroken)


@cases([("gcc", "c", "c17"), ("g++", "cpp", "c++11"), ("clang-19", "cpp", "c++20")])
def the_manuals_guest_compiles(compiler, language, standard):
    need(shutil.which(compiler), compiler)
    Path("guest." + language).write_text(
        "#include <ferry/job.h>\n#include <stdio.h>\nvoid guest(MPI_Comm my_comm) {\n"
        + manuals_block("library.md", language, "my_comm") + "}\n")
    output(compiler, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
           "-fsyntax-only", *preprocessor_flags(), "guest." + language)


@test
def a_program_on_the_shared_library_ends_over_tcp():
    """On three ranks, a plain MPI_Finalize of MPICH 4.0 hangs nearly every time."""
    program, = manuals_program("library.md")
    for ranks in (3, 3, 4):
        assert report(program, ranks=ranks, env=OVER_TCP)


main()
