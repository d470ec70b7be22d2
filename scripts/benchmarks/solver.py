"""ferry-poisson on 3-D problems, against CUDA sweeps and hypre. NumPy verifies each answer."""
import contextlib
import json
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from .common import BASELINES, Bench, Failure, Row, compare, module, output_of

TOLERANCE = 1e-8
HYPRE_SIDE = 100
SPE10_SHAPE, SPE10_SECONDS = (85, 220, 60), 0.06


def with_numpy(name: str) -> Any:
    """A module of this package that the other rows can do without."""
    module("numpy")
    return module(f"{__package__}.{name}")


@contextlib.contextmanager
def hard_problem(bench: Bench, name: str, n: int) -> Iterator[list[object]]:
    """Its files are large, so they last for one row only."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        yield with_numpy("hard_problems").write(name, n, Path(folder))


def verify(whose: str, problem: Sequence[object], u: Any) -> None:
    residual = with_numpy("cells").Problem(problem).residual(u)
    if not residual <= 1.01 * TOLERANCE:
        raise Failure(f"{whose}'s residual is {residual:.3g}, not {TOLERANCE}.", 1)


def in_turns(bench: Bench, name: str, problem: Sequence[object],
             solve: Callable[..., list[dict[str, Any]]], peer: Callable[[], float]) -> Row:
    answer = bench.scratch / "u.npy"
    ours, theirs = [], []
    for turn in range(bench.turns):
        row = solve("ferry-poisson", *problem, "--tolerance", TOLERANCE,
                    *(["--output", answer] if turn == 0 else []))[0]
        if turn == 0:
            verify("Ferry", problem, module("numpy").load(answer, mmap_mode="r"))
            answer.unlink()
        ours.append(row["seconds"])
        theirs.append(peer())
    return compare(name, ours, theirs, "s", 1.0,
                   f"{row['method']}, {row['iterations']} iterations")


def against_sweeps(bench: Bench, name: str, problem: str, n: int, sweeps: int,
                   *options: object) -> Row:
    def seconds_of_sweeps() -> float:
        return 1e-9 * sweeps * n ** 3 / bench.peer("stencils", f"jacobi-{n}")["gpoints_per_s"]

    bench.require_gpu("ferry-poisson")
    with hard_problem(bench, problem, n) as arguments:
        return in_turns(bench, name, [*arguments, *options], bench.ferry, seconds_of_sweeps)


def further_flow(bench: Bench, name: str, n: int, seconds: float) -> Row:
    """On a solver that is set up. The peer is a fixed time."""
    def solve(_: str, *arguments: object) -> list[dict[str, Any]]:
        output = arguments[arguments.index("--output"):] if "--output" in arguments else ()
        return bench.ferry("bench-solves", "--coefficient", coefficient, *output)

    bench.require_gpu("bench-solves")
    with hard_problem(bench, "lognormal", n) as problem:
        coefficient = problem[problem.index("--coefficient") + 1]
        return in_turns(bench, name, problem, solve, lambda: seconds)


def against_time(bench: Bench, name: str, n: int, seconds: float) -> Row:
    bench.require_gpu("ferry-poisson")
    with hard_problem(bench, name, n) as arguments:
        return in_turns(bench, name, arguments, bench.ferry, lambda: seconds)


def reservoir(bench: Bench) -> list[object]:
    """Flow through SPE10 from south to north."""
    numpy = module("numpy")
    try:
        with numpy.load(bench.spe10) as data:
            fields = {bench.scratch / f"{key}.npy": data[key] for key in ("kxy", "kz")}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError,
            zipfile.BadZipFile) as problem:
        raise Failure(f"cannot read kxy and kz from {bench.spe10}: {problem}", 2) from None
    for path, k in fields.items():
        if k.shape != SPE10_SHAPE:
            raise Failure(f"{path.stem} of {bench.spe10} is {k.shape}, not {SPE10_SHAPE}.", 2)
        numpy.save(path, k.astype(float, order="C"))
    kxy, kz = fields
    return ["--centring", "cell", "--spacing", "20,10,2", "--coefficient", f"{kxy},{kxy},{kz}",
            "--bc", "neumann,neumann,dirichlet,dirichlet,neumann,neumann", "--south", 1]


def spe10(bench: Bench, name: str) -> Row:
    bench.require_gpu("ferry-poisson")
    return in_turns(bench, name, reservoir(bench), bench.ferry, lambda: SPE10_SECONDS)


def hypre_program(bench: Bench) -> Path:
    program = bench.bindir / "baseline-hypre"
    if not program.exists():
        program = bench.scratch / program.name
    if not program.exists():
        prefix = Path(str(bench.hypre)).resolve()
        if not (prefix / "include/HYPRE_struct_ls.h").exists():
            raise Failure(f"there is no {prefix}/include/HYPRE_struct_ls.h. Check --hypre.", 2)
        output_of("cc", "-O2", "-o", program, BASELINES / "hypre.c", f"-I{prefix}/include",
                  f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lHYPRE", "-lmpi", "-lm")
    return program


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def hypres_matrix(problem: Any) -> Any:
    """Closed pores would make it singular, so they are taken out, at no cost to hypre."""
    numpy, matrix = module("numpy"), problem.matrix()
    if not problem.k[0].all():
        pores = module("scipy.ndimage").label(problem.k[0])[0]
        anchors = problem.side_terms(slice(0, problem.shape[0]))[0] > 0
        matrix *= numpy.isin(pores, pores[anchors])
    return matrix


def against_hypre(bench: Bench, name: str) -> Row:
    """A first run of the peer tries all its settings, and the turns use the quickest."""
    def on_host(program: str, *arguments: object) -> Any:
        return json.loads(output_of(bench.bindir / program, *arguments, "--device", "host",
                                    "--json"))["results"]

    def hypre(*setting: str) -> Any:
        return json.loads(output_of(program, *problem.shape[::-1], TOLERANCE, matrix, answer,
                                    *setting))

    output_of(bench.bindir / "ferry-poisson", "--version")
    program = hypre_program(bench)
    matrix, answer = bench.scratch / "matrix.npy", bench.scratch / "hypre.f64"
    with (contextlib.nullcontext(reservoir(bench)) if name == "hypre-spe10" else
          hard_problem(bench, name.removeprefix("hypre-"), HYPRE_SIDE)) as arguments, one_core():
        problem = with_numpy("cells").Problem(arguments)
        module("numpy").save(matrix, hypres_matrix(problem))
        best = hypre()
        verify("hypre", arguments, module("numpy").fromfile(answer).reshape(problem.shape))
        row = in_turns(bench, name, arguments, on_host,
                       lambda: float(hypre(best["setting"])["seconds"]))
    row.note += f"; hypre's {best['setting']} takes {best['iterations']}"
    return row


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    "poisson3d": lambda bench, name: against_sweeps(bench, name, "constant", 512, 60, "--method",
                                                    "multigrid"),
    "lognormal": lambda bench, name: against_sweeps(bench, name, "lognormal", 384, 400),
    "lognormal-64": lambda bench, name: further_flow(bench, name, 64, 2e-3),
    "lognormal-128": lambda bench, name: further_flow(bench, name, 128, 4.5e-3),
    "porous": lambda bench, name: against_time(bench, name, 256, 0.25),
    "electrode": lambda bench, name: against_time(bench, name, 128, 0.1),
}
HYPRE: dict[str, Callable[[Bench, str], Row]] = dict.fromkeys(
    ["hypre-constant", "hypre-lognormal", "hypre-porous", "hypre-spe10"], against_hypre)
