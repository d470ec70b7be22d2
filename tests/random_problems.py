"""Seeded problems that mix all of ferry-poisson's options, and the check of their answers."""
import numpy as np

from finite_volumes import SIDES, Equations, command

CENTRINGS = ["point", "cell"]


def random_shape(draw, form, axes, cells, ranks):
    shape = 2 * draw.integers(2, 40 if axes == 2 else 10, axes) + (form == "odd")
    if form == "thin":
        shape[:] = draw.integers(1 if cells else 3, 5, axes)
        shape[draw.integers(axes)] = draw.integers(100, 400)
    if shape.max() < ranks:
        shape[draw.integers(axes)] += 4
    return tuple(shape.tolist())


def random_coefficients(draw, shape):
    def rough(size=shape, holes=draw.choice([0, 0, 0.1])):
        return np.exp(draw.normal(size=size)) * (draw.random(size) >= holes)

    def faces(axis):
        k = rough(np.add(shape, np.arange(len(shape))[::-1] == axis))
        np.moveaxis(k, -1 - axis, 0)[-1] = np.moveaxis(k, -1 - axis, 0)[0]  # if it is periodic
        return k

    axes = range(len(shape))
    return [{}, {"coefficient": draw.uniform(0.1, 10)},
            {"coefficient": [draw.uniform(0.1, 10) for _ in axes]}, {"coefficient": rough()},
            {"coefficient": [rough() if draw.random() < 0.7 else 2 for _ in axes]},
            {"faces": [faces(axis) for axis in axes]}][draw.integers(6)]


def random_sides(draw, shape):
    kinds, values = [], {}
    closed = draw.random() < 0.2
    for axis in range(len(shape)):
        if draw.random() < 0.25:
            kinds += ["periodic"] * 2
            continue
        for side in SIDES[2 * axis:2 * axis + 2]:
            robin = f"robin:{10 ** draw.uniform(-1, 2)}"
            kinds.append("neumann" if closed else draw.choice(["dirichlet", "neumann", robin]))
            file = draw.normal(size=np.delete(shape, -1 - axis))
            values[side] = [None, draw.normal(), file][draw.integers(3)]
    return {"bc": kinds, **values}


def random_options(draw, shape, cells):
    axes, h = len(shape), 1 / max(shape)
    return {"centring": CENTRINGS[cells], "nz": shape[0] if axes == 3 else None,
            "source": 10 * (draw.normal(size=shape) + draw.normal()),
            "initial": draw.normal(size=shape) if draw.random() < 0.7 else None,
            "spacing": [h, list(h * 10 ** draw.uniform(-0.7, 0.7, axes))][draw.integers(2)],
            "shift": [None, None, None, 10 ** draw.uniform(-1, 4),
                      100 * draw.random(shape) * (draw.random(shape) < 0.5)][draw.integers(5)],
            "fixed": draw.random(shape) < 0.03 if draw.random() < 0.3 else None,
            **random_coefficients(draw, shape), **random_sides(draw, shape)}


def solvable(options, shape):
    """Balances the sources of the regions that inactive cells cut off."""
    equations = Equations(command(**options), shape)
    if equations.closed.max() >= equations.singular:
        excess = equations.imbalance(np.zeros(shape))
        options["source"] -= equations.means(excess / equations.volume)
    return options


def check_fluxes(equations, u, row, slack):
    found = np.array([row["flux_" + side] for side in SIDES[:2 * equations.axes]])
    expected = [equations.through(side, u) for side in range(len(found))]
    scale = np.abs(equations.source).sum() + sum(np.abs(flow).sum() for flow in expected)
    if not equations.edges.any() and not equations.fixed.any():
        assert np.abs(found - [flow.sum() for flow in expected]).max() <= slack * scale, row
    if equations.coupled.all() and not equations.fixed.any():
        made = (equations.source - equations.shift * u).sum()
        assert abs(found.sum() + made) <= slack * (scale + np.abs(found).sum()), row


def random_problem(seed, ranks=1):
    """Consecutive seeds take turns with the axes and the form of the grid."""
    draw = np.random.default_rng(seed)
    cells = int(draw.integers(2))
    shape = random_shape(draw, ["odd", "even", "thin"][seed // 2 % 3], 2 + seed % 2, cells, ranks)
    return solvable(random_options(draw, shape, cells), shape)


def check_answer(equations, found, row, single):
    assert found.shape == equations.shape and found.itemsize == (4 if single else 8)
    assert row["converged"], row
    assert (found == equations.initial.astype(found.dtype))[~equations.unknown].all()

    expected = equations.solution()
    size = np.abs(expected).max()
    assert np.abs(found - expected).max() <= (1e-4 if single else 1e-6) * size
    if equations.singular:
        mean = np.average(found, weights=equations.volume * equations.unknown)
        assert abs(mean) <= (1e-6 if single else 1e-13) * size
    if not single:
        assert np.isclose(row["residual"], equations.residual(found), rtol=0.01, atol=1e-10)
        check_fluxes(equations, found, row, 1e-6)
