"""pip's way into the Autotools build (PEP 517). It needs no other package.

    pip install . --config-settings configure='--with-offload=nvptx --with-gpu-arch=sm_80'

The environment becomes Ferry's prefix. The library and the headers get a folder of their own there:
to name a conda environment's lib and include would give a stencil its OpenMP and MPI too.
"""
import base64
import csv
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Iterator, NoReturn, Optional

SOURCE = Path(__file__).resolve().parents[3]
VERSION = re.findall(r"AC_INIT\(\[Ferry\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[0]
NAME = f"ferry-{VERSION}"
TAG = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
PREFIX, SDK = "/ferry-prefix", "ferry-sdk"
Settings = Optional[dict[str, Any]]

SOURCES = """.clang-format .clang-tidy .flake8 CHANGELOG.md CONTRIBUTING.md LICENSE Makefile.am
    Makefile.in README.md aclocal.m4 apps build-aux configure configure.ac docs ferry.pc.in m4
    pyproject.toml scripts src tests""".split()
BUILT = shutil.ignore_patterns("*.o", "*.a", "*.log", "*.trs", "*~", ".deps", ".dirstamp",
                               "stamp-h1", "__pycache__", ".mypy_cache")
NEEDS = """Ferry needs make, pkg-config, a C compiler with OpenMP, MPI and Jansson. On Debian 12:
    sudo apt-get install make autoconf automake pkgconf gcc mpich libmpich-dev libjansson-dev
A GPU also needs Clang and CUDA's ptxas: scripts/setup installs all of these, and
docs/installing.md lists them. On a cluster, load their modules."""

# A wheel has no symbolic links.
LAUNCHER = """#!python
import os
import sys

prefix = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
__file__ = prefix + {script!r}
sys.path[0] = os.path.dirname(__file__)
with open(__file__, "rb") as file:
    code = compile(file.read(), __file__, "exec")
exec(code)
"""


def _metadata() -> bytes:
    return f"""Metadata-Version: 2.1
Name: ferry
Version: {VERSION}
Summary: Stencil simulations and Poisson solves on all GPUs of a job, or on CPUs
Requires-Python: >=3.9
Requires-Dist: numpy>=1.22
Description-Content-Type: text/markdown

""".encode() + (SOURCE / "README.md").read_bytes()


def _refuse(reason: str) -> NoReturn:
    sys.exit(f"Ferry cannot be built: {reason}\n{NEEDS}")


def _run(folder: Path, *command: object) -> str:
    words = list(map(str, command))
    if not shutil.which(words[0]):
        _refuse(f"there is no {words[0]}.")
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace")
    reasons = re.findall(r"(?m)^configure: error: (?!in `)(.*)", done.stdout)
    if done.returncode and reasons:
        _refuse(reasons[0])
    if done.returncode:
        sys.exit(f"{done.stdout[-6000:]}\nFerry cannot be built: {shlex.join(words)} failed.")
    return done.stdout


def _is_built(path: Path) -> bool:
    if path.is_dir():
        return False
    with open(path, "rb") as file:
        return path.with_name(path.name + ".in").exists() or file.read(4) == b"\x7fELF"


def _copy_source(to: Path) -> Path:
    """The tree may be read-only, or have been built in place."""
    def left_out(folder: str, names: list[str]) -> set[str]:
        if Path(folder) == SOURCE:
            return set(names) - set(SOURCES)
        built = BUILT(folder, names)
        return built | {name for name in set(names) - built if _is_built(Path(folder, name))}

    shutil.copytree(SOURCE, to, ignore=left_out)
    for path in [to, *to.rglob("*")]:
        path.chmod(path.stat().st_mode | 0o200)
    if not (to / "configure").exists():
        _run(to, "autoreconf", "-i")
    return to


def _options(settings: Settings) -> list[str]:
    """A GPU in sight must be built for: to fall back on the CPU would be slow in silence."""
    given = (settings or {}).get("configure", "")
    words = shlex.split(given if isinstance(given, str) else " ".join(given))
    if any(re.match("--with-(offload|gpu-arch|cuda)", word) for word in words):
        return words
    has_gpu = shutil.which("nvidia-smi") and subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True).stdout.startswith(b"GPU")
    return [f"--with-offload={'nvptx' if has_gpu else 'host'}", *words]


def _install(folder: Path, settings: Settings) -> Path:
    source, build = _copy_source(folder / "source"), folder / "build"
    build.mkdir()
    print(_run(build, source / "configure", "--quiet", "--disable-dependency-tracking",
               *_options(settings), f"--prefix={PREFIX}", f"--libdir=${{prefix}}/{SDK}/lib",
               f"--includedir=${{prefix}}/{SDK}/include", "NVCC=false"), flush=True)
    # Unlike `install`, these build only what is installed.
    for target in "install-exec", "install-data":
        _run(build, "make", "-s", f"-j{len(os.sched_getaffinity(0))}", target,
             f"DESTDIR={folder}/root")
    return Path(f"{folder}/root{PREFIX}")


def _wheel_files(prefix: Path) -> Iterator[tuple[str, bytes, bool]]:
    """Each one's name, its contents, and whether it can be run."""
    for path in sorted(prefix.rglob("*")):
        name = str(path.relative_to(prefix))
        place = re.sub(f"^data/{SDK}/lib/python/", "platlib/",
                       re.sub("^data/bin/", "scripts/", f"data/{name}"))
        place = f"{NAME}.data/{place}".removeprefix(f"{NAME}.data/platlib/")
        if path.is_symlink() and path.suffix == ".so":
            yield place, f"INPUT({os.readlink(path)})\n".encode(), False
        elif path.is_symlink():
            yield place, LAUNCHER.format(script=os.readlink(path)[len(PREFIX):]).encode(), True
        elif path.suffix == ".pc":  # also where the manual says that it is
            for folder, up in (f"{SDK}/lib", "../../.."), ("lib", "../.."):
                yield (f"{NAME}.data/data/{folder}/pkgconfig/{path.name}",
                       path.read_text().replace(PREFIX, "${pcfiledir}/" + up).encode(), False)
        elif path.is_file():
            yield place, path.read_bytes(), os.access(path, os.X_OK)


def _info() -> dict[str, bytes]:
    return {"METADATA": _metadata(), "LICENSE": (SOURCE / "LICENSE").read_bytes(),
            "WHEEL": f"Wheel-Version: 1.0\nGenerator: ferry_build\nRoot-Is-Purelib: false\n"
                     f"Tag: {TAG}\n".encode()}


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: Settings = None) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir(exist_ok=True)
    for name, contents in _info().items():
        (folder / name).write_bytes(contents)
    return folder.name


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: Optional[str] = None) -> str:
    with tempfile.TemporaryDirectory(prefix="ferry-build-") as folder:
        files = list(_wheel_files(_install(Path(folder), config_settings)))
    files += [(f"{NAME}.dist-info/{name}", contents, False) for name, contents in _info().items()]
    record, record_name = io.StringIO(), f"{NAME}.dist-info/RECORD"
    for name, contents, _ in files:
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
        csv.writer(record).writerow([name, f"sha256={digest}", len(contents)])
    csv.writer(record).writerow([record_name, "", ""])
    path = Path(wheel_directory, f"{NAME}-{TAG}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, contents, can_run in [*files, (record_name, record.getvalue().encode(), False)]:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if can_run else 0o100644) << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return path.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """`make dist` would first build all programs, for their man pages."""
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tempfile.TemporaryDirectory(prefix="ferry-build-") as folder:
        source = _copy_source(Path(folder, NAME))
        shutil.rmtree(source / "autom4te.cache", ignore_errors=True)
        (source / "PKG-INFO").write_bytes(_metadata())
        with tarfile.open(path, "w:gz", format=tarfile.PAX_FORMAT, dereference=True) as archive:
            archive.add(source, NAME)
    return path.name
