"""template-stencil and its examples, as users get them, against CUDA kernels."""
import random
from dataclasses import dataclass
from typing import Any, Callable

from .common import Bench, Failure, Row, compare
from .poisson import write_source

FOLDER = "apps/template-stencil"  # in the build, after `make stencil-examples`
SIDE = 10240
SQUARE = ("--nx", SIDE, "--ny", SIDE)  # the peer is compiled for these sizes
CUBE = ("--nx", 512, "--ny", 512, "--nz", 512)
SMALL_SIDE = 1024
SMALL = ("--nx", SMALL_SIDE, "--ny", SMALL_SIDE)
PROBES = 100


def noise(bench: Bench, side: int = SIDE) -> list[object]:
    return ["--input", write_source(bench, side)]


def probes(bench: Bench, side: int = SIDE) -> list[object]:
    """Scattered over all that is not fixed. The example puts its source in the middle."""
    generator = random.Random(PROBES)
    places = (f"{generator.randrange(2, side - 2)},{generator.randrange(2, side - 2)}"
              for _ in range(PROBES))
    return ["--probes", ":".join(places), "--traces", bench.scratch / "traces.npy"]


@dataclass
class Case:
    program: str
    size: tuple[object, ...]
    steps: int
    goal: float
    options: Callable[[Bench], list[object]] = lambda bench: []
    peer: str = ""  # the problem of the CUDA program, if that has another name
    folder: str = FOLDER


CASES = {
    "heat": Case("stencil", SQUARE, 2000, 4.0, noise),
    "box": Case("box", SQUARE, 2400, 3.0),
    "wave": Case("wave", SQUARE, 2400, 2.0, probes),
    "reaction": Case("reaction", SQUARE, 2400, 3.0),
    "heat3d": Case("heat3d", CUBE, 1200, 1.8),
    "wave3d": Case("wave3d", CUBE, 600, 1.0),
    "heat3d-mirrored": Case("heat3d", CUBE, 1200, 1.6, lambda bench: ["--bc", "neumann"], "heat3d"),
    "heat-1k": Case("stencil", SMALL, 24000, 1.3, lambda bench: noise(bench, SMALL_SIDE)),
    "wave-1k": Case("wave", SMALL, 24000, 1.0, lambda bench: probes(bench, SMALL_SIDE)),
}


def simulate(bench: Bench, case: Case, *options: object) -> dict[str, Any]:
    row = bench.ferry(f"{case.folder}/{case.program}", *case.size, "--steps", case.steps,
                      *case.options(bench), *options)[0]
    if not row.get("verified"):
        raise Failure(f"{case.program} did not check its result.", 1)
    return row


def require_same_bits(bench: Bench, case: Case) -> None:
    """All of heat's last field, against as many steps of the plain CUDA kernel."""
    last = bench.scratch / "u.npy"
    simulate(bench, case, "--output", last)
    differing = bench.peer("stencils", "heat", case.steps, write_source(bench, SIDE),
                           last)["differing"]
    if differing != 0:
        raise Failure(f"{differing} points differ between Ferry and CUDA.", 1)


def require_program(bench: Bench, case: Case) -> None:
    program = f"{case.folder}/{case.program}"
    if not (bench.bindir / program).exists():
        raise Failure(f"there is no {bench.bindir / program}. Run `make stencil-examples "
                      "users-models`, and check --bindir.", 2)
    bench.require_gpu(program)


def stencil(bench: Bench, name: str) -> Row:
    case = CASES[name]
    require_program(bench, case)
    if name == "heat":
        require_same_bits(bench, case)
    ferry, peer = [], []
    for _ in range(bench.turns):
        row = simulate(bench, case)
        ferry.append(row["gpoints_per_s"])
        peer.append(bench.peer("stencils", case.peer or name)["gpoints_per_s"])
    note = f"depth {row['fuse']}" + (", same bits" if name == "heat" else "")
    return compare(name, ferry, peer, "Gpoint/s", case.goal, note)


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = dict.fromkeys(CASES, stencil)
