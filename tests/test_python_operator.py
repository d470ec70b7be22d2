"""The solver within SciPy's iterations, and on xarray's labelled arrays."""
import warnings

import numpy as np

from bindings import DEVICE, package, raises
from harness import cases, main, module, test

ferry = package()
warnings.simplefilter("ignore")
X, Y, Z = np.geomspace(10, 90, 9), np.linspace(0, 30, 7), np.array([1.0, 2, 4, 7, 11])
F = np.random.default_rng(0).normal(size=(7, 9))


def solve(*source, **options):
    return ferry.solve(*source, device=DEVICE, **options)


@test
def positions_that_f32_has_rounded_by_over_a_quarter_step_are_even():
    y = (4.2e6 + 0.6 * np.arange(7)).astype("f4")
    even = np.linspace(float(y[0]), float(y[-1]), 7)
    assert np.abs(y - even).max() > 0.6 / 4
    assert np.allclose(solve(F, coordinates=(y, X)), solve(F, coordinates=(even, X)), 0, 1e-9)


@cases(["point", "cell"])
def a_direct_solve_preconditions_scipys_iteration(centring):
    linalg, draw = module("scipy.sparse.linalg"), np.random.default_rng(0)
    options = {"centring": centring, "device": DEVICE, "west": 5}
    hard = ferry.Poisson((40, 50), coefficient=draw.uniform(1, 2, (40, 50)), **options)
    easy = ferry.Poisson(hard.shape, **options)
    f, steps = np.pad(draw.normal(size=(38, 48)), 1), []
    u, failure = linalg.cg(hard.as_linear_operator(), f.ravel(), atol=0, callback=steps.append,
                           M=easy.as_linear_operator(inverse=True))
    known = hard.solve(f, west=0).u
    assert not failure and len(steps) < 12
    assert np.abs(u.reshape(f.shape) - known).max() < 1e-4 * np.abs(known).max()


@test
def products_and_fluxes_go_to_any_array():
    solver = ferry.Poisson(F.shape, centring="cell", spacing=1, bc="periodic", shift=2,
                           precision="f32", device=DEVICE)
    known = 6 * F - sum(np.roll(F, by, axis) for by in (-1, 1) for axis in (0, 1))
    out, same = np.zeros(F.shape[::-1]).T, F.astype("f4")
    assert solver.apply(F, out=out) is out and np.allclose(out, known, 0, 1e-5)
    assert np.allclose(solver.apply(same, out=same), known, 0, 1e-5)
    with raises(ferry.InputError, "a solve"):
        solver.face_fluxes()
    solver.solve(known)
    fluxes = np.zeros((8, 9)), np.zeros((7, 10), "f4")
    solver.face_fluxes(out=fluxes)
    assert np.allclose(fluxes[1][:, :-1], np.roll(F, 1, 1) - F, 0, 1e-5)
    assert np.allclose(fluxes[0][1:], F - np.roll(F, -1, 0), 0, 1e-5)
    for call, words in [(lambda: solver.apply(F.T), "transposed"),
                        (lambda: solver.apply(F * np.nan), "NaN"),
                        (lambda: solver.face_fluxes(out=fluxes[::-1]), "(8, 9)"),
                        (lambda: ferry.Poisson(F.shape, bc="open", device=DEVICE).apply(F),
                         "open")]:
        with raises(ferry.InputError, words):
            call()


@cases([({"coordinates": (Y, X[::-1])}, "increase"), ({"coordinates": (X, Y)}, "7 coordinates"),
        ({"coordinates": (Y, X), "spacing": 1}, "not both"), ({"coordinates": X}, "tuple of 2"),
        ({"coordinates": (F, X)}, "neither"), ({"coordinates": ("a", X)}, "neither"),
        ({"coordinates": ([], X)}, "0 coordinates"), ({"method": "fft"}, "algebraic")])
def wrong_coordinates_and_methods_are_refused(options, words):
    with raises(ferry.InputError, words):
        solve(F, **options)


def labelled(values=F, **coordinates):
    coordinates = coordinates or {"y": Y, "x": X}
    return module("xarray").DataArray(values, coordinates, list(coordinates))


@test
def an_xarrays_coordinates_give_the_grid_and_label_the_answer():
    k, north = np.exp(F), np.cos(X)
    known = solve(F, coordinates=(Y, X), coefficient=k, north=north, bc={"west": "neumann"})
    f = labelled().T[:, ::-1]
    for others in [{"coefficient": labelled(k), "north": labelled(north, x=X)[::-1]},
                   {"coefficient": k.T[:, ::-1], "north": north}]:
        u = solve(f, **others, bc=(("neumann", "dirichlet"), "dirichlet"))
        assert u.dims == ("x", "y") and u.y.equals(f.y)
        assert np.allclose(u.T[::-1], known, 0, 1e-7)


@test
def depths_count_down_and_one_record_is_a_field():
    f = np.random.default_rng(1).normal(size=(1, 5, 7, 9))
    array = labelled(f, time=np.array(["2020-01-01"], "M8[ns]"), level=Z, j=Y, i=X)
    array.level.attrs["positive"] = "down"
    u = solve(array, top=1, centring="cell")
    faces = [np.convolve(np.pad(p, 1, "reflect", reflect_type="odd"), [0.5, 0.5], "valid")
             for p in (-Z[::-1], Y, X)]
    known = solve(f[0, ::-1], top=1, centring="cell", coordinates=faces)
    assert u.dims == array.dims and np.allclose(u[0, ::-1], known)


@cases(["y", "depth"])
def stretched_cells_take_their_bounds_and_are_never_solved_without(name):
    """Either axis is stored from the north."""
    f, stored = F[1:, 1:], Y[::-1] if name == "y" else 9 + Y[-1] - Y[::-1]
    bounds = [np.c_[faces[:-1], faces[1:]] for faces in (stored, X)]
    array = labelled(f[::-1], **{name: bounds[0].mean(1), "x": bounds[1].mean(1)})
    array.x.attrs["bounds"] = "its_bounds"
    known = solve(f, coordinates=(Y, X), centring="cell", north=1)
    for given in [bounds] + [(stored, X)] * (name == "y"):
        assert np.allclose(solve(array, coordinates=given, centring="cell", north=1)[::-1], known)
    with raises(ferry.InputError, "its_bounds", "coordinates"):
        solve(array, centring="cell")
    with raises(ferry.InputError, "bounds", "centring"):
        solve(array)


@test
def auxiliary_coordinates_and_bare_depths_count_too():
    make = module("xarray").DataArray
    array = make(F.T, {"x": ("i", X), "depth": ("j", 9 - Y + Y[-1])}, ["i", "j"])
    assert np.allclose(solve(array, north=1).T, solve(F, coordinates=(Y, X), north=1))
    with raises(ferry.InputError, "several axes"):
        solve(make(F, {"x": (("j", "i"), F)}, ["j", "i"]))


@test
def a_solver_refuses_labels_that_contradict_its_grid():
    f = labelled(y=2.0 * np.arange(len(Y)), x=3.0 * np.arange(len(X)))
    even = ferry.Poisson(F.shape, spacing=(2, 3), device=DEVICE)
    stretched = ferry.Poisson(F.shape, coordinates=(Y, X), device=DEVICE)
    assert np.array_equal(even.solve(f).u, even.solve(F).u)
    assert np.array_equal(stretched.solve(labelled()).u, stretched.solve(F).u)
    for call in [lambda: even.solve(f[::-1]), lambda: even.solve(labelled()),
                 lambda: even.solve(west=f[::-1, 0]), lambda: even.set_coefficients(shift=f[::-1]),
                 lambda: ferry.Poisson(F.shape, coefficient=f * f, device=DEVICE)]:
        with raises(ferry.InputError, ".values"):
            call()


@test
def out_is_written_as_it_is_labelled():
    out = labelled(np.zeros(F.shape))[::-1]
    assert solve(labelled(), out=out) is out
    assert np.allclose(out[::-1], solve(F, coordinates=(Y, X)))


@test
def without_coordinates_an_xarray_is_a_plain_array():
    u = solve(module("xarray").DataArray(F), spacing=(2, 3))
    assert np.array_equal(u, solve(F, spacing=(2, 3)))


@test
def what_a_file_may_not_have_an_xarray_may_not():
    even = np.linspace(0, 8, 9)
    for array, options, words in [
            (labelled(F[None] * np.ones((3, 1, 1)), time=[0, 1, 2], y=Y, x=X), {}, "isel(time=0)"),
            (labelled(F, lat=Y, lon=even), {}, "degrees"),
            (labelled(F, y=Y, x=even), {"spacing": 1}, "contradict"),
            (labelled(), {"coordinates": (Y, X + 1)}, "contradict"),
            (labelled(), {"coefficient": labelled(F * F, y=Y, x=even)}, "one grid"),
            (labelled(F, y=Y, x=np.roll(X, 2)), {}, "neither rise nor fall")]:
        with raises(ferry.InputError, words):
            solve(array, **options)
    assert np.array_equal(solve(labelled(F, lat=Y, lon=even), spacing=7), solve(F, spacing=7))
    assert np.allclose(solve(labelled(F, y=Y, x=even), spacing=(5, 1)), solve(F, spacing=(5, 1)))


main()
