"""Free space: against a Gaussian's potential, and against the same source on a larger grid."""
import itertools
import warnings

import numpy as np

from bindings import DEVICE, package
from finite_volumes import SIDES, command, solve
from harness import cases, main, module, refuses, test

warnings.simplefilter("ignore")


def potential(f, **options):
    return package().solve(f, bc="open", device=DEVICE, **options)


@cases(itertools.product([2, 3], ["point", "cell"]))
def a_gaussians_potential_is_met_at_second_order(axes, centring):
    special, width, k = module("scipy.special"), 0.3, 2.5

    def error(n):
        h = 4 / n
        offsets = np.ix_(*((np.arange(n + 3 * a) - n / 2 - 0.3 * a + 0.1) * h for a in range(axes)))
        r = np.sqrt(sum(offset ** 2 for offset in offsets))
        f = np.exp(-(r / width) ** 2 / 2) / (2 * np.pi * width ** 2) ** (axes / 2)
        known = (special.erf(r / width / np.sqrt(2)) / r if axes == 3
                 else -2 * np.log(r) - special.exp1((r / width) ** 2 / 2)) / (4 * np.pi * k)
        u = potential(f, spacing=h, coefficient=k, centring=centring)
        return np.abs(u - known).max() / np.abs(known).max()

    coarse, fine = error(24), error(48)
    assert fine < 0.01 and 3.6 < coarse / fine < 4.4, (coarse, fine)


@test
def a_point_source_has_the_known_values_of_the_lattice():
    """Watson's integral, and the resistances 1/2 and 2/pi in an infinite square network."""
    f = np.zeros((3, 4, 5))
    f[0, 1, 4] = 1
    assert abs(potential(f, spacing=1)[0, 1, 4] - 1.516386059 / 6) < 1e-7
    u = potential(f[0], spacing=1)
    assert np.allclose(2 * (u[1, 4] - u[[1, 2], [3, 3]]), [1 / 2, 2 / np.pi], 0, 2e-7)


@cases(range(16))
def zeros_round_the_source_change_nothing(seed):
    draw, axes = np.random.default_rng(seed), 2 + seed % 2
    f = draw.normal(0.5, size=draw.choice([1, 2, 5, 8, 13, 17] + [64, 101] * (axes == 2), axes))
    options = {"spacing": tuple(10 ** draw.uniform(-2, -1, axes)), "centring": "cell",
               "coefficient": tuple(draw.uniform(0.3, 3, axes))}
    widths = draw.integers(0, 12, (axes, 2))
    inner = tuple(slice(before, before + n) for (before, _), n in zip(widths, f.shape))
    expected = potential(np.pad(f, widths), **options)[inner]
    for precision, slack in ("f64", 5e-7), ("f32", 1e-5):
        u = potential(f, precision=precision, **options)
        assert np.abs(u - expected).max() <= slack * np.abs(expected).max()


@cases([((21, 30), "1x4"), ((21, 30), "3x2"), ((9, 14, 11), "2x1x2"), ((9, 14, 11), "1x1x3")])
def ranks_agree_and_all_of_the_source_flows_out(shape, grid):
    f = np.random.default_rng(0).random(shape)
    u, row = solve(command(source=f, bc="open", spacing=0.5), "--grid", grid,
                   ranks=np.prod(list(map(int, grid.split("x")))))
    assert np.allclose(u, potential(f, spacing=0.5), 1e-11, 1e-11) and row["method"] == "direct"
    assert np.isclose(sum(row["flux_" + side] for side in SIDES[:2 * f.ndim]),
                      -f.sum() * 0.5 ** f.ndim)


@test
def a_further_solve_forgets_the_last_ones_sides():
    solver = package().Poisson((12, 10, 9), bc="open", device=DEVICE)
    f, out = np.random.default_rng(0).random(solver.shape), np.zeros(solver.shape)
    solver.solve(5, out=out)
    solver.fluxes()
    assert np.allclose(solver.solve(f, out=out).u, potential(f), 1e-12, 0)


@cases([({"coefficient": np.ones((9, 9))}, "free space"), ({"shift": 1}, "no c"),
        ({"fixed": np.eye(9)}, "no fixed points"), ({"west": 1}, "takes no value"),
        ({"bc": "open,open,neumann,open"}, "the south side is not"),
        ({"coordinates": [np.geomspace(1, 2, 9), 1]}, "stretched"),
        ({"source": None, "nx": 9, "ny": 9}, "--source")])
def what_free_space_cannot_have_is_refused(options, reason):
    refuses("ferry-poisson", *command(**{"source": np.ones((9, 9)), "bc": "open", **options}),
            saying=reason)


main()
