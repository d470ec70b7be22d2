"""The examples of many fields against CUDA kernels, and all stencils against the plain kernel."""
import random
from typing import Callable

from .common import Bench, Failure, Row, compare, module
from .stencils import CASES, CUBE, SQUARE, Case, require_program, simulate

RECEIVERS = 1000
TRIAL_SIDE, TRIAL_STEPS = 64, 10  # the peer is compiled for that size


def unbounded(bench: Bench) -> list[object]:
    return ["--layer=0", "--sources=none", "--bc=periodic"]


def receivers(bench: Bench) -> list[object]:
    """Between the points of the free surface."""
    generator = random.Random(RECEIVERS)
    places = (f"v[2]@{generator.uniform(20, 490):.2f},{generator.uniform(20, 490):.2f},511"
              for _ in range(RECEIVERS))
    return ["--probes", ":".join(places), "--traces", bench.scratch / "traces.npy"]


def square(side: int) -> tuple[object, ...]:
    return "--nx", side, "--ny", side


MODELS = {"lbm": Case("lbm", CUBE, 300, 1.0), "elastic": Case("elastic", CUBE, 300, 1.1, unbounded),
          "fdtd": Case("fdtd", CUBE, 600, 1.15, unbounded)}
WITH_CPML = Case("elastic", CUBE, 300, 0.7, receivers)
EULER = Case("euler", square(2048), 500, 1.0, lambda bench: ["--lean=1"])
USERS = {f"model-{name}": Case(f"model-{name}", size, steps, 1, folder="tests/bin")
         for name, size, steps in [
             ("cahn-hilliard", square(4096), 1200), ("elastic", CUBE, 200),
             ("cylinder", ("--nx", 5282, "--ny", 986, "--d", 240), 3000),
             ("euler", (*square(2048), "--dt", 0.2, "--bc", "symmetric"), 300)]}

# Gpoint/s on an H200: FluidX3D's published figure, and untuned loops that update in place.
FLOORS = {"lbm": 23.06, "elastic": 26.3, "fdtd": 50.2}

# In the peers' order: the changing fields with their components, the constant ones, and the range
# of seeded values.
FIELDS: dict[str, tuple[dict[str, int], list[str], tuple[float, float]]] = {
    "lbm": ({"f": 19}, [], (-0.001, 0.001)),
    "elastic": ({"v": 3, "normal": 3, "shear": 3}, ["buoyancy", "lambda", "mu"], (0.05, 0.15)),
    "fdtd": ({"e": 3, "h": 3}, ["permittivity"], (1, 2))}


def require_agreement(difference: float, most: float) -> None:
    if not difference <= most:
        raise Failure(f"Ferry's fields differ from CUDA's by {difference:.3g}.", 1)


def require_same_work(bench: Bench, name: str) -> None:
    """Some steps of a small grid, from the same noise."""
    np, folder, (changing, constant, (low, high)) = module("numpy"), bench.scratch, FIELDS[name]
    draw, shape = np.random.default_rng(0), (TRIAL_SIDE,) * 3
    first = {field: draw.uniform(low, high, (changing.get(field, 1), *shape)).astype("f4")
             for field in [*changing, *constant]}
    for field, values in first.items():
        np.save(folder / f"first-{field}.npy", values)
    simulate(bench, Case(name, (), TRIAL_STEPS, 1, MODELS[name].options),
             *(f"--input-{field}={folder}/first-{field}.npy" for field in first),
             *(f"--output-{field}={folder}/last-{field}.npy" for field in changing))
    last = [np.load(folder / f"last-{field}.npy") for field in changing]
    for file, fields in ("first.npy", list(first.values())), ("last.npy", last):
        np.save(folder / file, np.concatenate(fields).astype("f8"))
    require_agreement(bench.peer("models", name, TRIAL_STEPS, folder / "first.npy",
                                 folder / "last.npy")["difference"], 1e-4 * high)


def model(bench: Bench, name: str) -> Row:
    require_program(bench, MODELS[name])
    require_same_work(bench, name)
    floor = FLOORS[name] if "H200" in bench.gpu else 0
    ferry, peer = [], []
    for _ in range(bench.turns):
        ferry.append(simulate(bench, MODELS[name])["gpoints_per_s"])
        peer.append(bench.peer("models", name)["gpoints_per_s"])
    return compare(name, ferry, [max(speed, floor) for speed in peer], "Gpoint/s",
                   MODELS[name].goal, f"CUDA made only {max(peer):.3g}" * (max(peer) < floor))


def euler(bench: Bench, name: str) -> Row:
    require_program(bench, EULER)
    last, ferry, peer = bench.scratch / "q.npy", [], []
    for _ in range(bench.turns):
        ferry.append(simulate(bench, EULER, "--output", last)["gpoints_per_s"])
        figures = bench.peer("euler", EULER.steps, last)
        require_agreement(figures["difference"], 1e-6)
        peer.append(figures["gpoints_per_s"])
    return compare(name, ferry, peer, "Gpoint/s", EULER.goal)


def speeds(bench: Bench, case: Case, *options: object) -> list[float]:
    require_program(bench, case)
    return [simulate(bench, case, *options)["gpoints_per_s"] for _ in range(bench.turns)]


def with_cpml(bench: Bench, name: str) -> Row:
    return compare(name, speeds(bench, WITH_CPML), speeds(bench, MODELS["elastic"]), "Gpoint/s",
                   WITH_CPML.goal, "against elastic")


def never_slower(bench: Bench, name: str) -> Row:
    """Of the stencils that may take another kernel than the plain one, the one that gains least."""
    cases = {**CASES, "water": Case("water", SQUARE, 600, 1), "lbm": MODELS["lbm"], **USERS}
    rows = [compare(name, speeds(bench, case), speeds(bench, case, "--kernel", "plain"),
                    "Gpoint/s", 0.97, worst) for worst, case in cases.items()]
    return min(rows, key=lambda row: row.ratio)


BENCHMARKS: dict[str, Callable[[Bench, str], Row]] = {
    **dict.fromkeys(MODELS, model), "elastic-cpml": with_cpml, "euler": euler,
    "never-slower": never_slower}
