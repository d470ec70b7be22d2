"""What users stored with release 0.1.0 opens, whole: see data/release-0.1.0/README.md."""
import json
import shutil
from pathlib import Path

import numpy as np

from harness import SOURCE, backend, built_with, cases, main, need, report, run, test
from poisson import Problem, assert_same_bits, save_problem, scaled_source, solve, sweeps

FILES = SOURCE / "tests/data/release-0.1.0/files"
F, U0 = np.load(FILES / "f.npy"), np.load(FILES / "u0.npy")
BUILT_IN = ("ferry-poisson", "--nx", 70, "--ny", 7, "--output", "u.npy")

# METHOD-PRECISION-WHAT.ckpt: its --bc, and the iterations that it holds.
JACOBI = {"jacobi-f32-dirichlet": ("dirichlet", 7),
          "jacobi-f64-mixed": ("periodic,periodic,neumann,dirichlet", 230),
          "jacobi-f32-mixed": ("dirichlet,neumann,periodic,periodic", 7),
          "jacobi-f64-spacing": ("neumann,dirichlet,dirichlet,neumann", 7)}
MULTIGRID = {"multigrid-f64-dirichlet": ("dirichlet", 2),
             "multigrid-f64-neumann": ("neumann", 2),
             "multigrid-f64-periodic": ("periodic", 2),
             "multigrid-f32-mixed": ("periodic,periodic,neumann,dirichlet", 2)}
WITHOUT_FILES = {"jacobi-f64-built-in": ("dirichlet", 7),
                 "jacobi-f32-built-in": ("neumann", 7),
                 "multigrid-f64-built-in": ("periodic,periodic,dirichlet,neumann", 2),
                 "multigrid-f32-built-in": ("dirichlet", 2)}
RESTART = ("--restart", "c.ckpt")


def on_1_and_3_ranks(names):
    return cases((name, ranks) for name in names for ranks in (1, 3))


def stored(name):
    """Copies the checkpoint here. Returns the options of the run that wrote it, and its count."""
    shutil.copyfile(FILES / f"{name}.ckpt", "c.ckpt")
    method, precision, what = name.split("-", 2)
    bc, count = {**JACOBI, **MULTIGRID, **WITHOUT_FILES}[name]
    return ("--method", method, "--precision", precision, "--bc", bc,
            *("--spacing", 0.3) * (what == "spacing")), count


def problem_with_another_guess(bc):
    """So that a run which starts afresh gets another answer."""
    problem = Problem(F, U0, bc)
    save_problem(F, np.where(problem.unknown, 0, U0))
    return problem


@on_1_and_3_ranks(JACOBI)
def jacobi_goes_on_to_the_bits_of_an_unbroken_run(name, ranks):
    options, count = stored(name)
    problem = problem_with_another_guess(JACOBI[name][0])
    if "--spacing" in options:
        problem.g = scaled_source(F, 0.3)
    # The second run starts from what the first wrote over the old file, as a resubmitted job does.
    for total in (count + 5, count + 11):
        found, row = solve(*options, *RESTART, "--checkpoint", "c.ckpt", "--iterations", total,
                           ranks=ranks)
        assert row["iterations"] == total and row["verified"]
        assert_same_bits(found, problem.sweeps(total, name.split("-")[1]))


@test
def jacobi_stops_where_an_unbroken_run_does():
    options, count = stored("jacobi-f64-mixed")
    save_problem(F, U0)
    expected, unbroken = solve(*options, "--tolerance", 1e-9)
    problem_with_another_guess(JACOBI["jacobi-f64-mixed"][0])
    found, row = solve(*options, "--tolerance", 1e-9, *RESTART)
    assert row["iterations"] == unbroken["iterations"] > count
    assert np.isclose(row["residual"], unbroken["residual"], rtol=1e-6, atol=0)
    assert_same_bits(found, expected)


@on_1_and_3_ranks(MULTIGRID)
def multigrid_counts_on_and_meets_the_tolerance(name, ranks):
    options, count = stored(name)
    problem = problem_with_another_guess(MULTIGRID[name][0])
    found, row = solve(*options, *RESTART, "--iterations", count, ranks=ranks)
    assert row["iterations"] == count and found.dtype == np.load("c.ckpt").dtype
    np.testing.assert_allclose(found, problem.centred(np.load("c.ckpt")), rtol=0, atol=1e-12)

    tolerance = 1e-5 if "f32" in name else 1e-10
    assert problem.residual(found) > tolerance
    found, row = solve(*options, *RESTART, "--tolerance", tolerance, ranks=ranks)
    assert row["converged"] and count < row["iterations"] <= 12
    assert problem.residual(found) <= tolerance


@on_1_and_3_ranks(WITHOUT_FILES)
def the_built_in_problem_goes_on(name, ranks):
    options, count = stored(name)
    run(*BUILT_IN, *options, *RESTART, "--iterations", count - 1, status=2)
    total = ("--iterations", count + 6)
    run(*BUILT_IN, *options, *total)
    unbroken = np.load("u.npy")
    row, = report(*BUILT_IN, *options, *RESTART, *total, ranks=ranks)["results"]
    assert row["iterations"] == count + 6 and row["verified"]
    # Not bits: the source comes from sin and cos, whose last bit depends on the C library.
    np.testing.assert_allclose(np.load("u.npy"), unbroken, rtol=0,
                               atol=1e-5 if "f32" in name else 1e-8)


@cases((path, precision, ranks) for ranks in (1, 3) for path, precision in [
    ("u-f64.npy", "f64"), ("u-f32.npy", "f32"), ("u.h5:/run/f64", "f64"), ("u.h5:/run/f32", "f32")])
def an_output_is_read_back(path, precision, ranks):
    need(".h5" not in path or built_with("HDF5"), "HDF5")
    name = path.split(":")[0]
    shutil.copyfile(FILES / name, name)
    run("ferry-poisson", "--source", FILES / "f.npy", "--initial", path, "--method", "jacobi",
        "--precision", precision, "--iterations", 1, "--output", "next.npy", ranks=ranks)
    assert_same_bits(np.load("next.npy"), sweeps(F, U0, 3 + 1, precision))


def assert_judged_by(path, *arguments, ranks=1):
    """Each figure of the file must be some row's standard. Returns the exit code."""
    result = run("ferry-check", "--baseline", path, "--json", *arguments, ranks=ranks, status=None)
    assert result.returncode in (0, 4), result.stderr
    standards = {(row["name"], row["expected"]) for row in json.loads(result.stdout)["results"]
                 if row["basis"] == "baseline"}
    figures = json.loads(Path(path).read_text())["figures"]
    assert {name for name, _ in standards} == {figure["name"] for figure in figures}
    assert standards <= {(figure["name"], figure["value"]) for figure in figures}
    return result.returncode


@cases([("emulated", "0,1"), ("host", "host")])
def a_baseline_judges_every_speed_and_link(kind, devices):
    need(kind in ("host", backend()), "emulated devices")
    assert_judged_by(FILES / f"baseline-{kind}.json", "--device", devices, ranks=2)


@test
def a_baseline_of_a_gpu_that_is_faster_than_this_device_is_exit_4():
    device = ("--device", "host" if backend() == "host" else 0)
    document = json.loads((SOURCE / "tests/data/baseline-1.json").read_text())
    model = report("ferry-info", *device)["devices"][0]["name"]
    for figure in document["figures"]:
        figure.update(model=model, value=1000 * figure["value"])
    Path("b.json").write_text(json.dumps(document))
    assert assert_judged_by("b.json", *device) == 4


main()
