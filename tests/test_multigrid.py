"""Multigrid against SciPy's direct solution, for every mix of boundaries."""
import numpy as np

from harness import cases, main, need, on_gpu, refuses, report, run, test
from poisson import BOUNDARIES, Problem, assert_same_bits, random_problem, save_problem, solve

MULTIGRID = ("--method", "multigrid")


def smooth_and_rough(ny, nx):
    """Noise alone would leave the coarse levels almost nothing to do."""
    f, u = random_problem(ny, nx)
    y, x = np.linspace(0, 1, ny)[:, None], np.linspace(0, 1, nx)
    scale = (nx / max(nx, ny)) ** 2
    return save_problem(scale * (f + 300 * np.exp(x) * np.cos(3 * y)), 1e-3 * u + x * y)


def check(ny, nx, bc, *arguments, **options):
    problem = Problem(*smooth_and_rough(ny, nx), bc)
    found, row = solve("--bc", bc, *MULTIGRID, *arguments, **options)
    assert row["name"] == "multigrid" and row["converged"] and row["iterations"] <= 12, row
    assert row["residual"] <= 1e-8 and problem.residual(found) <= 1.001e-8 + 1e-12
    assert (found == problem.first_guess)[~problem.unknown].all()
    expected = problem.solution()
    assert np.abs(found - expected).max() <= 1e-5 * np.abs(expected).max()
    if problem.singular:
        assert abs(np.average(found, weights=problem.weight)) <= 1e-13 * np.abs(found).max()
    return row


SHAPES = [[(131, 149)], [(140, 134)], [(3, 1009), (1010, 4), (700, 7)]]  # odd, even and thin


# Each kind of x axis, and each of y, meets every form of grid.
@cases((bc, 1 + k % 6, *SHAPES[k % 3][k // 3 % len(SHAPES[k % 3])])
       for k, bc in enumerate(BOUNDARIES))
def every_boundary(bc, ranks, ny, nx):
    check(ny, nx, bc, ranks=ranks)


@cases([(3, 3, "dirichlet", 6), (3, 3, "periodic", 4), (3, 4, "neumann", 1),
        (65, 66, "neumann,dirichlet,dirichlet,neumann", 2)])
def the_smallest_grids(ny, nx, bc, ranks):
    check(ny, nx, bc, ranks=ranks)


@cases([(541, 601, "periodic,periodic,neumann,dirichlet", "2x3", 6),
        (40009, 5, "neumann,neumann,dirichlet,dirichlet", "5x1", 5)])
def coarse_levels_that_span_ranks(ny, nx, bc, grid, ranks):
    problem = Problem(*smooth_and_rough(ny, nx), bc)
    arguments = ("--bc", bc, "--iterations", 3, "--device", "host")
    alone, row = solve(*arguments)
    shared, _ = solve(*arguments, "--grid", grid, ranks=ranks)
    assert np.allclose(shared, alone, rtol=0, atol=1e-11 * np.abs(alone).max())
    assert problem.residual(shared) < 1e-3


@cases([("ferry-poisson", "auto", "f64", 1), ("ferry-poisson", "portable", "f64", 2),
        ("ferry-poisson", "auto", "f32", 3), ("poisson-model", "auto", "f64", 1),
        ("poisson-model", "auto", "f32", 2)])
def one_cycle_of_any_kernel_is_that_of_the_plain_ones(program, kernel, precision, ranks):
    need(program == "ferry-poisson" or not on_gpu(), "no model on a real GPU")
    smooth_and_rough(*((1201, 1500) if on_gpu() else (70, 330)))
    common = ("--bc", "neumann,dirichlet,periodic,periodic", "--iterations", 1,
              "--precision", precision)
    # A GPU's coarsest level is larger than a CPU's, which makes another cycle.
    expected, _ = solve(*common, "--kernel", "plain", *([] if on_gpu() else ["--device", "host"]))
    found, _ = solve(*common, "--kernel", kernel, program=program, ranks=ranks)
    slack = 1e-11 if precision == "f64" else 1e-3
    assert np.abs(found - expected).max() <= slack * np.abs(expected).max()


@cases(["dirichlet", "neumann", "periodic", "neumann,dirichlet,dirichlet,neumann"])
def the_built_in_problem_is_second_order(bc):
    coarse, fine = (report("ferry-poisson", "--nx", n + (bc != "periodic"), "--ny",
                           n + (bc != "periodic"), "--bc", bc)["results"][0] for n in (100, 200))
    assert coarse["verified"] and fine["verified"] and 3.9 < coarse["error"] / fine["error"] < 4.1


@test
def the_cycles_do_not_grow_with_the_grid():
    for n in (67, 257, 1000, 2003):
        row, = report("ferry-poisson", "--nx", n, "--ny", n, *MULTIGRID, "--device=host")["results"]
        assert row["converged"] and row["iterations"] <= 7


@cases(["auto", "multigrid"])
def f32_is_as_accurate_as_f32_allows_though_its_residual_is_not_small(method):
    result = run("ferry-poisson", "--nx", 1500, "--ny", 1500, "--precision", "f32", "--csv",
                 "--method", method)
    row = dict(zip(*(line.split(",") for line in result.stdout.splitlines())))
    assert "rounding limit" in result.stderr and row["converged"] == "true"
    assert float(row["error"]) < 3e-6 and int(row["iterations"]) <= 12


@cases(["auto", "multigrid"])
def a_tolerance_below_the_floor_is_soon_exit_5_with_output(method):
    problem = Problem(*smooth_and_rough(150, 170), "dirichlet")
    found, row = solve("--tolerance", 1e-25, "--method", method, status=5, ranks=2)
    assert row["iterations"] <= 14 and not row["converged"] and problem.residual(found) < 1e-13


@cases(["auto", "multigrid"])
def a_hopeless_first_guess_costs_no_cycles(method):
    f, u = random_problem(67, 101)
    u[1:-1, 1:-1] *= 1e100
    problem = Problem(*save_problem(f, u), "dirichlet")
    found, row = solve("--method", method)
    assert row["iterations"] <= 12 and problem.residual(found) <= 1e-8


@test
def a_broken_kernel_is_never_taken_for_the_floor():
    need(not on_gpu(), "no model on a real GPU")
    smooth_and_rough(9, 70)
    result = run("poisson-model", "--source", "f.npy", "--iterations", 8, "--tolerance", 1e-8,
                 *MULTIGRID, env={"WARP_MODEL_FAULT": "1"}, status=None)
    assert result.returncode in (1, 5) and "rounding" not in result.stderr


@cases((bc, 1 + k % 6, 1 + 3 * k % 10) for k, bc in enumerate(BOUNDARIES))
def fused_jacobi_sweeps(bc, ranks, depth):
    problem = Problem(*random_problem(41, 67), bc)
    found, _ = solve("--bc", bc, "--method", "jacobi", "--iterations", 23, "--fuse", depth,
                     ranks=ranks)
    if problem.singular:
        np.testing.assert_allclose(found, problem.sweeps(23), rtol=0, atol=1e-13)
    else:
        assert_same_bits(found, problem.sweeps(23))


@cases(["dirichlet,neumann,neumann,dirichlet", "periodic,periodic,dirichlet,neumann"])
def halos_that_reach_the_mirror_image_of_a_fixed_edge(bc):
    problem = Problem(*random_problem(5, 5), bc)
    found, row = solve("--bc", bc, "--method", "jacobi", "--iterations", 20, "--fuse", 5)
    assert row["fuse"] == 5
    assert_same_bits(found, problem.sweeps(20))


@test
def a_sources_mean_is_removed_with_a_notice_only_if_it_matters():
    problem = Problem(*random_problem(20, 30), "neumann")
    for offset, said in ((0, False), (2.5, True)):
        np.save("f.npy", problem.g + offset)
        notices = run("ferry-poisson", "--source", "f.npy", "--bc", "neumann").stderr
        assert ("Its mean, 2.5, was removed" in notices) == ("mean" in notices) == said


@cases(["f64", "f32"])
def a_constant_source_on_a_torus_gives_zero(precision):
    save_problem(np.full((37, 91), 0.1), np.eye(37, 91))
    found, row = solve("--bc", "periodic", "--precision", precision, ranks=3)
    assert row["converged"] and not found.any()


@test
def jacobi_says_when_it_cannot_converge():
    random_problem(12, 14)
    result = run("ferry-poisson", "--source", "f.npy", "--bc", "neumann", "--method", "jacobi",
                 status=5)
    assert "checkerboard" in result.stderr and "--method multigrid" in result.stderr
    random_problem(11, 13)
    assert solve("--bc", "periodic", "--method", "jacobi")[1]["converged"]


@test
def the_manuals_flux_recipe():
    n, flux = 101, 3.0
    f = np.zeros((n, n))
    f[:, -1] += 2 * flux * (n - 1)
    save_problem(f, np.zeros((n, n)))
    found, _ = solve("--bc", "dirichlet,neumann,neumann,neumann")
    assert np.allclose(found, flux * np.linspace(0, 1, n), atol=1e-6)


@cases([("robin", "'robin'"), ("neumann,neumann", "four of them"), ("neumann,", "four of them"),
        ("periodic,neumann,neumann,neumann", "faces another kind")])
def bad_boundaries(bc, words):
    refuses("ferry-poisson", "--nx", 9, "--ny", 9, "--bc", bc, saying=words)


main()
