"""The examples of template-stencil in NumPy, and ways to run the programs on the same fields."""
from dataclasses import dataclass, field
from typing import Callable

import numpy as np

from harness import BUILD, report

F32 = np.float32
MODES = {"dirichlet": "edge", "neumann": "reflect", "symmetric": "symmetric", "periodic": "wrap"}


def program(name):
    return str(BUILD / "apps/template-stencil" / name)


def all_sides(bc, axes):
    """A pair for each axis of an array."""
    words = bc.split(",") if "," in bc else [bc] * 2 * axes
    return [words[2 * a:2 * a + 2] for a in reversed(range(axes))]


def reader(fields, bc, radius):
    """at("u", dx, dy) is AT(u, dx, dy) at all points."""
    def at(name, *offsets):
        values = fields[name]
        for axis, (low, high) in enumerate(all_sides(bc, values.ndim)):
            n, offset = values.shape[axis], offsets[::-1][axis] if offsets else 0
            index = np.pad(np.arange(n), radius, MODES[low if offset < 0 else high])
            values = values.take(index[radius + offset:radius + offset + n], axis)
        return values
    return at


def free_points(bc, axes, radius):
    return tuple(slice(radius * (low == "dirichlet"), -radius if high == "dirichlet" else None)
                 for low, high in all_sides(bc, axes))


@dataclass
class Model:
    stages: list[Callable]  # each takes `at` and the parameters, and gives {field: next values}
    names: str
    parameters: dict = field(default_factory=dict)
    axes: int = 2
    radius: int = 1
    dtype: type = np.float64
    sides: str = "dirichlet"

    def random_fields(self, shape, seed=0):
        generator = np.random.default_rng(seed)
        fields = {name: generator.uniform(0.1, 0.35, shape) for name in self.names.split()}
        if "held" in fields:
            fields["held"] = fields["held"] > 0.3
        return {name: values.astype(self.dtype) for name, values in fields.items()}

    def advance(self, fields, steps, bc=None, sources=(), signals=None, probes=(), **parameters):
        """Returns the fields and the traces. A place is (field, x, y...)."""
        bc, fields, traces = bc or self.sides, dict(fields), np.zeros((steps, len(probes)))
        parameters = {k: self.dtype(v) for k, v in {**self.parameters, **parameters}.items()}
        free = free_points(bc, self.axes, self.radius)
        for step in range(steps):
            for stage in self.stages:
                updates = stage(reader(fields, bc, self.radius), **parameters)
                if "u_before" in fields:
                    fields["u_before"] = fields["u"]
                for name, values in updates.items():
                    assert values.dtype == self.dtype
                    fields[name] = fields[name].copy()
                    fields[name][free] = values[free]
            for k, (name, *place) in enumerate(sources):
                fields[name][tuple(place[::-1])] += self.dtype(signals[step][k])
            traces[step] = [fields[name][tuple(place[::-1])] for name, *place in probes]
        return fields, traces


def ring(at, name, r=1):
    if at(name).ndim == 2:
        return (at(name, -r, 0) + at(name, r, 0)) + (at(name, 0, -r) + at(name, 0, r))
    return (((at(name, -r, 0, 0) + at(name, r, 0, 0)) + (at(name, 0, -r, 0) + at(name, 0, r, 0)))
            + (at(name, 0, 0, -r) + at(name, 0, 0, r)))


def heat(at, alpha):
    return {"u": at("u") + alpha * (ring(at, "u") - 4 * at("u"))}


def heat3d(at, alpha):
    return {"u": (1 - 6 * alpha) * at("u") + alpha * ring(at, "u")}


def box(at, rate):
    corners = (at("u", -1, -1) + at("u", 1, -1)) + (at("u", -1, 1) + at("u", 1, 1))
    weight = rate * (1 / 6)
    return {"u": (1 - 20 * weight) * at("u") + weight * (4 * ring(at, "u") + corners)}


def leapfrog(at, laplacian, layer, damping):
    u = at("u")
    kept = np.ones_like(u)
    for index, n in list(zip(np.indices(u.shape), u.shape))[::-1]:
        depth = np.maximum(layer - np.minimum(index, n - 1 - index).astype(F32), F32(0))
        kept = kept - damping * depth * depth
    return {"u": u + kept * (u - at("u_before")) + at("speed") * at("speed") * laplacian}


def wave(at, period, layer, damping):
    laplacian = F32(4 / 3) * ring(at, "u") - F32(1 / 12) * ring(at, "u", 2) - F32(5) * at("u")
    return leapfrog(at, laplacian, layer, damping)


def wave3d(at, period, layer, damping):
    laplacian = (F32(8 / 5) * ring(at, "u") - F32(1 / 5) * ring(at, "u", 2)
                 + F32(8 / 315) * ring(at, "u", 3) - F32(1 / 560) * ring(at, "u", 4)
                 - F32(205 / 24) * at("u"))
    return leapfrog(at, laplacian, layer, damping)


def ricker(steps, period):
    phase = np.pi * (np.arange(steps) / period - 1.5)
    return (1 - 2 * phase ** 2) * np.exp(-phase ** 2)


def reaction(at, du, dv, feed, kill):
    u, v, one, four = at("u"), at("v"), F32(1), F32(4)
    return {"u": (one - four * du - feed) * u + du * ring(at, "u") - u * v * v + feed,
            "v": (one - four * dv - feed - kill) * v + dv * ring(at, "v") + u * v * v}


def water_speeds(at, gravity, depth):
    return {"u": at("u") - gravity * (at("h", 1, 0) - at("h")),
            "v": at("v") - gravity * (at("h", 0, 1) - at("h"))}


def water_height(at, gravity, depth):
    return {"h": at("h") - depth * ((at("u") - at("u", -1, 0)) + (at("v") - at("v", 0, -1)))}


def electrodes(at):
    return {"u": np.where(at("held") != 0, at("u"), 0.2 * (at("u") + ring(at, "u")))}


MODELS = {
    "stencil": Model([heat], "u", {"alpha": 0.2}),
    "heat3d": Model([heat3d], "u", {"alpha": 0.125}, axes=3),
    "box": Model([box], "u", {"rate": 0.25}),
    "wave": Model([wave], "u u_before speed", {"period": 40, "layer": 40, "damping": 1e-4},
                  radius=2, dtype=F32),
    "wave3d": Model([wave3d], "u u_before speed", {"period": 32, "layer": 24, "damping": 3e-4},
                    axes=3, radius=4, dtype=F32),
    "reaction": Model([reaction], "u v", {"du": 0.16, "dv": 0.08, "feed": 0.035, "kill": 0.06},
                      dtype=F32, sides="periodic"),
    "water": Model([water_speeds, water_height], "h u v", {"gravity": 0.1, "depth": 2.5},
                   sides="periodic"),
    "electrodes": Model([electrodes], "u held", sides="neumann"),
}


def inputs(fields):
    """Saves the fields, and returns the options that read them."""
    for name, values in fields.items():
        np.save(f"{name}-in.npy", values)
    return [f"--input-{name}={name}-in.npy" for name in fields]


def simulate(name, *arguments, **options):
    """Returns all last fields, and the report's first row with the totals in it."""
    names = MODELS[name].names.split()
    row, *totals = report(program(name), *(f"--output-{n}={n}.npy" for n in names), *arguments,
                          **options)["results"]
    return ({n: np.load(f"{n}.npy") for n in names},
            {**row, **{total["name"]: total["total"] for total in totals}})


def as_list(places):
    return ":".join(f"{name}@{','.join(map(str, place))}" for name, *place in places)


def assert_same_fields(found, expected):
    for name, values in expected.items():
        assert found[name].dtype == values.dtype and np.isfinite(values).all(), name
        np.testing.assert_array_equal(found[name], values, err_msg=name)
