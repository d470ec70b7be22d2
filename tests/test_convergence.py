"""Singular and nearly singular problems, against SciPy's direct solutions. Most are solved within
this process, by the Python package."""
import itertools
import json
import warnings

import numpy as np

import media
from bindings import DEVICE, package
from finite_volumes import SIDES, Equations, command, solve
from harness import backend, cases, main, run, test
from solver_case import Case

PRECISIONS = ["f64", "f32"]
warnings.simplefilter("error", RuntimeWarning)
warnings.filterwarnings("ignore", ".*(initial guess|zero mean|not converged)")


def error_of(u, expected):
    """The largest, relative to the solution's range."""
    return np.abs(u - expected).max() / np.ptp(expected)


def any_shape(draw, most):
    axes = draw.integers(2, 4)
    return tuple(draw.integers(3, most ** (1 / axes), axes).tolist())


def balanced(options):
    """With a source that every closed region can take, and an initial guess."""
    shape = options["coefficient"].shape
    draw = np.random.default_rng(shape)
    source = draw.normal(size=shape) * options["coefficient"]
    equations = Equations(command(**options), shape)
    return {**options, "source": source - equations.means(source), "initial": draw.random(shape)}


def rough(draw, shape):
    return np.exp(2 * media.smooth_noise(draw, shape, 1))


def barely_anchored(draw, **anchor):
    shape = any_shape(draw, 4000)
    return {**media.closed_box(draw, shape, coefficient=rough(draw, shape), spacing=1), **anchor}


FAMILIES = {
    "a closed box": lambda draw: media.closed_box(draw, any_shape(draw, 6000)),
    "a torus of points": lambda draw: media.closed_box(draw, any_shape(draw, 6000),
                                                       centring="point", bc="periodic"),
    "flat cells": lambda draw: media.closed_box(draw, draw.integers(4, 20, 3),
                                                spacing=[1, 1, 10 ** draw.uniform(-4, -1)]),
    "a rough closed box": barely_anchored,
    "a tiny shift": lambda draw: barely_anchored(draw, shift=10 ** draw.uniform(-9, -4)),
    "a tiny H": lambda draw: barely_anchored(draw, bc=f"robin:{10 ** draw.uniform(-9, -4)}"),
    "a basin": lambda draw: media.basin(draw, draw.integers(6, 16)),
    "pores": lambda draw: balanced(media.rock(draw, any_shape(draw, 6000), draw.uniform(0.2, 0.6))),
    "pores in a torus": lambda draw: balanced({
        **media.rock(draw, any_shape(draw, 6000), 0.4), "bc": "periodic", "west": None}),
    "a composite": lambda draw: media.composite(draw, any_shape(draw, 6000),
                                                10 ** draw.uniform(-8, -3)),
    "an aquifer": lambda draw: media.aquifer(10 ** draw.uniform(-10, -4), draw.uniform(0, 500))}


@cases([("pores", 8), ("pores in a torus", 12), ("pores in a torus", 32)])
def a_nearly_singular_coarsest_level_costs_no_iterations(family, seed):
    ended = Case({**FAMILIES[family](np.random.default_rng(seed)), "method": "multigrid"}).solve()
    assert ended.converged and ended.iterations <= 11, ended


@cases(itertools.product(FAMILIES, PRECISIONS, ["multigrid", "algebraic"]))
def more_iterations_never_give_a_worse_answer(family, precision, method):
    """Until the solve would have ended, the error's energy falls. From then on it stays put."""
    for seed in range(12 if method == "multigrid" else 3):
        case = Case({**FAMILIES[family](np.random.default_rng(seed)), "method": method}, precision)
        equations, ended = case.equations, case.solve()
        expected = equations.solution()
        if precision == "f32" and family.startswith("a tiny"):
            expected += np.mean(ended.u - expected)  # the anchor magnifies the source's rounding
        noise = 16 * case.epsilon * np.abs(expected).max()
        allowed = (3e-5 if precision == "f64" else 1e-6) * np.ptp(expected) + noise
        assert ended.converged and np.abs(ended.u - expected).max() <= allowed, (seed, ended)

        checkerboard = (-1) ** np.indices(case.shape).sum(0)
        floor = equations.energy(equations.unknown * (noise * checkerboard + 1e-8 * expected))
        n, least = max(ended.iterations, 1), np.inf
        for count in sorted({1, 2, 3, n // 2, n - 1, n, n + 1, n + 5, 2 * n + 9, 3 * n + 60}):
            error = case.solve(iterations=count).u - expected
            energy = equations.energy(equations.unknown * error)
            assert energy <= 1.01 * least + floor, (seed, count, energy, least, floor)
            assert count < n or np.abs(error).max() <= allowed, (seed, count, n)
            least = min(least, energy)


@cases([([], 1), (["--iterations", 50], 3)])
def a_closed_box_in_f32_ends_at_the_rounding_level(limit, ranks):
    arguments = command(**media.closed_box(np.random.default_rng(0), (64, 64)))
    u, row = solve(arguments, "--precision", "f32", *limit, ranks=ranks)
    assert error_of(u, Equations(arguments, u.shape).solution()) < 1e-6 and row["verified"]
    assert limit or (row["ending"] == "floor" and row["iterations"] < 20), row
    _, row = solve("--nx 64 --ny 64 --centring cell --bc neumann --precision f32".split(), *limit)
    assert row["residual"] < 1e-4 and row["error"] < 1e-3 and row["verified"], row


@cases([1, 4])
def a_basin_takes_few_iterations(ranks):
    arguments = command(**media.basin(np.random.default_rng(1), 24))
    u, row = solve(arguments, ranks=ranks)
    assert error_of(u, Equations(arguments, u.shape).solution()) < 1e-6
    assert row["converged"] and row["iterations"] <= 15, row


@cases(PRECISIONS)
def one_unknown(precision):
    """Its faces' k are 2, 4/3, 28/9 and 36/11, its neighbours 2, 9, 0 and 5, and h h f is 2."""
    case = Case({"coefficient": np.array([[4, 2, 9], [1, 2, 7], [2, 9, 7.0]]), "source": 8,
                 "initial": np.array([[8, 2, 2], [9, 9, 0], [9, 5, 9.0]])}, precision)
    known = (2 * 2 + 4 / 3 * 9 + 36 / 11 * 5 + 2) / (2 + 4 / 3 + 28 / 9 + 36 / 11)
    for limits in [{}, *({"iterations": count} for count in (1, 2, 9, 100))]:
        assert abs(case.solve(**limits).u[1, 1] / known - 1) < 1e-6, limits


@cases([(1e-6, 1e-8), (1e-7, 1e-8), (1e-6, 1e-4)])
def the_error_is_bounded_where_k_is_small(weak, tolerance):
    for seed in range(3):
        case = Case(media.composite(np.random.default_rng(seed), (22, 22, 22), weak, 1.2))
        result, expected = case.solve(tolerance=tolerance), case.equations.solution()
        assert result.converged and error_of(result.u, expected) < min(1000 * tolerance, 0.01), seed


@test
def a_contrast_that_is_beyond_the_cycle_ends_soon_and_says_so():
    arguments = command(**media.composite(np.random.default_rng(0), (20, 20, 20), 1e-22, 1))
    result = run("ferry-poisson", *arguments, "--json", status=5)
    row, = json.loads(result.stdout)["results"]
    assert row["iterations"] < 500 and not row["converged"] and "a k of 0" in result.stderr


@test
def an_insulator_of_tiny_k_costs_nothing_if_it_cuts_nothing_off():
    k = np.ones((30, 40))
    k[10:17, 10:17] = 1e-30
    case = Case(media.across(k))
    result = case.solve()
    assert result.iterations <= 12 and error_of(result.u, case.equations.solution()) < 1e-6


@cases([((24, 25, 26), "dirichlet", None, "1x1x1"), ((24, 25, 26), "dirichlet", 7, "2x1x2"),
        ((24, 15, 26), "periodic", 7, "1x3x1"), ((60, 70), "neumann", 7, "3x2")])
def a_closed_region_keeps_the_mean_of_its_first_guess(shape, bc, seed, grid):
    options = media.rock(np.random.default_rng(0), shape, 0.25)
    if bc != "dirichlet":
        options.update(bc=bc, west=None)
    arguments = command(**options, initial=seed and np.random.default_rng(seed).random(shape))
    equations = Equations(arguments, shape)
    u, row = solve(arguments, "--grid", grid, ranks=np.prod(list(map(int, grid.split("x")))))
    assert equations.closed.max() > 1 and row["converged"]
    assert error_of(u, equations.solution()) < 1e-5


def leak_of(seal):
    """By reciprocity, the well draws from the south in proportion to the resistance above it."""
    resistances = 1 / media.aquifer(seal, 0)["coefficient"][:, 0]
    above_the_well = resistances[28:].sum() + resistances[27] / 2
    return (5 * above_the_well - 11 * 50) / resistances.sum()


@cases(PRECISIONS)
def a_constant_in_the_heads_changes_no_flux(precision):
    for seal, datum in itertools.product([1e-4, 1e-6, 1e-8, 1e-10], [0, 1, 100, 1000, -1e4]):
        case = Case(media.aquifer(seal, datum), precision)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            answer, fluxes = case.solve().u, case.solver.fluxes()
        assert abs(fluxes["south"] / leak_of(seal) - 1) < 1e-3, (seal, datum, fluxes)
        assert abs(fluxes["north"] / (5 - leak_of(seal)) - 1) < 1e-3, (seal, datum, fluxes)
        assert case.solver.fluxes() == fluxes and np.array_equal(case.solve().u, answer)


@cases([("cell", "dirichlet", 1e-8, 3), ("point", "dirichlet", 1e-4, 2),
        ("cell", "robin:2", 1e-6, 1)])
def a_flux_behind_a_barrier_is_right_with_no_warning(centring, side, tolerance, ranks):
    k = np.full((16, 12, 20), 1e-3)
    k[7:9] = 1e-13
    arguments = command(coefficient=k, centring=centring, spacing=1, bottom=310, top=300,
                        bc=["neumann"] * 4 + [side] * 2, tolerance=tolerance, output="u.npy")
    result = run("ferry-poisson", *arguments, "--json", ranks=ranks)
    row, = json.loads(result.stdout)["results"]
    known = 10 / 2e13 * (12 * 20 if centring == "cell" else 11 * 19)
    assert np.allclose([row["flux_bottom"], -row["flux_top"]], known, 1e-3, 0), row
    assert "flux" not in result.stderr
    assert Equations(arguments, k.shape).residual(np.load("u.npy")) <= tolerance


@cases(itertools.product(["multigrid", "jacobi"], PRECISIONS))
def the_far_end_of_a_long_strip_has_its_flux(method, precision):
    """Each column of a sine's profile has `ratio` times the last one's height."""
    profile = np.sin(np.pi * np.arange(9) / 8)
    ratio = np.exp(np.arccosh(2 - np.cos(np.pi / 8)))
    known = -profile.sum() * (ratio - 1 / ratio) / (ratio ** 50 - ratio ** -50)
    solver = package().Poisson((9, 51), spacing=1, west=profile, method=method,
                               precision=precision, device=DEVICE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        answer = solver.solve().u
        assert abs(solver.fluxes()["east"] / known - 1) < 1e-3, (solver.fluxes(), known)
        assert np.array_equal(solver.solve().u, answer)


@cases(PRECISIONS)
def pores_that_do_not_cross_carry_no_flux(precision):
    options = media.rock(np.random.default_rng(0), (20, 20, 20), 0.4)
    options["coefficient"][..., 12] = 0
    case = Case(options, precision)
    assert case.solve().converged and case.solver.fluxes() == dict.fromkeys(SIDES, 0)


@test
def a_residual_that_grows_on_the_way_is_no_failure():
    options = media.composite(np.random.default_rng(1), (40, 40), 1e-6, 1)
    _, row = solve(command(**options | {"west": 0}, source=1.0 * (options["coefficient"] > 0),
                           shift=1e-9, iterations=1))
    assert row["residual"] > 4 and row["verified"] and not row["converged"], row


@cases(["auto", "plain"])
def conjugate_gradients_report_the_kernel_that_ran(kernel):
    result = run("ferry-poisson", "--nx=9", "--ny=9", "--nz=9", "--method=multigrid", "--kernel",
                 kernel, "--json")
    row, = json.loads(result.stdout)["results"]
    assert row["kernel"] == ("warp" if backend() == "nvptx" else "portable")
    assert ("no choice of kernel" in result.stderr) == (kernel != "auto")


main()
