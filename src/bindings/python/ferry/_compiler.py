"""A stencil's C code becomes a shared library, which is kept in a cache.

For each recipe (the code, the flags and this Ferry) the cache has a list of the files that the last
build read. The library's name is a hash of the recipe and of what those files hold. It ends with a
hash of itself, and appears whole or not at all.
"""
import contextlib
import fcntl
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from ctypes import CDLL
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional, Sequence

from . import _library as c
from ._errors import CompileError, Error, InputError
from ._version import __version__

_ARCHIVES = ["libferry-module.a", "libferry-stencil.a"]
_HASH_BYTES = hashlib.sha256().digest_size


class Source(NamedTuple):
    code: bytes
    name: str  # in the compiler's messages
    folder: Path  # of its includes
    flags: tuple[str, ...]


def read_source(stencil: Any, flags: Any) -> Source:
    words = shlex.split(flags) if isinstance(flags, str) else flags
    if not isinstance(words, (tuple, list)) or not all(isinstance(word, str) for word in words):
        raise InputError(f"flags must be text or a list of words, not {flags!r}.")
    if isinstance(stencil, str) and "\n" in stencil:
        return Source(stencil.encode(), "<stencil>", Path.cwd(), tuple(words))
    try:
        path = Path(stencil)
        return Source(path.read_bytes(), str(path), path.absolute().parent, tuple(words))
    except TypeError:
        raise InputError(f"a stencil is a file's name or C code, not {stencil!r}.") from None
    except OSError as problem:
        raise InputError(f"cannot read the stencil {stencil}: {problem.strerror}.") from None


def cache_folder() -> Path:
    """A temporary folder takes its place where it cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    return Path(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "ferry/stencils")


def temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    try:
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="tmp-", dir=cache_folder())
    except OSError:
        return tempfile.TemporaryDirectory(prefix="ferry-")


def _hash(*parts: bytes) -> str:
    digests = b"".join(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(digests).hexdigest()[:40]


def _entry_name(recipe: str, source: Source, files: Sequence[str]) -> str:
    return _hash(recipe.encode(), *((source.folder / name).read_bytes() for name in files)) + ".so"


def _cached(recipe: str, source: Source) -> Optional[Path]:
    with contextlib.suppress(OSError, ValueError, TypeError):  # not there, or damaged
        files = json.loads((cache_folder() / f"{recipe}.json").read_bytes())
        path = cache_folder() / _entry_name(recipe, source, files)
        whole = path.read_bytes()
        if hashlib.sha256(whole[:-_HASH_BYTES]).digest() == whole[-_HASH_BYTES:]:
            return path
    return None


@contextlib.contextmanager
def _turn(recipe: str) -> Iterator[None]:
    """This only saves work: without a lock, each process builds the same library."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            lock = stack.enter_context(open(cache_folder() / f"{recipe}.lock", "a"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(*command: Any) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace")
    except OSError as problem:
        raise Error(f"this stencil is not in the cache {cache_folder()}, and {command[0]} cannot "
                    f"be run to compile it: {problem.strerror}. Install that, or call "
                    "ferry.compile_stencil where it is.") from None


def _description() -> str:
    try:
        return (c.PATH.parent / "pkgconfig/ferry.pc").read_text()
    except OSError as problem:
        raise Error(f"a simulation needs an installed Ferry: {problem}.") from None


def configured(name: str) -> list[str]:
    """The words of an entry of ferry.pc. pkg-config would split a folder that has a space."""
    entries = dict(re.findall(r"(?m)^(\w+)[=:](.*)", _description()),
                   pcfiledir=str(c.PATH.parent / "pkgconfig"))

    def expanded(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda found: expanded(entries[found[1]]), text)

    return [expanded(word) for word in shlex.split(entries[name])]


def _files_in(rule: str) -> list[str]:
    """What follows the target in a rule for make, but for the stencil itself."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.replace("\\\n", " "))[2:]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


def _build(source: Source, folder: Path) -> tuple[Path, list[str]]:
    """Returns the library and what it was made from: the user's headers from the stencil's folder,
    if they were found there, and all else in full."""
    file, library, rule = folder / "stencil.c", folder / "stencil.so", folder / "stencil.d"
    code = source.code.removeprefix(b"\xef\xbb\xbf")
    file.write_bytes(f"# 1 {json.dumps(source.name, ensure_ascii=False)}\n".encode(
        errors="replace") + code)
    # With its "." this folder is told from the same one in a flag.
    includes, cflags = f"{source.folder}/./", configured("Cflags")
    compiler = [*configured("cc"), "-O3", "-iquote", includes, *source.flags]
    _run(*configured("compiler"), "--version")  # `cc` may be a script round it
    total = _run("sh", *configured("source_sum"), file, "", *compiler,
                 *(f"-isystem{flag[2:]}" for flag in cflags if flag.startswith("-I")))
    made = _run(*compiler, *cflags, *configured("stencil_cflags"), "-fPIC",
                f"-DSTENCIL_SOURCE_SUM={total.stdout.strip()}", "-MMD", "-MF", rule, "-MT", "all",
                "-c", file, "-o", file.with_suffix(".o"))
    if not made.returncode:
        made = _run(*compiler, "-shared", "-o", library, file.with_suffix(".o"),
                    "-Wl,-z,defs,-Bsymbolic,--undefined=ferry_module_open,--wrap=ferry_job_start",
                    *(c.PATH.parent / name for name in _ARCHIVES), *configured("Libs"), "-lm",
                    *(flag for flag in source.flags if flag.startswith("-l")))
    if made.returncode:
        raise CompileError(f"{source.name} does not compile:\n{made.stderr.rstrip()}")
    whole = library.read_bytes()
    library.write_bytes(whole + hashlib.sha256(whole).digest())
    files = [name.removeprefix(includes).lstrip("/") if name.startswith(includes)
             else os.path.abspath(name) for name in _files_in(rule.read_text())]
    return library, files + [str(c.PATH.parent / name) for name in _ARCHIVES]


def _keep(recipe: str, source: Source, folder: Path) -> Path:
    """A library stays in its folder if it cannot be kept, or if a header has changed meanwhile."""
    (folder / "files").touch()  # for the file system's own clock
    began = (folder / "files").stat().st_mtime_ns
    library, files = _build(source, folder)
    with contextlib.suppress(OSError):
        kept = cache_folder() / _entry_name(recipe, source, files)
        ended = max(time.time_ns(), library.stat().st_mtime_ns)
        if not any(began < (source.folder / name).stat().st_mtime_ns <= ended for name in files):
            (folder / "files").write_text(json.dumps(files))
            (folder / "files").replace(cache_folder() / f"{recipe}.json")
            return library.replace(kept)
    return library


@contextlib.contextmanager
def compiled(source: Source) -> Iterator[Path]:
    # A flag may name a file from the working folder.
    place = os.getcwd() if any(flag[:2] not in ("-D", "-O", "-g") for flag in source.flags) else ""
    recipe = _hash(source.code, _description().encode(), os.fsencode(repr(
        (__version__, str(c.PATH), source.flags, place, os.uname().machine))))
    path = _cached(recipe, source)
    if path:
        yield path
        return
    with temporary_folder() as folder:
        with _turn(recipe):
            path = _cached(recipe, source) or _keep(recipe, source, Path(folder))
        yield path


def compile_stencil(stencil: Any, /, flags: Any = ()) -> None:
    """Fills the cache for a Simulation, and needs no GPU and no MPI for that."""
    with compiled(read_source(stencil, flags)):
        pass


def load(path: Path) -> CDLL:
    """It is never unloaded, since OpenMP keeps its kernels."""
    try:
        return CDLL(str(path))
    except OSError as problem:
        raise Error(f"cannot load the compiled stencil: {problem}.") from None
