"""The programs of template-solver and of docs/solver.md, against known values and NumPy."""
import os
import re
import shutil
from pathlib import Path

import numpy as np

from harness import (BUILD, BUILT_FOR, SOURCE, backend, cases, main, need, on_gpu, refuses, report,
                     run, test)
from installed import build, install, make
from solver_calls import DIRICHLET, NEUMANN, Problem

FOLDER = BUILD / "apps/template-solver"


def rows_of(name, *arguments, **options):
    return report(str(FOLDER / name), *arguments, **options)["results"]


def cavity_by_numpy(n, steps, dt):
    """u and v with their walls. The pressure is solved for by its cosine modes."""
    u, v, modes = np.zeros((n, n + 1)), np.zeros((n + 1, n)), np.arange(n)
    basis = np.cos(np.pi * np.outer(modes + 0.5, modes) / n)
    basis /= np.linalg.norm(basis, axis=0)
    eigenvalues = (2 * n * np.sin(np.pi * modes / 2 / n)) ** 2
    eigenvalues = eigenvalues[:, None] + eigenvalues
    eigenvalues[0, 0] = np.inf

    def change(own, other, lid):
        rows = np.vstack([-own[:1], own, 2 * lid - own[-1:]])
        along = ((own[:, 1:] + own[:, :-1]) / 2) ** 2 - np.diff(own) * n / 100
        across = ((rows[1:] + rows[:-1])[:, 1:-1] * (other[:, 1:] + other[:, :-1]) / 4
                  - np.diff(rows, axis=0)[:, 1:-1] * n / 100)
        return -dt * n * (np.diff(along) + np.diff(across, axis=0))

    for _ in range(steps):
        du, dv = change(u, v, 1), change(v.T, u.T, 0).T
        u[:, 1:-1] += du
        v[1:-1] += dv
        p = basis @ (basis.T @ (np.diff(u) + np.diff(v, axis=0)) @ basis / eigenvalues) @ basis.T
        u[:, 1:-1] += n * n * np.diff(p)
        v[1:-1] += n * n * np.diff(p, axis=0)
    return u, v


@cases([(24, 1), (25, 2), (26, 3), (27, 4)])
def the_cavitys_first_steps_are_numpys(n, ranks):
    rows = rows_of("cavity", "--n", n, "--time", 0.1, "--tolerance", 1e-10, ranks=ranks)
    u, v = cavity_by_numpy(n, 6, 0.1 / 6)
    lines = {"u": u[:, [n // 2, (n + 1) // 2]].mean(1), "v": v[[n // 2, (n + 1) // 2]].mean(0)}
    expected = [np.interp(row["at"], (np.arange(n) + 0.5) / n, lines[row["name"]]) for row in rows]
    assert len(rows) == 30 and max(expected) > 0.1
    np.testing.assert_allclose([row["speed"] for row in rows], expected, rtol=0, atol=1e-8)


@test
def the_cavity_reaches_the_table_of_ghia_ghia_and_shin():
    """The table's own error is about 0.009."""
    options, within = (["--n", 64], 0.01) if on_gpu() else (
        ["--n", 24, "--time", 10, "--tolerance", 1e-3], 0.02)
    rows = rows_of("cavity", *options)
    assert max(abs(row["speed"] - row["ghia"]) for row in rows) < within
    assert [row["ghia"] for row in rows if row["at"] == 0.5] == [-0.20581, 0.05454]


@cases([(1, 1), (4, 2), (80, 3), (0.5, 4)])
def the_capacitor_is_two_coaxial_layers(permittivity, ranks):
    row, = rows_of("capacitor", "--n", 256, "--permittivity", permittivity, "--output", "u.npy",
                   ranks=ranks)
    outside = np.log(0.53935 / 0.25)
    known = 2 * np.pi / (np.log(2.5) / permittivity + outside)
    # Cells make steps of both circles. The wire's outermost lie up to half a cell inside it.
    steps = 0.003 + 0.5 / 256 / 0.1 / (np.log(2.5) + permittivity * outside)
    assert abs(row["capacitance"] / known - 1) < steps and abs(row["known"] / known - 1) < 1e-4, row
    u = np.load("u.npy")
    assert u[128, 128] == 1 and abs(u[128, 191:193].mean() - known * outside / 2 / np.pi) < 0.01


@cases([1, 2, 3])
def diffusion_decays_exactly_to_second_order(ranks):
    known, errors = np.exp(-3 * np.pi ** 2 * 0.05), []
    for n, steps in (8, 2), (16, 4):
        row, = rows_of("diffusion", "--n", n, "--steps", steps, ranks=ranks)
        half = 3 * (2 * n * np.sin(np.pi / 2 / n)) ** 2 * 0.05 / steps / 2
        np.testing.assert_allclose(row["amplitude"], ((1 - half) / (1 + half)) ** steps, rtol=1e-6)
        np.testing.assert_allclose(row["error"], abs(row["amplitude"] / known - 1), rtol=1e-4)
        errors.append(row["error"])
    assert 3.5 < errors[0] / errors[1] < 5 and errors[1] < 0.015, errors


@cases([("cavity", "--time", 0.02), ("capacitor", "--permittivity", 2),
        ("diffusion", "--steps", 1)])
def an_example_says_if_it_is_far_off_or_too_large(name, option, value):
    program = str(FOLDER / name)
    assert "0.001" in run(program, "--n", 22, option, value, "--within", 1e-3, status=1).stderr
    refuses(program, "--n", 10 ** 6 if name != "diffusion" else 10 ** 4, saying="memory", status=3)


@test
def the_installed_copy_builds_and_checks_itself():
    shutil.copytree(install() / "share/ferry/template-solver", "my copy")
    make("my copy", "check", f"CFLAGS={os.environ['FERRY_CFLAGS']} -Wall",
         "ARGS=--device host" if backend() != BUILT_FOR else "ARGS=")
    make("my copy", "clean")
    assert sorted(os.listdir("my copy")) == ["Makefile", "capacitor.c", "cavity.c", "diffusion.c"]


def block_with(word):
    blocks = re.findall(r"```c(?:pp)?\n(.*?)```", (SOURCE / "docs/solver.md").read_text(), re.S)
    block, = [block for block in blocks if word in block]
    return block


def program_of(text):
    need(backend() == BUILT_FOR, "a GPU")
    makefile = (install() / "share/ferry/template-solver/Makefile").read_text()
    return build({"Makefile": makefile, "loop.c": text})


def problem_of(source, **changes):
    return Problem(source=source, initial=0 * source, spacing=[1 / source.shape[-1]] * 2,
                   cells=True, kinds=[DIRICHLET] * 4, sides=[None] * 4, k=[1.0]).but(**changes)


@test
def the_manuals_first_solve_prints_what_it_says():
    """A unit load on a unit square lifts its middle by 0.0736713."""
    printed = run(program_of(block_with("int main")), as_typed=True).stdout
    assert f"`{printed.strip()}`" in (SOURCE / "docs/solver.md").read_text()
    assert abs(float(printed.split()[-1]) - 0.0736713) < 5e-5


CALLER = """#include <ferry/poisson.h>
#include <stdio.h>
%s
int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &(ferry_program){"loop", "Test."}, argc, argv, &error)) {
    static double u[30 + 4][40 + 4];
    int rank = ferry_job_rank(job);
    ferry_box box = {{0, rank ? 0 : 21}, {40, rank ? 21 : 30}};
    FILE *file = fopen(rank ? "south" : "north", "w");
    warm_up(job, box, &u[0][0], &error);
    fwrite(u, sizeof u[0], box.high[1] - box.low[1] + 4, file);
    fclose(file);
  }
  return ferry_job_finish(job, &error);
}
"""


@test
def the_manuals_time_loop_is_backward_euler():
    run(program_of(CALLER % block_with("warm_up")), ranks=2)
    south, north = (np.fromfile(name).reshape(-1, 44) for name in ("south", "north"))
    u = np.vstack([south[2:-2, 2:-2], north[2:-2, 2:-2]])
    row = problem_of(np.zeros((1, 40)), kinds=[DIRICHLET] + [NEUMANN] * 3, k=[0.01], shift=1.0)
    matrix = -np.vstack([row.imbalance(unit[None]) for unit in np.eye(40)])
    expected = np.zeros((1, 40))
    for step in range(1, 11):
        right = row.but(source=expected, sides=[0.1 * step, 0, 0, 0]).imbalance(0 * expected)
        expected = np.linalg.solve(matrix, right[0])[None]
    np.testing.assert_allclose(u, np.broadcast_to(expected, u.shape), atol=1e-6)
    assert np.count_nonzero(south) + np.count_nonzero(north) == u.size


@test
def the_manuals_cpp_is_built_by_another_compiler():
    need(shutil.which("g++") and backend() == BUILT_FOR, "g++, and the device of this build")
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "a library without a sanitizer")
    install()
    Path("loop.cpp").write_text(block_with("std::vector") + """#include <stdio.h>
int main(int argc, char **argv) {
  int level;
  ferry_error error{};
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  ferry_job *job = ferry_job_create(MPI_COMM_WORLD, nullptr, &error);
  ferry_poisson_options options{};
  options.size[0] = 12, options.size[1] = 9, options.cells = true;
  ferry_poisson *solver = ferry_poisson_create(job, &options, &error);
  std::vector<double> f(108, 2.0), u(108);
  bool solved = solve(solver, f, u, &error);
  FILE *file = fopen("u", "w");
  fwrite(u.data(), sizeof u[0], u.size(), file);
  fclose(file);
  MPI_Finalize();
  return !solved;
}""")
    Path("Makefile").write_text(
        "FLAGS := $(shell pkg-config --cflags --libs ferry)\nloop:\n"
        "\tg++ -std=c++11 -Wall -Wextra -pedantic -Werror -o loop loop.cpp "
        "$(filter -I% -D% -isystem% /% -L% -l% -Wl%,$(FLAGS))\n")
    make(".")
    run("./loop", as_typed=True)
    assert problem_of(np.full((9, 12), 2.0)).residual(np.fromfile("u").reshape(9, 12)) < 2e-8


main()
