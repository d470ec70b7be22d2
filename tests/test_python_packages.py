"""Ferry beside PyTorch, JAX and the NumPy that they bring.

FERRY_TEST_PYTHON names a Python that has them, if the tests' own does not.
"""
import importlib.util
import os
import sys

if os.environ.get("FERRY_TEST_PYTHON"):
    python = os.environ.pop("FERRY_TEST_PYTHON")
    os.execv(python, [python, "-B", *sys.argv])

import tempfile  # noqa: E402
import warnings  # noqa: E402

import numpy as np  # noqa: E402

from bindings import DEVICE, manuals_blocks, raises  # noqa: E402
from harness import BUILT_FOR, backend, cases, main, module, need, on_gpu, test  # noqa: E402
from simulations import HEAT, package, run_script, simulation  # noqa: E402
from stencils import MODELS  # noqa: E402

SIDES = ["west", "east", "south", "north", "bottom", "top"]
PLACE = "cuda" if on_gpu() else "cpu"
warnings.filterwarnings("ignore", ".*(initial guess|mean)")
CACHE = tempfile.TemporaryDirectory()  # which PyTorch's optimisers would make in TMPDIR, and leave
os.environ["TORCHINDUCTOR_CACHE_DIR"] = CACHE.name


def random_problem(seed):
    """Returns the options, and the values that have a gradient."""
    draw = np.random.default_rng(seed)
    shape = tuple(draw.permutation([3, 4, 5])[:2 + seed % 2].tolist())
    axes, cells = len(shape), seed // 2 % 2
    bc = [("periodic",) * 2 if draw.random() < 0.25 else
          tuple(draw.choice(["dirichlet", "neumann", "robin:1.5"], 2).tolist()) for _ in shape]
    options = {"bc": bc, "centring": ["point", "cell"][cells], "shape": shape,
               "spacing": tuple(draw.uniform(0.5, 2, axes))}
    if seed // 4 % 2:  # the first axis stays even, and the others are stretched
        counts = [size + (cells or pair[0] == "periodic") for size, pair in zip(shape, bc)]
        options["coordinates"] = (options.pop("spacing")[0],
                                  *(draw.uniform(0.3, 2, count).cumsum() for count in counts[1:]))
    values = {"source": draw.normal(size=shape)}
    if seed % 3 == 0:
        values["coefficient"] = draw.uniform(1, 3, shape)
    for axis in range(axes if seed % 3 else 0):
        sizes = [size + (a == axis and seed % 3 == 2) for a, size in enumerate(shape)]
        values[f"{'faces' if seed % 3 == 2 else 'coefficient'}{axis}"] = draw.uniform(1, 3, sizes)
    for axis, pair in enumerate(bc):
        for name in SIDES[2 * (axes - 1 - axis):][:2] if pair[0] != "periodic" else ():
            if draw.random() < 0.8:
                values[name] = draw.normal(size=np.delete(shape, axis) if seed % 5 else ())
    if draw.random() < 0.5:
        values["shift"] = draw.uniform(0.5, 1, shape if seed % 4 else ())
    if draw.random() < 0.5:
        options["fixed"] = draw.random(shape) < 0.2
    values["initial"] = draw.normal(size=shape)
    return options, values


def check_gradients(options, values, **how):
    torch, ferry = module("torch"), package()

    def solve(*tensors):
        given = dict(zip(values, tensors))
        for name in "coefficient", "faces":
            if f"{name}0" in given:
                given[name] = [given.pop(f"{name}{a}") for a in range(len(options["shape"]))]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*periodic")
            return ferry.torch.solve(**given, **options, device=DEVICE)

    tensors = [torch.tensor(value, requires_grad=True, device=PLACE) for value in values.values()]
    assert torch.autograd.gradcheck(solve, tensors, nondet_tol=1e-9, **how)


@cases(range(24))
def gradients_are_the_finite_differences(seed):
    options, values = random_problem(seed)
    module("torch").manual_seed(seed)
    check_gradients({**options, "tolerance": 1e-13}, values, fast_mode=True, atol=1e-7, rtol=1e-5)


@cases(["dirichlet", "periodic", "neumann"])
def gradcheck_passes_as_it_comes(bc):
    """The last two are singular."""
    draw = np.random.default_rng(0)
    check_gradients({"shape": (4, 5), "bc": bc},
                    {"source": draw.normal(size=(4, 5)), "coefficient": draw.uniform(1, 2, (4, 5))})


@cases([((6, 7),), ((4, 5, 6),)])
def free_space_has_gradients(shape):
    values = {"source": np.random.default_rng(0).normal(size=shape), "coefficient": np.array(2.5)}
    check_gradients({"shape": shape, "bc": "open", "spacing": 0.7}, values, atol=1e-7, rtol=1e-5)
    with raises(package().InputError, "open boundaries"):
        check_gradients({"shape": shape, "bc": "open"}, {**values, "shift": np.array(0.0)})


@test
def holes_keep_their_values_and_have_no_gradient():
    torch, draw = module("torch"), np.random.default_rng(0)
    k = draw.uniform(1, 2, (4, 5))
    k[1, 2] = k[0, 0] = 0
    options = {"shape": k.shape, "centring": "cell", "tolerance": 1e-13}
    check_gradients({**options, "coefficient": k},
                    {name: draw.normal(size=k.shape) for name in ("source", "initial")})
    tensor = torch.tensor(k, requires_grad=True, device=PLACE)
    package().torch.solve(1, coefficient=tensor, **options, device=DEVICE).sum().backward()
    assert np.array_equal(tensor.grad.cpu() == 0, k == 0)


@test
def the_answer_is_the_solvers_in_the_inputs_type():
    torch, ferry = module("torch"), package()
    f = torch.rand(9, 8, requires_grad=True, device=PLACE)
    u = ferry.torch.solve(f, west=0.1, device=DEVICE)
    expected = ferry.solve(f.detach().cpu().numpy(), west=0.1, device=DEVICE)
    assert u.device == f.device and np.array_equal(u.detach().cpu(), expected.astype("f4"))
    u.sum().backward()
    assert f.grad.dtype == torch.float32 and f.grad[1:-1, 1:-1].min() > 0 == f.grad[0].abs().max()
    with raises(ferry.InputError, "spacing"):
        ferry.torch.solve(f, spacing=f[0, 0])
    with raises(ferry.NotConverged), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ferry.torch.solve(torch.rand(99, 99), iterations=1, tolerance=1e-12, method="jacobi",
                          device=DEVICE)


@test
def the_manuals_example_recovers_a_coefficient():
    need(backend() == BUILT_FOR, "a device")
    module("torch"), package()
    block, = manuals_blocks("python-gradients.md", "python")
    names = {}
    exec(block, names)
    assert names["error"] < 0.05


@cases(["torch", "jax", "cupy"])
def fields_pass_to_and_from_a_library(name):
    library, ferry = module(name), package()
    need(name != "cupy" or on_gpu(), "a GPU")
    if name == "jax":
        library.config.update("jax_enable_x64", True)
        library = module("jax.numpy")
    u = np.random.default_rng(0).random((20, 30))
    sim, to_host = simulation(HEAT, u.shape), ferry._arrays.on_host
    theirs = library.asarray(u, **{"device": PLACE} if name == "torch" else {})
    sim["u"] = theirs
    before = library.from_dlpack(sim["u"])
    sim.advance(1)
    later = MODELS["stencil"].advance({"u": u}, 1)[0]["u"]
    assert np.array_equal(to_host("u", before), u if name == "jax" else later)
    if name == "jax":
        assert np.array_equal(library.asarray(sim["u"]), later)
        with raises(ferry.InputError, "written to"):
            ferry.solve(u, out=theirs, device=DEVICE)
    else:
        before[3, 4] = 7
        assert np.asarray(sim["u"])[3, 4] == 7
    for source in theirs, library.asarray(theirs, dtype=library.float32), theirs > 0.5:
        assert np.array_equal(to_host("u", ferry.solve(source, device=DEVICE)),
                              ferry.solve(to_host("f", source), device=DEVICE))


@cases(["others ferry others", "ferry others ferry"])
def it_works_beside_their_openmp_in_either_order(order):
    need(importlib.util.find_spec("torch"), "Python's torch")
    said = run_script(f"""
import subprocess
for user in {order.split()}:
    if user == "others":
        import torch
        a = np.ones((300, 300))
        print((a @ a)[0, 0], float(torch.ones(2 ** 20).exp().log().mean().round()))
    else:
        assert "torch" not in sys.modules or {order.split()}[0] == "others" or "sim" in vars()
        sim = simulation(HEAT, (40, 40))
        sim.advance(3)
        print(round(ferry.solve(1, shape=(65, 65), device={DEVICE!r})[32, 32], 4), sim.step)
assert "KMP_DUPLICATE" not in subprocess.getoutput("env")
""").stdout.splitlines()
    assert said == [{"others": "300.0 1.0", "ferry": "0.0737 3"}[user] for user in order.split()]


main()
