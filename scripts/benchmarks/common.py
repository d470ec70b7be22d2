"""Running programs and peers, and turning their samples into a row."""
import importlib
import json
import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Sequence

BASELINES = Path(__file__).resolve().parents[2] / "tests/baselines"


class Failure(Exception):
    """`status` is the exit code, with the meaning that it has for Ferry's programs."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Row:
    name: str
    ferry: float
    peer: float
    unit: str
    ratio: float
    goal: float
    spread: float
    note: str


def compare(name: str, ferry: Sequence[float], peer: Sequence[float], unit: str, goal: float,
            note: str = "") -> Row:
    """Samples are rates, or times if the unit is "s"."""
    ours, theirs = statistics.median(ferry), statistics.median(peer)
    spread = max((max(ferry) - min(ferry)) / ours, (max(peer) - min(peer)) / theirs)
    ratio = theirs / ours if unit == "s" else ours / theirs
    return Row(name, ours, theirs, unit, ratio, goal, spread, note)


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Failure(f"this Python has no {name}.", 3) from None


def output_of(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, capture_output=True, text=True, errors="replace",
                                env={**os.environ, **variables})
    except OSError as problem:
        raise Failure(f"cannot run {words[0]}: {problem.strerror}. Check --bindir.", 2) from None
    if result.returncode != 0:
        raise Failure(f"{' '.join(words)} failed:\n{result.stderr.rstrip()}",
                      1 if result.returncode == 1 else 3)
    return result.stdout


@dataclass
class Bench:
    bindir: Path
    scratch: Path
    turns: int
    hypre: Optional[Path] = None
    spe10: Optional[Path] = None
    gpu: str = "no GPU"

    def ferry(self, program: str, *arguments: object, **variables: str) -> list[dict[str, Any]]:
        """Runs a program on the first GPU, and returns its rows, all verified."""
        document = json.loads(output_of(self.bindir / program, *arguments, "--device", 0, "--json",
                                        **variables))
        if document["backend"] != "nvptx":
            raise Failure(f"{program} is built for {document['backend']}, not an NVIDIA GPU.", 3)
        rows: list[dict[str, Any]] = document["results"]
        if not all(row.get("verified", True) for row in rows):
            raise Failure(f"{program} did not verify its result.", 1)
        self.gpu = document["devices"][0]["name"]
        return rows

    def require_gpu(self, program: str) -> None:
        if "back end: nvptx" not in output_of(self.bindir / program, "--version"):
            raise Failure(f"{self.bindir / program} is not built for an NVIDIA GPU.", 3)

    def peer(self, name: str, *arguments: object) -> dict[str, float]:
        """Runs a peer, which is compiled first if the build did not."""
        program = self.bindir / f"baseline-{name}"
        if not program.exists():
            program = self.scratch / program.name
        if not program.exists():
            if not shutil.which("nvcc"):
                raise Failure(f"there is no {self.bindir / program.name}, nor nvcc to build it.", 3)
            output_of("nvcc", "-O3", "-arch=native", "-o", program, BASELINES / f"{name}.cu",
                      *(f"-l{library}" for library in ("cublas", "cufft") if library in name))
        figures: dict[str, float] = json.loads(output_of(program, *arguments))
        return figures
