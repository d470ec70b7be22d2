"""Accuracy, residuals and the ways in which a Jacobi solve ends."""
import numpy as np

from harness import cases, main, refuses, report, run, test
from poisson import (Problem, assert_same_bits, random_problem, residual, save_problem, solve,
                     sweeps)

JACOBI = ("--method", "jacobi")


@test
def second_order_against_an_analytic_solution():
    errors = []
    for n in (9, 17, 33):
        x, y = np.meshgrid(np.linspace(0, 1, n), np.linspace(0, 1.5, (3 * n - 1) // 2))
        known = np.exp(x) * np.sin(2 * y) + x * y
        edges = known.copy()
        edges[1:-1, 1:-1] = 0
        save_problem(3 * np.exp(x) * np.sin(2 * y), edges)
        found, row = solve(*JACOBI, "--tolerance", 1e-11)
        assert row["converged"]
        errors.append(np.abs(found - known).max())
    assert np.allclose(np.log2(np.divide(errors[:-1], errors[1:])), 2, atol=0.05), errors


@test
def the_built_in_problem_is_second_order():
    coarse, fine = (report("ferry-poisson", *JACOBI, "--nx", n, "--ny", n)["results"][0]
                    for n in (17, 33))
    assert coarse["verified"] and fine["verified"] and 3.8 < coarse["error"] / fine["error"] < 4.2


@cases([(1, "dirichlet", 1), (3, "dirichlet", 8), (2, "dirichlet,neumann,neumann,neumann", 1),
        (1, "dirichlet,neumann,periodic,periodic", 8)])
def the_residual_is_numpys_at_every_check(ranks, bc, depth):
    problem = Problem(*random_problem(37, 53), bc)
    _, row = solve(*JACOBI, "--iterations", 430, "--bc", bc, "--fuse", depth, "--history", "h.csv",
                   ranks=ranks)
    checks, found, _ = np.loadtxt("h.csv", delimiter=",", skiprows=1).T
    expected = [problem.residual(problem.sweeps(count)) for count in (0, 200, 400, 430)]
    assert checks.tolist() == [0, 200, 400, 430] and np.allclose(found, expected, 1e-7, 0)
    assert np.isclose(row["residual"], expected[-1], 1e-10, 0) and not row["converged"]


@cases([(1, 1), (7, 1), (3, 2), (10, 4)])
def it_stops_at_the_first_check_that_meets_the_tolerance(depth, ranks):
    f, u = random_problem(29, 31)
    expected, count = u, 0
    while residual(f, expected) > 1e-6:
        expected, count = sweeps(f, expected, 200), count + 200
    found, row = solve(*JACOBI, "--tolerance", 1e-6, "--fuse", depth, ranks=ranks)
    assert row["iterations"] == count and row["converged"]
    assert_same_bits(found, expected)


@test
def running_out_of_sweeps_is_exit_5_with_output():
    f, u = random_problem(29, 31)
    found, row = solve(*JACOBI, "--tolerance", 1e-9, "--iterations", 50, status=5, ranks=2)
    assert row["iterations"] == 50 and not row["converged"]
    assert_same_bits(found, sweeps(f, u, 50))


@test
def the_default_tolerance_yields_to_rounding_with_a_notice():
    result = run("ferry-poisson", *JACOBI, "--nx", 33, "--ny", 33, "--precision", "f32", "--json")
    assert "rounding limit" in result.stderr and '"converged": true' in result.stdout


@test
def a_tolerance_below_the_floor_is_exit_5():
    f, _ = random_problem(17, 19)
    found, row = solve(*JACOBI, "--tolerance", 1e-30, status=5)
    assert row["iterations"] < 10000 and not row["converged"] and residual(f, found) < 1e-13


@test
def zero_data_gives_zero_unknowns():
    f, u = np.zeros((2, 9, 11))
    u[1:-1, 1:-1] = 5
    u[0, 0] = 3
    save_problem(f, u)
    found, row = solve(*JACOBI, ranks=2)
    assert (row["iterations"], row["residual"], row["converged"]) == (0, 0, True)
    assert found[0, 0] == 3 and np.count_nonzero(found) == 1
    assert_same_bits(solve(*JACOBI, "--iterations", 4)[0], sweeps(f, u, 4))


@cases([2.0 ** -700, 2.0 ** 700])
def norms_survive_extreme_units(scale):
    f, u = random_problem(13, 17)
    expected, usual = solve(*JACOBI)
    save_problem(f * scale, u * scale)
    found, row = solve(*JACOBI)
    assert (row["iterations"], row["residual"]) == (usual["iterations"], usual["residual"])
    assert_same_bits(found, expected * scale)


@test
def corners_do_not_scale_the_residual():
    f, u = random_problem(9, 9)
    usual = solve(*JACOBI)[1]
    u[0, 0] = 1e200
    save_problem(f, u)
    assert solve(*JACOBI)[1]["residual"] == usual["residual"]


@cases([("f32", 1e-25), ("f64", 1e-150)])
def a_source_that_underflows_is_refused(precision, spacing):
    np.save("f.npy", np.full((9, 9), 1e-30))
    refuses("ferry-poisson", "--source", "f.npy", "--precision", precision, "--spacing", spacing,
            saying="too small for the precision")


@test
def overflow_never_passes():
    np.save("u0.npy", np.full((9, 9), 1.7e308))
    result = run("ferry-poisson", *JACOBI, "--initial", "u0.npy", "--iterations", 3, status=1)
    assert "not finite" in result.stderr


@test
def the_report_accounts_for_the_time():
    row = report("ferry-poisson", *JACOBI, "--nx", 202, "--ny", 102, "--iterations", 40,
                 ranks=2)["results"][0]
    assert 0 < row["compute_seconds"] + row["halo_seconds"] <= row["seconds"]
    assert row["io_seconds"] > 0 and row["halo_seconds"] > 0
    assert np.isclose(row["glups"], 40 * 200 * 100 / row["seconds"] / 1e9)
    assert np.isclose(row["roofline_glups"], row["bandwidth_gb_per_s"] / 24 * row["fuse"])


main()
