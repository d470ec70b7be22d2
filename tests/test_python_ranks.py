"""The Python package with mpi4py, which may run on Ferry's MPI or on another."""
import numpy as np

from bindings import manuals_blocks, need_mpi4py, run_script
from finite_volumes import Equations, command
from harness import BUILT_FOR, backend, cases, main, need, test

START = "from mpi4py import MPI\nworld = MPI.COMM_WORLD\n"


@test
def another_mpi_is_refused():
    need_mpi4py(False)
    lines = run_script(START + """
for options in ({"comm": world}, {}):
    try:
        ferry.Poisson((5, 5), device=DEVICE, **options).solve(1)
        print("solved")
    except ferry.Error as problem:
        print(problem)
""").stdout.splitlines()
    assert "Open MPI" in lines[0] and "MPICH" in lines[0], lines
    assert lines[1] == "solved" or "one MPI" in lines[1], lines


@cases([
    (3, "grid=(1, 3, 1)"), (4, ""),
    (3, "share=(slice(None), slice(None), slice(*[(4, 9), (0, 0), (0, 4)][world.rank]))")])
def ranks_share_a_problem_its_errors_and_ctrl_c(ranks, decomposition):
    need_mpi4py(True)
    draw, shape = np.random.default_rng(ranks), (6, 7, 9)
    faces = [draw.uniform(1, 9, size) for size in [(6, 7, 10), (6, 8, 9), (7, 7, 9)]]
    arguments = command(source=draw.normal(size=shape), north=draw.normal(size=(6, 9)),
                        faces=faces, centring="cell")
    result = run_script(START + f"""
import os, signal, threading, warnings
warnings.simplefilter("ignore")
solver = ferry.Poisson({shape}, faces=[np.load(f"faces{{k}}.npy") for k in (2, 1, 0)],
                       centring="cell", comm=world.Split(0, -world.rank), device=DEVICE,
                       {decomposition})
f = np.load("source.npy")[solver.share]
try:
    solver.solve(np.zeros(77) if world.rank == 1 else f)
    sys.exit("no error")
except ferry.InputError as problem:
    assert "(77,)" in str(problem)

signal.signal(signal.SIGINT, signal.default_int_handler)
with ferry.Poisson((40, 40), method="jacobi", comm=world, device=DEVICE) as endless:
    endless.solve(1, iterations=1)
    if world.rank == 1:
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        endless.solve(1, iterations=10 ** 15)
        sys.exit("no interrupt")
    except KeyboardInterrupt:
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

u = np.zeros({shape})
solver.solve(f, north=np.load("north.npy"), out=u[solver.share])
u = world.reduce(u)
if world.rank == 0:
    np.save("u.npy", u)
MPI.Finalize()
try:
    solver.solve(f)
    sys.exit("no error")
except ferry.Error as problem:
    assert "MPI_Finalize" in str(problem)
del solver
""", ranks=ranks)
    assert Equations(arguments, shape).residual(np.load("u.npy")) < 1e-8 and not result.stderr


@test
def a_bad_argument_on_one_rank_is_an_error_on_all():
    need_mpi4py(True)
    run_script(START + """
import warnings
warnings.simplefilter("ignore")
warnings.filterwarnings("error", "overflow")
class Tracked:  # as PyTorch's tensors with requires_grad
    def __array__(self, *_, **__):
        raise RuntimeError("use detach()")
class TrackedOnGpu:
    __cuda_array_interface__ = property(Tracked.__array__)
class Masked:
    __cuda_array_interface__ = {**np.ones((3, 6)).__array_interface__, "mask": np.ones((3, 6))}

def refused(call, good, key, value, words):
    try:
        call(**{**good, key: value} if world.rank == 1 else good)
        sys.exit(f"no error for {key}")
    except ferry.InputError as problem:
        assert key in str(problem) and words in str(problem), problem

grid = dict(shape=(6, 6), share=(slice(3 * world.rank, 3 * world.rank + 3), slice(None)),
            comm=world, device=DEVICE)
solver = ferry.Poisson(**grid)
for value, words in [(Tracked(), "detach"), (TrackedOnGpu(), "detach"), (Masked(), "mask")]:
    refused(ferry.Poisson, {**grid, "shift": 1}, "shift", value, words)
    refused(ferry.solve, grid, "source", value, words)
    refused(solver.solve, {}, "out", value, words)
    refused(solver.set_coefficients, {}, "coefficient", (1, value), words)
for key, value, words in [("device", "gpu", "gpu"), ("device", -1, "-1"), ("bc", "wall", "wall"),
                          ("share", None, "needs"), ("shape", None, "needs")]:
    refused(ferry.solve, grid, key, value, words)
if np.lib.NumpyVersion(np.__version__) >= "1.24.0":  # whose conversions report an overflow
    refused(solver.solve, {"source": 1e30, "out": np.zeros((3, 6))}, "out", np.zeros((3, 6), "f2"),
            "overflow")
assert solver.solve(1).converged
""", ranks=2)


@test
def the_manuals_example_runs():
    need_mpi4py(True)
    need(backend() == BUILT_FOR, "a device")
    block, = [block for block in manuals_blocks("python.md", "python") if "mpi4py" in block]
    assert "0.0737" in run_script(block, ranks=2).stdout


main()
