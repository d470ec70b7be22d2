"""The equations of docs/poisson.md, from their definition. Only `solution` needs SciPy."""
import functools

import numpy as np

from harness import module, report
from poisson import clear_output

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
    clear_output([*arguments, *more])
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
        self.steps = [np.diff(value_of(word)) if word.endswith(".npy") else
                      np.full(shape[-1 - axis] - (not self.cells and not self.periodic[axis]),
                              float(word))
                      for axis, word in enumerate(self.listed(
                          "coordinates", ",".join(map(repr, self.spacing)), self.axes))]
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

    def halves(self, axis):
        """The lengths that lie before and after each of the n + 1 faces, up to the next value."""
        steps, wraps = self.steps[axis], self.periodic[axis]
        if self.cells:
            return np.r_[steps[-1] * wraps, steps] / 2, np.r_[steps, steps[0] * wraps] / 2
        halves = (np.r_[steps[-1], steps] if wraps else np.pad(steps, 1)) / 2
        return halves, halves

    def widths(self, axis):
        before, after = self.halves(axis)
        return (after[:-1] + before[1:]).reshape([-1] + [1] * axis)

    def distances(self, axis):
        return sum(self.halves(axis)).reshape([-1] + [1] * (self.axes - 1))

    def faces(self, axis):
        if "faces" in self.given:
            k = self.along(value_of(self.given["faces"].split(",")[axis]), axis)
            if not self.cells and not self.periodic[axis]:
                k[[0, -1]] = 1  # the sides pass through the points, and are open
            return k
        k = value_of(self.listed("coefficient", "1", self.axes)[axis])
        k = self.along(np.broadcast_to(k, self.shape), axis)
        padded = np.pad(k, [(1, 1)] + [(0, 0)] * (self.axes - 1),
                        "wrap" if self.periodic[axis] else "edge")
        before, after = (np.maximum(half, 1e-300).reshape(self.distances(axis).shape)
                         for half in self.halves(axis))
        part = before / (before + after)
        products = padded[:-1] * padded[1:]
        return products / np.where(products > 0, part * padded[1:] + (1 - part) * padded[:-1], 1)

    def add_axis(self, axis):
        """A link joins a point to the one before it."""
        k, distances = self.faces(axis), self.distances(axis)
        area = self.along(self.volume / self.widths(axis), axis)[0]
        self.links.append(k[:-1] * area / np.where(distances > 0, distances, 1)[:-1])
        self.links[-1][0] *= self.periodic[axis]
        for side, beside in ((2 * axis, k[0]), (2 * axis + 1, k[-1])):
            kind, leak, h = self.kinds[side], 0 * beside, self.steps[axis][-(side % 2)]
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
        """Per unit of the volumes that even spacings would give."""
        halving = np.ones(self.shape)
        for side in range(2 * self.axes):
            if not self.cells and not self.periodic[side // 2]:
                self.layer(halving, side)[...] /= 2

        def norm(v):
            return np.linalg.norm((self.imbalance(v) / halving)[self.unknown])

        return norm(u.astype(float)) / norm(np.where(self.unknown, 0, self.initial))

    def face_fluxes(self, u, axis):
        """-k du/dx. At a side that holds its points, it is NaN."""
        v, low, high = self.along(u, axis), 2 * axis, 2 * axis + 1
        flows = self.links[axis] * (np.roll(v, 1, 0) - v)
        ends = [self.through(side, u) * (np.nan if self.kinds[side] == "dirichlet"
                                         and not self.cells else 1) for side in (low, high)]
        area = self.along(self.volume / self.widths(axis), axis)[0]
        return np.moveaxis(np.array([ends[0], *flows[1:], -ends[1]]) / area, 0, -1 - axis)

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

    @functools.cached_property
    def closed(self):
        """Numbers the connected sets of unknowns that nothing anchors. Other points have -1."""
        free, labels = self.unknown.ravel(), np.full(self.shape, -1)
        labels[self.unknown] = module("scipy.sparse.csgraph").connected_components(
            self.matrix()[free][:, free])[1]
        is_closed = self.unknown & ~np.isin(labels, labels[self.anchors()])
        labels[is_closed] = np.unique(labels[is_closed], return_inverse=True)[1]
        return np.where(is_closed, labels, -1)

    def means(self, values):
        """At each point of a closed region, the region's mean. Elsewhere 0."""
        sums, volumes = (np.bincount(1 + self.closed.ravel(), (self.volume * term).ravel())
                         for term in (values, np.ones(self.shape)))
        return np.r_[0, sums[1:] / volumes[1:]][1 + self.closed]

    def solution(self):
        """By sparse LU, which is refined, since it loses as many digits as k has decades. A closed
        region has one point pinned, and then gets the mean of its initial guess."""
        free, u = self.unknown.flatten(), np.where(self.unknown, 0, self.initial)
        regions, first = np.unique(self.closed, return_index=True)
        free[first[regions >= 0]] = False
        if free.any():
            factors = module("scipy.sparse.linalg").splu(
                self.matrix()[free][:, free].tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            for _ in range(4):
                u.ravel()[free] += factors.solve(self.imbalance(u).ravel()[free])
        u += self.means(self.initial - u)
        if self.singular:
            u[self.unknown] -= np.average(u[self.unknown], weights=self.volume[self.unknown])
        return u

    def energy(self, error):
        """The norm that conjugate gradients lower, of a field that is 0 at held points."""
        squares = (self.to_ground() * error ** 2).sum()
        for axis, link in enumerate(self.links):
            v = self.along(error, axis)
            squares += (link * (v - np.roll(v, 1, 0)) ** 2).sum()
        return np.sqrt(squares)
