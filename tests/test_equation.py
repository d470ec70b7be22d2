"""ferry-poisson's general equation against SciPy's direct solution, and against known values."""
import re
import subprocess
import warnings

import numpy as np

from finite_volumes import SIDES, Equations, command, solve
from harness import BUILD, BUILT_FOR, SOURCE, backend, cases, main, need, report, run, test
from random_problems import CENTRINGS, check_answer, check_fluxes, random_problem
from solver_case import Case

ALONG_X = "dirichlet,dirichlet,neumann,neumann"


@cases([("OMP_TEAMS_THREAD_LIMIT", 4), ("OMP_TEAMS_THREAD_LIMIT", 48), ("OMP_NUM_TEAMS", 3)])
def limited_teams_give_the_same_answer_with_a_warning(variable, limit):
    need(backend() == "nvptx", "an NVIDIA GPU")
    draw = np.random.default_rng(limit)
    for shape, options in [((270, 283), {}), ((30, 40, 50), {}),
                           ((30, 40, 50), {"coefficient": draw.uniform(1, 9, (30, 40, 50))})]:
        arguments = command(source=draw.normal(size=shape), **options)
        result = run("ferry-poisson", *arguments, "--output", "u.npy", env={variable: str(limit)})
        assert Equations(arguments, shape).residual(np.load("u.npy")) <= 1.01e-8
        assert "OpenMP limits the teams" in result.stderr


@cases((seed, 1 + seed // 6, "f32" if seed % 5 == 4 else "f64") for seed in range(36))
def a_random_mix_of_all_options(seed, ranks, precision):
    options = random_problem(seed, ranks)
    arguments = command(**options)
    found, row = solve(arguments, "--precision", precision, ranks=ranks)
    assert row["verified"] and (row["residual"] <= 1e-8 or row["ending"] == "floor"), row
    check_answer(Equations(arguments, options["source"].shape), found, row, precision == "f32")


@cases((seed, "f32" if seed % 5 == 4 else "f64") for seed in range(36, 144))
def a_random_mix_within_this_process(seed, precision):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        case = Case(random_problem(seed), precision)
        result = case.solve()
    fluxes = {"flux_" + side: flux for side, flux in case.solver.fluxes().items()}
    check_answer(case.equations, result.u, vars(result) | fluxes, precision == "f32")


# The first coarse level has over 32768 points for each rank, and so stays spread. Later ones are
# gathered in up to three stages.
@cases([((901, 930), False, "periodic", "6x1"), ((120, 119, 121), False, "robin:2", "3x1x2"),
        ((641, 660), True, "neumann", "2x3"), ((66, 65, 68), True, "periodic", "1x2x2")])
def coarse_levels_do_the_same_work_on_any_ranks(shape, varies, bc, grid):
    draw = np.random.default_rng(shape)
    arguments = command(centring="cell", bc=bc, source=1 + draw.normal(size=shape),
                        coefficient=draw.uniform(1, 3, shape) if varies else None, iterations=3)
    alone, _ = solve(arguments)
    shared, row = solve(arguments, "--grid", grid, ranks=np.prod(list(map(int, grid.split("x")))))
    assert np.abs(shared - alone).max() < 1e-5 * np.abs(alone).max()
    residual = Equations(arguments, shape).residual(shared)
    assert residual < 0.02 and np.isclose(row["residual"], residual, rtol=1e-3), row


@cases([((17, 18, 19), "point", 1.0), ((40, 41), "cell", None), ((9, 8, 7), "cell", None)])
def a_constant_in_the_sides_is_added_to_the_answer(shape, centring, k):
    draw = np.random.default_rng(2)
    options = {"centring": centring, "source": np.full(shape, 1e-3),
               "coefficient": k or draw.uniform(1, 3, shape)}
    small, _ = solve(command(**options))
    for guess in (None, np.full(shape, 300.0)):
        sides = dict.fromkeys(SIDES[:2 * len(shape)], 300)
        large, _ = solve(command(**options, **sides, initial=guess))
        assert np.abs(large - 300 - small).max() < 1e-4 * small.max()


@cases([{}, {"west": 1}, {"centring": "cell", "west": 1, "shift": 2}])
def an_electrode_that_is_not_fixed_gets_a_notice(options):
    electrode = np.pad(np.ones((3, 4, 5)), 3)
    arguments = command(initial=electrode, **options)
    assert "only an initial guess" in run("ferry-poisson", *arguments, ranks=2).stderr
    assert "guess" not in run("ferry-poisson", *arguments, "--fixed", "initial.npy").stderr


def positions(n, centring):
    return (np.arange(n) + 0.5) / n if centring == "cell" else np.linspace(0, 1, n + 1)


def error_of_a_smooth_problem(n, axes, centring):
    """u = sin(a.x) and k = exp(b.x), with every kind of side that takes values."""
    a, b = np.array([2.0, 1.0, -1.5])[:axes], np.array([1.0, -0.5, 0.7])[:axes]
    kinds = ["dirichlet", "robin:2", "neumann", "dirichlet", "robin:2", "neumann"][:2 * axes]

    def at(places):
        x = np.stack(np.meshgrid(*places[::-1], indexing="ij")[::-1], -1).squeeze()
        return np.sin(x @ a), np.cos(x @ a), np.exp(x @ b)

    places, values = [positions(n, centring)] * axes, {}
    for side, kind in enumerate(kinds):
        u, slope, k = at(places[:side // 2] + [[side % 2]] + places[side // 2 + 1:])
        flux = k * slope * a[side // 2] * (1 if side % 2 else -1)
        values[SIDES[side]] = {"dirichlet": u, "neumann": flux, "robin:2": u + flux / 2}[kind]
    u, slope, k = at(places)
    found, _ = solve(command(centring=centring, bc=kinds, coefficient=k, shift=k * k, **values,
                             source=k * (a @ a * u - a @ b * slope) + k * k * u))
    return np.abs(found - u).max()


@cases((axes, centring) for axes in (2, 3) for centring in CENTRINGS)
def a_smooth_problem_is_second_order(axes, centring):
    coarse, fine = (error_of_a_smooth_problem(n, axes, centring) for n in (16, 32))
    assert 3.5 < coarse / fine < 4.5 and fine < 2e-3


@cases([("cell", "dirichlet", 2, {}), ("point", "dirichlet", 3, {}),
        ("cell", "periodic", 3, {"shift": 30}),
        ("cell", "neumann", 3, {"coefficient": "1,2,3"}),
        ("point", "robin:3", 2, {"coefficient": 2}), ("cell", "robin:3", 3, {"shift": 1})])
def the_built_in_problem_is_second_order_and_balances(centring, bc, axes, options):
    def row_of(n):
        sizes = {f"n{axis}": n + (centring == "point") for axis in "xyz"[:axes]}
        spacing = [2 / n, 1 / n, 3 / n][:axes]
        arguments = command(centring=centring, bc=bc, spacing=spacing, **sizes, **options)
        u, row = solve(arguments, ranks=2)
        assert row["verified"] and row["nz"] == sizes.get("nz", 0)
        if bc != "dirichlet" or centring == "cell":
            equations = Equations(arguments, u.shape)
            for side in range(2 * axes):
                assert np.isclose(row["flux_" + SIDES[side]], equations.through(side, u).sum())
        return row

    assert 3.7 < row_of(24)["error"] / row_of(48)["error"] < 4.3


@test
def two_layers_in_series():
    k = np.where(np.arange(40) < 20, 1.0, 100.0) * np.ones((6, 1))
    u, row = solve(command(centring="cell", bc=ALONG_X, coefficient=k, east=1, tolerance=1e-12))
    assert np.allclose((u[:, 19] + 100 * u[:, 20]) / 101, 100 / 101, rtol=0, atol=1e-10)
    flux = 200 / 101 * 6 / 40
    assert np.allclose([row["flux_" + side] for side in SIDES[:4]], [-flux, flux, 0, 0])


@cases(CENTRINGS)
def a_robin_side_gives_a_straight_line(centring):
    x = positions(32, centring)
    u, row = solve(command(centring=centring, bc="dirichlet,robin:1,neumann,neumann", west=1,
                           nx=len(x), ny=len(x), tolerance=1e-13))
    assert np.abs(u - (1 - x / 2)).max() < 1e-12
    assert np.allclose([row["flux_" + side] for side in SIDES[:4]], [0.5, -0.5, 0, 0])


@test
def an_h_of_zero_is_insulated_whatever_the_value():
    u, row = solve(command(bc="dirichlet,robin:0,neumann,neumann", west=1, east=5, nx=9, ny=9))
    assert np.allclose(u, 1) and row["flux_east"] == 0


@test
def a_fixed_plate():
    plate = (np.arange(41) == 20) * np.ones((9, 1))
    u, _ = solve(command(bc=ALONG_X, fixed=plate, initial=plate), ranks=2)
    assert np.allclose(u[:, 10], 0.5, rtol=0, atol=1e-7) and (u[:, 20] == 1).all()


@test
def a_cylinder_by_its_faces():
    def error_on_the_axis(n):
        r, rows = positions(n, "cell"), np.ones((4, 1))
        faces = [positions(n, "point") * rows, r * np.ones((5, 1))]
        u, _ = solve(command(centring="cell", bc="neumann,dirichlet,neumann,neumann", faces=faces,
                             source=r * rows, tolerance=1e-11))
        assert np.abs(u - (1 - r * r) / 4).max() < 0.1 / n ** 2
        return np.abs(u[:, 0] - 0.25).max()

    assert error_on_the_axis(20) < 0.1 / 20 ** 2 and error_on_the_axis(80) < 0.1 / 80 ** 2


@cases([((30, 41), 1), ((12, 9, 14), 4)])
def a_projection_removes_the_divergence(shape, ranks):
    def between_walls(inner, axis):
        return np.pad(inner, [(int(a == axis),) * 2 for a in range(len(shape))])

    def divergence(velocity):
        return sum(np.diff(v, axis=axis) for axis, v in enumerate(velocity))

    draw = np.random.default_rng(6)
    velocity = [between_walls(np.diff(draw.normal(size=shape), axis=axis), axis)
                for axis in range(len(shape))]
    p, _ = solve(command(centring="cell", bc="neumann", spacing=1, source=-divergence(velocity)),
                 ranks=ranks)
    projected = [v - between_walls(np.diff(p, axis=axis), axis) for axis, v in enumerate(velocity)]
    assert np.linalg.norm(divergence(projected)) <= 1e-8 * np.linalg.norm(divergence(velocity))


@cases([("jacobi", 2), ("multigrid", 3)])
def side_values_and_one_k_on_points(method, ranks):
    draw = np.random.default_rng(7)
    arguments = command(bc="dirichlet,neumann,dirichlet,neumann", coefficient=3, west=2, north=-1,
                        south=draw.normal(size=17), east=draw.normal(size=13))
    u, row = solve(arguments, "--method", method, ranks=ranks)
    equations = Equations(arguments, (13, 17))
    assert row["name"] == method and np.abs(u - equations.solution()).max() < 1e-5
    check_fluxes(equations, u, row, 1e-5)


def walled_room(source, axes, centring, bc):
    """A region behind walls of k = 0, with a sink of 1 and that source. Returns it too."""
    shape = (14, 15, 16)[:axes]
    k, f, room = np.ones(shape), np.zeros(shape), (slice(4, 10),) * axes
    k[(slice(3, 11),) * axes], k[room] = 0, 2
    f[(5,) * axes], f[(8,) * axes], f[(1,) * axes], f[(12,) * axes] = source, -1, -source, 1
    return command(centring=centring, bc=bc, coefficient=k, source=f, initial=7 * (k == 0)), k


ROOMS = [(2, "cell", "dirichlet", 1), (2, "point", "neumann", 3), (3, "cell", "periodic", 2),
         (3, "point", "robin:1", 4)]


@cases(ROOMS)
def a_region_that_is_cut_off_is_solved_if_it_balances(axes, centring, bc, ranks):
    arguments, k = walled_room(1, axes, centring, bc)
    u, row = solve(arguments, ranks=ranks)
    equations = Equations(arguments, k.shape)
    assert row["converged"] and (u[k == 0] == 7).all() and equations.residual(u) <= 1e-8
    assert np.abs(u - equations.solution()).max() < 1e-9


@cases((source, *room) for source, room in zip((2, 1.001, 1.001, 2), ROOMS))
def a_region_that_does_not_balance_has_no_solution(source, axes, centring, bc, ranks):
    arguments, _ = walled_room(source, axes, centring, bc)
    result = run("ferry-poisson", *arguments, "--output", "initial.npy", status=5, ranks=ranks)
    assert re.search(r"ending +no_solution", result.stdout) and "balance" in result.stderr
    assert re.search(r"converged +no", result.stdout)
    assert set(np.load("initial.npy").ravel()) == {0, 7}


@test
def the_flux_of_the_sides_counts_in_the_mean_that_is_removed():
    arguments = command(centring="cell", bc="neumann", nx=8, ny=4, nz=2, west=2.5)
    assert "mean, 2.5," in run("ferry-poisson", *arguments).stderr
    assert "mean" not in run("ferry-poisson", *arguments, "--east", -2.5).stderr


@test
def the_last_face_of_a_periodic_axis_is_ignored_with_a_notice():
    faces = [np.ones((5, 7)), np.ones((6, 6))]
    options = {"bc": "periodic,periodic,dirichlet,neumann", "source": np.eye(5, 6), "faces": faces}
    said = run("ferry-poisson", *command(**options, output="same.npy"), ranks=2).stderr
    faces[0][2, -1] = 9
    assert "periodic" in run("ferry-poisson", *command(**options, output="u.npy"), ranks=2).stderr
    assert "periodic" not in said and (np.load("u.npy") == np.load("same.npy")).all()


@test
def the_report_has_set_up_and_solve_apart():
    row, = report("ferry-poisson", "--nx=9", "--ny=8", "--nz=7", "--centering=cell")["results"]
    assert (row["nx"], row["ny"], row["nz"], row["grid"]) == (9, 8, 7, "1x1x1")
    assert row["set_up_seconds"] > 0 < row["solve_seconds"]
    assert np.isclose(row["seconds"], row["set_up_seconds"] + row["solve_seconds"], rtol=1e-4)


@cases(["A stretched grid", "An axisymmetric grid"])
def the_manuals_example_gives_what_it_says(heading):
    section = (SOURCE / "docs/poisson.md").read_text().split(f"### {heading}\n")[1].split("\n#")[0]
    (making, checking), (line,) = (re.findall(f"```{language}\n(.*?)```", section, re.S)
                                   for language in ("python", "sh"))
    need(backend() == BUILT_FOR, "a device")
    names = {}
    exec(making, names)
    subprocess.run(f"{BUILD}/{line}", shell=True, check=True, capture_output=True)
    assert checking.count("assert ") == 1
    exec(checking, names)


@test
def a_change_below_the_tolerance_is_not_dropped():
    mode, dt = np.tile(np.cos(np.pi * (np.arange(40) + 0.5) / 40), (30, 1)), 1e-7
    u, _ = solve(command(source=300 + mode, initial=300 + mode, coefficient=dt, shift=1,
                         centring="cell", bc="neumann"))
    decay = 1 - 1 / (1 + dt * (80 * np.sin(np.pi / 80)) ** 2)
    assert np.abs(300 + mode - u - decay * mode).max() < 0.01 * decay


@cases([("--fixed m.npy", "give their values with --initial", 0),
        ("--source m.npy --coefficient 0", "every point is fixed or inactive", 0),
        ("--coefficient k.npy --bc neumann --west 1", "through the sides", 0),
        (f"--nx 9 --ny 9 --nz 9 --bc {ALONG_X}", "four sides", 2)])
def a_likely_slip_is_named(typed, words, status):
    np.save("m.npy", np.pad([[5.0]], 4))
    np.save("k.npy", np.ones((9, 9)))
    assert words in run("ferry-poisson", *typed.split(), status=status).stderr


main()
