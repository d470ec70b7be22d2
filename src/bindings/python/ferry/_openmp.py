"""Lets Ferry's OpenMP runtime share a process with another, such as that of conda's NumPy.

LLVM's and Intel's runtimes leave a mark as they start, and abort if they find another's, unless a
variable allows that. So ours starts with that variable set, and its mark is then taken away.
"""
import contextlib
import os
from pathlib import Path
from typing import Iterator, Optional

_ALLOWANCE = "KMP_DUPLICATE_LIB_OK"


def _contents(path: Path) -> Optional[bytes]:
    try:
        return path.read_bytes()
    except OSError:
        return None


@contextlib.contextmanager
def unmarked() -> Iterator[None]:
    """The runtime must start within this."""
    name = f"__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}"
    marks = {path: _contents(path) for path in (Path("/dev/shm", name), Path("/tmp", name))}
    allowed = os.environ.get(_ALLOWANCE)
    os.putenv(_ALLOWANCE, "TRUE")
    try:
        yield
    finally:
        os.unsetenv(_ALLOWANCE) if allowed is None else os.putenv(_ALLOWANCE, allowed)
        os.unsetenv(name)  # where the mark goes if it cannot be a file
        for path, before in marks.items():
            if _contents(path) != before:
                path.unlink(missing_ok=True)
