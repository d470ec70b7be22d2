"""The examples of whole models, against known answers and against NumPy."""
import itertools

import numpy as np

from harness import cases, main, report, test
from stencils import inputs, program


def totals_of(name, *arguments, **options):
    row, *totals = report(program(name), *arguments, **options)["results"]
    assert row["verified"] or "--no-check" in arguments
    return {**row, **{total["name"]: total["total"] for total in totals}}


@cases([0.05, 0.4])
def lbm_has_the_permeability_of_a_square_duct(viscosity):
    width, odd = 15, np.arange(1, 99, 2)
    mean = width ** 2 / 12 * (1 - 192 / np.pi ** 5 * (np.tanh(odd * np.pi / 2) / odd ** 5).sum())
    row = totals_of("lbm", "--nx=2", "--size", width + 1, "--viscosity", viscosity,
                    "--steps", round(120 / viscosity), "--no-check")
    assert np.isclose(row["porosity"], (width / (width + 1)) ** 2)
    assert abs(row["permeability"] / (mean * row["porosity"]) - 1) < 0.005


@test
def lbm_through_a_mask_agrees_with_a_textbook_step_in_numpy():
    half = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1),
            (0, 1, 1), (0, 1, -1)]
    c = np.array(half + [tuple(-np.array(d)) for d in half] + [(0, 0, 0)])
    opposite = [*range(9, 18), *range(9), 18]
    w = np.array([1 / 3, 1 / 18, 1 / 36])[(c * c).sum(1)].reshape(-1, 1, 1, 1)
    noise = np.random.default_rng(0)
    solid = noise.random((7, 6, 9)) < 0.3
    given = (noise.normal(0, 0.003, (19, 7, 6, 9)) * ~solid).astype("f4")
    f, push, tau = given + w, 1e-3, 0.5 + 3 * 0.1
    for _ in range(12):
        f = np.array([np.where(np.roll(solid, d[::-1], (0, 1, 2)), f[opposite[i]],
                               np.roll(f[i], d[::-1], (0, 1, 2))) for i, d in enumerate(c)])
        u = np.tensordot(c.T, f, 1)
        u[0] += push / 2
        cu, odd_tau = np.tensordot(c, u, 1), 0.5 + 3 / 16 / (tau - 0.5)
        away = f - w * (f.sum(0) + 3 * cu + 4.5 * cu * cu - 1.5 * (u * u).sum(0))
        f = (f - (away + away[opposite]) / 2 / tau - (away - away[opposite]) / 2 / odd_tau
             + (1 - 0.5 / odd_tau) * 3 * w * c[:, 0].reshape(w.shape) * push)
    found = []
    for ranks, way in zip([1, 3, 2], ["--kernel=auto", "--kernel=plain", "--fuse=2"]):
        totals_of("lbm", *inputs({"f": given, "solid": solid}), "--push", push, "--steps=12", way,
                  "--output=f.npy", ranks=ranks)
        found.append(np.load("f.npy"))
    assert all((a == b).all() for a, b in itertools.combinations(found, 2))
    assert abs(found[0] - (f - w))[:, ~solid].max() < 2e-8


main()
