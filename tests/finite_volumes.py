"""The equations of docs/poisson.md, from their definition. Only `solution` needs SciPy."""
import functools

import numpy as np

from harness import module, report

SIDES = ["west", "east", "south", "north", "bottom", "top"]


def command(**options):
    """Arguments of ferry-poisson. Arrays are saved, and lists joined by commas."""
    def word(name, value):
        if isinstance(value, (list, tuple)):
            return ",".join(word(f"{name}{k}", entry) for k, entry in enumerate(value))
        if isinstance(value, np.ndarray):
            np.save(f"{name}.npy", value)
            return f"{name}.npy"
        return str(value)

    return [text for name, value in options.items() if value is not None
            for text in (f"--{name}", word(name, value))]


def solve(arguments, *more, **options):
    """Returns the field and the report's row."""
    row, = report("ferry-poisson", *arguments, *more, "--output", "u.npy", **options)["results"]
    return np.load("u.npy"), row


def value_of(word):
    return np.load(word).astype(float) if word.endswith(".npy") else float(word)


def harmonic_mean(a, b):
    return 2 * a * b / np.where(a + b > 0, a + b, 1)


class Equations:
    """Conductances include their areas, and sources their volumes."""

    def __init__(self, arguments, shape):
        self.given = dict(zip((name[2:] for name in arguments[::2]), map(str, arguments[1::2])))
        self.shape, self.axes = shape, len(shape)
        self.cells = self.given.get("centring") == "cell"
        self.kinds = self.listed("bc", "dirichlet", 2 * self.axes)
        self.periodic = [kind == "periodic" for kind in self.kinds[::2]]
        intervals = shape[-1] - (not self.cells and not self.periodic[0])
        self.spacing = [float(h) for h in self.listed("spacing", repr(1 / intervals), self.axes)]
        self.volume = functools.reduce(np.multiply, map(self.widths, range(self.axes)))
        self.shift = self.field("shift") * self.volume
        self.source = self.field("source") * self.volume
        self.initial = self.field("initial").copy()
        self.links, self.leaks, self.inflows = [], [], []
        for axis in range(self.axes):
            self.add_axis(axis)
        self.find_unknowns()
        self.singular = not self.anchors().any()
        if self.singular:
            excess = self.imbalance(np.zeros(shape))[self.unknown].sum()
            self.source -= self.unknown * self.volume * excess / self.volume[self.unknown].sum()

    def listed(self, name, default, count):
        return (self.given.get(name, default).split(",") * count)[:count]

    def field(self, name):
        return np.broadcast_to(value_of(self.given.get(name, "0")), self.shape)

    def along(self, values, axis):
        """A view with that axis first, and the others as a side's file has them."""
        return np.moveaxis(values, -1 - axis, 0)

    def layer(self, values, side):
        return self.along(values, side // 2)[-(side % 2)]

    def widths(self, axis):
        widths = np.full(self.shape[-1 - axis], self.spacing[axis])
        if not self.cells and not self.periodic[axis]:
            widths[[0, -1]] /= 2
        return widths.reshape([-1] + [1] * axis)

    def faces(self, axis):
        if "faces" in self.given:
            k = self.along(value_of(self.given["faces"].split(",")[axis]), axis)
            if not self.cells and not self.periodic[axis]:
                k[[0, -1]] = 1  # the sides pass through the points, and are open
            return k
        k = value_of(self.listed("coefficient", "1", self.axes)[axis])
        k = self.along(np.broadcast_to(k, self.shape), axis)
        first = harmonic_mean(k[:1], k[-1:]) if self.periodic[axis] else k[:1]
        return np.concatenate([first, harmonic_mean(k[1:], k[:-1]), k[-1:]])

    def add_axis(self, axis):
        """A link joins a point to the one before it."""
        k, h = self.faces(axis), self.spacing[axis]
        area = self.along(self.volume / self.widths(axis), axis)[0]
        self.links.append(k[:-1] * area / h)
        self.links[-1][0] *= self.periodic[axis]
        for side, beside in ((2 * axis, k[0]), (2 * axis + 1, k[-1])):
            kind, leak = self.kinds[side], 0 * beside
            if kind == "dirichlet" and self.cells:
                leak = 2 * beside / h
            elif kind.startswith("robin") and (transfer := float(kind[6:])):
                leak = (harmonic_mean(transfer, 2 * beside / h) / 2 if self.cells
                        else transfer * (beside > 0))
            value = value_of(self.given.get(SIDES[side], "0"))
            self.leaks.append(leak * area)
            self.inflows.append(value * area * (beside > 0 if kind == "neumann" else leak))

    def find_unknowns(self):
        self.fixed = self.field("fixed") != 0
        self.edges = np.zeros(self.shape, bool)
        for side, kind in enumerate(self.kinds):
            if kind == "dirichlet" and not self.cells:
                self.layer(self.edges, side)[...] = True
                if SIDES[side] in self.given:
                    np.copyto(self.layer(self.initial, side), value_of(self.given[SIDES[side]]),
                              where=~self.layer(self.fixed, side))
        self.coupled = self.to_ground() + self.from_neighbours(np.ones(self.shape)) > 0
        self.unknown = self.coupled & ~self.fixed & ~self.edges

    def to_ground(self):
        total = self.shift.copy()
        for side, leak in enumerate(self.leaks):
            self.layer(total, side)[...] += leak
        return total

    def from_neighbours(self, u):
        total = np.zeros(self.shape)
        for axis, link in enumerate(self.links):
            if len(link) > 1:
                v = self.along(u, axis)
                self.along(total, axis)[...] += link * np.roll(v, 1, 0) + np.roll(link * v, -1, 0)
        return total

    def anchors(self):
        return self.unknown & (self.to_ground() + self.from_neighbours(1.0 * ~self.unknown) > 0)

    def through(self, side, u):
        """What flows in at each point of a side that does not hold its points."""
        if self.periodic[side // 2]:
            return self.links[side // 2][0] * (self.layer(u, side ^ 1) - self.layer(u, side))
        return self.inflows[side] - self.leaks[side] * self.layer(u, side)

    def imbalance(self, u):
        total = self.source - self.shift * u
        for axis, link in enumerate(self.links):
            v = self.along(u, axis)
            flow = link * (np.roll(v, 1, 0) - v)
            self.along(total, axis)[...] += flow - np.roll(flow, -1, 0)
            for side in () if self.periodic[axis] else (2 * axis, 2 * axis + 1):
                self.layer(total, side)[...] += self.through(side, u)
        return total

    def residual(self, u):
        def norm(v):
            return np.linalg.norm((self.imbalance(v) / self.volume)[self.unknown])

        return norm(u.astype(float)) / norm(np.where(self.unknown, 0, self.initial))

    def matrix(self):
        sparse = module("scipy.sparse")
        index = np.arange(self.unknown.size).reshape(self.shape)
        matrix = sparse.diags(self.to_ground().ravel())
        one = sparse.identity(index.size, format="csr")
        for axis, link in enumerate(self.links):
            points = self.along(index, axis)
            difference = one[points.ravel()] - one[np.roll(points, 1, 0).ravel()]
            matrix = matrix + difference.T @ sparse.diags(link.ravel()) @ difference
        matrix = matrix.tocsr()
        matrix.eliminate_zeros()
        return matrix

    def floating_regions(self):
        """A mask for each connected set of unknowns that nothing anchors."""
        free, labels = self.unknown.ravel(), np.full(self.shape, -1)
        labels[self.unknown] = module("scipy.sparse.csgraph").connected_components(
            self.matrix()[free][:, free])[1]
        return [labels == label
                for label in np.setdiff1d(labels[self.unknown], labels[self.anchors()])]

    def centred(self, u):
        """With zero mean in each floating region."""
        u = u.astype(float)
        for region in self.floating_regions():
            u[region] -= np.average(u[region], weights=self.volume[region])
        return u

    def solution(self):
        """By sparse LU. A floating region has one point pinned, and is then centred."""
        free, u = self.unknown.flatten(), np.where(self.unknown, 0, self.initial)
        for region in self.floating_regions():
            free[region.argmax()] = False
        u.ravel()[free] = module("scipy.sparse.linalg").spsolve(self.matrix()[free][:, free],
                                                                self.imbalance(u).ravel()[free])
        return self.centred(u)
