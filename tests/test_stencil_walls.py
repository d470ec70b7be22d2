"""Time, boundary conditions for each field, regional fields, places between points and slices:
helpers/stencils/walls.c and timed.c against NumPy, bit for bit."""
import csv
import itertools
import os
import random
import shutil
from pathlib import Path

import numpy as np

from array_files import dataset
from harness import SOURCE, built_with, cases, main, need, on_gpu, refuses, report, run, test
from stencils import assert_same_fields, free_points, inputs

WEST, EAST, SOUTH, NORTH = range(4)
CONSTANT, ADAPTIVE = "stencil-walls", "stencil-adaptive"  # the second has the regions too
FACES = {"u": 0, "v": 1}


class Walls:
    """The manual's rules, a point at a time along each axis."""

    def __init__(self, program, shape, bc, seed=0):
        self.program, self.shape, self.bc, self.sides = program, shape, bc, bc.split(",")
        self.y, self.x = y, x = np.indices(shape)
        self.masks = {"rim": (x < 3) | (x >= shape[1] - 2),
                      "planes": np.array([(y == 4) | (y == 5), y >= shape[0] - 3])}
        noise = np.random.default_rng(seed)
        self.fields = {name: noise.uniform(-0.5, 0.5, shape) for name in "tuv"}
        if program == ADAPTIVE:
            self.fields.update({name: noise.random(at.shape) for name, at in self.masks.items()})
        self.first = {name: values.copy() for name, values in self.fields.items()}
        for name in set(self.fields) & set(self.masks):
            self.fields[name] *= self.masks[name]
        self.free, self.step, self.time, self.origin = free_points(bc, 2, 2), 0, 0.0, (0.0, 0)
        self.traces, self.totals = [], []

    def given(self, name, side):
        """NaN where the field has no value on that side."""
        if name == "t" and side == NORTH:
            return 0.5 * self.at("u", 0, -1, plain=True)
        return {("t", WEST): np.where(self.y > 3, self.time + 0.25 * self.y, np.nan),
                ("u", WEST): 0.5, ("u", EAST): 0, ("u", NORTH): 0,
                ("v", EAST): 0}.get((name, side), np.nan)

    def mirrors(self, name, axis, plain):
        """Each side's number, kind and place, and the place of the field's first value."""
        for side in (2 * axis, 2 * axis + 1):
            between, last = self.sides[side] == "symmetric", self.shape[1 - axis] - 1
            if between or self.sides[side] == "neumann":
                yield (side, last + between / 2 if side % 2 else -between / 2,
                       0.5 * (between and FACES.get(name) == axis and not plain))

    def at(self, name, dx=0, dy=0, plain=False, values=None):
        wanted = [self.x + dx, self.y + dy]
        image = [index % n for index, n in zip(wanted, self.shape[::-1])]
        for axis in 0, 1:
            for side, mirror, shift in self.mirrors(name, axis, plain):
                beyond = (wanted[axis] + shift - mirror) * (side % 2 - 0.5) > 0
                image[axis] = np.where(beyond, int(2 * mirror - 2 * shift) - wanted[axis],
                                       image[axis])
        value = (self.fields[name] if values is None else values)[image[1], image[0]]
        for axis in () if plain else (0, 1):
            for side, mirror, shift in self.mirrors(name, axis, plain):
                out = (wanted[axis] + shift - mirror) * (side % 2 - 0.5)
                given = self.given(name, side)
                value = np.where(np.isnan(given), np.where((out == 0) & (mirror == -0.5), 0, value),
                                 np.select([out < 0, out == 0], [value, given], 2 * given - value))
        return value

    def store(self, **changes):
        changes = {name: np.where(values == self.fields[name], values, self.at(name, values=values))
                   for name, values in changes.items()}
        for name, values in changes.items():
            self.fields[name][self.free] = values[self.free]

    def corners(self, x, y):
        for j, i in itertools.product(range(1 + (y % 1 > 0)), range(1 + (x % 1 > 0))):
            yield (((int(y) + j) % self.shape[0], (int(x) + i) % self.shape[1]),
                   (x % 1 if i else 1 - x % 1) * (y % 1 if j else 1 - y % 1))

    def length_of_step(self, until):
        if self.program == ADAPTIVE:
            slope = np.minimum(abs(self.at("t", 1) - self.at("t")), 2)
            dt = (0.2 / (1 + self.time + slope))[self.free].min()
            return (dt, self.time + dt) if dt < until - self.time else (until - self.time, until)
        end = self.origin[0] + (self.step + 1 - self.origin[1]) * 0.1
        if end > until + 1e-10:
            self.origin = until, self.step + 1
            return until - self.time, until
        return 0.1, end

    def update(self, dt):
        at, f = self.at, self.fields
        self.store(u=at("u") + dt * (at("t", 2) - at("t", -1, 1) + at("v", 1, -2)),
                   v=at("v") + dt * (at("t", 0, 1) - at("t", 0, -2) + self.time))
        t = at("t") + dt * ((at("u", -1) - at("u", 2)) + (at("u", -2, -1) - at("v", 0, -1))
                            + at("v", 0, 1))
        if self.program == ADAPTIVE:
            rim = 0.5 * f["rim"] + t
            planes = np.array([f["planes"][0] + f["rim"], f["planes"][1] - t])
            t = t + 0.03125 * dt * (f["rim"] + f["planes"][0] + f["planes"][1])
            for name, values in ("rim", rim), ("planes", planes):
                f[name][(..., *self.free)] = (values * self.masks[name])[(..., *self.free)]
        self.store(t=t)

    def measure(self):
        return [self.step, self.time, (self.at("u", -1) + self.time)[self.free].max(),
                self.at("t")[self.free].min()]

    def advance(self, until=np.inf, steps=np.inf, sources=(), probes=()):
        self.totals = self.totals or [self.measure()]
        while self.time < until - 1e-10 and self.step < steps:
            dt, end = self.length_of_step(until)
            self.update(dt)
            for name, x, y in sources:
                for point, weight in self.corners(x, y):
                    self.fields[name][point] += weight * (dt * self.time)
            self.traces.append([sum(weight * self.fields[name][point]
                                    for point, weight in self.corners(x, y))
                                for name, x, y in probes])
            self.step, self.time = self.step + 1, end
            self.totals += [self.measure()] * (self.step % 2 == 0)

    def compare(self, *options, **how):
        outputs = [f"--output-{name}={name}.npy" for name in self.fields]
        row = report(self.program, *inputs(self.first), *outputs, "--bc", self.bc, *options,
                     **how)["results"][0]
        assert_same_fields({name: np.load(f"{name}.npy") for name in self.fields}, self.fields)
        assert row["steps"] == self.step and abs(row["time"] - self.time) < 1e-10
        return row


def listed(places):
    return ":".join(f"{name}@{x},{y}" for name, x, y in places) or "none"


def table(path):
    header, *rows = csv.reader(Path(path).read_text().splitlines())
    return header, [[float(value) for value in row] for row in rows]


def any_sides(chance):
    ends = [chance.choices(["dirichlet", "neumann", "symmetric", "symmetric"], k=2) for _ in "xy"]
    return ",".join(",".join(pair if chance.random() < 0.8 else ["periodic"] * 2) for pair in ends)


@cases((program, seed) for program in (CONSTANT, ADAPTIVE) for seed in range(10))
def any_sides_places_depth_and_decomposition_with_a_restart(program, seed):
    chance = random.Random(f"{program} {seed}")
    ny, nx = chance.choice([9, 23, 50]), chance.choice([10, 37, 140])
    model = Walls(program, (ny, nx), any_sides(chance), seed)
    places = [(name, chance.choice([2, nx - 3.25, nx / 2]), chance.choice([2.5, ny - 3, ny / 2]))
              for name in "ttuv"]
    sources = places * (seed % 2)
    probes = places + [("u", nx - 0.5 if model.sides[0] == "periodic" else 0, ny - 1)]
    for until, more in (chance.choice([0.3, 0.37]), []), (0.95, ["--restart=c.ckpt"]):
        model.advance(until, sources=sources, probes=probes)
        way = chance.choice([[], ["--kernel=plain"], ["--fuse=1"], ["--fuse=2"]])
        ranks = chance.choice([1, 1, 2, 3])
        device = ["--device=host"] * (not on_gpu() and chance.random() < 0.5)
        row = model.compare(*more, *way, *device, "--until", until, "--sources", listed(sources),
                            "--probes", listed(probes), "--traces=t.csv", "--totals=sums.csv",
                            "--totals-every=2", "--checkpoint=c.ckpt", ranks=ranks)
        assert (row["ending"], row["time"], row["verified"]) == ("until", until, True)
    assert table("t.csv")[1] == model.traces
    assert table("t.csv")[0][0] == "t_x{:g}_y{:g}".format(*places[0][1:])
    expected = model.totals + [model.measure()] * (model.step % 2)
    assert table("sums.csv") == (["step", "time", "most", "least"], expected)
    assert sorted(name for name in os.listdir() if "csv" in name) == ["sums.csv", "t.csv"]


@cases(["blocking", "deferred"])
def a_lone_device_stops_its_own_steps_at_the_time(queue):
    """The host queues a few steps too many."""
    model = Walls(ADAPTIVE, (12, 15), "symmetric,neumann,periodic,periodic")
    model.advance(3, probes=[("v", 1, 1)])
    model.compare("--until=3", "--sources=none", "--probes=v@1,1", "--traces=t.csv",
                  *["--device=host"] * (not on_gpu()), env={"FERRY_QUEUE": queue})
    assert table("t.csv")[1] == model.traces and model.step > 30


@cases((walls, fuse) for walls in (False, True) for fuse in (1, 4, 8))
def the_warp_kernels_know_the_time_and_leave_walls_to_the_patches(walls, fuse):
    need(not on_gpu(), "the model of a warp")
    bc = "symmetric,neumann,neumann,symmetric"
    need("-fsanitize" not in os.environ["FERRY_CFLAGS"], "a build without sanitizers, for speed")
    model = Walls(CONSTANT, (30, 150), bc)
    model.fields = {"w": model.fields["t"]}
    model.given = lambda name, side: model.time if walls and side != SOUTH else np.nan
    model.free = ...
    options = inputs({"u": model.fields["w"]})
    while model.time < 1.73:
        (dt, end), at = model.length_of_step(1.73), model.at
        model.store(w=at("w") + dt * (at("w", -1) - at("w", 1, 1) + at("w", 0, -1) * model.time))
        model.step, model.time = model.step + 1, end
    row = report("stencil-timed" + "-walls" * walls, *options, "--bc", bc, "--until=1.73", "--fuse",
                 fuse, "--output=u.npy")["results"][0]
    assert (np.load("u.npy") == model.fields["w"]).all() and row["fuse"] == fuse


@test
def steps_end_a_run_too_and_a_restart_cannot_go_back_in_time():
    model = Walls(ADAPTIVE, (9, 10), "symmetric," * 3 + "neumann")
    model.advance(steps=7)
    options = ("--sources=none", "--checkpoint=c.ckpt", "--steps=7")
    assert model.compare(*options, "--until=9")["ending"] == "steps"
    refuses(ADAPTIVE, *options, "--restart=c.ckpt", "--until=0.1", saying="after --until")


@test
def the_stored_checkpoint_goes_on_with_its_time_and_its_totals():
    """It is what this run had saved after 5 steps."""
    for name in ("c.ckpt", "sums.csv"):
        shutil.copyfile(SOURCE / "tests/data/stencil-4" / name, name)
    model = Walls(ADAPTIVE, (9, 10), "symmetric,neumann,dirichlet,symmetric")
    model.advance(1)
    model.compare("--sources=none", "--restart=c.ckpt", "--until=1", "--totals=sums.csv",
                  "--totals-every=2", ranks=2)
    assert table("sums.csv")[1] == model.totals + [model.measure()] * (model.step % 2)


@test
def totals_of_every_step_are_continued():
    options = (CONSTANT, "--size=9", "--totals=sums.csv", "--totals-every=1", "--checkpoint=c.ckpt")
    run(*options, "--steps=4")
    run(*options, "--steps=6", "--restart=c.ckpt")
    assert [row[0] for row in table("sums.csv")[1]] == list(range(7))


@test
def totals_survive_a_stop_and_are_not_mixed_with_another_runs():
    options = (CONSTANT, "--size=9", "--totals=sums.csv", "--totals-every=3")
    run(*options, "--steps=10")
    whole = Path("sums.csv").read_text()
    assert [row[0] for row in table("sums.csv")[1]] == [0, 3, 6, 9, 10]
    run(*options, "--steps=10", "--dt=0.2", "--time-limit=1e-9", status=5)
    assert Path("sums.csv").read_text() == whole
    run(*options, "--steps=4", "--checkpoint=c.ckpt")
    options += ("--restart=c.ckpt", "--checkpoint=c.ckpt", "--steps=10")
    run(*options, "--time-limit=1e-9", status=5)
    kept = Path("sums.csv").read_text()
    os.remove("sums.csv.totals.npy")
    Path("sums.csv").write_text(kept.replace("\n3,", "\n2,"))
    refuses(*options, saying=["--totals sums.csv", "--force"])
    Path("sums.csv").write_text(kept)
    run(*options, ranks=2)
    assert Path("sums.csv").read_text() == whole


@test
def a_signal_is_answered_after_the_first_pass_whatever_that_costs():
    row = report(CONSTANT, "--size=12", "--mistake=5", "--fuse=2", status=5)["results"][0]
    assert row["steps"] == row["fuse"] <= 2


@cases([("sums.csv", 1), ("sums.npy", 2)])
def totals_show_the_way_to_a_failure_and_replace_nothing(name, ranks):
    def steps_in(path):
        return [row[0] for row in (table(path)[1] if name == "sums.csv" else np.load(path))]

    options = (ADAPTIVE, "--size=12", "--bc=symmetric", "--sources=none", "--totals", name,
               "--totals-every=2")
    run(*options, "--mistake=2", ranks=ranks, status=1)
    assert steps_in(name) == [0, 2, 4] and os.listdir() == [name]
    run(*options, "--steps=8")
    failed = run(*options, "--mistake=2", "--force", ranks=ranks, status=1)
    assert "sums.unfinished" in failed.stderr
    assert steps_in(name) == [0, 2, 4, 6, 8]
    assert steps_in(name.replace(".", ".unfinished.")) == [0, 2, 4]


@cases((mistake, ranks) for mistake in (1, 2, 3, 4) for ranks in (1, 2))
def mistakes_with_time_and_regions_are_named(mistake, ranks):
    words = {1: ["time_step() reads t", "(3, 0)"], 2: ["step 5", "allows a step of 0"],
             3: ["reads rim at an offset"], 4: ["planes[1] at (5, 9)", "no longer finite"]}
    refuses(ADAPTIVE, "--size=12", "--bc=symmetric", "--sources=none", "--mistake", mistake,
            *["--device=host"] * (not on_gpu()), ranks=ranks, status=1, saying=words[mistake])


@cases([(CONSTANT, "--dt=0", "above 0"), (CONSTANT, "--until=-1", "--until"),
        (ADAPTIVE, "--plane=11", "planes[0]"), (ADAPTIVE, "--layer=-1", "rim"),
        (ADAPTIVE, "--sources=rim@1,4", "rim"), (CONSTANT, "--sources=1.5,4", "fixed side"),
        (CONSTANT, "--sources=nan,4", "not a point"),
        (CONSTANT, "--sources=1e300,4", "not a point"),
        (CONSTANT, "--probes=11.5,4 --traces=t.npy", "outside"),
        (CONSTANT, "--probes=-0.5,4 --traces=t.npy", "outside"),
        (CONSTANT, "--totals=u.npy --output=u.npy", "u.npy"),
        *((CONSTANT, f"--write-slice={text}", "--write-slice")
          for text in ("3", "12,:", "4:4,:", ":13,:", "::0,:", ",", "-1,:", "1,2,3", "1:2:3:4,:"))])
def bad_options_are_refused(program, options, words):
    refuses(program, "--size=12", *options.split(), saying=words)


@cases([("3:,::4", 1), ("7,:", 3), ("1:20:7,5", 2), (":2,:3", 4)])
def a_slice_of_any_field_is_written_from_any_decomposition(text, ranks):
    model = Walls(ADAPTIVE, (14, 21), "symmetric," * 3 + "neumann")
    model.advance(steps=2)
    picks = [slice(*(int(n) if n else None for n in part.split(":"))) if ":" in part
             else slice(int(part), int(part) + 1) for part in text.split(",")[::-1]]
    model.fields = {name: values[(..., *picks)] for name, values in model.fields.items()}
    model.compare("--sources=none", "--steps=2", "--write-slice", text, ranks=ranks)


@test
def snapshots_of_a_slice_have_its_coordinates_and_never_replace_an_input():
    need(built_with("NETCDF"), "netCDF")
    model = Walls(CONSTANT, (14, 21), "symmetric," * 3 + "neumann")
    options = (CONSTANT, *inputs(model.first), "--bc", model.bc, "--sources=none", "--steps=4",
               "--write-slice=3::5,6")
    run(*options, "--snapshot-every=2", "--output=r.nc", "--grid-spacing=0.5", ranks=2)
    model.advance(steps=4)
    found = dataset("r.nc")
    assert list(found.x) == [1.5, 4, 6.5, 9] and list(found.y) == [3]
    assert found.t.shape == (2, 1, 4) and (found.t[1, 0] == model.fields["t"][6, 3::5]).all()
    refuses(*options, "--output=t-in.npy", saying="t-in.npy")


main()
