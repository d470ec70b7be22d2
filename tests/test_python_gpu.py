"""The Python package on CuPy's and PyTorch's arrays. It needs them, and an NVIDIA GPU."""
import numpy as np

from bindings import manuals_blocks, package, raises
from finite_volumes import Equations, command
from harness import backend, cases, main, module, need, test

CYCLES = 500_000_000  # of a GPU's clock: far longer than a solve here
LIBRARIES = ["cupy", "torch"]


class Cupy:
    def __init__(self):
        self.module = cupy = module("cupy")
        self.to_gpu, self.to_host, self.within = cupy.asarray, cupy.asnumpy, lambda stream: stream
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.is_idle = lambda: self.stream.done
        spin = cupy.RawKernel('extern "C" __global__ void spin() { long long start = clock64();'
                              f"while (clock64() - start < {CYCLES}); }}", "spin")
        self.dawdle = lambda: spin((1,), (1,), ())
        self.allocated = cupy.get_default_memory_pool().total_bytes
        self.forget_allocations = cupy.get_default_memory_pool().free_all_blocks


class Torch:
    def __init__(self):
        self.module = torch = module("torch")
        self.to_gpu = lambda array: torch.as_tensor(array, device="cuda")
        self.to_host, self.within = lambda array: array.cpu().numpy(), torch.cuda.stream
        self.stream = torch.cuda.Stream()
        self.is_idle = self.stream.query
        self.dawdle = lambda: torch.cuda._sleep(CYCLES)
        self.allocated = torch.cuda.max_memory_allocated
        self.forget_allocations = torch.cuda.reset_peak_memory_stats


def library(name):
    need(backend() == "nvptx", "an NVIDIA GPU")
    return {"cupy": Cupy, "torch": Torch}[name]()


@cases((name, shape) for name in LIBRARIES for shape in [(300, 500), (40, 50, 60)])
def a_solve_is_in_place_and_waits_for_a_side_stream(name, shape):
    gpu, draw = library(name), np.random.default_rng(0)
    f, k = draw.normal(size=shape), draw.uniform(1, 9, shape)
    options = {"coefficient": k, "centring": "cell"} if len(shape) == 3 else {}
    equations = Equations(command(source=f, **options), shape)
    solver = package().Poisson(shape, **{key: gpu.to_gpu(value) if value is k else value
                                         for key, value in options.items()})
    true_f, late_f = gpu.to_gpu(f), gpu.to_gpu(np.zeros(shape[::-1])).swapaxes(0, -1)
    padded = gpu.to_gpu(np.pad(np.zeros(shape), 1, constant_values=7))
    u = padded[(slice(1, -1),) * len(shape)]
    for _ in range(2):  # the first turn loads the kernels, which waits by itself
        late_f[...] = 1
        solver.solve(late_f, out=u)
        gpu.forget_allocations()
        with gpu.within(gpu.stream):
            gpu.dawdle()
            late_f[...] = true_f
        before, was_idle = gpu.allocated(), gpu.is_idle()
        result = solver.solve(late_f, out=u)
        after = gpu.allocated()
    assert not was_idle and after == before
    assert result.u is u and result.converged and result.iterations > 0
    with gpu.within(gpu.stream):
        found = gpu.to_host(padded)
    assert equations.residual(found[(slice(1, -1),) * len(shape)]) < 1e-8
    assert (found == 7).sum() == found.size - f.size


@cases(LIBRARIES)
def other_types_are_converted_on_the_gpu(name):
    gpu, draw, ferry = library(name), np.random.default_rng(1), package()
    f, fixed = draw.integers(0, 9, (30, 40)), draw.random((30, 40)) < 0.1
    west = draw.random(30)
    expected = ferry.solve(f, fixed=fixed, west=west)
    u = ferry.solve(gpu.to_gpu(f), fixed=gpu.to_gpu(fixed), west=gpu.to_gpu(west))
    assert isinstance(u, type(gpu.to_gpu(f))) and np.array_equal(gpu.to_host(u), expected)
    for precision in ("f64", "f32"):
        out = gpu.to_gpu(np.zeros(f.shape, "f4"))
        ferry.solve(f, fixed=fixed, west=west, out=out, precision=precision, tolerance=1e-5)
        np.testing.assert_allclose(gpu.to_host(out), expected, atol=1e-3)
    with raises(ferry.InputError, "on a GPU"):
        ferry.solve(u, device="host")
    u[3, 7] = np.nan
    with raises(ferry.InputError, "row 3, column 7"):
        ferry.solve(u)


@test
def a_tensor_on_the_cpu_is_written_in_place():
    torch = library("torch").module
    u = torch.zeros(3, 3, dtype=torch.float64)
    assert package().solve(torch.ones(3, 3), out=u) is u and u[1, 1] == 0.0625


@test
def the_manuals_example_runs():
    library("cupy"), package()
    block, = [block for block in manuals_blocks("python.md", "python") if "cupy" in block]
    names = {}
    exec(block, names)
    assert abs(float(names["u"].max()) - 0.0737) < 1e-4


main()
