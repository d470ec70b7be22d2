"""The direct and algebraic methods, and stretched grids, against SciPy's solutions."""
import itertools
import warnings

import numpy as np

import media
from finite_volumes import SIDES, Equations, command, solve
from harness import cases, main, test
from random_problems import (CENTRINGS, check_answer, random_options, random_problem, random_shape,
                             random_sides, solvable)
from solver_case import Case

warnings.simplefilter("ignore")
SIZES = [3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 19, 23, 32, 33, 37]


def positions(draw, count):
    """Even, clustered at both walls, growing, or irregular."""
    steps = [np.ones(count - 1), 1 / np.cosh(2.5 * np.linspace(-1, 1, count - 1)) ** 2,
             np.geomspace(1, 30, count - 1), draw.uniform(0.2, 1, count - 1)][draw.integers(4)]
    return draw.normal() + np.r_[0, np.cumsum(steps)] / steps.sum()


def stretch(draw, options, shape, may_stretch=lambda axis: True):
    cells, kinds = options["centring"] == "cell", options["bc"]
    options.update(spacing=None, coordinates=[
        positions(draw, n + (cells or kinds[2 * axis] == "periodic"))
        if may_stretch(axis) and draw.random() < 0.7 else draw.uniform(0.5, 2) / n
        for axis, n in enumerate(shape[::-1])])
    return options


def separable(seed):
    """k and c vary along one axis at most, and only that may be both periodic and stretched."""
    draw = np.random.default_rng(seed)
    axes, cells = 2 + seed % 2, int(draw.integers(2))
    shape = draw.choice(SIZES + [1, 2] * cells, axes)
    shape[draw.integers(axes)] = draw.choice(SIZES[6:] + [67, 101, 128] * (axes == 2))
    shape, line = tuple(shape.tolist()), draw.integers(axes)
    options = {"centring": CENTRINGS[cells], "nz": shape[0] if axes == 3 else None,
               "source": 10 * draw.normal(size=shape), "spacing": 1 / max(shape),
               "initial": draw.normal(size=shape) if draw.random() < 0.5 else None,
               "coefficient": [draw.uniform(0.1, 10) for _ in shape],
               "shift": [None, None, 10 ** draw.uniform(-1, 3)][draw.integers(3)],
               **random_sides(draw, shape)}
    if draw.random() < 0.3:
        def layers():
            return np.zeros(shape) + np.exp(2 * draw.normal(size=[shape[-1 - line]] + [1] * line))

        options.update(coefficient=[layers() for _ in shape],
                       shift=options["shift"] and layers() * (layers() > 1))
        options["bc"] = ["neumann" if kind.startswith("robin") and side // 2 != line else kind
                         for side, kind in enumerate(options["bc"])]
    if draw.random() < 0.5:
        stretch(draw, options, shape, lambda axis: axis == line
                or options["bc"][2 * axis] != "periodic")
    return options


def general(seed, ranks=1):
    draw = np.random.default_rng([seed, 1])
    if seed % 3 == 0:
        return random_problem(seed, ranks)
    cells = int(draw.integers(2))
    shape = random_shape(draw, ["odd", "even"][seed // 2 % 2], 2 + seed % 2, cells, ranks)
    return solvable(stretch(draw, random_options(draw, shape, cells), shape), shape)


def solve_here(options, method, precision):
    case = Case({**options, "method": method}, precision)
    result = case.solve()
    row = {"converged": result.converged, "residual": result.residual,
           **{"flux_" + side: flux for side, flux in case.solver.fluxes().items()}}
    check_answer(case.equations, result.u, row, precision == "f32")
    assert method in ("auto", result.method)
    return case, result


def solve_on_ranks(options, method, seed, ranks):
    precision = "f32" if seed % 5 == 4 else "f64"
    arguments, shape = command(**options), options["source"].shape
    grids = [grid for grid in itertools.product(range(1, ranks + 1), repeat=len(shape))
             if np.prod(grid) == ranks and all(np.less_equal(grid, shape[::-1]))]
    grid = "x".join(map(str, grids[np.random.default_rng(seed).integers(len(grids))]))
    u, row = solve(arguments, "--method", method, "--precision", precision, "--grid", grid,
                   ranks=ranks)
    check_answer(Equations(arguments, shape), u, row, precision == "f32")
    assert row["method"] == method and row["verified"], row
    return row


@cases(range(100))
def a_separable_problem_takes_one_direct_solve(seed):
    _, result = solve_here(separable(seed), "direct", "f32" if seed % 5 == 4 else "f64")
    assert result.iterations <= (3 if seed % 5 == 4 else 1), result


@cases((seed, 2 + seed % 5) for seed in range(200, 224))
def a_direct_solve_on_any_process_grid(seed, ranks):
    assert solve_on_ranks(separable(seed), "direct", seed, ranks)["iterations"] <= 3


KINDS = [("periodic",) * 2, *itertools.product(["dirichlet", "neumann"], repeat=2)]


@cases(itertools.product(CENTRINGS, KINDS))
def every_sine_and_cosine_transform(centring, kinds):
    """Layers make the last axis the line, and these lengths are too long for a matrix to pay."""
    for shape in [(5, 63), (4, 64), (4, 65), (3, 60, 65), (3, 64, 63)]:
        draw = np.random.default_rng(shape)
        layers = draw.uniform(1, 2, [shape[0]] + [1] * (len(shape) - 1))
        options = {"centring": centring, "source": draw.normal(size=shape),
                   "coefficient": layers + np.zeros(shape),
                   "bc": [*kinds * (len(shape) - 1), "neumann", "dirichlet"]}
        case = Case({**options, "method": "direct"})
        result = case.solve()
        assert result.iterations == 1 and case.equations.residual(result.u) < 1e-11, shape


@cases([1, 3])
def a_channel_takes_its_fields_as_they_lie(ranks):
    shape, draw = (21, 48, 64), np.random.default_rng(ranks)
    arguments = command(source=draw.normal(size=shape), centring="cell",
                        coordinates=[0.1, 0.05, np.tanh(np.linspace(-2, 2, 22))],
                        bc=["periodic"] * 4 + ["neumann"] * 2)
    u, row = solve(arguments, "--grid", f"1x1x{ranks}", ranks=ranks)
    assert (row["method"], row["iterations"]) == ("direct", 1)
    assert Equations(arguments, shape).residual(u) < 1e-11


@test
def walls_with_very_fine_cells_need_no_further_iterations():
    """Such an axis has pairs of eigenvalues that are equal to rounding."""
    faces = np.tanh(4 * np.linspace(-1, 1, 201))
    source = np.random.default_rng(0).normal(size=(200, 200))
    case, result = solve_here({"centring": "cell", "coordinates": [faces, faces], "source": source,
                               "bc": "neumann"}, "direct", "f64")
    assert result.iterations <= 2


@cases([(3, 3), (4, 4), (3, 4)])
def unknowns_that_are_all_equal_are_not_lost_in_rounding(ny, nx):
    solve_here({"source": np.ones((ny, nx))}, "direct", "f64")


@cases([1e-36, 1e33])
def f32_values_near_its_limits_survive_the_transforms(size):
    source = size * (1 + np.random.default_rng(0).random((64, 96)))
    solve_here({"source": source, "spacing": 1, "shift": 1, "bc": "periodic"}, "direct", "f32")


@cases(itertools.product(range(30), ["algebraic", "multigrid", "auto"]))
def any_problem_by_either_multigrid(seed, method):
    solve_here(general(seed), method, "f32" if seed % 5 == 4 else "f64")


@cases((seed, 2 + seed % 5, ["algebraic", "algebraic", "multigrid"][seed // 3 % 3])
       for seed in range(100, 115))
def any_problem_on_any_process_grid(seed, ranks, method):
    solve_on_ranks(general(seed, ranks), method, seed, ranks)


@cases([((40, 36, 44), "2x1x2", "periodic"), ((34, 30, 41), "1x5x1", "periodic"),
        ((240, 250), "3x2", "neumann")])
def levels_that_are_spread_over_ranks_take_the_iterations_of_one(shape, grid, bc):
    """These are large enough for two such levels, and with five ranks or more for a handover to
    several."""
    draw = np.random.default_rng(shape)
    k = np.exp(2 * media.smooth_noise(draw, shape, 1))
    arguments = command(**media.closed_box(draw, shape, bc=bc, coefficient=k), method="algebraic")
    alone = solve(arguments)[1]
    u, row = solve(arguments, "--grid", grid, ranks=np.prod(list(map(int, grid.split("x")))))
    assert Equations(arguments, shape).residual(u) <= 1.01e-8
    assert row["iterations"] <= alone["iterations"] + 3 <= 40, (row, alone)


@cases(CENTRINGS)
def a_stretched_grid_converges_at_second_order(centring):
    """u = sin(3 x) cos(2 y), with k = 1 + x y and c = 4, and a side of each kind."""
    def error(n):
        x, y = (np.sinh(2 * np.linspace(0, 1, n + 1)) / np.sinh(2) * size for size in (1, 0.7))
        X, Y = np.meshgrid(*((p[1:] + p[:-1]) / 2 if centring == "cell" else p for p in (x, y)))

        def u(x, y):
            return np.sin(3 * x) * np.cos(2 * y)

        source = ((13 * (1 + X * Y) + 4) * u(X, Y) - 3 * Y * np.cos(3 * X) * np.cos(2 * Y)
                  + 2 * X * np.sin(3 * X) * np.sin(2 * Y))
        case = Case({"source": source, "coordinates": [x, y], "coefficient": 1 + X * Y, "shift": 4,
                     "centring": centring, "bc": ["dirichlet", "neumann", "neumann", "robin:2"],
                     "east": 3 * (1 + Y[:, 0]) * np.cos(3) * np.cos(2 * Y[:, 0]),
                     "north": u(X[0], 0.7) - (1 + 0.7 * X[0]) * np.sin(3 * X[0]) * np.sin(1.4)})
        return np.abs(case.solve().u - u(X, Y)).max()

    coarse, fine = error(32), error(64)
    assert fine < 2e-3 and 3.5 < coarse / fine < 4.5, (coarse, fine)


@cases(range(30))
def face_fluxes_and_products_agree_with_the_operator(seed):
    options = (separable if seed % 2 else general)(seed)
    case, result = solve_here(options, "auto", "f64")
    equations, fluxes = case.equations, case.solver.face_fluxes()[::-1]
    divergence, sides = equations.shift * result.u, case.solver.fluxes()
    size = max(np.abs(flux).max() for flux in fluxes)
    for axis, flux in enumerate(fluxes):
        expected = equations.face_fluxes(result.u, axis)
        assert np.nanmax(np.abs(flux - expected)) <= 1e-10 * size, axis
        area = equations.along(equations.volume / equations.widths(axis), axis)[0]
        flows = equations.along(flux, axis) * area
        equations.along(divergence, axis)[...] += np.diff(flows, axis=0)
        assert abs(flows[0].sum() - sides[SIDES[2 * axis]]) <= 2e-3 * size * area.sum()
    balanced = equations.coupled & ~equations.fixed
    assert np.abs(divergence - equations.source)[balanced].max() <= 1e-6 * np.abs(divergence).max()

    v = np.random.default_rng(seed).normal(size=case.shape)
    product = (equations.matrix() @ v.ravel()).reshape(v.shape) / equations.volume
    assert np.allclose(case.solver.apply(v), product * equations.unknown, 0,
                       1e-12 * np.abs(product).max())
    assert all(map(np.array_equal, case.solver.face_fluxes()[::-1], fluxes))


main()
