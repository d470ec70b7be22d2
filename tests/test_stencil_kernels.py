"""The stepper and every kernel against NumPy, bit for bit, on the stencils in helpers/stencils."""
import os
import random
from collections import namedtuple

from harness import BUILT_FOR, backend, cases, main, module, need, on_gpu, refuses, report, test

Stencil = namedtuple("Stencil", "axes radius dtype stages history constant corners mask",
                     defaults=[False])
STENCILS = {"line": Stencil(1, 3, "f8", 1, True, False, False),
            "box": Stencil(2, 2, "f4", 1, True, True, True),
            "wide": Stencil(2, 4, "f8", 1, False, False, False),
            "staged": Stencil(2, 1, "f8", 2, False, False, True, mask=True),
            "star": Stencil(3, 1, "f8", 1, False, False, False),
            "cube": Stencil(3, 1, "f4", 1, False, False, True),
            "slab": Stencil(3, 2, "f4", 2, True, True, False, mask=True),
            "ample": Stencil(3, 2, "f4", 2, True, True, False, mask=True),
            "pores": Stencil(3, 1, "f4", 1, False, False, False, mask=True)}
PADS = {"dirichlet": "constant", "neumann": "reflect", "symmetric": "symmetric", "periodic": "wrap"}
ONE_DEVICE = {"PROBE_ONE_DEVICE": "1"}


class Run:
    """A problem with random values, and what helpers/stencils/formula.h makes of it."""

    def __init__(self, name, size, sides, steps, sources=(), probes=(), first_step=0, gain=None):
        self.np = np = module("numpy")
        self.name, self.stencil, self.size, self.sides = name, STENCILS[name], size, sides
        self.steps, self.first_step, self.gain = steps, first_step, gain
        self.sources, self.probes = list(sources), list(probes)
        s, noise = self.stencil, np.random.default_rng(steps)
        names = ["a"] + ["b"] * (s.stages > 1) + ["a_before"] * s.history + ["c"] * s.constant
        self.fields = {field: noise.random(size[::-1]).astype(s.dtype) for field in names}
        if s.mask:
            self.fields["m"] = noise.integers(0, 256, size[::-1]).astype(s.dtype)
        self.signals = noise.normal(size=(steps, len(self.sources)))
        self.inner = tuple(slice(s.radius if sides[2 * a] == "dirichlet" else None,
                                 -s.radius if sides[2 * a + 1] == "dirichlet" else None)
                           for a in reversed(range(s.axes)))

    def arguments(self):
        for name, values in self.fields.items():
            self.np.save(name, values)
        for name, places in ("sources", self.sources), ("probes", self.probes):
            rows = [[field, *at, 0, 0][:4] for field, at in places]
            self.np.array(rows, "i8").tofile(name)
        self.signals.tofile("signals")
        return [self.name, *(f"--n{axis}={n}" for axis, n in zip("xyz", self.size)),
                "--bc", ",".join(self.sides), "--steps", self.steps,
                "--first-step", self.first_step, *(["--gain", self.gain] if self.gain else [])]

    def near(self, field, *offset):
        values = self.fields[field]
        for a, d in enumerate(offset[:self.stencil.axes]):
            axis, n = values.ndim - 1 - a, self.size[a]
            widths = [(max(-d, 0), max(d, 0)) if k == axis else (0, 0) for k in range(values.ndim)]
            padded = self.np.pad(values, widths, PADS[self.sides[2 * a + (d > 0)]])
            values = padded.take(range(max(d, 0), max(d, 0) + n), axis)
        return values

    def next_a(self, step):
        np, s, near = self.np, self.stencil, self.near
        real, r = np.dtype(s.dtype).type, s.radius
        value = real(0.3) * near("a", -r) + real(0.1) * near("a", 1)
        value += real(0.2) * near("a", 0, r) + real(0.1) * near("a", 0, -1)
        value += real(0.1) * near("a", 0, 0, -r) + real(0.1) * near("a", 0, 0, 1)
        if s.stages > 1:
            value += real(0.05) * near("b", r)
        if s.corners:
            value += real(0.05) * near("a", r, -r, r)
        if s.history:
            value -= real(0.1) * near("a_before", -1)
        if s.constant:
            value *= near("c", 0, -1)
        if s.mask:
            value += (near("m", -r) + near("m", 1) - near("m", 0, r) - near("m", 0, 0, -1)) / 4096
        place = sum((a + 1) * index for a, index in enumerate(np.indices(value.shape)[::-1]))
        kick = real(self.gain or 0.03125) * ((place + step) % 7).astype(real)
        return np.where(near("a") > real(0.3), value + (kick - near("a", 1) / real(8)), value)

    def take_step(self, step):
        real = self.fields["a"].dtype.type
        for name in "ab"[:self.stencil.stages]:
            values = (self.next_a(step) if name == "a" else
                      real(0.5) * self.near("b", 0, 1) + real(0.4) * self.near("a", -1))
            if self.stencil.history:
                self.fields["a_before"] = self.fields["a"].copy()
            self.fields[name][self.inner] = values[self.inner]
        for (field, at), signal in zip(self.sources, self.signals[step - self.first_step]):
            self.fields["ab"[field]][at[::-1]] += real(signal)
        return [self.fields["ab"[field]][at[::-1]] for field, at in self.probes]

    def compare(self, *options, program="stencil-probe", **how):
        np = self.np
        row = report(program, *self.arguments(), *options, **how)["results"][0]
        traces = [self.take_step(self.first_step + k) for k in range(self.steps)]
        for name, values in self.fields.items():
            wrong = np.argwhere(np.load(f"{name}-out.npy") != values)
            assert not wrong.size, f"{name} differs at {len(wrong)} points, first at {wrong[0]}"
        assert np.array_equal(np.fromfile("traces"), np.ravel(traces))
        a = self.fields["a"][self.inner].astype("f8")
        assert abs(row["sum"] - a.sum()) <= 1e-12 * abs(a).sum() and row["least"] == a.min()
        assert row["steepest"] == (self.near("a", 1) - self.near("a"))[self.inner].max()
        assert row["step"] == self.first_step + self.steps and not row["inexact"]
        assert row["finished"] == (a.min() < 0 and row["step"] % 2 == 0) and row["bandwidth"] > 0
        return row


def random_run(name, seed, longest):
    """Sources and probes gather at the sides, and some share a point."""
    chance, s = random.Random(f"{name} {seed}"), STENCILS[name]
    least = 2 * s.radius + 1
    size = [chance.choice([chance.randint(least, least + 8), chance.randint(most // 2, most), most])
            for most in longest[s.axes - 1]]
    sides = []
    for _ in size:
        ends = chance.choices(["dirichlet", "neumann", "symmetric"], k=2)
        sides += chance.choice([ends, ends, ["periodic"] * 2, ["dirichlet"] * 2])

    def place(inset):
        ends = [(inset * (sides[2 * a] == "dirichlet"),
                 n - 1 - inset * (sides[2 * a + 1] == "dirichlet")) for a, n in enumerate(size)]
        return chance.randrange(s.stages), tuple(
            chance.choice([low, min(low + 1, high), high, chance.randint(low, high)])
            for low, high in ends)

    sources = [place(s.radius) for _ in range(chance.choice([0, 1, 6]))]
    sources += sources[:1]
    probes = [place(0) for _ in range(chance.choice([0, 8]))] + sources[:2]
    return Run(name, size, sides, chance.randint(9, 27), sources, probes,
               first_step=chance.choice([0, 5]), gain=chance.choice([None, 0.01])), chance


LARGE = [(20000,), (700, 150), (150, 40, 37)]


def on_any_decomposition(name, seed):
    run, chance = random_run(name, seed, LARGE)
    options = ["--fuse", chance.choice([0, 0, 1, 2, 3, 5, 12]),
               "--kernel", chance.choice(["auto", "auto", "auto", "portable", "plain"]),
               "--per-call", chance.choice([7, 100])]
    if chance.random() < 0.5:
        options.append("--check")
    if not on_gpu() and chance.random() < 0.3:
        options += ["--device", "host"]
    run.compare(*options, ranks=chance.choice([1, 1, 2, 3, 4]))


for stencil in STENCILS:
    def any_sides_sources_depth_and_decomposition(seed, name=stencil):
        on_any_decomposition(name, seed)
    any_sides_sources_depth_and_decomposition.__name__ += "_for_" + stencil
    cases(range(12))(any_sides_sources_depth_and_decomposition)


@cases([("box", [230, 210], "periodic", "dirichlet", 2, ""),
        ("line", [9000], "periodic", "", 3, ""),
        ("staged", [210, 120], "dirichlet", "periodic", 1, "y"),
        ("star", [60, 52, 50], "periodic", "periodic", 1, "xz")])
def one_exchange_serves_several_passes(name, size, along_x, along_others, ranks, loopback):
    sides = [along_x] * 2 + [along_others] * (2 * len(size) - 2)
    run = Run(name, size, sides, 19, probes=[(0, (0,) * len(size))])
    run.compare("--fuse", 2, "--check", "--per-call", 11, ranks=ranks,
                env={**ONE_DEVICE, "FERRY_LOOPBACK": loopback})


@cases(["auto", "plain"])
def wide_planes_are_taken_in_slabs_of_rows(kernel):
    sides = ["dirichlet", "neumann", "periodic", "periodic", "symmetric", "dirichlet"]
    run = Run("ample", [1101, 75, 6], sides, 3, [(1, (3, 74, 0))], [(0, (1100, 32, 3))])
    row = run.compare("--kernel", kernel, "--fuse", 1, env=ONE_DEVICE)
    assert (row["kernel"] == "plain") == (kernel == "plain")


def with_warps():
    need(backend() != "amdgcn", "NVIDIA's warps, or their model")
    need("-fsanitize" not in os.environ["FERRY_CFLAGS"], "a build without sanitizers, for speed")
    return "stencil-probe" if on_gpu() else "stencil-model"


@cases((name, seed) for name in ("box", "wide", "staged", "star", "pores") for seed in range(6))
def the_warp_kernels_with_any_sides_and_sources(name, seed):
    run, chance = random_run(name, seed, LARGE if on_gpu() else [(), (270, 24), (70, 36, 9)])
    row = run.compare("--fuse", chance.choice([2, 3, 4, 12]), program=with_warps(),
                      ranks=chance.choice([1, 1, 2]))
    assert row["kernel"] == "warp"


@cases([("box", [400, 40]), ("wide", [200, 50]), ("staged", [200, 50]), ("star", [170, 80, 9]),
        ("pores", [300, 80, 9]), ("box", [20, 2000]), ("star", [9, 9, 200])])
def the_warp_kernels_on_inner_tall_and_short_strips(name, size):
    run = Run(name, size, ["dirichlet"] * 2 * len(size), 8)
    row = run.compare("--fuse", 12, program=with_warps(), env=ONE_DEVICE)
    assert row["fused"] > 1 or (len(size), BUILT_FOR) == (3, "host")  # GCC cannot prove it a star


@test
def corners_in_three_dimensions_are_not_fused_by_warps():
    run = Run("cube", [40, 20, 10], ["periodic"] * 6, 6)
    assert run.compare("--fuse", 4, program=with_warps())["fused"] == 1


@test
def signals_and_traces_span_many_batches():
    places = [(0, (3, 4)), (1, (8, 0))]
    Run("staged", [12, 9], ["neumann"] * 4, 2500, places, places).compare("--check", ranks=2)


@test
def fields_without_files_get_their_first_values():
    np = module("numpy")
    report("stencil-probe", "slab", "--nx=9", "--ny=8", "--nz=7", ranks=2)
    z, y, x = np.indices((7, 8, 9))
    expected = (x + 10 * y + 100 * z).astype("f4") / np.float32(9 * 8 * 7)
    assert all(np.array_equal(np.load(f"{name}-out.npy"), expected) for name in ("a", "a_before"))
    assert not np.load("b-out.npy").any() and not np.load("c-out.npy").any()


@test
def a_small_run_is_checked_whole_and_a_large_one_in_part():
    row = report("stencil-probe", "wide", "--nx=3000", "--ny=3000", "--steps=12", "--check")
    assert 0 < row["results"][0]["checked"] < 3000 * 3000 * 12
    row = Run("staged", [300, 200], ["periodic"] * 4, 20).compare("--check", ranks=2)
    assert row["checked"] == 300 * 200 * 20


@cases((fuse, ranks) for fuse in (1, 3, 12) for ranks in (1, 3))
def a_blow_up_is_named_by_its_first_step_and_point(fuse, ranks):
    """The second overflow comes later, on an earlier rank."""
    run = Run("box", [90, 60], ["periodic"] * 4, 20, [(0, (80, 50))] * 2 + [(0, (3, 2))] * 2)
    run.signals[7, :2] = run.signals[8, 2:] = 3e38
    refuses("stencil-probe", *run.arguments(), "--fuse", fuse, ranks=ranks, status=1,
            saying=["step 7", "a at (80, 50)"])


@cases([1, 4])
def an_overflow_in_the_function_is_found_by_every_kernel(fuse):
    np = module("numpy")
    run = Run("wide", [150, 70], ["dirichlet"] * 4, 30, gain=2.9e307)
    arguments = run.arguments()
    with np.errstate(all="ignore"):
        step = next(k for k in range(30)
                    if run.take_step(k) or not np.isfinite(run.fields["a"]).all())
    assert step > 0
    y, x = np.argwhere(~np.isfinite(run.fields["a"]))[0]
    for program in {"stencil-probe", with_warps()}:
        refuses(program, *arguments, "--fuse", fuse, status=1, env=ONE_DEVICE,
                saying=[f"step {step}:", f"({x}, {y})"])


@test
def a_first_value_that_is_not_finite_is_named():
    run = Run("staged", [30, 20], ["dirichlet"] * 4, 5)
    run.fields["b"][11, 17] = float("nan")
    refuses("stencil-probe", *run.arguments(), status=1, saying=["b at (17, 11)", "before step 0"])


@cases([0.5, -1, 256, float("nan")])
def a_value_that_a_mask_cannot_hold_is_named(value):
    run = Run("staged", [30, 20], ["dirichlet"] * 4, 5)
    run.fields["m"][11, 17] = value
    refuses("stencil-probe", *run.arguments(), ranks=2, saying=["mask m", f"{value}", "(17, 11)"])


@test
def the_check_sees_a_faulty_kernel():
    need(not on_gpu(), "the model of a warp")
    run = Run("wide", [100, 30], ["dirichlet"] * 4, 4)
    refuses("stencil-model", *run.arguments(), "--fuse=2", "--check", status=1,
            env={"WARP_MODEL_FAULT": "1"}, saying=["step 1", "plain loop"])


@cases([({"sources": [(0, (1, 5))]}, "source 0 at (1, 5)"),
        ({"sources": [(1, (5, 5))]}, "field 1"),
        ({"probes": [(0, (5, 5)), (0, (5, 20))]}, "probe 1 at (5, 20)"),
        ({"probes": [(0, (5, 5, 1))]}, "(5, 5, 1)"),
        ({"size": [30, 4]}, "at least 5"),
        ({"size": [30, 2], "sides": ["periodic"] * 4}, "at least 3")])
def places_and_sizes_that_cannot_be_are_refused(changes, words):
    run = Run("box", steps=3, **{"size": [30, 20], "sides": ["dirichlet"] * 4, **changes})
    refuses("stencil-probe", *run.arguments(), ranks=2, saying=words)


@test
def signals_must_be_there_and_finite():
    run = Run("box", [30, 20], ["neumann"] * 4, 5, [(0, (3, 3))] * 2)
    run.signals[3, 1] = 1e39
    refuses("stencil-probe", *run.arguments(), saying=["source 1", "step 3"])
    run.signals = run.signals[:0]
    refuses("stencil-probe", *run.arguments(), saying="no signals")


main()
