"""The Python package, in one process."""
import concurrent.futures
import ctypes
import gc
import os
import pickle
import re
import signal
import types
import warnings
from pathlib import Path

import numpy as np

from bindings import (DEVICE, check_layouts, configured, manuals_blocks, package, raises,
                      run_script, script)
from finite_volumes import SIDES, Equations, command
from harness import BUILT_FOR, backend, cases, finish, main, need, on_gpu, start, test

warnings.simplefilter("error", RuntimeWarning)
warnings.filterwarnings("ignore", ".*initial guess")
SHAPE = (9, 12)
F = np.random.default_rng(0).integers(0, 100, SHAPE).astype(float)


def solve(*arguments, **options):
    return package().solve(*arguments, **{"device": DEVICE, **options})


def poisson(shape=SHAPE, **options):
    return package().Poisson(shape, device=DEVICE, **options)


@test
def the_structs_and_constants_are_the_headers():
    names = vars(package()._library)
    check_layouts({name: (ctypes.sizeof(kind),
                          {member: (getattr(kind, member).offset, getattr(kind, member).size)
                           for member, _ in kind._fields_})
                   for name, kind in names.items() if name.startswith("ferry_")},
                  {name: value for name, value in names.items() if name.startswith("FERRY_")})


def scrambled(draw, array):
    """The same values, with the axes in any order in memory, some reversed, and gaps."""
    if not isinstance(array, np.ndarray):
        return array
    order = draw.permutation(array.ndim)
    steps = tuple(slice(None, None, draw.choice([1, -1, 2])) for _ in order)
    view = np.full(2 * np.array(array.shape)[order], np.nan).transpose(np.argsort(order))[steps]
    view = view[tuple(map(slice, array.shape))]
    view[...] = array
    return view


@cases(range(12))
def a_random_problem_has_scipys_answer(seed):
    draw = np.random.default_rng(seed)
    shape = tuple(draw.permutation([5, 6, 8])[:2 + seed % 2].tolist())
    axes = range(len(shape))
    k = [{"coefficient": np.exp(draw.normal(size=shape))},
         {"coefficient": tuple(draw.uniform(1, 9, shape if a else None) for a in axes)},
         {"faces": tuple(draw.uniform(1, 9, np.add(shape, np.equal(axes, a))) for a in axes)}]
    bc = [tuple(draw.choice(["dirichlet", "neumann", "robin:2.5"], 2)) for _ in axes]
    options = {"centring": ["point", "cell"][seed // 6], **k[seed // 2 % 3],
               "spacing": tuple(draw.uniform(0.1, 0.3, len(shape))), "shift": draw.random(shape),
               "fixed": draw.random(shape) < 0.05, "source": draw.normal(size=shape),
               "initial": draw.normal(size=shape),
               **{name: draw.normal(size=np.delete(shape, -1 - side // 2))
                  for side, name in enumerate(SIDES[:2 * len(shape)])}}
    equations = Equations(command(bc=[kind for pair in bc[::-1] for kind in pair], **{
        name: value[::-1] if isinstance(value, tuple) else value
        for name, value in options.items()}), shape)
    out = scrambled(draw, np.zeros(shape))
    given = {name: tuple(scrambled(draw, entry) for entry in value) if isinstance(value, tuple)
             else scrambled(draw, value) for name, value in options.items()}
    assert solve(bc=bc, out=out, tolerance=1e-11, **given) is out
    np.testing.assert_allclose(out, equations.solution(), atol=1e-8)
    assert np.isfinite(out.base).sum() == out.size


@test
def any_real_type_and_order_gives_the_same_bits():
    expected = solve(F)
    assert expected.dtype == float and Equations(command(source=F), SHAPE).residual(expected) < 1e-8
    unaligned = np.zeros(SHAPE, [("pad", "u1"), ("f", "f8")])["f"]
    unaligned[...] = F
    read_only = F.copy()
    read_only.flags.writeable = False
    for f in [*(F.astype(kind) for kind in "f2 f4 g >f8 >i2 u1 i8".split()), np.asfortranarray(F),
              unaligned, read_only, F.tolist(), np.ma.array(F)]:
        assert np.array_equal(solve(f), expected)
    assert np.array_equal(solve(F > 50), solve(1.0 * (F > 50)))
    assert np.array_equal(solve(np.broadcast_to(F[0], SHAPE)), solve(np.tile(F[0], (9, 1))))
    assert np.array_equal(solve(2, shape=SHAPE), solve(np.full(SHAPE, 2)))
    for out in (np.zeros(SHAPE, "f4"), np.zeros(SHAPE, ">f8", order="F")):
        assert np.array_equal(solve(F, out=out), expected.astype(out.dtype))
    single = solve(F, precision="f32", tolerance=1e-4)
    assert single.dtype == np.float32 and np.allclose(single, expected, rtol=1e-3)


@test
def every_spelling_of_the_sides_means_the_same():
    expected = Equations(command(source=F, bc="robin:2,dirichlet,neumann,neumann"), SHAPE)
    for bc in ["robin:2,dirichlet,neumann,neumann", ("neumann", ("robin:2", "dirichlet")),
               {"west": "robin:2", "south": "neumann", "north": "neumann"}]:
        assert expected.residual(solve(F, bc=bc)) < 1e-8


@test
def a_solver_serves_many_solves():
    with poisson(centring="cell", bc=("neumann", "dirichlet"), west=1,
                 method="multigrid") as solver:
        assert solver.spacing == (1 / 12, 1 / 12) and solver.share == (slice(0, 9), slice(0, 12))
        u = np.zeros(SHAPE)
        first, again = solver.solve(out=u), solver.solve(out=u)
        assert first.u is u and first.converged and again.iterations < first.iterations
        np.testing.assert_allclose(u[4], 1 - (np.arange(12) + 0.5) / 12, atol=1e-7)
        np.testing.assert_allclose(solver.solve(west=3).u, 3 * u, atol=1e-6)
        solver.set_coefficients(coefficient=np.tile(np.repeat([1, 3], 6), (9, 1)))
        solver.solve()
        fluxes = solver.fluxes()
        assert list(fluxes) == SIDES[:4]
        np.testing.assert_allclose(list(fluxes.values()), [1.125, -1.125, 0, 0], atol=1e-6)
    with raises(package().Error, "closed"):
        solver.solve()


@cases([{}, {"coefficient": 1 + F}])
def out_never_gives_held_values(options):
    solver, expected = poisson(**options), solve(F, **options)
    for junk in (np.nan, -np.inf, 7e-310):
        np.testing.assert_allclose(solver.solve(F, out=np.full(SHAPE, junk)).u, expected)
    inside = np.pad(np.full((7, 10), 1e30), 1)
    np.testing.assert_allclose(solver.solve(F, out=inside).u, expected, atol=1e-7)

    warm, source = solver.solve(F, west=5).u, F.copy()
    for f, out in (F, warm), (source, source), (F, np.full(SHAPE, 7.0)):
        before = out.copy()
        with raises(package().InputError, "initial=out"):
            solver.solve(f, out=out)
        assert np.array_equal(out, before)
    assert solver.solve(F, out=warm, west=5).iterations <= 1
    assert (solver.solve(F, out=warm, initial=warm).u[:, 0] == 5).all()
    assert np.array_equal(solver.solve(source, out=source, initial=0).u, expected)


@test
def out_gives_no_value_to_a_fixed_point_a_hole_or_a_closed_region():
    k, out = np.pad(np.pad(np.ones((2, 2)), 1), [(2, 3), (4, 4)], constant_values=1), 0 * F
    out[3:5, 5:7] = 9
    np.testing.assert_allclose(solve(coefficient=k, centring="cell", west=1, out=out)[3:5, 5:7], 0,
                               atol=1e-12)
    for options in {"fixed": F > 90}, {"coefficient": k}:
        with raises(package().InputError, "initial=out"):
            solve(F, centring="cell", out=np.ones(SHAPE), **options)


@test
def an_h_of_zero_is_insulated_whatever_the_value():
    assert np.allclose(solve(F, bc={"west": "robin:0"}, west=5), solve(F, bc={"west": "neumann"}))


@test
def jacobi_has_numpys_bits():
    u, g = np.zeros(SHAPE), (0.5 * 0.5) * F[1:-1, 1:-1]
    for _ in range(23):
        u[1:-1, 1:-1] = 0.25 * (((u[1:-1, :-2] + u[1:-1, 2:]) + (u[:-2, 1:-1] + u[2:, 1:-1])) + g)
    assert np.array_equal(solve(F, method="jacobi", spacing=0.5, iterations=23), u)


@test
def falling_short_is_never_silent():
    with raises(package().NotConverged, "after 1 "):
        solve(1, shape=(299, 299), iterations=1, tolerance=1e-12)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        result = poisson((299, 299)).solve(1, iterations=1, tolerance=1e-12)
        mean = poisson(bc="neumann", centring="cell").solve(F).removed_mean
    assert not result.converged and result.iterations == 1 and np.isclose(mean, F.mean())
    assert str(heard[0].message) == result.remark and f"{mean:.6g}" in str(heard[1].message)
    assert [warning.filename for warning in heard] == [__file__] * 2


@test
def bad_arguments_are_refused_by_name():
    spoilt = F.copy()
    spoilt[3, 7] = np.nan
    masked = types.SimpleNamespace(__array_interface__={**F.__array_interface__, "mask": F > 0})
    for options, *words in [
            ({"source": masked}, "source has a mask"), ({"device": [0]}, "device"),
            ({"source": spoilt}, "source", "NaN", "row 3, column 7"),
            ({"source": F + 1j}, "source", "complex"), ({"source": F[0]}, "(12,)"),
            ({"source": np.ma.masked_less(F, 9)}, "masked"), ({"source": 1}, "shape"),
            ({"source": F[:0]}, "shape", "not 0"), ({"shift": "1"}, "shift", "real"),
            ({"coefficient": (1, -F - 1)}, "coefficient[1]", "negative"),
            ({"coefficient": (1, 2, 3)}, "coefficient", "not 3"),
            ({"coefficient": 1, "faces": (1, 1)}, "not both"),
            ({"faces": (F, F)}, "faces[1]", "(9, 13)"), ({"initial": F.T}, "transposed"),
            ({"west": F[0]}, "west", "(9,)"), ({"top": 1}, "top"),
            ({"bc": "periodic", "west": 1}, "periodic"), ({"bc": "robin"}, "'robin'"),
            ({"bc": ["neumann"] * 4}, "bc"), ({"bc": {"top": "neumann"}}, "top"),
            ({"bc": "robin:-1"}, "-1"), ({"spacing": 0}, "spacing"),
            ({"spacing": (1, 2, 3)}, "spacing"), ({"tolerance": 0}, "tolerance"),
            ({"iterations": 2 ** 64 + 1}, "iterations"), ({"iterations": 1.5}, "iterations"),
            ({"centring": "face"}, "'face'"), ({"precision": float}, "precision"),
            ({"device": 2 ** 32}, "device"), ({"device": 999}, "device"), ({"comm": 0}, "comm"),
            ({"grid": (2, 1)}, "2"), ({"share": (slice(0, 9, 2), slice(None))}, "step"),
            ({"out": F.astype(int)}, "out"), ({"out": F.tolist()}, "out"),
            ({"out": np.broadcast_to(0.0, SHAPE)}, "out"), ({"out": F[1:].copy()}, "(8, 12)")]:
        with raises(package().Error, *words):
            solve(**{"source": F, **options})
    solver = poisson()
    try:
        solver.solve(spoilt)
    except ValueError as problem:
        assert pickle.loads(pickle.dumps(problem)).status == 2
    assert solver.solve(F).converged
    with raises(TypeError, "copied"):
        pickle.dumps(solver)


@test
def a_solver_that_is_dropped_frees_its_memory():
    def resident():
        with open("/proc/self/statm") as figures:
            return int(figures.read().split()[1]) * os.sysconf("SC_PAGESIZE")

    need(not on_gpu(), "devices in the host's memory")
    gc.collect()
    solver = poisson((2200, 2200))
    solver.solve(1, iterations=0)
    held = resident()
    del solver
    assert resident() < held - 8 * 2200 ** 2


@test
def threads_take_turns():
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda k: solve(F * 2 ** k), range(6)))
    assert all(np.array_equal(u, answers[0] * 2 ** k) for k, u in enumerate(answers))


class StandInArray:
    """The memory of emulated devices is the host's."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape
        self.__cuda_array_interface__ = array.__array_interface__


class StandInDriver:
    def __init__(self, ordinal, pending):
        self.ordinal, self.cuCtxSynchronize = ordinal, pending

    def cuPointerGetAttribute(self, ordinal, *_):
        ordinal._obj.value = self.ordinal

    def __getattr__(self, name):
        return lambda *_: 0


@test
def arrays_on_a_stand_in_gpu_are_waited_for_and_checked():
    need(not on_gpu(), "devices in the host's memory")
    ferry, solver = package(), poisson()
    f, u = StandInArray(np.zeros(SHAPE, order="F")), StandInArray(np.zeros(SHAPE))
    with raises(ferry.InputError, "source is on a GPU, but the solver is not"):
        solver.solve(f, out=u)
    real = ferry._cuda._driver, solver._job._device
    driver = StandInDriver(0, lambda: np.copyto(f.array, F))
    ferry._cuda._driver = lambda: driver
    solver._job._device = ferry._library.ferry_device(kind=ferry._library.FERRY_GPU)
    try:
        for _ in range(2):  # the second time, the arrays are known
            f.array[...] = u.array[...] = 0
            assert solver.solve(f, out=u).u is u and np.array_equal(u.array, solve(F))
        masked = StandInArray(f.array)  # whose address is known by now
        masked.__cuda_array_interface__["mask"] = StandInArray(F > 0)
        with raises(ferry.InputError, "source has a mask"):
            solver.solve(masked, out=u)
        with raises(ferry.InputError, "(9, 11)"):
            solver.solve(f, out=StandInArray(u.array[:, :-1]))
        driver.ordinal = 3
        with raises(ferry.InputError, "device=3"):
            solver.solve(StandInArray(F), out=u)
    finally:
        ferry._cuda._driver, solver._job._device = real


@test
def a_gpu_build_without_a_gpu_names_the_keyword():
    need(backend() != BUILT_FOR, "a build for GPUs, and no GPU")
    with raises(package().Error, "no GPU", 'device="host"'):
        solve(F, device=None)


@cases((name, scope, order) for name, scope in [("libomq", "GLOBAL"), ("libomq", "LOCAL"),
                                                ("libomp", "GLOBAL")]
       for order in ["other ferry", "ferry other ferry"])
def it_works_beside_another_openmp_runtime(name, scope, order):
    """conda's NumPy and PyTorch bring one. A renamed copy of Ferry's own stands in for it."""
    folders = re.findall(r"-L(\S+)", configured("OPENMP_LDFLAGS"))
    need(folders, "LLVM's OpenMP runtime")
    runtime = Path(folders[0], "libomp.so").read_bytes()
    Path("other.so").write_bytes(runtime.replace(b"libomp.so", name.encode() + b".so"))
    said = run_script(f"""
import ctypes
for user in {order.split()}:
    if user == "other":
        assert ctypes.CDLL("./other.so", ctypes.RTLD_{scope}).omp_get_max_threads() > 0
    else:
        for device in (DEVICE, "host"):
            print(round(ferry.solve(1, shape=(65, 65), device=device)[32, 32], 4))
""", env={"KMP_DUPLICATE_LIB_OK": "FALSE"}).stdout
    assert said.split() == ["0.0737"] * 2 * order.count("ferry"), said


@test
def an_import_changes_nothing_and_a_fork_is_refused():
    result = run_script("""
import importlib, os, warnings
def state():
    lines = open("/proc/self/status").readlines() + open("/proc/self/maps").readlines()
    return ({line for line in lines if line.startswith(("SigCgt", "SigIgn", "SigBlk", "Threads"))},
            [line for line in lines if "libferry" in line or "libmpi" in line],
            dict(os.environ), os.listdir("/proc/self/fd"), warnings.filters[:])
for name in [name for name in sys.modules if name.startswith("ferry")]:
    del sys.modules[name]
before = state()
ferry = importlib.import_module("ferry")
assert state() == before and not before[1] and "mpi4py" not in sys.modules

import threading
first = threading.Thread(target=lambda: ferry.solve(1, shape=(5, 5), device=DEVICE))
first.start(), first.join()
print(ferry.solve(1, shape=(3, 3), device=DEVICE)[1, 1], flush=True)
if os.fork() == 0:
    try:
        ferry.solve(1, shape=(3, 3), device=DEVICE)
    except ferry.Error as problem:
        print(problem, flush=True)
    os._exit(0)
os.wait()
""")
    assert result.stdout.startswith("0.0625\n") and "spawn" in result.stdout, result


@test
def ctrl_c_ends_a_solve_and_leaves_the_solver_whole():
    process = start(*script("""
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
solver, u = ferry.Poisson((99, 99), method="jacobi", device=DEVICE), np.zeros((99, 99))
solver.solve(1, iterations=1)
threading.Timer(0.2, print, ["solving"], {"flush": True}).start()
try:
    solver.solve(1, out=u, iterations=10 ** 15)
except KeyboardInterrupt:
    print(u[1:-1, 1:-1].any(), solver.solve(1, iterations=7).iterations)
"""), as_typed=True)
    assert process.stdout.readline() == "solving\n"
    process.send_signal(signal.SIGINT)
    assert finish(process).stdout == "True 7\n"


@cases([1, 2])
def a_rank_and_its_child_each_solve_alone(ranks):
    result = run_script("""
import subprocess
print(ferry.solve(1, shape=(3, 3), device=DEVICE)[1, 1], end=" ", flush=True)
if len(sys.argv) == 1:
    subprocess.run([sys.executable, "-B", __file__, "child"], check=True)
""", ranks=ranks)
    assert result.stdout.count("0.0625") == 2 * ranks and not result.stderr


@cases(["python.md", "elsewhere.md"])
def the_manuals_examples_run(page):
    need(backend() == BUILT_FOR, "a device")
    package()
    blocks = [block for block in manuals_blocks(page, "python")
              if "mpi4py" not in block and "cupy" not in block]
    assert "assert" in "".join(blocks)
    exec("".join(blocks), {})


main()
