"""Runs Ferry's programs and speaks TAP. A test is a function that raises if it fails.

    tests/run ../tests/FILE.py [WORD]    from the build tree: the tests whose names hold WORD
"""
import functools
import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

BUILD = Path(os.environ["FERRY_BUILD"])
SOURCE = Path(os.environ["FERRY_SOURCE"])
BUILT_FOR = os.environ["FERRY_BACKEND"]
MPIEXEC = shlex.split(os.environ["FERRY_MPIEXEC"])

# Without a GPU, most of a test's time goes to starting MPI and to waiting in it. So MPI gets no
# network and no PCI bus to explore, and sleeps while it waits: see helpers/patience.c.
PATIENCE = BUILD / "tests/patience.so"
QUICK_MPI = {"UCX_TLS": "self,posix", "HWLOC_COMPONENTS": "-x86,-linuxio",
             "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1",
             "LD_PRELOAD": str(PATIENCE) if PATIENCE.exists() else "",
             "ASAN_OPTIONS": "verify_asan_link_order=0"}
OVER_TCP = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo", "LD_PRELOAD": ""}
if BUILT_FOR in ("host", "emulated"):
    # Their queues run everything as late as they may, so that a missing wait fails a test.
    os.environ.update({**QUICK_MPI, "FERRY_QUEUE": "deferred", **os.environ})

# Open MPI leaves its session's folder behind when a test kills it.
_SESSIONS = tempfile.TemporaryDirectory(prefix="ferry-mpi-")  # removed at exit
os.environ["OMPI_MCA_orte_tmpdir_base"] = os.environ["PRTE_MCA_prte_tmpdir_base"] = _SESSIONS.name

_tests = []
_started = []  # by the test that is running


class Skip(Exception):
    pass


def need(condition, what):
    if not condition:
        raise Skip("needs " + what)


def need_disk(gibibytes):
    need(shutil.disk_usage(".").free > gibibytes << 30, f"{gibibytes} GiB free in TMPDIR")


def module(name):
    need(importlib.util.find_spec(name.split(".")[0]), "Python's " + name)
    return importlib.import_module(name)


def built_with(library):
    return os.environ[f"FERRY_HAVE_{library}"] == "1"


def test(function):
    _tests.append((function.__name__.replace("_", " "), function))


def cases(examples):
    """Runs a test once for each example, which is its argument or a tuple of them."""
    def register(function):
        for example in examples:
            arguments = example if isinstance(example, tuple) else (example,)
            name = f"{function.__name__.replace('_', ' ')}: {', '.join(map(str, arguments))}"
            _tests.append((name, functools.partial(function, *arguments)))
    return register


def path_of(program):
    if os.sep in program:
        return Path(program).resolve()
    return BUILD / program if (BUILD / program).exists() else BUILD / "tests/bin" / program


@functools.lru_cache(maxsize=None)
def backend():
    """What the tests run on: the host, if a GPU build has no GPU."""
    if BUILT_FOR in ("host", "emulated"):
        return BUILT_FOR
    probe = subprocess.run([path_of("ferry-poisson"), "--nx=3", "--ny=3"], capture_output=True)
    return "host" if b"no GPU on" in probe.stderr else BUILT_FOR


def on_gpu():
    return backend() in ("nvptx", "amdgcn")


def preloading(library):
    return {"LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}".strip()}


def fault(kind, **limits):
    """The environment in which devices or links misbehave: see helpers/faults.c."""
    need(BUILT_FOR == "emulated", "emulated devices")
    return {**preloading(BUILD / "tests/faults.so"), "FAULT": kind,
            **{f"FAULT_{name.strip('_').upper()}": str(value) for name, value in limits.items()}}


def start(program, *arguments, ranks=1, env=None, as_typed=False, wrapper=(), **options):
    need(ranks == 1 or MPIEXEC, "an MPI launcher")
    command = [*(MPIEXEC + ["-n", ranks] if ranks > 1 else []), *wrapper, path_of(program)]
    if backend() != BUILT_FOR and not as_typed:
        command += ["--device", "host"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    process = subprocess.Popen([*map(str, command), *map(str, arguments)], stdin=subprocess.DEVNULL,
                               env={**os.environ, **(env or {})}, start_new_session=True,
                               encoding="utf-8", errors="surrogateescape", **options)
    _started.append(process)
    return process


def _end_what_still_runs():
    """A test that fails halfway may have started a run that never ends."""
    while _started:
        process = _started.pop()
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def finish(process, status=0):
    """Waits, and checks the exit code unless `status` is None."""
    try:
        out, err = process.communicate(timeout=120)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert status in (None, process.returncode), (
        f"{shlex.join(process.args)} ended with {process.returncode}, not {status}:\n{out}\n{err}")
    assert "OMP: " not in (err or ""), err[:1000]
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None or condition(), process.communicate()
        time.sleep(0.002)


def run(program, *arguments, status=0, **options):
    return finish(start(program, *arguments, **options), status)


def _refuse_constant(name):
    raise ValueError(name + " is not JSON")


def report(program, *arguments, **options):
    return json.loads(run(program, *arguments, "--json", **options).stdout,
                      parse_constant=_refuse_constant)


def number_of(device):
    """As rows give it: the host has none."""
    return None if device["kind"] == "host" else device["id"]


def refuses(program, *arguments, saying, status=2, **options):
    """The program must fail with one message that holds each of `saying`, and print no result."""
    result = run(program, *arguments, status=status, **options)
    for words in [saying] if isinstance(saying, str) else saying:
        assert words in result.stderr, f"{words!r} is not in: {result.stderr}"
    messages = [line for line in result.stderr.splitlines()
                if line.startswith(Path(program).name + ": ")
                and not re.match(r"\S+: (warning|note): ", line)]
    assert len(messages) == 1, result.stderr
    assert not result.stdout, result.stdout


def _outcome(function):
    with tempfile.TemporaryDirectory(prefix="ferry-test-") as folder:
        os.chdir(folder)
        try:
            function()
            return "ok", ""
        except Skip as reason:
            return "ok", f" # SKIP {reason}"
        except Exception:
            lines = ascii(traceback.format_exc()).split("\\n")
            return "not ok", "".join("\n# " + line for line in lines)
        finally:
            _end_what_still_runs()
            os.chdir(BUILD)


def main():
    chosen = [entry for entry in _tests if " ".join(sys.argv[1:]) in entry[0]]
    if backend() != BUILT_FOR:
        chosen.insert(0, ("the same tests on a GPU", lambda: need(False, "a GPU; using the host")))
    print(f"1..{len(chosen)}", flush=True)
    for number, (name, function) in enumerate(chosen, 1):
        verdict, rest = _outcome(function)
        print(f"{verdict} {number} - {ascii(name)[1:-1].replace('#', 'no.')}{rest}", flush=True)
