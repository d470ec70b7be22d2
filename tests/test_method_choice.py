"""Which method `auto` takes and why, what a named one refuses, and aggregates that are kept."""
import itertools
import warnings

import numpy as np

import media
from bindings import DEVICE, package
from finite_volumes import Equations, command, solve
from harness import cases, fault, main, refuses, report, run, test
from solver_case import Case

warnings.simplefilter("ignore")
SHAPE = (24, 28, 32)


def noise(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def smooth(shape=SHAPE):
    return np.exp(media.smooth_noise(np.random.default_rng(1), shape, 3))


def maze():
    """One long path that winds between walls. Too many cells are open to show that beforehand."""
    k = np.ones((240, 240))
    k[1:, 2::6] = k[:-1, 5::6] = 0
    return media.across(k)


CHOICES = {
    "a box": ("direct", "separable", lambda: {"source": noise(), "centring": "cell"}),
    "layers": ("direct", "separable", lambda: {
        "source": noise(), "coefficient": np.exp(noise((24, 1, 1))) + np.zeros(SHAPE)}),
    "a stretched box": ("direct", "separable", lambda: {
        "source": noise(), "coordinates": [np.geomspace(1, 50, n) for n in SHAPE[::-1]]}),
    "a smooth k": ("multigrid", "not separable", lambda: media.across(smooth())),
    "one cell that differs": ("multigrid", "not separable", lambda: media.across(
        1 + 1e-9 * (np.arange(np.prod(SHAPE)).reshape(SHAPE) == 9999))),
    "pores": ("algebraic", "pores", lambda: media.rock(np.random.default_rng(0), SHAPE, 0.25)),
    "open pores": ("multigrid", "not separable",
                   lambda: media.rock(np.random.default_rng(0), SHAPE, 0.8)),
    "a composite": ("algebraic", "islands", lambda: media.composite(
        np.random.default_rng(0), SHAPE, 1e-6, 1)),
    "noise": ("algebraic", "rough", lambda: media.across(np.exp(4 * noise()))),
    "grains": ("algebraic", "islands", lambda: media.across(np.where(
        media.phase(np.random.default_rng(0), (200, 200), 0.04, 1), 1, 1e-6))),
    "a maze": ("algebraic", "was slow", maze)}


@cases(CHOICES)
def auto_says_what_ran_and_why(name):
    method, reason, problem = CHOICES[name]
    case = Case(problem())
    result = case.solve()
    assert result.method == method and reason in result.method_reason, result
    assert result.converged and case.equations.residual(result.u) <= 1.01e-8


@cases([1, 3])
def a_change_of_method_keeps_what_was_gained_and_lasts(ranks):
    arguments = command(**maze())
    u, row = solve(arguments, "--history", "h.csv", ranks=ranks)
    alone = {method: solve(arguments, "--method", method)[1]["iterations"]
             for method in ("multigrid", "algebraic")}
    assert row["method"] == "algebraic" and row["iterations"] <= alone["algebraic"] + 60, row
    assert alone["multigrid"] > 2 * row["iterations"]
    assert np.array_equal(np.loadtxt("h.csv", delimiter=",", skiprows=1)[:, 0],
                          np.arange(row["iterations"] + 1))
    assert np.abs(u - Equations(arguments, u.shape).solution()).max() < 1e-5
    case = Case(maze())
    assert case.solve().iterations > case.solve().iterations == alone["algebraic"]


@cases(["a box", "pores"])
def a_count_of_iterations_means_those_of_multigrid(name):
    options = CHOICES[name][2]()
    auto, named = Case(options), Case({**options, "method": "multigrid"})
    for limits in [{}, {"iterations": 3}] * 2:
        result = auto.solve(**limits)
        assert result.method == ("multigrid" if limits else CHOICES[name][0])
        assert not limits or np.array_equal(result.u, named.solve(**limits).u)
    assert auto.solve(iterations=30, tolerance=1e-3).method != "algebraic"


@test
def the_last_answer_outlasts_a_change_of_method():
    """On 2-D points, the cycles move u to a field of their own."""
    solver = package().Poisson((33, 33), device=DEVICE)
    for count in (1, 2):
        cycled = solver.solve(1, iterations=count)
        assert np.allclose(solver.face_fluxes()[1][:, 1:-1], -32 * np.diff(cycled.u))
        direct = solver.solve(1)
        assert (cycled.method, direct.method) == ("multigrid", "direct")
        assert abs(direct.u[16, 16] - 0.07361) < 1e-5


@cases(itertools.product(["a box", "pores"], ["auto", "direct or algebraic"]))
def multigrids_checkpoint_is_continued_by_another_method(name, method):
    arguments = command(**CHOICES[name][2]())
    run("ferry-poisson", *arguments, "--iterations", 2, "--checkpoint", "c.ckpt")
    u, row = solve(arguments, "--restart", "c.ckpt", "--method",
                   "auto" if method == "auto" else CHOICES[name][0])
    assert row["method"] == CHOICES[name][0] and row["iterations"] > 2
    assert Equations(arguments, u.shape).residual(u) <= 1.01e-8


@cases(["a box", "a composite"])
def with_too_little_memory_auto_takes_a_method_that_fits(name):
    arguments = command(source=noise((513, 513))) if name == "a box" else command(
        **media.composite(np.random.default_rng(0), (48, 48, 48), 1e-4, 1))

    def fits(method, kibibytes):
        return run("ferry-poisson", *arguments, "--method", method, "--iterations", 0, status=None,
                   env=fault("none", available=kibibytes)).returncode == 0

    available = next(size for size in (int(6000 * 1.15 ** k) for k in range(20))
                     if fits("multigrid", size))
    scarce = {"env": fault("none", available=available)}
    refuses("ferry-poisson", *arguments, "--method", CHOICES[name][0], saying="of memory", status=3,
            **scarce)
    row, = report("ferry-poisson", *arguments, **scarce)["results"]
    assert row["converged"] and row["method"] == "multigrid" and "memory" in row["method_reason"]


PERIODIC = np.cumsum(np.arange(34.0) + 1)
OBSTACLES = {"varies along more than one axis": {"coefficient": smooth((33, 33))},
             "fixed points": {"fixed": np.eye(33)},
             "inactive cells": {"coefficient": np.abs(np.arange(33.0) - 9) + np.zeros((33, 1))},
             "periodic and stretched": {"bc": "periodic", "coordinates": [PERIODIC] * 2},
             "a stretched grid": {"coordinates": [PERIODIC[1:], 1]},
             "open boundaries": {"bc": "open"}}


@cases([*(("direct", reason) for reason in list(OBSTACLES)[:4]), ("jacobi", "a stretched grid"),
        *((method, "open boundaries") for method in ("multigrid", "algebraic", "jacobi"))])
def a_named_method_refuses_what_it_cannot_take(method, reason):
    arguments = command(source=np.ones((33, 33)), **OBSTACLES[reason], output="u.npy")
    refuses("ferry-poisson", *arguments, "--method", method, saying=reason)
    run("ferry-poisson", *arguments)


def drifting(step, shape=(40, 44, 30)):
    draw = np.random.default_rng(4)
    pores, start, change = (media.smooth_noise(draw, shape, 1) for _ in range(3))
    return (pores < 0) * np.exp(start + 0.2 * step * change)


def algebraic_solver(k):
    return package().Poisson(k.shape, coefficient=k, centring="cell", west=1, method="algebraic",
                             bc={"east": "dirichlet", "south": "neumann"}, device=DEVICE)


@test
def kept_aggregates_solve_the_new_coefficients():
    solver = algebraic_solver(drifting(0))
    first = solver.solve()
    for step in (1, 2, 0):
        solver.set_coefficients(coefficient=drifting(step), drifted=True)
        kept, fresh = solver.solve(), algebraic_solver(drifting(step)).solve()
        assert np.abs(kept.u - fresh.u).max() < 1e-6 and kept.iterations <= fresh.iterations + 4
        assert np.array_equal(kept.u, fresh.u) == (step == 0)  # only then are they the same ones
    assert np.array_equal(kept.u, first.u)


@cases(["holes move", "all changes"])
def aggregates_are_made_anew_when_they_no_longer_suit(change):
    solver = algebraic_solver(drifting(0))
    solver.solve()
    k = np.roll(drifting(0), 1, 0) if change == "holes move" else drifting(25)
    for _ in range(1 if change == "holes move" else 2):
        solver.set_coefficients(coefficient=k, drifted=True)
        result = solver.solve()
        assert result.converged
    assert np.array_equal(result.u, algebraic_solver(k).solve().u)


main()
