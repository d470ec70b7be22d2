"""A solve that says it has converged is right, even where the residual flatters it."""
import re
import subprocess

import numpy as np

from harness import cases, main, run, test
from poisson import Problem, assert_same_bits, random_problem, save_problem, solve

JACOBI = ("--method", "jacobi")
F32 = ("--precision", "f32")


def ramp(ny, nx):
    return 300 + 100 * np.linspace(0, 1, nx) + np.zeros((ny, 1))


def bump(ny, nx):
    return np.outer(np.sin(np.linspace(0, np.pi, ny)), np.sin(np.linspace(0, np.pi, nx)))


@cases([("multigrid", 301, 300, 1), ("multigrid", 301, 0, 3), ("jacobi", 41, 300, 2)])
def a_constant_in_the_edges_is_added_to_the_answer(method, n, guess, ranks):
    f = np.full((n, n), 1e-3 if n > 100 else 1e-5)
    expected = Problem(f, np.zeros((n, n)), "dirichlet").solution()
    u = np.pad(np.full((n - 2, n - 2), float(guess)), 1, constant_values=300)
    problem = Problem(*save_problem(f, u), "dirichlet")
    found, row = solve("--method", method, ranks=ranks)
    assert row["converged"] and row["iterations"] > 0
    assert np.abs(found - 300 - expected).max() <= (1e-12 if n > 100 else 1e-10)
    assert np.isclose(row["residual"], problem.residual(found), rtol=1e-3)
    assert n < 100 or (f"{found.max():.7f}" == "300.0000737" and row["iterations"] <= 12)


@cases([("multigrid", 201), ("jacobi", 41)])
def a_weak_source_shows_on_top_of_a_ramp(method, n):
    f = np.full((n, n), 1e-5)
    save_problem(f, ramp(n, n))
    found, row = solve("--method", method)
    expected = Problem(f, np.zeros((n, n)), "dirichlet").solution()
    assert row["converged"] and np.abs(found - ramp(n, n) - expected).max() < 1e-3 * expected.max()


@cases([("multigrid", 1001, 1e-6), ("jacobi", 101, 1e-3)])
def a_smooth_error_in_the_guess_does_not_pass(method, n, tolerance):
    exact, f = (ramp(n, n) - 350) / 100, np.zeros((n, n))
    size = 0.9 * tolerance / Problem(f, exact, "dirichlet").residual(exact + bump(n, n))
    _, guess = save_problem(f, exact + size * bump(n, n))  # whose residual meets the tolerance
    found, row = solve("--method", method, "--tolerance", tolerance)
    before, after = (np.sqrt(np.mean((u - exact) ** 2)) / exact.std() for u in (guess, found))
    assert row["converged"] and after <= min(1000 * tolerance, np.sqrt(tolerance)) < before / 3
    assert "may still be wrong" in run("ferry-poisson", "--initial", "u0.npy", "--iterations", 0,
                                       "--tolerance", tolerance, status=5).stderr


@test
def f32_jacobi_that_rounding_stops_far_from_the_answer_is_exit_5():
    save_problem(np.full((1000, 1000), 50.0), np.full((1000, 1000), 300.0))
    found, row = solve(*JACOBI, *F32, "--device", "host", status=5)
    assert not row["converged"] and row["ending"] == "floor" and found.max() == 300
    found, row = solve(*F32, "--device", "host")
    assert row["converged"] and abs(found.max() - 303.6835) < 1e-3


@cases(["direct", "multigrid", "jacobi"])
def a_source_that_changes_only_the_last_digits_is_exit_5(method):
    save_problem(np.full((101, 101), 1e-3), np.full((101, 101), 300.0))
    assert not solve(*F32, "--method", method, status=5)[1]["converged"]
    save_problem(np.full((101, 101), 1e-6), np.full((101, 101), 300.0))
    found, row = solve(*F32, "--method", method)  # which rounds to no change at all
    assert row["converged"] and np.abs(found - 300).max() <= 3 * np.spacing(np.float32(300))


@cases([(0.1, True), (1e-3, False)])
def multigrid_is_suggested_where_it_resolves_what_jacobi_loses(source, helps):
    save_problem(np.full((101, 101), source), np.full((101, 101), 300.0))
    said = run("ferry-poisson", "--source", "f.npy", "--initial", "u0.npy", *JACOBI, *F32,
               status=5).stderr
    assert "lost in rounding" in said and ("--method multigrid" in said) == helps
    assert solve(*F32, status=0 if helps else 5)[1]["converged"] == helps


@test
def f32_jacobi_that_gets_near_the_answer_says_how_near():
    problem = Problem(*random_problem(60, 70), "dirichlet")
    result = run("ferry-poisson", *JACOBI, *F32, "--source", "f.npy", "--initial", "u0.npy",
                 "--output", "u.npy")
    bound = float(re.search(r"wrong by (\S+)\. ", result.stderr)[1])
    assert np.sqrt(np.mean((np.load("u.npy") - problem.solution()) ** 2)) <= bound < 1e-3


@test
def f32_multigrid_goes_on_until_a_huge_smooth_error_is_gone():
    save_problem(np.zeros((1001, 1001)), ramp(1001, 1001) + 1e9 * bump(1001, 1001))
    np.save("u0.npy", np.where(np.pad(np.ones((999, 999)), 1), np.load("u0.npy"), ramp(1001, 1001)))
    found, row = solve(*F32, "--device", "host")
    assert row["converged"] and np.abs(found - ramp(1001, 1001)).max() < 1e-3


@cases(["neumann", "periodic"])
def f32_keeps_a_source_beside_its_large_mean(bc):
    f, u = random_problem(70, 90)
    expected = Problem(f, u, bc).solution()
    save_problem(f + 1e10, u)
    found, row = solve(*F32, "--bc", bc, ranks=2)
    assert row["converged"] and np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


@cases(["multigrid", "jacobi"])
def constant_edges_without_a_source_give_that_constant(method):
    save_problem(np.zeros((30, 40)), np.pad(np.zeros((28, 38)), 1, constant_values=293.15))
    found, row = solve("--method", method, ranks=3)
    assert row["converged"] and (found == 293.15).all()


@cases([(0, 0), (0, 1), (1e-9, 0), (0.5, 1)])
def an_electrode_in_the_guess_gets_a_notice(edge, source):
    u = np.zeros((70, 70))
    u[-1] = edge
    np.save("f.npy", np.full((70, 70), float(source)))
    files = ("ferry-poisson", "--source", "f.npy", "--initial", "u0.npy", "--output", "u.npy")
    for electrode in (0, 1):
        u[30:40, 30:40] = electrode
        np.save("u0.npy", u)
        assert run(*files, ranks=2).stderr.count("only an initial guess") == electrode
    np.save("u0.npy", np.load("u.npy"))
    assert "guess" not in run(*files).stderr


@cases(["jacobi", "multigrid"])
def the_restart_command_works_after_force_let_the_output_replace_the_guess(method):
    f, u = random_problem(70, 260)  # a GPU solves a narrower grid in one cycle
    u[0, 5] = np.nextafter(8, 0)  # which f32 rounds to the next power of two
    save_problem(f, u)
    common = ("--method", method, *F32, "--tolerance", 1e-4)
    expected, unbroken = solve(*common)
    message = run("ferry-poisson", *common, "--source", "f.npy", "--initial", "u0.npy", "--output",
                  "u0.npy", "--checkpoint", "c.ckpt", "--time-limit", 1e-6, "--force",
                  status=5).stderr
    command, = re.findall(r"To continue:\n(.*)", message)
    result = subprocess.run(command + " --time-limit 1e6", shell=True, check=True, text=True,
                            capture_output=True, stdin=subprocess.DEVNULL)
    assert re.search(rf"iterations +{unbroken['iterations']}\b", result.stdout)
    if method == "jacobi":
        assert_same_bits(np.load("u0.npy").astype("f4"), expected)


main()
