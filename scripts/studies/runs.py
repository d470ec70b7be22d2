"""Finding the program and its launcher, and running them."""
import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any, Sequence

Row = dict[str, Any]
Shape = tuple[int, ...]


class Failure(Exception):
    """Its arguments are a message and an exit code."""


def words_of(option: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as problem:
        raise Failure(f"{option} {text!r}: {problem}.", 2) from None


def configured_launcher(folder: Path) -> str:
    """From the ferry.pc of the build or the installation whose programs are in that folder."""
    for pattern in "ferry.pc", "../lib*/pkgconfig/ferry.pc", "../lib/*/pkgconfig/ferry.pc":
        for path in folder.glob(pattern):
            if found := re.search(r"^mpiexec=(.+)$", path.read_text(errors="replace"), re.M):
                return found[1]
    return "mpiexec"


def find_programs(given: argparse.Namespace) -> None:
    poisson = shutil.which("ferry-poisson", path=given.bindir and given.bindir.resolve())
    if not poisson:
        raise Failure(f"ferry-poisson is not in {given.bindir or 'PATH'}. Give --bindir.", 2)
    given.program = str(given.stencil.resolve()) if given.stencil else poisson
    if not shutil.which(given.program):
        raise Failure(f"--stencil {given.stencil} is not a program. Build it with make.", 2)
    if given.launcher is None:
        given.launcher = configured_launcher(Path(poisson).resolve().parent)
    given.launch = words_of("--launcher", given.launcher)
    given.further = words_of("--options", given.options)
    for word in given.further:
        if word.partition("=")[0] in ("--bc", "--grid", "--device", "--halo", "--nx", "--ny"):
            raise Failure(f"--options cannot hold {word}, which the study sets. See --help.", 2)
        if given.predict and word.startswith(("--output", "--image", "--checkpoint")):
            raise Failure(f"--options cannot hold {word}: a prediction runs only a subdomain.", 2)
    if not given.launch or not shutil.which(given.launch[0]):
        raise Failure(f"there is no launcher {given.launcher!r}. Give --launcher.", 2)


def run_once(command: list[str], program: str, ranks: int, loopback: str) -> Row:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace",
                            stdin=subprocess.DEVNULL,
                            env={**os.environ, "FERRY_LOOPBACK": loopback})
    try:
        document: Row = json.loads(result.stdout)
    except ValueError:
        document = {}
    if result.returncode or not isinstance(document, dict) or document.get("ranks") != ranks:
        is_ferrys = 0 < result.returncode <= 5 and f"{program}: " in result.stderr
        raise Failure(f"{shlex.join(command)} did not give a report for {ranks} ranks:\n"
                      f"{result.stderr.rstrip()}", result.returncode if is_ferrys else 3)
    return document


def learn_defaults(given: argparse.Namespace) -> None:
    """A stencil has its own axes and sides, and would take all devices for a prediction's one."""
    given.axes, own_sides = 2, "dirichlet"
    if given.stencil:
        report = run_once([*given.launch, "-n", "1", given.program, "--size", "32", "--steps", "0",
                           "--device", given.device, "--json"], given.stencil.name, 1, "")
        row = report["results"][0]
        given.axes, own_sides = sum(f"n{axis}" in row for axis in "xyz"), row["bc"]
        if given.predict and len(report["devices"]) > 1:
            given.device = report["devices"][0]["id"]
    given.bc = given.bc or own_sides


def iterations_of(given: argparse.Namespace) -> int:
    return int(given.iterations or (6 if given.method == "multigrid" else 2000))


def repeat(given: argparse.Namespace, series: Row, shape: Shape, ranks: int,
           options: Sequence[object], loopback: str = "") -> list[Row]:
    """The runs' reports, from the quickest to the slowest."""
    work = ["--steps"] if given.stencil else ["--method", given.method, "--iterations"]
    command = [str(word) for word in (
        *given.launch, "-n", ranks, given.program,
        *(word for axis, size in zip("xyz", shape) for word in (f"--n{axis}", size)),
        *work, iterations_of(given), *options, "--placement", series["placement"],
        "--halo", series["halo"], "--device", given.device, *given.further, "--json")]
    program = Path(given.program).name
    return sorted((run_once(command, program, ranks, loopback) for _ in range(given.repeats)),
                  key=lambda run: float(run["results"][0]["seconds"]))
