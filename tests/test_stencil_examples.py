"""The examples of template-stencil have NumPy's bits, and behave as their physics does."""
import numpy as np

from harness import cases, main, run, test
from stencils import (MODELS, as_list, assert_same_fields, free_points, inputs, program, reader,
                      ricker, ring, simulate)

SHAPES = {2: (61, 150), 3: (21, 26, 70)}
MIXED = {2: "dirichlet,neumann,periodic,periodic",
         3: "periodic,periodic,symmetric,dirichlet,dirichlet,neumann"}


def compare(name, bc, *arguments, steps=25, ranks=1):
    """With two sources on one point, one more, and probes."""
    model = MODELS[name]
    shape = SHAPES[model.axes]
    fields = model.random_fields(shape)
    first, last = model.names.split()[0], "v" if "v" in fields else "u"
    middle, near_corner = [n // 2 for n in shape[::-1]], [model.radius] * model.axes
    sources = [(first, *middle), (last, *near_corner), (first, *middle)]
    probes = [(last, *near_corner), (first, *middle), (first, *(n - 1 for n in shape[::-1]))]
    signals = np.random.default_rng(1).uniform(-0.02, 0.02, (steps, 3))
    np.save("signals.npy", signals)
    found, row = simulate(name, *inputs(fields), "--steps", steps, *("--bc", bc) * bool(bc),
                          "--sources", as_list(sources), "--signals", "signals.npy", "--probes",
                          as_list(probes), "--traces", "traces.npy", *arguments, ranks=ranks)
    expected, traces = model.advance(fields, steps, bc, sources, signals, probes)
    assert_same_fields(found, expected)
    np.testing.assert_array_equal(np.load("traces.npy"), traces)
    assert row["verified"] and row["steps"] == steps


@cases(MODELS)
def one_rank_has_numpys_bits(name):
    compare(name, None)


@cases(MODELS)
def three_ranks_with_mixed_sides_have_numpys_bits(name):
    compare(name, MIXED[MODELS[name].axes], ranks=3)


@cases((name, bc, how, ranks) for k, name in enumerate(MODELS)
       for bc, how, ranks in [("symmetric", f"--fuse={2 + k % 3}", 2),
                              ("neumann", "--kernel=portable", 1),
                              ("periodic", "--kernel=plain", 2)])
def so_has_any_kernel_and_depth(name, bc, how, ranks):
    compare(name, bc, how, ranks=ranks)


@cases(MODELS)
def the_first_values_are_the_same_on_any_ranks_and_lead_on(name):
    size = ("--size", 45 if MODELS[name].axes == 2 else 20, "--sources", "none")
    first, _ = simulate(name, *size, "--steps", 0)
    found, _ = simulate(name, *size, "--steps", 12, ranks=2)
    assert max(np.ptp(values) for values in first.values()) > 0.05
    assert_same_fields(found, MODELS[name].advance(first, 12)[0])


@cases([("stencil", 0.2), ("box", 0.25), ("heat3d", 0.125)])
def heat_is_kept_and_spreads_at_its_diffusivity(name, diffusivity):
    u = np.zeros((41,) * MODELS[name].axes)
    u[(20,) * u.ndim] = 1
    found = simulate(name, *inputs({"u": u}), "--steps", 18, "--bc", "symmetric")[0]["u"]
    assert np.isclose(found.sum(), 1, rtol=1e-13)
    for index in np.indices(u.shape):
        assert np.isclose((found * (index - 20) ** 2).sum(), 2 * diffusivity * 18, rtol=1e-12)


@cases([("wave", 40), ("wave3d", 32)])
def the_source_is_a_ricker_wavelet_in_the_middle(name, period):
    model, steps = MODELS[name], 70
    first, _ = simulate(name, "--size", 21, "--steps", 0)
    found, _ = simulate(name, "--size", 21, "--steps", steps, ranks=2)
    expected, _ = model.advance(first, steps, sources=[("u", *[10] * model.axes)],
                                signals=ricker(steps, period)[:, None])
    np.testing.assert_allclose(found["u"], expected["u"], atol=1e-5 * abs(expected["u"]).max())


def listen(name, shape, speed, steps, distances, *arguments):
    """The traces to the east of the source."""
    x, *others = (n // 2 for n in shape[::-1])
    simulate(name, *inputs({"speed": np.full(shape, speed)}), "--steps", steps, "--no-check",
             "--probes", as_list(("u", x + d, *others) for d in distances), "--traces", "t.npy",
             *arguments)
    return np.load("t.npy").T


@test
def sound_travels_at_its_speed_and_the_layer_absorbs_it():
    near, far = listen("wave", (201, 201), 0.5, 560, (20, 50))
    assert abs(far.argmax() - near.argmax() - 30 / 0.5) <= 1
    assert np.isclose(near.max() / far.max(), np.sqrt(50 / 20), rtol=0.03)
    assert abs(near[200:]).max() < 0.03 * near.max()
    echoing, _ = listen("wave", (201, 201), 0.5, 560, (20, 50), "--layer", 0)
    assert abs(echoing[200:]).max() > 0.3 * near.max()


@test
def sound_in_three_dimensions_is_the_delayed_source_over_the_distance():
    speed, distance, steps = 0.25, 8, 110
    trace, = listen("wave3d", (41, 41, 41), speed, steps, [distance], "--layer", 0)
    delayed = np.pad(ricker(steps, 32), (round(distance / speed) - 1, 0))[:steps]
    expected = delayed / (4 * np.pi * speed ** 2 * distance)
    assert abs(trace - expected).max() < 0.08 * expected.max()


@test
def the_reaction_forms_a_pattern_within_its_bounds():
    found, _ = simulate("reaction", "--size", 64, "--steps", 2000, "--no-check")
    assert 0 < found["v"].min() < 0.1 and 0.3 < found["v"].max() < 0.5
    assert 0.2 < found["u"].min() and found["u"].max() < 1
    assert np.corrcoef(found["u"].ravel(), found["v"].ravel())[0, 1] < -0.9


@test
def water_keeps_its_volume_and_energy():
    first, before = simulate("water", "--size", 60, "--steps", 0)
    last, after = simulate("water", "--size", 60, "--steps", 230, ranks=2)
    assert np.isclose(before["volume"], first["h"].sum(), rtol=1e-13)
    assert np.isclose(before["energy"], 0.05 * (first["h"] ** 2).sum(), rtol=1e-13)
    assert all(np.isclose(after[name], before[name], rtol=1e-12) for name in ("volume", "energy"))
    assert after["crest"] == last["h"].max() < 0.5 and after["trough"] == last["h"].min()


@test
def a_ridge_of_water_splits_at_the_root_of_gravity_times_depth():
    h = np.exp(-((np.arange(200) - 100) / 8) ** 2) + np.zeros((6, 1))
    found = simulate("water", *inputs({"h": h}), "--steps", 80)[0]["h"]
    np.testing.assert_allclose(found, (np.roll(h, 40, 1) + np.roll(h, -40, 1)) / 2, atol=0.02)


@cases([1, 3])
def the_potential_settles_and_ends_the_run(ranks):
    first, _ = simulate("electrodes", "--size", 30, "--steps", 0)
    found, row = simulate("electrodes", "--size", 30, "--steps", "1e6", ranks=ranks)
    model, held = MODELS["electrodes"], first["held"] != 0
    earlier, _ = model.advance(first, row["steps"] - 100)
    assert_same_fields(found, model.advance(earlier, 100)[0])
    change = [abs(model.advance(f, 1)[0]["u"] - f["u"]).max() for f in (earlier, found)]
    assert row["ending"] == "finished" and change[0] >= 1e-7 > change[1] == row["change"]
    assert set(found["u"][held]) == {-1, 1} and abs(found["u"][~held]).max() < 1


@cases([1, 3])
def own_main_mixes_steps_with_its_own_loop(ranks):
    n, free = 15, free_points("dirichlet", 2, 1)
    result = run(program("own_main"), "--size", n, "--steps", 400, "--output", "u.npy", ranks=ranks)
    u = np.pad(np.ones((n - 2, n - 2)), 1)
    for step in range(1, 401):
        u[free] = (0.2 * (u + ring(reader({"u": u}, "dirichlet", 1), "u")))[free]
        u /= 1 if step % 10 else u.max()
    np.testing.assert_array_equal(np.load("u.npy"), u)
    left = float(result.stderr.split("leave ")[1].split()[0])
    assert np.isclose(left, (0.2 + 0.8 * np.cos(np.pi / (n - 1))) ** 10, rtol=1e-9)


main()
