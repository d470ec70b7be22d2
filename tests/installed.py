"""Ferry installed in a scratch folder, and programs built against it as a user would."""
import contextlib
import fcntl
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, BUILT_FOR, need

SCRATCH = tempfile.TemporaryDirectory(prefix="ferry-installed-")  # removed at exit
PREFIX = Path(SCRATCH.name) / "prefix"
# For small runs of a program that is built only for them. Code for a GPU needs the optimiser.
QUICK_CFLAGS = os.environ["FERRY_CFLAGS"] + " -O0" * (BUILT_FOR in ("emulated", "host"))


def make(folder, *arguments):
    kept = ("PATH", "TMPDIR", "OMP", "PRTE", "UCX_", "LD_", "HWLOC_", "ASAN_")
    env = {key: value for key, value in os.environ.items() if key.startswith(kept)}
    env["PKG_CONFIG_PATH"] = str(PREFIX / "lib/pkgconfig")
    result = subprocess.run(["make", "-C", folder, *arguments], env=env, capture_output=True,
                            text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout + result.stderr


@functools.lru_cache(maxsize=None)
def install():
    """Returns the prefix, which is this test file's own."""
    need(shutil.which("pkg-config"), "pkg-config")
    # `make install` may write in the build tree, so test files take turns.
    with open(BUILD / "tests/environment", "a") as lock:
        with contextlib.suppress(OSError):  # some parallel file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        make(BUILD, "install", f"prefix={PREFIX}", f"libdir={PREFIX}/lib", "DESTDIR=")
    for description in (PREFIX / "lib/pkgconfig").iterdir():
        text = re.sub(r"(?m)^prefix=.*", f"prefix={PREFIX}", description.read_text())
        description.write_text(re.sub(r"(?m)^libdir=.*", f"libdir={PREFIX}/lib", text))
    return PREFIX


def copy_of(template, files):
    """Returns a copy of an installed template, with {name: text} written over it."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "my copy"
    shutil.copytree(install() / "share/ferry" / template, folder)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def build(files):
    """Makes `loop` from {name: text}, which has a template's Makefile. Returns its path."""
    install()
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "my loop"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    make(folder, f"CFLAGS={os.environ['FERRY_CFLAGS']}")
    return str(folder / "loop")


def template_files(folder, example=None):
    """For `build`, with the example in place of kernel.c."""
    files = {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}
    if example:
        files["kernel.c"] = (folder / f"examples/{example}.c").read_text()
    return files
