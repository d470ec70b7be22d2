"""The examples of whole models, against known answers and against NumPy."""
import itertools
import os

import numpy as np

from harness import BUILT_FOR, cases, main, need, report, test
from stencils import as_list, inputs, program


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


def sod(x, time):
    """The density, from the star state in Toro's book."""
    pressure, speed, sound = 0.30313, 0.92745, np.sqrt(1.4)
    ray = (x - 0.5) / time
    fan = abs((5 * sound - ray) / 6 / sound) ** 5
    return np.select([ray < -sound, ray < speed - sound * pressure ** (1 / 7), ray < speed,
                      ray < 1.75216], [1, fan, 0.42632, 0.26557], 0.125)


@test
def euler_solves_sods_shock_tube():
    errors = []
    for nx in 100, 200:
        row = totals_of("euler", "--nx", nx, "--ny=19", "--until=0.2", "--output=q.npy",
                        "--no-check", "--device=host")
        density = np.load("q.npy")[0]
        errors.append(abs(density - sod((np.arange(nx) + 0.5) / nx, 0.2)).mean())
        assert row["time"] == 0.2 and (density == density[0]).all()
    assert errors[1] < 0.0035 and errors[1] < 0.6 * errors[0]


def euler_rates(q):
    def flux(q, axis):
        u, pressure = q[1 + axis] / q[0], 0.4 * (q[3] - (q[1] ** 2 + q[2] ** 2) / q[0] / 2)
        f = u * q
        f[1 + axis] += pressure
        f[3] += u * pressure
        return f, abs(u) + np.sqrt(1.4 * pressure / q[0])

    def weno(a, b, c, d, e):
        rough = [13 / 12 * (a - 2 * b + c) ** 2 + (a - 4 * b + 3 * c) ** 2 / 4,
                 13 / 12 * (b - 2 * c + d) ** 2 + (b - d) ** 2 / 4,
                 13 / 12 * (c - 2 * d + e) ** 2 + (3 * c - 4 * d + e) ** 2 / 4]
        w = [share / (1e-6 + r) ** 2 for share, r in zip([0.1, 0.6, 0.3], rough)]
        return (w[0] * (2 * a - 7 * b + 11 * c) + w[1] * (-b + 5 * c + 2 * d)
                + w[2] * (2 * c + 5 * d - e)) / 6 / sum(w)

    rates = 0
    for axis in 0, 1:
        wide = np.pad(q.swapaxes(2, 2 - axis), [(0, 0), (0, 0), (3, 3)], "symmetric")
        wide[1 + axis][:, [0, 1, 2, -3, -2, -1]] *= -1
        v = [wide[..., k:wide.shape[2] - 5 + k] for k in range(6)]
        left, right = weno(*v[:5]), weno(*v[:0:-1])
        is_gas = np.all([(side[0] > 0) & (side[3] > (side[1] ** 2 + side[2] ** 2) / side[0] / 2)
                         for side in (left, right)], 0)
        left, right = np.where(is_gas, left, v[2]), np.where(is_gas, right, v[3])
        (f, a), (g, b) = flux(left, axis), flux(right, axis)
        rates -= np.diff(f + g - np.maximum(a, b) * (right - left)).swapaxes(2, 2 - axis) / 2
    return rates * q.shape[2], 0.8 / q.shape[2] / (flux(q, 0)[1] + flux(q, 1)[1]).max()


@cases([0.4, 0.001])
def euler_between_walls_keeps_its_mass_and_agrees_with_numpy(until):
    """In the short step, WENO overshoots where the membrane meets its image."""
    options = ("--nx=24", "--ny=20", "--lean=1", "--output=q.npy", "--force")
    first = totals_of("euler", *options, "--steps=0", "--no-check")
    q, time, found = np.load("q.npy"), 0, []
    while time < until:
        dt = min(euler_rates(q)[1], until - time)
        second = 0.75 * q + 0.25 * ((one := q + dt * euler_rates(q)[0]) + dt * euler_rates(one)[0])
        q, time = q / 3 + 2 / 3 * (second + dt * euler_rates(second)[0]), time + dt
    for ranks, way in (1, "--kernel=auto"), (3, "--fuse=1"):
        last = totals_of("euler", *options, "--until", until, way, ranks=ranks)
        found.append(np.load("q.npy"))
        assert all(abs(last[name] / first[name] - 1) < 1e-14 for name in ("mass", "energy"))
    assert (found[0] == found[1]).all() and abs(found[0] - q).max() < 1e-10


def slope(values, axis, ahead, weights, on_faces, low, high):
    """Along x, y or z. `low` and `high` are the signs of the images beyond the walls."""
    v = np.moveaxis(values, 2 - axis, 0)
    n = len(v)
    if on_faces:
        v = np.concatenate([low * v[:1], 0 * v[:1], v[:-1], (high > 0) * v[-1:],
                            high * v[-2:-4:-1]])
    else:
        v = np.concatenate([low * v[1::-1], v, high * v[:-3:-1]])
    result = sum(weight * (v[2 + ahead + k:][:n] - v[1 + ahead - k:][:n])
                 for k, weight in enumerate(weights))
    return np.moveaxis(result, 0, 2 - axis)


def depth_in_layers(shape, axis, ahead, layer, has_high=True):
    at = np.indices(shape)[2 - axis] + 0.5 + ahead / 2
    return np.maximum(0, np.maximum(layer - at, has_high * (at - shape[2 - axis] + layer))) / layer


def assert_close_on_any_decomposition(name, fields, options, expected):
    found = []
    for ranks, more in (1, []), (4, ["--no-check", "--fuse=2"]):
        totals_of(name, *inputs(fields), *options, *more, "--sources=none",
                  *(f"--output-{field}={field}.npy" for field in expected), ranks=ranks)
        found.append({field: np.load(f"{field}.npy") for field in expected})
    for field, values in expected.items():
        assert (found[0][field] == found[1][field]).all()
        assert abs(found[0][field] - values).max() < 1e-5 * abs(values).max(), field


@test
def elastic_with_its_surface_and_layers_agrees_with_numpy():
    shape, noise = (11, 12, 13), np.random.default_rng(0)
    given = {"normal": noise.normal(size=(3, *shape)), "buoyancy": noise.uniform(0.5, 1, shape),
             "lambda": noise.uniform(0.03, 0.06, shape), "mu": noise.uniform(0.03, 0.06, shape)}
    v, s, memory = np.zeros((3, *shape)), np.zeros((3, 3, *shape)), {}
    s[range(3), range(3)] = given["normal"]

    def stretched(key, values, b, ahead, low, high):
        plain = slope(values, b, ahead, [9 / 8, -1 / 24], not ahead, low, high)
        depth = depth_in_layers(shape, b, ahead, 3, b < 2)
        loss = 0.4 * depth ** 2
        memory[key] = (memory.get(key, 0) - loss * plain) / (1 + loss + 3 / 60 * (1 - depth))
        return plain + memory[key]

    for _ in range(8):
        for a, b in itertools.product(range(3), repeat=2):
            sign = 1 if a == b else -1
            v[a] += given["buoyancy"] * stretched(("s", a, b), s[a, b], b, int(a == b), sign,
                                                  -1 if b == 2 else sign)
        v[0][:, :, -1] = v[1][:, -1] = 0
        e = np.array([[stretched(("v", a, b), v[a], b, int(a != b), -1 if a == b else 1,
                                 -1 if a == b < 2 else 1) for b in range(3)] for a in range(3)])
        s += given["mu"] * (e + e.swapaxes(0, 1))
        s[:2, 2, -1] = s[2, :2, -1] = 0
        s[range(3), range(3)] += given["lambda"] * np.trace(e)
    assert_close_on_any_decomposition("elastic", given, ["--steps=8", "--layer=3"],
                                      {"v": v, "normal": s[range(3), range(3)]})


@cases([("elastic", 12, (10 + 3) + (11 + 6)), ("fdtd", 7, (6 + 3) + (7 + 3))])
def leapfrog_stages_are_proved_to_work_in_place(name, stored, moved):
    """If the compiler gave up on the proof, the results would be right, but slow."""
    need(BUILT_FOR != "host" and "-O2" in os.environ["FERRY_CFLAGS"], "Clang's proofs")
    row = totals_of(name, "--size=40", "--steps=1")
    assert (row["stored_values"], row["moved_values"]) == (stored, moved)


def delay(first, second):
    """Of the second trace, between its samples."""
    match = np.correlate(second, first, "full")
    k = match.argmax()
    before, at, after = match[k - 1:k + 2]
    return k - len(first) + 1 + (before - after) / (before - 2 * at + after) / 2


def traces_of(name, sources, probes, *options):
    totals_of(name, "--sources", as_list(sources), "--probes", as_list(probes), "--traces=t.npy",
              "--no-check", "--device=host", *options)
    return np.load("t.npy").T


@cases([("v[0]", 0.1875 ** 0.5), ("v[2]", 0.25)])
def elastic_has_the_speeds_of_p_and_s_waves_and_its_layer_absorbs_them(field, speed):
    near, far = traces_of("elastic", [(field, 30, y, z) for y in range(5) for z in range(5)],
                          [(field, 40, 2, 2), (field, 80.5, 2, 2)], "--nx=110", "--size=5",
                          "--period=80", "--bc=symmetric,symmetric" + ",periodic" * 4,
                          "--steps", round(240 + 150 / speed))
    assert abs(40.5 / delay(near, far) / speed - 1) < 0.003
    assert abs(near[round(240 + 10 / speed):]).max() < 0.002 * abs(near).max()


@test
def elastic_has_the_speed_of_rayleigh_waves():
    near, far = traces_of("elastic", [("v[2]", 18, y, 38) for y in range(5)],
                          [("v[2]", 58, 2, 39), ("v[2]", 98, 2, 39)], "--nx=116", "--ny=5",
                          "--nz=40", "--layer=12", "--period=80", "--steps=570",
                          "--bc=symmetric,symmetric,periodic,periodic,symmetric,symmetric")
    assert abs(40 / delay(near, far) / (0.25 * np.sqrt(2 - 2 / np.sqrt(3))) - 1) < 0.01


@test
def fdtd_with_its_layers_and_spectrum_agrees_with_numpy():
    shape, noise = (11, 6, 7), np.random.default_rng(0)
    given = {"h": noise.normal(size=(3, *shape)), "permittivity": noise.uniform(1, 4, shape)}
    e, h, memory = np.zeros((3, *shape)), given["h"].copy(), {}
    spectrum = np.zeros(shape, complex)

    def curl(name, field, ahead):
        def along(a, b):
            plain = slope(field[a], b, ahead, [1], not ahead, *[2 * ahead - 1] * 2)
            loss = (b == 2) * depth_in_layers(shape, 2, ahead, 3) ** 3
            memory[name, a, b] = (memory.get((name, a, b), 0) - loss * plain) / (1 + loss)
            return plain + memory[name, a, b]
        return np.array([along((a + 2) % 3, (a + 1) % 3) - along((a + 1) % 3, (a + 2) % 3)
                         for a in range(3)])

    h[0][:, :, -1] = h[1][:, -1] = h[2][-1] = 0
    given["h"] = h.copy()
    for step in range(10):
        spectrum[5] += 0.5 * e[0, 5] * np.exp(-2j * np.pi * 0.5 * step / 30)
        h -= 0.5 * curl("e", e, 0)
        e += 0.5 / given["permittivity"] * curl("h", h, 1)
    assert_close_on_any_decomposition("fdtd", given, ["--until=5", "--layer=3", "--plane=5"],
                                      {"e": e, "h": h,
                                       "spectrum": np.array([spectrum.real, spectrum.imag])})


@test
def fdtd_has_the_resonances_of_a_cavity():
    size = np.array([12, 9, 7])
    trace, = traces_of("fdtd", [("e[2]", 2, 2, 1)], [("e[2]", 8, 6, 5)], "--nx=12", "--ny=9",
                       "--nz=7", "--layer=0", "--plane=0", "--wavelength=12", "--until=1500")
    power = abs(np.fft.rfft(trace * np.hanning(len(trace)), 1 << 17))
    frequency = np.fft.rfftfreq(1 << 17, 0.5)
    for mode in (1, 1, 0), (1, 2, 0), (2, 1, 1):
        exact = np.linalg.norm(mode / size) / 2
        on_grid = np.arcsin(0.5 * np.linalg.norm(np.sin(np.pi / 2 * (mode / size)))) / np.pi / 0.5
        band = abs(frequency / exact - 1) < 0.02
        assert abs(frequency[band][power[band].argmax()] / on_grid - 1) < 2e-4


@cases([80, 96])
def fdtd_has_the_transmission_of_a_slab(wavelength):
    """The slab is a quarter wave thick at 80. The two points on its faces have the mean."""
    amplitudes = []
    for index in 1, 2:
        permittivity = np.ones((90, 3, 3))
        permittivity[40:51] = np.array([(1 + index ** 2) / 2] + [index ** 2] * 9
                                       + [(1 + index ** 2) / 2])[:, None, None]
        traces_of("fdtd", [("e[0]", x, y, 20) for x in range(3) for y in range(3)],
                  [("e[0]", 0, 0, 0)], *inputs({"permittivity": permittivity}), "--until=600",
                  "--wavelength", wavelength, "--plane=70", "--output-spectrum=s.npy",
                  "--write-slice=1,1,70", "--bc=" + "periodic," * 4 + "symmetric,symmetric")
        amplitudes.append(np.linalg.norm(np.load("s.npy")))
    airy = 1 / (1 + (3 / 4 * np.sin(2 * np.pi * 2 * 10 / wavelength)) ** 2)
    assert abs((amplitudes[1] / amplitudes[0]) ** 2 / airy - 1) < 0.01


def convection_by_numpy(n, steps, dt, rayleigh, prandtl=0.71):
    """u and v have both their walls. The pressure is solved for by its cosine modes."""
    u, v, modes = np.zeros((n, n + 1)), np.zeros((n + 1, n)), np.arange(n)
    heat = np.tile(0.5 - (modes + 0.5) / n, (n, 1))
    basis = np.cos(np.pi * np.outer(modes + 0.5, modes) / n)
    basis /= np.linalg.norm(basis, axis=0)
    eigenvalues = np.add.outer(*[(2 * np.sin(np.pi * modes / 2 / n)) ** 2] * 2)
    eigenvalues[0, 0] = np.inf

    def outflow(values, flow, diffusivity):
        """Along the last axis, from all but its ends."""
        means = (values[:, 1:] + values[:, :-1]) / 2
        return n * np.diff(flow * means - diffusivity * n * np.diff(values))

    def momentum_outflow(own, other):
        rows = np.vstack([-own[:1], own, -own[-1:]])[:, 1:-1]
        return (outflow(own, (own[:, 1:] + own[:, :-1]) / 2, prandtl)
                + outflow(rows.T, (other[:, 1:] + other[:, :-1]).T / 2, prandtl).T)

    for _ in range(steps):
        du = -momentum_outflow(u, v)
        dv = rayleigh * prandtl * (heat[1:] + heat[:-1]) / 2 - momentum_outflow(v.T, u.T).T
        heat = heat - dt * (outflow(np.hstack([1 - heat[:, :1], heat, -1 - heat[:, -1:]]), u, 1)
                            + outflow(np.pad(heat.T, [(0, 0), (1, 1)], "edge"), v.T, 1).T)
        u[:, 1:-1] += dt * du
        v[1:-1] += dt * dv
        p = basis @ (basis.T @ (np.diff(u) + np.diff(v, axis=0)) @ basis / eigenvalues) @ basis.T
        u[:, 1:-1] += np.diff(p)
        v[1:-1] += np.diff(p, axis=0)
    return heat, u[:, n // 2].max(), v[n // 2].max()


@cases([(12, 1), (14, 2), (16, 4)])
def convection_agrees_with_numpy(n, ranks):
    row, = report(program("convection"), "--size", n, "--until", 0.03, "--output", "t.npy",
                  ranks=ranks)["results"]
    heat, *speeds = convection_by_numpy(n, row["steps"], 0.03 / row["steps"], 1e4)
    assert np.allclose(np.load("t.npy"), heat, 0, 1e-7) and min(speeds) > 5
    assert np.allclose([row["most_u"], row["most_v"]], speeds, 1e-6, 0)


@cases([(1e3, 24, [1.118, 3.649, 3.697]), (1e4, 48, [2.243, 16.178, 19.617])])
def convection_meets_de_vahl_davis_within_one_percent(rayleigh, n, known):
    row, = report(program("convection"), "--size", n, "--rayleigh", rayleigh,
                  "--device=host")["results"]
    assert np.allclose([row["nusselt"], row["most_u"], row["most_v"]], known, 0.01, 0), row


main()
