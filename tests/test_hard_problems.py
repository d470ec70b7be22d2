"""The solver needs few iterations where multigrid usually needs many. NumPy verifies each answer.

FERRY_TEST_SIZE is the cells along an axis. FERRY_TEST_SPE10 may name an .npz file with kxy and kz
of that benchmark's model 2, each of shape (85, 220, 60).
"""
import os
import sys
from pathlib import Path

import numpy as np

from finite_volumes import Equations, command, solve
from harness import SOURCE, cases, main, need

sys.path.insert(0, str(SOURCE / "scripts"))
from benchmarks import hard_problems  # noqa: E402

SIZE = int(os.environ.get("FERRY_TEST_SIZE", 32))
SPE10 = os.environ.get("FERRY_TEST_SPE10") and Path(os.environ["FERRY_TEST_SPE10"]).resolve()


def verified_counts(arguments, shape, rank_counts):
    equations, counts = Equations(arguments, shape), []
    for ranks in rank_counts:
        u, row = solve(arguments, "--tolerance", 1e-8, ranks=ranks)
        residual = equations.residual(u)
        print(f"# {shape} on {ranks}: {row['iterations']} iterations to {residual:.2g}, set-up "
              f"{row['set_up_seconds']:.3g} s, solve {row['solve_seconds']:.3g} s")
        assert row["converged"] and residual <= 1.01e-8, row
        assert (u == equations.initial)[~equations.unknown].all()
        counts.append(row["iterations"])
    return counts


def counts_of(name, n, *rank_counts):
    method = ["--method", "multigrid"] * (name in ("constant", "flat"))  # auto takes transforms
    return verified_counts(hard_problems.write(name, n, Path()) + method, (n, n, n), rank_counts)


@cases(hard_problems.ITERATIONS)
def few_iterations_at_any_size_and_on_any_ranks(name):
    half, = counts_of(name, SIZE // 2 + 1, 1)
    alone, shared = counts_of(name, SIZE, 1, 4)
    assert max(half, alone, shared) <= hard_problems.ITERATIONS[name]
    # From 200 cells on, flat ones magnify rounding so much that it costs a few iterations.
    slack = 4 if name == "flat" and SIZE >= 200 else 2
    by_aggregates = hard_problems.ITERATIONS[name] > 30
    assert shared <= alone + (3 if by_aggregates else 1)
    assert by_aggregates or alone <= 1.25 * half + slack  # at half the size, it has two levels


@cases([1, 4])
def spe10(ranks):
    need(SPE10, "FERRY_TEST_SPE10")
    with np.load(SPE10) as data:
        k = [data["kxy"], data["kxy"], data["kz"]]
    arguments = command(centring="cell", spacing=[20, 10, 2], coefficient=k, south=1,
                        bc="neumann,neumann,dirichlet,dirichlet,neumann,neumann")
    assert verified_counts(arguments, (85, 220, 60), [ranks])[0] <= 30


main()
